//! Every delegation at a glance, with what needs the owner first.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    attention::{Need, Watch, needs},
    metrics::Metrics,
    progress::Progress,
    timeline::Timeline,
};
use crate::{
    base::{DelegationId, StoryId, Timestamp, Verdict, text::count},
    kernel::{Status, ViolationStatus},
    review::LatestVerdict,
};

/// What `report --all` shows.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Board {
    pub generated_at: Timestamp,
    /// By column, and the latest first in each.
    pub delegations: Vec<Card>,
    pub metrics: Metrics,
    /// Why each delegation that is left out could not be read.
    pub unreadable: Vec<String>,
}

/// One delegation on the board.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub kind: &'static str,
    pub status: Status,
    #[serde(rename = "lane")]
    pub column: Column,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub verdict: Option<Verdict>,
    pub progress: String,
    pub violations: usize,
    pub attention: Vec<Need>,
    #[serde(skip)]
    has_open_violation: bool,
}

/// A group of cards, in the order in which the board shows them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    #[strum(to_string = "Needs the owner")]
    NeedsOwner,
    #[strum(to_string = "At work")]
    AtWork,
    #[strum(to_string = "Ready to hand off")]
    HandoffReady,
    #[strum(to_string = "Landed")]
    Landed,
    #[strum(to_string = "Stopped")]
    Stopped,
}

impl Card {
    pub fn of(Timeline { state, turns, .. }: &Timeline, watch: Watch) -> Self {
        let attention = needs(state, watch);
        let column = match state.status() {
            _ if !attention.is_empty() => Column::NeedsOwner,
            _ if state.ending.is_none() => Column::AtWork,
            Status::HandoffReady => Column::HandoffReady,
            _ => Column::Stopped,
        };
        let turns = count(turns.len(), "turn");
        let progress = match (state.plan(), state.crew()) {
            (Some(run), _) => Progress::of(run, state).headline().trim_end_matches('.').into(),
            (_, Some(crew)) => format!("{}, {turns}", count(crew.members.len(), "member")),
            _ => turns,
        };
        Self {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            kind: state.kind(),
            status: state.status(),
            started_at: state.started_at,
            updated_at: state.updated_at,
            verdict: LatestVerdict::of(state).map(|latest| latest.verdict),
            violations: state.violations.len(),
            has_open_violation: state.violations.iter().any(|violation| violation.status == ViolationStatus::Open),
            column,
            progress,
            attention,
        }
    }
}

impl Board {
    pub fn new(
        mut cards: Vec<Card>,
        landed: &BTreeSet<DelegationId>,
        metrics: Metrics,
        unreadable: Vec<String>,
        now: Timestamp,
    ) -> Self {
        for card in
            cards.iter_mut().filter(|card| card.column == Column::HandoffReady && landed.contains(&card.delegation_id))
        {
            card.column = Column::Landed;
        }
        cards.sort_by_key(|card| card.started_at);
        // Whoever started the story again has seen to the run that stopped.
        let mut latest = BTreeMap::new();
        for at in 0..cards.len() {
            let Some(earlier) = latest.insert(cards[at].story_id.key(), at) else { continue };
            let earlier = &mut cards[earlier];
            if earlier.status == Status::Blocked && !earlier.has_open_violation {
                (earlier.column, earlier.attention) = (Column::Stopped, Vec::new());
            }
        }
        cards.sort_by_key(|card| (card.column, std::cmp::Reverse(card.updated_at)));
        Self { generated_at: now, delegations: cards, metrics, unreadable }
    }

    /// Those that have a card.
    pub fn columns(&self) -> impl Iterator<Item = (Column, &[Card])> {
        self.delegations.chunk_by(|one, next| one.column == next.column).map(|cards| (cards[0].column, cards))
    }

    pub fn count(&self, column: Column) -> usize {
        self.delegations.iter().filter(|card| card.column == column).count()
    }

    pub fn headline(&self) -> String {
        match (self.delegations.len(), self.count(Column::NeedsOwner)) {
            (0, _) => "No delegation".into(),
            (_, 0) => "Nothing needs the owner".into(),
            (_, 1) => "1 delegation needs the owner".into(),
            (_, many) => format!("{many} delegations need the owner"),
        }
    }
}
