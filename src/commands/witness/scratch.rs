//! `witness --with`: a run on a tree that is half the base's, held against a control run where it fails.

use super::{
    Run,
    process::{Echo, Finished},
};
use crate::{
    base::{Oid, Result, Token, text},
    engine::{
        ignored_files,
        scratch::{ScratchCheckout, Subject},
        toolchains,
    },
    git::Scratch,
    kernel::{CheckoutId, FromBase, ScratchResult, ScratchRun, Turn, Witness},
    review::{self, CheckStatus},
};

impl Run<'_> {
    /// The run, and whether it shows anything.
    pub(super) fn in_scratch_checkout(&self, with: FromBase) -> Result<(Witness, bool)> {
        let (context, needs) = (self.context, self.context.state.policy.worktree_needs());
        let id = self.turn.map_or(CheckoutId::Main, Turn::checkout);
        let checkout = ScratchCheckout::open(context.frame()?, &id, &self.repo)?;
        let (is_clean, now) = checkout.is_clean_beside(|| self.look())?;
        let subject = Subject::of(context, &self.repo, self.turn, &now)?;
        // What is uncommitted is only in memory so far.
        checkout.repo().adopt_new_objects(&self.repo);
        let (scratch_tree, test_changes) =
            subject.compose(checkout.repo(), with, &context.state.policy, self.line())?;
        checkout.check_out(scratch_tree, subject.head, is_clean, &self.repo, &needs)?;
        context.warn_of(toolchains::editable_installs(self.repo.root()?, &needs));

        let finished = match self.is_setup() {
            true => self.set_up(checkout.repo(), &self.repo)?,
            false => self.try_in(&checkout, self.echo)?,
        };
        let mut witness = finished.witness(self.command, subject.head, subject.tree);
        if self.is_setup() || finished.was_interrupted {
            return Ok((witness, false));
        }

        let mut result = ScratchResult::Passed;
        if finished.exit_code != 0 {
            let mut control = finished;
            if scratch_tree != subject.tree {
                let is_clean = Scratch::is_clean_at(checkout.repo().root()?);
                checkout.check_out(subject.tree, subject.head, is_clean, &self.repo, &needs)?;
                control = self.try_in(&checkout, Echo::Nothing)?;
            }
            if control.was_interrupted {
                return Ok((Witness { exit_code: control.exit_code, ..witness }, false));
            }
            result = if control.exit_code == 0 { ScratchResult::Failed } else { ScratchResult::Inconclusive };
        }
        let is_inconclusive = result == ScratchResult::Inconclusive;
        let likely_cause = is_inconclusive.then(|| self.likely_cause(&checkout, subject.tree)).transpose()?;
        witness.scratch =
            Some(ScratchRun { with, result, base: subject.base, scratch_tree, test_changes, likely_cause });
        Ok((witness, true))
    }

    /// The command as its check has it, or else as a shell would.
    fn line(&self) -> String {
        let check = self.context.state.policy.checks.iter().find(|check| Witness::is_command(self.command, check));
        check.cloned().unwrap_or_else(|| text::shell_words(self.command))
    }

    /// The program itself may be what the checkout lacks, and that is a failure like any other.
    fn try_in(&self, checkout: &ScratchCheckout, echo: Echo) -> Result<Finished> {
        match self.start_in(checkout.repo(), echo) {
            Err(missing) if missing.token == Token::InputUnreadable => {
                self.context.warn(format!("In the scratch checkout: {missing}."));
                Finished::never_started(&missing.detail, self.context.frame()?)
            }
            finished => finished,
        }
    }

    /// Why the command may fail in the scratch checkout even on `tree`, the work as it is.
    fn likely_cause(&self, checkout: &ScratchCheckout, tree: Oid) -> Result<String> {
        if review::check_status(&self.line(), tree, &self.context.state.witnesses).status == CheckStatus::Failed {
            return Ok("the command fails in the worktree too".into());
        }
        let lacking = ignored_files::lacking(&self.repo, checkout.repo())?;
        let cause = if !lacking.is_empty() {
            let advice = "which `copy`, `link` or `setup` in the policy would provide";
            format!("it lacks the ignored {}, {advice}", text::list(&lacking))
        } else if checkout.repo().entry(tree, ".gitmodules")?.is_some() {
            "its submodules are empty".into()
        } else {
            "the command fails on this work, or depends on the folder that it runs in".into()
        };
        Ok(text::one_line(&cause, 600))
    }
}
