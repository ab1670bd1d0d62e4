//! Git's own blame.

use std::path::Path;

use super::Repo;
use crate::base::{Error, IoContext, Oid, Result, Token};

pub struct BlamedLine {
    pub number: usize,
    /// None for a line that is not committed yet.
    pub commit: Option<Oid>,
    pub text: String,
}

impl Repo {
    /// Each of `spans` is a value for git's `-L`.
    pub fn blame(&self, file: &Path, spans: &[String]) -> Result<Vec<BlamedLine>> {
        // Git runs in the worktree's root, and the user may not.
        let file = if self.root().is_ok() { std::path::absolute(file).cannot("find", file)? } else { file.into() };
        let blame = self.git("blame").args(["--porcelain", "--no-textconv"]);
        let output = blame.args(spans.iter().flat_map(|span| ["-L", span])).arg("--").arg(file).output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.lines().last().unwrap_or_default().trim_start_matches("fatal: ");
        match output.status.code() {
            Some(0) => Ok(parse(&output.stdout)),
            // For a malformed -L git prints nothing but its usage.
            Some(129) => Err(Error::usage("-L is not a range of lines").hint("Give one such as 10,20 or 10,+5.")),
            _ => Err(Error::new(Token::InputUnreadable, format!("git cannot blame that: {said}"))
                .hint("Name a tracked file, and lines that it has.")),
        }
    }
}

/// Each line is `COMMIT OLD-NUMBER NUMBER`, perhaps some facts about the commit, then a tab and the text.
fn parse(porcelain: &[u8]) -> Vec<BlamedLine> {
    let mut records = porcelain.split(|byte| *byte == b'\n');
    let line = || {
        let mut header = str::from_utf8(records.next()?).ok()?.split(' ');
        let (commit, number) = (header.next()?.parse::<Oid>().ok()?, header.nth(1)?.parse().ok()?);
        let text = records.find_map(|record| record.strip_prefix(b"\t"))?;
        let commit = Some(commit).filter(|commit| !commit.is_null());
        Some(BlamedLine { number, commit, text: String::from_utf8_lossy(text).into_owned() })
    };
    std::iter::from_fn(line).collect()
}
