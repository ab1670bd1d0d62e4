//! Whether each CI job in this worktree is the one that this release writes.

use std::path::Path;

use super::{Check, Topic};
use crate::{
    base::{PROGRAM, Result},
    git::Repo,
    setup::{
        ci::{Forge, Job},
        host::Edit,
    },
};

pub fn checks(repo: &Repo) -> Vec<Check> {
    let mut checks = Vec::new();
    for forge in Forge::ALL {
        if let Some(root) = repo.root().ok().filter(|root| root.join(forge.path()).exists()) {
            checks.push(check(root, forge).unwrap_or_else(|error| Topic::Ci.failed(&error)));
        }
    }
    Topic::Ci.conclude(&format!("No job is set up here. `{PROGRAM} init --ci FORGE` does that."), Ok(checks))
}

fn check(root: &Path, forge: Forge) -> Result<Check> {
    let (topic, path, job) = (Topic::Ci, forge.path(), Job::found_in(root, forge)?);
    let edit = job.file().installation(root)?;
    let init = format!("{PROGRAM} init --ci {forge}");
    if job.asks_a_registry {
        let first = if matches!(edit, Edit::Keep) { "Remove the file, then run" } else { "Run" };
        return Ok(topic.problem(
            format!("{path} is outdated: it installs {PROGRAM} from a registry, where that name is not ours."),
            format!("{first} `{init} --ci-source URL#COMMIT`."),
        ));
    }
    Ok(match edit {
        Edit::Write(_) | Edit::Delete => topic.warning(format!("{path} is outdated."), format!("Run `{init}`.")),
        Edit::Keep => topic.ok(format!("{path} has been edited, so it was not compared.")),
        Edit::None if job.source.is_some() => topic.ok(format!("{path} is up to date.")),
        Edit::None => topic.ok(format!("{path} is up to date. The forge's variables must name its source.")),
    })
}
