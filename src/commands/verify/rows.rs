//! What `verify` says of each commit.

use serde::Serialize;

use crate::{
    base::{DelegationId, Name, Oid, Result, Role, StoryId, Verdict, text},
    git::Repo,
    kernel::{Coverage, Model},
    review::{Basis, Covered, Overruled, Review, person::Person},
};

/// One commit, and the review that covers it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub commit: Oid,
    pub subject: String,
    pub coverage: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// Why it needs no review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis_detail: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<Person>,
    #[serde(flatten)]
    pub review: Option<Reviewer>,
    /// Why a review of this change does not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// Who approved a commit, and at which HEAD.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reviewer {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub role: Role,
    pub verdict: Verdict,
    /// None for a person.
    pub session_id: Option<Name>,
    #[serde(flatten)]
    pub model: Model,
    pub identity_provenance: String,
    pub reviewed_commit: Oid,
    /// The reviewer also saw files that were not committed.
    pub dirty: bool,
    /// Earlier rejections of the same change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overruled: Vec<Overruled>,
}

pub fn coverage_name(coverage: Option<Coverage>) -> String {
    coverage.map_or("none".into(), |coverage| coverage.to_string())
}

impl Row {
    pub fn of(repo: &Repo, covered: &Covered) -> Result<Self> {
        let Covered { commit, cover, .. } = covered;
        let review = cover.as_ref().map(|(_, approval)| {
            let Review { history, turn, verdict, head, dirty_tree, .. } = &approval.review;
            Reviewer {
                delegation_id: history.state.id.clone(),
                story_id: history.state.story.clone(),
                role: turn.id.role,
                verdict: *verdict,
                session_id: turn.session().filter(|_| approval.person.is_none()).cloned(),
                model: turn.model(),
                identity_provenance: approval.person.as_ref().map_or("host-attested".into(), |it| it.label.to_string()),
                reviewed_commit: *head,
                dirty: dirty_tree.is_some(),
                overruled: approval.overruled.clone(),
            }
        });
        Ok(Self {
            commit: *commit,
            subject: text::one_line(repo.header(*commit)?.message.lines().next().unwrap_or_default(), 72),
            coverage: coverage_name(cover.as_ref().map(|(coverage, _)| *coverage)),
            basis: covered.basis,
            basis_detail: covered.excuse.clone(),
            approved_by: covered.people().into_iter().filter_map(|approval| approval.person.clone()).collect(),
            why: covered.why_not(),
            review,
        })
    }
}
