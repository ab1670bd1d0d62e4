//! Records a judgement, and carries it out.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{
    dispatch,
    plan::{self, validate::DialectOptions},
    respond,
};
use crate::{
    base::{Decision, DelegationId, Error, FindingId, MemberName, Name, Result, StoryId, ViolationId, text},
    engine::{
        self, Context, Target, Writing, frame,
        lanes::Lanes,
        rule::{self, Consequences},
    },
    git::Repo,
    input::{self, Reason},
    kernel::{Authority, RulingRequest},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The judgement
    decision: Decision,
    /// With `park`: the findings
    #[arg(value_name = "FINDING", required_if_eq("decision", "park"))]
    findings: Vec<FindingId>,
    /// Why; it goes into the ledger
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Reason,
    /// Who made the decision
    #[arg(long, value_name = "WHO", default_value = "supervisor")]
    by: Authority,
    /// With `widen`: a path that writers may change too
    #[arg(long, value_name = "PATHSPEC", required_if_eq("decision", "widen"))]
    allow: Vec<String>,
    /// With `widen`, in a crew: whose scope
    #[arg(long, value_name = "NAME")]
    member: Option<MemberName>,
    /// With `revert`: the open violation. With `accept`: any violation, from any clone and at any time
    #[arg(long, value_name = "ID")]
    violation: Option<ViolationId>,
    /// With `adopt`: the host's id for the child
    #[arg(long, value_name = "ID", required_if_eq("decision", "adopt"))]
    session: Option<Name>,
    /// With `amend`: the corrected plan
    #[arg(long, value_name = "FILE", required_if_eq("decision", "amend"))]
    plan: Option<PathBuf>,
    /// In a plan run with lanes: the task that it is about
    #[arg(long, value_name = "ID", required_if_eq_any([("decision", "defer"), ("decision", "resume"), ("decision", "drop")]))]
    task: Option<String>,
    /// With `resume`: an answer for the task's roles
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    #[command(flatten)]
    dialect_options: DialectOptions,
    #[command(flatten)]
    writing: Writing,
}

/// A ruling that is on record, and what it did.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ruled {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub decision: Decision,
    pub by: Authority,
    #[serde(flatten)]
    pub result: Consequences,
    #[serde(flatten)]
    pub reissue: Option<dispatch::Dispatch>,
    pub revision: u64,
}

impl Request {
    fn ruling(&self, repo: &Repo) -> Result<RulingRequest> {
        if let Some(session) = &self.session {
            input::screen("--session", session.as_ref())?;
        }
        Ok(RulingRequest {
            violation: self.violation.clone(),
            allow: self.allow.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<_>>()?,
            member: self.member.clone(),
            session: self.session.clone(),
            findings: self.findings.clone(),
            task: self.task.clone(),
            ..RulingRequest::new(self.decision, self.by, self.reason.screened()?)
        })
    }

    fn check_flags(&self) -> Result<()> {
        let plan_flag = self.dialect_options.any_given();
        let flags: [(&str, bool, &[Decision]); 8] = [
            ("--context", self.context.is_some(), &[Decision::Resume]),
            ("--member", self.member.is_some(), &[Decision::Widen]),
            ("--allow", !self.allow.is_empty(), &[Decision::Widen]),
            ("--violation", self.violation.is_some(), &[Decision::Accept, Decision::Revert]),
            ("--session", self.session.is_some(), &[Decision::Adopt]),
            ("--plan", self.plan.is_some(), &[Decision::Amend]),
            (plan_flag.unwrap_or_default(), plan_flag.is_some(), &[Decision::Amend]),
            ("a finding", !self.findings.is_empty(), &[Decision::Park]),
        ];
        for (flag, is_given, decisions) in flags {
            if is_given && !decisions.contains(&self.decision) {
                let detail = format!("{flag} goes with `rule {}`, not `rule {}`", decisions[0], self.decision);
                return Err(Error::usage(detail).hint("Leave it out."));
            }
        }
        Ok(())
    }
}

pub fn run(request: &Request) -> Result<Reply<Ruled>> {
    let &Request { decision, by, ref writing, ref violation, .. } = request;
    request.check_flags()?;
    let repo = Repo::discover()?;
    let ruling = request.ruling(&repo)?;
    let owner = violation.as_ref().map(|id| Target::named(id.delegation()));
    respond(Context::open(repo, owner.as_ref().unwrap_or(&writing.target), None)?, |context| {
        if let Some(task) = &ruling.task
            && context.state.plan().is_none_or(|run| run.task_named(task).is_none())
        {
            let detail = format!("{} has no task `{}`", context.state.story, text::one_line(task, 40));
            return Err(Error::usage(detail).hint("--task is for a plan run, and `status` lists its tasks."));
        }
        let checkout = context.state.checkout_to_rule_on(ruling.task.as_deref()).unwrap_or_default();
        let ambiguous = context.state.ambiguity(&checkout).ok().map(|(_, turn)| turn.id.number);
        let result = match &request.plan {
            Some(file) => engine::record(context, writing, |context, draft| {
                Ok(plan::rulings::amend(context, draft, file, &request.dialect_options)?.record(draft, &ruling))
            })?,
            None => make(context, writing, &ruling, request.context.as_deref())?,
        };
        if decision.needs_owner() && by != Authority::Owner {
            let advice =
                "is the owner's decision, and is recorded as the supervisor's. Pass --by owner if it was theirs.";
            context.warn(format!("`{decision}` {advice}"));
        }
        let state = &context.state;
        let reissued = ambiguous.and_then(|number| state.turn(number)).filter(|_| decision == Decision::Reissue);
        reissued.iter().for_each(|turn| frame::note_handed_out(context, turn.id));
        let reissue = reissued.map(|turn| dispatch::Dispatch::of(context, turn, true)).transpose()?;
        let (delegation_id, story_id) = (state.id.clone(), state.story.clone());
        Ok(Ruled { delegation_id, story_id, decision, by, result, reissue, revision: state.revision })
    })
}

/// Carries a ruling out, with the look at files that some of a plan run's need and a protocol cannot take.
pub(super) fn make(
    context: &mut Context,
    writing: &Writing,
    ruling: &RulingRequest,
    answer: Option<&Path>,
) -> Result<Consequences> {
    if ruling.decision == Decision::Revert {
        return engine::record_locked(context, writing, |context, draft, lock| {
            Ok(rule::revert(context, lock, ruling)?.record(draft, ruling))
        });
    }
    let consequences = engine::record(context, writing, |context, draft| {
        let answer = answer.map(|file| plan::rulings::attach_answer(context, draft, file)).transpose()?;
        let decided = rule::decide(context, draft, &RulingRequest { context: answer, ..ruling.clone() })?;
        if ruling.decision == Decision::Park {
            plan::rulings::check_before_completing(context, draft)?;
        }
        Ok(decided.record(draft, ruling))
    })?;
    if matches!(ruling.decision, Decision::Defer | Decision::Drop) {
        Lanes::of(context)?.remove_closed(context)?;
    }
    Ok(consequences)
}
