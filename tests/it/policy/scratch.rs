//! Runs in the scratch checkout: what they show, and what they leave alone.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use super::{CHECK, FEATURE, NEW_VALUE, POLICY, START, project};
use crate::support::{PROGRAM, Repo};

const COMMENT: &str = "echo '# four' >> tests/double.sh";

fn building() -> Repo {
    let repo = project(POLICY);
    repo.ok(START);
    repo.ok("dispatch");
    repo
}

fn scratch_folders(repo: &Repo) -> usize {
    repo.sh("ls ~").matches("git-delta-scratch-").count()
}

#[test]
fn a_checkout_that_cannot_run_the_check_is_inconclusive_and_says_why() {
    let repo = building();
    repo.sh(&format!("{FEATURE}; mkdir target; printf '#!/bin/sh\\n' > target/tool; chmod +x target/tool"));
    for (command, code) in [("test -e target/tool", 1), ("target/tool", 127)] {
        for what in ["base-tests", "base-code"] {
            let run = repo.delta(&format!("witness --with {what} -- {command}")).exits(code).json();
            assert_eq!(run.text("result"), "inconclusive");
            assert!(run.text("likelyCause").contains("lacks the ignored target"));
        }
    }
}

#[test]
fn code_that_another_check_names_stays_new_under_the_bases_tests() {
    let repo = project(&POLICY.replace("\"sh run.sh\"", "\"sh run.sh\", \"sh -n src/math.sh\""));
    repo.ok(START);
    repo.writes(NEW_VALUE);
    assert_eq!(repo.with("base-tests").text("result"), "failed");
}

#[test]
fn a_later_pass_does_not_hide_a_failure() {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.writes("echo true > tests/double.sh");
    repo.sh("mkdir ~/bin; printf '#!/bin/sh\\nexit 1\\n' > ~/bin/sh; chmod +x ~/bin/sh");
    repo.try_sh(&format!("PATH=~/bin:$PATH git-delta-team witness --with base-tests -- {CHECK}")).exits(1);
    assert_eq!(repo.with("base-tests").text("result"), "passed");
    repo.validate(&builder).ok();
    repo.evaluates(&repo.ok("dispatch"), "merge", "").fails(1, "artifact_invalid").says("Test changes");
}

#[test]
fn a_scratch_pass_is_no_pass_of_the_check_and_an_edit_voids_it() {
    let repo = project(POLICY);
    repo.ok(START);
    let builder = repo.ok("dispatch");
    repo.commits(COMMENT);
    repo.report(&builder);
    assert_eq!(repo.with("base-tests").text("result"), "passed");
    repo.validate(&builder).fails(1, "evidence_missing").says("never witnessed");
    repo.commits(FEATURE);
    repo.ok(&format!("witness -- {CHECK}"));
    repo.validate(&builder).fails(1, "evidence_missing").says("--with base-tests");
}

#[test]
fn uncommitted_work_is_run_the_exit_status_passes_through_and_nothing_of_the_users_changes() {
    let repo = building();
    repo.sh(&format!("{NEW_VALUE}; git add src; echo new > src/new.sh; echo secret > .env"));
    let look = || repo.state() + &repo.sh("git worktree list; git branch; cat .env .git/config .git/info/exclude");
    let before = look();
    let script = "cd src && grep -q + math.sh && grep -q 4$ ../tests/double.sh && rm new.sh math.sh && exit 7; true";
    repo.try_sh(&format!("git delta witness --with base-tests -- sh -c '{script}'")).exits(7);
    assert_eq!(look(), before);
}

#[test]
fn a_run_that_is_interrupted_or_killed_records_nothing_and_leaves_nothing() {
    const WAIT: &str = "echo > ~/ready; while [ -e ~/hold ]; do sleep 0.05; done";
    let repo = building();
    repo.sh(&format!("{NEW_VALUE}; mkfifo ~/ready; echo 'tests/double.sh filter=slow' > .gitattributes"));
    repo.write("../smudge.sh", format!("if [ -e ~/in-checkout ]; then {WAIT}; fi; cat"));
    repo.sh("git config filter.slow.smudge 'sh ~/smudge.sh'");
    let (before, ledger) = (repo.state(), repo.ledger());
    for (marker, script) in
        [("in-checkout", "true".into()), ("in-run", WAIT.into()), ("in-control", format!("{CHECK}; {WAIT}"))]
    {
        // Not INT, which everything ignores that a script has started in the background.
        for signal in ["TERM", "KILL"] {
            repo.sh(&format!("touch ~/hold ~/{marker}"));
            let line = ["witness", "--with", "base-tests", "--", "sh", "-ec", &script];
            let mut child =
                repo.command(PROGRAM).args(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            let ready = std::fs::File::open(repo.home().join("ready")).unwrap();
            BufReader::new(ready).read_line(&mut String::new()).unwrap();
            repo.sh(&format!("kill -{signal} {}", child.id()));
            assert!(!child.wait().unwrap().success());
            repo.sh(&format!("rm ~/hold ~/{marker}"));
        }
    }
    assert_eq!((repo.state(), repo.ledger()), (before, ledger));
    assert_eq!(repo.with("base-tests").text("result"), "failed");
    assert_eq!(scratch_folders(&repo), 1);
    repo.ok("conclude --delivery-disposition owner_hold");
    assert_eq!(scratch_folders(&repo), 0);
}

#[test]
fn a_sandboxed_writers_run_counts_by_its_receipt() {
    let repo = project(POLICY);
    repo.sh(&format!("git -c delta.sandboxed=true delta-team {START}"));
    let builder = repo.ok("dispatch");
    repo.report(&builder);
    let witness = "git-delta-team witness";
    repo.in_sandbox(&format!("{NEW_VALUE}; {witness} -- {CHECK}; {witness} --with base-tests -- {CHECK}")).exits(1);
    assert_eq!(repo.validate(&builder).ok().list("testsChanged"), ["tests/double.sh"]);
    assert!(repo.brief(&repo.ok("dispatch")).contains("the base's tests fail on the new code"));
}

#[test]
fn it_works_in_each_shape_of_clone() {
    let origin = project(POLICY);
    for (name, script) in [
        ("shallow", "git clone -q --depth 1 \"file://$HOME/remote.git\" ~/shallow"),
        ("sparse", "git clone -q --sparse ~/remote.git ~/sparse; git -C ~/sparse sparse-checkout set src tests"),
        ("outer/inner", "git init -q ~/outer; git -C ~/outer submodule -q add ~/remote.git inner"),
        ("placed", "git clone -q ~/remote.git ~/placed; git -C ~/placed config core.worktree ~/placed"),
        (
            "sha256",
            "git init -q --object-format=sha256 ~/sha256; git archive main | tar -xC ~/sha256; cd ~/sha256
             git add -A; git commit -qm project",
        ),
    ] {
        origin.sh(script);
        let repo = origin.at(origin.home().join(name));
        repo.sh("git switch -qc story");
        repo.ok(START);
        repo.ok("dispatch");
        repo.sh(NEW_VALUE);
        let before = repo.state();
        assert_eq!(repo.with("base-tests")["result"], "failed", "{name}: {:?}", repo.with("base-tests"));
        repo.ok("witness --with base-code -- sh -c 'test -e docs/guide.md && git log -1'");
        assert_eq!(repo.state(), before, "{name}");
    }
}

#[test]
fn a_scratch_run_has_a_cargo_target_folder_of_its_own() {
    const SHOW: &str = "sh -c 'echo $CARGO_TARGET_DIR $CARGO_BUILD_BUILD_DIR; pwd'";
    let repo = building();
    let has_its_own = |repo: &Repo| {
        let said = repo.sh(&format!("git delta witness --with base-code -- {SHOW}"));
        let root = said.lines().last().unwrap();
        said.starts_with(&format!("{root}/target {root}/target\n"))
    };
    assert!(!has_its_own(&repo), "this is no cargo project");
    let with_shared = repo.clone().with_variable("CARGO_TARGET_DIR", "/nowhere/shared");
    assert!(has_its_own(&with_shared));
    assert!(with_shared.sh(&format!("git delta witness -- {SHOW}")).starts_with("/nowhere/shared\n"));
    repo.commits("touch Cargo.toml");
    assert!(has_its_own(&repo));
}

#[test]
fn a_cargo_target_folder_may_be_copied_and_never_linked() {
    let with = |how: &str| {
        let repo = project(&format!("{POLICY}[worktree]\n{how} = [\"target\"]\n"));
        repo.write("target/.rustc_info.json", "{}");
        repo
    };
    let run = "witness --with base-tests -- test -f target/.rustc_info.json";
    let linked = with("link");
    linked.delta(&format!("{START} --worktree")).fails(2, "policy_invalid").says("from `link` to `copy`");
    linked.ok(START);
    linked.delta(run).fails(2, "policy_invalid").says("cannot be linked");

    let copied = with("copy");
    copied.ok(START);
    assert_eq!(copied.ok(run).text("result"), "passed");
}

#[test]
fn what_the_clone_alone_excludes_is_ignored_in_the_scratch_checkout_too() {
    let repo = project(POLICY);
    repo.sh("echo '*.cache' >> .git/info/exclude");
    repo.ok(START);
    repo.ok("witness --with base-tests -- touch build.cache stray.txt");
    let second = repo.ok("witness --with base-tests -- sh -c 'test -e build.cache && test ! -e stray.txt'");
    assert_eq!(second.text("result"), "passed");
}

#[test]
fn recover_removes_the_checkout_of_a_run_that_was_killed() {
    let repo = building();
    assert_ne!(repo.try_sh("git-delta-team witness --with base-tests -- sh -c 'kill -KILL $PPID'").code, Some(0));
    assert_eq!(scratch_folders(&repo), 1);
    let id = repo.ok("status").text("delegationId").to_owned();
    repo.ok(&format!("recover --delegation {id} --confirm {id} --reason 'it was killed'"));
    assert_eq!(scratch_folders(&repo), 0);
}
