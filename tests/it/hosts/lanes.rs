//! The hooks in a plan whose tasks run side by side, where several children share one agent.

use serde_json::json;

use super::events::{BOTH, Host, assert_says};
use crate::support::{Json, Repo, plans::work};

const TASK: &str = "**Implementer tier:** Fast\n\nDepends on: none\n\nBuild it.\n";

/// The run's own checkout, and the first turn of each lane.
fn two_lanes(repo: &Repo) -> (String, [Json; 2]) {
    repo.ok("init --host codex");
    repo.sh("git add -A && git commit -qm hosts");
    repo.write("../parts.md", format!("# Parts\n\n## Task 1: One\n\n{TASK}\n## Task 2: Two\n\n{TASK}"));
    let checkout = repo.ok("plan start ../parts.md --preset codex --lanes 2 --worktree").text("worktree").to_owned();
    let step = repo.ok("step --story parts");
    (checkout, [0, 1].map(|lane| Json(step["spawn"][lane].clone())))
}

fn file_in(turn: &Json) -> String {
    format!("{}/part.txt", turn.text("worktree"))
}

#[test]
fn a_lanes_child_writes_only_in_its_lane_and_its_report_wherever_it_stands() {
    for host in BOTH {
        let repo = Repo::new();
        let (checkout, [own, other]) = two_lanes(&repo);
        for folder in [repo.dir.to_str().unwrap(), &checkout, own.text("worktree"), other.text("worktree")] {
            let child = host.child(&repo, "delta-builder", "b-1").with(json!({"cwd": folder}));
            assert_eq!(child.takes(&own), None);
            assert_eq!((child.writes(&file_in(&own)), child.writes(own.text("reportPath"))), (None, None));
            for path in [&file_in(&other), other.text("reportPath"), &format!("{checkout}/part.txt")] {
                assert_says(child.writes(path), &format!("You work in {}", own.text("worktree")));
            }
        }
    }
}

#[test]
fn each_lanes_child_is_attested_by_its_ticket_and_asked_for_its_own_report() {
    for host in BOTH {
        let repo = Repo::new();
        let (_, [first, second]) = two_lanes(&repo);
        let [early, late] = ["b-2", "b-1"].map(|id| host.child(&repo, "delta-builder", id));
        assert_eq!((early.takes(&second), late.takes(&first)), (None, None));
        assert_says(early.stops("", false), second.text("reportPath"));

        repo.at(first.text("worktree")).sh("echo x > part.txt && git add -A && git commit -qm work");
        repo.write(first.text("reportPath"), work("DONE", "none"));
        assert_eq!(late.stops("", false), None);
        let step = repo.ok("step --story parts");
        assert_eq!((step.at("/validated/0/task"), step.at("/spawn/0/role")), ("1", "task-reviewer"));
        assert_says(late.writes(&file_in(&first)), "is over");
        assert_eq!(early.writes(&file_in(&second)), None);
    }
}

#[test]
fn a_child_that_has_shown_no_ticket_is_kept_to_the_lanes_and_attested_for_none() {
    let repo = Repo::new();
    let (checkout, [first, second]) = two_lanes(&repo);
    let (child, before) = (Host::Claude.child(&repo, "delta-builder", "b-1"), repo.ledger());
    assert_eq!((child.writes(&file_in(&first)), child.writes(&file_in(&second))), (None, None));
    assert_says(child.writes(&format!("{checkout}/part.txt")), "Your brief says where you work");
    assert_eq!((child.stops("", false), repo.ledger()), (None, before));
}
