//! Several reviewers of one change, who are dispatched at once and give one verdict between them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Delegation, Slot, Turn, TurnRef};

/// The reviewers that one dispatch opened together. Each has a seat, which a fresh turn takes if one is lost.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Panel {
    /// The number of its first turn.
    pub first: u32,
    pub seats: u8,
}

impl Turn {
    /// The turn that the same dispatch opens `later` turns after this one.
    pub fn beside(&self, later: u32, seat: u8) -> Self {
        let id = TurnRef { number: self.id.number + later, seat, ..self.id };
        Self { id, attempt: self.attempt + later, ..self.clone() }
    }

    /// The number of the first turn of its panel, or else its own.
    pub fn panel_start(&self) -> u32 {
        self.intent.panel.map_or(self.id.number, |panel| panel.first)
    }
}

impl Delegation {
    /// The latest turn in each seat of the panel that `turn` is on. A turn that is on none stands alone.
    pub fn panel_of<'a>(&'a self, turn: &'a Turn) -> Vec<&'a Turn> {
        if turn.intent.panel.is_none() {
            return vec![turn];
        }
        let members = self.turns.iter().filter(|other| other.intent.panel == turn.intent.panel);
        BTreeMap::from_iter(members.map(|member| (member.id.seat, member))).into_values().collect()
    }

    /// The turn that speaks for a panel: one that is at work, else one with no report, else one that rejects.
    pub(super) fn leading_turn<'a>(&'a self, turn: &'a Turn) -> &'a Turn {
        let rank = |turn: &&Turn| {
            let approves = turn.current_report().map(|report| report.verdict.is_some_and(|it| it.approves()));
            (!turn.is_open(), approves)
        };
        self.panel_of(turn).into_iter().min_by_key(rank).unwrap_or(turn)
    }

    /// The turns of the panel that is under way: it has a turn that counts, and a seat with no report.
    pub fn sitting_panel(&self) -> Vec<&Turn> {
        let Some(last) = self.turns.last().filter(|last| last.intent.panel.is_some()) else { return Vec::new() };
        let turns = self.panel_of(last);
        let is_under_way = turns.iter().any(|turn| turn.is_open() || turn.current_report().is_some())
            && turns.iter().any(|turn| turn.current_report().is_none());
        if is_under_way { turns } else { Vec::new() }
    }

    /// The seats of that panel whose turn was lost or closed.
    pub fn empty_seats(&self) -> Vec<Slot> {
        let is_empty = |turn: &&Turn| !turn.is_open() && turn.current_report().is_none();
        self.sitting_panel().into_iter().filter(is_empty).map(Turn::slot).collect()
    }

    /// The other open turns on the panel of that turn.
    pub fn at_work_beside(&self, number: u32) -> Vec<u32> {
        let panel = self.turn(number).map(|turn| self.panel_of(turn)).unwrap_or_default();
        panel.iter().filter(|turn| turn.is_open() && turn.id.number != number).map(|turn| turn.id.number).collect()
    }

    /// Whether that turn is on the panel that is under way, so that no other seat may be given its report.
    pub fn is_sitting(&self, number: u32) -> bool {
        self.sitting_panel().first().is_some_and(|turn| number >= turn.panel_start())
    }
}
