//! What the jobs do with each kind of event.

use super::{
    COMMIT, URL,
    runner::{self, Outcome, Values},
};
use crate::support::Repo;

/// It would run a command, if a shell were to read it.
const ODD_BRANCH: &str = "x$(touch${IFS}$HOME/ran);\"`id`";

/// Both jobs are set up, and git does not see them.
fn project(options: &str) -> Repo {
    let repo = Repo::new();
    repo.sh("printf '.github\\n.gitlab\\n' >> .git/info/exclude");
    for forge in ["github", "gitlab"] {
        repo.ok(&format!("init --ci {forge} {options}"));
    }
    repo
}

fn sharing_project(options: &str) -> Repo {
    project(&format!("--remote origin --ci-source {URL}#{COMMIT} {options}"))
}

fn values(pairs: &[(&str, &str)]) -> Values {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

fn pull_request(repo: &Repo, base: &str) -> Values {
    values(&[
        ("github.event_name", "pull_request"),
        ("github.base_ref", base),
        ("github.event.pull_request.head.sha", &repo.head()),
    ])
}

fn branch_pipeline(repo: &Repo, branch: &str) -> Values {
    values(&[
        ("CI_PIPELINE_SOURCE", "push"),
        ("CI_DEFAULT_BRANCH", "main"),
        ("CI_COMMIT_BRANCH", branch),
        ("CI_COMMIT_SHA", &repo.head()),
    ])
}

fn merge_request(repo: &Repo, target: &str) -> Values {
    values(&[
        ("CI_PIPELINE_SOURCE", "merge_request_event"),
        ("CI_DEFAULT_BRANCH", "main"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", target),
        ("CI_COMMIT_SHA", &repo.head()),
    ])
}

/// A request for HEAD, on GitHub and on GitLab.
fn requests(repo: &Repo, base: &str) -> [Outcome; 2] {
    [runner::github(repo, pull_request(repo, base)), runner::gitlab(repo, merge_request(repo, base)).unwrap()]
}

#[test]
fn a_request_passes_if_reviewed_and_fails_with_one_more_commit_and_has_a_report_either_way() {
    for options in ["", "--remote-ref refs/heads/record"] {
        let repo = sharing_project(options);
        repo.deliver("greeting", "");
        repo.sh("git push -q origin story");
        for job in requests(&repo, "main") {
            assert!(job.ends(0, "covers 1 of 1 commit").report.contains("greeting"));
        }
        repo.sh("echo more >> greeting.txt && git commit -qam more && git push -q origin story");
        for job in requests(&repo, "main") {
            assert!(job.ends(1, "review_missing").report.contains(&repo.head()[..7]), "{job:#?}");
        }
    }
}

#[test]
fn a_first_run_with_no_ledger_reaches_verify_and_its_build_serves_the_next() {
    let repo = sharing_project("");
    repo.sh("echo more >> README.md && git commit -qam more && git push -q --no-verify origin story");
    assert_eq!(repo.sh("git ls-remote origin 'refs/delta/*' 'refs/notes/*'"), "");
    for job in requests(&repo, "main") {
        job.ends(3, "ledger").ends(3, &format!("--locked --git {URL} --rev {COMMIT} "));
        assert!(job.report.contains("Not covered: 1 of 1 commit") && job.report.contains("no ledger"), "{job:#?}");
    }
    for job in requests(&repo, "main") {
        assert!(!job.ends(3, "ledger").log.contains("cargo"));
    }
}

#[test]
fn a_fetch_that_fails_ends_the_job() {
    let repo = sharing_project("");
    repo.deliver("one", "");
    repo.sh("git push -q origin story");
    // The clone has the code, and the remote can no longer send the ledger.
    repo.server().sh(r#"lost=$(echo lost | git hash-object --stdin)
        tree=$(printf '100644 blob %s\tlost\n' "$lost" | git mktree --missing)
        git update-ref refs/delta/ledger "$(git commit-tree -m lost "$tree")""#);
    for job in requests(&repo, "main") {
        assert!(job.code > 0 && job.log.contains("fatal:") && !job.log.contains("error["), "{job:#?}");
    }
}

#[test]
fn a_merge_queue_verifies_each_entry_on_the_one_before() {
    let repo = sharing_project("");
    repo.deliver("one", "");
    repo.sh("git switch -qc second main");
    repo.deliver("two", "");
    let enqueue = |merge: &str| {
        let base = repo.head();
        repo.sh(&format!("{merge} && git push -q origin HEAD:refs/heads/gh-readonly-queue/main/entry"));
        let event = [
            ("github.event_name", "merge_group"),
            ("github.event.merge_group.base_sha", &base),
            ("github.event.merge_group.head_sha", &repo.head()),
        ];
        runner::github(&repo, values(&event))
    };
    repo.sh("git switch -q --detach main");
    assert_eq!(enqueue("git merge -q --no-ff story").ends(0, "covers 2 of 2 commits").name, "verify");
    assert!(enqueue("git merge -q --squash second && git commit -qm two").ends(0, "1 of 1").report.contains("two"));
    enqueue("echo more >> one.txt && git commit -qam more").ends(1, "review_missing");
}

#[test]
fn a_push_to_the_base_branch_only_fills_the_cache() {
    let repo = sharing_project("");
    let push = runner::github(&repo, values(&[("github.event_name", "push")]));
    assert_eq!(push.ends(0, "cargo install").name, "build");
    assert!(!runner::github(&repo, pull_request(&repo, "main")).log.contains("cargo"));
}

#[test]
fn a_branch_pipeline_verifies_against_the_default_branch() {
    let repo = sharing_project("");
    repo.deliver("one", "");
    repo.sh("git push -q origin story");
    let run = |branch| runner::gitlab(&repo, branch_pipeline(&repo, branch));
    run("story").unwrap().ends(0, "covers 1 of 1 commit");
    repo.sh("echo more >> one.txt && git commit -qam more && git push -q origin story");
    run("story").unwrap().ends(1, "review_missing");
    // A tag's pipeline has no branch.
    assert!(run("main").is_none() && run("").is_none());
}

#[test]
fn a_merged_result_is_verified_by_the_requests_own_head() {
    let repo = sharing_project("");
    repo.deliver("one", "");
    let head = repo.head();
    repo.sh("git switch -qc result main && git merge -q --no-ff story && git push -q origin result");
    let mut pipeline = merge_request(&repo, "main");
    pipeline.insert("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA".into(), head);
    runner::gitlab(&repo, pipeline).unwrap().ends(0, "covers 1 of 1 commit");
}

#[test]
fn a_base_branchs_name_is_only_a_name() {
    let repo = sharing_project("");
    repo.sh(&format!(
        "echo more >> README.md && git commit -qam more && git push -q origin 'HEAD:refs/heads/{ODD_BRANCH}'"
    ));
    repo.deliver("one", "");
    repo.sh("git push -q origin story");
    for job in requests(&repo, ODD_BRANCH) {
        job.ends(0, "covers 1 of 1 commit");
    }
    assert!(!repo.home().join("ran").exists());
}

#[test]
fn a_file_of_the_request_does_not_pass_for_the_cached_program() {
    let repo = sharing_project("");
    repo.deliver("one", "");
    repo.write(".git-delta-program/bin/git-delta-team", "#!/bin/sh\n");
    repo.sh("chmod +x .git-delta-program/bin/* && git add -A && git commit -qm more && git push -q origin story");
    runner::gitlab(&repo, merge_request(&repo, "main")).unwrap().ends(1, "review_missing");
}

#[test]
fn with_no_source_a_job_installs_nothing_until_the_forges_variables_name_one() {
    let repo = project("--remote origin");
    repo.deliver("one", "");
    repo.sh("git push -q origin story");
    for job in requests(&repo, "main") {
        assert!(!job.ends(1, "Set the variables GIT_DELTA_URL and GIT_DELTA_COMMIT").log.contains("cargo"));
    }
    let (mut on_github, mut on_gitlab) = (pull_request(&repo, "main"), merge_request(&repo, "main"));
    on_github.extend(values(&[("vars.GIT_DELTA_URL", URL), ("vars.GIT_DELTA_COMMIT", COMMIT)]));
    on_gitlab.extend(values(&[("GIT_DELTA_URL", URL), ("GIT_DELTA_COMMIT", COMMIT)]));
    for job in [runner::github(&repo, on_github), runner::gitlab(&repo, on_gitlab).unwrap()] {
        job.ends(0, &format!("--git {URL} --rev {COMMIT} ")).ends(0, "covers 1 of 1 commit");
    }
}
