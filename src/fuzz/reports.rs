//! The reports of a team and of a plan run: nothing doubtful is read as an approval.

use std::sync::LazyLock;

use super::{Reading, Target, assert_safe, assert_same_however_saved, assert_well_refused, listed, records};
use crate::{
    base::{Role, Verdict},
    kernel::{Delegation, HandedIn, ParsedReport, Severity},
    parse::{Document, Fault, credentials, decode},
    protocol::plan::Report,
};

pub(super) const TARGET: Target = Target { name: "reports", seeds, dictionary: DICTIONARY, read, check };

#[test]
fn properties() {
    TARGET.quick_run(500);
}

const SEEDS: [&str; 11] = [
    "## Commits\n- `abc1234` Add search (on top of 1234abc)\n\n## Commands / Tests\n```sh\ncargo test\n```\n\
     **Evidence:** it passes\n\nKnown limitations\n---\nnone\n",
    "# Evaluation\n\n## Inputs checked\nthe diff\n\n## Rationale\n> Recommendation: hold\n\nIt works.\n\n\
     ## Recommendation\n- **merge** — all criteria hold\n",
    "```markdown\nInputs checked: all\nRationale: it fails\n<!-- a note -->\nRecommendation: repair\n```\n",
    "STATUS: DONE_WITH_CONCERNS\nCHANGES: added search\nTESTS: ran them\nCOMMIT: abc1234..def5678\nCONCERNS:\n\
     - scope: it grew\n  by a file\n- kind: observational, it is slow\n",
    "SPEC: PASS\nQUALITY: APPROVED\nFINDINGS:\n- severity: Minor, location: a.rs:1; evidence: a typo\n",
    "## SPEC\nFAIL\n## QUALITY\nCHANGES_REQUESTED\n## FINDINGS\n- severity: Critical\n  location: a.rs:2\n  \
     evidence: it loses\n    the file\n  impact: grave\n  correction: keep it\n",
    "SPEC: PASS\nQUALITY: APPROVED\nFINDINGS: none\nVERDICTS:\n- F-1 (Important): RESOLVED. I ran it,\n  twice.\n",
    "### Issues\n#### Critical (Must Fix)\nNone.\n#### Minor\n1. **Long**\n   - File: a.rs:1\n\n**Ready to merge?** Yes\n",
    "- ✅ Spec compliant\n\n| Severity | Issue |\n|-|-|\n| Important | a.rs:1 leaks |\n\nTask quality: Needs fixes\n",
    "{\"findings\": [{\"title\": \"[P2] Long\", \"priority\": 2}],\n\"overall_correctness\": \"patch is correct\"}\n",
    "SPEC: FAIL\nQUALITY: APPROVED\nFINDINGS:\n- id: F-1\n  severity: Minor\n  loadBearing: no\n  location: a\n  evidence: b\n",
];

#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "## ", "### Critical", "> ", "1. ", "---", "===", "```", "````", "~~~", "```md", "<!--", "-->", "<fill in>", "TODO",
    "Commits: ", "## Tests", "Tests: ", "Evidence: ", "Rationale: ", "Recommendation: ", "## Recommendation", "merge",
    "repair", " if ", " but ", " not ", " or ", "?", "~~", "ready to merge", "recommend ", "Actually, hold", "abc1234",
    "STATUS: ", "DONE", "BLOCKED", "CONCERNS:", "- scope: ", "- kind: ", "note: ", "SPEC: ", "PASS", "FAIL", "QUALITY: ",
    "APPROVED", "FINDINGS:", "none", "- severity: ", "Important", "location: ", "evidence: ", "VERDICTS:", "- F-1: ",
    "- F-2: ", "RESOLVED", "STILL_PRESENT", "NEEDS_CONTEXT", "WITHDRAWN", "DISPUTED",
    "Verdict: ", "approve", "Ready to merge? ", "**Important:**", "[P1] ", "| ", "✅", "- id: F-1", "verdict: ", "\t",
    "quote: ", "ghp_", "-----BEGIN PRIVATE KEY",
];

/// Each role, in a stored delegation at the moment when it was due.
static ROLES: LazyLock<[(Role, Delegation); 5]> = LazyLock::new(|| {
    [Role::Builder, Role::Evaluator, Role::Implementer, Role::TaskReviewer, Role::ReReviewer].map(|role| {
        let state = records::stored_states().find(|state| state.protocol.due(state) == [role.into()]);
        (role, state.expect("the stored ledger has each of them"))
    })
});

fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}

fn read_as((role, state): &(Role, Delegation), text: &str) -> Result<ParsedReport, Vec<Fault>> {
    let turn = state.new_turn(&state.protocol.assignment(state, &(*role).into()), state.updated_at);
    state
        .protocol
        .read_report(state, &turn, &HandedIn { text, ..HandedIn::default() })
        .map_err(|rejection| rejection.faults)
}

/// An input is accepted if it is a sound report of any role.
fn read(bytes: &[u8]) -> Reading {
    let text = decode(bytes);
    let readings = ROLES.each_ref().map(|role| read_as(role, &text));
    let secrets = Vec::from_iter(credentials::find(&text).iter().map(|found| found.line));
    let said = readings.iter().map(|it| it.as_ref().map_or_else(|faults| listed(faults), |it| format!("{it:?}")));
    let said = format!("{}{secrets:?}", String::from_iter(said));
    if readings.iter().any(Result::is_ok) { Ok(said) } else { Err(said) }
}

fn approves(reading: &ParsedReport) -> bool {
    matches!(reading.verdict, Some(Verdict::Merge | Verdict::Approved))
}

fn check(bytes: &[u8]) {
    assert_same_however_saved(bytes, read);
    let text = decode(bytes);
    for role in &*ROLES {
        match read_as(role, &text) {
            Err(faults) => assert_well_refused(&faults, &text),
            Ok(reading) => {
                assert_says_only_what_is_there(&reading, &text);
                if approves(&reading) {
                    assert_any_dissent_counts(role, &text);
                }
            }
        }
    }
}

fn assert_says_only_what_is_there(reading: &ParsedReport, text: &str) {
    let lines = Vec::from_iter(text.lines().map(str::to_lowercase));
    assert!(reading.citations.iter().all(|cited| lines[cited.line - 1].contains(&cited.hex)));
    if approves(reading) {
        let prose = String::from_iter(Document::parse(text, &[]).all_prose().map(|(_, line)| line)).to_lowercase();
        let words = ["merge", "approve", "ready", "pass", "lgtm", "addressed", "compliant", "✅"];
        let is_said = words.iter().any(|word| prose.contains(word)) || text.contains("overall_correctness");
        assert!(is_said, "the approval is only quoted, or in code");
    }
    let Some(says) = reading.says.clone() else { return };
    let report: &Report = &serde_json::from_value(says).expect("what a report says can be read back");
    assert_safe(&report.summary());
    report.concerns().iter().for_each(|concern| assert_safe(&concern.note));
    if let Report::Review { findings, verdicts, .. } = report {
        findings.iter().for_each(|found| assert_safe(&format!("{}{}", found.location, found.evidence)));
        verdicts.iter().for_each(|judged| assert_safe(&judged.evidence));
        assert!(!approves(reading) || findings.iter().all(|found| found.severity == Severity::Minor));
    }
}

/// A line that dissents, put before any line of an approval's prose, makes it none.
fn assert_any_dissent_counts(role: &(Role, Delegation), text: &str) {
    const MAX_PLACES: usize = 12;
    let dissents: &[_] = match role.0 {
        Role::Evaluator => &["Recommendation: hold"],
        _ => &["SPEC: FAIL", "QUALITY: CHANGES_REQUESTED", "- severity: Critical"],
    };
    let document = Document::parse(text, &[]);
    let places = document.all_prose().filter(|(_, line)| !line.is_empty()).take(MAX_PLACES);
    for (number, dissent) in places.flat_map(|(number, _)| dissents.iter().map(move |dissent| (number, dissent))) {
        let mut lines = Vec::from_iter(text.lines());
        lines.insert(number - 1, dissent);
        let is_approved = read_as(role, &lines.join("\n")).is_ok_and(|reading| approves(&reading));
        assert!(!is_approved, "`{dissent}` as line {number} is passed over");
    }
}
