//! Fingerprints let a clone that never had some commits recognise their change.
//!
//! They hold ids and digests, never code. `git patch-id` would not do: it covers context lines, so an
//! unrelated edit nearby changes it. Whitespace is content.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::line_diff;
use crate::base::{Change, Digest, Entry, RepoPath};

/// A whole change, file by file in path order.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    pub version: u32,
    pub files: Vec<FileFingerprint>,
}

/// The change to one file.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct FileFingerprint {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// Empty where either side is not text.
    pub hunks: Vec<Hunk>,
}

/// One edit, without the lines around it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Hunk {
    pub removed: Option<Run>,
    pub added: Option<Run>,
    /// How often the added lines stood in the file before.
    pub had: usize,
}

/// Some consecutive lines.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Run {
    pub lines: usize,
    /// A few bits of the first line's digest, to find candidates by.
    pub first: String,
    pub digest: String,
    pub weight: Weight,
    /// The last line ends the file, with no newline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unterminated: bool,
}

/// How much it says to find these lines somewhere else.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weight {
    /// Blank lines and punctuation.
    Trivial,
    /// Only words such as `end` and `return`.
    Common,
    Telling,
}

impl Fingerprint {
    pub const VERSION: u32 = 1;

    pub fn new(files: Vec<FileFingerprint>) -> Self {
        Self { version: Self::VERSION, files }
    }

    /// Whether it only adds lines, all of which were there once more than before `first`, the same change, was made.
    pub fn repeats(&self, first: &Self) -> bool {
        let hunks = |print: &'_ Self| print.files.iter().flat_map(|file| file.hunks.clone()).collect::<Vec<_>>();
        let (again, first) = (hunks(self), hunks(first));
        let mut telling = again.iter().zip(&first).filter(|(again, _)| !again.is_trivial()).peekable();
        telling.peek().is_some() && telling.all(|(again, first)| again.removed.is_none() && again.had > first.had)
    }

    /// Whether both make the same edits, on whatever base.
    pub fn is_same_change(&self, other: &Self) -> bool {
        self.files.len() == other.files.len()
            && self.files.iter().zip(&other.files).all(|(one, other)| one.is_same_change(other))
    }
}

impl FileFingerprint {
    /// `texts` are the two sides, if both are text. A side that does not exist is empty.
    pub fn new(Change { path, old, new }: Change, texts: Option<(&Text<'_>, &Text<'_>)>) -> Self {
        let hunks = texts.map(|(before, after)| before.hunks(after)).unwrap_or_default();
        Self { path, old, new, hunks }
    }

    pub fn is_same_change(&self, other: &Self) -> bool {
        let mode_change = |print: &Self| {
            let (old, new) = (print.old.map(|old| old.mode), print.new.map(|new| new.mode));
            (old != new).then_some((old, new))
        };
        let binary_change = |print: &Self| {
            let (old, new) = (print.old.map(|old| old.id), print.new.map(|new| new.id));
            (print.hunks.is_empty() && old != new).then_some(new)
        };
        let same_hunks = self.hunks.len() == other.hunks.len()
            && self.hunks.iter().zip(&other.hunks).all(|(one, other)| one.is_same_edit(other));
        self.path == other.path
            && mode_change(self) == mode_change(other)
            && binary_change(self) == binary_change(other)
            && same_hunks
    }
}

impl Hunk {
    pub fn is_same_edit(&self, other: &Self) -> bool {
        (&self.removed, &self.added) == (&other.removed, &other.added)
    }

    /// Too slight to tell whose change it is. `true` becoming `false` is not.
    pub fn is_trivial(&self) -> bool {
        match (&self.removed, &self.added) {
            (Some(removed), Some(added)) => removed.weight == Weight::Trivial && added.weight == Weight::Trivial,
            (Some(run), None) | (None, Some(run)) => run.weight < Weight::Telling,
            (None, None) => true,
        }
    }
}

/// A text file, as lines.
pub struct Text<'a> {
    lines: Vec<&'a [u8]>,
    /// Where each line stands, by the `Run::first` that it would give.
    positions: OnceCell<Places>,
    /// For each `Run::first` and length that was asked about, where each digest stands. So like hunks share one search.
    windows: RefCell<HashMap<(String, usize), Places>>,
}

/// Numbers of lines, by a digest.
type Places = HashMap<String, Vec<usize>>;

impl<'a> Text<'a> {
    /// None for what git would call binary.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        if bytes.iter().take(8_000).any(|byte| *byte == 0) {
            return None;
        }
        Some(Self { lines: line_diff::lines(bytes), positions: OnceCell::new(), windows: RefCell::default() })
    }

    pub fn lines(&self) -> &[&'a [u8]] {
        &self.lines
    }

    /// How often `run` stands in this text.
    pub fn count(&self, run: &Run) -> usize {
        self.with_starts(run, <[usize]>::len)
    }

    /// The line at which `run` begins, counted from 0, if it stands in this text just once.
    pub fn only_start(&self, run: &Run) -> Option<usize> {
        self.with_starts(run, |starts| if let [only] = starts { Some(*only) } else { None })
    }

    fn with_starts<T>(&self, run: &Run, read: impl FnOnce(&[usize]) -> T) -> T {
        let mut windows = self.windows.borrow_mut();
        let alike = windows.entry((run.first.clone(), run.lines)).or_insert_with(|| self.windows_like(run));
        read(alike.get(&run.digest).map_or(&[], Vec::as_slice))
    }

    /// The places at which as many lines as `run` has begin as it does.
    fn windows_like(&self, run: &Run) -> Places {
        let positions = self.positions.get_or_init(|| {
            let mut positions = Places::new();
            for (at, line) in self.lines.iter().enumerate() {
                positions.entry(short_digest(line)).or_default().push(at);
            }
            positions
        });
        let mut windows = Places::new();
        for &at in positions.get(&run.first).into_iter().flatten() {
            if let Some(window) = self.lines[at..].get(..run.lines) {
                windows.entry(digest(window)).or_default().push(at);
            }
        }
        windows
    }

    fn hunks(&self, after: &Self) -> Vec<Hunk> {
        let mut hunks = Vec::new();
        let ops = line_diff::edits(&self.lines, &after.lines, None);
        for op in ops.iter().filter(|op| op.tag() != similar::DiffTag::Equal) {
            let (removed, added) = (Run::of(&self.lines[op.old_range()]), Run::of(&after.lines[op.new_range()]));
            let had = added.as_ref().filter(|run| run.weight == Weight::Telling).map_or(0, |run| self.count(run));
            hunks.push(Hunk { removed, added, had });
        }
        hunks
    }
}

impl Weight {
    pub fn of(lines: &[&[u8]]) -> Self {
        const COMMON: [&str; 15] = [
            "end", "fi", "do", "done", "esac", "else", "pass", "return", "break", "continue", "Ok", "None", "nil",
            "true", "false",
        ];
        let words = lines.iter().flat_map(|line| line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()));
        let mut words = words.filter(|word| !word.is_empty()).peekable();
        match words.peek().copied() {
            None => Self::Trivial,
            Some(_) if words.all(|word| COMMON.iter().any(|common| common.as_bytes() == word)) => Self::Common,
            Some(_) => Self::Telling,
        }
    }
}

impl Run {
    fn of(lines: &[&[u8]]) -> Option<Self> {
        Some(Self {
            lines: lines.len(),
            first: short_digest(lines.first()?),
            digest: digest(lines),
            weight: Weight::of(lines),
            unterminated: !lines.last()?.ends_with(b"\n"),
        })
    }
}

/// Whether a line is the file's last, with no newline, depends on what follows it, not on the line.
fn content(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

fn short_digest(line: &[u8]) -> String {
    Digest::of(content(line)).prefix(4)
}

fn digest(lines: &[&[u8]]) -> String {
    let mut hasher = Sha256::new();
    for line in lines {
        hasher.update(content(line));
        hasher.update(b"\n");
    }
    Digest::from(hasher).prefix(32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_hunks_share_one_search_and_each_knows_how_often_its_lines_were_there() {
        let file =
            |state| String::from_iter((0..50).map(|n| format!("state: off\nid: {n}\nstate: {state}\nend: {n}\n")));
        let (old, new) = (file("on"), file("off"));
        let [before, after] = [&old, &new].map(|file| Text::new(file.as_bytes()).expect("it is text"));
        let counts = Vec::from_iter(before.hunks(&after).iter().map(|hunk| hunk.had));
        assert_eq!(counts, [50; 50]);
        assert_eq!(before.windows.borrow().len(), 1);
    }
}
