//! The real husky, lefthook and pre-commit. `tests/hook-managers.sh` installs them and runs these.

use super::flows::{Flows, GIT};
use crate::support::Repo;

/// The project's own hook, which each manager is told to run. It refuses while `~/veto` exists.
const OWN_HOOK: &str = "echo \"$1\" >> ~/ran; test ! -e ~/veto\n";

fn managed(set_up: &str) -> Repo {
    let repo = Repo::new();
    repo.write("own.sh", OWN_HOOK);
    repo.sh(set_up);
    repo
}

/// `reinstall` is what the manager does to the hooks folder whenever the project's dependencies are installed.
fn works_beside(repo: Repo, reinstall: &str) {
    repo.ok("init");
    let repo = repo.beginning_with(reinstall);
    assert!(repo.ok("init").0.get("warnings").is_none(), "the gate is known to be active");

    repo.sh("rm ~/ran");
    let deed = format!("git add stray.txt && {GIT} commit -m early 2>&1 | grep -q commit_refused");
    Flows { deed: &deed, ..Flows::default() }.run(&repo);
    assert_eq!(repo.sh("sort -u ~/ran"), "pre-commit\npre-push");

    // Managers skip hooks where they see no changed file, and show them only the first ref.
    for refs in [":refs/delta/ledger", "HEAD:refs/delta/local/x", "HEAD:refs/heads/a HEAD:refs/delta/local/x"] {
        let refusal = repo.try_sh(&format!("git push origin {refs} 2>&1")).exits(1);
        assert!(refusal.stdout.contains("push_refused") && !refusal.stdout.contains("remote:"), "{refusal:?}");
    }

    let push = "git push -q origin HEAD:story";
    repo.sh("echo later >> docs/guide.md && git commit -qam later && touch ~/veto");
    repo.try_sh(push).exits(1);
    repo.ok("uninstall");
    repo.try_sh(push).exits(1);
    repo.sh(&format!("rm ~/veto && {push}"));
}

#[test]
#[ignore = "run by tests/hook-managers.sh"]
fn husky() {
    let repo = managed("husky && for hook in pre-commit pre-push; do echo \"sh own.sh $hook\" > .husky/$hook; done");
    works_beside(repo, "husky");
}

#[test]
#[ignore = "run by tests/hook-managers.sh"]
fn lefthook() {
    let repo = managed(
        r"printf '%s:\n  commands:\n    own:\n      run: sh own.sh %s\n' pre-commit pre-commit pre-push pre-push \
            > lefthook.yml && lefthook install",
    );
    // The user does what `init` prints.
    let manual = repo.ok("init").text("manual").to_owned();
    let [_, config, _, script] = manual.split("\n\n").collect::<Vec<_>>()[..] else { panic!("{manual}") };
    repo.write("git-delta.yml", config);
    repo.write(".lefthook/pre-push/git-delta.sh", script);
    repo.sh("chmod +x .lefthook/*/* && echo 'extends: [git-delta.yml]' >> lefthook.yml");
    works_beside(repo, "lefthook install");
}

#[test]
#[ignore = "run by tests/hook-managers.sh"]
fn pre_commit() {
    let hook =
        |stage| format!("  - {{id: own, name: own, language: system, entry: sh own.sh {stage}, stages: [{stage}]}}\n");
    let install = "pre-commit install -t pre-commit -t pre-push";
    let config = format!("repos:\n- repo: local\n  hooks:\n{}{}", hook("pre-commit"), hook("pre-push"));
    for before in ["true", "git delta init"] {
        works_beside(managed(&format!("{before}; echo '{config}' > .pre-commit-config.yaml; {install}")), install);
    }
}
