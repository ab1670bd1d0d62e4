//! Version-2 events must replay in every later release, and what a later release adds must ask for an upgrade.
//!
//! The bundle is never regenerated. It holds three delegations, each on a branch of its own:
//!
//! - `perf`, on `crew`: two writers, and a block in one's linked worktree.
//! - `US-8`, on `lost`: a builder was lost with uncommitted work, which the next one committed.
//! - `US-7`, on `story`: the evaluator made the last commit, and a sync superseded that violation.

use serde_json::Value;

use crate::support::Repo;

fn stored(bundle: &str) -> Repo {
    let repo = Repo::nowhere();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
    repo.sh(&format!(
        "git init -q --object-format=sha1 --initial-branch=none
        git fetch -q '{fixtures}/{bundle}.bundle' 'refs/*:refs/*'
        git switch -q story"
    ));
    repo
}

#[test]
fn every_kind_of_version_2_event_replays() {
    let repo = stored("format-2");
    let mut kinds = Vec::new();
    for line in repo.sh(r#"git grep -h '^{"v":2,' refs/delta/ledger -- '*.jsonl'"#).lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        kinds.push(event["type"].as_str().unwrap().to_owned());
    }
    kinds.sort();
    kinds.dedup();
    assert_eq!(kinds, ["delta:artifact_published", "delta:blocked", "delta:role_lost", "delta:violation_kept"]);

    assert_eq!(repo.ok("fsck")["warnings"], Value::Null);
    for (story, status) in [("perf", "handoff_ready"), ("US-8", "handoff_ready"), ("US-7", "blocked")] {
        assert_eq!(repo.ok(&format!("status --story {story}")).at("/delegations/0/status"), status, "{story}");
    }
    repo.ok("verify main..lost --require-review");
}

#[test]
fn the_notes_are_rebuilt_as_they_were_stored() {
    let repo = stored("format-2");
    let notes = "git notes --ref=delta list | while read note commit; do git cat-file blob $note; done | sort";
    let before = repo.sh(notes);
    assert!(before.contains("violation story=US-7"), "{before}");
    repo.sh("git update-ref -d refs/notes/delta");
    repo.ok("fsck --repair");
    assert_eq!(repo.sh(notes), before);
}

#[test]
fn the_kept_violation_is_still_refused() {
    let repo = stored("format-2");
    repo.sh("git init -q --bare --object-format=sha1 ../remote.git && git delta init");
    repo.sh("git push -q ../remote.git story~1:refs/heads/clean");
    repo.refused("verify main..story", "role_write_violation");

    repo.sh("git commit -q --amend -m reworded");
    assert!(repo.try_sh("git push -q ../remote.git story").exits(1).stderr.contains("by the evaluator of US-7"));
}

#[test]
fn a_writer_that_made_no_commit_is_still_no_reviewer_of_its_work() {
    for (branch, session, counts) in
        [("crew", "smith-session", false), ("lost", "lost-session", false), ("crew", "a-stranger", true)]
    {
        let repo = stored("format-2");
        // Squashed and with a file more, so that no stored review covers it.
        repo.sh(&format!(
            "git switch -qc again main && git merge -q --squash {branch}
            echo new > new.txt && git add new.txt && git commit -qm again"
        ));
        repo.ok("prepare US-9 --review main..HEAD");
        repo.report(&repo.ok("dispatch"));
        repo.ok(&format!("validate --session {session}"));
        let verified = repo.delta("verify main..HEAD --require-review");
        if counts {
            verified.ok();
        } else {
            verified.fails(1, "review_missing").says("also wrote in delegation");
        }
    }
}

/// Has a later release write `new` in place of `old`, in the events and the state of `story`.
#[track_caller]
fn assert_asks_for_an_upgrade(bundle: &str, story: &str, old: &str, new: &str) {
    let repo = stored(bundle);
    let id = repo.ok(&format!("status --story {story}")).at("/delegations/0/delegationId").to_owned();
    repo.edit_ledger(&format!("sed -i 's/{old}/{new}/g' stories/*/*/{id}/events/* stories/*/*/{id}/state.json"));
    let before = repo.ledger();
    for line in ["log --delegation ID", "report --delegation ID", "recover --delegation ID --confirm ID --reason x"] {
        repo.delta(&line.replace("ID", &id)).fails(3, "upgrade_required").says("Upgrade");
    }
    for line in [&format!("status --delegation {id}"), "fsck"] {
        let run = repo.delta(line);
        assert!(!run.stdout.contains("corrupt"), "{run:?}");
    }
    assert_eq!(repo.ledger(), before);
}

#[test]
fn an_unknown_role_asks_for_an_upgrade() {
    assert_asks_for_an_upgrade("format-2", "US-8", r#""role":"evaluator""#, r#""role":"auditor""#);
}

#[test]
fn an_unknown_decision_asks_for_an_upgrade() {
    assert_asks_for_an_upgrade("format-2", "US-8", r#""decision":"retry""#, r#""decision":"postpone""#);
}

#[test]
fn an_unknown_change_to_a_crew_asks_for_an_upgrade() {
    assert_asks_for_an_upgrade("format-2", "perf", r#""change":"collected""#, r#""change":"promoted""#);
}

#[test]
fn an_unknown_protocol_asks_for_an_upgrade() {
    assert_asks_for_an_upgrade("format-2", "perf", r#""kind":"crew""#, r#""kind":"panel""#);
}

#[test]
fn an_unknown_word_in_a_plans_report_asks_for_an_upgrade() {
    assert_asks_for_an_upgrade("format-1", "search", r#""status":"DONE""#, r#""status":"HALF_DONE""#);
}

#[test]
fn a_known_event_of_a_higher_version_asks_for_an_upgrade() {
    assert_asks_for_an_upgrade("format-2", "US-8", r#"^{"v":2,"#, r#"{"v":3,"#);
    assert_asks_for_an_upgrade("format-2", "US-8", r#"^{"v":1,"seq":2,"#, r#"{"v":2,"seq":2,"#);
    assert_asks_for_an_upgrade("format-2", "perf", r#"^{"v":1,"seq":2,"#, r#"{"v":2,"seq":2,"#);
}
