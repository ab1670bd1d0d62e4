//! A member's report is a claim, so it is held against the real diff and the witnessed runs.

use std::collections::BTreeSet;

use super::{Change, Crew, DecisionNote, Evidence, Member, MemberSpec, RoundResult, Verification};
use crate::{
    base::{RepoPath, Role, Token, text},
    kernel::{ChangedPaths, Delegation, Fact, HandedIn, ParsedReport, Rejection, Turn},
    parse::{
        Fault,
        envelope::{Envelope, Status},
        schema::Schema,
    },
    protocol::team,
};

/// Reads the report as its round asked for it: as JSON, as a review, or by its envelope.
pub fn read(
    crew: &Crew,
    member: &Member,
    delegation: &Delegation,
    turn: &Turn,
    handed_in: &HandedIn<'_>,
) -> Result<ParsedReport, Rejection> {
    let mut parsed = ParsedReport::default();
    let mut result = RoundResult {
        status: Status::Done,
        changed: handed_in.changed.own.iter().cloned().collect(),
        verified: Vec::new(),
        decision: Vec::new(),
        remaining: Vec::new(),
    };
    if let Some(schema) = handed_in.schema {
        let schema = Schema::parse(schema).map_err(|fault| vec![fault])?;
        parsed.result = Some(schema.check(handed_in.text.as_bytes())?);
    } else if member.round.review.is_some() {
        parsed = team::read_turn(delegation, turn, Role::Evaluator, handed_in)?;
    } else {
        let envelope = Envelope::find(handed_in.text)?;
        check_claimed_paths(&envelope.changed, handed_in)?;
        result.status = envelope.status;
        parsed.is_unfinished = envelope.status != Status::Done;
        result.verified = shortened(&envelope.verified).map(|command| verify(command, handed_in)).collect();
        result.decision = shortened(&envelope.decision).collect();
        result.remaining = shortened(&envelope.remaining).collect();
    }
    parsed.facts = changes(crew, &member.spec, result).into_iter().map(Fact::of).collect();
    Ok(parsed)
}

fn shortened(items: &[String]) -> impl Iterator<Item = String> {
    items.iter().take(20).map(|item| text::one_line(item, 600))
}

fn verify(command: String, handed_in: &HandedIn<'_>) -> Verification {
    let evidence = match handed_in.passed_runs.iter().rfind(|run| run.runs(&command)) {
        None => Evidence::Claimed,
        Some(run) if run.receipt.is_some() => Evidence::Receipt,
        Some(_) => Evidence::Witnessed,
    };
    Verification { command, evidence }
}

/// What the crew records of a round: its result, its decisions, and its task if that is now done.
fn changes(crew: &Crew, spec: &MemberSpec, result: RoundResult) -> Vec<Change> {
    let mut changes = vec![Change::Collected { name: spec.name.clone(), outcome: result.clone() }];
    for words in &result.decision {
        changes.push(Change::Decided { decision: DecisionNote::parse(words, &spec.name) });
    }
    if let Some(id) = &spec.task
        && result.status == Status::Done
        && crew.task(id).is_ok_and(|task| !task.done)
    {
        changes.push(Change::TaskDone { id: id.clone() });
    }
    changes
}

/// The claims must name every path that is the member's own, and none that did not change.
fn check_claimed_paths(claims: &[String], handed_in: &HandedIn<'_>) -> Result<(), Rejection> {
    let ChangedPaths { own, maybe_own } = &handed_in.changed;
    let mut claimed: BTreeSet<String> = claims.iter().map(|claim| path_in(claim, handed_in)).collect();
    claimed.retain(|path| handed_in.root.join(path) != handed_in.file);
    let is_true = claimed.iter().all(|claim| own.iter().chain(maybe_own).any(|path| covers(claim, path)));
    let is_whole = own.iter().all(|path| claimed.iter().any(|claim| covers(claim, path)));
    if is_true && is_whole {
        return Ok(());
    }
    let or_nothing = |words: String| if words.is_empty() { "nothing".into() } else { words };
    let (said, shown) = (or_nothing(text::one_line(&text::list(&claimed), 2_000)), or_nothing(text::list(own)));
    Err(Rejection {
        reason: Token::ClaimMismatch,
        faults: vec![Fault::new(format!("`changed` lists {said}, but git shows {shown}"))],
        keys: serde_json::json!({"claimed": claimed, "actual": own}),
    })
}

/// The path that a claim names. A remark may follow it, as in `src/a.rs (new)`.
fn path_in(claim: &str, HandedIn { root, changed, .. }: &HandedIn<'_>) -> String {
    let mut path = claim.strip_prefix(&format!("{}/", root.display())).unwrap_or(claim).trim_start_matches("./");
    if changed.own.iter().chain(&changed.maybe_own).any(|real| real.to_string() == path) {
        return path.into();
    }
    for mark in [" (", " — ", " - ", ": "] {
        path = path.split(mark).next().unwrap_or(path);
    }
    path.trim_matches('`').into()
}

/// A claim that ends in `/` covers all under that folder.
fn covers(claim: &str, path: &RepoPath) -> bool {
    let path = path.to_string();
    let Some(rest) = path.strip_prefix(claim.trim_end_matches('/')) else { return false };
    rest.is_empty() || rest.starts_with('/') && claim.ends_with('/')
}
