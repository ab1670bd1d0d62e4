//! Where gix, or a plain reading of git's output, would differ from git.

use crate::support::{PROGRAM, Repo};

/// Puts a git first on the PATH that has its system config in `~/NAME/gitconfig`, and logs each start in `~/starts`.
fn with_git_in_prefix(repo: &Repo, name: &str) -> Repo {
    let (git, prefix) = (repo.sh("command -v git"), repo.home().join(name));
    let script =
        format!("#!/bin/sh\necho \"$*\" >> ~/starts\nGIT_CONFIG_SYSTEM=~/{name}/gitconfig exec '{git}' \"$@\"\n");
    repo.write(prefix.join("git"), script);
    repo.sh(&format!("chmod +x ~/{name}/git"));
    let path = format!("{}:{}", prefix.display(), repo.sh("echo \"$PATH\""));
    repo.clone().with_variable("PATH", &path).with_variable("GIT_CONFIG_NOSYSTEM", "0")
}

#[test]
fn a_filter_in_the_system_config_of_another_prefix_applies() {
    let repo = with_git_in_prefix(&Repo::new(), "prefix");
    // The place is remembered before there is a file.
    repo.ok("status");
    repo.sh("git config --system filter.up.clean 'tr a-z A-Z' && echo '*.dat filter=up' > .gitattributes
             echo hello > x.dat && git add -A && git commit -qm data");
    repo.ok("prepare US-1 --review main..HEAD");
    repo.turn("touch x.dat").ok();
}

#[test]
fn each_git_is_asked_once_for_its_system_config() {
    let plain = Repo::with_ref_files();
    plain.ok("prepare US-1 --profile verified");
    let [one, other] = ["one", "other"].map(|name| with_git_in_prefix(&plain, name));
    plain.write("../other/gitconfig", "[delta]\nlockTimeout = nonsense\n");
    for _ in 0..2 {
        for line in ["status", "next", "hook pre-commit"] {
            one.ok(line);
        }
        other.delta("hook pre-commit").ok();
    }
    assert_eq!(plain.read("../starts"), "config --system --edit\n".repeat(2));
    other.delta("dispatch").fails(2, "usage").says("delta.lockTimeout");
    plain.write(".git/delta-system-config", "damaged");
    other.delta("dispatch").fails(2, "usage");
    one.ok("dispatch");
}

#[test]
fn a_setting_with_no_value_is_true_and_an_empty_one_is_false() {
    let repo = Repo::new();
    repo.sh("git config gpg.format ssh && git config user.signingKey ~/absent");
    let prepare =
        |settings: &str| repo.try_sh(&format!("git {settings} delta-team --json prepare US-1 --profile standard"));
    prepare("-c delta.sign").fails(3, "signing_failed");
    prepare(r#"-c "a.b=$(printf '\377')" -c delta.sign=yes"#).fails(3, "signing_failed");
    prepare("-c delta.sign -c delta.sign=").ok();
}

#[test]
fn blame_passes_over_no_commit() {
    let repo = Repo::new();
    repo.deliver("US-1", "");
    repo.sh("echo 'fn of_US-2()' > US-1.txt && git commit -qam reformat && git rev-parse HEAD > ../ignored");
    let truth = repo.ok("blame US-1.txt");
    truth.says(&repo.head());
    for file in ["../ignored", "../absent"] {
        repo.sh(&format!("git config blame.ignoreRevsFile {file}"));
        assert_eq!(repo.ok("blame US-1.txt"), truth);
    }
}

#[test]
fn a_dry_push_publishes_nothing_and_a_real_one_does() {
    let repo = Repo::sharing();
    repo.ok("init");
    repo.ok("prepare US-1 --profile standard --offline");
    repo.sh("git config alias.try 'push -n' && git -C ../remote.git config receive.advertisePushOptions true");
    for dry in
        ["push --dry-run origin story", "push origin story --dr", "-C . push -qn origin story", "try origin story"]
    {
        repo.sh(&format!("git {dry}"));
        assert_eq!(repo.server().ledger(), "", "{dry}");
    }
    for (n, real) in ["-o -n", "-onote", "--push-option --dry-run", "-n --no-dry-run"].iter().enumerate() {
        repo.sh(&format!("git push {real} origin story:branch-{n}"));
        assert_eq!(repo.server().ledger(), repo.ledger(), "{real}");
        repo.ok(&format!("prepare US-2{n} --profile standard --offline --worktree"));
    }
}

#[test]
fn a_remote_with_no_atomic_push_takes_the_ledger_and_then_the_notes() {
    let repo = Repo::sharing();
    repo.server().sh("git config receive.advertiseAtomic false && git --git-dir . delta-team init");
    repo.deliver("US-1", "");
    repo.ok("sync");
    let tips = "git --git-dir \"$(git rev-parse --git-dir)\" rev-parse refs/delta/ledger refs/notes/delta";
    assert_eq!(repo.server().sh(tips), repo.sh(tips));

    // The remote takes a start's lease, and refuses the notes once.
    repo.deliver("US-2", "--offline");
    let hook = "#!/bin/sh\n[ $1 != refs/notes/delta ] || [ -e ~/refused ] || { touch ~/refused; exit 1; }\n";
    repo.write("../remote.git/hooks/update", hook);
    repo.sh("chmod +x ../remote.git/hooks/update");
    repo.ok("prepare US-3 --profile standard");
    assert!(repo.home().join("refused").exists());
    assert_eq!(repo.server().sh(tips), repo.sh(tips));
    repo.teammate("ann").refused("prepare US-3 --profile standard", "builder_lease_conflict");
}

/// Before 2.54 git runs no such hook, so there only what git is told can be seen.
#[test]
fn our_bookkeeping_runs_no_hook_that_the_config_defines() {
    let repo = Repo::new();
    repo.sh("git config hook.a=b.command 'echo ran >> ~/ran; true'
             for event in reference-transaction post-index-change pre-push; do git config --add hook.a=b.event $event; done");
    let watched = with_git_in_prefix(&repo, "prefix");
    watched.ok("init");
    watched.ok("prepare US-1 --profile standard --worktree");
    watched.delta("doctor").json().says("git ran them");
    assert!(!repo.home().join("ran").exists());
    let starts = repo.read("../starts");
    let update = starts.lines().find(|line| line.contains("update-ref")).unwrap();
    assert!(update.contains("hook.a=b.enabled="), "{update}");
}

#[test]
fn a_bare_repository_is_used_only_where_git_would_use_it() {
    let server = Repo::new().server();
    server.ok("status");
    server.sh("git config --global safe.bareRepository explicit");
    server.delta("init").fails(2, "not_a_repository").says("safe.bareRepository");
    server.sh("git --git-dir . delta-team init");
    server.try_sh("git --git-dir . delta-team --json doctor").json().says("git ran them");
}

#[test]
#[ignore = "needs root, to give a repository away"]
fn a_stranger_s_repository_is_used_only_where_git_would_use_it() {
    let repo = Repo::new();
    repo.sh("git config filter.up.clean 'tr a-z A-Z' && echo '*.dat filter=up' > .gitattributes
             echo hello > x.dat && git add -A && git commit -qm data && chown -R 12345 .");
    for line in ["status", "prepare US-1 --review main..HEAD"] {
        repo.delta(line).fails(2, "not_a_repository").says("safe.directory");
    }
    repo.sh("! ls .git | grep delta");
    repo.clone().with_variable("SUDO_UID", "12345").ok("status");
    let named = repo.clone().with_variable("GIT_DIR", repo.dir.join(".git").to_str().unwrap());
    named.sh(&format!("'{PROGRAM}' status"));

    repo.sh("git config --global safe.directory \"$PWD\"");
    repo.ok("prepare US-1 --review main..HEAD");
    repo.turn("touch x.dat").ok();
}

#[test]
fn scopes_that_differ_in_case_overlap_only_where_git_ignores_case() {
    for ignores_case in [false, true] {
        let repo = Repo::new();
        repo.sh(&format!("git config core.ignoreCase {ignores_case}"));
        repo.write("../brief.md", "Look into it.\n");
        repo.ok("crew open perf --goal 'Halve the start-up time'");
        repo.spawn("one --allow src").ok();
        repo.spawn("two --allow docs").ok();
        for run in
            [repo.spawn("three --allow SRC/a"), repo.delta("rule widen --member two --allow Src/b --reason more")]
        {
            if ignores_case {
                run.fails(1, "builder_lease_conflict")
            } else {
                run.ok()
            };
        }
    }
}

#[test]
fn a_husky_script_that_git_has_given_crlf_is_mended_and_restored() {
    let repo = Repo::new();
    repo.sh("mkdir -p .husky/_ && echo '*' > .husky/_/.gitignore && touch .husky/_/h && echo true > .husky/pre-push
             git config core.hooksPath .husky/_");
    repo.ok("init");
    let installed = ["pre-push", "pre-commit"].map(|hook| repo.read(format!(".husky/{hook}")));
    let convert = "rm .husky/pre-* && git -c core.autocrlf=true checkout -q -- .husky";
    repo.sh(&format!("git add -A && git commit -qnm hooks && {convert}"));
    assert!(repo.read(".husky/pre-push").contains("\r\n"));
    repo.ok("init");
    assert_eq!(["pre-push", "pre-commit"].map(|hook| repo.read(format!(".husky/{hook}"))), installed);

    repo.sh(convert);
    repo.ok("uninstall");
    assert_eq!(repo.read(".husky/pre-push"), "true\n");
    assert!(!repo.dir.join(".husky/pre-commit").exists());
}
