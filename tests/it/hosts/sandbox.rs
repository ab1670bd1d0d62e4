//! Roles that cannot write to `.git`, and a supervisor that can.

use crate::support::{Repo, Run, crews::envelope, plans::work};

const WORK: &str = "echo new > 'src/a [1].txt'; rm docs/guide.md; chmod +x README.md";

impl Repo {
    pub fn in_sandbox(&self, script: &str) -> Run {
        self.write("../script.sh", script);
        self.sh("chmod -R a-w .git");
        // Root ignores permissions unless it gives that power up.
        let run = self.try_sh(
            "if [ \"$(id -u)\" = 0 ]; then set -- setpriv --bounding-set=-dac_override --inh-caps=-dac_override; fi
             \"$@\" sh -e ../script.sh",
        );
        self.sh("chmod -R u+w .git");
        run
    }
}

fn sandboxed(options: &str) -> Repo {
    let repo = Repo::new();
    repo.sh(&format!("git -c delta.sandboxed=true delta-team prepare US-7 --profile verified {options}"));
    repo
}

#[test]
fn a_read_only_git_exits_3_and_names_the_route() {
    let repo = Repo::new();
    let refused = |line: &str| {
        let run = repo.in_sandbox(&format!("git-delta-team --json {line}"));
        run.fails(3, "git_read_only").says("MCP").says("init --host codex");
    };
    refused("prepare US-7");
    repo.ok("prepare US-7");
    refused("dispatch");
    let turn = repo.ok("dispatch");
    repo.report(&turn);
    for line in ["attest --session d-1", "validate --session d-1", "lost --cause no-report", "witness -- touch ran"] {
        refused(line);
    }
    assert!(!repo.dir.join("ran").exists());
    repo.in_sandbox(&format!("git delta brief {}; git delta check; git delta status", turn.text("ticket"))).exits(0);
}

#[test]
fn validate_commits_only_the_writers_work_with_no_hook_and_says_so() {
    let repo = Repo::new();
    repo.sh("echo mine > notes.txt; echo staged >> src/lib.txt; git add src/lib.txt
             for hook in pre-commit post-commit reference-transaction post-index-change; do
                 printf '#!/bin/sh\\ntouch ../hooked\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
             done
             git -c delta.sandboxed=true delta-team prepare US-7 --profile verified");
    let (turn, start) = (repo.ok("dispatch"), repo.head());
    assert!(repo.brief(&turn).contains("You cannot commit here"));
    repo.report(&turn);
    repo.in_sandbox(&format!("{WORK}; git delta check")).exits(0);
    assert_eq!(repo.head(), start);

    let passed = repo.validate(&turn).ok();
    assert!(!repo.home().join("hooked").exists());
    assert_eq!((passed.list("madeByValidate"), passed.list("commits")), (vec![&*repo.head()], vec![&*repo.head()]));
    assert_eq!(repo.sh("git show --format= --name-status"), "M\tREADME.md\nD\tdocs/guide.md\nA\tsrc/a [1].txt");
    assert_eq!(repo.sh("git status --short"), "M  src/lib.txt\n?? notes.txt");
    assert!(repo.sh("git log -1 --notes=delta").contains("committed-by=validate"));
    repo.ok("log").says("committed for it by validate");
    assert_eq!(repo.validate(&turn).ok()["repeated"], true);
    repo.turn("").ok();
    repo.hand_off().ok();
}

#[test]
fn nothing_is_committed_for_a_turn_that_does_not_pass() {
    for (options, script, token) in [
        ("--allow src", WORK, "role_write_violation"),
        ("--check true", WORK, "evidence_missing"),
        (
            "",
            "echo x > src/x.txt; echo nonsense | tee .delta/*/role-artifacts/builder/execute-evidence.md",
            "artifact_invalid",
        ),
        ("", "true", "artifact_invalid"),
    ] {
        let repo = sandboxed(options);
        let (turn, start) = (repo.ok("dispatch"), repo.head());
        repo.report(&turn);
        repo.sh(script);
        repo.validate(&turn).fails(1, token);
        assert_eq!(repo.head(), start);
    }
}

#[test]
fn a_file_that_holds_the_owners_work_too_is_committed_only_with_a_ruling() {
    let repo = Repo::new();
    repo.sh("echo mine >> README.md; git -c delta.sandboxed=true delta-team prepare US-7 --profile standard");
    let start = repo.head();
    assert_eq!(repo.turn("echo theirs >> README.md").fails(1, "preexisting_committed").list("paths"), ["README.md"]);
    assert_eq!(repo.head(), start);
    repo.follow_next();
    repo.follow_next();
    assert_eq!(repo.sh("git show HEAD:README.md"), "readme\nmine\ntheirs");
}

#[test]
fn the_setting_is_pinned_at_the_start() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard");
    repo.turn(&format!("git config delta.sandboxed true; {WORK}")).fails(1, "artifact_invalid").says("uncommitted");
}

#[test]
fn a_receipt_is_imported_once_and_labelled_everywhere() {
    let repo = sandboxed("--check 'test -e ../green'");
    let turn = repo.ok("dispatch");
    repo.report(&turn);
    let (witness, before) = ("git delta witness -- test -e ../green", repo.ledger());
    assert!(repo.in_sandbox(&format!("{WORK}; {witness}")).exits(1).stderr.contains("by receipt"));
    assert_eq!(repo.ledger(), before);
    repo.validate(&turn).fails(1, "evidence_missing").says("exited 1");

    repo.in_sandbox(&format!("touch ../green; {witness}; git delta check")).exits(0);
    repo.write(turn.text("briefPath").replace("brief.md", "receipts/junk.json"), "{}");
    repo.validate(&turn).ok().says("junk.json is not this turn's receipt");
    assert_eq!(repo.sh("git delta log").matches("(by receipt)").count(), 2);
    assert!(repo.sh("git delta status").contains("passed by receipt"));
    assert!(repo.sh("git notes --ref=delta show").contains("source=receipt"));
    assert!(repo.brief(&repo.ok("dispatch")).contains("on exactly these files (by receipt)"));
}

#[test]
fn a_plans_writer_is_committed_for_only_when_it_has_finished() {
    let repo = Repo::new();
    repo.sh("git delta init --host codex; git add -A; git commit -qm hosts; git config delta.sandboxed true
             printf '## Task 1: Search\\n\\n**Implementer tier:** Fast\\n' > ../plan.md; echo yes > ../answer.md");
    repo.ok("plan start ../plan.md --preset codex");
    let (turn, start) = (repo.ok("dispatch"), repo.head());
    repo.sh(WORK);
    repo.write(turn.text("reportPath"), work("NEEDS_CONTEXT", "Which index?"));
    repo.validate(&turn).ok();
    assert_eq!(repo.head(), start);
    let turn = repo.ok("dispatch --context ../answer.md");
    repo.report(&turn);
    repo.validate(&turn).ok();
    assert_eq!(repo.sh("git status --short; git log -1 --format=%s"), "plan: the implementer's work on task 1");
    assert_eq!(repo.ok("dispatch").text("role"), "task-reviewer");
}

#[test]
fn a_members_receipt_is_labelled_in_its_envelope() {
    let repo = Repo::new();
    repo.sh("echo Mend. > ../brief.md; git -c delta.sandboxed=true delta-team crew open perf");
    let round = repo.spawn("smith --allow src").ok();
    repo.in_sandbox("echo new > src/new.txt; git delta witness -- true").exits(0);
    let report = envelope("done", "src/new.txt").replace("verified: []", "verified: [true]");
    assert_eq!(repo.collect(&round, &report).ok().at("/envelope/verified/0/evidence"), "receipt");
}
