//! Who wrote one commit and how it was judged, with no range around it. It informs a reader, and guards nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde::Serialize;

use super::{
    Requirements, Review, approval,
    chain::Chains,
    fingerprint::ReviewedCommits,
    history::{History, Records},
    person::{Person, PersonLabel},
};
use crate::{
    base::{DelegationId, Error, Oid, Result, StoryId, Verdict, ViolationId},
    kernel::{Coverage, Model, Turn},
    ledger::{Key, Ledger, NOTES_REF, Place, notes},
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

    /// A squash does not say which of its commits a line is from, so only what all agree on is known.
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
        Ok(Self { records: Records::new(ledger), notes, judged: BTreeMap::new() })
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

    /// Whether `commit` is a reviewed change, squashed. It reads every file that the commit changes.
    pub fn by_content(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let cover = super::coverage(self.records.ledger, &[commit], &super::Requirements::default())?
            .commits
            .pop()
            .and_then(|covered| covered.cover);
        let Some((coverage, approval)) = cover else { return Ok(None) };
        self.origin_of_rewrite(&approval.review, coverage)
    }

    /// A line counts only if it is just what the ledger's verdict gives for this commit, so a copied note does not.
    fn by_note(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let Some(tree) = self.notes else { return Ok(None) };
        let (_, note) = self.records.ledger.repo.note(tree, commit)?;
        for line in String::from_utf8_lossy(&note).lines().rev().filter(|line| line.contains(" coverage=")) {
            let Some((id, seq)) = notes::cited(line) else { continue };
            for review in self.records.reviews(Key::Id(id.start()))? {
                if let Some(coverage) = notes::coverage_in(line, &review.history.state, &review.turn, seq, commit) {
                    return self.origin_of_rewrite(&review, coverage);
                }
            }
        }
        Ok(None)
    }

    /// The origin of a commit that has taken the place of those that `review` saw.
    fn origin_of_rewrite(&mut self, review: &Review, coverage: Coverage) -> Result<Option<Origin>> {
        let Some((reviewed, judged)) = self.judged(review)? else { return Ok(None) };
        let writers = reviewed.commits.iter().map(|commit| Ok(self.writer(*commit)?.0)).collect::<Result<Vec<_>>>()?;
        let writer = writers.into_iter().reduce(Writer::shared_with).unwrap_or_default();
        let review = BlamedReview { coverage: judged.coverage.and(Some(coverage)), ..judged };
        Ok(Some(Origin { writer, approved_by: Vec::from_iter(review.person.clone()), review: Some(review) }))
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
