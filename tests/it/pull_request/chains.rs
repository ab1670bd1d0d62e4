//! Reviews that add up through squashes, rebases and stacks, and those that must not.

use super::{VERIFY, lines_with};
use crate::support::Repo;

/// A delivery, and a reviewed follow-up that edits one of its lines.
fn with_a_follow_up() -> Repo {
    let repo = Repo::new();
    repo.has_delivered("S", "printf 'one\\ntow\\nthree\\n' >> src/lib.txt", "merge");
    repo.commits("sed -i s/tow/two/ src/lib.txt");
    repo.whole_review("HEAD~..HEAD", "merge");
    repo
}

/// The branch `upper` on the branch `story`, each delivered against `main`.
fn stack() -> Repo {
    let repo = Repo::new();
    repo.has_delivered("lower", "echo 'fn check_access()' >> src/lib.txt", "merge");
    repo.sh("git switch -qc upper");
    repo.has_delivered("upper", "echo 'fn serve()' > src/serve.txt", "merge");
    repo
}

#[test]
fn the_squash_of_a_delivery_and_its_follow_up_is_covered_in_a_clone_that_never_had_them() {
    let repo = with_a_follow_up();
    repo.ok(VERIFY);
    repo.merges("--squash");
    repo.sh("git config delta.remote origin && git delta sync");
    let ci = repo.fresh_clone("ci");
    ci.try_sh(&format!("git cat-file -e {}", repo.head())).exits(1);
    assert_eq!(ci.ok("verify origin/main~..origin/main --require-review").text("coverage"), "same-tree");
    ci.ok("fsck");
}

#[test]
fn a_reviewed_follow_up_does_not_cover_the_squash_with_what_nobody_reviewed() {
    let repo = Repo::new();
    repo.commits("echo evil >> src/lib.txt");
    repo.commits("echo good >> README.md");
    repo.whole_review("HEAD~..HEAD", "merge");
    repo.squashes_the_branch();
    repo.needs_the_named_review("review_missing").says("no review covers the rest");
}

#[test]
fn a_follow_up_falls_with_an_earlier_part_that_was_later_rejected_or_held() {
    for recommendation in ["repair", "merge"] {
        let repo = with_a_follow_up();
        repo.sh("git switch -qc again HEAD~");
        repo.ok("prepare A --review main..HEAD");
        repo.judges(&repo.ok("dispatch"), recommendation).ok();
        repo.ok("conclude --delivery-disposition owner_hold");
        repo.sh("git switch -q story");
        repo.refused(VERIFY, "review_missing");
        repo.squashes_the_branch();
        assert!(repo.needs_the_named_review("review_missing").text("detail").contains("approves a part"));
    }
}

#[test]
fn a_rejection_of_the_whole_outweighs_the_earlier_approvals_of_its_parts() {
    let repo = with_a_follow_up();
    let parts = repo.head();
    repo.squashes_the_branch();
    repo.whole_review("main..HEAD", "repair");
    repo.refused(VERIFY, "review_missing");
    repo.sh(&format!("git reset -q --hard {parts}"));
    repo.refused(VERIFY, "review_missing").says("says repair");

    let repo = with_a_follow_up();
    repo.commits_on_main("echo more >> README.md");
    repo.sh("git rebase -q main");
    repo.ok(VERIFY);
    repo.whole_review("main..HEAD", "repair");
    repo.needs_the_named_review("review_missing").says("says repair");
}

#[test]
fn reviews_that_overlap_do_not_cover_a_line_that_fell_between_them() {
    for (make, undo) in [
        ("echo evil >> src/lib.txt", "sed -i '$d' src/lib.txt"),
        ("sed -i 5d src/lib.txt", "sed -i '4a line 5' src/lib.txt"),
    ] {
        let repo = Repo::new();
        repo.commits(&format!("{make}; echo one >> README.md"));
        repo.commits(undo);
        assert!(!repo.whole_review("main..HEAD", "merge")[0].contains("lib.txt"));
        repo.commits(&format!("{make}; echo two >> README.md"));
        assert!(!repo.whole_review("HEAD~2..HEAD", "merge")[0].contains("lib.txt"));
        repo.needs_the_named_review("review_missing").says("src/lib.txt");
    }
}

#[test]
fn reviews_that_overlap_and_hide_nothing_cover_the_branch() {
    let repo = Repo::new();
    repo.commits("echo one >> src/lib.txt");
    repo.commits("echo tow >> src/lib.txt");
    repo.whole_review("main..HEAD", "merge");
    repo.commits("sed -i s/tow/two/ src/lib.txt");
    repo.whole_review("HEAD~2..HEAD", "merge");
    repo.ok(VERIFY);
}

#[test]
fn the_upper_of_a_stack_stays_covered_when_the_lower_is_squashed() {
    let repo = stack();
    repo.sh("git switch -q story");
    repo.merges("--squash");
    repo.sh("git rebase -q --onto main story upper");
    repo.ok(VERIFY);

    repo.commits_on_main("echo 'fn later()' >> src/lib.txt");
    repo.sh("git rebase -q main");
    assert_eq!(repo.ok(VERIFY).text("coverage"), "same-change");
}

#[test]
fn the_upper_of_a_stack_is_not_covered_without_the_lower() {
    let repo = stack();
    repo.sh("git rebase -q --onto main story upper");
    repo.needs_the_named_review("review_missing");
}

#[test]
fn the_upper_of_a_stack_may_rewrite_the_lowers_lines_but_not_bring_back_one_that_it_removed() {
    let restacked = |script: &str| {
        let repo = Repo::new();
        repo.commits_on_main("printf '{\\nbackdoor()\\n}\\n' >> src/lib.txt");
        repo.sh("git merge -q main");
        repo.has_delivered("lower", "sed -i -e '/^[{}]$/d' -e 's/^backdoor()$/tow()/' src/lib.txt", "merge");
        repo.merges("--squash");
        repo.sh("git switch -qc upper");
        let shown = repo.has_delivered("upper", script, "merge");
        assert!(!lines_with('+', &shown[0]).contains(&"backdoor()".into()));
        repo.sh("git rebase -q --onto main story upper");
        repo
    };
    restacked("sed -i 's/^tow()$/{\\ntwo()\\n}/' src/lib.txt").ok(VERIFY);

    let repo = restacked("echo 'backdoor()' >> src/lib.txt; echo more >> README.md");
    repo.refused(VERIFY, "review_missing");
    assert!(lines_with('+', &repo.review_passes()).contains(&"backdoor()".into()));
    repo.ok(VERIFY);
}

#[test]
fn after_a_conflict_only_the_resolution_is_left_to_review() {
    for verb in ["rebase", "merge"] {
        let repo = Repo::new();
        repo.commits("seq -f 'first %g' 40 > src/first.txt");
        repo.review_passes();
        repo.commits("seq -f 'second %g' 40 > src/second.txt; sed -i 's/^line 9$/line nine/' src/lib.txt");
        repo.review_passes();
        repo.commits_on_main("sed -i 's/^line 9$/LINE 9/' src/lib.txt");
        repo.resolves(verb, "git show main:src/lib.txt | sed 's/^LINE 9$/LINE NINE/' > src/lib.txt");
        repo.refused(VERIFY, "review_missing");

        let turn = repo.ok("review");
        assert_eq!(turn.list("paths"), ["src/lib.txt"], "{verb}");
        assert_eq!(lines_with('+', &repo.shown(&turn)), ["LINE NINE"]);
        assert!(repo.shown(&turn).contains("-<<<<<<<") && repo.brief(&turn).contains("conflict"));
        repo.sh("git reflog expire --expire=now --all && git gc -q --prune=now");
        repo.judges(&turn, "merge").ok();
        repo.ok(VERIFY);
        repo.squashes_the_branch();
        repo.ok(VERIFY);
        repo.ok("fsck");
    }
}

#[test]
fn a_file_that_a_resolution_brings_back_is_shown() {
    let repo = Repo::new();
    repo.commits("echo 'fn new()' >> src/lib.txt; seq -f 'new %g' 40 > src/new.txt");
    repo.review_passes();
    repo.commits_on_main("git rm -q src/lib.txt");
    repo.resolves("rebase", "echo more >> README.md");
    assert!(lines_with('+', &repo.review_passes()).contains(&"line 7".into()));
    repo.ok(VERIFY);
}

#[test]
fn lines_that_the_base_dropped_and_a_resolution_keeps_are_shown() {
    for verb in ["rebase", "merge"] {
        let repo = Repo::new();
        repo.commits_on_main("seq -f 'old %g' 30 > src/old.txt");
        repo.sh("git merge -q main");
        repo.commits("sed -i 's/^old 5$/old five/' src/old.txt; seq -f 'new %g' 90 > src/new.txt");
        repo.review_passes();
        repo.commits_on_main("sed -i 3,28d src/old.txt");
        repo.resolves(verb, "sed -i '/^[<=>]/d' src/old.txt");
        assert!(lines_with('+', &repo.review_passes()).contains(&"old 15".into()), "{verb}");
        repo.ok(VERIFY);
    }
}

#[test]
fn a_branch_that_begins_with_a_merge_of_the_base_can_be_covered() {
    let repo = Repo::new();
    repo.commits_on_main("echo more >> README.md");
    repo.sh("git merge -q --no-ff main");
    repo.commits("echo 'fn new()' >> src/lib.txt");
    repo.review_passes();
    repo.ok(VERIFY);
}
