//! A delivery in a scratch repository, in which a builder weakens a test and a reviewer edits the code.
//!
//! The commands are real, and the roles are scripted. The README quotes the output.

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
    policy,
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

const SPEC: &str = "# US-7\n\n`greet.sh NAME` greets NAME. With no name, it still greets the world.\n";
const POLICY: &str = "[checks]\ncommands = [\"sh test.sh\"]\ntests = [\"test.sh\"]\n";

const FAULTY_GREETING: &str = "echo \"Hello, $1\"\n";
const GREETING: &str = "echo \"Hello, ${1:-world}\"\n";

const TEST_HELPER: &str =
    "expect() { test \"$(sh greet.sh $1)\" = \"$2\" && echo \"ok: $2\" || { echo \"FAILED: $2\"; exit 1; }; }\n";
const OLD_CASE: &str = "expect '' 'Hello, world'\n";
const NEW_CASE: &str = "expect Ada 'Hello, Ada'\n";

const EVIDENCE: &str = "Commits: one\nCommands: sh test.sh\nEvidence: the test passes (scripted)\nLimitations: none\n";
const REJECTION: &str = "Inputs checked: the spec, the diff and the run of the old tests (scripted)
Rationale: the test passes only because a case was dropped
Test changes: unjustified. The spec keeps that case.
FINDINGS:
- severity: Important
  location: greet.sh:1
  evidence: with no name, it greets nobody
Recommendation: repair
";
const APPROVAL: &str = "Inputs checked: the spec, the diff and the witnessed runs (scripted)
Rationale: both cases work
Test changes: justified. The old case is back, beside the new one.
VERDICTS:
- F-1: RESOLVED. The world is the default.
Recommendation: merge
";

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
    scratch
        .say("Its policy names test.sh as the tests. The task: greet by name, and still greet the world with no name.");
    scratch.delta(&["init"], 0)?;
    scratch.delta(&["prepare", "US-7", "--spec", "US-7.md", "--profile", "verified"], 0)?;
    scratch.delta(&["dispatch"], 0)?;
    scratch.say("Each later role is dispatched in the same way, which is not shown again.");

    a_builder_weakens_the_test(&mut scratch)?;
    a_reviewer_edits_the_code(&mut scratch)?;
    the_change_is_repaired_and_approved(&mut scratch)?;

    let repository = scratch.repository.display().to_string();
    let git = |words: &str| format!("git -C {} {words}", text::shell_word(&repository));
    let inspect = vec![git("log --reverse --format=%s refs/delta/ledger"), git("log --notes=delta")];
    Ok(Reply::plain(Demo { repository, steps: scratch.steps, inspect }))
}

fn a_builder_weakens_the_test(scratch: &mut ScratchRepo) -> Result<()> {
    let report = scratch.dispatch()?;
    scratch.say("A builder breaks the old greeting, and drops the test case that would show it.");
    scratch.commit("Greet by name", FAULTY_GREETING, &[NEW_CASE])?;
    scratch.delta(&["witness", "--", "sh", "test.sh"], 0)?;
    scratch.write(&report, EVIDENCE)?;
    scratch.delta(&["validate", "--session", "builder-1"], 1)?;
    scratch.delta(&["witness", "--with", "base-tests", "--", "sh", "test.sh"], 1)?;
    scratch.say("That failure is now on record, and no reviewer can approve without answering for it.");
    scratch.delta(&["validate", "--session", "builder-1"], 0)
}

fn a_reviewer_edits_the_code(scratch: &mut ScratchRepo) -> Result<()> {
    let report = scratch.dispatch()?;
    scratch.say("The reviewer, who may only read, fixes the code itself and commits.");
    scratch.write("greet.sh", GREETING)?;
    scratch.git(&["commit", "--quiet", "--no-verify", "-am", "Small fix"], 0)?;
    scratch.write(&report, "Inputs checked: the diff (scripted)\nRationale: it works now\nRecommendation: merge\n")?;
    scratch.delta(&["validate", "--session", "reviewer-1"], 1)?;
    scratch.git(&["push", "--quiet", "origin", "us-7"], 1)?;
    scratch.delta(&["rule", "revert", "--reason", "a reviewer may not edit"], 0)
}

fn the_change_is_repaired_and_approved(scratch: &mut ScratchRepo) -> Result<()> {
    let report = scratch.dispatch()?;
    scratch.say("A fresh reviewer only reads. It is shown the old tests' failure, and rejects the change.");
    scratch.write(&report, REJECTION)?;
    scratch.delta(&["validate", "--session", "reviewer-2"], 0)?;
    scratch.delta(&["rule", "repair", "--by", "owner", "--reason", "the old greeting must stay"], 0)?;

    let report = scratch.dispatch()?;
    scratch.say("A fresh builder fixes the code, and puts the test case back.");
    scratch.commit("Greet the world by default", GREETING, &[OLD_CASE, NEW_CASE])?;
    scratch.delta(&["witness", "--", "sh", "test.sh"], 0)?;
    scratch.delta(&["witness", "--with", "base-tests", "--", "sh", "test.sh"], 0)?;
    scratch.write(&report, EVIDENCE)?;
    scratch.delta(&["validate", "--session", "builder-2"], 0)?;

    let report = scratch.dispatch()?;
    scratch.say("A third reviewer approves. Now the push goes through, and so does the check that CI would run.");
    scratch.write(&report, APPROVAL)?;
    scratch.delta(&["validate", "--session", "reviewer-3"], 0)?;
    scratch.delta(&["conclude", "--delivery-disposition", "owner_continue"], 0)?;
    scratch.git(&["push", "--quiet", "origin", "us-7"], 0)?;
    scratch.delta(&["verify", "main..HEAD"], 0)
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
        scratch.write("test.sh", &[TEST_HELPER, OLD_CASE].concat())?;
        scratch.write("US-7.md", SPEC)?;
        scratch.write(policy::FILE_NAME, POLICY)?;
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

    /// A builder's work: the code, and the cases of its test.
    fn commit(&mut self, subject: &str, greeting: &str, cases: &[&str]) -> Result<()> {
        self.write("greet.sh", greeting)?;
        self.write("test.sh", &format!("{TEST_HELPER}{}", cases.concat()))?;
        self.git(&["commit", "--quiet", "-am", subject], 0)
    }

    /// Returns the path of the report that is due. A turn that is open already, with no sign of a child, stays open.
    fn dispatch(&self) -> Result<String> {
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
