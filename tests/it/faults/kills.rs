//! Every writing command, cut off at random and at each of its write steps.

use std::{
    os::unix::process::{CommandExt, ExitStatusExt},
    process::Stdio,
    time::{Duration, Instant},
};

use super::journey::{Before, Outcome, STEPS, Traveller};
use crate::support::Run;

/// Each step's outcome and duration when nothing goes wrong.
fn undisturbed() -> Vec<(Outcome, Duration)> {
    let traveller = Traveller::new();
    let take = |step| {
        let (before, began) = (traveller.approach(step), Instant::now());
        traveller.0.delta(&before.line).exits(step.2);
        let took = began.elapsed();
        (traveller.outcome(), took)
    };
    STEPS.iter().map(take).collect()
}

/// The journey goes on from whatever each kill has left. Returns the number of kills that found the command alive.
fn travel_under_fire(expected: &mut [(Outcome, Duration)], shots: usize, random: &mut fastrand::Rng) -> usize {
    let (traveller, mut kills) = (Traveller::new(), 0);
    for (step, (wanted, took)) in STEPS.iter().zip(expected) {
        let (before, mut has_landed) = (traveller.approach(step), false);
        for _ in 0..shots {
            let mut command = traveller.command(&[], &before);
            let mut child = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(took.mul_f64(random.f64()));
            let group = rustix::process::Pid::from_child(&child);
            rustix::process::kill_process_group(group, rustix::process::Signal::KILL).ok();
            match child.wait().unwrap().signal() {
                Some(_) => kills += 1,
                // The machine is faster now than when the step was timed.
                None => *took = *took * 3 / 4,
            }
            has_landed = traveller.inspect(&before, wanted, "a kill");
            if has_landed {
                break;
            }
        }
        traveller.carry_on(&before, has_landed, wanted, "a kill");
    }
    kills
}

#[test]
fn a_killed_command_leaves_all_or_nothing() {
    assert!(travel_under_fire(&mut undisturbed(), 1, &mut fastrand::Rng::with_seed(1)) > 0);
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_random_kills() {
    let (mut expected, mut random, mut kills) = (undisturbed(), fastrand::Rng::with_seed(2), 0);
    while kills < 1_000 {
        kills += travel_under_fire(&mut expected, 6, &mut random);
    }
    println!("{kills} random kills");
}

/// For each step and each of `calls`, `strike` runs the command with a fault at the first such call, then from the same
/// state with one a stride further, and so on until there is none left. Returns the number of faults.
fn at_each_call(calls: &[(&str, usize)], strike: impl Fn(&Traveller, &Before, &str, usize) -> bool) -> usize {
    let (expected, traveller, mut faults) = (undisturbed(), Traveller::new(), 0);
    let (repo, saved) = (&traveller.0, tempfile::tempdir().unwrap());
    let (outside, saved) = (repo.at(repo.home()), saved.path().join("home").display().to_string());
    for (step, (wanted, _)) in STEPS.iter().zip(&expected) {
        let before = traveller.approach(step);
        outside.sh(&format!("rm -rf {saved} && cp -a . {saved}"));
        for (call, stride) in calls {
            for n in (1..).step_by(*stride) {
                outside.sh(&format!("find . -mindepth 1 -delete && cp -a {saved}/. ."));
                if !strike(&traveller, &before, call, n) {
                    break;
                }
                let cause = format!("a fault at {call} number {n}");
                traveller.carry_on(&before, traveller.inspect(&before, wanted, &cause), wanted, &cause);
                faults += 1;
            }
        }
        assert_eq!(traveller.outcome(), *wanted, "{}", before.line);
    }
    faults
}

/// strace counts each call apart, and passes over a name with `?` that this kind of machine lacks.
fn injection(call: &str, fault: &str, n: usize) -> String {
    format!("--trace=?{call} --inject=?{call}:{fault}:when={n}")
}

fn traced(traveller: &Traveller, before: &Before, injection: &str) -> Run {
    let wrapper = Vec::from_iter(["strace", "-qq", "-o", "../trace"].into_iter().chain(injection.split(' ')));
    Run::of(&before.line, &mut traveller.command(&wrapper, before))
}

#[test]
#[ignore = "takes minutes, and needs strace"]
fn a_kill_at_each_write_step() {
    // A file is written under a temporary name, so only these steps show. Of the many others a sample will do.
    let steps = ["rename", "renameat", "renameat2", "link", "linkat", "unlink", "unlinkat", "rmdir", "wait4"];
    let calls = [&steps.map(|call| (call, 1))[..], &[("write", 11), ("mkdir", 11)]].concat();
    let kills = at_each_call(&calls, |traveller, before, call, n| {
        traced(traveller, before, &injection(call, "signal=KILL", n)).code.is_none()
    });
    assert!(kills > STEPS.len());
    println!("{kills} kills at write steps");
}

#[test]
#[ignore = "takes minutes, and needs strace"]
fn a_kill_of_git_too_before_each_ref_moves() {
    let kills = at_each_call(&[("rename", 1), ("renameat", 1), ("renameat2", 1)], |traveller, before, call, n| {
        let repo = &traveller.0;
        let (git, options) = (repo.sh("command -v git"), injection(call, "signal=KILL", n));
        repo.write(
            "../bin/git",
            format!(
                "#!/bin/sh
                case \"$*\" in *'update-ref --stdin') strace -qq -o /dev/null {options} '{git}' \"$@\" && exit; kill -9 $PPID; exit 1; esac
                exec '{git}' \"$@\""
            ),
        );
        let wrapper = ["sh", "-c", "chmod +x ~/bin/git; PATH=~/bin:$PATH; exec \"$@\"", "sh"];
        Run::of(&before.line, &mut traveller.command(&wrapper, before)).code.is_none()
    });
    assert!(kills > 0);
    println!("{kills} kills inside `git update-ref`");
}

#[test]
#[ignore = "takes minutes, and needs strace"]
fn a_write_that_finds_the_disk_full() {
    let faults = at_each_call(&[("write", 7)], |traveller, before, call, n| {
        let run = traced(traveller, before, &injection(call, "error=ENOSPC", n));
        assert!(matches!(run.code, Some(0 | 1 | 3)), "{run:?}");
        traveller.0.read("../trace").contains("(INJECTED)")
    });
    assert!(faults > STEPS.len());
    println!("{faults} writes that found the disk full");
}
