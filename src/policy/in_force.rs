//! The policy that one commit holds. It is read from the base, so that a change cannot loosen its own rules.

use super::{
    PolicyFile,
    file::{line_of, signers_named_in},
    values::{InnerPath, Pattern},
};
use crate::{
    base::{Entry, Error, Mode, Oid, RepoPath, Result, Token},
    git::Repo,
    kernel::{PinnedFile, PinnedPolicy, Scope, WorktreeNeeds},
    parse::{self, Fault},
};

pub const FILE_NAME: &str = ".git-delta.toml";

/// A valid policy file, and where it came from.
#[derive(Clone)]
pub struct Policy {
    pub commit: Oid,
    pub file: PolicyFile,
}

/// The keys whose signature makes a person's approval count, as a file in git's allowed-signers format.
#[derive(Clone)]
pub struct Signers(pub Vec<u8>);

impl Signers {
    /// A file that this clone lacks lists nobody.
    pub fn at(repo: &Repo, commit: Oid, path: &RepoPath) -> Result<Self> {
        let listed = if repo.has(commit) { repo.read(repo.tree_of(commit)?, &path.to_string())? } else { None };
        Ok(Self(listed.unwrap_or_default()))
    }

    /// Those of a policy that is invalid, since its repair needs a person too.
    pub fn of_broken_policy(repo: &Repo, commit: Oid) -> Result<Option<Self>> {
        let tree = repo.tree_of(commit)?;
        let text = parse::decode(&repo.read(tree, FILE_NAME)?.unwrap_or_default());
        let Some(InnerPath(path)) = signers_named_in(&text) else { return Ok(None) };
        Ok(repo.read(tree, &path.to_string())?.map(Self))
    }
}

impl Policy {
    /// None if `commit` has no policy file.
    pub fn at(repo: &Repo, commit: Oid) -> Result<Option<Self>> {
        let file = Self::in_tree(repo, repo.tree_of(commit)?)?.map_err(|fault| {
            let detail = format!("the policy in commit {} is invalid: {}", commit.short(), fault.in_file(FILE_NAME));
            Error::new(Token::PolicyInvalid, detail).with("line", fault.line).hint(
                "Correct that file and commit it. The policy is read from the base branch, so it must be right there.",
            )
        })?;
        Ok(file.map(|file| Self { commit, file }))
    }

    fn in_tree(repo: &Repo, tree: Oid) -> Result<Result<Option<PolicyFile>, Fault>> {
        let bytes = match repo.entry(tree, FILE_NAME)? {
            None => return Ok(Ok(None)),
            Some(Entry { mode: Mode::File | Mode::Executable, id }) if repo.size(id)? <= parse::MIB => repo.blob(id)?,
            Some(_) => return Ok(Err(Fault::new("it must be a regular file of at most 1 MiB"))),
        };
        Ok(Self::check(repo, tree, &parse::decode(&bytes))?.map(Some))
    }

    /// Reads `text`, and holds the paths that it names against the tracked files of `tree`.
    pub fn check(repo: &Repo, tree: Oid, text: &str) -> Result<Result<PolicyFile, Fault>> {
        let file = match PolicyFile::parse(text) {
            Ok(file) => file,
            Err(fault) => return Ok(Err(fault)),
        };
        let fault = |table, key, index, message| Ok(Err(Fault { line: line_of(text, table, key, index), message }));
        let mut given: Vec<&RepoPath> = Vec::new();
        for (key, entries) in [("copy", &file.worktree.copy), ("link", &file.worktree.link)] {
            for (index, InnerPath(path)) in entries.iter().enumerate() {
                if repo.entry(tree, path.as_bytes())?.is_some() {
                    return fault(
                        "worktree",
                        key,
                        index,
                        format!("`{path}` is tracked; `{key}` takes only ignored paths"),
                    );
                }
                if let Some(other) = given.iter().find(|other| path.is_within(other) || other.is_within(path)) {
                    return fault("worktree", key, index, format!("`{path}` overlaps `{other}`; keep one"));
                }
                given.push(path);
            }
        }
        if let Some(InnerPath(path)) = &file.review.signers
            && !repo.entry(tree, path.as_bytes())?.is_some_and(|entry| entry.mode != Mode::Symlink && entry.is_blob())
        {
            return fault("review", "signers", 0, format!("the signers file `{path}` is not a tracked file"));
        }
        Ok(Ok(file))
    }

    pub fn commands(&self) -> Vec<String> {
        self.file.checks.commands.iter().map(|command| command.0.clone()).collect()
    }

    /// One list of pathspecs, or none.
    pub fn tests(&self) -> Scope {
        let specs = Pattern::texts(&self.file.checks.tests);
        if specs.is_empty() { Scope::new() } else { vec![specs] }
    }

    pub fn signers_file(&self) -> Option<&RepoPath> {
        self.file.review.signers.as_ref().map(|entry| &entry.0)
    }

    pub fn signers(&self, repo: &Repo) -> Result<Option<Signers>> {
        self.signers_file().map(|path| Signers::at(repo, self.commit, path)).transpose()
    }

    /// Adds to what the flags of a start have pinned. Its checks are a default, and its tests always count.
    pub fn pin(&self, pinned: &mut PinnedPolicy) {
        if pinned.checks.is_empty() {
            pinned.checks = self.commands();
        }
        for specs in self.tests() {
            if !pinned.tests.contains(&specs) {
                pinned.tests.push(specs);
            }
        }
        let given = &self.file.worktree;
        let worktree = WorktreeNeeds {
            copy: InnerPath::paths(&given.copy),
            link: InnerPath::paths(&given.link),
            setup: given.setup.clone().map(|command| command.0),
        };
        pinned.file = Some(PinnedFile { commit: self.commit, signers: self.signers_file().cloned(), worktree });
    }
}
