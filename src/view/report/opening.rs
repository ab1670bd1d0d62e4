//! What a change is and what it leaves undone, in the words of its spec and of its writers.

use serde::Serialize;

use super::Source;
use crate::{
    base::{Artifact, Role, StoryId, text::one_line},
    kernel::Delegation,
    ledger::{Ledger, Place},
    parse::{self, Document, MAX_ARTIFACT_BYTES, without_bullet},
    protocol::{plan::Report, team::evidence_and_limitations},
};

const MAX_CHARS: usize = 400;
/// Of one report.
const MAX_LIMITATIONS: usize = 100;

/// What one story's change is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub story_id: StoryId,
    /// The first heading of its spec or its plan.
    pub title: Option<String>,
    /// Their first paragraph, or a crew's goal.
    pub asked: Option<String>,
    /// What its writers say that they did.
    pub done: Vec<Remark>,
}

/// A writer's words.
#[derive(Serialize)]
pub struct Remark {
    pub by: String,
    pub what: String,
}

impl Description {
    /// So few that a long plan leaves the verdict in sight, and a sentence on the rest.
    pub fn done_in_brief(&self) -> (&[Remark], Option<String>) {
        const SHOWN: usize = 5;
        let (shown, rest) = self.done.split_at(self.done.len().min(SHOWN));
        (shown, (!rest.is_empty()).then(|| format!("And {} more, which `--json` lists.", rest.len())))
    }

    /// One for each story. Its first delegation speaks for it, and a later one only for what that left unsaid.
    pub(super) fn all(ledger: Ledger<'_>, sources: &[Source]) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for source in sources {
            let new = Self::of(ledger, source);
            let Some(known) = all.iter_mut().find(|known| known.story_id.key() == new.story_id.key()) else {
                all.push(new);
                continue;
            };
            if known.title.is_none() && known.asked.is_none() {
                (known.title, known.asked) = (new.title, new.asked);
            }
            known.done.extend(new.done);
        }
        all
    }

    fn of(ledger: Ledger<'_>, source: &Source) -> Self {
        let state = source.state();
        let spec = state.team().and_then(|team| team.spec.as_ref()).or(state.plan().map(|run| &run.stored_plan.file));
        let (title, asked) = title_and_lead(&spec.map(|spec| read(ledger, state, spec)).unwrap_or_default());

        // A later report of a builder is on its repair, and no longer on the change.
        let mut done = Vec::new();
        if let Some(report) = builders_reports(ledger, state).next() {
            let [evidence, _] = evidence_and_limitations(&report);
            let what = one_line(&items(evidence).join(" "), MAX_CHARS);
            done.extend((!what.is_empty()).then(|| Remark { by: "builder".into(), what }));
        }
        for (by, report) in plan_reports(source, |role| role == Role::Implementer) {
            // What a role says when it has to stop is no change.
            if let (None, Report::Work { changes, .. }) = (report.stop(), report) {
                done.push(Remark { by, what: one_line(&without_bullet(&changes).replace(". - ", ". "), MAX_CHARS) });
            }
        }
        let asked = asked.or(state.crew().map(|crew| crew.goal.clone()));
        Self { story_id: state.story.clone(), title, asked, done }
    }
}

/// What any writer has named as a limitation, a concern or left to do, each once.
pub(super) fn limitations(ledger: Ledger<'_>, sources: &[Source]) -> Vec<Remark> {
    let mut all = Vec::<Remark>::new();
    for source in sources {
        let mut add = |by: &str, what: &str| {
            let what = one_line(what, MAX_CHARS);
            if all.iter().all(|known| known.what != what) {
                all.push(Remark { by: format!("{by}{}", source.mention), what });
            }
        };
        for (earlier, report) in builders_reports(ledger, source.state()).enumerate() {
            let [_, limitations] = evidence_and_limitations(&report);
            for what in items(limitations).iter().take(MAX_LIMITATIONS) {
                add(if earlier == 0 { "builder" } else { "builder, after a repair" }, what);
            }
        }
        for (by, report) in plan_reports(source, |_| true) {
            report.concerns().iter().for_each(|concern| add(&by, &concern.note));
        }
        for member in source.state().crew().into_iter().flat_map(|crew| &crew.members) {
            for what in member.last.iter().flat_map(|last| &last.remaining) {
                add(&format!("left to do, says {}", member.spec.name), what);
            }
        }
    }
    all
}

/// A file that cannot be read says nothing here. The page names it among the documents.
fn read(ledger: Ledger<'_>, state: &Delegation, file: &Artifact) -> String {
    let place = Place::of(state);
    if ledger.size(&place, file) > MAX_ARTIFACT_BYTES {
        return String::new();
    }
    parse::decode(&ledger.artifact(&place, file).unwrap_or_default())
}

fn builders_reports(ledger: Ledger<'_>, state: &Delegation) -> impl Iterator<Item = String> {
    let turns = state.turns.iter().filter(|turn| turn.id.role == Role::Builder);
    turns.filter_map(move |turn| Some(read(ledger, state, &turn.publication()?.report)))
}

/// Each with who made it.
fn plan_reports(source: &Source, is_wanted: impl Fn(Role) -> bool) -> Vec<(String, Report)> {
    let mut reports = Vec::new();
    for (turn, summary) in source.state().turns.iter().zip(&source.timeline.turns) {
        // What was done in a lane that is not merged is no part of the change.
        if turn.intent.lane.is_some() && !source.state().checkout(&turn.checkout()).is_ok_and(|lane| lane.is_integrated)
        {
            continue;
        }
        if let Some(report) = turn.publication().filter(|_| is_wanted(turn.id.role)).and_then(Report::of) {
            let task = summary.task.as_ref().map(|task| format!(" of task {task}")).unwrap_or_default();
            reports.push((summary.who() + &task, report));
        }
    }
    reports
}

/// Numbered lines as paragraphs and list items, each on one line.
fn items<'a>(lines: impl IntoIterator<Item = (usize, &'a str)>) -> Vec<String> {
    let (mut items, mut previous) = (Vec::<String>::new(), 0);
    for (number, line) in lines.into_iter().filter(|(_, line)| !line.is_empty()) {
        let words = without_bullet(line);
        match items.last_mut() {
            Some(item) if number == previous + 1 && words == line => *item += &format!(" {words}"),
            _ => items.push(words.into()),
        }
        previous = number;
    }
    items
}

/// The heading that a text opens with, and the paragraph or the list that comes first.
fn title_and_lead(text: &str) -> (Option<String>, Option<String>) {
    let front_matter = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    let document = Document::parse(front_matter.map_or(text, |(_, body)| body), &[]);
    let mut lines = document.all_prose().filter(|(_, line)| line.contains(char::is_alphanumeric)).peekable();
    let title = lines.next_if(|(_, line)| line.starts_with('#'));
    let mut lead = Vec::<(usize, &str)>::new();
    // A plan's constraints and its first task do not say what it is for.
    let is_detail = |heading: &str| ["constraints", "task "].iter().any(|word| heading.to_lowercase().contains(word));
    let leads_on = |line: &str| line.starts_with('#') && !is_detail(line);
    for (number, line) in lines.skip_while(|(_, line)| leads_on(line)) {
        if line.starts_with('#') || lead.last().is_some_and(|(previous, _)| number > previous + 1) {
            break;
        }
        lead.push((number, line));
    }
    let lead = Some(one_line(&items(lead).join(" "), MAX_CHARS)).filter(|lead| !lead.is_empty());
    (title.map(|(_, line)| one_line(line.trim_matches('#'), 120)), lead)
}
