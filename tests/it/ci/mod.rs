//! `init --remote` and `init --ci`, with the jobs' own lines run as a forge would run them.

mod jobs;
mod runner;

use sha2::{Digest, Sha256};

use crate::support::Repo;
use runner::{GITHUB, GITLAB};

/// Nothing is ever fetched from it.
const URL: &str = "file:///srv/git-delta.git";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// A job as another release would have written it.
fn stamped(body: &str) -> String {
    let digest: String = Sha256::digest(body)[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{body}\n# Written by `git delta init`, which leaves it alone once it is edited. {digest}\n")
}

#[test]
fn init_says_that_a_source_is_missing_and_keeps_one_that_was_given() {
    let repo = Repo::new();
    for (forge, file) in [("github", GITHUB), ("gitlab", GITLAB)] {
        repo.ok(&format!("init --ci {forge}")).says("The job fails until").says("--ci-source URL#COMMIT");
        repo.ok(&format!("init --ci {forge} --ci-source {URL}#{COMMIT}"));
        let job = repo.read(file);
        assert!(job.contains(URL) && job.contains(COMMIT));
        assert!(!repo.ok(&format!("init --ci {forge}")).at("/next/why").contains("fails"));
        assert_eq!(repo.read(file), job);
    }
}

#[test]
fn a_source_is_a_plain_url_with_no_secret_and_a_whole_commit_id() {
    let repo = Repo::new();
    for (source, fault) in [
        (URL.to_owned(), "full commit id"),
        (format!("{URL}#main"), "full commit id"),
        (format!("git-delta-team#{COMMIT}"), "plain URL"),
        (format!("file:///$HOME#{COMMIT}"), "plain URL"),
        (format!("https://token@forge.invalid/x#{COMMIT}"), "no password or token"),
    ] {
        repo.delta(&format!("init --ci github --ci-source '{source}'")).fails(2, "usage").says(fault);
    }
    repo.delta(&format!("init --ci-source {URL}#{COMMIT}")).fails(2, "usage");
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn an_older_job_is_named_by_doctor_replaced_by_init_and_removed_by_uninstall() {
    let repo = Repo::new();
    let older = stamped(
        "      - run: cargo install --locked --version '0.1.0' git-delta-team
      - run: git fetch origin +refs/heads/record:refs/delta/ledger +refs/heads/record-notes:refs/notes/delta\n",
    );
    repo.ok("init");
    repo.write(GITHUB, format!("{older}# ours\n"));
    repo.delta("doctor").fails(1, "setup_faulty").says("from a registry").says("Remove the file");
    repo.write(GITHUB, &older);
    repo.delta("doctor").fails(1, "setup_faulty").says("from a registry").says("Run `git-delta-team init --ci github");

    repo.ok(&format!("init --ci github --ci-source {URL}#{COMMIT}"));
    repo.ok("doctor").says("git-delta.yml is up to date");
    let job = repo.read(GITHUB);
    assert!(job.contains("'+refs/heads/record*:refs/delta/ledger*'"), "{job}");
    repo.write(GITHUB, stamped(&job.replace("ubuntu-latest", "ubuntu-old")));
    repo.ok("doctor").says("git-delta.yml is outdated");
    repo.ok("init --ci github");
    assert_eq!(repo.read(GITHUB), job);

    repo.write(GITHUB, &older);
    repo.ok("uninstall");
    assert_eq!(repo.sh("git status --porcelain"), "");
}

#[test]
fn init_checks_the_remote_first_and_uninstall_is_its_inverse() {
    let repo = Repo::new();
    let everything = "cat .git/config; ls .git/hooks; git status --porcelain -uall";
    let before = repo.sh(everything);
    repo.delta("init --remote nowhere --ci github").fails(2, "usage").says("is not a remote");
    repo.delta("init --remote origin --remote-ref record").fails(2, "usage").says("full ref name");
    repo.ok("init --remote origin --ci github --dry-run");
    assert_eq!(repo.sh(everything), before);

    repo.ok("init --remote origin --ci github");
    assert_eq!(repo.sh("git config delta.remote"), "origin");
    repo.ok("uninstall --ci github");
    assert_eq!(
        repo.sh("git status --porcelain; git config delta.remote; ls .git/hooks/pre-push"),
        "origin\n.git/hooks/pre-push"
    );
    repo.ok("init --ci gitlab");
    repo.ok("uninstall");
    assert_eq!(repo.sh(everything), before);
}
