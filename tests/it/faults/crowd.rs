//! Sixty-four writers, beside git's own housekeeping.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use crate::support::Repo;

fn crowd(rounds: usize) {
    const WRITERS: usize = 64;
    let repo = &Repo::new();
    repo.build("").turn("echo mine >> README.md && git commit -qam mine").fails(1, "role_write_violation");
    for story in 0..8 {
        repo.ok(&format!("prepare S{story} --worktree --base main"));
    }
    let push = format!(
        "echo 'HEAD {} refs/heads/x {}' | git delta hook pre-push --json",
        repo.head(),
        "0".repeat(repo.head().len())
    );
    let is_over = &AtomicBool::new(false);
    let laps = thread::scope(|threads| {
        let looping = |work: Box<dyn Fn() + Send>| {
            threads.spawn(move || std::iter::repeat_with(work).take_while(|()| !is_over.load(Relaxed)).count() + 1)
        };
        let others = [
            // These two may find each other's lock taken.
            looping(Box::new(|| drop(repo.try_sh("git pack-refs --all")))),
            looping(Box::new(|| drop(repo.try_sh("git gc -q")))),
            looping(Box::new(|| {
                assert_eq!(repo.ok("status")["storyId"], "US-7");
                repo.try_sh(&push).fails(1, "push_refused");
            })),
        ];
        let write = move |n: usize| {
            (0..rounds).for_each(|round| drop(repo.ok(&format!("rule note --story S{} --reason n{n}-{round}", n % 8))));
        };
        let writers = Vec::from_iter((0..WRITERS).map(|n| threads.spawn(move || write(n))));
        let failures = writers.into_iter().filter_map(|writer| writer.join().err()).count();
        is_over.store(true, Relaxed);
        assert_eq!(failures, 0);
        others.map(|other| other.join().unwrap())
    });
    let notes = "git log --format=%s refs/delta/ledger | grep 'rules note'";
    assert_eq!(repo.sh(&format!("{notes} | wc -l; {notes} | sort -u | wc -l")), format!("{0}\n{0}", WRITERS * rounds));
    repo.sh("git fsck --no-dangling --no-progress && git delta fsck");
    println!("{} events, beside {laps:?} laps of pack-refs, gc and a reader", WRITERS * rounds);
}

#[test]
fn writers_beside_pack_refs_and_gc_lose_nothing() {
    crowd(1);
}

#[test]
#[ignore = "takes minutes"]
fn nor_do_they_for_long() {
    crowd(30);
}

#[test]
fn git_packs_our_loose_objects_unless_told_not_to() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    // One more pack than the limit is work for git, whatever its estimate of the loose objects.
    repo.sh("git repack -q && git commit -q --allow-empty -m more && git repack -q
        git config gc.auto 6700 && git config gc.autoPackLimit 1 && git config gc.autoDetach false
        git config maintenance.strategy gc
        printf '#!/bin/sh\\ntouch ../asked' > .git/hooks/pre-auto-gc && chmod +x .git/hooks/pre-auto-gc");
    let write_until_git_would_notice = || {
        let sampled = || repo.try_sh("ls .git/objects/17").stdout;
        let before = sampled();
        while sampled() == before {
            repo.ok("rule note --reason more");
        }
        repo.sh("while pgrep -f \"^git .*$PWD/\" > /dev/null; do sleep 0.01; done");
    };
    repo.sh("git config --global maintenance.auto false");
    write_until_git_would_notice();
    assert!(!repo.home().join("asked").exists());
    repo.sh("git config --global --unset maintenance.auto");
    write_until_git_would_notice();
    assert_eq!(repo.sh("ls ../asked; git count-objects -v | grep ^count"), "../asked\ncount: 0");
}
