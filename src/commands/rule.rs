//! Records a judgement, and carries it out.

use std::path::PathBuf;

use serde::Serialize;

use super::{
    dispatch,
    plan::{self, validate::DialectOptions},
    respond,
};
use crate::{
    base::{Decision, DelegationId, Error, FindingId, MemberName, Name, Result, StoryId, ViolationId},
    engine::{
        self, Context, Target, Writing,
        rule::{self, Consequences, Decided},
    },
    git::Repo,
    input::{self, Reason},
    kernel::{Authority, RulingRequest},
    ledger::Draft,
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
    /// With `accept`: this violation, from any clone and at any time
    #[arg(long, value_name = "ID")]
    violation: Option<ViolationId>,
    /// With `adopt`: the host's id for the child
    #[arg(long, value_name = "ID", required_if_eq("decision", "adopt"))]
    session: Option<Name>,
    /// With `amend`: the corrected plan
    #[arg(long, value_name = "FILE", required_if_eq("decision", "amend"))]
    plan: Option<PathBuf>,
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
            decision: self.decision,
            by: self.by,
            reason: self.reason.screened()?,
            violation: self.violation.clone(),
            allow: self.allow.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<_>>()?,
            member: self.member.clone(),
            session: self.session.clone(),
            findings: self.findings.clone(),
        })
    }

    fn check_flags(&self) -> Result<()> {
        let flags: [(&str, bool, &[Decision]); 6] = [
            ("--member", self.member.is_some(), &[Decision::Widen]),
            ("--allow", !self.allow.is_empty(), &[Decision::Widen]),
            ("--violation", self.violation.is_some(), &[Decision::Accept, Decision::Revert]),
            ("--session", self.session.is_some(), &[Decision::Adopt]),
            ("--plan", self.plan.is_some(), &[Decision::Amend]),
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
        let ambiguous = context.state.ambiguity().ok().map(|(_, turn)| turn.id.number);
        let result = if decision == Decision::Revert {
            engine::record_locked(context, writing, |context, draft, lock| {
                Ok(rule::revert(context, lock, violation.as_ref())?.record(draft, &ruling))
            })?
        } else {
            engine::record(context, writing, |context, draft| {
                Ok(decide(context, draft, request, &ruling)?.record(draft, &ruling))
            })?
        };
        if decision.needs_owner() && by != Authority::Owner {
            let advice =
                "is the owner's decision, and is recorded as the supervisor's. Pass --by owner if it was theirs.";
            context.warn(format!("`{decision}` {advice}"));
        }
        let state = &context.state;
        let reissued = ambiguous.and_then(|number| state.turn(number)).filter(|_| decision == Decision::Reissue);
        let reissue = reissued.map(|turn| dispatch::Dispatch::of(context, turn, true)).transpose()?;
        let (delegation_id, story_id) = (state.id.clone(), state.story.clone());
        Ok(Ruled { delegation_id, story_id, decision, by, result, reissue, revision: state.revision })
    })
}

/// Two rulings of a plan run need a look at files, which a protocol cannot take.
fn decide(context: &Context, draft: &mut Draft, request: &Request, ruling: &RulingRequest) -> Result<Decided> {
    if let Some(file) = &request.plan {
        return plan::rulings::amend(context, draft, file, &request.dialect_options);
    }
    let decided = rule::decide(context, draft, ruling)?;
    if ruling.decision == Decision::Park {
        plan::rulings::check_before_completing(context, draft)?;
    }
    Ok(decided)
}
