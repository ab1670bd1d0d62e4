//! Git's ignore rules, and the files that they match.

use gix::worktree::stack::state::ignore::Source;

use std::{fs, io::Write};

use super::{FRAMES, GixContext, Repo, process::records};
use crate::base::{IoContext, RepoPath, Result};

impl Repo {
    /// Whether the rules match `path`, tracked or not. It starts no process and reads no index. Snapshots ask git itself.
    pub fn ignores(&self, path: &RepoPath) -> Result<bool> {
        const DOING: &str = "read the ignore rules";
        let no_index = gix::index::State::new(self.gix.object_hash());
        let mut rules = self.gix.excludes(&no_index, None, Source::WorktreeThenIdMappingIfNotSkipped).trying(DOING)?;
        Ok(rules.at_path(RepoPath::native(path.as_bytes()), None).trying(DOING)?.is_excluded())
    }

    /// Whether git ignores the file or folder that is at `path`. A tracked one is not ignored.
    pub fn ignores_present(&self, path: &RepoPath) -> Result<bool> {
        let ask =
            self.git("check-ignore").args(["--quiet", "--"]).arg(RepoPath::native(&[b"./", path.as_bytes()].concat()));
        Ok(ask.text_or_none()?.is_some())
    }

    /// The ignored files and folders, with nothing from inside an ignored folder.
    pub fn ignored_paths(&self) -> Result<Vec<RepoPath>> {
        let list = self.git("ls-files").args(["-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        let mut paths: Vec<RepoPath> = Vec::new();
        for record in records(&list.run()?) {
            let path = RepoPath::new(record.strip_suffix(b"/").unwrap_or(record));
            if !path.is_within(&RepoPath::new(FRAMES)) && !paths.last().is_some_and(|above| path.is_within(above)) {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// Ignores `path` in all worktrees of this clone. A rule such as `node_modules/` does not match a symlink.
    pub fn exclude(&self, path: &RepoPath) -> Result<()> {
        let (folder, rule) = (self.common_dir().join("info"), format!("/{}", path.to_string().replace('[', "\\[")));
        let file = folder.join("exclude");
        if String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).lines().any(|line| line == rule) {
            return Ok(());
        }
        fs::create_dir_all(&folder).cannot("create", &folder)?;
        let mut rules = fs::File::options().create(true).append(true).open(&file).cannot("open", &file)?;
        rules.write_all(format!("\n{rule}\n").as_bytes()).cannot("write", &file)
    }
}
