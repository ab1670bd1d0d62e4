//! `init --policy`: a first policy, from what the repository has.

use serde_json::{Value, json};

use crate::support::Repo;

const NPM: &str = r#"echo '{"scripts": {"test": "jest"}}' > package.json"#;

/// Commits what `script` makes, and then the starter. Returns the policy in force.
#[track_caller]
fn starter_after(script: &str) -> Value {
    let repo = Repo::new();
    repo.sh(&format!(
        "add() {{ for file; do mkdir -p $(dirname $file); echo >> $file; done; }}
        printf 'node_modules/\\n.venv/\\n' >> .gitignore; {script}; git add -A; git commit -qm project"
    ));
    repo.at("src").ok("init --policy").says("takes effect once the base");
    repo.sh("git add -A && git commit -qm policy");
    let shown = repo.ok("policy HEAD");
    assert_eq!(shown["warnings"], Value::Null);
    shown["policy"].clone()
}

#[test]
fn each_kind_of_project_gets_its_command_its_tests_and_its_setup() {
    let npm = |files: &str| format!("{NPM}; add {files}");
    for (script, commands, tests, setup) in [
        ("add Cargo.toml tests/it.rs".into(), json!(["cargo test"]), json!(["tests"]), None),
        (
            "echo [workspace] > Cargo.toml; add core/tests/it.rs".into(),
            json!(["cargo test --workspace"]),
            json!(["*/tests/*"]),
            None,
        ),
        (npm("package-lock.json src/a.test.js"), json!(["npm test"]), json!(["*.test.*"]), Some("npm ci")),
        (npm("pnpm-lock.yaml"), json!(["pnpm test"]), json!([]), Some("pnpm install --frozen-lockfile")),
        (
            npm("yarn.lock test/a.spec.js"),
            json!(["yarn test"]),
            json!(["test"]),
            Some("yarn install --frozen-lockfile"),
        ),
        (npm("yarn.lock .yarnrc.yml"), json!(["yarn test"]), json!([]), Some("yarn install --immutable")),
        ("add pytest.ini test_a.py".into(), json!(["pytest -q"]), json!(["test_*.py"]), None),
        (
            "echo 'dev = [\"pytest\"]' > pyproject.toml; add uv.lock tests/test_a.py".into(),
            json!(["uv run pytest -q"]),
            json!(["tests"]),
            Some("uv sync --locked"),
        ),
        ("add go.mod a/a_test.go; echo test: > Makefile".into(), json!(["go test ./..."]), json!(["*_test.go"]), None),
        ("echo 'check: all' > Makefile".into(), json!(["make check"]), json!([]), None),
        (npm("Cargo.toml"), json!(["cargo test", "npm test"]), json!([]), None),
        ("echo '{ broken' > package.json; echo all: > Makefile".into(), json!([]), json!([]), None),
        (NPM.replace("jest", "echo no test specified && exit 1"), json!([]), json!([]), None),
    ] {
        let policy = starter_after(&script);
        assert_eq!((&policy["checks"]["commands"], &policy["checks"]["tests"]), (&commands, &tests), "{script}");
        assert_eq!(policy["worktree"], json!({"copy": [], "link": [], "setup": setup}), "{script}");
    }
}

#[test]
fn only_what_is_there_ignored_and_safe_to_share_is_copied_or_linked() {
    let all = format!("{NPM}; add Cargo.toml package-lock.json .env node_modules/a/a.test.js target/a .venv/a.pth");
    let policy = starter_after(&all);
    assert_eq!(policy["worktree"], json!({"copy": [".env"], "link": ["node_modules"], "setup": null}));
    assert_eq!(policy["checks"]["tests"], json!([]));

    let installs = json!({"copy": [], "link": [], "setup": "npm ci"});
    assert_eq!(starter_after(&format!("{all}; git add -f .env node_modules"))["worktree"], installs);
    let workspace = format!(r#"{all}; rm .env; echo '{{"workspaces": ["a"]}}' > package.json"#);
    assert_eq!(starter_after(&workspace)["worktree"], installs);
}

#[test]
fn it_is_never_overwritten_and_never_uninstalled() {
    let repo = Repo::new();
    repo.ok("init --policy --dry-run").says(".git-delta.toml");
    assert_eq!(repo.sh("git status --porcelain"), "");
    repo.ok("init --policy").says("No test command was found");
    let starter = repo.read(".git-delta.toml");
    assert!(["reviewers", "generators", "exempt"].iter().all(|key| !starter.contains(key)), "{starter}");

    repo.ok("uninstall");
    repo.delta("uninstall --policy").fails(2, "usage");
    assert_eq!(repo.read(".git-delta.toml"), starter);

    repo.write(".git-delta.toml", "mine");
    assert_eq!(repo.ok("init --policy").at("/files/0/state"), "kept");
    assert_eq!(repo.read(".git-delta.toml"), "mine");
    repo.sh("ln -sf ../elsewhere .git-delta.toml && git delta init --policy && test ! -e ../elsewhere");
}

#[test]
fn a_repository_with_no_commit_gets_one_too() {
    let repo = Repo::nowhere();
    repo.sh("git init -q && touch .env && git delta init --policy && git add .git-delta.toml && git commit -qm policy");
    assert_eq!(repo.ok("policy").at("/source"), repo.head());
}
