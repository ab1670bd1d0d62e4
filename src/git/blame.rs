//! Git's own blame.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Output,
};

use super::Repo;
use crate::base::{Error, IoContext, Oid, Result, Token};

pub struct BlamedLine {
    pub number: usize,
    /// None for a line that is not committed yet.
    pub commit: Option<Oid>,
    pub text: String,
}

/// `COMMIT OLD-NUMBER NUMBER [COUNT]`, which stands before the facts about some lines.
struct Heading {
    commit: Option<Oid>,
    number: usize,
    count: usize,
}

impl Heading {
    fn parse(record: &[u8]) -> Option<Self> {
        let mut words = str::from_utf8(record).ok()?.split(' ');
        let commit = Some(words.next()?.parse::<Oid>().ok()?).filter(|commit| !commit.is_null());
        Some(Self { commit, number: words.nth(1)?.parse().ok()?, count: words.next().map_or(Ok(1), str::parse).ok()? })
    }

    fn line(&self, offset: usize, text: &[u8]) -> BlamedLine {
        BlamedLine { number: self.number + offset, commit: self.commit, text: String::from_utf8_lossy(text).into() }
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
            self.git("blame").args([format, "--no-textconv"]).args(spans).arg("--").arg(&file)
        };
        let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
        // The incremental format has no text, and only git knows what its filters make of a changed file.
        let Some(content) = self.as_committed(&file) else {
            let porcelain = succeeded(blame("--porcelain").output()?)?;
            let mut records = porcelain.split(|byte| *byte == b'\n');
            while let Some(heading) = records.next().and_then(Heading::parse) {
                lines.extend(records.find_map(|record| record.strip_prefix(b"\t")).map(|text| heading.line(0, text)));
                seen.extend(heading.commit);
            }
            let mut commits = Vec::from_iter(seen);
            commits.sort_by_cached_key(|commit| Reverse(self.header(*commit).map(|header| header.seconds).ok()));
            commits.into_iter().for_each(found);
            return Ok(lines);
        };
        let texts = Vec::from_iter(content.split(|byte| *byte == b'\n'));
        succeeded(blame("--incremental").each_line(|record| {
            let Some(heading) = Heading::parse(record) else { return };
            let own = texts.iter().skip(heading.number.saturating_sub(1)).take(heading.count);
            lines.extend(own.enumerate().map(|(offset, text)| heading.line(offset, text)));
            heading.commit.filter(|commit| seen.insert(*commit)).into_iter().for_each(&mut found);
        })?)?;
        lines.sort_by_key(|line| line.number);
        Ok(lines)
    }

    /// The file's bytes, if they are just those that HEAD has.
    fn as_committed(&self, file: &Path) -> Option<Vec<u8>> {
        let file: PathBuf = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
        let names = file.strip_prefix(self.root().ok()?).ok()?.iter().map(|name| name.as_encoded_bytes());
        let committed = self.entry(self.tree_of(self.head().ok()?).ok()?, Vec::from_iter(names).join(&b'/')).ok()??;
        let bytes = file.symlink_metadata().ok()?.is_file().then(|| fs::read(&file).ok())??;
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
