//! The files that decide how work is checked, or what agents are told. Under a policy, a person must approve a change to one.

use super::FILE_NAME;
use crate::{
    base::{RepoPath, Result},
    git::Pathspecs,
};

/// Files and folders at the repository's root.
const AT_ROOT: [&str; 24] = [
    FILE_NAME,
    // CI jobs
    ".github/workflows",
    ".github/actions",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".forgejo/workflows",
    ".gitea/workflows",
    ".ci",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    // Hooks
    ".githooks",
    ".pre-commit-config.yaml",
    ".lefthook",
    "lefthook.*",
    ".lefthook.*",
    // What Copilot reads
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".github/agents",
    ".github/hooks",
    ".github/skills",
    ".vscode/mcp.json",
];

/// Files and folders in any folder.
const ANYWHERE: [&str; 21] = [
    "Jenkinsfile",
    "*.gitlab-ci.yml",
    ".husky",
    // Hosts' settings
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".pi",
    ".windsurf",
    ".mcp.json",
    "opencode.json*",
    // Instructions
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".clinerules",
    ".cursorrules",
    ".windsurfrules",
];

/// Tells guard files from others.
pub struct GuardFiles(Pathspecs);

impl GuardFiles {
    pub fn new(signers: Option<&RepoPath>) -> Result<Self> {
        let globs = AT_ROOT.map(String::from).into_iter().chain(ANYWHERE.map(|name| format!("**/{name}")));
        // Where the file system ignores case, `claude.md` is read as `CLAUDE.md`.
        let mut specs: Vec<String> =
            globs.flat_map(|glob| [format!(":(glob,icase){glob}"), format!(":(glob,icase){glob}/**")]).collect();
        specs.extend(signers.map(|path| format!(":(literal,icase){path}")));
        Pathspecs::new(&specs).map(Self)
    }

    pub fn holds(&mut self, path: &RepoPath) -> bool {
        self.0.matches(path)
    }
}
