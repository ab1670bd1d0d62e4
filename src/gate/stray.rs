//! A change that was not allowed, and how to recognise it later.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    base::{Change, Entry, Mode, Oid, RepoPath, Result, Snapshot},
    git::{Commit, Repo},
    kernel::{Delegation, Violation},
    ledger::{Ledger, Place},
    parse::fingerprint::{FileFingerprint, Fingerprint, Text},
    review::fingerprint::{self, content, file_fingerprint},
};

/// What the write gate found that nobody at work was allowed to do.
pub struct StrayChange {
    /// Clauses in the past tense.
    pub actions: Vec<String>,
    pub commits: Vec<Oid>,
    pub scope_only: bool,
    pub file: ViolationFile,
}

/// A violation's file in the ledger.
#[derive(Serialize, Deserialize)]
pub struct ViolationFile {
    pub paths: BTreeSet<RepoPath>,
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
}

impl ViolationFile {
    pub fn load(ledger: Ledger<'_>, delegation: &Delegation, violation: &Violation) -> Result<Self> {
        fingerprint::load(ledger, &Place::of(delegation), &violation.details.fingerprint)
    }
}

impl StrayChange {
    /// Fingerprints what is new at `paths`, in the files, the index or `commits`, which are some of `all` the role's.
    ///
    /// Content that was in the baseline, or in another's commit that was checked out or merged, is not the
    /// role's: refusing it at the push gate would accuse its real author.
    pub(super) fn new(
        repo: &Repo,
        start: &Snapshot,
        now: &Snapshot,
        paths: BTreeSet<RepoPath>,
        commits: &[Commit],
        all: &[Commit],
        actions: Vec<String>,
    ) -> Result<Self> {
        let mut base = now.head;
        while let Some(parent) = all.iter().find(|commit| commit.id == base).and_then(|commit| commit.parents.first()) {
            base = *parent;
        }
        let mut known_trees = vec![start.tree, start.index_tree, start.head_tree];
        let merged = all.iter().flat_map(|commit| commit.parents.iter().skip(1).copied());
        for id in [base].into_iter().chain(merged) {
            if !all.iter().any(|own| own.id == id) {
                known_trees.push(repo.tree_of(id)?);
            }
        }

        let mut files = Vec::new();
        for path in &paths {
            let at = |tree: Oid| {
                repo.entry(tree, path.as_bytes()).map(|entry| entry.filter(|entry| entry.mode != Mode::Tree))
            };
            let known = known_trees.iter().map(|tree| at(*tree)).collect::<Result<Vec<_>>>()?;
            let committed = commits.iter().flat_map(|commit| commit.change_at(path)).map(|change| change.new);
            let versions: BTreeSet<Option<Entry>> = committed.chain([at(now.tree)?, at(now.index_tree)?]).collect();
            for new in versions.into_iter().filter(|version| !known.contains(version)) {
                let mut file = file_fingerprint(repo, Change { path: path.clone(), old: known[0], new })?;
                for other in BTreeSet::from_iter(&known[1..]) {
                    if *other != known[0] {
                        count_known_lines(&mut file, content(repo, *other)?);
                    }
                }
                files.push(file);
            }
        }
        let file = ViolationFile { paths, fingerprint: Fingerprint::new(files) };
        Ok(Self { actions, commits: commits.iter().map(|commit| commit.id).collect(), scope_only: false, file })
    }
}

/// Raises each hunk's count of how often its lines were there already, to what another known version of the file has.
fn count_known_lines(file: &mut FileFingerprint, version: Option<Vec<u8>>) {
    let Some(text) = version.as_deref().and_then(Text::new) else { return };
    for hunk in &mut file.hunks {
        if let Some(added) = &hunk.added {
            hunk.had = hunk.had.max(text.count(added));
        }
    }
}
