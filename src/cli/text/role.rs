//! The commands that a role runs: `brief` and `witness`.

use super::{Render, Text};
use crate::{base::Next, commands};

impl Render for commands::brief::Briefing {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Bytes(self.brief.as_bytes())
    }
}

impl Render for commands::witness::Witnessed {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        if let Some(scratch) = &self.run.scratch {
            let (with, result, exit_code) = (scratch.with, scratch.result, self.run.exit_code);
            return Text::Aside(format!("Witnessed exit {exit_code} with {with} ({result}): {}.\n", scratch.meaning()));
        }
        if !self.recorded {
            return Text::Aside(format!(
                "Exit {} in the scratch checkout. A set-up or an interrupted run does not go on record.\n",
                self.run.exit_code
            ));
        }
        let check = match (self.checks.is_empty(), crate::review::run_passed(&self.run)) {
            (true, _) => "",
            (false, true) if self.expects_failure => " The check passes, and this task needs one that fails.",
            (false, false)
                if self.expects_failure && !self.run.changed_tree && crate::review::ran_and_failed(&self.run) =>
            {
                " The check fails, as this task needs."
            }
            (false, true) => " The required check is met.",
            (false, false) => " The required check is not met.",
        };
        let (tree, how) = (self.run.tree.short(), self.run.provenance());
        Text::Aside(format!("Witnessed exit {} on tree {tree}{how}.{check}\n", self.run.exit_code))
    }

    fn exit_code(&self) -> u8 {
        u8::try_from(self.run.exit_code).unwrap_or(1)
    }
}
