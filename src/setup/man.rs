//! Puts the man pages where `man` finds them. Git answers `git delta --help` with one.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    base::{IoContext, PROGRAM, Result, SHORT_PROGRAM},
    os::RealPath,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// Write every page to ../share/man/man1 from the program's folder, where `man` looks for it
    #[arg(long)]
    install: bool,
    /// Write every page to this folder
    #[arg(long, short, value_name = "FOLDER", conflicts_with = "install")]
    output: Option<PathBuf>,
}

/// One man page.
pub struct Page {
    pub name: String,
    pub roff: String,
}

/// What `man` has printed or written.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Manual {
    Printed { text: String },
    Written { output: String, pages: usize },
}

/// For each `bin` on the PATH, `man` also searches the `share/man` beside it. An installer may have put only a link there.
fn beside_program() -> Result<PathBuf> {
    let program = env::current_exe().cannot("find", PROGRAM.as_ref())?;
    let path = env::var_os("PATH").unwrap_or_default();
    let mut on_path = env::split_paths(&path).filter_map(|folder| Some(folder.join(program.file_name()?)));
    let is_this_program = |found: &PathBuf| found.is_absolute() && found.real_path().is_ok_and(|real| real == program);
    let program = on_path.find(is_this_program).unwrap_or_else(|| program.clone());
    Ok(program.ancestors().nth(2).unwrap_or(Path::new("/")).join("share/man/man1"))
}

/// The first page, if it lies beside the program.
pub fn installed() -> Option<PathBuf> {
    let folder = beside_program().ok()?;
    ["1", "1.gz"].into_iter().map(|kind| folder.join(format!("{PROGRAM}.{kind}"))).find(|page| page.is_file())
}

pub fn run(request: &Request, pages: &[Page]) -> Result<Reply<Manual>> {
    let Some(folder) = request.install.then(beside_program).transpose()?.or(request.output.clone()) else {
        let text = pages.iter().find(|page| page.name == SHORT_PROGRAM).map(|page| page.roff.clone());
        return Ok(Reply::plain(Manual::Printed { text: text.unwrap_or_default() }));
    };
    fs::create_dir_all(&folder).cannot("create", &folder)?;
    for Page { name, roff } in pages {
        let file = folder.join(format!("{name}.1"));
        fs::write(&file, roff).cannot("write", &file)?;
    }
    Ok(Reply::plain(Manual::Written { output: folder.display().to_string(), pages: pages.len() }))
}
