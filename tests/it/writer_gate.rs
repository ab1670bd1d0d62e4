//! The write gate for writers.

use crate::support::{EVIDENCE, Repo};

fn prepared(before: &str, options: &str) -> Repo {
    let repo = Repo::new();
    repo.sh(before);
    repo.ok(&format!("prepare US-7 --profile standard {options}"));
    repo
}

const WORK: &str = "echo work >> src/lib.txt && git commit -qm work src/lib.txt";

#[test]
fn commits_in_scope_pass_and_their_range_is_recorded() {
    let repo = prepared("", "--allow src --allow '*.md'");
    let passed = repo.turn(&format!("{WORK} && echo x >> docs/guide.md && git commit -qam docs")).ok();
    assert_eq!(passed.list("commits").join("\n"), repo.sh("git rev-list --reverse main..HEAD"));
    assert_eq!(repo.ok("diff builder").list("paths"), ["docs/guide.md", "src/lib.txt"]);
}

#[test]
fn a_scope_is_read_from_the_folder_where_it_was_typed() {
    let repo = Repo::new();
    repo.at("src").ok("prepare US-7 --profile standard --allow . --allow ':!secret*'");
    let blocked = repo.turn(&format!("{WORK} && touch src/secret.txt lib.txt")).fails(1, "role_write_violation");
    assert_eq!(blocked.list("paths"), ["lib.txt", "src/secret.txt"]);
}

#[test]
fn a_scope_may_be_the_whole_worktree_a_folder_or_a_pattern() {
    for scope in [".", ":/", "./src/", "'*.txt'", "':(glob)src/**'", "':!docs'", "src/lib.txt"] {
        prepared("", &format!("--allow {scope}")).turn(WORK).ok();
    }
    for scope in ["sr", "src/lib", "'*.md'", "':!src'"] {
        prepared("", &format!("--allow {scope}")).turn(WORK).fails(1, "role_write_violation");
    }
}

#[test]
fn a_path_outside_the_scope_is_caught_in_the_worktree_or_in_any_commit() {
    for stray in ["echo x >> README.md", "echo x >> README.md && git commit -qam x && git revert --no-edit HEAD"] {
        let repo = prepared("", "--allow src/");
        let baseline = repo.state();
        assert_eq!(
            repo.turn(&format!("{WORK} && {stray}")).fails(1, "role_write_violation").list("paths"),
            ["README.md"]
        );
        repo.follow_next();
        assert_eq!(repo.state(), baseline);
        repo.turn(WORK).ok();
    }
}

#[test]
fn widening_the_scope_lets_the_same_work_pass() {
    let repo = prepared("", "--allow src");
    repo.turn("echo x | tee -a README.md docs/guide.md && git commit -qam x").fails(1, "role_write_violation");
    repo.ok("rule widen --allow docs --by owner --reason half");
    assert_eq!(repo.next_action(), "rule");
    repo.ok("rule widen --allow README.md --by owner --reason all");
    assert_eq!(repo.follow_next()["verdict"], "allow");
    prepared("", "").refused("rule widen --allow src --reason 'this would narrow it'", "nothing_to_rule");
}

#[test]
fn after_an_accepted_violation_a_fresh_builder_finishes_the_same_range() {
    let repo = prepared("", "--allow src");
    repo.turn(&format!("{WORK} && echo x >> README.md")).fails(1, "role_write_violation");
    repo.ok("rule accept --by owner --reason needed");
    assert_eq!(repo.turn("git commit -qam readme").ok().list("commits").len(), 2);
}

#[test]
fn sweeping_earlier_dirt_into_a_commit_is_refused_until_redone_or_accepted() {
    for way_out in
        ["git reset -q HEAD~ && git commit -qm work src/lib.txt", "git delta rule accept --by owner --reason fine"]
    {
        let repo = prepared("echo mine >> README.md && echo idea > notes.txt", "");
        let turn = repo.ok("dispatch");
        repo.sh("echo work >> src/lib.txt && git add -A && git commit -qm all");
        repo.report(&turn);
        assert_eq!(repo.validate(&turn).fails(1, "preexisting_committed").list("paths"), ["README.md", "notes.txt"]);
        repo.sh(way_out);
        repo.validate(&turn).ok();
    }
}

#[test]
fn leaving_earlier_dirt_alone_passes_and_discarding_it_does_not() {
    let dirt = "echo mine >> README.md && echo idea > notes.txt";
    prepared(dirt, "--allow src").turn(WORK).ok();
    prepared(dirt, "").turn("echo notes.txt >> .gitignore && git commit -qm ignore .gitignore").ok();
    let clobber = "echo notes.txt >> .gitignore && git commit -qm ignore .gitignore && echo gone > notes.txt";
    assert_eq!(prepared(dirt, "").turn(clobber).fails(1, "role_write_violation").list("paths"), ["notes.txt"]);
    let repo = prepared(dirt, "");
    assert_eq!(
        repo.turn(&format!("git stash -qu && {WORK}")).fails(1, "role_write_violation").list("paths"),
        ["README.md", "notes.txt"]
    );
    repo.follow_next();
    assert_eq!(repo.read("notes.txt"), "idea\n");
}

#[test]
fn what_a_merge_of_the_base_brings_belongs_to_no_role() {
    let main_moves = "git clone -q ../remote.git ../other && cd ../other && sed -i 1s/line/LINE/ docs/guide.md \
                      README.md &&
                      echo news > NEWS && sed -i '1s/.*/top/' shared.txt && git add . && git commit -qm news && git \
                      push -q && cd - && git fetch -q";
    let before = "git switch -q main && seq 30 > shared.txt && git add . && git commit -qm shared && git push -q \
                  origin main
                  git switch -qC story && echo bottom >> shared.txt && git commit -qam 'a person'";
    let repo = prepared(before, "--allow src");
    let passed = repo.turn(&format!("{WORK} && {main_moves} && git merge -q origin/main")).ok();
    assert_eq!(passed.list("commits").len(), 2, "the builder's commit and its merge");
    assert_eq!(repo.ok("diff").list("paths"), ["shared.txt", "src/lib.txt"]);
}

#[test]
fn a_change_smuggled_into_a_merge_or_through_the_base_is_caught() {
    let merge = "git clone -q ../remote.git ../other && git -C ../other commit -q --allow-empty -m x && git -C \
                 ../other push -q && git fetch -q
                 git merge -q --no-commit origin/main && echo evil >> README.md && git commit -qam merge";
    for smuggle in [merge, "echo evil >> README.md && git commit -qam evil && git push -q origin HEAD:main"] {
        let blocked =
            prepared("", "--allow src").turn(&format!("{WORK} && {smuggle}")).fails(1, "role_write_violation");
        assert_eq!(blocked.list("paths"), ["README.md"]);
    }
}

#[test]
fn rewriting_earlier_commits_or_ending_elsewhere_is_caught() {
    let earlier = "git commit -q --allow-empty -m earlier";
    prepared(earlier, "")
        .turn("echo x >> src/lib.txt && git commit -qa --amend -m x")
        .fails(1, "role_write_violation")
        .says("rewrote");
    let repo = prepared("", "");
    repo.turn(&format!("git switch -qc mine && {WORK}"))
        .fails(1, "role_write_violation")
        .says("ended on mine instead of story");
    repo.follow_next();
    assert_eq!(repo.sh("git branch --show-current && git log -1 --format=%s mine"), "story\nwork");
}

#[test]
fn uncommitted_work_or_no_commit_is_refused_and_can_be_mended() {
    let repo = prepared("", "");
    repo.turn("echo x >> src/lib.txt").fails(1, "artifact_invalid").says("uncommitted: src/lib.txt").says("no commit");
    repo.sh("git commit -qam work");
    repo.follow_next();

    let elsewhere = "git worktree add -q -b astray ../astray && git -C ../astray commit -q --allow-empty -m x";
    prepared("", "").turn(elsewhere).fails(1, "artifact_invalid").says("astray moved");
}

#[test]
fn citing_a_commit_outside_the_range_is_refused() {
    let repo = prepared("", "");
    let (base, turn) = (repo.head(), repo.ok("dispatch"));
    repo.sh(WORK);
    let cite = |commits: &str| {
        repo.write(turn.text("reportPath"), EVIDENCE.replace("see the range", commits));
        repo.validate(&turn)
    };
    cite(&base[..9]).fails(1, "artifact_invalid").says("execute-evidence.md:1").says("not one of this turn's commits");
    cite("deadbeef work").fails(1, "artifact_invalid").says("no commit in this repository");
    cite(&format!("{base}..{}", &repo.head()[..7])).ok();
}

#[test]
fn a_retry_is_counted_from_the_first_attempts_baseline() {
    let repo = prepared("", "--allow src");
    repo.ok("dispatch");
    repo.sh(&format!("{WORK} && echo half > src/half.txt"));
    let kept = repo.ok("lost --cause no-report");
    repo.follow_next();

    let turn = repo.ok("dispatch");
    assert!(repo.brief(&turn).contains("src/half.txt") && repo.brief(&turn).contains(kept.text("keptRef")));
    repo.sh("git add src && git commit -qm rest");
    repo.report(&turn);
    assert_eq!(repo.validate(&turn).ok().list("commits").len(), 2);
}

#[test]
fn work_on_the_default_branch_itself_is_reviewed_even_once_pushed() {
    let repo = Repo::new();
    repo.sh("git switch -q main");
    repo.build("").sh("git push -q origin main");
    repo.turn("true").ok();
    assert_eq!(repo.ok("diff evaluator").list("paths"), ["src/feature.txt", "src/lib.txt"]);
}
