//! Whether a push from a worktree reaches the gate, as far as the files tell, and a warning once it no longer does.
//!
//! Git skips a missing hook without a word. So the clone remembers that the gate has run there, until `uninstall`.

use std::{fs, path::Path};

use super::{Folder, HOOKS, Manager, script::Script};
use crate::{
    base::{PROGRAM, text},
    git::Repo,
    os,
};

const HOOK: &str = "pre-push";
const CALL: &str = "hook pre-push";

/// What the marker holds. With none, the gate has never been seen to run in this clone.
const INSTALLED: &str = "installed\n";
const UNINSTALLED: &str = "uninstalled\n";

/// Why a push does not reach the gate.
struct Stoppage {
    cause: String,
    way_back: String,
    /// False where that depends on what other commands do, or on the shell that pushes.
    is_certain: bool,
}

/// A push reaches the gate, or it does not.
type Reaches = Result<(), Stoppage>;

fn stopped(cause: String, way_back: impl Into<String>) -> Reaches {
    Err(Stoppage { cause, way_back: way_back.into(), is_certain: true })
}

fn doubtful(cause: String, way_back: impl Into<String>) -> Reaches {
    Err(Stoppage { cause, way_back: way_back.into(), is_certain: false })
}

/// Whether the files are in order for a push from this worktree to reach the gate.
pub fn push_gate_fires(repo: &Repo) -> bool {
    reaches_gate(repo).err().is_none_or(|stoppage| !stoppage.is_certain)
}

/// Says so if the gate was installed in this clone, and a push from this worktree would not reach it.
pub fn push_gate_warning(repo: &Repo) -> Option<String> {
    let (root, marker) = (repo.root().ok()?, fs::read_to_string(repo.push_gate_marker()).ok());
    if marker.as_deref() == Some(UNINSTALLED) {
        return None;
    }
    let outcome = reaches_gate(repo);
    if marker.is_none() {
        // An earlier release installed it, or it came with the project's own hooks.
        if outcome.as_ref().is_err_and(|stoppage| stoppage.is_certain) && !has_our_lines(repo) {
            return None;
        }
        if !repo.is_dry_run() {
            mark(repo, Some(INSTALLED));
        }
    }
    let Stoppage { cause, way_back, is_certain } = outcome.err()?;
    Some(format!(
        "The push gate was installed, and {} in {}: {cause}. So a violation can be pushed from there. {way_back}. To do \
         without the gate, run `{PROGRAM} uninstall`.",
        if is_certain { "will not fire" } else { "may not fire" },
        root.display()
    ))
}

/// After `init`. Where lines are still to be added by hand, a later command will see the gate run.
pub fn remember(repo: &Repo) {
    if push_gate_fires(repo) {
        mark(repo, Some(INSTALLED));
    } else if fs::read_to_string(repo.push_gate_marker()).is_ok_and(|marker| marker == UNINSTALLED) {
        mark(repo, None);
    }
}

/// After `uninstall`. What it has had to leave, as in another worktree, must not count as a new installation.
pub fn forget(repo: &Repo) {
    let is_left = repo.worktrees().iter().any(|worktree| push_gate_fires(worktree) || has_our_lines(worktree));
    mark(repo, is_left.then_some(UNINSTALLED));
}

/// Whether a hook calls the gate, whether or not git gets that far.
fn has_our_lines(repo: &Repo) -> bool {
    calls_gate(&repo.common_dir().join("hooks").join(HOOK))
        || Folder::of(repo, false).is_ok_and(|folder| calls_gate(&folder.script(HOOK).path))
}

/// A sandbox may forbid the write, and the next command outside it makes up for that.
fn mark(repo: &Repo, state: Option<&str>) {
    let marker = repo.push_gate_marker();
    let _ = match state {
        Some(state) => super::script::write(&marker, state, super::script::PLAIN),
        None => fs::remove_file(marker),
    };
}

/// Follows git's way from its settings to our lines.
fn reaches_gate(repo: &Repo) -> Reaches {
    let folder = match Folder::of(repo, false) {
        Ok(folder) => folder,
        Err(cause) => return stopped(cause.to_string(), "Correct that setting"),
    };
    let (entry, script) = (folder.path.join(HOOK), folder.script(HOOK));
    let through_files = match &folder.manager {
        Manager::Husky => through_husky(repo, &entry, &script),
        Manager::Lefthook(config) if !calls_gate(&script.path) => through_lefthook(repo, &entry, config),
        _ => {
            is_run(repo, &entry).and_then(|()| is_run(repo, &script.path)).and_then(|()| runs_our_lines(repo, &script))
        }
    };
    through_files.map_err(|stoppage| blame_hooks_path(repo, &folder, stoppage))?;
    if repo.bool_setting("hook.pre-push.enabled") == Some(false) {
        return doubtful("hook.pre-push.enabled is false, which newer versions of git obey".into(), "Unset that");
    }
    Ok(())
}

fn init_line(repo: &Repo) -> String {
    format!("`{PROGRAM} -C {} init` puts it back", word(repo.root().unwrap_or(repo.git_dir())))
}

fn word(path: &Path) -> String {
    text::shell_word(&path.display().to_string()).into()
}

/// The lines of a script or a config that do something.
fn commands(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

fn read(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into()
}

fn calls_gate(file: &Path) -> bool {
    commands(&read(file)).iter().any(|line| line.contains(CALL))
}

fn is_run(repo: &Repo, file: &Path) -> Reaches {
    if !file.is_file() {
        return stopped(format!("there is no hook {}", file.display()), init_line(repo));
    }
    if !os::is_executable(file) {
        let way_back = if calls_gate(file) { format!("`chmod +x {}` mends that", word(file)) } else { init_line(repo) };
        return stopped(format!("the hook {} is not executable", file.display()), way_back);
    }
    Ok(())
}

fn runs_our_lines(repo: &Repo, script: &Script) -> Reaches {
    let (text, file) = (read(&script.path), script.path.display());
    let (found, ours) = (commands(&text), commands(HOOKS[0].1));
    if !found.iter().any(|line| line.contains(CALL)) {
        return stopped(format!("the hook {file} lacks the gate's lines"), init_line(repo));
    }
    let Some(at) = found.windows(ours.len()).position(|lines| lines == ours) else {
        return doubtful(format!("the gate's lines in the hook {file} were edited"), init_line(repo));
    };
    if text.contains("then\r\n") {
        return doubtful(format!("the hook {file} has CRLF line endings, which a shell cannot run"), init_line(repo));
    }
    if text.starts_with("#!") && !script.is_shell(&text) {
        return doubtful(format!("the first line of the hook {file} names no shell"), "Make it `#!/bin/sh`");
    }
    match found[..at].iter().find(|line| !is_harmless(line)) {
        None => Ok(()),
        Some(line) => doubtful(
            format!(
                "in the hook {file}, `{}` comes before the gate, and could end the hook or use up its input",
                text::one_line(line, 60)
            ),
            format!("Move the lines between the two {PROGRAM} marks to the top"),
        ),
    }
}

/// Whether a line only sets up the shell for those after it.
fn is_harmless(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default();
    let sets_up = ["set", "export", "unset", "echo", ".", "source"].contains(&first) || first.contains('=');
    sets_up && !line.contains([';', '|', '&']) && !["$(cat", "`cat"].iter().any(|reads| line.contains(reads))
}

/// Git runs a stub in a folder that husky writes and git ignores, so a new worktree lacks it.
fn through_husky(repo: &Repo, entry: &Path, script: &Script) -> Reaches {
    let stub = read(entry);
    let lacks_runner = stub.contains("/h\"") && !entry.with_file_name("h").is_file();
    if !os::is_executable(entry) || commands(&stub).iter().all(|line| line.starts_with("exit")) || lacks_runner {
        let cause = format!("husky's hook {} is missing or broken", entry.display());
        return stopped(cause, "`npx husky` in that worktree writes it");
    }
    runs_our_lines(repo, script)?;
    is_switched_on("HUSKY")?;
    match os::xdg_config_folder().map(|folder| folder.join("husky/init.sh")) {
        Some(file) if commands(&read(&file)).iter().any(|line| line.contains("HUSKY=0")) => {
            doubtful(format!("{} sets HUSKY=0, which turns its hooks off", file.display()), "Take that line out")
        }
        _ => Ok(()),
    }
}

fn through_lefthook(repo: &Repo, entry: &Path, config: &Path) -> Reaches {
    let settings = read(config);
    // Our pre-commit entry has these two lines. Any other mention is the gate's, or of a file that the config extends.
    let is_gates =
        |line: &&str| line.contains("git-delta") && *line != "git-delta:" && !line.contains("hook pre-commit");
    let script = repo.root().unwrap_or(repo.git_dir()).join(".lefthook/pre-push/git-delta.sh");
    if !commands(&settings).iter().any(is_gates) || settings.contains("git-delta.sh") && !calls_gate(&script) {
        let cause = format!("lefthook keeps the hooks, and {} does not run the gate", config.display());
        return stopped(cause, format!("`{PROGRAM} init` prints what to add"));
    }
    if !os::is_executable(entry) || !read(entry).contains("lefthook") {
        return stopped(format!("the hook {} does not run lefthook", entry.display()), "`lefthook install` writes it");
    }
    is_switched_on("LEFTHOOK")
}

fn is_switched_on(variable: &str) -> Reaches {
    match std::env::var(variable) {
        Ok(value) if ["0", "false"].contains(&value.as_str()) => {
            doubtful(format!("{variable}={value} is in the environment, which turns its hooks off"), "Unset that")
        }
        _ => Ok(()),
    }
}

/// Where the gate is still in the usual folder, it is the setting that has turned it off.
fn blame_hooks_path(repo: &Repo, folder: &Folder, stoppage: Stoppage) -> Stoppage {
    const KEY: &str = "core.hooksPath";
    let (usual, Some(value)) = (repo.common_dir().join("hooks"), repo.setting(KEY)) else { return stoppage };
    let cause = format!("{KEY} is {}, and {}", text::shell_word(&value), stoppage.cause);
    if folder.path == usual || !calls_gate(&usual.join(HOOK)) {
        return Stoppage { cause, ..stoppage };
    }
    let unset = match repo.file_that_sets(KEY) {
        Some(file) => format!("`git config --file {} --unset-all {KEY}` undoes that", word(&file)),
        None => "Take that setting out of the environment".into(),
    };
    let way_back = match folder.path.is_dir() {
        true => format!("{unset}; to keep it, run `{PROGRAM} init` again"),
        false => unset,
    };
    Stoppage { cause, way_back, ..stoppage }
}
