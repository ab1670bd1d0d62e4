//! What the notes say: one self-contained line for each attestation.

use std::{collections::BTreeMap, fmt::Display};

use crate::{
    base::{DelegationId, Oid, Role, text},
    kernel::{Coverage, Delegation, Event, Fact, Identity, Publication, Turn, TurnRef, Violation, Witness},
};

/// The lines of the note on each commit.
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

    lines_after(delegation, events, if delegation.ending.is_none() { events.len().saturating_sub(RECENT) } else { 0 })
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

/// The coverage that `line` states, if it is just what [`covering_line`] gives.
pub fn coverage_in(line: &str, delegation: &Delegation, turn: &Turn, seq: u64, commit: Oid) -> Option<Coverage> {
    let mut forms = [Coverage::SameTree, Coverage::SameChange].into_iter();
    forms.find(|form| covering_line(delegation, turn, seq, commit, *form).as_deref() == Some(line))
}

/// Every line that these events of a delegation call for, by commit.
pub fn lines(delegation: &Delegation, events: &[Event]) -> Lines {
    lines_after(delegation, events, 0)
}

/// The first events, which are `skipped`, only tell who played a later one's turn and what it witnessed.
fn lines_after(delegation: &Delegation, events: &[Event], skipped: usize) -> Lines {
    let mut lines = Lines::new();
    let mut covering = Vec::new();
    let mut add = |commit: Oid, seq: u64, kind: &str, fields: &[String]| {
        lines.entry(commit).or_default().push(line(delegation, commit, seq, kind, fields));
    };
    let mut runs: Vec<(u64, &Witness)> = Vec::new();
    let mut children = BTreeMap::new();
    let attest = |turn: &TurnRef, children: &BTreeMap<u32, &Identity>, publication| {
        attestation(*turn, children.get(&turn.number).copied(), publication)
    };
    for (at, &Event { seq, ref fact, .. }) in events.iter().enumerate() {
        match fact {
            Fact::RoleStarted { turn, identity } => drop(children.insert(turn.number, identity)),
            Fact::Witnessed(run) => runs.push((seq, run)),
            _ if at < skipped => continue,
            Fact::ArtifactPublished { turn, publication } if turn.role == Role::Member => {
                // Only a review, or work that is all committed, is about a commit.
                let own = Some(publication.snapshot.head).filter(|_| turn.writes() && !publication.snapshot.is_dirty());
                let reviewed = publication.review.as_ref().and_then(|review| review.of).map(|(commit, _)| commit);
                if let Some(commit) = reviewed.or(own) {
                    let name = delegation.turn(turn.number).and_then(|turn| turn.intent.member.as_ref());
                    let mut fields = attest(turn, &children, publication);
                    fields.push(field("member", text::or_unknown(name)));
                    add(commit, seq, "attestation", &fields);
                }
            }
            // A writer that had to stop has made no commit its own yet.
            Fact::ArtifactPublished { turn, publication } if !turn.writes() || publication.range.is_some() => {
                let own = publication.range.iter().flat_map(|range| range.commits.iter().copied());
                for commit in own.chain([publication.snapshot.head]) {
                    add(commit, seq, "attestation", &attest(turn, &children, publication));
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
                    for commit in &violation.details.commits {
                        add(*commit, seq, "ruling", &fields);
                    }
                }
                for (number, coverage) in &ruling.effects.carries {
                    if let Some(turn) = delegation.turn(*number)
                        && let Some(baseline) = &ruling.effects.baseline
                        && let Some(line) = covering_line(delegation, turn, seq, baseline.head, *coverage)
                    {
                        covering.push((baseline.head, line));
                    }
                }
            }
            Fact::Terminal(ending) => {
                let Some(snapshot) = &ending.snapshot else { continue };
                let verdict = delegation.final_verdict().map_or("not evaluated".into(), |verdict| verdict.to_string());
                let fields =
                    [field("outcome", ending.outcome), field("verdict", verdict), field("tree", snapshot.tree)];
                add(snapshot.head, seq, "handoff", &fields);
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
    for (commit, line) in covering {
        lines.entry(commit).or_default().push(line);
    }
    lines
}

fn attestation(turn: TurnRef, identity: Option<&Identity>, publication: &Publication) -> Vec<String> {
    let reviewed = publication.review.as_ref().and_then(|review| review.of).map(|(_, tree)| tree);
    let mut fields = vec![field("role", turn.role)];
    fields.extend(publication.verdict.map(|verdict| field("verdict", verdict)));
    fields.extend(who(turn, identity));
    fields.extend([
        field("artifact", publication.report.path.file_name()),
        field("sha256", publication.report.sha256),
        field("tree", reviewed.unwrap_or(publication.snapshot.tree)),
    ]);
    if reviewed.is_none() && publication.snapshot.is_dirty() {
        fields.push(field("worktree", "dirty"));
    }
    if publication.range.as_ref().is_some_and(|range| !range.made_by_validate.is_empty()) {
        fields.push(field("committed-by", "validate"));
    }
    if publication.late {
        fields.push(field("late", true));
    }
    fields
}

/// Stored notes must equal every release's replay, so a model that was only asked for is `?`, with no further field.
fn who(turn: TurnRef, identity: Option<&Identity>) -> Vec<String> {
    let name = text::or_unknown(identity.map(|identity| &identity.session_id));
    if turn.role == Role::Person {
        return vec![field("identity", "declared"), field("name", name)];
    }
    let model = text::or_unknown(identity.and_then(Identity::reported_model));
    vec![field("identity", "host-attested"), field("model", model), field("session", name)]
}

fn witness(run: &Witness) -> Vec<String> {
    let mut fields = vec![field("command", text::shell_words(&run.command))];
    if let Some(scratch) = &run.scratch {
        fields.extend([field("with", scratch.with), field("result", scratch.result)]);
    }
    fields.extend([field("exit", run.exit_code), field("tree", run.tree)]);
    if run.changed_tree {
        fields.push(field("changed-tree", true));
    }
    if run.receipt.is_some() {
        fields.push(field("source", "receipt"));
    }
    fields
}
