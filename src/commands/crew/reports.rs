//! A round's report file, which may lie anywhere.

use std::path::{Path, PathBuf};

use super::crew_of;
use crate::{
    base::{Error, MemberName, RepoPath, Result, Token},
    engine::{Context, frame},
    git::FRAMES,
    input,
    kernel::{ReportFile, ReportPlace, TurnRef},
    protocol::crew::{Member, Round},
};

pub fn file_of(context: &Context, round: &Round, turn: TurnRef) -> Result<PathBuf> {
    frame::report_file(context, turn, &ReportPlace::File(round.report.clone()))
}

/// Whether the member has an open round, and has written its report.
pub fn has_report(context: &Context, member: &Member) -> bool {
    member.open_turn(&context.state).is_some_and(|turn| frame::report_stamp(context, turn).is_some())
}

/// Checks the `--report-file` that is `given` for a member.
pub fn choose(context: &Context, given: Option<&Path>, name: &MemberName) -> Result<ReportFile> {
    let Some(given) = given.filter(|path| !path.as_os_str().is_empty()) else {
        return Err(Error::new(Token::ReportFileMissing, "each round needs a report file")
            .hint("Add `--report-file auto`, or a path."));
    };
    if given == Path::new("auto") {
        return Ok(ReportFile::default());
    }
    let file = input::located(given);
    let path = file.strip_prefix(context.repo.root()?).unwrap_or(&file);
    let is_theirs = |member: &&Member| {
        member.spec.name != *name && member.round.report.path.as_deref().map(Path::new) == Some(path)
    };
    let fault = if let Some(other) = crew_of(context)?.members.iter().find(is_theirs) {
        &format!("is {}'s report file", other.spec.name)
    } else if file.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        "is a symlink, or not a regular file"
    } else if in_worktree(context, &file).is_some_and(|path| is_tracked(context, &path)) {
        "is one of the project's files"
    } else if path.starts_with(".git") || path.starts_with(FRAMES) && file.starts_with(context.frame()?.dir()) {
        "lies in git's or the tool's own folder"
    } else if file.components().any(|part| part.as_os_str() == "..") {
        "leads through a folder that does not exist"
    } else if let Some(path) = path.to_str() {
        return Ok(ReportFile { path: Some(path.into()), earlier: frame::stamp(&file) });
    } else {
        "is not UTF-8"
    };
    Err(Error::new(Token::ReportFileInvalid, format!("{} {fault}", given.display()))
        .hint("Give `--report-file auto`, or a path of this member's own."))
}

/// The files among these that lie in the worktree and are not the project's own, and so are no change.
pub fn exempt<'a>(context: &Context, files: impl IntoIterator<Item = &'a Path>) -> Vec<RepoPath> {
    let files = files.into_iter().filter(|file| *file != Path::new("auto"));
    files.filter_map(|file| in_worktree(context, file)).filter(|path| !is_tracked(context, path)).collect()
}

fn in_worktree(context: &Context, file: &Path) -> Option<RepoPath> {
    input::inside(&context.repo, file).map(RepoPath::new)
}

/// A path that cannot be looked up is taken for one of the project's.
fn is_tracked(context: &Context, path: &RepoPath) -> bool {
    !matches!(context.repo.entry(context.state.main.baseline.head_tree, path.as_bytes()), Ok(None))
}
