//! Where a finding stands in the range's last commit. Its line is that of the code that was reviewed, which may have moved.

use similar::DiffOp;

use crate::{
    base::{Entry, Oid, RepoPath},
    kernel::Observation,
    ledger::{Ledger, Place},
    parse::{fingerprint::Text, line_diff},
    review::{
        CommitRange,
        fingerprint::{ReviewedCommits, content},
    },
    view::{report::FindingRow, sarif::Spot},
};

/// None unless the finding names a file that the last commit has.
pub fn spot(ledger: Ledger<'_>, range: CommitRange, row: &FindingRow) -> Option<Spot> {
    let seen = &row.finding.observation;
    let path = seen.path.clone()?;
    let file = file_at(ledger, range.to, &path).filter(|entry| entry.is_blob())?;
    let line = line_now(ledger, seen, reviewed_file(ledger, range, row, &path), file);
    Some(Spot { path, line })
}

fn file_at(ledger: Ledger<'_>, commit: Oid, path: &RepoPath) -> Option<Entry> {
    ledger.repo.entry(ledger.repo.tree_of(commit).ok()?, path.as_bytes()).ok()?
}

/// The file as the reviewer had it. Its fingerprint names it even where the commit is gone.
fn reviewed_file(ledger: Ledger<'_>, range: CommitRange, row: &FindingRow, path: &RepoPath) -> Option<Entry> {
    let source = row.finding.source(&row.delegation_id);
    let place: Place = ledger.find(&source.delegation_id).ok()??;
    let state = ledger.history(&place).ok()?;
    let publication = state.turn(source.turn?)?.publication()?;
    let Some((change, (head, _))) = publication.reviewed() else {
        return file_at(ledger, publication.snapshot.head, path);
    };
    if ledger.repo.has(head) {
        return file_at(ledger, head, path);
    }
    let changed = ReviewedCommits::load(ledger, &place, change).ok()?.changes().find(|change| change.path == *path);
    changed.map_or_else(|| file_at(ledger, range.from, path), |change| change.new)
}

/// By the diff from the reviewed file, or else by the quote. None where neither tells.
fn line_now(ledger: Ledger<'_>, seen: &Observation, reviewed: Option<Entry>, file: Entry) -> Option<usize> {
    let bytes = content(ledger.repo, Some(file)).ok()??;
    let now = Text::new(&bytes)?;
    let by_diff = || {
        let at = usize::try_from(seen.line.filter(|_| seen.located != Some(false))?).ok()?.checked_sub(1)?;
        let bytes = content(ledger.repo, Some(reviewed?)).ok()??;
        let ops = line_diff::edits(Text::new(&bytes)?.lines(), now.lines(), None);
        match *ops.iter().find(|op| op.old_range().contains(&at))? {
            DiffOp::Equal { old_index, new_index, .. } => Some(new_index + at - old_index),
            DiffOp::Replace { new_index, .. } => Some(new_index),
            _ => None,
        }
    };
    let by_quote = || {
        let quote = seen.quote.as_deref()?.trim_matches('`').trim();
        let holds_it = |at: &usize| !quote.is_empty() && String::from_utf8_lossy(now.lines()[*at]).contains(quote);
        match Vec::from_iter((0..now.lines().len()).filter(holds_it))[..] {
            [only] => Some(only),
            _ => None,
        }
    };
    by_diff().or_else(by_quote).map(|at| at + 1)
}
