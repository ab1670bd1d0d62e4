//! Adding our lines to one hook file, and taking them out again.
//!
//! A shell script gets them in place, so that its `$0` stays what it was. Any other hook is renamed
//! and run by a wrapper.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use crate::{
    base::{IoContext, Result},
    os,
};

const BEGIN: &str = "# >>> git-delta-team >>>\n";
const END: &str = "# <<< git-delta-team <<<\n";
const WRAPPER: &str = include_str!("../../../hooks/wrapper.sh");
const CHAIN: &str = include_str!("../../../hooks/chain.sh");
/// The suffix that `CHAIN` runs.
const DISPLACED: &str = ".before-delta";

/// The file that holds our lines for one hook.
pub struct Script {
    pub path: PathBuf,
    /// A manager runs it with `sh`, so it needs no first line and no execute bit.
    pub is_sourced: bool,
}

impl Script {
    /// With LF, which is all that a shell can run. `core.autocrlf` gives a tracked script CRLF.
    fn text(&self) -> Option<String> {
        Some(fs::read_to_string(&self.path).ok()?.replace("\r\n", "\n"))
    }

    fn displaced(&self) -> PathBuf {
        let mut path = self.path.clone();
        path.as_mut_os_string().push(DISPLACED);
        path
    }

    pub fn is_installed(&self) -> bool {
        self.text().is_some_and(|text| split(&text).is_some()) && (self.is_sourced || os::is_executable(&self.path))
    }

    /// Whether no command comes before our lines.
    pub fn is_first(&self) -> bool {
        let is_idle = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        self.text().is_some_and(|text| split(&text).is_some_and(|(before, _)| before.lines().all(is_idle)))
    }

    /// Whether a POSIX shell runs the script `text`.
    pub fn is_shell(&self, text: &str) -> bool {
        self.insertion_point(text).is_some()
    }

    /// Returns whether anything changed.
    pub fn install(&self, lines: &str, is_dry: bool) -> Result<bool> {
        let text = self.text();
        let is_live = !self.path.is_symlink() && (self.is_sourced || os::is_executable(&self.path));
        let wanted = match text.as_deref().filter(|_| is_live) {
            Some(text) if let Some((before, after)) = split(text) => [before, lines, after].concat(),
            Some(text) if let Some(at) = self.insertion_point(text) => [&text[..at], lines, &text[at..]].concat(),
            _ if self.path.symlink_metadata().is_err() && self.displaced().symlink_metadata().is_err() => {
                [WRAPPER, lines].concat()
            }
            _ => {
                if !is_dry {
                    self.displace()?;
                }
                [WRAPPER, lines, CHAIN].concat()
            }
        };
        let is_new = !is_live || !fs::read(&self.path).is_ok_and(|bytes| bytes == wanted.as_bytes());
        if is_new && !is_dry {
            write(&self.path, &wanted, EXECUTABLE).cannot("write", &self.path)?;
        }
        Ok(is_new)
    }

    fn displace(&self) -> Result<()> {
        let to = self.displaced();
        match (self.path.symlink_metadata().is_ok(), to.symlink_metadata().is_ok()) {
            (true, true) => Err(std::io::Error::other(format!("{} is in the way", to.display()))),
            (true, false) => os::rename(&self.path, to),
            (false, _) => Ok(()),
        }
        .cannot("rename", &self.path)
    }

    /// Where our lines go in a script that a POSIX shell runs.
    fn insertion_point(&self, text: &str) -> Option<usize> {
        let Some(interpreter) = text.strip_prefix("#!") else { return self.is_sourced.then_some(0) };
        let (line, _) = interpreter.split_once('\n')?;
        let is_shell = line.split([' ', '/']).any(|word| ["sh", "bash", "dash", "ksh", "zsh"].contains(&word));
        (is_shell || self.is_sourced).then_some(line.len() + "#!\n".len())
    }

    pub fn uninstall(&self, is_dry: bool) -> Result<bool> {
        let Some(rest) = self.text().and_then(|text| split(&text).map(|(before, after)| [before, after].concat()))
        else {
            return Ok(false);
        };
        match rest.strip_prefix(WRAPPER) {
            _ if is_dry => Ok(()),
            Some(CHAIN) if self.displaced().symlink_metadata().is_ok() => os::rename(self.displaced(), &self.path),
            Some("" | CHAIN) => fs::remove_file(&self.path),
            _ => write(&self.path, &rest, EXECUTABLE),
        }
        .cannot("restore", &self.path)?;
        Ok(true)
    }
}

/// What stands before and after our lines.
fn split(text: &str) -> Option<(&str, &str)> {
    let (before, rest) = text.split_once(BEGIN)?;
    Some((before, rest.split_once(END)?.1))
}

const EXECUTABLE: u32 = 0o755;
pub const PLAIN: u32 = 0o644;

/// Replaces the file in one step, keeping its mode. A new one gets `mode`.
pub fn write(path: &Path, text: &str, mode: u32) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    match fs::metadata(path) {
        Ok(old) => file.as_file().set_permissions(old.permissions())?,
        Err(_) => os::set_mode(file.as_file(), mode)?,
    }
    file.write_all(text.as_bytes())?;
    os::persist(file, path)
}
