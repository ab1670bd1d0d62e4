//! Whether the default branch's policy file can be read. If it cannot, no delegation starts from that branch.

use super::{Check, Topic};
use crate::{
    base::{PROGRAM, Result},
    git::Repo,
    policy::Policy,
    review::base,
};

pub fn checks(repo: &Repo) -> Vec<Check> {
    let none = format!("The default branch has none. `{PROGRAM} init --policy` writes a starter.");
    Topic::Policy.conclude(&none, on_default_branch(repo))
}

/// Its local and its remote name may stand at different commits.
fn on_default_branch(repo: &Repo) -> Result<Vec<Check>> {
    let (topic, mut checks, mut seen) = (Topic::Policy, Vec::new(), None);
    for name in base::default_branches(repo, "")? {
        let Some(tip) = repo.tip(&name)?.filter(|tip| seen != Some(*tip)) else { continue };
        seen = Some(tip);
        match Policy::at(repo, tip) {
            Ok(None) => {}
            Ok(Some(_)) => checks.push(topic.ok(format!("The one on {name} is valid."))),
            Err(fault) => checks.push(Check { detail: format!("On {name}, {}", fault.detail), ..topic.failed(&fault) }),
        }
    }
    Ok(checks)
}
