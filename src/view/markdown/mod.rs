//! Reports as a pull request's body or a CI summary.

mod escape;
mod report;

use super::{
    approval::ApprovalSummary,
    attention::Need,
    board::{Board, Card, Column},
    metrics::Figures,
    report::LIMITS,
    words::minute,
};

use escape::{Page, code, plain, sentence};
pub use report::report;

fn need(Need { what, command }: &Need) -> String {
    sentence(what) + &command.as_deref().map(|command| format!(" {}", code(command))).unwrap_or_default()
}

pub fn approval(approval: &ApprovalSummary) -> String {
    let mut page = Page::default();
    page.paragraph(format!("## Approval `{}`", approval.delegation_id));
    for line in approval.sentences() {
        page.paragraph(plain(line));
    }
    page.finish()
}

pub fn board(board: &Board) -> String {
    let mut page = Page::default();
    page.paragraph(format!("## {}", board.headline()));
    for (column, cards) in board.columns() {
        let is_urgent = column == Column::NeedsOwner;
        let row = |card: &Card| {
            let asked = card.attention.iter().map(|need| sentence(&need.what)).collect::<Vec<_>>().join(" ");
            let last = if is_urgent { asked } else { card.progress.clone() };
            [plain(&card.story_id), code(&card.delegation_id), code(card.status), minute(card.updated_at), last]
        };
        let headings = ["Story", "Delegation", "Status", "Last event", if is_urgent { "Why" } else { "Progress" }];
        page.table(&format!("{column} ({})", cards.len()), &headings, cards.iter().map(row));
    }
    page.list("Could not be read", board.unreadable.iter().map(|why| format!("Left out: {}", plain(why))));
    if board.metrics.total.turns > 0 {
        page.heading("Metrics");
        for (heading, rows) in board.metrics.tables() {
            let rows = rows.iter().map(|(name, figures)| [&[plain(name)][..], &figures.cells()].concat());
            page.rows(&[&[heading][..], &Figures::HEADINGS].concat(), rows);
        }
    }
    page.paragraph(format!("<sub>{}</sub>", plain(LIMITS)));
    page.finish()
}
