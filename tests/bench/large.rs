//! Changes, files and clones of unusual size.

use std::time::Duration;

use crate::lab::{self, Lab};

/// Reviews the last commit again and again, and pairs the reviewer's `check` and `validate` with a `git diff`.
fn review_last_commit(lab: &Lab, what: &str, diff: &[&str], rounds: usize) {
    let git = || lab.time_git(&[diff, &["HEAD~", "HEAD"]].concat());
    let (mut checks, mut validations) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        lab.delta(&["prepare", &format!("review-{round}"), "--review", "HEAD~..HEAD"]);
        lab.write(lab.delta(&["dispatch"])["reportPath"].as_str().unwrap(), lab::EVALUATION);
        checks.push((lab.time_delta(&["check"]), git()));
        validations.push((lab.time_delta(&["validate", "--session", &format!("reviewer-{round}")]), git()));
        lab.delta(&["conclude", "--delivery-disposition", "owner_continue"]);
    }
    let against = format!("`git {}`", diff.join(" "));
    lab::row(&format!("A reviewer's `check` of {what}"), &against, checks);
    lab::row(&format!("`validate` of a review of {what}"), &against, validations);
}

/// A data file in which one repeated value is changed throughout.
pub fn similar_hunks() {
    for lines in [20_000, 100_000] {
        let lab = Lab::with_files(1);
        for state in ["on", "off"] {
            let line = |n: usize| match n % 4 {
                0 => "state: off\n".into(),
                2 => format!("state: {state}\n"),
                _ => format!("id: {n}\n"),
            };
            lab.write("data.txt", &String::from_iter((0..lines).map(line)));
            lab.sh("git add data.txt && git commit -qm data");
        }
        review_last_commit(&lab, &format!("{},000 like hunks", lines / 4_000), &["diff"], 11);
    }
}

pub fn many_files() {
    let lab = Lab::with_files(50_000);
    (0..50_000).for_each(|n| lab.write(&Lab::file(n), &format!("file {n}\nchanged\n")));
    std::thread::sleep(Duration::from_millis(1_100));
    lab.sh("git commit -qam all && git gc -q");
    review_last_commit(&lab, "50,000 files", &["diff", "--stat"], 5);
}

/// The file is new in each round, and does not compress.
pub fn large_file() {
    let lab = Lab::with_files(1);
    let pairs = (0..3).map(|round| {
        lab.delta(&["prepare", &format!("US-{round}"), "--profile", "verified"]);
        lab.delta(&["dispatch"]);
        lab.sh("head -c 200000000 /dev/urandom > large.bin");
        let (witness, add) = (lab.time_delta(&["witness", "--", "true"]), {
            lab.sh("head -c 200000000 /dev/urandom > large.bin");
            lab.time_git(&["add", "large.bin"])
        });
        lab.git(&["commit", "-qm", "large"]);
        let validate = lab.time_delta(&["validate", "--session", "builder", "--report", "../evidence.md"]);
        let dispatch = lab.time_delta(&["dispatch"]);
        let review = lab.time_delta(&["validate", "--session", "evaluator", "--report", "../evaluation.md"]);
        lab.delta(&["conclude", "--delivery-disposition", "owner_continue"]);
        ([witness, validate, dispatch, review].into_iter().sum(), add)
    });
    lab::row("A delivery of a 200 MB file, from `witness` to the verdict", "`git add`", pairs);
}

pub fn many_worktrees() {
    let lab = Lab::with_files(10);
    lab.delta(&["init"]);
    for n in 0..300 {
        lab.git(&["worktree", "add", "-q", &format!("../w{n}")]);
        lab.beside(&format!("w{n}")).delta(&["prepare", &format!("S{n}")]);
    }
    let pairs = (0..11).map(|_| (lab.time_delta(&["doctor"]), lab.time_git(&["worktree", "list"])));
    lab::row("`doctor`, 300 worktrees with a delegation each", "`git worktree list`", pairs);
}
