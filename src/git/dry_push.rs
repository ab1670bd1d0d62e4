//! Git runs the pre-push hook for `git push --dry-run` too, and tells it nothing. Only git's command line shows it.

use std::path::Path;

use crate::os;

/// In a pre-push hook. False where the system does not tell.
pub fn is_dry_push() -> bool {
    os::ancestor_command_lines().find_map(|words| push_arguments(&words).map(has_dry_run)).unwrap_or(false)
}

/// Git starts another git for an alias, so the nearest one has the real arguments.
fn push_arguments(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    match Path::new(program).file_name()?.to_str()? {
        "git" => Some(&arguments[arguments.iter().position(|word| word == "push")? + 1..]),
        "git-push" => Some(arguments),
        _ => None,
    }
}

fn has_dry_run(arguments: &[String]) -> bool {
    const WITH_VALUE: [&str; 5] = ["push-option", "repo", "receive-pack", "exec", "recurse-submodules"];
    let (mut words, mut is_dry) = (arguments.iter().take_while(|word| *word != "--"), false);
    while let Some(word) = words.next() {
        let takes_next_word = if let Some(name) = word.strip_prefix("--") {
            // Git takes any beginning of a name that fits only one option.
            if "dry-run".starts_with(name.trim_start_matches("no-")) {
                is_dry = !name.starts_with("no-");
            }
            WITH_VALUE.iter().any(|option| option.starts_with(name))
        } else if let Some(letters) = word.strip_prefix('-') {
            let (switches, value) = letters.split_once('o').map_or((letters, None), |(head, rest)| (head, Some(rest)));
            is_dry |= switches.contains('n');
            value == Some("")
        } else {
            false
        };
        if takes_next_word {
            words.next();
        }
    }
    is_dry
}
