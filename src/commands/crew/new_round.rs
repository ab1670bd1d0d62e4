//! Turning what the supervisor asks of a member into an assignment and a brief, for the engine to open.

use super::{crew_of, reports};
use crate::{
    base::{Oid, RepoPath, Result, Snapshot, Timestamp},
    engine::{Context, checkout, dispatch},
    gate::write::ScopeMatcher,
    kernel::{CheckoutId, Fact, Input, Phase, ReportFile},
    ledger::Draft,
    parse,
    protocol::crew::{Change, Member, MemberSpec, Round},
    view::brief::crew::MemberBrief,
};

pub const ROUTES: &str = "routes.md";

/// What the supervisor asks of a round.
#[derive(Default)]
pub struct NewRound {
    pub words: Vec<u8>,
    pub report: ReportFile,
    /// The files that all this came from, or goes to, where they lie in the worktree.
    pub exempt_files: Vec<RepoPath>,
    pub inputs: Vec<Input>,
    pub routes: Option<Vec<u8>>,
    pub schema: Option<Vec<u8>>,
    pub review: Option<(Oid, Oid)>,
}

impl NewRound {
    /// Opens it for a member, new or not, whose checkout is as `start` has it.
    pub fn open(self, context: &Context, draft: &mut Draft, spec: &MemberSpec, start: Snapshot) -> Result<()> {
        let (state, crew) = (&context.state, crew_of(context)?);
        let member = crew.member(&spec.name).ok();
        let replaced = spec.replaces.as_ref().filter(|_| member.is_none()).map(|old| crew.member(old)).transpose()?;
        let turn = state.new_turn(&crew.assign(spec, &Round::default()), Timestamp::now());

        let mut inputs = self.inputs;
        if let Some(bytes) = self.routes {
            inputs.push(Input::stored("team's routes", &draft.attach(turn.id.file(ROUTES), bytes)));
        }
        let schema = match self.schema {
            Some(bytes) => Some(draft.attach(turn.id.file("schema.json"), bytes)),
            None => member.and_then(|member| member.round.schema.clone()),
        };
        if let Some(file) = &schema {
            inputs.push(Input::stored("schema of your report", file));
        }
        let previous = member.or(replaced.filter(|old| old.spec.checkout() == spec.checkout()));
        let round = Round {
            turn: turn.id.number,
            report: self.report,
            inputs: inputs.iter().map(|input| input.artifact.clone()).collect(),
            corrections: Vec::new(),
            unfinished: previous.map(|last| unfinished(context, last, &start)).transpose()?.unwrap_or_default(),
            schema,
            review: self.review,
        };
        let brief = draft.attach(turn.id.file("asked.md"), self.words.clone());
        let (name, exempt_files) = (spec.name.clone(), self.exempt_files);
        draft.record(Fact::of(Change::Briefed { name, round: Box::new(round.clone()), brief, exempt_files }));

        let worktree = match &spec.isolation {
            Some(linked) => checkout::open_linked(context, linked)?,
            None => checkout::open(context, &CheckoutId::Main)?,
        };
        let left_behind = match replaced {
            Some(old) => checkout::unmerged(context, state.checkout(&old.spec.checkout())?)?,
            None => None,
        };
        let write_brief = |new: dispatch::NewTurn<'_>| {
            let brief = MemberBrief {
                delegation: state,
                spec,
                round: &round,
                task: spec.task.as_ref().map(|id| crew.task(id)).transpose()?,
                is_first: member.is_none(),
                left_behind: left_behind.map(|work| work.to_string()),
                ticket: state.ticket(new.turn.id),
                words: &parse::decode(&self.words),
                worktree: worktree.root()?,
                frame: &context.frame()?.dir(),
                report: &reports::file_of(context, &round, new.turn.id)?,
                inputs: &inputs,
                package: new.package,
                question: new.question,
                findings: new.findings,
            };
            Ok(brief.to_string())
        };
        dispatch::open_turn(context, draft, turn, &crew.assign(spec, &round), start, write_brief).map(drop)
    }
}

/// What a member had changed when its last round was lost, or has changed so far in an open one.
fn unfinished(context: &Context, member: &Member, now: &Snapshot) -> Result<Vec<RepoPath>> {
    let Some(turn) = context.state.turn(member.round.turn).filter(|_| member.spec.writes()) else {
        return Ok(Vec::new());
    };
    let left = match &turn.phase {
        Phase::Lost { left, .. } => left,
        Phase::Open => now,
        _ => return Ok(Vec::new()),
    };
    let mut scope = ScopeMatcher::new(&member.spec.scope)?;
    let mut paths: Vec<RepoPath> =
        context.repo.changes(turn.start.tree, left.tree)?.into_iter().map(|it| it.path).collect();
    paths.retain(|path| scope.allows(path));
    paths.extend(member.round.unfinished.clone());
    Ok(paths)
}
