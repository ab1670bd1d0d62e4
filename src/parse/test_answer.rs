//! A reviewer's `Test changes:` line, which the reports of all protocols share.

use serde::{Deserialize, Serialize};

use super::{
    Fault, Kind, Label, Line, answer, fields::labelled, is_placeholder, lines, split_label, without_bullet, words,
};
use crate::base::text;

const LABEL: Label = &["Test changes", "Test change"];
const REASON: Label = &["Reason", "Why"];
const JUSTIFIED: &str = "justified";
const OPTIONS: [&str; 2] = [JUSTIFIED, "unjustified"];

/// The line that a reviewer's brief asks for.
pub const TEMPLATE: &str = "Test changes: <justified or unjustified>. <your reason>";

/// Whether the tests were rightly changed, and why.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct TestAnswer {
    pub justified: bool,
    pub reason: String,
}

/// A report, taken apart.
pub struct Split {
    /// None if the report has no such line.
    pub answer: Option<Result<TestAnswer, Fault>>,
    /// The report with the answer's lines left blank, so that every other line keeps its number.
    pub rest: String,
}

pub fn split(report: &str) -> Split {
    let lines = lines::lines(report);
    let mut rest: Vec<&str> = report.lines().collect();
    let mut found: Option<Result<TestAnswer, Fault>> = None;
    for (index, line) in lines.iter().enumerate() {
        let Some(value) = value_of(line) else { continue };
        let body = paragraph_after(&lines[index + 1..], value.is_empty());
        let mut said = value.to_owned();
        for next in body {
            said += &format!("\n{}", labelled(next.text, REASON).or(value_of(next)).unwrap_or(next.text));
        }
        // A section of that name may only describe the changes, with the answer further on.
        if value.is_empty() && !said.trim().lines().next().unwrap_or_default().to_lowercase().contains(JUSTIFIED) {
            continue;
        }
        for taken in body.iter().chain([line]) {
            rest[taken.number - 1] = "";
        }
        found = Some(match (found, read(said.trim(), line.number)) {
            (Some(Ok(first)), Ok(second)) if first.justified != second.justified => {
                Err(Fault::at(line.number, "`Test changes` is answered both ways; keep one"))
            }
            (Some(Err(fault)), _) => Err(fault),
            (_, latest) => latest,
        });
    }
    Split { answer: found, rest: rest.join("\n") + "\n" }
}

/// What follows the label, if `line` is the label's line or its heading.
fn value_of<'a>(line: &Line<'a>) -> Option<&'a str> {
    let bare = line.text.trim_matches('#').trim();
    let is_set_off = line.text.starts_with(['#', '*']);
    let is_heading = is_set_off && labelled(&format!("{bare}:"), LABEL) == Some("");
    if line.kind == Kind::Prose { labelled(bare, LABEL).or(is_heading.then_some("")) } else { None }
}

/// The lines that carry the answer on, up to the next field. Under a heading they may be several paragraphs.
fn paragraph_after<'a>(lines: &'a [Line<'a>], is_heading: bool) -> &'a [Line<'a>] {
    let begins_field = |line: &Line<'_>| {
        let (name, value) = split_label(line.text);
        let is_ours = labelled(line.text, REASON).or(value_of(line)).is_some() || answer(name, &OPTIONS).is_some();
        line.text.starts_with('#') || value.is_some() && words(name).count() <= 2 && !is_ours
    };
    let ends = |line: &Line<'_>| line.kind != Kind::Prose || begins_field(line) || line.text.is_empty() && !is_heading;
    &lines[..lines.iter().position(ends).unwrap_or(lines.len())]
}

fn read(said: &str, line: usize) -> Result<TestAnswer, Fault> {
    let first_line = said.lines().next().unwrap_or_default();
    let opening: Vec<String> = words(without_bullet(first_line)).take(2).map(str::to_lowercase).collect();
    let option = match opening.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["not", JUSTIFIED] => Some(OPTIONS[1]),
        [word, "because" | "since" | "by"] => answer(word, &OPTIONS),
        _ => answer(first_line, &OPTIONS),
    };
    let Some(option) = option else {
        let found = text::one_line(first_line, 60);
        let expected = "expected `Test changes:`, then `justified` or `unjustified` with no condition, then a reason";
        return Err(Fault::at(line, format!("{expected}; found `{found}`")));
    };
    let after = said.to_ascii_lowercase().find(JUSTIFIED).map_or("", |at| &said[at + JUSTIFIED.len()..]);
    let reason = after.trim_start_matches(|c: char| c.is_whitespace() || "*_`.,:;-–—".contains(c));
    let justified = option == JUSTIFIED;
    if justified && (words(reason).next().is_none() || is_placeholder(reason)) {
        return Err(Fault::at(line, "`Test changes: justified` needs a reason after it"));
    }
    Ok(TestAnswer { justified, reason: text::one_line(reason, 600) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_ways_to_write_an_answer_read_alike() {
        for written in [
            "Test changes: justified. The spec asks for it.",
            "**Test changes:** justified — The spec asks for it.",
            "- Test Changes: `justified`, The spec asks for it.",
            "TEST_CHANGES: Justified\nReason: The spec asks for it.",
            "Test changes: justified: The spec\nasks for it.",
            "## Test changes\n\njustified\n\nThe spec asks for it.",
            "## Test changes: justified\nThe spec asks for it.",
            "## Test changes\n\nTest changes: justified. The spec asks for it.",
        ] {
            let Split { answer, rest } = split(&format!("SPEC: PASS\n{written}\nQUALITY: APPROVED\n"));
            let expected = TestAnswer { justified: true, reason: "The spec asks for it.".into() };
            assert_eq!(answer, Some(Ok(expected)), "{written}");
            assert_eq!(rest, format!("SPEC: PASS\n{}QUALITY: APPROVED\n", "\n".repeat(written.lines().count())));
        }
    }

    #[test]
    fn a_section_that_describes_the_changes_does_not_spoil_the_answer() {
        let report = "## Test changes\n\nOne value is new.\n\nTest changes: justified. The spec asks for it.\n";
        assert!(matches!(split(report).answer, Some(Ok(TestAnswer { justified: true, .. }))));
    }

    #[test]
    fn a_hedge_a_bare_word_and_the_template_are_no_answers() {
        for written in [
            TEMPLATE,
            "Test changes: justified",
            "Test changes: justified. <your reason>",
            "Test changes: justified if the owner agrees",
            "Test changes: probably justified, I think",
            "Test changes: justified. Fine.\n\nTest changes: unjustified. Not fine.",
        ] {
            assert!(matches!(split(written).answer, Some(Err(_))), "{written}");
        }
        assert!(matches!(split("Test changes: not justified").answer, Some(Ok(TestAnswer { justified: false, .. }))));
        assert_eq!(split("Quoted:\n```\nTest changes: justified. Why not.\n```\n").answer, None);
    }
}
