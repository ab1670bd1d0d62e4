//! The base moving under a delivery.

use crate::support::Repo;

/// Somebody else pushes a change of `src/lib.txt` to main.
pub fn move_main(repo: &Repo, edit: &str) {
    repo.sh(&format!(
        "d=$(mktemp -d) && git clone -q \"$HOME/remote.git\" $d && (cd $d && sed -i '{edit}' src/lib.txt && git \
         commit -qam moved && git push -q) && git fetch -q"
    ));
}

#[test]
fn a_review_stands_as_same_change_after_a_rebase_or_a_merge() {
    for update in ["git rebase -q origin/main", "git merge -q origin/main"] {
        let repo = Repo::new();
        repo.build("").sh("git delta witness -- true");
        repo.turn("true").ok();
        // Three lines from the builder's edit, which would change a patch id.
        move_main(&repo, "s/^line 8$/line eight/");
        repo.sh(update);
        repo.hand_off().fails(1, "evaluation_stale");

        assert_eq!(repo.follow_next()["coverage"], "same-change");
        assert_eq!(repo.ok("status")["mergeBase"], repo.sh("git rev-parse origin/main"));
        assert_eq!(repo.hand_off().ok().at("/evaluation/coverage"), "same-change");
        let note = repo.sh("git notes --ref=delta show");
        assert!(note.contains("coverage=same-change") && !note.contains("witness"), "{note}");
    }
}

#[test]
fn a_rebase_that_alters_the_change_needs_a_fresh_review() {
    let repo = Repo::new();
    repo.build("").turn("true").ok();
    move_main(&repo, "s/^line 20$/line twenty/");
    repo.sh("git rebase -q origin/main && sed -i 's/^line five$/line  five/' src/lib.txt && git commit -qa --amend \
             --no-edit");
    assert_eq!(repo.ok("rule accept --by owner --reason rebased").list("stale"), ["evaluator"]);
    assert_eq!(repo.next_action(), "dispatch");
}

#[test]
fn after_a_rebase_the_evaluator_sees_only_the_story_and_a_stale_witness() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified --check true");
    repo.turn("echo x > src/new.txt && git add src && git commit -qm x && git delta witness -- true").ok();
    move_main(&repo, "s/^line 20$/line twenty/");
    repo.sh("git rebase -q origin/main");
    repo.refused("dispatch", "unattributed_change");
    assert_eq!(repo.follow_next().list("paths"), ["src/lib.txt"]);

    assert_eq!(repo.ok("status").at("/checks/0/status"), "stale");
    assert!(repo.brief(&repo.ok("dispatch")).contains("so it is stale"));
    let package = repo.sh("cat .delta/*/turns/*/changes.diff");
    assert!(package.contains("src/new.txt") && !package.contains("twenty"), "{package}");
}

#[test]
fn a_half_done_rebase_is_neither_reviewed_nor_accepted() {
    let repo = Repo::new();
    move_main(repo.build(""), "s/^line 5$/theirs/");
    repo.try_sh("git rebase -q origin/main").exits(1);
    for command in ["dispatch", "rule accept --by owner --reason x"] {
        repo.refused(command, "operation_in_progress").says("git rebase --abort");
    }
    repo.sh("git rebase --abort");
    repo.turn("true").ok();
}

#[test]
fn a_lost_builders_commits_are_still_its_own_after_a_rebase() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard");
    repo.ok("dispatch");
    repo.sh("echo x >> README.md && git commit -qam work && git delta lost --cause no-report");
    repo.follow_next();
    move_main(&repo, "1d");
    repo.sh("git rebase -q origin/main && git delta rule accept --by owner --reason rebased");
    assert_eq!(repo.turn("true").ok().list("commits"), [repo.head()]);
}

#[test]
fn a_builder_may_rebase_its_own_commits() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard --allow docs");
    move_main(&repo, "s/^line 20$/line twenty/");
    let passed = repo.turn("echo x >> docs/guide.md && git commit -qam docs && git rebase -q origin/main").ok();
    assert_eq!(passed.list("commits"), [repo.head()]);
}

#[test]
fn the_base_is_the_default_branch_and_never_the_branchs_own_copy() {
    let base = |before: &str| {
        let repo = Repo::new();
        repo.sh(before);
        let started = repo.ok("prepare US-7");
        started.text("base").replace(&repo.head()[..10], "HEAD")
    };
    assert_eq!(base("git commit -q --allow-empty -m x && git push -qu origin story"), "origin/main");
    assert_eq!(base("git push -q origin main:dev && git remote set-head origin dev"), "origin/dev");
    assert_eq!(base("git remote remove origin"), "main");
    assert_eq!(base("git switch -q main && git commit -q --allow-empty -m ahead"), "HEAD");
    assert_eq!(base("git remote remove origin && git branch -qD main"), "HEAD");
}

/// The package of the task's reviewer, after an implementer who ran `script` while the base moved on.
fn package_after(script: &str) -> (Repo, String) {
    let repo = Repo::running(2, "--tests docs --check true");
    let first = repo.ok("dispatch");
    repo.sh("echo earlier > src/earlier.txt && git add src && git commit -qm earlier && git delta witness -- true");
    repo.report(&first);
    repo.validate(&first).ok();
    repo.advance(1).sh("git worktree add -q ../base main && cd ../base && echo zebra >> docs/guide.md
        sed -i 's/^line 1$/line one/' src/lib.txt && git commit -qam 'by others' && git push -q origin main");
    repo.turn(&format!("{script} && git delta witness -- true")).ok();
    let turn = repo.ok("dispatch");
    assert!(!repo.brief(&turn).contains("docs/guide.md"), "the base's test is no test that the task changed");
    let package = repo.read(turn.text("briefPath").replace("brief.md", "changes.diff"));
    (repo, package)
}

#[test]
fn what_an_implementer_merges_from_the_base_is_no_part_of_its_task() {
    let (repo, package) = package_after("echo mine >> src/lib.txt && git commit -qam mine && git merge -q main");
    for shown in [&package, repo.ok("diff implementer").text("patch")] {
        assert!(shown.contains("+mine"), "{shown}");
        assert!(["zebra", "by others", "line one", "earlier"].iter().all(|other| !shown.contains(other)), "{shown}");
    }
}

#[test]
fn what_an_implementer_slips_into_such_a_merge_is_shown() {
    let (_, package) =
        package_after("git merge -q --no-commit main && echo slipped >> src/lib.txt && git commit -qam m");
    assert!(package.contains("+slipped") && !package.contains("line one"), "{package}");
}
