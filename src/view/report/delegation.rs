//! One delegation's part of a report.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Check, Commits, FindingRow, Notable, RoleRow, RulingRow, TaskRow, VerdictSummary, ViolationRow};
use crate::{
    base::{DelegationId, Oid, Role, StoryId, Timestamp, text::count},
    kernel::{Delegation, FindingStatus, Status, Witness},
    ledger::Place,
    protocol::crew::DecisionNote,
    review::Assessment,
    view::{
        attention::{Need, Watch, needs},
        crew::said_to_remain,
        progress::Progress,
        timeline::{Timeline, TurnSummary},
    },
};

/// A delegation behind a range, and what the report calls it.
pub struct Source {
    pub timeline: Timeline,
    /// `delivery`, `follow-up 2`, or `plan of US-7` where there are several stories.
    pub name: String,
    /// ` (follow-up 2)`, or nothing where there is no other delegation.
    pub mention: String,
}

impl Source {
    /// `timelines` are in the order in which they began.
    pub fn all(timelines: Vec<Timeline>) -> Vec<Self> {
        let mut kinds = Vec::new();
        for Timeline { state, .. } in &timelines {
            let story = state.story.key();
            kinds.push((noun(state, kinds.iter().any(|(_, earlier)| *earlier == story)), story));
        }
        let has_one_story = BTreeSet::from_iter(kinds.iter().map(|(_, story)| story)).len() == 1;

        let mut sources = Vec::new();
        for (at, timeline) in timelines.into_iter().enumerate() {
            let alike = |among: &[_]| among.iter().filter(|kind| **kind == kinds[at]).count();
            let mut name = kinds[at].0.to_owned();
            if alike(&kinds) > 1 {
                name += &format!(" {}", alike(&kinds[..=at]));
            }
            if !has_one_story {
                name += &format!(" of {}", timeline.state.story);
            }
            let mention = if kinds.len() > 1 { format!(" ({name})") } else { String::new() };
            sources.push(Self { timeline, name, mention });
        }
        sources
    }

    pub fn state(&self) -> &Delegation {
        &self.timeline.state
    }
}

fn noun(state: &Delegation, follows_another: bool) -> &'static str {
    match state.team() {
        None => state.kind(),
        Some(team) if team.roles(state).contains(&Role::Builder) => "delivery",
        Some(_) if follows_another => "follow-up",
        Some(_) => "review",
    }
}

/// What a report knows of one delegation.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DelegationReport {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub name: String,
    pub kind: &'static str,
    pub status: Status,
    pub revision: u64,
    pub goal: Option<String>,
    pub branch: String,
    pub base: String,
    pub head: Oid,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub verdict: VerdictSummary,
    pub attention: Vec<Need>,
    pub roles: Vec<RoleRow>,
    pub checks: Vec<Check>,
    pub tasks: Vec<TaskRow>,
    /// For a run with lanes: what is finished, what waits and why, and what was decided provisionally.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub digest: Vec<String>,
    pub turns: Vec<TurnSummary>,
    pub findings: Vec<FindingRow>,
    pub violations: Vec<ViolationRow>,
    pub rulings: Vec<RulingRow>,
    /// What its commands saw around the worktree, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recorded_warnings: Vec<String>,
    /// A crew's.
    pub decisions: Vec<DecisionNote>,
    /// What a crew's members said was left to do.
    pub remaining: Vec<String>,
    /// The plain ones.
    #[serde(skip)]
    pub runs: Vec<Witness>,
    #[serde(skip)]
    pub place: Place,
    #[serde(skip)]
    pub mention: String,
    #[serde(skip)]
    pub has_ended: bool,
}

impl DelegationReport {
    pub(super) fn of(source: &Source, assessment: &Assessment, watch: Watch) -> Self {
        let (timeline, state) = (&source.timeline, source.state());
        Self {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            name: source.name.clone(),
            kind: state.kind(),
            status: state.status(),
            revision: state.revision,
            goal: state.crew().map(|crew| crew.goal.clone()),
            branch: state.main.baseline.branch_name().into(),
            base: state.binding.base.to_string(),
            head: state.main.baseline.head,
            started_at: state.started_at,
            updated_at: state.updated_at,
            verdict: VerdictSummary::of(state, assessment),
            attention: needs(state, watch),
            roles: RoleRow::all(&timeline.turns),
            checks: Check::all(&state.policy.checks, &[timeline], assessment.final_tree),
            tasks: TaskRow::all(state),
            digest: state.plan().map(|run| Progress::of(run, state).digest()).unwrap_or_default(),
            turns: timeline.turns.clone(),
            findings: FindingRow::all(source),
            violations: ViolationRow::all(timeline),
            rulings: RulingRow::all(timeline),
            recorded_warnings: timeline.events.iter().flat_map(|event| event.warnings.clone()).collect(),
            decisions: state.crew().map(|crew| crew.decisions.clone()).unwrap_or_default(),
            remaining: state.crew().into_iter().flat_map(said_to_remain).collect(),
            runs: state.witnesses.iter().filter(|run| run.scratch.is_none()).cloned().collect(),
            place: Place::of(state),
            mention: source.mention.clone(),
            has_ended: state.ending.is_some(),
        }
    }

    /// Adds to `attention` what the range lacks.
    pub(super) fn add_loose_ends(&mut self, commits: &Commits, notable: &Notable) {
        self.attention.extend(notable.person_wanted().map(Need::said));
        // Until the end, the supervisor and the next review still see to the rest.
        if !self.has_ended && self.verdict.recommendation.is_none() {
            return;
        }
        let unmet = self.checks.iter().filter(|check| check.required && !check.passed()).count();
        let counted = [
            (commits.uncovered().count(), "commit", "No approving review covers"),
            (unmet, "required check", "The final tree has no passing run of"),
            (FindingRow::count(&self.findings, FindingStatus::Open), "finding", "Still open:"),
            (FindingRow::count(&self.findings, FindingStatus::Parked), "minor finding", "Parked for later:"),
        ];
        for (n, noun, words) in counted.into_iter().filter(|(n, ..)| *n > 0) {
            self.attention.push(Need::said(format!("{words} {}.", count(n, noun))));
        }
        self.attention.extend(commits.gap.clone().map(Need::said));
    }

    /// `repair, then merge`. Those on a plan's single tasks are left out, and of many only the last is named.
    pub fn verdicts(&self) -> String {
        let on_the_whole = self.turns.iter().filter(|turn| self.kind != "plan" || turn.task.is_none());
        let verdicts = on_the_whole.filter_map(TurnSummary::verdict).map(|verdict| verdict.to_string());
        match Vec::from_iter(verdicts).as_slice() {
            [] => "none".into(),
            [earlier @ .., last] if earlier.len() > 3 => format!("{last}, after {} more", earlier.len()),
            all => all.join(", then "),
        }
    }
}
