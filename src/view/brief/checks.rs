//! The parts of a brief that are about checks and changed tests. They read alike in every protocol.

use std::{
    fmt::{self, Formatter},
    path::Path,
};

use super::{code, code_list};
use crate::{
    base::{Ticket, text},
    engine::test_question::TestQuestion,
    kernel::{FromBase, PinnedPolicy, Witness},
    ledger::Frame,
    parse::test_answer,
};

/// What one turn's brief needs to say them.
pub struct CheckSections<'a> {
    pub policy: &'a PinnedPolicy,
    pub ticket: Ticket,
    pub expects_failure: bool,
    pub question: &'a TestQuestion,
    pub worktree: &'a Path,
    pub frame: &'a Path,
}

impl CheckSections<'_> {
    fn line(&self, with: Option<FromBase>, check: &str) -> String {
        code(Witness::line(Some(&self.ticket), with, check))
    }

    /// A list of the commands that run `checks` in the scratch checkout, which has to be set up first.
    fn scratch_lines(&self, with: FromBase, checks: &[String]) -> String {
        let setup = self.policy.worktree_needs().setup;
        setup.iter().chain(checks).map(|command| format!("- {}\n", self.line(Some(with), command))).collect()
    }

    /// It heads a reviewer's brief.
    pub fn write_look_first(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let TestQuestion { notable, diff, untried, failures, .. } = self.question;
        if notable.is_empty() && failures.is_empty() {
            return Ok(());
        }
        writeln!(
            f,
            "## Look at these first\n\nEach can make a check pass for the wrong reason. None is a fault in itself.\n"
        )?;
        for (title, paths) in notable.lists() {
            writeln!(f, "- {title}: {}", code_list(paths))?;
        }
        if let Some(file) = diff {
            writeln!(f, "- The diff of the tests alone: {}", code(self.frame.join(file).display()))?;
        }
        if !notable.ignored_files.is_empty() {
            writeln!(f, "- No commit holds an ignored file, so the change must work without it.")?;
        }
        for (run, log) in failures {
            let command = code(text::one_line(&text::shell_words(&run.command), 200));
            let (exit_code, meaning) = (run.exit_code, self.meaning(run));
            writeln!(
                f,
                "- {command} exited {exit_code} with the tests as they were: {meaning}. Output: {}",
                code(log)
            )?;
        }
        if !untried.is_empty() {
            let lines = self.scratch_lines(FromBase::Tests, untried);
            write!(f, "\nNobody has run the base's tests on this change. Run these before you judge it:\n\n{lines}")?;
        }
        if self.asks() {
            let when = if failures.is_empty() { "If they do not pass, your" } else { "Your" };
            writeln!(
                f,
                "\n{when} report needs the `Test changes` line. Say `justified` only if the task calls for each change \
                 to a test that failed, and the tests still check what they should. A test that was removed, skipped \
                 or loosened to get a pass is `unjustified`, and then you must not approve."
            )?;
        }
        writeln!(f)
    }

    /// What a scratch run shows of the change under review, which may not be the work that it ran on.
    pub fn meaning(&self, run: &Witness) -> String {
        let Some(scratch) = &run.scratch else { return String::new() };
        if !self.question.reviewed.contains(&run.tree) {
            return "this ran on earlier work, and the files have changed since, so it may no longer hold".into();
        }
        if self.question.base.is_some_and(|base| base != scratch.base) {
            return format!("{} (its base is {}, where that writer began)", scratch.meaning(), scratch.base.short());
        }
        scratch.meaning()
    }

    fn asks(&self) -> bool {
        self.policy.declares_tests() && !(self.question.failures.is_empty() && self.question.untried.is_empty())
    }

    /// What goes at the end of the report's template.
    pub fn template_line(&self) -> String {
        if self.asks() { format!("\n{}\n", test_answer::TEMPLATE) } else { String::new() }
    }

    /// For a worktree that the tool has made.
    pub fn write_setup(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let needs = self.policy.worktree_needs();
        if !Frame::is_our_worktree(self.worktree) || needs.link.is_empty() && needs.setup.is_none() {
            return Ok(());
        }
        writeln!(f, "## Before you begin\n")?;
        if let Some(setup) = &needs.setup {
            writeln!(f, "First set this worktree up, with exactly this command: {}\n", self.line(None, setup))?;
        }
        if !needs.link.is_empty() {
            writeln!(
                f,
                "These are links into the owner's checkout, shared and unguarded: {}. Nothing would undo a write \
                 through one, so install nothing there.\n",
                code_list(&needs.link)
            )?;
        }
        Ok(())
    }

    /// For a writer.
    pub fn write_required_checks(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.policy.checks.is_empty() {
            return Ok(());
        }
        let result = if self.expects_failure { "At least one must fail" } else { "It must pass" };
        writeln!(
            f,
            "## Required checks\n\nAfter your last edit, run each of these exactly as written. {result}, and any \
             later edit voids it.\n"
        )?;
        for check in &self.policy.checks {
            writeln!(f, "- {}", self.line(None, check))?;
        }
        writeln!(f)
    }

    /// For a writer.
    pub fn write_on_changing_tests(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let policy = self.policy;
        if policy.declares_tests() && !policy.checks.is_empty() {
            writeln!(
                f,
                "## If you change tests\n\nA new test file needs nothing. If you modify or delete one (in {}), or \
                 change a runner's configuration such as `package.json` or `conftest.py`, also run these after your \
                 last edit:\n\n{}\nThey run the tests as they were on your code, in a scratch checkout. A failure \
                 there does not stop you: say in your report why the tests had to change, and the reviewer judges that.\n",
                code_list(policy.tests.iter().flatten()),
                self.scratch_lines(FromBase::Tests, &policy.checks)
            )?;
        }
        Ok(())
    }

    /// For a reviewer, who can get what evidence is lacking.
    pub fn write_further_runs<'c>(
        &self,
        f: &mut Formatter<'_>,
        unmet: impl Iterator<Item = &'c String>,
        shown: &[Witness],
    ) -> fmt::Result {
        for check in unmet.filter(|_| !self.expects_failure) {
            writeln!(
                f,
                "- The required check {} has not passed on these files. Run {}. If it fails, that is a finding.",
                code(check),
                self.line(None, check)
            )?;
        }
        let has_tried_base_code = shown.iter().any(|run| {
            self.question.reviewed.contains(&run.tree)
                && run.scratch.as_ref().is_some_and(|it| it.with == FromBase::Code)
        });
        if let Some(check) = self.policy.checks.first()
            && (self.policy.declares_tests() || self.policy.file.is_some())
            && !has_tried_base_code
            && !self.expects_failure
        {
            writeln!(
                f,
                "- To see whether the tests notice this change at all, run {}. It fails if they do.",
                self.line(Some(FromBase::Code), check)
            )?;
        }
        Ok(())
    }
}
