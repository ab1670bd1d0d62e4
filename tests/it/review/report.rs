//! The report on one delegation.

use serde_json::json;

use super::assert_has;
use crate::support::{
    Repo,
    crews::envelope,
    evaluation,
    plans::{review, work},
};

const FEATURE: &str = "echo 'fn search()' > src/feature.txt && git add src && git commit -qm feature";

#[test]
fn a_clone_with_only_the_two_refs_gets_the_whole_story_and_can_check_it_with_plain_git() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified --check true");
    repo.play("maker", &format!("{FEATURE} && git delta witness -- true"), None);
    repo.turn("echo sneaked >> README.md").fails(1, "role_write_violation");
    repo.ok("rule revert --reason 'a reviewer only reads'");
    repo.play("judge", "true", None);
    repo.hand_off().ok();
    let reviewed = repo.head();
    repo.sh("echo later >> README.md && git commit -qam afterthought");
    assert_has(&repo.sh("git delta report --format html"), &["+sneaked"]);

    let clone = repo.reviewers_clone();
    let before = (clone.state(), clone.sh("git for-each-ref; find . -type f | sort"));
    let body = clone.sh("git delta report --format markdown");
    assert_has(
        &body,
        &[
            "## US-7: `handoff_ready`",
            "**The evaluator recommends merge.**",
            &reviewed[..10],
            "### Roles (host-attested)",
            "| builder | `maker` |",
            "| `true` | yes | **stale**: exit 0 on an earlier tree, run by builder |",
            "covers 1 of 2 commits",
            &format!("| `{}` | not covered | afterthought |", &repo.head()[..10]),
            "| evaluator | reverted |",
            "| `revert` | supervisor | a reviewer only reads |",
        ],
    );
    let page = clone.sh("git delta report --format html");
    assert_has(&page, &["I read it.", "+fn search()", "role_write_violation", "missing from this clone"]);
    assert_eq!((clone.state(), clone.sh("git for-each-ref; find . -type f | sort")), before);

    let script = body.split("```").nth(1).unwrap().strip_prefix("sh").unwrap();
    let checked = clone.try_sh(script).exits(1);
    assert_has(&checked.stdout, &["Recommendation: merge", "role=builder", "README.md | 1 +"]);
    assert_has(&checked.stderr, &["review_missing"]);
}

#[test]
fn a_squash_is_recognised_and_a_commit_that_is_gone_is_named_as_missing() {
    let repo = Repo::new();
    let id = repo.deliver("US-7", "");
    let gone = repo.head();
    repo.sh("git switch -q main && git merge -q --squash story && git commit -qm squashed");
    let clone = repo.reviewers_clone();

    let squashed = clone.ok("report --range HEAD~..HEAD");
    assert_eq!((squashed.text("delegationId"), squashed.at("/commits/list/0/coverage")), (&*id, "same-tree"));
    let missing = format!("ommit {} is missing from this clone", &gone[..10]);
    for format in ["markdown", "html"] {
        assert_has(clone.ok(&format!("report --story US-7 --format {format}")).text("content"), &[&missing]);
    }
    clone.delta("report").fails(2, "delegation_not_found").says("--range");
}

#[test]
fn a_branch_that_only_follows_merged_work_is_not_given_its_approval() {
    let repo = Repo::new();
    repo.deliver("US-7", "");
    repo.sh("git switch -q main && git merge -q story");
    let clone = repo.reviewers_clone();
    assert_eq!(clone.ok("report").text("storyId"), "US-7");
    clone.sh("git switch -qc other && git commit -q --allow-empty -m other");
    clone.delta("report").fails(2, "delegation_not_found");
}

#[test]
fn a_shallow_clone_says_that_it_cannot_tell() {
    let repo = Repo::new();
    repo.deliver("US-7", "");
    repo.reviewers_clone();
    repo.sh("git clone -q --depth 1 -b story \"file://$HOME/remote.git\" ../shallow");
    let shallow = repo.at("../shallow");
    shallow.delta("report").fails(2, "delegation_not_found").says("git fetch origin refs/delta/ledger");
    shallow.sh("git fetch -q origin refs/delta/ledger:refs/delta/ledger");
    let report = shallow.ok("report");
    assert_has(report.at("/commits/gap"), &["is missing from this clone"]);
    assert_has(report.text("content"), &["| ? | US-7 |"]);
}

#[test]
fn findings_are_followed_across_fix_rounds_and_the_open_and_parked_are_listed() {
    let repo = Repo::running(2, "");
    repo.advance(1).says(&review(&["Important", "Minor"], ""));
    repo.says(&work("DONE", "none"));
    let turn = repo.ok("dispatch");
    repo.answer(&turn, &review(&[], &repo.verdicts(&turn, "STILL_PRESENT"))).ok();
    let body = repo.sh("git delta report");
    assert_has(&body, &["**Not evaluated.**", "| F-1 | Important | open |", "0 of 2 tasks"]);

    repo.advance(5).ok("rule park F-2 --reason 'only style'");
    assert_has(&repo.sh("git delta report"), &["0 open, 1 parked, 1 resolved", "| F-2 | Minor | parked |"]);
    let report = repo.reviewers_clone().ok("report --format html");
    let steps = report["findings"][1]["steps"].as_array().unwrap().iter().map(|step| step["what"].as_str().unwrap());
    assert_eq!(Vec::from_iter(steps), ["raised", "still present", "resolved"]);
    assert_eq!(report["attention"], json!([{"what": "Parked for later: 1 minor finding.", "command": null}]));
    assert_has(report.text("content"), &["The final reviewer approves", "2 fix rounds", "4 / 4", "No new crates."]);
}

#[test]
fn a_crew_shows_its_members_its_decisions_and_what_its_reviewer_covered() {
    let repo = Repo::crew("");
    let round = repo.spawn("tuner --allow src").ok();
    repo.sh("echo quicker >> src/lib.txt");
    repo.collect(&round, &envelope("done", "src/lib.txt")).ok();
    repo.sh("git commit -qam tune");
    repo.ok("crew decide 'Cache the index' --rationale 'it is read twice'");
    let round = repo.ok("crew spawn judge --review main..HEAD --report-file auto");
    repo.write(round.text("reportPath"), evaluation("merge"));
    repo.validate(&round).ok();
    repo.ok("crew close");

    assert_has(&repo.sh("git delta report --format html"), &["+quicker", "A long story."]);
    let body = repo.reviewers_clone().sh("git delta report");
    assert_has(&body, &["Halve the start-up time", "tuner (explorer)", "Cache the index", "covers 1 of 1 commit"]);
}

#[test]
fn a_binary_or_huge_diff_is_summarised_and_a_credential_withheld() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    repo.write("../key.pem", format!("-----BEGIN RSA {} KEY-----\n{}\n", "PRIVATE", "MIIEow".repeat(10)));
    repo.turn(
        "printf 'a\\0b' > logo.png; seq 5000 > long.txt; seq 400000 > huge.txt
               cp ../key.pem .; git add .; git commit -qm big",
    )
    .ok();
    let page = repo.sh("git delta report --format html");
    assert_has(&page, &["A binary file", "5000 lines differ", "Too large to compare: 2.6 MiB", "Withheld"]);
    assert!(page.len() < 100_000 && !page.contains("MIIEow"));
}

#[test]
fn a_page_goes_to_a_file_with_a_warning_where_the_write_gate_would_see_it() {
    let repo = Repo::new();
    repo.build("");
    assert_eq!(repo.ok("report --output ../page.html")["warnings"], json!(null));
    assert!(repo.read("../page.html").starts_with("<!DOCTYPE html>"));
    repo.ok("report --output body.md").says("before the write gate takes it");
    assert!(repo.read("body.md").starts_with("## US-7"));
    repo.delta("report --output nowhere/page.html").fails(3, "io_failed");
    repo.delta("report --range main..nothing").fails(2, "usage").says("--range");
    repo.delta("report --since 7d").fails(2, "usage");
}
