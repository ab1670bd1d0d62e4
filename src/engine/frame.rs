//! Keeping a delegation's frame in step with the ledger.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::Context;
use crate::{
    base::{Artifact, Digest, Oid, Result},
    gate::manifest,
    git::DiffStyle,
    kernel::{Assignment, Delegation, Permission, ReportFile, ReportPlace, ReviewOf, ReviewPackage, Turn, TurnRef},
    ledger::{Found, Frame, Stops},
    parse::{MAX_ARTIFACT_BYTES, data},
    review::{base, work_range::WorkRange},
};

/// The ledger's files that belong in the frame now, by their place there.
fn expected_files(state: &Delegation) -> BTreeMap<String, Artifact> {
    let in_place = |artifact: &Artifact| (artifact.path.to_string(), artifact.clone());
    let mut files: BTreeMap<_, _> = state.protocol.frame_files().into_iter().map(in_place).collect();
    for turn in &state.turns {
        let is_latest = || state.turns_of(&turn.slot()).next_back().is_some_and(|latest| latest.id == turn.id);
        if let Some(publication) = turn.current_report().filter(|_| is_latest()) {
            files.insert(state.report_path(turn.id), publication.report.clone());
            if let Some(stored) = &publication.manifest {
                files.insert(manifest::path(state, turn.id), stored.clone());
            }
        }
        if turn.is_open() {
            files.extend(turn.brief.as_ref().map(in_place));
        }
    }
    for slot in state.open_turns().map(Turn::slot).chain(state.waiting_slots()) {
        for input in state.protocol.assignment(state, &slot).inputs {
            files.insert(input.frame_path, input.artifact);
        }
    }
    files
}

/// Writes whatever is missing. A file that differs is left for `validate` to find.
pub fn lay_out(context: &Context) -> Result<()> {
    let (state, frame, ledger) = (&context.state, context.frame()?, context.ledger()?);
    frame.make_folder("")?;
    let is_missing = |file: &str| frame.modified(file).is_none();
    for (file, artifact) in expected_files(state) {
        if is_missing(&file) {
            frame.write(&file, &ledger.artifact(&context.place, &artifact)?)?;
        }
    }
    for block in &state.blocks {
        if is_missing(&Frame::evidence(block.seq)) {
            frame.write(&Frame::evidence(block.seq), &data::pretty(&block.cause))?;
        }
    }
    for turn in state.open_turns() {
        if is_missing(&state.folder(turn.id)) {
            frame.make_folder(state.folder(turn.id))?;
        }
        if turn.brief.is_some() && is_missing(&package_path(turn.id)) {
            write_package(context, turn, &state.assignment(turn))?;
        }
    }
    Ok(())
}

/// For when the ledger has already taken the command, or was not going to be written.
pub fn lay_out_or_warn(context: &Context) {
    if context.frame().is_ok()
        && context.state.ending.is_none()
        && let Err(cause) = lay_out(context)
    {
        context.warn(format!("The frame could not be laid out: {cause}"));
    }
}

/// The prompt is about to be printed, so `step` must not have a second child started with it.
pub fn note_handed_out(context: &Context, turn: TurnRef) {
    if let Err(cause) = context.frame().and_then(|frame| frame.write(&Frame::handed_out(turn), b"")) {
        context.warn(format!("`step` may give this prompt out again: {cause}"));
    }
}

fn package_path(turn: TurnRef) -> String {
    turn.file("changes.diff")
}

/// The two ends of the change that a reviewer's verdict is about.
pub fn judged_commits(context: &Context, turn: &Turn, subject: ReviewOf) -> Result<(Oid, Oid)> {
    Ok(match subject {
        ReviewOf::Commits(base, head) | ReviewOf::Step { shown: Some((base, head)) } => (base, head),
        _ => (base::merge_base(&context.repo, &context.state, turn.subject().head, &[])?, turn.subject().head),
    })
}

/// `base..head` as a reviewer is shown it. Commits that somebody has named are shown whole.
pub fn shown_range(context: &Context, subject: ReviewOf, base: Oid, head: Oid) -> Result<WorkRange> {
    match subject {
        ReviewOf::Step { shown: Some(_) } | ReviewOf::Branch { shown: Some(_) } => {
            WorkRange::new(&context.repo, &context.state, base, head)
        }
        _ => Ok(WorkRange::whole(base, head)),
    }
}

/// The commit list, stat and diff for a reviewer. It holds code, so it stays out of the ledger.
pub fn write_package(context: &Context, turn: &Turn, assignment: &Assignment) -> Result<Option<ReviewPackage>> {
    let (repo, Permission::Review(subject)) = (&context.repo, &assignment.permission) else { return Ok(None) };
    let (base, head) = match *subject {
        ReviewOf::Branch { shown: Some(commits) } => commits,
        _ => judged_commits(context, turn, *subject)?,
    };
    let range = shown_range(context, *subject, base, head)?;
    let start = range.start(repo)?;
    let less = if start == base { "" } else { ", less what came in from the base" };
    let parts = [
        format!("Commits of {base}..{head}{less}, oldest first:\n").into_bytes(),
        repo.subjects(&range.before(), head)?,
        repo.diff(start, head, DiffStyle::Stat)?,
        repo.diff(start, head, DiffStyle::Patch)?,
    ];
    let (path, package) = (package_path(turn.id), parts.join(&b'\n'));
    context.frame()?.write(&path, &package)?;
    Ok(Some(ReviewPackage { path, base, head, sha256: Digest::of(package) }))
}

/// Where a turn's report goes.
pub fn report_file(context: &Context, turn: TurnRef, place: &ReportPlace) -> Result<PathBuf> {
    Ok(match place {
        ReportPlace::File(ReportFile { path: Some(path), .. }) => context.repo.root()?.join(path),
        _ => context.frame()?.path(context.state.report_path(turn)),
    })
}

/// Something that changes whenever an open turn's report does, once there is one.
pub fn report_stamp(context: &Context, turn: &Turn) -> Option<String> {
    let place = context.state.assignment(turn).report;
    let now = stamp(&report_file(context, turn.id, &place).ok()?)?;
    let was_there_before = matches!(&place, ReportPlace::File(file) if file.earlier.as_ref() == Some(&now));
    (!was_there_before).then_some(now)
}

/// A file's size and time.
pub fn stamp(file: &Path) -> Option<String> {
    let found = file.symlink_metadata().ok()?;
    let written = found.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Some(format!("{} {}", found.len(), written.as_nanos()))
}

/// Published files whose copy in the frame has been changed.
pub fn tampered(context: &Context) -> Result<Vec<String>> {
    let mut digests = Vec::from_iter(expected_files(&context.state).into_iter().map(|(file, it)| (file, it.sha256)));
    for publication in context.state.turns.iter().filter_map(Turn::current_report) {
        digests.extend(publication.attachments.clone());
    }
    let mut tampered = Vec::new();
    for (file, digest) in digests {
        match context.frame()?.read(&file, MAX_ARTIFACT_BYTES)? {
            Found::File(bytes) if Digest::of(&bytes) == digest => {}
            Found::Nothing => {}
            _ => tampered.push(file),
        }
    }
    Ok(tampered)
}

/// Sets changed copies aside, and puts the ledger's in their place.
pub fn restore_tampered(context: &Context) -> Result<()> {
    for file in tampered(context)? {
        if let Some(to) = context.frame()?.set_aside(&file, &format!("changed-{}", file.replace('/', "-")))? {
            context
                .warn(format!("{file} was changed after it was published. The changed copy is now {}.", to.display()));
        }
    }
    lay_out(context)
}

/// Moves aside the files of turns that end or go stale on the way to `after`, so that they can
/// never answer for the next one. It comes before the ledger moves, so a crash cannot leave them.
pub fn clear_turn_folders(context: &Context, after: &Delegation) -> Result<()> {
    let (Ok(frame), None) = (context.frame(), &after.ending) else { return Ok(()) };
    let counts = |turn: &Turn| turn.is_open() || turn.current_report().is_some();
    for turn in &after.turns {
        let label = match context.state.turn(turn.id.number) {
            // A role that was passed over may still hand its report in late.
            Some(before) if before.is_open() && after.why_skipped(turn.id.role).is_some() => continue,
            Some(before) if counts(before) && !counts(turn) => turn.id.label(),
            Some(before) if before.opened_at != turn.opened_at => {
                frame.set_aside(&Frame::marker(turn.id), &format!("started-{}", turn.id.label()))?;
                frame.set_aside(&Frame::handed_out(turn.id), &format!("handed-out-{}", turn.id.label()))?;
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
