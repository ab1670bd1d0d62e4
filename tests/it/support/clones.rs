//! Several clones of one remote.

use super::Repo;

impl Repo {
    /// A clone that shares its record through `origin`.
    pub fn sharing() -> Self {
        let repo = Self::new();
        repo.sh("git config delta.remote origin");
        repo
    }

    /// Another such clone, on a branch of its own name.
    #[track_caller]
    pub fn teammate(&self, name: &str) -> Self {
        self.sh(&format!(
            "git clone -q -c delta.remote=origin ../remote.git ../{name} && git -C ../{name} switch -qc {name}"
        ));
        self.at(format!("../{name}"))
    }

    /// A fresh clone with the code and the two published refs, as CI has it.
    #[track_caller]
    pub fn fresh_clone(&self, name: &str) -> Self {
        self.sh(&format!(
            "git clone -q --no-local ../remote.git ../{name}
            git -C ../{name} fetch -q origin refs/delta/ledger:refs/delta/ledger refs/notes/delta:refs/notes/delta"
        ));
        self.at(format!("../{name}"))
    }

    pub fn server(&self) -> Self {
        self.at("../remote.git")
    }

    pub fn ledger_tree(&self) -> String {
        self.sh("git rev-parse refs/delta/ledger^{tree}")
    }

    /// A whole delivery that adds a file named for the story. Returns the delegation's id.
    #[track_caller]
    pub fn deliver(&self, story: &str, options: &str) -> String {
        let id = self.ok(&format!("prepare {story} --profile verified {options}")).text("delegationId").to_owned();
        self.turn(&format!("echo 'fn of_{story}()' > {story}.txt && git add {story}.txt && git commit -qm {story}"))
            .ok();
        self.turn("true").ok();
        self.hand_off().ok();
        id
    }

    #[track_caller]
    pub fn recover(&self, id: &str) {
        self.ok(&format!("recover --delegation {id} --confirm {id} --reason 'its holder is dead'"));
    }
}
