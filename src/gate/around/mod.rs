//! Harm around the worktree, which no snapshot's trees hold.
//!
//! The owner may have done the same on purpose, so none of it is a violation. Each warning names the thing and the way back.

mod base;
mod commits;
mod losses;
mod settings;

pub use base::base_far_behind;
pub use commits::large_files;

use super::write::Inspection;
use crate::{
    base::{Oid, Result, text},
    git::Repo,
    kernel::{CheckoutId, Delegation, Turn},
};

/// A warning that goes on record, so that the report shows it.
#[derive(Clone, PartialEq)]
pub struct Warning {
    pub text: String,
    /// A commit that the way back needs, and that no ref may hold any more.
    pub keeps: Option<Oid>,
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        Self { text, keeps: None }
    }
}

/// All that `inspection` of the checkout `id` shows beside its verdict. `turn` is the one that it was made for.
pub fn warnings(
    repo: &Repo,
    delegation: &Delegation,
    id: &CheckoutId,
    turn: Option<&Turn>,
    inspection: &Inspection,
) -> Result<Vec<Warning>> {
    const SHOWN: usize = 50;
    let Inspection { before, now, .. } = inspection;
    let mut all = large_files(now);
    all.extend(commits::unfit_entries(repo, delegation, inspection)?);

    let when = match turn {
        Some(turn) if !delegation.is_shared() => format!("During the {}'s turn", turn.id.role),
        _ if delegation.is_shared() && delegation.open_turns_in(id).next().is_some() => {
            "While members were at work".into()
        }
        // What happens between turns is the owner's business.
        _ => return Ok(all),
    };
    // A run that an earlier release began has no surroundings in its snapshots.
    let Some(around) = before.surroundings().zip(now.surroundings()) else { return Ok(all) };
    let mut happened = settings::changed_settings(around);
    happened.extend(settings::changed_hooks(repo, around));
    happened.extend(losses::stash_entries(around));
    happened.extend(losses::worktrees(repo, around)?);
    happened.extend(losses::branches(repo, (before, now), around)?);
    happened.extend(base::unpublished_commits(repo, delegation, before, now)?);

    let more = happened.len().saturating_sub(SHOWN);
    happened.truncate(SHOWN);
    if more > 0 {
        happened.push(format!("{} more changed or went.", text::count(more, "thing")).into());
    }
    all.extend(happened.into_iter().map(|it| Warning { text: format!("{when}, {}", it.text), ..it }));
    Ok(all)
}

fn short_name(branch: &str) -> &str {
    branch.strip_prefix("refs/heads/").or(branch.strip_prefix("refs/remotes/")).unwrap_or(branch)
}
