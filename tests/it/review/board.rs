//! The board of all delegations.

use super::assert_has;
use crate::support::{Repo, evaluation};

#[test]
fn what_needs_the_owner_comes_first() {
    let repo = Repo::new();
    repo.build("").turn("echo sneaked >> README.md").fails(1, "role_write_violation");
    repo.at(repo.ok("prepare done --worktree --profile standard").text("worktree"))
        .turn("git commit -q --allow-empty -m x")
        .ok();
    repo.ok("conclude --story done --delivery-disposition owner_continue");
    repo.ok("prepare busy --worktree --profile verified");

    let clone = repo.reviewers_clone();
    let board = clone.ok("report --all --format html");
    let cards = board["delegations"].as_array().unwrap();
    let columns = Vec::from_iter(cards.iter().map(|card| ["storyId", "lane"].map(|key| card[key].as_str().unwrap())));
    assert_eq!(columns, [["US-7", "needs_owner"], ["busy", "at_work"], ["done", "handoff_ready"]]);
    assert_has(board.text("content"), &["1 delegation needs the owner", "has no ruling", "Turn time"]);

    clone.sh("git config delta.turnTimeout 1ms");
    assert_has(&clone.sh("git delta report --all"), &["## 2 delegations need the owner", "has had no event"]);
    assert_has(&clone.sh("git delta report --all --until 2001-01-01"), &["## No delegation"]);
}

#[test]
fn a_damaged_delegation_is_named_and_the_rest_are_shown() {
    let repo = Repo::new();
    let damaged = repo.deliver("one", "");
    repo.deliver("two", "");
    repo.edit_ledger(&format!("echo junk >> $(ls stories/*/*/{damaged}/events/*)"));
    let board = repo.ok("report --all");
    assert_eq!(board.at("/delegations/0/storyId"), "two");
    assert_has(board.text("content"), &["Could not be read", &damaged]);
    let metrics = repo.ok("metrics");
    assert_eq!([&metrics["delegations"], &metrics["unreadable"]], [1, 1]);
    repo.delta("report --story one").fails(3, "ledger_corrupt");
}

fn columns(repo: &Repo) -> Vec<String> {
    let board = repo.ok("report --all");
    let cards = board["delegations"].as_array().unwrap().iter();
    let mut columns =
        Vec::from_iter(cards.map(|card| format!("{} {}", card["storyId"], card["lane"]).replace('"', "")));
    columns.sort();
    columns
}

#[test]
fn work_has_landed_once_the_base_holds_it_merged_rebased_or_squashed() {
    let repo = Repo::new();
    for (story, line) in [("merged", 3), ("rebased", 10), ("squashed", 17), ("waiting", 24)] {
        repo.sh(&format!("git switch -qc {story} main"));
        repo.delivers(story, &format!("sed -i '{line}s/$/ {story}/' src/lib.txt && git commit -qam {story}"));
    }
    assert!(columns(&repo).iter().all(|card| card.ends_with(" handoff_ready")));

    repo.sh("git switch -q main && git merge -q --no-ff -m merge merged && git cherry-pick rebased
             git merge -q --squash squashed && echo more >> README.md && git commit -qam squashed
             sed -i 's/ rebased$/ changed again/' src/lib.txt && git commit -qam later");
    let clone = repo.reviewers_clone();
    assert_eq!(columns(&clone), ["merged landed", "rebased landed", "squashed landed", "waiting handoff_ready"]);
    assert_has(&clone.sh("git delta report --all"), &["### Ready to hand off (1)", "### Landed (3)"]);
}

#[test]
fn a_delivery_lands_with_the_follow_up_that_rewrote_its_lines() {
    let repo = Repo::new();
    repo.delivers("US-7", "echo one >> src/lib.txt && git commit -qam one");
    repo.follows_up("sed -i 's/^one$/uno/' src/lib.txt && git commit -qam uno", &evaluation("merge"));
    assert_eq!(columns(&repo), ["US-7 handoff_ready"; 2]);
    repo.squashes();
    assert_eq!(columns(&repo.reviewers_clone()), ["US-7 landed"; 2]);
}
