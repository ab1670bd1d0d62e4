//! Stopping a file tool's write that the gate would refuse later. A shell's write has no path to look at.

use std::path::{Component, Path, PathBuf};

use super::{Answer, Child};
use crate::{
    base::{RepoPath, Result, text},
    engine::{Context, checkout, frame, whose},
    gate::write::{self, ScopeMatcher},
    git::{FRAMES, Pathspecs, Repo},
    kernel::{Permission, Turn},
    ledger::Stops,
    os::RealPath,
    setup::host::Host,
};

pub fn answer(host: Host, here: Repo, child: &Child, files: &[PathBuf]) -> Result<Option<Answer>> {
    let home = here.root()?.to_owned();
    let Some((mut context, turn)) = child.find_turn(here)? else { return Ok(None) };
    if !child.is_known_to_have(&turn) {
        return for_any_turn(&context, &home, files);
    }
    if turn.is_open()
        && let Some(refusal) = child.attest(host, &mut context, &turn)?
    {
        return Ok(Some(Answer::Deny(refusal)));
    }
    // A child that was taken for ended has been sent back to work.
    let _ = std::fs::remove_file(context.frame()?.path(Stops::of(turn.id).ended()));
    for file in files {
        let file = resolved(file);
        if let Some(why) = why_refused(&context, &turn, &home, &file)? {
            return Ok(Some(denial(&file, &why)));
        }
    }
    Ok(None)
}

/// For one of several turns at once, where nobody knows which: it may write what any of them may.
fn for_any_turn(context: &Context, home: &Path, files: &[PathBuf]) -> Result<Option<Answer>> {
    for file in files.iter().map(|file| resolved(file)) {
        let mut is_allowed = false;
        for turn in context.state.open_turns() {
            is_allowed |= why_refused(context, turn, home, &file)?.is_none();
        }
        if !is_allowed {
            let why =
                "Your brief says where you work. A reviewer is read-only, and describes the change in its report.";
            return Ok(Some(denial(&file, why)));
        }
    }
    Ok(None)
}

fn denial(file: &Path, why: &str) -> Answer {
    Answer::Deny(text::printable(&format!("git delta: {} may not be written. {why}", file.display())))
}

/// Where a write to `file` lands, whether or not it exists.
fn resolved(file: &Path) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
    let mut real = PathBuf::new();
    for part in file.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
        real = real.real_path().unwrap_or(real);
    }
    real
}

/// `home` is the worktree that the host runs in.
fn why_refused(context: &Context, turn: &Turn, home: &Path, file: &Path) -> Result<Option<String>> {
    let (state, frame, role) = (&context.state, context.frame()?, turn.id.role);
    let (assignment, repo) = (state.assignment(turn), checkout::open(context, &turn.checkout())?);
    let (root, report) = (repo.root()?, frame::report_file(context, turn.id, &assignment.report)?);
    let is_own = file == report || file.starts_with(frame.path(state.folder(turn.id)));
    // The lanes are under the clone's first worktree, wherever the host or the child stands.
    let first = context.repo.main_root()?;
    let is_outside = ![root, home, context.repo.root()?, &first].iter().any(|worktree| file.starts_with(worktree));
    // A role that was passed over may still hand its report in late.
    if is_outside || is_own && (turn.is_open() || state.why_skipped(role).is_some()) {
        return Ok(None);
    }
    if !turn.is_open() {
        return Ok(Some(format!("Your turn as the {role} is over. Stop, and tell your supervisor.")));
    }
    let inner = file.strip_prefix(root).ok().filter(|inner| !inner.starts_with(FRAMES));
    let Some(path) = inner.and_then(Path::to_str).map(|it| RepoPath::new(it.replace(std::path::MAIN_SEPARATOR, "/")))
    else {
        return Ok(Some(format!("You work in {}, and your report goes to {}.", root.display(), report.display())));
    };

    whose::note_write(context, turn.id, &path);
    let is_exempt = Pathspecs::new(&write::snapshot_options(&state.policy).scratch)?.matches(&path)
        || turn.is_waived(&path)
        || state.protocol.exempt_files().contains(&path)
        || repo.entry(turn.start.index_tree, path.as_bytes())?.is_none() && repo.ignores(&path)?;
    Ok(match &assignment.permission {
        _ if is_exempt => None,
        Permission::Write(scope) if ScopeMatcher::new(scope)?.allows(&path) => {
            let parents = &assignment.parents_scope;
            let why = format!("The member that you work for may change only {}.", text::list(parents.iter().flatten()));
            (!ScopeMatcher::new(parents)?.allows(&path)).then_some(why)
        }
        Permission::Write(scope) => Some(format!(
            "The {role} may change only {}. Leave it, and say in your report that the work needs it.",
            text::list(scope.iter().flatten())
        )),
        _ => Some(format!("The {role} is read-only. Describe the change in your report, {}.", report.display())),
    })
}
