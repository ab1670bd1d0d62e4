//! Findings in every protocol: their ids, their locations, disputes, and rejections that follow a change.

use crate::{
    policy::project,
    support::{
        EVIDENCE, Json, Repo, Run, evaluation,
        plans::{POLICY, plan, review, work},
    },
};

const ANY_POLICY: &str = "[review]\nreviewers = 1\n";

pub fn finding(severity: &str, location: &str, evidence: &str) -> String {
    format!("- severity: {severity}\n  location: {location}\n  evidence: {evidence}\n")
}

pub fn rejection(evidence: &str) -> String {
    format!("{}FINDINGS:\n{}", evaluation("repair"), finding("Important", "src/lib.txt:5", evidence))
}

pub fn approval(verdicts: &str) -> String {
    format!("{}VERDICTS:\n{verdicts}\n", evaluation("merge"))
}

impl Repo {
    pub fn hands_in(&self, turn: &Json, report: &str) -> Run {
        self.write(turn.text("reportPath"), report);
        self.validate(turn)
    }

    /// `F-1 open, F-2 resolved`
    pub fn statuses(&self) -> String {
        let all = self.ok("findings");
        let each = all["findings"].as_array().unwrap().iter().map(|it| format!("{} {}", it["id"], it["status"]));
        Vec::from_iter(each).join(", ").replace('"', "")
    }

    fn repairs(&self) -> Json {
        self.ok("rule repair --reason x --by owner");
        self.ok("dispatch")
    }

    /// A delivery whose evaluator has said `report`, and which the owner has then put on hold.
    fn rejected(policy: &str, report: &str) -> Self {
        let repo = project(policy);
        repo.build("").hands_in(&repo.ok("dispatch"), report).ok();
        repo.ok("conclude --delivery-disposition owner_hold");
        repo
    }

    fn reviews_afresh(&self, story: &str) -> Json {
        self.ok(&format!("prepare {story} --review main..HEAD"));
        self.ok("dispatch")
    }
}

#[test]
fn an_evaluators_findings_get_ids_and_the_next_evaluator_closes_them() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    assert!(repo.brief(&turn).contains("## Findings\n- severity:"));
    repo.hands_in(&turn, &(rejection("five is spelled out") + "  correction: use a digit\n")).ok();

    let listed = &repo.ok("findings")["findings"][0];
    assert_eq!(
        *listed,
        serde_json::json!({
            "id": "F-1", "task": null, "raisedBy": "evaluator", "turn": 2, "severity": "Important",
            "location": "src/lib.txt:5", "path": "src/lib.txt", "line": 5, "located": true,
            "evidence": "five is spelled out", "correction": "use a digit", "status": "open",
        })
    );
    assert_eq!(repo.ok("status")["findings"][0], *listed);

    let builder = repo.repairs();
    assert!(repo.brief(&builder).contains("F-1 (Important, open) at src/lib.txt:5: five is spelled out"));
    repo.sh("echo more >> src/lib.txt && git commit -qam mend");
    repo.hands_in(&builder, EVIDENCE).ok();
    repo.hands_in(&repo.ok("dispatch"), &approval("- F-1: RESOLVED. It has a digit.")).ok();
    assert_eq!(repo.statuses(), "F-1 resolved");
    repo.hand_off().ok();
    repo.ok("fsck");
}

#[test]
fn a_faulty_list_is_a_warning_with_no_policy_and_a_refusal_under_one() {
    for lists in
        ["## Findings\nIt could be tidier.\n", "FINDINGS:\n- severity: Minor\n", "VERDICTS:\n- F-9: RESOLVED. Yes.\n"]
    {
        let report = evaluation("merge") + lists;
        let lax = Repo::new();
        lax.hands_in(&lax.build("").ok("dispatch"), &report).ok().says("eval-report.md:9");
        lax.hand_off().ok();

        let strict = project(ANY_POLICY);
        strict
            .hands_in(&strict.build("").ok("dispatch"), &report)
            .fails(1, "artifact_invalid")
            .says("eval-report.md:9");
    }
}

#[test]
fn a_location_is_held_against_git_and_never_refuses_a_report() {
    let repo = project(ANY_POLICY);
    repo.ok("prepare US-7 --profile verified");
    repo.turn("git rm -q docs/guide.md; echo 'if (a,  location: b) {' > 'src/my file'; git add -A; git commit -qm x")
        .ok();
    let absolute = format!("{}/src/lib.txt:30", repo.dir.display());
    let cases = [
        ("`src/lib.txt`, line 30", "", true),
        (&absolute, "", true),
        ("docs/guide.md:1", "guide", true),
        ("src/my file:1", "`if (a, location: b)\n    {`", true),
        ("src", "", true),
        ("src/lib.txt:31", "", false),
        ("src/lib.txt:3", "line thirty", false),
        ("src/missing.txt:1", "", false),
        ("../remote.git/HEAD:1", "", false),
        ("the design", "", false),
    ];
    let mut report = evaluation("repair") + "FINDINGS:\n";
    for (location, quote, _) in cases {
        report += &(finding("Important", location, "wrong") + &format!("  quote: {quote}\n"));
    }
    let turn = repo.ok("dispatch");
    repo.write(turn.text("reportPath"), &report);
    let warnings = repo.ok(&format!("check {}", turn.text("ticket")));
    assert_eq!(warnings.list("warnings").len(), 5, "{warnings:?}");
    warnings.says("no such line").says("does not hold its quote");
    repo.validate(&turn).ok();

    let found = repo.ok("findings");
    for (at, (location, _, located)) in cases.into_iter().enumerate() {
        assert_eq!(found["findings"][at]["located"], located, "{location}");
    }
    assert_eq!(found["findings"][1]["path"], "src/lib.txt");
    assert_eq!(repo.brief(&repo.repairs()).matches("Not located").count(), 5);
}

#[test]
fn a_builder_disputes_with_no_commit_and_the_next_evaluator_withdraws() {
    let repo = project(ANY_POLICY);
    let two = rejection("it is wrong") + &finding("Critical", "src/lib.txt:6", "so is this");
    repo.hands_in(&repo.build("").ok("dispatch"), &two).ok();
    let builder = repo.repairs();
    let disputes = |items: &str| repo.hands_in(&builder, &format!("{EVIDENCE}VERDICTS:\n{items}"));
    disputes("- F-1: DISPUTED, the spec asks for it\n").fails(1, "artifact_invalid").says("made no commit");
    disputes("- F-1: DISPUTED, the spec asks for it\n- F-2: DISPUTED\n").fails(1, "artifact_invalid").says("F-2");
    disputes("- F-1: DISPUTED, the spec asks for it\n- F-2: DISPUTED, see the test\n").ok();
    assert_eq!(repo.statuses(), "F-1 open, F-2 open");

    let turn = repo.ok("dispatch");
    assert!(repo.brief(&turn).contains("DISPUTED by the writer: the spec asks for it"));
    repo.hands_in(&turn, &approval("- F-1: WITHDRAWN. It does.")).fails(1, "artifact_invalid").says("must answer F-2");
    repo.hands_in(&turn, &approval("- F-1: WITHDRAWN. It does.\n- F-2 (disputed): WITHDRAWN. Seen.")).ok();
    assert_eq!(repo.statuses(), "F-1 withdrawn, F-2 withdrawn");
    repo.hand_off().ok();
    repo.ok("verify main..HEAD");
    repo.ok("fsck");
}

#[test]
fn a_fixers_dispute_needs_no_ruling_and_closes_nothing_by_itself() {
    let repo = Repo::running(1, "");
    repo.advance(1).says(&review(&["Important"], ""));
    let dispute = work("DONE", "none") + "VERDICTS:\n- F-1: DISPUTED, line 1 is as the task says\n";
    for (verdict, phase, status) in
        [("STILL_PRESENT", "TASK_REVIEW_DECISION", "open"), ("WITHDRAWN", "TASK_COMPLETE", "withdrawn")]
    {
        repo.hands_in(&repo.ok("dispatch"), &dispute).ok();
        assert_eq!((repo.phase(), repo.statuses()), ("REREVIEW_DISPATCH_INTENT".into(), "F-1 open".into()));
        let turn = repo.ok("dispatch");
        assert!(repo.brief(&turn).contains("DISPUTED by the writer: line 1 is as the task says"));
        repo.hands_in(&turn, &review(&[], "- F-1: DISPUTED, indeed\n")).fails(1, "artifact_invalid");
        repo.hands_in(&turn, &review(&[], &repo.verdicts(&turn, verdict))).ok();
        assert_eq!((repo.phase(), repo.statuses()), (phase.into(), format!("F-1 {status}")));
    }
    assert_eq!(repo.advance(1).phase(), "COMPLETE");
    repo.ok("fsck");
}

#[test]
fn a_fixer_that_leaves_a_finding_with_no_commit_and_no_dispute_still_needs_a_ruling() {
    let repo = Repo::running(1, "");
    repo.advance(1).says(&review(&["Important", "Critical"], ""));
    let report = work("DONE", "none") + "VERDICTS:\n- F-1: DISPUTED, it is right\n- F-2: FIXED\n";
    repo.hands_in(&repo.ok("dispatch"), &report).ok();
    assert_eq!(repo.phase(), "CONCERN_DECISION_REQUIRED");
}

#[test]
fn a_brief_cuts_no_finding_and_leads_to_the_whole_of_a_report_that_it_shortens() {
    let (repo, long) = (Repo::running(1, ""), "considerable ".repeat(60));
    repo.says(&format!("STATUS: DONE\nCHANGES:\nA first line.\n{long} walrus\nTESTS: none\n"));
    repo.says(&review(&["Important"], "").replace("an Important fault", &format!("{long} zebra")));

    let brief = repo.brief(&repo.advance(2).ok("dispatch"));
    assert!(brief.contains("considerable zebra"), "{brief}");
    let (_, rest) = brief.split_once("A first line. … The whole report: `").expect(&brief);
    assert!(repo.read(rest.split('`').next().unwrap()).contains("walrus"));
}

#[test]
fn a_rejection_follows_its_change_through_a_reword_a_rebase_and_further_commits() {
    let rebase = "git switch -q main; echo x > other; git add other; git commit -qm other; git push -q origin main
                  git switch -q story; git rebase -q main";
    for rewrite in ["git commit -q --amend -m reworded", rebase, "echo more >> src/lib.txt; git commit -qam more"] {
        let repo = Repo::rejected(ANY_POLICY, &rejection("five is spelled out"));
        repo.sh(rewrite);
        let turn = repo.reviews_afresh("US-8");
        assert!(repo.brief(&turn).contains("five is spelled out"), "{rewrite}");
        repo.hands_in(&turn, &evaluation("merge")).fails(1, "artifact_invalid").says("must answer F-1");
        repo.hands_in(&turn, &approval("- F-1: STILL_PRESENT. But fine.")).fails(1, "artifact_invalid");
        repo.hands_in(&turn, &approval("- F-1: WITHDRAWN. The style guide asks for it.")).ok();
        repo.hand_off().ok();

        let turn = repo.reviews_afresh("US-9");
        assert!(!repo.brief(&turn).contains("five is spelled out"), "an approval has answered it");
        repo.hands_in(&turn, &evaluation("merge")).ok();
        repo.ok("fsck");
    }
}

#[test]
fn a_rejection_with_no_finding_is_its_rationale_and_with_no_policy_needs_no_answer() {
    let repo = Repo::rejected("", &evaluation("repair").replace("I read it.", "The index is never built."));
    let turn = repo.reviews_afresh("US-8");
    assert!(repo.brief(&turn).contains("The verdict was repair. The index is never built."));
    repo.hands_in(&turn, &evaluation("merge")).ok().says("must answer F-1");
    repo.hand_off().ok();
    assert!(repo.brief(&repo.reviews_afresh("US-9")).contains("The index is never built."));
}

#[test]
fn a_rejection_of_another_change_or_one_that_was_repaired_is_given_to_nobody() {
    let repo = Repo::rejected(ANY_POLICY, &rejection("five is spelled out"));
    repo.sh("git switch -qC story main; echo else >> README.md; git commit -qam else");
    repo.hands_in(&repo.reviews_afresh("US-8"), &evaluation("repair")).ok();
    repo.repairs();
    repo.turn("echo mended >> README.md; git commit -qam mended").ok();
    repo.turn("").ok();
    repo.hand_off().ok();
    repo.hands_in(&repo.reviews_afresh("US-9"), &evaluation("merge")).ok();
    assert_eq!(repo.statuses(), "");
}

#[test]
fn a_finding_comes_back_when_its_fix_is_taken_out() {
    let repo = project(ANY_POLICY);
    repo.hands_in(&repo.build("").ok("dispatch"), &rejection("five is spelled out")).ok();
    repo.repairs();
    repo.turn("echo fix >> src/lib.txt; git commit -qam fix").ok();
    repo.hands_in(&repo.ok("dispatch"), &approval("- F-1: RESOLVED. Seen.")).ok();
    repo.hand_off().ok();
    repo.sh("git revert --no-edit HEAD");
    repo.hands_in(&repo.reviews_afresh("US-8"), &evaluation("merge")).fails(1, "artifact_invalid").says("F-1");
}

#[test]
fn the_writers_own_answer_does_not_keep_a_rejection_from_the_next_reviewer() {
    let repo = project(ANY_POLICY);
    repo.ok("prepare US-7 --profile verified");
    let builder = repo.ok("dispatch");
    repo.sh("echo more >> src/lib.txt; git commit -qam more");
    repo.hands_in(&builder, EVIDENCE).ok();
    repo.hands_in(&repo.ok("dispatch"), &rejection("it is wrong")).ok();
    repo.ok("conclude --delivery-disposition owner_hold");

    let turn = repo.reviews_afresh("US-8");
    repo.write(turn.text("reportPath"), approval("- F-1: WITHDRAWN. I wrote it well."));
    repo.ok(&format!("validate --session {}", builder.text("ticket")));
    repo.ok("conclude --delivery-disposition owner_hold");
    assert!(repo.brief(&repo.reviews_afresh("US-9")).contains("it is wrong"));
}

#[test]
fn a_crews_reviewer_is_given_the_rejections_of_its_own_range_only() {
    let repo = Repo::rejected(ANY_POLICY, &rejection("five is spelled out"));
    repo.sh("for n in 1 2; do echo $n >> README.md; git commit -qam $n; done; echo 'Review it.' > ../brief.md");
    repo.ok("crew open audit --goal review");
    let round = repo.spawn("one --review main..HEAD~").ok();
    repo.collect(&round, &evaluation("merge")).fails(1, "artifact_invalid").says("must answer F-1");
    repo.collect(&round, &(rejection("and more") + "VERDICTS:\n- F-1: STILL_PRESENT. Yes.\n")).ok();
    assert_eq!(repo.statuses(), "F-1 open, F-2 open");

    repo.collect(&repo.spawn("two --review HEAD~..HEAD").ok(), &evaluation("merge")).ok();
    let round = repo.spawn("three --review main..HEAD").ok();
    repo.collect(&round, &approval("- F-1: RESOLVED. Seen.\n- F-2: RESOLVED. Seen.")).ok();
    assert_eq!(repo.statuses(), "F-1 resolved, F-2 resolved");
}

#[test]
fn a_member_that_approves_while_another_upholds_a_finding_has_not_answered_it() {
    let upholds = evaluation("repair") + "VERDICTS:\n- F-1: STILL_PRESENT. Yes.\n";
    let withdraws = approval("- F-1: WITHDRAWN. It is fine.");
    for reports in [[&upholds, &withdraws], [&withdraws, &upholds]] {
        let repo = Repo::rejected(ANY_POLICY, &rejection("five is spelled out"));
        repo.write("../brief.md", "Review it.");
        repo.ok("crew open audit --goal review");
        let rounds = ["one", "two"].map(|name| repo.spawn(&format!("{name} --review main..HEAD")).ok());
        for (round, report) in rounds.iter().zip(reports) {
            repo.hands_in(round, report).ok();
        }
        assert_eq!(repo.statuses(), "F-1 open");
        repo.delta("verify main..HEAD").exits(1);
        repo.hands_in(&repo.spawn("three --review main..HEAD").ok(), &withdraws).ok();
        repo.ok("verify main..HEAD");
    }
}

#[test]
fn a_plans_final_reviewer_answers_a_rejection_and_one_that_it_upholds_is_fixed() {
    for (policy, verdict, phase) in [
        ("", None, "COMPLETE"),
        (ANY_POLICY, Some("RESOLVED"), "COMPLETE"),
        (ANY_POLICY, Some("STILL_PRESENT"), "FINAL_FIX_DISPATCH_INTENT"),
    ] {
        let repo = Repo::rejected(policy, &rejection("five is spelled out"));
        repo.write("../search.md", plan(1));
        repo.write("../policy.json", POLICY);
        repo.ok("plan start ../search.md --policy ../policy.json");
        let turn = repo.advance(2).ok("dispatch");
        if !policy.is_empty() {
            repo.hands_in(&turn, &review(&[], "")).fails(1, "artifact_invalid").says("must answer F-1");
        }
        let verdicts = verdict.map(|verdict| repo.verdicts(&turn, verdict)).unwrap_or_default();
        repo.hands_in(&turn, &review(&[], &verdicts)).ok();
        assert_eq!(repo.phase(), phase);
        if phase != "COMPLETE" {
            assert_eq!((repo.advance(2).phase(), repo.statuses()), ("COMPLETE".into(), "F-1 resolved".into()));
        }
    }
}

#[test]
fn a_follow_up_is_given_the_minor_findings_that_the_approval_left_open() {
    let repo = Repo::new();
    repo.build("");
    let minor = format!("{}FINDINGS:\n{}", evaluation("merge"), finding("Minor", "src/lib.txt:1", "a typo"));
    repo.hands_in(&repo.ok("dispatch"), &minor).ok();
    repo.hand_off().ok();
    for verdicts in ["- F-1: STILL_PRESENT. It is there.", "- F-1: RESOLVED. It is gone."] {
        repo.sh("echo more >> src/lib.txt && git commit -qam more");
        let turn = repo.ok("review");
        assert!(repo.brief(&turn).contains("a typo"));
        repo.hands_in(&turn, &approval(verdicts)).ok();
    }
    assert_eq!(repo.ok("report").at("/pullRequest/findings/0/status"), "resolved");
    repo.sh("echo last >> src/lib.txt && git commit -qam last");
    assert!(!repo.brief(&repo.ok("review")).contains("a typo"));
}
