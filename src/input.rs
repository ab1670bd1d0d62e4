//! Files and texts that a user names on the command line.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::de::DeserializeOwned;

use crate::{
    base::{Error, Result, Token},
    git::Repo,
    os::RealPath,
    parse::{self, MAX_ARTIFACT_BYTES, MAX_REPORT_BYTES, credentials, data},
};

/// Reads at most `limit` bytes. `-` is standard input.
pub fn read(path: &Path, limit: u64, token: Token) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = match path.to_str() {
        Some("-") => io::stdin().take(limit + 1).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)),
    };
    match outcome {
        Err(cause) => Err(Error::new(token, format!("cannot read {}: {cause}", path.display()))
            .hint("Check the path, then repeat the command.")),
        Ok(size) if size as u64 > limit => {
            Err(Error::new(token, format!("{} is larger than the limit of {} MiB", path.display(), limit >> 20))
                .hint("Shorten it, then repeat the command."))
        }
        Ok(_) => Ok(bytes),
    }
}

/// `path` with the symlinks above it resolved, whether or not it exists.
pub fn located(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let mut folders = path.ancestors().skip(1);
    let real = folders.find_map(|above| Some(above.real_path().ok()?.join(path.strip_prefix(above).ok()?)));
    real.unwrap_or(path)
}

/// Where `file` is in the worktree, if it is.
pub fn inside(repo: &Repo, file: &Path) -> Option<String> {
    Some(located(file).strip_prefix(repo.root().ok()?).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// A file of the supervisor's that is stored and handed to a child.
pub fn handed_in(file: &Path, token: Token) -> Result<Vec<u8>> {
    let bytes = read(file, MAX_ARTIFACT_BYTES, token)?;
    let text = parse::decode(&bytes);
    if text.trim().is_empty() {
        return Err(
            Error::new(token, format!("{} is empty", file.display())).hint("Write it, then repeat the command.")
        );
    }
    screen(file.display(), &text).map(|()| bytes)
}

/// Refuses text that is bound for the ledger and holds an evident credential.
pub fn screen(name: impl std::fmt::Display, text: &str) -> Result<()> {
    let findings = credentials::find(text);
    if findings.is_empty() {
        return Ok(());
    }
    let detail = parse::fault_list(findings.iter().map(|finding| finding.fault().in_file(&name)));
    Err(Error::new(Token::CredentialDetected, detail).hint("Take it out and repeat the command."))
}

/// Why somebody decided something.
#[derive(Clone)]
pub struct Reason(String);

impl Reason {
    pub fn screened(&self) -> Result<String> {
        screen("--reason", &self.0).map(|()| self.0.clone())
    }
}

impl FromStr for Reason {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MAX_BYTES: usize = 4_096;
        match text.trim() {
            "" => Err("it is empty".into()),
            text if text.len() > MAX_BYTES => Err(format!("it has {} bytes, and the limit is {MAX_BYTES}", text.len())),
            text => Ok(Self(text.into())),
        }
    }
}

/// Reads a JSON or YAML file, and refuses it with `token`, its path and the place.
pub fn read_data<T: DeserializeOwned>(path: &Path, token: Token) -> Result<(T, Vec<u8>)> {
    let bytes = read(path, MAX_REPORT_BYTES, token)?;
    Ok((data::parse(&bytes).map_err(|fault| invalid(token, fault.in_file(path.display())))?, bytes))
}

pub fn invalid(token: Token, detail: String) -> Error {
    Error::new(token, detail).hint("Correct the file, then repeat the command. Nothing was recorded.")
}
