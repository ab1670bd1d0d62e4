//! A reader for each way to write a plan. They are told apart by content, and only say where each task begins.

mod bmad;
mod checklist;
mod cursor;
mod gsd;
mod kiro;
mod numbered;
mod plan_mode;
mod spec_kit;
pub mod task_headings;
mod task_master;

use serde::Serialize;

use super::{
    Dialect,
    markdown::{Markdown, has_word},
    outline::Reading,
};
use crate::parse::Fault;

/// Whose way of writing a plan it is.
#[derive(Clone, Copy, PartialEq, Debug, Default, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    #[default]
    TaskHeadings,
    SpecKit,
    Kiro,
    Openspec,
    Bmad,
    Gsd,
    Cursor,
    TaskMaster,
    PlanMode,
    Checklist,
}

impl Format {
    /// False where a task's dependencies are a field, so that words in its text are not.
    pub(super) fn has_prose_needs(self) -> bool {
        !matches!(self, Self::Cursor | Self::TaskMaster)
    }
}

/// The surest signs come first.
const READERS: [fn(&Markdown<'_, '_>) -> Option<Reading>; 14] = [
    cursor::front_matter,
    gsd::read,
    bmad::read,
    task_headings::read,
    spec_kit::read,
    kiro::read,
    cursor::closing_list,
    plan_mode::headings,
    numbered::headings_of_work,
    checklist::read,
    plan_mode::bold_lines,
    numbered::other_headings,
    numbered::list_or_sections,
    plan_mode::headings_anywhere,
];

/// Each way in which the plan can be read, the best first.
pub fn readings<'m>(
    plan: &'m Markdown<'_, '_>,
    dialect: &'m Dialect,
) -> impl Iterator<Item = Result<Reading, Fault>> + 'm {
    let json = std::iter::once_with(|| task_master::read(plan.lines, dialect.tag.as_deref()).transpose());
    let strict = dialect.strict.then(|| task_headings::read(plan)).flatten();
    strict.into_iter().chain(READERS.iter().filter_map(|read| read(plan))).map(Ok).chain(json.flatten())
}

/// Words of a heading that speaks about the work, and does not list it.
#[rustfmt::skip]
const COMMENTARY: &[&str] = &[
    "context", "background", "overview", "summary", "goal", "goals", "problem", "problems", "cause", "causes", "findings",
    "analysis", "current", "decisions", "considerations", "principles", "alternatives", "options", "risks", "risk",
    "questions", "assumptions", "notes", "verification", "validation", "testing", "test", "acceptance", "criteria",
    "rollback", "timeline", "estimate", "estimates", "future", "references", "benefits", "scope", "flow", "architecture",
    "cases", "requirements", "背景", "验证", "验收", "风险", "问题", "目标", "注意",
];
/// Words of a heading that lists the work.
#[rustfmt::skip]
const WORK: &[&str] = &[
    "implementation", "steps", "step", "tasks", "task", "todo", "todos", "dos", "changes", "phases", "execution", "work",
    "fixes", "modify", "create", "步骤", "任务", "实施", "实现", "改动", "修改", "手順", "実装", "구현", "단계",
    "pasos", "passos", "étapes", "schritte", "шаги", "кроки", "implementación", "implementação", "implémentation",
];

fn lists_work(heading: &str) -> bool {
    has_word(heading, WORK) && !has_word(heading, COMMENTARY)
}

/// Whether the line is in a section such as `Verification` or `Risks`. A phase may have such a word in its name.
fn is_in_commentary(plan: &Markdown<'_, '_>, at: usize) -> bool {
    plan.above(at).any(|it| !plan.is_title(it) && has_word(it.text, COMMENTARY) && !plan_mode::is_named(it.text))
}

/// Whether a status field says that nobody is to work on a task.
fn is_closed(status: &str) -> bool {
    ["done", "complete", "completed", "cancelled", "canceled"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(status.trim()))
}

/// An id from a field of free text, fit for a flag and a branch's name.
fn plain_id(given: &str) -> String {
    let parts =
        given.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).map(|part| part.trim_matches(['.', '-']));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-").replace("..", "-")
}
