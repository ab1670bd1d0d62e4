//! What each role's report must hold.

use std::collections::BTreeSet;

use regex_lite::Regex;

use crate::{
    base::{Role, Verdict},
    kernel::{Delegation, HandedIn, ParsedReport, Turn},
    parse::{Document, Fault, Label, citations, plain_spaces},
    protocol::{
        findings::{self, FINDINGS, RECONCILIATION, Review, VERDICTS},
        lists::says_none,
        templates::Conclusion,
    },
};

const COMMITS: Label = &["Commits", "Commit", "Diff"];
const COMMANDS: Label = &["Commands", "Tests"];
const EVIDENCE: Label = &["Evidence"];
const LIMITATIONS: Label = &["Limitations", "Known limitations"];
const INPUTS: Label = &["Inputs checked"];
const RATIONALE: Label = &["Rationale"];
const RECOMMENDATION: Label = &["Recommendation", "Merge recommendation", "Final recommendation"];

const LISTS_AND_EVALUATION: [Label; 7] =
    [FINDINGS, VERDICTS, INPUTS, RATIONALE, RECOMMENDATION, RECONCILIATION, &["RECOMMENDATIONS"]];

/// A report in the shape of `role`'s, with its findings and its answers to those that `turn` was given.
///
/// The lists are optional, so their labels have no say in where the other fields end.
pub fn read_turn(
    delegation: &Delegation,
    turn: &Turn,
    role: Role,
    handed_in: &HandedIn<'_>,
) -> Result<ParsedReport, Vec<Fault>> {
    let text = &plain_spaces(handed_in.text);
    if role == Role::Evaluator {
        let (mut parsed, review) = read_evaluation(text, handed_in)?;
        findings::add_optional_lists(delegation, turn, review, &mut parsed)?;
        return Ok(parsed);
    }
    let mut parsed = read(role, text)?;
    if role == Role::Builder && !turn.intent.findings.is_empty() {
        let document = Document::parse(text, &[VERDICTS, COMMITS, COMMANDS, EVIDENCE, LIMITATIONS]);
        findings::read_disputes(&document, &Vec::from_iter(findings::given_to(delegation, turn)), &mut parsed);
    }
    Ok(parsed)
}

/// An evaluation in our template, or in another, whose rejection is a `repair`.
fn read_evaluation(text: &str, handed_in: &HandedIn<'_>) -> Result<(ParsedReport, Review), Vec<Fault>> {
    let (own, document) = (read(Role::Evaluator, text), Document::parse(text, &LISTS_AND_EVALUATION));
    let recommends = own.is_ok() || document.answers(RECOMMENDATION, &Verdict::RECOMMENDATIONS).next().is_some();
    let mut review = Review::read(&document, handed_in, (!recommends).then_some(&["recommendation"]));
    let Some(conclusion) = review.conclusion.take() else {
        let with_cause =
            |faults| findings::no_verdict(&document, &[RECOMMENDATION]).into_iter().chain(faults).collect::<Vec<_>>();
        return Ok((own.map_err(with_cause)?, review));
    };
    match conclusion {
        Ok(Conclusion { approves, .. }) if review.faults.is_empty() => {
            let verdict = Some(if approves { Verdict::Merge } else { Verdict::Repair });
            Ok((ParsedReport { verdict, ..ParsedReport::default() }, review))
        }
        conclusion => Err(conclusion.err().into_iter().chain(review.faults).collect()),
    }
}

/// Why an evaluation recommends what it does, in its own words, with any findings that it lists.
pub fn rationale(text: &str) -> String {
    let document = Document::parse(text, &LISTS_AND_EVALUATION);
    let lines = match document.line_of(RATIONALE) {
        Some(_) => [RATIONALE, FINDINGS].map(|label| document.filled(label)).concat(),
        None => document.lines().to_vec(),
    };
    Vec::from_iter(lines.iter().map(|line| line.text).filter(|line| !says_none(line))).join("\n")
}

/// The prose under a builder's `Evidence`, and that under its `Limitations` unless it says that there are none.
pub fn evidence_and_limitations(text: &str) -> [Vec<(usize, &str)>; 2] {
    let document = Document::parse(text, &[VERDICTS, COMMITS, COMMANDS, EVIDENCE, LIMITATIONS]);
    [EVIDENCE, LIMITATIONS].map(|label| document.prose(label).filter(|(_, line)| !says_none(line)).collect())
}

/// The fields that every report of `role` must have.
pub fn read(role: Role, text: &str) -> Result<ParsedReport, Vec<Fault>> {
    let mut parsed = ParsedReport::default();
    let mut faults = Vec::new();
    match role {
        Role::Builder => {
            let document = Document::parse(text, &[COMMITS, COMMANDS, EVIDENCE, LIMITATIONS, RECOMMENDATION]);
            for label in [COMMITS, COMMANDS, EVIDENCE, LIMITATIONS] {
                faults.extend(document.require(label).err());
            }
            faults.extend(merge_recommendations(&document));
            parsed.citations = citations(document.prose(COMMITS));
        }
        Role::Evaluator => {
            let document = Document::parse(text, &[INPUTS, RATIONALE, RECOMMENDATION]);
            faults.extend([INPUTS, RATIONALE].into_iter().filter_map(|label| document.require(label).err()));
            parsed.verdict =
                document.choice(RECOMMENDATION, &Verdict::RECOMMENDATIONS).map_err(|found| faults.extend(found)).ok();
        }
        _ => faults.extend(Document::parse(text, &[]).require_content().err()),
    }
    if faults.is_empty() { Ok(parsed) } else { Err(faults) }
}

/// The builder may speak of merges and merge bases. It may not judge its own work.
fn merge_recommendations(document: &Document<'_>) -> Vec<Fault> {
    let phrases = [
        r"\brecommend(s|ed|ing)?\s+((to|a|an|we|you|that|this|it|be|for|against|not)\s+)*merg(e|ed|ing)\b",
        r"\b(ready|safe|good|fine|ok|okay|approved)[ -](to|for)[ -](be\s+)?merg(e|ed|ing)(\s*([^\w\s]|$)|\s+(now|as|into|to|this|it|once|after)\b)",
        r"\b(should|can)\s+(now\s+|safely\s+)?be\s+merged\s*([.!]|$|now|as\s+is|(in)?to\s+(main|master))",
        r"\b(please\s+merge|merge[ -]ready)\b",
        r"^\W*(verdict|decision)\W+merge\b",
    ];
    let phrase = Regex::new(&phrases.join("|")).expect("the patterns are constant and tested");
    let recommends = |line: &str| {
        let line = line.to_lowercase().replace(['*', '`', '_'], "");
        line.contains("merg") && !line.contains("whether") && phrase.is_match(&line)
    };
    let mut lines: BTreeSet<_> =
        document.all_prose().filter(|(_, line)| recommends(line)).map(|(number, _)| number).collect();
    lines.extend(document.answers(RECOMMENDATION, &Verdict::RECOMMENDATIONS).map(|(number, _)| number));
    let message = "this is a merge recommendation, which only the evaluator gives; remove it";
    lines.into_iter().map(|line| Fault::at(line, message)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(recommendation: &str) -> Result<Verdict, String> {
        let text = format!("## Inputs checked\nthe diff\n\n## Rationale\nIt works.\n\n{recommendation}\n");
        let faults =
            |faults: Vec<Fault>| faults.iter().map(|fault| fault.in_file("r.md")).collect::<Vec<_>>().join("\n");
        read(Role::Evaluator, &text).map(|parsed| parsed.verdict.expect("a valid evaluation has one")).map_err(faults)
    }

    #[test]
    fn a_recommendation_is_read_in_every_common_form() {
        for form in [
            "Recommendation: merge",
            "recommendation:MERGE",
            "**Recommendation:** merge",
            "**Recommendation**: **Merge**.",
            "- `Recommendation`: `merge`",
            "1. Recommendation： merge",
            "## Recommendation\n\nmerge",
            "## 3. Recommendation ##\n- **merge** — all criteria hold, nothing to repair",
            "### Recommendation: merge",
            "**Recommendation**\nMerge. The tests pass.",
            "Recommendation\n--------------\n\"merge\"",
            "## Recommendation\nRecommendation: merge",
            "Recommendation: ✅ merge",
            "Recommendation: merge\n\nRecommendation: merge",
            "```\nRecommendation: repair\n```\nRecommendation: merge",
            "> Recommendation: repair\n\n<!--\nRecommendation: hold\n-->\nRecommendation: merge",
        ] {
            assert_eq!(verdict(form), Ok(Verdict::Merge), "{form}");
        }
    }

    #[test]
    fn nothing_doubtful_is_read_as_merge() {
        for form in [
            "",
            "Recommendation:",
            "Recommendation: <merge, repair, resize, hold or escalate>",
            "Recommendation: merge | repair | resize | hold | escalate",
            "Recommendation: merge/repair",
            "Recommendation: merge, repair",
            "Recommendation: do not merge",
            "Recommendation: merge after the tests are fixed",
            "Recommendation: merge, but only once it builds",
            "Recommendation: merge (if CI passes)",
            "Recommendation: merge?",
            "Recommendation: merged",
            "Recommendation: merge-blocked",
            "Recommendation: ~~merge~~",
            "## Recommendation\nmerge\n\nOnly once the failing test is fixed.",
            "## Recommendation\nmerge\n\nActually, repair.",
            "## Recommendation\n- [ ] merge",
            "## Recommendation\n- merge\n- repair",
            "```\nRecommendation: merge\n```",
            "````md\n```\nRecommendation: merge\n```\n````",
        ] {
            assert!(verdict(form).is_err(), "{form}");
        }
    }

    #[test]
    fn two_answers_are_refused_with_both_lines() {
        let faults = verdict("Recommendation: merge\nRecommendation: hold").expect_err("they conflict");
        assert!(faults.contains("r.md:8") && faults.contains("line 7"), "{faults}");
    }

    #[test]
    fn every_missing_field_is_listed() {
        let faults =
            read(Role::Builder, "## Commits\n<each commit>\n## Evidence\nTODO\n").expect_err("it is a template");
        assert_eq!(faults.len(), 4, "{faults:?}");
    }

    #[test]
    fn a_builder_may_speak_of_merges_but_not_recommend_one() {
        let passes = |line: &str| {
            read(Role::Builder, &format!("Commit: abc1234\nTests: ok\nEvidence: ok\nLimitations: none\n{line}\n"))
                .is_ok()
        };
        for line in [
            "Rebased onto the merge base.",
            "I give no merge recommendation.",
            "Whether it is ready to merge is for the evaluator.",
            "Two ranges can be merged when they overlap.",
            "It is safe to merge configs with duplicate keys.",
            "Recommendation: none",
        ] {
            assert!(passes(line), "{line}");
        }
        for line in [
            "Recommendation: merge",
            "I recommend merging this.",
            "This is **ready to merge**.",
            "It should be merged.",
            "Verdict: merge",
        ] {
            assert!(!passes(line), "{line}");
        }
    }
}
