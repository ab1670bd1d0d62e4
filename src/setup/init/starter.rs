//! A first policy file, worked out from the files that HEAD tracks.

use std::{fs, io::Write};

use serde_json::Value;

use super::{State, hosts::File};
use crate::{
    base::{IoContext, Oid, RepoPath, Result},
    git::{Pathspecs, Repo},
    parse,
    policy::FILE_NAME,
};

/// Where tests usually are. Each is listed only if it finds a file that those before it do not.
#[rustfmt::skip]
const TEST_PATHS: [&str; 16] = [
    "tests", "test", "spec", "e2e", "__tests__", "testdata", "*/tests/*", "*/test/*", "*/__tests__/*", "*/testdata/*",
    "*_test.go", "*_test.py", "test_*.py", "*/test_*.py", "*.test.*", "*.spec.*",
];

/// The policy file that `init --policy` is about to write.
pub struct Starter {
    /// None where the worktree has one already.
    text: Option<String>,
    has_checks: bool,
}

impl Starter {
    pub fn of(repo: &Repo) -> Result<Self> {
        if repo.root()?.join(FILE_NAME).symlink_metadata().is_ok() {
            return Ok(Self { text: None, has_checks: false });
        }
        let project = Project::of(repo)?;
        let needs = project.needs()?;
        Ok(Self { has_checks: !needs.commands.is_empty(), text: Some(needs.text()) })
    }

    pub fn write(&self, repo: &Repo, is_dry: bool) -> Result<File> {
        if let Some(text) = self.text.as_ref().filter(|_| !is_dry) {
            let path = repo.root()?.join(FILE_NAME);
            fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).cannot("write", &path)?;
        }
        Ok(File { path: FILE_NAME.into(), state: if self.text.is_some() { State::Installed } else { State::Kept } })
    }

    pub fn advice(&self) -> String {
        let first = match self.text {
            None => format!("{FILE_NAME} was there already, and was left as it is."),
            Some(_) if self.has_checks => format!("Look {FILE_NAME} over, and commit it."),
            Some(_) => format!("No test command was found, so put yours in {FILE_NAME}, and commit it."),
        };
        format!("{first} A policy takes effect once the base branch has it.")
    }
}

/// The values of a starter.
#[derive(Default)]
struct Needs {
    commands: Vec<&'static str>,
    tests: Vec<&'static str>,
    copy: Vec<&'static str>,
    link: Vec<&'static str>,
    setup: Vec<&'static str>,
}

impl Needs {
    fn text(&self) -> String {
        let list = |items: &[&str]| toml_edit::Array::from_iter(items.iter().copied());
        let mut text = format!(
            "# What a change needs before `git delta verify` passes it. It is read from the base branch.\n\n\
             [checks]\n\
             # These must pass on each tree that an agent approves.\ncommands = {}\n\
             # A change to these must also be run under the base's tests.\ntests = {}\n",
            list(&self.commands),
            list(&self.tests)
        );
        let mut worktree = String::new();
        for (key, paths) in [("copy", &self.copy), ("link", &self.link)] {
            if !paths.is_empty() {
                worktree += &format!("{key} = {}\n", list(paths));
            }
        }
        if !self.setup.is_empty() {
            worktree += &format!("setup = \"{}\"\n", self.setup.join(" && "));
        }
        if !worktree.is_empty() {
            text += &format!("\n[worktree]\n# What a fresh checkout needs to run the checks.\n{worktree}");
        }
        text
    }
}

/// The tracked files.
struct Project<'a> {
    repo: &'a Repo,
    tree: Oid,
    files: Vec<RepoPath>,
}

impl<'a> Project<'a> {
    fn of(repo: &'a Repo) -> Result<Self> {
        let tree = repo.tip("HEAD")?.map_or(Ok(repo.empty_tree()), |head| repo.tree_of(head))?;
        let files = repo.changes(repo.empty_tree(), tree)?.into_iter().map(|change| change.path).collect();
        Ok(Self { repo, tree, files })
    }

    fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.is_within(&RepoPath::new(path)))
    }

    /// Empty if it is not tracked.
    fn read(&self, path: &str) -> Result<String> {
        Ok(parse::decode(&self.repo.read(self.tree, path)?.unwrap_or_default()))
    }

    fn has_ignored(&self, path: &str) -> Result<bool> {
        let is_there = self.repo.root()?.join(path).exists();
        Ok(is_there && !self.has(path) && self.repo.ignores_present(&RepoPath::new(path))?)
    }

    /// A shared `target` would serve stale builds, and a shared `.venv` would import the main checkout.
    fn needs(&self) -> Result<Needs> {
        let mut needs = Needs { tests: self.test_paths()?, ..Needs::default() };
        if self.has("Cargo.toml") {
            let is_workspace = self.read("Cargo.toml")?.lines().any(|line| line.starts_with("[workspace"));
            needs.commands.push(if is_workspace { "cargo test --workspace" } else { "cargo test" });
        }
        if self.has("package.json") {
            self.add_node(&mut needs)?;
        }
        self.add_python(&mut needs)?;
        if self.has("go.mod") {
            needs.commands.push("go test ./...");
        }
        if needs.commands.is_empty() {
            needs.commands.extend(self.make_command()?);
        }
        if self.has_ignored(".env")? {
            needs.copy.push(".env");
        }
        Ok(needs)
    }

    fn test_paths(&self) -> Result<Vec<&'static str>> {
        let (mut unmatched, mut found) = (Vec::from_iter(&self.files), Vec::new());
        for pattern in TEST_PATHS {
            let (mut pathspec, before) = (Pathspecs::new(&[pattern.into()])?, unmatched.len());
            unmatched.retain(|file| !pathspec.matches(file));
            if unmatched.len() < before {
                found.push(pattern);
            }
        }
        Ok(found)
    }

    fn add_node(&self, needs: &mut Needs) -> Result<()> {
        let (test, install) = if self.has("pnpm-lock.yaml") {
            ("pnpm test", Some("pnpm install --frozen-lockfile"))
        } else if self.has("yarn.lock") && self.has(".yarnrc.yml") {
            ("yarn test", Some("yarn install --immutable"))
        } else if self.has("yarn.lock") {
            ("yarn test", Some("yarn install --frozen-lockfile"))
        } else {
            ("npm test", self.has("package-lock.json").then_some("npm ci"))
        };
        let package: Value = serde_json::from_str(&self.read("package.json")?).unwrap_or_default();
        // `npm init` writes a script that only fails.
        if package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified")) {
            needs.commands.push(test);
        }
        // A workspace's `node_modules` points back at the packages of the main checkout.
        let is_workspace = !package["workspaces"].is_null() || self.has("pnpm-workspace.yaml");
        if !is_workspace && self.has_ignored("node_modules")? {
            needs.link.push("node_modules");
        } else {
            needs.setup.extend(install);
        }
        Ok(())
    }

    fn add_python(&self, needs: &mut Needs) -> Result<()> {
        let mut uses_pytest = self.has("pytest.ini") || self.files.iter().any(|it| it.file_name() == b"conftest.py");
        for file in ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"] {
            uses_pytest |= self.read(file)?.contains("pytest");
        }
        if uses_pytest {
            needs.commands.push(if self.has("uv.lock") { "uv run pytest -q" } else { "pytest -q" });
        }
        if self.has("uv.lock") {
            needs.setup.push("uv sync --locked");
        }
        Ok(())
    }

    fn make_command(&self) -> Result<Option<&'static str>> {
        let makefile = self.read("Makefile")?;
        let has_rule = |rule: &str| makefile.lines().any(|line| line.starts_with(rule) && !line.contains(":="));
        let targets = [("test:", "make test"), ("check:", "make check")];
        Ok(targets.into_iter().find(|(rule, _)| has_rule(rule)).map(|(_, command)| command))
    }
}
