//! Team deliveries.

use super::tell;
use crate::support::{EVIDENCE, evaluation};

const WORK: &str = "echo work >> src/lib.txt && git commit -qam work";
const HAND_OFF: &str = "conclude --delivery-disposition owner_continue";

#[test]
fn a_delivery_with_every_role_is_handed_off() {
    tell("team-delivery", |story| {
        story.repo.write("../spec.md", "Add search.\n");
        story
            .ok("prepare US-7 --spec ../spec.md --ref docs/guide.md --allow src --check true --peer --supervisor boss");
        story.ok("next");
        let designer = story.dispatch();
        story.brief(&designer);
        story.ok("attest --session designer --model big");
        story.ok("next");
        story.report(&designer, "Search by prefix.\n");
        story.ok("validate");

        let builder = story.repo.ok("dispatch");
        story.brief(&builder);
        story.sh(WORK);
        story.ok("witness -- true");
        story.report(&builder, EVIDENCE);
        story.ok("check");
        story.ok("status");
        story.ok("validate --session builder");

        let peer = story.repo.ok("dispatch");
        story.report(&peer, "Looks fine.\n");
        story.ok("validate --session peer");
        let evaluator = story.repo.ok("dispatch");
        story.brief(&evaluator);
        story.report(&evaluator, &evaluation("merge"));
        story.ok("validate --session evaluator");
        story.ok(HAND_OFF);

        for line in [
            "next",
            "status",
            "resume",
            "log",
            "show evaluator",
            "diff builder",
            "report",
            "blame src/lib.txt -L 30,31",
        ] {
            story.ok(line);
        }
        story.ok("verify main..HEAD --require-review --require-check true");
        story.refused("dispatch", "terminal_immutable");
        assert_eq!(story.repo.ok("status")["status"], "handoff_ready");
    });
}

#[test]
fn a_review_of_existing_commits_asks_for_a_repair() {
    tell("team-repair", |story| {
        story.sh(WORK);
        story.ok("prepare US-7 --review main..HEAD");
        let evaluator = story.repo.ok("dispatch");
        story.report(&evaluator, &evaluation("repair"));
        story.ok("validate --session first");
        story.refused(HAND_OFF, "evaluation_repair_required");
        story.refused("verify main..HEAD --require-review", "review_missing");
        story.ok("rule repair --by owner --reason 'mend it'");

        let builder = story.dispatch();
        story.brief(&builder);
        story.sh("echo mended >> src/lib.txt && git commit -qam repair");
        story.report(&builder, EVIDENCE);
        story.ok("validate --session builder");
        let evaluator = story.repo.ok("dispatch");
        story.report(&evaluator, &evaluation("merge"));
        story.ok("validate --session second");
        story.sh("git commit -q --amend -m reworded");
        story.ok(HAND_OFF);
        for line in ["status", "report", "verify main..HEAD --require-review"] {
            story.ok(line);
        }
        assert_eq!(story.repo.ok("status").at("/evaluation/coverage"), "same-tree");
    });
}

#[test]
fn refusals_and_a_lost_builder_end_in_a_hold() {
    tell("team-refusals", |story| {
        story.fails("dispatch", 2, "delegation_not_found");
        story.repo.ok("prepare US-7 --profile verified --check true --supervisor boss");
        story.refused("prepare US-7", "builder_lease_conflict");
        story.refused("validate --stage evaluator --session early", "stage_out_of_order");
        story.refused("rule revert --reason nothing", "nothing_to_rule");

        let builder = story.repo.ok("dispatch");
        story.refused("validate --session builder", "report_pending");
        story.sh(WORK);
        story.refused("dispatch", "builder_lease_conflict");
        story.report(&builder, "I did it.\n");
        story.refused("check", "artifact_invalid");
        story.report(&builder, EVIDENCE);
        story.refused("validate", "host_attestation_invalid");
        story.refused("validate --session boss", "identity_collision");
        story.refused("validate --session builder", "evidence_missing");
        story.ok("next");

        story.ok("lost --cause no-report");
        story.ok("status");
        story.ok("rule retry --reason 'try again'");
        story.refused(&format!("brief {}", builder.text("ticket")), "ticket_closed");
        story.refused("conclude", "terminal_path_unselected");
        story.ok("conclude --delivery-disposition owner_hold");
        story.ok("log");
        assert_eq!(story.repo.ok("status")["status"], "blocked");
    });
}

#[test]
fn violations_and_changes_between_turns_are_ruled_on() {
    tell("team-violations", |story| {
        story.repo.ok("prepare US-7 --profile verified --allow src");
        let builder = story.repo.ok("dispatch");
        story.sh(&format!("echo more >> docs/guide.md && {WORK}"));
        story.report(&builder, EVIDENCE);
        story.refused("validate --session builder", "role_write_violation");
        story.ok("rule widen --allow docs --by owner --reason 'the guide belongs to it'");
        story.ok("validate");

        story.sh("echo mine >> README.md && git commit -qam owner");
        story.refused("dispatch", "unattributed_change");
        story.ok("next");
        story.ok("rule accept --by owner --reason mine");

        let evaluator = story.repo.ok("dispatch");
        story.sh("echo 'a fix by the reviewer' >> src/lib.txt && git commit -qam stray && echo x > notes.txt");
        story.report(&evaluator, &evaluation("merge"));
        story.refused("check", "role_write_violation");
        story.refused("validate --session vandal", "role_write_violation");
        for line in ["next", "status", "diff --violation"] {
            story.ok(line);
        }
        story.refused("verify main..HEAD", "role_write_violation");
        story.ok("rule revert --reason 'a reviewer may not edit'");

        let evaluator = story.repo.ok("dispatch");
        story.report(&evaluator, &evaluation("merge"));
        story.repo.ok("validate --session evaluator");
        story.sh("echo late >> README.md");
        story.refused(HAND_OFF, "evaluation_stale");
        story.ok("rule revert --reason late");
        story.ok(HAND_OFF);
        story.ok("log");
        story.ok("report");
        assert_eq!(story.repo.sh("git status --porcelain; git log --format=%s main.."), "owner\nwork");
    });
}
