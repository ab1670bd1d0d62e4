//! One pathspec: its magic, and the ways in which a path can match it.

use super::glob::{Bound, Glob, Options};

/// A pathspec, taken apart.
#[derive(Default)]
pub struct Pathspec {
    pub is_exclusion: bool,
    /// With no slash at either end. Empty for the whole worktree.
    path: String,
    /// It matches the same paths as without one, because a submodule is a folder too.
    has_trailing_slash: bool,
    is_literal: bool,
    options: Options,
    /// What it matches depends on more than its text, as with `:(attr:…)` or `..`.
    is_unknown: bool,
}

impl Pathspec {
    pub fn parse(text: &str) -> Self {
        let mut spec = Self::default();
        let path = spec.read_magic(text);
        let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
        spec.is_unknown |= path.starts_with('/') || names.contains(&"..");
        spec.has_trailing_slash = path.ends_with('/');
        spec.path = names.join("/");
        spec
    }

    /// Returns what follows the magic.
    fn read_magic<'a>(&mut self, text: &'a str) -> &'a str {
        let Some(text) = text.strip_prefix(':') else { return text };
        let rest = text.trim_start_matches(['/', '!', '^']);
        self.is_exclusion = text[..text.len() - rest.len()].contains(['!', '^']);
        let rest = rest.strip_prefix(':').unwrap_or(rest);
        let Some(long_form) = rest.strip_prefix('(') else { return rest };
        let (words, path) = long_form.split_once(')').unwrap_or((rest, ""));
        for word in words.split(',') {
            match word {
                "" | "top" => {}
                "exclude" => self.is_exclusion = true,
                "literal" => self.is_literal = true,
                "glob" => self.options.stops_at_slash = true,
                "icase" => self.options.ignores_case = true,
                _ => self.is_unknown = true,
            }
        }
        path
    }

    /// A path matches this pathspec if it matches any of these.
    pub fn globs(&self, bound: Bound, wildcards_in_names: bool) -> Vec<Glob> {
        if self.is_unknown && bound == Bound::Lower {
            return Vec::new();
        }
        if self.is_unknown || self.path.is_empty() {
            return vec![Glob::everything()];
        }
        let mut globs = Vec::new();
        // Git first compares the text as it is, which is how `app/[id]` matches the folder of that name.
        if self.may_be_a_name() || wildcards_in_names {
            globs.push(Glob::exactly(&self.path, self.options.ignores_case));
            globs.push(Glob::below(&self.path, self.options.ignores_case));
        }
        // A pattern must match the whole path, and not only a folder above it.
        if !self.is_literal && self.path.contains(['*', '?', '[', '\\']) {
            globs.extend(Glob::parse(&self.path, self.options, bound));
        }
        globs
    }

    fn may_be_a_name(&self) -> bool {
        self.is_literal || !self.path.contains(['*', '?'])
    }

    /// Whether it means a path with a `*` or `?` in it.
    pub fn spells_wildcard(&self) -> bool {
        let escape = if self.is_literal { "" } else { "\\" };
        ['*', '?'].iter().any(|wildcard| self.path.contains(&format!("{escape}{wildcard}")))
    }

    /// Its path, if that ends like a file's name. `v1.2`, `conf.d` and `.github` do not.
    pub fn file(&self) -> Option<&str> {
        let name = self.path.rsplit('/').next()?;
        let (_, extension) = name.trim_start_matches('.').rsplit_once('.')?;
        let is_extension = extension.starts_with(char::is_alphabetic)
            && extension.chars().all(char::is_alphanumeric)
            && extension != "d";
        let is_one_path = self.may_be_a_name() && !self.options.ignores_case && !self.is_unknown;
        (is_extension && is_one_path).then_some(&self.path)
    }

    /// Whether it spells `folder` with a slash after it.
    pub fn names_folder(&self, folder: &str) -> bool {
        let Some((start, rest)) = self.path.split_at_checked(folder.len()) else { return false };
        start.eq_ignore_ascii_case(folder) && (rest.starts_with('/') || rest.is_empty() && self.has_trailing_slash)
    }
}
