use std::{fmt, io, ops::Deref, path::Path};

use serde::Serialize;

use super::{Next, Token};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The one error type: a token that picks the exit code, the cause, and the way out.
#[derive(Debug)]
pub struct Error(Box<Failure>);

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
}

impl Error {
    pub fn new(token: Token, detail: impl Into<String>) -> Self {
        Self(Box::new(Failure { token, detail: detail.into(), next: None, facts: Default::default() }))
    }

    pub fn usage(detail: impl Into<String>) -> Self {
        Self::new(Token::Usage, detail)
    }

    pub fn reworded(mut self, token: Token, detail: impl Into<String>) -> Self {
        (self.0.token, self.0.detail) = (token, detail.into());
        self
    }

    /// Adds each key of `facts` to the JSON, unless it is already there.
    pub fn with_all(self, facts: impl Serialize) -> Self {
        match serde_json::to_value(facts) {
            Ok(serde_json::Value::Object(facts)) => {
                facts.into_iter().fold(self, |error, (key, value)| error.with(&key, value))
            }
            _ => self,
        }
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
            Error::new(Token::IoFailed, format!("cannot {verb} {}: {cause}", path.display())).hint(advice)
        })
    }
}
