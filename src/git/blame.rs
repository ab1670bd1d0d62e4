//! Git's own blame.

use std::{cmp::Reverse, collections::BTreeSet, ffi::OsStr, fs, path::Path, process::Output};

use super::Repo;
use crate::{
    base::{Error, IoContext, Oid, RepoPath, Result, Token},
    os::RealPath,
};

/// A line of a file, and the commit that last changed it.
pub struct BlamedLine {
    pub number: usize,
    /// Its number in the commit that wrote it.
    pub old_number: usize,
    /// None for a line that is not committed yet.
    pub commit: Option<Oid>,
    pub text: String,
}

/// `COMMIT OLD-NUMBER NUMBER [COUNT]`, which stands before the facts about some lines.
struct Heading {
    commit: Option<Oid>,
    old_number: usize,
    number: usize,
    count: usize,
}

impl Heading {
    fn parse(record: &[u8]) -> Option<Self> {
        let mut words = str::from_utf8(record).ok()?.split(' ');
        let commit: Oid = words.next()?.parse().ok()?;
        let (old_number, number) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let count = words.next().unwrap_or("1").parse().ok()?;
        Some(Self { commit: (!commit.is_null()).then_some(commit), old_number, number, count })
    }

    fn line(&self, offset: usize, text: &[u8]) -> BlamedLine {
        BlamedLine {
            number: self.number + offset,
            old_number: self.old_number + offset,
            commit: self.commit,
            text: String::from_utf8_lossy(text).into(),
        }
    }
}

impl Repo {
    /// Each of `spans` is a value for git's `-L`. `found` gets each commit once, newest first, and where it can be
    /// done, while git is still looking for the older ones.
    pub fn blame(&self, file: &Path, spans: &[String], mut found: impl FnMut(Oid)) -> Result<Vec<BlamedLine>> {
        // Git runs in the worktree's root, and the user may not.
        let file = if self.root().is_ok() { std::path::absolute(file).cannot("find", file)? } else { file.into() };
        let blame = |format: &str| {
            let spans = spans.iter().flat_map(|span| ["-L", span]);
            // blame.ignoreRevsFile would give a line the review of a commit that wrote other text.
            self.git("blame").args([format, "--no-textconv", "--no-ignore-revs-file"]).args(spans).arg("--").arg(&file)
        };
        let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
        // The incremental format has no text, and only git knows what its filters make of a changed file.
        let Some(content) = self.as_committed(&file) else {
            let porcelain = succeeded(blame("--porcelain").output()?)?;
            let mut records = porcelain.split(|byte| *byte == b'\n');
            while let Some(heading) = records.next().and_then(Heading::parse) {
                if let Some(text) = records.find_map(|record| record.strip_prefix(b"\t")) {
                    lines.push(heading.line(0, text));
                }
                seen.extend(heading.commit);
            }
            let mut commits = Vec::from_iter(seen);
            commits.sort_by_cached_key(|commit| Reverse(self.header(*commit).map(|header| header.seconds).ok()));
            commits.into_iter().for_each(found);
            return Ok(lines);
        };
        let texts = Vec::from_iter(content.split(|byte| *byte == b'\n'));
        let output = blame("--incremental").each_line(|record| {
            let Some(heading) = Heading::parse(record) else { return };
            for (offset, text) in texts.iter().skip(heading.number.saturating_sub(1)).take(heading.count).enumerate() {
                lines.push(heading.line(offset, text));
            }
            if let Some(commit) = heading.commit
                && seen.insert(commit)
            {
                found(commit);
            }
        })?;
        succeeded(output)?;
        lines.sort_by_key(|line| line.number);
        Ok(lines)
    }

    /// What the repository calls a file that the user has named.
    pub fn path_of(&self, file: &Path) -> Option<RepoPath> {
        let file = std::path::absolute(file).ok()?;
        let file = file.parent()?.real_path().ok()?.join(file.file_name()?);
        let relative = file.strip_prefix(self.root().ok()?).ok()?;
        Some(RepoPath::new(Vec::from_iter(relative.iter().map(OsStr::as_encoded_bytes)).join(&b'/')))
    }

    /// The file's bytes, if they are just those that HEAD has.
    fn as_committed(&self, file: &Path) -> Option<Vec<u8>> {
        if !file.symlink_metadata().ok()?.is_file() {
            return None;
        }
        let head_tree = self.tree_of(self.head().ok()?).ok()?;
        let committed = self.entry(head_tree, self.path_of(file)?.as_bytes()).ok()??;
        let bytes = fs::read(file).ok()?;
        (self.hash_blob(&bytes).ok()? == committed.id).then_some(bytes)
    }
}

fn succeeded(output: Output) -> Result<Vec<u8>> {
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().last().unwrap_or_default().trim_start_matches("fatal: ");
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        // For a malformed -L git prints nothing but its usage.
        Some(129) => Err(Error::usage("-L is not a range of lines").hint("Give one such as 10,20 or 10,+5.")),
        _ => Err(Error::new(Token::InputUnreadable, format!("git cannot blame that: {said}"))
            .hint("Name a tracked file, and lines that it has.")),
    }
}
