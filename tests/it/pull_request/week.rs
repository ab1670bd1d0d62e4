//! A team's week under one policy, with a bare remote and a fresh clone as CI.

use std::cell::Cell;

use super::{APPROVE, AS_BOT, BUMP, FORMAT, bases, lines_with, team};
use crate::support::{Json, Repo};

/// The developer's clone, and what the developer has had to do in it.
struct Week {
    repo: Repo,
    commands: Cell<usize>,
    agents: Cell<usize>,
    ci_runs: Cell<usize>,
}

impl Week {
    fn new() -> Self {
        let repo = team();
        repo.sh("git config delta.remote origin && git delta init");
        Self { repo, commands: Cell::new(0), agents: Cell::new(0), ci_runs: Cell::new(0) }
    }

    fn branch(&self, name: &str) -> &Repo {
        self.repo.sh(&format!("git switch -qc {name} main"));
        &self.repo
    }

    #[track_caller]
    fn types(&self, line: &str) -> Json {
        self.commands.update(|count| count + 1);
        self.repo.ok(line)
    }

    /// `review`, then an agent and a `validate` for each ticket. Returns the diff that they were shown.
    #[track_caller]
    fn has_reviewed(&self) -> String {
        let diffs = self.repo.all_judge(&self.types("review"), "merge");
        self.agents.update(|count| count + diffs.len());
        self.commands.update(|count| count + diffs.len());
        diffs[0].clone()
    }

    /// The commands and the agents since it was last asked.
    fn cost(&self) -> (usize, usize) {
        (self.commands.take(), self.agents.take())
    }

    /// Runs `verify` in a new clone. Only the push hook has brought the record to the remote.
    #[track_caller]
    fn ci(&self, range: &str) -> Json {
        self.ci_runs.update(|count| count + 1);
        let folder = format!("../ci-{}", self.ci_runs.get());
        self.repo.sh(&format!(
            "git push -qf origin HEAD && git clone -q --no-local ../remote.git {folder}
             git -C {folder} fetch -q origin 'refs/delta/*:refs/delta/*'"
        ));
        self.repo.at(folder).ok(&format!("verify {range} --require-review"))
    }

    #[track_caller]
    fn pull_request(&self) -> Json {
        self.ci(&format!("origin/main..origin/{}", self.repo.sh("git branch --show-current")))
    }

    /// CI passes the branch with these bases, and passes `main` after the merge.
    #[track_caller]
    fn lands(&self, merge: &str, expected: &[&str]) {
        assert_eq!(bases(&self.pull_request()), expected);
        let before = self.repo.sh("git rev-parse main");
        self.repo.merges(merge);
        self.ci(&format!("{before}..origin/main"));
    }
}

#[test]
fn all_of_a_weeks_work_lands_and_small_changes_cost_little() {
    let week = Week::new();

    week.branch("bump").commits(&format!("{AS_BOT}\n{BUMP}"));
    week.pull_request().says("no ledger").says("only declared");
    week.lands("--no-ff", &["policy"]);
    week.branch("typo").commits("echo better >> docs/guide.md; echo more >> README.md");
    week.lands("--squash", &["policy"]);
    assert_eq!(week.cost(), (0, 0));

    week.branch("format");
    week.types(FORMAT);
    week.repo.commits("true");
    week.lands("--squash", &["generated"]);
    assert_eq!(week.cost(), (1, 0));

    week.branch("by-hand").commits("sed -i 's/^line 1$/line one/' src/lib.txt");
    week.types(APPROVE);
    week.lands("--squash", &["person"]);
    assert_eq!(week.cost(), (1, 0));

    a_feature_with_follow_ups_and_a_conflict(&week);
    a_stack_of_two(&week);

    week.branch("undo").sh("git revert --no-edit HEAD~2");
    week.lands("--ff-only", &["revert"]);
    assert_eq!(week.cost(), (0, 0));

    a_sensitive_change(&week);
    week.repo.fresh_clone("audit").ok("fsck");
}

fn a_feature_with_follow_ups_and_a_conflict(week: &Week) {
    let repo = week.branch("feature");
    repo.has_delivered("US-1", "sed -i 's/^line 9$/line nine/' src/lib.txt; echo 'serch' > src/search.txt", "merge");
    week.pull_request();
    for (script, line) in [("echo search > src/search.txt", "search"), ("echo index >> src/search.txt", "index")] {
        repo.commits(script);
        assert_eq!(lines_with('+', &week.has_reviewed()), [line]);
        assert_eq!(week.cost(), (2, 1));
        week.pull_request();
    }

    week.branch("meanwhile").commits("sed -i 's/^line 9$/LINE 9/' src/lib.txt");
    repo.ok(APPROVE);
    week.lands("--squash", &["person"]);
    repo.sh("git switch -q feature");
    repo.resolves("rebase", "git show main:src/lib.txt | sed 's/^LINE 9$/LINE NINE/' > src/lib.txt");
    assert_eq!(lines_with('+', &week.has_reviewed()), ["LINE NINE"]);
    assert_eq!(week.cost(), (2, 1));
    week.lands("--squash", &["review"; 3]);
}

fn a_stack_of_two(week: &Week) {
    let repo = week.branch("lower");
    repo.has_delivered("US-2", "echo 'fn store()' > src/store.txt", "merge");
    repo.sh("git switch -qc upper");
    repo.has_delivered("US-3", "echo 'fn cache()' >> src/store.txt", "merge");
    repo.sh("git switch -q lower");
    week.lands("--squash", &["review"]);
    repo.sh("git rebase -q --onto main lower upper");
    week.lands("--squash", &["review"]);
}

fn a_sensitive_change(week: &Week) {
    let repo = week.branch("login");
    repo.commits("echo 'rule 10' >> src/auth/login.txt");
    repo.ok("policy").says("2 independent reviewers").says("a person must approve");
    repo.refused("verify main", "approval_missing");
    week.types(APPROVE);
    repo.refused("verify main", "review_missing");
    week.has_reviewed();
    assert_eq!(week.cost(), (3, 1), "the person is one of the two");
    week.pull_request().says("I read it");
    let before = repo.sh("git rev-parse main");
    repo.merges("--squash");
    week.ci(&format!("{before}..origin/main"));
}
