//! The edits of a change that are in none of the diffs that its reviewers were shown.
//!
//! - One commit adds a line, the next removes it, and a third adds it again. A review of the first two and a review of
//!   the last two take in every commit, and neither diff has that line.
//! - The base drops some lines, and a conflict's resolution keeps them. They are no edit of the approved version, and
//!   none of the resolution.
//! - The lower branch of a stack removes a line, and the upper puts it back. The diff of both does not have it.

use std::collections::BTreeMap;

use super::fingerprint;
use crate::{
    base::{Oid, RepoPath, Result},
    git::Repo,
    parse::fingerprint::{Text, Weight},
};

/// The change from one commit to another.
pub type Span = (Oid, Oid);

/// Such edits, by file.
pub struct Unseen(BTreeMap<RepoPath, Edits>);

impl Unseen {
    pub fn of(repo: &Repo, whole: Span, seen: &[Span]) -> Result<Self> {
        let mut files = BTreeMap::new();
        for change in repo.changes(repo.tree_of(whole.0)?, repo.tree_of(whole.1)?)? {
            let mut unseen = edits(repo, &change.path, whole)?;
            for span in seen {
                let shown = edits(repo, &change.path, *span)?;
                unseen.retain(|line, count| !has_edit(&shown, line, *count));
            }
            if !unseen.is_empty() {
                files.insert(change.path, unseen);
            }
        }
        Ok(Self(files))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one adds a line that says more than a brace or an `else`.
    pub fn adds_a_line(&self) -> bool {
        self.0.values().flatten().any(|(line, count)| *count > 0 && Weight::of(&[line]) == Weight::Telling)
    }

    /// The last of `commits` to make one of these edits, and its file.
    pub fn last_made(&self, repo: &Repo, commits: &[Oid]) -> Result<Option<(Oid, RepoPath)>> {
        for (path, unseen) in &self.0 {
            for commit in commits.iter().rev() {
                let Some(&parent) = repo.header(*commit)?.parents.first() else { continue };
                let own = edits(repo, path, (parent, *commit))?;
                if unseen.iter().any(|(line, count)| has_edit(&own, line, *count)) {
                    return Ok(Some((*commit, path.clone())));
                }
            }
        }
        Ok(None)
    }
}

/// How many more times each line stands in a file than before, where that has changed.
type Edits = BTreeMap<Vec<u8>, isize>;

fn has_edit(edits: &Edits, line: &[u8], count: isize) -> bool {
    edits.get(line).is_some_and(|own| own.signum() == count.signum())
}

/// A file's mode counts as one line, and so does all of a file that is not text.
fn edits(repo: &Repo, path: &RepoPath, (from, to): Span) -> Result<Edits> {
    let mut edits = Edits::new();
    for (commit, sign) in [(from, -1), (to, 1)] {
        let Some(entry) = repo.entry(repo.tree_of(commit)?, path.as_bytes())? else { continue };
        let (content, mode) = (fingerprint::content(repo, Some(entry))?, format!("\0{}", entry.mode));
        let text = content.as_deref().and_then(Text::new);
        let lines = text.map_or(vec![entry.id.as_bytes()], |text| text.lines().to_vec());
        for line in lines.into_iter().chain([mode.as_bytes()]) {
            *edits.entry(line.to_vec()).or_default() += sign;
        }
    }
    edits.retain(|_, count| *count != 0);
    Ok(edits)
}
