//! The owner, who edits at any moment, rules unasked, and does not always agree with `next`.

use super::{
    child::Progress,
    mischief::{Mischief, Trouble},
    state::{Walk, passed},
};
use crate::support::plans::plan;

impl Walk {
    /// Spends at most one item of the budget.
    pub fn let_owner_interfere(&mut self) {
        let mut budget = self.budget.clone();
        budget.retain(|mischief| mischief.is_the_owners());
        let Some(mischief) = self.rng.choice(budget) else { return };
        // An ending mostly comes last, since what it leaves unspent needs another delegation.
        let is_early = mischief.ends_the_delegation() && !self.budget.iter().all(|left| left.ends_the_delegation());
        let hesitates = if is_early { !self.one_in(16) } else { !self.is_hurried && self.rng.bool() };
        if hesitates {
            return;
        }
        let id = self.delegation.clone();
        let is_done = match mischief {
            Mischief::Owner(change) => return self.make_change(&self.repo.clone(), change, mischief),
            Mischief::Ruling(decision @ ("note" | "skip-peer" | "block")) => self.rule_unasked(decision),
            Mischief::Ruling("amend") => {
                self.write("../plan.md", &plan(2).replace("The goal.", "A better goal."));
                self.rule_unasked("amend --plan ../plan.md")
            }
            Mischief::Trouble(Trouble::CheckFailsLater) if !self.check_runs.is_empty() || self.is_hurried => {
                let runs = self.check_runs.len();
                self.witness_check("", false);
                self.check_runs.len() > runs
            }
            Mischief::Trouble(Trouble::Dismissal) => {
                let at = self.children.iter().position(|child| child.progress != Progress::Gone);
                at.is_some_and(|at| self.dismiss(at))
            }
            Mischief::Trouble(Trouble::OwnerHolds) => {
                let disposition = self.rng.choice(["owner_hold", "owner_redelegate"]).unwrap();
                passed(&self.delta(&format!("conclude --delivery-disposition {disposition}")))
            }
            Mischief::Trouble(Trouble::Recovery) => {
                passed(&self.delta(&format!("recover --delegation {id} --confirm {id} --reason 'it is dead'")))
            }
            _ => false,
        };
        if is_done {
            self.spend(mischief);
        }
    }

    fn rule_unasked(&mut self, ruling: &str) -> bool {
        passed(&self.delta(&owners(ruling)))
    }

    /// The ruling to make, where `next` proposes one.
    pub fn owners_answer(&mut self, proposed: &str) -> String {
        if let Some(ruling) = self.owners_ruling.take() {
            return owners(&ruling);
        }
        let other = match proposed.split(' ').nth(1) {
            Some("revert") => "accept",
            Some("accept") => "revert",
            _ => return proposed.into(),
        };
        let overrules = self.may_overrule && (self.wants_ruling(other) || self.one_in(3));
        self.may_overrule = false;
        if overrules { owners(other) } else { proposed.into() }
    }
}

fn owners(ruling: &str) -> String {
    format!("rule {ruling} --by owner --reason 'I say so'")
}
