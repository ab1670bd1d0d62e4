//! A number to look a change up by: the sum of a hash of each added line, less that of each removed one.
//!
//! A rebase or a squash keeps it, and the balances of consecutive commits add up to that of their
//! span. So every span of a range can be looked up without being diffed. It only finds candidates, and
//! a fingerprint decides.

use std::{
    fmt,
    iter::Sum,
    num::Wrapping,
    ops::{Add, Sub},
    str::FromStr,
};

use sha2::{Digest, Sha256};

use crate::base::{Change, Entry, serde_as_text};

/// The hashes of what a change adds, less those of what it removes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Balance(Wrapping<u64>);

impl Balance {
    /// `lines` are those of each side that is text.
    pub fn of(Change { path, old, new }: &Change, [before, after]: [Option<&[&[u8]]>; 2]) -> Self {
        let hash = |kind: u8, bytes: &[u8]| {
            let digest =
                Sha256::new().chain_update(path.as_bytes()).chain_update([0, kind]).chain_update(bytes).finalize();
            Self(Wrapping(digest[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))))
        };
        let side = |entry: &Option<Entry>, lines: Option<&[&[u8]]>| {
            let Some(Entry { mode, id }) = entry else { return Self::default() };
            let content = match lines {
                Some(lines) => lines.iter().map(|line| hash(b'l', line)).sum(),
                None => hash(b'b', id.as_bytes()),
            };
            hash(b'm', mode.to_string().as_bytes()) + content
        };
        if let (Some(before), Some(after)) = (before, after) {
            let (before, after) = without_common_ends(before, after);
            return side(new, Some(after)) - side(old, Some(before));
        }
        side(new, after) - side(old, before)
    }

    /// Its first two hex digits.
    pub fn bucket(self) -> u8 {
        self.0.0.to_be_bytes()[0]
    }
}

/// What both sides have would only cancel out.
fn without_common_ends<'a, T: PartialEq>(one: &'a [T], other: &'a [T]) -> (&'a [T], &'a [T]) {
    let start = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let (one, other) = (&one[start..], &other[start..]);
    let end = one.iter().rev().zip(other.iter().rev()).take_while(|(one, other)| one == other).count();
    (&one[..one.len() - end], &other[..other.len() - end])
}

impl Add for Balance {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Balance {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Sum for Balance {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Balance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Balance {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(hex, 16).map(|number| Self(Wrapping(number)))
    }
}

serde_as_text!(Balance);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Oid, RepoPath};

    fn balance(before: &[&[u8]], after: &[&[u8]]) -> Balance {
        let file = Some(Entry::file(Oid::Sha1([1; 20])));
        Balance::of(&Change { path: RepoPath::new("a"), old: file, new: file }, [Some(before), Some(after)])
    }

    #[test]
    fn steps_add_up_to_their_span_whatever_surrounds_them() {
        let mut random = fastrand::Rng::with_seed(11);
        let words: [&[u8]; 4] = [b"a\n", b"b\n", b"\n", b"c"];
        for _ in 0..500 {
            let [one, two, three, around] =
                [(); 4].map(|()| Vec::from_iter((0..random.usize(..6)).map(|_| words[random.usize(..4)])));
            assert_eq!(balance(&one, &two) + balance(&two, &three), balance(&one, &three));
            assert_eq!(balance(&[&around[..], &one].concat(), &[&two[..], &around].concat()), balance(&one, &two));
        }
    }

    #[test]
    fn the_stored_definition_does_not_change() {
        // The first eight bytes of the SHA-256 of "a\0lx\n".
        assert_eq!(balance(&[], &[b"x\n"]).to_string(), "ee2e29d712a52402");
    }
}
