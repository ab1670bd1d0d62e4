//! The task tree, decisions, failed rounds and `resume`.

use crate::support::{
    Repo,
    crews::{FILES, envelope},
};

fn ready(repo: &Repo) -> String {
    let next = repo.ok("next");
    next["ready"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| format!("{}:{}", task["id"], task["mode"]).replace('"', ""))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn next_lists_the_ready_tasks_with_a_mode() {
    let repo = Repo::crew("");
    for task in
        ["profile", "fix --needs profile", "a --parent fix", "b --parent fix", "c --parent fix", "deep --parent c"]
    {
        repo.ok(&format!("crew task add {task} --title Work"));
    }
    assert_eq!((ready(&repo).as_str(), repo.next_action().as_str()), ("profile:subagent", "spawn"));
    let round = repo.spawn("scout --task profile").ok();
    assert_eq!((ready(&repo).as_str(), repo.next_action().as_str()), ("", "wait"));
    repo.collect(&round, &envelope("done", "")).ok();
    assert_eq!(ready(&repo), "a:subagent b:subagent deep:continuable");
    repo.ok("crew task done deep");
    assert_eq!(ready(&repo), "a:workflow b:workflow c:workflow");
}

#[test]
fn a_cycle_is_refused() {
    let repo = Repo::crew("");
    repo.ok("crew task add top --title Top");
    repo.ok("crew task add after --needs top --title After");
    for (task, token) in [
        ("x --needs x", "task_cycle"),
        ("x --parent top --needs top", "task_cycle"),
        ("x --parent top --needs after", "task_cycle"),
        ("x --needs y", "task_not_found"),
        ("top", "task_exists"),
    ] {
        repo.refused(&format!("crew task add {task} --title X"), token);
    }
}

#[test]
fn after_three_failed_rounds_a_replacement_gets_one_bounded_note() {
    let repo = Repo::crew("");
    repo.ok("crew task add hard --title Hard --accept 'it is fast'");
    let mut round = repo.spawn("first --task hard").ok();
    for attempt in 1..=3 {
        let report = envelope("blocked", "")
            .replace("remaining: []", &format!("remaining: [idea {attempt} fails{}]", " at length".repeat(500)));
        repo.collect(&round, &report).ok();
        let next = repo.delta(&format!("crew next first {FILES}"));
        round = if attempt < 3 { next.ok() } else { next.fails(1, "fresh_context_required") };
    }
    assert_eq!(ready(&repo), "hard:fresh");

    let brief = repo.brief(&repo.spawn("second --replaces first --mode fresh").ok());
    let notes: Vec<_> = brief.lines().filter(|line| line.contains("idea")).collect();
    assert!(
        notes.len() == 1 && notes[0].len() < 1_024 && notes[0].contains("idea 3") && notes[0].contains("idea 1"),
        "{brief}"
    );
    let carried: Vec<_> = brief
        .lines()
        .filter(|line| line.contains("of first"))
        .map(|line| repo.read(line.split('`').nth(1).unwrap()))
        .collect();
    assert!(carried.len() == 6 && carried[5].contains("idea 3") && brief.contains("it is fast"));
    assert_eq!(repo.ok("crew list").at("/members/0/state"), "dismissed");
}

#[test]
fn closing_needs_every_round_ended_and_stores_the_summary() {
    let repo = Repo::crew("");
    repo.ok("crew task add later --title 'Tune it'");
    assert_eq!(
        repo.ok("crew decide 'Cache the index' --rationale 'it is read often' --rejected 'A daemon: too much'")["id"],
        "D-1"
    );
    let (round, _) = (repo.spawn("w --allow src").ok(), repo.spawn("idle").ok());
    repo.write("src/cache.txt", "x");
    let report = envelope("done", "src/cache.txt")
        .replace("verified: []", "verified: [make]")
        .replace("decision: []", "decision: [Use mmap @RATIONALE fast, simple @REJECTED read]");
    repo.collect(&round, &report).ok();
    assert_eq!(repo.refused("crew close", "turn_open").list("members"), ["idle"]);
    repo.ok("crew dismiss idle");

    let summary = repo.ok("crew close").text("summary").to_owned();
    for part in [
        "## Applied\n\n- w: src/cache.txt",
        "## Verified\n\n- w: `make` (claimed)",
        "## Remaining\n\n- task later",
        "D-2: Use mmap (by w). Why: fast, simple. Rejected: read",
        "## Next Action\n\n- Review and commit",
    ] {
        assert!(summary.contains(part), "{part} is not in {summary}");
    }
    assert_eq!(repo.ok("show summary").text("content"), summary);
    repo.spawn("late").fails(1, "terminal_immutable");
}

#[test]
fn with_fifty_members_and_two_hundred_tasks_resume_is_enough_to_carry_on() {
    let repo = Repo::crew("");
    repo.sh(&format!(
        "for n in $(seq 200); do git-delta-team crew task add task-$n --title 'One more part of the work'; done
         for n in $(seq 50); do git-delta-team crew spawn a-member-with-a-long-name-$n --role explorer --task task-$n \
         {FILES}; done
         for n in $(seq 9); do git-delta-team crew decide \"Decision number $n\" --rationale why; done"
    ));
    let (text, json) = (repo.sh("git delta resume 2>&1"), repo.sh("git delta resume --json"));
    assert!(text.len() <= 2_048 && json.len() <= 2_048, "{} and {} bytes", text.len(), json.len());
    for part in ["50 members", "Halve the start-up time", "D-9", "crew list", "--task task-51"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    let command = text.lines().find(|line| line.starts_with("git-delta-team")).unwrap().replace("FILE", "../brief.md");
    repo.try_sh(&format!("{} --json", command.replace("NAME", "a-member-with-a-long-name-50")))
        .fails(1, "member_exists");
    repo.sh(&command.replace("NAME", "new"));
    assert!(repo.sh("git delta resume").contains("--task task-52"));
}
