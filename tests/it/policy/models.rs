//! A model that was only asked for is never shown as one that a host attested.

use serde_json::{Value, json};

use crate::support::{
    Json, Repo,
    crews::envelope,
    plans::{plan, work},
};

const PRESETS: &str = "schema: roll-delta-preset/v1
presets:
  - id: p
    hostId: h
    roles:
      designer: {preferredModelIds: [big]}
      builder: {preferredModelIds: [sonnet]}
      evaluator: {preferredModelIds: [judge]}
    tiers: {economy: sonnet, fast: sonnet, standard: sonnet, advanced: sonnet, capable: big, frontier: big}
";
const WORK: &str = "echo new > src/new.txt && git add src && git commit -qm work";

fn started(line: &str) -> Repo {
    let repo = Repo::new();
    repo.write("../.config/git-delta/presets.yaml", PRESETS);
    let models = ["big", "sonnet", "judge"]
        .map(|id| json!({"id": id, "available": true, "costClass": "low", "capabilityTags": []}));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    repo.write("../inventory.json", json!({"hostId": "h", "observedAt": now, "models": models}).to_string());
    repo.write("../plan.md", plan(1));
    repo.ok(line);
    repo
}

fn team() -> Repo {
    started("prepare US-7 --profile verified --preset p --inventory ../inventory.json")
}

fn role<'a>(status: &'a Json, name: &str) -> &'a Value {
    status["roles"].as_array().unwrap().iter().find(|role| role["role"] == name).unwrap()
}

/// Every view of the first turn, in which `sonnet` was asked for and no host named a model.
#[track_caller]
fn assert_only_requested(repo: &Repo) {
    let (report, metrics) = (repo.ok("report"), repo.ok("metrics"));
    let measured = metrics["byModel"].as_array().unwrap().iter().find(|row| row["modelId"] == "sonnet").unwrap();
    for row in [&report["roles"][0], &report["turns"][0], measured] {
        assert_eq!((&row["modelId"], &row["modelAttested"]), (&"sonnet".into(), &false.into()), "{row}");
    }
    for line in ["report", "report --format html", "report --all", "report --all --format html", "metrics", "log"] {
        let text = repo.sh(&format!("git delta {line}"));
        let words = text.replace('`', "").replace("</code>", "");
        assert!(words.contains("sonnet (requested)"), "{line}: {text}");
        for claim in ["(host-attested)", "host-attested model", "host-attested session"] {
            assert!(!text.contains(claim), "{line}: {text}");
        }
    }
    let messages = repo.sh("git log --format=%B refs/delta/ledger");
    assert!(messages.contains("model sonnet (requested)") && !messages.contains("host-attested"), "{messages}");
    repo.ok("fsck");
}

#[test]
fn a_teams_model_that_no_host_named_is_requested_in_every_view() {
    let repo = team();
    assert_eq!(role(&repo.ok("status"), "builder")["modelAttested"], false);
    repo.turn(WORK).ok();
    repo.turn("").ok();
    assert_only_requested(&repo);

    assert_eq!(role(&repo.ok("status"), "evaluator")["modelAttested"], false);
    assert_eq!(repo.ok("verify main")["commits"][0]["modelAttested"], false);
    let line = &repo.ok("blame src/new.txt")["lines"][0];
    assert_eq!((&line["modelAttested"], &line["review"]["modelAttested"]), (&false.into(), &false.into()));
    for (line, model) in [("status", "judge"), ("verify main", "judge"), ("blame src/new.txt", "sonnet")] {
        let text = repo.sh(&format!("git delta {line}"));
        assert!(text.contains(&format!("{model} (requested)")) && !text.contains("host-attested"), "{text}");
    }
    let note = repo.sh("git notes --ref=delta show");
    assert!(
        note.contains("role=builder identity=host-attested model=? session=") && !note.contains("sonnet"),
        "{note}"
    );
    let events = repo.sh("git grep -h role_started refs/delta/ledger -- '*.jsonl'");
    assert!(events.contains(r#""modelId":null,"requestedModelId":"sonnet","modelAttested":false"#), "{events}");
}

#[test]
fn a_plans_model_that_no_host_named_is_requested() {
    let repo = started("plan start ../plan.md --preset p");
    repo.says(&work("DONE", "none"));
    assert_only_requested(&repo);
}

#[test]
fn a_members_model_is_requested_until_a_host_names_it() {
    let repo = Repo::crew("");
    let round = repo.spawn("scout --model sonnet").ok();
    let attest = format!("attest {} --session s-1", round.text("ticket"));
    assert_eq!(repo.ok("crew list")["members"][0]["modelAttested"], false);
    repo.ok(&attest);
    assert_eq!(repo.ok("crew peek scout")["modelAttested"], false);
    assert_only_requested(&repo);

    repo.ok(&format!("{attest} --model sonnet"));
    repo.collect(&round, &envelope("done", "")).ok();
    assert_eq!(repo.ok("status")["members"][0]["modelAttested"], true);
}

#[test]
fn only_an_attestation_that_names_the_model_makes_it_attested() {
    for (repo, name) in [(team(), "builder"), (started("plan start ../plan.md --preset p"), "implementer")] {
        let turn = repo.ok("dispatch");
        assert!(repo.sh("git delta attest --session s-1").ends_with("session s-1, model sonnet (requested)."));
        let before = repo.ledger();
        assert_eq!(repo.ok("attest --session s-1")["modelAttested"], false);
        assert_eq!(repo.ledger(), before);

        let named = repo.ok("attest --session s-1 --model claude-sonnet-9");
        assert_eq!((named.text("modelId"), &named["modelAttested"]), ("claude-sonnet-9", &true.into()));
        assert_eq!(repo.ok("attest --session s-1")["modelAttested"], true);
        assert_eq!(role(&repo.ok("status"), name)["modelAttested"], true);
        repo.sh(WORK);
        repo.report(&turn);
        repo.ok("validate --session s-1");
        let report = repo.sh("git delta report");
        assert!(report.contains("Roles (host-attested)") && report.contains("| `claude-sonnet-9` |"), "{report}");
        assert!(repo.sh("git notes --ref=delta show").contains("model=claude-sonnet-9 session=s-1"));
        repo.ok("fsck");
    }
}

#[test]
fn a_model_other_than_the_requested_one_is_still_refused() {
    let repo = team();
    repo.ok("dispatch");
    repo.ok("attest --session s-1");
    repo.refused("attest --session s-1 --model big", "host_attestation_invalid");
}

#[test]
fn an_event_that_does_not_say_claims_only_what_it_can_tell() {
    let cases = [
        (team(), "sonnet", Value::Null),
        (team(), "claude-sonnet-9", true.into()),
        (started("prepare US-7 --profile verified"), "sonnet", true.into()),
    ];
    for (repo, model, expected) in cases {
        repo.ok("dispatch");
        repo.ok(&format!("attest --session s-1 --model {model}"));
        repo.edit_ledger(r#"sed -i 's/,"modelAttested":true//' stories/*/*/*/events/*"#);
        assert_eq!(repo.ok("report")["roles"][0]["modelAttested"], expected);
        for (line, claim) in [("report", "Roles (host-attested)"), ("log", "host-attested session s-1")] {
            let text = repo.sh(&format!("git delta {line}"));
            assert!(text.contains(claim) == (expected == true) && !text.contains("(requested)"), "{text}");
        }
    }
}
