//! The checks on a turn that has a report, gravest first.

use super::{Checked, Pass, proxy::Uncommitted};
use crate::{
    base::{Error, Oid, Result, Token, Verdict, text},
    engine::{Context, Gated, Stop, attest, blocks, checkout, frame, receipts, writes},
    gate::{
        Submission, manifest,
        write::{Inspection, ScopeMatcher, Work, Writes},
    },
    git::Capture,
    kernel::{
        Assignment, Blocked, Claim, HandedIn, Identity, NotableFiles, Observation, ParsedReport, Permission, Rejection,
        ReportPlace, Turn, Witness,
    },
    ledger::Draft,
    parse::{self, Fault, test_answer::TestAnswer},
    review,
};

/// One turn under the checks.
pub struct Validation<'a> {
    pub context: &'a Context,
    pub turn: Turn,
    pub assignment: Assignment,
    pub submission: Submission,
    pub claim: &'a Claim,
    pub pass: Pass,
}

/// A report that is in order, and what the engine has found beside what the protocol has read.
pub struct SoundReport {
    pub parsed: ParsedReport,
    pub notable: NotableFiles,
    pub test_changes: Option<TestAnswer>,
}

impl Validation<'_> {
    pub fn run(&self, draft: &mut Draft) -> Gated<Checked> {
        let Self { context, turn, .. } = self;
        let (state, checkout) = (&context.state, turn.checkout());
        let mut inspection = writes::inspect(context, &checkout, Some(turn), &[])?;
        let credentials = self.submission.credentials(context.frame()?, state, turn.id);
        let identity = self.identify();

        // What is known of the child goes on record even with a violation, unless that may be anybody's.
        let mut runs = Vec::new();
        if !(state.is_shared() && matches!(inspection.writes, Writes::Violation(_))) {
            runs = receipts::import(context, draft, turn.id)?;
            if let Ok(Some(identity)) = &identity
                && credentials.is_empty()
            {
                attest::record_identity(draft, turn, identity);
            }
        }
        if let Some(violation) = writes::record_strays(context, draft, &checkout, Some(turn), &inspection)? {
            return Err(violation.into());
        }

        if turn.first_start.is_some() {
            inspection.now = self.before_owners_change()?;
        }

        // Other faults quote the files, so a credential must be out of them first.
        if !credentials.is_empty() {
            let (credentials, faults): (_, Vec<_>) = credentials.into_iter().unzip();
            return Err(self.refuse(draft, Blocked { credentials, ..self.blocked(Token::CredentialDetected, faults) }));
        }
        let identity = match identity {
            Ok(identity) => identity,
            // A member needs no session, so a wrong one is the supervisor's slip and no fault of the turn.
            Err(invalid) if turn.is_members_round() => return Err(invalid.into()),
            Err(invalid) => return Err(self.refuse(draft, self.blocked(invalid.token, [invalid.detail.clone()]))),
        };
        let report = self.check_report_and_work(draft, &inspection, &runs)?;
        if let Some(work) = finished_work(&inspection, &report.parsed)
            && !work.uncommitted.is_empty()
            && self.pass != Pass::Dry
        {
            writes::require_no_new_operation(&inspection.before, &inspection.now)?;
            *draft = Draft::default();
            let left = Uncommitted {
                turn: turn.clone(),
                seen: inspection.now.snapshot.clone(),
                paths: work.uncommitted.clone(),
            };
            return Ok(Checked::Uncommitted(Box::new(left)));
        }
        Ok(Checked::Passed(self.publish(draft, identity.as_ref(), report, &inspection)?))
    }

    /// What a report that a ruling has kept is about. The report of the delegation says what that leaves out.
    fn before_owners_change(&self) -> Result<Capture> {
        let (Self { context, turn, .. }, then) = (self, self.turn.subject());
        let paths = context.repo.changes(then.tree, turn.start.tree)?;
        if !paths.is_empty() && matches!(self.assignment.permission, Permission::Review(_)) {
            let words = format!(
                "The {}'s report is about {} as it was before the owner's change to {}, and does not review that change.",
                turn.id.role,
                then.head.short(),
                text::list(paths.iter().map(|change| &change.path))
            );
            context.warn_on_record(words.into());
        }
        context.repo.load_capture(then)
    }

    /// What a writer has left uncommitted is no fault, because it is about to be committed for it.
    pub(super) fn will_commit(&self) -> bool {
        self.context.state.policy.sandboxed && self.pass != Pass::AfterCommit
    }

    fn blocked(&self, reason: Token, faults: impl IntoIterator<Item = String>) -> Blocked {
        let faults = faults.into_iter().map(|fault| text::one_line(&fault, 1_000));
        Blocked::new(Some(self.turn.id), reason, parse::fault_list(faults))
    }

    fn refuse(&self, draft: &mut Draft, blocked: Blocked) -> Stop {
        // A turn that comes late must hold nothing up.
        if self.assignment.late {
            return blocks::refusal(self.context, &blocked).into();
        }
        blocks::raise(self.context, draft, &blocked);
        blocked.into()
    }

    /// None for a member that the host knows only by name.
    fn identify(&self) -> Result<Option<Identity>> {
        let Self { context, turn, submission, .. } = self;
        let (state, mut claims) = (&context.state, vec![self.claim.clone()]);
        if turn.is_members_round() {
            claims[0].session = self.claim.session.as_ref().or(state.session_of(turn)).cloned();
            return claims[0].session.is_some().then(|| state.identify(turn, &claims)).transpose();
        }
        let file = context.frame()?.path(manifest::path(state, turn.id));
        if let Some((written, _)) = &submission.manifest {
            let invalid = |faults: Vec<String>| {
                Error::new(Token::HostAttestationInvalid, format!("{}: {}", file.display(), faults.join("; ")))
            };
            claims.extend(manifest::claims(written, state, turn.id.role).map_err(invalid)?);
        } else if file.symlink_metadata().is_ok() {
            // The session may be in the manifest that cannot be read.
            return Err(Error::new(Token::ArtifactInvalid, submission.faults.join("; ")));
        } else if self.pass == Pass::Dry && self.claim.session.is_none() && turn.identity.is_none() {
            // A role that checks its own work does not know its session.
            claims[0].session = "?".parse().ok();
        }
        state.identify(turn, &claims).map(Some)
    }

    /// What the report says, if it and the work behind it are in order.
    fn check_report_and_work(
        &self,
        draft: &mut Draft,
        inspection: &Inspection,
        runs: &[Witness],
    ) -> Gated<SoundReport> {
        self.require_only_own_work(draft, inspection)?;
        let mut split = self.answer_on_tests(parse::decode(&self.submission.report), runs)?;
        let (report, mut faults) = self.read_report(draft, &split.text, inspection, runs)?;
        faults.extend(split.fault(report.verdict).map(|fault| self.in_report(fault)));
        faults.extend(self.folder_faults()?);
        faults.extend(self.committed_ignored_files(inspection)?);
        let work = finished_work(inspection, &report);
        if let Some(work) = work {
            let end = &inspection.now.snapshot;
            faults.extend(self.work_faults(work, report.disputes_all));
            faults.extend(self.merge_fault(end.head)?);
            for citation in &report.citations {
                faults.extend(self.citation_fault(citation, work, end)?.map(|fault| self.in_report(fault)));
            }
        }
        if !faults.is_empty() {
            let paths = work.iter().flat_map(|work| work.uncommitted.iter().take(200).cloned()).collect();
            return Err(self.refuse(draft, Blocked { paths, ..self.blocked(Token::ArtifactInvalid, faults) }));
        }

        let notable = self.notable_files(inspection)?;
        let unmet = self.missing_runs(&report, &notable, inspection, runs)?;
        if !unmet.is_empty() {
            return Err(self.refuse(draft, self.blocked(Token::EvidenceMissing, unmet)).with_keys(&notable));
        }
        Ok(SoundReport { parsed: report, notable, test_changes: split.answer })
    }

    fn require_only_own_work(&self, draft: &mut Draft, inspection: &Inspection) -> Gated<()> {
        let Writes::Wrote(Work { swept, .. }) = &inspection.writes else { return Ok(()) };
        if swept.is_empty() {
            return Ok(());
        }
        let (role, verb) = (self.turn.id.role, if self.will_commit() { "edited" } else { "committed" });
        let fault = format!("the {role} {verb} work that was uncommitted before its turn: {}", text::list(swept));
        let blocked = self.blocked(Token::PreexistingCommitted, [fault]);
        Err(self.refuse(draft, Blocked { paths: swept.iter().cloned().collect(), ..blocked }))
    }

    fn in_report(&self, fault: Fault) -> String {
        fault.in_file(self.submission.report_file.display())
    }

    /// What the protocol reads in `text`, and the faults so far. Where it reads nothing, there is at least one.
    fn read_report(
        &self,
        draft: &mut Draft,
        text: &str,
        inspection: &Inspection,
        runs: &[Witness],
    ) -> Gated<(ParsedReport, Vec<String>)> {
        let Self { context, turn, submission, .. } = self;
        let in_report = |fault: Fault| self.in_report(fault);
        let mut faults = submission.faults.clone();
        let is_unread = submission.report.is_empty() && !faults.is_empty();
        let schema = self.assignment.report_schema.as_ref().map(|file| context.read(file)).transpose()?;
        let locator = self.locator()?;
        let locate = |finding: &mut Observation| locator.iter().for_each(|locator| locator.locate(finding));
        let handed_in = HandedIn {
            text,
            schema: schema.as_deref(),
            locate: Some(&locate),
            ..self.what_git_shows(inspection, runs)?
        };
        let report = match context.state.protocol.read_report(&context.state, turn, &handed_in) {
            Ok(report) => report,
            Err(_) if is_unread => ParsedReport::default(),
            Err(Rejection { reason: Token::ArtifactInvalid, faults: found, .. }) => {
                faults.extend(text.trim().is_empty().then(|| in_report(Fault::new("the report is empty"))));
                faults.extend(found.into_iter().map(in_report));
                ParsedReport::default()
            }
            Err(Rejection { reason, faults, keys }) => {
                let cause = self.blocked(reason, faults.into_iter().map(in_report));
                blocks::raise(context, draft, &cause);
                return Err(Stop::Blocked { cause: Box::new(cause), keys });
            }
        };
        let policy_faults = report.policy_faults.iter().cloned().map(in_report);
        if context.state.policy.file.is_some() {
            faults.extend(policy_faults);
        } else if !report.policy_faults.is_empty() {
            context.warn(parse::fault_list(policy_faults));
        }
        Ok((report, faults))
    }

    /// A fault for each witnessed run that the turn owes.
    fn missing_runs(
        &self,
        report: &ParsedReport,
        notable: &NotableFiles,
        inspection: &Inspection,
        runs: &[Witness],
    ) -> Result<Vec<String>> {
        let (now, mut unmet) = (&inspection.now.snapshot, Vec::new());
        if finished_work(inspection, report).is_some() {
            unmet.extend(self.unmet_checks(now.tree, runs));
        }
        if self.assignment.owes_runs && report.verdict.is_some_and(Verdict::approves) {
            unmet.extend(self.runs_owed_by_reviewer(now.tree, runs)?);
        }
        if !report.is_unfinished {
            unmet.extend(self.untried_checks(notable, now, runs)?);
        }
        Ok(unmet)
    }

    fn what_git_shows(&self, inspection: &Inspection, runs: &[Witness]) -> Result<HandedIn<'_>> {
        Ok(HandedIn {
            root: checkout::open(self.context, &self.turn.checkout())?.root()?.into(),
            file: self.submission.report_file.clone(),
            changed: inspection.changed.clone(),
            passed_runs: self.passed_runs(inspection.now.snapshot.tree, runs)?,
            ..HandedIn::default()
        })
    }

    /// The turn's runs that passed, and that no later run of the same command has replaced.
    fn passed_runs(&self, tree: Oid, runs: &[Witness]) -> Result<Vec<Witness>> {
        let mut own: Vec<&Witness> =
            runs.iter().filter(|run| run.turn == Some(self.turn.id) && run.scratch.is_none()).collect();
        let mut passed = Vec::new();
        while let Some(run) = own.pop() {
            own.retain(|earlier| earlier.command != run.command);
            if review::run_passed(run) && self.has_same_files(run.tree, tree)? {
                passed.push(run.clone());
            }
        }
        Ok(passed)
    }

    /// Whether the turn's own files are alike in two trees. In a shared checkout, others change the rest.
    pub(super) fn has_same_files(&self, then: Oid, now: Oid) -> Result<bool> {
        let (repo, state) = (&self.context.repo, &self.context.state);
        if then == now || !state.is_shared() || !repo.has(then) {
            return Ok(then == now);
        }
        let Permission::Write(scope) = &self.assignment.permission else { return Ok(true) };
        let (mut scope, exempt) = (ScopeMatcher::new(scope)?, state.protocol.exempt_files());
        Ok(repo.changes(then, now)?.iter().all(|change| exempt.contains(&change.path) || !scope.allows(&change.path)))
    }

    /// What is wrong with a hand-written manifest, and with the published files that the turn was given.
    fn folder_faults(&self) -> Result<Vec<String>> {
        let (context, ReportPlace::Folder) = (self.context, &self.assignment.report) else { return Ok(Vec::new()) };
        let frame = context.frame()?;
        let mut faults = manifest::check(&self.submission, frame, &context.state, self.turn.id)?;
        for file in frame::tampered(context)? {
            let file = frame.path(file);
            faults.push(format!(
                "{}: it was changed after it was published; the ledger's copy is the true one",
                file.display()
            ));
        }
        Ok(faults)
    }
}

/// The commits of a writer that has not had to stop.
pub(super) fn finished_work<'a>(inspection: &'a Inspection, report: &ParsedReport) -> Option<&'a Work> {
    match &inspection.writes {
        Writes::Wrote(work) if !report.is_unfinished => Some(work),
        _ => None,
    }
}
