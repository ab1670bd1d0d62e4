//! `init --remote` and `init --ci`, with the jobs' own lines run as a forge would run them.

use crate::support::Repo;

#[test]
fn each_job_passes_a_reviewed_head_and_fails_one_more_commit() {
    for (forge, file, variables) in [
        ("github", ".github/workflows/git-delta.yml", "BASE=main HEAD"),
        ("gitlab", ".gitlab/git-delta.yml", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_COMMIT_SHA"),
    ] {
        let repo = Repo::new();
        repo.ok(&format!("init --ci {forge} --remote origin --remote-ref refs/heads/record")).says(file);
        let job = repo.read(file);
        let lines = job.lines().map(|line| line.trim().trim_start_matches("- ").trim_start_matches("run: "));
        let script: Vec<_> =
            lines.filter(|line| line.starts_with("git fetch") || line.starts_with("git-delta-team ")).collect();
        assert_eq!(script.len(), 2);

        repo.deliver("one", "");
        repo.sh("git push -q origin story && git clone -q ../remote.git ../ci");
        let run = || {
            let script = format!("git fetch -q; {variables}={}\n{}", repo.head(), script.join("\n"));
            repo.at("../ci").try_sh(&script)
        };
        assert!(run().exits(0).stdout.contains("covers 1 of 1 commit"));
        repo.sh("echo more >> one.txt && git commit -qam more && git push -q origin story");
        assert!(run().exits(1).stderr.contains("review_missing"));
    }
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
