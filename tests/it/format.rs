//! A stored ledger of format 1 must open whole, and go on, in every later release.
//!
//! The bundle was written by a release binary. It is never regenerated.

use crate::support::Repo;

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
        ["US-7 team handoff_ready", "search plan handoff_ready", "perf crew handoff_ready", "US-8 team in_progress"]
    );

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
