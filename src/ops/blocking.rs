//! Turning what a gate found into a recorded block, and a block into a refusal.

use super::selected::Selected;
use crate::{
    base::{Error, RepoPath, Result, Snapshot, Token},
    formats::data,
    gate::{
        Offence, Record,
        write::{self, Finding},
    },
    git::Capture,
    ledger::{Draft, Frame, Pins},
    protocol::{Blocked, Charge, Fact, MemberName, Turn},
};

/// An event lists no more changed paths than this. A violation's own file has them all.
const MAX_PATHS: usize = 200;

impl Selected {
    /// Adds `blocked` to the draft, unless the very same block already stands.
    pub fn block(&self, draft: &mut Draft, blocked: &Blocked) {
        let mut blocked = blocked.clone();
        if let Some(snapshot) = &blocked.snapshot {
            // A crew's revert goes by these paths, where there is no violation to list them.
            if blocked.violation.is_some() || self.state.crew().is_none() {
                blocked.paths.truncate(MAX_PATHS);
            }
            draft.pins.quarantine(&self.state.id, snapshot);
        }
        let found = |cause: &Blocked| {
            cause.snapshot.as_ref().map(|snapshot| (snapshot.head, snapshot.index_tree, snapshot.tree))
        };
        let is_same = |cause: &Blocked| {
            (cause.turn, &cause.detail, found(cause)) == (blocked.turn, &blocked.detail, found(&blocked))
        };
        if !self.state.blocks.iter().any(|block| is_same(&block.cause)) {
            draft.record(Fact::Blocked(Box::new(blocked)));
        }
    }

    /// Quarantines an offence and records it. The worktree is left alone: the edit may be the owner's.
    pub fn charge(&self, draft: &mut Draft, turn: &Turn, found: &Snapshot, offence: Offence) -> Blocked {
        let (role, deeds, inferred) = (turn.id.role, offence.deeds.join("; "), turn.brief.is_none());
        let mut detail = if turn.id.writes() {
            format!("the {role} {deeds}")
        } else {
            format!("the {role} is read-only, and {deeds}")
        };
        if inferred {
            detail.push_str(
                " (its author is inferred: the turn had no dispatch, so the baseline is the previous stage's)",
            );
        }
        self.charge_as(draft, turn, found, offence, detail, Vec::new())
    }

    /// `members` are those of a crew who may have done it.
    pub fn charge_as(
        &self,
        draft: &mut Draft,
        turn: &Turn,
        found: &Snapshot,
        offence: Offence,
        detail: String,
        members: Vec<MemberName>,
    ) -> Blocked {
        let Offence { commits, scope_only, record, .. } = offence;
        let (id, inferred) = (self.state.id.violation(self.state.violations.len() + 1), turn.brief.is_none());
        commits.iter().for_each(|commit| draft.pins.commit(*commit));
        let fingerprint = draft.attach(turn.id.file(&format!("violation-{id}.json")), data::pretty(&record));
        let blocked = Blocked {
            paths: record.paths.into_iter().collect(),
            snapshot: Some(found.clone()),
            violation: Some(Charge { id, inferred, scope_only, members, commits, fingerprint }),
            ..Blocked::new(Some(turn.id), Token::RoleWriteViolation, detail)
        };
        self.block(draft, &blocked);
        blocked
    }

    /// Ending a delegation must not be a way past the write gate. It works without a worktree too, so
    /// a gate that cannot tell is passed over.
    pub fn charge_open_turns(&self, draft: &mut Draft) {
        let state = &self.state;
        let Some(turn) =
            state.open_turns().next().filter(|_| state.blocks.iter().all(|block| block.cause.violation.is_none()))
        else {
            return;
        };
        let mut look = || -> Result<Option<Blocked>> {
            if state.crew().is_some() {
                return Ok(self.survey(None, &[], draft)?.err().map(|blocked| *blocked));
            }
            let (start, end) = self.observe(&turn.start)?;
            Ok(match write::inspect(&self.repo, state, turn, &start, &end)?.0 {
                Finding::Violation(offence) => Some(self.charge(draft, turn, &end.snapshot, offence)),
                _ => None,
            })
        };
        self.warn(look().ok().flatten().map(|blocked| format!("{}: {}", blocked.reason, blocked.detail)));
    }

    /// A half-done rebase or merge is no state to review, to accept or to hand off.
    pub fn require_no_new_operation(&self, before: &Capture, now: &Capture) -> Result<()> {
        match now.operation().filter(|_| now.operation() != before.operation()) {
            None => Ok(()),
            Some(name) => {
                Err(Error::new(Token::OperationInProgress, format!("a {name} is in progress in the worktree")).hint(
                    format!(
                        "Finish it with `git {name} --continue`, or undo it with `git {name} --abort`. Then repeat \
                         the command."
                    ),
                ))
            }
        }
    }

    /// The worktree now, and the block to record if it has changed while no turn was open.
    /// An untracked `paper` does not count.
    pub fn look_between_turns(&self, paper: Option<&RepoPath>) -> Result<(Capture, Option<Blocked>)> {
        let (baseline, now) = self.observe(&self.state.baseline)?;
        self.require_no_new_operation(&baseline, &now)?;
        let mut drift = self.drift(&baseline, &now)?;
        if let Some(paper) = paper
            && self.repo.entry(now.snapshot.index_tree, paper.as_bytes())?.is_none()
        {
            drift.paths.remove(paper);
        }
        if drift.keeps_content() {
            return Ok((now, None));
        }
        let deeds = drift.deeds().join("; ");
        let has_new_files = now.snapshot.tree != baseline.snapshot.tree || !now.nested_changes(&baseline).is_empty();
        let (reason, detail) = match self.state.review() {
            Some(_) if has_new_files => {
                (Token::EvaluationStale, format!("the code is no longer what was evaluated: somebody {deeds}"))
            }
            _ => (Token::UnattributedChange, format!("while no turn was open, somebody {deeds}")),
        };
        let blocked = Blocked {
            paths: drift.paths.into_iter().collect(),
            snapshot: Some(now.snapshot.clone()),
            ..Blocked::new(None, reason, detail)
        };
        Ok((now, Some(blocked)))
    }

    pub fn refusal(&self, blocked: &Blocked) -> Error {
        let state = &self.state;
        let recorded = state
            .blocks
            .iter()
            .find(|block| (block.cause.turn, &block.cause.detail) == (blocked.turn, &blocked.detail));
        let evidence = recorded
            .zip(self.frame().ok())
            .map(|(block, frame)| frame.path(Frame::evidence(block.seq)).display().to_string());
        let reviewer = || {
            state
                .turns
                .iter()
                .rfind(|turn| turn.standing().is_some_and(|it| it.verdict.is_some()))
                .map(|turn| turn.id.role)
        };
        let role = blocked.turn.map(|turn| turn.role).or_else(|| state.protocol().due(state)).or_else(reviewer);
        let mut error = Error::new(blocked.reason, &blocked.detail).with("role", role).with("evidencePath", evidence);
        if let Some(violation) = blocked.violation.as_ref().and_then(|charge| state.violation(&charge.id)) {
            if let Ok(record) = self.ledger().and_then(|ledger| Record::load(ledger, state, violation)) {
                error = error.with("paths", record.paths);
            }
            error = error
                .with("violationId", &violation.charge.id)
                .with("quarantineRef", Pins::quarantine_ref(&state.id, &violation.to));
        }
        if let Some(charge) = &blocked.violation {
            error = error.with("commits", &charge.commits).with("inferred", charge.inferred);
            error = if charge.members.is_empty() { error } else { error.with("members", &charge.members) };
        }
        if blocked.snapshot.is_some() || !blocked.paths.is_empty() {
            error.with("paths", &blocked.paths)
        } else {
            error
        }
    }

    /// Refuses while the delegation has ended, or has a block that only a ruling clears.
    pub fn require_unblocked(&self) -> Result<()> {
        self.state.require_open()?;
        self.require_uncontested()?;
        self.state.block_needing_ruling().map_or(Ok(()), |block| Err(self.refusal(&block.cause)))
    }
}
