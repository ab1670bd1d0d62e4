//! `witness` with no open delegation, for a generator or a check that the policy lists.

use super::{
    Request, Witnessed,
    process::{self, Echo},
};
use crate::{
    base::{Result, Snapshot},
    commands::branch_range::default_base,
    engine::standalone,
    gate::write,
    git::Repo,
    kernel::{PinnedPolicy, Witness},
    ledger::{Frame, Ledger},
    policy::{self, Policy},
    protocol::standalone::Standalone,
    review::base,
    view::Reply,
};

/// None where the run is a delegation's, or of a command that the base's policy does not list.
pub fn run(request: &Request, echo: Echo) -> Result<Option<Reply<Witnessed>>> {
    let (repo, target) = (Repo::discover()?, &request.writing.target);
    let is_named = request.ticket.is_some() || target.delegation.is_some() || target.story.is_some();
    if is_named || request.with.is_some() || Ledger::open(&repo)?.open_here()?.is_some() || repo.tip("HEAD")?.is_none()
    {
        return Ok(None);
    }
    let base = base::commit(&repo, &default_base(&repo)?.unwrap_or("HEAD".into()), "the base")?;
    let Some(policy) = Policy::at(&repo, base)? else { return Ok(None) };
    let is_this = |listed: &String| Witness::is_command(&request.command, listed);
    let checks: Vec<String> = policy.commands().into_iter().filter(is_this).collect();
    let is_generator = policy.generators().iter().any(is_this);
    if !is_generator && checks.is_empty() {
        return Ok(None);
    }

    repo.require_writable()?;
    let start =
        standalone::first_event(&repo, "run", Box::new(Standalone { approval: None }), repo.head()?, repo.head()?)?;
    let (frame, unwritten) = (Frame::new(repo.root()?, &start.delegation_id), repo.reopen()?.dry_run());
    let options =
        write::snapshot_options(&PinnedPolicy { scratch: policy::scratch(&repo)?, ..PinnedPolicy::default() });
    let before = unwritten.capture(&options, None)?;
    let finished = process::run(&request.command, repo.root()?, echo, &[], &frame)?;
    let (after, Snapshot { head, tree, .. }) = (unwritten.capture(&options, Some(&before))?, before.snapshot.clone());
    let run = finished.witness(&request.command, head, tree).ending_on(after.snapshot.tree);
    let recorded = standalone::record_run(&repo, start, run.clone())?;

    let mut warnings = Vec::from_iter(recorded.warning);
    if before.snapshot.is_dirty() {
        warnings.push("The worktree had uncommitted files, so this run may speak for no commit. Commit or remove them, and run it again.".into());
    } else if is_generator && run.changed_tree && run.exit_code == 0 {
        warnings.push("Commit exactly what it has made, as one commit. That needs no review.".into());
    }
    let log_path = frame.path(run.log_path()).display().to_string();
    let witnessed =
        Witnessed { delegation_id: recorded.id, run, log_path, checks, recorded: true, expects_failure: false };
    Ok(Some(Reply { warnings, ..Reply::plain(witnessed) }))
}
