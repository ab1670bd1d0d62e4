//! A delegation's events and state, as another clone or a hand edit may leave them.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Reading, Target, assert_safe};
use crate::{
    base::{Token, text},
    git::plain_git,
    kernel::{Activity, Delegation, Event, TurnActivity},
    ledger::{Place, describe},
    view::{resume, status::Summary},
};

pub(super) const TARGET: Target = Target { name: "records", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(400);
}

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "delta:prepared", "delta:role_lost", "delta:role_skipped", "delta:recovered", "delta:lease_contested", "delta:later",
    "team", "plan", "crew", "designer", "builder", "peer", "evaluator", "fixer", "re-reviewer", "final-reviewer", "member",
    "revert", "accept", "retry", "widen", "write", "read-only", "merge", "repair", "pending", "complete", "open", "closed",
    "frontier", "F-0", "F-9", "../x", "9999-12-31T23:59:59.999Z", "1970-01-01T00:00:00Z", "{", "}", "]", "\"x\":0,",
];

/// The events of each delegation in the ledger that a release wrote.
static STORED: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    const LEDGER: &str = "refs/delta/ledger";
    let folder = tempfile::tempdir().expect("the temporary folder is writable");
    let git = |words: &[&str]| {
        let output = plain_git(folder.path()).args(words).output().expect("git is installed");
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    git(&["init", "--bare", "--object-format=sha1", "--template="]);
    git(&["fetch", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1.bundle"), &format!("{LEDGER}:{LEDGER}")]);
    let files = git(&["ls-tree", "-r", "--name-only", LEDGER]);
    let files = String::from_utf8_lossy(&files);
    let events = files.lines().filter(|file| file.contains("/events/"));
    events.map(|file| git(&["cat-file", "blob", &format!("{LEDGER}:{file}")])).collect()
});

/// Every state that those delegations have been in.
pub fn stored_states() -> impl Iterator<Item = Delegation> {
    STORED.iter().flat_map(|lines| {
        let events = events(lines).expect("they are readable");
        (1..=events.len()).map(move |count| Delegation::replay(&events[..count]).expect("they fit"))
    })
}

/// A state is one line too.
fn seeds() -> Vec<Vec<u8>> {
    const EVERY: usize = 12;
    let states = stored_states().skip(4).step_by(EVERY).map(|state| json(&state) + "\n");
    STORED.iter().cloned().chain(states.map(Vec::from)).collect()
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("what was read can be written")
}

/// They are numbered afresh, or no event could be dropped, moved or repeated.
fn events(bytes: &[u8]) -> Result<Vec<Event>, String> {
    let place = Place::named("story-000000000000", "0123456789abcdef").expect("it is a place");
    let event = |(line, seq)| match Event::parse(line).map_err(|why| place.unreadable(why)) {
        Ok(event) => Ok(Event { seq, ..event }),
        Err(refusal) => {
            assert!(matches!(refusal.token, Token::LedgerCorrupt | Token::UpgradeRequired));
            assert_safe(&refusal.detail);
            Err(refusal.to_string())
        }
    };
    bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).zip(1..).map(event).collect()
}

fn state(bytes: &[u8]) -> Result<Delegation, String> {
    serde_json::from_slice(bytes).or_else(|_| Delegation::replay(&events(bytes)?).map_err(|why| why.to_string()))
}

fn read(bytes: &[u8]) -> Reading {
    state(bytes).map(|state| format!("{} {}", state.status(), state.next(&Activity::default()).why))
}

fn check(bytes: &[u8]) {
    if let Ok(state) = state(bytes) {
        assert_usable(&state);
    }
    let Some(events) = events(bytes).ok().filter(|events| !events.is_empty()) else { return };
    let rewritten = String::from_iter(events.iter().map(|event| json(event) + "\n"));
    assert_eq!(
        self::events(rewritten.as_bytes()).map(|again| json(&again)),
        Ok(json(&events)),
        "an event changes when it is stored again"
    );

    let (trusting, checked) = (Delegation::replay(&events), Delegation::replay_checked(&events));
    if let Ok(checked) = checked {
        let state = trusting.expect("a server accepts events that a clone cannot replay");
        assert_eq!((state.revision, state.status()), (checked.revision, checked.status()));
        assert_eq!(state.violations, checked.violations);
        for event in &events {
            describe(&state, &event.fact);
        }
    }
}

/// Whatever is read can be stored and shown, and has a next step that is one command of ours.
fn assert_usable(state: &Delegation) {
    let again = serde_json::from_str::<Delegation>(&json(state)).expect("what was stored can be read");
    assert_eq!(json(&again), json(state), "it changes when stored");
    let seen = TurnActivity { has_child: true, has_report: true, has_ended: true, ..TurnActivity::default() };
    let seen =
        Activity { turns: state.open_turns().map(|turn| (turn.id.number, seen)).collect(), ..Activity::default() };
    for next in [state.next(&Activity::default()), state.next(&seen)] {
        assert!(!next.why.is_empty());
        if let Some(command) = &next.command {
            let words = shlex::split(command).expect("a shell can read it");
            assert_eq!(&text::shell_words(&words), command, "it holds shell syntax");
        }
        assert!(resume::summary(state, None, &next, state.updated_at).len() <= 2_048);
    }
    let summary: Value =
        serde_json::from_str(&json(&Summary::of(state, None, None, state.updated_at))).expect("it is JSON");
    assert_eq!(summary["revision"], state.revision);
    for slot in state.protocol.due(state) {
        assert_eq!(
            state.new_turn(&state.protocol.assignment(state, &slot), state.updated_at).id.number,
            state.turn_count() + 1
        );
    }
}
