//! A scratch repository with a home of its own, so that no setting of this machine plays a part.

mod clones;
pub mod crews;
pub mod plans;
mod roles;
mod run;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

pub use roles::{EVIDENCE, evaluation};
pub use run::{Json, Run};

/// Set for `cargo test`, these run the whole suite under another hash or ref format.
const SWITCHES: [&str; 2] = ["GIT_DEFAULT_HASH", "GIT_DEFAULT_REF_FORMAT"];

/// The program under test. `GIT_DELTA_TEST_PROGRAM` names another build of it, such as an installed one.
pub const PROGRAM: &str = match option_env!("GIT_DELTA_TEST_PROGRAM") {
    Some(program) => program,
    None => env!("CARGO_BIN_EXE_git-delta-team"),
};

#[derive(Clone)]
pub struct Repo {
    home: Arc<tempfile::TempDir>,
    pub dir: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Repo {
    /// An empty folder that is no repository.
    pub fn nowhere() -> Self {
        let home = tempfile::tempdir().unwrap();
        let dir = home.path().canonicalize().unwrap().join("my repo");
        fs::create_dir(&dir).unwrap();
        let config = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n[protocol \
                      \"file\"]\nallow = always\n[advice]\ndetachedHead = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(home.path().join(".gitconfig"), config).unwrap();
        let variables = std::env::vars().filter(|(name, _)| SWITCHES.contains(&name.as_str())).collect();
        Self { home: Arc::new(home), dir, variables }
    }

    /// Sets a variable for every later command.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// On the branch `story`, level with `main`, which is pushed to `origin`.
    pub fn new() -> Self {
        Self::nowhere().started()
    }

    /// For a test of the files in which git keeps refs, unless it uses a reftable.
    pub fn with_ref_files() -> Self {
        Self::nowhere().with_variable("GIT_DEFAULT_REF_FORMAT", "files").started()
    }

    /// Makes an empty folder what [`Self::new`] gives.
    pub fn started(self) -> Self {
        self.sh("git init -q . && git init -q --bare ../remote.git && git remote add origin ../remote.git
                 mkdir src docs && seq -f 'line %g' 30 > src/lib.txt && echo guide > docs/guide.md
                 echo readme > README.md && printf 'target/\\n.env\\n' > .gitignore
                 git add . && git commit -qm start && git push -q origin main && git switch -qc story");
        self
    }

    /// The same world, seen from another folder.
    pub fn at(&self, path: impl AsRef<Path>) -> Self {
        Self { dir: self.dir.join(path), ..self.clone() }
    }

    pub fn home(&self) -> PathBuf {
        self.home.path().canonicalize().unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.dir).env("PATH", path).env("HOME", self.home());
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", self.home())
            .env("GIT_EDITOR", "true")
            .env("TMPDIR", self.home());
        command.envs(&self.variables);
        command
    }

    pub fn try_sh(&self, script: &str) -> Run {
        Run::of(script, self.command("sh").args(["-ec", script]))
    }

    /// Runs a script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).exits(0).stdout.trim_end().into()
    }

    /// `git delta --json LINE`
    pub fn delta(&self, line: &str) -> Run {
        Run::of(line, self.command(PROGRAM).arg("--json").args(shlex::split(line).unwrap()))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Json {
        self.delta(line).ok()
    }

    #[track_caller]
    pub fn refused(&self, line: &str, token: &str) -> Json {
        self.delta(line).fails(1, token)
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn head(&self) -> String {
        self.sh("git rev-parse HEAD")
    }

    /// The ledger's tip, or nothing.
    pub fn ledger(&self) -> String {
        self.try_sh("git rev-parse -q --verify refs/delta/ledger").stdout
    }

    pub fn next_action(&self) -> String {
        self.ok("next").at("/next/action").into()
    }

    /// HEAD, the branch, the index and every file that is not ignored, as plain git sees them.
    pub fn state(&self) -> String {
        self.sh("git rev-parse HEAD; git symbolic-ref -q HEAD || true; git ls-files -sv; git status --porcelain -uall
                 git diff; git ls-files -zo --exclude-standard | xargs -0r cksum")
    }

    /// Rewrites the ledger's tree by running `script` on a checkout of it.
    pub fn edit_ledger(&self, script: &str) {
        self.sh(&format!(
            "git worktree add -q --detach ../ledger refs/delta/ledger && (cd ../ledger && {script} && git add -A &&
             git commit -qm edit && git update-ref refs/delta/ledger HEAD) && git worktree remove ../ledger"
        ));
    }
}
