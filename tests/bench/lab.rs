//! A scratch repository, and a stopwatch for whole processes.

use std::{
    ffi::OsString,
    fs,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use wait4::Wait4;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_git-delta-team");

pub const EVIDENCE: &str = "Commits: one\nCommands: none\nEvidence: none\nLimitations: none\n";
pub const EVALUATION: &str = "Inputs checked: all\nRationale: fine\nRecommendation: merge\n";

#[derive(Clone)]
pub struct Lab {
    home: Arc<tempfile::TempDir>,
    pub dir: PathBuf,
    /// Found once, so that neither side pays for a search of the PATH.
    git: PathBuf,
    /// Ours comes first, for the hooks.
    path: OsString,
}

#[derive(Default)]
pub struct Sample {
    pub time: Duration,
    pub cpu: Duration,
    peak_bytes: u64,
}

impl std::iter::Sum for Sample {
    fn sum<I: Iterator<Item = Self>>(samples: I) -> Self {
        samples.fold(Self::default(), |all, one| Self {
            time: all.time + one.time,
            cpu: all.cpu + one.cpu,
            peak_bytes: all.peak_bytes.max(one.peak_bytes),
        })
    }
}

impl Lab {
    pub fn with_files(count: usize) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file()).unwrap();
        let home = Arc::new(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let ours = PathBuf::from(PROGRAM).with_file_name("");
        let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&path))).unwrap();
        let lab = Self { dir: home.path().join("repo"), home, git, path };
        lab.write("../.gitconfig", "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n");
        lab.write("../evidence.md", EVIDENCE);
        lab.write("../evaluation.md", EVALUATION);
        (0..count).for_each(|n| lab.write(&Self::file(n), &format!("file {n}\n")));
        lab.sh("git init -q --initial-branch=main && git add . && git commit -qm start && git gc -q");
        lab
    }

    /// Another repository, beside this one.
    pub fn beside(&self, name: &str) -> Self {
        Self { dir: self.home.path().join(name), ..self.clone() }
    }

    /// Twenty files to a folder, two levels deep.
    pub fn file(n: usize) -> String {
        format!("src/{}/{}/{n}.txt", n / 1_000, n / 20 % 50)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, words: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(words).current_dir(&self.dir).env_clear().env("PATH", &self.path);
        command
            .env("HOME", self.home.path())
            .env("TMPDIR", self.home.path())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .stdin(Stdio::null());
        command
    }

    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh", &["-ec", script]).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{script}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn git(&self, words: &[&str]) {
        self.time_git(words);
    }

    /// The command's JSON, whether it passed or not.
    pub fn try_delta(&self, words: &[&str]) -> serde_json::Value {
        serde_json::from_slice(&self.command(PROGRAM, &["--json"]).args(words).output().unwrap().stdout).unwrap()
    }

    pub fn delta(&self, words: &[&str]) -> serde_json::Value {
        let reply = self.try_delta(words);
        assert_eq!(reply["ok"], true, "{words:?}: {reply}");
        reply
    }

    /// A delivery of ten events, in which the builder runs one script and the evaluator another.
    /// Returns false if the evaluator was caught writing.
    pub fn deliver(&self, story: &str, [building, evaluating]: [&str; 2]) -> bool {
        self.delta(&["prepare", story, "--profile", "verified", "--base", "HEAD"]);
        for (script, report) in [(building, "../evidence.md"), (evaluating, "../evaluation.md")] {
            let ticket = self.delta(&["dispatch"])["ticket"].as_str().unwrap().replace('-', "");
            self.delta(&["attest", "--session", &format!("{ticket}00"), "--model", "a-model"]);
            self.sh(script);
            if self.try_delta(&["validate", "--report", report])["error"] == "role_write_violation" {
                return false;
            }
        }
        self.delta(&["conclude", "--delivery-disposition", "owner_continue"]);
        true
    }

    pub fn time_git(&self, words: &[&str]) -> Sample {
        time(self.command(&self.git, words))
    }

    pub fn time_delta(&self, words: &[&str]) -> Sample {
        time(self.command(PROGRAM, words))
    }

    /// With that file as its standard input.
    pub fn time_hook(&self, name: &str, input: &str) -> Sample {
        let mut command = self.command(PROGRAM, &["hook", name]);
        command.stdin(fs::File::open(self.dir.join(input)).unwrap());
        time(command)
    }

    pub fn start(&self, words: &[&str]) -> Child {
        self.command(PROGRAM, words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }
}

fn time(mut command: Command) -> Sample {
    let began = Instant::now();
    finish(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), began)
}

#[track_caller]
pub fn finish(child: Child, began: Instant) -> Sample {
    let ended = child.wait4().unwrap();
    let time = began.elapsed();
    assert!(ended.status.success(), "{}", ended.status);
    Sample { time, cpu: ended.rusage.utime + ended.rusage.stime, peak_bytes: ended.rusage.maxrss }
}

pub fn row(work: &str, against: &str, pairs: impl IntoIterator<Item = (Sample, Sample)>) {
    let (ours, theirs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let median = |samples: &[Sample]| {
        let mut times: Vec<_> = samples.iter().map(|sample| sample.time).collect();
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    };
    let peak = ours.iter().map(|sample| sample.peak_bytes).max().unwrap() as f64 / f64::from(1 << 20);
    let (ours, theirs) = (median(&ours), median(&theirs));
    println!("| {work} | {ours:.1} ms | {against} | {theirs:.1} ms | {:.2}× | {peak:.0} MiB |", ours / theirs);
}

/// A row that is no ratio.
pub fn figure(work: &str, value: String) {
    println!("| {work} | {value} | | | | |");
}
