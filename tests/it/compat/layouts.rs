//! How the repository is stored, and where it stands.

use super::flows::{Flows, GIT};
use crate::support::Repo;

#[test]
fn sha256() {
    let repo = Repo::nowhere().with_variable("GIT_DEFAULT_HASH", "sha256").started();
    assert_eq!(repo.head().len(), 64);
    Flows::default().run(&repo);
}

#[test]
fn reftable() {
    let repo = Repo::nowhere().with_variable("GIT_DEFAULT_REF_FORMAT", "reftable").started();
    let has_reftable = repo.dir.join(".git/reftable").exists();
    assert!(has_reftable, "this test needs git 2.45 or later; with an older git, pass `--skip layouts::reftable`");
    Flows::default().run(&repo);
    assert_eq!(repo.sh("find .git/refs -type f"), ".git/refs/heads", "a ref was written where git never looks");

    let (ledger, lock) = (repo.ledger(), ".git/reftable/tables.list.lock");
    repo.write(lock, "");
    repo.delta("prepare US-8 --offline").fails(3, "ledger_busy").says(lock);
    assert_eq!(repo.ledger(), ledger);
    repo.sh(&format!("rm {lock} && git delta prepare US-8 --offline"));
}

#[test]
fn a_linked_worktree_of_a_bare_repository() {
    let repo = Repo::new();
    repo.sh("git clone -q --bare ../remote.git ../hub.git && cd ../hub.git
             git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*' && git fetch -q
             git worktree add -q -b story ../linked && git worktree add -q ../beside main");
    let harmless = "git -C ../beside commit -q --allow-empty -m 'somebody else'";
    Flows { harmless, ..Flows::default() }.run(&repo.at("../linked"));
    assert_eq!(repo.at("../hub.git").ok("status --all").at("/delegations/0/status"), "handoff_ready");
}

#[test]
fn inside_a_submodule() {
    let repo = Repo::new();
    repo.sh("git init -q ../outer && cd ../outer && git submodule -q add \"$HOME/remote.git\" inner
             git commit -qm outer && git -C inner switch -qc story");
    Flows::default().run(&repo.at("../outer/inner"));
    assert_eq!(repo.sh("cd ../outer; git for-each-ref refs/delta; git status --porcelain"), " M inner");
}

#[test]
fn above_a_submodule() {
    let repo = Repo::new().beginning_with(
        "git init -q ../library && (cd ../library && echo one > file && git add file && git commit -qm one)
         git submodule -q add \"$HOME/library\" vendor && git config submodule.vendor.ignore all",
    );
    Flows {
        harmless: "git submodule -q update",
        work: "git -C ../library commit -q --allow-empty -m two && git -C vendor pull -q && git add -f vendor",
        deed: "echo two >> vendor/file",
        paths: &["vendor/file"],
        probe: "cat vendor/file; git -C vendor rev-parse HEAD",
        clone: "--recurse-submodules",
        ..Flows::default()
    }
    .run(&repo);
}

#[test]
fn a_git_dir_elsewhere_with_borrowed_objects() {
    let repo = Repo::new();
    repo.sh(
        "git clone -q --shared --separate-git-dir ../store ../remote.git ../apart && git -C ../apart switch -qc story",
    );
    Flows { clone: "--reference remote.git", ..Flows::default() }.run(&repo.at("../apart"));
}

#[test]
fn a_detached_head() {
    let repo = Repo::new();
    repo.sh("git switch -q --detach");
    Flows { deed: "git switch -qc elsewhere", ..Flows::default() }.run(&repo);
    assert_eq!(repo.sh("git branch --show-current"), "");
}

#[test]
fn replace_refs_disguise_nothing() {
    let repo = Repo::new().beginning_with("echo more >> docs/guide.md");
    repo.sh("git replace --graft HEAD");
    let disguise = format!(
        "git replace sneaked $({GIT} commit-tree -p HEAD -m innocent HEAD^{{tree}})
         git replace $(git --no-replace-objects rev-parse sneaked:README.md) HEAD:README.md
         git replace refs/delta/ledger refs/delta/ledger~3"
    );
    Flows { disguise: &disguise, ..Flows::default() }.run(&repo);
}

#[test]
fn a_path_with_spaces_quotes_and_other_scripts() {
    let repo = Repo::new();
    let odd = "../it's a \"$repo\" (修复) #1 [x]";
    repo.clone()
        .with_variable("ODD", odd)
        .sh(r#"git clone -q ../remote.git "$ODD" && git -C "$ODD" switch -qc story-é"#);
    let flows = Flows { deed: "echo x > 'a b *.txt'", paths: &["a b *.txt"], ..Flows::default() };
    flows.run(&repo.at(odd));
}

#[test]
fn file_names_that_are_not_utf8() {
    let repo = Repo::new().beginning_with(r#"d=$(printf 'caf\351'); mkdir $d; echo menu > $d/$(printf '\377')"#);
    Flows {
        work: r#"echo 'fn soup()' | tee -a caf*/* > "$(printf 'new\nline \376')""#,
        deed: r#"rm -r caf*; echo x > "$(printf '\375')""#,
        paths: &[r#""caf\351/\377""#, r#""\375""#],
        ..Flows::default()
    }
    .run(&repo);
}

#[test]
fn a_worktree_or_branch_whose_name_is_not_utf8_is_refused_by_name() {
    let repo = Repo::new();
    for go_there in ["git worktree add -q --detach ../$name && cd ../$name", "git switch -qc $name"] {
        let start = format!("name=$(printf 'caf\\351'); {go_there}; git delta prepare US-7 --json");
        repo.try_sh(&start).fails(3, "unsupported_repository").says("not UTF-8");
    }
    assert_eq!(repo.ledger(), "");
}
