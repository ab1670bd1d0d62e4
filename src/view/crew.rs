//! A crew at a glance: its members, and the closing summary.

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Formatter},
    time::Duration,
};

use serde::Serialize;

use crate::{
    base::{MemberName, Name, Snapshot, Ticket, Timestamp, text},
    kernel::{Delegation, Event, Phase, Turn},
    protocol::crew::{Change, Crew, Member},
};

/// A member, as `crew list` and `status` show it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MemberRow {
    name: MemberName,
    agent_name: String,
    address: String,
    role: Name,
    model_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_attested: Option<bool>,
    pub state: State,
    /// What its latest round reported, if it could not finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<String>,
    task: Option<Name>,
    round: u32,
    ticket: Ticket,
    age_seconds: u64,
}

/// How far a member's latest round has come.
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
            model_attested: model_attested(delegation, member),
            stop_reason: member.why_stopped(delegation),
            task: member.spec.task.clone(),
            round: member.rounds,
            ticket: delegation.id.ticket(member.round.turn),
            age_seconds: now.since(member.spawned_at).as_secs(),
            state,
        }
    }
}

/// Whether a host has named, in any round, the model that `member` was spawned with.
fn model_attested(delegation: &Delegation, member: &Member) -> Option<bool> {
    member.spec.model.as_ref()?;
    let rounds = delegation.turns.iter().filter(|turn| turn.intent.member.as_ref() == Some(&member.spec.name));
    let known: Vec<_> = rounds.map(Turn::model).filter(|model| model.id.is_some()).map(|it| it.attested).collect();
    if known.contains(&Some(true)) { Some(true) } else { (!known.contains(&None)).then_some(false) }
}

impl Display for MemberRow {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { name, role, round, address, .. } = self;
        let task = self.task.as_ref().map(|task| format!(", task {task}")).unwrap_or_default();
        let (state, age) = (self.state.to_string(), text::age(Duration::from_secs(self.age_seconds)));
        let why = self.stop_reason.as_ref().map(|why| format!("; {why}")).unwrap_or_default();
        write!(f, "{name:<16} {state:<10} {age:>4}  {role}, round {round}{task}, address {address}{why}")
    }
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
        if !outcome.changed.is_empty() {
            applied.push(format!("{name}: {}", text::list(&outcome.changed)));
        }
        verified.extend(outcome.verified.iter().map(|run| format!("{name}: `{}` ({})", run.command, run.evidence)));
    }
    let open_tasks =
        crew.tasks.iter().filter(|task| !task.done).map(|task| format!("task {}: {}", task.id, task.title));
    let remaining: Vec<_> = open_tasks.chain(said_to_remain(crew)).collect();
    let decisions = (1..).zip(&crew.decisions).map(|(n, memo)| format!("D-{n}: {memo}"));
    let mut actions: Vec<_> = left_behind.iter().map(|work| format!("Merge or drop {work}.")).collect();
    if handed_off.is_dirty() {
        actions.push("Review and commit the uncommitted work.".into());
    }
    if let Some(first) = remaining.first() {
        actions.push(format!("Take up {first}"));
    }

    let sections = [
        ("Applied", applied),
        ("Verified", Vec::from_iter(verified)),
        ("Remaining", remaining),
        ("Decision Memory", decisions.collect()),
        ("Next Action", actions),
    ];
    let mut page = format!("# Crew {}\n", delegation.story);
    for (title, items) in sections {
        let items: String = items.iter().map(|item| format!("- {item}\n")).collect();
        page += &format!("\n## {title}\n\n{}", if items.is_empty() { "Nothing.\n" } else { &items });
    }
    page
}

/// What each member's last report left to do.
pub fn said_to_remain(crew: &Crew) -> impl Iterator<Item = String> {
    crew.members.iter().flat_map(|member| {
        member.last.iter().flat_map(|last| &last.remaining).map(|what| format!("{}: {what}", member.spec.name))
    })
}
