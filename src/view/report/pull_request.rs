//! The delegations and the approvals behind a range, taken together.

use serde::Serialize;

use super::{
    Check, Commits, DelegationReport, Description, FindingRow, Notable, Remark, RoleRow, Source, ViolationRow,
    commits::approvals_of, history::history, look_first::look_first, opening,
};
use crate::{
    base::{
        DelegationId, Oid, Result, Timestamp,
        text::{self, count},
    },
    ledger::{Key, Ledger},
    review::{Assessment, Basis, person::Person},
    view::{
        attention::{Need, Watch},
        timeline::Timeline,
        tone::Tone,
    },
};

/// A range of commits as its reviewer wants to hear of it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    /// Its stories, or else its commits.
    pub title: String,
    pub changes: Vec<Description>,
    pub standing: Standing,
    pub limitations: Vec<Remark>,
    pub look_first: Vec<Need>,
    /// The earliest first.
    pub delegations: Vec<DelegationReport>,
    pub approvals: Vec<ApprovalRow>,
    pub findings: Vec<FindingRow>,
    pub checks: Vec<Check>,
    pub roles: Vec<RoleRow>,
}

/// How far the range is reviewed, in words.
#[derive(Serialize)]
pub struct Standing {
    pub headline: String,
    pub detail: String,
    /// The turn whose verdict says it all, if one does.
    #[serde(skip)]
    pub turn: Option<(DelegationId, u32)>,
    #[serde(skip)]
    pub tone: Tone,
}

/// A person's approval, and the commits that it covers or covers a part of.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRow {
    pub delegation_id: DelegationId,
    #[serde(flatten)]
    pub person: Person,
    pub at: Timestamp,
    pub commits: Vec<Oid>,
}

impl PullRequest {
    pub(super) fn of(
        ledger: Ledger<'_>,
        sources: &[Source],
        assessment: &Assessment,
        (commits, notable): (&Commits, &Notable),
        watch: Watch,
    ) -> Result<Self> {
        let delegations = Vec::from_iter(sources.iter().map(|source| DelegationReport::of(source, assessment, watch)));
        let (changes, approvals) = (Description::all(ledger, sources), ApprovalRow::all(assessment));
        let title = match (&changes[..], &commits.list[..]) {
            ([], [only]) => only.subject.clone().unwrap_or_else(|| commits.range()),
            ([], all) => format!("{} in {}", count(all.len(), "commit"), commits.range()),
            (changes, _) => text::list(changes.iter().map(|change| &change.story_id)),
        };
        let is_verdict_all =
            approvals.is_empty() && commits.list.iter().flat_map(|it| it.basis).all(|it| it == Basis::Review);
        let standing = match &delegations[..] {
            [only] if is_verdict_all => Standing::of_verdict(only),
            _ => Standing::of_commits(commits, notable),
        };
        let mut request = Self {
            title,
            changes,
            standing,
            limitations: opening::limitations(ledger, sources),
            look_first: Vec::new(),
            findings: FindingRow::merged(delegations.iter().flat_map(|it| &it.findings)),
            checks: checks(ledger, sources, assessment)?,
            roles: RoleRow::all(delegations.iter().flat_map(|it| &it.turns)),
            delegations,
            approvals,
        };
        // A CI summary is read without the warnings.
        let absence = ledger.absence()?.filter(|_| commits.uncovered().next().is_some());
        request.look_first = look_first(&request, assessment, commits, notable);
        request.look_first.extend(history(sources).into_iter().map(Need::said));
        request.look_first.extend(absence.map(Need::said));
        Ok(request)
    }

    /// The delegation, where there is just one.
    pub fn only(&self) -> Option<&DelegationReport> {
        self.delegations.first().filter(|_| self.delegations.len() == 1)
    }

    pub fn digest(&self) -> impl Iterator<Item = &String> {
        self.delegations.iter().flat_map(|within| &within.digest)
    }

    pub fn mention(&self, id: &DelegationId) -> &str {
        self.delegations.iter().find(|it| it.delegation_id == *id).map_or("", |it| &it.mention)
    }

    pub fn violations(&self) -> impl Iterator<Item = (&DelegationReport, &ViolationRow)> {
        self.delegations.iter().flat_map(|within| within.violations.iter().map(move |row| (within, row)))
    }
}

/// With the runs of the final tree that were witnessed outside any delegation.
fn checks(ledger: Ledger<'_>, sources: &[Source], assessment: &Assessment) -> Result<Vec<Check>> {
    let mut required = Vec::new();
    for check in sources.iter().flat_map(|source| &source.state().policy.checks) {
        if !required.contains(check) {
            required.push(check.clone());
        }
    }
    let mut outside = Vec::new();
    for place in ledger.lookup(Key::Run(assessment.final_tree))? {
        let timeline = ledger.checked_history(&place).ok().and_then(|(events, _)| Timeline::replay(events).ok());
        outside.extend(timeline.filter(|timeline| timeline.state.is_standalone()));
    }
    let mut timelines = Vec::from_iter(sources.iter().map(|source| &source.timeline).chain(&outside));
    timelines.sort_by_key(|timeline| timeline.state.started_at);
    Ok(Check::all(&required, &timelines, assessment.final_tree))
}

impl Standing {
    fn of_verdict(DelegationReport { verdict, delegation_id, .. }: &DelegationReport) -> Self {
        let turn = verdict.turn.map(|turn| (delegation_id.clone(), turn));
        Self { headline: verdict.headline.clone(), detail: verdict.detail.clone(), turn, tone: verdict.tone }
    }

    fn of_commits(commits: &Commits, notable: &Notable) -> Self {
        let (all, uncovered) = (commits.list.len(), commits.uncovered().count());
        let (headline, tone) = if commits.gap.is_some() {
            ("What is covered is unknown here".into(), Tone::Quiet)
        } else if all == 0 {
            ("There is no commit".into(), Tone::Quiet)
        } else if uncovered > 0 {
            (format!("Not covered: {uncovered} of {}", count(all, "commit")), Tone::Wary)
        } else if !notable.approval_missing.is_empty() {
            ("A person has yet to approve".into(), Tone::Wary)
        } else {
            ("Every commit is covered".into(), Tone::Good)
        };
        let detail = match commits.covered() {
            0 => String::new(),
            _ if tone == Tone::Good => format!("{}.", commits.by_basis()),
            _ => format!("Covered: {}.", commits.by_basis()),
        };
        Self { headline, detail, turn: None, tone }
    }
}

impl ApprovalRow {
    fn all(assessment: &Assessment) -> Vec<Self> {
        let mut rows = Vec::<Self>::new();
        for covered in &assessment.coverage.commits {
            for approval in approvals_of(covered) {
                let Some(person) = approval.person.clone() else { continue };
                let (delegation_id, at) = (approval.review.history.state.id.clone(), approval.review.at);
                match rows.iter_mut().find(|row| row.delegation_id == delegation_id) {
                    Some(row) => row.commits.push(covered.commit),
                    None => rows.push(Self { delegation_id, person, at, commits: vec![covered.commit] }),
                }
            }
        }
        rows.sort_by_key(|row| row.at);
        rows
    }
}
