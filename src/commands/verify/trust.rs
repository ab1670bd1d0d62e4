//! Whether events are signed by a key that the verifier's own git trusts.

use std::{collections::BTreeMap, io::Write, path::Path};

use super::CommitRange;
use crate::{
    base::{Error, IoContext, Mode, RepoPath, Result, Token},
    git::{Repo, Signature},
    ledger::{Ledger, Place},
    os::RealPath,
    parse::fault_list,
    review::{Approval, person},
};

/// A trusted key must have signed each delegation's events, up to the last that `approvals` or `evidence` name.
pub fn require_signed(
    ledger: Ledger<'_>,
    range: &CommitRange,
    approvals: &[&Approval],
    mut evidence: BTreeMap<Place, u64>,
) -> Result<()> {
    for (place, seq) in approvals.iter().flat_map(|approval| &approval.evidence) {
        let last = evidence.entry(place.clone()).or_default();
        *last = *seq.max(last);
    }
    let Some(commits) = ledger.recording_commits(&evidence)? else {
        return Err(person::signatures_cut_off(ledger.repo));
    };
    let signers = signers_before(ledger.repo, range)?;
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
    let faults: Vec<_> = evidence.iter().filter_map(fault).collect();
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::new(Token::SignatureMissing, fault_list(faults)).hint(
        "Trust the key in gpg.ssh.allowedSignersFile or in gpg. Events that were not signed cannot be signed later: \
         set delta.sign, and do that work again.",
    ))
}

/// A list of signers that is kept in the repository counts as the base has it, so that a range cannot vouch for itself.
fn signers_before(repo: &Repo, range: &CommitRange) -> Result<Option<tempfile::NamedTempFile>> {
    let (Some(file), Ok(root)) = (repo.allowed_signers()?, repo.root()) else { return Ok(None) };
    // The range may have put a symlink anywhere on the way, so the way is followed only as far as the worktree.
    let worktree = file.ancestors().filter(|above| above.real_path().is_ok_and(|real| real == root)).last();
    let real = file.real_path().unwrap_or_default();
    let paths = [worktree.and_then(|above| file.strip_prefix(above).ok()), real.strip_prefix(root).ok()];
    let [before, after] = [repo.tree_of(range.from)?, repo.tree_of(range.to)?];
    for path in paths.into_iter().flatten().map(in_repository) {
        let is_from_range = path.ancestors().any(|step| {
            repo.entry(after, step.as_bytes()).map_or(true, |entry| entry.is_some_and(|it| it.mode != Mode::Tree))
        });
        let trusted = match repo.entry(before, path.as_bytes())?.filter(|entry| entry.is_blob()) {
            Some(entry) => repo.blob(entry.id)?,
            None if is_from_range => Vec::new(),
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
