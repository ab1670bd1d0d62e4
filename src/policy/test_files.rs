//! Which files are tests, or tell a test runner what to run. They are known by name, and never read.

use std::collections::BTreeSet;

use crate::{
    base::{Change, RepoPath, Result},
    git::Pathspecs,
    kernel::{PinnedPolicy, Scope},
};

/// What counts where no tests are declared, in any folder.
const CONVENTIONS: [&str; 20] = [
    "test/**",
    "tests/**",
    "spec/**",
    "e2e/**",
    "testdata/**",
    "__tests__/**",
    "__snapshots__/**",
    "test.*",
    "tests.*",
    "test_*",
    "*_test.*",
    "*_tests.*",
    "*_spec.rb",
    "*.test.*",
    "*.spec.*",
    "*Test.*",
    "*Tests.*",
    "Tests/**",
    "*.snap",
    "*.bats",
];

/// Files that can switch tests off, in any folder. A name that ends with a dot stands for any extension.
const RUNNER_CONFIGURATION: [&str; 33] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "noxfile.py",
    "setup.cfg",
    "pyproject.toml",
    "package.json",
    ".npmrc",
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    "vite.config.",
    "playwright.config.",
    "cypress.config.",
    "karma.conf.",
    "ava.config.",
    ".mocharc.",
    "Cargo.toml",
    "nextest.toml",
    ".rspec",
    "Rakefile",
    "phpunit.xml",
    "phpunit.xml.dist",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Makefile",
    "makefile",
    "GNUmakefile",
    "justfile",
];

/// Tells test files and runner configuration from the code that they test.
pub struct TestFiles {
    patterns: Vec<Pathspecs>,
    /// The words of the checks' command lines, any of which may be a file.
    named: BTreeSet<RepoPath>,
}

impl TestFiles {
    pub fn new(declared: &Scope, checks: &[String]) -> Result<Self> {
        let conventions = vec![CONVENTIONS.iter().map(|glob| format!(":(glob)**/{glob}")).collect()];
        let lists = if declared.is_empty() { &conventions } else { declared };
        Ok(Self {
            patterns: lists.iter().map(|specs| Pathspecs::new(specs)).collect::<Result<_>>()?,
            named: checks.iter().flat_map(|check| words_as_paths(check)).collect(),
        })
    }

    pub fn of(policy: &PinnedPolicy) -> Result<Self> {
        Self::new(&policy.tests, &policy.checks)
    }

    pub fn is_runner_configuration(path: &RepoPath) -> bool {
        let name = path.file_name();
        let is_named =
            |known: &str| name == known.as_bytes() || known.ends_with('.') && name.starts_with(known.as_bytes());
        RUNNER_CONFIGURATION.into_iter().any(is_named) || path.parent().is_some_and(|it| it.file_name() == b".cargo")
    }

    pub fn holds(&mut self, path: &RepoPath) -> bool {
        Self::is_runner_configuration(path)
            || self.named.contains(path)
            || self.patterns.iter_mut().any(|it| it.matches(path))
    }

    /// Whether `change` could make a check pass that would have failed. A new test file cannot.
    pub fn may_weaken(&mut self, change: &Change) -> bool {
        Self::is_runner_configuration(&change.path) || change.old.is_some() && self.holds(&change.path)
    }
}

/// A name may stand in quotes, inside a quoted script, after `--flag=`, or before `::one_test`.
fn words_as_paths(check: &str) -> Vec<RepoPath> {
    let quoted = shlex::split(check).unwrap_or_default();
    let bare = check.split(|c: char| c.is_whitespace() || "'\"`;&|<>()=:,".contains(c));
    bare.chain(quoted.iter().map(String::as_str)).map(|word| RepoPath::new(word.trim_start_matches("./"))).collect()
}
