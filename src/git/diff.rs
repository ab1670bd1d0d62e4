//! Comparing trees.

use std::collections::BTreeMap;

use gix::{diff::tree::recorder, objs::TreeRefIter};

use super::{GixContext, Repo, objects::entry};
use crate::base::{Change, Mode, Oid, RepoPath, Result};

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
        gix::diff::tree(old, new, gix::diff::tree::State::default(), super::partial::Fetching(self), &mut recorder)
            .trying("compare trees")?;

        let mut changes = BTreeMap::new();
        for record in recorder.records {
            let (path, old, new) = match record {
                recorder::Change::Addition { entry_mode, oid, path, .. } => (path, None, Some((entry_mode, oid))),
                recorder::Change::Deletion { entry_mode, oid, path, .. } => (path, Some((entry_mode, oid)), None),
                recorder::Change::Modification { previous_entry_mode, previous_oid, entry_mode, oid, path } => {
                    (path, Some((previous_entry_mode, previous_oid)), Some((entry_mode, oid)))
                }
            };
            let [old, new] = [old, new]
                .map(|side| side.map(|(mode, id)| entry(mode.kind(), id)).filter(|side| side.mode != Mode::Tree));
            let sides: &mut (_, _) = changes.entry(RepoPath::new(path)).or_insert((None, None));
            *sides = (sides.0.or(old), sides.1.or(new));
        }
        Ok(changes
            .into_iter()
            .filter(|(_, (old, new))| old != new)
            .map(|(path, (old, new))| Change { path, old, new })
            .collect())
    }

    /// Git's own diff of two trees or commits, untouched by the user's diff drivers.
    pub fn diff(&self, old: Oid, new: Oid, style: DiffStyle) -> Result<Vec<u8>> {
        let style = match style {
            DiffStyle::Patch => "--patch",
            DiffStyle::Stat => "--stat=120",
        };
        let options = [
            "-r",
            "--find-renames",
            "--no-ext-diff",
            "--no-textconv",
            "--full-index",
            "--ignore-submodules=none",
            style,
        ];
        self.git("diff-tree").args(options).args([old.to_string(), new.to_string()]).run()
    }

    /// One `id subject` line for each commit of `base..head`, oldest first.
    pub fn subjects(&self, base: Oid, head: Oid) -> Result<Vec<u8>> {
        self.git("rev-list").args(["--reverse", "--topo-order", "--pretty=oneline", &format!("{base}..{head}")]).run()
    }
}
