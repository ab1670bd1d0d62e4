//! A reviewer's `Test changes:` line.

use super::{Reading, Target, assert_safe, assert_same_however_saved, assert_well_refused, listed};
use crate::parse::{decode, test_answer::split};

pub(super) const TARGET: Target = Target { name: "test_answers", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(3_000);
}

const SEEDS: [&str; 4] = [
    "SPEC: PASS\nTest changes: justified. The story asks for it.\nQUALITY: APPROVED\n",
    "## Test changes\n\njustified\n\nThe old value was wrong.\n\n## Rationale\nI read it.\n",
    "- **Test changes:** unjustified\nReason: it hides a fault\n\nRecommendation: repair\n",
    "```\nTest changes: justified. Quoted.\n```\nTest changes: not justified\n",
];

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "Test changes:", "## Test changes", "justified", "unjustified", "not ", " if ", "because", "Reason: ", "<your reason>",
    "```", "> ", "<!--", "-->", "—",
];

fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}

fn read(bytes: &[u8]) -> Reading {
    let answer = split(&decode(bytes)).answer.ok_or("there is no answer")?;
    answer.map(|answer| format!("{answer:?}")).map_err(|fault| listed(&[fault]))
}

fn check(bytes: &[u8]) {
    assert_same_however_saved(bytes, read);
    let text = decode(bytes);
    let parts = split(&text);
    let mut rest = parts.rest.lines();
    for line in text.lines() {
        assert!(rest.next().is_some_and(|kept| kept == line || kept.is_empty()), "{line:?} has moved or changed");
    }
    let answer = match parts.answer {
        None => return,
        Some(Err(fault)) => return assert_well_refused(&[fault], &text),
        Some(Ok(answer)) => answer,
    };
    assert_safe(&answer.reason);
    if answer.justified {
        assert!(!answer.reason.is_empty(), "it is justified with no reason");
        let both = split(&format!("Test changes: unjustified. It hides a fault.\n\n{text}")).answer;
        assert!(!matches!(both, Some(Ok(answer)) if answer.justified), "one of two answers was chosen");
    }
}
