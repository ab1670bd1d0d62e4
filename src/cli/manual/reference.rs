//! Keeps `docs/cli.md` in step with the program.

use std::fs;

use clap::{Arg, Command, CommandFactory};

use super::{Cli, EXIT_CODES, Example, groups, visible, with_subcommands};

/// They mean the same wherever they appear, so they are explained once.
const COMMON: [&str; 3] = ["delegation", "story", "expect_revision"];

fn row(argument: &Arg) -> String {
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        let values = Vec::from_iter(values.map(|value| format!("`{}`", value.get_name()))).join(", ");
        if !values.is_empty() {
            help += &format!(": {values}");
        }
        help.extend(argument.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())));
    }
    let short = argument.get_short().filter(|_| argument.get_long().is_some()).map(|short| format!("`-{short}`, "));
    format!("| {}`{argument}` | {} |\n", short.unwrap_or_default(), help.replace('|', "\\|"))
}

fn table<'a>(arguments: impl IntoIterator<Item = &'a Arg>) -> String {
    let rows = String::from_iter(arguments.into_iter().map(row));
    if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}\n") }
}

fn own(command: &Command) -> impl Iterator<Item = &Arg> {
    let is_own = |it: &&Arg| !it.is_hide_set() && !it.is_global_set() && it.get_id() != "help";
    command.get_arguments().filter(is_own)
}

fn section(path: &str, command: &Command, common: &[&Arg]) -> String {
    let (shared, rest): (Vec<_>, Vec<_>) = own(command).partition(|it| common.iter().any(|one| row(one) == row(it)));
    let shared = Vec::from_iter(shared.iter().filter_map(|it| Some(format!("`--{}`", it.get_long()?)))).join(", ");
    let shared = if shared.is_empty() { shared } else { format!(" It also takes {shared}.") };
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let examples = String::from_iter(Example::of(path).map(|it| format!("{}\n{}\n", it.comment, it.line)));
    format!("### {path}\n\n{about}.{shared}\n\n{}```sh\n{examples}```\n\n", table(rest))
}

fn reference() -> String {
    let mut root = Cli::command();
    root.build();
    let writer = root.find_subcommand("dispatch").expect("it is a command");
    let common = Vec::from_iter(own(writer).filter(|it| COMMON.contains(&it.get_id().as_str())));
    let mut page = format!(
        "# Command reference\n\n<!-- Generated from src/cli. `UPDATE_DOCS=1 cargo test --lib` writes it afresh. -->\n\n\
         `git delta` and `git-delta-team` are one program. {EXIT_CODES}\n\nEvery command takes these:\n\n{}\
         Many take these:\n\n{}",
        table(root.get_arguments().filter(|it| it.is_global_set())),
        table(common.iter().copied()),
    );
    for (title, members) in groups(&root) {
        page += &format!("## {title}\n\n");
        let all = members.into_iter().flat_map(|member| with_subcommands(member, member.get_name()));
        page.extend(all.filter(|(_, it)| visible(it).next().is_none()).map(|(path, it)| section(&path, it, &common)));
    }
    page.trim_end().to_owned() + "\n"
}

#[test]
fn the_reference_is_what_the_program_says() {
    let (file, expected) = (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md"), reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(file, &expected).expect("the docs can be written");
    }
    let stored = fs::read_to_string(file).unwrap_or_default();
    assert!(stored.lines().eq(expected.lines()), "docs/cli.md is out of date; run `UPDATE_DOCS=1 cargo test --lib`");
}
