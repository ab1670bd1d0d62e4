use std::{fmt, str::FromStr};

use sha2::{Digest as _, Sha256};

use super::{serde_as_text, text};

/// The SHA-256 of some raw bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first `digits` hex digits, for keys that must stay short.
    pub fn prefix(&self, digits: usize) -> String {
        let mut hex = text::hex(&self.0[..digits.div_ceil(2).min(self.0.len())]);
        hex.truncate(digits);
        hex
    }
}

impl From<Sha256> for Digest {
    fn from(hasher: Sha256) -> Self {
        Self(hasher.finalize().into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::hex(&self.0))
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        let bytes = text::unhex(hex).and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or("expected a SHA-256 as 64 lower-case hex digits")
    }
}

serde_as_text!(Digest);
