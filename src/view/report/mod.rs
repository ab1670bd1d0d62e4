//! All that a reviewer should know of one delegation. Markdown, HTML and JSON render it.

mod attachments;
mod evidence;
mod notable;
mod patch;
mod record;

use serde::Serialize;

use super::{
    attention::{Need, Watch, needs},
    crew::said_to_remain,
    timeline::{Timeline, TurnSummary},
};
use crate::{
    base::{
        DelegationId, Oid, StoryId, Timestamp,
        text::{self, count},
    },
    kernel::{FindingStatus, Status, Witness},
    ledger::SharedRefs,
    protocol::crew::DecisionNote,
    review::Assessment,
};

pub use attachments::{Attachments, Document, Subject};
pub use evidence::{Check, CommitRow, Commits, SuggestedCommand, VerdictSummary};
pub use notable::{Notable, notable_files};
pub use patch::{Body, FilePatch, Patch};
pub use record::{FindingRow, RoleRow, RulingRow, TaskRow, ViolationRow};

/// What no report may leave unsaid.
pub const LIMITS: &str = "What is host-attested is checked for presence, uniqueness and agreement, never proved. A \
                          model that no host named is only what was asked for. \
                          A ruling names who is said to have decided. handoff_ready does not mean merged. \
                          Anything unknown, such as the cost, is ?.";

/// What `report` knows of one delegation, and its JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportData {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub kind: &'static str,
    pub status: Status,
    pub revision: u64,
    pub goal: Option<String>,
    pub branch: String,
    pub base: String,
    pub head: Oid,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub generated_at: Timestamp,
    pub verdict: VerdictSummary,
    /// An approval that counts covers each commit.
    pub reviewed: bool,
    /// Each required check has passed on the final tree.
    pub checks_passed: bool,
    pub attention: Vec<Need>,
    #[serde(flatten)]
    pub notable: Notable,
    pub identity_provenance: &'static str,
    pub roles: Vec<RoleRow>,
    pub checks: Vec<Check>,
    pub commits: Commits,
    pub tasks: Vec<TaskRow>,
    pub turns: Vec<TurnSummary>,
    pub findings: Vec<FindingRow>,
    pub violations: Vec<ViolationRow>,
    pub rulings: Vec<RulingRow>,
    /// A crew's.
    pub decisions: Vec<DecisionNote>,
    /// What a crew's members said was left to do.
    pub remaining: Vec<String>,
    pub check_it: Vec<SuggestedCommand>,
    /// The plain ones.
    #[serde(skip)]
    pub runs: Vec<Witness>,
}

impl ReportData {
    pub fn of(
        timeline: &Timeline,
        assessment: &Assessment,
        commits: Commits,
        notable: Notable,
        refs: &SharedRefs,
        watch: Watch,
    ) -> Self {
        let state = &timeline.state;

        let verdict = VerdictSummary::of(state, assessment);
        let mut report = Self {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            kind: state.kind(),
            status: state.status(),
            revision: state.revision,
            goal: state.crew().map(|crew| crew.goal.clone()),
            branch: state.main.baseline.branch_name().into(),
            base: state.binding.base.to_string(),
            head: state.main.baseline.head,
            started_at: state.started_at,
            updated_at: state.updated_at,
            generated_at: watch.now,
            attention: needs(state, watch),
            identity_provenance: "host-attested",
            roles: RoleRow::all(timeline),
            reviewed: assessment.is_reviewed(),
            checks_passed: assessment.checks_passed,
            checks: Check::all(timeline, assessment.final_tree),
            tasks: TaskRow::all(state),
            turns: timeline.turns.clone(),
            findings: FindingRow::all(timeline),
            violations: ViolationRow::all(timeline),
            rulings: RulingRow::all(timeline),
            decisions: state.crew().map(|crew| crew.decisions.clone()).unwrap_or_default(),
            remaining: state.crew().into_iter().flat_map(said_to_remain).collect(),
            check_it: SuggestedCommand::all(state, &verdict, &commits, refs),
            runs: state.witnesses.iter().filter(|run| run.scratch.is_none()).cloned().collect(),
            verdict,
            commits,
            notable,
        };
        if !report.notable.approval_missing.is_empty() {
            let paths = text::list(&report.notable.approval_missing);
            let what = format!("The policy asks for a person to approve the change to {paths}, and nobody has.");
            report.attention.push(Need { what, command: None });
        }
        // Until the end, the supervisor and the next review still see to these.
        if state.ending.is_some() || report.verdict.recommendation.is_some() {
            report.attention.extend(report.loose_ends().into_iter().map(|what| Need { what, command: None }));
        }
        report
    }

    pub fn findings_that_are(&self, status: FindingStatus) -> usize {
        self.findings.iter().filter(|row| row.finding.status == status).count()
    }

    fn loose_ends(&self) -> Vec<String> {
        let unmet = self.checks.iter().filter(|check| check.required && !check.passed()).count();
        let counted = [
            (self.commits.uncovered().count(), "commit", "No approving review covers"),
            (unmet, "required check", "The final tree has no passing run of"),
            (self.findings_that_are(FindingStatus::Open), "finding", "Still open:"),
            (self.findings_that_are(FindingStatus::Parked), "minor finding", "Parked for later:"),
        ];
        let counted = counted.into_iter().filter(|(n, ..)| *n > 0);
        counted.map(|(n, noun, words)| format!("{words} {}.", count(n, noun))).chain(self.commits.gap.clone()).collect()
    }
}
