//! The commands that show one delegation: `status`, `log`, `findings`, `show` and `diff`.

use super::{Render, Text, lines, lines_or, titled};
use crate::{
    base::{Next, Role, text},
    commands::{self, status::Shown},
    view::status::Summary,
};

impl Render for commands::status::Overview {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row = |it: &Summary| {
            let why =
                it.stop_reason.as_ref().map(|why| format!("    {}\n", text::one_line(why, 200))).unwrap_or_default();
            format!("{}  {}  {}  {}\n{why}", it.delegation_id, it.updated_at, it.kind, it.headline())
        };
        let mut shown = match &self.shown {
            Shown::One(summary) => summary.to_string(),
            Shown::Approval(approval) => approval.to_string(),
            Shown::Stray(frame) => frame.to_string(),
            Shown::Many { delegations } => match &delegations[..] {
                [] => "No delegation.\n".into(),
                [only] => only.to_string(),
                all => all.iter().map(row).collect(),
            },
        };
        shown.extend(self.uncommitted_frames.iter().map(ToString::to_string));
        Text::Words(shown)
    }
}

impl Render for commands::log::Log {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let events = self.events.iter().map(|it| format!("{:>3}  {}  {}", it.event.seq, it.event.at, it.summary));
        titled(format!("{}, delegation {}", self.story_id, self.delegation_id), events)
    }
}

impl Render for commands::findings::Findings {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let findings = self.findings.iter().map(|it| {
            let place = match (&it.task, &it.from) {
                (Some(task), _) => format!("task {task}"),
                (_, Some(from)) if it.carried => format!("{} of delegation {}", it.raised_by, from.delegation_id),
                _ if matches!(it.raised_by, Role::FinalReviewer | Role::FinalReReviewer) => "final review".into(),
                _ => it.raised_by.to_string(),
            };
            let disputed = if it.is_open() && it.dispute().is_some() { ", disputed" } else { "" };
            let unlocated = if it.observation.located == Some(false) { ", not located" } else { "" };
            format!("{it} [{place}{disputed}{unlocated}]")
        });
        lines_or("No finding.", findings)
    }
}

impl Render for commands::show::Shown {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        match self {
            Self::Listing { artifacts, .. } => lines(artifacts.clone()),
            Self::File { bytes, .. } => Text::Bytes(bytes),
        }
    }
}

impl Render for commands::diff::Diff {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        if !self.bytes.is_empty() {
            return Text::Bytes(&self.bytes);
        }
        let commits = if self.commits.is_empty() {
            String::new()
        } else {
            format!(", with the commits {}", text::list(self.commits.iter().map(|id| id.short())))
        };
        let (from, to) = (self.from.short(), self.to.short());
        Text::Aside(format!("No file differs in {}. HEAD went from {from} to {to}{commits}.\n", self.title))
    }
}
