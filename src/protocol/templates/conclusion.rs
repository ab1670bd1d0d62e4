//! A review's verdict, from lines such as `Ready to merge? With fixes` or `Verdict: approve`.

use super::{after_phrase, is_among, opening_words};
use crate::{
    base::text,
    parse::{Fault, Kind, Line, answer, without_bullet},
};

/// What a verdict is on.
#[derive(Clone, Copy, PartialEq)]
enum Aspect {
    Spec,
    Quality,
    Whole,
}

/// What else a label is used for, which decides the words that make a verdict under it.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// It is answered by yes or no.
    Question,
    /// Nothing but a verdict follows it.
    Verdict,
    /// Prose may follow it.
    Topic,
    /// It may be about anything, such as a test run, so `pass` is no verdict there.
    Anything,
}

const LABELS: &[(&str, Aspect, Use)] = &[
    ("ready to merge", Aspect::Whole, Use::Question),
    ("ready for merge", Aspect::Whole, Use::Question),
    ("ready to proceed", Aspect::Whole, Use::Question),
    ("verdict", Aspect::Whole, Use::Verdict),
    ("correctness", Aspect::Whole, Use::Anything),
    ("fix round", Aspect::Whole, Use::Anything),
    ("recommendation", Aspect::Whole, Use::Anything),
    ("assessment", Aspect::Whole, Use::Anything),
    ("decision", Aspect::Whole, Use::Anything),
    ("conclusion", Aspect::Whole, Use::Anything),
    ("status", Aspect::Whole, Use::Anything),
    ("result", Aspect::Whole, Use::Anything),
    ("spec compliant", Aspect::Spec, Use::Question),
    ("spec compliance", Aspect::Spec, Use::Topic),
    ("spec", Aspect::Spec, Use::Topic),
    ("task quality", Aspect::Quality, Use::Verdict),
    ("code quality", Aspect::Quality, Use::Topic),
    ("quality", Aspect::Quality, Use::Topic),
];

/// Words that may stand before a label, as in `Final verdict`.
const QUALIFIERS: &str = "final overall review merge my";

#[rustfmt::skip]
const APPROVALS: &[&str] = &[
    "approved", "approve", "lgtm", "merge", "ready to merge", "ready for merge", "ready to ship", "patch is correct", "all findings addressed",
];
#[rustfmt::skip]
const REJECTIONS: &[&str] = &[
    "changes requested", "changes required", "changes needed", "request changes", "needs changes", "needs fixes",
    "needs work", "needs revision", "with fixes", "not approved", "not ready", "do not merge", "patch is incorrect",
    "findings remain open", "fixes required", "fixes needed",
];
/// These say so only where they stand alone, unlike the start of `Reject empty names`.
const BARE_REJECTIONS: &[&str] = &["reject", "rejected", "repair", "resize", "hold", "escalate"];
const PASSES: &[&str] = &["pass", "passed", "ready", "compliant", "spec compliant"];
const FAILURES: &[&str] =
    &["fail", "failed", "block", "blocked", "issues found", "not compliant", "non compliant", "not spec compliant"];

/// One line that gives a verdict, or is meant to.
struct Statement {
    line: usize,
    label: &'static str,
    aspect: Aspect,
    /// None if it is hedged, or in words that are not known.
    approves: Option<bool>,
    words: String,
}

/// Every verdict that a report gives.
#[derive(Default)]
pub struct Statements(Vec<Statement>);

/// What they come to.
pub struct Conclusion {
    pub approves: bool,
    /// As the reviewer put it.
    pub words: String,
}

impl Statements {
    pub fn read(lines: &[Line<'_>]) -> Self {
        let prose = lines.iter().filter(|line| line.kind == Kind::Prose && !line.text.is_empty());
        let (mut found, mut heading, mut is_on_spec) = (Vec::new(), None, false);
        for line in prose.filter(|line| !line.text.starts_with('>')) {
            let body = without_bullet(line.text.trim_start_matches('#')).trim_matches('|');
            let (name, value) = split(body);
            let label = label_named(name);
            if line.text.starts_with('#') {
                is_on_spec = label.is_some_and(|(_, aspect, _)| aspect == Aspect::Spec);
            }
            let has_value = value.contains(|c: char| c.is_alphanumeric() || "✅❌".contains(c));
            let above = heading.take();
            let statement = match (label, above) {
                _ if let Some(approves) = marked_compliance(body, is_on_spec) => {
                    Some((("spec compliant", Aspect::Spec, Use::Question), Some(approves)))
                }
                (Some(label), _) if has_value => judge(value, label.2).map(|approves| (label, approves)),
                // `Ready to merge` is both a label and an answer.
                (_, Some(label @ (_, _, usage))) if !line.text.starts_with(['#', '|']) && !body.ends_with('?') => {
                    // A paragraph under the heading may only give the reasons.
                    let is_long = opening_words(body).len() > 6;
                    let usage = if is_long && usage == Use::Verdict { Use::Topic } else { usage };
                    judge(body, usage).map(|approves| (label, approves))
                }
                _ => None,
            };
            match statement {
                Some(((label, aspect, _), approves)) => {
                    let words = text::one_line(&body.replace(['*', '`'], ""), 60);
                    found.push(Statement { line: line.number, label, aspect, approves, words });
                }
                None if !has_value => heading = label,
                None => {}
            }
        }
        Self(found)
    }

    /// The one verdict of a review in JSON.
    pub(super) fn only(line: usize, label: &'static str, value: &str) -> Self {
        let (approves, words) =
            (judge(value, Use::Anything).flatten(), text::one_line(&format!("{label}: {value}"), 60));
        Self(vec![Statement { line, label, aspect: Aspect::Whole, approves, words }])
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn lines(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|statement| statement.line)
    }

    /// Whether any has a mark, or a label other than those of the role's own template.
    pub fn go_beyond(&self, own_labels: &[&str]) -> bool {
        self.0.iter().any(|statement| !own_labels.contains(&statement.label) || statement.words.contains(['✅', '❌']))
    }

    /// Each that rejects, with its line.
    pub fn rejections(&self) -> impl Iterator<Item = (usize, String)> {
        self.0.iter().filter(|it| it.approves == Some(false)).map(|it| (it.line, format!("`{}`", it.words)))
    }

    pub fn conclude(&self) -> Result<Conclusion, Fault> {
        let saying = |approves| self.0.iter().filter(move |it| it.approves == Some(approves));
        for rejection in saying(false) {
            // Work may meet its spec and be poor, or the other way round.
            let is_at_odds = |it: &&Statement| it.aspect == Aspect::Whole || it.aspect == rejection.aspect;
            if let Some(Statement { words, line, .. }) = saying(true).find(is_at_odds) {
                let message =
                    format!("the verdict is `{}` here, but `{words}` on line {line}; keep one", rejection.words);
                return Err(Fault::at(rejection.line, message));
            }
        }
        let mut words = Vec::from_iter(self.0.iter().filter(|it| it.approves.is_some()).map(|it| it.words.as_str()));
        words.dedup();
        let words = text::list(words);
        if saying(false).next().is_some() {
            return Ok(Conclusion { approves: false, words });
        }
        if let Some(Statement { line, words, .. }) = self.0.iter().find(|it| it.approves.is_none()) {
            let advice = "say `Verdict: approved` or `Verdict: changes requested` in its place, with no condition";
            return Err(Fault::at(*line, format!("`{words}` is no clear verdict; {advice}")));
        }
        let passes = |aspect| saying(true).any(|it| it.aspect == aspect);
        match (passes(Aspect::Whole), passes(Aspect::Spec), passes(Aspect::Quality)) {
            (true, ..) | (_, true, true) => Ok(Conclusion { approves: true, words }),
            (_, true, _) => {
                Err(Fault::new("there is a verdict on the spec, but none on quality; add a `QUALITY:` line"))
            }
            _ => {
                Err(Fault::new("there is a verdict on quality, but none on the spec; add `SPEC: PASS` or `SPEC: FAIL`"))
            }
        }
    }
}

/// A label and its value, from `Spec: pass`, `Spec ✅` or a table's row.
fn split(line: &str) -> (&str, &str) {
    let mark = line.find(['✅', '❌']).filter(|at| line[..*at].contains(char::is_alphanumeric));
    match (line.split_once([':', '：', '?', '|']), mark) {
        (Some((name, _)), Some(at)) if at < name.len() => line.split_at(at),
        (Some(pair), _) => pair,
        (None, at) => line.split_at(at.unwrap_or(line.len())),
    }
}

fn label_named(name: &str) -> Option<(&'static str, Aspect, Use)> {
    let words = opening_words(name);
    let name = Vec::from_iter(words.iter().map(String::as_str).skip_while(|word| is_among(word, QUALIFIERS))).join(" ");
    let name = name.replace("specification", "spec");
    let name = name.strip_suffix(" verdict").unwrap_or(&name);
    LABELS.iter().copied().find(|(label, ..)| *label == name)
}

/// `✅ Spec compliant` needs no label. Under the spec's heading, nor does `❌ Issues found`.
fn marked_compliance(line: &str, is_on_spec: bool) -> Option<bool> {
    let line = line.trim_start_matches(['*', '_', ' ']);
    if line.starts_with('✅') {
        let rest = after_phrase(line, "spec compliant")?;
        return (!has_condition(rest) && (stands_alone(rest) || is_on_spec)).then_some(true);
    }
    let names_a_fault =
        ["issues", "missing", "extra", "not", "spec"].iter().any(|word| after_phrase(line, word).is_some());
    (is_on_spec && line.starts_with('❌') && names_a_fault).then_some(false)
}

/// None if `value` is not meant as a verdict. Otherwise whether it approves, if that is clear.
fn judge(value: &str, usage: Use) -> Option<Option<bool>> {
    let (passes, failures): (&[_], &[_]) = if usage == Use::Anything { (&[], &[]) } else { (PASSES, FAILURES) };
    let (yes, no): (&[_], &[_]) = if usage == Use::Question { (&["yes"], &["no"]) } else { (&[], &[]) };
    let after_any = |phrases: &[&[&str]]| phrases.iter().copied().flatten().find_map(|it| after_phrase(value, it));
    let marks = value.split(char::is_alphanumeric).next().unwrap_or_default();
    let is_verdict = matches!(usage, Use::Question | Use::Verdict);

    if after_any(&[REJECTIONS]).is_some() || after_any(&[BARE_REJECTIONS, failures, no]).is_some_and(stands_alone) {
        return Some(Some(false));
    }
    match after_any(&[APPROVALS, passes, yes]) {
        Some(rest) if ["with fixes", "with changes"].iter().any(|it| after_phrase(rest, it).is_some()) => {
            Some(Some(false))
        }
        Some(rest) if is_unconditional(rest) && !marks.contains(['~', '[', '<', '❌']) => Some(Some(true)),
        // `Recommendation: merge the two loops` is advice, and `merge once it builds` a condition.
        Some(rest) => (is_verdict || stands_alone(rest) || has_condition(rest)).then_some(None),
        None if usage != Use::Anything && marks == value && marks.contains(['✅', '❌']) => {
            Some(Some(!marks.contains('❌')))
        }
        None => is_verdict.then_some(None),
    }
}

/// Whether a mark, or the line's end, sets a word off from the `rest` of its line.
fn stands_alone(rest: &str) -> bool {
    !rest.trim_start().starts_with(char::is_alphanumeric) && !rest.starts_with('-')
}

fn has_condition(rest: &str) -> bool {
    const CONDITIONS: &str = "if once after when unless until provided pending assuming subject conditional \
        conditionally contingent but except";
    opening_words(rest.split_inclusive(". ").next().unwrap_or(rest)).iter().any(|word| is_among(word, CONDITIONS))
}

/// Whether the `rest` of an approval's line is no more than its reason, or a mention of remarks.
fn is_unconditional(rest: &str) -> bool {
    const REMARKS: &str = "comments suggestions nits note notes remarks observations finding findings deviation";
    if has_condition(rest) {
        return false;
    }
    match after_phrase(rest, "with") {
        Some(what) => {
            let what = after_phrase(what, "minor").unwrap_or(what);
            opening_words(what).first().is_some_and(|word| is_among(word, REMARKS))
        }
        None => answer(&format!("yes{rest}"), &["yes"]).is_some(),
    }
}
