//! Changes to the clone's configuration and hooks, which outlast the turn that made them.

use std::collections::BTreeSet;

use super::Warning;
use crate::{
    base::{Entry, Mode, text},
    git::{ConfigScope, Repo, Surroundings},
    parse::credentials,
};

/// Git and its tools write these by themselves in ordinary work, and a delegation pins those of ours that a gate needs.
const ROUTINE_SECTIONS: [&str; 7] = ["branch", "submodule", "lfs", "maintenance", "gui", "rerere", "delta"];

/// The values of any other section may be secrets, and a warning goes into the ledger.
const PLAIN_SECTIONS: [&str; 10] =
    ["user", "author", "committer", "core", "commit", "tag", "gpg", "push", "pull", "remote"];

pub fn changed_settings((before, now): (&Surroundings, &Surroundings)) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for scope in [ConfigScope::Global, ConfigScope::Local, ConfigScope::Worktree] {
        let [old, new] = [before, now].map(|it| it.settings.get(&scope).cloned().unwrap_or_default());
        for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            let [old, new] = [&old, &new].map(|values| values.get(key).map_or(&[][..], Vec::as_slice));
            if old != new && is_watched(scope, key) {
                warnings.push(describe(scope, key, old, new).into());
            }
        }
    }
    warnings
}

fn section(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

fn is_watched(scope: ConfigScope, key: &str) -> bool {
    match scope {
        // It serves other repositories too, so only what changes this one's commits and hooks counts.
        ConfigScope::Global => {
            ["user", "author", "committer", "commit", "hook"].contains(&section(key))
                || key.eq_ignore_ascii_case("core.hooksPath")
        }
        _ => !ROUTINE_SECTIONS.contains(&section(key)) && !key.ends_with(".gh-resolved"),
    }
}

/// A URL may hold a password or a token before its host.
fn may_be_secret(words: &str) -> bool {
    let has_login =
        words.split_once("://").is_some_and(|(scheme, rest)| !scheme.ends_with("ssh") && rest.contains('@'));
    has_login || !credentials::find(words).is_empty()
}

fn describe(scope: ConfigScope, key: &str, old: &[String], new: &[String]) -> String {
    let config = format!("git config --{scope}");
    if may_be_secret(key) {
        return format!("a setting under `{}` changed. `{config} --list` shows them all.", section(key));
    }
    let is_plain =
        |value: &String| PLAIN_SECTIONS.contains(&section(key)) && value.len() < 200 && !may_be_secret(value);
    let what = match new {
        [] => "was removed".into(),
        [value] if is_plain(value) => format!("was set to {}", text::shell_word(value)),
        _ => "changed".into(),
    };
    let word = text::shell_word(key);
    let way_back = match old {
        [] => format!("`{config} --unset-all {word}` undoes that"),
        [value] if is_plain(value) => {
            format!("`{config} --replace-all {word} {}` puts it back", text::shell_word(value))
        }
        _ => format!("Its old value is not shown, since it may be a secret; `{config} --edit` sets it again"),
    };
    format!("the setting {key} {what}. {way_back}.")
}

pub fn changed_hooks(repo: &Repo, (before, now): (&Surroundings, &Surroundings)) -> Vec<Warning> {
    if before.set_up_at != now.set_up_at {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for name in BTreeSet::from_iter(before.hooks.keys().chain(now.hooks.keys())) {
        let path = repo.common_dir().join("hooks").join(name).display().to_string();
        let file = text::shell_word(&path);
        let (old, new) = (before.hooks.get(name), now.hooks.get(name));
        let what = match new {
            _ if old == new => continue,
            None => "was removed",
            Some(_) if old.is_none() => "was added",
            Some(_) => "changed",
        };
        // What stands there now may be a symlink, which must not be written through.
        let way_back = match old {
            None => format!("rm {file}"),
            Some(Entry { mode: Mode::Symlink, id }) => format!("ln -sf \"$(git cat-file blob {id})\" {file}"),
            Some(Entry { mode, id }) => {
                let bit = if *mode == Mode::Executable { "+x" } else { "-x" };
                format!("rm -f {file} && git cat-file blob {id} > {file} && chmod {bit} {file}")
            }
        };
        warnings.push(format!("the {name} hook {what}. `{way_back}` undoes that.").into());
    }
    warnings
}
