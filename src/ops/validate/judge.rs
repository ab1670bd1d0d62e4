//! The checks on a turn that has a report, gravest first.

use super::{
    Judgement,
    proxy::{self, Uncommitted},
};
use crate::{
    base::{Error, PROGRAM, Result, Snapshot, Token, text},
    formats::{self, Citation, Fault, manifest},
    gate::{
        self, base,
        submission::{self, Submission, manifest_path},
        write::{self, Finding, Work},
    },
    ledger::Draft,
    ops::{now, selected::Selected},
    protocol::{Assignment, Blocked, Claim, Fact, Identity, Publication, Range, Reading, Turn, Witness},
};

pub struct Hearing<'a> {
    pub selected: &'a Selected,
    pub turn: Turn,
    pub submission: Submission,
    pub claim: &'a Claim,
    pub is_dry: bool,
    /// What a writer has left uncommitted is no fault, because it is about to be committed for it.
    pub will_commit: bool,
}

impl Hearing<'_> {
    pub fn judge(&self, mut draft: Draft) -> Result<(Draft, Judgement)> {
        let Self { selected, turn, .. } = self;
        let state = &selected.state;
        let assignment = state.protocol().assignment(state, turn.id.role);
        let (start, end) = selected.observe(&turn.start)?;
        let (finding, warnings) = write::inspect(&selected.repo, state, turn, &start, &end)?;
        selected.warn(warnings);

        let runs = selected.runs_with_receipts(turn.id, &mut draft)?;
        let credentials = self.submission.credentials(selected.frame()?, state, turn.id);
        let identity = self.identify();
        if let Some(identity) =
            identity.as_ref().ok().filter(|identity| credentials.is_empty() && turn.identity.as_ref() != Some(identity))
        {
            draft.record(Fact::RoleStarted { turn: turn.id, identity: identity.clone() });
        }
        let work = match finding {
            Finding::Untouched => None,
            Finding::Wrote(work) => Some(work),
            Finding::Violation(offence) => {
                let blocked = selected.charge(&mut draft, turn, &end.snapshot, offence);
                return Ok((draft, Judgement::Blocked(Box::new(blocked))));
            }
        };

        // Other faults quote the files, so a credential must be out of them first.
        let outcome = if credentials.is_empty() {
            match identity {
                Ok(identity) => {
                    self.read(&assignment, work.as_ref(), &end.snapshot, &runs)?.map(|reading| (identity, reading))
                }
                Err(invalid) => Err(self.blocked(invalid.token, [invalid.detail.clone()])),
            }
        } else {
            let (credentials, faults): (_, Vec<_>) = credentials.into_iter().unzip();
            Err(Box::new(Blocked { credentials, ..*self.blocked(Token::CredentialDetected, faults) }))
        };
        match outcome {
            Err(blocked) if assignment.late => Err(selected.refusal(&blocked)),
            Err(blocked) => {
                selected.block(&mut draft, &blocked);
                Ok((draft, Judgement::Blocked(blocked)))
            }
            Ok((_, reading))
                if let Some(work) =
                    work.as_ref().filter(|work| !work.uncommitted.is_empty() && !reading.is_unfinished)
                    && !self.is_dry =>
            {
                selected.require_no_new_operation(&start, &end)?;
                let left = Uncommitted { turn: turn.clone(), seen: end.snapshot, paths: work.uncommitted.clone() };
                Ok((Draft::default(), Judgement::Uncommitted(Box::new(left))))
            }
            Ok((identity, reading)) => {
                let publication =
                    Box::new(self.publish(&mut draft, &assignment, &identity, reading, work, end.snapshot)?);
                draft.record(Fact::ArtifactPublished { turn: turn.id, publication: publication.clone() });
                Ok((draft, Judgement::Passed { turn: turn.id, publication, repeated: false }))
            }
        }
    }

    fn blocked(&self, reason: Token, faults: impl IntoIterator<Item = String>) -> Box<Blocked> {
        Box::new(Blocked::new(
            Some(self.turn.id),
            reason,
            formats::fault_list(faults.into_iter().map(|fault| text::one_line(&fault, 1_000))),
        ))
    }

    fn identify(&self) -> Result<Identity> {
        let (state, role) = (&self.selected.state, self.turn.id.role);
        let mut claims = vec![self.claim.clone()];
        let file = self.selected.frame()?.path(manifest_path(state, self.turn.id));
        match &self.submission.manifest {
            Some((manifest, _)) => claims.extend(submission::claims(manifest, state, role).map_err(|faults| {
                Error::new(Token::HostAttestationInvalid, format!("{}: {}", file.display(), faults.join("; ")))
            })?),
            // The session may be in the manifest that cannot be read.
            None if file.symlink_metadata().is_ok() => {
                return Err(Error::new(Token::ArtifactInvalid, self.submission.faults.join("; ")));
            }
            // A role that checks its own work does not know its session.
            None if self.is_dry && self.claim.session.is_none() && self.turn.identity.is_none() => {
                claims[0].session = "?".parse().ok()
            }
            None => {}
        }
        state.identify(&self.turn, &claims)
    }

    /// What the report says, if it and the work behind it are in order.
    fn read(
        &self,
        assignment: &Assignment,
        work: Option<&Work>,
        end: &Snapshot,
        runs: &[Witness],
    ) -> Result<Result<Reading, Box<Blocked>>> {
        let Self { selected, turn, submission, .. } = self;
        let (state, frame, role) = (&selected.state, selected.frame()?, turn.id.role);
        if let Some(swept) = work.map(|work| &work.swept).filter(|swept| !swept.is_empty()) {
            let verb = if self.will_commit { "edited" } else { "committed" };
            let fault = format!("the {role} {verb} work that was uncommitted before its turn: {}", text::list(swept));
            return Ok(Err(Box::new(Blocked {
                paths: swept.iter().cloned().collect(),
                ..*self.blocked(Token::PreexistingCommitted, [fault])
            })));
        }

        let in_report = |fault: Fault| fault.in_file(frame.path(&submission.report_path).display());
        let mut faults = submission.faults.clone();
        let reading = state.protocol().read_report(role, &formats::decode(&submission.report));
        let is_unread = submission.report.is_empty() && !faults.is_empty();
        let reading = reading
            .map_err(|found| faults.extend(found.into_iter().filter(|_| !is_unread).map(in_report)))
            .unwrap_or_default();
        faults.extend(submission::check_manifest(submission, frame, state, turn.id)?);
        let changed = |file| {
            format!(
                "{}: it was changed after it was published; the ledger's copy is the true one",
                frame.path(file).display()
            )
        };
        faults.extend(selected.tampered()?.into_iter().map(changed));
        let work = work.filter(|_| !reading.is_unfinished);
        if let Some(work) = work {
            faults.extend(self.work_faults(work, assignment));
            for citation in &reading.citations {
                faults.extend(self.citation_fault(citation, work, assignment, end)?.map(in_report));
            }
        }
        if !faults.is_empty() {
            let paths = work.iter().flat_map(|work| work.uncommitted.iter().take(200).cloned()).collect();
            return Ok(Err(Box::new(Blocked { paths, ..*self.blocked(Token::ArtifactInvalid, faults) })));
        }

        let unmet = state.policy.checks.iter().filter(|check| work.is_some() && !Witness::meets(runs, check, end.tree));
        let unmet = unmet.map(|check| {
            let ran =
                runs.iter().rfind(|run| run.runs(check)).map_or("it was never witnessed".into(), |run| match run {
                    run if run.changed_tree => "its last run changed the tree".into(),
                    run if run.tree != end.tree => "it was last witnessed on an earlier tree".into(),
                    run => format!("its last run exited {}", run.exit_code),
                });
            let command = text::shell_words(&Witness::command_for(check));
            format!(
                "`{check}` has not passed on the final tree: {ran}. Run `{PROGRAM} witness {} -- {command}`",
                state.ticket(turn.id)
            )
        });
        let unmet: Vec<_> = unmet.collect();
        Ok(if unmet.is_empty() { Ok(reading) } else { Err(self.blocked(Token::EvidenceMissing, unmet)) })
    }

    fn work_faults(&self, work: &Work, assignment: &Assignment) -> Vec<String> {
        let (role, branch) = (self.turn.id.role, self.turn.start.branch_name());
        let mut faults = Vec::new();
        if !work.uncommitted.is_empty() {
            if self.will_commit {
                return faults;
            }
            faults.push(format!(
                "the {role} left work uncommitted: {}; commit it or remove it",
                text::list(&work.uncommitted)
            ));
        }
        if work.commits.is_empty() && !work.is_rebased && assignment.needs_commit {
            let elsewhere = match &work.moved_branches[..] {
                [] => String::new(),
                moved => format!("; meanwhile {} moved, so its work may be there", text::list(moved)),
            };
            faults.push(format!("the {role} made no commit on {branch}{elsewhere}"));
        }
        faults
    }

    fn citation_fault(
        &self,
        Citation { line, hex, leads }: &Citation,
        work: &Work,
        assignment: &Assignment,
        end: &Snapshot,
    ) -> Result<Option<Fault>> {
        let (repo, state) = (&self.selected.repo, &self.selected.state);
        if work.commits.iter().any(|commit| commit.id.to_string().starts_with(hex)) {
            return Ok(None);
        }
        let what = match repo.commit_by_prefix(hex) {
            None if *leads => "is no commit in this repository",
            None => return Ok(None),
            Some(id)
                if (work.is_rebased || assignment.inherits_commits)
                    && repo.is_ancestor(id, end.head)?
                    && !repo.is_ancestor(id, state.binding.merge_base)? =>
            {
                return Ok(None);
            }
            Some(_) => "is not one of this turn's commits",
        };
        let own = work.commits.iter().map(|commit| commit.id.short());
        Ok(Some(Fault::at(
            *line,
            format!(
                "{hex} {what}; list only your own ({})",
                if work.commits.is_empty() { "none".into() } else { text::list(own) }
            ),
        )))
    }

    fn publish(
        &self,
        draft: &mut Draft,
        assignment: &Assignment,
        identity: &Identity,
        reading: Reading,
        work: Option<Work>,
        snapshot: Snapshot,
    ) -> Result<Publication> {
        let Self { selected, submission, .. } = self;
        let (state, repo, turn) = (&selected.state, &selected.repo, self.turn.id);
        let range = work.filter(|_| !reading.is_unfinished).map(|work| {
            let commits: Vec<_> = work.commits.iter().map(|commit| commit.id).collect();
            let merge_base = base::merge_base(repo, state, snapshot.head, &commits)?;
            Ok::<_, Error>(Range {
                from: work.from,
                merge_base,
                made_by_validate: proxy::made_for(selected, turn, &commits)?,
                redelivers: gate::redeliveries(selected.ledger()?, &work.commits)?,
                commits,
            })
        });
        let review = assignment.reviews.filter(|reviewing| reviewing.is_whole).map(|_| {
            let merge_base = base::merge_base(repo, state, snapshot.head, &[])?;
            gate::Reviewed::attach(repo, draft, turn, merge_base, snapshot.head)
        });
        let manifest = match &submission.manifest {
            Some((_, bytes)) => bytes.clone(),
            None => submission::write_manifest(submission, state, turn, identity, &assignment.inputs, now()),
        };
        draft.pins.snapshot(&snapshot);
        Ok(Publication {
            report: draft.attach(
                turn.file(submission.report_path.rsplit('/').next().unwrap_or_default()),
                submission.report.clone(),
            ),
            manifest: Some(draft.attach(turn.file(manifest::FILE_NAME), manifest)),
            attachments: submission.attachments.clone(),
            verdict: reading.verdict,
            says: reading.says,
            range: range.transpose()?,
            review: review.transpose()?,
            late: assignment.late,
            snapshot,
        })
    }
}
