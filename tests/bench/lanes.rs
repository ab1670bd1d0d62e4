//! A plan in lanes, with scripted roles that all take the same time.

use std::{
    fs,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::lab::{self, Lab};

/// Far shorter than a model's turn, which makes the tool's share look larger than it is.
const ROLE_TIME: Duration = Duration::from_secs(5);

fn start(tasks: usize, lanes: usize) -> Lab {
    let lab = Lab::with_files(1_000);
    let task = |n| format!("## Task {n}: Part {n}\n\n**Implementer tier:** Standard\n\nDepends on: none\n\n");
    lab.write("../plan.md", &String::from_iter((1..=tasks).map(task)));
    lab.write("../.config/git-delta/presets.yaml", include_str!("../../docs/presets.example.yaml"));
    lab.delta(&["plan", "start", "../plan.md", "--preset", "laptop", "--lanes", &lanes.to_string()]);
    lab
}

fn attest(lab: &Lab, turn: &Value) {
    let ticket = turn["ticket"].as_str().unwrap();
    lab.delta(&["attest", ticket, "--session", &format!("child-{ticket}")]);
}

fn play(lab: &Lab, turn: &Value) {
    let began = Instant::now();
    attest(lab, turn);
    let mut report = "SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: none\n";
    if let ("implementer", Some(task)) = (turn["role"].as_str().unwrap(), turn["task"].as_str()) {
        let (worktree, file) = (&turn["worktree"], Lab::file(task.parse().unwrap()));
        lab.sh(&format!("cd {worktree} && echo changed > {file} && git commit -qam work"));
        report = "STATUS: DONE\nCHANGES: one file\nTESTS: none\n";
    }
    std::thread::sleep(ROLE_TIME.saturating_sub(began.elapsed()));
    fs::write(turn["reportPath"].as_str().unwrap(), report).unwrap();
}

pub fn lanes() {
    const TASKS: usize = 12;
    const LANES: usize = 4;
    let (lab, began) = (start(TASKS, LANES), Instant::now());
    std::thread::scope(|children| {
        loop {
            let step = lab.delta(&["step"]);
            if step["done"] == true {
                return assert_eq!(step["phase"], "COMPLETE");
            }
            for turn in step["spawn"].as_array().unwrap().clone() {
                let lab = &lab;
                children.spawn(move || play(lab, &turn));
            }
            lab.delta(&["wait"]);
        }
    });
    // An implementer and a reviewer for each task, then the final reviewer.
    let ideal = ROLE_TIME * (2 * TASKS / LANES + 1) as u32;
    let (taken, ideal) = (began.elapsed().as_secs_f64(), ideal.as_secs_f64());
    println!(
        "| 12 tasks in 4 lanes, 1,000 files | {taken:.1} s | its roles' own time | {ideal:.1} s | {:.2}× | |",
        taken / ideal
    );

    let lab = start(16, 8);
    lab.delta(&["step"])["spawn"].as_array().unwrap().iter().for_each(|turn| attest(&lab, turn));
    let pair = || (lab.time_delta(&["step"]), lab.time_delta(&["status"]));
    lab::row("`step` with nothing to do, 8 lanes", "`status`", (0..201).map(|_| pair()));
}
