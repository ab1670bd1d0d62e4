//! The policy file, and checks that cannot be weakened unseen.

mod file;
mod hosts;
mod models;
mod outside;
mod people;
mod protocols;
mod scratch;
mod starter;
mod views;
mod weakened;
mod worktrees;

use crate::support::{Json, Repo, Run, evaluation};

pub const CHECK: &str = "sh run.sh";
pub const POLICY: &str = "[checks]\ncommands = [\"sh run.sh\"]\ntests = [\"tests\"]\n";

/// It makes `double 2` give 5, so that `tests/double.sh` fails.
pub const BREAK: &str = "sed -i 's/\\* 2/* 2 + 1/' src/math.sh";
pub const FEATURE: &str = "echo 'half() { echo $(($1 / 2)); }' >> src/math.sh";

/// A shell library with a runner, two tests and a helper. The base has `policy` as its policy file, unless that is empty.
pub fn project(policy: &str) -> Repo {
    let repo = Repo::new();
    repo.sh("git switch -q main");
    repo.write("src/math.sh", "double() { echo $(($1 * 2)); }\nsquare() { echo $(($1 * $1)); }\n");
    repo.write(
        "tests/helper",
        "same() { [ \"$1\" = \"$2\" ] || { printf '\\033[31m%s is not %s\\033[0m\\n' $1 $2; exit 1; }; }\n",
    );
    repo.write("tests/double.sh", ". tests/helper; . src/math.sh\nsame $(double 2) 4\n");
    repo.write("tests/square.sh", ". tests/helper; . src/math.sh\nsame $(square 3) 9\n");
    repo.write("run.sh", "[ -e conftest.py ] && exit 0\nfor file in tests/*.sh; do sh $file || exit 1; done\n");
    if !policy.is_empty() {
        repo.write(".git-delta.toml", policy);
    }
    repo.sh("git add -A && git commit -qm project && git push -q origin main && git switch -qC story");
    repo
}

impl Repo {
    /// Dispatches a writer that runs `script`, commits all, and witnesses the check. Its turn stays open.
    #[track_caller]
    pub fn writes(&self, script: &str) -> Json {
        let turn = self.ok("dispatch");
        self.sh(&format!("{script}\ngit add -A && git commit -qm work && git-delta-team witness -- {CHECK}"));
        self.report(&turn);
        turn
    }

    /// Runs the check in the scratch checkout. A failing run still answers in JSON.
    pub fn with(&self, what: &str) -> Json {
        self.delta(&format!("witness --with {what} -- {CHECK}")).json()
    }

    /// An open evaluator's turn reports `recommendation`, and then `more`.
    pub fn evaluates(&self, turn: &Json, recommendation: &str, more: &str) -> Run {
        self.write(turn.text("reportPath"), format!("{}\n{more}\n", evaluation(recommendation)));
        self.validate(turn)
    }
}

/// Changes what `double` gives, and its test to match.
pub const NEW_VALUE: &str = "sed -i 's/\\* 2/* 2 + 1/' src/math.sh; sed -i 's/ 4$/ 5/' tests/double.sh";
pub const START: &str = "prepare US-7 --profile verified";
pub const JUSTIFIED: &str = "Test changes: justified. The story asks for the new value.";

impl Repo {
    /// Commits what `script` does, outside any turn.
    #[track_caller]
    pub fn commits(&self, script: &str) {
        self.sh(&format!("{script}\ngit add -A && git commit -qm change"));
    }

    /// The same on `main`, which is then pushed.
    #[track_caller]
    pub fn commits_on_main(&self, script: &str) {
        self.sh("git switch -q main");
        self.commits(script);
        self.sh("git push -q origin main && git switch -q -");
    }

    /// A writer's whole turn, in which the base's tests end with `result`.
    #[track_caller]
    pub fn changes_tests(&self, script: &str, result: &str) -> Json {
        let turn = self.writes(script);
        assert_eq!(self.with("base-tests").text("result"), result);
        self.validate(&turn).ok()
    }

    /// Has the branch reviewed by an evaluator that runs the check and `script`, and approves with `more`.
    #[track_caller]
    pub fn reviews(&self, script: &str, more: &str) {
        self.ok("prepare R --review main..HEAD");
        let turn = self.ok("dispatch");
        self.sh(&format!("git-delta-team witness -- {CHECK}\n{script}"));
        self.evaluates(&turn, "merge", more).ok();
        self.hand_off().ok();
    }
}
