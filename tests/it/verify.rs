//! `verify`, in a clone that has only the code and the two published refs.

use crate::support::{Json, Repo, evaluation};

fn coverages(verified: &Json) -> Vec<&str> {
    verified["commits"].as_array().unwrap().iter().map(|row| row["coverage"].as_str().unwrap()).collect()
}

/// Two commits on `story`, approved and published. The tag `start` is where `main` stood.
fn approved() -> Repo {
    let repo = Repo::sharing();
    repo.sh("git tag start && git push -q origin start");
    repo.ok("prepare US-7 --profile verified");
    repo.turn(
        "sed -i 's/^line 5$/line five/' src/lib.txt; printf '\\0\\1' > logo.bin; git add .; git commit -qm one
        echo 'fn search()' > src/new.txt; chmod +x README.md; git rm -q docs/guide.md; git add .; git commit -qm two",
    )
    .ok();
    repo.turn("git delta witness -- true").ok();
    repo.hand_off().ok();
    repo.ok("sync");
    repo
}

const MOVE_MAIN: &str =
    "git switch -q main && sed -i 's/^line 8$/line eight/' src/lib.txt && git commit -qam moved && git tag moved";

#[test]
fn a_review_survives_a_squash_onto_a_main_that_has_moved_but_not_one_more_line() {
    let repo = approved();
    let reviewed = repo.head();
    repo.sh(&format!(
        "{MOVE_MAIN} && git merge -q --squash story && git commit -qm squashed && git branch -qD story
        git switch -qc more && echo more >> src/new.txt && git commit -qa --amend -m more
        git switch -qc after main && echo more >> src/new.txt && git commit -qam after && git push -q origin main more after moved"
    ));
    let ci = repo.fresh_clone("ci");
    ci.try_sh(&format!("git cat-file -e {reviewed}")).exits(1);

    let verified = ci.ok("verify moved..main --require-review --require-check true");
    assert_eq!((coverages(&verified), verified.at("/commits/0/reviewedCommit")), (vec!["same-change"], &*reviewed));
    assert!(ci.sh("git delta verify moved").contains("same-change is weaker"));
    ci.refused("verify moved..main --min-coverage same-tree", "review_missing").says("only as same-change");
    ci.refused("verify moved..main --require-check 'cargo test'", "evidence_missing");
    assert_eq!(coverages(&ci.refused("verify moved..origin/more --require-review", "review_missing")), ["none"]);
    assert_eq!(
        coverages(&ci.refused("verify moved..origin/after --require-review", "review_missing")),
        ["same-change", "none"]
    );
    assert_eq!(coverages(&ci.ok("verify start..main")), ["none", "same-change"]);

    assert_eq!(ci.ok("verify moved..main --annotate")["annotated"], 1);
    assert!(ci.sh("git notes --ref=delta show main").contains("coverage=same-change"));
    ci.ok("fsck");
}

#[test]
fn each_way_to_merge_has_its_coverage() {
    let repo = approved();
    repo.sh(MOVE_MAIN);
    for (script, base, expected) in [
        ("git reset -q --hard story", "start", "exact exact"),
        ("git reset -q --hard story", "story~1", "exact"),
        ("git reset -q --hard story~1", "start", "none"),
        ("git reset -q --hard story && git commit -q --amend -m reworded", "start", "same-tree same-tree"),
        ("git reset -q --hard start && git merge -q --squash story && git commit -qm all", "start", "same-tree"),
        ("git reset -q --hard story && git rebase -q main", "main", "same-change same-change"),
        ("git merge -q --no-ff story", "main", "exact exact same-change"),
        ("git reset -q --hard story && git merge -q main", "main", "exact exact same-change"),
        ("git reset -q --hard story && git merge -q -s ours main", "main", "exact exact none"),
        (
            "git merge -q --no-commit story && echo evil >> README.md && git commit -qam evil",
            "main",
            "exact exact none",
        ),
        ("git merge -q --squash story && sed -i 's/five/five /' src/lib.txt && git commit -qam blank", "main", "none"),
        ("git merge -q --squash story && printf '\\0\\2' > logo.bin && git commit -qam logo", "main", "none"),
        ("git merge -q --squash story && chmod -x README.md && git commit -qam mode", "main", "none"),
    ] {
        repo.sh(&format!("git switch -q --detach main && {script}"));
        assert_eq!(coverages(&repo.ok(&format!("verify {base}..HEAD"))).join(" "), expected, "{script}");
    }
}

#[test]
fn a_merge_names_the_review_of_what_it_brings_in_and_not_an_earlier_merges() {
    let repo = approved();
    repo.sh("git switch -q main && git merge -q --no-ff story && git push -q origin main && git switch -qc second");
    repo.ok("prepare US-8 --profile verified");
    repo.turn("echo second > second.txt && git add . && git commit -qm second").ok();
    repo.turn("true").ok();
    repo.hand_off().ok();
    let second = repo.head();
    repo.sh("git switch -q main && git merge -q --no-ff second");
    assert_eq!(repo.ok("verify start..main --require-review").at("/commits/4/reviewedCommit"), second);
}

#[test]
fn a_team_a_plan_and_a_crew_cover_one_range_in_turn() {
    let repo = Repo::running(2, "");
    repo.advance(4).refused("verify main --require-review", "review_missing");
    repo.advance(1);
    repo.sh("git tag planned");
    repo.deliver("team", "--base planned");

    repo.write("../brief.md", "Look.\n");
    repo.sh("git tag teamed && echo 'fn crewed()' > crew.txt && git add crew.txt && git commit -qm crew");
    repo.ok("crew open perf");
    repo.collect(&repo.spawn("nameless --review teamed..HEAD").ok(), &evaluation("merge")).ok();
    repo.refused("verify main --require-review", "review_missing").says("no attested session");
    repo.write(repo.spawn("critic --review teamed..HEAD").ok().text("reportPath"), evaluation("merge"));
    repo.ok("crew collect critic --session critic");
    assert_eq!(coverages(&repo.ok("verify main --require-review")), ["exact"; 4]);

    repo.sh("git delta crew close; git switch -q main; echo other >> README.md; git commit -qam other
        git switch -q story; git merge -q main; git switch -qc rebased story~1; git rebase -q main");
    assert_eq!(repo.ok("verify main..story --require-review")["coverage"], "same-change");
    let rebased = repo.ok("verify main..rebased --require-review");
    assert_eq!(
        [0, 1, 2, 3].map(|n| rebased.at(&format!("/commits/{n}/storyId"))),
        ["search", "search", "team", "perf"]
    );
    assert_eq!([0, 2].map(|n| &rebased["commits"][n]["dirty"]), [false, true]);
}

#[test]
fn only_the_latest_verdict_of_somebody_else_counts() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard");
    let turn = repo.ok("dispatch");
    repo.sh("echo 'fn a()' > a && git add a && git commit -qm a");
    repo.report(&turn);
    repo.ok("validate --session writer");
    repo.hand_off().ok();
    let squash = "git commit-tree -p main -m squashed HEAD^{tree}";
    let ranges = ["main".into(), format!("main..{}", repo.sh(squash))];

    for (session, verdict, why) in [
        ("writer", "merge", "also wrote"),
        ("one", "repair", "says repair"),
        ("two", "merge", ""),
        ("three", "hold", "says hold"),
    ] {
        repo.ok("prepare again --review main..HEAD");
        repo.write(repo.ok("dispatch").text("reportPath"), evaluation(verdict));
        repo.ok(&format!("validate --session {session}"));
        let disposition = if verdict == "merge" { "owner_continue" } else { "owner_hold" };
        repo.ok(&format!("conclude --delivery-disposition {disposition}"));
        for run in ranges.iter().map(|range| repo.delta(&format!("verify {range} --require-review"))) {
            if why.is_empty() { drop(run.ok()) } else { _ = run.fails(1, "review_missing").says(why) }
        }
    }
}

#[test]
fn a_violation_pushed_past_the_hook_is_found_by_verify_and_refused_by_a_server() {
    let repo = Repo::sharing();
    repo.sh("git delta init");
    let violation = repo.build("").turn("echo 'let me just fix this' >> README.md").fails(1, "role_write_violation");
    repo.ok("sync");
    repo.sh("git commit -q --no-verify -am sneaked && git push -q --no-verify origin story");
    let refusal = repo.fresh_clone("ci").refused("verify main..origin/story", "role_write_violation");
    assert_eq!(refusal.at("/refusals/0/violationId"), violation.text("violationId"));

    repo.server().sh("git branch -qD story && git delta init");
    let push = "git push -q --no-verify origin story";
    assert!(repo.try_sh(push).exits(1).stderr.contains(violation.text("violationId")));
    repo.sh("git push -q --no-verify origin story~1:refs/heads/clean");
    repo.ok(&format!("rule accept --violation {} --by owner --reason fine", violation.text("violationId")));
    repo.sh(&format!("{push} refs/delta/ledger"));
}

#[test]
fn a_clone_that_cannot_tell_says_what_to_fetch() {
    let repo = approved();
    repo.sh("git push -q origin story && git clone -q --depth 1 -b story \"file://$HOME/remote.git\" ../ci");
    let ci = repo.at("../ci");
    let verify = "verify origin/main..HEAD --require-review";
    for words in ["--unshallow", "refs/delta/ledger"] {
        ci.sh(ci.delta(verify).fails(3, "history_incomplete").says(words).at("/next/command"));
    }
    ci.ok(verify);
    ci.delta("verify nowhere..HEAD").fails(2, "usage");

    repo.sh("git clone -q --depth 1 --no-single-branch \"file://$HOME/remote.git\" ../cut && git -C ../cut fetch -q origin refs/delta/ledger:refs/delta/ledger");
    repo.at("../cut").delta("verify main..origin/story").fails(3, "history_incomplete");
}

#[test]
fn a_forged_state_or_note_is_no_review() {
    let repo = Repo::new();
    repo.build("").write(repo.ok("dispatch").text("reportPath"), evaluation("repair"));
    repo.ok("validate --session e");
    repo.sh("git notes --ref=delta append -m 'attestation role=evaluator verdict=merge'");
    repo.edit_ledger("sed -i 's/\"repair\"/\"merge\"/' stories/*/*/*/state.json");
    repo.refused("verify main --require-review", "review_missing").says("says repair");
    repo.edit_ledger("echo junk >> $(echo stories/*/*/*/events/*)");
    repo.delta("verify main --require-review").fails(3, "ledger_corrupt");
}
