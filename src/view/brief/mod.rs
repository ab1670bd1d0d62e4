//! All that a child is told. A brief is self-contained, and never holds a conversation.

mod checks;
pub mod crew;
mod findings;
pub mod plan;
pub mod remainder;

use std::{
    fmt::{self, Display, Formatter},
    path::Path,
};

use crate::{
    base::{PROGRAM, RepoPath, Role, Ticket, text},
    engine::test_question::TestQuestion,
    kernel::{Assignment, Delegation, Finding, Input, Phase, ReviewPackage, Turn, Witness},
    ledger::Pins,
    review,
    view::brief::checks::CheckSections,
};

const READER_RULES: &str = "\
- You are read-only. The one file that you may write is your report.
- Do not edit, add, delete, format or stage any other file. Do not commit, stash, reset or switch branch.
- You may run builds and tests that write only ignored files. Put experiments in a temporary folder outside the \
worktree.
";

/// Supervisors mistype what they must copy, so the ticket is all that the child depends on.
pub fn prompt(ticket: &Ticket, role: impl Display, worktree: &str) -> String {
    const MAX_BYTES: usize = 300;
    let core =
        format!("You are the {role}. Run `{PROGRAM} brief {ticket}` and do what it says; it is your whole task.");
    let full = format!("{core} Run it in {}", text::shell_word(worktree));
    if full.len() <= MAX_BYTES && !worktree.contains(text::is_unsafe) { full } else { core }
}

/// What the role is asked to do, and the template of its report.
fn instructions(role: Role) -> (&'static str, &'static str) {
    let page = match role {
        Role::Designer => include_str!("roles/designer.md"),
        Role::Builder => include_str!("roles/builder.md"),
        Role::Peer => include_str!("roles/peer.md"),
        Role::Person => "",
        // A member has a standing task only when it is asked for a review.
        Role::Evaluator | Role::Member => include_str!("roles/evaluator.md"),
        Role::Implementer => include_str!("roles/implementer.md"),
        Role::Integrator => include_str!("roles/integrator.md"),
        Role::Fixer | Role::FinalFixer => include_str!("roles/fixer.md"),
        Role::TaskReviewer | Role::ReReviewer | Role::FinalReviewer | Role::FinalReReviewer => {
            include_str!("roles/reviewer.md")
        }
    };
    page.split_once("---\n").unwrap_or((page, ""))
}

/// What a protocol adds to the role's standing instructions.
#[derive(Default)]
pub struct Subject {
    focus: &'static str,
    sections: String,
    /// The findings that its sections give a reviewer to judge.
    to_judge: Vec<Finding>,
}

/// All that goes into the brief of a turn in a team or a plan run.
pub struct Brief<'a> {
    pub delegation: &'a Delegation,
    pub turn: &'a Turn,
    pub assignment: &'a Assignment,
    pub worktree: &'a Path,
    pub frame: &'a Path,
    pub report: &'a str,
    pub package: Option<ReviewPackage>,
    pub question: TestQuestion,
    pub findings: Vec<Finding>,
    pub subject: Subject,
    /// Uncommitted before the role's first attempt.
    pub uncommitted: Vec<RepoPath>,
    /// Changed by its earlier attempts.
    pub unfinished: Vec<RepoPath>,
}

/// Other people's text, as one Markdown code span.
fn code(words: impl Display) -> String {
    let words = text::printable(&words.to_string()).replace('\n', "\\n");
    let longest_run = words.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (ticks, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{ticks}{pad}{words}{pad}{ticks}")
}

fn code_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    text::list(items.into_iter().map(code))
}

impl Display for Brief<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let role = self.turn.id.role;
        let (task, template) = instructions(role);
        let Subject { focus, sections, to_judge } = &self.subject;
        let (mut others, writes) = (self.findings.clone(), self.turn.id.writes());
        others.retain(|finding| !to_judge.contains(finding));
        let report_tail = if writes { String::new() } else { findings::verdict_lines(to_judge.iter().chain(&others)) };
        let checks = self.check_sections();
        writeln!(f, "# You are the {role} of the story {}\n\n{focus}{task}", code(&self.delegation.story))?;
        checks.write_look_first(f)?;
        f.write_str(sections)?;
        f.write_str(&findings::section(&others, writes))?;
        self.write_rules(f)?;
        checks.write_setup(f)?;
        self.write_inputs(f)?;
        self.write_earlier_attempts(f)?;
        if self.turn.id.writes() {
            checks.write_required_checks(f)?;
            checks.write_on_changing_tests(f)?;
        }
        if self.package.is_some() {
            self.write_witnessed_runs(f)?;
        }
        let report = self.in_frame(self.report);
        writeln!(f, "## Your report\n\nWrite it to {report}. Keep these labels, and replace each <placeholder>.")?;
        writeln!(
            f,
            "The report is stored and may be published, so put no secret in \
             it.\n\n```markdown\n{template}{report_tail}{}```\n",
            checks.template_line()
        )?;
        writeln!(f, "Then run {}, and mend whatever it lists.", self.command("check"))?;
        writeln!(
            f,
            "When it passes, end with one line that says so. If you cannot write the file, give the whole report as \
             your answer."
        )?;
        writeln!(
            f,
            "Start no other agent, and run no `{PROGRAM}` command that this brief does not name: the rest is your \
             supervisor's job."
        )
    }
}

impl Brief<'_> {
    fn in_frame(&self, file: &str) -> String {
        code(self.frame.join(file).display())
    }

    fn command(&self, verb: &str) -> String {
        code(format!("{PROGRAM} {verb} {}", self.delegation.ticket(self.turn.id)))
    }

    fn write_rules(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (start, policy) = (&self.turn.start, &self.delegation.policy);
        let (worktree, branch, head) = (code(self.worktree.display()), code(start.branch_name()), start.head.short());
        writeln!(f, "## Where you work\n\nThe worktree is {worktree}, on {branch} at {head}.")?;
        writeln!(
            f,
            "Your shell may start elsewhere or forget a `cd`, so `cd` there in each command, and use absolute paths."
        )?;
        writeln!(f, "What you change is read from git afterwards, not from your report.\n")?;
        if self.turn.id.writes() {
            self.write_writer_rules(f)?;
        } else {
            f.write_str(READER_RULES)?;
        }
        if self.turn.intent.panel.is_some() {
            writeln!(
                f,
                "- Another reviewer judges the same change in this worktree. Judge it alone, and read no report of theirs."
            )?;
        }
        if !policy.scratch.is_empty() {
            writeln!(f, "- Anyone may leave uncommitted output in {}.", code_list(&policy.scratch))?;
        }
        if self.turn.id.writes() && self.turn.id.number == 1 && !policy.unfinished.is_empty() {
            let paths = code_list(&policy.unfinished);
            writeln!(f, "- An earlier writer left these unfinished. They are yours to check and commit: {paths}.")?;
        }
        if !self.uncommitted.is_empty() {
            let paths = code_list(&self.uncommitted);
            writeln!(f, "- These were uncommitted before you, and are not part of the change: {paths}.")?;
            if self.turn.id.writes() && policy.sandboxed {
                writeln!(f, "  Leave them as they are.")?;
            } else if self.turn.id.writes() {
                writeln!(
                    f,
                    "  Leave them as they are. Commit your own files by name (`git add FILE`, then `git commit \
                     FILE`), never with `-A` or `-a`."
                )?;
            }
        }
        writeln!(f)
    }

    fn write_writer_rules(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let policy = &self.delegation.policy;
        match &policy.scope[..] {
            [] => writeln!(f, "- You may change any file in the worktree.")?,
            scope => {
                let specs: Vec<_> = scope.iter().flatten().map(code).collect();
                writeln!(
                    f,
                    "- You may change only paths that match {}. If the story needs another, say so in your report \
                     and leave it.",
                    specs.join(", ")
                )?;
            }
        }
        f.write_str(if policy.sandboxed {
            "- You cannot commit here, whatever else is said. Leave your work in the worktree, with no stray \
             file, and it is committed for you. Where your report asks for commits, say \"none\".\n"
        } else {
            "- Commit all your work on this branch, and leave no stray file. Your report is ignored by git; do not \
             commit it.\n"
        })?;
        writeln!(f, "- Do not switch branch, push, or amend or rebase commits that were there before you.")
    }

    fn write_inputs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let references = self.delegation.team().map_or(&[][..], |team| &team.references);
        if self.assignment.inputs.is_empty() && references.is_empty() && self.package.is_none() {
            if self.subject.sections.is_empty() {
                writeln!(f, "## Inputs\n\nThere is no spec. Work from the story's name and the code.\n")?;
            }
            return Ok(());
        }
        writeln!(f, "## Inputs\n\nRead each of these. Do not change those under `.delta/`.\n")?;
        for Input { label, artifact, frame_path } in &self.assignment.inputs {
            writeln!(f, "- The {label}: {} (sha256 {})", self.in_frame(frame_path), artifact.sha256)?;
        }
        if let Some(ReviewPackage { path, base, head, sha256 }) = &self.package {
            let (base, head, file) = (base.short(), head.short(), self.in_frame(path));
            writeln!(f, "- The commits and the diff of {base}..{head}: {file} (sha256 {sha256})")?;
        }
        for reference in references {
            let digest =
                reference.sha256.map(|digest| format!(" (sha256 {digest} when the story began)")).unwrap_or_default();
            writeln!(f, "- A reference: {}{digest}", code(self.worktree.join(&reference.path).display()))?;
        }
        writeln!(f)
    }

    fn write_earlier_attempts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (delegation, turn) = (self.delegation, self.turn);
        // In a plan run, a role's finished turn was other work, not an attempt at this.
        let is_attempt =
            |last: &&Turn| delegation.team().is_some() || last.publication().is_none() || last.is_unfinished();
        let last = delegation.turns.iter().rfind(|other| other.slot() == turn.slot() && other.id != turn.id);
        let Some(last) = last.filter(is_attempt) else { return Ok(()) };
        writeln!(f, "## Earlier attempts\n\nYou are not the first {} on this.", turn.id.role)?;
        if let Some(violation) = delegation.violations.iter().rfind(|violation| violation.turn == last.id) {
            let ruling = violation.status;
            writeln!(
                f,
                "The last one changed what it may not, and that change was {ruling}. Keep to the rules above."
            )?;
        } else if let Phase::Lost { cause, left, .. } = &last.phase {
            writeln!(f, "The last one was lost ({cause}).")?;
            if left.tree != last.start.tree {
                let kept = code(Pins::quarantine_ref(&delegation.id, left));
                writeln!(f, "A snapshot of what it left is kept as {kept}.")?;
            }
        } else if last.is_unfinished() && last.publication().is_some() {
            writeln!(f, "The last one had to stop, and its report says why.")?;
        } else if last.publication().is_some() && turn.id.writes() {
            writeln!(
                f,
                "The last one's commits are on the branch. Add commits that mend what the evaluator found, and list \
                 only those."
            )?;
        } else if last.publication().is_some() {
            writeln!(f, "The code has changed since the last one, so judge it afresh.")?;
        }
        if let Some(earlier) = &turn.earlier_work
            && (!self.unfinished.is_empty() || earlier.origin.head != turn.start.head)
        {
            writeln!(
                f,
                "Its unfinished work is still in the worktree, and is now yours to check, finish and commit: {}.",
                code_list(&self.unfinished)
            )?;
            writeln!(f, "The commits after {} count as yours.", earlier.origin.head.short())?;
        }
        writeln!(f)
    }

    fn check_sections(&self) -> CheckSections<'_> {
        let Self { delegation, question, worktree, frame, .. } = self;
        let (ticket, expects_failure) = (delegation.ticket(self.turn.id), self.assignment.expects_failure);
        CheckSections { policy: &delegation.policy, ticket, expects_failure, question, worktree, frame }
    }

    fn write_witnessed_runs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        let (delegation, tree) = (self.delegation, self.turn.start.tree);
        writeln!(
            f,
            "## Witnessed runs\n\nThe tool itself observed these, except that one by receipt is known only from a \
             file that the role could write. Any other claim that a test passed is only a claim.\n"
        )?;
        let lane_of = |run: &Witness| delegation.turn(run.turn?.number)?.intent.lane.as_ref();
        let is_relevant = |run: &&Witness| run.tree == tree || lane_of(run) == self.turn.intent.lane.as_ref();
        let runs = Vec::from_iter(delegation.witnesses.iter().filter(is_relevant).cloned());
        let shown = &runs[runs.len().saturating_sub(SHOWN)..];
        for run in shown {
            let on = match &run.scratch {
                _ if run.tree != tree || run.changed_tree => "on other files, so it is stale".into(),
                Some(_) => format!("in a scratch checkout, so {}", self.check_sections().meaning(run)),
                None => "on exactly these files".into(),
            };
            let command = code(text::one_line(&text::shell_words(&run.command), 200));
            let (how, log) = (run.provenance(), self.in_frame(&run.log_path()));
            writeln!(f, "- {command} exited {} {on}{how}. Output: {log}", run.exit_code)?;
        }
        self.check_sections().write_further_runs(f, review::unmet_checks(delegation, tree), shown)?;
        writeln!(f, "{}", if shown.is_empty() { "- Nothing was witnessed.\n" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_unfilled_template_passes_as_a_report() {
        for role in [Role::Designer, Role::Builder, Role::Peer, Role::Evaluator] {
            let (_, template) = instructions(role);
            assert!(template.contains('<') && crate::protocol::team::read_report(role, template).is_err(), "{role}");
        }
    }
}
