//! Input past each stated limit is refused under a memory cap. `docs/fuzzing.md` has the timings.

mod figures;

use std::process::Command;

use crate::support::{Repo, Run};

/// `repeat N TEXT` prints a text N times, and `huge FILE` makes a file larger than the cap.
const HELPERS: &str = r#"repeat() { yes -- "$2" | head -n $1 | tr -d '\n'; }; huge() { truncate -s 1G "$1"; }"#;

/// What is past its limit, the script that makes it, the command, and words of the refusal.
type Case = [&'static str; 4];

#[rustfmt::skip]
const AT_THE_START: [Case; 15] = [
    ["A plan of 1 GiB", "huge ../in", "plan validate ../in", "limit of 4 MiB"],
    ["A plan that never ends", "", "plan validate /dev/zero", "limit of 4 MiB"],
    ["A plan of 250,000 tasks", "seq -f '# Task %g' 250000 > ../in", "plan validate ../in", "at most 1000 tasks"],
    [
        "1,001 tasks, and blank lines up to 4 MiB",
        "(seq -f '# Task %g' 1001; yes '' | head -n 4180000) > ../in", "plan validate ../in", "at most 1000 tasks",
    ],
    ["4 MiB of headings that are nearly tasks", "yes '# Task 1 x' | head -n 380000 > ../in", "plan validate ../in", "no task"],
    ["A spec of 1 GiB", "huge ../in", "prepare S --spec ../in", "limit of 16 MiB"],
    ["JSON of 1 GiB", "huge ../in", "plan start ../plan.md --policy ../in", "limit of 1 MiB"],
    ["JSON nested a million deep", "repeat 1000000 [ > ../in", "plan start ../plan.md --policy ../in", "64 deep"],
    ["YAML nested 500,000 deep", "repeat 500000 '- ' > ../in", "plan start ../plan.md --policy ../in", "Depth"],
    [
        "YAML whose aliases expand to a billion values",
        r#"(echo 'a0: &a0 x'; for n in $(seq 9); do echo "a$n: &a$n [$(repeat 10 "*a$((n - 1)),")]"; done) > ../in"#,
        "plan start ../plan.md --policy ../in", "alias",
    ],
    [
        "YAML that repeats a long text by alias",
        r#"echo "a: &a $(repeat 500000 x)" > ../in; echo "b: [$(repeat 50000 '*a,')]" >> ../in"#,
        "plan start ../plan.md --policy ../in", "udget",
    ],
    ["A host's JSON settings nested 500,000 deep", "repeat 500000 [ > .mcp.json", "init --host claude", ".mcp.json"],
    [
        "A host's TOML settings nested 500,000 deep",
        "mkdir .codex; echo \"a = $(repeat 500000 [)\" > .codex/config.toml", "init --host codex", "config.toml",
    ],
    ["A story's name of 100 kB", "", "prepare $(repeat 100000 x)", "limit is 200"],
    ["A member's name of 100 kB", "", "crew spawn $(repeat 100000 x) --review main", "1 to 40"],
];

/// `$REPORT` is where the open turn's report goes.
#[rustfmt::skip]
const IN_A_TURN: [Case; 8] = [
    ["A report that never ends", "", "validate --session s --report - < /dev/zero", "limit of 1 MiB"],
    ["A report of 1 GiB", r#"huge "$REPORT""#, "validate --session s", "limit of 1 MiB"],
    ["An artifact of 1 GiB", r#"echo Design > "$REPORT"; huge "$REPORT.log""#, "validate --session s", "limit of 16 MiB"],
    ["2,000 artifacts", r#"cd "${REPORT%/*}"; seq 2000 | xargs touch"#, "validate --session s", "at most 256"],
    ["A session's name of 100 kB", "", "attest --session $(repeat 100000 x)", "limit is 200"],
    ["A model's name of 100 kB", "", "attest --session s --model $(repeat 100000 x)", "limit is 200"],
    ["A reason of 100 kB", "", "rule note --reason $(repeat 100000 x)", "limit is 4096"],
    [
        "A ledger's file of 17 MiB",
        "git worktree add -q --detach ../ledger refs/delta/ledger; cd ../ledger; truncate -s 17M stories/*/*/*/state.json
         git commit -qam edit; git update-ref refs/delta/ledger HEAD",
        "status", "limit of 16 MiB",
    ],
];

/// The command, with 256 MiB of address space.
fn capped(repo: &Repo, line: &str) -> Command {
    let mut command = repo.command("sh");
    command.args(["-c", &format!("{HELPERS}; ulimit -v 262144; exec git-delta-team --json {line}")]);
    command
}

fn in_a_turn(repo: Repo) -> Repo {
    let report = repo.ok("dispatch").text("reportPath").to_owned();
    repo.with_variable("REPORT", &report)
}

/// Sets each case up in turn, and hands `visit` the command that has just been refused.
fn refuse_each(mut visit: impl FnMut(&str, Command)) {
    let mut refuse = |repo: &Repo, [what, script, line, words]: Case| {
        repo.sh(&format!("{HELPERS}; rm -f ../in\n{script}"));
        let run = Run::of(what, &mut capped(repo, line));
        assert!(matches!(run.code, Some(1..=3)), "{what}: {:?} {}", run.code, run.stderr);
        assert!(run.stdout.len() < 1 << 20, "{what}: the refusal has {} bytes", run.stdout.len());
        run.json().says(words);
        visit(what, capped(repo, line));
    };
    let repo = Repo::new();
    repo.write("../plan.md", crate::support::plans::plan(1));
    AT_THE_START.into_iter().for_each(|case| refuse(&repo, case));
    assert_eq!(repo.ledger(), "");

    repo.ok("prepare US-7");
    let repo = in_a_turn(repo);
    IN_A_TURN.into_iter().for_each(|case| refuse(&repo, case));
}

#[test]
fn input_past_each_limit_is_refused_within_256_mib() {
    refuse_each(|_, _| {});
}

#[test]
fn a_hook_never_holds_the_content_of_a_write() {
    let repo = Repo::new();
    let hook = repo.sh(r#"ulimit -d 16384
        (printf '{"tool_input": {"content": "'; head -c 17M /dev/zero | tr '\0' x; printf '"}}') |
            git-delta-team hook host 2>&1"#);
    assert_eq!(hook, "");
}

#[test]
fn a_file_larger_than_the_memory_cap_is_stored_as_git_would_and_reviewed() {
    let repo = Repo::new();
    let within_cap = |line: &str| repo.try_sh(&format!("ulimit -d 65536; exec git-delta-team --json {line}")).ok();
    repo.ok("prepare US-7 --profile verified");
    for script in ["truncate -s 100M big.bin && echo end >> big.bin", "true"] {
        let turn = within_cap("dispatch");
        repo.sh(script);
        within_cap("witness -- true");
        repo.sh("git add big.bin && git commit -q --allow-empty-message -m '' || true");
        repo.report(&turn);
        within_cap("check");
        within_cap(&format!("validate --session {}", turn.text("ticket")));
    }
    let tree = repo.sh("git rev-parse 'HEAD^{tree}'");
    assert!(repo.sh("git notes --ref delta show").contains(&format!("exit=0 tree={tree}")));
    within_cap("verify main..HEAD --require-review");
}
