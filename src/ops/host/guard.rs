//! Stopping a file tool's write that the gate would refuse later. A shell's write has no path to look at.

use std::path::{Component, Path, PathBuf};

use super::{Answer, Child, Host};
use crate::{
    base::{RepoPath, Result, text},
    gate::write::Scope,
    git::{FRAMES, Pathspecs, Repo},
    ledger::Stops,
    ops::selected::{Selected, sight},
    protocol::Turn,
};

pub fn answer(host: Host, here: Repo, child: &Child, files: &[PathBuf]) -> Result<Answer> {
    let home = here.root()?.to_owned();
    let Some((mut selected, turn)) = child.engagement(here)? else { return Ok(Answer::Silence) };
    if turn.is_open()
        && let Some(refusal) = child.attest(host, &mut selected, &turn)?
    {
        return Ok(Answer::Deny(refusal));
    }
    // A child that was taken for ended has been sent back to work.
    let _ = std::fs::remove_file(selected.frame()?.path(Stops::of(turn.id).ended()));
    for file in files {
        let file = resolved(file);
        if let Some(why) = objection(&selected, &turn, &home, &file)? {
            return Ok(Answer::Deny(text::printable(&format!(
                "git delta: {} may not be written. {why}",
                file.display()
            ))));
        }
    }
    Ok(Answer::Silence)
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
        real = real.canonicalize().unwrap_or(real);
    }
    real
}

/// `home` is the worktree that the host runs in.
fn objection(selected: &Selected, turn: &Turn, home: &Path, file: &Path) -> Result<Option<String>> {
    let (state, frame, role) = (&selected.state, selected.frame()?, turn.id.role);
    let member = state.crew().and_then(|crew| crew.member_of(turn));
    let site = selected.site(member.and_then(|member| member.post.isolation.as_ref()))?;
    let (repo, root) = (site.repo(), site.repo().root()?);
    let report = match member {
        Some(member) => selected.report_file(&member.round.report, turn.id)?,
        None => frame.path(state.report_path(turn.id)),
    };
    let is_own = file == report || file.starts_with(frame.path(state.folder(turn.id)));
    // A role that was passed over may still hand its report in late.
    if is_own && (turn.is_open() || state.why_skipped(role).is_some())
        || ![root, home, selected.repo.root()?].iter().any(|worktree| file.starts_with(worktree))
    {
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

    let scope = member.map_or(&state.policy.scope, |member| &member.post.scope);
    let is_allowed = turn.id.writes() && Scope::new(scope)?.allows(&path)
        || Pathspecs::new(&sight(&state.policy).scratch)?.matches(&path)
        || turn.carry.as_ref().is_some_and(|carry| carry.waived.contains(&path))
        || state.crew().is_some_and(|crew| crew.papers.contains(&path))
        || repo.entry(turn.start.index_tree, path.as_bytes())?.is_none() && repo.ignores(&path)?;
    Ok((!is_allowed).then(|| match turn.id.writes() {
        true => format!(
            "The {role} may change only {}. Leave it, and say in your report that the work needs it.",
            text::list(scope.iter().flatten())
        ),
        false => format!("The {role} is read-only. Describe the change in your report, {}.", report.display()),
    }))
}
