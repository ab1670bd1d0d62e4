//! Events in words: commit messages, `progress.md` and `log`.

use super::{Findings, Place};
use crate::{
    base::{
        DelegationId,
        text::{self, count, one_line, or_unknown},
    },
    kernel::{Delegation, Event, Fact, Intent, Outcome, Publication},
    protocol::plan::Report,
};

/// One line that reads well alone.
pub fn describe(delegation: &Delegation, fact: &Fact) -> String {
    let who = fact.turn().map(|turn| match delegation.turn(turn.number).map(|turn| &*turn.intent) {
        Some(Intent { member: Some(member), .. }) => member.to_string(),
        Some(Intent { lane: Some(_), task: Some(task), .. }) => format!("task {task}'s {}", turn.role),
        _ => turn.role.to_string(),
    });
    let words = match fact {
        fact if let Some(words) = of_approval(delegation, fact) => words,
        Fact::Prepared(start) => start.protocol.describe(start.snapshot.branch_name()),
        Fact::RoleResolved(resolved) => match &resolved.model_id {
            Some(model) => format!("{} resolved to {model}", resolved.role),
            None => format!("{} resolved, with no model claimed", resolved.role),
        },
        Fact::Dispatched { turn, intent, .. } if let Some(tier) = intent.tier => {
            let task = intent.task.as_ref().map(|task| format!(" for task {task}")).unwrap_or_default();
            format!("{} dispatched{task} at the tier {tier}", turn.role)
        }
        Fact::Protocol(event) => event.describe(),
        Fact::ViolationKept { violation, .. } => {
            format!("violation {} kept from superseded events", violation.details.id)
        }
        Fact::Dispatched { intent, .. } if let Some(name) = &intent.member => format!("{name} dispatched"),
        Fact::Dispatched { turn, .. } => match delegation.turn(turn.number).map(|turn| turn.attempt) {
            Some(attempt @ 2..) => format!("{} dispatched (attempt {attempt})", turn.role),
            _ => format!("{} dispatched", turn.role),
        },
        Fact::RoleStarted { turn, identity } => {
            let child = identity.model(delegation.turn(turn.number)).with_session(Some(&identity.session_id));
            format!("{} started ({child})", or_unknown(who))
        }
        Fact::Witnessed(run) => {
            let changed = if run.changed_tree { ", and changed the tree" } else { "" };
            let command = one_line(&text::shell_words(&run.command), 80);
            format!("witnessed `{command}` exit {}{changed}{}", run.exit_code, run.provenance())
        }
        Fact::ArtifactPublished { publication, .. } => published(&or_unknown(who), publication),
        Fact::Blocked(blocked) => {
            // Git cannot tell which member of a crew made a stray change.
            let is_anybodys = blocked.violation.as_ref().is_some_and(|details| details.members.len() > 1);
            let who = who.filter(|_| !is_anybodys).map(|who| who + " ").unwrap_or_default();
            let paths = format!(" ({})", one_line(&text::list(&blocked.paths), 80));
            format!("{who}blocked: {}{}", blocked.reason, if blocked.paths.is_empty() { "" } else { &paths })
        }
        Fact::RoleLost { cause, .. } => format!("{} lost ({cause})", or_unknown(who)),
        Fact::RoleSkipped { role, reason } => format!("{role} skipped: {}", one_line(reason, 80)),
        Fact::Ruled(ruling) => {
            let task = ruling.task.as_ref().map(|task| format!(" on task {task}")).unwrap_or_default();
            let how = if ruling.provisional { " (provisional)" } else { "" };
            format!("{} rules {}{task}{how}: {}", ruling.by, ruling.decision, one_line(&ruling.reason, 80))
        }
        Fact::LaneOpened(opened) => format!("lane {} opened at {}", opened.lane.name, opened.snapshot.head.short()),
        Fact::LaneConflicted { lane, conflict } => {
            format!("lane {lane} not merged: it conflicts in {}", one_line(&text::list(&conflict.paths), 80))
        }
        Fact::LaneIntegrated { lane, snapshot } => {
            format!("lane {lane} merged into {} at {}", snapshot.branch_name(), snapshot.head.short())
        }
        Fact::Terminal(ending) => match (ending.outcome, &ending.snapshot) {
            (Outcome::HandoffReady, Some(snapshot)) => {
                let unevaluated = if delegation.final_review().is_none() { ", not evaluated" } else { "" };
                format!("handoff_ready at {}{unevaluated}; nothing is merged", snapshot.head.short())
            }
            (outcome, _) => {
                ending.disposition.map_or(format!("ended as {outcome}"), |why| format!("ended as {outcome} ({why})"))
            }
        },
        Fact::LeaseContested { holder } => {
            format!("blocked: lease_contested (delegation {holder} was published first)")
        }
        Fact::Recovered { reason } => format!("abandoned by recover: {}", one_line(reason, 80)),
    };
    one_line(&words, 600)
}

/// A person's approval is stored as a turn, but no child plays it and nothing is handed off.
fn of_approval(delegation: &Delegation, fact: &Fact) -> Option<String> {
    let name = &delegation.persons_approval()?.name;
    match fact {
        Fact::RoleStarted { .. } => Some(format!("the approver is {name} (declared)")),
        Fact::ArtifactPublished { publication, .. } => {
            let (from, to) = (delegation.binding.merge_base.short(), publication.snapshot.head.short());
            Some(format!("{name} (declared) approves {from}..{to}"))
        }
        Fact::Terminal(_) => Some("the approval is on record; nothing is merged".into()),
        _ => None,
    }
}

fn published(who: &str, publication: &Publication) -> String {
    let late = if publication.late { " late" } else { "" };
    match (publication.verdict, &publication.range) {
        (Some(verdict), _) if publication.says.is_some() => format!("{who} reports {verdict}"),
        (None, None) if let Some((status, reason)) = Report::of(publication).and_then(|report| report.stop()) => {
            format!("{who} reports {status}: {}", one_line(&reason, 120))
        }
        (Some(verdict), _) => format!("{who} recommends {verdict}"),
        (None, Some(range)) => {
            let (commits, head) = (count(range.commits.len(), "commit"), publication.snapshot.head.short());
            let proxy = if range.made_by_validate.is_empty() { "" } else { ", committed for it by validate" };
            format!("{who} published {commits} up to {head}{proxy}")
        }
        (None, None) => format!("{who} published {}{late}", publication.report.path.file_name()),
    }
}

pub(super) fn progress_line(delegation: &Delegation, event: &Event) -> String {
    let words = format!("{}: {}", delegation.story, describe(delegation, &event.fact));
    format!("{}. {} {}\n", event.seq, event.at, words.replace('<', "&lt;"))
}

/// Every line of other people's text is quoted, so that none can pose as a trailer.
fn quoted(text: &str) -> String {
    text::printable(text).lines().map(|line| format!("> {line}\n")).chain(["\n".into()]).collect()
}

pub(super) fn commit_message(delegation: &Delegation, Event { fact, warnings, .. }: &Event) -> String {
    let mut body = match fact {
        Fact::Blocked(blocked) => quoted(&blocked.detail),
        Fact::ViolationKept { detail, .. } => quoted(detail),
        Fact::Ruled(ruling) if one_line(&ruling.reason, 80) != ruling.reason => quoted(&ruling.reason),
        Fact::Recovered { reason } if one_line(reason, 80) != *reason => quoted(reason),
        Fact::RoleResolved(resolved) if !resolved.reasons.is_empty() => quoted(&resolved.reasons.join("\n")),
        _ => String::new(),
    };
    body.extend(warnings.iter().map(|warning| quoted(&format!("warning: {warning}"))));
    let Delegation { story, id, .. } = delegation;
    let role = fact.role().map(|role| format!("Delta-Role: {role}\n")).unwrap_or_default();
    format!(
        "{story}: {}\n\n{body}Delta-Event: {}\nDelta-Story: {story}\nDelta-Delegation: {id}\n{role}",
        describe(delegation, fact),
        fact.name()
    )
}

pub(super) fn release_message(Place { story_key, id }: &Place, reason: &str) -> String {
    format!("{story_key}: lease of an unreadable delegation released\n\n{}Delta-Delegation: {id}\n", quoted(reason))
}

/// Its trailers account for the delegations whose commits now outnumber their events.
pub(super) fn join_message(Findings { refused, superseded, .. }: &Findings, parents: usize) -> String {
    let (mut remarks, mut trailers) = (Vec::new(), String::new());
    for refusal in refused {
        remarks.push(format!("Refused: {}", refusal.detail));
        if refusal.drops_events
            && let Some(id) = &refusal.delegation_id
        {
            trailers += &format!("Delta-Refused: {id}\n");
        }
    }
    for lost in superseded {
        remarks.extend(lost.events.iter().map(|event| format!("{}: superseded {event}", lost.story_id)));
        trailers += &format!("Delta-Superseded: {}\n", lost.delegation_id);
    }
    let remarks = crate::parse::fault_list(remarks);
    let subject = if parents == 2 { "Join two clones' ledgers" } else { "Leave behind what is not sound" };
    format!("{subject}\n\n{}{trailers}", if remarks.is_empty() { remarks } else { quoted(&remarks) })
}

fn trailers<'a>(message: &'a str, key: &'a str) -> impl Iterator<Item = DelegationId> {
    message.lines().rev().filter_map(move |line| line.strip_prefix(key)?.parse().ok())
}

/// The delegation that a commit of the ledger is about.
pub fn delegation_of(message: &str) -> Option<DelegationId> {
    trailers(message, "Delta-Delegation: ").next()
}

/// The delegations of which a commit says that it left events behind.
pub fn excused_in(message: &str) -> impl Iterator<Item = DelegationId> {
    trailers(message, "Delta-Refused: ").chain(trailers(message, "Delta-Superseded: "))
}
