//! A crew at a glance: its members, what a supervisor with no memory needs, and the closing summary.

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Formatter},
    time::Duration,
};

use serde::Serialize;

use crate::{
    base::{
        MemberName, Name, Snapshot, Ticket, Timestamp,
        text::{self, count},
    },
    kernel::{Delegation, Event, Phase},
    protocol::crew::{Change, Crew, Member},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberRow {
    name: MemberName,
    agent_name: String,
    address: String,
    role: Name,
    model_id: String,
    pub state: State,
    task: Option<Name>,
    round: u32,
    ticket: Ticket,
    age_seconds: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Running,
    /// Its report is there, and not yet collected.
    Reported,
    Collected,
    Lost,
    Dismissed,
}

impl MemberRow {
    pub fn of(delegation: &Delegation, member: &Member, has_report: bool, now: Timestamp) -> Self {
        let state = match delegation.turn(member.round.turn).map(|turn| &turn.phase) {
            _ if member.dismissed => State::Dismissed,
            Some(Phase::Open | Phase::Excused) if has_report => State::Reported,
            Some(Phase::Open | Phase::Excused) => State::Running,
            Some(Phase::Published { .. }) => State::Collected,
            _ => State::Lost,
        };
        Self {
            name: member.spec.name.clone(),
            agent_name: member.spec.agent_name(delegation),
            address: member.address(delegation),
            role: member.spec.role.clone(),
            model_id: text::or_unknown(member.spec.model.as_ref()),
            task: member.spec.task.clone(),
            round: member.rounds,
            ticket: delegation.id.ticket(member.round.turn),
            age_seconds: now.since(member.spawned_at).as_secs(),
            state,
        }
    }
}

impl Display for MemberRow {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { name, role, round, address, .. } = self;
        let task = self.task.as_ref().map(|task| format!(", task {task}")).unwrap_or_default();
        let (state, age) = (self.state.to_string(), text::age(Duration::from_secs(self.age_seconds)));
        write!(f, "{name:<16} {state:<10} {age:>4}  {role}, round {round}{task}, address {address}")
    }
}

/// As many of `items` as fit in `room` bytes, and how many more there are.
fn fitted(items: impl Iterator<Item = String>, mut room: usize, command: &str) -> String {
    let all: Vec<_> = items.collect();
    let shown: Vec<_> = all
        .iter()
        .take_while(|item| room.checked_sub(item.len() + 2).map(|left| room = left).is_some())
        .cloned()
        .collect();
    let more = (shown.len() < all.len()).then(|| format!("{} more in `{command}`", all.len() - shown.len()));
    if all.is_empty() { "none".into() } else { shown.into_iter().chain(more).collect::<Vec<_>>().join(", ") }
}

/// The lines of `resume`, most needed first.
pub fn resume_lines(delegation: &Delegation, crew: &Crew) -> Vec<String> {
    let named = |member: &Member| {
        member.spec.task.as_ref().map_or(member.spec.name.to_string(), |task| format!("{}:{task}", member.spec.name))
    };
    let running = crew.running(delegation).map(|(member, _)| named(member));
    let idle = crew.members.iter().filter(|member| !member.dismissed && member.open_turn(delegation).is_none());
    let ready = crew.ready(delegation).into_iter().map(|task| task.id.to_string());
    let decisions = (1..)
        .zip(&crew.decisions)
        .map(|(n, memo)| format!("D-{n} {}", text::one_line(&memo.title, 30)))
        .collect::<Vec<_>>();
    let done = crew.tasks.iter().filter(|task| task.done).count();
    vec![
        format!(
            "{}, and {done} of {} done. Spawn only for a ready task.",
            count(crew.members.len(), "member"),
            count(crew.tasks.len(), "task")
        ),
        format!("At work (name:task): {}.", fitted(running, 380, "crew list")),
        format!("Ready: {}.", fitted(ready, 100, "crew task list")),
        format!("Decisions: {}.", fitted(decisions.into_iter().rev(), 120, "crew decisions")),
        format!("Goal: {}", text::one_line(&crew.goal, 120)),
        format!("Idle: {}.", fitted(idle.map(|member| member.spec.name.to_string()), 100, "crew list")),
    ]
}

/// It needs the `events`, since the state keeps only each member's last round.
pub fn summary(
    delegation: &Delegation,
    crew: &Crew,
    events: &[Event],
    handed_off: &Snapshot,
    left_behind: &[String],
) -> String {
    let (mut applied, mut verified) = (Vec::new(), BTreeSet::new());
    for event in events {
        let Some(Change::Collected { name, outcome }) = event.fact.protocol_event() else { continue };
        applied.extend((!outcome.changed.is_empty()).then(|| format!("{name}: {}", text::list(&outcome.changed))));
        verified.extend(outcome.verified.iter().map(|run| format!("{name}: `{}` ({})", run.command, run.evidence)));
    }
    let open_tasks =
        crew.tasks.iter().filter(|task| !task.done).map(|task| format!("task {}: {}", task.id, task.title));
    let left = crew.members.iter().flat_map(|member| {
        member.last.iter().flat_map(|last| &last.remaining).map(|what| format!("{}: {what}", member.spec.name))
    });
    let remaining: Vec<_> = open_tasks.chain(left).collect();
    let decisions = (1..).zip(&crew.decisions).map(|(n, memo)| format!("D-{n}: {memo}"));
    let mut actions: Vec<_> = left_behind.iter().map(|work| format!("Merge or drop {work}.")).collect();
    actions.extend(handed_off.is_dirty().then(|| "Review and commit the uncommitted work.".into()));
    actions.extend(remaining.first().map(|first| format!("Take up {first}")));

    let sections = [
        ("Applied", applied),
        ("Verified", Vec::from_iter(verified)),
        ("Remaining", remaining),
        ("Decision Memory", decisions.collect()),
        ("Next Action", actions),
    ];
    sections.into_iter().fold(format!("# Crew {}\n", delegation.story), |page, (title, items)| {
        let items: String = items.iter().map(|item| format!("- {item}\n")).collect();
        format!("{page}\n## {title}\n\n{}", if items.is_empty() { "Nothing.\n" } else { &items })
    })
}
