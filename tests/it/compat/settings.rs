//! Settings that change what git sees in a worktree, or how it commits.

use super::flows::Flows;
use crate::support::Repo;

#[test]
fn a_split_index() {
    let repo = Repo::new();
    repo.sh("git config core.splitIndex true && git config splitIndex.maxPercentChange 100
             git update-index --split-index");
    let deed = "echo new > docs/new.md && git rm -q docs/guide.md && git add docs";
    Flows { deed, paths: &["docs/guide.md", "docs/new.md"], ..Flows::default() }.run(&repo);
    assert_ne!(repo.sh("git rev-parse --shared-index-path"), "");
}

#[test]
fn the_index_of_a_large_repository() {
    let repo = Repo::new();
    repo.sh("git config --global feature.manyFiles true && rm .git/index && git reset -q && git status
             git config --global fetch.writeCommitGraph true && git commit-graph write --reachable
             git repack -qad --write-midx");
    Flows { harmless: "git status", ..Flows::default() }.run(&repo);
}

#[test]
fn autocrlf() {
    let repo = Repo::new();
    repo.sh("git config --global core.autocrlf true && git ls-files -z | xargs -0 rm && git checkout -q .");
    assert_eq!(repo.read("README.md"), "readme\r\n");
    Flows {
        harmless: "touch README.md src/lib.txt",
        work: r"printf 'fn search()\r\n' > src/new.txt",
        deed: r"printf 'more\r\n' >> src/new.txt",
        paths: &["src/new.txt"],
        probe: "cksum src/*",
        clone: "-c core.autocrlf=false",
        ..Flows::default()
    }
    .run(&repo);
}

#[test]
fn git_lfs() {
    let repo = Repo::new().beginning_with("git lfs install && git lfs track '*.bin' && seq 20000 > old.bin");
    let other = Flows {
        harmless: "touch *.bin",
        work: "seq 30000 > new.bin",
        deed: "echo more >> new.bin && rm old.bin",
        paths: &["new.bin", "old.bin"],
        probe: "cksum *.bin",
        ..Flows::default()
    }
    .run(&repo);
    assert!(repo.sh("git show HEAD:new.bin").starts_with("version https://git-lfs"));
    other.sh("git switch -q story && seq 30000 | cmp - new.bin");
}

#[test]
fn no_file_modes() {
    let repo = Repo::new().beginning_with("echo true > run.sh && chmod +x run.sh");
    repo.sh("git config core.fileMode false");
    Flows {
        harmless: "chmod +x README.md docs/guide.md && chmod -x run.sh",
        work: "echo 'fn tool()' > tool.sh && git add --chmod=+x tool.sh",
        deed: "git update-index --chmod=-x run.sh",
        paths: &["run.sh"],
        clone: "-c core.fileMode=false",
        ..Flows::default()
    }
    .run(&repo);
}

#[test]
fn no_symlinks() {
    let repo = Repo::new().beginning_with("ln -s README.md link");
    repo.sh("git config core.symlinks false && rm link && git checkout -q link");
    Flows {
        harmless: "touch link",
        work: "printf docs/guide.md > link",
        deed: "printf elsewhere > link",
        paths: &["link"],
        probe: "test ! -L link && cat link",
        clone: "-c core.symlinks=false",
        ..Flows::default()
    }
    .run(&repo);
    assert!(repo.sh("git ls-tree HEAD link").starts_with("120000"));
}

#[test]
fn no_user_identity() {
    let repo = Repo::new();
    repo.sh("git config --global --remove-section user && git config --global user.useConfigOnly true");
    repo.try_sh("git commit --allow-empty -m nobody").exits(128);
    Flows::default().run(&repo);
    assert_eq!(repo.sh("git log --format=%an refs/delta/ledger refs/notes/delta | sort -u"), "git delta");
}

#[test]
fn commit_signing_with_no_terminal() {
    let repo = Repo::new();
    repo.write("../gpg", "#!/bin/sh\ntouch ~/asked; exit 2\n");
    repo.sh("chmod +x ../gpg && git config --global gpg.program ~/gpg && git config --global commit.gpgSign true
             ! git commit -q --allow-empty -m signed && rm ../asked");
    Flows::default().run(&repo);
    assert!(!repo.home().join("asked").exists());
}
