//! A review in the JSON that Codex writes.

use serde::Deserialize;
use serde_json::Value;

use super::{
    Issues, Statements,
    issue::{Field, Issue},
    title::{Rating, Title},
};
use crate::parse::{Fault, Kind, Line, data};

const VERDICT: &str = "overall_correctness";

#[derive(Deserialize)]
struct Review {
    findings: Vec<Finding>,
    overall_correctness: String,
}

#[derive(Deserialize)]
struct Finding {
    title: Option<String>,
    body: Option<String>,
    /// From 0, the gravest, to 3.
    priority: Option<Value>,
    code_location: Option<Place>,
}

#[derive(Deserialize)]
struct Place {
    #[serde(alias = "file_path")]
    absolute_file_path: String,
    line_range: Option<LineRange>,
    line: Option<Value>,
}

#[derive(Deserialize)]
struct LineRange {
    start: Value,
}

/// The object among `lines`, with every other line left blank. None if there is no such review.
///
/// A fenced one may be an example, so it counts only where `may_be_fenced`.
pub fn find(lines: &[Line<'_>], may_be_fenced: bool) -> Option<String> {
    let first =
        lines.iter().position(|line| line.text.starts_with('{') && (may_be_fenced || line.kind == Kind::Prose))?;
    let last = lines
        .iter()
        .rposition(|line| line.text.ends_with('}'))
        .filter(|last| *last >= first)
        .unwrap_or(lines.len() - 1);
    let object = Vec::from_iter(lines[first..=last].iter().map(|line| line.text)).join("\n");
    object.contains(VERDICT).then(|| "\n".repeat(lines[first].number - 1) + &object)
}

/// Its verdict. Its findings are added to `issues`.
pub fn read(json: &str, issues: &mut Issues) -> Result<Statements, Fault> {
    let review: Review = data::parse(json.as_bytes())?;
    let lines = Vec::from_iter(json.lines().zip(1..));
    let line_of_verdict = data::line_at(json, json.find(VERDICT).unwrap_or(0));
    let mut titles = lines.iter().flat_map(|(line, number)| line.matches("\"title\"").map(|_| *number));
    for finding in &review.findings {
        issues.listed.push(finding.issue(titles.next().unwrap_or(line_of_verdict)));
    }
    Ok(Statements::only(line_of_verdict, VERDICT, &review.overall_correctness))
}

impl Finding {
    fn issue(&self, line: usize) -> Issue {
        let whole = self.title.as_deref().unwrap_or_default().trim();
        let (tag, title) = match Title::of(whole, false) {
            Title::Tagged(rating, title) if whole.starts_with('[') => (Some(rating), title),
            _ => (None, whole),
        };
        let mut issue = Issue::new(line, tag);
        if let Some(priority) = &self.priority {
            let level = format!("p{}", digits(priority).trim_start_matches(['P', 'p']));
            let unknown = Rating::Other { word: "a priority other than 0 to 3", blocks: true };
            issue.rate(Some(
                Rating::at_start(&level).filter(|_| level.len() == 2).map_or(unknown, |(rating, _)| rating),
            ));
        }
        issue.add(None, title);
        self.body.iter().for_each(|body| issue.add(Some(Field::Evidence), body));
        if let Some(Place { absolute_file_path, line_range, line }) = &self.code_location {
            issue.add(Some(Field::File), absolute_file_path);
            let start = line_range.as_ref().map(|range| &range.start).or(line.as_ref());
            start.iter().for_each(|start| issue.add(Some(Field::Line), &digits(start)));
        }
        issue
    }
}

/// A whole number, which a model may also write as `21.0` or `"21"`.
fn digits(number: &Value) -> String {
    number.to_string().trim_matches(['"', ' ']).trim_end_matches(".0").into()
}
