//! The commands that take a delegation from its start, turn by turn, to its end.

use super::{Render, Text, line, lines, notable_lines, titled};
use crate::{
    base::{
        Decision, Next, Oid, StoryId,
        text::{self, count},
    },
    commands::{self, dispatch::Dispatch, wait::Cause},
    kernel::Outcome,
};

impl Render for commands::start::Started {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        lines([
            format!("Started {} as delegation {}.", self.story_id, self.delegation_id),
            format!("Worktree {}, on {}, base {}.", self.worktree, self.branch, self.base),
        ])
    }
}

impl Render for commands::next::NextReply {
    const ADVISES: bool = false;

    /// The command stands alone on its line, and the rest is a shell comment.
    fn render(&self, next: Option<&Next>) -> Text<'_> {
        let mut all = Vec::new();
        if let Some(summary) = &self.summary {
            all.push(format!("{summary}Next:"));
        }
        if let Some(next) = next {
            let ask = if next.needs_owner { "Ask the owner first: " } else { "" };
            all.extend(next.command.clone());
            all.push(format!("# {ask}{}", next.why.replace('\n', " ")));
        }
        for task in self.ready.iter().flatten() {
            all.push(format!("# ready: {} ({}) {}", task.id, task.mode, task.title));
        }
        lines(all)
    }
}

impl Render for commands::dispatch::Dispatched {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let all = if self.dispatches.is_empty() { std::slice::from_ref(&self.dispatch) } else { &self.dispatches };
        lines(all.iter().flat_map(|dispatch| dispatch_lines(dispatch, &self.story_id)))
    }
}

pub fn dispatch_lines(dispatch: &Dispatch, story: &StoryId) -> impl Iterator<Item = String> {
    let Dispatch { role, task, ticket, prompt, model_id, tier, reissued, spawn_calls, .. } = dispatch;
    let verb = if *reissued { "Reissued" } else { "Dispatched" };
    let model = model_id.as_ref().map(|model| format!(" on the model {model}"));
    let how = model.or(tier.map(|tier| format!(" at the tier {tier}"))).unwrap_or_default();
    let task = task.as_ref().map(|task| format!(" for task {task}")).unwrap_or_default();
    let what = format!("{verb} the {role} of {story}{task}, ticket {ticket}. Start a fresh child{how}");
    [format!("{what} with this prompt:\n\n{prompt}\n")].into_iter().chain(spawn_calls.iter().map(ToString::to_string))
}

impl Render for commands::attest::Attested {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let (session, model) = (&self.session_id, &self.model);
        let label = if model.may_be_called_attested() { " (host-attested)" } else { "" };
        line(format!("The {} is session {session}, model {model}{label}.", self.role))
    }
}

impl Render for commands::validate::Validation {
    fn render(&self, next: Option<&Next>) -> Text<'_> {
        match self {
            Self::Turn(turn) => turn.render(next),
            Self::Round(round) => round.render(next),
        }
    }
}

impl Render for commands::validate::Validated {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let role = self.role;
        if let Some((status, reason)) = self.reported_status.zip(self.stop_reason.as_ref()) {
            return line(text::sentence(&format!("The {role}'s report is in order, and says {status}: {reason}")));
        }
        let rejects = self.recommendation.is_some_and(|verdict| !verdict.approves());
        let opening = match (self.repeated, self.recorded, self.late) {
            (true, ..) if rejects => format!("The {role}'s report is on record already"),
            (true, ..) => format!("The {role} has passed already"),
            (_, false, _) => format!("The check passed: the {role}'s turn is in order"),
            _ if rejects => format!("The {role}'s report is in order"),
            (_, _, true) => format!("The {role} passed, late"),
            _ => format!("The {role} passed"),
        };
        let result = match (self.recommendation, &self.commits) {
            (Some(verdict), _) => format!(", and its verdict is {verdict}"),
            (_, Some(commits)) => {
                let proxy = if self.made_by_validate.is_empty() { "" } else { ", committed for it with no hook run" };
                format!(", with {} up to {}{proxy}", count(commits.len(), "commit"), self.head.short())
            }
            _ => String::new(),
        };
        titled(format!("{opening}{result}."), self.notable.iter().flat_map(notable_lines))
    }
}

impl Render for commands::lost::Lost {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let kept = self.kept_ref.iter().map(|name| format!("What it left is in the worktree, and kept as {name}."));
        titled(format!("The {} with ticket {} is recorded as lost ({}).", self.role, self.ticket, self.cause), kept)
    }
}

impl Render for commands::rule::Ruled {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let result = &self.result;
        let verb = if self.decision == Decision::Revert { "Put back" } else { "Taken in" };
        let violation = result.violation_id.as_ref().map(|id| format!(" on violation {id}")).unwrap_or_default();
        let all = [
            Some(format!("Recorded the {}'s ruling `{}`{violation}.", self.by, self.decision)),
            (!result.paths.is_empty()).then(|| format!("{verb}: {}.", text::list(&result.paths))),
            (!result.commits.is_empty()).then(|| {
                let commits = Vec::from_iter(result.commits.iter().map(Oid::short)).join(" ");
                format!(
                    "Also taken off the branch, and kept: {commits}. `git cherry-pick` or `git merge` brings one back."
                )
            }),
            result.kept_ref.as_ref().map(|name| format!("What was replaced is kept as {name}.")),
            result
                .kept_report
                .map(|role| format!("The {role}'s report is kept. It says nothing of what was taken in.")),
            (!result.stale.is_empty()).then(|| format!("To be done again: {}.", text::list(&result.stale))),
            result.coverage.map(|coverage| format!("The review stands ({coverage}).")),
            self.reissue
                .as_ref()
                .map(|again| format!("Start a fresh child with the same prompt:\n\n{}\n", again.prompt)),
        ];
        lines(all.into_iter().flatten())
    }
}

impl Render for commands::wait::Woken {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(match self.woke {
            Cause::Report => format!("Ready: {}.", text::list(&self.ready)),
            Cause::StateChanged => format!("The delegation has moved to revision {}.", self.revision),
            Cause::Overdue => "The turn is overdue.".into(),
            Cause::NothingRunning => "No role is at work.".into(),
        })
    }
}

impl Render for commands::conclude::Concluded {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let Self { story_id, head, evaluation, delivery_disposition, .. } = self;
        line(match self.outcome {
            Outcome::HandoffReady => {
                format!("{story_id} is handoff_ready at {}: {evaluation}. Nothing was merged.", head.short())
            }
            outcome => format!("{story_id} has ended as {outcome} ({delivery_disposition}). Its work is where it was."),
        })
    }
}

impl Render for commands::recover::Recovered {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(match &self.moved_to {
            Some(path) => format!("The frame is now {path}."),
            None => format!("Delegation {} has ended as abandoned.", self.delegation_id),
        })
    }
}
