//! A scratch repository, and a stopwatch for whole processes.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use wait4::Wait4;

const PROGRAM: &str = env!("CARGO_BIN_EXE_git-delta-team");

pub struct Lab {
    home: tempfile::TempDir,
    /// Found once, so that neither side pays for a search of the PATH.
    git: PathBuf,
}

pub struct Sample {
    time: Duration,
    peak_bytes: u64,
}

impl std::iter::Sum for Sample {
    fn sum<I: Iterator<Item = Self>>(samples: I) -> Self {
        let nothing = Self { time: Duration::ZERO, peak_bytes: 0 };
        samples.fold(nothing, |all, one| Self {
            time: all.time + one.time,
            peak_bytes: all.peak_bytes.max(one.peak_bytes),
        })
    }
}

impl Lab {
    pub fn with_files(count: usize) -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file()).unwrap();
        let lab = Self { home: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), git };
        lab.write("../.gitconfig", "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n");
        (0..count).for_each(|n| lab.write(&Self::file(n), &format!("file {n}\n")));
        lab.git(&["init", "-q", "--initial-branch=main"]);
        lab.git(&["add", "."]);
        lab.git(&["commit", "-qm", "start"]);
        lab.git(&["gc", "-q"]);
        lab
    }

    /// Twenty files to a folder, two levels deep.
    pub fn file(n: usize) -> String {
        format!("src/{}/{}/{n}.txt", n / 1_000, n / 20 % 50)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.home.path().join("repo").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>, words: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(words)
            .current_dir(self.home.path().join("repo"))
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.home.path()).env("GIT_CONFIG_NOSYSTEM", "1").stdin(Stdio::null());
        command
    }

    pub fn git(&self, words: &[&str]) {
        self.time_git(words);
    }

    pub fn delta(&self, words: &[&str]) -> serde_json::Value {
        let output = self.command(PROGRAM, words).arg("--json").output().unwrap();
        assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stdout));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn time_git(&self, words: &[&str]) -> Sample {
        time(self.command(&self.git, words))
    }

    pub fn time_delta(&self, words: &[&str]) -> Sample {
        time(self.command(PROGRAM, words))
    }
}

fn time(mut command: Command) -> Sample {
    let began = Instant::now();
    let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
    let time = began.elapsed();
    assert!(ended.status.success(), "{command:?}");
    Sample { time, peak_bytes: ended.rusage.maxrss }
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
