//! Runs the tutorial's own commands, in one shell, as a reader does.

use super::{assert_quotes, page};
use crate::support::{Repo, Run};

/// A project with a test, and no remote. Its default branch has a name that the program cannot guess.
const PROJECT: &str = r#"
    git init -q -b develop . && mkdir src tests
    echo 'echo "Hello, world"' > src/greet.sh
    echo 'test "$(sh src/greet.sh)" = "Hello, world"' > tests/greet.sh
    git add . && git commit -qm Start
"#;

const SET_CHECK: &str = "check='LC_ALL=C sh tests/greet.sh'";
const EDIT_POLICY: &str = r#"sed -i "s|^commands = .*|commands = [\"$check\"]|" .git-delta.toml"#;
const FOLLOW_UP: &str = "echo '# Greets somebody.' >> src/greet.sh";

/// The first task is done and approved, and the second is blocked.
const NIGHT: &str = r#"
    ticket() { git delta dispatch --story night --task "$1" --json | sed 's/.*"ticket":"\([^"]*\)".*/\1/'; }
    first=$(ticket 1) second=$(ticket 2)
    (cd .delta/worktrees/night-*-task-1 && echo "$check" > TESTING.md && git add . && git commit -qm 'Say how to test')
    git delta witness "$first" -- sh -c "$check"
    printf 'STATUS: DONE\nCHANGES: TESTING.md\nTESTS: they pass\n' | git delta validate "$first" --session n1 --report -
    printf 'STATUS: BLOCKED\nCHANGES: none\nTESTS: none\nCONCERNS:\n- scope: nobody is named\n' |
        git delta validate "$second" --session n2 --report -
    git delta step --story night
    printf 'SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: none\n' | git delta validate --story night --session n3 --report -
    git delta step --story night
"#;

/// Passes only if the command fails with that token.
const REFUSED: &str = r#"refused() { token=$1; shift; ! "$@" 2> ~/refusal && grep -F "error[$token]" ~/refusal; }"#;

/// The page's `sh` blocks, with one of `turns` for each paragraph that begins "Your turn".
fn script(tutorial: &str, turns: &[&str]) -> String {
    let (mut script, mut turns, mut in_block) = (vec![REFUSED.to_owned()], turns.iter(), false);
    for line in tutorial.lines() {
        if line.starts_with("```") {
            in_block = line == "```sh";
        } else if in_block && let Some((command, token)) = line.split_once("# refused: ") {
            script.push(format!("refused {token} {command}"));
        } else if in_block {
            script.push(line.into());
        } else if line.starts_with("**Your turn") {
            script.push(turns.next().expect("the page has a new turn for the reader").to_string());
        }
    }
    assert_eq!(turns.next(), None, "the page has lost a turn for the reader");
    script.join("\n")
}

/// Returns what the commands printed, once the reviewed change is on the remote's default branch.
fn follow(repo: &Repo, turns: &[&str]) -> String {
    let script = script(&page("docs/tutorial.md"), turns);
    let run = Run::of("the tutorial", repo.command("sh").args(["-ec", &script])).exits(0);
    assert_eq!(repo.sh("git ls-remote origin HEAD | cut -f1"), repo.head());
    assert!(repo.read("src/greet.sh").contains("# Greets somebody."));
    assert_eq!(repo.sh("git status --porcelain"), "");
    assert_eq!(repo.sh("git ls-tree refs/delta/ledger leases"), "");
    run.stdout + &run.stderr
}

#[test]
fn a_reader_with_no_remote_gets_to_a_merge_and_to_the_morning() {
    let repo = Repo::nowhere();
    repo.sh(PROJECT);
    let change = r#"echo 'echo "Hello, ${1:-world}"' > src/greet.sh; echo 'sh src/greet.sh Ada' > tests/name.sh"#;
    let output = follow(&repo, &[SET_CHECK, EDIT_POLICY, change, FOLLOW_UP, NIGHT]);
    assert!(assert_quotes(&page("docs/tutorial.md"), &output) > 0);
}

#[test]
fn a_reader_with_a_remote_and_a_host_changes_a_test_and_starts_no_child_of_the_plan() {
    let repo = Repo::nowhere();
    repo.sh(PROJECT);
    repo.sh("git branch -m main && git clone -q --bare . ../remote.git && git remote add origin ../remote.git");
    let set_up = format!("{EDIT_POLICY}; git delta init --host claude");
    let change = "sed -i s/Hello/Hi/ src/greet.sh tests/greet.sh";
    let output = follow(&repo, &[SET_CHECK, &set_up, change, FOLLOW_UP, ""]);
    assert!(output.contains("the base's tests fail on the new code"), "{output}");
}
