//! What was proved: the verdict, the witnessed checks, how each commit is covered, and how to see for oneself.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    base::{Artifact, DelegationId, Oid, PROGRAM, Verdict, text},
    kernel::{Coverage, Delegation, Witness},
    ledger::{LEDGER_REF, Place, SharedRefs},
    review::{self, Assessment, CheckResult, CheckStatus, CommitRange, Covered, LatestVerdict, person::Person},
    view::{
        status::{Evaluation, caveats},
        timeline::Timeline,
        tone::Tone,
        words::capitalised,
    },
};

/// The latest verdict on the whole change, in words.
#[derive(Default, Serialize)]
pub struct VerdictSummary {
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

impl VerdictSummary {
    pub(super) fn of(state: &Delegation, assessment: &Assessment) -> Self {
        let Some(latest) = LatestVerdict::of(state) else {
            let detail = "No verdict on the whole change counts now.".into();
            return Self { headline: "Not evaluated".into(), detail, ..Self::default() };
        };
        let LatestVerdict { turn, verdict, commit, .. } = latest;
        let who = match &turn.intent.member {
            Some(name) => format!("{name} ({})", state.role_name(turn)),
            None => format!("The {}", turn.id.role.to_string().replace('-', " ")),
        };
        let subject = if latest.is_on_branch {
            capitalised(&format!("{}.", Evaluation::of(state)))
        } else {
            format!("The verdict is on the commits that it was given, up to {}.", commit.short())
        };
        let caveats = caveats(verdict, assessment);
        Self {
            tone: if caveats.is_empty() { verdict.into() } else { Tone::Wary },
            headline: match verdict {
                Verdict::Approved => format!("{who} approves"),
                Verdict::ChangesRequested => format!("{who} asks for changes"),
                verdict => format!("{who} recommends {verdict}"),
            },
            detail: [vec![subject], caveats].concat().join(" "),
            recommendation: Some(verdict),
            commit: Some(commit),
            turn: Some(turn.id.number),
            report: Some(latest.report.clone()),
        }
    }
}

/// A command that was required or witnessed, and the run of it that says most about the final tree.
#[derive(Serialize)]
pub struct Check {
    pub command: String,
    pub required: bool,
    pub status: CheckStatus,
    pub runs: usize,
    pub run: Option<Witness>,
    /// Who ran it.
    pub role: Option<String>,
}

impl Check {
    pub(super) fn all(timeline: &Timeline, tree: Oid) -> Vec<Self> {
        let state = &timeline.state;
        let required = &state.policy.checks;
        let mut commands = required.clone();
        for run in state.witnesses.iter().filter(|run| run.scratch.is_none()) {
            if !commands.iter().any(|known| run.runs(known)) {
                commands.push(text::shell_words(&run.command));
            }
        }
        let check = |command: String| {
            let CheckResult { status, run } = review::check_status(&command, tree, &state.witnesses);
            let runs = state.witnesses.iter().filter(|run| run.runs(&command)).count();
            let role = run.and_then(|run| timeline.turn(run.turn?.number)).map(|turn| turn.who());
            Self { required: required.contains(&command), command, status, runs, run: run.cloned(), role }
        };
        commands.into_iter().map(check).collect()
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
pub struct Commits {
    pub from: Oid,
    pub to: Oid,
    pub list: Vec<CommitRow>,
    /// Why the list may not be whole.
    pub gap: Option<String>,
}

/// A commit, who made it, and the review that covers it.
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<Person>,
    /// The turn of this delegation that made it.
    pub turn: Option<u32>,
}

impl Commits {
    /// Where history is missing, it lists the commits that the ledger names.
    pub fn of(state: &Delegation, assessment: &Assessment, subject: impl Fn(Oid) -> Option<String>) -> Self {
        let written = Vec::from_iter(
            state.turns.iter().flat_map(|turn| turn.commits().into_iter().map(|id| (id, turn.id.number))),
        );
        let turns = BTreeMap::from_iter(written.iter().copied());
        let row = |covered @ Covered { commit: id, cover, .. }: &Covered| CommitRow {
            id: *id,
            subject: subject(*id),
            coverage: cover.as_ref().map(|(coverage, _)| *coverage),
            why: covered.why_not(),
            reviewed_in: cover.as_ref().map(|(_, approval)| approval.review.history.state.id.clone()),
            approved_by: covered.people().into_iter().filter_map(|approval| approval.person.clone()).collect(),
            turn: turns.get(id).copied(),
        };
        let CommitRange { from, to } = assessment.range;
        let Some(lack) = &assessment.gap else {
            return Self { from, to, list: assessment.coverage.commits.iter().map(row).collect(), gap: None };
        };
        let list = written.iter().map(|&(commit, _)| row(&Covered::by_nothing(commit))).collect();
        let gap = format!(
            "What the review covers is unknown here, because {lack}. Fetch it, or name the commits that stand for it with \
         `--range`."
        );
        Self { from, to, list, gap: Some(gap) }
    }

    pub fn uncovered(&self) -> impl Iterator<Item = &CommitRow> {
        self.list.iter().filter(|commit| self.gap.is_none() && commit.coverage.is_none())
    }

    pub fn covered(&self) -> usize {
        self.list.iter().filter(|commit| commit.coverage.is_some()).count()
    }

    /// Each person's approval, with the commits that it covers.
    pub fn approvals(&self) -> Vec<(&Person, Vec<Oid>)> {
        let mut approvals: Vec<(&Person, Vec<Oid>)> = Vec::new();
        for commit in &self.list {
            for person in &commit.approved_by {
                match approvals.iter_mut().find(|(known, _)| *known == person) {
                    Some((_, commits)) => commits.push(commit.id),
                    None => approvals.push((person, vec![commit.id])),
                }
            }
        }
        approvals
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
pub struct SuggestedCommand {
    pub purpose: &'static str,
    pub command: String,
}

impl SuggestedCommand {
    pub(super) fn all(
        state: &Delegation,
        verdict: &VerdictSummary,
        Commits { from, to, .. }: &Commits,
        refs: &SharedRefs,
    ) -> Vec<Self> {
        let (place, range) = (Place::of(state), format!("{}..{}", from.short(), to.short()));
        let stored = |name: &str| format!("git show {LEDGER_REF}:{}", place.file(name));
        let suggestions = [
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
        suggestions.into_iter().filter_map(|(purpose, command)| Some(Self { purpose, command: command? })).collect()
    }
}
