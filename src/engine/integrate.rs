//! Merging the work of a lane, or of a member with a worktree of its own, into the main checkout. The base is never touched.

use serde::Serialize;

use super::{Context, Gated, Writing, blocks, checkout, record_locked, writes};
use crate::{
    base::{Error, MemberName, Oid, RepoPath, Result, Snapshot, Timestamp, Token, text},
    git::{Repo, WriteLock},
    kernel::{Checkout, CheckoutId, Conflict, Fact},
    ledger::Draft,
};

/// What became of one lane's or member's work.
#[derive(Serialize)]
pub struct Integration {
    pub branch: String,
    pub tasks: Vec<String>,
    /// The main checkout's HEAD afterwards.
    pub head: Oid,
    /// With any, nothing was merged.
    pub conflicts: Vec<RepoPath>,
}

/// Those whose work has passed. One that a killed command has merged and not recorded comes first.
pub fn due(context: &Context) -> Result<Vec<MemberName>> {
    let (state, repo) = (&context.state, &context.repo);
    let mut due = Vec::new();
    for name in state.protocol.to_integrate(state).into_iter().filter(|_| state.ending.is_none()) {
        let source = state.checkout(&CheckoutId::Linked(name.clone()))?;
        // Nothing records the merge of a member's work, since the supervisor may make it too.
        if source.lane().is_none() && checkout::unmerged(context, source)?.is_none() {
            continue;
        }
        let is_merged = repo.is_ancestor(source.baseline.head, repo.head()?)?
            && !repo.is_ancestor(source.baseline.head, state.main.baseline.head)?;
        due.insert(if is_merged { 0 } else { due.len() }, name);
    }
    Ok(due)
}

/// None if another command has got there first.
pub fn integrate(context: &mut Context, name: &MemberName) -> Result<Option<Integration>> {
    record_locked(context, &Writing::default(), |context, draft, lock| {
        let (state, id) = (&context.state, CheckoutId::Linked(name.clone()));
        if !state.protocol.to_integrate(state).contains(name) {
            return Ok(None);
        }
        blocks::require_unblocked(context, &id)?;
        let source = state.checkout(&id)?;
        let branch = source.baseline.branch_name().to_owned();
        let tip = gated_tip(context, draft, lock, source)?;
        let done = |head, conflicts| Ok(Some(Integration { branch, tasks: source.tasks.clone(), head, conflicts }));

        let mut before = state.main.baseline.clone();
        if state.is_shared() || !is_merged_unrecorded(context, tip)? {
            before = writes::check_writes(context, draft, &CheckoutId::Main, &[])?;
            match merge(&context.repo, before.head, tip, &subject(source))? {
                Ok(merged) if merged == before.head => {}
                Ok(merged) => context.repo.fast_forward(lock, merged)?,
                Err(conflict) if state.is_shared() => {
                    return Err(for_the_supervisor(context, source, &conflict)?.into());
                }
                Err(conflict) => {
                    draft.pins.commit(conflict.attempt);
                    draft.record(Fact::LaneConflicted { lane: name.clone(), conflict: conflict.clone() });
                    return done(before.head, conflict.paths);
                }
            }
        }
        if state.is_shared() {
            return done(context.repo.head()?, Vec::new());
        }
        let snapshot = after_the_merge(context, draft, &before)?;
        draft.pins.snapshot(&snapshot);
        draft.record(Fact::LaneIntegrated { lane: name.clone(), snapshot: Box::new(snapshot.clone()) });
        done(snapshot.head, Vec::new())
    })
}

/// The commit that has both, which is `theirs` where that builds on `ours`. No ref moves.
pub(super) fn merge(repo: &Repo, ours: Oid, theirs: Oid, subject: &str) -> Result<Result<Oid, Conflict>> {
    if repo.is_ancestor(theirs, ours)? {
        return Ok(Ok(ours));
    }
    if repo.is_ancestor(ours, theirs)? {
        return Ok(Ok(theirs));
    }
    let merged = repo.merge_trees(ours, theirs)?;
    let message = format!("{subject}\n\n`git delta` made this merge. No hook was run.\n");
    let commit = repo.write_commit(merged.tree, &[ours, theirs], &message, Timestamp::now())?;
    repo.sync_objects()?;
    Ok(merged.conflicts.map_or(Ok(commit), |paths| Err(Conflict { with: ours, attempt: commit, paths })))
}

fn subject(source: &Checkout) -> String {
    match &source.tasks[..] {
        [] => format!("Merge {}", source.baseline.branch_name()),
        [task] => format!("Merge task {task}"),
        tasks => format!("Merge tasks {}", text::list(tasks)),
    }
}

/// The commit to merge, if nobody has changed the checkout since its last turn. A member need not have committed.
fn gated_tip(context: &Context, draft: &mut Draft, lock: &WriteLock, source: &Checkout) -> Gated<Oid> {
    let Ok(worktree) = checkout::open(context, &source.id) else { return Ok(source.baseline.head) };
    let now = writes::check_writes(context, draft, &source.id, &[])?;
    if source.lane().is_none() && now.is_dirty() {
        let paths = context.repo.changes(now.head_tree, now.tree)?.into_iter().map(|change| change.path).collect();
        let message = format!(
            "Work of {}\n\n`git delta` made this commit. No hook was run.\n",
            text::or_unknown(source.id.name())
        );
        worktree.commit_paths(lock, &now, &paths, &message)?;
    }
    Ok(worktree.head()?)
}

/// Whether HEAD is just what merging `tip` into the baseline gives.
fn is_merged_unrecorded(context: &Context, tip: Oid) -> Result<bool> {
    let (repo, before) = (&context.repo, context.state.main.baseline.head);
    let head = repo.head()?;
    if head == before || head == tip {
        return Ok(head != before && repo.is_ancestor(before, tip)?);
    }
    if repo.header(head)?.parents != [before, tip] {
        return Ok(false);
    }
    let merged = repo.merge_trees(before, tip)?;
    Ok(merged.conflicts.is_none() && merged.tree == repo.tree_of(head)?)
}

/// The main checkout, provided that the merge is all that has happened to it since `before`.
fn after_the_merge(context: &Context, draft: &mut Draft, before: &Snapshot) -> Gated<Snapshot> {
    let now = checkout::observe(context, &CheckoutId::Main, before)?.1.snapshot;
    let uncommitted = |snapshot: &Snapshot| context.repo.changes(snapshot.head_tree, snapshot.tree);
    if now.branch == before.branch && uncommitted(&now)? == uncommitted(before)? {
        return Ok(now);
    }
    writes::check_writes(context, draft, &CheckoutId::Main, &[])
}

/// Nobody is dispatched unasked where the supervisor decides who works.
fn for_the_supervisor(context: &Context, source: &Checkout, conflict: &Conflict) -> Result<Error> {
    let (branch, paths) = (source.baseline.branch_name(), text::list(&conflict.paths));
    let error =
        Error::new(Token::GitFailed, format!("the branch {branch} conflicts in {paths}, so nothing was merged"));
    let Some(work) = checkout::unmerged(context, source)? else { return Ok(error) };
    let advice =
        format!("Give {} a round in which it merges {}, or merge it by hand.", work.member, conflict.with.short());
    Ok(error.then(work.merge_step(context.root()?, advice)))
}
