//! Finding what is wrong with a set-up, and mending it.

use std::{os::unix::fs::PermissionsExt, path::Path};

use super::assert_has;
use crate::support::{Json, PROGRAM, Repo};

/// `status: detail mend` for each check of a topic.
fn topic(checkup: &Json, topic: &str) -> String {
    let checks = checkup["checks"].as_array().unwrap().iter().filter(|check| check["topic"] == topic);
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    checks.map(|it| format!("{}: {} {}\n", text(&it["status"]), text(&it["detail"]), text(&it["mend"]))).collect()
}

fn script(repo: &Repo, path: &str, lines: &str) {
    repo.write(path, format!("#!/bin/sh\n{lines}\n"));
    std::fs::set_permissions(repo.dir.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

fn guarded() -> Repo {
    let repo = Repo::new();
    repo.ok("init");
    repo
}

#[test]
fn another_git_delta_first_on_the_path_is_explained_and_the_gate_still_holds() {
    let repo = guarded();
    repo.build("")
        .turn("echo sneaked >> README.md && git commit -qam sneak --no-verify")
        .fails(1, "role_write_violation");
    // All that matters of git-extras' program: it takes our command lines for its own, and succeeds.
    script(
        &repo,
        "../extras/git-delta",
        "git diff --name-only --diff-filter=ACM \"$(git_extra_default_branch)\" || true",
    );
    let clashing = |line: &str| repo.try_sh(&format!("PATH=~/extras:$PATH; {line}"));

    assert_eq!(clashing("git delta hook pre-push").exits(0).stdout, "");
    assert_has(&clashing("git push origin story").exits(1).stderr, &["push_refused"]);
    let checkup = clashing("git delta-team doctor --json").fails(1, "setup_faulty");
    assert_has(
        &topic(&checkup, "program"),
        &["problem: `git delta` runs", "git-extras", "the gates still hold", "ok: Hooks"],
    );
    assert_has(&clashing("git-delta-team doctor").exits(1).stdout, &["mend: Type `git delta-team`", "They fire in"]);
}

#[test]
fn hooks_are_checked_in_each_worktree_and_fixed_with_none_of_the_users_run() {
    let repo = Repo::new();
    repo.sh("git config core.hooksPath .githooks && git worktree add -q ../second");
    script(&repo, ".githooks/pre-push", "touch ~/ran");
    repo.ok("init");
    let before = repo.delta("doctor").fails(1, "setup_faulty");
    assert_has(&topic(&before, "hooks"), &["ok: They fire in", "problem: They are missing", "/second init`"]);

    let second = repo.at("../second");
    let (id, files) = (second.ok("prepare US-7").text("delegationId").to_owned(), second.state());
    assert_has(&topic(&repo.delta("doctor --fix").fails(1, "setup_faulty"), "hooks"), &["the write gate would see"]);
    assert_eq!(second.state(), files);
    second.recover(&id);
    assert_has(&topic(&repo.ok("doctor --fix"), "hooks"), &["fixed: They fire in"]);
    assert_eq!(topic(&repo.ok("doctor"), "hooks").matches("ok: They fire").count(), 2);
    repo.sh("sed -i '1a touch ~/ran; exit 0' .githooks/pre-push");
    assert_has(&topic(&repo.ok("doctor"), "hooks"), &["warning:", "could end the hook early"]);
    assert!(!repo.home().join("ran").exists());
}

#[test]
fn a_hook_that_looks_right_and_cannot_run_is_found() {
    let repo = guarded();
    repo.sh("sed -i '1s|.*|#!/nowhere/sh|' .git/hooks/pre-push");
    assert_has(
        &topic(&repo.delta("doctor").fails(1, "setup_faulty"), "hooks"),
        &["do not fire", "git hook run pre-push"],
    );
}

#[test]
fn a_program_off_the_path_and_an_old_git_are_problems() {
    let repo = Repo::nowhere();
    assert_has(&topic(&repo.ok("doctor"), "repository"), &["warning: no usable git repository"]);
    script(&repo, "../old/git", "[ \"$1\" = --version ] && echo 'git version 2.9.5 (Old)'");
    let checkup = repo.try_sh(&format!("PATH=~/old '{PROGRAM}' doctor --json")).fails(1, "setup_faulty");
    assert_has(&topic(&checkup, "git"), &["problem: Version 2.9.5 (Old) is too old"]);
    let folder = Path::new(PROGRAM).parent().unwrap().canonicalize().unwrap();
    assert_has(&topic(&checkup, "program"), &["not on the PATH", &format!("Add {} to", folder.display())]);
}

#[test]
fn a_host_a_preset_and_a_setting_each_get_their_mend() {
    let repo = Repo::new();
    repo.ok("init --host claude");
    let checkup = repo.ok("doctor");
    assert_has(&topic(&checkup, "hosts"), &["warning: The claude hooks have never fired"]);
    assert_has(&topic(&checkup, "presets"), &["ok:", "has claude"]);

    repo.sh("rm .mcp.json; echo 'presets: [' > ~/.config/git-delta/presets.yaml; git config delta.turnTimeout soon");
    let checkup = repo.delta("doctor").fails(1, "setup_faulty");
    assert_has(&topic(&checkup, "hosts"), &["problem:", ".mcp.json", "init --host claude"]);
    assert_has(&topic(&checkup, "presets"), &["problem:", "presets.yaml"]);
    assert_has(&topic(&checkup, "settings"), &["problem:", "git config delta.turnTimeout"]);
}

#[test]
fn missing_notes_are_written_again_and_nothing_else_changes() {
    let repo = guarded();
    repo.deliver("US-7", "");
    let (note, ledger) = (repo.sh("git notes --ref=delta show"), repo.ledger());
    repo.sh("git notes --ref=delta remove && git notes --ref=delta add -m 'attestation verdict=merge' main");
    assert_has(&topic(&repo.ok("doctor"), "notes"), &["1 commit are incomplete", "fsck --repair"]);
    assert_has(&topic(&repo.ok("doctor --fix"), "notes"), &["fixed:", "fsck --repair"]);
    assert_eq!((repo.sh("git notes --ref=delta show"), repo.ledger()), (note, ledger));
}

#[test]
fn stray_frames_and_old_leases_are_mended_by_the_commands_that_it_prints() {
    let repo = guarded();
    let gone = repo.ok("prepare gone --worktree");
    repo.ok("prepare quiet");
    std::fs::remove_dir_all(gone.text("worktree")).unwrap();
    repo.sh("mkdir .delta/delta-0123456789abcdef && git config delta.turnTimeout 1ms");

    let checkup = repo.delta("doctor").fails(1, "setup_faulty");
    assert_has(&topic(&checkup, "leases"), &["its worktree is gone", "of quiet is open in this clone"]);
    let said = topic(&checkup, "frames") + &topic(&checkup, "leases");
    repo.sh(&Vec::from_iter(said.split('`').skip(1).step_by(2)).join("\n"));
    let checkup = repo.ok("doctor");
    assert!(topic(&checkup, "frames").starts_with("ok") && topic(&checkup, "leases").starts_with("ok"));
}

#[test]
fn the_sync_state_is_told_without_asking_the_remote() {
    let repo = Repo::sharing();
    repo.ok("init");
    assert_has(&topic(&repo.ok("doctor"), "sync"), &["warning: This clone has exchanged no record"]);
    repo.build("");
    assert_has(&topic(&repo.ok("doctor"), "sync"), &["warning: The ledger has changed"]);
    repo.ok("sync");
    repo.server().sh("git update-ref -d refs/delta/ledger");
    assert_has(&topic(&repo.ok("doctor"), "sync"), &["ok: Level with origin"]);
    repo.delta("sync").fails(3, "remote_rewound");
    assert_has(&topic(&repo.delta("doctor").fails(1, "setup_faulty"), "sync"), &["sync --restore"]);
    assert_has(&topic(&repo.server().ok("doctor --fix"), "hooks"), &["fixed: They fire"]);
}
