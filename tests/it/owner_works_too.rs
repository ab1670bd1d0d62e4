//! A change that may be the owner's is a question, and accepting it costs no finished report.

use crate::support::{Json, Repo};

const ACCEPT: &str = "rule accept --by owner --reason mine";
const NOTE: &str = "echo 'call the plumber' > todo.txt";
const COMMIT: &str = "echo mine >> README.md && git commit -qam mine";

impl Repo {
    /// The next role reports while the owner runs `deed`. The owner is asked, and accepts it.
    #[track_caller]
    fn accepts_during_turn(&self, deed: &str) -> Json {
        let turn = self.ok("dispatch");
        self.sh(deed);
        self.report(&turn);
        let refused = self.validate(&turn).exits(1).json();
        assert_eq!(refused.says("Whose ")["next"]["needsOwner"], true);
        assert_eq!(self.ok(ACCEPT)["keptReport"], turn["role"]);
        assert_eq!(self.next_action(), "validate");
        let passed = self.follow_next();
        assert_eq!(self.validate(&turn).ok()["repeated"], true);
        passed
    }
}

#[test]
fn an_evaluation_outlives_the_owners_new_file() {
    let repo = Repo::new();
    let reviewed = repo.build("").sh("git rev-parse HEAD^{tree}");
    assert_eq!(repo.accepts_during_turn(NOTE).says("does not review that change").text("tree"), reviewed);
    repo.ok("next").says("not yet reviewed");
    repo.hand_off().ok();
    assert_eq!(repo.read("todo.txt"), "call the plumber\n");
    repo.ok("verify main..HEAD --require-review");
    repo.ok("fsck");
}

#[test]
fn the_owners_commit_is_simply_not_yet_reviewed() {
    for repo in [Repo::new(), Repo::running(1, "")] {
        match repo.ledger().is_empty() {
            true => repo.build(""),
            false => repo.advance(2),
        };
        let reviewed = repo.head();
        assert_eq!(repo.accepts_during_turn(COMMIT).text("head"), reviewed);
        if repo.next_action() == "conclude" {
            repo.hand_off().ok();
        }
        let status = repo.ok("status");
        assert_eq!((status.text("status"), &status["reviewed"]), ("handoff_ready", &false.into()));
        repo.ok(&format!("verify main..{reviewed} --require-review"));
        repo.refused("verify main..HEAD --require-review", "review_missing");
        assert_eq!(repo.ok("next").says("nothing covers 1 commit").at("/next/action"), "review");
        repo.sh("git delta init && git push -q origin story");
    }
}

#[test]
fn a_plan_goes_on_past_the_owners_changes_and_its_final_review_covers_them() {
    let repo = Repo::running(2, "--allow src");
    repo.accepts_during_turn(&format!("echo a >> src/lib.txt && git commit -qam work && {NOTE}"));
    repo.accepts_during_turn(COMMIT);
    assert_eq!(repo.phase(), "TASK_COMPLETE");
    assert_eq!(repo.advance(3).phase(), "COMPLETE");
    assert_eq!(repo.sh("git status --porcelain todo.txt"), "?? todo.txt");
    repo.ok("verify main..HEAD --require-review");
    repo.ok("fsck");
}

#[test]
fn a_builder_is_not_held_to_the_owners_uncommitted_file() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    let passed = repo.accepts_during_turn(&format!("echo a >> src/lib.txt && git commit -qam work && {NOTE}"));
    assert_eq!(passed.list("commits"), [repo.head()]);
    repo.turn("true").ok();
    repo.hand_off().ok();
}

#[test]
fn accepting_the_owners_file_takes_in_nothing_else() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified --allow src");
    repo.turn("echo a >> src/lib.txt && git commit -qam work && touch src/mine").fails(1, "artifact_invalid");
    repo.sh(COMMIT);
    repo.refused(ACCEPT, "nothing_to_rule");
    repo.refused("validate", "role_write_violation");
}

#[test]
fn a_later_edit_is_caught_and_its_revert_spares_the_accepted_one() {
    let repo = Repo::new();
    repo.build("").turn(NOTE).fails(1, "role_write_violation");
    repo.ok(ACCEPT);
    let accepted = repo.state();
    repo.sh("echo stray >> README.md");
    assert_eq!(repo.refused("validate", "role_write_violation").list("paths"), ["README.md"]);
    repo.ok("rule revert --reason stray");
    assert_eq!(repo.state(), accepted);
}

#[test]
fn a_report_about_commits_that_have_gone_is_set_aside_aloud() {
    for deed in ["echo x >> README.md && git commit -qa --amend -m other", "git switch -qc elsewhere"] {
        let repo = Repo::new();
        repo.build("").turn(deed).fails(1, "role_write_violation");
        repo.ok(ACCEPT).says("report is set aside");
        assert_eq!(repo.next_action(), "dispatch");
    }
}

#[test]
fn nobody_is_asked_about_a_worktree_that_the_tool_made_or_a_write_that_a_hook_saw() {
    let is_the_roles = |repo: &Repo, refused: Json| {
        assert_eq!(refused["next"]["needsOwner"], false);
        repo.ok(ACCEPT).says("taken for the evaluator's own");
        assert_eq!(repo.next_action(), "dispatch");
    };
    let repo = Repo::new();
    let there = repo.at(repo.ok("prepare US-7 --profile verified --worktree").text("worktree"));
    there.turn(COMMIT).ok();
    is_the_roles(&there, there.turn(NOTE).fails(1, "role_write_violation"));

    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    repo.ok(&format!("attest {0} --session {0}", turn.text("ticket")));
    let event = serde_json::json!({
        "hook_event_name": "PreToolUse", "tool_name": "Write", "agent_id": turn.text("ticket"),
        "tool_input": {"file_path": repo.dir.join("todo.txt")},
    });
    repo.write("../event.json", event.to_string());
    assert!(repo.sh(&format!("git delta hook host < ../event.json && {NOTE}")).contains("deny"));
    repo.report(&turn);
    is_the_roles(&repo, repo.validate(&turn).fails(1, "role_write_violation"));
}

#[test]
fn a_crew_asks_too() {
    let repo = Repo::crew("");
    let round = repo.spawn("scout").ok();
    repo.sh(NOTE);
    let report = crate::support::crews::envelope("done", "");
    assert_eq!(repo.collect(&round, &report).fails(1, "role_write_violation")["next"]["needsOwner"], true);
    repo.ok(ACCEPT);
    repo.ok("crew collect scout");
}

#[test]
fn step_asks_too_and_validates_the_report_that_was_kept() {
    let repo = Repo::new();
    repo.build("").turn(NOTE).fails(1, "role_write_violation");
    let question = &repo.ok("step")["questions"][0];
    assert_eq!(question["needsOwner"], true);
    repo.sh(question["commands"][1].as_str().unwrap());
    assert_eq!(repo.ok("step").at("/validated/0/recommendation"), "merge");
}
