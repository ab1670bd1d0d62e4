//! A round's report file, which may lie anywhere.

use std::path::{Path, PathBuf};

use crate::{
    base::{Error, RepoPath, Result, Token},
    git::FRAMES,
    ops::{input, selected::Selected},
    protocol::{
        MemberName, TurnRef,
        crew::{Member, ReportFile},
    },
};

/// Changes whenever the file is written.
fn stamp(path: &Path) -> Option<String> {
    let found = path.symlink_metadata().ok()?;
    Some(format!(
        "{} {}",
        found.len(),
        found.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos()
    ))
}

impl Selected {
    pub(in crate::ops) fn report_file(&self, report: &ReportFile, turn: TurnRef) -> Result<PathBuf> {
        Ok(match &report.path {
            Some(path) => self.repo.root()?.join(path),
            None => self.frame()?.path(self.state.report_path(turn)),
        })
    }

    /// Something that changes whenever this round's report does, once there is one.
    pub(in crate::ops) fn report_stamp(&self, member: &Member) -> Option<String> {
        let report = &member.round.report;
        let file = self.report_file(report, member.open_turn(&self.state)?.id).ok()?;
        stamp(&file).filter(|stamp| Some(stamp) != report.earlier.as_ref())
    }

    pub(super) fn assign_report(&self, given: Option<&Path>, name: &MemberName) -> Result<ReportFile> {
        let missing = || {
            Error::new(Token::ReportFileMissing, "each round needs a report file")
                .hint("Add `--report-file auto`, or a path.")
        };
        let given = given.filter(|path| !path.as_os_str().is_empty()).ok_or_else(missing)?;
        if given == Path::new("auto") {
            return Ok(ReportFile::default());
        }
        let (file, root) = (input::located(given), self.repo.root()?);
        let path = file.strip_prefix(root).unwrap_or(&file);
        let is_theirs = |member: &&Member| {
            member.post.name != *name && member.round.report.path.as_deref().map(Path::new) == Some(path)
        };
        let is_tracked = self
            .paper(&file)
            .is_some_and(|path| matches!(self.repo.entry(self.state.baseline.head_tree, path.as_bytes()), Ok(Some(_))));
        let fault = match self.crew()?.members.iter().find(is_theirs) {
            Some(other) => format!("is {}'s report file", other.post.name),
            None if file.symlink_metadata().is_ok_and(|found| !found.is_file()) => {
                "is a symlink, or not a regular file".into()
            }
            None if is_tracked => "is one of the project's files".into(),
            None if path.starts_with(".git") || path.starts_with(FRAMES) && file.starts_with(self.frame()?.dir()) => {
                "lies in git's or the tool's own folder".into()
            }
            None if file.components().any(|part| part.as_os_str() == "..") => {
                "leads through a folder that does not exist".into()
            }
            None if let Some(path) = path.to_str() => {
                return Ok(ReportFile { path: Some(path.into()), earlier: stamp(&file) });
            }
            None => "is not UTF-8".into(),
        };
        Err(Error::new(Token::ReportFileInvalid, format!("{} {fault}", given.display()))
            .hint("Give `--report-file auto`, or a path of this member's own."))
    }

    fn paper(&self, file: &Path) -> Option<RepoPath> {
        input::inside(&self.repo, file).map(RepoPath::new)
    }

    /// The files among these that are not the project's own, and so are no change.
    pub(super) fn papers<'a>(&self, files: impl IntoIterator<Item = &'a Path>) -> Vec<RepoPath> {
        let is_untracked =
            |path: &RepoPath| matches!(self.repo.entry(self.state.baseline.head_tree, path.as_bytes()), Ok(None));
        files
            .into_iter()
            .filter(|file| *file != Path::new("auto"))
            .filter_map(|file| self.paper(file))
            .filter(is_untracked)
            .collect()
    }
}
