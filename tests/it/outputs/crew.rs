//! Crews.

use super::{Story, tell};
use crate::support::{
    Json,
    crews::{FILES, envelope},
    evaluation,
};

const OPEN: &str = "crew open perf --goal 'Halve the start-up time'";

/// Shows a spawn, and returns the member's round.
fn spawn(story: &mut Story, name: &str, options: &str) -> Json {
    story.ok(&format!("crew spawn {name} {options}"));
    story.repo.ok(&format!("crew peek {name}"))
}

#[test]
fn a_reader_two_writers_and_a_reviewer_finish_their_work() {
    tell("crew-run", |story| {
        story.repo.write("../brief.md", "Look into it.\n");
        story.ok(&format!("{OPEN} --own NOTES.md"));
        story.ok("crew task add profile --title 'Find the hot spots' --accept 'the top five'");
        story.repo.ok("crew task add cache --title 'Cache the index' --needs profile");
        story.ok("next");

        let scout = spawn(story, "scout", &format!("--role explorer --task profile {FILES}"));
        story.brief(&scout);
        story.ok("crew peek scout");
        story.report(&scout, &envelope("done", ""));
        story.ok("next");
        story.ok("crew collect scout --session scout");
        story.ok("crew decide 'Cache the index' --rationale 'it is read often' --rejected 'A daemon: too much'");

        let smith = spawn(story, "smith", &format!("--role implementer --model mid --task cache --allow src {FILES}"));
        let scribe = spawn(story, "scribe", &format!("--role writer --isolation worktree --allow docs {FILES}"));
        story.brief(&scribe);
        story.ok("status");
        story.ok("resume");
        story.sh("echo cache >> src/lib.txt");
        story.ok(&format!("witness {} -- true", smith.text("ticket")));
        story.report(&smith, &envelope("done", "src/lib.txt").replace("verified: []", "verified: [true, make]"));
        story.ok(&format!("check {}", smith.text("ticket")));
        story.ok("crew collect smith --session smith");
        story.sh("git commit -qam cache");
        story.sh("cd .delta/worktrees/* && echo more >> docs/guide.md && git commit -qam guide");
        story.report(&scribe, &envelope("done", "docs/guide.md"));
        story.ok("crew collect scribe --session scribe");
        story.ok("next");
        story.sh("git merge -q -m merge $(git for-each-ref --format='%(refname)' refs/heads/delta)");

        let judge = spawn(story, "judge", "--review main..HEAD --report-file auto");
        story.brief(&judge);
        story.report(&judge, &evaluation("merge"));
        story.ok("crew collect judge --session judge");
        for line in ["crew list", "crew decisions", "crew close", "next", "status", "log", "show summary", "report"] {
            story.ok(line);
        }
        story.ok("verify main..HEAD --require-review");
        assert_eq!(story.repo.ok("status")["status"], "handoff_ready");
    });
}

#[test]
fn members_are_refused_corrected_lost_and_dismissed() {
    tell("crew-refusals", |story| {
        story.repo.write("../brief.md", "Look into it.\n");
        story.repo.write("../fix.md", "Add the envelope.\n");
        story.repo.ok(OPEN);
        let smith = story.repo.spawn("smith --allow src").ok();
        story.refused(&format!("crew spawn smith --role writer {FILES}"), "member_exists");
        story.refused(&format!("crew spawn rival --role writer --allow src/lib.txt {FILES}"), "builder_lease_conflict");
        story.refused(&format!("crew spawn child --role writer --parent smith --allow docs {FILES}"), "scope_exceeded");
        story.refused("crew collect smith", "report_pending");
        story.refused("crew close", "turn_open");

        story.sh("echo cache >> src/lib.txt");
        story.report(&smith, "I forgot the envelope.\n");
        story.refused("crew collect smith", "artifact_invalid");
        story.ok("crew correct smith --correct-file ../fix.md --report-file ../second.md");
        let smith = story.repo.ok("crew peek smith");
        story.brief(&smith);
        story.report(&smith, &envelope("done", ""));
        story.refused("crew collect smith", "claim_mismatch");
        story.report(&smith, &envelope("blocked", "src/lib.txt"));
        story.ok("crew collect smith");

        story.ok(&format!("crew next smith {FILES}"));
        story.ok("lost --cause no-report");
        story.ok("next");
        story.ok("crew dismiss smith");
        story.refused(&format!("crew next smith {FILES}"), "member_dismissed");
        story.ok("conclude --delivery-disposition owner_hold");
        story.ok("log");
        assert_eq!(story.repo.ok("status")["status"], "blocked");
    });
}

#[test]
fn violations_and_changes_between_rounds_are_ruled_on() {
    tell("crew-violations", |story| {
        story.repo.write("../brief.md", "Look into it.\n");
        story.repo.ok(OPEN);
        story.sh("echo mine >> README.md && git commit -qam owner");
        story.refused(&format!("crew spawn scout --role explorer {FILES}"), "unattributed_change");
        story.ok("next");
        story.ok("rule accept --by owner --reason mine");

        let (scout, smith) = (story.repo.spawn("scout").ok(), story.repo.spawn("smith --allow src").ok());
        story.sh("echo cache >> src/lib.txt && echo 'stray words' >> README.md && git commit -qam stray");
        story.report(&scout, &envelope("done", ""));
        story.refused("crew collect scout", "role_write_violation");
        for line in ["next", "status", "diff --violation"] {
            story.ok(line);
        }
        story.refused("verify main..HEAD", "role_write_violation");
        story.ok("rule revert --reason 'nobody may edit it'");
        story.repo.ok("crew collect scout");

        story.sh("echo more >> docs/guide.md");
        story.report(&smith, &envelope("done", "docs/guide.md, src/lib.txt"));
        story.refused("crew collect smith", "role_write_violation");
        story.ok("rule widen --member smith --allow docs --by owner --reason 'the guide belongs to it'");
        story.repo.ok("crew collect smith");

        let scribe = story.repo.spawn("scribe --isolation worktree --allow docs").ok();
        story.sh("cd .delta/worktrees/* && echo 'more stray words' >> README.md");
        story.report(&scribe, &envelope("done", ""));
        story.refused("crew collect scribe", "role_write_violation");
        story.ok("rule revert --reason 'outside its scope'");
        story.repo.ok("crew collect scribe");
        for line in ["crew close", "log", "report"] {
            story.ok(line);
        }
        assert_eq!(story.repo.sh("git diff --name-only HEAD"), "docs/guide.md\nsrc/lib.txt");
    });
}
