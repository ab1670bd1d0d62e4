//! What was proved: the verdict, the witnessed checks, how each commit is covered, and how to see for oneself.

use serde::Serialize;

use crate::{
    base::{Oid, PROGRAM, text},
    ledger::{LEDGER_REF, Place, SharedRefs},
    protocol::{Artifact, Coverage, Delegation, DelegationId, Publication, Verdict, Witness},
    view::{
        history::History,
        status::Evaluation,
        words::{Tone, capitalised},
    },
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Judgement {
    pub headline: String,
    pub detail: String,
    pub recommendation: Option<Verdict>,
    /// The commit that was reviewed.
    pub commit: Option<Oid>,
    pub turn: Option<u32>,
    pub report: Option<Artifact>,
    #[serde(skip)]
    pub tone: Tone,
}

impl Judgement {
    pub(super) fn of(history: &History, commits: &Commits) -> Self {
        let state = &history.state;
        let reviewed = |publication: &Publication| Some(publication.review.as_ref()?.of?.0);
        // A crew has no verdict on its whole work, only on the commits that a member was asked to review.
        let counts = |publication: &Publication| match state.review() {
            Some((review, _)) => review == publication,
            None => publication.verdict.is_some() && reviewed(publication).is_some(),
        };
        let found = history.turns().rev().find_map(|(turn, stint)| {
            let publication = turn.standing().filter(|publication| counts(publication))?;
            Some((stint, publication, publication.verdict?))
        });
        let Some((stint, publication, verdict)) = found else {
            return Self {
                headline: "Not evaluated".into(),
                detail: "No verdict on the whole change counts now.".into(),
                recommendation: None,
                commit: None,
                turn: None,
                report: None,
                tone: Tone::Quiet,
            };
        };
        let who = if stint.member.is_some() { stint.who() } else { format!("The {}", stint.role.replace('-', " ")) };
        let uncovered = Some(commits.uncovered().count()).filter(|count| *count > 0 && verdict.approves());
        let beyond = uncovered.map(|count| format!(" It does not cover {}.", text::count(count, "commit")));
        Self {
            tone: if beyond.is_some() { Tone::Wary } else { verdict.into() },
            headline: match verdict {
                Verdict::Approved => format!("{who} approves"),
                Verdict::ChangesRequested => format!("{who} asks for changes"),
                verdict => format!("{who} recommends {verdict}"),
            },
            detail: match reviewed(publication) {
                Some(commit) => format!("The verdict is on the commits that it was given, up to {}.", commit.short()),
                None => capitalised(&format!("{}.", Evaluation::of(state))),
            } + &beyond.unwrap_or_default(),
            recommendation: Some(verdict),
            commit: reviewed(publication).or(Some(publication.snapshot.head)),
            turn: Some(stint.number),
            report: Some(publication.report.clone()),
        }
    }
}

/// A command that was required or witnessed, and the run of it that says most about the final tree.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    pub required: bool,
    pub status: CheckStatus,
    pub runs: usize,
    pub run: Option<Witness>,
    /// Who ran it.
    pub role: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckStatus {
    Passed,
    Failed,
    /// It never ran on the final tree.
    Stale,
    Missing,
}

impl Check {
    pub(super) fn all(history: &History) -> Vec<Self> {
        let state = &history.state;
        let (required, tree) = (&state.policy.checks, state.baseline.tree);
        let mut groups: Vec<(String, Vec<&Witness>)> = required.iter().map(|check| (check.clone(), vec![])).collect();
        for run in &state.witnesses {
            let asked = required.iter().find(|check| run.runs(check)).cloned();
            let command = asked.unwrap_or_else(|| text::shell_words(&run.command));
            match groups.iter_mut().find(|(known, _)| *known == command) {
                Some((_, runs)) => runs.push(run),
                None => groups.push((command, vec![run])),
            }
        }
        let check = |(command, runs): (String, Vec<&Witness>)| {
            let run = runs.iter().rfind(|run| run.tree == tree).or(runs.last()).copied();
            let status = match run {
                Some(run) if run.passed_on(tree) => CheckStatus::Passed,
                Some(run) if run.tree == tree => CheckStatus::Failed,
                Some(_) => CheckStatus::Stale,
                None => CheckStatus::Missing,
            };
            let role = run.and_then(|run| history.stint(run.turn?.number)).map(|stint| stint.who());
            Self { required: required.contains(&command), command, status, runs: runs.len(), run: run.cloned(), role }
        };
        groups.into_iter().map(check).collect()
    }

    pub fn passed(&self) -> bool {
        self.status == CheckStatus::Passed
    }

    pub fn tone(&self) -> Tone {
        match self.status {
            CheckStatus::Passed => Tone::Good,
            CheckStatus::Stale if !self.required => Tone::Quiet,
            CheckStatus::Stale => Tone::Wary,
            CheckStatus::Failed | CheckStatus::Missing => Tone::Bad,
        }
    }

    pub fn remark(&self) -> String {
        let Some(run) = &self.run else { return "never witnessed".into() };
        let place = if self.status == CheckStatus::Stale { "an earlier tree" } else { "the final tree" };
        let changed = if run.changed_tree { ", which it changed" } else { "" };
        let by = self.role.as_ref().map(|role| format!(", run by {role}")).unwrap_or_default();
        format!("exit {} on {place}{changed}{by}{}", run.exit_code, run.provenance())
    }
}

/// The commits of `from..to`, oldest first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Commits {
    pub from: Oid,
    pub to: Oid,
    pub list: Vec<CommitRow>,
    /// Why the list may not be whole.
    pub gap: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommitRow {
    pub id: Oid,
    /// None for a commit that the ledger names and this clone lacks.
    pub subject: Option<String>,
    /// By an approving review.
    pub coverage: Option<Coverage>,
    /// Why a review of this change does not count.
    pub why: Option<String>,
    pub reviewed_in: Option<DelegationId>,
    /// The turn of this delegation that made it.
    pub turn: Option<u32>,
}

impl Commits {
    pub fn uncovered(&self) -> impl Iterator<Item = &CommitRow> {
        self.list.iter().filter(|commit| self.gap.is_none() && commit.coverage.is_none())
    }

    pub fn covered(&self) -> usize {
        self.list.iter().filter(|commit| commit.coverage.is_some()).count()
    }

    pub fn standing(&self, commit: &CommitRow) -> (String, Tone) {
        match commit.coverage {
            Some(weaker @ Coverage::SameChange) => (weaker.to_string(), Tone::Wary),
            Some(coverage) => (coverage.to_string(), Tone::Good),
            None if commit.subject.is_none() => ("missing".into(), Tone::Quiet),
            None if self.gap.is_some() => ("?".into(), Tone::Quiet),
            None => ("not covered".into(), Tone::Bad),
        }
    }
}

/// A command that checks part of a report. No role has a say in it, so it is safe to paste.
#[derive(Serialize)]
pub struct Recipe {
    pub purpose: &'static str,
    pub command: String,
}

impl Recipe {
    pub(super) fn all(
        state: &Delegation,
        verdict: &Judgement,
        Commits { from, to, .. }: &Commits,
        refs: &SharedRefs,
    ) -> Vec<Self> {
        let (place, range) = (Place::of(state), format!("{}..{}", from.short(), to.short()));
        let stored = |name: &str| format!("git show {LEDGER_REF}:{}", place.file(name));
        let recipes = [
            ("Get the record, in a clone that has none", Some(refs.fetch_line())),
            ("What happened", Some(stored("progress.md"))),
            ("The verdict in full", verdict.report.as_ref().map(|report| stored(report.path.as_ref()))),
            ("Who wrote and reviewed each commit", Some(format!("git log --notes=delta {range}"))),
            (
                "What has changed since the review",
                verdict.commit.map(|commit| format!("git diff --stat {} {}", commit.short(), to.short())),
            ),
            ("Or have the tool check it", Some(format!("{PROGRAM} verify {range} --require-review"))),
        ];
        recipes.into_iter().filter_map(|(purpose, command)| Some(Self { purpose, command: command? })).collect()
    }
}
