//! Who wrote one commit and how it was judged, with no range around it. It informs a reader, and guards nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde::Serialize;

use super::reviews::{Archive, Case, Opinion};
use crate::{
    base::{Error, Oid, Result},
    ledger::{Key, Ledger, NOTES_REF, Place, notes},
    protocol::{Coverage, DelegationId, Name, StoryId, Turn, Verdict, ViolationId},
};

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    #[serde(flatten)]
    pub writer: Writer,
    /// The latest verdict.
    pub review: Option<Judged>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Writer {
    pub delegation_id: Option<DelegationId>,
    pub story_id: Option<StoryId>,
    pub role: Option<String>,
    pub model_id: Option<Name>,
    /// The role was not allowed to make the commit.
    pub violation_id: Option<ViolationId>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Judged {
    pub delegation_id: DelegationId,
    pub role: String,
    pub model_id: Option<Name>,
    pub verdict: Verdict,
    /// None unless the verdict is an approval that counts.
    pub coverage: Option<Coverage>,
    /// Why it is not.
    pub why: Option<String>,
}

/// A verdict, and the commits that it saw.
struct Hearing {
    commits: BTreeSet<Oid>,
    judged: Judged,
}

pub struct Tracer<'r> {
    archive: Archive<'r>,
    notes: Option<Oid>,
    hearings: BTreeMap<(Place, u64), Rc<Hearing>>,
}

impl Writer {
    fn of(case: &Case, turn: Option<&Turn>) -> Self {
        Self {
            delegation_id: Some(case.state.id.clone()),
            story_id: Some(case.state.story.clone()),
            role: turn.map(|turn| case.state.role_name(turn)),
            model_id: turn.and_then(|turn| turn.identity.as_ref()?.model_id.clone()),
            violation_id: None,
        }
    }

    /// A squash does not say which of its commits a line is from, so only what all agree on is known.
    fn shared_with(self, other: Self) -> Self {
        fn agreed<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
            if one == other { one } else { None }
        }
        Self {
            delegation_id: agreed(self.delegation_id, other.delegation_id),
            story_id: agreed(self.story_id, other.story_id),
            role: agreed(self.role, other.role),
            model_id: agreed(self.model_id, other.model_id),
            violation_id: agreed(self.violation_id, other.violation_id),
        }
    }
}

impl<'r> Tracer<'r> {
    pub fn new(ledger: Ledger<'r>) -> Result<Self> {
        let notes = ledger.repo.tip(NOTES_REF)?.map(|tip| ledger.repo.tree_of(tip)).transpose()?;
        Ok(Self { archive: Archive::new(ledger), notes, hearings: BTreeMap::new() })
    }

    /// Delegations that may have had something to say.
    pub fn unreadable(self) -> Vec<Error> {
        self.archive.unreadable
    }

    /// What the ledger's indexes or a note know of `commit`. It reads no code.
    pub fn by_id(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let (writer, mut cases) = self.writer(commit)?;
        // Another delegation's review is indexed under the last commit that it saw.
        for end in BTreeSet::from_iter(cases.iter().map(|case| case.state.baseline.head).filter(|end| *end != commit)) {
            cases.extend(self.archive.cases(Key::Commit(end))?.into_iter().flatten());
        }
        let mut opinions: Vec<_> = cases.iter().flat_map(Case::opinions).collect();
        opinions.sort_by_key(|opinion| std::cmp::Reverse((opinion.at, opinion.seq)));
        for opinion in opinions {
            if let Some(hearing) = self.hear(&opinion)?.filter(|hearing| hearing.commits.contains(&commit)) {
                return Ok(Some(Origin { writer, review: Some(hearing.judged.clone()) }));
            }
        }
        let noted = self.by_note(commit)?;
        Ok(match writer.delegation_id {
            Some(_) => Some(Origin { writer, review: noted.and_then(|origin| origin.review) }),
            None => noted,
        })
    }

    /// Whether `commit` is a reviewed change, squashed. It reads every file that the commit changes.
    pub fn by_content(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let cover = super::survey(self.archive.ledger, &[commit], &[])?.commits.pop().and_then(|covered| covered.cover);
        cover.map_or(Ok(None), |(coverage, approval)| self.standing_for(&approval.opinion, coverage))
    }

    /// A line counts only if it is just what the ledger's verdict gives for this commit, so a copied note does not.
    fn by_note(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let Some(tree) = self.notes else { return Ok(None) };
        let (_, note) = self.archive.ledger.repo.note(tree, commit)?;
        for line in String::from_utf8_lossy(&note).lines().rev().filter(|line| line.contains(" coverage=")) {
            let Some((id, seq)) = notes::cited(line) else { continue };
            for opinion in self.archive.opinions(Key::Id(id.start()))? {
                let expected = |form| notes::covering_line(&opinion.case.state, &opinion.turn, seq, commit, form);
                let mut forms = [Coverage::SameTree, Coverage::SameChange].into_iter();
                if let Some(coverage) = forms.find(|form| expected(*form).as_deref() == Some(line)) {
                    return self.standing_for(&opinion, coverage);
                }
            }
        }
        Ok(None)
    }

    /// The origin of a commit that has taken the place of those that `opinion` saw.
    fn standing_for(&mut self, opinion: &Opinion, coverage: Coverage) -> Result<Option<Origin>> {
        let Some(hearing) = self.hear(opinion)? else { return Ok(None) };
        let writers = hearing.commits.iter().map(|commit| Ok(self.writer(*commit)?.0)).collect::<Result<Vec<_>>>()?;
        let review = Judged { coverage: hearing.judged.coverage.and(Some(coverage)), ..hearing.judged.clone() };
        Ok(Some(Origin {
            writer: writers.into_iter().reduce(Writer::shared_with).unwrap_or_default(),
            review: Some(review),
        }))
    }

    /// With every delegation that names the commit.
    fn writer(&mut self, commit: Oid) -> Result<(Writer, Vec<Rc<Case>>)> {
        let mut cases: Vec<_> = self.archive.cases(Key::Commit(commit))?.into_iter().flatten().collect();
        cases.sort_by_key(|case| case.state.started_at);
        let written = cases.iter().find_map(|case| {
            Some(Writer::of(case, Some(case.state.turns.iter().find(|turn| turn.commits().contains(&commit))?)))
        });
        if let Some(writer) = written {
            return Ok((writer, cases));
        }
        for case in self.archive.cases(Key::ViolatingCommit(commit))?.into_iter().flatten() {
            if let Some(violation) = case.state.violations.iter().find(|it| it.charge.commits.contains(&commit)) {
                let is_certain = !violation.charge.inferred && violation.charge.members.len() < 2;
                let turn = case.state.turn(violation.turn.number).filter(|_| is_certain);
                let writer = Writer { violation_id: Some(violation.charge.id.clone()), ..Writer::of(&case, turn) };
                cases.push(case);
                return Ok((writer, cases));
            }
        }
        Ok((Writer::default(), cases))
    }

    /// None if what it saw cannot be read.
    fn hear(&mut self, opinion: &Opinion) -> Result<Option<Rc<Hearing>>> {
        let Opinion { case, turn, verdict, seq, .. } = opinion;
        let key = (case.place.clone(), *seq);
        if let Some(known) = self.hearings.get(&key) {
            return Ok(Some(Rc::clone(known)));
        }
        let Some(reviewed) = self.archive.reviewed(opinion)? else { return Ok(None) };
        let why = self.archive.weigh(opinion.clone(), &reviewed.commits, &[])?.err();
        let judged = Judged {
            delegation_id: case.state.id.clone(),
            role: case.state.role_name(turn),
            model_id: turn.identity.as_ref().and_then(|identity| identity.model_id.clone()),
            verdict: *verdict,
            coverage: why.is_none().then_some(Coverage::Exact),
            why,
        };
        let hearing = Rc::new(Hearing { commits: reviewed.commits.into_iter().collect(), judged });
        self.hearings.insert(key, Rc::clone(&hearing));
        Ok(Some(hearing))
    }
}
