//! Reading git's configuration.

use super::Repo;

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

    pub fn switch(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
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
