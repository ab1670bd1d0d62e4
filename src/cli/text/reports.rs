//! The commands that look back over the record: `report`, `metrics` and `blame`.

use std::{collections::BTreeMap, rc::Rc};

use super::{Render, Text, lines, titled};
use crate::{
    base::{
        Next,
        text::{count, one_line, or_unknown},
    },
    commands::{
        blame::{Blame, Line},
        metrics::Measured,
        report::{Delivery, Report},
    },
    review::Origin,
    view::{metrics::Figures, words::minute},
};

impl Render for Report {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        match &self.delivery {
            Delivery::Content(content) => Text::Bytes(content.as_bytes()),
            Delivery::Output(file) => Text::Aside(format!("Wrote {file}\n")),
        }
    }
}

/// Pads each column to its widest cell. The first `left` are set left, and the rest right.
fn columns(rows: &[Vec<String>], left: usize, gap: &str) -> impl Iterator<Item = String> {
    let count = rows.iter().map(Vec::len).max().unwrap_or_default();
    let widest = |at| rows.iter().filter_map(|row| row.get(at)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..count).filter_map(widest).collect();
    rows.iter().map(move |row| {
        let cells = row.iter().zip(&widths).enumerate();
        let cells = cells
            .map(|(at, (cell, width))| if at < left { format!("{cell:<width$}") } else { format!("{cell:>width$}") });
        cells.collect::<Vec<_>>().join(gap)
    })
}

impl Render for Measured {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let bounds = [("since", self.period.since), ("before", self.period.until)];
        let bounds: String =
            bounds.iter().filter_map(|(word, at)| Some(format!(", {word} {}", minute((*at)?)))).collect();
        let metrics = &self.metrics;
        let title =
            format!("{}{bounds}; {} handoff_ready.", count(metrics.delegations, "delegation"), metrics.handoff_ready);
        let mut rows = Vec::new();
        for (heading, figures) in metrics.tables().into_iter().filter(|_| metrics.total.turns > 0) {
            rows.extend([Vec::new(), [heading].into_iter().chain(Figures::HEADINGS).map(String::from).collect()]);
            rows.extend(figures.into_iter().map(|(name, row)| [name.into()].into_iter().chain(row.cells()).collect()));
        }
        titled(title, columns(&rows, 1, "  "))
    }
}

impl Render for Blame {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        // The lines of one squash may have several writers.
        let key = |line: &Line| (line.commit, Rc::as_ptr(&line.origin));
        let origins = BTreeMap::from_iter(self.lines.iter().map(|line| (key(line), &line.origin)));
        let mut cells: Vec<_> = origins.values().map(|origin| cells(origin)).collect();
        if origins.values().any(|origin| !origin.approved_by.is_empty()) {
            for (row, origin) in cells.iter_mut().zip(origins.values()) {
                row.push(approvers(origin));
            }
        }
        let mut labels = BTreeMap::new();
        for (key @ (commit, _), cells) in origins.keys().zip(columns(&cells, usize::MAX, " ")) {
            let id = commit.map_or(format!("{:<10}", "?"), |id| id.short());
            labels.insert(key, format!("{id} ({cells}"));
        }
        let width = self.lines.last().map_or(0, |last| last.line.to_string().len());
        lines(self.lines.iter().map(|it| format!("{} {:>width$}) {}", labels[&key(it)], it.line, it.text)))
    }
}

/// Of one cell of `blame`, less its label.
const WIDEST: usize = 32;

fn approvers(origin: &Origin) -> String {
    let people = origin.approved_by.iter().map(|it| format!("by {} ({})", one_line(&it.name, WIDEST), it.label));
    people.collect::<Vec<_>>().join(", ")
}

fn cells(Origin { writer, review, .. }: &Origin) -> Vec<String> {
    let review = review.as_ref().map(|review| match review.coverage {
        Some(coverage) => format!("{}, {coverage}", review.verdict),
        None if review.verdict.approves() => format!("{}, void", review.verdict),
        None => review.verdict.to_string(),
    });
    let cell = |words: String| one_line(&words, WIDEST);
    vec![
        cell(or_unknown(writer.story_id.as_ref())),
        cell(or_unknown(writer.delegation_id.as_ref())),
        cell(or_unknown(writer.role.as_ref()) + if writer.violation_id.is_some() { " (violation)" } else { "" }),
        cell(or_unknown(writer.model.id.as_ref())) + writer.model.remark(),
        cell(or_unknown(review)),
    ]
}
