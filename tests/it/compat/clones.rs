//! Clones and checkouts that hold only a part of the repository.

use super::flows::Flows;
use crate::support::Repo;

/// A clone of a remote that has some history, and folders that a sparse checkout leaves out.
fn cloned(options: &str) -> Repo {
    let origin = Repo::new()
        .beginning_with("mkdir -p docs/deep && echo page > docs/deep/page.md && echo '*.md text' > docs/.gitattributes")
        .beginning_with("echo more >> docs/guide.md && echo more >> src/lib.txt");
    origin.sh(&format!(
        "git -C ../remote.git config uploadPack.allowFilter true
         git clone -q {options} \"file://$HOME/remote.git\" ../part && git -C ../part switch -qc story"
    ));
    origin.at("../part")
}

fn missing_objects(repo: &Repo) -> usize {
    repo.sh("git rev-list --objects --missing=print origin/main").lines().filter(|line| line.starts_with('?')).count()
}

/// The evaluator also writes outside the cone, where `git add` would not look.
fn sparse(clone: &str) -> Flows<'_> {
    Flows {
        harmless: "git status; git sparse-checkout reapply",
        deed: "mkdir -p docs/deep && echo changed > docs/deep/page.md && echo new > docs/new.md",
        paths: &["docs/deep/page.md", "docs/new.md"],
        probe: "find . -path ./.git -prune -o -path ./.delta -prune -o -print | sort",
        clone,
        ..Flows::default()
    }
}

#[test]
fn a_shallow_clone() {
    let repo = cloned("--depth 1");
    let other = Flows { clone: "--depth 2 --no-single-branch", ..Flows::default() }.run(&repo);
    assert_eq!([repo, other].map(|clone| clone.sh("git rev-parse --is-shallow-repository")), ["true"; 2]);
}

#[test]
fn a_partial_clone_without_blobs() {
    let repo = cloned("--filter=blob:none");
    let other = Flows { clone: "--filter=blob:none --no-checkout", ..Flows::default() }.run(&repo);
    assert!(missing_objects(&repo) > 0 && missing_objects(&other) > 0, "only what is needed is fetched");
}

#[test]
fn a_partial_clone_without_trees() {
    let repo = cloned("--filter=tree:0");
    let other = Flows { clone: "--filter=tree:0 --no-checkout", ..Flows::default() }.run(&repo);
    assert!(missing_objects(&repo) > 0 && missing_objects(&other) > 0, "only what is needed is fetched");
}

#[test]
fn a_partial_clone_that_cannot_reach_its_remote_neither_passes_nor_accuses() {
    for filter in ["blob:none", "tree:0"] {
        let repo = cloned("");
        repo.sh("git config delta.remote origin");
        repo.ok("prepare US-7 --profile verified");
        repo.turn("for n in $(seq 30); do echo \"fn part_$n()\" > src/$n; done; git add src; git commit -qm many").ok();
        repo.turn("true").ok();
        repo.sh(&format!(
            "git delta sync && git switch -q main && echo moved >> README.md && git commit -qam moved
             git merge -q --squash story && git commit -qm squashed && git push -q origin main
             git clone -q -c delta.remote=origin --no-checkout --filter={filter} \"file://$HOME/remote.git\" ../ci
             git -C ../ci delta sync && mv ../remote.git ../away.git"
        ));
        let (ci, verify) = (repo.at("../ci"), "verify main~..main --require-review");
        ci.delta(verify).exits(3).json().says("fetch");
        repo.sh("mv ../away.git ../remote.git");
        assert_eq!(ci.ok(verify)["coverage"], "same-change");
        assert!(ci.sh("ls .git/objects/pack/*.promisor").lines().count() < 15, "each file took a fetch of its own");
    }
}

#[test]
fn a_sparse_checkout() {
    let repo = cloned("--sparse");
    repo.sh("git sparse-checkout set --no-sparse-index src && test ! -e docs");
    sparse("--sparse").run(&repo);
}

#[test]
fn a_sparse_index() {
    let repo = cloned("--sparse");
    repo.sh("git sparse-checkout set --sparse-index src");
    sparse("--sparse -c index.sparse=true").run(&repo);
    assert!(repo.sh("git ls-files --sparse").lines().any(|entry| entry == "docs/"), "the index is still sparse");
}

#[test]
fn a_sparse_index_of_a_partial_clone() {
    let repo = cloned("--sparse --filter=blob:none");
    repo.sh("git sparse-checkout set --sparse-index src");
    sparse("--sparse --filter=blob:none").run(&repo);
    assert!(missing_objects(&repo) > 0, "only what is needed is fetched");
}
