//! The verdict, the witnessed checks, and how to see for oneself.

use serde::Serialize;

use super::{Commits, DelegationReport};
use crate::{
    base::{Artifact, Oid, PROGRAM, Verdict, text},
    kernel::{Delegation, Witness},
    ledger::{LEDGER_REF, SharedRefs},
    review::{self, Assessment, CheckResult, CheckStatus, LatestVerdict},
    view::{
        status::{Evaluation, caveats},
        timeline::Timeline,
        tone::Tone,
        words::capitalised,
    },
};

/// The latest verdict on the whole change, in words.
#[derive(Clone, Default, Serialize)]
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
#[derive(Clone, Serialize)]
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
    /// `timelines` are in the order in which they began.
    pub(super) fn all(required: &[String], timelines: &[&Timeline], tree: Oid) -> Vec<Self> {
        let witnesses = || timelines.iter().flat_map(|timeline| &timeline.state.witnesses);
        let mut commands = required.to_vec();
        for run in witnesses().filter(|run| run.scratch.is_none()) {
            if !commands.iter().any(|known| run.runs(known)) {
                commands.push(text::shell_words(&run.command));
            }
        }
        let role_of = |run: &Witness| {
            let timeline = timelines.iter().rfind(|timeline| timeline.state.witnesses.contains(run))?;
            Some(timeline.turn(run.turn?.number)?.who())
        };
        let check = |command: String| {
            let CheckResult { status, run } = review::check_status(&command, tree, witnesses());
            let (runs, role) = (witnesses().filter(|run| run.runs(&command)).count(), run.and_then(role_of));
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

/// A command that checks part of a report. No role has a say in it, so it is safe to paste.
#[derive(Serialize)]
pub struct SuggestedCommand {
    pub purpose: &'static str,
    pub command: String,
}

impl SuggestedCommand {
    pub(super) fn all(chosen: Option<&DelegationReport>, commits: &Commits, refs: &SharedRefs) -> Vec<Self> {
        let (range, verdict) = (commits.range(), chosen.map(|chosen| &chosen.verdict));
        let stored = |name: &str| Some(format!("git show {LEDGER_REF}:{}", chosen?.place.file(name)));
        let reviewed = verdict.and_then(|verdict| verdict.commit).filter(|commit| *commit != commits.to);
        let suggestions = [
            ("Get the record, in a clone that has none", chosen.map(|_| refs.fetch_line())),
            ("What happened", stored("progress.md")),
            ("The verdict in full", verdict.and_then(|verdict| stored(verdict.report.as_ref()?.path.as_ref()))),
            ("Who wrote and reviewed each commit", Some(format!("git log --notes=delta {range}"))),
            (
                "What has changed since the review",
                reviewed.map(|commit| format!("git diff --stat {} {}", commit.short(), commits.to.short())),
            ),
            ("Or have the tool check it", Some(format!("{PROGRAM} verify {range} --require-review"))),
        ];
        suggestions.into_iter().filter_map(|(purpose, command)| Some(Self { purpose, command: command? })).collect()
    }
}
