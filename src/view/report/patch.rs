//! A diff for reading. What a reader could not take in, or should not see, is summarised.

use std::time::{Duration, Instant};

use similar::ChangeTag;

use crate::{
    base::{Change, RepoPath},
    parse::{credentials, line_diff},
    view::words,
};

/// A diff, file by file.
pub struct Patch {
    pub files: Vec<FilePatch>,
    /// What is not shown, and why.
    pub remark: Option<String>,
}

/// One file's part of a diff.
pub struct FilePatch {
    pub path: RepoPath,
    /// `new`, `deleted`, or a change of mode.
    pub label: Option<String>,
    /// Lines added and removed, where they were counted.
    pub counts: Option<(usize, usize)>,
    pub body: Body,
}

/// A file's changed lines, or a sentence in their place.
pub enum Body {
    Hunks(Vec<Vec<Line>>),
    Summary(String),
}

/// A line of a hunk.
pub struct Line {
    pub tag: ChangeTag,
    /// In the old file for a removed line, else in the new.
    pub number: usize,
    pub text: String,
}

impl Patch {
    pub fn unavailable(why: String) -> Self {
        Self { files: Vec::new(), remark: Some(why) }
    }

    pub fn counts(&self) -> (usize, usize) {
        let counts = self.files.iter().filter_map(|file| file.counts);
        counts.fold((0, 0), |(added, removed), file| (added + file.0, removed + file.1))
    }
}

impl FilePatch {
    pub fn summary(Change { path, old, new }: &Change, summary: String) -> Self {
        let label = match (old, new) {
            (None, _) => Some("new".into()),
            (_, None) => Some("deleted".into()),
            (Some(old), Some(new)) => (old.mode != new.mode).then(|| format!("mode {} → {}", old.mode, new.mode)),
        };
        Self { path: path.clone(), label, counts: None, body: Body::Summary(summary) }
    }

    /// A side that does not exist is empty.
    pub fn between(change: &Change, old: &[u8], new: &[u8]) -> Self {
        const MAX_LINES: usize = 600;
        const CONTEXT: usize = 3;
        const TIMEOUT: Duration = Duration::from_millis(100);

        if old.contains(&0) || new.contains(&0) {
            let [old, new] = [old, new].map(|side| words::bytes(side.len() as u64));
            return Self::summary(change, format!("A binary file: {old} before, {new} after."));
        }
        let hunks = line_diff::hunks([old, new], CONTEXT, Some(Instant::now() + TIMEOUT));
        let with = |tag| hunks.iter().flatten().filter(|line| line.tag() == tag).count();
        let (added, removed) = (with(ChangeTag::Insert), with(ChangeTag::Delete));
        let shown = || String::from_iter(hunks.iter().flatten().map(|line| String::from_utf8_lossy(line.value())));
        let has_credential = || !credentials::find(&shown()).is_empty();

        let body = match added + removed {
            0 => Body::Summary("No line differs.".into()),
            many @ MAX_LINES.. => Body::Summary(format!("Too long to show: {many} lines differ.")),
            _ if has_credential() => Body::Summary("Withheld: it holds what looks like a credential.".into()),
            _ => Body::Hunks(hunks.iter().map(|hunk| hunk.iter().map(Line::of).collect()).collect()),
        };
        Self { counts: Some((added, removed)), body, ..Self::summary(change, String::new()) }
    }

    /// About how many bytes it adds to a page.
    pub fn weight(&self) -> usize {
        const MARKUP: usize = 40;
        match &self.body {
            Body::Hunks(hunks) => hunks.iter().flatten().map(|line| line.text.len() + MARKUP).sum(),
            Body::Summary(_) => 0,
        }
    }
}

impl Line {
    fn of(line: &similar::Change<&[u8]>) -> Self {
        const MAX_COLUMNS: usize = 400;
        let mut text = String::from_utf8_lossy(line.value()).trim_end_matches(['\r', '\n']).to_owned();
        if let Some((cut, _)) = text.char_indices().nth(MAX_COLUMNS) {
            text.replace_range(cut.., "…");
        }
        Self { tag: line.tag(), number: line.new_index().or(line.old_index()).unwrap_or_default() + 1, text }
    }
}
