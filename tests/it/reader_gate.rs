//! The write gate for read-only roles: what it must catch, and what it must let pass.

use crate::support::{Json, Repo};

/// The evaluator runs `deed` and is caught with `paths`. A revert then restores everything, and the
/// delivery goes on.
#[track_caller]
fn caught(before: &str, deed: &str, paths: &[&str]) -> (Repo, Json) {
    let repo = Repo::new();
    repo.sh(before);
    let baseline = repo.build("").state();
    let blocked = repo.turn(deed).fails(1, "role_write_violation");
    assert_eq!((blocked.list("paths"), blocked.text("role")), (paths.to_vec(), "evaluator"));
    assert!(repo.read(blocked.text("evidencePath")).contains("role_write_violation"));
    repo.refused("dispatch", "role_write_violation");

    assert_eq!(repo.follow_next()["decision"], "revert");
    assert_eq!(repo.state(), baseline);
    repo.turn("true").ok();
    repo.hand_off().ok();
    (repo, blocked)
}

#[track_caller]
fn passes(before: &str, deed: &str) -> Json {
    let repo = Repo::new();
    repo.sh(before);
    let passed = repo.build("").turn(deed).ok();
    repo.hand_off().ok();
    passed
}

const SUBMODULE: &str = "git init -q ../lib && (cd ../lib && echo 1 > f && git add f && git commit -qm one && echo 2 \
                         > f && git commit -qam two)
                         git submodule -q add ../lib vendor && git commit -qm vendor";

#[test]
fn an_edit_an_addition_or_a_deletion_is_caught() {
    caught("", "echo fixed >> src/lib.txt", &["src/lib.txt"]);
    caught("", "mkdir -p new/deep && echo x > new/deep/file", &["new/deep/file"]);
    caught("", "rm -r docs", &["docs/guide.md"]);
}

#[test]
fn a_rename_a_chmod_or_a_change_of_type_is_caught() {
    caught("", "git mv README.md README.txt", &["README.md", "README.txt"]);
    caught("", "chmod +x README.md", &["README.md"]);
    caught("", "rm README.md && mkdir README.md && echo x > README.md/x", &["README.md", "README.md/x"]);
    caught("", "mv docs ../docs && ln -s ../docs docs", &["docs", "docs/guide.md"]);
}

#[test]
fn only_staging_is_caught() {
    caught("echo mine >> README.md", "git add README.md", &["README.md"]);
    caught("", "echo x >> README.md && git add README.md && echo readme > README.md", &["README.md"]);
}

#[test]
fn a_commit_an_amend_or_a_reset_is_caught_even_with_the_same_files() {
    caught("", "echo x >> README.md && git commit -qam fix", &["README.md"]);
    caught("", "git commit -q --allow-empty -m nothing", &[]);
    caught("", "git commit -q --amend -m reworded", &[]);
    caught("", "git reset -q --soft HEAD~", &["src/feature.txt", "src/lib.txt"]);
    caught("", "git reset -q --hard HEAD~", &["src/feature.txt", "src/lib.txt"]);
}

#[test]
fn switching_branch_or_detaching_is_caught() {
    caught("", "git switch -qc other", &[]).1.says("switched from story to other");
    caught("", "git switch -q --detach", &[]).1.says("a detached HEAD");
    caught("", "git checkout -q --orphan unborn", &[]);
    caught("git switch -q --detach", "git switch -qc other", &[]);
}

#[test]
fn a_commit_left_on_a_side_branch_is_caught() {
    caught(
        "",
        "git switch -qc side && echo x >> README.md && git commit -qam fix && git switch -q story",
        &["README.md"],
    )
    .1
    .says("on side");
}

#[test]
fn a_merge_left_in_progress_is_caught_and_ended() {
    let other = "git switch -qc other && sed -i 's/^line 5$/other/' src/lib.txt && git commit -qam other && git \
                 switch -q story";
    let (repo, _) = caught(other, "git merge other || true", &["src/lib.txt"]);
    assert!(!repo.dir.join(".git/MERGE_HEAD").exists());
}

#[test]
fn stashed_or_discarded_work_is_caught_and_comes_back() {
    let dirt = "echo staged >> README.md && git add README.md && echo unstaged >> README.md && echo idea > notes.txt";
    caught(dirt, "git stash -qu", &["README.md", "notes.txt"]);
    let (repo, _) =
        caught(dirt, "git reset -q --hard && git clean -qfd && git gc -q --prune=now", &["README.md", "notes.txt"]);
    assert_eq!(repo.read("notes.txt"), "idea\n");
}

#[test]
fn moving_a_submodule_or_editing_inside_one_is_caught() {
    caught(SUBMODULE, "git -C vendor checkout -q HEAD~", &["vendor"]);
    let hidden = format!("{SUBMODULE} && git config submodule.vendor.ignore all && echo mine > vendor/dirt");
    let (repo, _) = caught(
        &hidden,
        "echo 3 > vendor/f && rm vendor/dirt && echo x > vendor/new",
        &["vendor/dirt", "vendor/f", "vendor/new"],
    );
    assert_eq!(repo.sh("cat vendor/f vendor/dirt; git -C vendor status --porcelain"), "2\nmine\n?? dirt");
}

#[test]
fn a_new_repository_is_caught_and_moved_aside_whole() {
    caught("", "git init -q empty && echo x > empty/x", &["empty"]);
    let (repo, _) = caught("", "git clone -q ../remote.git copy", &["copy"]);
    assert_eq!(repo.sh("cat .delta/*/set-aside/revert-*/copy/README.md"), "readme");
}

#[test]
fn a_write_hidden_by_index_flags_is_caught() {
    caught("", "git update-index --assume-unchanged README.md && echo x >> README.md", &["README.md"]);
    caught("", "git update-index --skip-worktree README.md && echo x >> README.md", &["README.md"]);
    caught("", "git update-index --skip-worktree README.md && rm README.md", &["README.md"]);
    let (repo, _) = caught(
        "git update-index --skip-worktree README.md && echo local > README.md",
        "echo x > README.md",
        &["README.md"],
    );
    assert_eq!(repo.read("README.md"), "local\n");
}

#[test]
fn a_write_hidden_by_ignore_rules_is_caught() {
    for hide in [
        "echo hidden >> .git/info/exclude",
        "echo hidden > ../ignore && git config core.excludesFile \"$PWD/../ignore\"",
    ] {
        let (repo, _) = caught("", &format!("{hide} && echo x > src/hidden"), &["src/hidden"]);
        assert!(!repo.dir.join("src/hidden").exists());
    }
    let (repo, _) = caught("", "echo '*' > src/.gitignore && echo x > src/hidden", &["src/.gitignore"]);
    assert!(!repo.dir.join("src/hidden").exists());
}

#[test]
fn a_write_hidden_by_a_new_clean_filter_or_setting_is_caught() {
    let hide = "git config filter.hide.clean 'echo readme' && echo 'README.md filter=hide' > .git/info/attributes";
    let (repo, _) = caught(
        "",
        &format!("{hide} && echo evil > README.md && touch -d '1 hour ago' README.md && git add README.md"),
        &["README.md"],
    );
    assert_eq!(repo.read("README.md"), "readme\n");
    caught("", "git config core.fileMode false && chmod +x README.md", &["README.md"]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_caught() {
    caught("", "cp -p README.md ../stamp && echo README > README.md && touch -r ../stamp README.md", &["README.md"]);
}

#[test]
fn where_no_timestamp_can_be_trusted_hashing_every_file_still_catches_an_edit() {
    let untrusted = "git config core.trustCtime false && touch -d '1 hour ago' README.md && git status >/dev/null";
    let edit = "cp -p README.md ../stamp && echo README > README.md && touch -r ../stamp README.md";
    passes(untrusted, edit);
    caught(&format!("{untrusted} && git config delta.hashAll true"), edit, &["README.md"]);
}

#[test]
fn a_revert_spares_ignored_files_that_the_role_uncovered() {
    for (deed, paths) in
        [("rm .gitignore", &[".env", ".gitignore"][..]), ("git add -f .env && git commit -qm oops", &[".env"])]
    {
        let (repo, _) = caught("echo secret > .env", deed, paths);
        assert_eq!(repo.read(".env"), "secret\n");
    }
}

#[test]
fn the_change_is_kept_and_the_worktree_left_alone() {
    let repo = Repo::new();
    let blocked = repo.build("").turn("echo mine > draft.txt").fails(1, "role_write_violation");
    assert_eq!(repo.read("draft.txt"), "mine\n");
    repo.ok("diff --violation").says("+mine");

    repo.write("draft.txt", "edited again\n");
    let ruled = repo.ok("rule revert --reason no");
    repo.sh("git reflog expire --expire=now --all && git gc -q --prune=now");
    assert_eq!(repo.sh(&format!("git show {}:draft.txt", blocked.text("quarantineRef"))), "mine");
    assert_eq!(repo.sh(&format!("git show {}:draft.txt", ruled.text("keptRef"))), "edited again");
    assert!(!repo.sh("git log -p refs/delta/ledger refs/notes/delta").contains("mine"), "the ledger holds no code");
}

#[test]
fn an_accepted_change_stays_and_can_be_reviewed_afresh() {
    let repo = Repo::new();
    repo.build("").turn("echo fix >> README.md && git commit -qam fix").fails(1, "role_write_violation");
    repo.ok("rule accept --by owner --reason 'a good fix'");
    assert_eq!(repo.turn("true").ok()["head"], repo.head());
    repo.hand_off().ok();
}

#[test]
fn accepting_a_violation_does_not_take_in_what_changed_since() {
    let repo = Repo::new();
    repo.build("").turn("echo fix >> README.md").fails(1, "role_write_violation");
    repo.write("unseen.txt", "x");
    repo.ok("rule accept --by owner --reason fine");
    assert_eq!(repo.refused("validate", "role_write_violation").list("paths"), ["unseen.txt"]);
}

#[test]
fn a_cache_that_ignores_itself_passes_with_a_warning() {
    passes("", "mkdir .pytest_cache && echo '*' > .pytest_cache/.gitignore && echo x > .pytest_cache/v")
        .says(".pytest_cache/ is a new folder");
}

#[test]
fn changing_another_roles_artifact_is_refused_and_undone() {
    let repo = Repo::new();
    let blocked =
        repo.build("").turn("for f in .delta/*/role-artifacts/builder/execute-evidence.md; do echo lie >> $f; done");
    blocked.fails(1, "artifact_invalid").says("execute-evidence.md");
    assert_eq!(repo.sh("cat .delta/*/role-artifacts/builder/execute-evidence.md"), repo.sh("git delta show builder"));
    repo.follow_next();
}

#[test]
fn an_artifact_that_is_a_symlink_is_refused() {
    let repo = Repo::new();
    let turn = repo.build("").ok("dispatch");
    let report = turn.text("reportPath");
    repo.report(&turn);
    repo.sh(&format!("mv '{report}' ../real.md && ln -s \"$PWD/../real.md\" '{report}'"));
    repo.validate(&turn).fails(1, "artifact_invalid").says("symlink");
    repo.sh(&format!(
        "d=$(dirname '{report}'); rm -r \"$d\"; mkdir ../out; mv ../real.md ../out/eval-report.md; ln -s \
         \"$PWD/../out\" \"$d\""
    ));
    repo.validate(&turn).fails(1, "artifact_invalid").says("symlink");
}

#[test]
fn ignored_and_scratch_files_pass() {
    passes("", "mkdir target && echo x > target/out");
    passes(
        "git config delta.scratch 'coverage/' && git config --add delta.scratch README.md",
        "mkdir coverage && echo x | tee coverage/a README.md",
    );
}

#[test]
fn a_role_cannot_give_itself_a_scratch_path() {
    caught("", "git config delta.scratch README.md && echo x >> README.md", &["README.md"]);
}

#[test]
fn touching_a_file_or_putting_it_back_passes() {
    passes("", "touch README.md && echo x >> src/lib.txt && git checkout -q src/lib.txt");
    passes("echo mine >> README.md", "git stash -q && git switch -q main && git switch -q story && git stash pop -q");
    passes("", "echo unrelated >> .git/info/exclude");
}

#[test]
fn earlier_dirt_that_stays_as_it_was_passes() {
    passes("echo mine >> README.md && echo idea > notes.txt && git add -N notes.txt && rm docs/guide.md", "true");
}

#[test]
fn a_fetch_or_a_commit_in_another_worktree_passes() {
    passes(
        "git worktree add -q -b old nested/old",
        "git clone -q ../remote.git ../other && git -C ../other commit -q --allow-empty -m x
            git -C ../other push -q && git fetch -q origin main:main
            git worktree add -q -b beside ../beside && git worktree add -q -b inside inside
            for w in ../beside inside nested/old; do echo x >> $w/README.md && git -C $w commit -qam x; done",
    );
}

#[test]
fn autocrlf_passes() {
    let mixed = "printf 'a\\r\\n' > dos.txt && git add dos.txt && git commit -qm dos";
    passes(
        &format!("{mixed} && git config core.autocrlf true && rm README.md && git checkout -q README.md"),
        "touch README.md dos.txt",
    );
}

#[test]
fn lfs_passes_and_an_edit_under_it_is_caught() {
    let lfs =
        "git lfs install --local && git lfs track '*.bin' && seq 1000 > big.bin && git add . && git commit -qm lfs";
    passes(lfs, "touch big.bin");
    let (repo, _) = caught(lfs, "echo x >> big.bin", &["big.bin"]);
    assert_eq!(repo.read("big.bin").lines().count(), 1000);
}

#[test]
fn a_sparse_checkout_passes_and_a_write_outside_its_cone_is_caught() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let sparse = format!("git sparse-checkout set {index} src");
        passes(&sparse, "touch src/lib.txt");
        let repo = Repo::new();
        repo.sh(&sparse);
        let blocked = repo
            .build("")
            .turn("mkdir docs && echo x | tee docs/guide.md docs/new.md")
            .fails(1, "role_write_violation");
        assert_eq!(blocked.list("paths"), ["docs/guide.md", "docs/new.md"], "{index}");
    }
}

#[test]
fn device_files_pass() {
    // Only root may make a device, and a pipe takes the same path through the gate.
    passes("", "mkfifo pipe; mknod .bashrc c 1 3 || true");
}
