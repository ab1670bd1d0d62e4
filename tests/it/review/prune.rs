//! Removing what ended delegations have left behind.

use std::path::Path;

use super::assert_has;
use crate::support::{Repo, crews::envelope};

/// A delivery in a worktree of its own, which is returned.
fn delivered_apart(repo: &Repo, story: &str) -> Repo {
    let there = repo.at(repo.ok(&format!("prepare {story} --profile verified --worktree")).text("worktree"));
    there.turn("echo more >> README.md && git commit -qam more").ok();
    there.turn("true").ok();
    there.hand_off().ok();
    there
}

#[test]
fn only_old_leftovers_go_and_only_when_told_and_the_record_still_serves() {
    let repo = Repo::new();
    let (old, open) = (delivered_apart(&repo, "old"), repo.ok("prepare open --worktree"));
    let (head, published) = (old.head(), "git for-each-ref refs/heads refs/notes refs/delta/ledger");
    let before = repo.sh(published);
    assert_eq!(repo.sh("git delta prune --apply"), "Nothing is old enough to prune.");
    let listed = repo.sh("git delta prune --older-than 0");
    assert_has(&listed, &["Would remove the frame", "Would remove the worktree", "local refs of"]);
    assert!(old.dir.join(".delta").exists());

    assert_eq!(repo.sh("git delta prune --older-than 0 --apply"), listed.replace("Would remove", "Removed"));
    assert!(!old.dir.exists() && Path::new(open.at("/artifacts/frameDir")).exists());
    assert_eq!(repo.sh("git for-each-ref refs/delta/local | cut -d/ -f4 | sort -u"), open.text("delegationId"));
    assert_eq!(repo.sh(published), before);

    repo.sh("git gc -q --prune=now");
    repo.ok("fsck");
    repo.ok(&format!("verify main..{head} --require-review"));
    repo.ok("report --story old --format html").says("+more");
    repo.ok("dispatch --story open");
}

#[test]
fn a_worktree_with_anything_to_lose_is_kept() {
    let repo = Repo::new();
    let troubles = [
        ("dirty", "git config status.showUntrackedFiles no && touch new", "uncommitted changes"),
        ("detached", "git switch -q --detach && git commit -q --allow-empty -m alone", "detached"),
        ("locked", "git worktree lock .", "locked"),
        ("reused", "git delta prepare again", "another delegation"),
        ("here", "true", "this command runs in it"),
    ];
    let sites = troubles.map(|(story, script, _)| {
        let there = repo.at(repo.ok(&format!("prepare {story} --worktree")).text("worktree"));
        there.recover(there.ok("status").text("delegationId"));
        there.sh(script);
        there
    });
    repo.sh("git worktree add -q ../users");
    let users = repo.at("../users");
    users.recover(users.ok("prepare theirs").text("delegationId"));

    let said = sites[4].sh("git delta prune --older-than 0 --apply");
    for (site, (story, _, why)) in sites.iter().zip(troubles) {
        let line =
            said.lines().find(|line| line.starts_with("Kept the worktree") && line.contains(&format!("/{story}-")));
        assert!(site.dir.exists() && line.is_some_and(|line| line.contains(why)), "{said}");
    }
    assert!(users.dir.exists());
}

#[test]
fn reverted_work_stays_unless_it_is_asked_for_and_an_unruled_violation_keeps_everything() {
    let repo = Repo::new();
    repo.build("").turn("echo reverted >> README.md").fails(1, "role_write_violation");
    repo.ok("rule revert --reason no");
    repo.turn("echo unruled >> README.md").fails(1, "role_write_violation");
    let id = repo.ok("status").text("delegationId").to_owned();
    repo.recover(&id);
    assert!(
        repo.sh("git delta prune --older-than 0 --apply --reverted").lines().all(|line| line.contains("no ruling"))
    );

    repo.ok(&format!("rule accept --violation {id}-v2 --by owner --reason fine"));
    repo.ok("prune --older-than 0 --apply").says("the only copy");
    repo.sh("git gc -q --prune=now");
    let copies =
        "for ref in $(git for-each-ref --format='%(refname)' refs/delta/local); do git show $ref:README.md; done";
    assert_has(&repo.sh(copies), &["reverted"]);
    repo.ok("prune --older-than 0 --apply --reverted");
    assert_eq!(repo.sh(copies), "");
}

#[test]
fn a_crews_isolated_worktree_goes_and_its_branch_stays() {
    let repo = Repo::crew("");
    let round = repo.spawn("tuner --isolation worktree").ok();
    let there = repo.at(round.text("worktree"));
    there.sh("echo tuned >> src/lib.txt && git commit -qam tuned");
    repo.collect(&round, &envelope("done", "src/lib.txt")).ok();
    repo.ok("crew close");
    repo.ok("prune --older-than 0 --apply");
    assert!(!there.dir.exists());
    assert_has(&repo.sh("git log --branches --format=%s"), &["tuned"]);
}
