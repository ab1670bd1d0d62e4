//! Plain values that every layer speaks: ids, names, paths, times and errors.

mod digest;
mod error;
mod names;
mod next;
mod oid;
mod path;
mod snapshot;
pub mod text;
mod time;
mod token;
mod vocabulary;

pub use digest::Digest;
pub use error::{Error, Failure, IoContext, Result};
pub use names::{Artifact, ArtifactPath, DelegationId, FindingId, MemberName, Name, StoryId, Ticket, ViolationId};
pub use next::{Action, CommandLine, Next};
pub use oid::Oid;
pub use path::RepoPath;
pub use snapshot::{Change, Entry, Mode, Snapshot};
pub use time::{Timestamp, parse_duration};
pub use token::Token;
pub use vocabulary::{Access, Decision, Role, Tier, Verdict};

/// The name for hooks, briefs and suggested commands: git-extras also ships a `git-delta`.
pub const PROGRAM: &str = "git-delta-team";

/// The name that makes `git delta` work.
pub const SHORT_PROGRAM: &str = "git-delta";

/// Eight bytes for a new id.
pub fn random() -> Result<[u8; 8]> {
    let bytes = getrandom::u64().map(u64::to_be_bytes);
    bytes.map_err(|cause| Error::new(Token::IoFailed, format!("the system gives no random numbers: {cause}")))
}

/// Stores a type as the string that its `Display` and `FromStr` agree on.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;
