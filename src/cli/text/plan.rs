//! The commands that read a plan: `plan validate` and `plan role-tier`.

use super::{Render, Text, line, titled};
use crate::{
    base::{
        Next,
        text::{count, or_unknown},
    },
    commands,
};

impl Render for commands::plan::validate::Outline {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let tasks = self.tasks.iter().map(|commands::plan::validate::ListedTask { task, needs }| {
            let (place, tier) = (format!("{}-{}", task.start_line, task.end_line), or_unknown(task.implementer_tier));
            let tier = if task.ticked { "ticked" } else { &tier };
            let needs = if needs.is_empty() { String::new() } else { format!(" (needs {})", needs.join(", ")) };
            let red = if task.expect_red { " (expected red)" } else { "" };
            let owner = if task.for_owner { " (for the owner)" } else { "" };
            format!("{:<6} {tier:<9} {place:<10} {}{needs}{red}{owner}", task.id, task.title)
        });
        let (size, depth) = (count(self.tasks.len(), "task"), or_unknown(self.depth));
        titled(format!("{size}, format {}, depth {depth}, sha256 {}", self.format, self.plan_digest), tasks)
    }
}

impl Render for commands::plan::role_tier::RoleTier {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(self.tier.to_string())
    }
}
