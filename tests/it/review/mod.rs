//! The commands for people who review and install.

mod blame;
mod board;
mod doctor;
mod hostile;
mod manual;
mod metrics;
mod prune;
mod pull_request;
mod report;
mod sarif;

use crate::support::{Json, Repo};

impl Repo {
    /// The next role runs `script` on `model`, and hands in `report` or else a plain one.
    #[track_caller]
    fn play(&self, model: &str, script: &str, report: Option<&str>) -> Json {
        let turn = self.ok("dispatch");
        self.sh(script);
        report.map_or_else(|| self.report(&turn), |text| self.write(turn.text("reportPath"), text));
        self.ok(&format!("validate --session {} --model {model}", turn.text("ticket")))
    }

    /// A whole delivery, whose builder runs `script`.
    #[track_caller]
    fn delivers(&self, story: &str, script: &str) {
        self.ok(&format!("prepare {story} --profile verified"));
        self.play("maker", script, None);
        self.play("judge", "true", None);
        self.hand_off().ok();
    }

    /// Runs `script` by hand, and has what is left reviewed with `report`.
    #[track_caller]
    fn follows_up(&self, script: &str, report: &str) -> Json {
        self.sh(script);
        let turn = self.ok("review");
        self.write(turn.text("reportPath"), report);
        self.validate(&turn).ok()
    }

    /// Squashes the branch onto `main`, and stays there.
    #[track_caller]
    fn squashes(&self) {
        self.sh("git switch -q main && git merge -q --squash @{-1} && git commit -qm squashed");
    }

    /// Pushes the branch and the record, and checks the branch out in a clone that has nothing else.
    #[track_caller]
    fn reviewers_clone(&self) -> Self {
        self.sh("git push -q origin HEAD refs/delta/ledger refs/notes/delta");
        let clone = self.fresh_clone("reviewer");
        clone.sh(&format!("git checkout -q {}", self.sh("git branch --show-current")));
        clone
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
