//! Whole-process times and peaks. They are printed, and never asserted.

use std::{
    process::{Command, Stdio},
    time::Instant,
};

use wait4::Wait4;

use super::{capped, in_a_turn, refuse_each};
use crate::support::{EVIDENCE, Json, Repo, Run, evaluation, plans};

/// The median milliseconds of five runs, the peak in MiB, and whether it succeeded.
fn measured(mut command: Command) -> (f64, f64, bool) {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut runs = [(); 5].map(|()| {
        let began = Instant::now();
        let ended = command.spawn().unwrap().wait4().unwrap();
        (began.elapsed().as_secs_f64() * 1e3, ended.rusage.maxrss as f64 / f64::from(1 << 20), ended.status.success())
    });
    runs.sort_by(|one, other| one.0.total_cmp(&other.0));
    runs[2]
}

#[test]
#[ignore = "a measurement: see docs/fuzzing.md"]
fn refusals() {
    let print = |what: &str, command| {
        let (ms, mib, _) = measured(command);
        println!("| {what} | {ms:.0} ms | {mib:.0} MiB |");
    };
    refuse_each(print);

    // These are just within the limit of 1 MiB, and have a fault on every line.
    let faulty = |what, repo: &Repo, turn: Json, report: String| {
        repo.write(turn.text("reportPath"), report);
        Run::of(what, &mut capped(repo, "check")).fails(1, "artifact_invalid");
        print(what, capped(repo, "check"));
    };
    let lines = "x\n".repeat(500_000);
    let repo = Repo::crew("");
    faulty("An envelope", &repo, repo.spawn("scout").ok(), format!("<RESULT>\n{lines}status: done</RESULT>"));
    let repo = Repo::running(1, "");
    faulty("A review", &repo, repo.advance(1).ok("dispatch"), format!("FINDINGS:\n{lines}"));
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    let turn = repo.ok("dispatch");
    repo.sh("git commit -q --allow-empty -m work");
    let commits = String::from_iter((0..120_000).map(|n| format!("{n:07x}\n")));
    faulty("A builder's commits", &repo, turn, format!("{EVIDENCE}Commits:\n{commits}"));
}

/// `grow` gives the input that size, and the command must accept it.
fn row(what: &str, repo: &Repo, line: &str, sizes: [usize; 3], grow: impl Fn(usize)) {
    let cells = sizes.map(|size| {
        grow(size);
        let (ms, mib, is_accepted) = measured(capped(repo, line));
        assert!(is_accepted, "{what}: {:?}", repo.delta(line));
        format!("{size}: {ms:.1} ms, {mib:.0} MiB")
    });
    println!("| {what} | {} |", cells.join(" | "));
}

#[test]
#[ignore = "a measurement: see docs/fuzzing.md"]
fn growth() {
    let kib = |size: usize| {
        "- It reads the file once, and then merges **each** entry: see `a.rs`.\n".repeat(size * 1_024 / 70)
    };

    let repo = Repo::new();
    row("A plan's tasks, of 4 KiB each", &repo, "plan validate ../plan.md", [10, 100, 1_000], |tasks| {
        repo.write("../plan.md", plans::plan(tasks).replace("- [ ] ", &(kib(4) + "- [ ] ")));
    });

    let repo = in_a_turn(repo.build("").clone());
    let report = repo.sh("echo \"$REPORT\"");
    row("A report's KiB", &repo, "check", [10, 100, 1_000], |size| {
        repo.write(&report, kib(size) + &evaluation("merge"))
    });

    row("A hook input's KiB", &repo, "hook host < ../event.json", [100, 1_000, 10_000], |size| {
        let event = serde_json::json!({
            "hook_event_name": "PreToolUse", "turn_id": "t", "agent_id": "a", "agent_type": "delta-evaluator",
            "tool_name": "apply_patch", "tool_input": {"command": format!("*** Add File: a\n{}", kib(size))},
        });
        repo.write("../event.json", event.to_string());
    });

    row("A delegation's events", &repo, "log", [20, 200, 2_000], |events| {
        let revision = repo.ok("status")["revision"].as_u64().unwrap() as usize;
        (revision..events).for_each(|n| drop(repo.ok(&format!("rule note --reason {n}"))));
    });

    let repo = Repo::crew("");
    let round = repo.spawn("scout").ok();
    row("An envelope's KiB", &repo, "check", [10, 100, 1_000], |size| {
        repo.write(round.text("reportPath"), format!("<RESULT>\nstatus: done\ndecision:\n{}</RESULT>\n", kib(size)));
    });
}
