//! Help, man pages and completions, all from the one definition of the command line.

pub mod completions;
pub mod pages;
#[cfg(test)]
mod reference;

use clap::{Command, CommandFactory, builder::Styles};

use super::Cli;

/// Each is a line of comment and a command line, and belongs to the command that it runs.
const EXAMPLES: &str = include_str!("examples.sh");

const EXIT_CODES: &str =
    "Exit status: 0 done or allowed; 1 the protocol says no; 2 bad usage or input; 3 could not tell.";

/// Each group's title and its first command. It ends where the next begins.
const GROUPS: [(&str, &str); 7] = [
    ("For you", "demo"),
    ("To start work", "prepare"),
    ("For the supervising agent", "step"),
    ("For an agent in a role", "brief"),
    ("To look closer", "log"),
    ("For upkeep", "doctor"),
    ("For hooks and hosts", "hook"),
];

/// A command line from `examples.sh`, with its comment.
#[derive(Clone, Copy)]
struct Example {
    comment: &'static str,
    line: &'static str,
}

impl Example {
    fn all() -> impl Iterator<Item = Self> {
        let pairs = EXAMPLES.trim_end().split("\n\n").filter_map(|pair| pair.split_once('\n'));
        pairs.map(|(comment, line)| Self { comment, line })
    }

    /// `path` is such as `crew task add`. A group of commands shows the first few of theirs.
    fn of(path: &str) -> impl Iterator<Item = Self> {
        const MOST: usize = 4;
        let is_wanted = move |example: &Self| path.is_empty() || example.words().starts_with(&format!("{path} "));
        Self::all().filter(is_wanted).take(MOST)
    }

    /// What follows the program's name, with a blank after each word.
    fn words(&self) -> String {
        let mut words = self.line.split(' ').skip_while(|word| !["delta", "git-delta-team"].contains(word));
        words.next();
        words.take_while(|word| !["|", ">", ">>", "<"].contains(word)).map(|word| format!("{word} ")).collect()
    }
}

/// The command line with its examples. A plain run has no need of them, and does not pay for them.
pub fn documented() -> Command {
    let command = with_examples(Cli::command(), "");
    let (styles, mut listing) = (Styles::default(), String::new());
    let (header, literal) = (styles.get_header(), styles.get_literal());
    for (title, members) in groups(&command) {
        listing += &format!("{header}{title}:{header:#}\n");
        for member in members {
            let about = member.get_about().map(ToString::to_string).unwrap_or_default();
            listing += &format!("  {literal}{:<12}{literal:#} {about}\n", member.get_name());
        }
        listing.push('\n');
    }
    let after = format!("{}\n\n`git delta help COMMAND` says more. {EXIT_CODES}", examples(""));
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listing}{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template).after_help(after)
}

fn with_examples(command: Command, path: &str) -> Command {
    command.mut_subcommands(|inner| {
        let path = joined(path, &inner);
        let is_hidden = inner.is_hide_set();
        if is_hidden { inner } else { with_examples(inner, &path).after_help(examples(&path)) }
    })
}

fn examples(path: &str) -> String {
    let header = *Styles::default().get_header();
    let all = Example::of(path).map(|Example { comment, line }| format!("\n  {comment}\n  {line}"));
    format!("{header}Examples:{header:#}{}", String::from_iter(all))
}

fn joined(path: &str, inner: &Command) -> String {
    format!("{path} {}", inner.get_name()).trim_start().into()
}

fn visible(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help")
}

fn groups(root: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let mut groups = Vec::<(_, Vec<_>)>::new();
    for command in visible(root) {
        if let Some((title, _)) = GROUPS.iter().find(|(_, first)| *first == command.get_name()) {
            groups.push((*title, Vec::new()));
        }
        if let Some((_, members)) = groups.last_mut() {
            members.push(command);
        }
    }
    groups
}

/// `command`, which is at `path`, and every command under it.
fn with_subcommands<'a>(command: &'a Command, path: &str) -> Vec<(String, &'a Command)> {
    let inner = visible(command).flat_map(|inner| with_subcommands(inner, &joined(path, inner)));
    [(path.to_owned(), command)].into_iter().chain(inner).collect()
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn every_example_is_a_command_line_that_the_program_takes() {
        for example in Example::all() {
            let words = shlex::split(&format!("program {}", example.words())).expect("its quotes are balanced");
            let refusal = Cli::try_parse_from(words).err();
            assert!(example.comment.starts_with("# ") && refusal.is_none(), "{}: {refusal:?}", example.line);
        }
    }

    #[test]
    fn every_command_has_a_group_and_an_example_and_every_argument_its_help() {
        let root = documented();
        assert_eq!(groups(&root).iter().map(|(_, members)| members.len()).sum::<usize>(), visible(&root).count());
        let mut lacking = Vec::new();
        for (path, command) in with_subcommands(&root, "") {
            if Example::of(&path).next().is_none() {
                lacking.push(format!("{path}: an example"));
            }
            let bare =
                command.get_arguments().filter(|argument| argument.get_help().is_none() && !argument.is_hide_set());
            lacking.extend(bare.map(|argument| format!("{path}: help for {}", argument.get_id())));
        }
        assert!(lacking.is_empty(), "{lacking:#?}");
    }
}
