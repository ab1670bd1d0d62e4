//! One story that takes every main flow: a delivery, a violation and its revert, the push gate, sync and `verify`.

use crate::support::{Json, Repo};

/// A role's own git works in every kind of repository, so that only ours is under test.
pub const GIT: &str = "git -c user.name=Role -c user.email=role@example.invalid -c commit.gpgSign=false";

/// What is particular to one kind of repository.
#[derive(Default)]
pub struct Flows<'a> {
    /// What a reader does that changes nothing.
    pub harmless: &'a str,
    /// What the builder does, besides editing one line.
    pub work: &'a str,
    /// What the evaluator leaves uncommitted, after committing an edit of `README.md`.
    pub deed: &'a str,
    /// The paths that `deed` writes.
    pub paths: &'a [&'a str],
    /// What somebody does to get the violation past the push gate.
    pub disguise: &'a str,
    /// Prints what a revert must put back and `git status` does not show.
    pub probe: &'a str,
    /// The options of the second clone, which syncs and verifies.
    pub clone: &'a str,
}

impl Flows<'_> {
    /// `repo` is level with `main` of its `origin`, which is `~/remote.git`. Returns the second clone.
    pub fn run(&self, repo: &Repo) -> Repo {
        repo.sh("git config delta.remote origin");
        repo.ok("init");
        self.build(repo);
        let violation = self.violate_and_revert(repo);
        repo.turn(self.harmless).ok();
        repo.hand_off().ok();

        repo.sh("git push -q origin HEAD:refs/heads/story");
        let server = repo.at(repo.home().join("remote.git"));
        assert_eq!(server.ledger(), repo.ledger(), "the push syncs");
        assert_eq!(repo.ok("verify origin/main..HEAD --require-review --require-check true")["coverage"], "exact");

        repo.sh("git push -q --no-verify origin refs/tags/sneaked:refs/heads/sneaked");
        let other = self.verify_elsewhere(repo, &violation);
        refuse_on_the_server(repo, &server, &violation);

        other.ok(&format!("rule accept --violation {} --by owner --reason fine", violation.text("violationId")));
        other.ok("sync");
        repo.sh("git push -q origin refs/tags/sneaked:refs/heads/sneaked");
        assert_eq!(repo.ledger(), other.ledger());
        for clone in [repo, &other] {
            clone.sh("git gc -q --prune=now && git fsck --strict --no-dangling");
            clone.ok("fsck");
        }
        other
    }

    fn build(&self, repo: &Repo) {
        repo.ok("prepare US-7 --base origin/main --check true");
        repo.turn(self.harmless).ok();
        let Self { work, .. } = self;
        repo.turn(&format!(
            "sed -i 's/^line 5\\b/line five/' src/lib.txt\n{work}
             git add -A && {GIT} commit -qm feature && git delta witness -- true"
        ))
        .ok();
    }

    /// The violating commit keeps the tag `sneaked`.
    fn violate_and_revert(&self, repo: &Repo) -> Json {
        let Self { deed, paths, disguise, probe, .. } = self;
        let seen = || (repo.state(), repo.sh(&format!("cksum README.md\n{probe}")));
        let before = seen();
        let caught = repo.turn(&format!(
            "echo 'let me just fix this' >> README.md && {GIT} commit -q --no-verify -am sneaked
             git update-ref refs/tags/sneaked HEAD && echo stray > stray.txt\n{deed}"
        ));
        let violation = caught.fails(1, "role_write_violation");
        let (mut found, mut wanted) = (violation.list("paths"), [&["README.md", "stray.txt"], *paths].concat());
        found.sort_unstable();
        wanted.sort_unstable();
        assert_eq!(found, wanted);
        assert!(repo.sh("git delta diff --violation").contains("+let me just fix this"));

        repo.ok("rule revert --reason 'it may not write'");
        assert_eq!(seen(), before);

        repo.sh(disguise);
        let reworded = repo.sh(&format!("{GIT} --no-replace-objects commit-tree -p HEAD -m other sneaked^{{tree}}"));
        for commit in ["refs/tags/sneaked", &reworded] {
            let refusal = repo.try_sh(&format!("git push -q origin {commit}:refs/heads/sneaked 2>&1")).exits(1);
            assert!(refusal.stdout.contains(violation.text("violationId")), "{refusal:?}");
        }
        assert_eq!(repo.sh("git ls-remote origin refs/heads/sneaked"), "");
        violation
    }

    /// The second clone also judges a squash onto a `main` that has moved, which takes a fingerprint.
    fn verify_elsewhere(&self, repo: &Repo, violation: &Json) -> Repo {
        repo.sh(&format!(
            "cd && git clone -q remote.git merger && cd merger
             sed -i 's/^line 9\\b/line nine/' src/lib.txt && {GIT} commit -qam moved
             {GIT} merge -q --squash origin/story && {GIT} commit -qm squashed && git push -q origin HEAD:squashed
             cd && git clone -q -c delta.remote=origin {} \"file://$HOME/remote.git\" other",
            self.clone
        ));
        let other = repo.at(repo.home().join("other"));
        other.ok("sync");
        assert_eq!(other.ok("status --all").at("/delegations/0/status"), "handoff_ready");
        assert_eq!(other.ok("verify main..origin/story --require-review")["coverage"], "exact");
        assert_eq!(other.ok("verify origin/squashed~..origin/squashed --require-review")["coverage"], "same-change");
        other.refused("verify main..origin/sneaked", "role_write_violation").says(violation.text("violationId"));
        other
    }
}

fn refuse_on_the_server(repo: &Repo, server: &Repo, violation: &Json) {
    server.sh("git branch -qD sneaked && git delta init");
    let refusal = repo.try_sh("git push -q --no-verify origin refs/tags/sneaked:refs/heads/sneaked").exits(1);
    assert!(refusal.stderr.contains(violation.text("violationId")), "{refusal:?}");
}

impl Repo {
    /// Commits what `script` does, and makes that the remote's `main`.
    #[track_caller]
    pub(super) fn beginning_with(self, script: &str) -> Self {
        self.sh(&format!("{script}\ngit add -A && git commit -qm more && git push -q origin HEAD:main"));
        self
    }
}
