//! The choices that `next` leaves to a crew's supervisor: who works on a task, and what becomes of the work.

use super::{
    child::Progress,
    mischief::Trouble,
    state::{Walk, passed},
};
use crate::support::Json;

/// What a member is spawned as.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Member {
    Reader,
    SharedWriter,
    Isolated,
    Reviewer,
}

impl Walk {
    /// Three tasks that can run at once, and a review of them all.
    pub fn add_tasks(&mut self) {
        let mut tasks = ["read", "write", "isolate"];
        self.rng.shuffle(&mut tasks);
        for task in tasks {
            self.ok(&format!("crew task add {task} --title {task}"));
        }
        self.ok("crew task add review --title review --needs read --needs write --needs isolate");
    }

    pub fn spawn_member(&mut self, line: &str) {
        let task = line.split(' ').skip_while(|word| *word != "--task").nth(1);
        let member = match task {
            _ if self.one_in(6) => self.rng.choice([Member::SharedWriter, Member::Reviewer]).unwrap(),
            Some("write") => Member::SharedWriter,
            Some("isolate") => Member::Isolated,
            Some("review") => Member::Reviewer,
            _ => Member::Reader,
        };
        let has_nothing_to_review = member == Member::Reviewer && self.repo.sh("git rev-list main..HEAD").is_empty();
        let member = if has_nothing_to_review { Member::Reader } else { member };

        let name = self.fresh("member");
        let (role, flags) = match member {
            Member::Reader => ("member", String::new()),
            Member::SharedWriter => ("member", format!("--allow src/{name}")),
            Member::Isolated => ("member", format!("--allow src/{name} --isolation worktree")),
            Member::Reviewer => ("evaluator", "--review main..HEAD".into()),
        };
        let line = line.replace("NAME", &name).replace("ROLE", role).replace("FILE", "../brief.md");
        let reply = self.delta(&format!("{line} {flags}"));
        if !passed(&reply) {
            return;
        }
        self.meet(format!("{member:?} member"));
        if self.children.iter().any(|child| child.progress == Progress::Working) {
            self.meet("several members at work");
        }
        let session = self.fresh("session");
        self.start_child(reply, matches!(member, Member::SharedWriter | Member::Isolated), session);
    }

    /// After a member is collected.
    pub fn take_in_work(&mut self, at: usize, collected: &Json) {
        let (child, repo) = (self.children[at].clone(), self.repo.clone());
        let (name, folder) = (child.turn.text("name"), child.folder());
        if let Some(command) = collected["mergeCommand"].as_str() {
            // Otherwise the merge waits until `next` asks for it.
            if self.one_in(3) {
                self.merge_member(command);
            }
        } else if child.writes && !self.one_in(4) {
            // This fails if the member has committed for itself.
            self.try_sh(&repo, &format!("git add {folder}; git commit -qm {name} {folder}"));
        }
        if self.happens(Trouble::AnotherRound) {
            // Only a correction asks a reviewer for another review.
            let corrects = child.turn["role"] == "evaluator" || self.rng.bool();
            let send = if corrects { "correct --correct-file" } else { "next --brief-file" };
            let reply = self.delta(&format!("crew {send} ../brief.md {name} --report-file auto"));
            if passed(&reply) {
                self.start_child(reply, child.writes, child.session);
            }
        }
    }

    /// Merges a member's branch, or gives the member up if git cannot.
    pub fn merge_member(&mut self, command: &str) {
        let repo = self.repo.clone();
        if self.try_sh(&repo, command) {
            return;
        }
        self.try_sh(&repo, "git merge --abort");
        let is_its_branch = |branch: &str| shlex::split(command).unwrap().iter().any(|word| word.ends_with(branch));
        let at = self.children.iter().rposition(|child| child.turn["branch"].as_str().is_some_and(is_its_branch));
        self.dismiss(at.unwrap_or_else(|| panic!("`{command}` names no member's branch")));
    }

    pub fn dismiss(&mut self, at: usize) -> bool {
        let is_dismissed = passed(&self.delta(&format!("crew dismiss {}", self.children[at].turn.text("name"))));
        if is_dismissed {
            self.children[at].progress = Progress::Gone;
        }
        is_dismissed
    }
}
