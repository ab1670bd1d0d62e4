//! What `sync`, `verify` and `fsck` say, as text.

use super::text::{Render, Text, line, lines};
use crate::{
    base::{
        Next,
        text::{count, or_unknown},
    },
    commands::{
        fsck::Checked,
        sync::Synced,
        verify::{Row, Verified},
    },
};

impl Render for Synced {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(match (self.findings.received, self.findings.sent) {
            (0, 0) => format!("Level with {}.", self.remote),
            (received, sent) => {
                format!("Level with {}: received {}, sent {sent}.", self.remote, count(received, "event"))
            }
        })
    }
}

impl Render for Verified {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let mut all = Vec::new();
        for rows in self.commits.chunk_by(|one, next| caption(one) == caption(next)) {
            all.extend(rows.iter().map(|row| format!("{} {:<11} {}", row.commit.short(), row.coverage, row.subject)));
            all.extend(caption(&rows[0]).map(|caption| format!("  {caption}")));
        }
        let covered = self.commits.iter().filter(|row| row.review.is_some()).count();
        all.push(format!(
            "No recorded violation. A review covers {covered} of {}.",
            count(self.commits.len(), "commit")
        ));
        if self.commits.iter().any(|row| row.coverage == "same-change") {
            all.push("same-change is weaker: the reviewer saw these edits on another base.".into());
        }
        if self.annotated > 0 {
            all.push(format!("Wrote the review's note on {}.", count(self.annotated, "commit")));
        }
        lines(all)
    }
}

fn caption(row: &Row) -> Option<String> {
    let Some(it) = &row.review else { return row.why.clone() };
    let overruled: String = it.overruled.iter().map(|rejection| format!("\n  It overrules {rejection}.")).collect();
    Some(format!(
        "{}: {} says {} on {}{} (host-attested session {}, model {}; delegation {}){overruled}",
        it.story_id,
        it.role,
        it.verdict,
        it.reviewed_commit.short(),
        if it.dirty { ", dirty" } else { "" },
        or_unknown(it.session_id.as_ref()),
        or_unknown(it.model_id.as_ref()),
        it.delegation_id
    ))
}

impl Render for Checked {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let (delegations, events) = (count(self.delegations, "delegation"), count(self.events, "event"));
        let sum = format!("Sound: {delegations} and {events}, {} with a trusted signature.", self.signed);
        lines(self.repaired.iter().map(|problem| format!("Repaired: {}", problem.detail)).chain([sum]))
    }
}
