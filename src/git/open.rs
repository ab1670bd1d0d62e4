//! Opening a repository with the settings that git reads, and only if git would.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use gix::{open::Options, sec::Trust};

use super::{GixContext, given_settings, plain_git, system_config};
use crate::{
    base::{Error, Result, Token, text},
    os::RealPath,
};

/// The repository that git would use in the current folder.
pub fn discover() -> Result<gix::Repository> {
    let find = |system_config: &Path, trust: Option<Trust>| {
        let upwards = gix::discover::upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() };
        let options = |usual, _| with_our_options(usual, system_config, trust);
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(".", upwards, options);
        found.map(gix::Repository::from).map_err(|error| {
            Error::new(Token::NotARepository, "no usable git repository here")
                .caused_by(error)
                .hint("Run the command inside a git repository, or name one with -C FOLDER.")
        })
    };
    // The clone remembers where the system config is, so it is opened on a guess first.
    let guess = system_config::best_guess();
    let mut repo = find(&guess, None)?;
    let is_own = repo.git_dir_trust() == Trust::Full;
    // safe.directory is about a stranger's repository, and safe.bareRepository about one with no worktree.
    if (!is_own || repo.workdir().is_none()) && !is_named_in_environment(&repo) {
        require_consent(&mut Command::new("git"))?;
    }
    let file = system_config::find(repo.common_dir());
    if file != guess || !is_own {
        repo = find(&file, Some(Trust::Full))?;
    }
    Ok(repo)
}

/// Another git dir, such as a submodule's. Unless git trusts it, gix runs no program that its config names.
pub fn at(git_dir: &Path) -> Result<gix::Repository> {
    let open = |trust| {
        let options = with_our_options(Options::default(), &system_config::best_guess(), trust);
        gix::open_opts(git_dir, options.open_path_as_is(true)).trying(&format!("open {}", git_dir.display()))
    };
    let repo = open(None)?;
    if repo.git_dir_trust() == Trust::Full {
        return Ok(repo);
    }
    let mut git = plain_git(repo.workdir().unwrap_or(repo.git_dir()));
    if is_named_in_environment(&repo) || require_consent(&mut git).is_ok() { open(Some(Trust::Full)) } else { Ok(repo) }
}

fn with_our_options(usual: Options, system_config: &Path, trust: Option<Trust>) -> Options {
    let options = match trust {
        Some(trust) => Options::default_for_level(trust).with_enforced_trust(trust),
        None => usual,
    };
    options
        .system_config_path(system_config)
        .cli_overrides(given_settings::from_environment())
        // A replace ref could disguise a commit.
        .config_overrides(["core.useReplaceRefs=false"])
}

/// Git trusts a git dir that it is given, as a server's hook is.
fn is_named_in_environment(repo: &gix::Repository) -> bool {
    let named = env::var_os("GIT_DIR").and_then(|folder| PathBuf::from(folder).real_path().ok());
    named.is_some() && named == repo.git_dir().real_path().ok()
}

/// Has `git` find the repository by itself. Our other calls name the git dir, which skips git's checks.
fn require_consent(git: &mut Command) -> Result<()> {
    let said = match git.args(["rev-parse", "--git-dir"]).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(cause) => format!("it cannot be run: {cause}"),
    };
    let said = text::one_line(said.trim_start_matches("fatal: "), 600);
    Err(Error::new(Token::NotARepository, format!("git does not use this repository: {said}")).hint(
        "If you trust it, list it in safe.directory. Where safe.bareRepository is the cause, run `git --git-dir \
         FOLDER delta-team …`.",
    ))
}
