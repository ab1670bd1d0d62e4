//! What the notes say: one self-contained line for each attestation.

use std::{collections::BTreeMap, fmt::Display};

use crate::{
    base::{DelegationId, Oid, Role, text},
    kernel::{Coverage, Delegation, Event, Fact, Identity, Publication, Turn, TurnRef, Violation, Witness},
};

pub type Lines = BTreeMap<Oid, Vec<String>>;

/// `key=value`, with the value in JSON quotes unless it is one plain word.
fn field(key: &str, value: impl Display) -> String {
    let value = text::printable(&value.to_string());
    let is_plain = !value.is_empty() && !value.contains(|c: char| c.is_whitespace() || "\"=\\".contains(c));
    if is_plain { format!("{key}={value}") } else { format!("{key}={}", serde_json::Value::from(value)) }
}

/// The lines that a write makes sure of. A long run has only its latest checked until it ends, so
/// that its last task costs no more than its first.
pub fn recent_lines(delegation: &Delegation, events: &[Event]) -> Lines {
    const RECENT: usize = 32;

    let is_turn_start = |event: &Event| matches!(event.fact, Fact::Dispatched { .. });
    let start = events[..events.len().saturating_sub(RECENT)]
        .iter()
        .rposition(is_turn_start)
        .filter(|_| delegation.ending.is_none());
    lines(delegation, &events[start.unwrap_or(0)..])
}

/// Git can copy a note onto other code, so each line names its own commit and event.
fn line(delegation: &Delegation, commit: Oid, seq: u64, kind: &str, fields: &[String]) -> String {
    let (story, id) = (field("story", &delegation.story), &delegation.id);
    format!("{kind} {story} {} commit={commit} delegation={id} event={seq}", fields.join(" "))
}

/// The delegation and the event that a line ends with.
pub fn cited(line: &str) -> Option<(DelegationId, u64)> {
    let (id, seq) = line.rsplit_once(" delegation=")?.1.split_once(" event=")?;
    Some((id.parse().ok()?, seq.parse().ok()?))
}

/// Says that a turn's review also covers `commit`, which it never saw.
pub fn covering_line(
    delegation: &Delegation,
    turn: &Turn,
    seq: u64,
    commit: Oid,
    coverage: Coverage,
) -> Option<String> {
    let mut fields = attestation(turn.id, turn.identity.as_ref(), turn.publication()?);
    fields.push(field("coverage", coverage));
    Some(line(delegation, commit, seq, "attestation", &fields))
}

/// Every line that these events of a delegation call for, by commit.
pub fn lines(delegation: &Delegation, events: &[Event]) -> Lines {
    let mut lines = Lines::new();
    let mut carried = Vec::new();
    let mut add = |commit: Oid, seq: u64, kind: &str, fields: &[String]| {
        lines.entry(commit).or_default().push(line(delegation, commit, seq, kind, fields));
    };
    let mut runs: Vec<(u64, &Witness)> = Vec::new();
    let mut children = BTreeMap::new();
    // The events may begin after a turn's attestation, and the state may no longer have that turn.
    let identity = |turn: &TurnRef, children: &BTreeMap<u32, &Identity>| {
        children.get(&turn.number).copied().or_else(|| delegation.turn(turn.number)?.identity.as_ref()).cloned()
    };
    for &Event { seq, ref fact, .. } in events {
        match fact {
            Fact::RoleStarted { turn, identity } => drop(children.insert(turn.number, identity)),
            Fact::Witnessed(run) => runs.push((seq, run)),
            Fact::ArtifactPublished { turn, publication } if turn.role == Role::Member => {
                // Only a review, or work that is all committed, is about a commit.
                let own = Some(publication.snapshot.head).filter(|_| turn.writes() && !publication.snapshot.is_dirty());
                let commit = publication.review.as_ref().and_then(|review| review.of).map(|(commit, _)| commit).or(own);
                let name = delegation.turn(turn.number).and_then(|turn| turn.intent.member.as_ref());
                let fields = [
                    attestation(*turn, identity(turn, &children).as_ref(), publication),
                    vec![field("member", text::or_unknown(name))],
                ];
                commit.into_iter().for_each(|commit| add(commit, seq, "attestation", &fields.concat()));
            }
            // A writer that had to stop has made no commit its own yet.
            Fact::ArtifactPublished { turn, publication } if !turn.writes() || publication.range.is_some() => {
                let own = publication.range.iter().flat_map(|range| range.commits.iter().copied());
                for commit in own.chain([publication.snapshot.head]) {
                    add(
                        commit,
                        seq,
                        "attestation",
                        &attestation(*turn, identity(turn, &children).as_ref(), publication),
                    );
                }
            }
            Fact::Blocked(_) | Fact::ViolationKept { .. } => {
                let recorded = fact.violation().and_then(|(details, _)| delegation.violation(&details.id));
                let Some(Violation { details, turn, .. }) = recorded else { continue };
                let author = if details.inferred { "inferred" } else { "dispatched" };
                let fields = [field("role", turn.role), field("author", author), field("id", &details.id)];
                for commit in &details.commits {
                    add(*commit, seq, "violation", &fields);
                }
            }
            Fact::Ruled(ruling) => {
                let fields = [field("decision", ruling.decision), field("by", ruling.by)];
                for violation in ruling.effects.violation.iter().filter_map(|id| delegation.violation(id)) {
                    let fields = [&fields[..], &[field("violation", &violation.details.id)]].concat();
                    violation.details.commits.iter().for_each(|commit| add(*commit, seq, "ruling", &fields));
                }
                for (number, coverage) in &ruling.effects.carries {
                    let (Some(turn), Some(baseline)) = (delegation.turn(*number), &ruling.effects.baseline) else {
                        continue;
                    };
                    carried.extend(
                        covering_line(delegation, turn, seq, baseline.head, *coverage)
                            .map(|line| (baseline.head, line)),
                    );
                }
            }
            Fact::Terminal(ending) => {
                let Some(snapshot) = &ending.snapshot else { continue };
                let verdict = delegation.final_verdict().map_or("not evaluated".into(), |verdict| verdict.to_string());
                add(
                    snapshot.head,
                    seq,
                    "handoff",
                    &[field("outcome", ending.outcome), field("verdict", verdict), field("tree", snapshot.tree)],
                );
            }
            _ => {}
        }
        // A run often comes just before the commit, so it is noted once a commit is known to hold its tree.
        if let Some(snapshot) = fact.accepted_snapshot() {
            for (seq, run) in runs.iter().filter(|(_, run)| run.tree == snapshot.tree) {
                add(snapshot.head, *seq, "witness", &witness(run));
            }
        }
    }
    carried.into_iter().for_each(|(commit, line)| lines.entry(commit).or_default().push(line));
    lines
}

fn attestation(turn: TurnRef, identity: Option<&Identity>, publication: &Publication) -> Vec<String> {
    let reviewed = publication.review.as_ref().and_then(|review| review.of).map(|(_, tree)| tree);
    let mut fields = vec![field("role", turn.role)];
    fields.extend(publication.verdict.map(|verdict| field("verdict", verdict)));
    fields.extend([
        field("identity", "host-attested"),
        field("model", text::or_unknown(identity.and_then(|identity| identity.model_id.as_ref()))),
        field("session", text::or_unknown(identity.map(|identity| &identity.session_id))),
        field("artifact", publication.report.path.file_name()),
        field("sha256", publication.report.sha256),
        field("tree", reviewed.unwrap_or(publication.snapshot.tree)),
    ]);
    fields.extend((reviewed.is_none() && publication.snapshot.is_dirty()).then(|| field("worktree", "dirty")));
    let is_proxy = publication.range.as_ref().is_some_and(|range| !range.made_by_validate.is_empty());
    fields.extend(is_proxy.then(|| field("committed-by", "validate")));
    fields.extend(publication.late.then(|| field("late", true)));
    fields
}

fn witness(run: &Witness) -> Vec<String> {
    let mut fields =
        vec![field("command", text::shell_words(&run.command)), field("exit", run.exit_code), field("tree", run.tree)];
    fields.extend(run.changed_tree.then(|| field("changed-tree", true)));
    fields.extend(run.receipt.iter().map(|_| field("source", "receipt")));
    fields
}
