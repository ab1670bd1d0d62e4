//! The children: how each starts, works, reports and mends its faults, well or badly.

use super::{
    mischief::{Change, Kind, Mischief, Trouble},
    state::{Walk, passed},
};
use crate::support::{
    EVIDENCE, Json, Repo,
    crews::envelope,
    evaluation,
    plans::{review, work},
};

/// How far a child has come.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Working,
    Reported,
    /// It has ended with no report, and the supervisor has yet to record that.
    Silent,
    Gone,
}

/// The agent that has one turn or round.
#[derive(Clone)]
pub struct Child {
    /// The reply that gave it its prompt.
    pub turn: Json,
    pub worktree: Repo,
    pub session: String,
    pub writes: bool,
    pub progress: Progress,
    pub mends: usize,
    /// The report that it means to give.
    report: String,
}

impl Child {
    pub fn ticket(&self) -> &str {
        self.turn.text("ticket")
    }

    pub fn is_named_in(&self, line: &str) -> bool {
        line.split(' ').any(|word| word == self.ticket() || self.turn["name"] == word)
    }

    /// The folder that it works in, if it writes.
    pub fn folder(&self) -> String {
        format!("src/{}", self.turn["name"].as_str().unwrap_or("work"))
    }
}

impl Walk {
    /// A team or a plan has one child at a time.
    pub fn start_only_child(&mut self, turn: Json) {
        let writes = ["builder", "implementer", "fixer", "final-fixer"].contains(&turn.text("role"));
        self.children.clear();
        let session = self.fresh("session");
        self.start_child(turn, writes, session);
    }

    pub fn start_child(&mut self, turn: Json, writes: bool, session: String) {
        let (at, ticket) = (self.children.len(), turn.text("ticket").to_owned());
        let judges = turn.text("role").ends_with("reviewer") || turn["role"] == "evaluator";
        let (worktree, progress) = (self.repo.at(turn.text("worktree")), Progress::Working);
        self.children.push(Child { turn, worktree, session, writes, progress, mends: 0, report: String::new() });

        if self.happens(Trouble::SpawnFails) || self.wants_ruling("retry") {
            return self.record_lost(at, "spawn-failed");
        }
        if self.wants_ruling("reissue") {
            return self.record_lost(at, "unknown-session");
        }
        if self.wants_ruling("adopt") {
            self.delta(&format!("lost {ticket} --cause unknown-session"));
            self.owners_ruling = Some(format!("adopt --session {}", self.children[at].session));
            return;
        }
        let is_the_writer = judges && self.writers_session.is_some() && self.happens(Trouble::WritersSession);
        if is_the_writer {
            self.children[at].session = self.writers_session.clone().unwrap();
        }
        // `crew collect` asks for no session, so a member's comes only from here.
        if self.kind != Kind::Crew && !is_the_writer && self.rng.bool() {
            self.ok(&format!("brief {ticket}"));
        } else if !self.attest(at) {
            self.children[at].session = self.fresh("session");
            self.attest(at);
        }
    }

    fn attest(&mut self, at: usize) -> bool {
        let child = &self.children[at];
        passed(&self.delta(&format!("attest {} --session {}", child.ticket(), child.session)))
    }

    /// Lets one of the children that are at work finish, and says which.
    pub fn let_a_child_work(&mut self) -> Option<usize> {
        let working = (0..self.children.len()).filter(|at| self.children[*at].progress == Progress::Working);
        let at = self.rng.choice(working.collect::<Vec<_>>())?;
        let child = self.children[at].clone();

        let strays_first = self.rng.bool();
        if strays_first {
            self.stray(&child);
        }
        let changed = if child.writes { self.write_code(&child) } else { String::new() };
        if !strays_first {
            self.stray(&child);
        }
        if child.writes && self.requires_check && !self.happens(Trouble::MissingCheck) {
            let passes = !self.happens(Trouble::FailingCheck);
            self.witness_check(child.ticket(), passes);
        }

        if self.happens(Trouble::NoReport) {
            self.children[at].progress = Progress::Silent;
            return Some(at);
        }
        let report = self.report_of(&child, &changed);
        let is_garbled = self.happens(Trouble::BadReport);
        self.write(child.turn.text("reportPath"), if is_garbled { "\n" } else { &report });
        self.children[at] = Child { report, progress: Progress::Reported, ..child };
        Some(at)
    }

    /// Makes the changes that the budget holds for such a child: mostly one, and sometimes none or several.
    fn stray(&mut self, child: &Child) {
        for mischief in self.budget.clone() {
            let change = match mischief {
                Mischief::Writer(change) if child.writes => change,
                Mischief::Reader(change) if !child.writes => change,
                Mischief::Ruling("revert" | "accept") => Change::Commit,
                _ => continue,
            };
            if !self.is_hurried && self.one_in(4) {
                continue;
            }
            let done = if child.writes { Mischief::Writer(change) } else { Mischief::Reader(change) };
            self.make_change(&child.worktree, change, done);
            if !self.one_in(3) {
                break;
            }
        }
    }

    /// Returns the path that it wrote.
    fn write_code(&mut self, child: &Child) -> String {
        let word = self.fresh("work");
        let mut folder = child.folder();
        if self.wants_ruling("widen") {
            folder = format!("docs/{word}");
            let member = child.turn["name"].as_str().map(|name| format!("--member {name}")).unwrap_or_default();
            self.owners_ruling = Some(format!("widen --allow {folder} {member}"));
        }
        let file = format!("{folder}/{word}.txt");
        let mut script = format!("mkdir -p {folder}; echo {word} > {file}");
        let shares_worktree = self.kind == Kind::Crew && child.turn["branch"].is_null();
        let leaves_it = self.happens(Trouble::UncommittedWork) || shares_worktree && self.rng.bool();
        if !leaves_it {
            script += &format!("; git add {file}; git commit -qm {word} {file}");
        }
        assert!(self.try_sh(&child.worktree, &script), "a writer cannot work");
        file
    }

    fn report_of(&mut self, child: &Child, changed: &str) -> String {
        match child.turn.text("role") {
            "designer" | "peer" => "What I think.\n".into(),
            "builder" => EVIDENCE.into(),
            "evaluator" => self.evaluation(),
            "member" => self.envelope(changed),
            _ if child.writes => self.work_report(),
            _ => self.plan_review(child),
        }
    }

    fn evaluation(&mut self) -> String {
        if self.wants_ruling("repair") || self.happens(Trouble::Rejection) {
            evaluation("repair")
        } else if self.kind != Kind::Crew && self.happens(Trouble::GivesUp) {
            evaluation(self.rng.choice(["resize", "hold", "escalate"]).unwrap())
        } else {
            evaluation("merge")
        }
    }

    fn envelope(&mut self, changed: &str) -> String {
        if self.happens(Trouble::FalseClaim) {
            envelope("done", "src/never-written.txt")
        } else if self.happens(Trouble::NeedsContext) {
            envelope("needs_context", changed)
        } else if self.happens(Trouble::GivesUp) {
            envelope("blocked", changed)
        } else {
            envelope("done", changed)
        }
    }

    fn work_report(&mut self) -> String {
        if self.wants_ruling("proceed") {
            work("DONE_WITH_CONCERNS", "- correctness: it may be wrong")
        } else if self.happens(Trouble::NeedsContext) {
            work("NEEDS_CONTEXT", "- scope: which part?")
        } else if self.happens(Trouble::GivesUp) {
            work("BLOCKED", "- scope: it cannot be done")
        } else {
            work("DONE", "none")
        }
    }

    fn plan_review(&mut self, child: &Child) -> String {
        let is_final = child.turn.text("role").starts_with("final");
        let resolved = self.repo.verdicts(&child.turn, "RESOLVED");
        if is_final && self.budget.contains(&Mischief::Ruling("extra-wave")) {
            review(&["Important"], &resolved)
        } else if is_final && self.budget.contains(&Mischief::Ruling("park")) {
            review(&["Minor"], &resolved)
        } else if self.happens(Trouble::Rejection) {
            review(&["Critical", "Minor"], &self.repo.verdicts(&child.turn, "STILL_PRESENT"))
        } else {
            review(&[], &resolved)
        }
    }

    /// The child does its best with what a refusal tells it.
    pub fn mend(&mut self, at: usize, refusal: &Json) {
        self.children[at].mends += 1;
        let child = self.children[at].clone();
        match refusal.text("error") {
            "evidence_missing" => self.witness_check(child.ticket(), true),
            "claim_mismatch" => {
                self.write(child.turn.text("reportPath"), &envelope("done", &refusal.list("actual").join(", ")));
            }
            _ => {
                if child.writes && self.kind != Kind::Crew {
                    self.commit_leftovers(&child, refusal);
                }
                self.write(child.turn.text("reportPath"), &child.report);
            }
        }
    }

    fn commit_leftovers(&mut self, child: &Child, refusal: &Json) {
        let (word, folder) = (self.fresh("mend"), child.folder());
        let mut script = format!("mkdir -p {folder}; echo {word} > {folder}/{word}.txt; git add {folder}/{word}.txt");
        if refusal["paths"].is_array() {
            script += &format!("; git update-index --add --remove -- {}", refusal.list("paths").join(" "));
        }
        self.sh(&format!("{script}; git commit -qm {word}"));
        if self.requires_check {
            self.witness_check(child.ticket(), true);
        }
    }
}
