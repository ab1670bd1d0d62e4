//! Noticing `approve` in an agent's shell command. An alias, a variable or a script file hides it.

use super::shell;

pub const REFUSAL: &str = "git delta: `approve` records a person's own word, so no agent may run it, even when told to. \
                           Ask the owner to read the change and run it in their own terminal.";

/// Programs and keywords that run the rest of their line.
const WRAPPERS: [&str; 18] = [
    "env", "command", "exec", "nohup", "nice", "sudo", "time", "timeout", "xargs", "!", "{", "if", "then", "elif",
    "else", "while", "until", "do",
];
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "ksh", "zsh", "fish", "pwsh", "powershell"];
/// The options of git, of this program and of the wrappers whose value is the next word.
const TAKE_A_VALUE: [&str; 9] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "-u", "--unset", "--chdir"];
/// How many commands within commands are looked into.
const MAX_DEPTH: usize = 8;

pub fn is_run_by(script: &str) -> bool {
    in_script(script, 0)
}

fn in_script(script: &str, depth: usize) -> bool {
    shell::commands(script).iter().any(|words| in_command(words, depth))
}

fn in_command(words: &[String], depth: usize) -> bool {
    let start = words.iter().take_while(|word| is_assignment(word)).count();
    let Some((program, rest)) = words[start..].split_first().filter(|_| depth < MAX_DEPTH) else { return false };
    match program.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe") {
        "git-delta" | "git-delta-team" => in_our_arguments(rest, depth),
        "git" => match after_options(rest) {
            [command, rest @ ..] if command == "delta" || command == "delta-team" => in_our_arguments(rest, depth),
            _ => false,
        },
        "eval" => in_script(&rest.join(" "), depth + 1),
        name if SHELLS.contains(&name) => {
            rest.windows(2).any(|pair| takes_a_script(&pair[0]) && in_script(&pair[1], depth + 1))
        }
        name if WRAPPERS.contains(&name) => in_command(after_options(rest), depth + 1),
        _ => false,
    }
}

fn in_our_arguments(arguments: &[String], depth: usize) -> bool {
    let Some((command, rest)) = after_options(arguments).split_first() else { return false };
    match command.as_str() {
        "approve" => !arguments.iter().any(|word| word == "--help" || word == "-h"),
        "witness" => rest.iter().position(|word| word == "--").is_some_and(|at| in_command(&rest[at + 1..], depth + 1)),
        _ => false,
    }
}

/// A number, such as that of `timeout 60`, counts as an option.
fn after_options(mut words: &[String]) -> &[String] {
    while let [word, rest @ ..] = words
        && word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    {
        words = if TAKE_A_VALUE.contains(&word.as_str()) { rest.get(1..).unwrap_or_default() } else { rest };
    }
    words
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// `-c`, `-lc`, or PowerShell's `-Command`.
fn takes_a_script(option: &str) -> bool {
    option.eq_ignore_ascii_case("-command")
        || option.starts_with('-') && !option.starts_with("--") && option.contains('c')
}
