//! The one error type.

use std::{fmt, io, ops::Deref, path::Path};

use serde::Serialize;

use super::{Next, Token};

/// A result whose error is ours, unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The one error type: a token that picks the exit code, the cause, and the way out.
#[derive(Debug)]
pub struct Error(Box<Failure>);

/// What an error holds, and what `--json` prints of it.
#[derive(Debug, Serialize)]
pub struct Failure {
    #[serde(rename = "error")]
    pub token: Token,
    pub detail: String,
    #[serde(skip)]
    pub next: Option<Next>,
    /// Further keys for programs, such as `paths`.
    #[serde(flatten)]
    pub facts: serde_json::Map<String, serde_json::Value>,
    /// What lay behind an unexpected failure. A refusal has none.
    #[serde(skip)]
    cause: Option<anyhow::Error>,
}

impl Error {
    /// The key of the words that the refused command lacked. The command line shows it whole, with them.
    pub const MISSING_FLAGS: &str = "missingFlags";

    pub fn new(token: Token, detail: impl Into<String>) -> Self {
        Self(Box::new(Failure { token, detail: detail.into(), next: None, facts: Default::default(), cause: None }))
    }

    pub fn usage(detail: impl Into<String>) -> Self {
        Self::new(Token::Usage, detail)
    }

    /// Keeps the whole chain of causes, and adds it to the detail.
    pub fn caused_by(mut self, cause: impl Into<anyhow::Error>) -> Self {
        let cause = cause.into();
        self.0.detail = format!("{}: {cause:#}", self.0.detail);
        self.0.cause = Some(cause);
        self
    }

    pub fn reworded(mut self, token: Token, detail: impl Into<String>) -> Self {
        (self.0.token, self.0.detail) = (token, detail.into());
        self
    }

    /// Adds each key of `facts` to the JSON, unless it is already there.
    pub fn with_all(mut self, facts: impl Serialize) -> Self {
        if let Ok(serde_json::Value::Object(facts)) = serde_json::to_value(facts) {
            for (key, value) in facts {
                self = self.with(&key, value);
            }
        }
        self
    }

    /// Takes a key out of the JSON.
    pub fn without(mut self, key: &str) -> Self {
        self.0.facts.shift_remove(key);
        self
    }

    /// Names the next step, unless a more specific one is already named.
    pub fn then(mut self, next: Next) -> Self {
        self.0.next.get_or_insert(next);
        self
    }

    /// Names a way out that is not one of our commands.
    pub fn hint(self, advice: impl Into<String>) -> Self {
        self.then(Next::none(advice))
    }

    /// Names the command that works, where `given` lacked only some flags.
    pub fn with_whole_command(mut self, given: impl Iterator<Item = String>) -> Self {
        let missing = self.0.facts.get(Self::MISSING_FLAGS).and_then(|flags| flags.as_array());
        if let (Some(missing), Some(next)) = (missing, &mut self.0.next) {
            let mut words = Vec::from_iter(given);
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            words.splice(end..end, missing.iter().filter_map(|word| word.as_str()).map(String::from));
            next.command = Some(format!("{} {}", super::PROGRAM, super::text::shell_words(&words)));
        }
        self
    }

    /// Adds a key to the JSON, unless it is already there.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.facts.entry(key).or_insert_with(|| serde_json::to_value(value).unwrap_or_default());
        self
    }
}

impl Deref for Error {
    type Target = Failure;

    fn deref(&self) -> &Failure {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_ref()?.as_ref())
    }
}

/// Turns a failure of the file system into an error that names the file.
pub trait IoContext<T> {
    /// Says what was being done, and to which file.
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let advice = match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "Free some disk space, then repeat the command."
                }
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    "Repeat the command as a user, and outside any sandbox, that has access there."
                }
                _ => "Mend that path, then repeat the command.",
            };
            Error::new(Token::IoFailed, format!("cannot {verb} {}", path.display())).caused_by(cause).hint(advice)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unexpected_failure_keeps_each_cause_and_prints_no_new_key() {
        let read: io::Result<()> = Err(io::ErrorKind::PermissionDenied.into());
        let inner = read.cannot("read", Path::new("index")).expect_err("it failed");
        assert_eq!(inner.detail, "cannot read index: permission denied");
        let cause = std::error::Error::source(&inner).and_then(|cause| cause.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::PermissionDenied));

        let chain = anyhow::anyhow!("bad checksum").context("corrupt pack");
        let error = Error::new(Token::GitFailed, "cannot read a tree").caused_by(chain);
        assert_eq!(
            serde_json::json!(*error),
            serde_json::json!({"error": "git_failed", "detail": "cannot read a tree: corrupt pack: bad checksum"})
        );
    }
}
