//! Figures over many delegations, each with the count that it rests on. There is never a cost.

use std::{
    collections::BTreeMap,
    fmt::{self, Display, Formatter},
};

use serde::Serialize;

use super::{
    timeline::{End, Timeline, TurnSummary},
    words::millis,
};
use crate::{
    base::{Verdict, text::or_unknown},
    kernel::Status,
};

/// The figures in all, by role and by model.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    pub delegations: usize,
    pub handoff_ready: usize,
    pub total: Figures,
    pub by_role: Vec<ByRole>,
    pub by_model: Vec<ByModel>,
    pub identity_provenance: &'static str,
}

/// One role's figures.
#[derive(Serialize)]
pub struct ByRole {
    pub role: String,
    #[serde(flatten)]
    pub figures: Figures,
}

/// One model's figures.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ByModel {
    pub model_id: String,
    /// True if a host named it in each turn, and false if it was only asked for in any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_attested: Option<bool>,
    /// Its id, and whether it was only asked for.
    #[serde(skip)]
    pub label: String,
    #[serde(flatten)]
    pub figures: Figures,
}

/// What is measured of a set of turns.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub turns: usize,
    /// Of the changes that it wrote first and that were judged, those that the first verdict approved.
    pub first_pass_approval: Share,
    /// The writers' turns that those changes needed after their first verdict.
    pub fix_rounds: usize,
    pub violations: usize,
    pub lost: usize,
    pub turn_time: Times,
}

/// How many were approved, of how many.
#[derive(Serialize)]
pub struct Share {
    pub approved: usize,
    pub count: usize,
    pub rate: Option<f64>,
}

/// From a dispatch to the report that passed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Times {
    pub count: usize,
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
}

/// Counts by role and model. Tallies of different delegations add up.
#[derive(Default)]
pub struct Tally {
    delegations: usize,
    handoff_ready: usize,
    cells: BTreeMap<(String, String), Cell>,
}

/// The counts of one role with one model.
#[derive(Default)]
struct Cell {
    turns: usize,
    /// The turns in which a host named the model.
    attested: usize,
    /// Those in which it was only asked for.
    requested: usize,
    judged: usize,
    approved: usize,
    fix_rounds: usize,
    violations: usize,
    lost: usize,
    times: Vec<u64>,
}

/// A team's delivery, or one task of a plan.
#[derive(Default)]
struct Change<'a> {
    writer: Option<&'a TurnSummary>,
    first_verdict: Option<Verdict>,
    fix_rounds: usize,
}

impl Tally {
    pub fn count(&mut self, timeline: &Timeline) {
        if timeline.state.is_standalone() {
            return;
        }
        self.delegations += 1;
        self.handoff_ready += usize::from(timeline.state.status() == Status::HandoffReady);
        let mut changes = BTreeMap::<_, Change<'_>>::new();
        for turn in &timeline.turns {
            let cell = self.cell(Some(turn));
            cell.turns += 1;
            cell.attested += usize::from(turn.model.attested == Some(true));
            cell.requested += usize::from(turn.model.attested == Some(false));
            match turn.end {
                End::Lost { .. } => cell.lost += 1,
                End::Passed | End::Judged { .. } | End::Stopped { .. } => cell.times.extend(turn.duration_ms),
                End::Open | End::Closed => {}
            }
            // Nothing ties a crew's review to one member's work.
            if turn.member.is_none() {
                changes.entry(&turn.task).or_default().add(turn);
            }
        }
        for change in changes.into_values() {
            let (Some(writer), Some(verdict)) = (change.writer, change.first_verdict) else { continue };
            let cell = self.cell(Some(writer));
            cell.judged += 1;
            cell.approved += usize::from(verdict.approves());
            cell.fix_rounds += change.fix_rounds;
        }
        for violation in &timeline.state.violations {
            // Git cannot tell which of several members made a change.
            let turn = timeline.turn(violation.turn.number).filter(|_| violation.details.members.len() < 2);
            self.cell(turn).violations += 1;
        }
    }

    fn cell(&mut self, turn: Option<&TurnSummary>) -> &mut Cell {
        let (role, model) = (turn.map(|turn| &turn.role), turn.and_then(|turn| turn.model.id.as_ref()));
        self.cells.entry((or_unknown(role), or_unknown(model))).or_default()
    }

    pub fn sum(tallies: Vec<Self>) -> Self {
        let mut sum = Self::default();
        for tally in tallies {
            sum.delegations += tally.delegations;
            sum.handoff_ready += tally.handoff_ready;
            for (key, cell) in tally.cells {
                sum.cells.entry(key).or_default().add(&cell);
            }
        }
        sum
    }

    pub fn metrics(&self) -> Metrics {
        let mut total = Cell::default();
        let (mut roles, mut models) = (BTreeMap::<_, Cell>::new(), BTreeMap::<_, Cell>::new());
        for ((role, model), cell) in &self.cells {
            total.add(cell);
            roles.entry(role.clone()).or_default().add(cell);
            models.entry(model.clone()).or_default().add(cell);
        }
        let by_model = models.into_iter().map(|(model_id, cell)| ByModel::of(model_id, cell));
        Metrics {
            delegations: self.delegations,
            handoff_ready: self.handoff_ready,
            total: total.figures(),
            by_role: roles.into_iter().map(|(role, cell)| ByRole { role, figures: cell.figures() }).collect(),
            by_model: by_model.collect(),
            identity_provenance: "host-attested",
        }
    }
}

impl ByModel {
    fn of(model_id: String, cell: Cell) -> Self {
        let (model_attested, remark) = match cell.requested {
            0 => ((cell.attested > 0 && cell.attested == cell.turns).then_some(true), String::new()),
            all if all == cell.turns => (Some(false), " (requested)".into()),
            some => (Some(false), format!(" (requested in {some} of {} turns)", cell.turns)),
        };
        Self { label: format!("{model_id}{remark}"), model_id, model_attested, figures: cell.figures() }
    }
}

impl<'a> Change<'a> {
    fn add(&mut self, turn: &'a TurnSummary) {
        match (turn.end, self.first_verdict) {
            (End::Judged { verdict }, None) => self.first_verdict = Some(verdict),
            (End::Passed, None) if turn.writes() => self.writer = Some(turn),
            (End::Passed, Some(_)) if turn.writes() => self.fix_rounds += 1,
            _ => {}
        }
    }
}

impl Cell {
    fn add(&mut self, other: &Self) {
        self.turns += other.turns;
        self.attested += other.attested;
        self.requested += other.requested;
        self.judged += other.judged;
        self.approved += other.approved;
        self.fix_rounds += other.fix_rounds;
        self.violations += other.violations;
        self.lost += other.lost;
        self.times.extend(&other.times);
    }

    fn figures(self) -> Figures {
        let Self { turns, judged, approved, fix_rounds, violations, lost, times, .. } = self;
        let rate = (judged > 0).then(|| approved as f64 / judged as f64);
        let first_pass_approval = Share { approved, count: judged, rate };
        Figures { turns, first_pass_approval, fix_rounds, violations, lost, turn_time: Times::of(times) }
    }
}

impl Times {
    /// By nearest rank, so each figure is a time that some turn really took.
    fn of(mut times: Vec<u64>) -> Self {
        times.sort_unstable();
        let percentile = |percent: usize| times.get((times.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Self { count: times.len(), median_ms: percentile(50), p95_ms: percentile(95) }
    }
}

impl Display for Share {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.rate {
            Some(rate) => write!(f, "{:.0}% ({}/{})", rate * 100., self.approved, self.count),
            None => f.write_str("-"),
        }
    }
}

impl Figures {
    pub const HEADINGS: [&str; 8] =
        ["Turns", "First pass", "Fix rounds", "Violations", "Lost", "Timed", "Median", "95th"];

    pub fn cells(&self) -> [String; 8] {
        let (share, time) = (&self.first_pass_approval, &self.turn_time);
        [
            self.turns.to_string(),
            share.to_string(),
            share.rate.map_or("-".into(), |_| self.fix_rounds.to_string()),
            self.violations.to_string(),
            self.lost.to_string(),
            time.count.to_string(),
            millis(time.median_ms),
            millis(time.p95_ms),
        ]
    }
}

impl Metrics {
    pub fn are_models_attested(&self) -> bool {
        self.by_model.iter().all(|row| row.model_id == "?" || row.model_attested == Some(true))
    }

    /// Each table's first heading, and its rows.
    pub fn tables(&self) -> [(&'static str, Vec<(&str, &Figures)>); 2] {
        let roles = self.by_role.iter().map(|row| (row.role.as_str(), &row.figures));
        let heading = if self.are_models_attested() { "Model (host-attested)" } else { "Model" };
        [
            ("Role", roles.chain([("(all)", &self.total)]).collect()),
            (heading, self.by_model.iter().map(|row| (row.label.as_str(), &row.figures)).collect()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_a_time_that_was_measured() {
        let figures = |times: Vec<u64>| {
            let times = Times::of(times);
            (times.median_ms, times.p95_ms)
        };
        assert_eq!(figures(Vec::new()), (None, None));
        assert_eq!(figures(vec![7]), (Some(7), Some(7)));
        assert_eq!(figures(vec![90, 10]), (Some(10), Some(90)));
        assert_eq!(figures((1..=100).rev().collect()), (Some(50), Some(95)));
    }
}
