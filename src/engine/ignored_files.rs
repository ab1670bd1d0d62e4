//! Giving a checkout that the tool has made the ignored files that its checks need.

use std::{fs, io, path::Path};

use super::toolchains;
use crate::{
    base::{Error, IoContext, RepoPath, Result, Token, text},
    git::Repo,
    kernel::WorktreeNeeds,
    os::{self, RealPath},
    policy::FILE_NAME,
};

/// Copies and links the policy's entries from `source` into `checkout`. It returns the entries that `source` lacks.
///
/// It may be repeated: a folder or a link that is there already stays.
pub fn provide<'a>(source: &Repo, checkout: &Repo, needs: &'a WorktreeNeeds) -> Result<Vec<&'a RepoPath>> {
    let mut lacking = Vec::new();
    for path in needs.paths() {
        let (from, to) = (path.under(source.root()?), path.under(checkout.root()?));
        let is_link = needs.link.contains(path);
        if to.symlink_metadata().is_ok_and(|present| is_link || !present.is_file()) {
            continue;
        }
        if !from.exists() {
            lacking.push(path);
            continue;
        }
        require_ignored_inside(source, path)?;
        if is_link && toolchains::is_cargo_target(&from) {
            let detail = format!("`{path}` cannot be linked: cargo would take one checkout's build for the other's");
            return Err(
                Error::new(Token::PolicyInvalid, detail).hint(format!("Move it from `link` to `copy` in {FILE_NAME}."))
            );
        }
        make_way(checkout, path)?;
        checkout.exclude(path)?;
        if is_link { os::symlink(&from, &to) } else { copy(&from, &to) }.cannot("provide", &to)?;
    }
    Ok(lacking)
}

/// Takes the policy's links out of `checkout`, so that a set-up command cannot write through them.
pub fn remove_links(checkout: &Repo, needs: &WorktreeNeeds) -> Result<()> {
    for path in &needs.link {
        let link = path.under(checkout.root()?);
        if link.is_symlink() && !leaves(checkout.root()?, link.parent().unwrap_or(&link)) {
            fs::remove_file(&link).cannot("remove", &link)?;
        }
    }
    Ok(())
}

fn refusal(path: &RepoPath, why: &str) -> Error {
    Error::new(Token::PolicyInvalid, format!("`{path}` cannot be copied or linked: {why}"))
        .hint(format!("Only ignored paths inside the repository can. Mend that, or take it out of {FILE_NAME}."))
}

fn leaves(root: &Path, path: &Path) -> bool {
    !path.real_path().is_ok_and(|real| real.starts_with(root))
}

fn require_ignored_inside(source: &Repo, path: &RepoPath) -> Result<()> {
    let root = source.root()?;
    // In a worktree that the tool has made, the entry is itself a link into the clone's first one.
    if leaves(root, &path.under(root)) && leaves(&source.main_root()?, &path.under(root)) {
        return Err(refusal(path, "a symlink leads it out of the repository"));
    }
    if !source.ignores_present(path)? {
        return Err(refusal(path, "git does not ignore it"));
    }
    Ok(())
}

/// The work under test may have put a symlink on the way, and nothing may be written through that.
fn make_way(checkout: &Repo, path: &RepoPath) -> Result<()> {
    let (root, Some(folder)) = (checkout.root()?, path.parent()) else { return Ok(()) };
    if folder.ancestors().any(|above| above.under(root).is_symlink()) {
        return Err(refusal(path, "a folder above it is a symlink"));
    }
    fs::create_dir_all(folder.under(root)).cannot("create", &folder.under(root))
}

/// Times are kept, since build tools go by them. A folder takes its name only once it is whole.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        // An earlier copy may be read-only. If it cannot go, the copy says why.
        let _ = fs::remove_file(to);
        return fs::copy(from, to).map(drop);
    }
    let partial = tempfile::tempdir_in(to.parent().unwrap_or(to))?;
    cp_r::CopyOptions::new().copy_tree(from, partial.path()).map_err(io::Error::other)?;
    os::rename(partial.path(), to)
}

/// The ignored files and folders of `source` that `checkout` lacks, less the caches that tools make again.
pub fn lacking(source: &Repo, checkout: &Repo) -> Result<Vec<RepoPath>> {
    const CACHES: [&str; 5] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"];
    let (root, mut paths) = (checkout.root()?, source.ignored_paths()?);
    paths.retain(|path| !CACHES.iter().any(|name| name.as_bytes() == path.file_name()) && !path.under(root).exists());
    paths.sort_by_key(|path| path.ancestors().count());
    Ok(paths)
}

/// Provides for a new worktree. It returns warnings of what may still mislead its checks.
pub fn provide_for_worktree(source: &Repo, worktree: &Repo, needs: &WorktreeNeeds) -> Result<Vec<String>> {
    if *needs == WorktreeNeeds::default() {
        let paths = lacking(source, worktree)?;
        let advice = format!("If the checks need them, name them under [worktree] in {FILE_NAME}");
        let warning = format!("The new worktree lacks these ignored files: {}. {advice}.", text::list(&paths));
        return Ok(if paths.is_empty() { Vec::new() } else { vec![warning] });
    }
    let paths = provide(source, worktree, needs)?;
    let warning = format!("The policy gives each new worktree these, but they are not here: {}.", text::list(&paths));
    Ok((!paths.is_empty())
        .then_some(warning)
        .into_iter()
        .chain(toolchains::editable_installs(source.root()?, needs))
        .collect())
}
