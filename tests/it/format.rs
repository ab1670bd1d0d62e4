//! A stored ledger of format 1 must open whole, and go on, in every later release.
//!
//! The bundle is never regenerated. It holds the record, and the local snapshots of three turns that are open.

use crate::support::{Json, Repo, crews::envelope};

fn stored() -> Repo {
    let repo = Repo::nowhere();
    let bundle = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1.bundle");
    repo.sh(&format!(
        "git init -q --object-format=sha1 --initial-branch=none && git fetch -q '{bundle}' 'refs/*:refs/*' && git \
         switch -q story"
    ));
    repo
}

#[test]
fn every_delegation_replays_to_its_stored_state() {
    let repo = stored();
    let all = repo.ok("status --all");
    let listed = all["delegations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["storyId"], it["kind"], it["status"]).replace('"', ""));
    assert_eq!(
        Vec::from_iter(listed),
        [
            "US-7 team handoff_ready",
            "search plan handoff_ready",
            "perf crew handoff_ready",
            "US-8 team in_progress",
            "filter plan in_progress",
            "docs crew in_progress",
            "US-8 team abandoned"
        ]
    );

    repo.ok("fsck");
    repo.ok("verify main..story~1 --require-review");
    repo.ok("plan findings --story search").says("resolved").says("parked");
    repo.ok("crew decisions --story perf").says("Cache the index");
    repo.ok("show evaluator --story US-7").says("Recommendation: merge");
    // A write replays the events, and the notes that it rebuilds must be those that were stored.
    let notes = "git notes --ref=delta list | while read note commit; do git cat-file blob $note; done | sort";
    let before = repo.sh(notes);
    repo.sh("git update-ref -d refs/notes/delta");
    repo.ok("prepare 'from a later release'");
    assert_eq!(repo.sh(notes), before);
}

#[test]
fn its_violation_is_still_refused_and_its_work_goes_on() {
    let repo = stored();
    repo.sh(
        "git init -q --bare --object-format=sha1 ../remote.git && git delta init && git push -q ../remote.git story",
    );
    repo.sh("git switch -qc again && echo 'a line that nobody reviewed' >> README.md && git commit -qam again");
    assert!(repo.try_sh("git push -q ../remote.git again").exits(1).stderr.contains("by the evaluator of US-7"));

    let id = repo.ok("next --story US-8").text("delegationId").to_owned();
    repo.ok(&format!("recover --delegation {id} --confirm {id} --reason 'its clone is gone'"));
    repo.ok(&format!("prepare --from {id}"));
    assert_eq!(repo.ok("dispatch")["role"], "builder");
}

/// The clone and the worktree that hold `story`, as after an upgrade in the middle of a turn.
fn holding(story: &str, branch: &str) -> Repo {
    let repo = stored();
    let lease = repo.sh(&format!("git grep -h '\"{story}\"' refs/delta/ledger -- leases"));
    let lease = Json(serde_json::from_str(&lease).unwrap());
    repo.write(".git/delta/clone", lease.text("cloneId"));
    repo.write(".git/delta/worktree", lease.text("worktreeId"));
    repo.sh(&format!("git switch -q {branch}"));
    repo
}

#[test]
fn an_open_turn_of_each_protocol_goes_on_to_the_end() {
    let team = holding("US-8", "open-team");
    team.turn("echo more >> src/lib.txt && git commit -qam more").ok();
    team.turn("true").ok();
    team.hand_off().ok();

    let plan = holding("filter", "open-plan");
    plan.advance(3);

    let crew = holding("docs", "open-crew");
    let round = crew.ok("crew peek scout");
    crew.collect(&round, &envelope("done", "")).ok();
    crew.ok("crew dismiss scout");
    crew.ok("crew close");

    for repo in [team, plan, crew] {
        assert_eq!(repo.ok("status")["status"], "handoff_ready");
        repo.ok("fsck");
    }
}
