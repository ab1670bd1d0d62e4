//! Comparing trees.

use std::collections::BTreeMap;

use gix::{
    diff::tree::recorder,
    objs::{TreeRefIter, tree::EntryMode},
};

use super::{GixContext, Repo, big_files::BIG_FILE_BYTES, objects::entry};
use crate::base::{Change, Oid, RepoPath, Result, text};

/// A whole patch, or only its diffstat.
#[derive(Clone, Copy)]
pub enum DiffStyle {
    Patch,
    Stat,
}

impl Repo {
    /// The files that differ, in path order.
    pub fn changes(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        let (old, new) = (self.tree(old)?, self.tree(new)?);
        let hash = self.gix.object_hash();
        let mut recorder = gix::diff::tree::Recorder::default();
        let (old, new) = (TreeRefIter::from_bytes(&old.data, hash), TreeRefIter::from_bytes(&new.data, hash));
        gix::diff::tree(
            old,
            new,
            gix::diff::tree::State::default(),
            super::partial::FetchingObjects(self),
            &mut recorder,
        )
        .trying("compare trees")?;

        let file = |mode: EntryMode, id| mode.is_no_tree().then(|| entry(mode.kind(), id));
        // A file that takes a folder's place has two records.
        let mut changes = BTreeMap::new();
        for record in recorder.records {
            let (path, old, new) = match record {
                recorder::Change::Addition { entry_mode, oid, path, .. } => (path, None, file(entry_mode, oid)),
                recorder::Change::Deletion { entry_mode, oid, path, .. } => (path, file(entry_mode, oid), None),
                recorder::Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                    (path, file(previous_entry_mode, previous_oid), file(entry_mode, oid))
                }
            };
            let path = RepoPath::new(path);
            let change = changes.entry(path.clone()).or_insert(Change { path, old, new });
            change.old = change.old.or(old);
            change.new = change.new.or(new);
        }
        Ok(changes.into_values().filter(|change| change.old != change.new).collect())
    }

    /// Git's own diff of two trees or commits, untouched by the user's diff drivers.
    ///
    /// Names stand as they are, in any script, unless one could mislead a terminal or a reader. Then git quotes them.
    pub fn diff(&self, old: Oid, new: Oid, style: DiffStyle) -> Result<Vec<u8>> {
        let diff = self.diff_with(&[], old, new, style)?;
        let has_names = |line: &&[u8]| matches!(style, DiffStyle::Stat) || line.starts_with(b"diff --git ");
        let is_safe = |line| str::from_utf8(line).is_ok_and(|line| !line.contains(text::is_unsafe));
        if diff.split(|byte| *byte == b'\n').filter(has_names).all(is_safe) {
            return Ok(diff);
        }
        self.diff_with(&["core.quotePath=true".into()], old, new, style)
    }

    fn diff_with(&self, settings: &[String], old: Oid, new: Oid, style: DiffStyle) -> Result<Vec<u8>> {
        let style = match style {
            DiffStyle::Patch => "--patch",
            DiffStyle::Stat => "--stat=120",
        };
        self.git_with(&[settings, &[format!("core.bigFileThreshold={BIG_FILE_BYTES}")]].concat(), "diff-tree")
            .args([
                "-r",
                "--find-renames",
                "--no-ext-diff",
                "--no-textconv",
                "--full-index",
                "--ignore-submodules=none",
            ])
            .args([style, &old.to_string(), &new.to_string()])
            .run()
    }

    /// One `id subject` line for each commit that `head` leads to and `hidden` do not, oldest first.
    pub fn subjects(&self, hidden: &[Oid], head: Oid) -> Result<Vec<u8>> {
        let list = self.git("rev-list").args(["--reverse", "--topo-order", "--pretty=oneline", &head.to_string()]);
        let lines = list.args(hidden.iter().map(|id| format!("^{id}"))).run()?;
        Ok(text::printable(&String::from_utf8_lossy(&lines)).into())
    }
}
