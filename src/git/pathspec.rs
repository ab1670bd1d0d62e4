//! Git's pathspecs, for scopes and scratch paths.

use std::path::Path;

use gix::pathspec::{Defaults, MagicSignature, Pattern, Search};

use super::Repo;
use crate::{
    base::{Error, RepoPath, Result},
    os::RealPath,
};

/// Pathspecs that are relative to the worktree's root.
pub struct Pathspecs(Option<Search>);

impl Pathspecs {
    pub fn new(specs: &[String]) -> Result<Self> {
        if specs.is_empty() {
            return Ok(Self(None));
        }
        let mut patterns = Vec::new();
        for spec in specs {
            // gix matches nothing with an empty path, where git matches everything.
            let is_everything = [".", ":/", ":(top)"].contains(&spec.as_str());
            patterns.push(parse(if is_everything { "*" } else { spec })?);
        }
        let search =
            Search::from_specs(patterns, None, Path::new("")).map_err(|cause| invalid(&specs.join(" "), cause))?;
        Ok(Self(Some(search)))
    }

    /// With no pathspecs, nothing matches.
    pub fn matches(&mut self, path: &RepoPath) -> bool {
        let Some(search) = &mut self.0 else { return false };
        // As a folder, so that `vendor/` also matches a submodule of that name.
        let found = search.pattern_matching_relative_path(path.as_bytes().into(), Some(true), &mut |_, _, _, _| false);
        found.is_some_and(|found| !found.is_excluded())
    }
}

impl Repo {
    /// A pathspec as typed in the current folder, made relative to the worktree's root.
    ///
    /// A folder that is named like a file gets a trailing slash, since scopes are compared by their text alone.
    pub fn rooted_pathspec(&self, spec: &str) -> Result<String> {
        let root = self.root()?;
        let here = std::env::current_dir().and_then(|here| here.real_path()).unwrap_or_default();
        let prefix = here.strip_prefix(root).unwrap_or(Path::new(""));
        let mut pattern = parse(spec)?;
        pattern.normalize(prefix, root).map_err(|cause| invalid(spec, cause))?;
        if pattern.always_matches() {
            return Ok(if pattern.is_excluded() { ":(exclude)*" } else { "." }.into());
        }
        let path = RepoPath::new(pattern.path().to_vec());
        let has_extension = path.file_name().iter().skip(1).any(|byte| *byte == b'.');
        if has_extension && self.is_folder(&path)? {
            pattern.signature |= MagicSignature::MUST_BE_DIR;
        }
        // gix always spells out the magic, even where there is none.
        let rooted = pattern.to_bstring().to_string();
        Ok(rooted.strip_prefix(":()").filter(|path| !path.starts_with(':')).unwrap_or(&rooted).into())
    }

    /// On disk, or else in HEAD, as for a folder that a sparse checkout leaves out.
    fn is_folder(&self, path: &RepoPath) -> Result<bool> {
        if let Ok(found) = path.under(self.root()?).symlink_metadata() {
            return Ok(found.is_dir());
        }
        let Some(head) = self.tip("HEAD")? else { return Ok(false) };
        Ok(self.entry(self.tree_of(head)?, path.as_bytes())?.is_some_and(|entry| !entry.is_blob()))
    }
}

fn parse(spec: &str) -> Result<Pattern> {
    let pattern = gix::pathspec::parse(spec.as_bytes(), Defaults::default()).map_err(|cause| invalid(spec, cause))?;
    if !pattern.attributes.is_empty() {
        return Err(invalid(spec, anyhow::anyhow!("a role can edit attributes, so they cannot define a scope")));
    }
    Ok(pattern)
}

fn invalid(spec: &str, why: impl Into<anyhow::Error>) -> Error {
    Error::usage(format!("`{spec}` is not a usable pathspec"))
        .caused_by(why)
        .hint("Give a path or pattern inside the worktree, such as src/ or '*.md'.")
}
