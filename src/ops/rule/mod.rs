//! Records a judgement, and carries it out.

mod accept;
mod revert;

use serde::Serialize;

use super::{Reply, Target, Writing, input::Reason, selected::Selected};
use crate::{
    base::{Error, RepoPath, Result, Token},
    gate::{Record, write::Scope},
    git::Repo,
    ledger::Draft,
    protocol::{
        Authority, Coverage, Decision, DelegationId, Effects, Fact, Matter, Role, Ruling, StoryId, ViolationId,
    },
};

#[derive(clap::Args)]
pub struct Request {
    decision: Decision,
    /// Why; it goes into the ledger
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Reason,
    /// Who made the decision
    #[arg(long, value_name = "WHO", default_value = "supervisor")]
    by: Authority,
    /// With `widen`: a path that the writer may change too
    #[arg(long, value_name = "PATHSPEC", required_if_eq("decision", "widen"))]
    allow: Vec<String>,
    /// With `accept`: this violation, from any clone and at any time
    #[arg(long, value_name = "ID")]
    violation: Option<ViolationId>,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ruled {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub decision: Decision,
    pub by: Authority,
    #[serde(flatten)]
    pub result: Consequences,
    pub revision: u64,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Consequences {
    pub violation_id: Option<ViolationId>,
    /// What was reverted, or taken in.
    pub paths: Vec<RepoPath>,
    /// Holds the files that a revert replaced.
    pub kept_ref: Option<String>,
    /// Reviews that must be done again.
    pub stale: Vec<Role>,
    /// How the verdict still covers the code.
    pub coverage: Option<Coverage>,
}

/// A ruling before it is recorded.
#[derive(Default)]
struct Decided {
    effects: Effects,
    /// What follows from it in the protocol.
    facts: Vec<Fact>,
    result: Consequences,
}

impl From<Effects> for Decided {
    fn from(effects: Effects) -> Self {
        Self { effects, ..Self::default() }
    }
}

pub fn run(request: &Request) -> Result<Reply<Ruled>> {
    let Request { decision, by, writing, .. } = request;
    for (flag, is_given, owner) in [
        ("--allow", !request.allow.is_empty(), Decision::Widen),
        ("--violation", request.violation.is_some(), Decision::Accept),
    ] {
        if is_given && *decision != owner && !(flag == "--violation" && *decision == Decision::Revert) {
            return Err(Error::usage(format!("{flag} goes with `rule {owner}`, not `rule {decision}`"))
                .hint(format!("Leave {flag} out.")));
        }
    }
    let reason = request.reason.screened()?;
    let repo = Repo::discover()?;
    let allow = request.allow.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<Vec<_>>>()?;
    let target = request
        .violation
        .as_ref()
        .map_or(writing.target.clone(), |id| Target { delegation: Some(id.delegation().to_string()), story: None });

    let record = |Decided { effects, facts, result }: Decided| {
        let mut draft = Draft::default();
        effects.baseline.iter().for_each(|baseline| draft.pins.snapshot(baseline));
        let result = Consequences { violation_id: effects.violation.clone(), ..result };
        draft.record(Fact::Ruled(Box::new(Ruling { decision: *decision, by: *by, reason: reason.clone(), effects })));
        facts.into_iter().for_each(|fact| draft.record(fact));
        (draft, result)
    };
    Selected::open(repo, &target, None)?.run(|selected| {
        let result = match decision {
            // A revert changes files, so it cannot be decided ahead of the lock.
            Decision::Revert => selected.write_locked(writing, |selected, lock| revert::revert(selected, lock, request.violation.as_ref()).map(record))?,
            _ => selected.write(writing, |selected| decide(selected, request, &reason, &allow).map(record))?,
        };
        if decision.needs_owner() && *by != Authority::Owner {
            selected.warn([format!("`{decision}` is the owner's decision, and is recorded as the supervisor's. Pass --by owner when the owner made it.")]);
        }
        let state = &selected.state;
        Ok(Ruled { delegation_id: state.id.clone(), story_id: state.story.clone(), decision: *decision, by: *by, result, revision: state.revision })
    })
}

fn decide(selected: &Selected, request: &Request, reason: &str, allow: &[String]) -> Result<Decided> {
    let state = &selected.state;
    if let Some(id) = &request.violation {
        return accept::violation(selected, id);
    }
    state.require_open()?;
    match request.decision {
        Decision::Note => Ok(Decided::default()),
        Decision::Retry => state.retry().map(Decided::from),
        Decision::Accept => accept::current(selected),
        Decision::Widen => widen(selected, allow),
        decision => {
            if let Some(block) = state.block().filter(|block| block.cause.violation.is_some()) {
                return Err(selected.refusal(&block.cause));
            }
            let (effects, facts) = state.protocol().rule(state, decision, reason)?;
            Ok(Decided { effects, facts, ..Decided::default() })
        }
    }
}

/// A wider scope clears a violation that now lies wholly inside it.
fn widen(selected: &Selected, allow: &[String]) -> Result<Decided> {
    let state = &selected.state;
    if state.policy.scope.is_empty() {
        return Err(Error::new(Token::NothingToRule, "the scope is the whole worktree already"));
    }
    let mut effects = Effects { allow: allow.to_vec(), ..Effects::default() };
    if let Ok(Matter::Violation(block, violation)) = state.matter() {
        let mut scope = Scope::new(&[&state.policy.scope[..], &[allow.to_vec()]].concat())?;
        if violation.charge.scope_only
            && Record::load(selected.ledger()?, state, violation)?.paths.iter().all(|path| scope.allows(path))
        {
            let is_open = state.turn(violation.turn.number).is_some_and(|turn| turn.is_open());
            effects.clears = Some(block.seq);
            effects.violation = Some(violation.charge.id.clone());
            effects.excuses = is_open.then_some(violation.turn.number);
            effects.baseline = Some(violation.to.clone()).filter(|to| selected.repo.has(to.id));
        }
    }
    Ok(effects.into())
}
