//! Test evidence that the tool observed.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::support::{Json, PROGRAM, Repo};

fn building(options: &str) -> (Repo, Json) {
    let repo = Repo::new();
    repo.ok(&format!("prepare US-7 --profile verified {options}"));
    let turn = repo.ok("dispatch");
    repo.report(&turn);
    (repo, turn)
}

#[test]
fn output_and_status_pass_through_and_only_the_digest_is_stored() {
    let (repo, _) = building("");
    let run = repo.at("src").try_sh("git delta witness -- sh -c 'cat README.md; cat docs/* >&2; exit 7'").exits(7);
    assert!(run.stdout == "readme\n" && run.stderr.starts_with("guide\n"), "{run:?}");

    let run = repo.delta("witness -- sh -c 'tr a-z A-Z < README.md; exit 3'").exits(3);
    assert_eq!((run.stderr.as_str(), &run.json()["exitCode"]), ("README\n", &3.into()));
    assert!(repo.sh("echo README | sha256sum").starts_with(run.json().text("outputSha256")));
    assert_eq!(repo.read(run.json().text("logPath")), "README\n");
    repo.try_sh("git grep '^README$' refs/delta/ledger").exits(1);
    repo.delta("witness -- no-such-program").fails(2, "input_unreadable");
}

#[test]
fn a_check_witnessed_on_an_earlier_tree_is_refused() {
    let (repo, turn) = building("--check 'grep -q work README.md'");
    let check = "git delta witness -- grep -q work README.md";
    repo.sh("git commit -q --allow-empty -m start");
    repo.validate(&turn).fails(1, "evidence_missing").says("never witnessed");
    repo.try_sh(check).exits(1);
    repo.validate(&turn).fails(1, "evidence_missing").says("exited 1");
    repo.sh(&format!("echo work > README.md && {check} && echo more >> README.md && git commit -qam work"));
    repo.validate(&turn).fails(1, "evidence_missing").says("earlier tree");

    repo.sh(&format!("echo last >> README.md && {check} && git commit -qam 'tested just before the commit'"));
    repo.validate(&turn).ok();
    assert!(repo.sh("git notes --ref=delta show").contains("command=\"grep -q work README.md\" exit=0"));
    assert!(repo.brief(&repo.ok("dispatch")).contains("`grep -q work README.md` exited 0 on exactly these files"));
}

#[test]
fn only_the_pinned_command_on_an_unchanged_tree_counts() {
    let check = "echo x >> README.md && false";
    let (repo, turn) = building(&format!("--check '{check}'"));
    repo.sh("git commit -q --allow-empty -m start");
    for impostor in ["true", check] {
        repo.ok(&format!("witness -- {impostor}"));
        repo.validate(&turn).fails(1, "evidence_missing");
    }

    let (repo, turn) = building("--check 'echo same > out'");
    assert_eq!(repo.ok("witness -- sh -c 'echo same > out'")["changedTree"], true);
    repo.sh("git add out && git commit -qm out");
    repo.validate(&turn).fails(1, "evidence_missing").says("changed the tree");
    repo.ok("witness -- sh -c 'echo same > out'");
    repo.validate(&turn).ok();
}

#[test]
fn an_interrupted_run_is_recorded_and_never_as_a_pass() {
    let (repo, _) = building("");
    let script = "trap 'exit 0' INT; echo ready; while :; do sleep 0.05; done";
    let mut child = repo
        .command(PROGRAM)
        .args(["witness", "--", "sh", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    repo.sh(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(repo.sh("git log -1 --format=%s refs/delta/ledger").ends_with("exit 130"));
}

#[test]
fn huge_output_is_passed_on_whole_and_its_log_is_bounded() {
    let (repo, _) = building("");
    assert_eq!(
        repo.sh("git delta witness -- sh -c 'yes | head -c 40000000' | wc -c; cat .delta/*/witness/*.log | wc -c"),
        "40000000\n16777216"
    );
}

#[test]
fn a_process_left_behind_does_not_hold_the_witness_up() {
    let (repo, _) = building("");
    let pid = repo.sh("git delta witness -- sh -c 'sleep 600 & echo $!'");
    repo.sh(&format!("kill {pid}"));
}
