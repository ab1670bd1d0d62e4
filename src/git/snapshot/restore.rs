//! Putting a worktree back to a snapshot. Only the paths that differ are touched.

use std::{collections::BTreeSet, fs, path::Path};

use super::{Capture, Sight, index::Mark};
use crate::{
    base::{Change, Entry, Error, IoContext, Mode, Oid, RepoPath, Result, Snapshot, Token, text},
    git::{Repo, objects::ours},
};

/// Makes a capture safe from gc before any of it is overwritten.
type Keep<'a> = &'a mut dyn FnMut(&Capture) -> Result<()>;

/// The paths to restore, where others' work stands beside them. None is all.
type Only<'a> = Option<&'a BTreeSet<RepoPath>>;

/// A folder counts if a path inside it does.
fn is_among(only: Only<'_>, path: &RepoPath) -> bool {
    let inside = path.join(&RepoPath::new(""));
    only.is_none_or(|paths| {
        paths.contains(path)
            || paths.range(&inside..).next().is_some_and(|next| next.as_bytes().starts_with(inside.as_bytes()))
    })
}

impl Repo {
    /// Restores HEAD, the branch, the index and the files, and returns the result.
    ///
    /// Whatever is replaced is first handed to `keep`, or moved into `attic` where no snapshot can
    /// hold it. Every step can be repeated, so a restore that was killed can be run again.
    pub fn restore(
        &self,
        target: &Capture,
        only: Only<'_>,
        sight: &Sight,
        attic: &Path,
        keep: Keep<'_>,
    ) -> Result<Capture> {
        const MAX_PASSES: usize = 8;
        let mut look = || self.capture(sight, Some(target)).and_then(|now| keep(&now).map(|()| now));
        let now = look()?;
        if only.is_none()
            || (&now.snapshot.branch, now.snapshot.head) != (&target.snapshot.branch, target.snapshot.head)
        {
            self.restore_head(target, &now)?;
        }
        let restaged = self.restore_index(target, only, &now)?;
        self.restore_nested(target, only, &now, sight, attic)?;

        let mut left = Vec::new();
        for _ in 0..MAX_PASSES {
            let now = look()?;
            let mut changes = self.changes(now.snapshot.tree, target.snapshot.tree)?;
            changes.retain(|change| is_among(only, &change.path));
            let mut strays: BTreeSet<_> =
                now.detail.nested.keys().filter(|path| !target.detail.nested.contains_key(path)).cloned().collect();
            strays.retain(|path| matches!(self.entry(target.snapshot.tree, path.as_bytes()), Ok(None)));
            strays.extend(self.hiding_veils(&now, target)?);
            strays.retain(|path| is_among(only, path));
            if changes.is_empty() && strays.is_empty() {
                self.restore_marks(target, only, &now)?;
                self.leave_out(target, &restaged)?;
                return Ok(now);
            }
            // Until the ignore rules are back, a file that only looks new may be the user's `.env`.
            let (rules, others): (Vec<_>, Vec<_>) =
                changes.into_iter().partition(|change| change.path.file_name() == b".gitignore");
            left = strays.iter().chain(rules.iter().chain(&others).map(|change| &change.path)).cloned().collect();
            if !rules.is_empty() {
                self.restore_files(&rules, attic)?;
            } else if !strays.is_empty() {
                strays.iter().try_for_each(|path| self.move_to_attic(path, attic))?;
            } else {
                self.restore_files(&others, attic)?;
            }
        }
        Err(Error::new(Token::IoFailed, format!("these paths do not go back to the baseline: {}", text::list(left)))
            .hint("Stop whatever still writes to them and repeat the ruling, or take them in with `rule accept`."))
    }

    /// The new self-ignoring `.gitignore` files that stand in folders which `earlier` already had.
    pub fn hiding_veils(&self, now: &Capture, earlier: &Capture) -> Result<Vec<RepoPath>> {
        let mut hiding = Vec::new();
        for veil in now.new_veils(earlier) {
            let is_old_folder = match veil.parent() {
                Some(folder) => self.entry(earlier.snapshot.tree, folder.as_bytes())?.is_some(),
                None => true,
            };
            hiding.extend(is_old_folder.then(|| veil.clone()));
        }
        Ok(hiding)
    }

    fn restore_head(&self, target: &Capture, now: &Capture) -> Result<()> {
        const REASON: [&str; 2] = ["-m", "git delta: revert to the baseline"];
        let (wanted, head) = (&target.snapshot, target.snapshot.head.to_string());
        if let Some(branch) = wanted.branch.as_ref().filter(|_| wanted.branch != now.snapshot.branch)
            && let Some(other) = self.checked_out_elsewhere(branch)?
        {
            return Err(Error::new(
                Token::GitFailed,
                format!("{} is now checked out in {}", wanted.branch_name(), other.display()),
            )
            .hint("Switch that worktree to another branch, then repeat the ruling."));
        }
        if let Some(operation) = now.operation().filter(|_| now.operation() != target.operation()) {
            self.git(operation).arg("--quit").run()?;
        }
        match &wanted.branch {
            Some(branch) => {
                if self.tip(branch)? != Some(wanted.head) {
                    self.git("update-ref").args(REASON).args([branch, &head]).run()?;
                }
                if now.snapshot.branch != wanted.branch {
                    self.git("symbolic-ref").args(REASON).args(["HEAD", branch]).run()?;
                }
            }
            None if (&now.snapshot.branch, now.snapshot.head) == (&None, wanted.head) => {}
            None => drop(self.git("update-ref").args(REASON).args(["--no-deref", "HEAD", &head]).run()?),
        }
        Ok(())
    }

    /// Staging an entry afresh also drops its flags and its timestamps, so git looks at the file again.
    /// Returns the paths that it staged.
    fn restore_index(&self, target: &Capture, only: Only<'_>, now: &Capture) -> Result<Vec<RepoPath>> {
        let (wanted, marks) = (&target.snapshot, &target.detail.marks);
        let mut changes = self.changes(now.snapshot.index_tree, wanted.index_tree)?;
        changes.extend(self.changes(now.snapshot.tree, wanted.tree)?);
        let marked =
            marks.keys().chain(now.detail.marks.keys()).filter(|path| marks.get(path) != now.detail.marks.get(path));
        let paths: BTreeSet<&RepoPath> = changes.iter().map(|change| &change.path).chain(marked).collect();

        let (mut removals, mut additions, mut staged) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths.into_iter().filter(|path| is_among(only, path)) {
            removals.extend(self.index_line(path, None, 0));
            let stages = match marks.get(path) {
                Some(Mark::Conflict(stages)) => stages.clone(),
                _ => Vec::from_iter(
                    self.entry(wanted.index_tree, path.as_bytes())?
                        .filter(|entry| entry.mode != Mode::Tree)
                        .map(|entry| (0, entry)),
                ),
            };
            staged.extend((!stages.is_empty()).then(|| path.clone()));
            additions.extend(stages.into_iter().flat_map(|(stage, entry)| self.index_line(path, Some(entry), stage)));
        }
        if !removals.is_empty() {
            self.git("update-index").args(["-z", "--index-info"]).input([removals, additions].concat()).run()?;
        }
        Ok(staged)
    }

    /// Takes off the disk again those of these files that a sparse checkout had left out. They are as the index has them.
    fn leave_out(&self, target: &Capture, paths: &[RepoPath]) -> Result<()> {
        let was_left_out = |path: &&RepoPath| path.ancestors().any(|part| target.detail.left_out.contains(&part));
        let root = self.root()?;
        let is_file = |path: &&RepoPath| path.under(root).symlink_metadata().is_ok_and(|found| !found.is_dir());
        let paths: Vec<_> = paths.iter().filter(was_left_out).filter(is_file).collect();
        if !paths.is_empty() {
            let list: Vec<u8> = paths.iter().flat_map(|path| [path.as_bytes(), b"\0"].concat()).collect();
            self.git("update-index").args(["--skip-worktree", "-z", "--stdin"]).input(list).run()?;
        }
        paths.into_iter().try_for_each(|path| remove_file(root, path))
    }

    fn index_line(&self, path: &RepoPath, entry: Option<Entry>, stage: u32) -> Vec<u8> {
        let head = match entry {
            Some(Entry { mode, id }) => format!("{mode} {id} {stage}\t"),
            None => format!("0 {}\t", ours(self.gix.object_hash().null())),
        };
        [head.as_bytes(), path.as_bytes(), b"\0"].concat()
    }

    fn restore_marks(&self, target: &Capture, only: Only<'_>, now: &Capture) -> Result<()> {
        for (path, mark) in target
            .detail
            .marks
            .iter()
            .filter(|(path, mark)| is_among(only, path) && now.detail.marks.get(path) != Some(mark))
        {
            let (verb, flag) = match mark {
                Mark::AssumeUnchanged => ("update-index", "--assume-unchanged"),
                Mark::SkipWorktree => ("update-index", "--skip-worktree"),
                Mark::IntentToAdd if path.under(self.root()?).exists() => ("add", "--intent-to-add"),
                Mark::IntentToAdd | Mark::Conflict(_) => continue,
            };
            self.git(verb)
                .env("GIT_LITERAL_PATHSPECS", "1")
                .args([flag, "--"])
                .arg(RepoPath::native(path.as_bytes()))
                .run()?;
        }
        Ok(())
    }

    fn restore_nested(
        &self,
        target: &Capture,
        only: Only<'_>,
        now: &Capture,
        sight: &Sight,
        attic: &Path,
    ) -> Result<()> {
        let sight = Sight { scratch: Vec::new(), ..*sight };
        for (path, nested) in now.detail.nested.iter().filter(|(path, _)| is_among(only, path)) {
            let (Some(inner), Some(found)) = (self.nested(path), &nested.capture) else { continue };
            let wanted = match target.detail.nested.get(path) {
                Some(earlier) => earlier.capture.clone(),
                // A submodule that was not checked out goes back to the commit that is recorded for it.
                None => match self
                    .entry(target.snapshot.tree, path.as_bytes())?
                    .filter(|entry| entry.mode == Mode::Submodule)
                {
                    Some(Entry { id, .. }) => Some(found.clean_at(id, inner.tree_of(id)?)),
                    None => None,
                },
            };
            if let Some(wanted) = wanted.filter(|wanted| wanted.snapshot != found.snapshot) {
                inner.restore(&wanted, None, &sight, &path.under(attic), &mut |capture| {
                    let moved = capture.snapshot.head != wanted.snapshot.head;
                    moved.then_some(capture.snapshot.head).into_iter().try_for_each(|head| inner.keep(head))
                })?;
            }
        }
        Ok(())
    }

    /// `changes` lead from what is there to what should be.
    fn restore_files(&self, changes: &[Change], attic: &Path) -> Result<()> {
        let root = self.root()?;
        for Change { path, .. } in changes.iter().filter(|change| change.new.is_none()) {
            remove_file(root, path)?;
        }

        let mut wanted = Vec::new();
        for Change { path, old, new } in changes.iter().filter(|change| change.new.is_some()) {
            // Something that is there but not in the snapshot is ignored, so nothing has kept it.
            let in_the_way = path.ancestors().find(|part| {
                let found = part.under(root).symlink_metadata();
                found.is_ok_and(
                    |found| if part == path { !old.is_some_and(|old| old.is_blob()) } else { !found.is_dir() },
                )
            });
            in_the_way.map(|part| self.move_to_attic(&part, attic)).transpose()?;
            wanted.extend(self.index_line(path, *new, 0));
        }
        if !wanted.is_empty() {
            // Git writes the files, through an index of their own, so that its filters and modes apply.
            let folder = tempfile::tempdir().cannot("write in", &std::env::temp_dir())?;
            let git = |verb| self.git(verb).env("GIT_INDEX_FILE", folder.path().join("index"));
            git("update-index").args(["--no-split-index", "-z", "--index-info"]).input(wanted).run()?;
            git("checkout-index").args(["--all", "--force"]).run()?;
        }
        Ok(())
    }

    fn move_to_attic(&self, path: &RepoPath, attic: &Path) -> Result<()> {
        let (from, mut to) = (path.under(self.root()?), path.under(attic));
        while to.symlink_metadata().is_ok() {
            to.as_mut_os_string().push("~");
        }
        fs::create_dir_all(to.parent().unwrap_or(attic))
            .and_then(|()| fs::rename(&from, &to))
            .cannot("set aside", &from)
    }
}

/// Git removes the folders that a removal leaves empty, too.
fn remove_file(root: &Path, path: &RepoPath) -> Result<()> {
    let file = path.under(root);
    fs::remove_file(&file).cannot("remove", &file)?;
    let _emptied =
        file.ancestors().skip(1).take_while(|folder| *folder != root && fs::remove_dir(folder).is_ok()).count();
    Ok(())
}

impl Capture {
    /// This repository as it would be with `head` checked out and nothing changed.
    fn clean_at(&self, head: Oid, tree: Oid) -> Self {
        let mut clean = self.clone();
        clean.snapshot = Snapshot { head, branch: None, head_tree: tree, index_tree: tree, tree, ..clean.snapshot };
        clean
    }
}
