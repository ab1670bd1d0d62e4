//! Plan runs.

use super::{Story, tell};
use crate::support::plans::{POLICY, plan, review, work};

const START: &str = "plan start ../search.md --policy ../policy.json";

fn write_plan(story: &Story, tasks: usize) {
    story.repo.write("../search.md", plan(tasks));
    story.repo.write("../policy.json", POLICY);
}

/// Dispatches a writer, which commits and reports that it is done.
fn commit_as_writer(story: &mut Story, subject: &str) {
    let turn = story.repo.ok("dispatch");
    story.sh(&format!("echo {subject} >> src/lib.txt && git commit -qam {subject}"));
    story.report(&turn, &work("DONE", "none"));
}

#[test]
fn a_run_goes_through_a_fix_round_and_the_final_review() {
    tell("plan-run", |story| {
        write_plan(story, 1);
        story.ok("plan validate ../search.md");
        story.ok(&format!("{START} --check true"));
        let implementer = story.dispatch();
        story.brief(&implementer);
        story.sh("echo part >> src/lib.txt && git commit -qam part");
        story.repo.ok("witness -- true");
        story.report(&implementer, &work("DONE_WITH_CONCERNS", "- observational: the index is lazy"));
        story.ok("check");
        story.ok("validate --session implementer");

        let reviewer = story.repo.ok("dispatch");
        story.brief(&reviewer);
        story.report(&reviewer, &review(&["Important", "Minor"], ""));
        story.ok("validate --session reviewer");
        story.ok("next");
        story.ok("status");

        story.brief(&story.repo.ok("dispatch"));
        story.sh("echo fix >> src/lib.txt && git commit -qam fix");
        story.repo.ok("witness -- true");
        story.repo.write("../fix.md", work("DONE", "none"));
        story.ok("validate --session fixer --report ../fix.md");
        let reviewer = story.repo.ok("dispatch");
        story.brief(&reviewer);
        story.report(&reviewer, &review(&[], "- F-1: RESOLVED. I looked.\n"));
        story.ok("validate --session re-reviewer");

        let reviewer = story.dispatch();
        story.brief(&reviewer);
        story.report(&reviewer, &review(&[], &story.repo.verdicts(&reviewer, "RESOLVED")));
        story.ok("validate --session final");
        story.ok("rule park F-2 --reason 'it can wait'");
        for line in ["next", "status", "plan findings", "log", "show task-reviewer", "report"] {
            story.ok(line);
        }
        story.ok("verify main..HEAD --require-review --require-check true");
        assert_eq!(story.repo.phase(), "COMPLETE");
    });
}

#[test]
fn refusals_a_question_and_lost_children_end_in_a_block() {
    tell("plan-refusals", |story| {
        write_plan(story, 2);
        story.repo.write("../bad.md", plan(1).replace("Fast", "Quick"));
        story.refused("plan start ../bad.md --policy ../policy.json", "PLAN_INVALID");
        story.refused("plan start ../search.md", "CAPABILITY_BLOCKED");
        story.repo.ok(START);
        story.refused("validate --session early", "illegal_transition");

        let implementer = story.repo.ok("dispatch");
        story.report(&implementer, "STATUS: FINE\n");
        story.refused("validate --session asker", "artifact_invalid");
        story.report(&implementer, &work("NEEDS_CONTEXT", "Which table?"));
        story.ok("validate --session asker");
        story.repo.write("../answer.md", "The tags table.\n");
        story.repo.ok("dispatch --context ../answer.md");
        story.ok("lost --cause spawn-failed");
        story.ok("rule retry --reason again");

        let implementer = story.repo.ok("dispatch");
        story.ok("lost --cause unknown-session");
        story.ok("rule adopt --session found --reason 'it is in the list'");
        story.sh("echo part >> src/lib.txt && git commit -qam part");
        story.report(&implementer, &work("DONE_WITH_CONCERNS", "- correctness: it may overflow"));
        story.ok("validate");
        story.ok("next");
        story.ok("rule block --by owner --reason 'too risky'");
        story.ok("status");
        story.ok("log");
        story.refused("verify main..HEAD --require-review", "review_missing");
        assert_eq!(story.repo.phase(), "TASK_BLOCKED");
    });
}

#[test]
fn violations_and_changes_between_turns_are_ruled_on() {
    tell("plan-violations", |story| {
        write_plan(story, 1);
        story.repo.ok(&format!("{START} --allow docs"));
        commit_as_writer(story, "part");
        story.refused("validate --session implementer", "role_write_violation");
        story.ok("rule widen --allow src --by owner --reason 'the plan forgot it'");
        story.repo.ok("validate");

        let reviewer = story.repo.ok("dispatch");
        story.sh("echo 'a fix by the reviewer' >> src/lib.txt && git commit -qam stray");
        story.report(&reviewer, &review(&[], ""));
        story.refused("validate --session vandal", "role_write_violation");
        story.ok("next");
        story.ok("status");
        story.ok("rule revert --reason 'a reviewer may not edit'");
        story.repo.advance(1);

        story.sh("echo mine >> README.md && git commit -qam owner");
        story.refused("dispatch", "unattributed_change");
        story.ok("rule accept --by owner --reason mine");
        story.repo.says(&review(&["Important"], ""));
        commit_as_writer(story, "wave");
        story.ok("validate --session final-fixer");
        story.repo.says(&review(&[], "- F-1: STILL_PRESENT. I looked.\n"));
        story.ok("next");
        story.ok("conclude --delivery-disposition owner_hold");
        story.ok("report");
        assert_eq!(story.repo.phase(), "FINAL_BLOCKED");
    });
}
