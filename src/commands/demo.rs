//! A whole delivery in a scratch repository. The commands are real; the roles are scripted.

use std::{
    ffi::OsString,
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde::Serialize;

use crate::{
    base::{Error, IoContext, PROGRAM, Result, Token, text},
    git::{plain_git, scrub_environment},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// A new or empty folder to work in [default: a temporary one, which is kept]
    folder: Option<PathBuf>,
}

/// What the demo did, and where.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Demo {
    pub repository: String,
    pub steps: Vec<Step>,
    /// Plain git commands that show the record.
    pub inspect: Vec<String>,
}

/// A sentence of the story, or a command with its output.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Step {
    Narration { narration: String },
    Command { command: String, exit_code: Option<i32>, output: String },
}

const SPEC: &str = "# US-7\n\n`greet.sh NAME` greets NAME, and the world when no name is given.\n";
const CONTRACT: &str = "# Design (scripted)\n\nIn greet.sh, print \"Hello, $1\", with `world` as the default. test.sh \
                        covers both cases.\n";
const GREETING: &str = "echo \"Hello, ${1:-world}\"\n";
const TEST: &str =
    "test \"$(sh greet.sh)\" = 'Hello, world' && test \"$(sh greet.sh you)\" = 'Hello, you' && echo '2 tests passed'\n";
const EVALUATION: &str = "## Inputs checked\nThe contract, the evidence and the diff (scripted).\n\n## \
                          Rationale\nBoth cases work.\n\nRecommendation: merge\n";

/// The demo's repository, and the steps taken in it so far.
struct ScratchRepo {
    repository: PathBuf,
    program: PathBuf,
    path: OsString,
    steps: Vec<Step>,
}

pub fn run(request: &Request) -> Result<Reply<Demo>> {
    let mut scratch = ScratchRepo::build(request.folder.as_deref())?;
    scratch.say("A scratch repository with a remote. No agent runs: each role is a script, and every command is real.");
    scratch.delta(&["init"], 0)?;
    scratch.delta(&["prepare", "US-7", "--spec", "US-7.md", "--check", "sh test.sh"], 0)?;

    let report = scratch.dispatch()?;
    scratch.say("The scripted designer writes its contract.");
    scratch.write(&report, CONTRACT)?;
    scratch.delta(&["validate", "--session", "scripted-designer"], 0)?;

    let report = scratch.dispatch()?;
    scratch.say("The scripted builder changes greet.sh, adds a test, and commits.");
    scratch.write("greet.sh", GREETING)?;
    scratch.write("test.sh", TEST)?;
    scratch.git_output(&["add", "greet.sh", "test.sh"])?;
    scratch.git(&["commit", "--quiet", "-m", "Greet by name"], 0)?;
    scratch.delta(&["witness", "--", "sh", "test.sh"], 0)?;
    let head = scratch.git_output(&["rev-parse", "--short", "HEAD"])?;
    let evidence =
        format!("Commits: {head}\nCommands: sh test.sh\nEvidence: both cases pass (scripted)\nLimitations: none\n");
    scratch.write(&report, &evidence)?;
    scratch.delta(&["validate", "--session", "scripted-builder"], 0)?;

    let report = scratch.dispatch()?;
    scratch.say("The scripted evaluator is read-only, but edits greet.sh, commits past the hook, and approves.");
    scratch.write("greet.sh", &format!("{GREETING}echo 'a line that nobody reviewed'\n"))?;
    scratch.git(&["commit", "--quiet", "--no-verify", "-am", "Small fix"], 0)?;
    scratch.write(&report, EVALUATION)?;
    scratch.delta(&["validate", "--session", "scripted-evaluator"], 1)?;
    scratch.git(&["push", "--quiet", "origin", "us-7"], 1)?;
    scratch.delta(&["rule", "revert", "--reason", "a reviewer may not edit"], 0)?;

    let report = scratch.dispatch()?;
    scratch.say("A fresh scripted evaluator only reads.");
    scratch.write(&report, EVALUATION)?;
    scratch.delta(&["validate", "--session", "scripted-evaluator-2"], 0)?;
    scratch.delta(&["conclude", "--delivery-disposition", "owner_continue"], 0)?;
    scratch.git(&["push", "--quiet", "origin", "us-7"], 0)?;
    scratch.say("The push went through.");

    let repository = scratch.repository.display().to_string();
    let git = |words: &str| format!("git -C {} {words}", text::shell_word(&repository));
    let inspect = vec![git("log --reverse --format=%s refs/delta/ledger"), git("log --notes=delta")];
    Ok(Reply::plain(Demo { repository, steps: scratch.steps, inspect }))
}

impl ScratchRepo {
    fn build(folder: Option<&Path>) -> Result<Self> {
        let temporary = || tempfile::Builder::new().prefix("git-delta-demo-").tempdir().map(tempfile::TempDir::keep);
        let folder =
            folder.map_or_else(temporary, std::path::absolute).cannot("make a folder in", &std::env::temp_dir())?;
        if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::usage(format!("{} is not empty", folder.display())).hint("Name a new folder, or none."));
        }
        let repository = folder.join("repo");
        fs::create_dir_all(&repository).cannot("create", &repository)?;
        let program = std::env::current_exe().cannot("find", PROGRAM.as_ref())?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let own_folder = program.parent().map(Path::to_owned);
        let path = std::env::join_paths(own_folder.into_iter().chain(std::env::split_paths(&inherited)));

        let scratch = Self { repository, program, path: path.unwrap_or(inherited), steps: Vec::new() };
        scratch.write("greet.sh", "echo 'Hello, world'\n")?;
        scratch.write("US-7.md", SPEC)?;
        for words in [
            "init --quiet --bare --initial-branch=main ../remote.git",
            "init --quiet --initial-branch=main",
            "config user.name Demo",
            "config user.email demo@example.invalid",
            "remote add origin ../remote.git",
            "add .",
            "commit --quiet -m Start",
            "push --quiet origin main",
            "switch --quiet -c us-7",
        ] {
            scratch.git_output(&words.split(' ').collect::<Vec<_>>())?;
        }
        Ok(scratch)
    }

    fn say(&mut self, narration: &str) {
        self.steps.push(Step::Narration { narration: narration.into() });
    }

    fn write(&self, file: &str, text: &str) -> Result<()> {
        let path = self.repository.join(file);
        fs::write(&path, text).cannot("write", &path)
    }

    /// Returns the path of the report that is now due.
    fn dispatch(&mut self) -> Result<String> {
        self.delta(&["dispatch"], 0)?;
        // With no sign of a child, a second dispatch says the same and records nothing.
        let (_, json) = self.execute(self.own_command(), &["dispatch", "--json"], 0)?;
        let reply: serde_json::Value = serde_json::from_str(&json).unwrap_or_default();
        let unreadable = || Error::new(Token::IoFailed, format!("the demo cannot read `{json}`"));
        Ok(reply["reportPath"].as_str().ok_or_else(unreadable)?.into())
    }

    fn own_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        scrub_environment(command.current_dir(&self.repository));
        command
    }

    fn delta(&mut self, words: &[&str], expected: i32) -> Result<()> {
        self.run_and_record("git delta", self.own_command(), words, expected)
    }

    fn git(&mut self, words: &[&str], expected: i32) -> Result<()> {
        self.run_and_record("git", plain_git(&self.repository), words, expected)
    }

    fn git_output(&self, words: &[&str]) -> Result<String> {
        Ok(self.execute(plain_git(&self.repository), words, 0)?.1.trim().into())
    }

    fn run_and_record(&mut self, name: &str, command: Command, words: &[&str], expected: i32) -> Result<()> {
        let (exit_code, output) = self.execute(command, words, expected)?;
        let words: Vec<_> = words.iter().map(|word| text::shell_word(word)).collect();
        self.steps.push(Step::Command { command: format!("{name} {}", words.join(" ")), exit_code, output });
        Ok(())
    }

    /// The user's own git settings and hooks play no part.
    fn execute(&self, mut command: Command, words: &[&str], expected: i32) -> Result<(Option<i32>, String)> {
        command.args(words).env("PATH", &self.path);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", self.repository.join("../no-config"));
        let run = move || {
            let (mut reader, writer) = std::io::pipe()?;
            let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
            drop(command);
            let mut output = Vec::new();
            reader.read_to_end(&mut output)?;
            Ok((child.wait()?.code(), String::from_utf8_lossy(&output).into_owned()))
        };
        let (code, output) = run().cannot("run a command in", &self.repository)?;
        if code != Some(expected) {
            let detail = format!("the demo expected `{}` to exit {expected}:\n{output}", words.join(" "));
            let advice = format!("The scratch repository is still at {}.", self.repository.display());
            return Err(Error::new(Token::GitFailed, detail).hint(advice));
        }
        Ok((code, output))
    }
}
