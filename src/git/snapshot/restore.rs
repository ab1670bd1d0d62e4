//! Putting a worktree back to a snapshot. Only the paths that differ are touched.

use std::{collections::BTreeSet, fs, path::Path};

use super::{Capture, SnapshotOptions, index::EntryState};
use crate::{
    base::{Change, Entry, Error, IoContext, Mode, Oid, RepoPath, Result, Snapshot, Token, text},
    git::{Repo, objects::from_gix},
    os,
};

/// Makes a capture safe from gc before any of it is overwritten.
type KeepFromGc<'a> = &'a mut dyn FnMut(&Capture) -> Result<()>;

/// The paths to restore, where others' work stands beside them. None is all.
type OnlyPaths<'a> = Option<&'a BTreeSet<RepoPath>>;

/// A folder counts if a path inside it does.
fn is_among(only: OnlyPaths<'_>, path: &RepoPath) -> bool {
    let inside = path.join(&RepoPath::new(""));
    only.is_none_or(|paths| {
        paths.contains(path)
            || paths.range(&inside..).next().is_some_and(|next| next.as_bytes().starts_with(inside.as_bytes()))
    })
}

impl Repo {
    /// Restores HEAD, the branch, the index and the files, and returns the result.
    ///
    /// Whatever is replaced is first handed to `keep`, or moved into `backup` where no snapshot can
    /// hold it. Every step can be repeated, so a restore that was killed can be run again.
    pub fn restore(
        &self,
        target: &Capture,
        only: OnlyPaths<'_>,
        options: &SnapshotOptions,
        backup: &Path,
        keep: KeepFromGc<'_>,
    ) -> Result<Capture> {
        const MAX_PASSES: usize = 8;
        let mut capture_and_keep = || -> Result<Capture> {
            let now = self.capture(options, Some(target))?;
            keep(&now)?;
            Ok(now)
        };
        let now = capture_and_keep()?;
        if only.is_none() || now.snapshot.branch != target.snapshot.branch || now.snapshot.head != target.snapshot.head
        {
            self.restore_head(target, &now)?;
        }
        let restaged = self.restore_index(target, only, &now)?;
        self.restore_nested(target, only, &now, options, backup)?;

        let mut left = Vec::new();
        for _ in 0..MAX_PASSES {
            let now = capture_and_keep()?;
            let mut changes = self.changes(now.snapshot.tree, target.snapshot.tree)?;
            changes.retain(|change| is_among(only, &change.path));
            let mut strays = BTreeSet::from_iter(self.gitignores_hiding_files(&now, target)?);
            for path in now.detail.nested.keys().filter(|path| !target.detail.nested.contains_key(path)) {
                if matches!(self.entry(target.snapshot.tree, path.as_bytes()), Ok(None)) {
                    strays.insert(path.clone());
                }
            }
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
                self.restore_files(&rules, backup)?;
            } else if !strays.is_empty() {
                for path in &strays {
                    self.set_aside(path, backup)?;
                }
            } else {
                self.restore_files(&others, backup)?;
            }
        }
        Err(Error::new(Token::IoFailed, format!("these paths do not go back to the baseline: {}", text::list(left)))
            .hint("Stop whatever still writes to them and repeat the ruling, or take them in with `rule accept`."))
    }

    /// The new self-ignoring `.gitignore` files that stand in folders which `earlier` already had.
    pub fn gitignores_hiding_files(&self, now: &Capture, earlier: &Capture) -> Result<Vec<RepoPath>> {
        let mut hiding = Vec::new();
        for gitignore in now.new_ignored_gitignores(earlier) {
            let is_old_folder = match gitignore.parent() {
                Some(folder) => self.entry(earlier.snapshot.tree, folder.as_bytes())?.is_some(),
                None => true,
            };
            if is_old_folder {
                hiding.push(gitignore.clone());
            }
        }
        Ok(hiding)
    }

    fn restore_head(&self, target: &Capture, now: &Capture) -> Result<()> {
        const REASON: [&str; 2] = ["-m", "git delta: revert to the baseline"];
        let (wanted, head) = (&target.snapshot, target.snapshot.head.to_string());
        if let Some(branch) = &wanted.branch
            && wanted.branch != now.snapshot.branch
            && let Some(other) = self.checked_out_elsewhere(branch)?
        {
            return Err(Error::new(
                Token::GitFailed,
                format!("{} is now checked out in {}", wanted.branch_name(), other.display()),
            )
            .hint("Switch that worktree to another branch, then repeat the ruling."));
        }
        if let Some(operation) = now.operation()
            && target.operation() != Some(operation)
        {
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
            None if now.snapshot.branch.is_none() && now.snapshot.head == wanted.head => {}
            None => drop(self.git("update-ref").args(REASON).args(["--no-deref", "HEAD", &head]).run()?),
        }
        Ok(())
    }

    /// Staging an entry afresh also drops its flags and its timestamps, so git looks at the file again.
    /// Returns the paths that it staged.
    fn restore_index(&self, target: &Capture, only: OnlyPaths<'_>, now: &Capture) -> Result<Vec<RepoPath>> {
        let (wanted, marks) = (&target.snapshot, &target.detail.marks);
        let mut changes = self.changes(now.snapshot.index_tree, wanted.index_tree)?;
        changes.extend(self.changes(now.snapshot.tree, wanted.tree)?);
        let marked =
            marks.keys().chain(now.detail.marks.keys()).filter(|path| marks.get(path) != now.detail.marks.get(path));
        let paths: BTreeSet<&RepoPath> = changes.iter().map(|change| &change.path).chain(marked).collect();

        let (mut removals, mut additions, mut staged) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths.into_iter().filter(|path| is_among(only, path)) {
            removals.extend(self.index_line(path, None, 0));
            let stages = match (marks.get(path), self.entry(wanted.index_tree, path.as_bytes())?) {
                (Some(EntryState::Conflict(stages)), _) => stages.clone(),
                (_, Some(entry)) if entry.mode != Mode::Tree => vec![(0, entry)],
                _ => continue,
            };
            staged.push(path.clone());
            for (stage, entry) in stages {
                additions.extend(self.index_line(path, Some(entry), stage));
            }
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
            self.git("update-index").args(["--skip-worktree", "-z", "--stdin"]).input_paths(paths.clone()).run()?;
        }
        paths.into_iter().try_for_each(|path| remove_file(root, path))
    }

    fn index_line(&self, path: &RepoPath, entry: Option<Entry>, stage: u32) -> Vec<u8> {
        let head = match entry {
            Some(Entry { mode, id }) => format!("{mode} {id} {stage}\t"),
            None => format!("0 {}\t", from_gix(self.gix.object_hash().null())),
        };
        [head.as_bytes(), path.as_bytes(), b"\0"].concat()
    }

    fn restore_marks(&self, target: &Capture, only: OnlyPaths<'_>, now: &Capture) -> Result<()> {
        for (path, mark) in &target.detail.marks {
            if !is_among(only, path) || now.detail.marks.get(path) == Some(mark) {
                continue;
            }
            let (verb, flag) = match mark {
                EntryState::AssumeUnchanged => ("update-index", "--assume-unchanged"),
                EntryState::SkipWorktree => ("update-index", "--skip-worktree"),
                EntryState::IntentToAdd if path.under(self.root()?).exists() => ("add", "--intent-to-add"),
                EntryState::IntentToAdd | EntryState::Conflict(_) => continue,
            };
            let git = self.git(verb).env("GIT_LITERAL_PATHSPECS", "1");
            git.args([flag, "--"]).arg(RepoPath::native(path.as_bytes())).run()?;
        }
        Ok(())
    }

    fn restore_nested(
        &self,
        target: &Capture,
        only: OnlyPaths<'_>,
        now: &Capture,
        options: &SnapshotOptions,
        backup: &Path,
    ) -> Result<()> {
        let options = SnapshotOptions { scratch: Vec::new(), ..*options };
        for (path, nested) in now.detail.nested.iter().filter(|(path, _)| is_among(only, path)) {
            let (Some(inner), Some(found)) = (self.nested(path), &nested.capture) else { continue };
            let wanted = match target.detail.nested.get(path) {
                Some(earlier) => earlier.capture.clone(),
                // A submodule that was not checked out goes back to the commit that is recorded for it.
                None => match self.entry(target.snapshot.tree, path.as_bytes())? {
                    Some(Entry { mode: Mode::Submodule, id }) => Some(found.clean_at(id, inner.tree_of(id)?)),
                    _ => None,
                },
            };
            if let Some(wanted) = wanted
                && wanted.snapshot != found.snapshot
            {
                inner.restore(&wanted, None, &options, &path.under(backup), &mut |capture| {
                    let head = capture.snapshot.head;
                    if head == wanted.snapshot.head { Ok(()) } else { inner.keep_from_gc(head) }
                })?;
            }
        }
        Ok(())
    }

    /// `changes` lead from what is there to what should be.
    fn restore_files(&self, changes: &[Change], backup: &Path) -> Result<()> {
        let root = self.root()?;
        for Change { path, .. } in changes.iter().filter(|change| change.new.is_none()) {
            remove_file(root, path)?;
        }

        let mut wanted = Vec::new();
        for Change { path, old, new } in changes.iter().filter(|change| change.new.is_some()) {
            // Something that is there but not in the snapshot is ignored, so nothing has kept it.
            for part in path.ancestors() {
                let Ok(found) = part.under(root).symlink_metadata() else { continue };
                let is_expected = if part == *path { old.is_some_and(|old| old.is_blob()) } else { found.is_dir() };
                if !is_expected {
                    self.set_aside(&part, backup)?;
                    break;
                }
            }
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

    fn set_aside(&self, path: &RepoPath, backup: &Path) -> Result<()> {
        let (from, mut to) = (path.under(self.root()?), path.under(backup));
        while to.symlink_metadata().is_ok() {
            to.as_mut_os_string().push("~");
        }
        fs::create_dir_all(to.parent().unwrap_or(backup)).cannot("set aside", &from)?;
        os::rename(&from, &to).cannot("set aside", &from)
    }
}

/// Git removes the folders that a removal leaves empty, too.
fn remove_file(root: &Path, path: &RepoPath) -> Result<()> {
    let file = path.under(root);
    fs::remove_file(&file).cannot("remove", &file)?;
    for folder in file.ancestors().skip(1) {
        if folder == root || fs::remove_dir(folder).is_err() {
            break;
        }
    }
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
