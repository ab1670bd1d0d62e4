//! Snapshots against their oracle: git's own `add -A` and `write-tree`, on a copy of the index.

use fastrand::Rng;

use crate::support::Repo;

#[track_caller]
fn assert_as_git_sees_it(repo: &Repo, context: &str) {
    let untouched = "cksum < .git/index; git stash list";
    let before = repo.sh(untouched);
    repo.ok("prepare S");
    assert_eq!(repo.sh(untouched), before, "{context}");
    let ours = repo.ok("log");
    repo.ok("conclude --delivery-disposition owner_hold");
    let oracle = repo.sh("cp -p .git/index .git/copy && export GIT_INDEX_FILE=.git/copy && git write-tree && git add \
                          -A && git write-tree");
    assert_eq!(
        format!("{}\n{}", ours.at("/events/0/snapshot/indexTree"), ours.at("/events/0/snapshot/tree")),
        oracle,
        "{context}"
    );
}

#[test]
fn random_worktrees_give_the_tree_that_git_gives() {
    let settings = [
        "true",
        "git config core.autocrlf true",
        "git config core.fileMode false",
        "git config core.splitIndex true",
        "git config index.version 4",
    ];
    for (seed, setting) in settings.into_iter().enumerate() {
        let (repo, mut random) = (Repo::new(), Rng::with_seed(seed as u64));
        repo.sh(&format!("{setting} && rm .git/index && git reset -q"));
        for round in 0..6 {
            let mut script = String::new();
            for _ in 0..8 {
                let names = [
                    "a",
                    "a/b",
                    "a/b/c",
                    "a.b",
                    "a-b",
                    "src/lib.txt",
                    "src",
                    "docs/x y",
                    "target/o",
                    "é",
                    ".env",
                    "a/.gitignore",
                ];
                let path = random.choice(names).unwrap();
                let clear = format!(
                    "rm -rf '{path}'; p='{path}'; while p=$(dirname \"$p\"); [ \"$p\" != . ]; do [ -d \"$p\" -a ! -L \
                     \"$p\" ] || rm -f \"$p\"; done; mkdir -p \"$(dirname '{path}')\""
                );
                script += &match random.u8(..10) {
                    0..=2 => format!("{clear}; echo {} > '{path}'", random.u16(..)),
                    3 => format!("{clear}; printf 'b\\r\\n{}\\r\\n' > '{path}'", random.u8(..3)),
                    4 if !path.ends_with("gitignore") => format!("{clear}; ln -s docs '{path}'"),
                    5 => format!("rm -rf '{path}'"),
                    6 => format!("chmod +x '{path}'"),
                    7 => format!("git add -N '{path}'"),
                    8 => format!("git add -A '{path}'"),
                    _ => "git add -A; git commit -qm more".into(),
                };
                script.push('\n');
            }
            repo.sh(&format!("set +e\n{script}true"));
            assert_as_git_sees_it(&repo, &format!("{setting}, round {round}:\n{script}"));
        }
    }
}

#[test]
fn attributes_filters_and_odd_names_give_the_tree_that_git_gives() {
    for script in [
        "echo '*.txt text eol=crlf ident' > .gitattributes && printf '$Id: x $\\r\\n' > new.txt",
        "git config filter.up.clean 'tr a-z A-Z' && echo '*.md filter=up' > .gitattributes && echo more | tee -a \
         README.md docs/guide.md",
        "ln -s README.md link && git add link && git config core.symlinks false && rm link && printf docs > link",
        "echo x > \"$(printf 'caf\\351')\" && echo y > \"$(printf 'new\\nline')\" && echo z > ./-dash",
        "git clone -q ../remote.git inner",
        "mkdir cache && echo '*' > cache/.gitignore && echo x > cache/x && echo '*.md' > src/.gitignore",
    ] {
        let repo = Repo::new();
        repo.sh(script);
        assert_as_git_sees_it(&repo, script);
    }
}
