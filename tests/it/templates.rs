//! Reviews in other people's templates, through each role that reviews.

use crate::support::{
    Json, Repo, evaluation,
    plans::{review, work},
};

const BY_HEADINGS: &str = "### Strengths\n- It is short (src/lib.txt:1)\n\n### Issues\n\n#### Critical (Must Fix)\nNone.\n\n\
    #### Important (Should Fix)\n1. **Case is ignored**\n   - File: src/lib.txt:7\n   - Fix: fold it\n\n\
    #### Minor (Nice to Have)\n- src/lib.txt:9 — the name is long\n\n### Assessment\n\n**Ready to merge?** With fixes\n";
const IN_JSON: &str = r#"{"findings": [
    {"title": "[P1] Fold case", "body": "Case is ignored.", "priority": 1,
     "code_location": {"absolute_file_path": "ROOT/src/lib.txt", "line_range": {"start": 7, "end": 8}}},
    {"title": "Shorten it", "body": "The name is long.", "priority": 2,
     "code_location": {"absolute_file_path": "ROOT/src/lib.txt", "line_range": {"start": 9, "end": 9}}}],
  "overall_correctness": "patch is incorrect"}"#;
const WITH_IDS: &str = "SPEC: PASS\nQUALITY: CHANGES_REQUESTED\n\nSTRENGTHS:\n- it is short\n\nFINDINGS:\n\
    - id: F-8\n  severity: Important\n  loadBearing: no\n  location: src/lib.txt:7\n  evidence: case is ignored\n\
    - id: F-9\n  severity: Minor\n  loadBearing: yes\n  location: src/lib.txt:9\n  evidence: the name is long\n\n\
    RECOMMENDATIONS:\n- add a benchmark\n";

/// An open turn of a plan's reviewer, of a team's evaluator and of a crew's reviewer, with its word for a rejection.
fn reviewers() -> [(Repo, Json, &'static str); 3] {
    let (plan, team, crew) = (Repo::running(1, ""), Repo::new(), Repo::new());
    let (of_plan, of_team) = (plan.advance(1).ok("dispatch"), team.build("").ok("dispatch"));
    crew.sh("echo more >> src/lib.txt; git commit -qam more; echo Judge it. > ../brief.md");
    crew.ok("crew open perf");
    let of_crew = crew.spawn("judge --review main..HEAD").ok();
    [(plan, of_plan, "changes_requested"), (team, of_team, "repair"), (crew, of_crew, "repair")]
}

fn findings(repo: &Repo) -> Vec<String> {
    let all = repo.ok("findings")["findings"].as_array().unwrap().clone();
    let row = |it| ["id", "severity", "status", "location"].map(|key| Json::text(&it, key).to_owned()).join(" ");
    all.into_iter().map(Json).map(row).collect()
}

#[test]
fn each_reviewer_may_reject_in_another_template() {
    let as_typed = BY_HEADINGS.replace("   ", "\t").replace(' ', "\u{a0}");
    for report in [BY_HEADINGS, IN_JSON, WITH_IDS, &as_typed] {
        for (repo, turn, rejection) in reviewers() {
            let report = report.replace("ROOT", repo.dir.to_str().unwrap());
            assert_eq!(repo.answer(&turn, &report).ok().text("recommendation"), rejection);
            assert_eq!(
                findings(&repo),
                ["F-1 Important open src/lib.txt:7", "F-2 Minor open src/lib.txt:9"],
                "{report}"
            );
        }
    }
}

#[test]
fn no_reviewer_may_approve_above_a_blocking_issue() {
    for (repo, turn, rejection) in reviewers() {
        let own = if rejection == "repair" {
            evaluation("merge")
        } else {
            "SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: none\n".into()
        };
        let check = |report: &str| {
            repo.write(turn.text("reportPath"), report);
            repo.delta("check")
        };
        for body in [
            "## Critical Issues\n1. src/lib.txt:7 loses data",
            "**Important:**\n\n1. Case is ignored.",
            "### Must Fix\nThe index is emptied.",
            "**Blockers:** the index is emptied",
            "## High priority\n- The index is emptied.",
            "## Notes\n- [P1] The index is emptied",
            "## Notes\n| Severity | What |\n|-|-|\n| Critical | The index is emptied |",
            "## Summary\n- Critical: 2",
            "## Assessment\nReady to merge? No",
            "## Findings\n- severity: Important\n  location: src/lib.txt:7\n  evidence: case is ignored",
        ] {
            for approval in [own.as_str(), "I read it.\n\nVerdict: approve\n"] {
                let refusal = check(&format!("{approval}\n{body}\n")).fails(1, "artifact_invalid");
                assert!(
                    ["contradict", "keep one", "none is guessed"].iter().any(|it| refusal.text("detail").contains(it)),
                    "{refusal:?}"
                );
            }
        }
        check(&IN_JSON.replace("is incorrect", "is correct"))
            .fails(1, "artifact_invalid")
            .says("contradict this Important");
        check("\n").fails(1, "artifact_invalid").says("the report is empty");
        check("## Overview\nIt adds search.\n\n## Suggestions\n- Name it.\n")
            .fails(1, "artifact_invalid")
            .says("verdict is missing");
        check(&format!("{own}\n## Critical\nNone.\n\n## Notes\nThe critical path is as it was.\n")).ok();

        let approval = "- ✅ Spec compliant\n\n#### Minor\n- src/lib.txt:9 is long\n\n**Task quality:** Approved\n";
        let word = if rejection == "repair" { "merge" } else { "approved" };
        assert_eq!(repo.answer(&turn, approval).ok().text("recommendation"), word);
        assert_eq!(findings(&repo), ["F-1 Minor open src/lib.txt:9"]);
    }
}

#[test]
fn a_fixer_is_told_the_verdict_in_its_own_words_and_each_form_of_answer_closes_a_finding() {
    let by_keys = "SPEC: PASS\nQUALITY: APPROVED\nVERDICTS:\n- id: F-1\n  verdict: RESOLVED\n  location: src/lib.txt:7\n  \
                   evidence: it is folded\nFINDINGS: none\n";
    let by_title = "### Finding Verdicts\n- **F-1 Case is ignored** — ADDRESSED, it is folded\n\n### New Breakage in the Fix Diff\n\
                    None.\n\n### Verdict\n**Fix round:** All findings addressed, no new Critical/Important breakage.\n";
    for (answer, word, unfixed) in [(by_keys, "RESOLVED", "STILL_PRESENT"), (by_title, "ADDRESSED", "NOT ADDRESSED")] {
        let repo = Repo::running(1, "");
        repo.advance(1).says(BY_HEADINGS);
        let fixer = repo.ok("dispatch");
        assert!(repo.brief(&fixer).contains("task-reviewer: Ready to merge? With fixes."));
        repo.answer(&fixer, &work("DONE", "none")).ok();
        let turn = repo.ok("dispatch");
        repo.answer(&turn, &answer.replace(word, unfixed)).fails(1, "artifact_invalid").says("F-1 being STILL_PRESENT");
        repo.answer(&turn, &answer.replace(word, &format!("PARTLY {word}"))).fails(1, "artifact_invalid");
        assert_eq!(repo.answer(&turn, answer).ok().text("phase"), "TASK_COMPLETE");
    }
}

#[test]
fn a_finding_that_the_final_reviewer_finds_again_comes_back() {
    let repo = Repo::running(1, "");
    repo.advance(1).says(&review(&["Important"], ""));
    let turn = repo.advance(2).ok("dispatch");
    let report = |quality: &str| {
        format!(
            "SPEC: PASS\nQUALITY: {quality}\nFINDINGS: none\n\nLEDGER RECONCILIATION:\n- id: F-1\n  \
             recordedDisposition: fixed\n  stillPresent: yes\n  note: a later task undid it\n"
        )
    };
    repo.answer(&turn, &report("APPROVED")).fails(1, "artifact_invalid").says("F-1 being STILL_PRESENT");
    repo.answer(&turn, &report("CHANGES_REQUESTED")).ok();
    assert_eq!(findings(&repo)[1], "F-2 Critical open src/lib.txt:1");
}
