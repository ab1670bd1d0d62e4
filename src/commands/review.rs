//! Starts a review of only what is not yet covered, and opens its evaluator's turn. `validate` ends it.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::json;

use super::{
    branch_range::default_base,
    dispatch::{self, Dispatched},
    prepare::take_over,
    start::{CheckOptions, NewDelegation, Options},
};
use crate::{
    base::{DelegationId, Error, Next, Oid, RepoPath, Result, Role, StoryId, random, text},
    engine::Target,
    git::Repo,
    input,
    kernel::{Delegation, Fact, ResolvedRole, StoredChange, Witness},
    ledger::{Draft, Ledger, Place},
    parse::data,
    policy::Policy,
    protocol::team::{
        Profile, Remainder, Shape, Team, Topology, Trigger,
        resolution::{self, Schema},
    },
    review::{
        self, CommitRange, RangeChanges, RangeCoverage, Requirements,
        base::{self, ExistingRange},
        remainder::{self, ApprovedVersion, Left},
    },
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// `BASE..HEAD`; `BASE` alone means `BASE..HEAD` [default: all that this branch adds]
    #[arg(value_name = "RANGE")]
    range: Option<String>,
    /// The story whose spec and contract the reviewer gets [default: the branch's latest]
    #[arg(long)]
    story: Option<StoryId>,
    #[command(flatten)]
    checks: CheckOptions,
    /// The supervisor's own session, which the reviewer may not have
    #[arg(long, value_name = "SESSION")]
    supervisor: Option<String>,
    /// Review in a new linked worktree, as a range that is not checked out needs
    #[arg(long)]
    worktree: bool,
    /// Take the lease in this clone alone, without asking the remote
    #[arg(long)]
    offline: bool,
}

/// The review that has begun, unless nothing is left to review.
#[derive(Serialize)]
pub struct Reviewing {
    #[serde(flatten)]
    pub dispatched: Option<Dispatched>,
    /// Those in the reviewer's diff.
    pub paths: BTreeSet<RepoPath>,
}

pub fn run(request: &Request) -> Result<Reply<Reviewing>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let Some(given) = request.range.clone().or(default_base(&repo)?) else {
        return Err(Error::usage("this branch has no base to compare with").hint("Give a range, such as HEAD~1..HEAD."));
    };
    let (base_tip, head) = base::ends(&repo, &given, "RANGE")?;
    if repo.is_ancestor(head, base_tip)? {
        return Ok(nothing_left(Next::none(format!("{given} holds no commit."))));
    }
    let range = base::range(&repo, &given, "RANGE")?;
    let changes = RangeChanges::between(&repo, base_tip, head)?;
    let required = Requirements::new(&repo, Policy::at(&repo, base_tip)?, changes)?;
    let covered = review::coverage(ledger, &repo.walk(&[head], &[base_tip])?, &required)?;
    let earlier = request.earlier_delegation(ledger, range)?;
    let tips = former_tips(&repo, &covered, earlier.as_ref())?;
    let Some(left) = remainder::left(ledger, range, (&covered, &required), &tips)? else {
        return Ok(nothing_left(what_else(&repo, &covered, &required)?));
    };

    let paths = left.paths.clone();
    let (id, warnings) = match request.unfinished_review(ledger, range)? {
        Some(id) => (id, Vec::new()),
        None => request.start(repo.reopen()?, &given, range, left, earlier)?,
    };
    let Reply { body, next, position, warnings: more } = dispatch::next_turn(Target::named(id))?;
    Ok(Reply { body: Reviewing { dispatched: Some(body), paths }, next, position, warnings: [warnings, more].concat() })
}

fn nothing_left(next: Next) -> Reply<Reviewing> {
    Reply { next: Some(next), ..Reply::plain(Reviewing { dispatched: None, paths: BTreeSet::new() }) }
}

/// What `verify` will still ask for, that no reviewer can give.
fn what_else(repo: &Repo, covered: &RangeCoverage, required: &Requirements) -> Result<Next> {
    let approvals = covered.commits.iter().filter_map(|commit| commit.relied_on());
    if let Some((head, check)) = approvals.filter_map(|(_, it)| Some((it.review.head, it.unmet_checks.first()?))).next()
    {
        let line = Witness::line(None, None, check);
        return Ok(Next::none(format!(
            "`{check}` has not passed on {}. With that checked out, run `{line}`.",
            head.short()
        )));
    }
    let paths = required.lacking_a_person(repo, &covered.commits)?;
    Ok(Next::none(match paths.is_empty() {
        true => "Every commit is covered.".into(),
        false => format!(
            "The policy also asks for a person. Ask the owner: do you approve the change to {}?",
            text::list(&paths)
        ),
    }))
}

/// The commits at which an earlier version of this branch may have been approved.
fn former_tips(repo: &Repo, covered: &RangeCoverage, earlier: Option<&Delegation>) -> Result<Vec<Oid>> {
    const RECENT: usize = 100;
    let mut tips = repo.former_tips(&repo.symbolic_ref("HEAD")?.unwrap_or("HEAD".into()), RECENT);
    tips.extend(covered.commits.iter().map(|it| it.commit));
    tips.extend(earlier.map(|state| state.main.baseline.head));
    Ok(tips)
}

impl Request {
    /// A repeat of this command prints the same prompt again.
    fn unfinished_review(&self, ledger: Ledger<'_>, range: ExistingRange) -> Result<Option<DelegationId>> {
        let open = if self.worktree { ledger.leases()? } else { Vec::from_iter(ledger.open_here()?) };
        for state in open.iter().filter_map(|place| ledger.state(place).ok()) {
            let whole_from = state.team().and_then(|team| team.remainder.as_ref()).map(|it| it.whole_from);
            let is_in_this_clone = ledger.repo.clone_id().as_ref() == Some(&state.binding.clone_id);
            if is_in_this_clone && (whole_from, state.main.baseline.head) == (Some(range.merge_base), range.head) {
                return Ok(Some(state.id));
            }
        }
        Ok(None)
    }

    /// The story's latest delegation, or else the latest behind the range or on this branch.
    fn earlier_delegation(&self, ledger: Ledger<'_>, range: ExistingRange) -> Result<Option<Delegation>> {
        if let Some(story) = &self.story {
            let states: Result<Vec<_>> = ledger.of_story(story)?.iter().map(|place| ledger.state(place)).collect();
            return Ok(states?.into_iter().max_by_key(|state| state.started_at));
        }
        if let Some(place) = (CommitRange { from: range.merge_base, to: range.head }).delegation(ledger)? {
            return ledger.state(&place).map(Some);
        }
        let (branch, latest) = (ledger.repo.symbolic_ref("HEAD")?, ledger.latest_here()?);
        let latest = latest.map(|place| ledger.state(&place)).transpose()?;
        let is_merged =
            |state: &Delegation| ledger.repo.is_ancestor(state.main.baseline.head, range.base_tip).unwrap_or(true);
        Ok(latest.filter(|state| state.main.baseline.branch == branch && !is_merged(state)))
    }

    fn story(&self, repo: &Repo, earlier: Option<&Delegation>) -> Result<StoryId> {
        let branch = repo.symbolic_ref("HEAD")?.and_then(|name| name.strip_prefix("refs/heads/")?.parse().ok());
        let story = self.story.clone().or(earlier.map(|state| state.story.clone())).or(branch);
        let story =
            story.map_or_else(|| format!("review-{}", repo.head()?.short()).parse().map_err(Error::usage), Ok)?;
        input::screen("the story's name", story.as_ref()).map(|()| story)
    }

    /// Returns the new delegation, and the warnings of its start.
    fn start(
        &self,
        here: Repo,
        given: &str,
        range: ExistingRange,
        left: Left,
        earlier: Option<Delegation>,
    ) -> Result<(DelegationId, Vec<String>)> {
        let (id, story) = (DelegationId::from_random(random()?), self.story(&here, earlier.as_ref())?);
        let unclaimed = resolution::unclaimed_role(&id, Role::Evaluator);
        // The model that the owner chose for this story's evaluator goes on reviewing it.
        let inherited = earlier.as_ref().and_then(|state| state.resolved_role(Role::Evaluator)).cloned();
        let evaluator =
            ResolvedRole { role_instance_id: unclaimed.role_instance_id.clone(), ..inherited.unwrap_or(unclaimed) };
        let document =
            json!({"schema": Schema::V1, "presetId": null, "delegationId": id, "storyId": story, "roles": [evaluator]});

        let base = given.split("..").next().filter(|name| !name.is_empty()).unwrap_or("HEAD").to_owned();
        let options =
            Options::plain(Some(base), self.checks.clone(), self.supervisor.clone(), self.worktree, self.offline);
        let range_left = Some(ExistingRange { merge_base: left.from, ..range });
        let new = NewDelegation {
            id: id.clone(),
            story,
            predecessor: None,
            range: range_left,
            free: Vec::new(),
            credentials: Vec::new(),
        };
        let started = options.start(here, new, |repo, _, draft| {
            let builds_on = left.approved_version.map(|version| store(repo, draft, version)).transpose()?;
            let mut team = Team {
                shape: Shape {
                    trigger: Trigger::HostGuided,
                    topology: Topology::DeltaTeam,
                    quality_profile: Profile::Verified,
                },
                stages: vec![Role::Evaluator],
                spec: None,
                references: Vec::new(),
                resolution: draft.attach("inputs/resolution.json", data::pretty(&document)),
                predecessor: None,
                remainder: Some(Remainder { whole_from: range.merge_base, builds_on, reviewers: left.reviewers }),
            };
            if let Some(from) = &earlier {
                take_over_story(&mut team, from, repo, range.head, draft)?;
            }
            Ok((Box::new(team), vec![Fact::RoleResolved(evaluator)]))
        })?;
        Ok((id, started.warnings))
    }
}

/// Keeps the earlier version's fingerprint with the new delegation, and its replay from gc.
fn store(
    repo: &Repo,
    draft: &mut Draft,
    ApprovedVersion { review, change, replayed }: ApprovedVersion,
) -> Result<(Oid, StoredChange)> {
    let bytes = Ledger::open(repo)?.artifact(&review.history.place, &change.fingerprint)?;
    draft.pins.commit(replayed);
    Ok((replayed, StoredChange { fingerprint: draft.attach("inputs/earlier/fingerprint.json", bytes), ..change }))
}

/// A team's spec, contract and last evaluation. A plan is its run's spec.
fn take_over_story(team: &mut Team, from: &Delegation, repo: &Repo, head: Oid, draft: &mut Draft) -> Result<()> {
    if let Some(old) = from.team() {
        return take_over(team, old, from, repo, head, draft);
    }
    if let Some(run) = from.plan() {
        team.spec = Some(
            draft.attach("inputs/spec.md", Ledger::open(repo)?.artifact(&Place::of(from), &run.stored_plan.file)?),
        );
    }
    Ok(())
}
