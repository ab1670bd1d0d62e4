//! Reading git's configuration.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use gix::config::Source;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::{
    base::{Error, Oid, RepoPath, Result, parse_duration},
    os::RealPath,
};

/// One of the files that `git config` writes, by the name of its flag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ConfigScope {
    Global,
    Local,
    Worktree,
}

pub fn invalid_setting(key: &str, why: &str) -> Error {
    Error::usage(format!("the setting {key} is invalid: {why}"))
        .hint(format!("Correct it with `git config {key} VALUE`."))
}

impl Repo {
    pub fn setting(&self, key: &str) -> Option<String> {
        self.gix.config_snapshot().string(key).map(|value| value.to_string())
    }

    /// Every value of a key that may be given several times.
    pub fn settings(&self, key: &str) -> Vec<String> {
        let values = self.gix.config_snapshot().plumbing().strings(key);
        values.into_iter().flatten().map(|value| value.to_string()).collect()
    }

    /// A true-or-false setting. Any other value counts as unset.
    pub fn bool_setting(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    /// Like `bool_setting`, but a value that is neither true nor false is an error.
    pub fn checked_bool_setting(&self, key: &str) -> Result<Option<bool>> {
        match (self.bool_setting(key), self.setting(key)) {
            (None, Some(_)) => Err(invalid_setting(key, "expected true or false")),
            (switch, _) => Ok(switch),
        }
    }

    /// A setting that is a duration, such as `30m`.
    pub fn duration_setting(&self, key: &str) -> Result<Option<Duration>> {
        let Some(text) = self.setting(key) else { return Ok(None) };
        parse_duration(&text).map(Some).map_err(|why| invalid_setting(key, &why))
    }

    /// Sets a key in this clone's own configuration, or removes it.
    pub fn configure(&self, key: &str, value: Option<&str>) -> Result<()> {
        let config = self.git("config").arg("--local");
        match value {
            Some(value) => config.args(["--replace-all", "--", key, value]).run().map(drop),
            // Git's status is 5 where the key is not set.
            None => config.args(["--unset-all", "--", key]).output().map(drop),
        }
    }

    /// Every key that those files set, with its values. What only this process was given is left out.
    pub(super) fn settings_by_scope(&self) -> BTreeMap<ConfigScope, BTreeMap<String, Vec<String>>> {
        let (config, mut all) = (self.gix.config_snapshot(), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        for section in config.plumbing().sections() {
            let scope = match section.meta().source {
                Source::Git | Source::User => ConfigScope::Global,
                Source::Local => ConfigScope::Local,
                Source::Worktree => ConfigScope::Worktree,
                _ => continue,
            };
            let header = section.header();
            let subsection = header.subsection_name().map(|name| format!(".{name}")).unwrap_or_default();
            let prefix = header.name().to_string().to_lowercase() + &subsection;
            for name in std::collections::BTreeSet::from_iter(section.value_names()) {
                let values = section.values(&name).into_iter().map(|value| value.to_string());
                all.entry(scope).or_default().entry(format!("{prefix}.{name}")).or_default().extend(values);
            }
        }
        all
    }

    /// The names of the hooks that the settings define, as git has allowed since 2.54.
    pub(super) fn configured_hooks(&self) -> Vec<String> {
        let config = self.gix.config_snapshot();
        let sections = config.plumbing().sections_by_name("hook").into_iter().flatten();
        let hooks = sections.filter(|section| section.contains_value_name("event"));
        hooks.filter_map(|section| Some(section.header().subsection_name()?.to_string())).collect()
    }

    /// The file that the value of `key` comes from. None if it comes from the environment.
    pub fn file_that_sets(&self, key: &str) -> Option<PathBuf> {
        let (config, (section, name)) = (self.gix.config_snapshot(), key.split_once('.')?);
        let last = config.plumbing().sections_by_name(section)?.filter(|it| it.contains_value_name(name)).last()?;
        last.meta().path.as_ref()?.real_path().ok()
    }

    /// The paths that the `.gitmodules` of `tree` lists.
    pub fn submodule_paths(&self, tree: Oid) -> Result<Vec<RepoPath>> {
        let bytes = self.read(tree, ".gitmodules")?.unwrap_or_default();
        let Ok(file) = gix::config::File::try_from(gix::bstr::BStr::new(&bytes)) else { return Ok(Vec::new()) };
        let paths = file.sections().filter_map(|section| section.value("path"));
        Ok(paths.map(|path| RepoPath::new(path.strip_suffix(b"/").unwrap_or(&path))).collect())
    }

    /// Whether the value of `key` comes from outside this repository's own configuration.
    pub fn is_set_globally(&self, key: &str) -> bool {
        let config = self.gix.config_snapshot();
        let own = config.plumbing().string_filter(key, &mut |section: &gix::config::file::Metadata| {
            section.source.kind() == gix::config::source::Kind::Repository
        });
        own.is_none() && config.string(key).is_some()
    }
}
