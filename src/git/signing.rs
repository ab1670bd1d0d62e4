//! Signed commits. Git signs and verifies, so that the user's SSH or GPG set-up applies as it is.

use std::{
    collections::BTreeMap,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{GixContext, Repo};
use crate::base::{Error, IoContext, Oid, Result, Timestamp, Token, text};

const ALLOWED_SIGNERS: &str = "gpg.ssh.allowedSignersFile";

/// What git says of a commit's signature.
#[derive(Clone, Copy, PartialEq, Debug, strum::Display)]
pub enum Signature {
    #[strum(to_string = "signed by a trusted key")]
    Trusted,
    #[strum(to_string = "signed by a key that this git does not trust")]
    Untrusted,
    #[strum(to_string = "signed, but not as it is now")]
    Forged,
    #[strum(to_string = "not signed")]
    Missing,
}

impl Repo {
    /// Like `write_commit`. It never asks for a passphrase: the key must be ready, or in an agent.
    pub fn write_signed_commit(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &str,
        at: Timestamp,
        timeout: Duration,
    ) -> Result<Oid> {
        let user = self.user(at);
        let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        let mut git = self.git("commit-tree").arg("-S").args(parents).arg(tree.to_string());
        for who in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{who}_NAME"), user.name.to_string())
                .env(&format!("GIT_{who}_EMAIL"), user.email.to_string())
                .env(&format!("GIT_{who}_DATE"), format!("@{} +0000", at.unix_seconds()));
        }
        // ssh-keygen then asks a program that says no, and gpg finds no screen for its pinentry.
        git = git.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        git = git.env_remove(&["GPG_TTY", "DISPLAY", "WAYLAND_DISPLAY"]);
        let id = git.input(message).timeout(Some(timeout)).text().map_err(|cause| {
            Error::new(Token::SigningFailed, format!("nothing was recorded: {}", text::one_line(&cause.detail, 600)))
                .hint(
                    "Make `git commit -S` work with no prompt, by loading the key into ssh-agent or gpg-agent. To \
                     stop signing, run `git config delta.sign false`.",
                )
        })?;
        let id = id.trim().parse().map_err(|why: &str| Error::new(Token::GitFailed, why))?;
        self.unsynced.borrow_mut().push(id);
        Ok(id)
    }

    /// The file that lists the trusted SSH keys.
    pub fn allowed_signers(&self) -> Result<Option<PathBuf>> {
        let path =
            self.gix.config_snapshot().trusted_path(ALLOWED_SIGNERS).trying(&format!("read {ALLOWED_SIGNERS}"))?;
        Ok(path.map(|path| self.working_dir().join(path)))
    }

    /// The name under which `signers`, a list in the allowed-signers format, has the SSH key that signed `commit`.
    pub fn signer_among(&self, commit: Oid, signers: &[u8]) -> Result<Option<String>> {
        let temporary = std::env::temp_dir();
        let mut file = tempfile::NamedTempFile::new().cannot("write in", &temporary)?;
        file.write_all(signers).cannot("write in", &temporary)?;
        // A key that the verifier's gpg trusts is not on the list.
        let settings = [
            format!("{ALLOWED_SIGNERS}={}", file.path().display()),
            "gpg.openpgp.program=false".into(),
            "gpg.x509.program=false".into(),
        ];
        let show = self.git_with(&settings, "log").args(["-1", "--no-show-signature", "--format=%G? %GS"]);
        Ok(show.arg(commit.to_string()).text()?.trim_end().strip_prefix("G ").map(String::from))
    }

    /// The user's name and address, as git would put them in a commit.
    pub fn user_name(&self) -> Option<String> {
        let user = self.gix.committer()?.ok().filter(|user| !user.name.is_empty())?;
        Some(format!("{} <{}>", user.name, user.email))
    }

    /// `allowed_signers` takes the place of the configured file.
    pub fn signatures(&self, commits: &[Oid], allowed_signers: Option<&Path>) -> Result<BTreeMap<Oid, Signature>> {
        let mut found = BTreeMap::new();
        let mut signed = String::new();
        for commit in commits {
            if self.header(*commit)?.is_signed {
                found.insert(*commit, Signature::Untrusted);
                signed += &format!("{commit}\n");
            } else {
                found.insert(*commit, Signature::Missing);
            }
        }
        if signed.is_empty() {
            return Ok(found);
        }
        let setting = Vec::from_iter(allowed_signers.map(|file| format!("{ALLOWED_SIGNERS}={}", file.display())));
        // The `rev-list` of git 2.39 does not read the `gpg.` settings, and so trusts no SSH key.
        let options = ["--no-walk=unsorted", "--no-show-signature", "--format=%H %G?", "--stdin"];
        for line in self.git_with(&setting, "log").args(options).input(signed).text()?.lines() {
            if let Some((id, grade @ ("G" | "B"))) = line.split_once(' ')
                && let Ok(id) = id.parse()
            {
                found.insert(id, if grade == "G" { Signature::Trusted } else { Signature::Forged });
            }
        }
        Ok(found)
    }
}
