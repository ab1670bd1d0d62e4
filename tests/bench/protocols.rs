//! Large worktrees, plans and crews.

use std::time::{Duration, Instant};

use crate::lab::{self, EVALUATION, EVIDENCE, Lab};

pub fn snapshots() {
    let lab = Lab::with_files(50_000);
    let mut rows: [Vec<_>; 4] = Default::default();
    let status = || lab.time_git(&["status", "--porcelain"]);
    for round in 0..21 {
        lab.delta(&["prepare", &format!("US-{round}"), "--profile", "verified"]);
        let report = lab.delta(&["dispatch"])["reportPath"].as_str().unwrap().to_owned();
        (0..15).for_each(|n| lab.write(&Lab::file(n * 3_001), &format!("round {round}\n")));
        // Git reads every file that is as new as its index, which would flatter us.
        std::thread::sleep(Duration::from_millis(1_100));
        lab.git(&["commit", "-qam", "work"]);
        lab.write(&report, EVIDENCE);
        rows[0].push((lab.time_delta(&["validate", "--session", "builder"]), status()));
        let dispatch = lab.time_delta(&["dispatch"]);
        rows[1].push((dispatch, status()));
        rows[3].push((lab.time_delta(&["witness", "--", "true"]), status()));
        lab.write(&report.replace("builder/execute-evidence", "evaluator/eval-report"), EVALUATION);
        rows[2].push((lab.time_delta(&["validate", "--session", "evaluator"]), status()));
        lab.delta(&["conclude", "--delivery-disposition", "owner_continue"]);
    }
    let names =
        ["`validate` of a builder", "`dispatch` of an evaluator", "`validate` of an evaluator", "`witness -- true`"];
    names.iter().zip(rows).for_each(|(name, pairs)| lab::row(&format!("{name}, 50,000 files"), "`git status`", pairs));
}

/// The command does nothing, and each run follows an edit of code and tests, so the time is all the tool's.
pub fn scratch_runs() {
    let lab = Lab::with_files(50_000);
    lab.delta(&["prepare", "US-7", "--profile", "verified", "--check", "true", "--tests", "src/0"]);
    lab.delta(&["dispatch"]);
    let pair = |round: usize| {
        (0..15).for_each(|n| lab.write(&Lab::file(n * 3_001), &format!("round {round}\n")));
        std::thread::sleep(Duration::from_millis(1_100));
        lab.git(&["commit", "-qam", "work"]);
        (lab.time_delta(&["witness", "--with", "base-tests", "--", "true"]), lab.time_git(&["status", "--porcelain"]))
    };
    lab::row("The first scratch run, 50,000 files", "`git status`", [pair(0)]);
    lab::row("The second scratch run, 50,000 files", "`git status`", [pair(1)]);
    lab::row("A later scratch run, 50,000 files", "`git status`", (2..23).map(pair));
    lab.delta(&["conclude", "--delivery-disposition", "owner_hold"]);
}

/// A hundred tasks in 200 KB.
pub fn plans() {
    let lab = Lab::with_files(100);
    let steps =
        "- [ ] Write the failing test, watch it fail, then make it pass.\n\n```sh\ncargo test part\n```\n\n".repeat(22);
    let task = |n| format!("## Task {n}: Part {n}\n\n**Implementer tier:** Standard\n\n{steps}");
    lab.write("../plan.md", &String::from_iter((1..=100).map(task)));
    lab.write("../.config/git-delta/presets.yaml", include_str!("../../docs/presets.example.yaml"));

    let changes = "Added the parser for one more part of the format, with its error type and its tests. ".repeat(3);
    let reports = [
        format!("STATUS: DONE\nCHANGES: {changes}\nTESTS: all pass\n"),
        "SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: none\n".into(),
    ];
    let run_task = |task: usize| {
        let mut commands = Vec::new();
        for (report, turn) in reports.iter().zip(2 * task..) {
            commands.extend([lab.time_delta(&["next"]), lab.time_delta(&["dispatch"])]);
            if report.starts_with("STATUS") {
                lab.write(&Lab::file(task), &format!("{:?}\n", std::time::SystemTime::now()));
                lab.git(&["commit", "-qam", "work"]);
            }
            lab.write("../report.md", report);
            commands.push(lab.time_delta(&[
                "validate",
                "--session",
                &format!("session-{turn}"),
                "--report",
                "../report.md",
            ]));
        }
        commands.into_iter().sum::<lab::Sample>()
    };
    let runs = (0..3).map(|_| {
        lab.delta(&["plan", "start", "../plan.md", "--preset", "laptop"]);
        let mut tasks: Vec<_> = (0..100).map(run_task).collect();
        lab.delta(&["rule", "block", "--reason", "measured"]);
        (tasks.remove(99), tasks.remove(0))
    });
    lab::row("The commands of a run's 100th task", "those of its first", runs);
}

/// How soon a report is noticed, and what waiting for it costs.
pub fn waiting() {
    let lab = Lab::with_files(100);
    lab.delta(&["prepare", "US-7"]);
    let report = lab.delta(&["dispatch"])["reportPath"].as_str().unwrap().to_owned();
    let wait = |round: u64| {
        let (waiter, pause) = (lab.start(&["wait"]), Duration::from_millis(1_000 + 7 * round));
        std::thread::sleep(pause);
        lab.write(&report, "The design.\n");
        let sample = lab::finish(waiter, Instant::now());
        std::fs::remove_file(&report).unwrap();
        sample
    };
    let samples = Vec::from_iter((0..9).map(wait));
    let slowest = samples.iter().map(|sample| sample.time).max().unwrap();
    let cpu = samples.iter().map(|sample| sample.cpu).max().unwrap();
    lab::figure(
        "`wait` notices a report, at worst",
        format!("{slowest:.0?}, and {cpu:.1?} of CPU for a second's wait"),
    );
}

/// Fifty members, half of them collected, and two hundred tasks.
pub fn crews() {
    let lab = Lab::with_files(100);
    lab.write("../brief.md", "Look into it.\n");
    lab.delta(&["crew", "open", "perf", "--goal", "Halve the start-up time"]);
    for n in 0..200 {
        lab.delta(&[
            "crew",
            "task",
            "add",
            &format!("task-{n}"),
            "--title",
            "Find out where the time goes in this part",
        ]);
    }
    for n in 0..50 {
        let (name, task) = (format!("member-{n}"), format!("task-{n}"));
        let round = lab.delta(&[
            "crew",
            "spawn",
            &name,
            "--role",
            "explorer",
            "--task",
            &task,
            "--brief-file",
            "../brief.md",
            "--report-file",
            "auto",
        ]);
        if n % 2 == 0 {
            lab.write(round["reportPath"].as_str().unwrap(), "<RESULT>\nstatus: done\n</RESULT>\n");
            lab.delta(&["crew", "collect", &name]);
        }
    }
    let pairs = (0..201).map(|_| (lab.time_delta(&["crew", "list"]), lab.time_git(&["rev-parse", "HEAD"])));
    lab::row("`crew list`, 50 members and 200 tasks", "`git rev-parse HEAD`", pairs);
}

/// One member, briefed and collected six hundred times.
pub fn long_crew() {
    let open = || {
        let lab = Lab::with_files(100);
        lab.write("../brief.md", "Look into it.\n");
        lab.delta(&["crew", "open", "perf", "--goal", "Halve the start-up time"]);
        let spawn = ["crew", "spawn", "scout", "--role", "explorer", "--brief-file", "../brief.md"];
        lab.delta(&[&spawn[..], &["--report-file", "auto"]].concat());
        lab
    };
    let round = |lab: &Lab| {
        let path = lab.delta(&["crew", "peek", "scout"])["reportPath"].as_str().unwrap().to_owned();
        lab.write(&path, "<RESULT>\nstatus: done\n</RESULT>\n");
        let next = ["crew", "next", "scout", "--brief-file", "../brief.md", "--report-file", "auto"];
        [lab.time_delta(&["crew", "collect", "scout"]), lab.time_delta(&next)].into_iter().sum::<lab::Sample>()
    };
    let old = open();
    (1..600).for_each(|_| _ = round(&old));
    lab::row(
        "The commands of a crew's 600th round",
        "those of its first",
        (0..15).map(|_| (round(&old), round(&open()))),
    );
}
