//! A delivery that is only a review of what is not yet covered. It ends with its verdict.

use serde::{Deserialize, Serialize};

use crate::{
    base::{Next, Oid, PROGRAM, Verdict},
    kernel::{Assignment, Delegation, Ending, Fact, Outcome, Permission, ReviewOf, StoredChange},
};

/// What `git delta review` has found to be left.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remainder {
    /// Where the whole pull request begins.
    pub whole_from: Oid,
    /// See [`Assignment::builds_on`].
    pub builds_on: Option<(Oid, StoredChange)>,
    /// How many reviewers it lacks.
    pub reviewers: u8,
}

impl Remainder {
    /// An evaluator's terms in such a review.
    pub fn narrow(&self, delegation: &Delegation, assignment: Assignment) -> Assignment {
        let shown = self.builds_on.as_ref().map(|(replayed, _)| (*replayed, delegation.main.baseline.head));
        let permission = Permission::Review(ReviewOf::Branch { shown });
        Assignment {
            permission,
            builds_on: self.builds_on.clone(),
            owes_runs: true,
            reviewers: Some(self.reviewers),
            ..assignment
        }
    }

    /// None unless it has ended on a verdict that rejects.
    pub fn after_a_rejection(delegation: &Delegation) -> Option<Next> {
        let (verdict, id) = (delegation.final_verdict().filter(|verdict| !verdict.approves())?, &delegation.id);
        Some(Next::none(format!(
            "The review says {verdict}; `{PROGRAM} findings` lists why. Mend that, commit, and run `{PROGRAM} review` \
             again. Or `{PROGRAM} prepare STORY --from {id}` has a builder mend it."
        )))
    }

    /// Its ending, once `fact` has brought the last verdict.
    pub fn ending(delegation: &Delegation, fact: &Fact) -> Option<Fact> {
        let Fact::ArtifactPublished { publication, .. } = fact else { return None };
        if delegation.open_turns().next().is_some() || !delegation.waiting_slots().is_empty() {
            return None;
        }
        let ending = match delegation.final_verdict().is_some_and(Verdict::approves) {
            true => Ending {
                outcome: Outcome::HandoffReady,
                disposition: None,
                snapshot: Some(publication.snapshot.clone()),
            },
            false => Ending { outcome: Outcome::Blocked, disposition: None, snapshot: None },
        };
        Some(Fact::Terminal(Box::new(ending)))
    }
}
