//! The ledger and the notes under races, damage and other versions.

use std::thread;

use crate::support::Repo;

fn recover(id: &str) -> String {
    format!("recover --delegation {id} --confirm {id} --reason dead")
}

#[test]
fn of_sixteen_simultaneous_prepares_exactly_one_wins() {
    let repo = Repo::new();
    repo.sh("for n in 0 1 2 3; do git worktree add -q -b w$n ../w$n; done");
    let runs: Vec<_> = thread::scope(|threads| {
        let racers: Vec<_> = (0..16)
            .map(|n| repo.at(format!("../w{}", n % 4)))
            .map(|there| threads.spawn(move || there.delta("prepare US-7")))
            .collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let (won, lost): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.code == Some(0));
    assert_eq!(won.len(), 1);
    for run in lost {
        run.fails(1, "builder_lease_conflict").says(won[0].json().text("delegationId"));
    }
    assert_eq!(repo.sh("git ls-tree -r refs/delta/ledger leases | wc -l; ls -d ../w*/.delta/delta-* | wc -l"), "1\n1");
}

#[test]
fn a_stale_lock_on_our_ref_is_cleared_and_no_other() {
    let repo = Repo::with_ref_files();
    repo.ok("prepare US-7");
    repo.sh("touch .git/refs/delta/ledger.lock .git/refs/heads/main.lock .git/index.lock");
    repo.ok("dispatch");
    assert_eq!(repo.sh("find .git -name '*.lock' | sort"), ".git/index.lock\n.git/refs/heads/main.lock");
}

#[test]
fn a_held_lock_means_busy() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    let lock = std::fs::File::open(repo.dir.join(".git/delta/lock")).unwrap();
    lock.lock().unwrap();
    repo.try_sh("git -c delta.lockTimeout=0.1 delta dispatch --json").fails(3, "ledger_busy");
    repo.ok("status");
}

#[test]
fn each_event_is_one_commit_with_trailers_and_its_state() {
    let repo = Repo::new();
    repo.sh("git config --global --remove-section user && git config user.useConfigOnly true");
    let started = repo.ok("prepare US-7 --profile standard");
    repo.ok("dispatch");
    let id = started.text("delegationId");
    let trailers = format!(
        "git delta\nDelta-Event: delta:dispatched\nDelta-Story: US-7\nDelta-Delegation: {id}\nDelta-Role: builder"
    );
    assert_eq!(repo.sh("git log -1 --format='%an%n%(trailers)' refs/delta/ledger"), trailers);
    let revisions =
        "for c in $(git rev-list refs/delta/ledger); do git grep -ho '\"revision\":[0-9]*' $c -- '*/state.json'; done";
    assert_eq!(repo.sh(revisions), "\"revision\":3\n\"revision\":2\n\"revision\":1");
    assert_eq!(repo.ok("show progress").text("content").lines().count(), 3);
}

#[test]
fn notes_heal_at_the_next_write() {
    let repo = Repo::new();
    repo.build("").sh("git notes --ref=delta append -m 'A remark by a person.'");
    repo.turn("true").ok();
    let notes = "git notes --ref=delta show";
    repo.hand_off().ok();
    let whole = repo.sh(notes);
    assert!(whole.contains("A remark by a person."));

    repo.sh("git update-ref refs/notes/delta refs/notes/delta~");
    repo.ok("prepare another");
    assert_eq!(repo.sh(notes), whole);
    repo.sh("git update-ref -d refs/notes/delta");
    repo.ok("dispatch");
    assert_eq!(repo.sh(notes), whole.replace("\nA remark by a person.\n", ""));
}

#[test]
fn a_corrupt_record_is_refused_and_recover_still_works() {
    for damage in [
        "sed -i 's/\"checks\":\\[\\]/\"checks\":[\"x\"]/' state.json",
        "echo '{' > state.json",
        "sed -i 2d events/*",
        "echo junk > $(ls events/*)",
    ] {
        let repo = Repo::new();
        let id = repo.ok("prepare US-7").text("delegationId").to_owned();
        repo.edit_ledger(&format!("(cd stories/*/*/* && {damage})"));
        assert_eq!(repo.delta("dispatch").fails(3, "ledger_corrupt").at("/next/action"), "recover");
        repo.ok(&recover(&id));
        repo.ok("prepare US-7");
    }
}

#[test]
fn a_state_of_another_version_is_rebuilt() {
    let repo = Repo::new();
    repo.build("");
    let before = repo.ok("status");
    repo.edit_ledger("for f in stories/*/*/*/state.json; do echo '{\"version\":0}' > $f; done");
    assert_eq!(repo.ok("status"), before);
    repo.turn("true").ok();
}

#[test]
fn a_newer_format_or_event_asks_for_an_upgrade() {
    let event = |line: &str| format!("for f in stories/*/*/*/events/*; do echo '{line}' >> $f; done");
    for newer in [
        "echo 2 > format".into(),
        event(r#"{"v":1,"seq":5,"type":"delta:future"}"#),
        event(r#"{"v":2,"seq":5,"type":"delta:ruled"}"#),
    ] {
        let repo = Repo::new();
        let id = repo.ok("prepare US-7").text("delegationId").to_owned();
        repo.edit_ledger(&newer);
        let before = repo.ledger();
        for command in ["dispatch", "log", &recover(&id)] {
            repo.delta(command).fails(3, "upgrade_required").says("Upgrade");
        }
        assert_eq!(repo.ledger(), before);
    }
}

#[test]
fn recover_ends_a_dead_holders_delegation() {
    let repo = Repo::new();
    let id = repo.ok("prepare US-7").text("delegationId").to_owned();
    let turn = repo.ok("dispatch");
    repo.refused("prepare US-8", "builder_lease_conflict");
    repo.delta(&format!("recover --delegation {id} --confirm other --reason x")).fails(2, "usage");
    repo.ok(&recover(&id));
    assert_eq!(repo.ok("status")["status"], "abandoned");
    repo.ok("prepare US-7");
    repo.report(&turn);
    repo.validate(&turn).fails(1, "terminal_immutable");
}

#[test]
fn with_the_worktree_or_the_baseline_gone_gates_cannot_tell_and_the_owner_can_still_stop() {
    let wipe = "git for-each-ref --format='delete %(refname)' refs/delta/local | git update-ref --stdin && git gc -q \
                --prune=now";
    for loss in ["rm -rf ../w", "git worktree remove --force ../w", wipe] {
        let repo = Repo::new();
        repo.sh("git worktree add -q -b w ../w");
        repo.at("../w").ok("prepare US-7");
        repo.sh(loss);
        repo.delta("dispatch --story US-7").fails(3, "baseline_unavailable");
        assert_eq!(repo.ok("next --story US-7").at("/next/action"), "recover");
        repo.ok("conclude --story US-7 --delivery-disposition owner_redelegate");
    }
}

#[test]
fn a_frame_that_the_ledger_lacks_is_shown_and_never_adopted() {
    let repo = Repo::new();
    repo.write(".delta/delta-old/role-artifacts/designer/design-contract.md", "keep me");
    repo.ok("prepare US-7");
    for status in ["status", "status --story US-7"] {
        assert_eq!(repo.ok(status).at("/uncommittedFrames/0/status"), "unknown: uncommitted_delegation_frame");
    }
    let moved = repo.ok(&recover("old"));
    assert_eq!(repo.read(format!("{}/role-artifacts/designer/design-contract.md", moved.text("movedTo"))), "keep me");
    assert_eq!(repo.ok("status").list("uncommittedFrames").len(), 0);
}

#[test]
fn a_hooks_environment_does_not_reach_another_worktrees_index() {
    let repo = Repo::new();
    repo.sh("git worktree add -q -b w ../w");
    let there = repo.at("../w");
    there.build("").turn("git rm -q README.md").fails(1, "role_write_violation");
    let (before, here) = (repo.state(), repo.dir.display());
    repo.sh(&format!(
        "GIT_DIR='{here}/.git' GIT_INDEX_FILE='{here}/.git/index' git-delta-team rule revert --story US-7 --reason x"
    ));
    assert_eq!((repo.state(), there.sh("git status --porcelain")), (before, String::new()));
}
