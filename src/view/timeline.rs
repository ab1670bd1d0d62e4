//! A delegation's turns in time. The state knows how each one ended, and only the events know when.

use serde::Serialize;

use super::{tone::Tone, words::as_millis};
use crate::{
    base::{Access, MemberName, Name, Tier, Timestamp, Token, Verdict},
    kernel::{BadEvent, Delegation, Event, Fact, LaneName, LostCause, Model, Phase, Turn},
    protocol::plan::{Report, WorkStatus},
};

/// A delegation replayed from its events.
pub struct Timeline {
    /// With every turn in it.
    pub state: Delegation,
    pub events: Vec<Event>,
    /// One for each of `state.turns`.
    pub turns: Vec<TurnSummary>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<LaneName>,
    #[serde(flatten)]
    pub model: Model,
    pub session_id: Option<Name>,
    pub tier: Option<Tier>,
    pub began_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// Unknown while the turn is open, and where no dispatch marks its start.
    pub duration_ms: Option<u64>,
    #[serde(flatten)]
    pub end: End,
    pub blocks: Vec<BlockRow>,
}

/// How a turn has ended, if it has.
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
pub struct BlockRow {
    pub event: u64,
    pub at: Timestamp,
    pub reason: Token,
    pub detail: String,
}

/// What only the events say of a turn.
struct Timing {
    task: Option<String>,
    ended_at: Option<Timestamp>,
    blocks: Vec<BlockRow>,
}

impl Timeline {
    pub fn replay(events: Vec<Event>) -> Result<Self, BadEvent> {
        let (first, rest) = events.split_at(events.len().min(1));
        let mut state = Delegation::replay_keeping_every_turn(first)?;
        let (mut timings, mut open) = (Vec::<Timing>::new(), Vec::new());
        for event in rest {
            state.apply(event)?;
            if state.turns.len() > timings.len() {
                open.push(timings.len());
                let task = state.plan().and_then(|run| run.task()).map(|task| task.id.clone());
                timings.push(Timing { task, ended_at: None, blocks: Vec::new() });
            }
            for ended in open.extract_if(.., |at| !state.turns[*at].is_open()) {
                timings[ended].ended_at = Some(event.at);
            }
            if let Fact::Blocked(blocked) = &event.fact
                && let Some(timing) =
                    blocked.turn.and_then(|turn| timings.get_mut((turn.number as usize).checked_sub(1)?))
            {
                let (reason, detail) = (blocked.reason, blocked.detail.clone());
                timing.blocks.push(BlockRow { event: event.seq, at: event.at, reason, detail });
            }
        }
        let turns =
            state.turns.iter().zip(timings).map(|(turn, timing)| TurnSummary::of(&state, turn, timing)).collect();
        Ok(Self { state, events, turns })
    }

    pub fn turn(&self, number: u32) -> Option<&TurnSummary> {
        self.turns.get((number as usize).checked_sub(1)?)
    }
}

impl TurnSummary {
    fn of(state: &Delegation, turn: &Turn, Timing { task, ended_at, blocks }: Timing) -> Self {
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
            task: turn.intent.task.clone().or(task),
            lane: turn.intent.lane.clone(),
            model: turn.model(),
            session_id: turn.session().cloned(),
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

    pub fn verdict(&self) -> Option<Verdict> {
        if let End::Judged { verdict } = self.end { Some(verdict) } else { None }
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
