//! All that a reviewer should know of a pull request. Markdown, HTML, JSON and SARIF render it.

mod attachments;
mod commits;
mod delegation;
mod evidence;
mod findings;
mod history;
mod look_first;
mod notable;
mod opening;
mod patch;
mod pull_request;
mod record;

use serde::Serialize;

use super::attention::Watch;
use crate::{
    base::{DelegationId, Result, Timestamp},
    ledger::{Ledger, SharedRefs},
    review::Assessment,
};

pub use attachments::{Attachments, Document, Subject};
pub use commits::{CommitRow, Commits};
pub use delegation::{DelegationReport, Source};
pub use evidence::{Check, SuggestedCommand, VerdictSummary};
pub use findings::FindingRow;
pub use notable::{Notable, notable_files};
pub use opening::{Description, Remark};
pub use patch::{Body, FilePatch, Patch};
pub use pull_request::PullRequest;
pub use record::{RoleRow, RulingRow, TaskRow, ViolationRow};

/// What no report may leave unsaid.
pub const LIMITS: &str = "What is host-attested is checked for presence, uniqueness and agreement, and no more. A \
                          model that no host named is only what was asked for. \
                          A ruling names who is said to have decided. handoff_ready does not mean merged. \
                          Anything unknown, such as the cost, is ?.";

/// What `report` knows of a range of commits, and its JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportData {
    /// The delegation that was named, or else the latest. None where no delegation is behind the range.
    #[serde(flatten)]
    pub chosen: Option<DelegationReport>,
    pub generated_at: Timestamp,
    /// Each commit has the reviewers that it needs.
    pub reviewed: bool,
    /// Each check that the chosen delegation requires has passed on the final tree.
    pub checks_passed: bool,
    #[serde(flatten)]
    pub notable: Notable,
    pub identity_provenance: &'static str,
    pub commits: Commits,
    pub check_it: Vec<SuggestedCommand>,
    pub pull_request: PullRequest,
}

impl ReportData {
    /// `sources` are the delegations behind the range, and `chosen` is one of them.
    pub fn of(
        ledger: Ledger<'_>,
        sources: &[Source],
        chosen: Option<&DelegationId>,
        assessment: &Assessment,
        watch: Watch,
    ) -> Result<Self> {
        let commits = Commits::of(ledger.repo, sources, chosen, assessment);
        let notable = Notable::of(ledger, sources, assessment)?;
        let pull_request = PullRequest::of(ledger, sources, assessment, (&commits, &notable), watch)?;
        let mut chosen = pull_request.delegations.iter().find(|it| Some(&it.delegation_id) == chosen).cloned();
        if let Some(chosen) = &mut chosen {
            chosen.add_loose_ends(&commits, &notable);
        }
        Ok(Self {
            generated_at: watch.now,
            reviewed: assessment.is_reviewed(),
            checks_passed: assessment.checks_passed,
            identity_provenance: "host-attested",
            check_it: SuggestedCommand::all(chosen.as_ref(), &commits, &SharedRefs::configured(ledger.repo)?),
            chosen,
            commits,
            notable,
            pull_request,
        })
    }
}
