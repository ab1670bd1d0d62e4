//! Comparing scopes by their text, for every path that might ever be written.
//!
//! A scope is some lists of git pathspecs, relative to the worktree's root. It holds a path if one of its lists does.
//! The answers are git's own, but for two kinds of folder that are taken not to exist:
//!
//! - One named like a pattern. Git would let `*.rs` match all that is in a folder called `*.rs`. Such names
//!   count only if a pathspec spells one, as in `:(literal)a*` or `a\*`.
//! - One that a scope names like a file. Git would let `Cargo.toml` match `Cargo.toml/a.md`. A pathspec with a slash
//!   after that name, in either scope, shows that it is a folder.

mod glob;
mod search;
mod spec;

use glob::{Bound, Glob};
use search::Search;
pub use search::TooComplex;
use spec::Pathspec;

use crate::base::RepoPath;

/// A path that both scopes may hold, if there is one.
pub fn path_in_both(one: &[Vec<String>], other: &[Vec<String>]) -> Result<Option<RepoPath>, TooComplex> {
    find_path(one, other, true)
}

/// A path that `inner` may hold and `outer` may lack, if there is one.
pub fn path_outside(inner: &[Vec<String>], outer: &[Vec<String>]) -> Result<Option<RepoPath>, TooComplex> {
    find_path(inner, outer, false)
}

/// One way for a path to match a pathspec.
struct Rule {
    glob: Glob,
    /// Which of the scope's lists the pathspec is in.
    list: usize,
    is_exclusion: bool,
}

/// A path in `ours` that is in `theirs`, or is not. Any doubt counts in favour of there being one.
fn find_path(ours: &[Vec<String>], theirs: &[Vec<String>], in_theirs: bool) -> Result<Option<RepoPath>, TooComplex> {
    let all: Vec<_> = ours.iter().chain(theirs).flatten().map(|text| Pathspec::parse(text)).collect();
    let impossible = paths_below_files(&all);
    let wildcards_in_names = all.iter().any(Pathspec::spells_wildcard);
    let ours = rules(ours, Bound::Upper, wildcards_in_names);
    let theirs = rules(theirs, if in_theirs { Bound::Upper } else { Bound::Lower }, wildcards_in_names);

    let mut search = Search::new();
    for included in ours.iter().filter(|rule| !rule.is_exclusion) {
        let excluded = ours.iter().filter(|rule| rule.is_exclusion && rule.list == included.list);
        let mut others: Vec<&Glob> = theirs.iter().map(|rule| &rule.glob).collect();
        others.extend(excluded.map(|rule| &rule.glob).chain(&impossible));
        let is_wanted = |matched: &[usize]| {
            // An index past their rules is an excluded or impossible path.
            let matched: Option<Vec<&Rule>> = matched.iter().map(|index| theirs.get(*index)).collect();
            matched.is_some_and(|matched| is_held(&matched) == in_theirs)
        };
        if let Some(path) = search.find(&included.glob, &others, is_wanted)? {
            return Ok(Some(RepoPath::new(path)));
        }
    }
    Ok(None)
}

/// Whether a scope holds a path that matches just these of its rules.
fn is_held(matched: &[&Rule]) -> bool {
    let is_excluded = |list| matched.iter().any(|rule| rule.is_exclusion && rule.list == list);
    matched.iter().any(|rule| !is_excluded(rule.list))
}

fn rules(scope: &[Vec<String>], bound: Bound, wildcards_in_names: bool) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (list, texts) in scope.iter().enumerate() {
        let mut specs: Vec<_> = texts.iter().map(|text| Pathspec::parse(text)).collect();
        // Exclusions alone are taken out of the whole worktree.
        if !specs.is_empty() && specs.iter().all(|spec| spec.is_exclusion) {
            specs.push(Pathspec::parse("."));
        }
        for spec in specs {
            let is_exclusion = spec.is_exclusion;
            for glob in spec.globs(if is_exclusion { bound.opposite() } else { bound }, wildcards_in_names) {
                rules.push(Rule { glob, list, is_exclusion });
            }
        }
    }
    rules
}

fn paths_below_files(specs: &[Pathspec]) -> Vec<Glob> {
    let mut globs = Vec::new();
    for file in specs.iter().filter_map(Pathspec::file) {
        if !specs.iter().any(|spec| spec.names_folder(file)) {
            globs.push(Glob::below(file, false));
        }
    }
    globs
}
