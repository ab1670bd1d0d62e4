//! The board's charts. Every bar has its figure in words too.

use maud::{Markup, html};

use crate::{
    base::text::count,
    view::{
        board::{Board, Card, Column},
        metrics::Metrics,
        words::{day, millis},
    },
};

const COLUMNS: [(Column, &str); 4] = [
    (Column::HandoffReady, "good"),
    (Column::Stopped, "quiet"),
    (Column::AtWork, "live"),
    (Column::NeedsOwner, "wary"),
];

pub fn all(board: &Board) -> Markup {
    html! { .charts { (starts(&board.delegations)) (first_pass(&board.metrics)) (turn_times(&board.metrics)) } }
}

fn share(side: &str, part: f64, whole: f64) -> String {
    format!("{side}:{:.1}%", part / whole.max(1.) * 100.)
}

/// How many delegations began when, by how they stand now.
fn starts(cards: &[Card]) -> Markup {
    const DAY: u64 = 86_400;
    const BARS: std::ops::RangeInclusive<u64> = 14..=45;
    let times = cards.iter().map(|card| card.started_at);
    let (Some(first), Some(last)) = (times.clone().min(), times.max()) else { return html! {} };
    let days_before_last = |card: &Card| last.unix_seconds() / DAY - card.started_at.unix_seconds() / DAY;
    let days = last.unix_seconds() / DAY - first.unix_seconds() / DAY + 1;
    let width = days.div_ceil(*BARS.end());
    let mut bars = vec![[0_u32; COLUMNS.len()]; days.div_ceil(width).max(*BARS.start()) as usize];
    for card in cards {
        let column = COLUMNS.iter().position(|(column, _)| *column == card.column).unwrap_or_default();
        bars[(days_before_last(card) / width) as usize][column] += 1;
    }
    let most = bars.iter().map(|bar| bar.iter().sum::<u32>()).max().unwrap_or_default();
    let step = if width == 1 { "day".into() } else { count(width as usize, "day") };
    html! {
        figure.card.wide {
            figcaption { b { "Delegations begun" } small { "each " (step) ", up to " (day(last)) } }
            .columns role="img" aria-label={ (count(cards.len(), "delegation")) ", at most " (most) " each " (step) } {
                @for bar in bars.iter().rev() {
                    div {
                        @for (n, (_, class)) in bar.iter().zip(COLUMNS).filter(|(n, _)| **n > 0) {
                            i class=(class) style=(share("height", f64::from(*n) * 0.88, most.into())) {}
                        }
                        @let sum = bar.iter().sum::<u32>();
                        @if sum > 0 { small { (sum) } }
                    }
                }
            }
            .legend { @for (column, class) in COLUMNS { span { i class=(class) {} (column) } } }
        }
    }
}

fn first_pass(metrics: &Metrics) -> Markup {
    let shares = metrics.by_model.iter().map(|row| (&row.label, &row.figures.first_pass_approval));
    html! {
        figure.card {
            figcaption { b { "First-pass approval" } small { "by the writer's " @if metrics.are_models_attested() { "host-attested " } "model" } }
            dl.bars {
                @for (model, approval) in shares.filter(|(_, approval)| approval.count > 0) {
                    dt { (model) }
                    dd.track aria-hidden="true" {
                        i.good style=(share("width", approval.approved as f64, approval.count as f64)) {}
                    }
                    dd.time { (approval) }
                }
            }
            @if metrics.total.first_pass_approval.count == 0 { p.muted { "No work has been judged yet." } }
        }
    }
}

fn turn_times(metrics: &Metrics) -> Markup {
    let times = metrics.by_role.iter().map(|row| (&row.role, &row.figures.turn_time));
    let longest = times.clone().filter_map(|(_, time)| time.p95_ms).max().unwrap_or_default();
    let width = |time: Option<u64>| share("width", time.unwrap_or_default() as f64, longest as f64);
    html! {
        figure.card {
            figcaption { b { "Turn time" } small { "median and 95th percentile, by role" } }
            dl.bars {
                @for (role, time) in times.filter(|(_, time)| time.count > 0) {
                    dt { (role) " " span.muted { "×" (time.count) } }
                    dd.track aria-hidden="true" {
                        i.writer.faint style=(width(time.p95_ms)) {}
                        i.writer style=(width(time.median_ms)) {}
                    }
                    dd.time { (millis(time.median_ms)) span.muted { " / " (millis(time.p95_ms)) } }
                }
            }
        }
    }
}
