//! The part of a report's page that says what to look at first.

use maud::{Markup, html};

use super::{need, pill, prose::with_code, sections::turn_link};
use crate::view::{attention::Need, report::Notable, tone::Tone, words::capitalised};

pub fn notable(needs: &[Need], Notable { files, scratch_runs, test_changes, approval_missing }: &Notable) -> Markup {
    html! {
        ul.card.items.needs[!needs.is_empty()] {
            @for one in needs { li { div { (need(one)) } } }
            @for (title, paths) in files.lists() {
                li {
                    div {
                        b { (title) ": " }
                        @for (at, path) in paths.iter().enumerate() { @if at > 0 { ", " } code { (path) } }
                    }
                    @if !paths.is_disjoint(approval_missing) { (pill(Tone::Wary, "needs a person")) }
                }
            }
            @for run in scratch_runs {
                li {
                    div {
                        code { (run.command) } " " span.tag { "with " (run.with) } " "
                        (with_code(&capitalised(&run.meaning)))
                        small { "A scratch run " (run.remark()) }
                    }
                    (pill(run.tone(), run.result))
                }
            }
            @for row in test_changes {
                li {
                    div {
                        b { "Test changes: " } (with_code(&row.answer.reason))
                        small { (turn_link(&row.delegation_id, row.turn, row.who())) }
                    }
                    (pill(if row.answer.justified { Tone::Quiet } else { Tone::Bad }, row.word()))
                }
            }
        }
    }
}
