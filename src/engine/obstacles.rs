//! States of git in which the step that is due cannot work. `next` names the way out of them instead.

use std::time::{Duration, SystemTime};

use super::Context;
use crate::{
    base::{Action, Next, text},
    gate::write,
    git::Repo,
    kernel::{Block, Checkout, CheckoutId, Delegation},
    ledger::Frame,
    policy,
};

/// What must be done before `due` can work, or else `due`. Only for a merge does it take a snapshot.
pub fn first_step(context: &Context, due: Next) -> Next {
    let (repo, state) = (&context.repo, &context.state);
    if state.ending.is_some() || state.contested.is_some() {
        return due;
    }
    if context.frame().is_err() {
        return hidden_worktree(repo, state).unwrap_or_else(|| maybe_moved(context, due));
    }
    let in_the_way = match state.block_in(&CheckoutId::Main).filter(|block| block.is_violation()) {
        Some(block) if due.action == Action::Rule && block.checkout.is_main() => before_revert(context, block),
        Some(_) => None,
        None if is_between_turns(state, &due) => unborn_head(context)
            .or_else(|| unfinished_operation(context, &due))
            .or_else(|| uncommitted_before_merge(context, &due)),
        None => None,
    };
    in_the_way.or_else(|| invalid_setting(repo, &due)).unwrap_or(due)
}

/// Every write reads these settings.
fn invalid_setting(repo: &Repo, due: &Next) -> Option<Next> {
    due.command.as_ref().filter(|_| due.action != Action::Wait)?;
    let fault = policy::lock_timeout(repo).err().or(policy::signing(repo).err())?;
    Some(Next::none(format!("Nothing can be recorded, since {fault}. {}", fault.next.as_ref()?.why)))
}

/// Whether `due` will take the main checkout as it finds it.
fn is_between_turns(state: &Delegation, due: &Next) -> bool {
    state.open_turns_in(&CheckoutId::Main).next().is_none()
        && !matches!(due.action, Action::Wait | Action::Validate | Action::Collect | Action::Lost | Action::Dismiss)
}

fn git_in(context: &Context, words: &[&str], why: String) -> Option<Next> {
    let root = context.root().ok()?.display().to_string();
    let words = Vec::from_iter(["-C", &root].iter().chain(words).map(ToString::to_string));
    Some(Next { needs_owner: true, ..Next::git(&words, why) })
}

/// The delegation's worktree is where it was, and a setting tells git that the clone has none, or another.
pub fn hidden_worktree(repo: &Repo, state: &Delegation) -> Option<Next> {
    let is_bare = repo.bool_setting("core.bare") == Some(true);
    if !is_bare && repo.setting("core.worktree").is_none() {
        return None;
    }
    let root = repo.folder_around_git_dir(&state.binding.worktree_id)?;
    if !Frame::new(root, &state.id).dir().exists() || !is_bare && repo.root().is_ok_and(|seen| seen == root) {
        return None;
    }
    let key = if is_bare { "core.bare" } else { "core.worktree" };
    let file = repo.file_that_sets(key)?.display().to_string();
    let edit = if is_bare { ["--replace-all", key, "false"].to_vec() } else { ["--unset-all", key].to_vec() };
    let words = Vec::from_iter(["config", "--file", &file].iter().chain(&edit).map(ToString::to_string));
    let why = format!("{key} is set, so git no longer takes {} for a worktree. Nothing is lost.", root.display());
    Some(Next::git(&words, why))
}

fn maybe_moved(context: &Context, mut due: Next) -> Next {
    let id = &context.state.binding.worktree_id;
    if context.repo.known_worktrees().iter().any(|known| known.id == *id) {
        due.why += " If its worktree was only moved, `git worktree repair NEW_PATH` finds it instead.";
    }
    due
}

/// After `git switch --orphan` there is no commit to begin from, or to accept.
fn unborn_head(context: &Context) -> Option<Next> {
    let (repo, baseline) = (&context.repo, &context.state.main.baseline);
    if repo.tip("HEAD").ok()?.is_some() {
        return None;
    }
    // The branch may have gained commits since its last turn.
    let later = repo.last_head().filter(|last| repo.is_ancestor(baseline.head, *last).unwrap_or(false));
    let (name, head) = (baseline.branch_name(), later.unwrap_or(baseline.head).to_string());
    let words = match &baseline.branch {
        Some(branch) if repo.tip(branch).ok()?.is_some() => vec!["switch", name],
        Some(_) => vec!["checkout", "-B", name, &head],
        None => vec!["switch", "--detach", &head],
    };
    git_in(context, &words, format!("HEAD is on a branch with no commit, so the work cannot go on. Go back to {name}?"))
}

/// Only the owner knows whether a half-done merge or rebase should be finished.
fn unfinished_operation(context: &Context, due: &Next) -> Option<Next> {
    let name = context.repo.operation()?;
    // One that the last writer left is the next one's to finish.
    let is_old = context.repo.load_capture(&context.state.main.baseline).ok()?.operation() == Some(&name);
    if due.action != Action::Merge && (is_old || context.state.is_shared()) {
        return None;
    }
    let why = format!(
        "A {name} is in progress in the worktree, and nothing can go on until it has ended. Resolve any conflict and \
         finish it with `git {name} --continue`, or undo it with `git {name} --abort`. Then ask `next` again."
    );
    // A merge of members' work is the supervisor's own.
    Some(Next { needs_owner: due.action != Action::Merge, ..Next::none(why) })
}

/// Git refuses a merge that would overwrite an uncommitted file.
fn uncommitted_before_merge(context: &Context, due: &Next) -> Option<Next> {
    let (state, command) = (&context.state, due.command.as_ref().filter(|_| due.action == Action::Merge)?);
    let is_merged =
        |it: &&Checkout| it.linked_worktree.as_ref().is_some_and(|linked| command.ends_with(&linked.branch));
    let member = state.linked.iter().find(is_merged)?;
    let repo = context.repo.reopen().ok()?.dry_run();
    let now = write::observe(&repo, &state.policy, &state.main.baseline).ok()?.1.snapshot;
    let fork = repo.merge_base(member.baseline.head, now.head).ok()??;
    let brought = repo.changes(repo.tree_of(fork).ok()?, member.baseline.tree).ok()?;
    let mut in_the_way = repo.changes(now.head_tree, now.tree).ok()?;
    in_the_way.retain(|own| brought.iter().any(|change| change.path == own.path));
    let paths = text::list(in_the_way.iter().map(|change| &change.path));
    let why = format!("Git will not merge over the uncommitted changes to {paths}. Commit them first. {}", due.why);
    (!in_the_way.is_empty()).then(|| Next::none(why))
}

/// What would make `rule revert` fail, however often it is run.
fn before_revert(context: &Context, block: &Block) -> Option<Next> {
    /// Git holds the index for an instant, unless it waits for an editor or has been killed.
    const STALE: Duration = Duration::from_secs(10);
    let (repo, state) = (&context.repo, &context.state);
    let lock = repo.git_dir().join("index.lock");
    let age = lock
        .metadata()
        .and_then(|found| found.modified())
        .ok()
        .and_then(|at| SystemTime::now().duration_since(at).ok());
    if age.is_some_and(|age| age > STALE) {
        let file = lock.display().to_string();
        let why = format!("{file} stops every revert. Is no git command running there, so that it can be removed?");
        return Some(Next {
            command: Some(format!("rm {}", text::shell_word(&file))),
            needs_owner: true,
            ..Next::none(why)
        });
    }
    let from = &state.violation(&block.cause.violation.as_ref()?.id)?.from;
    if repo.symbolic_ref("HEAD").ok()? == from.branch {
        return None;
    }
    let other = repo.worktree_on(from.branch.as_ref()?)?;
    let why = format!(
        "A revert goes back to {}, which is now checked out in {other}. May that worktree let go of it? To stay on this \
         branch instead, the owner can `rule accept`.",
        from.branch_name()
    );
    Some(Next { needs_owner: true, ..Next::git(&["-C", &other, "switch", "--detach"].map(String::from), why) })
}
