//! Whether events are signed by a key that the verifier's own git trusts.

use std::{collections::BTreeMap, io::Write, path::Path};

use super::Subject;
use crate::{
    base::{Error, IoContext, Next, RepoPath, Result, Token},
    git::{Repo, Signature},
    ledger::{LEDGER_REF, Ledger, Place},
};

/// One fault for each delegation whose first so many events are not all signed by a trusted key.
pub fn unsigned(ledger: Ledger<'_>, subject: &Subject, grounds: &BTreeMap<Place, u64>) -> Result<Vec<String>> {
    let Some(commits) = ledger.recording_commits(grounds)? else {
        let fetch = ["fetch", "--unshallow", &subject.remote, LEDGER_REF].map(String::from);
        return Err(Error::new(
            Token::HistoryIncomplete,
            "the ledger's history is cut short, and the signatures are in it",
        )
        .then(Next::git(&fetch, "This fetches it.")));
    };
    let signers = signers_before(ledger.repo, subject)?;
    let all = Vec::from_iter(commits.values().flatten().copied());
    let signatures = ledger.repo.signatures(&all, signers.as_ref().map(|file| file.path()))?;
    let fault = |(place, last): (&Place, &u64)| {
        (1..=*last).find_map(|seq| {
            let found = commits.get(&(place.clone(), seq)).into_iter().flatten().map(|commit| signatures[commit]);
            let best = found.reduce(|best, other| if other == Signature::Trusted { other } else { best });
            let best = best.unwrap_or(Signature::Missing);
            (best != Signature::Trusted).then(|| format!("event {seq} of delegation {} is {best}", place.id))
        })
    };
    Ok(grounds.iter().filter_map(fault).collect())
}

/// A list of signers that is kept in the repository counts as the base has it, so that a range cannot vouch for itself.
fn signers_before(repo: &Repo, subject: &Subject) -> Result<Option<tempfile::NamedTempFile>> {
    let (Some(file), Ok(root)) = (repo.allowed_signers()?, repo.root()) else { return Ok(None) };
    // The range may have put a symlink anywhere on the way, so the way is followed only as far as the worktree.
    let entrance = file.ancestors().filter(|above| above.canonicalize().is_ok_and(|real| real == root)).last();
    let real = file.canonicalize().unwrap_or_default();
    let ways = [entrance.and_then(|above| file.strip_prefix(above).ok()), real.strip_prefix(root).ok()];
    let [before, after] = [repo.tree_of(subject.from)?, repo.tree_of(subject.to)?];
    for path in ways.into_iter().flatten().map(in_repository) {
        let mut steps = std::iter::successors(Some(path.clone()), RepoPath::parent);
        let is_ranges = steps.any(|step| {
            repo.entry(after, step.as_bytes())
                .map_or(true, |entry| entry.is_some_and(|it| it.mode != crate::base::Mode::Tree))
        });
        let trusted = match repo.entry(before, path.as_bytes())?.filter(|entry| entry.is_blob()) {
            Some(entry) => repo.blob(entry.id)?,
            None if is_ranges => Vec::new(),
            None => continue,
        };
        let copy = tempfile::NamedTempFile::new().and_then(|mut copy| copy.write_all(&trusted).map(|()| copy));
        return copy.map(Some).cannot("write in", &std::env::temp_dir());
    }
    Ok(None)
}

fn in_repository(path: &Path) -> RepoPath {
    let parts: Vec<_> = path.iter().filter(|part| *part != ".").map(|part| part.as_encoded_bytes()).collect();
    RepoPath::new(parts.join(&b'/'))
}
