//! Figures over all delegations.

use serde_json::json;

use super::assert_has;
use crate::support::{Json, Repo, evaluation};

const WORK: &str = "echo more >> src/lib.txt && git commit -qam work";

fn row<'a>(metrics: &'a Json, table: &str, name: &str) -> &'a serde_json::Value {
    metrics[table].as_array().unwrap().iter().find(|row| row["role"] == name || row["modelId"] == name).unwrap()
}

#[test]
fn each_figure_is_counted_by_role_and_by_attested_model() {
    let repo = Repo::new();
    repo.ok("prepare smooth --profile verified");
    repo.play("careful", WORK, None);
    repo.play("judge", "true", None);
    repo.hand_off().ok();

    repo.ok("prepare rough --profile verified");
    repo.ok("dispatch");
    repo.delta("lost --cause no-report");
    repo.ok("rule retry --reason again");
    repo.play("hasty", WORK, None);
    repo.play("judge", "true", Some(&evaluation("repair")));
    repo.ok("rule repair --by owner --reason mend");
    repo.play("careful", WORK, None);
    repo.turn("echo sneaked >> README.md").fails(1, "role_write_violation");

    let clone = repo.reviewers_clone();
    let metrics = clone.ok("metrics");
    assert_eq!([&metrics["delegations"], &metrics["handoffReady"], &metrics["total"]["turns"]], [2, 1, 7]);
    let builder = row(&metrics, "byRole", "builder");
    assert_eq!(builder["firstPassApproval"], json!({"approved": 1, "count": 2, "rate": 0.5}));
    assert_eq!(
        [&builder["turns"], &builder["fixRounds"], &builder["lost"], &builder["turnTime"]["count"]],
        [4, 1, 1, 3]
    );
    assert_eq!(row(&metrics, "byRole", "evaluator")["violations"], 1);
    assert_eq!(row(&metrics, "byModel", "careful")["firstPassApproval"]["rate"], 1.0);
    assert_eq!(row(&metrics, "byModel", "hasty")["fixRounds"], 1);
    assert_eq!(row(&metrics, "byModel", "?")["lost"], 1);

    let text = clone.sh("git delta metrics");
    assert_has(&text, &["2 delegations", "50% (1/2)", "Model (host-attested)"]);
    assert!(!(text + &metrics.0.to_string()).to_lowercase().contains("cost"));

    let between = clone.ok("report --story rough").text("startedAt").to_owned();
    assert_eq!(clone.ok(&format!("metrics --until {between}"))["total"]["turns"], 2);
    assert_eq!(clone.ok(&format!("metrics --since {between}"))["total"]["turns"], 5);
    assert_eq!(clone.ok("metrics --since 2.weeks.ago")["delegations"], 2);
}

#[test]
fn no_record_and_a_period_that_cannot_be_are_said_plainly() {
    let repo = Repo::new();
    let empty = repo.ok("metrics");
    assert_eq!(empty.says("has no ledger")["total"]["firstPassApproval"]["rate"], json!(null));
    for period in ["--since soon", "--since 2026", "--since 2026-02-30", "--since 2026-02-02 --until 2026-02-01"] {
        repo.delta(&format!("metrics {period}")).fails(2, "usage");
    }
}
