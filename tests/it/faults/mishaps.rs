//! Accidents, each with a clear message and a way out.

use crate::support::{Repo, evaluation};

#[test]
fn a_write_that_the_disk_refuses_records_nothing() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    let before = repo.ledger();
    repo.try_sh("trap '' XFSZ; ulimit -f 0; git-delta-team dispatch --json").fails(3, "git_failed").says("has room");
    assert_eq!(repo.ledger(), before);
    repo.turn("true").ok();
}

#[test]
#[ignore = "needs a user namespace, to mount a small file system"]
fn a_disk_that_is_really_full_loses_nothing() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    let script = r#"
        mkdir ../small && mount -t tmpfs -o size=4m none ../small
        for pages in $(seq 0 40); do
            rm -rf ../small/* && cp -a . ../small/repo
            (cd ../small/repo
            cat /dev/zero > ../filler 2> /dev/null || truncate -s -$((pages * 4))K ../filler
            said=$(git-delta-team dispatch 2>&1) && echo fits || { [ $? = 3 ] && echo "$said" | tr -d '\n'; echo; }
            rm ../filler
            git-delta-team dispatch > /dev/null && git-delta-team fsck > /dev/null && git fsck --no-dangling --no-progress)
        done"#;
    repo.write("../full.sh", script);
    let said = repo.sh("unshare --map-root-user --mount sh -e ../full.sh");
    let (fits, refused): (Vec<_>, Vec<_>) = said.lines().partition(|line| *line == "fits");
    assert!(!fits.is_empty() && !refused.is_empty(), "{said}");
    assert!(refused.iter().all(|line| line.contains("No space left") || line.contains("couldn't write")), "{said}");
    println!("{} fill levels refused a write, and {} took it", refused.len(), fits.len());
}

#[test]
fn a_ledger_that_was_moved_back_stops_the_gate_until_it_is_put_back_or_accepted() {
    for accident in ["git update-ref refs/delta/ledger refs/delta/ledger~3", "git update-ref -d refs/delta/ledger"] {
        let repo = Repo::new();
        repo.build("").turn("echo mine >> README.md && git commit -qam mine").fails(1, "role_write_violation");
        repo.sh(&format!("git delta init && {accident}"));
        assert!(repo.try_sh("git push -q origin story").exits(1).stderr.contains("ledger_rewound"));
        repo.sh(repo.delta("next").fails(3, "ledger_rewound").at("/next/command"));
        assert!(repo.try_sh("git push -q origin story").exits(1).stderr.contains("push_refused"));

        repo.sh(accident);
        repo.ok("fsck --repair").says("that now stands");
        repo.sh("git push -q origin story");
    }
}

#[test]
fn a_deleted_branch_comes_back_with_a_revert() {
    let repo = Repo::new();
    let built = repo.build("").head();
    repo.sh(
        "git switch -q main && git branch -qD story && git reflog expire --expire=now --all && git gc -q --prune=now",
    );
    repo.refused("dispatch", "unattributed_change");
    repo.ok("rule revert --reason 'deleted by mistake'");
    assert_eq!(repo.sh("git branch --show-current; git rev-parse HEAD"), format!("story\n{built}"));
    repo.turn("true").ok();
}

#[test]
fn an_empty_object_file_is_not_built_on() {
    let repo = Repo::new();
    repo.sh("id=$(echo 1 | git hash-object --stdin); folder=.git/objects/$(echo $id | cut -c-2)
        mkdir -p $folder && touch $folder/$(echo $id | cut -c3-)");
    repo.delta("prepare US-7").fails(3, "ledger_busy").says("empty file");
    repo.ok("prepare US-7");
    repo.sh("git fsck --no-dangling --no-progress");
}

/// As if the clock had been a long way ahead until now.
fn set_clock_back(repo: &Repo) {
    repo.edit_ledger(
        r#"sed -i -E 's/"20([0-9]{2}-[0-9-]{5}T)/"21\1/g' stories/*/*/*/events/* stories/*/*/*/state.json leases/*/*"#,
    );
}

#[test]
fn a_clock_that_went_back_stops_nothing_and_does_not_revive_an_approval() {
    let repo = Repo::new();
    repo.build("").turn("true").ok();
    repo.sh("echo later >> README.md");
    repo.refused("dispatch", "evaluation_stale");
    repo.ok("rule accept --by owner --reason mine");
    repo.sh("git checkout -q README.md");
    repo.refused("dispatch", "unattributed_change");
    repo.ok("rule accept --by owner --reason undone");
    let turn = repo.ok("dispatch");
    set_clock_back(&repo);
    repo.ok("next").says("behind the last event");
    repo.write(turn.text("reportPath"), evaluation("repair"));
    repo.validate(&turn).ok();
    repo.refused("verify main..HEAD --require-review", "review_missing").says("says repair");
}
