//! What covers each commit of a range. It needs none of the commits that were reviewed.
//!
//! A review is of the change from one commit to another, so it covers a span of commits as a whole.
//! The first half of a reviewed branch is not covered.

use std::{
    collections::{BTreeSet, HashMap, HashSet, hash_map::Entry},
    rc::Rc,
};

use super::{
    Approval, Basis, Covered, Requirements, Review,
    chain::{Chains, Found, Support, Wanted},
    fingerprint,
    graph::Graph,
    history::Records,
    own_changes::own_paths,
    unreviewed::{Excuse, Excuses},
    unseen::{Span, Unseen},
};
use crate::{
    base::{Error, Oid, RepoPath, Result},
    kernel::Coverage,
    ledger::{Key, Ledger},
    parse::balance::Balance,
};

/// How each commit of a range is covered.
#[derive(Default)]
pub struct RangeCoverage {
    pub commits: Vec<Covered>,
    /// Delegations that may have had something to say.
    pub unreadable: Vec<Error>,
}

/// `commits` are a whole range, parents first.
pub fn coverage(ledger: Ledger<'_>, commits: &[Oid], required: &Requirements) -> Result<RangeCoverage> {
    let graph = Graph::of(ledger.repo, commits)?;
    let mut paths = vec![BTreeSet::new(); commits.len()];
    if required.policy.is_some() {
        paths = commits.iter().map(|commit| own_paths(ledger.repo, *commit)).collect::<Result<_>>()?;
    }
    let covered = commits.iter().copied().map(Covered::by_nothing).collect();
    let (chains, rejections) = (Chains::new(Records::new(ledger), required)?, HashMap::new());
    let mut search = Search { chains, graph, covered, paths, rejections, approved: BTreeSet::new() };

    // The cheap ways come first. Every verdict on a change has an entry in that index.
    let has_reviews = ledger.has(Key::CHANGES)?;
    if has_reviews {
        search.by_commit()?;
    }
    search.mark_clean_merges()?;
    search.decide()?;
    if has_reviews && search.needs_wider_search() {
        search.by_change()?;
        search.decide()?;
    }
    search.reverts()?;
    search.decide_clean_merges();
    search.between_overlaps()?;
    Ok(RangeCoverage { commits: search.covered, unreadable: search.chains.records.unreadable })
}

/// The search for reviews, and what it has found so far.
struct Search<'a> {
    chains: Chains<'a>,
    graph: Graph,
    covered: Vec<Covered>,
    /// What each commit changes. Only a policy asks.
    paths: Vec<BTreeSet<RepoPath>>,
    /// Where the latest verdict that ends at a commit rejects. Only a later approval covers that commit.
    rejections: HashMap<usize, Review>,
    /// The start and the end of each approved span. It has no start if that is before the boundary.
    approved: BTreeSet<(Option<usize>, usize)>,
}

/// The lower, the better.
fn rank((coverage, approval): &(Coverage, Rc<Approval>)) -> (usize, Coverage, bool, bool) {
    (approval.shortfall(), *coverage, approval.earlier.is_some(), approval.person.is_none())
}

impl Search<'_> {
    fn needs_wider_search(&self) -> bool {
        self.covered.iter().filter(|it| !it.is_clean_merge).any(|it| {
            let Some((_, approval)) = it.relied_on() else { return it.basis.is_none() };
            let may_need_person = self.chains.required.looks_for_people || !approval.failed_tests.is_empty();
            approval.shortfall() > 0 || may_need_person && it.people().is_empty()
        })
    }

    /// It has no basis yet, and no rejection that only a review can answer.
    fn is_undecided(&self, node: usize) -> bool {
        self.covered[node].basis.is_none() && !self.rejections.contains_key(&node)
    }

    fn commits_of(&self, span: &[usize]) -> Vec<Oid> {
        span.iter().filter(|node| !self.graph.is_boundary(**node)).map(|node| self.graph.ids[*node]).collect()
    }

    fn credit(&mut self, found: &Found, start: Option<usize>, end: usize) {
        if !found.approvals.is_empty() {
            self.approved.insert((start, end));
        }
        for node in self.graph.span(start, end) {
            let Some(covered) = self.covered.get_mut(node) else { continue };
            covered.approvals.extend(found.approvals.iter().cloned());
            covered.doubt = covered.doubt.take().or(found.doubt.clone());
        }
    }

    /// Finds the reviews of these very commits.
    fn by_commit(&mut self) -> Result<()> {
        for end in (0..self.covered.len()).rev() {
            let head = self.graph.ids[end];
            let mut reviews = self.chains.records.reviews(Key::Commit(head))?;
            reviews.retain(|review| review.head == head);
            reviews.sort_by_key(|review| std::cmp::Reverse(review.order()));
            for review in &reviews {
                let (start, mut found) = (self.graph.place(review.change.merge_base), Found::default());
                let commits = self.commits_of(&self.graph.span(start, end));
                found.add(Coverage::Exact, self.chains.judge(review, &commits)?);
                self.credit(&found, start, end);
            }
            if let Some(latest) = reviews.into_iter().next().filter(|latest| !latest.verdict.approves()) {
                self.rejections.insert(end, latest);
            }
        }
        Ok(())
    }

    /// Finds the reviews of commits that were since squashed or rebased.
    ///
    /// Every span's balance is the difference of two levels, so all can be looked up with one diff for each commit.
    fn by_change(&mut self) -> Result<()> {
        let (ledger, count) = (self.chains.records.ledger, self.covered.len());
        let ids = self.graph.ids.clone();
        let origin = ids.get(count).unwrap_or(&ids[0]);
        let mut levels = vec![Balance::default(); ids.len()];
        for node in (count..ids.len()).chain(0..count) {
            let parent = self.graph.parents.get(node).and_then(|parents| parents.first());
            let (from, level) = parent.map_or((*origin, Balance::default()), |parent| (ids[*parent], levels[*parent]));
            levels[node] = level + fingerprint::balance(ledger.repo, from, ids[node])?;
        }

        let mut buckets = HashMap::<u8, HashSet<Balance>>::new();
        for end in (0..count).rev() {
            for start in self.graph.ancestry(end).into_iter().skip(1) {
                let balance = levels[end] - levels[start];
                let bucket = match buckets.entry(balance.bucket()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(slot) => slot.insert(ledger.reviewed_balances(balance.bucket())?),
                };
                if bucket.contains(&balance) {
                    self.try_span(start, end, balance)?;
                }
            }
        }
        Ok(())
    }

    fn try_span(&mut self, start: usize, end: usize, balance: Balance) -> Result<()> {
        let (repo, span) = (self.chains.records.ledger.repo, self.graph.span(Some(start), end));
        let (from, to) = (self.graph.ids[start], self.graph.ids[end]);
        // A span that takes in newer commits of the base and still makes just the reviewed change has undone them.
        for outside in span.iter().filter(|node| self.graph.is_boundary(**node)) {
            if !repo.is_ancestor(self.graph.ids[*outside], from)? {
                return Ok(());
            }
        }
        let (fingerprint, commits) = (fingerprint::between(repo, from, to)?, self.commits_of(&span));
        let mut found = self.chains.find(&Wanted {
            fingerprint: &fingerprint,
            balance,
            commits: &commits,
            ends: Some((from, to)),
        })?;
        if let Some(rejection) = self.rejections.get(&end) {
            found.approvals.retain(|(_, approval)| approval.review.order() > rejection.order());
        }
        self.credit(&found, Some(start), end);
        Ok(())
    }

    fn mark_clean_merges(&mut self) -> Result<()> {
        let repo = self.chains.records.ledger.repo;
        for node in 0..self.covered.len() {
            let [one, other] = self.graph.parents[node][..] else { continue };
            let [ours, theirs, merge] = [one, other, node].map(|node| self.graph.ids[node]);
            let Some(base) = repo.merge_base(ours, theirs)? else { continue };
            self.covered[node].is_clean_merge = fingerprint::is_same_change(repo, (ours, merge), (base, theirs))?;
        }
        Ok(())
    }

    /// Gives each commit its basis, from what has been found so far.
    fn decide(&mut self) -> Result<()> {
        let mut excuses = Excuses::of(self.chains.required)?;
        for node in 0..self.covered.len() {
            let lacks = self.lacking_reviewers(node);
            let covered = &mut self.covered[node];
            covered.cover = covered.approvals.iter().min_by_key(|it| rank(it)).cloned();
            covered.lacks_reviewers = lacks;
            if let (Some((_, best)), 0) = (&covered.cover, lacks) {
                covered.basis = Some(if best.person.is_some() { Basis::Person } else { Basis::Review });
                covered.excuse = None;
                covered.unreviewed_tests.clear();
                if best.shortfall() == 0 {
                    continue;
                }
            }
            let may_be_excused = !covered.is_clean_merge && !self.rejections.contains_key(&node);
            let Some(excuses) = excuses.as_mut().filter(|_| may_be_excused) else { continue };
            match excuses.for_commit(&mut self.chains, covered.commit, &self.paths[node])? {
                Ok(excuse) => covered.excuse(excuse),
                Err(tests) if covered.basis.is_none() => covered.unreviewed_tests = tests,
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// How many more it would take for the commit to pass on reviews. That is never less than one in all.
    fn lacking_reviewers(&mut self, node: usize) -> usize {
        let approvals = &self.covered[node].approvals;
        let mut lacking = usize::from(approvals.is_empty());
        for path in &self.paths[node] {
            let mut needed = usize::from(self.chains.rules.need(path).reviewers);
            // What a later commit of the range undoes is in no reviewer's diff.
            if !self.chains.required.changes.holds(path) {
                needed = needed.min(1);
            }
            lacking = lacking.max(needed.saturating_sub(Support::of(approvals, path).reviewers));
        }
        lacking
    }

    /// Tries each run of uncovered commits as one revert, and then each of its commits.
    fn reverts(&mut self) -> Result<()> {
        let Some(excuses) = Excuses::of(self.chains.required)? else { return Ok(()) };
        let is_open = |node: &usize| self.is_undecided(*node) && self.graph.parents[*node].len() == 1;
        let open: Vec<usize> = (0..self.covered.len()).filter(is_open).collect();
        let runs = open.chunk_by(|one, next| self.graph.parents[*next] == [*one]).filter(|run| run.len() > 1);
        for run in runs.chain(open.chunks(1)).collect::<Vec<_>>() {
            let commits = self.commits_of(run);
            let paths = BTreeSet::from_iter(run.iter().flat_map(|node| &self.paths[*node]).cloned());
            if self.covered[run[0]].basis.is_none()
                && let Some(excuse) = excuses.as_revert(&mut self.chains, &commits, &paths)?
            {
                run.iter().for_each(|node| self.covered[*node].excuse(excuse.clone()));
            }
        }
        Ok(())
    }

    /// A merge that adds nothing of its own is as covered as what it merges, and at best `same-change`.
    fn decide_clean_merges(&mut self) {
        for node in 0..self.covered.len() {
            if !self.covered[node].is_clean_merge || !self.is_undecided(node) {
                continue;
            }
            let inside: Vec<&Covered> =
                self.graph.parents[node].iter().filter_map(|it| self.covered.get(*it)).collect();
            let bases: Option<Vec<Basis>> = inside.iter().map(|parent| parent.basis).collect();
            let under_policy = self.chains.required.policy.as_ref().map(|_| Basis::Policy);
            let basis = bases.and_then(|bases| bases.into_iter().max().or(under_policy));
            // Of two that lack as much, this is the last: the side that was merged in.
            let covers = inside.iter().filter_map(|parent| parent.relied_on().cloned());
            let weakest = covers.max_by_key(|(_, approval)| approval.shortfall());
            let merge = &mut self.covered[node];
            match (basis, weakest) {
                (Some(basis), Some((_, approval))) => {
                    (merge.basis, merge.cover, merge.lacks_reviewers) =
                        (Some(basis), Some((Coverage::SameChange, approval)), 0);
                }
                (Some(_), None) => {
                    merge.excuse(Excuse { basis: Basis::Policy, why: "it is a merge that adds nothing".into() })
                }
                (None, _) => {}
            }
        }
    }

    /// Where one review begins inside another, takes its cover from a commit whose edit is in neither diff.
    fn between_overlaps(&mut self) -> Result<()> {
        let (repo, ids, count) = (self.chains.records.ledger.repo, &self.graph.ids, self.covered.len());
        let is_inside_a_span = |node: usize| {
            let is_an_end = self.approved.iter().any(|(_, end)| *end == node);
            !is_an_end && self.covered.get(node).is_some_and(|it| it.excuse.is_none() && !it.is_clean_merge)
        };
        let overlaps = self.approved.iter().any(|(start, _)| start.is_some_and(is_inside_a_span));
        if !overlaps || self.covered.iter().any(|it| it.basis.is_none()) {
            return Ok(());
        }
        let Some(fork) = self.graph.fork(repo)? else { return Ok(()) };
        let mut seen: Vec<Span> =
            self.approved.iter().map(|(start, end)| (start.map_or(fork, |node| ids[node]), ids[*end])).collect();
        for node in (0..count).filter(|node| self.covered[*node].excuse.is_some()) {
            if let [parent] = self.graph.parents[node][..] {
                seen.push((ids[parent], ids[node]));
            }
        }
        if let Some((commit, path)) = Unseen::of(repo, (fork, ids[count - 1]), &seen)?.last_made(repo, &ids[..count])?
            && let Some(node) = self.graph.place(commit)
        {
            let doubt = Some(format!("its reviews overlap, and its edit to {path} is in none of their diffs"));
            self.covered[node] = Covered { doubt, ..Covered::by_nothing(commit) };
        }
        Ok(())
    }
}
