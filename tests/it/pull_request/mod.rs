//! A pull request's whole life: review sized by the policy, follow-ups, rebases, squashes and stacks.

mod chains;
mod histories;
mod loopholes;
mod review;
mod week;

use std::path::{Path, PathBuf};

use crate::{
    policy::{CHECK, JUSTIFIED, project},
    support::{Json, Repo, Run, evaluation},
};

const POLICY: &str = r#"
[checks]
commands = ["sh run.sh"]
tests = ["tests"]

[review]
generators = ["sh format.sh"]

[[path]]
match = ["docs", "*.md"]
reviewers = 0

[[path]]
match = ["src/auth"]
reviewers = 2
person = true

[[path]]
match = ["src/money"]
reviewers = 2

[[exempt]]
author = "dependabot[bot]"
paths = ["package.json", "package-lock.json"]
"#;

const AS_BOT: &str = "export GIT_AUTHOR_NAME='dependabot[bot]'";
const BUMP: &str = "sed -i 's/1\\.2\\.3/1.3.0/' package.json package-lock.json";
const FORMAT: &str = "witness -- sh format.sh";
const APPROVE: &str = "approve --reason 'I read it'";
const VERIFY: &str = "verify main..HEAD --require-review";

/// The shell library under [`POLICY`], with a manifest, a formatter and two sensitive folders.
fn team() -> Repo {
    let repo = project(POLICY);
    repo.commits_on_main(
        r#"printf '{\n  "test": "sh run.sh",\n  "left-pad": "^1.2.3"\n}\n' > package.json
           echo '{ "left-pad": "1.2.3" }' > package-lock.json
           echo "sed -i 's/ *\$//' src/*.txt" > format.sh && echo 'untidy   ' > src/untidy.txt
           mkdir src/auth src/money && seq -f 'rule %g' 9 | tee src/auth/login.txt > src/money/pay.txt"#,
    );
    repo.sh("git merge -q main");
    repo
}

/// A file beside a turn's brief.
fn beside_brief(turn: &Json, name: &str) -> PathBuf {
    Path::new(turn.text("briefPath")).with_file_name(name)
}

/// The one turn of a dispatch, or its several.
fn turns(dispatched: &Json) -> Vec<Json> {
    let several = dispatched["dispatches"].as_array().cloned();
    several.unwrap_or(vec![dispatched.0.clone()]).into_iter().map(Json).collect()
}

/// The lines of a diff that begin with `sign`, without it.
fn lines_with(sign: char, diff: &str) -> Vec<String> {
    let edits = diff.lines().filter(|line| !line.starts_with("+++ ") && !line.starts_with("--- "));
    edits.filter_map(|line| line.strip_prefix(sign)).map(String::from).collect()
}

/// The `basis` of each commit, oldest first.
fn bases(verified: &Json) -> Vec<&str> {
    verified["commits"].as_array().unwrap().iter().map(|row| row["basis"].as_str().unwrap_or("none")).collect()
}

impl Repo {
    /// The diff that a reviewer's brief leads to.
    fn shown(&self, turn: &Json) -> String {
        let file = beside_brief(turn, "changes.diff");
        assert!(self.brief(turn).contains("changes.diff"));
        self.read(file)
    }

    /// The evaluator makes the runs that its brief asks for, and reports. If it approves, each earlier finding is resolved.
    fn writes_verdict(&self, turn: &Json, recommendation: &str) {
        let brief = self.brief(turn);
        for run in brief.split('`').filter(|code| code.ends_with(&format!("-- {CHECK}")) && !code.contains("base-code"))
        {
            self.at(turn.text("worktree")).try_sh(run);
        }
        let answers = self.verdicts(turn, if recommendation == "merge" { "RESOLVED" } else { "STILL_PRESENT" });
        let answers = if answers.is_empty() { answers } else { format!("VERDICTS:\n{answers}") };
        let tests = if brief.contains("Test changes") { JUSTIFIED } else { "" };
        self.write(turn.text("reportPath"), format!("{}{answers}\n{tests}\n", evaluation(recommendation)));
    }

    fn judges(&self, turn: &Json, recommendation: &str) -> Run {
        self.writes_verdict(turn, recommendation);
        self.at(turn.text("worktree")).validate(turn)
    }

    /// Plays each reviewer that was dispatched. Returns the diffs that they were shown.
    #[track_caller]
    fn all_judge(&self, dispatched: &Json, recommendation: &str) -> Vec<String> {
        let mut diffs = Vec::new();
        for turn in turns(dispatched) {
            diffs.push(self.shown(&turn));
            self.judges(&turn, recommendation).ok();
        }
        diffs
    }

    /// Has what is left approved. Returns the diff that was shown.
    #[track_caller]
    fn review_passes(&self) -> String {
        self.all_judge(&self.ok("review"), "merge").remove(0)
    }

    /// Has `range` judged as a whole, covered or not. Returns the diffs that were shown.
    #[track_caller]
    fn whole_review(&self, range: &str, recommendation: &str) -> Vec<String> {
        self.ok(&format!("prepare R --review {range}"));
        let shown = self.all_judge(&self.ok("dispatch"), recommendation);
        self.ends(recommendation);
        shown
    }

    /// A builder runs `script`, and an evaluator judges it. Returns the diffs that were shown.
    #[track_caller]
    fn has_delivered(&self, story: &str, script: &str, recommendation: &str) -> Vec<String> {
        self.ok(&format!("prepare {story} --profile verified"));
        self.builds(script).ok();
        let shown = self.all_judge(&self.ok("dispatch"), recommendation);
        self.ends(recommendation);
        shown
    }

    fn builds(&self, script: &str) -> Run {
        let check = format!("[ ! -e run.sh ] || git-delta-team witness -- {CHECK}");
        self.turn(&format!("{script}\ngit add -A && git commit -qm work\n{check}"))
    }

    #[track_caller]
    fn ends(&self, recommendation: &str) {
        let disposition = if recommendation == "merge" { "owner_continue" } else { "owner_hold" };
        self.ok(&format!("conclude --delivery-disposition {disposition}"));
    }

    /// Makes the branch one commit.
    fn squashes_the_branch(&self) {
        self.sh("git reset -q --soft $(git merge-base main HEAD) && git commit -q --allow-empty -m squashed");
    }

    /// Merges this branch into `main` with these options, and goes back to it.
    fn merges(&self, options: &str) {
        self.sh(&format!(
            "git switch -q main && git merge -q {options} @{{-1}}
             git diff --cached --quiet || git commit -qm landed
             git push -q origin main && git switch -q -"
        ));
    }

    /// Runs a rebase or a merge that must conflict, and ends it with what `resolution` leaves.
    #[track_caller]
    fn resolves(&self, verb: &str, resolution: &str) {
        self.try_sh(&format!("git {verb} main")).exits(1);
        self.sh(&format!("{resolution}\ngit add -A && git {verb} --continue"));
    }

    /// `verify` fails with `token`, and passes once the review that it names has approved.
    #[track_caller]
    fn needs_the_named_review(&self, token: &str) -> Json {
        let refusal = self.refused(VERIFY, token);
        assert_eq!(refusal.at("/next/action"), "review", "{refusal:?}");
        self.all_judge(&self.try_sh(&format!("{} --json", refusal.at("/next/command"))).ok(), "merge");
        self.ok(VERIFY);
        refusal
    }

    /// `verify` asks for the owner, with no line to run, and passes once they have approved.
    #[track_caller]
    fn needs_the_owner(&self) {
        let refusal = self.refused(VERIFY, "approval_missing");
        refusal.says("Ask the owner");
        assert!(refusal["next"]["command"].is_null(), "{refusal:?}");
        self.ok(APPROVE);
        self.ok(VERIFY);
    }
}
