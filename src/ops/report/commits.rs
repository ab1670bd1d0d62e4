//! Which commits a report accounts for, and how each is reviewed.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    base::{Error, Oid, Result, Token, text},
    gate::{
        base,
        coverage::{self, Covered},
    },
    git::Repo,
    ledger::{Key, Ledger, Place},
    protocol::{Base, Delegation},
    view::report::{CommitRow, Commits},
};

/// `from..to`
#[derive(Clone, Copy)]
pub struct Extent {
    from: Oid,
    to: Oid,
}

impl Extent {
    pub fn given(repo: &Repo, range: &str) -> Result<Self> {
        let (from, to) = base::ends(repo, range, "--range")?;
        Ok(Self { from: repo.merge_base(from, to)?.unwrap_or(from), to })
    }

    /// The branch as it is now, since a commit that was added after the review is what a reader must hear of.
    pub fn of_branch(ledger: Ledger<'_>, state: &Delegation) -> Result<Self> {
        let (repo, worktree) = (ledger.repo, &state.binding.worktree_id);
        let is_latest = ledger.latest_in(worktree)?.is_some_and(|latest| latest.id == state.id);
        let tip = match (&state.baseline.branch, &state.binding.base) {
            // Work on the default branch has no end of its own once another delegation has followed it.
            (Some(_), Base::Commit(_)) if !is_latest => None,
            (Some(branch), _) => repo.branch_tips(branch).next(),
            (None, _) if is_latest && repo.worktree_id().as_ref() == Some(worktree) => repo.tip("HEAD")?,
            (None, _) => None,
        };
        Self::up_to(repo, state, tip.unwrap_or(state.baseline.head))
    }

    /// From where `to` leaves the base now, or where it did if it has been merged.
    fn up_to(repo: &Repo, state: &Delegation, to: Oid) -> Result<Self> {
        let base = match &state.binding.base {
            Base::Ref(name) if repo.has(to) => repo.branch_tips(name).collect(),
            _ => Vec::new(),
        };
        let mut from = None;
        for tip in base {
            // Of a local base and its remote copy, either may lag.
            let Some(fork) = repo.merge_base(tip, to)?.filter(|fork| *fork != to) else { continue };
            if from.map_or(Ok(true), |from| repo.is_ancestor(from, fork))? {
                from = Some(fork);
            }
        }
        Ok(Self { from: from.unwrap_or(state.binding.merge_base), to })
    }

    /// The delegation that wrote or reviewed the newest of these commits, however they were squashed or rebased.
    pub fn delegation(self, ledger: Ledger<'_>) -> Result<Option<Place>> {
        let commits = ledger.repo.walk(&[self.to], &[self.from])?;
        if let Some((_, state)) = newest_on_record(ledger, commits.iter().rev())? {
            return Ok(Some(Place::of(&state)));
        }
        let covers = coverage::survey(ledger, &commits, &[])?.commits.into_iter().rev().find_map(|it| it.cover);
        Ok(covers.map(|(_, approval)| approval.opinion.case.place.clone()))
    }

    /// The delegation whose work is checked out, for a clone that never held it.
    pub fn at_head(ledger: Ledger<'_>) -> Result<Option<(Place, Self)>> {
        const RECENT: usize = 100;
        let repo = ledger.repo;
        let Some(head) = repo.tip("HEAD")? else { return Ok(None) };
        let Some((commit, state)) = newest_on_record(ledger, &repo.latest_commits(head, RECENT)?)? else {
            return Ok(None);
        };
        let extent = Self::up_to(repo, &state, head)?;
        // A branch that merely began after some delegation's work was merged is not that delegation's.
        Ok((!repo.is_ancestor(commit, extent.from)?).then(|| (Place::of(&state), extent)))
    }

    /// The second value says which delegations could not be asked.
    pub fn account(self, ledger: Ledger<'_>, state: &Delegation) -> Result<(Commits, Vec<Error>)> {
        let (repo, Self { from, to }) = (ledger.repo, self);
        let written = state.turns.iter().flat_map(|turn| turn.commits().into_iter().map(|id| (id, turn.id.number)));
        let written = Vec::from_iter(written);
        let (covered, unreadable, gap) = match self.survey(ledger) {
            Ok(survey) => (survey.commits, survey.unreadable, None),
            Err(lack) if lack.token == Token::HistoryIncomplete => {
                let named = written.iter().map(|&(commit, _)| Covered { commit, cover: None, doubt: None });
                let gap = format!(
                    "What the review covers is unknown here, because {lack}. Fetch it, or name the commits that stand \
                     for it with `--range`."
                );
                (named.collect(), Vec::new(), Some(gap))
            }
            Err(other) => return Err(other),
        };
        let written = BTreeMap::from_iter(written);
        let row = |Covered { commit: id, cover, doubt }| CommitRow {
            id,
            subject: repo.header(id).ok().map(|it| text::one_line(it.message.lines().next().unwrap_or_default(), 200)),
            coverage: cover.as_ref().map(|(coverage, _)| *coverage),
            why: doubt.filter(|_| cover.is_none()),
            reviewed_in: cover.map(|(_, approval)| approval.opinion.case.place.id.clone()),
            turn: written.get(&id).copied(),
        };
        Ok((Commits { from, to, list: covered.into_iter().map(row).collect(), gap }, unreadable))
    }

    fn survey(self, ledger: Ledger<'_>) -> Result<coverage::Survey> {
        let (repo, lack) = (ledger.repo, |what: String| Err(Error::new(Token::HistoryIncomplete, what)));
        let missing: Vec<_> = BTreeSet::from([self.from, self.to]).into_iter().filter(|id| !repo.has(*id)).collect();
        if !missing.is_empty() {
            return lack(format!("commit {} is missing from this clone", text::list(missing.iter().map(Oid::short))));
        }
        let commits = repo.walk(&[self.to], &[self.from])?;
        match commits.iter().find(|commit| repo.is_cut_at(**commit)) {
            Some(cut) => lack(format!("the history before {} is missing from this shallow clone", cut.short())),
            None => coverage::survey(ledger, &commits, &[]),
        }
    }
}

/// The first of `commits` that a role wrote or reviewed, and the latest delegation in which one did.
fn newest_on_record<'a>(
    ledger: Ledger<'_>,
    commits: impl IntoIterator<Item = &'a Oid>,
) -> Result<Option<(Oid, Delegation)>> {
    for &commit in commits {
        let states: Result<Vec<_>> = ledger.lookup(Key::Commit(commit))?.iter().map(|it| ledger.state(it)).collect();
        if let Some(state) = states?.into_iter().max_by_key(|state| state.started_at) {
            return Ok(Some((commit, state)));
        }
    }
    Ok(None)
}
