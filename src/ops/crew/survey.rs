//! Looking at the worktree that a member works in, before the set of running members changes.

use std::collections::BTreeSet;

use crate::{
    base::{Error, RepoPath, Result, Snapshot, Token, text},
    gate::write::{
        Scope,
        shared::{self, Allowance, Homecoming},
    },
    git::{Capture, Pathspecs, Repo},
    ledger::Draft,
    ops::selected::{Selected, sight},
    protocol::{
        Blocked, Phase, Standing, Turn,
        crew::{Isolation, Member},
    },
};

/// A worktree of the crew.
pub struct Site<'a> {
    shared: &'a Repo,
    isolated: Option<Repo>,
}

impl Site<'_> {
    pub fn repo(&self) -> &Repo {
        self.isolated.as_ref().unwrap_or(self.shared)
    }
}

/// The ledger is written through the shared worktree, which must sync what was stored through this one.
impl Drop for Site<'_> {
    fn drop(&mut self) {
        self.isolated.iter().for_each(|isolated| self.shared.adopt_new_objects(isolated));
    }
}

/// The worktree now, or the block that the draft records.
pub type Surveyed = Result<Capture, Box<Blocked>>;

impl Selected {
    pub(in crate::ops) fn site(&self, isolation: Option<&Isolation>) -> Result<Site<'_>> {
        self.frame()?;
        let open = |isolation: &Isolation| {
            let gone = || {
                Error::new(
                    Token::BaselineUnavailable,
                    format!("the worktree of the branch {} is gone", isolation.branch),
                )
                .hint("`crew dismiss` ends that member.")
            };
            self.repo.open_worktree(&isolation.worktree_id).ok_or_else(gone)
        };
        Ok(Site { shared: &self.repo, isolated: isolation.map(open).transpose()? })
    }

    pub(in crate::ops) fn require_no_violation(&self) -> Result<()> {
        self.state.require_open()?;
        self.state
            .block()
            .filter(|block| block.cause.violation.is_some())
            .map_or(Ok(()), |block| Err(self.refusal(&block.cause)))
    }

    pub(super) fn homecoming(&self, member: &Member) -> Result<Option<Homecoming>> {
        let collected = self
            .state
            .turns
            .iter()
            .rev()
            .filter(|turn| turn.intent.member.as_ref() == Some(&member.post.name))
            .find_map(Turn::publication);
        let (Some(isolation), Some(collected)) = (&member.post.isolation, collected) else { return Ok(None) };
        let (repo, Snapshot { head, tree, .. }) = (&self.repo, &collected.snapshot);
        let tip = repo.tip(&format!("refs/heads/{}", isolation.branch))?;
        let commit =
            [Some(*head), tip].into_iter().flatten().find(|commit| repo.tree_of(*commit).is_ok_and(|its| its == *tree));
        let files = repo
            .changes(repo.tree_of(isolation.start)?, *tree)?
            .into_iter()
            .map(|change| (change.path, change.new))
            .collect();
        Ok(Some(Homecoming { commit, files }))
    }

    /// Where an isolated member has work that the crew's branch lacks.
    pub(super) fn left_behind(&self, member: &Member) -> Result<Option<String>> {
        let Some(isolation) = &member.post.isolation else { return Ok(None) };
        let (name, branch) = (&member.post.name, &isolation.branch);
        if let Ok(site) = self.site(Some(isolation))
            && self.look_at(isolation)?.is_dirty()
        {
            return Ok(Some(format!("{name}'s work, uncommitted in {} on {branch}", site.repo().root()?.display())));
        }
        let Some(tip) = self.repo.tip(&format!("refs/heads/{branch}"))? else { return Ok(None) };
        Ok((!self.repo.is_ancestor(tip, self.repo.head()?)?).then(|| format!("{name}'s work on the branch {branch}")))
    }

    /// What a member had changed when its last round was lost, or has changed so far in an open one.
    pub(super) fn unfinished(&self, member: &Member, now: &Snapshot) -> Result<Vec<RepoPath>> {
        let Some(turn) = self.state.turn(member.round.turn).filter(|_| member.post.writes()) else {
            return Ok(Vec::new());
        };
        let left = match &turn.phase {
            Phase::Lost { left, .. } => left,
            Phase::Open if !turn.intent.isolated => now,
            _ => return Ok(Vec::new()),
        };
        let (mut scope, changes) = (Scope::new(&member.post.scope)?, self.repo.changes(turn.start.tree, left.tree)?);
        Ok(changes
            .into_iter()
            .map(|change| change.path)
            .filter(|path| scope.allows(path))
            .chain(member.round.unfinished.clone())
            .collect())
    }

    /// For the worktree of `isolated`, or else the shared one.
    pub(super) fn allowance<'a>(
        &self,
        isolated: Option<&Member>,
        papers: &'a BTreeSet<RepoPath>,
    ) -> Result<Allowance<'a>> {
        let crew = self.crew()?;
        let sharing =
            crew.running(&self.state).map(|(member, _)| member).filter(|member| member.post.isolation.is_none());
        let writers =
            isolated.map_or_else(|| sharing.filter(|member| member.post.writes()).collect(), |member| vec![member]);
        let homecomings =
            crew.members.iter().filter(|_| isolated.is_none()).filter_map(|member| self.homecoming(member).transpose());
        Ok(Allowance {
            scopes: writers.iter().map(|member| Scope::new(&member.post.scope)).collect::<Result<_>>()?,
            free: Pathspecs::new(&self.state.policy.free)?,
            homecomings: homecomings.collect::<Result<_>>()?,
            papers,
        })
    }

    /// Gates the worktree of `member`, or the shared one. `papers` are about to be recorded as such.
    pub(in crate::ops) fn survey(
        &self,
        member: Option<&Member>,
        papers: &[RepoPath],
        draft: &mut Draft,
    ) -> Result<Surveyed> {
        let (state, crew) = (&self.state, self.crew()?);
        let isolated = member.filter(|member| member.post.isolation.is_some());
        let own_turn = member.and_then(|member| member.open_turn(state));
        let from = match own_turn.filter(|_| isolated.is_some()) {
            None => &state.baseline,
            Some(turn) => {
                let accepted =
                    state.violations.iter().rfind(|it| it.turn == turn.id && it.standing == Standing::Accepted);
                accepted.map_or(&turn.start, |violation| &violation.to)
            }
        };
        let site = self.site(isolated.and_then(|member| member.post.isolation.as_ref()))?;
        let from = site.repo().recall(from)?;
        let now = site.repo().capture(&sight(&state.policy), Some(&from))?;
        let papers = crew.papers.iter().chain(papers).cloned().collect();
        let Some(offence) = shared::inspect(site.repo(), &mut self.allowance(isolated, &papers)?, &from, &now)? else {
            return Ok(Ok(now));
        };

        let there = |(other, _): &(&Member, &Turn)| {
            isolated.map_or(other.post.isolation.is_none(), |only| only.post.name == other.post.name)
        };
        let present: Vec<_> = crew.running(state).filter(there).collect();
        let members: Vec<_> = present.iter().map(|(member, _)| member.post.name.clone()).collect();
        let deeds = offence.deeds.join("; ");
        let Some(turn) = own_turn.or(present.first().map(|(_, turn)| *turn)) else {
            let detail = format!("while no member was at work there, somebody {deeds}");
            let blocked = Blocked {
                paths: offence.record.paths.into_iter().collect(),
                snapshot: Some(now.snapshot),
                ..Blocked::new(None, Token::UnattributedChange, detail)
            };
            self.block(draft, &blocked);
            return Ok(Err(Box::new(blocked)));
        };
        let names = members.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let detail = format!(
            "somebody {deeds}, outside every scope. Git cannot tell who; at work were: {}",
            text::one_line(&names, 2_000)
        );
        Ok(Err(Box::new(self.charge_as(draft, turn, &now.snapshot, offence, detail, members))))
    }
}
