//! Who wrote each line, and how it was reviewed.

use serde_json::json;

use super::assert_has;
use crate::support::{
    Repo,
    crews::envelope,
    evaluation,
    plans::{review, work},
};

fn append(word: &str) -> String {
    format!("echo {word} >> src/lib.txt && git commit -qam {word}")
}

/// `story role model verdict coverage` for each line that was added to `src/lib.txt`.
#[track_caller]
fn added(repo: &Repo) -> Vec<String> {
    let keys = ["/storyId", "/role", "/modelId", "/review/verdict", "/review/coverage"];
    let cells = |line: &serde_json::Value| {
        keys.map(|key| line.pointer(key).and_then(|it| it.as_str()).unwrap_or("?")).join(" ")
    };
    repo.ok("blame src/lib.txt -L 31,")["lines"].as_array().unwrap().iter().map(cells).collect()
}

/// A delivery of two commits.
fn delivered() -> Repo {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    repo.play("maker", &[append("one"), append("two")].join(" && "), None);
    repo.play("judge", "true", None);
    repo.hand_off().ok();
    repo
}

#[test]
fn each_line_has_its_writer_and_its_review_and_a_question_mark_for_the_rest() {
    let repo = delivered();
    repo.sh(&append("by-hand"));
    let clone = repo.reviewers_clone();
    clone.sh("echo uncommitted >> src/lib.txt");
    let reviewed = "US-7 builder maker merge exact";
    assert_eq!(added(&clone), [reviewed, reviewed, "? ? ? ? ?", "? ? ? ? ?"]);

    let blame = clone.at("docs").ok("blame ../src/lib.txt -L 1,1 -L /two/,+3");
    let lines = blame["lines"].as_array().unwrap();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| line["line"].as_u64().unwrap())), [1, 32, 33, 34]);
    assert_eq!([&lines[2]["commit"], &lines[3]["commit"]], [&json!(repo.head()), &json!(null)]);
    assert_eq!((blame.at("/lines/1/review/modelId"), blame.text("identityProvenance")), ("judge", "host-attested"));
    let text = clone.sh("git delta blame src/lib.txt -L 32,33 | tr -s ' '");
    assert_has(&text, &[" builder maker merge, exact 32) two", "(? ? ? ? ? 33) by-hand"]);
}

#[test]
fn a_verdict_that_does_not_approve_shows_until_a_later_review_does() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    repo.play("maker", &[append("one"), append("two")].join(" && "), None);
    assert_eq!(added(&repo)[0], "US-7 builder maker ? ?");
    repo.play("judge", "true", Some(&evaluation("hold")));
    assert_eq!(added(&repo)[0], "US-7 builder maker hold ?");
    repo.delta("conclude --delivery-disposition owner_hold");
    repo.ok("prepare second-look --review main..HEAD");
    repo.play("judge", "true", None);
    assert_eq!(added(&repo)[0], "US-7 builder maker merge exact");
}

#[test]
fn a_squash_and_a_rebase_are_found_by_their_content_and_a_copied_note_is_not_believed() {
    let repo = delivered();
    repo.sh("git switch -qc squashed main && git merge -q --squash story && git commit -qm squashed");
    assert_eq!(added(&repo.reviewers_clone()), ["US-7 builder maker merge same-tree"; 2]);

    repo.sh("git switch -q main && echo more >> README.md && git commit -qam more && git rebase -q main story");
    assert_eq!(added(&repo), ["US-7 builder maker merge same-change"; 2]);
    repo.ok("verify main..HEAD --annotate");
    assert_eq!(added(&repo), ["US-7 builder maker merge same-change"; 2]);

    repo.sh(&format!("{} && git notes --ref=delta copy HEAD~ HEAD", append("copied")));
    assert_eq!(added(&repo)[2], "? ? ? ? ?");
}

#[test]
fn a_plans_fixer_is_told_from_its_implementer_also_in_a_squash() {
    let repo = Repo::running(1, "");
    repo.advance(1).says(&review(&["Important"], ""));
    repo.says(&work("DONE", "none"));
    repo.advance(2);
    let roles = |repo| Vec::from_iter(added(repo).iter().map(|line| line.split_once(' ').unwrap().1.to_owned()));
    assert_eq!(roles(&repo), ["implementer ? approved exact", "fixer ? approved exact"]);
    repo.sh("git reset -q --soft main && git commit -qm squashed");
    assert_eq!(roles(&repo), ["implementer ? approved same-tree", "fixer ? approved same-tree"]);
    assert_eq!(
        repo.ok("blame src/lib.txt -L 31,31").at("/lines/0/delegationId"),
        repo.ok("status").text("delegationId")
    );
}

#[test]
fn a_crews_isolated_member_and_a_violation_are_named() {
    let repo = Repo::crew("");
    let round = repo.spawn("tuner --isolation worktree").ok();
    let there = repo.at(round.text("worktree"));
    there.sh(&append("tuned"));
    repo.collect(&round, &envelope("done", "src/lib.txt")).ok();
    assert_eq!(added(&there), ["perf explorer ? ? ?"]);

    let repo = Repo::new();
    repo.build("").turn(&append("sneaked")).fails(1, "role_write_violation");
    assert_has(&repo.sh("git delta blame src/lib.txt -L 31,31"), &["evaluator (violation)"]);
}

#[test]
fn a_shallow_clone_gives_no_older_line_to_the_role_that_wrote_its_first_commit() {
    let repo = delivered();
    repo.reviewers_clone();
    repo.sh("git clone -q --depth 1 -b story \"file://$HOME/remote.git\" ../shallow
             git -C ../shallow fetch -q origin refs/delta/ledger:refs/delta/ledger");
    assert_eq!(repo.at("../shallow").ok("blame src/lib.txt").says("--unshallow")["lines"][0]["role"], json!(null));
}

#[test]
fn commits_numbers_and_text_are_gits_own_for_a_clean_file_and_a_changed_one() {
    let repo = delivered();
    for edit in ["sed -i '3d;7s/.*/seven/' src/lib.txt && git commit -qam edit", "sed -i '1d;9s/.*/nine/' src/lib.txt"]
    {
        repo.sh(edit);
        let blame = repo.ok("blame src/lib.txt");
        let ours = blame["lines"].as_array().unwrap().iter().map(|line| {
            format!(
                "{:.8} {}) {}",
                line["commit"].as_str().unwrap_or("00000000"),
                line["line"],
                line["text"].as_str().unwrap()
            )
        });
        // Versions of git shorten an id to different lengths.
        let theirs = repo.sh(r"git blame --root -s -l src/lib.txt | sed -E 's/^(.{8})[0-9a-f]*/\1/' | tr -s ' '");
        assert_eq!(Vec::from_iter(ours).join("\n"), theirs);
    }
}

#[test]
fn bad_input_is_refused_and_odd_files_are_shown_safely() {
    let repo = Repo::new();
    for (line, token) in
        [("nothing", "input_unreadable"), ("README.md -L 9,10", "input_unreadable"), ("README.md -L x", "usage")]
    {
        repo.delta(&format!("blame {line}")).fails(2, token);
    }
    repo.write("-odd", b"\x1b[2J\xff\r\n\tlast");
    repo.sh("touch empty && git add . && git commit -qm odd");
    let text = repo.sh("git delta blame -- -odd");
    assert_has(&text, &["1) \\u{1b}[2J\u{fffd}\n", "2) \tlast"]);
    assert_eq!(repo.ok("blame empty").says("has no ledger")["lines"], json!([]));
}

#[test]
fn a_squash_keeps_the_story_of_a_delivery_that_began_with_a_commit_by_hand() {
    let repo = Repo::new();
    repo.sh("echo 'Add a line.' > spec.md && git add spec.md && git commit -qm spec");
    repo.delivers("US-7", &append("one"));
    repo.squashes();
    assert_eq!(added(&repo.reviewers_clone()), ["US-7 builder maker merge same-tree"]);
    let spec = repo.ok("blame spec.md");
    assert_eq!((spec.at("/lines/0/storyId"), &spec["lines"][0]["role"]), ("US-7", &json!(null)));
}

#[test]
fn each_line_of_a_squash_of_two_stories_has_its_own_story() {
    let repo = Repo::new();
    repo.delivers("US-7", &append("one"));
    repo.delivers("US-8", &append("two"));
    repo.squashes();
    repo.sh("sed -i 1d src/lib.txt && sed -i '1i first\\nsecond' src/lib.txt && git commit -qam shifted");
    let clone = repo.reviewers_clone();
    assert_eq!(added(&clone)[1..], ["US-7 builder maker merge same-tree", "US-8 builder maker merge same-tree"]);
    let text = clone.sh("git delta blame src/lib.txt -L 32,33");
    assert!(text.lines().zip(["(US-7 ", "(US-8 "]).all(|(line, story)| line.contains(story)), "{text}");
}

#[test]
fn a_squash_of_a_delivery_and_its_follow_up_gives_the_builder_only_its_own_lines() {
    let repo = delivered();
    repo.follows_up(&append("by-hand"), &evaluation("merge"));
    repo.squashes();
    let built = "US-7 builder maker merge same-tree";
    assert_eq!(added(&repo.reviewers_clone()), [built, built, "US-7 ? ? merge same-tree"]);
}
