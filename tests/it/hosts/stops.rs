//! A child that stops too soon, and a supervisor that has lost its context.

use serde_json::json;

use super::events::{BOTH, Host, assert_says};
use crate::support::{Repo, crews::envelope, evaluation};

#[test]
fn a_child_with_no_report_is_asked_once_and_its_answer_can_serve_as_one() {
    for host in BOTH {
        let repo = Repo::new();
        let turn = repo.build("").ok("dispatch");
        let evaluator = host.child(&repo, "delta-evaluator", "e-1");
        assert_says(evaluator.stops(&evaluation("merge"), false), turn.text("reportPath"));
        assert_eq!(repo.next_action(), "wait");
        assert_eq!(evaluator.stops("I cannot write files.", true), None);
        assert_eq!(repo.ok("wait").text("woke"), "nothing_running");

        let first = turn.text("briefPath").replace("brief.md", "stops/messages/1.md");
        assert_eq!(repo.ok("next").says(&first).says("messages/2.md").at("/next/action"), "lost");
        assert_eq!(repo.ok(&format!("validate --report '{first}'")).text("recommendation"), "merge");
    }
}

#[test]
fn a_child_that_is_sent_back_to_work_no_longer_counts_as_ended() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard");
    repo.ok("dispatch");
    let builder = Host::Claude.child(&repo, "delta-builder", "b-1");
    builder.stops("I give up.", true);
    assert_eq!(repo.next_action(), "lost");
    builder.writes("src/lib.txt");
    assert_eq!(repo.next_action(), "wait");
}

#[test]
fn a_faulty_report_is_sent_back_with_its_faults_and_nothing_is_recorded() {
    let repo = Repo::new();
    let (turn, evaluator) = (repo.build("").ok("dispatch"), Host::Claude.child(&repo, "delta-evaluator", "e-1"));
    evaluator.takes(&turn);
    let before = repo.ledger();
    repo.write(turn.text("reportPath"), evaluation("perhaps"));
    assert_says(evaluator.stops("Done.", false), "perhaps");
    assert_eq!((evaluator.stops("Done.", false), repo.ledger()), (None, before));
}

#[test]
fn a_sound_report_a_violation_and_other_agents_stop_freely() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    for (kind, id) in [("", "compactor"), ("Explore", "x-1")] {
        assert_eq!(Host::Claude.child(&repo, kind, id).stops("Done.", false), None);
    }
    let evaluator = Host::Claude.child(&repo, "delta-evaluator", "e-1");
    repo.report(&turn);
    assert_eq!(evaluator.stops("Done.", false), None);
    repo.write("README.md", "changed\n");
    assert_eq!(evaluator.stops("Done.", false), None);
    repo.refused("validate", "role_write_violation");
}

#[test]
fn a_member_is_asked_afresh_in_each_round() {
    let repo = Repo::crew("");
    let (round, scout) = (repo.spawn("scout").ok(), Host::Codex.child(&repo, "delta-member", "m-1"));
    scout.takes(&round);
    assert_says(scout.stops("Done.", false), round.text("reportPath"));
    repo.collect(&round, &envelope("done", "")).ok();
    let round = repo.ok("crew next scout --brief-file ../brief.md --report-file auto");
    assert_eq!((round.text("address"), &round["spawnCalls"]), ("m-1", &json!([])));
    assert_says(scout.stops("Done.", false), round.text("reportPath"));
}

#[test]
fn after_a_compaction_the_supervisor_gets_the_state_and_a_child_its_ticket() {
    for host in BOTH {
        let repo = Repo::new();
        let turn = repo.build("").ok("dispatch");
        let evaluator = host.child(&repo, "delta-evaluator", "e-1");
        evaluator.takes(&turn);
        for source in ["startup", "resume", "compact"] {
            let context = host.main(&repo).starts(source);
            assert_says(context.clone(), &format!("Open turn: evaluator, ticket {}", turn.text("ticket")));
            assert_says(context, repo.ok("next").at("/next/command"));
        }
        assert_eq!(evaluator.starts("compact").as_deref(), Some(turn.text("prompt")));
    }
}

#[test]
fn each_of_two_evaluators_is_known_by_its_ticket_and_never_by_a_guess() {
    for host in BOTH {
        let (repo, [first, second]) = Repo::with_two_evaluators();
        let [one, two] = ["e-1", "e-2"].map(|id| host.child(&repo, "delta-evaluator", id));
        let before = repo.ledger();
        assert_eq!(two.writes(second.text("reportPath")), None);
        assert_says(two.writes("src/lib.txt"), "read-only");
        assert_eq!(two.stops("Done.", false), None);
        assert_eq!(repo.ledger(), before);

        assert_eq!((two.takes(&second), one.takes(&first)), (None, None));
        assert_says(two.writes(first.text("reportPath")), second.text("reportPath"));
        assert_says(two.stops("Done.", false), second.text("reportPath"));
        two.stops("I cannot.", true);
        assert_eq!(repo.ok("wait").text("woke"), "nothing_running");
        assert_eq!(repo.ok("next").says(second.text("ticket")).says("messages/2.md").at("/next/action"), "lost");
        repo.report(&first);
        repo.ok(&format!("validate {}", first.text("ticket")));
    }
}
