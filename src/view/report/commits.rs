//! The commits of a report, each with who wrote it and why it passes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Source;
use crate::{
    base::{DelegationId, Oid, text},
    git::Repo,
    kernel::Coverage,
    review::{Approval, Assessment, Basis, CommitRange, Covered, person::Person},
    view::tone::Tone,
};

/// The commits of `from..to`, oldest first.
#[derive(Serialize)]
pub struct Commits {
    pub from: Oid,
    pub to: Oid,
    pub list: Vec<CommitRow>,
    /// Why the list may not be whole.
    pub gap: Option<String>,
}

/// A commit, who made it, and what covers it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommitRow {
    pub id: Oid,
    /// None for a commit that the ledger names and this clone lacks.
    pub subject: Option<String>,
    /// By an approving review.
    pub coverage: Option<Coverage>,
    pub basis: Option<Basis>,
    /// Why it needs no review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis_detail: Option<String>,
    /// Why a review of this change does not count, or is not enough.
    pub why: Option<String>,
    pub reviewed_in: Option<DelegationId>,
    /// Each delegation in which an agent approved it, or a part of it.
    pub approved_in: Vec<DelegationId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<Person>,
    /// The turn of the chosen delegation that made it.
    pub turn: Option<u32>,
    /// The turn of any delegation that made it, and its role.
    #[serde(skip)]
    pub writer: Option<(DelegationId, u32, String)>,
    /// What stands behind its basis, or why it has none.
    #[serde(skip)]
    pub grounds: Option<String>,
}

impl Commits {
    /// Where history is missing, it lists the commits that the ledger names.
    pub(super) fn of(repo: &Repo, sources: &[Source], chosen: Option<&DelegationId>, assessment: &Assessment) -> Self {
        let mut written = Vec::new();
        for state in sources.iter().map(Source::state) {
            for turn in &state.turns {
                let writer = (state.id.clone(), turn.id.number, state.role_name(turn));
                written.extend(turn.commits().into_iter().map(|id| (id, writer.clone())));
            }
        }
        let writers = BTreeMap::from_iter(written.iter().cloned());
        let row = |covered: &Covered| {
            let writer = writers.get(&covered.commit).cloned();
            let turn = writer.as_ref().filter(|(id, ..)| Some(id) == chosen).map(|(_, turn, _)| *turn);
            CommitRow { writer, turn, ..CommitRow::of(repo, covered, sources) }
        };
        let CommitRange { from, to } = assessment.range;
        let Some(lack) = &assessment.gap else {
            return Self { from, to, list: assessment.coverage.commits.iter().map(row).collect(), gap: None };
        };
        let list = written.iter().map(|(commit, _)| row(&Covered::by_nothing(*commit))).collect();
        let advice = if assessment.lacks_history {
            " Fetch it, or name the commits that stand for it with `--range`."
        } else {
            ""
        };
        Self { from, to, list, gap: Some(format!("What the review covers is unknown here, because {lack}.{advice}")) }
    }

    pub fn range(&self) -> String {
        format!("{}..{}", self.from.short(), self.to.short())
    }

    pub fn uncovered(&self) -> impl Iterator<Item = &CommitRow> {
        self.list.iter().filter(|commit| self.gap.is_none() && commit.basis.is_none())
    }

    pub fn covered(&self) -> usize {
        self.list.iter().filter(|commit| commit.basis.is_some()).count()
    }

    /// `3 by review, 1 by the policy`
    pub fn by_basis(&self) -> String {
        let words = [
            (Basis::Review, "by review"),
            (Basis::Person, "by a person's approval"),
            (Basis::Policy, "by the policy"),
            (Basis::Generated, "as a generator's output"),
            (Basis::Revert, "as an exact revert"),
        ];
        let counted =
            words.map(|(basis, words)| (self.list.iter().filter(|it| it.basis == Some(basis)).count(), words));
        text::list(counted.iter().filter(|(n, _)| *n > 0).map(|(n, words)| format!("{n} {words}")))
    }

    pub fn standing(&self, commit: &CommitRow) -> (String, Tone) {
        match (commit.basis, commit.coverage) {
            (Some(basis @ (Basis::Review | Basis::Person)), Some(coverage)) => {
                (format!("{basis}, {coverage}"), if coverage == Coverage::SameChange { Tone::Wary } else { Tone::Good })
            }
            (Some(basis), _) => (basis.to_string(), Tone::Good),
            (None, _) if commit.subject.is_none() => ("missing".into(), Tone::Quiet),
            (None, _) if self.gap.is_some() => ("?".into(), Tone::Quiet),
            (None, _) => ("not covered".into(), Tone::Bad),
        }
    }
}

impl CommitRow {
    fn of(repo: &Repo, covered: &Covered, sources: &[Source]) -> Self {
        let (approvals, cover) = (approvals_of(covered), covered.cover.as_ref());
        let has_approved =
            |source: &&Source| approvals.iter().any(|it| it.review.history.state.id == source.state().id);
        let approvers = approvals.iter().map(|approval| approver(approval, sources));
        let approved = (!approvals.is_empty()).then(|| format!("approved by {}", text::list(approvers)));
        let message = repo.header(covered.commit).ok().map(|header| header.message);
        Self {
            id: covered.commit,
            subject: message.map(|message| text::one_line(message.lines().next().unwrap_or_default(), 200)),
            coverage: cover.map(|(coverage, _)| *coverage),
            basis: covered.basis,
            basis_detail: covered.excuse.clone(),
            why: covered.why_not(),
            reviewed_in: cover.map(|(_, approval)| approval.review.history.state.id.clone()),
            approved_in: sources.iter().filter(has_approved).map(|source| source.state().id.clone()).collect(),
            approved_by: covered.people().into_iter().filter_map(|approval| approval.person.clone()).collect(),
            grounds: covered.why_not().or(covered.excuse.clone()).or(approved),
            turn: None,
            writer: None,
        }
    }
}

/// Those that were given this very commit. Of a rewritten one, all those whose parts it is made of.
pub(super) fn approvals_of(covered: &Covered) -> Vec<&Approval> {
    let exact = covered.approvals.iter().filter(|(how, it)| *how == Coverage::Exact && it.earlier.is_none());
    let mut approvals = covered.every_approval();
    if exact.clone().next().is_some() {
        approvals.retain(|approval| exact.clone().any(|(_, it)| it.review.is(&approval.review)));
    }
    approvals
}

/// `Ann (signed)`, or `the evaluator (follow-up)`
fn approver(Approval { person, review, .. }: &Approval, sources: &[Source]) -> String {
    let state = &review.history.state;
    let mention = sources.iter().find(|source| source.state().id == state.id).map_or("", |source| &source.mention);
    match person {
        Some(person) => person.to_string(),
        None => format!("the {}{mention}", state.role_name(&review.turn)),
    }
}
