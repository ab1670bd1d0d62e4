//! A delegation's turns in time. The state knows how each one ended, and only the events know when.

use serde::Serialize;

use super::words::{Tone, as_millis};
use crate::{
    base::{Access, MemberName, Name, Result, Tier, Timestamp, Token, Verdict},
    kernel::{BadEvent, Delegation, Event, Fact, LostCause, Phase, Turn},
    protocol::plan::{Report, WorkStatus},
};

pub struct History {
    /// With every turn in it.
    pub state: Delegation,
    pub events: Vec<Event>,
    /// One for each of `state.turns`.
    pub stints: Vec<TurnSummary>,
}

/// One turn, as a reviewer sees it.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnSummary {
    pub number: u32,
    pub role: String,
    pub access: Access,
    pub member: Option<MemberName>,
    pub task: Option<String>,
    /// Host-attested, like the session. A model that was only asked for is not named.
    pub model_id: Option<Name>,
    pub session_id: Option<Name>,
    pub tier: Option<Tier>,
    pub began_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Unknown while the turn is open, and where no dispatch marks its start.
    pub duration_ms: Option<u64>,
    #[serde(flatten)]
    pub end: End,
    pub blocks: Vec<Stop>,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum End {
    #[strum(to_string = "open")]
    Open,
    #[strum(to_string = "passed")]
    Passed,
    #[strum(to_string = "{verdict}")]
    Judged { verdict: Verdict },
    /// A writer said that it could not go on.
    #[strum(to_string = "{status}")]
    Stopped { status: WorkStatus },
    #[strum(to_string = "lost")]
    Lost { cause: LostCause },
    #[strum(to_string = "closed")]
    Closed,
}

/// A refusal that was recorded.
#[derive(Clone, Serialize)]
pub struct Stop {
    pub event: u64,
    pub at: Timestamp,
    pub reason: Token,
    pub detail: String,
}

struct Clock {
    task: Option<String>,
    ended_at: Option<Timestamp>,
    blocks: Vec<Stop>,
}

impl History {
    pub fn replay(events: Vec<Event>) -> Result<Self, BadEvent> {
        let (first, rest) = events.split_at(events.len().min(1));
        let mut state = Delegation::replay_keeping_every_turn(first)?;
        let (mut clocks, mut open) = (Vec::<Clock>::new(), Vec::new());
        for event in rest {
            state.apply(event)?;
            if state.turns.len() > clocks.len() {
                open.push(clocks.len());
                let task = state.plan().and_then(|run| run.task()).map(|task| task.id.clone());
                clocks.push(Clock { task, ended_at: None, blocks: Vec::new() });
            }
            for ended in open.extract_if(.., |at| !state.turns[*at].is_open()) {
                clocks[ended].ended_at = Some(event.at);
            }
            if let Fact::Blocked(blocked) = &event.fact
                && let Some(clock) =
                    blocked.turn.and_then(|turn| clocks.get_mut((turn.number as usize).checked_sub(1)?))
            {
                let (reason, detail) = (blocked.reason, blocked.detail.clone());
                clock.blocks.push(Stop { event: event.seq, at: event.at, reason, detail });
            }
        }
        let stints = state.turns.iter().zip(clocks).map(|(turn, clock)| TurnSummary::of(&state, turn, clock)).collect();
        Ok(Self { state, events, stints })
    }

    pub fn turns(&self) -> impl DoubleEndedIterator<Item = (&Turn, &TurnSummary)> + Clone {
        self.state.turns.iter().zip(&self.stints)
    }

    pub fn stint(&self, number: u32) -> Option<&TurnSummary> {
        self.stints.get((number as usize).checked_sub(1)?)
    }
}

impl TurnSummary {
    fn of(state: &Delegation, turn: &Turn, Clock { task, ended_at, blocks }: Clock) -> Self {
        let identity = turn.identity.as_ref();
        let end = match &turn.phase {
            Phase::Open | Phase::Excused => End::Open,
            Phase::Published { publication, .. } => match (publication.verdict, &Report::of(publication)) {
                (Some(verdict), _) => End::Judged { verdict },
                (_, Some(Report::Work { status: status @ (WorkStatus::Blocked | WorkStatus::NeedsContext), .. })) => {
                    End::Stopped { status: *status }
                }
                _ => End::Passed,
            },
            Phase::Lost { cause, .. } => End::Lost { cause: *cause },
            Phase::Closed => End::Closed,
        };
        Self {
            number: turn.id.number,
            role: state.role_name(turn),
            access: turn.id.access,
            member: turn.intent.member.clone(),
            task: task.or_else(|| turn.intent.task.clone()),
            model_id: identity.and_then(|identity| identity.model_id.clone()),
            session_id: identity.map(|identity| identity.session_id.clone()),
            tier: turn.intent.tier,
            began_at: turn.opened_at,
            duration_ms: ended_at.filter(|_| turn.brief.is_some()).map(|end| as_millis(end.since(turn.opened_at))),
            ended_at,
            end,
            blocks,
        }
    }

    pub fn writes(&self) -> bool {
        self.access == Access::Write
    }

    /// `builder`, or `scout (explorer)`
    pub fn who(&self) -> String {
        self.member.as_ref().map_or_else(|| self.role.clone(), |name| format!("{name} ({})", self.role))
    }

    pub fn tone(&self) -> Tone {
        match self.end {
            End::Open if self.blocks.is_empty() => Tone::Live,
            End::Passed => Tone::Good,
            End::Judged { verdict } => verdict.into(),
            End::Stopped { .. } => Tone::Wary,
            End::Closed if self.blocks.is_empty() => Tone::Quiet,
            End::Open | End::Lost { .. } | End::Closed => Tone::Bad,
        }
    }
}
