//! Which review covers each commit of a range. It needs none of the commits that were reviewed.
//!
//! A review is of the change from one commit to another, so it covers a span of commits as a whole.
//! The first half of a reviewed branch is not covered.

mod origin;
mod reviews;
mod span;

use std::{
    collections::{HashMap, HashSet, hash_map::Entry as Slot},
    rc::Rc,
};

pub use origin::{Origin, Tracer};
pub use reviews::{Approval, Opinion};

use super::prints;
use crate::{
    base::{Error, Oid, Result},
    formats::balance::Balance,
    ledger::{Key, Ledger},
    protocol::Coverage,
};
use reviews::Archive;
use span::Graph;

pub struct Covered {
    pub commit: Oid,
    pub cover: Option<(Coverage, Rc<Approval>)>,
    /// Why a review of this very change does not count.
    pub doubt: Option<String>,
}

pub struct Survey {
    pub commits: Vec<Covered>,
    /// Delegations that may have had something to say.
    pub unreadable: Vec<Error>,
}

/// `commits` are a whole range, parents first. Of several approvals, one that has passed `checks` is preferred.
pub fn survey(ledger: Ledger<'_>, commits: &[Oid], checks: &[String]) -> Result<Survey> {
    let covered = commits.iter().map(|&commit| Covered { commit, cover: None, doubt: None }).collect();
    let mut search = Search { archive: Archive::new(ledger), graph: Graph::of(ledger.repo, commits)?, covered, checks };
    search.by_commit()?;
    if search.is_wanting() && ledger.has(Key::CHANGES)? {
        search.by_change()?;
    }
    search.clean_merges()?;
    Ok(Survey { commits: search.covered, unreadable: search.archive.unreadable })
}

struct Search<'a> {
    archive: Archive<'a>,
    graph: Graph,
    covered: Vec<Covered>,
    checks: &'a [String],
}

/// The lower, the better.
fn rank((coverage, approval): &(Coverage, Rc<Approval>)) -> (usize, Coverage) {
    (approval.unmet_checks.len(), *coverage)
}

impl Search<'_> {
    fn is_wanting(&self) -> bool {
        self.covered.iter().any(|it| it.cover.as_ref().is_none_or(|(_, approval)| !approval.unmet_checks.is_empty()))
    }

    /// `opinions` are all on the change that `span` makes. An approval that a later refusal has overruled is void.
    fn credit(
        &mut self,
        mut opinions: Vec<(Coverage, Opinion, Vec<Oid>)>,
        span: impl Fn(&Graph, &Opinion) -> Vec<usize>,
    ) -> Result<()> {
        opinions.sort_by_key(|(_, opinion, _)| std::cmp::Reverse((opinion.at, opinion.seq)));
        for (coverage, opinion, mut commits) in opinions {
            let (mut nodes, approves) = (span(&self.graph, &opinion), opinion.verdict.approves());
            nodes.retain(|node| !self.graph.is_boundary(*node));
            commits.extend(nodes.iter().map(|node| self.graph.ids[*node]));
            let weighed =
                self.archive.weigh(opinion, &commits, self.checks)?.map(|approval| (coverage, Rc::new(approval)));
            for node in nodes {
                let Covered { cover, doubt, .. } = &mut self.covered[node];
                match &weighed {
                    Ok(new) if cover.as_ref().is_none_or(|old| rank(new) < rank(old)) => *cover = Some(new.clone()),
                    Ok(_) => {}
                    Err(why) => _ = doubt.get_or_insert_with(|| why.clone()),
                }
            }
            if !approves {
                break;
            }
        }
        Ok(())
    }

    fn by_commit(&mut self) -> Result<()> {
        for end in (0..self.covered.len()).rev() {
            let head = self.graph.ids[end];
            let mut opinions = Vec::new();
            for opinion in self.archive.opinions(Key::Commit(head))?.into_iter().filter(|opinion| opinion.head == head)
            {
                // If the range begins inside the reviewed span, a writer of the earlier commits is still no reviewer.
                let earlier = match self.graph.place(opinion.review.merge_base) {
                    Some(_) => Some(Vec::new()),
                    None => self.archive.reviewed(&opinion)?.map(|reviewed| reviewed.commits),
                };
                opinions.extend(earlier.map(|commits| (Coverage::Exact, opinion, commits)));
            }
            self.credit(opinions, |graph, opinion| graph.span(graph.place(opinion.review.merge_base), end))?;
        }
        Ok(())
    }

    /// Every span's balance is the difference of two levels, so all can be looked up with one diff for each commit.
    fn by_change(&mut self) -> Result<()> {
        let (ledger, count) = (self.archive.ledger, self.covered.len());
        let ids = self.graph.ids.clone();
        let origin = ids.get(count).unwrap_or(&ids[0]);
        let mut levels = vec![Balance::default(); ids.len()];
        for node in (count..ids.len()).chain(0..count) {
            let parent = self.graph.parents.get(node).and_then(|parents| parents.first());
            let (from, level) = parent.map_or((*origin, Balance::default()), |parent| (ids[*parent], levels[*parent]));
            levels[node] = level + prints::balance(ledger.repo, from, ids[node])?;
        }

        let mut buckets = HashMap::<u8, HashSet<Balance>>::new();
        for end in (0..count).rev() {
            for start in self.graph.ancestry(end).into_iter().skip(1) {
                let balance = levels[end] - levels[start];
                let bucket = match buckets.entry(balance.bucket()) {
                    Slot::Occupied(known) => known.into_mut(),
                    Slot::Vacant(slot) => slot.insert(ledger.reviewed_balances(balance.bucket())?),
                };
                if bucket.contains(&balance) {
                    self.try_span(start, end, balance)?;
                }
            }
        }
        Ok(())
    }

    fn try_span(&mut self, start: usize, end: usize, balance: Balance) -> Result<()> {
        let (repo, nodes) = (self.archive.ledger.repo, self.graph.span(Some(start), end));
        let (from, to) = (self.graph.ids[start], self.graph.ids[end]);
        // A span that takes in newer commits of the base and still makes just the reviewed change has undone them.
        for outside in nodes.iter().filter(|node| self.graph.is_boundary(**node)) {
            if !repo.is_ancestor(self.graph.ids[*outside], from)? {
                return Ok(());
            }
        }
        let (now, tree) = (prints::fingerprint(repo, from, to)?, repo.tree_of(to)?);
        let mut opinions = Vec::new();
        for opinion in
            self.archive.opinions(Key::Change(balance))?.into_iter().filter(|it| it.review.balance == balance)
        {
            let Some(then) = self.archive.reviewed(&opinion)?.filter(|then| then.fingerprint.is_same_change(&now))
            else {
                continue;
            };
            let coverage = match opinion.tree == tree && then.fingerprint == now {
                true if opinion.head == to && opinion.review.merge_base == from => Coverage::Exact,
                true => Coverage::SameTree,
                false => Coverage::SameChange,
            };
            opinions.push((coverage, opinion, then.commits));
        }
        self.credit(opinions, |_, _| nodes.clone())
    }

    /// A merge that adds nothing of its own is as covered as what it merges, and at best `same-change`.
    fn clean_merges(&mut self) -> Result<()> {
        let repo = self.archive.ledger.repo;
        for node in 0..self.covered.len() {
            let ([one, other], None) = (&self.graph.parents[node][..], &self.covered[node].cover) else { continue };
            let inside = [one, other].into_iter().filter_map(|parent| self.covered.get(*parent));
            let covers: Option<Vec<_>> = inside.map(|parent| parent.cover.clone()).collect();
            let Some((_, approval)) = covers.and_then(|covers| covers.into_iter().max_by_key(rank)) else { continue };
            let [one, other, merge] = [*one, *other, node].map(|node| self.graph.ids[node]);
            let Some(base) = repo.merge_base(one, other)? else { continue };
            if prints::is_same_change(repo, (one, merge), (base, other))? {
                self.covered[node].cover = Some((Coverage::SameChange, approval));
            }
        }
        Ok(())
    }
}
