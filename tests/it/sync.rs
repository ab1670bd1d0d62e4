//! Many clones, one remote.

use std::{io::Read, net::TcpListener, process::Stdio, thread};

use crate::support::Repo;

fn id(started: &crate::support::Json) -> String {
    started.text("delegationId").into()
}

fn all_at_once<T: Send>(clones: &[Repo], work: impl Fn(usize, &Repo) -> T + Sync) -> Vec<T> {
    thread::scope(|threads| {
        let work = &work;
        let running: Vec<_> =
            clones.iter().enumerate().map(|(n, clone)| threads.spawn(move || work(n, clone))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn eight(first: &Repo) -> Vec<Repo> {
    (0..8).map(|n| first.teammate(&format!("clone{n}"))).collect()
}

#[test]
fn eight_clones_race_for_one_story_and_one_wins_each_time() {
    let clones = eight(&Repo::sharing());
    for round in 0..20 {
        let runs = all_at_once(&clones, |_, clone| clone.delta("prepare US-7"));
        let (won, lost): (Vec<_>, Vec<_>) = runs.into_iter().zip(&clones).partition(|(run, _)| run.code == Some(0));
        assert_eq!(won.len(), 1, "round {round}");
        let (holder, winner) = (id(&won[0].0.json()), won[0].1);
        for (run, loser) in lost {
            assert_eq!(run.fails(1, "builder_lease_conflict")["holder"], holder);
            assert_eq!(loser.sh("git ls-tree -r --name-only refs/delta/ledger leases").lines().count(), 1);
        }
        winner.ok("conclude --delivery-disposition owner_hold");
        winner.ok("sync");
    }
}

#[test]
fn a_start_in_a_new_worktree_reaches_a_remote_whose_path_is_relative() {
    let repo = Repo::sharing();
    assert_eq!(repo.sh("git remote get-url origin"), "../remote.git");
    let started = repo.ok("prepare US-7 --worktree");
    assert_eq!(repo.server().ledger(), repo.ledger());
    assert_eq!(repo.at(started.text("worktree")).ok("status")["delegationId"], id(&started));
}

#[test]
fn eight_clones_deliver_while_syncing_at_random_and_end_level() {
    let clones = eight(&Repo::sharing());
    let revisions = all_at_once(&clones, |n, clone| {
        let (mut random, is_offline, mut events) = (fastrand::Rng::with_seed(n as u64), n % 3 == 0, 0);
        let mut maybe_sync = || (!is_offline && random.u8(..4) == 0).then(|| clone.ok("sync"));
        for story in (0..5).map(|story| format!("s{n}_{story}")) {
            clone.ok(&format!("prepare {story} --profile verified {}", if is_offline { "--offline" } else { "" }));
            clone.turn(&format!("echo {story} > {story} && git add {story} && git commit -qm {story}")).ok();
            maybe_sync();
            clone.turn("true").ok();
            maybe_sync();
            events += clone.hand_off().ok()["revision"].as_u64().unwrap();
            maybe_sync();
        }
        clone.ok("sync");
        events
    });
    for clone in &clones {
        assert!(clone.ok("sync")["warnings"].is_null());
        assert_eq!(clone.ledger_tree(), clones[0].server().ledger_tree());
        let checked = clone.ok("fsck");
        assert_eq!((&checked["delegations"], &checked["events"]), (&40.into(), &revisions.iter().sum::<u64>().into()));
        assert!(checked["warnings"].is_null(), "{checked:?}");
    }
    clones[0].server().sh("git fsck --strict --no-dangling");
}

#[test]
fn an_unreachable_remote_starts_nothing_unless_told_to() {
    let repo = Repo::sharing();
    repo.sh("mv ../remote.git ../away.git");
    repo.delta("prepare US-7 --worktree").fails(3, "remote_unreachable").says("--offline");
    assert_eq!(repo.sh("git for-each-ref refs/delta refs/heads/delta; ls -A | grep delta || true"), "");

    repo.build("--offline");
    repo.delta("sync").fails(3, "remote_unreachable");
    repo.sh("mv ../away.git ../remote.git");
    assert_eq!(repo.ok("sync")["sent"], repo.ok("status")["revision"]);
    assert_eq!(repo.server().ledger(), repo.ledger());
}

#[test]
fn a_remote_that_never_answers_is_given_up_on() {
    let (repo, silent) = (Repo::sharing(), TcpListener::bind("127.0.0.1:0").unwrap());
    repo.sh(&format!(
        "git remote set-url origin git://{}/x && git config delta.syncTimeout 0.3",
        silent.local_addr().unwrap()
    ));
    repo.delta("crew open perf").fails(3, "remote_unreachable").says("did not end within");
}

#[test]
fn of_two_offline_leases_the_first_published_stands_and_the_other_keeps_its_work() {
    let ours = Repo::sharing();
    let theirs = ours.teammate("theirs");
    ours.build("--offline");
    let (work, holder) = (ours.state(), id(&theirs.ok("prepare US-7")));

    let synced = ours.ok("sync");
    synced.says("lease_contested");
    assert_eq!((synced.at("/next/action"), ours.ok("status").text("status")), ("conclude", "blocked"));
    for command in
        ["dispatch", "attest --session e", "conclude --delivery-disposition owner_continue", "rule retry --reason x"]
    {
        assert_eq!(ours.refused(command, "lease_contested")["holder"], holder);
    }
    assert_eq!(ours.state(), work);

    theirs.ok("sync");
    theirs.ok("dispatch");
    theirs.ok("fsck");
    theirs.ok("conclude --delivery-disposition owner_hold");
    theirs.ok("sync");
    ours.ok("sync");
    ours.ok("rule retry --reason 'the other has stopped'");
    ours.turn("true").ok();
    ours.hand_off().ok();
}

#[test]
fn a_contested_plan_or_crew_can_be_stopped_as_next_says() {
    for (ours, story) in [(Repo::running(1, ""), "search"), (Repo::crew(""), "perf")] {
        ours.teammate("theirs").ok(&format!("prepare {story}"));
        ours.sh("git config delta.remote origin");
        assert_eq!(ours.ok("sync").list("contested").len(), 1);
        assert_eq!(ours.follow_next()["outcome"], "blocked");
    }
}

#[test]
fn only_the_holding_clone_writes_but_any_may_recover() {
    let ours = Repo::sharing();
    ours.build("").ok("sync");
    let (theirs, id) = (ours.teammate("theirs"), id(&ours.ok("status")));
    theirs.ok("sync");
    for command in ["rule note --reason x", "attest --session e", "conclude --delivery-disposition owner_hold"] {
        let refusal = theirs.refused(&format!("{command} --delegation {id}"), "builder_lease_conflict");
        assert_eq!(refusal.at("/next/action"), "recover");
    }

    // The holder goes on meanwhile, and is first to publish.
    theirs.recover(&id);
    ours.turn("true").ok();
    ours.ok("sync");
    theirs.ok("sync").says("evaluator recommends merge");
    assert_eq!(ours.ok("sync").at("/superseded/0/delegationId"), id);
    ours.hand_off().fails(1, "terminal_immutable");
    assert!(ours.sh("git log --format=%s refs/delta/ledger").contains("US-7: evaluator recommends merge"));
    assert!(!ours.sh("git notes --ref=delta show").contains("verdict=merge"));
    theirs.ok("prepare US-7");
    for clone in [ours, theirs] {
        clone.ok("fsck");
    }
}

#[test]
fn a_recover_never_undoes_a_hand_off_or_wipes_a_violation() {
    for (deed, is_published_first, status) in [
        ("true", true, "handoff_ready"),
        ("echo evil >> README.md", true, "abandoned"),
        ("echo evil >> README.md", false, "abandoned"),
    ] {
        let ours = Repo::sharing();
        ours.server().sh("git delta init");
        ours.build("").ok("sync");
        let (theirs, id) = (ours.teammate("theirs"), id(&ours.ok("status")));
        theirs.ok("sync");
        theirs.recover(&id);
        if ours.turn(deed).code == Some(0) {
            ours.hand_off().ok();
        }
        let order = if is_published_first { [&ours, &theirs] } else { [&theirs, &ours] };
        order.iter().chain(&order).for_each(|clone| drop(clone.ok("sync")));

        assert_eq!(ours.ledger_tree(), theirs.ledger_tree());
        assert_eq!(theirs.ok(&format!("status --delegation {id}"))["status"], status);
        theirs.sh("echo evil >> README.md && git commit -qam again");
        assert_eq!(theirs.delta("verify main").code, Some(i32::from(deed != "true")));
        theirs.ok("fsck");
    }
}

#[test]
fn where_both_went_on_the_published_side_stands_and_the_holder_carries_on() {
    let ours = Repo::sharing();
    let violation = ours.build("").turn("echo evil >> README.md").fails(1, "role_write_violation");
    ours.ok("sync");
    let theirs = ours.teammate("theirs");
    theirs.ok("sync");
    theirs.ok(&format!("rule accept --violation {} --by owner --reason fine", violation.text("violationId")));
    theirs.ok("sync");

    ours.ok("rule revert --reason no");
    ours.report(&ours.ok("dispatch"));
    ours.ok("sync").says("supervisor rules revert").says("set-aside");
    assert_eq!(ours.next_action(), "dispatch");
    let turn = ours.ok("dispatch");
    ours.validate(&turn).fails(1, "report_pending");
    ours.report(&turn);
    ours.validate(&turn).ok();
}

#[test]
fn a_vanished_or_rewound_ledger_is_never_copied_and_can_be_restored() {
    let repo = Repo::sharing();
    repo.build("").ok("sync");
    let whole = repo.ledger();
    for damage in ["update-ref -d refs/delta/ledger", "update-ref refs/delta/ledger refs/delta/ledger~2"] {
        repo.server().sh(&format!("git {damage}"));
        for command in ["sync", "sync", "prepare US-8 --worktree"] {
            assert!(repo.delta(command).fails(3, "remote_rewound").at("/next/command").ends_with("sync --restore"));
        }
        repo.ok("sync --restore");
        assert_eq!((repo.ledger(), repo.server().ledger()), (whole.clone(), whole.clone()));
    }
    repo.sh("git update-ref -d refs/delta/ledger && git update-ref -d refs/notes/delta");
    repo.ok("sync");
    repo.turn("true").ok();
}

#[test]
fn pushing_code_publishes_the_record_to_that_remote_alone() {
    let repo = Repo::sharing();
    repo.sh("git delta init && git init -q --bare ../other.git && echo 'echo ran >> ../runs' >> .git/hooks/pre-push");
    repo.build("").sh("git push -q ../other.git story");
    assert_eq!(repo.at("../other.git").ledger(), "");
    assert_ne!(repo.server().ledger(), repo.ledger());

    repo.sh("git push -q origin story");
    assert_eq!((repo.server().ledger(), repo.read("../runs")), (repo.ledger(), "ran\nran\n".into()));
    assert!(repo.server().sh("git notes --ref=delta show story").contains("role=builder"));

    repo.ok("rule note --reason more");
    repo.sh("git push -q origin refs/delta/ledger");
    repo.server().sh("git update-ref -d refs/delta/ledger");
    assert!(repo.try_sh("git push -q origin story:again").exits(0).stderr.contains("The ledger was not synced"));
}

#[test]
fn a_host_that_takes_only_branches_gets_the_record_as_branches() {
    let repo = Repo::sharing();
    repo.server().sh("printf '#!/bin/sh\\ncase $1 in refs/heads/*) ;; *) echo branches only; exit 1;; esac\\n' > hooks/update; chmod +x hooks/update");
    repo.delta("prepare US-7").fails(3, "remote_refused").says("branches only").says("--remote-ref");
    assert_eq!(repo.ledger(), "");

    repo.sh("git config delta.remoteRef refs/heads/main");
    repo.delta("sync").fails(3, "ledger_corrupt").says("is not a ledger");
    repo.sh("git config delta.remoteRef refs/heads/record && git delta init");
    repo.build("").ok("sync");
    assert_eq!(repo.server().sh("git for-each-ref --format='%(refname:short)'"), "main\nrecord\nrecord-notes");
    assert!(repo.try_sh("git push origin :record").exits(1).stderr.contains("the push deletes refs/heads/record"));
}

#[test]
fn a_sync_touches_no_other_ref_whatever_the_configuration_says() {
    let repo = Repo::sharing();
    repo.build("--offline")
        .sh("git tag -am mine mine && git config fetch.prune true && git config fetch.pruneTags true
        git config push.followTags true && git config --add remote.origin.fetch '+refs/delta/*:refs/delta/*'");
    let before = repo.ledger();
    repo.ok("sync");
    assert_eq!(
        (repo.sh("git tag"), repo.server().sh("git tag"), repo.ledger()),
        ("mine".into(), String::new(), before)
    );
    assert_eq!(repo.server().sh("git for-each-ref --format='%(refname)' refs/delta"), "refs/delta/ledger");
}

#[test]
fn two_clones_notes_on_one_commit_unite() {
    let ours = Repo::sharing();
    let theirs = ours.teammate("theirs");
    for (clone, story) in [(&ours, "US-1"), (&theirs, "US-2")] {
        clone.ok(&format!("prepare {story} --offline"));
        clone.turn("true").ok();
    }
    [&ours, &theirs, &ours].into_iter().for_each(|clone| drop(clone.ok("sync")));
    let note = ours.sh("git notes --ref=delta show");
    assert!(note.contains("story=US-1") && note.contains("story=US-2") && note.lines().count() == 2, "{note}");
}

#[test]
fn the_record_travels_over_git_daemon() {
    let repo = Repo::sharing();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    repo.sh(&format!("git remote set-url origin git://{}/remote.git", listener.local_addr().unwrap()));
    let host = repo.clone();
    // The test owns the port, and hands each connection to a daemon, as inetd would.
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let end = || Stdio::from(std::os::fd::OwnedFd::from(socket.try_clone().unwrap()));
            let mut daemon = host.command("git");
            daemon
                .args(["daemon", "--inetd", "--export-all", "--enable=receive-pack"])
                .arg(format!("--base-path={}", host.home().display()));
            let _ = daemon.stdin(end()).stdout(end()).stderr(Stdio::null()).status();
            let _ = socket.shutdown(std::net::Shutdown::Write).and_then(|()| (&socket).read_to_end(&mut Vec::new()));
        }
    });
    repo.deliver("one", "");
    repo.ok("sync");
    assert_eq!(repo.server().ledger(), repo.ledger());
    repo.sh("git for-each-ref --format='delete %(refname)' refs/delta refs/notes | git update-ref --stdin
        git reflog expire --expire=now --all && git gc -q --prune=now");
    assert!(repo.try_sh("git delta sync --progress").exits(0).stderr.contains("Counting objects"));
    assert_eq!(repo.server().ledger(), repo.ledger());
}

/// The remote takes a push, runs `script`, and hangs up before it has answered.
fn with_no_answer(script: &str) -> Repo {
    let repo = Repo::sharing();
    repo.write(
        "../remote.git/hooks/reference-transaction",
        format!("#!/bin/sh\n[ $1 != committed ] || {{ {script}; kill $PPID; }}\n"),
    );
    repo.sh("chmod +x ../remote.git/hooks/reference-transaction && git remote set-url origin ~/remote.git");
    repo
}

#[test]
fn a_start_whose_push_was_taken_but_not_answered_succeeds() {
    let repo = with_no_answer("true");
    let started = repo.ok("prepare US-7");
    assert_eq!(repo.ok("dispatch")["delegationId"], started["delegationId"]);
    assert_eq!(
        repo.teammate("other").refused("prepare US-7", "builder_lease_conflict")["holder"],
        started["delegationId"]
    );
}

#[test]
fn a_start_that_cannot_tell_whether_its_lease_landed_says_so_and_can_be_repeated() {
    for start in ["prepare US-7", "crew open US-7 --worktree"] {
        let repo = with_no_answer("mv HEAD HEAD.away");
        repo.delta(start).fails(3, "remote_unreachable").says("may have landed");
        repo.sh("cd ../remote.git && mv HEAD.away HEAD && rm hooks/reference-transaction");
        repo.teammate("other").refused("prepare US-7", "builder_lease_conflict");
        let started = repo.ok(start);
        assert_eq!(repo.refused(start, "builder_lease_conflict")["holder"], started["delegationId"]);
        repo.ok("fsck");
    }
}
