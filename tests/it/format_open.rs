//! Runs that release 0.1.0 left open at awkward moments must go on to their end in every later release.
//!
//! The bundle is never regenerated. Each run had a clone of its own, whose refs are under `refs/runs/<run>/`. The commit
//! `refs/local/<run>` holds the rest: `files/` is its worktree with the frames, and `git/` is what it kept in `.git`.

use crate::support::{Json, Repo, crews::envelope};

/// The clone of one run, in another folder than it was made in.
fn left_open(run: &str) -> Repo {
    let repo = Repo::nowhere();
    let bundle = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1-open.bundle");
    repo.sh(&format!(
        "git init -q --object-format=sha1 --initial-branch=none
        git fetch -q '{bundle}' 'refs/runs/{run}/*:refs/*'
        git switch -q story
        for name in $(git for-each-ref --format='%(refname:lstrip=3)' refs/heads/delta); do
            git worktree add -q .delta/worktrees/$name delta/$name
        done
        git fetch -q '{bundle}' refs/local/{run}
        git archive FETCH_HEAD:files | tar -xmf -
        git archive FETCH_HEAD:git | tar -xmf - -C .git"
    ));
    // However old the bundle gets, its children are not overdue.
    repo.sh("git config delta.turnTimeout 36500d");
    repo.ok("fsck");
    repo
}

/// Does a role's work, well, and writes its report.
fn work_as(repo: &Repo, turn: &Json) {
    if ["builder", "implementer", "fixer"].contains(&turn.text("role")) {
        repo.sh("echo later >> src/lib.txt && git add src && git commit -qm later && git delta witness -- true");
    }
    repo.report(turn);
}

/// Lets the child of the open turn finish.
fn finish_open_turn(repo: &Repo) {
    assert_eq!(repo.next_action(), "wait");
    let ticket = repo.sh(r#"git delta status --json | grep -o '"ticket":"[^"]*' | cut -d'"' -f4"#);
    let mut turn = repo.ok(&format!("brief {ticket}"));
    // The child reports where its old brief says, less the folder in which the run was made.
    let told = turn.text("brief").split_once("Write it to `").unwrap().1.split('`').next().unwrap();
    let path = told[told.find(".delta/").unwrap()..].to_owned();
    turn.0["reportPath"] = path.into();
    work_as(repo, &turn);
}

/// Runs what `next` prints until the hand-off. Returns the actions, less any merge of a member's branch.
fn follow_to_the_end(repo: &Repo) -> String {
    let mut actions = Vec::new();
    for step in 0..30 {
        let next = repo.ok("next");
        let Some(command) = next["next"]["command"].as_str() else { break };
        let action = next.at("/next/action");
        if action == "merge" {
            repo.sh(command);
            continue;
        }
        let reply = repo.try_sh(&format!("{} --json", command.replace("SESSION_ID", &format!("later-{step}")))).ok();
        if action == "dispatch" {
            work_as(repo, &reply);
        }
        actions.push(action.to_owned());
    }
    assert_eq!(repo.ok("status")["status"], "handoff_ready", "after {actions:?}");
    for line in ["fsck", "log", "report", "verify main..HEAD"] {
        repo.ok(line);
    }
    actions.join(" ")
}

#[test]
fn a_builder_that_was_half_done_finishes_beside_the_owners_file() {
    let repo = left_open("team-turn-open");
    finish_open_turn(&repo);
    assert_eq!(follow_to_the_end(&repo), "validate dispatch validate conclude");
    assert_eq!(repo.sh("git diff --name-only main; git status --porcelain"), "src/half.txt\nsrc/lib.txt\n?? notes.txt");
    repo.ok("verify main..HEAD --require-check true");
}

#[test]
fn a_stored_violation_is_reverted_and_stays_refused() {
    let repo = left_open("team-violation");
    let stray = repo.head();
    assert_eq!(follow_to_the_end(&repo), "rule dispatch validate conclude");
    assert_eq!(repo.sh("git log --format=%s main..; git status --porcelain"), "stored");
    repo.ok("verify main..HEAD --require-review");
    repo.refused(&format!("verify main..{stray}"), "role_write_violation");
}

#[test]
fn a_repair_gets_its_second_evaluator_and_keeps_its_check() {
    let repo = left_open("team-between-turns");
    repo.refused("verify main..HEAD --require-review", "review_missing");
    assert_eq!(follow_to_the_end(&repo), "dispatch validate conclude");
    repo.ok("verify main..HEAD --require-check true");
}

#[test]
fn a_second_fix_round_resolves_the_stored_finding() {
    let repo = left_open("plan-fix-round");
    assert_eq!(repo.ok("status")["fixRound"], 2);
    finish_open_turn(&repo);
    assert_eq!(follow_to_the_end(&repo), format!("validate {}rule", "dispatch validate ".repeat(4)));
    assert_eq!(repo.sh("git delta plan findings | cut -d' ' -f1-3"), "F-1 (Important, resolved)\nF-2 (Minor, parked)");
    repo.ok("verify main..HEAD --require-review");
}

#[test]
fn a_lost_implementers_work_passes_to_the_next_after_the_ruling() {
    let repo = left_open("plan-ruling");
    assert_eq!(repo.phase(), "RULING_REQUIRED");
    assert_eq!(follow_to_the_end(&repo), format!("rule{}", " dispatch validate".repeat(3)));
    assert_eq!(repo.sh("git show HEAD:src/half.txt"), "half");
    repo.ok("verify main..HEAD --require-review");
}

#[test]
fn a_shared_writer_and_an_isolated_one_are_collected_with_their_earlier_work() {
    let repo = left_open("crew-running");
    assert_eq!(repo.next_action(), "wait");
    for (name, changed) in [("smith", "src/lib.txt"), ("scribe", "docs/guide.md")] {
        repo.write(repo.ok(&format!("crew peek {name}")).text("reportPath"), envelope("done", changed));
    }
    assert_eq!(follow_to_the_end(&repo), "collect collect close");
    repo.ok("show summary").says("smith: src/lib.txt").says("scribe: docs/guide.md");
}

#[test]
fn a_running_isolated_member_is_still_held_to_its_scope() {
    let repo = left_open("crew-running");
    repo.sh("cd .delta/worktrees/* && echo stray >> README.md");
    let refusal = repo.collect(&repo.ok("crew peek scribe"), &envelope("done", "docs/guide.md"));
    assert_eq!(refusal.fails(1, "role_write_violation").list("paths"), ["README.md"]);
}

#[test]
fn a_crews_unattributed_change_is_accepted() {
    let repo = left_open("crew-unattributed");
    assert_eq!(repo.ok("status")["status"], "blocked");
    assert_eq!(follow_to_the_end(&repo), "rule close");
    assert_eq!(repo.read("README.md"), "readme\nmine\n");
}

#[test]
fn a_collected_branch_can_still_be_merged() {
    let repo = left_open("crew-unmerged");
    repo.sh(repo.ok("crew collect scribe").text("mergeCommand"));
    assert_eq!(follow_to_the_end(&repo), "close");
    assert_eq!(repo.sh("git show HEAD:docs/guide.md"), "guide\nstored");
}

#[test]
fn next_says_to_merge_a_branch_that_the_old_release_collected() {
    let repo = left_open("crew-unmerged");
    assert_eq!(repo.next_action(), "merge");
    assert_eq!(follow_to_the_end(&repo), "close");
    assert_eq!(repo.sh("git show HEAD:docs/guide.md"), "guide\nstored");
}
