//! What `step` has done, and what it asks.

use super::{Render, Text, lines, turn::dispatch_lines};
use crate::{
    base::{Next, text},
    commands::step::{Refused, Results, Running, Stepped},
    engine::integrate::Integration,
    kernel::Question,
};

impl Render for Stepped {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let Results { validated, refused, ruled, integrated } = &self.results;
        let mut all = Vec::new();
        for passed in validated {
            if let Text::Words(words) = passed.reply.render(None) {
                let task = passed.task.as_ref().map(|task| format!("Task {task}: ")).unwrap_or_default();
                all.push(task + words.trim_end());
            }
        }
        for Refused { role, task, error, detail, .. } in refused {
            all.push(format!("Refused, {error}: the report of the {role}{}. {detail}", of_task(task.as_ref())));
        }
        all.extend(ruled.iter().map(|ruling| format!("Ruled provisionally, {ruling}")));
        all.extend(integrated.iter().map(integration_line));
        all.extend(self.spawn.iter().flat_map(|dispatch| dispatch_lines(&dispatch.reply, &self.story_id)));
        all.extend(self.running.iter().map(running_line));
        all.extend(self.questions.iter().flat_map(question_lines));
        if self.done && self.questions.is_empty() {
            all.push("Nothing more is due.".into());
        }
        lines(all)
    }
}

fn of_task(task: Option<&String>) -> String {
    task.map(|task| format!(" of task {task}")).unwrap_or_default()
}

fn integration_line(Integration { branch, head, conflicts, .. }: &Integration) -> String {
    match conflicts.is_empty() {
        true => format!("Merged {branch}, up to {}.", head.short()),
        false => format!("Not merged: {branch} conflicts in {}.", text::list(conflicts)),
    }
}

fn running_line(Running { ticket, role, task, member, started, next, .. }: &Running) -> String {
    let who = member.as_ref().map_or_else(|| format!("the {role}{}", of_task(task.as_ref())), ToString::to_string);
    let remark = match next {
        Some(next) => format!(" {}", next.why),
        None if *started => String::new(),
        None => " There is no sign of its child yet.".into(),
    };
    format!("Open: {who}, ticket {ticket}.{remark}")
}

fn question_lines(Question { why, commands, needs_owner, .. }: &Question) -> impl Iterator<Item = String> {
    let whose = if *needs_owner { "For the owner" } else { "For the supervisor" };
    [format!("{whose}: {why}")].into_iter().chain(commands.iter().map(|command| format!("    {command}")))
}
