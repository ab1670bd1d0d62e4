//! Reading git's configuration.

use std::time::Duration;

use super::Repo;
use crate::base::{Error, Result, parse_duration};

pub fn invalid_setting(key: &str, why: &str) -> Error {
    Error::usage(format!("the setting {key} is invalid: {why}"))
        .hint(format!("Correct it with `git config {key} VALUE`."))
}

/// Adds what gix would not see by itself, and what we must not honour.
pub(super) fn with_overrides(options: gix::open::Options) -> gix::open::Options {
    // `git -c key=value delta …` reaches us as shell-quoted words in this variable.
    let given = std::env::var("GIT_CONFIG_PARAMETERS").ok().and_then(|words| shlex::split(&words));
    // A replace ref could disguise a commit.
    options.cli_overrides(given.unwrap_or_default()).config_overrides(["core.useReplaceRefs=false"])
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

    /// Whether the value of `key` comes from outside this repository's own configuration.
    pub fn is_set_globally(&self, key: &str) -> bool {
        let config = self.gix.config_snapshot();
        let own = config.plumbing().string_filter(key, &mut |section: &gix::config::file::Metadata| {
            section.source.kind() == gix::config::source::Kind::Repository
        });
        own.is_none() && config.string(key).is_some()
    }
}
