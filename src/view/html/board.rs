//! The page of all delegations.

use maud::{Markup, html};

use super::{Section, brand, charts, need, page, pill, sections, table, tile};
use crate::{
    base::{PROGRAM, text::count},
    view::{
        board::{Board, Card, Column},
        metrics::{Figures, Metrics},
        report::LIMITS,
        tone::Tone,
        words::{millis, minute},
    },
};

/// Of each column.
const MAX_CARDS: usize = 200;

pub fn board(board: &Board) -> String {
    let column = |wanted: Column, id| {
        let (column, cards) = board.columns().find(|(column, _)| *column == wanted)?;
        Section::listing(id, column, cards.len(), self::column(column, cards))
    };
    let has_turns = board.metrics.total.turns > 0;
    let sections = [
        column(Column::NeedsOwner, "needs"),
        Section::listing("unreadable", "Could not be read", board.unreadable.len(), sections::lines(&board.unreadable)),
        column(Column::AtWork, "at-work"),
        Section::new("charts", "Charts", charts::all(board)).filter(|_| has_turns),
        column(Column::HandoffReady, "ready"),
        column(Column::Landed, "landed"),
        column(Column::Stopped, "stopped"),
        Section::new("metrics", "Metrics", metrics(&board.metrics)).filter(|_| has_turns),
    ];
    page(&board.headline(), header(board), sections, Some(LIMITS), board.generated_at)
}

fn header(board: &Board) -> Markup {
    let (total, urgent) = (&board.metrics.total, board.count(Column::NeedsOwner));
    let (share, time) = (&total.first_pass_approval, &total.turn_time);
    let rate = share.rate.map_or("?".into(), |rate| format!("{:.0}%", rate * 100.));
    html! {
        (brand(count(board.delegations.len(), "delegation")))
        .title { h1 { (board.headline()) } }
        p.goal { "For one in full: " code { (PROGRAM) " report --format html --delegation ID" } }
        dl.tiles {
            (tile("Needs the owner", urgent, "to decide or check", (urgent > 0).then_some(Tone::Wary)))
            (tile("At work", board.count(Column::AtWork), "open", None))
            (tile("Ready to hand off", board.count(Column::HandoffReady), format!("and {} landed", board.count(Column::Landed)), None))
            (tile("First-pass approval", rate, format!("{} of {} judged", share.approved, share.count), None))
            (tile("Median turn", millis(time.median_ms), format!("of {}", count(time.count, "turn")), None))
            (tile("Violations", total.violations, format!("in {}", count(total.turns, "turn")), None))
        }
    }
}

fn column(column: Column, cards: &[Card]) -> Markup {
    const AT_A_GLANCE: usize = 10;
    let kept = &cards[..cards.len().min(MAX_CARDS)];
    let (shown, folded) = kept.split_at(if column > Column::AtWork { kept.len().min(AT_A_GLANCE) } else { kept.len() });
    html! {
        .stack {
            ul.card.items.needs[column == Column::NeedsOwner] { @for item in shown { (card(item)) } }
            @if !folded.is_empty() {
                details.fold {
                    summary { b { "Earlier" } span.count { (folded.len()) } }
                    ul.items { @for item in folded { (card(item)) } }
                }
            }
            @if cards.len() > kept.len() {
                p.muted { "And " (cards.len() - kept.len()) " earlier ones, which " code { "--until" } " reaches." }
            }
        }
    }
}

fn card(card: &Card) -> Markup {
    html! {
        li {
            div {
                b { (card.story_id) } " " span.tag { (card.kind) }
                small {
                    code { (card.delegation_id) } " · " (minute(card.updated_at)) " · " (card.progress)
                    @if let Some(verdict) = card.verdict { " · verdict " (verdict) }
                    @if card.violations > 0 { span.bad { " · " (count(card.violations, "violation")) } }
                }
            }
            (pill(card.status, card.status))
            @for item in &card.attention { .ask { (need(item)) } }
        }
    }
}

fn metrics(metrics: &Metrics) -> Markup {
    html! {
        .stack {
            @for (heading, rows) in metrics.tables() {
                (table("figures", &[&[heading][..], &Figures::HEADINGS].concat(), html! {
                    @for (name, figures) in rows {
                        tr { th scope="row" { (name) } @for cell in figures.cells() { td { (cell) } } }
                    }
                }))
            }
        }
    }
}
