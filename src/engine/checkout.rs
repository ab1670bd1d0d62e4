//! Opening a delegation's checkouts, making a linked one, and finding what is left in it.

use std::path::{Path, PathBuf};

use super::{Context, ignored_files};
use crate::{
    base::{Action, Error, MemberName, Next, Oid, Result, Snapshot, Token, random, text},
    gate::write,
    git::{Capture, Repo, WriteLock},
    kernel::{Checkout, CheckoutId, Delegation, LinkedWorktree, Turn},
    ledger::Frame,
};

/// The worktree of a checkout. It stands for its [`Repo`].
pub struct Worktree<'a> {
    main: &'a Repo,
    linked: Option<Repo>,
}

impl std::ops::Deref for Worktree<'_> {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        self.linked.as_ref().unwrap_or(self.main)
    }
}

/// The ledger is written through the main worktree, which must sync what was stored through a linked one.
impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        if let Some(linked) = &self.linked {
            self.main.adopt_new_objects(linked);
        }
    }
}

pub fn open<'a>(context: &'a Context, id: &CheckoutId) -> Result<Worktree<'a>> {
    context.frame()?;
    match &context.state.checkout(id)?.linked_worktree {
        Some(linked) => open_linked(context, linked),
        None => Ok(Worktree { main: &context.repo, linked: None }),
    }
}

pub fn open_linked<'a>(context: &'a Context, linked: &LinkedWorktree) -> Result<Worktree<'a>> {
    let Some(repo) = context.repo.open_worktree(&linked.worktree_id) else {
        let detail = format!("the worktree of the branch {} is gone", linked.branch);
        let advice = match context.state.has_lanes() {
            true => "Record its open turn as `lost`, if it has one. `step` then makes the worktree again.",
            false => "Dismiss that member, which ends its turn.",
        };
        return Err(Error::new(Token::BaselineUnavailable, detail).hint(advice));
    };
    Ok(Worktree { main: &context.repo, linked: Some(repo) })
}

/// Where a turn works. Its worktree need not be there.
pub fn root_of(context: &Context, turn: &Turn) -> Result<PathBuf> {
    Ok(match &context.state.checkout(&turn.checkout())?.linked_worktree {
        Some(linked) => Frame::worktrees(&context.repo.main_root()?).join(linked.folder_name()),
        None => context.repo.root()?.into(),
    })
}

/// The capture behind `snapshot`, and the checkout as it is now.
pub fn observe(context: &Context, id: &CheckoutId, snapshot: &Snapshot) -> Result<(Capture, Capture)> {
    write::observe_checkout(&*open(context, id)?, &context.state.policy, id, snapshot)
}

/// A snapshot under today's ignore rules and filters, to begin from.
pub fn fresh_snapshot(context: &Context, worktree: &Repo) -> Result<Snapshot> {
    Ok(worktree.capture(&write::snapshot_options(&context.state.policy), None)?.snapshot)
}

/// The worktree that `member` would get. It is not made yet, so it has no id.
pub fn name_linked(context: &Context, member: &MemberName) -> Result<LinkedWorktree> {
    let Delegation { story, id, .. } = &context.state;
    let branch = format!("delta/{}-{}-{member}", story.slug(), id.start());
    Ok(LinkedWorktree { worktree_id: String::new(), branch, start: context.repo.head()? })
}

/// Makes the worktree with `head` checked out, gives it its id, and returns its first snapshot.
///
/// It takes the lock, so that a command that loses a race leaves no worktree.
pub fn add_linked(context: &Context, linked: &mut LinkedWorktree, head: Oid, lock: &WriteLock) -> Result<Snapshot> {
    let repo = &context.repo;
    let path = Frame::prepare_worktrees(&repo.main_root()?)?.join(linked.folder_name());
    // An earlier command may have been killed while it made the worktree, which no child has been told of then.
    if path.exists() {
        repo.discard_worktree(lock, &path)?;
    }
    let there = repo.add_worktree(lock, &path, &linked.branch, head)?;
    let provided = ignored_files::provide_for_worktree(repo, &there, &context.state.policy.worktree_needs());
    if provided.is_err() {
        // The refusal matters more than a worktree that could not be tidied away.
        let _ = if head == linked.start {
            repo.remove_new_worktree(&path, &linked.branch, head)
        } else {
            repo.remove_worktree(&path)
        };
    }
    context.warn_of(provided?);
    linked.worktree_id = there.claim_worktree_id(text::hex(&random()?))?;
    fresh_snapshot(context, &*open_linked(context, linked)?)
}

/// Work in a linked checkout that the main one's HEAD lacks.
pub struct Unmerged<'a> {
    pub member: &'a MemberName,
    pub branch: &'a str,
    /// The worktree, if some of the work is uncommitted.
    pub uncommitted_in: Option<PathBuf>,
}

pub fn unmerged<'a>(context: &Context, checkout: &'a Checkout) -> Result<Option<Unmerged<'a>>> {
    let (CheckoutId::Linked(member), Some(linked)) = (&checkout.id, &checkout.linked_worktree) else { return Ok(None) };
    let work = Unmerged { member, branch: &linked.branch, uncommitted_in: None };
    if let Ok(worktree) = open_linked(context, linked)
        && fresh_snapshot(context, &worktree)?.is_dirty()
    {
        return Ok(Some(Unmerged { uncommitted_in: Some(worktree.root()?.into()), ..work }));
    }
    let repo = &context.repo;
    let Some(tip) = repo.tip(&linked.branch_ref())? else { return Ok(None) };
    let head = repo.head()?;
    if repo.is_ancestor(tip, head)? {
        return Ok(None);
    }
    // A squash or a cherry-pick brings the files without the commits.
    let (fork, files) = (repo.merge_base(tip, head)?.unwrap_or(linked.start), repo.tree_of(head)?);
    for change in repo.changes(repo.tree_of(fork)?, repo.tree_of(tip)?)? {
        if repo.entry(files, change.path.as_bytes())? != change.new {
            return Ok(Some(work));
        }
    }
    Ok(None)
}

impl Unmerged<'_> {
    pub fn merge_step(&self, root: &Path, why: String) -> Next {
        Next { action: Action::Merge, command: Some(self.merge_command(root)), ..Next::none(why) }
    }

    /// The shell line that brings the work into the worktree at `root`.
    pub fn merge_command(&self, root: &Path) -> String {
        let git = |root: &Path| format!("git -C {}", text::shell_word(&root.display().to_string()));
        let merge = format!("{} merge --no-edit {}", git(root), text::shell_word(self.branch));
        match self.uncommitted_in.as_deref().map(git) {
            Some(there) => format!("{there} add -A && {there} commit -qm 'Work of {}' && {merge}", self.member),
            None => merge,
        }
    }
}

impl std::fmt::Display for Unmerged<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { member, branch, uncommitted_in } = self;
        match uncommitted_in {
            Some(root) => write!(f, "{member}'s work, uncommitted in {} on {branch}", root.display()),
            None => write!(f, "{member}'s work on the branch {branch}"),
        }
    }
}
