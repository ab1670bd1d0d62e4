//! Giving each lane its worktree, and taking that away again once the lane is closed.
//!
//! What should exist is read from the ledger each time, so a command that was killed half way is finished by the next.

use std::{collections::BTreeSet, path::PathBuf};

use super::{Context, Writing, blocks, checkout, integrate, record_locked};
use crate::{
    base::{Oid, RepoPath, Result, Snapshot},
    gate::write,
    git::{Repo, WriteLock},
    kernel::{Checkout, CheckoutId, Delegation, Fact, LinkedWorktree, NewLane, OpenedLane},
    ledger::{self, Draft, Frame, Pins},
};

/// The folder that holds the worktrees of a delegation's lanes.
pub struct Lanes(PathBuf);

impl Lanes {
    pub fn of(context: &Context) -> Result<Self> {
        Ok(Self(Frame::worktrees(&context.repo.main_root()?)))
    }

    /// Where that checkout's worktree is, or would be. None for the main checkout.
    fn root_of(&self, checkout: &Checkout) -> Option<PathBuf> {
        checkout.linked_worktree.as_ref().map(|linked| self.0.join(linked.folder_name()))
    }

    fn has(&self, checkout: &Checkout) -> bool {
        self.root_of(checkout).is_some_and(|root| root.exists())
    }

    /// Opens the next lane that is due, and returns it.
    pub fn open_next(&self, context: &mut Context) -> Result<Option<NewLane>> {
        if self.wanted(&context.state).is_none() {
            return Ok(None);
        }
        self.remove_closed(context)?;
        record_locked(context, &Writing::default(), |context, draft, lock| {
            blocks::require_uncontested(&context.state)?;
            let Some(lane) = self.wanted(&context.state) else { return Ok(None) };
            let opened = self.open(context, draft, lock, lane.clone())?;
            draft.pins.snapshot(&opened.snapshot);
            draft.record(Fact::LaneOpened(Box::new(opened)));
            Ok(Some(lane))
        })
    }

    /// One whose worktree somebody has deleted, or else the one that the protocol asks for.
    fn wanted(&self, state: &Delegation) -> Option<NewLane> {
        if state.ending.is_some() {
            return None;
        }
        let is_in_use = |lane: &Checkout| state.turns_at_work().any(|turn| turn.checkout() == lane.id);
        match state.open_lanes().find(|lane| !is_in_use(lane) && !self.has(lane)) {
            Some(lane) => Some(NewLane { name: lane.lane()?.clone(), tasks: lane.tasks.clone() }),
            None => state.protocol.lane_to_open(state),
        }
    }

    fn open(&self, context: &Context, draft: &mut Draft, lock: &WriteLock, lane: NewLane) -> Result<OpenedLane> {
        let (state, repo) = (&context.state, &context.repo);
        let main_head = state.main.baseline.head;
        let mut worktree = LinkedWorktree { start: main_head, ..checkout::name_linked(context, &lane.name)? };
        let Ok(earlier) = state.checkout(&CheckoutId::Linked(lane.name.clone())) else {
            let snapshot = checkout::add_linked(context, &mut worktree, main_head, lock)?;
            return Ok(OpenedLane { lane, worktree, snapshot });
        };

        let (left, tip) = (&earlier.baseline, repo.tip(&worktree.branch_ref())?);
        if let Some(tip) = tip {
            draft.pins.commit(tip);
            repo.update_refs(lock, &[draft.pins.updates(repo, &state.id)?])?;
        }
        let uncommitted = uncommitted_in(repo, left)?;
        let head = match earlier.is_dropped {
            // The owner may have added to a branch that was set aside.
            true => up_to_date(context, &worktree, tip.unwrap_or(left.head), left, &uncommitted)?,
            false => left.head,
        };
        worktree.start = repo.merge_base(head, main_head)?.unwrap_or(main_head);
        if let Some(root) = self.root_of(earlier).filter(|root| !root.exists()) {
            // Git may still list a worktree whose folder is gone. If it does not, there is nothing to forget.
            let _ = repo.discard_worktree(lock, &root);
        }
        checkout::add_linked(context, &mut worktree, head, lock)?;
        let there = checkout::open_linked(context, &worktree)?;
        put_back(context, &there, left, uncommitted)?;
        let snapshot = checkout::fresh_snapshot(context, &there)?;
        Ok(OpenedLane { lane, worktree, snapshot })
    }

    /// Removes the worktree of each closed lane, and its branch unless that has commits which the main checkout lacks.
    pub fn remove_closed(&self, context: &Context) -> Result<()> {
        let is_left = |lane: &&Checkout| lane.lane().is_some() && lane.is_dropped && self.has(lane);
        if !context.state.linked.iter().any(|lane| is_left(&lane)) {
            return Ok(());
        }
        let (repo, lock) = (&context.repo, ledger::lock(&context.repo)?);
        let state = context.ledger()?.state(&context.place)?;
        for lane in state.linked.iter().filter(is_left) {
            let (Some(linked), Some(root)) = (&lane.linked_worktree, self.root_of(lane)) else { continue };
            keep_late_changes(context, &lock, lane, linked)?;
            // The folder goes last, since it is the sign that something is left to do.
            if let Some(tip) = repo.tip(&linked.branch_ref())?
                && repo.is_ancestor(tip, state.main.baseline.head)?
            {
                repo.delete_branch(&linked.branch, tip)?;
            }
            if let Err(cause) = repo.discard_worktree(&lock, &root) {
                context
                    .warn(format!("The worktree {} is no longer needed, and is still there: {cause}", root.display()));
            }
        }
        Ok(())
    }
}

/// None of a merge that was half done, whose files would hold markers.
fn uncommitted_in(repo: &Repo, left: &Snapshot) -> Result<BTreeSet<RepoPath>> {
    if repo.load_capture(left)?.operation().is_some() {
        return Ok(BTreeSet::new());
    }
    Ok(repo.changes(left.head_tree, left.tree)?.into_iter().map(|change| change.path).collect())
}

/// `tip` with what the main checkout has gained meanwhile, unless that conflicts with the lane's work.
fn up_to_date(
    context: &Context,
    worktree: &LinkedWorktree,
    tip: Oid,
    left: &Snapshot,
    uncommitted: &BTreeSet<RepoPath>,
) -> Result<Oid> {
    let (repo, main) = (&context.repo, &context.state.main.baseline);
    let subject = format!("Merge {} into {}", main.branch_name(), worktree.branch);
    let Ok(merged) = integrate::merge(repo, tip, main.head, &subject)? else { return Ok(tip) };
    let changes = repo.changes(left.head_tree, repo.tree_of(merged)?)?;
    Ok(if changes.iter().any(|change| uncommitted.contains(&change.path)) { tip } else { merged })
}

/// Writes the files that were `left` uncommitted, but for any that a commit has changed since.
fn put_back(context: &Context, there: &Repo, left: &Snapshot, mut paths: BTreeSet<RepoPath>) -> Result<()> {
    let head = there.head()?;
    for change in there.changes(left.head_tree, there.tree_of(head)?)? {
        paths.remove(&change.path);
    }
    if paths.is_empty() {
        return Ok(());
    }
    let mut target = there.load_capture(left)?;
    target.snapshot.head = head;
    let (options, attic) = (write::snapshot_options(&context.state.policy), context.frame()?.path("set-aside"));
    there.restore(&target, Some(&paths), &options, &attic, &mut |_| Ok(())).map(drop)
}

/// Whatever is in the worktree beyond its branch gets a ref before the worktree goes.
fn keep_late_changes(context: &Context, lock: &WriteLock, lane: &Checkout, linked: &LinkedWorktree) -> Result<()> {
    let (state, repo) = (&context.state, &context.repo);
    let (mut pins, mut kept) = (Pins::default(), None);
    if let Ok(there) = checkout::open_linked(context, linked) {
        let now = write::observe(&there, &state.policy, &lane.baseline)?.1.snapshot;
        if now.is_dirty() || now.head != lane.baseline.head {
            kept = Some(pins.quarantine(&state.id, &now));
        }
    }
    let Some(kept) = kept else { return Ok(()) };
    repo.update_refs(lock, &[pins.updates(repo, &state.id)?])?;
    context.warn(format!("The files that were in the worktree of {} are kept as {kept}.", linked.branch));
    Ok(())
}
