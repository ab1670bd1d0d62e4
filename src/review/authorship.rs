//! Whether a reviewer's session wrote any of the change that it judged, in any role of any delegation.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    Review,
    fingerprint::{self, ReviewedCommits},
    history::{History, Records},
};
use crate::{
    base::{Artifact, Oid, Result},
    kernel::{Delegation, Turn, Violation, ViolationStatus},
    parse::fingerprint::{FileFingerprint, Fingerprint},
};

pub fn made_any(turn: &Turn, commits: &BTreeSet<Oid>) -> bool {
    turn.commits().iter().any(|commit| commits.contains(commit))
}

pub fn wrote_any(history: &History, commits: &BTreeSet<Oid>) -> bool {
    history.state.turns.iter().any(|turn| made_any(turn, commits))
}

/// The first of the `related` delegations in which the reviewer wrote some of `commits`, or of the reviewed edits.
pub fn delegation_that_wrote<'a>(
    records: &mut Records<'_>,
    review: &Review,
    reviewed: &ReviewedCommits,
    commits: &BTreeSet<Oid>,
    related: &'a [Rc<History>],
) -> Result<Option<&'a History>> {
    for history in related {
        let state = &history.state;
        let is_own = history.place == review.history.place;
        for turn in state.turns.iter().filter(|turn| state.session_of(turn) == review.turn.session()) {
            // What a child writes after its review is not in the change that it reviewed.
            if turn.opened_at > review.at {
                continue;
            }
            if is_own && turn.id.writes() && turn.id.number < review.turn.id.number || made_any(turn, commits) {
                return Ok(Some(history));
            }
            for file in fingerprints(state, turn) {
                let written = records.tolerate(fingerprint::load(records.ledger, &history.place, file))?;
                let began_inside = commits.contains(&turn.start.head);
                if written.is_none_or(|written| overlaps(&written, &reviewed.fingerprint, began_inside)) {
                    return Ok(Some(history));
                }
            }
        }
    }
    Ok(None)
}

/// What the turn wrote, and what it was not allowed to write and no ruling has reverted.
fn fingerprints<'a>(state: &'a Delegation, turn: &'a Turn) -> impl Iterator<Item = &'a Artifact> {
    let is_suspect = |violation: &&Violation| {
        let is_among = turn.intent.member.as_ref().is_some_and(|member| violation.details.members.contains(member));
        (violation.turn == turn.id || is_among || violation.details.other_turns.contains(&turn.id.number))
            && violation.status != ViolationStatus::Reverted
    };
    state.violations.iter().filter(is_suspect).map(|violation| &violation.details.fingerprint).chain(turn.wrote())
}

/// Whether any of what was `written` may be in the `reviewed` change. A writer that `began_inside` that change's commits
/// cannot have had its work in their base.
fn overlaps(written: &Fingerprint, reviewed: &Fingerprint, began_inside: bool) -> bool {
    let reviewed = BTreeMap::from_iter(reviewed.files.iter().map(|file| (&file.path, file)));
    written
        .files
        .iter()
        .any(|ours| reviewed.get(&ours.path).is_some_and(|theirs| began_inside || shares_work(ours, theirs)))
}

/// Two changes to one file that begin alike, end alike or have an edit in common.
fn shares_work(one: &FileFingerprint, other: &FileFingerprint) -> bool {
    let mut telling = one.hunks.iter().filter(|hunk| !hunk.is_trivial());
    one.old == other.old
        || one.new == other.new
        || telling.any(|hunk| other.hunks.iter().any(|it| it.is_same_edit(hunk)))
}
