//! For each line of a file: who wrote it, and how it was reviewed.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use serde::{Serialize, Serializer};

use super::{Reply, report::no_ledger};
use crate::{
    base::{Error, Oid, Result},
    gate::coverage::{Origin, Tracer},
    git::Repo,
    ledger::{Key, Ledger},
};

#[derive(clap::Args)]
pub struct Request {
    /// A tracked file, as it is in the worktree
    file: PathBuf,
    /// Only these lines, in any form that `git blame -L` takes
    #[arg(short = 'L', value_name = "A,B")]
    lines: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blame {
    pub lines: Vec<Line>,
    pub identity_provenance: &'static str,
}

#[derive(Serialize)]
pub struct Line {
    pub line: usize,
    /// None for a line that is not committed yet.
    pub commit: Option<Oid>,
    #[serde(flatten, serialize_with = "in_place")]
    pub origin: Arc<Origin>,
    pub text: String,
}

fn in_place<S: Serializer>(origin: &Arc<Origin>, to: S) -> Result<S::Ok, S::Error> {
    Origin::serialize(origin, to)
}

type Origins = BTreeMap<Oid, Arc<Origin>>;

pub fn run(Request { file, lines }: &Request) -> Result<Reply<Blame>> {
    let repo = Repo::discover()?;
    let (ledger, lines) = (Ledger::open(&repo)?, repo.blame(file, lines)?);
    let mut commits = BTreeSet::from_iter(lines.iter().filter_map(|line| line.commit));
    let mut warnings = Vec::from_iter(no_ledger(ledger)?);
    // Git gives all older lines to the commit at which history is cut.
    if repo.is_shallow() && commits.extract_if(.., |commit| repo.is_cut_at(*commit)).count() > 0 {
        warnings.push("This clone is shallow, so older lines are ?. `git fetch --unshallow` gets the rest.".into());
    }
    let commits = Vec::from_iter(commits);
    let (mut origins, mut unreadable) = (Origins::new(), BTreeSet::new());
    for traced in ledger.in_shares(&commits, by_id)? {
        let (found, failures) = traced?;
        origins.extend(found);
        unreadable.extend(failures.iter().map(Error::to_string));
    }
    origins.extend(squashes(ledger, commits.iter().filter(|commit| !origins.contains_key(commit)))?);
    warnings.extend(unreadable);

    let unknown = Arc::default();
    let lines = lines.into_iter().map(|blamed| Line {
        line: blamed.number,
        commit: blamed.commit,
        origin: Arc::clone(blamed.commit.and_then(|commit| origins.get(&commit)).unwrap_or(&unknown)),
        text: blamed.text,
    });
    Ok(Reply { warnings, ..Reply::plain(Blame { lines: lines.collect(), identity_provenance: "host-attested" }) })
}

fn by_id(ledger: Ledger<'_>, commits: &[Oid]) -> Result<(Origins, Vec<Error>)> {
    let (mut tracer, mut origins) = (Tracer::new(ledger)?, Origins::new());
    for &commit in commits {
        origins.extend(tracer.by_id(commit)?.map(|origin| (commit, Arc::new(origin))));
    }
    Ok((origins, tracer.unreadable()))
}

/// Comparing by content costs more than blaming does, so it is done for the newest commits only.
fn squashes<'a>(ledger: Ledger<'_>, unknown: impl Iterator<Item = &'a Oid>) -> Result<Origins> {
    const COMMITS: usize = 16;
    const FILES: usize = 200;
    let (repo, mut origins) = (ledger.repo, Origins::new());
    if !ledger.has(Key::CHANGES)? {
        return Ok(origins);
    }
    let mut newest = unknown.map(|commit| Ok((repo.header(*commit)?, *commit))).collect::<Result<Vec<_>>>()?;
    newest.sort_by_key(|(header, _)| std::cmp::Reverse(header.seconds));
    let mut tracer = Tracer::new(ledger)?;
    for (header, commit) in newest.into_iter().take(COMMITS) {
        let [parent] = header.parents[..] else { continue };
        if repo.changes(repo.tree_of(parent)?, repo.tree_of(commit)?)?.len() <= FILES {
            origins.extend(tracer.by_content(commit)?.map(|origin| (commit, Arc::new(origin))));
        }
    }
    Ok(origins)
}
