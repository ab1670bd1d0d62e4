//! `step`, lanes and unattended runs.

mod lanes;
mod random;
mod red;
mod step;
mod unattended;

use crate::support::{
    Json, Repo,
    plans::{POLICY, review, work},
};

/// A plan with one task for each entry, which is any further lines of its text.
fn plan(tasks: &[&str]) -> String {
    let task =
        |(n, lines)| format!("## Task {n}: Part {n}\n\n**Implementer tier:** Fast\n\n{lines}\n\nBuild part {n}.\n\n");
    format!("# Parts\n\n{}", String::from_iter((1..).zip(tasks).map(task)))
}

const ALONE: &str = "Depends on: none";

fn items(json: &Json, key: &str) -> Vec<Json> {
    json[key].as_array().unwrap_or_else(|| panic!("no list {key} in {json:?}")).iter().cloned().map(Json).collect()
}

/// Each turn as `TASK:ROLE`.
fn names(turns: &[Json]) -> Vec<String> {
    turns.iter().map(|turn| format!("{}:{}", turn["task"].as_str().unwrap_or("-"), turn.text("role"))).collect()
}

impl Repo {
    #[track_caller]
    fn overnight(tasks: &[&str], options: &str) -> Self {
        let repo = Self::new();
        repo.write("../parts.md", plan(tasks));
        repo.write("../policy.json", POLICY);
        repo.ok(&format!("plan start ../parts.md --policy ../policy.json {options}"));
        repo
    }

    /// Takes a step, which must start just these.
    #[track_caller]
    fn starts<const N: usize>(&self, expected: [&str; N]) -> [Json; N] {
        let step = self.ok("step");
        let spawn = items(&step, "spawn");
        assert_eq!(names(&spawn), expected, "{step:?}");
        spawn.try_into().unwrap()
    }

    /// The child runs `script` in its worktree, and leaves `report`.
    #[track_caller]
    fn plays(&self, turn: &Json, script: &str, report: &str) {
        self.ok(&format!("attest {0} --session child-{0}", turn.text("ticket")));
        self.at(turn.text("worktree")).sh(&format!("true\n{script}"));
        self.write(turn.text("reportPath"), report);
    }

    #[track_caller]
    fn commits_work(&self, turn: &Json, script: &str) {
        self.plays(turn, &format!("{script} && git add -A && git commit -qm work"), &work("DONE", "none"));
    }

    /// A writer commits its task's own file, and a reviewer approves.
    #[track_caller]
    fn succeeds(&self, turn: &Json) {
        if turn.text("role").ends_with("reviewer") {
            return self.plays(turn, "", &review(&[], &self.verdicts(turn, "RESOLVED")));
        }
        let task = turn["task"].as_str().unwrap_or("final");
        self.commits_work(turn, &format!("echo {} >> part-{task}.txt", turn.text("ticket")));
    }

    /// Every role succeeds until nothing more can happen. Returns the last step.
    #[track_caller]
    fn runs_on(&self) -> Json {
        loop {
            let step = self.ok("step");
            if step["done"] == true {
                return step;
            }
            assert!(!items(&step, "spawn").is_empty(), "{step:?}");
            items(&step, "spawn").iter().for_each(|turn| self.succeeds(turn));
        }
    }

    fn task_statuses(&self) -> Vec<String> {
        items(&self.ok("status"), "tasks").iter().map(|task| task.text("status").into()).collect()
    }

    fn lane_branches(&self) -> Vec<String> {
        self.sh("git branch --format='%(refname:short)' --list 'delta/*'").lines().map(String::from).collect()
    }

    #[track_caller]
    fn has_no_lane_checkout(&self) {
        assert_eq!(self.sh("git worktree list --porcelain | grep -c ^worktree").trim(), "1");
        assert_eq!(self.sh("ls .delta/worktrees 2>/dev/null || true").trim(), "");
    }

    #[track_caller]
    fn is_complete(&self) {
        assert_eq!(self.phase(), "COMPLETE");
        self.has_no_lane_checkout();
        self.ok("fsck");
        self.ok("verify main..HEAD --require-review");
        assert_eq!(self.sh("git status --porcelain").trim(), "");
    }
}
