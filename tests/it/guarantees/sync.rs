//! A violation outlives a sync with a copy of its clone that went on without it.

use super::{EDIT, Protocol, STRAY_COMMIT};
use crate::support::Repo;

in_every_protocol!(a_sync_never_supersedes_a_violation, honest_work_is_pushed_after_such_a_sync);

/// The clone is copied during a review, in which the reviewer runs `script`. The copy goes on and publishes first.
fn synced_after_its_copy(protocol: Protocol, script: &str, exit_code: i32) -> Repo {
    let repo = Repo::sharing();
    repo.ok("init");
    protocol.start(&repo, "");
    protocol.write(&repo, EDIT);
    let turn = protocol.open_review(&repo);
    repo.ok("sync");
    repo.sh("cp -R . ../copy");

    repo.sh(script);
    repo.write(turn.text("reportPath"), protocol.approval());
    repo.validate(&turn).exits(exit_code);

    // It is as good if the copy is not taken for the holder.
    let copy = repo.at("../copy");
    let lost = copy.delta("lost --cause no-report");
    assert!(matches!(lost.code, Some(0 | 1)), "{lost:?}");
    copy.ok("sync");
    let synced = repo.ok("sync");
    if exit_code == 1 {
        assert!(synced["sent"].as_u64() > Some(0), "{synced:?}");
    }
    repo
}

fn a_sync_never_supersedes_a_violation(protocol: Protocol) {
    let repo = synced_after_its_copy(protocol, STRAY_COMMIT, 1);
    let copy = repo.at("../copy");
    copy.ok("sync");
    copy.sh("git fetch -q '../my repo' story:stray");
    for (clone, branch) in [(&repo, "story"), (&copy, "stray")] {
        assert!(clone.try_sh(&format!("git push -q origin {branch}")).exits(1).stderr.contains("push_refused"));
        clone.refused(&format!("verify main..{branch}"), "role_write_violation");
        assert!(!clone.ok("fsck").0.to_string().contains("incomplete"));
        assert!(clone.sh(&format!("git notes --ref=delta show {branch}")).contains("violation story="));
    }
    repo.sh("git push -q origin story~1:refs/heads/clean");
}

fn honest_work_is_pushed_after_such_a_sync(protocol: Protocol) {
    let repo = synced_after_its_copy(protocol, "true", 0);
    repo.sh("git push -q origin story");
    repo.ok("fsck");
}
