//! The commands that work on the whole ledger: `sync` and `fsck`.

use super::{Render, Text, line, lines};
use crate::{
    base::{Next, text::count},
    commands::{fsck::Checked, sync::Synced},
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

impl Render for Checked {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let (delegations, events) = (count(self.delegations, "delegation"), count(self.events, "event"));
        let sum = format!("Sound: {delegations} and {events}, {} with a trusted signature.", self.signed);
        lines(self.repaired.iter().map(|problem| format!("Repaired: {}", problem.detail)).chain([sum]))
    }
}
