//! Whether git's hooks fire in each worktree, and whether the agent hosts' do.

use std::collections::BTreeMap;

use super::{Check, Topic};
use crate::{
    base::{PROGRAM, Result, text},
    git::Repo,
    ledger::Ledger,
    setup::{
        host::{self, Setup},
        init::probe::{self, Firing, Probe},
    },
};

/// Worktrees that share a hooks folder share a line.
pub fn of_git(repo: &Repo, is_on_path: bool, fix: bool) -> Vec<Check> {
    Topic::Hooks.conclude("There is no worktree.", by_hooks_folder(repo, is_on_path, fix))
}

fn by_hooks_folder(repo: &Repo, is_on_path: bool, fix: bool) -> Result<Vec<Check>> {
    let mut worktrees = repo.worktrees();
    if repo.root().is_err() {
        worktrees.push(repo.reopen()?);
    }
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for worktree in worktrees {
        by_folder.entry(worktree.hooks_folder()?).or_default().push(worktree);
    }
    let check = |worktrees: &Vec<Repo>| {
        in_worktrees(worktrees, is_on_path, fix).unwrap_or_else(|error| Topic::Hooks.failed(&error))
    };
    Ok(by_folder.values().map(check).collect())
}

/// There is at least one.
fn in_worktrees(worktrees: &[Repo], is_on_path: bool, fix: bool) -> Result<Check> {
    let (topic, first) = (Topic::Hooks, worktrees[0].root().unwrap_or(worktrees[0].git_dir()).display().to_string());
    let init = format!("{PROGRAM} -C {} init", text::shell_word(&first));
    let place = match worktrees.len() - 1 {
        0 => first,
        others => format!("{first} and {}", text::count(others, "more worktree")),
    };
    let is_watched = is_watched(worktrees)?;
    let (mut probe, mut firing, mut is_fixed) = (Probe::new(is_on_path), Firing::Proved, false);
    for worktree in worktrees {
        let mut found = probe.firing(worktree)?;
        if fix && !is_watched && found == Firing::Missing {
            probe::install_hooks(worktree)?;
            (found, is_fixed) = (probe.firing(worktree)?, true);
        }
        firing = firing.max(found);
    }
    let passed = if is_fixed { Topic::fixed } else { Topic::ok };
    Ok(match firing {
        Firing::Proved => passed(topic, format!("They fire in {place}: git ran them, and they reached the gates.")),
        Firing::Wired => {
            passed(topic, format!("They are set up in {place}, as far as the files tell. They were not run."))
        }
        Firing::Preceded(file) => topic.warning(
            format!("In {file}, other commands come before the gate, and could end the hook early. It was not run."),
            format!("Move the lines between the two {PROGRAM} marks to the top."),
        ),
        Firing::Missing => {
            let advice = if is_watched {
                format!("Once its delegation has ended, run `{init}`. Now the write gate would see that change.")
            } else {
                format!("Run `{init}`, or `{PROGRAM} doctor --fix`.")
            };
            topic.problem(
                format!("They are missing or outdated in {place}, so a violation can be pushed from there."),
                advice,
            )
        }
        Firing::Manual => topic.problem(
            format!("They are missing in {place}, where lefthook or your global git config keeps the hooks."),
            format!("Add the lines that `{init}` prints."),
        ),
        Firing::Dead(why) => {
            topic.problem(format!("They do not fire in {place}: {why}."), "Mend that, then repeat the command.")
        }
    })
}

/// Whether their hooks folder lies among the files of an open delegation.
fn is_watched(worktrees: &[Repo]) -> Result<bool> {
    let folder = worktrees[0].hooks_folder()?;
    let is_inside = |worktree: &&Repo| worktree.root().is_ok_and(|root| folder.starts_with(root));
    let Some(worktree) =
        worktrees.iter().rfind(is_inside).filter(|worktree| !folder.starts_with(worktree.common_dir()))
    else {
        return Ok(false);
    };
    // The other checks name a ledger that cannot be read.
    Ok(Ledger::open(worktree).and_then(|ledger| ledger.open_here()).map_or(true, |open| open.is_some()))
}

pub fn of_hosts(repo: &Repo) -> Vec<Check> {
    let check = |setup: &Setup| {
        let (topic, Setup { host, stale, faults, init_command, .. }) = (Topic::Hosts, setup);
        if !faults.is_empty() {
            let detail = format!("For {host}: {}", faults.join("; "));
            topic.problem(detail, format!("Correct that, then run `{init_command}`."))
        } else if !stale.is_empty() {
            let detail = format!("For {host}, these are missing or outdated: {}.", text::list(stale));
            topic.problem(detail, format!("Run `{init_command}`."))
        } else if !setup.has_fired {
            topic.warning(format!("The {host} hooks have never fired in this clone."), host.activation())
        } else {
            topic.ok(format!("The {host} set-up is whole, and its hooks have fired in this clone."))
        }
    };
    let none = format!("None is set up here. `{PROGRAM} init --host HOST` does that.");
    Topic::Hosts.conclude(&none, Ok(host::installed(repo).iter().map(check).collect()))
}
