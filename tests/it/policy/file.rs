//! Where the policy file is read from, and what is said of one that is wrong.

use serde_json::{Value, json};

use super::{CHECK, FEATURE, POLICY, project};
use crate::support::{Json, Repo, Run, plans};

const FILE: &str = ".git-delta.toml";
const START: &str = "prepare US-7 --profile verified";
const EVERY_KEY: &str = r#"enforce = true # a comment

[checks]
commands = ["pytest -q"]
tests = ["tests", "*_test.py"]
weakened = "reviewer"

[worktree]
copy = [".env"]
link = ["node_modules"]
setup = "uv sync"

[review]
reviewers = 1
generators = ["ruff format ."]
signers = ".allowed_signers"

[[path]]
match = ["docs", "*.md"]
reviewers = 0

[[path]]
match = ["src/auth"]
reviewers = 2
person = true

[[exempt]]
author = "dependabot[bot]"
paths = ["uv.lock"]
"#;

/// Each with its line, and words of its refusal.
const WRONG_SHAPES: [(&str, usize, &str); 17] = [
    ("\n[cheks]", 2, "Did you mean `checks`?"),
    ("[checks]\ncommand = ['a']", 2, "Did you mean `commands`?"),
    ("[checks]\nTests = ['a']", 2, "Did you mean `tests`?"),
    ("[checks]\nweakened = 'persons'", 2, "Did you mean `person`?"),
    ("[[path]]\nmatch = ['a']\n[[path]]\nmatch = ['b']\npersons = true", 5, "Did you mean `person`?"),
    ("commands = ['a']", 1, "`commands` belongs under [checks]"),
    ("[checks]\nenforce = false", 2, "`enforce` belongs at the top"),
    ("[checks]\ncommands = 'a'", 2, "expected a list"),
    ("[worktree]\nsetup = ['a']", 2, "expected a string"),
    ("enforce = 'false'", 1, "expected true or false"),
    ("[review]\nreviewers = -1", 2, "a whole number"),
    ("[review]\nreviewers = 256", 2, "a whole number"),
    ("\n[[path]]\nperson = true", 2, "missing field `match`"),
    ("\n[path]\nmatch = ['a']", 2, "begins with [[path]]"),
    ("\n[[checks]]\ncommands = ['a']", 2, "begins with [checks]"),
    ("checks = [['a']]", 1, "begins with [checks]"),
    ("[checks]\nweakened = true", 2, "`weakened` must be"),
];

impl Repo {
    /// Commits `policy`, and shows the policy of that commit.
    fn policy_of(&self, policy: impl AsRef<[u8]>) -> Run {
        self.write(FILE, policy);
        self.sh("git add -A && git commit -q --allow-empty -m policy");
        self.delta("policy HEAD")
    }

    /// Changes the policy on `main`, and comes back.
    fn publish_policy(&self, policy: &str) {
        self.sh("git worktree add -q ../base main");
        self.write(format!("../base/{FILE}"), policy);
        self.sh("git -C ../base commit -qam policy && git push -q origin main && git worktree remove ../base");
    }
}

#[track_caller]
fn assert_refused_at_their_lines(faults: &[(&str, usize, &str)]) {
    let repo = Repo::new();
    for (policy, line, words) in faults {
        let refusal = repo.policy_of(policy).fails(2, "policy_invalid");
        assert_eq!(refusal.says(words).says(&format!("{FILE}:{line}: "))["line"], *line, "{policy}");
    }
}

fn needs(shown: &Json) -> Vec<&str> {
    shown["needs"].as_array().unwrap().iter().map(|need| need["what"].as_str().unwrap()).collect()
}

#[test]
fn it_is_read_from_the_tip_of_the_base_and_never_from_the_branch_or_the_worktree() {
    let repo = project("[checks]\ncommands = ['at the fork']\n");
    repo.publish_policy(POLICY);
    repo.policy_of("enforce = false\n[checks]\ncommands = ['on the branch']\n").ok();
    repo.write(FILE, "broken");
    let shown = repo.ok("policy");
    assert_eq!(shown.says("is not in force, and is invalid").text("source"), repo.sh("git rev-parse main"));
    assert_eq!(shown.at("/policy/checks/commands/0"), CHECK);

    repo.sh("git checkout -q .");
    repo.ok(START);
    repo.delta("verify main").exits(1);
    let brief = repo.brief(&repo.ok("dispatch"));
    assert!(brief.contains(CHECK) && !brief.contains("at the fork") && !brief.contains("on the branch"), "{brief}");
}

#[test]
fn a_delegation_keeps_the_policy_that_it_began_with() {
    let repo = project(POLICY);
    repo.ok(START);
    repo.publish_policy("broken");
    let builder = repo.ok("dispatch");
    repo.sh(&format!("{FEATURE} && git commit -qam work"));
    repo.report(&builder);
    repo.validate(&builder).fails(1, "evidence_missing").says(CHECK);
    repo.ok(&format!("witness -- {CHECK}"));
    repo.validate(&builder).ok();
}

#[test]
fn a_broken_policy_stops_every_start_and_verify_and_doctor_says_so() {
    let repo = project("[checks]\ncomands = []\n");
    repo.sh(&format!("{FEATURE} && git commit -qam work"));
    repo.write("../plan.md", plans::plan(1));
    repo.write("../models.json", plans::POLICY);
    let before = repo.sh("git for-each-ref; git worktree list");
    for line in [
        START,
        "prepare US-7 --worktree",
        "prepare US-7 --review main..HEAD",
        "plan start ../plan.md --policy ../models.json",
        "crew open perf --goal faster",
        "verify main",
        "policy",
    ] {
        let refusal = repo.delta(line).fails(2, "policy_invalid");
        assert_eq!(refusal.says("Did you mean `commands`?")["line"], 2, "{line}");
    }
    assert_eq!(repo.sh("git for-each-ref; git worktree list"), before);

    repo.ok("init");
    repo.refused("doctor", "setup_faulty").says("1 problem, under policy").says(".git-delta.toml:2: ");
    repo.publish_policy(POLICY);
    repo.ok("doctor").says("main is valid");
}

#[test]
fn a_wrong_key_or_type_is_refused_at_its_line() {
    assert_refused_at_their_lines(&WRONG_SHAPES);
}

#[test]
fn text_that_is_not_toml_is_refused_at_its_line() {
    assert_refused_at_their_lines(&[
        ("[checks]\ncommands = [“make test”]", 2, "curly quotes"),
        ("[checks]\ncommands\u{2003}= ['a']", 2, "U+2003"),
        ("```toml\n[checks]\n```", 1, "Markdown fence"),
        ("[checks]\n\n[checks]", 3, "duplicate"),
        ("[checks]\ncommands = ['a',\n", 2, "`]`"),
    ]);
}

#[test]
fn a_value_that_would_not_do_what_it_seems_to_is_refused_at_its_line() {
    assert_refused_at_their_lines(&[
        ("[checks]\ncommands = [\n'a',\n'',\n]", 4, "not empty"),
        ("[checks]\ncommands = ['make\u{200b}test']", 2, "U+200B"),
        ("[checks]\ntests = ['/tests']", 2, "first slash"),
        ("[checks]\ntests = ['!docs']", 2, "`:!docs`"),
        ("[checks]\ntests = ['../tests']", 2, "not a usable pathspec"),
        ("[checks]\ntests = ['tests ']", 2, "a blank"),
        ("[checks]\ntests = ['tests, spec']", 2, "several paths"),
        ("[checks]\ntests = ['src\\unit']", 2, "no backslash"),
        ("[checks]\ntests = [\"src\\tests\"]", 2, "no backslash"),
        ("[[path]]\nmatch = ['*.{js,ts}']", 2, "list each pattern"),
        ("[[path]]\nmatch = ['**/auth.rs']", 2, ":(glob)"),
        ("[[exempt]]\nauthor = ''\npaths = ['a']", 2, "cannot be empty"),
        ("[review]\nsigners = 'keys'", 2, "not a tracked file"),
    ]);
    Repo::new().policy_of(b"[checks]\ntests = ['caf\xe9']").fails(2, "policy_invalid").says("not UTF-8");
}

#[test]
fn copy_and_link_take_only_separate_untracked_paths_inside_the_repository() {
    assert_refused_at_their_lines(&[
        ("[worktree]\ncopy = [\n'.env',\n'README.md',\n]", 4, "`README.md` is tracked"),
        ("[worktree]\nlink = ['./src/']", 2, "`src` is tracked"),
        ("[worktree]\ncopy = ['../.env']", 2, "leaves the repository"),
        ("[worktree]\nlink = ['/opt/cache']", 2, "leaves the repository"),
        ("[worktree]\nlink = ['~/cache']", 2, "leaves the repository"),
        ("[worktree]\ncopy = ['.git/config']", 2, "belongs to git"),
        ("[worktree]\ncopy = ['.env*']", 2, "is no pattern"),
        ("[worktree]\ncopy = ['target/a']\nlink = ['target']", 3, "`target` overlaps `target/a`"),
        ("[worktree]\ncopy = ['.env', '.env']", 2, "overlaps"),
    ]);
}

#[test]
fn it_reads_the_same_however_an_editor_saves_it() {
    let repo = Repo::new();
    repo.write(".allowed_signers", "");
    let expected = repo.policy_of(EVERY_KEY).ok()["policy"].clone();
    assert_eq!(expected["path"][1], json!({"match": ["src/auth"], "reviewers": 2, "person": true}));
    let pasted = EVERY_KEY.replace(' ', "\u{a0}").replace('\n', "\n\t");
    let windows = format!("\u{feff}{}", EVERY_KEY.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), wide, EVERY_KEY.replace('\n', "\r").into_bytes(), pasted.into_bytes()] {
        assert_eq!(repo.policy_of(saved).ok()["policy"], expected);
    }
}

#[test]
fn each_way_to_write_a_pattern_finds_its_file() {
    let repo = Repo::new();
    for pattern in ["./app", "app/", "*.js", ":(glob)**/*.js", ":/app", r"app/\[id\]/*"] {
        repo.policy_of(format!("[[path]]\nmatch = ['{pattern}']\nperson = true\n")).ok();
        repo.sh("mkdir -p 'app/[id]' && echo x >> 'app/[id]/a.js' && git add -A && git commit -qm page");
        assert_eq!(needs(&repo.ok("policy HEAD~1")), ["review", "person"], "{pattern}");
    }
}

#[test]
fn the_shipped_schema_takes_every_key_and_refuses_each_wrong_shape() {
    let shipped: Value = serde_json::from_str(include_str!("../../../git-delta.schema.json")).unwrap();
    assert_eq!(Repo::nowhere().try_sh("git delta policy --schema").exits(0).json().0, shipped);
    let schema = jsonschema::validator_for(&shipped).unwrap();
    let takes = |policy: &str| schema.is_valid(&toml_edit::de::from_str(policy).unwrap());
    assert!(takes(EVERY_KEY) && takes(""));
    for (policy, ..) in WRONG_SHAPES {
        assert!(!takes(policy), "{policy}");
    }
}

#[test]
fn policy_says_what_a_range_needs_and_why() {
    let repo = project(&format!("{POLICY}\n[[path]]\nmatch = ['docs']\nperson = true\n"));
    assert!(needs(&repo.ok("policy")).is_empty());
    repo.sh(&format!("{FEATURE} && git commit -qam feature"));
    repo.sh("echo >> tests/double.sh && echo >> docs/guide.md && git commit -qam more");
    assert_eq!(needs(&repo.ok("policy main..HEAD~1")), ["review", "check"]);
    let shown = repo.ok("policy");
    assert_eq!(needs(&shown), ["review", "check", "base-tests", "person"]);
    assert_eq!(shown.list("testsChanged"), ["tests/double.sh"]);

    let text = repo.sh("git delta policy main");
    for words in [&shown.text("source")[..7], POLICY, "person: a person must approve the change to docs/guide.md"] {
        assert!(text.contains(words), "`{words}` is not in {text}");
    }
    repo.delta("policy no-such-branch").exits(2);
}

#[test]
fn with_no_policy_nothing_is_needed_and_a_new_file_waits_for_the_base() {
    let repo = project("");
    repo.write(FILE, POLICY);
    let shown = repo.ok("policy");
    assert!(shown.says("takes effect once the base has it")["policy"].is_null() && needs(&shown).is_empty());
    assert!(repo.sh("git delta policy").starts_with("The base has no .git-delta.toml"));
}

#[test]
fn prune_removes_the_scratch_checkouts_that_a_frame_still_points_at() {
    let repo = project(POLICY);
    let id = repo.ok(START).text("delegationId").to_owned();
    repo.writes("echo >> tests/double.sh");
    repo.with("base-tests");
    // The end of a delegation removes them, unless it is killed first.
    repo.sh("mkdir ~/saved && cp -R .delta ~/git-delta-scratch-* ~/saved");
    repo.recover(&id);
    repo.sh("cp -R ~/saved/.delta . && cp -R ~/saved/git-delta-scratch-* ~");

    repo.ok("prune --older-than 0");
    repo.sh("ls -d ~/git-delta-scratch-*");
    repo.ok("prune --older-than 0 --apply");
    assert!(!repo.sh("ls ~").contains("git-delta-scratch-"));
}
