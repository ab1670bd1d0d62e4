use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use super::serde_as_text;
use crate::os;

/// A path as git holds it: bytes, with `/` between components, relative to the worktree's root.
///
/// As text it is itself where that is safe, and otherwise in double quotes with octal escapes, as
/// git prints it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn join(&self, inner: &Self) -> Self {
        Self([&self.0, &b"/"[..], &inner.0].concat())
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.iter().rposition(|byte| *byte == b'/').map(|slash| Self::new(&self.0[..slash]))
    }

    /// Itself, then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Whether it is `folder`, or lies inside it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.ancestors().any(|above| above == *folder)
    }

    pub fn file_name(&self) -> &[u8] {
        self.0.rsplit(|byte| *byte == b'/').next().unwrap_or_default()
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(Self::native(&self.0))
    }

    pub fn native(bytes: &[u8]) -> PathBuf {
        os::path_from_bytes(bytes)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok(plain) = str::from_utf8(&self.0)
            && !plain.starts_with('"')
            && !plain.contains(super::text::is_unsafe)
        {
            return f.write_str(plain);
        }
        f.write_str("\"")?;
        for &byte in &self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => write!(f, "{}", byte as char)?,
                _ => write!(f, "\\{byte:03o}")?,
            }
        }
        f.write_str("\"")
    }
}

impl FromStr for RepoPath {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const MALFORMED: &str = "malformed quoted path";
        let Some(quoted) = text.strip_prefix('"') else { return Ok(Self::new(text)) };
        let mut parts = quoted.strip_suffix('"').ok_or(MALFORMED)?.split('\\');
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            let (octal, rest) = part.split_at_checked(3).ok_or(MALFORMED)?;
            bytes.push(u8::from_str_radix(octal, 8).map_err(|_| MALFORMED)?);
            bytes.extend(rest.bytes());
        }
        Ok(Self(bytes))
    }
}

serde_as_text!(RepoPath);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_as_safe_text() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2_000 {
            let alphabet = b"ab/\"\\0 \n\x1b\xff\xc3\xa9";
            let bytes: Vec<u8> = (0..random.usize(1..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let path = RepoPath::new(bytes);
            let text = path.to_string();
            assert!(!text.contains(char::is_control), "{text:?}");
            assert_eq!(text.parse(), Ok(path));
        }
    }
}
