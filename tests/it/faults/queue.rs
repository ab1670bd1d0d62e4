//! Writes that wait for the lock together.

use std::{
    fs::{self, File},
    process::{Child, Stdio},
    thread,
    time::Duration,
};

use crate::support::{PROGRAM, Repo};

/// A clone with the stories S0 to S3, whose write lock is held until the file is dropped.
fn held() -> (Repo, File) {
    let repo = Repo::new();
    for story in 0..4 {
        repo.ok(&format!("prepare S{story} --worktree --base main"));
    }
    repo.sh("git config core.logAllRefUpdates always");
    let lock = File::open(repo.dir.join(".git/delta/lock")).unwrap();
    lock.lock().unwrap();
    (repo, lock)
}

/// Starts each line once the one before it waits in the queue.
fn enqueue(repo: &Repo, lines: &[&str]) -> Vec<Child> {
    let waiting = || fs::read_dir(repo.dir.join(".git/delta/queue")).map_or(0, Iterator::count);
    let mut writers = Vec::new();
    for line in lines {
        let mut command = repo.command(PROGRAM);
        let mut writer = command.args(line.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while waiting() == writers.len() {
            assert_eq!(writer.try_wait().unwrap(), None, "`{line}` did not wait");
            thread::sleep(Duration::from_millis(5));
        }
        writers.push(writer);
    }
    writers
}

const NOTES: [&str; 4] = [
    "rule note --story S0 --reason n0",
    "rule note --story S1 --reason n1",
    "rule note --story S2 --reason n2",
    "rule note --story S3 --reason n3",
];

fn succeed(writers: Vec<Child>) {
    writers.into_iter().for_each(|mut writer| assert!(writer.wait().unwrap().success()));
}

fn recorded_notes(repo: &Repo) -> String {
    repo.sh("git fsck --no-dangling --no-progress >&2 && git delta fsck >&2");
    repo.sh("git log --format=%s refs/delta/ledger | grep 'rules note' | grep -o 'n[0-3]' | sort | xargs")
}

#[test]
fn one_writer_moves_the_ref_for_all_who_wait() {
    let (repo, lock) = held();
    let (before, writers) = (repo.ledger(), enqueue(&repo, &NOTES));
    assert_eq!(repo.ledger(), before);
    drop(lock);
    succeed(writers);
    assert_eq!(recorded_notes(&repo), "n0 n1 n2 n3");
    assert_eq!(repo.sh("git reflog show refs/delta/ledger | wc -l").trim(), "1");
}

#[test]
fn a_killed_writer_records_nothing_and_those_behind_it_start_again() {
    let (repo, lock) = held();
    let mut writers = enqueue(&repo, &NOTES);
    let mut killed = writers.remove(1);
    killed.kill().unwrap();
    killed.wait().unwrap();
    drop(lock);
    succeed(writers);
    assert_eq!(recorded_notes(&repo), "n0 n2 n3");
}

#[test]
fn a_writer_that_gives_up_waiting_records_nothing() {
    let (repo, lock) = held();
    repo.try_sh(&format!("git -c delta.lockTimeout=0.1 delta --json {}", NOTES[0])).fails(3, "ledger_busy");
    drop(lock);
    repo.ok(NOTES[1]);
    assert_eq!(recorded_notes(&repo), "n1");
}

#[test]
fn a_ledger_that_moves_under_the_queue_loses_no_write() {
    let (repo, lock) = held();
    let writers = enqueue(&repo, &NOTES);
    // As a release that knows no queue would move it.
    let moved = repo.sh("commit=$(git commit-tree -p refs/delta/ledger -m moved 'refs/delta/ledger^{tree}')
        git update-ref refs/delta/ledger $commit && echo $commit");
    drop(lock);
    succeed(writers);
    repo.sh(&format!("git merge-base --is-ancestor {moved} refs/delta/ledger"));
    assert_eq!(repo.sh("git log --format=%s refs/delta/ledger | grep -c 'rules note'"), "4");
}

#[test]
fn turns_that_pass_in_one_queue_each_get_their_note() {
    let (repo, lock) = held();
    lock.unlock().unwrap();
    let mut lines = Vec::new();
    for story in ["A", "B"] {
        let there = repo.at(format!("../{story}"));
        repo.sh(&format!("git worktree add -q ../{story}"));
        there.ok(&format!("prepare {story} --profile verified"));
        let turn = there.ok("dispatch");
        there.sh(&format!("echo {story} >> README.md && git commit -qam {story}"));
        there.report(&turn);
        lines.push(format!("validate {0} --session {0}", turn.text("ticket")));
    }
    lock.lock().unwrap();
    let writers = enqueue(&repo, &[&lines[0], &lines[1]]);
    drop(lock);
    succeed(writers);
    for story in ["A", "B"] {
        let note = repo.sh(&format!("git notes --ref delta show {story}"));
        assert!(note.starts_with(&format!("attestation story={story} role=builder")), "{note}");
    }
    repo.ok("fsck");
}
