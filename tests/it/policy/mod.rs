//! The policy file, and checks that cannot be weakened unseen.

mod file;
mod hosts;
mod models;
mod starter;
mod views;
mod weakened;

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
