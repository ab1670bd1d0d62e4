//! Whether git's hooks fire in each worktree, and whether the agent hosts' do.

use std::collections::BTreeMap;

use super::{Check, Topic};
use crate::{
    base::{PROGRAM, Result, text},
    git::Repo,
    ledger::Ledger,
    setup::{
        host::{self, Setup},
        init::probe::{self, Firing},
    },
};

/// Worktrees that share a hooks folder share a line.
pub fn of_git(repo: &Repo, is_on_path: bool, fix: bool) -> Vec<Check> {
    let all = || {
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for site in repo.worktrees().into_iter().chain(repo.root().is_err().then(|| repo.reopen()).transpose()?) {
            by_folder.entry(site.hooks_folder()?).or_default().push(site);
        }
        let checks = by_folder.values().map(|sites| in_sites(sites, is_on_path, fix).map(|check| vec![check]));
        Ok(checks.flat_map(|check| Topic::Hooks.conclude("", check)).collect())
    };
    Topic::Hooks.conclude("There is no worktree.", all())
}

/// There is at least one.
fn in_sites(sites: &[Repo], is_on_path: bool, fix: bool) -> Result<Check> {
    let (topic, first) = (Topic::Hooks, sites[0].root().unwrap_or(sites[0].git_dir()).display().to_string());
    let init = format!("{PROGRAM} -C {} init", text::shell_word(&first));
    let place = match sites.len() - 1 {
        0 => first,
        others => format!("{first} and {}", text::count(others, "more worktree")),
    };
    let is_watched = is_watched(sites)?;
    let (mut firing, mut is_fixed) = (Firing::Proved, false);
    for site in sites {
        let mut found = probe::firing(site, is_on_path)?;
        if fix && !is_watched && found == Firing::Missing {
            probe::install_hooks(site)?;
            (found, is_fixed) = (probe::firing(site, is_on_path)?, true);
        }
        firing = firing.max(found);
    }
    let well = if is_fixed { Topic::fixed } else { Topic::ok };
    Ok(match firing {
        Firing::Proved => well(topic, format!("They fire in {place}: git ran them, and they reached the gates.")),
        Firing::Wired => {
            well(topic, format!("They are set up in {place}, as far as the files tell. They were not run."))
        }
        Firing::Preceded(file) => topic.warning(
            format!("In {file}, other commands come before the gate, and could end the hook early. It was not run."),
            format!("Move the lines between the two {PROGRAM} marks to the top."),
        ),
        Firing::Missing => topic.problem(
            format!("They are missing or outdated in {place}, so a violation can be pushed from there."),
            match is_watched {
                true => {
                    format!("Once its delegation has ended, run `{init}`. Now the write gate would see that change.")
                }
                false => format!("Run `{init}`, or `{PROGRAM} doctor --fix`."),
            },
        ),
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
fn is_watched(sites: &[Repo]) -> Result<bool> {
    let folder = sites[0].hooks_folder()?;
    let is_inside = |site: &&Repo| site.root().is_ok_and(|root| folder.starts_with(root));
    let Some(site) = sites.iter().rfind(is_inside).filter(|site| !folder.starts_with(site.common_dir())) else {
        return Ok(false);
    };
    // The other checks name a ledger that cannot be read.
    Ok(Ledger::open(site).and_then(|ledger| ledger.open_here()).map_or(true, |open| open.is_some()))
}

pub fn of_hosts(repo: &Repo) -> Vec<Check> {
    let check = |setup: &Setup| {
        let (topic, Setup { host, stale, faults, mend, .. }) = (Topic::Hosts, setup);
        if !faults.is_empty() {
            topic.problem(format!("For {host}: {}", faults.join("; ")), format!("Correct that, then run `{mend}`."))
        } else if !stale.is_empty() {
            topic.problem(
                format!("For {host}, these are missing or outdated: {}.", text::list(stale)),
                format!("Run `{mend}`."),
            )
        } else if !setup.has_fired {
            topic.warning(format!("The {host} hooks have never fired in this clone."), host.activation())
        } else {
            topic.ok(format!("The {host} set-up is whole, and its hooks have fired in this clone."))
        }
    };
    let none = format!("None is set up here. `{PROGRAM} init --host HOST` does that.");
    Topic::Hosts.conclude(&none, Ok(host::installed(repo).iter().map(check).collect()))
}
