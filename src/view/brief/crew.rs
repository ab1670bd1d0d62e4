//! A crew member's brief: the supervisor's own words, with the rules and the report around them.

use std::{
    fmt::{self, Display, Formatter},
    path::Path,
};

use super::{checks::CheckSections, code, code_list, findings, instructions};
use crate::{
    base::{PROGRAM, Role, Ticket, text},
    engine::test_question::TestQuestion,
    kernel::{Delegation, Finding, Input, ReviewPackage},
    protocol::crew::{MemberSpec, Round, Task},
};

const ENVELOPE: &str = "<RESULT>
status: <done, blocked or needs_context>
changed: [<each path that you changed in this round, relative to the worktree>]
verified: [<each command that you ran to check the work, with nothing added>]
decision: [<a choice worth remembering> @RATIONALE <why> @REJECTED <what you ruled out, and why>]
remaining: [<what is left, and why>]
</RESULT>
";

/// Keeps the note of failures from filling a fresh child's context with the old one's.
const MAX_NOTE_CHARACTERS: usize = 900;

/// All that goes into the brief of one member's round.
pub struct MemberBrief<'a> {
    pub delegation: &'a Delegation,
    pub spec: &'a MemberSpec,
    pub round: &'a Round,
    pub task: Option<&'a Task>,
    pub is_first: bool,
    /// Work of the isolated member that this one replaces.
    pub left_behind: Option<String>,
    pub ticket: Ticket,
    pub words: &'a str,
    pub worktree: &'a Path,
    pub frame: &'a Path,
    pub report: &'a Path,
    pub inputs: &'a [Input],
    pub package: Option<ReviewPackage>,
    pub question: TestQuestion,
    pub findings: Vec<Finding>,
}

/// Follows the brief that it amends.
pub fn correction(words: &str, report: &Path) -> String {
    let (words, report) = (text::printable(words.trim()), code(report.display()));
    format!("\n## Correction, which outranks all above\n\n{words}\n\nWrite your report to {report}.\n")
}

impl Display for MemberBrief<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { delegation, spec, .. } = self;
        writeln!(f, "# You are {}, the {} of the crew {}\n", spec.name, code(&spec.role), code(&delegation.story))?;
        if let Some(crew) = delegation.crew().filter(|crew| self.is_first && !crew.goal.is_empty()) {
            writeln!(f, "The crew's goal: {}\n", crew.goal)?;
        }
        if let Some(task) = self.task.filter(|_| self.is_first) {
            writeln!(f, "Your task is {}: {}", code(&task.id), task.title)?;
            if let Some(accept) = &task.accept {
                writeln!(f, "It is done when: {accept}")?;
            }
            let tried: Vec<_> = task.failures.iter().rev().map(String::as_str).collect();
            if !tried.is_empty() {
                let tried = text::one_line(&tried.join(" | "), MAX_NOTE_CHARACTERS);
                writeln!(f, "Tried and rejected, latest first: {tried}")?;
                if tried.contains('…') {
                    writeln!(f, "`{PROGRAM} show --delegation {}` lists the whole reports.", delegation.id)?;
                }
            }
            writeln!(f)?;
        }
        self.check_sections().write_look_first(f)?;
        writeln!(f, "## Your brief\n\n{}\n", text::printable(self.words.trim()))?;

        if self.round.review.is_some() {
            writeln!(f, "{}", instructions(Role::Evaluator).0)?;
        }

        f.write_str(&findings::section(&self.findings, false))?;
        self.write_rules(f)?;
        self.write_report(f)
    }
}

impl MemberBrief<'_> {
    fn check_sections(&self) -> CheckSections<'_> {
        let Self { delegation, ticket, question, worktree, frame, .. } = self;
        CheckSections {
            policy: &delegation.policy,
            ticket: ticket.clone(),
            expects_failure: false,
            question,
            worktree,
            frame,
        }
    }

    fn write_rules(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { spec, round, .. } = self;
        writeln!(
            f,
            "## Where you work\n\nThe worktree is {}. Your shell may start elsewhere, so `cd` there in each command.",
            code(self.worktree.display())
        )?;
        let scope = code_list(spec.scope.iter().flatten());
        match (&spec.isolation, spec.scope.is_empty()) {
            (Some(_), true) => writeln!(f, "It is yours alone. You may change any file, and commit on its branch.")?,
            (Some(_), false) => {
                writeln!(f, "It is yours alone. You may change only {scope}, and commit on its branch.")?
            }
            (None, false) => writeln!(
                f,
                "Others work in it too. You may change only {scope}. Leave your work uncommitted, and do not stash, \
                 reset or switch branch."
            )?,
            (None, true) => writeln!(
                f,
                "Others work in it too, and you are read-only: write nothing but your report and ignored build \
                 output, and do not commit or stash."
            )?,
        }
        writeln!(f, "What you change is read from git afterwards, and your report is held against it.\n")?;

        if !round.unfinished.is_empty() {
            let paths = code_list(&round.unfinished);
            writeln!(f, "- A round that was lost left unfinished work in {paths}. It is yours to check.")?;
        }
        if let Some(work) = &self.left_behind {
            writeln!(f, "- You may draw on {work}.")?;
        }
        let package = self.package.iter().map(|package| ("commits and diff to review", &package.path));
        for (label, file) in self.inputs.iter().map(|input| (input.label.as_str(), &input.frame_path)).chain(package) {
            writeln!(f, "- Read the {label}: {}", code(self.frame.join(file).display()))?;
        }
        Ok(())
    }

    fn write_report(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { round, ticket, .. } = self;
        writeln!(f)?;
        self.check_sections().write_setup(f)?;
        if self.spec.writes() {
            self.check_sections().write_on_changing_tests(f)?;
        }
        writeln!(
            f,
            "## Your report\n\nWrite it to {}. It is stored and may be published, so put no secret in it.",
            code(self.report.display())
        )?;
        match (&round.schema, round.review) {
            (Some(_), _) => writeln!(f, "It must be one JSON value that satisfies the schema, and nothing else.\n")?,
            (None, Some(_)) => {
                let (_, evaluation) = instructions(Role::Evaluator);
                let answer = findings::verdict_lines(&self.findings) + &self.check_sections().template_line();
                writeln!(
                    f,
                    "Keep these headings, and replace each <placeholder>.\n\n```markdown\n{evaluation}{answer}```\n"
                )?
            }
            (None, None) => {
                writeln!(
                    f,
                    "Say what you like in it, then end with this envelope, which is all that your supervisor reads. \
                     An empty list is `[]`.\n\n```\n{ENVELOPE}```\n"
                )?;
                writeln!(
                    f,
                    "A command counts as witnessed, not just claimed, if you run it as `{PROGRAM} witness {ticket} -- \
                     COMMAND` after your last edit."
                )?;
            }
        }
        writeln!(f, "Then run `{PROGRAM} check {ticket}`, mend whatever it lists, and end with one line that says so.")
    }
}
