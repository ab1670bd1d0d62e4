//! A supervisor that knows no protocol, and does what `next` says.

use super::{
    child::Progress,
    mischief::{Kind, Trouble},
    state::{Walk, passed},
};
use crate::support::Json;

/// Far more than any delegation here needs once the mischief has stopped.
const MAX_CALM_STEPS: usize = 60;

/// Refusals that a child can mend by itself.
const MENDABLE: [&str; 3] = ["artifact_invalid", "evidence_missing", "claim_mismatch"];

impl Walk {
    pub fn follow_next_to_the_end(&mut self) {
        loop {
            self.calm_steps += 1;
            assert!(self.calm_steps <= MAX_CALM_STEPS, "everybody behaves, and following `next` does not end");
            let reply = self.repo.ok("next");
            let Some(command) = reply["next"]["command"].as_str() else {
                let has_ended = ["handoff_ready", "blocked", "abandoned"].contains(&reply.text("status"));
                assert!(has_ended && reply.at("/next/action") == "none", "`next` gives no command: {}", reply.0);
                return;
            };
            self.transcript.push(format!("# next: {}", reply.at("/next/action")));
            self.follow(reply.at("/next/action"), command);

            if self.one_in(2) {
                self.let_a_child_work();
            }
            self.let_owner_interfere();
            if self.one_in(16) {
                self.check_agreement();
            }
        }
    }

    fn follow(&mut self, action: &str, command: &str) {
        if action == "merge" {
            return self.merge_member(command);
        }
        let line = command.strip_prefix("git-delta-team ").unwrap_or_else(|| panic!("not ours: {command}"));
        match action {
            "dispatch" => {
                let reply = self.delta(&line.replace("FILE", "../brief.md"));
                if passed(&reply) {
                    self.start_only_child(reply);
                }
            }
            "spawn" => self.spawn_member(line),
            "wait" => self.wait(line),
            "validate" | "collect" => self.validate(line),
            "rule" => self.rule(line),
            "conclude" => self.conclude(line),
            _ => drop(self.delta(line)),
        }
    }

    fn wait(&mut self, line: &str) {
        let waited_for = self.children.iter().position(|child| child.progress == Progress::Silent);
        if let Some(at) = waited_for {
            return self.record_lost(at, "no-report");
        }
        let at = self.let_a_child_work().expect("`next` says to wait, and nobody is at work");
        if self.children[at].progress == Progress::Reported {
            self.ok(&format!("{line} --timeout 60"));
        }
    }

    pub fn record_lost(&mut self, at: usize, cause: &str) {
        let reply = self.delta(&format!("lost {} --cause {cause}", self.children[at].ticket()));
        // In a crew a violation keeps the round open, so the child is waited for again.
        self.children[at].progress = if passed(&reply) { Progress::Gone } else { Progress::Silent };
    }

    fn validate(&mut self, line: &str) {
        let at = self.children.iter().rposition(|child| child.is_named_in(line));
        let at = at.unwrap_or_else(|| panic!("`{line}` names no child that was started"));
        let reply = self.delta(&line.replace("SESSION_ID", &self.children[at].session));
        if passed(&reply) {
            self.children[at].progress = Progress::Gone;
            if self.children[at].writes {
                self.writers_session = Some(self.children[at].session.clone());
            }
            if self.kind == Kind::Crew {
                self.take_in_work(at, &reply);
            }
        } else if MENDABLE.contains(&reply.text("error")) {
            self.send_back(at, &reply);
        }
    }

    /// `next` says to have the faults mended, and to give the child up if that cannot be done.
    fn send_back(&mut self, at: usize, refusal: &Json) {
        const MAX_MENDS: usize = 3;
        if self.children[at].mends < MAX_MENDS {
            self.mend(at, refusal);
        } else {
            self.record_lost(at, "no-report");
        }
    }

    fn rule(&mut self, proposed: &str) {
        let line = self.owners_answer(proposed);
        let reply = if line.starts_with("rule revert") { self.revert_losing_nothing(&line) } else { self.delta(&line) };
        if line.starts_with("rule reissue") && passed(&reply) {
            self.start_only_child(reply);
        }
    }

    fn conclude(&mut self, line: &str) {
        if line.contains("owner_continue") && self.happens(Trouble::EditAfterReview) {
            let word = self.fresh("afterthought");
            self.sh(&format!("echo {word} >> README.md"));
        }
        if self.delta(line)["error"] == "evidence_missing" {
            self.witness_check("", true);
        }
    }
}
