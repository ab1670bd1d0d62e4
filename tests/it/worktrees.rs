//! Stories side by side.

use std::thread;

use crate::{base_moves::move_main, support::Repo};

#[test]
fn three_stories_run_at_once_while_main_moves_under_one() {
    let repo = Repo::new();
    repo.ok("init");
    repo.sh("git remote set-url origin \"$HOME/remote.git\"");
    let before = repo.state();
    thread::scope(|threads| {
        for story in ["a", "b", "c"] {
            let repo = &repo;
            threads.spawn(move || {
                let there =
                    repo.at(repo.ok(&format!("prepare {story} --worktree --allow {story}.txt")).text("worktree"));
                there.turn("true").ok();
                there.turn(&format!("echo {story} > {story}.txt && git add . && git commit -qm {story}")).ok();
                there.turn("true").ok();
                let mut coverage = "exact";
                if story == "b" {
                    move_main(&there, "1d");
                    there.sh("git rebase -q origin/main && git delta rule accept --by owner --reason rebased");
                    coverage = "same-change";
                }
                let ended = repo.ok(&format!("conclude --story {story} --delivery-disposition owner_continue"));
                assert_eq!(ended.at("/evaluation/coverage"), coverage);
                there.sh("git push -q origin HEAD");
            });
        }
    });
    assert_eq!(repo.state(), before);
    assert_eq!(repo.sh("git log --format=%s refs/delta/ledger | grep -c -e blocked -e handoff_ready"), "3");
}

#[test]
fn a_second_story_does_not_start_from_the_first_ones_commits() {
    let repo = Repo::new();
    let start = repo.head();
    repo.build("").refused("prepare US-8", "builder_lease_conflict").says("--worktree");
    assert_eq!(repo.at(repo.ok("prepare US-8 --worktree").text("worktree")).head(), start);
    repo.turn("true").ok();
}

#[test]
fn a_refused_prepare_leaves_no_worktree_or_branch() {
    let repo = Repo::new();
    let listing = "git worktree list && git branch";
    let before = repo.sh(listing);
    repo.delta("prepare US-7 --worktree --ref missing").fails(2, "input_unreadable");
    assert_eq!(repo.sh(listing), before);
}

#[test]
fn a_worktree_in_which_husky_is_not_set_up_is_pointed_out() {
    let repo = Repo::new();
    repo.sh("mkdir -p .husky/_ && echo '*' > .husky/_/.gitignore && touch .husky/_/pre-push && git config \
             core.hooksPath .husky/_");
    repo.ok("init");
    repo.ok("prepare US-7 --worktree").says("will not fire");
}
