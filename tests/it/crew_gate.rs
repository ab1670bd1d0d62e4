//! Members side by side, and honest attribution.

use std::process::Stdio;

use crate::support::{
    Repo,
    crews::{FILES, envelope},
};

#[test]
fn six_processes_work_at_once_beside_the_supervisor_and_only_a_stray_write_is_caught() {
    let repo = Repo::crew("--own NOTES.md");
    repo.ok("init");
    let members = [
        ("r1", "", "", "cat README.md"),
        ("r2", "", "", "mkdir -p target && echo x > target/out"),
        ("r3", "", "", "git status"),
        ("w1", "--allow src", "src/lib.txt", "echo w1 >> src/lib.txt"),
        ("w2", "--allow docs", "docs/guide.md", "mkdir -p docs && echo w2 >> docs/guide.md"),
        (
            "iso",
            "--isolation worktree",
            "README.md, src/lib.txt",
            "echo iso >> README.md && sed -i 1s/.*/iso/ src/lib.txt",
        ),
    ];
    // Each works until it is told to report.
    let mut children: Vec<_> = members
        .iter()
        .map(|(name, options, changed, work)| {
            let round = repo.spawn(&format!("{name} {options}")).ok();
            let (ticket, report) = (round.text("ticket"), round.text("reportPath"));
            let script = format!(
                "git-delta-team brief {ticket}; until [ -e ~/stop-{name} ] || [ ! -e ~ ]; do {work}; sleep 0.05; \
                 done; {work}
             printf '%s' '{}' > '{report}'",
                envelope("done", changed)
            );
            repo.at(round.text("worktree")).command("sh").args(["-ec", &script]).stdout(Stdio::null()).spawn().unwrap()
        })
        .collect();
    let mut finish = |at: usize| {
        let name = members[at].0;
        repo.write(format!("../stop-{name}"), "");
        assert!(children[at].wait().unwrap().success());
        assert!(repo.ok("wait").list("ready").contains(&name));
        repo.delta(&format!("crew collect {name}"))
    };

    finish(3).ok();
    repo.sh("echo mine > NOTES.md && until git add NOTES.md src && git commit -qm collected; do :; done");
    let merge = finish(5).ok();
    repo.sh(&format!(
        "until {}; do :; done",
        merge.text("mergeCommand").replace(" commit -qm", " commit --allow-empty -qm")
    ));
    finish(0).ok();

    repo.sh("echo stray >> README.md");
    let caught = finish(1).fails(1, "role_write_violation");
    assert_eq!((caught.list("paths"), caught.list("members")), (vec!["README.md"], vec!["r2", "r3", "w2"]));
    finish(2).fails(1, "role_write_violation");
    repo.follow_next();
    assert!(!repo.read("README.md").contains("stray") && repo.read("docs/guide.md").contains("w2"));
    assert!(repo.read("src/lib.txt").starts_with("iso") && repo.read("src/lib.txt").contains("w1"));

    repo.ok("crew collect r2");
    repo.ok("crew collect r3");
    finish(4).ok();
    repo.sh("git commit -qam rest && git push -q origin story");
    repo.ok("crew close");
    assert_eq!(repo.ok("status")["violations"].as_array().unwrap().len(), 1);
}

#[test]
fn a_claim_is_held_against_the_real_diff() {
    let repo = Repo::crew("");
    let round = repo.spawn("w --allow src").ok();
    repo.sh("echo x | tee -a src/lib.txt src/new.txt");
    let refused = repo.collect(&round, &envelope("done", "src/lib.txt")).fails(1, "claim_mismatch");
    assert_eq!(
        (refused.list("claimed"), refused.list("actual")),
        (vec!["src/lib.txt"], vec!["src/lib.txt", "src/new.txt"])
    );
    repo.collect(&round, &envelope("done", "src/lib.txt, src/new.txt, src/never.txt")).fails(1, "claim_mismatch");
    let collected = repo.collect(&round, &envelope("done", "./src/lib.txt, `src/new.txt` (new)")).ok();
    assert!(!collected.0.to_string().contains("A long story"));

    let ledger = repo.ledger();
    assert_eq!(repo.ok("crew collect w")["envelope"], collected["envelope"]);
    assert_eq!(repo.ledger(), ledger);
    repo.collect(&repo.spawn("r").ok(), &envelope("done", "README.md")).fails(1, "claim_mismatch");
}

#[test]
fn a_run_is_witnessed_while_the_members_own_files_stay_as_they_were() {
    let repo = Repo::crew("");
    let (round, _) = (repo.spawn("w --allow src").ok(), repo.spawn("other --allow docs").ok());
    let witness = format!("git delta witness {} --", round.text("ticket"));
    repo.sh(&format!(
        "{witness} echo early && echo x >> src/lib.txt && {witness} echo la,te && echo x >> docs/guide.md; ! \
         {witness} false"
    ));
    let report =
        envelope("done", "src/lib.txt").replace("verified: []", "verified: [echo early, `echo la,te`, false, make]");
    let evidence = repo.collect(&round, &report).ok()["envelope"]["verified"]
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["evidence"].clone())
        .collect::<Vec<_>>();
    assert_eq!(evidence, ["claimed", "witnessed", "claimed", "claimed"]);
}

#[test]
fn writers_in_one_worktree_need_scopes_that_do_not_overlap() {
    let repo = Repo::crew("");
    let first = repo.spawn("a --allow src").ok();
    repo.spawn("b --allow src/lib.txt").fails(1, "builder_lease_conflict").says("a is at work");
    repo.spawn("c --allow src --isolation worktree").ok();
    repo.collect(&first, &envelope("done", "")).ok();
    repo.spawn("b --allow src/lib.txt").ok();
    repo.refused(&format!("crew next a {FILES}"), "builder_lease_conflict");
    repo.spawn("r").ok();
    repo.refused("rule widen --member r --allow src --by owner --reason x", "builder_lease_conflict");
}

#[test]
fn a_scope_excuses_writes_only_while_its_round_is_open() {
    let repo = Repo::crew("");
    let (reader, writer) = (repo.spawn("r").ok(), repo.spawn("w --allow src").ok());
    repo.sh("echo work >> src/lib.txt");
    repo.collect(&writer, &envelope("done", "src/lib.txt")).ok();
    repo.sh("echo 'stray words' >> src/lib.txt");
    assert_eq!(repo.collect(&reader, &envelope("done", "")).fails(1, "role_write_violation").list("members"), ["r"]);
    repo.follow_next();
    assert!(repo.read("src/lib.txt").ends_with("work\n"));
    repo.follow_next();
}

#[test]
fn a_stray_commit_is_refused_at_the_push_gate_and_taken_off_the_branch() {
    let repo = Repo::crew("");
    repo.ok("init");
    let (start, reader, writer) = (repo.head(), repo.spawn("r").ok(), repo.spawn("w --allow src").ok());
    repo.sh("echo work >> src/lib.txt && echo 'stray words' >> README.md && git commit -qam both");
    repo.refused("crew dismiss r", "role_write_violation");
    assert!(repo.try_sh("git push -q origin story").exits(1).stderr.contains("one of r, w"));
    repo.follow_next();
    assert_eq!((repo.head(), repo.sh("git status --porcelain")), (start, "M  src/lib.txt".into()));
    repo.collect(&reader, &envelope("done", "")).ok();
    repo.collect(&writer, &envelope("done", "src/lib.txt")).ok();
}

#[test]
fn a_stray_write_can_be_accepted_or_a_scope_widened() {
    for (options, ruling) in [
        ("", "accept"),
        ("", "widen --allow README.md"),
        ("--isolation worktree --allow src", "accept"),
        ("--isolation worktree --allow src", "widen --allow README.md"),
    ] {
        let repo = Repo::crew("");
        let round = repo.spawn(&format!("m {options}")).ok();
        repo.at(round.text("worktree")).write("README.md", "changed");
        repo.collect(&round, &envelope("done", "README.md")).fails(1, "role_write_violation");
        repo.ok(&format!("rule {ruling} --by owner --reason fine"));
        repo.ok(&format!("check {}", round.text("ticket")));
        repo.ok("crew collect m");
    }
}

#[test]
fn an_isolated_members_stray_write_is_reverted_in_its_own_worktree() {
    let repo = Repo::crew("");
    let round = repo.spawn("m --isolation worktree --allow src").ok();
    let there = repo.at(round.text("worktree"));
    there.sh("echo x | tee -a src/lib.txt README.md");
    repo.collect(&round, &envelope("done", "src/lib.txt")).fails(1, "role_write_violation");
    repo.follow_next();
    assert_eq!(there.sh("git status --porcelain"), " M src/lib.txt");
    repo.follow_next();
    repo.ok("crew close").says("Merge or drop m's work, uncommitted in");
}

#[test]
fn work_that_gave_no_report_is_named_to_whoever_comes_next() {
    let repo = Repo::crew("");
    repo.spawn("a --allow src").ok();
    repo.write("src/half.txt", "half");
    let round = repo.spawn("b --replaces a --allow src").ok();
    assert!(repo.brief(&round).contains("unfinished work in `src/half.txt`"));
    repo.collect(&round, &envelope("done", "src/half.txt")).ok();

    repo.at(repo.spawn("c --isolation worktree").ok().text("worktree")).sh("echo x >> README.md && git commit -qam x");
    let round = repo.spawn("d --replaces c --isolation worktree").ok();
    assert!(repo.brief(&round).contains("c's work on the branch delta/perf-"));
    repo.sh(&format!("git worktree remove '{}'", round.text("worktree")));
    repo.collect(&round, &envelope("done", "")).fails(3, "baseline_unavailable");
    assert_eq!(repo.follow_next()["name"], "d");
    repo.ok("crew close").says("Merge or drop c's work");
}

#[test]
fn with_no_member_at_work_a_change_belongs_to_nobody() {
    let repo = Repo::crew("");
    repo.write("README.md", "the supervisor did this");
    repo.spawn("a").fails(1, "unattributed_change");
    repo.follow_next();
    repo.spawn("a").ok();
}

#[test]
fn brief_and_report_files_in_the_worktree_are_not_changes() {
    let repo = Repo::crew("");
    let first = repo.spawn("a").ok();
    repo.write("briefs/b.md", "Go on.");
    let second = repo.ok("crew spawn b --role explorer --brief-file briefs/b.md --report-file out/b.md");
    repo.collect(&second, &envelope("done", "out/b.md")).ok();
    repo.collect(&first, &envelope("done", "")).ok();
    assert_eq!(repo.sh("git status --porcelain"), "?? briefs/\n?? out/");
}
