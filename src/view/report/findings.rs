//! Findings, each with what became of it from round to round and from one delegation to the next.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::Source;
use crate::{
    base::{DelegationId, FindingId},
    kernel::{Fact, Finding, FindingChanges, FindingSource, FindingStatus, Recheck},
    protocol::plan::{Decided, Report},
    view::tone::Tone,
};

/// A finding, and what each later round made of it.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FindingRow {
    /// The delegation in which it has this id.
    pub delegation_id: DelegationId,
    #[serde(flatten)]
    pub finding: Finding,
    /// A writer has disputed it, and no reviewer has closed it.
    pub disputed: bool,
    pub steps: Vec<Step>,
    /// `F-1`, or `F-1 (follow-up 2)`
    #[serde(skip)]
    pub label: String,
}

/// What one report or ruling did to a finding.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub what: String,
    pub delegation_id: DelegationId,
    /// None for a ruling.
    pub turn: Option<u32>,
    pub by: String,
    pub note: String,
    #[serde(skip)]
    pub mention: String,
    #[serde(skip)]
    pub tone: Tone,
}

impl FindingRow {
    /// Open ones first, then parked, then closed.
    pub(super) fn all(source: &Source) -> Vec<Self> {
        let (state, mut steps) = (source.state(), steps(source));
        let mut rows = Vec::from_iter(state.findings.iter().map(|finding| Self {
            delegation_id: state.id.clone(),
            finding: finding.clone(),
            disputed: finding.dispute().is_some() && !finding.is_settled(),
            steps: steps.remove(&finding.id).unwrap_or_default(),
            label: format!("{}{}", finding.id, source.mention),
        }));
        rows.sort_by_key(|row| Reverse(Tone::from(row.finding.status)));
        rows
    }

    /// Each finding once, under its first name and with its latest status. `rows` are by delegation, the earliest first.
    pub(super) fn merged<'a>(rows: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        let (mut merged, mut places) = (Vec::<Self>::new(), BTreeMap::new());
        for row in rows {
            let at = *places.entry(row.key()).or_insert(merged.len());
            let Some(known) = merged.get_mut(at) else {
                merged.push(row.clone());
                continue;
            };
            known.finding.status = row.finding.status;
            known.disputed = (known.disputed || row.disputed) && !row.finding.is_settled();
            known.steps.extend(row.steps.iter().cloned());
        }
        merged.sort_by_key(|row| Reverse(Tone::from(row.finding.status)));
        merged
    }

    /// The same in every delegation that the finding reaches, and in every clone.
    pub fn key(&self) -> String {
        match self.finding.source(&self.delegation_id) {
            FindingSource { delegation_id, id: Some(id), .. } => format!("{delegation_id}/{id}"),
            FindingSource { delegation_id, turn, .. } => format!("{delegation_id}/turn-{}", turn.unwrap_or_default()),
        }
    }

    pub fn count(rows: &[Self], status: FindingStatus) -> usize {
        rows.iter().filter(|row| row.finding.status == status).count()
    }

    /// `open`, or `open, disputed`
    pub fn standing(&self) -> String {
        format!("{}{}", self.finding.status, if self.disputed { ", disputed" } else { "" })
    }
}

fn steps(source: &Source) -> BTreeMap<FindingId, Vec<Step>> {
    let (state, mut steps) = (source.state(), BTreeMap::<_, Vec<_>>::new());
    // A decision follows at once on the report or the ruling that it comes from.
    let (mut turn, mut by, mut reason) = (None, String::new(), String::new());
    for event in &source.timeline.events {
        let (mut changes, mut verdicts) = (&FindingChanges::default(), Vec::new());
        match &event.fact {
            Fact::ArtifactPublished { turn: id, publication } => {
                by = state.turn(id.number).map_or_else(|| id.role.to_string(), |turn| state.role_name(turn));
                (turn, reason, changes) = (Some(id.number), String::new(), &publication.findings);
                verdicts.extend(Report::of(publication).iter().flat_map(Report::verdicts).cloned());
                verdicts.retain(|judged| !changes.verdicts.contains(judged));
                verdicts.extend(changes.verdicts.iter().cloned());
            }
            Fact::Ruled(ruling) => (turn, by, reason) = (None, ruling.by.to_string(), ruling.reason.clone()),
            fact if let Some(decided) = fact.protocol_event::<Decided>() => changes = &decided.findings,
            _ => {}
        }

        let mut note = |id, what: &str, note: &str, tone| {
            let (delegation_id, mention) = (state.id.clone(), source.mention.clone());
            let step =
                Step { what: what.into(), delegation_id, turn, by: by.clone(), note: note.into(), mention, tone };
            steps.entry(id).or_default().push(step);
        };
        for finding in changes.raised.iter().filter(|finding| finding.from.is_none()) {
            note(finding.id, "raised", &reason, Tone::Quiet);
        }
        for judged in &verdicts {
            let tone = match judged.verdict {
                Recheck::Disputed => Tone::Wary,
                verdict if verdict.closes() => Tone::Good,
                _ => Tone::Bad,
            };
            note(judged.id, &judged.verdict.to_string().to_lowercase().replace('_', " "), &judged.evidence, tone);
        }
        for (id, _) in changes.closed.iter().filter(|(_, status)| *status == FindingStatus::Parked) {
            note(*id, "parked", &reason, Tone::Wary);
        }
    }
    steps
}
