//! Records a judgement, and carries it out.

mod accept;
mod crew;
mod plan;
mod revert;

use std::path::PathBuf;

use serde::Serialize;

use super::{
    Reply, Target, Writing, dispatch,
    input::Reason,
    plan::{start::own_pathspec, validate::Reading},
    selected::Selected,
};
use crate::{
    base::{Error, RepoPath, Result, Token},
    gate::{Record, write::Scope},
    git::Repo,
    ledger::Draft,
    protocol::{
        Authority, Coverage, Decision, DelegationId, Effects, Fact, Matter, MemberName, Name, Petition, Role, Ruling,
        StoryId, ViolationId, plan::FindingId,
    },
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
    reading: Reading,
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
    #[serde(flatten)]
    pub reissue: Option<dispatch::Summons>,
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
    /// What is recorded or stored before it.
    draft: Draft,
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

impl Request {
    fn check_flags(&self) -> Result<()> {
        let flags: [(&str, bool, &[Decision]); 6] = [
            ("--member", self.member.is_some(), &[Decision::Widen]),
            ("--allow", !self.allow.is_empty(), &[Decision::Widen]),
            ("--violation", self.violation.is_some(), &[Decision::Accept, Decision::Revert]),
            ("--session", self.session.is_some(), &[Decision::Adopt]),
            ("--plan", self.plan.is_some(), &[Decision::Amend]),
            ("a finding", !self.findings.is_empty(), &[Decision::Park]),
        ];
        match flags.into_iter().find(|(_, is_given, owners)| *is_given && !owners.contains(&self.decision)) {
            Some((flag, _, owners)) => {
                let detail = format!("{flag} goes with `rule {}`, not `rule {}`", owners[0], self.decision);
                Err(Error::usage(detail).hint("Leave it out."))
            }
            None => Ok(()),
        }
    }
}

pub fn run(request: &Request) -> Result<Reply<Ruled>> {
    let &Request { decision, by, ref writing, ref violation, .. } = request;
    request.check_flags()?;
    let reason = request.reason.screened()?;
    let repo = Repo::discover()?;
    let allow = request.allow.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<Vec<_>>>()?;
    let owner = violation.as_ref().map(|id| Target::named(id.delegation()));

    let record = |Decided { mut draft, effects, facts, result }: Decided| {
        effects.baseline.iter().for_each(|baseline| draft.pins.snapshot(baseline));
        let result = Consequences { violation_id: effects.violation.clone(), ..result };
        draft.record(Fact::Ruled(Box::new(Ruling { decision, by, reason: reason.clone(), effects })));
        facts.into_iter().for_each(|fact| draft.record(fact));
        (draft, result)
    };
    Selected::open(repo, owner.as_ref().unwrap_or(&writing.target), None)?.run(|selected| {
        let result = match decision {
            // A revert changes files, so it cannot be decided ahead of the lock.
            Decision::Revert => {
                selected.write_locked(writing, |it, lock| revert::revert(it, lock, violation.as_ref()).map(record))?
            }
            _ => selected.write(writing, |it| decide(it, request, &reason, &allow).map(record))?,
        };
        if decision.needs_owner() && by != Authority::Owner {
            let advice =
                "is the owner's decision, and is recorded as the supervisor's. Pass --by owner if it was theirs.";
            selected.warn([format!("`{decision}` {advice}")]);
        }
        let state = &selected.state;
        let reissued = state.open_turns().next().filter(|_| decision == Decision::Reissue);
        let reissue = reissued.map(|turn| dispatch::Summons::of(selected, turn, true)).transpose()?;
        let (delegation_id, story_id) = (state.id.clone(), state.story.clone());
        Ok(Ruled { delegation_id, story_id, decision, by, result, reissue, revision: state.revision })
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
        Decision::Retry if state.contested.is_some() => selected.take_lease().map(Decided::from),
        Decision::Retry => state.retry().map(Decided::from),
        Decision::Accept => accept::current(selected),
        Decision::Widen if state.crew().is_some() => crew::widen(selected, request.member.as_ref(), allow),
        Decision::Widen => widen(selected, allow),
        Decision::Adopt => plan::adopt(selected, request.session.as_ref()),
        Decision::Reissue => plan::reissue(selected),
        decision => {
            // Only ending the run may leave a violation as it is.
            if let Some(block) = state.block().filter(|it| it.cause.violation.is_some() && decision != Decision::Block)
            {
                return Err(selected.refusal(&block.cause));
            }
            let mut draft = Draft::default();
            let edition =
                request.plan.as_deref().map(|file| plan::amendment(selected, file, &request.reading, &mut draft));
            let findings = request.findings.clone();
            let petition = Petition { decision, reason: reason.into(), findings, edition: edition.transpose()? };
            let (mut effects, facts) = state.protocol().rule(state, &petition)?;
            let own = request.plan.as_deref().and_then(|file| own_pathspec(&selected.repo, file));
            effects.free.extend(own.filter(|spec| !state.policy.free.contains(spec)));
            if decision == Decision::Block {
                selected.charge_open_turns(&mut draft);
            }
            plan::look_before_completing(selected, decision, &mut draft)?;
            Ok(Decided { draft, effects, facts, ..Decided::default() })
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
        let paths = Record::load(selected.ledger()?, state, violation)?.paths;
        if violation.charge.scope_only && paths.iter().all(|path| scope.allows(path)) {
            let is_open = state.turn(violation.turn.number).is_some_and(|turn| turn.is_open());
            effects.clears = Some(block.seq);
            effects.violation = Some(violation.charge.id.clone());
            effects.excuses = is_open.then_some(violation.turn.number);
            effects.baseline = Some(violation.to.clone()).filter(|to| selected.repo.has(to.id));
        }
    }
    Ok(effects.into())
}
