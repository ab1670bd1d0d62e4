//! Ids and names. Each is checked once, where it is parsed.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{Digest, Role, serde_as_text, text};

/// A string that `$check` has accepted and put in its normal form.
macro_rules! checked_text {
    ($(#[$doc:meta])* $type:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
        pub struct $type(String);

        impl FromStr for $type {
            type Err = String;

            fn from_str(given: &str) -> Result<Self, String> {
                $check(given).map(Self)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        serde_as_text!($type);
    };
}

checked_text!(
    /// A session, model, host or role instance, as somebody stated it.
    Name,
    short_line
);
checked_text!(
    /// Any short name that people use for a piece of work.
    StoryId,
    short_line
);
checked_text!(
    /// Sixteen random hex digits.
    DelegationId,
    |given: &str| {
        let id = given.trim().to_lowercase();
        let id = id.strip_prefix("delta-").unwrap_or(&id);
        let expected = "a delegation id is 16 hex digits; `status --all` lists them";
        is_hex(id, 16).then(|| id.to_owned()).ok_or(expected.to_owned())
    }
);
checked_text!(
    /// What a child must copy: the start of its delegation's id, and eight digits that check the whole.
    Ticket,
    |given: &str| {
        let ticket = given.trim().to_lowercase();
        let is_ticket = ticket.split_once('-').is_some_and(|(start, check)| is_hex(start, ID_START) && is_hex(check, 8));
        is_ticket.then_some(ticket).ok_or("a ticket looks like 3fa85f-64c1d2e7".to_owned())
    }
);
checked_text!(
    /// `<delegation id>-v<n>`
    ViolationId,
    |given: &str| {
        let id = given.trim().to_lowercase();
        let is_id = id.split_once("-v").is_some_and(|(delegation, n)| is_hex(delegation, 16) && n.parse::<u32>().is_ok());
        is_id.then_some(id).ok_or("a violation id looks like 3fa85f64c1d2e7b9-v1".to_owned())
    }
);
checked_text!(
    /// A file's place in a delegation's folder. Whoever wrote the ledger, it cannot lead outside.
    ArtifactPath,
    |given: &str| {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        given.split('/').all(is_plain).then(|| given.to_owned()).ok_or("not a plain relative path".to_owned())
    }
);

checked_text!(
    /// A crew member's name.
    MemberName,
    |given: &str| {
        let is_name = (1..=40).contains(&given.len()) && given.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        is_name.then(|| given.to_owned()).ok_or("a member's name is 1 to 40 of a-z, 0-9 and -".to_owned())
    }
);

const ID_START: usize = 6;

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn short_line(given: &str) -> Result<String, String> {
    const MAX_BYTES: usize = 200;
    match given.trim() {
        "" => Err("it is empty".into()),
        name if name.len() > MAX_BYTES => Err(format!("it has {} bytes, and the limit is {MAX_BYTES}", name.len())),
        name if name.contains(text::is_unsafe) => Err("it must be one line, with no control characters".into()),
        name => Ok(name.into()),
    }
}

impl Name {
    /// As a model: whichever the supervisor runs on.
    pub fn is_inherit(&self) -> bool {
        self.0 == "inherit"
    }

    /// As a model: the word by which Claude Code's spawn tool knows it.
    pub fn family(&self) -> Option<&str> {
        self.0
            .split(|c: char| !c.is_ascii_alphabetic())
            .find(|word| ["haiku", "sonnet", "opus", "fable"].contains(word))
    }

    /// Whether the model that a host reports is the one that was asked for by this name.
    pub fn is_met_by(&self, reported: &Self) -> bool {
        self == reported || self.is_inherit() || reported.family() == Some(&self.0)
    }

    /// `<self>#<attempt>`
    pub fn attempt(&self, attempt: u32) -> String {
        format!("{self}#{attempt}")
    }
}

impl StoryId {
    fn folded(&self) -> String {
        // Upper case first, so that letters with two lower-case forms end as one.
        self.0.nfkc().collect::<String>().to_uppercase().to_lowercase().nfkc().collect()
    }

    /// ASCII letters, digits and hyphens only, so it is safe in a path and in a ref.
    pub fn slug(&self) -> String {
        let folded = self.folded();
        let words: Vec<_> =
            folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        match words.join("-") {
            slug if slug.is_empty() => "story".into(),
            slug => slug[..slug.len().min(32)].trim_end_matches('-').into(),
        }
    }

    /// The same for two names that differ only in case or in Unicode form.
    pub fn key(&self) -> String {
        format!("{}-{}", self.slug(), Digest::of(self.folded()).prefix(12))
    }
}

impl DelegationId {
    pub fn from_random(bytes: [u8; 8]) -> Self {
        Self(text::hex(&bytes))
    }

    pub fn start(&self) -> &str {
        &self.0[..ID_START]
    }

    pub fn run_id(&self) -> String {
        format!("delta-{self}")
    }

    pub fn ticket(&self, turn: u32) -> Ticket {
        Ticket(format!("{}-{}", self.start(), Digest::of(format!("{self} {turn}")).prefix(8)))
    }

    pub fn violation(&self, n: usize) -> ViolationId {
        ViolationId(format!("{self}-v{n}"))
    }

    pub fn instance(&self, role: Role) -> Name {
        Name(format!("{role}-{}", self.start()))
    }
}

impl Ticket {
    pub fn id_start(&self) -> &str {
        &self.0[..ID_START]
    }
}

impl ViolationId {
    pub fn delegation(&self) -> DelegationId {
        DelegationId(self.0[..16].into())
    }
}

impl ArtifactPath {
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

/// A file in the ledger.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub path: ArtifactPath,
    pub sha256: Digest,
}

impl Artifact {
    /// `path` is made by this program, never taken from a user.
    pub fn new(path: impl Into<String>, bytes: &[u8]) -> Self {
        Self { path: ArtifactPath(path.into()), sha256: Digest::of(bytes) }
    }
}

/// `F-3`. The tool counts findings across the run, since every reviewer starts at one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct FindingId(pub usize);

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("F-{}", self.0))
    }
}

impl FromStr for FindingId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_prefix(['F', 'f']).map(|rest| rest.trim_start_matches(['-', '‑', '–']));
        number.and_then(|number| number.parse().ok()).map(Self).ok_or("a finding's id looks like F-3")
    }
}

serde_as_text!(FindingId);

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> String {
        name.parse::<StoryId>().expect("a valid name").key()
    }

    #[test]
    fn case_and_unicode_form_do_not_make_another_story() {
        assert_eq!(key("US-7"), key(" us-7 "));
        assert_eq!(key("Caf\u{e9}"), key("CAFE\u{301}"));
        assert_eq!(key("ΟΔΟΣ"), key("οδοσ"));
        assert_ne!(key("PROJ/12"), key("PROJ-12"));
        assert_ne!(key("修复登录"), key("修复注册"));
    }

    #[test]
    fn an_artifact_path_cannot_leave_its_folder() {
        for path in ["../x", "/etc/passwd", "a/../b", "a//b", ".git/config", "a\\b", ""] {
            assert!(path.parse::<ArtifactPath>().is_err(), "{path}");
        }
    }
}
