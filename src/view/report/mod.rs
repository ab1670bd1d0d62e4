//! All that a reviewer should know of one delegation. Markdown, HTML and JSON render it.

mod evidence;
mod exhibits;
mod patch;
mod record;

use serde::Serialize;

use super::{
    attention::{Need, Watch, needs},
    history::{History, TurnSummary},
};
use crate::{
    base::{DelegationId, Oid, StoryId, Timestamp, text::count},
    kernel::{Status, Witness},
    ledger::SharedRefs,
    protocol::{crew::DecisionNote, plan::FindingStatus},
    review::Assessment,
};

pub use evidence::{Check, CommitRow, Commits, Judgement, Recipe};
pub use exhibits::{Exhibits, Paper, Subject};
pub use patch::{Body, FilePatch, Patch, Sign};
pub use record::{Casting, Incident, Ruled, TaskRow, Trail};

/// What no report may leave unsaid.
pub const LIMITS: &str = "Sessions and models are host-attested: checked for presence, uniqueness and agreement, never \
                          proved. A ruling names who is said to have decided. handoff_ready does not mean merged. \
                          Anything unknown, such as the cost, is ?.";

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
    pub verdict: Judgement,
    /// An approval that counts covers each commit.
    pub reviewed: bool,
    /// Each required check has passed on the final tree.
    pub checks_passed: bool,
    pub attention: Vec<Need>,
    pub identity_provenance: &'static str,
    pub roles: Vec<Casting>,
    pub checks: Vec<Check>,
    pub commits: Commits,
    pub tasks: Vec<TaskRow>,
    pub turns: Vec<TurnSummary>,
    pub findings: Vec<Trail>,
    pub violations: Vec<Incident>,
    pub rulings: Vec<Ruled>,
    /// A crew's.
    pub decisions: Vec<DecisionNote>,
    /// What a crew's members said was left to do.
    pub remaining: Vec<String>,
    pub check_it: Vec<Recipe>,
    #[serde(skip)]
    pub runs: Vec<Witness>,
}

impl ReportData {
    pub fn of(history: &History, assessment: &Assessment, commits: Commits, refs: &SharedRefs, watch: Watch) -> Self {
        let state = &history.state;
        let members = state.crew().into_iter().flat_map(|crew| &crew.members);
        let remaining = members.flat_map(|member| {
            member.last.iter().flat_map(|last| &last.remaining).map(|what| format!("{}: {what}", member.spec.name))
        });
        let verdict = Judgement::of(history, assessment);
        let mut dossier = Self {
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
            roles: Casting::all(history),
            reviewed: assessment.is_reviewed(),
            checks_passed: assessment.checks_passed,
            checks: Check::all(history, assessment.final_tree),
            tasks: TaskRow::all(state),
            turns: history.stints.clone(),
            findings: Trail::all(history),
            violations: Incident::all(history),
            rulings: Ruled::all(history),
            decisions: state.crew().map(|crew| crew.decisions.clone()).unwrap_or_default(),
            remaining: remaining.collect(),
            check_it: Recipe::all(state, &verdict, &commits, refs),
            runs: state.witnesses.clone(),
            verdict,
            commits,
        };
        // Until the end, the supervisor and the next review still see to these.
        if state.ending.is_some() || dossier.verdict.recommendation.is_some() {
            dossier.attention.extend(dossier.loose_ends().into_iter().map(|what| Need { what, command: None }));
        }
        dossier
    }

    pub fn findings_that_are(&self, status: FindingStatus) -> usize {
        self.findings.iter().filter(|trail| trail.finding.status == status).count()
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
