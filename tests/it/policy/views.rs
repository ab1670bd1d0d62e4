//! What the views say of changed tests, scratch runs and a person's approval.

use super::{BREAK, CHECK, FEATURE, POLICY, project};
use crate::support::{
    Repo,
    plans::{self, plan},
};

const START: &str = "prepare US-7 --profile verified";
const NEW_VALUE: &str = "sed -i 's/ 4$/ 5/' tests/double.sh";
const CI_JOB: &str = "mkdir -p .github/workflows && echo 'on: push' > .github/workflows/ci.yml";
const TESTER: &str = "Tester <tester@example.invalid>";

#[track_caller]
fn assert_shows(repo: &Repo, line: &str, wanted: &[&str]) -> String {
    let text = repo.sh(&format!("git delta {line}"));
    for words in wanted {
        assert!(text.contains(words), "`{words}` is not in `{line}`:\n{text}");
    }
    text
}

/// Two commits that no delegation wrote, and the id of a person's approval of both.
fn approved(repo: &Repo) -> String {
    repo.sh("for name in one two; do echo $name > $name.txt && git add . && git commit -qm $name; done");
    repo.ok("approve --reason 'I read it'").text("delegationId").into()
}

#[test]
fn a_report_opens_with_the_notable_files_the_scratch_runs_and_the_answer() {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.writes(&format!("{BREAK}\n{NEW_VALUE}\n{CI_JOB}\necho x > .env"));
    repo.with("base-code");
    repo.with("base-tests");
    repo.validate(&builder).ok();
    repo.evaluates(&repo.ok("dispatch"), "merge", "Test changes: justified. The <b>story</b> asks for it.").ok();

    for json in [repo.ok("report"), repo.ok("status")] {
        let lists = ["testsChanged", "guardsChanged", "ignoredFiles"].map(|key| json.list(key));
        assert_eq!(lists, [["tests/double.sh"], [".github/workflows/ci.yml"], [".env"]]);
    }
    let report = repo.ok("report");
    assert_eq!([report.at("/scratchRuns/0/with"), report.at("/scratchRuns/1/with")], ["base-tests", "base-code"]);
    assert_eq!(report["testChanges"][0]["justified"], true);
    for line in ["report", "report --format html"] {
        let wanted = ["tests/double.sh", "ci.yml", ".env", "tests fail on the new code", "tests notice this change"];
        let text = assert_shows(&repo, line, &wanted);
        let top = text.split("Witnessed checks").next().unwrap();
        assert!(wanted.iter().chain(&["justified", "asks for it"]).all(|words| top.contains(words)), "{top}");
        assert!(!text.contains("<b>story"));
    }
}

#[test]
fn a_scratch_run_is_never_shown_as_a_run_of_the_check() {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.writes(&format!("{BREAK}\n{NEW_VALUE}"));
    assert_eq!(repo.with("base-tests").text("result"), "failed");
    repo.ok("witness --with base-code -- true");
    repo.validate(&builder).ok();

    let report = repo.ok("report");
    assert_eq!(report["checks"].as_array().unwrap().len(), 1);
    assert_eq!((report.at("/checks/0/status"), &report["checks"][0]["runs"]), ("passed", &1.into()));
    assert_eq!(repo.ok("status").at("/checks/0/status"), "passed");
    let page = repo.sh("git delta report --format html");
    assert_eq!((page.matches("Witnessed <code>").count(), page.matches("Scratch run of").count()), (1, 2));
    assert_shows(&repo, "log", &["exit 1 (with base-tests: failed)"]);
    let note = repo.sh("git notes --ref=delta show");
    assert!(note.contains(&format!("command=\"{CHECK}\" with=base-tests result=failed exit=1")), "{note}");
    assert!(note.contains("command=true with=base-code result=passed exit=0"), "{note}");
    repo.ok("fsck");
}

#[test]
fn a_failed_scratch_run_outlasts_a_later_pass_and_the_end_of_its_task() {
    let repo = project("[checks]\ntests = [\"tests\"]\n");
    repo.write("../plan.md", plan(2));
    repo.write("../policy.json", plans::POLICY);
    repo.ok("plan start ../plan.md --policy ../policy.json");
    let implementer = repo.ok("dispatch");
    repo.sh(&format!("{NEW_VALUE} && git commit -qam work"));
    let flaky = format!(
        "witness --with base-tests -- sh -c 'grep -q 5 tests/double.sh || test -e {}/fixed'",
        repo.home().display()
    );
    assert_eq!(repo.delta(&flaky).json().text("result"), "failed");
    repo.write("../fixed", "");
    assert_eq!(repo.delta(&flaky).json().text("result"), "passed");
    repo.report(&implementer);
    repo.validate(&implementer).ok();
    let reviewer = repo.ok("dispatch");
    repo.answer(&reviewer, &format!("Test changes: justified. It is asked for.\n\n{}", plans::review(&[], ""))).ok();
    repo.advance(2);

    let report = repo.ok("report");
    let runs = ["0/result", "0/task", "1/result"].map(|key| report.at(&format!("/scratchRuns/{key}")));
    assert_eq!(runs, ["failed", "1", "passed"]);
    assert_shows(&repo, "report", &["**failed**", "**passed**", "**justified**", "in task 1"]);
}

#[test]
fn work_outside_a_turn_shows_and_a_guard_file_waits_for_a_person() {
    let repo = project(POLICY);
    repo.ok(START);
    repo.validate(&repo.writes(FEATURE)).ok();
    repo.turn("").ok();
    repo.hand_off().ok();
    repo.sh(&format!("{NEW_VALUE} && {CI_JOB} && git add -A && git commit -qm later"));

    let report = repo.ok("report");
    assert_eq!(report.list("testsChanged"), ["tests/double.sh"]);
    assert_eq!(repo.ok("status").list("guardsChanged"), [".github/workflows/ci.yml"]);
    assert_eq!(report.list("approvalMissing"), [".github/workflows/ci.yml"]);
    for line in ["report", "report --format html"] {
        assert_shows(&repo, line, &["The policy asks for a person"]);
    }

    repo.ok("approve --reason 'I read it'");
    let report = repo.ok("report");
    assert!(report.list("approvalMissing").is_empty());
    assert_eq!(report.at("/commits/list/1/approvedBy/0/name"), TESTER);
    for line in ["report", "report --format html", "blame src/math.sh"] {
        let text = assert_shows(&repo, line, &["Tester", "(declared)"]);
        assert!(!text.contains("The policy asks for a person"), "{text}");
    }
}

#[test]
fn an_approval_is_declared_and_is_no_session_and_no_hand_off() {
    let repo = Repo::new();
    let id = approved(&repo);
    let views =
        ["status", "log", "report", "report --format html"].map(|it| format!("git delta {it} --delegation {id}"));
    let records = ["git delta verify main", "git notes --ref=delta show", "git log --format=%B refs/delta/ledger"];
    for script in views.iter().map(String::as_str).chain(records) {
        let run = repo.try_sh(script).exits(0);
        let text = run.stdout + &run.stderr;
        assert!(text.contains("Tester") && text.contains("declared"), "{script}: {text}");
        for word in ["host-attested", "session", "handoff", "hand off", "signed"] {
            assert!(!text.contains(word), "{script}: {text}");
        }
    }
    let status = repo.ok(&format!("status --delegation {id}"));
    assert_eq!(
        [status.text("kind"), status.text("label"), status.text("head")],
        ["approval", "declared", &repo.head()]
    );
    assert_eq!(repo.ok(&format!("log --delegation {id}")).at("/next/why"), "It is on record.");
    assert!(repo.ok("verify main")["commits"][0]["sessionId"].is_null());
    assert_eq!(repo.ok(&format!("diff --delegation {id}")).list("paths"), ["one.txt", "two.txt"]);
    assert_eq!(repo.sh(&format!("git delta show --delegation {id} turns/1-person/approval.md")), "I read it");
    repo.ok("fsck");
}

#[test]
fn an_approval_is_not_listed_or_counted_as_a_delegation() {
    let repo = Repo::new();
    approved(&repo);
    repo.ok(START);
    for line in ["status --all", "report --all"] {
        let listed = repo.ok(line);
        assert_eq!((listed["delegations"].as_array().unwrap().len(), listed.at("/delegations/0/storyId")), (1, "US-7"));
    }
    let metrics = repo.ok("metrics");
    assert_eq!([&metrics["delegations"], &metrics["handoffReady"], &metrics["total"]["turns"]], [1, 0, 0]);
}

#[test]
fn blame_names_the_approver_of_each_commit_of_the_range() {
    let repo = Repo::new();
    approved(&repo);
    for file in ["one.txt", "two.txt"] {
        assert_eq!(repo.ok(&format!("blame {file}")).at("/lines/0/approvedBy/0/name"), TESTER);
        assert_shows(&repo, &format!("blame {file}"), &[&format!("by {TESTER} (declared)")]);
    }
    assert_eq!(repo.ok("blame one.txt").at("/lines/0/review/identityProvenance"), "declared");
    assert!(repo.ok("blame README.md")["lines"][0]["approvedBy"].is_null());
    repo.sh("git switch -q main && git merge -q --squash story && git commit -qm squashed");
    assert_eq!(repo.ok("blame one.txt").at("/lines/0/approvedBy/0/name"), TESTER);
}

#[test]
fn an_approval_is_shown_as_signed_only_if_a_signer_signed_it() {
    let repo = Repo::new();
    repo.write(".git-delta.toml", "[review]\nsigners = \"signers\"\n");
    repo.sh("ssh-keygen -q -t ed25519 -N '' -f ../key && echo \"owner $(cat ../key.pub)\" > signers
             git switch -q main && git add -A && git commit -qm policy && git push -q origin main && git switch -qC story");
    let unsigned = approved(&repo);
    assert_shows(&repo, &format!("status --delegation {unsigned}"), &["(declared)", "It does not count"]);
    assert!(repo.ok("blame one.txt")["lines"][0]["approvedBy"].is_null());

    repo.sh("git config gpg.format ssh && git config user.signingKey \"$HOME/key\"");
    let signed = repo.ok("approve --reason 'I read it'");
    for line in [&format!("status --delegation {}", signed.text("delegationId")), "blame one.txt"] {
        assert_shows(&repo, line, &["owner (signed)"]);
    }
}
