//! The commands that stand in the way of every tool call and every push, as the past grows.

use std::time::Instant;

use crate::{
    lab::{self, Lab, Sample},
    past,
};

/// A clone with five violations on record, a thousand commits that the remote lacks, and an evaluator at work.
fn busy(delegations: usize) -> Lab {
    let lab = Lab::with_past(delegations);
    for n in 0..5 {
        let write = |words| format!("echo {words} {n} >> {} && git commit -qam {words}", Lab::file(n));
        assert!(!lab.deliver(&format!("caught-{n}"), [&write("work"), &write("meddling")]));
        lab.delta(&["rule", "revert", "--reason", "caught"]);
        lab.delta(&["conclude", "--delivery-disposition", "owner_hold"]);
    }
    let commit = |n: usize| {
        let text = format!("file {n}\n");
        format!(
            "commit refs/heads/long\ncommitter Bench <bench@example.invalid> now\ndata 4\nwork\n{}M 100644 inline {}\ndata {}\n{text}",
            if n == 0 { "from refs/heads/main\n" } else { "" },
            Lab::file(n % 100),
            text.len()
        )
    };
    lab.write("../long", &String::from_iter((0..1_000).map(commit)));
    lab.sh("git fast-import --quiet --date-format=now < ../long
        push() { echo refs/heads/long $(git rev-parse $1) refs/heads/long $(git rev-parse $2); }
        push long main > ../push-1000; push long long~ > ../push-1");
    open_evaluation(&lab);
    let event = serde_json::json!({
        "session_id": "root", "transcript_path": "/log", "cwd": lab.dir, "hook_event_name": "PreToolUse",
        "agent_id": "evaluator", "agent_type": "delta-evaluator", "tool_name": "Write",
        "tool_input": {"file_path": lab.dir.join(Lab::file(1)), "content": "new"},
    });
    lab.write("../event.json", &event.to_string());
    lab
}

fn open_evaluation(lab: &Lab) {
    lab.delta(&["prepare", "US-7", "--profile", "verified"]);
    lab.sh("echo more >> src/0/0/9.txt && git commit -qam more");
    lab.delta(&["validate", "--session", "builder", "--report", "../evidence.md"]);
    lab.delta(&["dispatch"]);
    lab.delta(&["attest", "--session", "evaluator"]);
}

type Timed = fn(&Lab) -> Sample;

const READS: [(&str, Timed); 4] = [
    ("`status`", |lab| lab.time_delta(&["status", "--json"])),
    ("`next`", |lab| lab.time_delta(&["next", "--json"])),
    ("`hook host`, denying a write", |lab| lab.time_hook("host", "../event.json")),
    ("Pre-push with nothing to refuse", |lab| lab.time_hook("pre-push", "../push-1")),
];

/// The times of one builder's `dispatch`, `attest` and `validate`.
fn writes(lab: &Lab, round: usize) -> [Sample; 3] {
    lab.delta(&["conclude", "--delivery-disposition", "owner_hold"]);
    lab.delta(&["prepare", &format!("new-{round}"), "--profile", "verified"]);
    let (dispatch, attest) = (lab.time_delta(&["dispatch"]), lab.time_delta(&["attest", "--session", "builder"]));
    lab.sh("echo more >> src/0/0/9.txt && git commit -qam more");
    [dispatch, attest, lab.time_delta(&["validate", "--report", "../evidence.md"])]
}

pub fn hot_paths() {
    let lab = busy(10_000);
    for (name, time) in READS {
        let pairs = (0..201).map(|_| (time(&lab), lab.time_git(&["rev-parse", "HEAD"])));
        lab::row(&format!("{name}, 10,000 delegations"), "`git rev-parse HEAD`", pairs);
    }
    let pairs =
        (0..31).map(|_| (lab.time_hook("pre-push", "../push-1000"), lab.time_git(&["log", "--raw", "main..long"])));
    lab::row("Pre-push of 1,000 commits, 10,000 delegations", "`git log --raw`", pairs);
    let pairs = (0..61).map(|round| {
        let [_, attest, _] = writes(&lab, round);
        (attest, lab.time_git(&["-c", "core.fsync=all", "commit", "--allow-empty", "-qm", "nothing"]))
    });
    lab::row("`attest`, 10,000 delegations", "`git commit --allow-empty`, synced", pairs);
}

pub fn a_million_events() {
    let (small, large) = (busy(100), busy(100_000));
    let row = |name: &str, pairs: Vec<_>| lab::row(&format!("{name}, 100,000 delegations"), "100 delegations", pairs);
    let next = |lab: &Lab| lab.time_delta(&["next", "--json"]);
    row("`next`", (0..101).map(|_| (next(&large), next(&small))).collect());
    let turn = |lab: &Lab, round| writes(lab, round).into_iter().sum::<Sample>();
    row("A turn's three writes", (0..41).map(|round| (turn(&large, round), turn(&small, round))).collect());
}

pub fn writers() {
    const WRITERS: usize = 64;
    const ROUNDS: usize = 20;
    let lab = &Lab::with_files(10);
    let worktree = |n: usize| {
        lab.sh(&format!("git worktree add -q ../w{n}"));
        lab.beside(&format!("w{n}"))
    };
    let worktrees = Vec::from_iter((0..WRITERS).map(worktree));
    worktrees.iter().zip(0..).for_each(|(there, n)| drop(there.delta(&["prepare", &format!("S{n}")])));
    let began = Instant::now();
    std::thread::scope(|threads| {
        for there in &worktrees {
            threads.spawn(|| (0..ROUNDS).for_each(|_| _ = there.time_delta(&["rule", "note", "--reason", "a remark"])));
        }
    });
    let rate = (WRITERS * ROUNDS) as f64 / began.elapsed().as_secs_f64();
    lab::figure("64 writers at once, none failing", format!("{rate:.0} events/s"));
}

pub fn size() {
    let lab = Lab::with_past(10_000);
    let sizes = lab.sh("git rev-list --objects refs/delta/ledger | git cat-file --batch-check='%(objecttype) %(objectsize:disk) %(rest)'");
    let (mut bytes, mut objects, mut events) = (0.0, 0.0, 0.0);
    for line in sizes.lines().filter(|line| !(line.starts_with("blob") && past::is_artifact(line))) {
        bytes += line.split(' ').nth(1).unwrap().parse::<f64>().unwrap();
        objects += 1.0;
        events += f64::from(line.starts_with("commit"));
    }
    const INDEX_BYTES: f64 = 28.0;
    let [pack, indexed] = [bytes, bytes + objects * INDEX_BYTES].map(|bytes| bytes / events / 1_024.0);
    lab::figure(
        "The packed ledger without artifacts, 10,000 delegations",
        format!("{pack:.2} KiB an event; {indexed:.2} with the pack's index"),
    );
}
