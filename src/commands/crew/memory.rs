//! Tasks and decisions: what the supervisor would otherwise have to remember.

use serde::Serialize;

use super::{crew_of, with_crew};
use crate::{
    base::{MemberName, Name, Result, text},
    engine::{self, Context, Target, Writing},
    input::{self, Reason},
    kernel::Fact,
    protocol::crew::{Change, DecisionNote, Mode, Task},
    view::Reply,
};

#[derive(clap::Subcommand)]
pub enum TaskRequest {
    /// Add a task
    Add {
        /// The task's id
        id: Name,
        /// What is to be done
        #[arg(long, value_name = "TEXT")]
        title: Reason,
        /// The task that it is part of, which then waits for it
        #[arg(long, value_name = "ID")]
        parent: Option<Name>,
        /// A task that must be done first
        #[arg(long, value_name = "ID")]
        needs: Vec<Name>,
        /// How to tell that it is done
        #[arg(long, value_name = "TEXT")]
        accept: Option<Reason>,
        #[command(flatten)]
        writing: Writing,
    },
    /// List the tasks, and which are ready
    List(Target),
    /// Mark a task as done by the supervisor
    Done {
        /// The task's id
        id: Name,
        #[command(flatten)]
        writing: Writing,
    },
}

#[derive(clap::Args)]
pub struct Decide {
    /// What was decided
    title: Reason,
    /// Why
    #[arg(long, value_name = "TEXT")]
    rationale: Reason,
    /// What was ruled out, and why
    #[arg(long, value_name = "TEXT")]
    rejected: Vec<Reason>,
    #[command(flatten)]
    writing: Writing,
}

/// All of a crew's tasks, or the one that a command changed.
#[derive(Serialize)]
pub struct Tasks {
    pub tasks: Vec<TaskRow>,
}

/// A task, and how far it has come.
#[derive(Serialize)]
pub struct TaskRow {
    #[serde(flatten)]
    pub task: Task,
    pub status: &'static str,
    pub mode: Option<Mode>,
    /// Who is at work on it.
    pub members: Vec<MemberName>,
}

/// All of a crew's decisions, or the one that was just recorded.
#[derive(Serialize)]
pub struct Decisions {
    /// The one that was just recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub decisions: Vec<DecisionRow>,
}

/// A decision, with its id.
#[derive(Serialize)]
pub struct DecisionRow {
    pub id: String,
    #[serde(flatten)]
    pub note: DecisionNote,
}

fn screened_line(words: &Reason) -> Result<String> {
    words.screened().map(|words| text::one_line(&words, 4_096))
}

pub fn task(request: &TaskRequest) -> Result<Reply<Tasks>> {
    let (id, writing, new) = match request {
        TaskRequest::List(target) => return with_crew(target, |context| task_rows(context, None)),
        TaskRequest::Done { id, writing } => (id, writing, None),
        TaskRequest::Add { id, title, parent, needs, accept, writing } => {
            input::screen("the task's id", id.as_ref())?;
            let (title, accept) = (screened_line(title)?, accept.as_ref().map(screened_line).transpose()?);
            let (parent, needs) = (parent.clone(), needs.clone());
            let task = Task { id: id.clone(), title, parent, needs, accept, done: false, failures: Vec::new() };
            (id, writing, Some(task))
        }
    };
    with_crew(&writing.target, |context| {
        engine::record(context, writing, |context, draft| {
            context.state.require_open()?;
            let crew = crew_of(context)?;
            if let Some(task) = &new {
                crew.check_new_task(task)?;
                draft.record(Fact::of(Change::TaskAdded { task: task.clone() }));
            } else if !crew.task(id)?.done {
                draft.record(Fact::of(Change::TaskDone { id: id.clone() }));
            }
            Ok(())
        })?;
        task_rows(context, Some(id))
    })
}

fn task_rows(context: &Context, only: Option<&Name>) -> Result<Tasks> {
    let (state, crew) = (&context.state, crew_of(context)?);
    let ready = crew.ready(state);
    let row = |task: &Task| {
        let at_work = crew.running(state).filter(|(member, _)| member.spec.task.as_ref() == Some(&task.id));
        let members: Vec<_> = at_work.map(|(member, _)| member.spec.name.clone()).collect();
        let mode = ready.iter().find(|ready| ready.id == task.id).map(|ready| ready.mode);
        let status = match (task.done, members.is_empty(), mode) {
            (true, ..) => "done",
            (_, false, _) => "running",
            (_, _, Some(_)) => "ready",
            _ => "waiting",
        };
        TaskRow { task: task.clone(), status, mode, members }
    };
    Ok(Tasks { tasks: crew.tasks.iter().filter(|task| only.is_none_or(|id| task.id == *id)).map(row).collect() })
}

fn decision_rows(context: &Context) -> Result<Vec<DecisionRow>> {
    let row = |(note, n): (&DecisionNote, usize)| DecisionRow { id: format!("D-{n}"), note: note.clone() };
    Ok(crew_of(context)?.decisions.iter().zip(1..).map(row).collect())
}

pub fn decide(Decide { title, rationale, rejected, writing }: &Decide) -> Result<Reply<Decisions>> {
    let decision = DecisionNote {
        title: screened_line(title)?,
        rationale: screened_line(rationale)?,
        rejected: rejected.iter().map(screened_line).collect::<Result<_>>()?,
        by: None,
    };
    with_crew(&writing.target, |context| {
        engine::record(context, writing, |context, draft| {
            context.state.require_open()?;
            draft.record(Fact::of(Change::Decided { decision: decision.clone() }));
            Ok(())
        })?;
        let last = decision_rows(context)?.pop();
        Ok(Decisions { id: last.as_ref().map(|last| last.id.clone()), decisions: Vec::from_iter(last) })
    })
}

pub fn decisions(target: &Target) -> Result<Reply<Decisions>> {
    with_crew(target, |context| Ok(Decisions { id: None, decisions: decision_rows(context)? }))
}
