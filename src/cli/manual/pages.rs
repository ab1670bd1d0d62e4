//! A man page for each command, named as git names its own.

use std::io;

use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use super::{Cli, EXIT_CODES, Example, with_subcommands};
use crate::{
    base::{PROGRAM, SHORT_PROGRAM},
    commands::man::Page,
};

pub fn all() -> Vec<Page> {
    let mut root = Cli::command().name(SHORT_PROGRAM).bin_name("git delta").disable_help_subcommand(true);
    root.build();
    let page = |name: &str, path: &str, command: &Command| {
        let roff = render(name, path, command).expect("writing to memory cannot fail");
        Page { name: name.into(), roff: String::from_utf8_lossy(&roff).into_owned() }
    };
    let name = |path: &str| format!("{SHORT_PROGRAM} {path}").trim_end().replace(' ', "-");
    let pages = with_subcommands(&root, "").into_iter().map(|(path, command)| page(&name(&path), &path, command));
    pages.chain([page(PROGRAM, "", &root)]).collect()
}

fn render(name: &str, path: &str, command: &Command) -> io::Result<Vec<u8>> {
    let source = format!("{PROGRAM} {}", env!("CARGO_PKG_VERSION"));
    let man =
        Man::new(command.clone()).title(name.to_uppercase()).date("\"\"").source(source).manual("git delta Manual");
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    // The generator's own synopsis leaves out the flags' values.
    let usage = command.clone().render_usage().to_string();
    Roff::new().control("SH", ["SYNOPSIS"]).text([roman(usage.trim_start_matches("Usage: "))]).to_writer(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }

    let mut rest = Roff::new();
    rest.control("SH", ["EXAMPLES"]);
    for Example { comment, line } in Example::of(path) {
        rest.control("TP", []).text([bold(line)]).text([roman(comment.trim_start_matches("# "))]);
    }
    match path {
        "" => rest.control("SH", ["EXIT STATUS"]).text([roman(EXIT_CODES.trim_start_matches("Exit status: "))]),
        _ => rest.control("SH", ["SEE ALSO"]).text([bold(SHORT_PROGRAM), roman("(1)")]),
    };
    rest.to_writer(&mut page).map(|()| page)
}
