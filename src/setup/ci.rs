//! The CI job that verifies each request, and what an installed one says.

use std::{path::Path, str::FromStr};

use crate::{
    base::{PROGRAM, Result, text},
    ledger::{LEDGER_REF, SharedRefs},
    setup::host::ProjectFile,
};

const URL_VARIABLE: &str = "GIT_DELTA_URL";
const COMMIT_VARIABLE: &str = "GIT_DELTA_COMMIT";

/// Where the CI job runs.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Forge {
    Github,
    Gitlab,
}

/// What a job builds this program from. Only a commit will do, since the build is cached under its name.
#[derive(Clone)]
pub struct Source {
    url: String,
    commit: String,
}

/// One forge's job, with all that is filled into its template.
pub struct Job {
    pub forge: Forge,
    /// None where the forge's variables name it.
    pub source: Option<Source>,
    pub refs: SharedRefs,
    /// Whether the file in the worktree asks a registry for the crate, where anybody may take the name.
    pub asks_a_registry: bool,
}

impl Forge {
    pub const ALL: [Self; 2] = [Self::Github, Self::Gitlab];

    pub fn path(self) -> &'static str {
        match self {
            Self::Github => ".github/workflows/git-delta.yml",
            Self::Gitlab => ".gitlab/git-delta.yml",
        }
    }

    fn template(self) -> &'static str {
        match self {
            Self::Github => include_str!("../../hooks/ci/github.yml"),
            Self::Gitlab => include_str!("../../hooks/ci/gitlab.yml"),
        }
    }

    /// What leaves a variable to the project's settings. On GitLab those override the file.
    fn left_to_settings(self, variable: &str) -> String {
        match self {
            Self::Github => format!("${{{{ vars.{variable} }}}}"),
            Self::Gitlab => String::new(),
        }
    }
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(source: &str) -> Result<Self, Self::Err> {
        let (url, commit) = source.split_once('#').unwrap_or((source, ""));
        let (scheme, address) = url.split_once("://").unwrap_or_default();
        // Neither YAML nor a forge gives these characters a meaning inside quotes.
        let is_plain = address.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@%+~".contains(c));
        if !["https", "http", "ssh", "git", "file"].contains(&scheme) || address.is_empty() || !is_plain {
            return Err("it must begin with a plain URL, such as https://HOST/PATH or ssh://git@HOST/PATH");
        }
        let login = address.split('/').next().and_then(|host| host.rsplit_once('@'));
        if login.is_some_and(|(user, _)| scheme != "ssh" || user.contains(':')) {
            return Err("the job is committed, so its URL must hold no password or token");
        }
        if ![40, 64].contains(&commit.len()) || !commit.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err("it must end in # and a full commit id, which `git ls-remote URL` prints");
        }
        Ok(Self { url: url.into(), commit: commit.to_ascii_lowercase() })
    }
}

impl Job {
    /// With the source and the ledger's name of the job that is there, so that an update keeps them.
    pub fn found_in(root: &Path, forge: Forge) -> Result<Self> {
        let mut job = Self { forge, source: None, refs: SharedRefs::named(LEDGER_REF.into())?, asks_a_registry: false };
        let installed = job.file().read(root)?.unwrap_or_default();
        let lines: Vec<_> = installed.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
        if let (Some(url), Some(commit)) = (value_of(URL_VARIABLE, &lines), value_of(COMMIT_VARIABLE, &lines)) {
            job.source = format!("{url}#{commit}").parse().ok();
        }
        if let Some(refs) = lines.iter().find_map(|line| fetched_refs(line)) {
            job.refs = refs;
        }
        job.asks_a_registry = lines.iter().any(|line| installs_from_a_registry(line));
        Ok(job)
    }

    pub fn file(&self) -> ProjectFile {
        let Source { url, commit } = self.source.clone().unwrap_or_else(|| Source {
            url: self.forge.left_to_settings(URL_VARIABLE),
            commit: self.forge.left_to_settings(COMMIT_VARIABLE),
        });
        // Forced, because a runner may keep its clone from one job to the next.
        let patterns = self.refs.refspecs().map(|refspec| format!("+{}*", refspec.replace(':', "*:")));
        let body = self.forge.template().replace("@REFSPECS@", &text::shell_words(&patterns));
        ProjectFile::whole(self.forge.path().into(), &body.replace("@COMMIT@", &commit).replace("@URL@", &url))
    }

    /// What is left for the user to do.
    pub fn advice(&self) -> String {
        let activation = match self.forge {
            Forge::Github => "Commit the job, and make `verify` a required status check.",
            Forge::Gitlab => {
                "Add `include: {local: .gitlab/git-delta.yml}` to .gitlab-ci.yml, and commit both. The job starts no \
                 pipeline by itself, so the project needs at least one other."
            }
        };
        if self.source.is_some() {
            return activation.into();
        }
        format!(
            "The job fails until it knows where to build {PROGRAM} from: repeat this with `--ci-source URL#COMMIT`, or \
             set the CI variables {URL_VARIABLE} and {COMMIT_VARIABLE}. {activation}"
        )
    }
}

fn value_of<'a>(variable: &str, lines: &[&'a str]) -> Option<&'a str> {
    let value = lines.iter().find_map(|line| line.strip_prefix(variable)?.strip_prefix(':'))?;
    Some(value.trim().trim_matches('"'))
}

fn fetched_refs(line: &str) -> Option<SharedRefs> {
    let (_, arguments) = line.split_once("git fetch ")?;
    let arguments = shlex::split(&arguments.replace('*', ""))?;
    let ledger = arguments.iter().find_map(|word| word.strip_suffix(LEDGER_REF)?.strip_suffix(':'))?;
    SharedRefs::named(ledger.trim_start_matches('+').into()).ok()
}

fn installs_from_a_registry(line: &str) -> bool {
    let names_a_source = ["--git", "--path", "--registry", "--index"].iter().any(|flag| line.contains(flag));
    line.contains("cargo install") && line.contains(PROGRAM) && !names_a_source
}
