//! Input that is malformed, odd, too large, or merely saved another way.

use crate::support::{PROGRAM, Repo, Run, evaluation};

#[test]
fn no_repository_and_no_commit_are_named() {
    let repo = Repo::nowhere();
    repo.delta("status").fails(2, "not_a_repository");
    repo.sh("git init -q");
    repo.delta("prepare US-7").fails(2, "no_commit");
    assert_eq!(repo.sh("ls -A; git for-each-ref"), ".git");
    repo.delta("dispatch").fails(2, "delegation_not_found");
    assert_eq!(repo.next_action(), "none");
}

#[test]
fn a_repository_with_no_file_yet_works() {
    let repo = Repo::nowhere();
    repo.sh("git init -q && git commit -q --allow-empty -m start");
    repo.ok("prepare US-7");
    repo.turn("touch stray").fails(1, "role_write_violation");
    repo.follow_next();
    assert_eq!(repo.sh("ls && git fsck --strict --no-dangling"), "");
}

#[test]
fn an_unknown_ref_format_is_refused_by_name_before_any_write() {
    let repo = Repo::nowhere();
    repo.sh("git init -q && git config core.repositoryFormatVersion 1 && git config extensions.refStorage future");
    let before = repo.sh("find . | sort");
    for command in ["prepare US-7", "init", "status", "hook pre-push origin url"] {
        repo.delta(command).fails(3, "unsupported_repository").says("future");
    }
    assert_eq!(repo.sh("find . | sort"), before);
}

#[test]
fn a_wrong_command_line_records_nothing() {
    let repo = Repo::new();
    repo.write("../big.md", vec![b'x'; (16 << 20) + 1]);
    let long = format!("prepare {}", "x".repeat(201));
    for line in [
        "nonsense",
        "prepare",
        "prepare ''",
        "prepare 'a\nb'",
        "prepare 'a\x1b[31m'",
        &long,
        "prepare S --profile x",
        "prepare S --base=--all",
        "prepare S --allow ../x",
        "prepare S --check ''",
        "prepare S --preset p",
        "prepare S --profile standard --peer",
    ] {
        repo.delta(line).fails(2, "usage");
    }
    for line in ["prepare S --spec missing.md", "prepare S --spec ../big.md", "prepare S --ref missing"] {
        repo.delta(line).fails(2, "input_unreadable");
    }
    repo.delta("prepare S --topology full-delta-team").fails(2, "unsupported_topology").says("never starts an agent");
    repo.delta("prepare S --topology solo --profile designed").fails(2, "unsupported_topology");
    repo.refused("prepare S --trigger loop-autonomous", "host_supervisor_required");
    repo.refused("prepare S --supervisor ''", "host_supervisor_required");
    assert_eq!(repo.sh("git for-each-ref refs/delta"), "");
}

#[test]
fn any_story_name_stays_text() {
    let repo = Repo::new();
    for name in
        ["PROJ/12", "#41", "修复登录", "../../x", "-rf", "$(touch pwned)'", "Delta-Event: x", ".git", "a b.lock"]
    {
        let started =
            Run::of(name, repo.command(PROGRAM).args(["prepare", "--json", "--profile", "standard", "--", name])).ok();
        assert_eq!(started["storyId"], name);
        let turn = repo.follow_next();
        repo.sh("git commit -q --allow-empty -m work");
        repo.report(&turn);
        repo.ok("validate --session 'a b\" verdict=merge'");
        repo.ok("rule note --reason 'one\n\nDelta-Role: evaluator\n\x1b[31m'");
        assert_eq!(
            repo.sh("git log -1 --format='%(trailers:key=Delta-Story,valueonly)%(trailers:key=Delta-Role)' \
                     refs/delta/ledger"),
            name
        );
        repo.follow_next();
        assert!(repo.sh("git notes --ref=delta show").contains(r#"session="a b\" verdict=merge""#));
        assert!(!repo.sh("git delta log; git delta status; git log refs/delta/ledger").contains('\x1b'));
    }
    assert_eq!(repo.sh("git fsck --strict --no-dangling; git status --porcelain"), "");
}

#[test]
fn a_malformed_report_lists_its_faults_and_can_be_mended() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    let report = turn.text("reportPath");
    repo.write(report, "## Rationale\n<why>\n\nRecommendation: ship it\n");
    let blocked = repo.validate(&turn).fails(1, "artifact_invalid");
    blocked
        .says("`Inputs checked` is missing")
        .says("eval-report.md:1: `Rationale` is empty")
        .says("eval-report.md:4: expected");
    assert_eq!(repo.ok("status")["status"], "blocked");
    repo.write(report, evaluation("merge") + &"x".repeat(1 << 20));
    repo.validate(&turn).fails(1, "artifact_invalid").says("limit of 1 MiB");
    repo.report(&turn);
    repo.sh("cd .delta/*/role-artifacts/evaluator && seq 256 | xargs touch");
    repo.validate(&turn).fails(1, "artifact_invalid").says("at most 256");
    repo.sh("rm .delta/*/role-artifacts/evaluator/1*");
    repo.follow_next();
    assert_eq!(repo.ok("status")["status"], "in_progress");
}

#[test]
fn a_report_reads_the_same_however_it_was_saved_and_is_stored_byte_for_byte() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    let text = evaluation("hold");
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
    };
    let forms: [Vec<u8>; 6] = [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "  \r\n").into(),
        format!("```markdown\n{text}```\n").into(),
        format!("\n~~~\n{text}\n```sh\nmake\n```\n~~~").into(),
        utf16(u16::to_be_bytes),
        utf16(u16::to_le_bytes),
    ];
    for form in &forms {
        repo.write(turn.text("reportPath"), form);
        assert_eq!(repo.ok("check")["recommendation"], "hold");
    }
    repo.validate(&turn).ok();
    repo.sh(&format!("git delta show evaluator | cmp - '{}'", turn.text("reportPath")));
}

#[test]
fn a_credential_never_enters_the_ledger_unless_a_ruling_accepts_it() {
    let (repo, token) = (Repo::new(), format!("ghp_{}", "aB3d".repeat(9)));
    repo.write("../spec.md", format!("Use\n{token}\n"));
    repo.refused("prepare US-7 --spec ../spec.md", "credential_detected").says("spec.md:2");
    repo.ok("prepare US-7");
    repo.refused(&format!("rule note --reason {token}"), "credential_detected");
    repo.refused(&format!("witness -- echo {token}"), "credential_detected");
    let turn = repo.ok("dispatch");
    repo.write(turn.text("reportPath"), format!("Design.\n\nFor example {token}.\n"));
    repo.validate(&turn).fails(1, "credential_detected").says("design-contract.md:3");
    assert!(!repo.sh("git log -p refs/delta/ledger").contains(&token));

    repo.ok("rule accept --by owner --reason 'it is an example'");
    repo.validate(&turn).ok();
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    for (words, code) in [(&["conclude", "--json"][..], 1), (&["conclude"], 1), (&["status"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            repo.command(PROGRAM).args(words).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code));
    }
}
