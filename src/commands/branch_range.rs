//! The range that a command is about when the user names none.

use crate::{base::Result, git::Repo, kernel::Base, ledger::Ledger, review::base};

/// What HEAD will be merged into: the base of this branch's latest delegation here, or else the default branch.
pub fn default_base(repo: &Repo) -> Result<Option<String>> {
    let (ledger, branch) = (Ledger::open(repo)?, repo.symbolic_ref("HEAD")?);
    let latest = ledger.latest_here()?.map(|place| ledger.state(&place)).transpose()?;
    let recorded = latest.filter(|state| state.main.baseline.branch == branch).map(|state| state.binding.base);
    let own = branch.as_deref().unwrap_or_default().trim_start_matches("refs/heads/");
    Ok(match (recorded, base::default_branches(repo, own)?.into_iter().next()) {
        (Some(Base::Ref(name)), _) if repo.tip(&name)?.is_some() => Some(name),
        (Some(Base::Commit(commit)), None) => Some(commit.to_string()),
        (_, default) => default,
    })
}
