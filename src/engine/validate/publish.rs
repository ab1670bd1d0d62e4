//! Recording a turn that has passed every check.

use super::{
    Pass, Passed,
    checks::{SoundReport, Validation, finished_work},
    proxy,
};
use crate::{
    base::{Oid, Result, Timestamp, text},
    engine::reviewers,
    gate::{
        self, manifest,
        write::{Inspection, Work},
    },
    kernel::{EarlierVersion, Fact, Identity, Permission, Publication, Range, ReportPlace, ReviewOf, ReviewedChange},
    ledger::Draft,
    parse,
    review::{base, fingerprint, neighbours::NewReview},
};

impl Validation<'_> {
    pub(super) fn publish(
        &self,
        draft: &mut Draft,
        identity: Option<&Identity>,
        SoundReport { parsed: report, notable, test_changes }: SoundReport,
        inspection: &Inspection,
    ) -> Result<Passed> {
        let Self { context, turn, submission, .. } = self;
        let snapshot = &inspection.now.snapshot;
        let report_name = submission.report_path.rsplit('/').next().unwrap_or_default();
        let work = finished_work(inspection, &report);
        let needed = work.map(|work| reviewers::needed(context, work.from, snapshot.head)).transpose()?.flatten();
        // A fingerprint reads every changed file, and no check rests on it.
        let (wrote, review) = match self.pass {
            Pass::Dry => (None, None),
            Pass::First | Pass::AfterCommit => (
                fingerprint::attach_written(&context.repo, draft, turn, snapshot, &inspection.changed.own)?,
                self.reviewed_change(draft, snapshot.head)?,
            ),
        };
        let publication = Box::new(Publication {
            needs_no_reviewer: needed == Some(0),
            range: work.map(|work| self.range(work, snapshot.head)).transpose()?,
            report: draft.attach(turn.id.file(report_name), submission.report.clone()),
            manifest: self
                .manifest(identity)
                .map(|bytes| draft.attach(turn.id.file(parse::manifest::FILE_NAME), bytes)),
            attachments: submission.attachments.clone(),
            snapshot: snapshot.clone(),
            verdict: report.verdict,
            says: report.says,
            wrote,
            review,
            late: self.assignment.late,
            notable,
            test_changes,
            findings: report.findings,
        });
        if context.state.policy.file.is_some() && !publication.notable.guards_changed.is_empty() {
            let paths = text::list(&publication.notable.guards_changed);
            context.warn(format!("Under the policy, `verify` will need a person's approval of the change to {paths}."));
        }
        draft.pins.snapshot(snapshot);
        draft.record(Fact::ArtifactPublished { turn: turn.id, publication: publication.clone() });
        for fact in &report.facts {
            draft.record(fact.clone());
        }
        Ok(Passed { turn: turn.id, publication, facts: report.facts, result: report.result, repeated: false })
    }

    fn range(&self, work: &Work, head: Oid) -> Result<Range> {
        let context = self.context;
        let commits: Vec<Oid> = work.commits.iter().map(|commit| commit.id).collect();
        Ok(Range {
            from: work.from,
            merge_base: base::merge_base(&context.repo, &context.state, head, &commits)?,
            made_by_validate: proxy::made_for(context, self.turn.id, &commits)?,
            redelivers: gate::redeliveries(context.ledger()?, &work.commits)?,
            commits,
        })
    }

    /// The role's own, or else one that is written for it.
    fn manifest(&self, identity: Option<&Identity>) -> Option<Vec<u8>> {
        let Self { context, turn, assignment, submission, .. } = self;
        match (&assignment.report, &submission.manifest) {
            (ReportPlace::File(_), _) => None,
            (ReportPlace::Folder, Some((_, bytes))) => Some(bytes.clone()),
            (ReportPlace::Folder, None) => Some(manifest::write(
                submission,
                &context.state,
                turn.id,
                identity?,
                &assignment.inputs,
                Timestamp::now(),
            )),
        }
    }

    fn reviewed_change(&self, draft: &mut Draft, head: Oid) -> Result<Option<ReviewedChange>> {
        let (context, repo, branch) = (self.context, &self.context.repo, self.turn.start.branch_name());
        let review = NewReview { ledger: context.ledger()?, place: &context.place, turn: self.turn.id, branch };
        match self.assignment.permission {
            Permission::Review(ReviewOf::Branch { .. }) => {
                let merge_base = base::merge_base(repo, &context.state, head, &[])?;
                let change = review.attach(draft, merge_base, head)?;
                Ok(Some(ReviewedChange { builds_on: self.earlier_version(head)?, ..change }))
            }
            Permission::Review(ReviewOf::Commits(merge_base, last)) => Ok(Some(ReviewedChange {
                of: Some((last, repo.tree_of(last)?)),
                ..review.attach(draft, merge_base, last)?
            })),
            Permission::Review(ReviewOf::Step { .. }) | Permission::Read | Permission::Write(_) => Ok(None),
        }
    }

    fn earlier_version(&self, head: Oid) -> Result<Option<EarlierVersion>> {
        let (repo, Some((replayed, change))) = (&self.context.repo, &self.assignment.builds_on) else {
            return Ok(None);
        };
        let differs =
            repo.changes(repo.tree_of(*replayed)?, repo.tree_of(head)?)?.into_iter().map(|it| it.path).collect();
        Ok(Some(EarlierVersion { change: change.clone(), differs }))
    }
}
