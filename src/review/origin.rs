//! Who wrote one commit and how it was judged, with no range around it. It informs a reader, and guards nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    rc::Rc,
};

use serde::Serialize;

use super::{
    RangeChanges, Requirements, Review, approval,
    chain::Chains,
    fingerprint::{self, ReviewedCommits},
    history::{History, Records},
    person::{Person, PersonLabel},
};
use crate::{
    base::{DelegationId, Error, Oid, RepoPath, Result, StoryId, Verdict, ViolationId},
    kernel::{Coverage, Model, Turn},
    ledger::{Key, Ledger, NOTES_REF, Place, notes},
    parse::fingerprint::{Fingerprint, Text},
    policy::Policy,
};

/// Who wrote a commit, and how it was judged.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    #[serde(flatten)]
    pub writer: Writer,
    /// The latest verdict.
    pub review: Option<BlamedReview>,
    /// Each person whose approval of it counts, whatever verdict came last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<Person>,
}

/// Who wrote a commit, as far as is known.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Writer {
    pub delegation_id: Option<DelegationId>,
    pub story_id: Option<StoryId>,
    pub role: Option<String>,
    #[serde(flatten)]
    pub model: Model,
    /// The role was not allowed to make the commit.
    pub violation_id: Option<ViolationId>,
}

/// A verdict on a commit.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BlamedReview {
    pub delegation_id: DelegationId,
    pub role: String,
    #[serde(flatten)]
    pub model: Model,
    /// Only for a person, whom no host attests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_provenance: Option<PersonLabel>,
    pub verdict: Verdict,
    /// None unless the verdict is an approval that counts.
    pub coverage: Option<Coverage>,
    /// Why it is not.
    pub why: Option<String>,
    /// Who gave it, if it is a person's approval that counts.
    #[serde(skip)]
    pub person: Option<Person>,
}

/// Finds origins, and reads each delegation once.
pub struct Tracer<'r> {
    records: Records<'r>,
    notes: Option<Oid>,
    judged: BTreeMap<(Place, u64), BlamedReview>,
    /// For each squashed or rebased commit, the delegations and the turns whose commits it has replaced.
    replaced: BTreeMap<Oid, Vec<(Rc<History>, u32)>>,
}

impl Writer {
    fn of(history: &History, turn: Option<&Turn>) -> Self {
        Self {
            delegation_id: Some(history.state.id.clone()),
            story_id: Some(history.state.story.clone()),
            role: turn.map(|turn| history.state.role_name(turn)),
            model: turn.map(Turn::model).unwrap_or_default(),
            violation_id: None,
        }
    }

    /// Of a line that may be from any commit of a squash, only what all agree on is known.
    fn shared_with(self, other: Self) -> Self {
        fn agreed<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
            if one == other { one } else { None }
        }
        let id = agreed(self.model.id, other.model.id);
        let attested = agreed(self.model.attested, other.model.attested).filter(|_| id.is_some());
        Self {
            delegation_id: agreed(self.delegation_id, other.delegation_id),
            story_id: agreed(self.story_id, other.story_id),
            role: agreed(self.role, other.role),
            model: Model { id, attested },
            violation_id: agreed(self.violation_id, other.violation_id),
        }
    }
}

impl<'r> Tracer<'r> {
    pub fn new(ledger: Ledger<'r>) -> Result<Self> {
        let notes = ledger.repo.tip(NOTES_REF)?.map(|tip| ledger.repo.tree_of(tip)).transpose()?;
        Ok(Self { records: Records::new(ledger), notes, judged: BTreeMap::new(), replaced: BTreeMap::new() })
    }

    /// Delegations that may have had something to say.
    pub fn unreadable(self) -> Vec<Error> {
        self.records.unreadable
    }

    /// What the ledger's indexes or a note know of `commit`. It reads no code.
    pub fn by_id(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let (writer, mut histories) = self.writer(commit)?;
        // Another delegation's review is indexed under the last commit that it saw.
        let ends: BTreeSet<Oid> = histories.iter().map(|history| history.state.main.baseline.head).collect();
        for end in ends.into_iter().filter(|end| *end != commit) {
            histories.extend(self.records.histories(Key::Commit(end))?.into_iter().flatten());
        }
        let approvals = self.approvals_of(commit)?;
        let approved_by = self.people_behind(&approvals)?;
        let mut reviews: Vec<_> = histories.iter().chain(&approvals).flat_map(History::reviews).collect();
        reviews.sort_by_key(|review| std::cmp::Reverse(review.order()));
        for review in reviews {
            if let Some((reviewed, judged)) = self.judged(&review)?
                && reviewed.commits.contains(&commit)
            {
                return Ok(Some(Origin { writer, review: Some(judged), approved_by }));
            }
        }
        let noted = self.by_note(commit)?;
        Ok(match writer.delegation_id {
            Some(_) => Some(Origin { writer, ..noted.unwrap_or_default() }),
            None => noted,
        })
    }

    /// What the last verdict of the delegation at `place` is worth.
    pub fn last_verdict(&mut self, place: &Place) -> Result<Option<BlamedReview>> {
        let Some(review) = self.records.history(place)?.and_then(|it| it.reviews().last()) else { return Ok(None) };
        Ok(self.judged(&review)?.map(|(_, judged)| judged))
    }

    /// No writer's record need lead to a person's approval, so each of its commits is in the index.
    fn approvals_of(&mut self, commit: Oid) -> Result<Vec<Rc<History>>> {
        Ok(self.records.histories(Key::Approved(commit))?.into_iter().flatten().collect())
    }

    fn people_behind(&mut self, approvals: &[Rc<History>]) -> Result<Vec<Person>> {
        let mut people = Vec::new();
        for approval in approvals {
            let person = self.last_verdict(&approval.place)?.and_then(|verdict| verdict.person);
            people.extend(person.filter(|person| !people.contains(person)));
        }
        Ok(people)
    }

    /// Which of `commits`, a range with parents first, make a reviewed change anew. It reads every file that they change.
    pub fn by_content(&mut self, parent: Oid, commits: &[Oid]) -> Result<BTreeMap<Oid, Origin>> {
        let (ledger, mut origins) = (self.records.ledger, BTreeMap::new());
        let Some(&last) = commits.last() else { return Ok(origins) };
        let policy = Policy::at(ledger.repo, parent).unwrap_or_default();
        let required = Requirements::new(ledger.repo, policy, RangeChanges::between(ledger.repo, parent, last)?)?;
        for covered in super::coverage(ledger, commits, &required)?.commits {
            // An agent's review leads to the story, and a person's does not.
            let by_agent = covered.approvals.iter().filter(|(_, it)| it.person.is_none()).min_by_key(|(how, _)| *how);
            let Some((coverage, approval)) = by_agent.or(covered.cover.as_ref()) else { continue };
            if let Some(origin) = self.origin_of_rewrite(covered.commit, &approval.review, *coverage)? {
                let approved_by = covered.people().into_iter().filter_map(|it| it.person.clone()).collect();
                origins.insert(covered.commit, Origin { approved_by, ..origin });
            }
        }
        Ok(origins)
    }

    /// The lines of `path` in a squashed or rebased commit that stand just as one turn wrote them, the latest turn first.
    pub fn writers_of_lines(&mut self, commit: Oid, path: &RepoPath) -> Result<Vec<(Range<usize>, Writer)>> {
        let (ledger, mut lines) = (self.records.ledger, Vec::new());
        let Some(turns) = self.replaced.get(&commit).cloned() else { return Ok(lines) };
        let entry = ledger.repo.entry(ledger.repo.tree_of(commit)?, path.as_bytes())?;
        let content = fingerprint::content(ledger.repo, entry)?.unwrap_or_default();
        let Some(text) = Text::new(&content) else { return Ok(lines) };
        for (history, number) in turns.iter().rev() {
            let turn = history.state.turn(*number);
            let Some(wrote) = turn.and_then(Turn::wrote) else { continue };
            let wrote: Option<Fingerprint> = self.records.tolerate(fingerprint::load(ledger, &history.place, wrote))?;
            let files = wrote.iter().flat_map(|wrote| &wrote.files).filter(|file| file.path == *path);
            for run in files.flat_map(|file| &file.hunks).filter_map(|hunk| hunk.added.as_ref()) {
                if let Some(start) = text.only_start(run) {
                    lines.push((start + 1..start + 1 + run.lines, Writer::of(history, turn)));
                }
            }
        }
        Ok(lines)
    }

    /// A line counts only if it is just what the ledger's verdict gives for this commit, so a copied note does not.
    fn by_note(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let Some(tree) = self.notes else { return Ok(None) };
        let (_, note) = self.records.ledger.repo.note(tree, commit)?;
        for line in String::from_utf8_lossy(&note).lines().rev().filter(|line| line.contains(" coverage=")) {
            let Some((id, seq)) = notes::cited(line) else { continue };
            for review in self.records.reviews(Key::Id(id.start()))? {
                if let Some(coverage) = notes::coverage_in(line, &review.history.state, &review.turn, seq, commit) {
                    return self.origin_of_rewrite(commit, &review, coverage);
                }
            }
        }
        Ok(None)
    }

    /// The origin of a commit that has taken the place of those that `review` saw.
    fn origin_of_rewrite(&mut self, commit: Oid, review: &Review, coverage: Coverage) -> Result<Option<Origin>> {
        let Some((_, judged)) = self.judged(review)? else { return Ok(None) };
        let (mut writers, mut turns) = (Vec::new(), BTreeMap::new());
        for replaced in self.commits_behind(review)? {
            let (writer, histories) = self.writer(replaced)?;
            writers.push(writer);
            for history in histories {
                for turn in history.state.turns.iter().filter(|turn| turn.commits().contains(&replaced)) {
                    turns.insert((history.state.started_at, turn.id.number), (Rc::clone(&history), turn.id.number));
                }
            }
        }
        self.replaced.insert(commit, turns.into_values().collect());

        let of_roles = writers.iter().filter(|it| it.delegation_id.is_some()).cloned().reduce(Writer::shared_with);
        let mut writer = writers.into_iter().reduce(Writer::shared_with).unwrap_or_default();
        // Commits by hand leave the role unknown, but not the story.
        if let Some(of_roles) = of_roles {
            let reviewed_in = Some(&review.history.state).filter(|state| !state.is_standalone());
            writer.story_id = of_roles.story_id.or(reviewed_in.map(|state| state.story.clone()));
            writer.delegation_id = of_roles.delegation_id;
        }
        let review = BlamedReview { coverage: judged.coverage.and(Some(coverage)), ..judged };
        Ok(Some(Origin { writer, approved_by: Vec::from_iter(review.person.clone()), review: Some(review) }))
    }

    /// The commits that `review` saw, and those of the reviews that it follows up.
    fn commits_behind(&mut self, review: &Review) -> Result<BTreeSet<Oid>> {
        let (mut commits, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), vec![review.clone()]);
        while let Some(review) = waiting.pop() {
            if !seen.insert((review.history.place.clone(), review.seq)) {
                continue;
            }
            commits.extend(self.records.reviewed(&review)?.iter().flat_map(|it| &it.commits));
            for part in review.change.earlier_parts() {
                commits.extend(self.records.stored(&review, part)?.iter().flat_map(|it| &it.commits));
                waiting.extend(self.records.reviews_by_balance(part.balance)?);
            }
        }
        Ok(commits)
    }

    /// With every delegation that names the commit.
    fn writer(&mut self, commit: Oid) -> Result<(Writer, Vec<Rc<History>>)> {
        let mut histories: Vec<_> = self.records.histories(Key::Commit(commit))?.into_iter().flatten().collect();
        histories.sort_by_key(|history| history.state.started_at);
        for history in &histories {
            if let Some(turn) = history.state.turns.iter().find(|turn| turn.commits().contains(&commit)) {
                return Ok((Writer::of(history, Some(turn)), histories));
            }
        }
        for history in self.records.histories(Key::ViolatingCommit(commit))?.into_iter().flatten() {
            if let Some(violation) = history.state.violations.iter().find(|it| it.details.commits.contains(&commit)) {
                let is_certain = !violation.details.inferred && violation.details.members.len() < 2;
                let turn = history.state.turn(violation.turn.number).filter(|_| is_certain);
                let writer = Writer { violation_id: Some(violation.details.id.clone()), ..Writer::of(&history, turn) };
                histories.push(history);
                return Ok((writer, histories));
            }
        }
        Ok((Writer::default(), histories))
    }

    /// The commits that `review` saw, and what it is worth. None if they cannot be read.
    fn judged(&mut self, review: &Review) -> Result<Option<(Rc<ReviewedCommits>, BlamedReview)>> {
        let Review { history, turn, verdict, seq, .. } = review;
        let Some(reviewed) = self.records.reviewed(review)? else { return Ok(None) };
        let key = (history.place.clone(), *seq);
        if !self.judged.contains_key(&key) {
            let required = Requirements::at_base_of(self.records.ledger.repo, review)?;
            let judged = match review.change.builds_on {
                None => approval::judge(&mut self.records, review, &[], &required)?,
                Some(_) => Chains::new(Records::new(self.records.ledger), &required)?.judge(review, &[])?,
            };
            let (person, why) = match judged {
                approval::Judged::Counts(approval) => (approval.person, None),
                approval::Judged::Void(why) => (None, Some(why)),
            };
            let label = person.as_ref().map_or(PersonLabel::Declared, |person| person.label);
            let judged = BlamedReview {
                delegation_id: history.state.id.clone(),
                role: history.state.role_name(turn),
                model: turn.model(),
                identity_provenance: history.state.persons_approval().map(|_| label),
                verdict: *verdict,
                coverage: why.is_none().then_some(Coverage::Exact),
                why,
                person,
            };
            self.judged.insert(key.clone(), judged);
        }
        Ok(Some((reviewed, self.judged[&key].clone())))
    }
}
