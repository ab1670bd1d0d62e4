//! Random legal and illegal moves on the pure rules.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{from_value, json};
use strum::IntoEnumIterator;

use super::*;
use crate::{
    base::{Artifact, Decision, Oid, Result, Role, Snapshot, Timestamp, Token, Verdict},
    kernel::{
        Activity, Authority, Blocked, CheckoutId, Claim, Delegation, Effects, Event, Fact, FindingStatus, HandedIn,
        LostCause, Permission, PinnedPolicy, Protocol, Publication, Range, ReviewOf, ReviewedChange, RulingRequest,
        RulingResult, Start, Turn, TurnActivity,
    },
};

const AT: &str = "2026-01-01T00:00:00Z";

fn at() -> Timestamp {
    AT.parse().expect("it is a time")
}

fn snapshot(n: u8) -> Snapshot {
    let id = Oid::Sha1([n; 20]);
    Snapshot { id, head: id, branch: None, head_tree: id, index_tree: id, tree: id }
}

fn file() -> Artifact {
    Artifact::new("file", b"")
}

pub fn started(tasks: usize) -> Delegation {
    let task = |n| json!({"id": format!("{n}"), "title": "", "tier": "fast", "digest": "", "status": "pending"});
    let start = json!({
        "delegationId": "0123456789abcdef", "storyId": "S", "snapshot": snapshot(0), "policy": PinnedPolicy::default(),
        "binding": {"cloneId": "c", "worktreeId": "w", "base": {"commit": snapshot(0).head}, "mergeBase": snapshot(0).head},
        "kind": "plan", "plan": file(), "dialect": crate::parse::plan::Dialect::default(), "tasks": Vec::from_iter((1..=tasks).map(task)),
        "models": {}, "phase": "WORKSPACE_READY", "due": "implementer", "contextAttempts": 0, "fixRound": 0, "findings": [], "bench": CurrentTask::default(),
    });
    Delegation::begin(&from_value::<Start>(start).expect("it is a first event"), at())
}

/// A report that may well be malformed or contradict itself.
fn any_report(state: &Delegation, run: &Run, role: Role, random: &mut Rng) -> String {
    let mut pick = |words: &[&'static str]| words[random.usize(..words.len())];
    if writes(role) {
        let status = pick(&[
            "DONE",
            "DONE",
            "DONE",
            "DONE",
            "DONE",
            "DONE",
            "DONE_WITH_CONCERNS",
            "NEEDS_CONTEXT",
            "NEEDS_CONTEXT",
            "maybe",
        ]);
        let status = if pick(&[["no"; 39].as_slice(), &["yes"]].concat()) == "yes" { "BLOCKED" } else { status };
        return format!(
            "STATUS: {status}\nCHANGES: x\nTESTS: x\nCONCERNS:\n{}\n",
            pick(&["none", "none", "- scope: x", "- observational: x"])
        );
    }
    let (spec, quality) = (pick(&["PASS", "PASS", "PASS", "FAIL"]), pick(&["APPROVED", "CHANGES_REQUESTED"]));
    let findings = match pick(&["none", "none", "none", "Critical", "Important", "Minor"]) {
        "none" => "none".into(),
        severity => format!("- severity: {severity}\n  location: x\n  evidence: y"),
    };
    let judged = run.in_main().current_findings(state).filter(|_| role != Role::TaskReviewer);
    let verdicts: String = judged
        .map(|it| {
            format!(
                "- {}: {}. Seen.\n",
                it.id,
                pick(&["RESOLVED", "RESOLVED", "WITHDRAWN", "STILL_PRESENT", "REGRESSION", "NEEDS_CONTEXT"])
            )
        })
        .collect();
    format!("SPEC: {spec}\nQUALITY: {quality}\nFINDINGS:\n{findings}\nVERDICTS:\n{verdicts}")
}

/// The facts that a command would record, with the worktree's part made up.
fn attempt(state: &Delegation, by: Move, random: &mut Rng) -> Option<Vec<Fact>> {
    let run = state.plan()?;
    let open = state.open_turns().next().filter(|_| state.block_on_everybody(&CheckoutId::Main).is_none());
    let ruled = |decision, effects| {
        Fact::Ruled(Box::new(RulingRequest::new(decision, Authority::Owner, "r".into()).with_effects(effects)))
    };
    let started = |turn: &Turn| {
        let claim = Claim { session: format!("s{}", state.revision).parse().ok(), ..Default::default() };
        Some(Fact::RoleStarted { turn: turn.id, identity: state.identify(turn, &[claim]).ok()? })
    };
    Some(match by {
        Move::Dispatch if open.is_some() => Vec::new(),
        Move::Dispatch => {
            let slot = run.due(state).pop().filter(|_| state.block_on_everybody(&CheckoutId::Main).is_none())?;
            let Turn { id: turn, intent, .. } = state.new_turn(&run.assignment(state, &slot), at());
            vec![Fact::Dispatched {
                turn,
                brief: file(),
                snapshot: Box::new(state.main.baseline.clone()),
                intent,
                carried: Vec::new(),
            }]
        }
        Move::Attest => vec![started(open?)?],
        Move::Validate => {
            let turn = open?.id;
            let text = &any_report(state, run, turn.role, random);
            let parsed = report::read(run.in_main(), state, open?, &HandedIn { text, ..HandedIn::default() }).ok()?;
            let (from, end) = (
                state.main.baseline.head,
                if turn.writes() { snapshot(random.u8(1..)) } else { state.main.baseline.clone() },
            );
            let commits = Vec::from_iter((random.u8(..8) > 0).then_some(end.head));
            let publication = Publication {
                notable: Default::default(),
                test_changes: None,
                findings: parsed.findings,
                needs_no_reviewer: false,
                range: (turn.writes() && !parsed.is_unfinished).then(|| Range {
                    made_by_validate: Vec::new(),
                    from,
                    commits,
                    merge_base: from,
                    redelivers: Vec::new(),
                }),
                review: matches!(state.assignment(open?).permission, Permission::Review(ReviewOf::Branch { .. })).then(
                    || ReviewedChange {
                        balance: Default::default(),
                        merge_base: from,
                        fingerprint: file(),
                        of: None,
                        builds_on: None,
                        follows: None,
                        stacked_on: Vec::new(),
                    },
                ),

                verdict: parsed.verdict,
                says: parsed.says,
                report: file(),
                snapshot: end,
                manifest: None,
                attachments: Default::default(),
                wrote: None,
                late: false,
            };
            vec![Fact::ArtifactPublished { turn, publication: Box::new(publication) }]
        }
        Move::Lost if random.bool() => {
            vec![Fact::Blocked(Box::new(Blocked::new(Some(open?.id), Token::DispatchAmbiguous, "?")))]
        }
        Move::Lost => vec![Fact::RoleLost {
            turn: open?.id,
            cause: LostCause::NoReport,
            wrote: None,
            snapshot: Box::new(state.main.baseline.clone()),
        }],
        Move::Rule(Decision::Retry) => vec![ruled(Decision::Retry, state.retry(&CheckoutId::Main).ok()?)],
        Move::Rule(Decision::Reissue) => {
            let (block, turn) = state.ambiguity(&CheckoutId::Main).ok()?;
            vec![ruled(Decision::Reissue, Effects { reissues: Some(turn.id.number), ..Effects::clearing(block) })]
        }
        Move::Rule(decision) => {
            let findings =
                state.open_findings().filter(|it| !it.is_blocking() || random.bool()).map(|it| it.id).collect();
            let request = RulingRequest { findings, ..RulingRequest::new(decision, Authority::Owner, "r".into()) };
            let RulingResult { effects, facts } = run.rule(state, &request).ok()?;
            [ruled(decision, effects)].into_iter().chain(facts).collect()
        }
        _ => return None,
    })
}

fn record(state: &mut Delegation, events: &mut Vec<Fact>, fact: Fact) {
    state.apply(&Event::new(state.revision + 1, at(), fact.clone())).expect("a decided fact applies");
    let follows = state.protocol.follow_up(state, &fact);
    events.push(fact);
    if let Some(fact) = follows {
        record(state, events, fact);
    }
}

fn named_by_next(state: &Delegation) -> Move {
    let seen = TurnActivity { has_report: true, has_child: true, ..TurnActivity::default() };
    let turns = state.open_turns().map(|turn| (turn.id.number, seen)).collect();
    let next = state.next(&Activity { turns, ..Activity::default() });
    let command = next.command.expect("every state that is not terminal has a next command");
    let mut moves = table::legal_moves(state.plan().expect("it is a plan").phase(state)).into_iter();
    moves.find(|by| command.contains(&format!(" {by} "))).unwrap_or_else(|| panic!("`{command}` is not legal"))
}

#[test]
fn any_run_keeps_its_bounds_its_findings_and_a_way_forward() {
    let rulings =
        [Decision::Proceed, Decision::ExtraWave, Decision::Park, Decision::Retry, Decision::Reissue, Decision::Repair];
    let moves =
        [[Move::Dispatch, Move::Attest, Move::Validate, Move::Lost].as_slice(), &rulings.map(Move::Rule)].concat();
    let mut seen = BTreeSet::new();
    for seed in 0..400 {
        let (mut random, mut state, mut events) = (Rng::with_seed(seed), started(2), Vec::new());
        for step in 0.. {
            assert!(step < 3_000, "seed {seed} does not end");
            let before = state.clone();
            let old = before.plan().expect("it is a plan");
            seen.insert(old.phase(&before));
            if before.ending.is_some() {
                break;
            }
            let follows_next = random.u8(..3) > 0;
            let by = if follows_next { named_by_next(&before) } else { moves[random.usize(..moves.len())] };
            let Some(facts) = attempt(&before, by, &mut random) else {
                assert!(
                    !follows_next || by == Move::Validate || by == Move::Rule(Decision::Park),
                    "seed {seed}: `{by}` was named and then refused"
                );
                continue;
            };
            let is_change = !facts.is_empty();
            for fact in facts {
                record(&mut state, &mut events, fact);
            }
            let new = state.plan().expect("it is a plan");
            let (from, to) = (old.phase(&before), new.phase(&state));
            assert!(
                !is_change || table::allows(from, by, to),
                "seed {seed}: {from} -> {to} by `{by}` is not in the table"
            );

            assert!(
                new.progress.context_attempts <= MAX_CONTEXT_ATTEMPTS
                    && (new.task().is_none() || new.progress.fix_round <= MAX_FIX_ROUNDS),
                "seed {seed}"
            );
            assert!(
                state.findings.len() >= before.findings.len() && to.is_terminal() == state.ending.is_some(),
                "seed {seed}"
            );
            for (was, is) in before.findings.iter().zip(&state.findings) {
                assert_eq!((was.id, &was.observation), (is.id, &is.observation), "seed {seed}");
                let by_recheck =
                    matches!(old.progress.due, Role::ReReviewer | Role::FinalReReviewer) && by == Move::Validate;
                assert!(
                    was.status == is.status || by_recheck || !was.is_blocking() && is.status == FindingStatus::Parked,
                    "seed {seed}"
                );
            }
        }

        let run = state.plan().expect("it is a plan");
        if run.phase(&state) == Phase::Complete {
            let published = events.iter().filter_map(|fact| match fact {
                Fact::ArtifactPublished { turn, publication } => {
                    Some((turn.role, publication.verdict == Some(Verdict::Approved)))
                }
                _ => None,
            });
            let published: Vec<_> = published.collect();
            let approvals = published
                .iter()
                .filter(|(role, approves)| *approves && matches!(role, Role::TaskReviewer | Role::ReReviewer));
            assert!(
                approvals.count() >= 2 && run.task().is_none() && state.open_findings().next().is_none(),
                "seed {seed}"
            );
            assert!(published.iter().any(|(role, _)| *role == Role::FinalReviewer), "seed {seed}");
            assert!(
                matches!(published.last(), Some((Role::FinalReviewer | Role::FinalReReviewer, true))),
                "seed {seed}"
            );
        }
    }
    let unseen: Vec<_> = Phase::iter().filter(|phase| !seen.contains(phase)).map(|phase| phase.to_string()).collect();
    let outside = "CAPABILITY_CHECK PLAN_VALIDATE PREFLIGHT_DECISION_REQUIRED CAPABILITY_BLOCKED PLAN_INVALID \
                   DISPATCH_MISMATCH_BLOCKED ABANDONED";
    assert_eq!(unseen.join(" "), outside, "the walk must reach every phase that these moves can");
}

fn review(text: &str) -> Result<Vec<String>, String> {
    let state = started(1);
    let turn = state.new_turn(&state.protocol.assignment(&state, &Role::TaskReviewer.into()), at());
    let parsed = state.protocol.read_report(&state, &turn, &HandedIn { text, ..HandedIn::default() });
    match parsed.map(|parsed| from_value(parsed.says?).ok()) {
        Ok(Some(Report::Review { findings, .. })) => {
            Ok(findings.iter().map(|it| format!("{} {} {}", it.severity, it.location, it.evidence)).collect())
        }
        other => Err(format!("{other:?}")),
    }
}

#[test]
fn a_finding_is_read_in_every_common_form() {
    for form in [
        "- severity: Important\n  location: a.rs:4\n  evidence: drops, the last page",
        "1. **Severity:** important\n   - **Location:** a.rs:4\n   - **Evidence:** drops,\n     the last page",
        "- severity: Important; location: a.rs:4; evidence: drops, the last page",
        "### One\n- location: a.rs:4\n- severity: `Important`\n- evidence: drops, the last page\n- impact: loss",
        "```yaml\n- severity: Important\n  location: a.rs:4\n  evidence: drops, the last page\n```",
    ] {
        let read = review(&format!("SPEC: FAIL\nQUALITY: CHANGES_REQUESTED\n\n## FINDINGS\n{form}\n"));
        assert_eq!(read, Ok(vec!["Important a.rs:4 drops, the last page".into()]), "{form}");
    }
}

#[test]
fn no_finding_can_hide_behind_an_approval() {
    let critical = "- severity: Critical\n  location: a\n  evidence: b";
    for findings in [
        critical.into(),
        format!("none\n{critical}"),
        format!("none\n```\n{critical}\n```"),
        "none\n- Critical: it leaks".into(),
        "- severity: Minor\n  location: a\n  evidence: b\n- Critical: it leaks".into(),
        "- severity: High\n  location: a\n  evidence: b".into(),
        "It leaks.".into(),
        "None of the tests pass".into(),
        format!("none\n\n## Also\n{critical}"),
        "none\n\n### Critical\n- a.rs:3 loses data".into(),
        String::new(),
    ] {
        assert!(review(&format!("SPEC: PASS\nQUALITY: APPROVED\nFINDINGS:\n{findings}\n")).is_err(), "{findings}");
    }
    assert!(review("SPEC: FAIL\nQUALITY: APPROVED\nFINDINGS: none\n").is_err());
    assert_eq!(review("SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: None.\n\nI ran the tests.\n"), Ok(Vec::new()));
}
