//! A ledger that somebody else wrote, as `sync`, a server and `fsck` meet it.

use crate::support::Repo;

/// Each is run in the folder of a delegation whose evaluator has approved, with what should be said of it.
const DAMAGE: [(&str, &str); 11] = [
    ("ln -s /etc/passwd link", "is not a plain file"),
    ("echo x > '$(touch pwned)'", "unsafe name"),
    ("head -c 17000000 /dev/zero > turns/1-builder/brief.md", "larger than the limit"),
    ("echo more >> turns/2-evaluator/eval-report.md", "does not match its digest"),
    ("echo '{not json' >> $(ls events/*)", "event 10"),
    ("sed -i 's/in_progress/x/; s/\"revision\":9/\"revision\":3/' state.json", "disagrees with the events"),
    ("sed -i 's|\"path\":\"turns/2-evaluator/brief.md|\"path\":\"../../../x|' events/*", "not a plain relative path"),
    (
        "rm state.json; sed -i '8s/\"sessionId\":\"[^\"]*\"/\"sessionId\":\"b\"/' events/*",
        "its session is somebody else's",
    ),
    (
        "rm state.json; sed -i '9s|\"report\":|\"attachments\":{\"../../x\":\"'$(printf %064d 0)'\"},&|' events/*",
        "outside the frame",
    ),
    (
        "rm state.json; sed -i '6,$d' events/*; echo '{\"v\":1,\"seq\":6,\"at\":\"2030-01-01T00:00:00Z\",\"type\":\"delta:terminal\",\"outcome\":\"handoff_ready\"}' >> $(ls events/*)",
        "has not passed yet",
    ),
    ("mv $(ls events/*) events/000007.jsonl", "in the wrong files"),
];

fn approved() -> Repo {
    let repo = Repo::sharing();
    repo.ok("prepare US-7 --profile verified --offline");
    let turn = repo.ok("dispatch");
    repo.sh("echo 'fn search()' > a && git add a && git commit -qm a");
    repo.report(&turn);
    repo.ok("validate --session b");
    repo.turn("true").ok();
    repo
}

fn damage(repo: &Repo, script: &str) {
    repo.edit_ledger(&format!("(cd stories/*/us-7-*/* && {script})"));
}

#[test]
fn a_damaged_delegation_is_refused_everywhere_and_stops_no_other() {
    let author = approved();
    let sound = author.ledger();
    for (n, (script, words)) in DAMAGE.into_iter().enumerate() {
        author.sh(&format!("git update-ref refs/delta/ledger {}", sound.trim()));
        author.server().sh("git update-ref -d refs/delta/ledger; git update-ref -d refs/notes/delta; git delta init");
        damage(&author, script);
        author.delta("fsck").fails(3, "ledger_corrupt").says(words);
        let push = "git push -q origin refs/delta/ledger";
        assert!(author.try_sh(push).exits(1).stderr.contains(words), "{script}");

        author.server().sh("git delta uninstall");
        author.sh(push);
        let victim = author.teammate(&format!("victim{n}"));
        assert!(victim.ok("sync").at("/refused/0/detail").contains(words), "{script}");
        victim.ok("prepare US-7");
        assert_eq!(victim.ok("fsck")["delegations"], 1);
        assert_eq!(victim.sh("git status --porcelain"), "");
    }
}

#[test]
fn damage_to_what_was_published_is_undone_by_the_next_sync() {
    let repo = approved();
    repo.ok("sync");
    let (vandal, sound) = (repo.teammate("vandal"), repo.ledger_tree());
    for (script, words) in [
        ("rm -r stories leases index", "removed or rewritten"),
        ("rm stories/*/*/*/state.json; sed -i '$d' stories/*/*/*/events/*", "removed or rewritten"),
        (
            "rm stories/*/*/*/state.json; sed -i 's/\"verdict\":\"merge\"/\"verdict\":\"hold\"/' stories/*/*/*/events/*",
            "from event 9",
        ),
        ("rm -r leases", "is missing"),
        ("rm -r index/commits", "is missing"),
        (
            "mkdir -p leases/us-8-00/0123456789abcdef; echo x > leases/us-8-00/1123456789abcdef",
            "does not follow from the events",
        ),
        ("echo '* filter=evil' > .gitattributes", "has no place in a ledger"),
        ("rm -r index; echo x > index", "has no place in a ledger"),
    ] {
        vandal.sh("git fetch -q origin +refs/delta/ledger:refs/delta/ledger");
        vandal.edit_ledger(script);
        repo.server().sh("git delta init");
        assert!(vandal.try_sh("git push -q origin refs/delta/ledger").exits(1).stderr.contains(words), "{script}");
        repo.server().sh("git delta uninstall");
        vandal.sh("git push -q origin refs/delta/ledger");

        repo.ok("sync").says(words);
        assert_eq!((&repo.ledger_tree(), &repo.server().ledger_tree()), (&sound, &sound), "{script}");
    }
}

#[test]
fn a_tree_that_names_itself_a_billion_times_is_refused() {
    let repo = approved();
    repo.ok("sync");
    repo.server().sh("tree=$(echo \"100644 blob $(echo x | git hash-object -w --stdin)\tx\" | git mktree)
        for depth in 1 2 3 4; do tree=$(seq 200 | sed \"s/.*/040000 tree $tree\td&/\" | git mktree); done
        root=$({ git ls-tree refs/delta/ledger | grep -v index; echo \"040000 tree $tree\tindex\"; } | git mktree)
        git update-ref refs/delta/ledger $(git commit-tree -p refs/delta/ledger -m bomb $root)");
    let before = repo.ledger();
    repo.delta("sync").fails(3, "ledger_corrupt").says("more paths than any real one");
    assert_eq!(repo.ledger(), before);
}

#[test]
fn a_later_releases_events_are_carried_along_and_its_format_is_refused() {
    let author = approved();
    damage(&author, "echo '{\"v\":1,\"seq\":10,\"type\":\"delta:teleported\"}' >> $(ls events/*)");
    author.sh("git push -q origin refs/delta/ledger");
    let other = author.teammate("other");
    other.ok("sync").says("Upgrade git-delta-team");
    other.deliver("two", "");
    other.ok("sync");
    assert!(other.server().sh("git grep -c teleported refs/delta/ledger").ends_with(":1"));
    other.delta("log --story US-7").fails(3, "upgrade_required");
    other.delta("fsck").fails(3, "upgrade_required");

    author.ok("sync");
    author.edit_ledger("echo 2 > format");
    author.sh("git push -q origin refs/delta/ledger");
    other.delta("sync").fails(3, "upgrade_required");
    other.deliver("three", "--offline");
}

#[test]
fn a_server_refuses_a_rewind_a_deletion_a_local_ref_and_a_second_lease() {
    let repo = approved();
    repo.server().sh("git delta init");
    repo.ok("sync");
    for (refspec, words) in [
        ("+refs/delta/ledger~1:refs/delta/ledger", "rewinds"),
        (":refs/delta/ledger", "deletes"),
        ("'refs/delta/local/*'", "local snapshot"),
    ] {
        assert!(repo.try_sh(&format!("git push -q origin {refspec}")).exits(1).stderr.contains(words), "{refspec}");
    }
    let rival = repo.teammate("rival");
    rival.ok("prepare US-7 --offline");
    let push = "git fetch -q origin refs/delta/ledger
        tree=$(git merge-tree --allow-unrelated-histories FETCH_HEAD refs/delta/ledger)
        git push -q origin $(git commit-tree -p FETCH_HEAD -p refs/delta/ledger -m both $tree):refs/delta/ledger";
    assert!(rival.try_sh(push).exits(1).stderr.contains("lacks the event delta:lease_contested"));
    rival.ok("sync").says("lease_contested");
}

#[test]
fn fsck_finds_notes_without_events_and_events_without_history() {
    let repo = approved();
    repo.sh("git notes --ref=delta copy HEAD main && git notes --ref=delta add -fm 'attestation verdict=merge'");
    repo.delta("fsck")
        .fails(3, "ledger_corrupt")
        .says("is on the wrong commit")
        .says("has no event")
        .says("incomplete");
    assert!(repo.ok("fsck --repair")["warnings"].is_null());
    assert!(repo.sh("git notes --ref=delta show").contains("role=evaluator"));

    repo.edit_ledger("rm -r leases");
    repo.delta("fsck").fails(3, "ledger_corrupt").says("is missing");
    repo.ok("fsck --repair");
    repo.edit_ledger("rm -r leases stories index");
    repo.delta("fsck").fails(3, "ledger_corrupt").says("has 0 events, but history recorded 9");
}
