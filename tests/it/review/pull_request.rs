//! One report for all that is behind a range.

use serde_json::{Value, json};

use super::assert_has;
use crate::{
    findings::{approval, rejection},
    policy::project,
    support::{Json, Repo, evaluation, plans::work},
};

const SPEC: &str =
    "---\nowner: x\n---\n# Retry uploads\n\nAn upload is tried\nthree times.\n\n## Acceptance\n\nIt is.\n";
const BUILT: &str = "## Commits\nsee the range\n## Commands\nnone\n## Evidence\n`upload` retries.\n\
                     ## Limitations\n- No jitter.\n- Not tried behind\n  a proxy.\n";
const FREE_DOCS: &str = "[[path]]\nmatch = [\"*.md\"]\nreviewers = 0\n";

fn append(line: &str) -> String {
    format!("echo {line} >> src/lib.txt && git commit -qam {line}")
}

/// A delivery, a follow-up that is rejected and mended, and a fix that a person approves.
fn busy() -> Repo {
    let repo = Repo::new();
    repo.write("../spec.md", SPEC);
    repo.ok("prepare US-7 --profile verified --spec ../spec.md");
    repo.play("maker", &append("retry"), Some(BUILT));
    repo.play("judge", "true", None);
    repo.hand_off().ok();
    repo.follows_up(&append("log"), &rejection("it logs the token"));
    repo.follows_up(&append("mask"), &approval("- F-1: RESOLVED. It is masked."));
    repo.sh(&append("typo"));
    repo.ok("approve HEAD~..HEAD --reason 'one word'");
    repo
}

/// The text under `key` in each item of one of the pull request's lists.
fn each<'a>(report: &'a Json, list: &str, key: &str) -> Vec<&'a str> {
    report["pullRequest"][list].as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

#[test]
fn every_delegation_and_approval_is_there_also_in_a_fresh_clone_of_the_squash() {
    let repo = busy();
    let on_the_branch = repo.ok("report");
    repo.squashes();
    for report in [on_the_branch, repo.reviewers_clone().ok("report --range HEAD~..HEAD")] {
        assert_eq!(each(&report, "delegations", "name"), ["delivery", "follow-up 1", "follow-up 2"]);
        assert_eq!(each(&report, "approvals", "reason"), ["one word"]);
        assert_eq!(each(&report, "findings", "status"), ["resolved"]);
        assert_eq!((&report["reviewed"], &report["pullRequest"]["lookFirst"]), (&json!(true), &json!([])));
    }
}

#[test]
fn it_opens_with_the_change_then_its_limitations_then_what_to_look_at() {
    let repo = busy();
    repo.sh(&append("afterthought"));
    for format in ["markdown", "html"] {
        let text = repo.sh(&format!("git delta report --format {format}"));
        let mut rest = &text[..];
        for part in [
            "Retry uploads",
            "An upload is tried three times.",
            " retries.",
            "Not covered: 1 of 5 commits",
            "No jitter.",
            "Not tried behind a proxy.",
            "Look at these first",
            "(afterthought)",
            "it logs the token",
            "one word",
        ] {
            rest = rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is out of order in:\n{text}")).1;
        }
        assert!(!text.split(|c: char| !c.is_alphabetic()).any(|word| ["proved", "proven", "proof"].contains(&word)));
    }
}

#[test]
fn a_commit_is_credited_only_to_the_reviewers_who_were_given_it() {
    let repo = Repo::new();
    repo.delivers("US-7", &append("retry"));
    repo.follows_up(&append("log"), &evaluation("merge"));
    repo.sh(&append("afterthought"));
    assert_has(
        &repo.sh("git delta report"),
        &[
            "| retry | approved by the evaluator (delivery) |",
            "| log | approved by the evaluator (follow-up) |",
            "(afterthought). `git-delta-team review`",
        ],
    );
}

#[test]
fn the_chosen_delegation_keeps_its_keys_at_the_top() {
    let repo = busy();
    let first = each(&repo.ok("report"), "delegations", "delegationId")[0].to_owned();
    let report = repo.ok(&format!("report --delegation {first}"));
    assert_eq!((report.text("delegationId"), report.at("/verdict/recommendation")), (&*first, "merge"));
    assert_eq!((report.at("/roles/0/role"), &report["commits"]["list"][0]["turn"]), ("builder", &json!(1)));
    assert_eq!(each(&report, "delegations", "name").len(), 3);
}

#[test]
fn two_stories_are_each_described_and_one_that_has_landed_is_left_out() {
    let repo = Repo::new();
    repo.deliver("landed", "");
    repo.squashes();
    repo.sh("git push -q origin main && git switch -qc next");
    repo.deliver("one", "");
    repo.deliver("two", "");
    let report = repo.reviewers_clone().ok("report --range origin/main..HEAD");
    assert_eq!(each(&report, "changes", "storyId"), ["one", "two"]);
    assert_eq!(each(&report, "delegations", "name"), ["delivery of one", "delivery of two"]);
}

#[test]
fn a_range_with_no_delegation_or_no_ledger_has_a_report() {
    let repo = project(FREE_DOCS);
    repo.sh("echo more >> README.md && git commit -qam 'Mend the docs'");
    let report = repo.ok("report --range main..HEAD");
    assert_has(report.text("content"), &["## Mend the docs", "1 by the policy"]);
    assert_eq!(
        [&report["reviewed"], &report["delegationId"], &report["warnings"]],
        [&json!(true), &Value::Null, &Value::Null]
    );

    repo.sh(&append("by-hand"));
    for format in ["markdown", "html"] {
        let report = repo.ok(&format!("report --range main..HEAD --format {format}"));
        assert_has(
            report.says("has no ledger").text("content"),
            &["Not covered: 1 of 2 commits", "(by-hand)", "no ledger"],
        );
    }
    repo.ok("approve --reason 'I read it'");
    let report = repo.reviewers_clone().ok("report --range origin/main..HEAD");
    assert_has(report.text("content"), &["Every commit is covered", "### Approved by a person", "I read it"]);
    assert_eq!(repo.sh("git delta report --range HEAD..HEAD | grep -c 'There is no commit'"), "1");
}

#[test]
fn a_rejection_is_still_shown_after_a_squash_and_so_is_the_approval_that_overrules_it() {
    let repo = Repo::new();
    repo.sh(&append("risky"));
    repo.follows_up("true", &rejection("it loses data"));
    repo.sh("git commit -q --amend -m reworded");
    let report = repo.reviewers_clone().ok("report --range origin/main..HEAD");
    assert_has(report.text("content"), &["it loses data", "Still open: 1 finding"]);

    repo.follows_up("true", &evaluation("merge"));
    assert_has(&repo.sh("git delta report"), &["said repair", "overruled that with no change to the code"]);
}

#[test]
fn a_plan_is_described_by_its_heading_and_its_implementers() {
    let repo = Repo::running(1, "");
    repo.says(&work("DONE_WITH_CONCERNS", "- observational: Phrases are not found."));
    let report = repo.advance(2).ok("report");
    assert_eq!([each(&report, "changes", "title"), each(&report, "changes", "asked")], [["Search"], ["The goal."]]);
    assert_eq!(report.at("/pullRequest/changes/0/done/0/what"), "added fn part()");
    assert_eq!(each(&report, "limitations", "what"), ["Phrases are not found."]);
}
