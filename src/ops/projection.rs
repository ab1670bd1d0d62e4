//! Keeping a delegation's frame in step with the ledger.

use std::collections::BTreeMap;

use super::selected::Selected;
use crate::{
    base::{Digest, Oid, Result},
    formats::{MAX_ARTIFACT_BYTES, data},
    gate::{base, submission::manifest_path},
    git::DiffStyle,
    ledger::{Found, Frame, Stops},
    protocol::{Artifact, Delegation, Turn, TurnRef},
    view::brief::Package,
};

fn package_path(turn: TurnRef) -> String {
    turn.file("changes.diff")
}

impl Selected {
    /// The ledger's files that belong in the frame now, by their place there.
    fn projected(&self) -> BTreeMap<String, Artifact> {
        let (state, protocol) = (&self.state, self.state.protocol());
        let in_place = |artifact: &Artifact| (artifact.path.to_string(), artifact.clone());
        let mut files: BTreeMap<_, _> = protocol.given().into_iter().map(in_place).collect();
        for turn in &state.turns {
            if let Some(publication) =
                turn.standing().filter(|_| state.latest_turn(turn.id.role).is_some_and(|latest| latest.id == turn.id))
            {
                files.insert(state.report_path(turn.id), publication.report.clone());
                files.extend(publication.manifest.clone().map(|manifest| (manifest_path(state, turn.id), manifest)));
            }
            files.extend(turn.brief.iter().filter(|_| turn.is_open()).map(in_place));
        }
        for role in state.open_turns().map(|turn| turn.id.role).chain(protocol.due(state)) {
            files.extend(
                protocol.assignment(state, role).inputs.into_iter().map(|input| (input.frame_path, input.artifact)),
            );
        }
        files
    }

    /// Writes whatever is missing. A file that differs is left for `validate` to find.
    pub fn lay_out(&self) -> Result<()> {
        let (state, frame, ledger) = (&self.state, self.frame()?, self.ledger()?);
        frame.make_folder("")?;
        let is_missing = |file: &String| frame.modified(file).is_none();
        for (file, artifact) in self.projected().iter().filter(|(file, _)| is_missing(file)) {
            frame.write(file, &ledger.artifact(&self.place, artifact)?)?;
        }
        for block in state.blocks.iter().filter(|block| is_missing(&Frame::evidence(block.seq))) {
            frame.write(&Frame::evidence(block.seq), &data::pretty(&block.cause))?;
        }
        for turn in state.open_turns() {
            if is_missing(&state.folder(turn.id)) {
                frame.make_folder(state.folder(turn.id))?;
            }
            if turn.brief.is_some() && is_missing(&package_path(turn.id)) {
                self.write_package(turn)?;
            }
        }
        Ok(())
    }

    /// For when the ledger has already taken the command, or was not going to be written.
    pub fn lay_out_or_warn(&self) {
        if self.frame().is_ok() && self.state.ending.is_none() {
            self.warn(self.lay_out().err().map(|cause| format!("The frame could not be laid out: {cause}")));
        }
    }

    /// The commit list, stat and diff for a reviewer. It holds code, so it stays out of the ledger.
    pub fn write_package(&self, turn: &Turn) -> Result<Option<Package>> {
        let (repo, state) = (&self.repo, &self.state);
        let Some(reviewing) = state.protocol().reviewing(state, turn) else { return Ok(None) };
        let whole = || base::merge_base(repo, state, turn.start.head, &[]).map(|base| (base, turn.start.head));
        self.package(turn.id, reviewing.shown.map_or_else(whole, Ok)?).map(Some)
    }

    pub fn package(&self, turn: TurnRef, (base, head): (Oid, Oid)) -> Result<Package> {
        let repo = &self.repo;
        let parts = [
            format!("Commits of {base}..{head}, oldest first:\n").into_bytes(),
            repo.subjects(base, head)?,
            repo.diff(base, head, DiffStyle::Stat)?,
            repo.diff(base, head, DiffStyle::Patch)?,
        ];
        let package = parts.join(&b'\n');
        self.frame()?.write(&package_path(turn), &package)?;
        Ok(Package { path: package_path(turn), base, head, sha256: Digest::of(package) })
    }

    /// Published files whose copy in the frame has been changed.
    pub fn tampered(&self) -> Result<Vec<String>> {
        let attachments =
            self.state.turns.iter().filter_map(Turn::standing).flat_map(|publication| publication.attachments.clone());
        let mut tampered = Vec::new();
        for (file, digest) in
            self.projected().into_iter().map(|(file, artifact)| (file, artifact.sha256)).chain(attachments)
        {
            match self.frame()?.read(&file, MAX_ARTIFACT_BYTES)? {
                Found::File(bytes) if Digest::of(&bytes) == digest => {}
                Found::Nothing => {}
                _ => tampered.push(file),
            }
        }
        Ok(tampered)
    }

    /// Sets changed copies aside, and puts the ledger's in their place.
    pub fn untamper(&self) -> Result<()> {
        for file in self.tampered()? {
            let moved = self.frame()?.set_aside(&file, &format!("changed-{}", file.replace('/', "-")))?;
            self.warn(moved.map(|to| {
                format!("{file} was changed after it was published. The changed copy is now {}.", to.display())
            }));
        }
        self.lay_out()
    }

    /// Moves aside the files of turns that end or go stale on the way to `after`, so that they can
    /// never answer for the next one. It comes before the ledger moves, so a crash cannot leave them.
    pub fn clear_role_folders(&self, after: &Delegation) -> Result<()> {
        let (Ok(frame), None) = (self.frame(), &after.ending) else { return Ok(()) };
        let counts = |turn: &Turn| turn.is_open() || turn.standing().is_some();
        for turn in &after.turns {
            let label = match self.state.turn(turn.id.number) {
                // A role that was passed over may still hand its report in late.
                Some(before) if before.is_open() && after.why_skipped(turn.id.role).is_some() => continue,
                Some(before) if counts(before) && !counts(turn) => turn.id.label(),
                Some(before) if before.opened_at != turn.opened_at => {
                    frame.set_aside(&Frame::marker(turn.id), &format!("started-{}", turn.id.label()))?;
                    frame.set_aside(&Stops::of(turn.id).0, &format!("stops-{}", turn.id.label()))?;
                    format!("reissued-{}", turn.id.label())
                }
                None if turn.brief.is_some() => format!("before-{}", turn.id.label()),
                _ => continue,
            };
            frame.set_aside(&after.folder(turn.id), &label)?;
        }
        Ok(())
    }
}
