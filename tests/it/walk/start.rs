//! A whole walk: one delegation after another in one repository, until the budget is spent.

use super::{
    agreement::CHECK,
    mischief::{Kind, Mischief, Trouble},
    state::{Walk, passed},
};
use crate::support::plans::{POLICY, plan};

impl Walk {
    pub fn run(&mut self) {
        self.sh("git remote remove origin; git worktree add -q ~/base main; echo 'Do it.' > ../brief.md");
        self.write("../policy.json", POLICY);
        loop {
            let budget_before = self.budget.len();
            self.start();
            self.follow_next_to_the_end();
            self.check_agreement();
            if self.one_in(4) {
                self.commit_by_hand();
                self.check_agreement();
            }
            let is_stuck = self.is_hurried && self.budget.len() == budget_before;
            if self.budget.is_empty() || is_stuck {
                break;
            }
            self.is_hurried = true;
        }
        self.ok("fsck");
    }

    fn start(&mut self) {
        self.children.clear();
        self.owners_ruling = None;
        self.calm_steps = 0;
        if self.continue_stopped_delegation() {
            return;
        }
        if self.kind == Kind::Review || self.is_hurried || self.rng.bool() {
            self.commit_by_hand();
        }
        let needs_uncommitted_work = self.budget.iter().any(|mischief| match mischief {
            Mischief::Reader(change) | Mischief::Writer(change) | Mischief::Owner(change) => {
                change.needs_uncommitted_work()
            }
            _ => false,
        });
        if needs_uncommitted_work || self.one_in(6) {
            let draft = self.fresh("draft");
            self.sh(&format!("echo {draft} > {draft}.txt"));
        }

        let check_troubles = [Trouble::MissingCheck, Trouble::FailingCheck, Trouble::CheckFailsLater];
        let needs_check = check_troubles.iter().any(|trouble| self.budget.contains(&Mischief::Trouble(*trouble)));
        self.requires_check = self.kind != Kind::Crew && (needs_check || !self.one_in(3));
        let check = if self.requires_check { format!("--check '{CHECK}'") } else { String::new() };
        let story = self.fresh("story");
        let line = match self.kind {
            Kind::Standard => format!("prepare {story} --profile standard --allow src"),
            Kind::Verified => format!("prepare {story} --profile verified --allow src"),
            Kind::Designed => format!("prepare {story} --profile designed --peer --allow src"),
            Kind::Review => format!("prepare {story} --review main..HEAD"),
            Kind::Plan => {
                let tasks = if self.one_in(3) { 2 } else { 1 };
                self.write("../plan.md", &plan(tasks));
                format!("plan start ../plan.md --story {story} --policy ../policy.json --allow src")
            }
            Kind::Crew => format!("crew open {story} --goal 'Get it done'"),
        };
        self.delegation = self.ok(&format!("{line} --base main {check}")).text("delegationId").into();
        if self.kind == Kind::Crew {
            self.add_tasks();
        }
    }

    /// Sometimes takes the way on that `next` offers after a delegation that stopped short.
    fn continue_stopped_delegation(&mut self) -> bool {
        let has_predecessor = self.is_hurried && self.kind != Kind::Crew;
        if !has_predecessor || self.rng.bool() || self.ok("status")["status"] == "handoff_ready" {
            return false;
        }
        let start = if self.kind == Kind::Plan { "plan start --policy ../policy.json" } else { "prepare" };
        let reply = self.delta(&format!("{start} --from {}", self.delegation));
        if passed(&reply) {
            self.delegation = reply.text("delegationId").into();
            // It may lack the stage that the rest of the budget needs, so it is not the last try.
            self.is_hurried = false;
        }
        passed(&reply)
    }

    fn commit_by_hand(&mut self) {
        let word = self.fresh("by-hand");
        self.sh(&format!("echo {word} > {word}.txt; git add {word}.txt; git commit -qm {word} {word}.txt"));
    }
}
