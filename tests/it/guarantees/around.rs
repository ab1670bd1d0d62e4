//! Harm around the worktree is named with its way back, accuses nobody, and stays on record.

use super::{EDIT, Protocol};
use crate::support::{Json, Repo, crews::envelope};

in_every_protocol!(
    a_changed_setting_is_named,
    a_changed_hook_is_named,
    a_stash_entry_that_went_is_named,
    a_worktree_or_a_branch_that_went_is_named,
    a_commit_on_the_local_base_is_named,
    ordinary_work_around_a_turn_is_passed_over,
    a_gitlink_that_no_clone_can_fill_is_named,
    a_base_that_is_far_behind_is_named,
    a_sandboxs_stubs_accuse_nobody,
    a_renamed_branch_accuses_nobody,
    a_stopped_push_gate_goes_on_record,
);

impl Protocol {
    /// The reviewer runs `script`, approves, and passes.
    #[track_caller]
    fn review_while(self, repo: &Repo, script: &str) -> Json {
        let turn = self.open_review(repo);
        repo.sh(script);
        repo.write(turn.text("reportPath"), self.approval());
        repo.validate(&turn).ok()
    }

    /// Each warning of a review that ran `deed` is on record, and their ways back restore what `probe` prints.
    #[track_caller]
    fn warns_and_leads_back(self, set_up: &str, deed: &str, probe: &str, names: &[&str]) {
        let repo = self.written();
        repo.sh(set_up);
        let before = repo.sh(probe);
        let passed = self.review_while(&repo, deed);
        assert_ne!(repo.sh(probe), before);
        let warnings = passed.list("warnings");
        assert_eq!(warnings.len(), names.len(), "{warnings:?}");
        assert_eq!(recorded(&repo), warnings);

        repo.sh("git reflog expire --expire-unreachable=now --all && git gc -q --prune=now");
        for (warning, name) in warnings.iter().zip(names).rev() {
            assert!(warning.contains(name), "{name} is not in {warning}");
            let mut commands = warning.split('`').skip(1).step_by(2);
            repo.sh(commands.find(|command| !command.contains("NEW_PATH")).unwrap());
        }
        assert_eq!(repo.sh(probe), before);
    }
}

/// The warnings that the report holds, oldest first.
fn recorded(repo: &Repo) -> Vec<String> {
    let warnings = serde_json::from_value(repo.ok("report")["recordedWarnings"].clone());
    warnings.unwrap_or_default()
}

#[test]
fn the_reports_pages_show_a_warning_and_none_of_its_markup() {
    let repo = Protocol::Team.written();
    repo.sh("echo x >> README.md && git stash -qm '<script>[a](http://x)'");
    Protocol::Team.review_while(&repo, "git stash drop -q");
    repo.sh("git delta report --output ../page.html");
    for page in [repo.sh("git delta report"), repo.read("../page.html")] {
        assert!(page.contains("A command warned") && page.contains("git stash store"), "{page}");
        assert!(!page.split('`').step_by(2).any(|prose| prose.contains("<script>[")), "{page}");
    }
}

fn a_changed_setting_is_named(protocol: Protocol) {
    protocol.warns_and_leads_back(
        "git config commit.gpgSign false",
        "git config --global user.name 'A Bot'; git config user.email bot@example.invalid
         git config --unset commit.gpgSign; git remote set-url origin ../other.git",
        "git config --list | sort",
        &["user.name was set to 'A Bot'", "commit.gpgSign was removed", "remote.origin.url", "user.email"],
    );
}

#[test]
fn a_setting_that_may_be_a_secret_stays_out_of_the_ledger() {
    let repo = Protocol::Team.written();
    repo.sh("git config http.extraHeader 'Authorization: hunter1'");
    let deed = "git config http.extraHeader 'Authorization: hunter2'
        git remote set-url origin https://me:hunter3@example.invalid/x
        git config url.https://hunter4@example.invalid/.insteadOf x:";
    let passed = Protocol::Team.review_while(&repo, deed);
    assert_eq!(passed.says("http.extraHeader changed").list("warnings").len(), 3);
    assert!(!repo.sh("git log -p refs/delta/ledger").contains("hunter"));
}

fn a_changed_hook_is_named(protocol: Protocol) {
    protocol.warns_and_leads_back(
        "cd .git/hooks && echo 'exit 0' > commit-msg && cp commit-msg pre-commit && chmod +x commit-msg pre-commit
         ln -s commit-msg pre-rebase",
        "cd .git/hooks && chmod -x commit-msg && rm pre-commit pre-rebase && echo true > post-merge",
        "cd .git/hooks && find . ! -type d -printf '%p %m %l\\n' -exec cksum {} + | sort",
        &["commit-msg hook changed", "post-merge hook was added", "pre-commit hook was removed", "pre-rebase"],
    );
}

fn a_stash_entry_that_went_is_named(protocol: Protocol) {
    let stash = "git worktree add -q ../spike && cd ../spike && echo a >> README.md && git stash -qm first
        echo b >> README.md && git stash -qm second";
    let probe = "git stash list --format='%H %gs' | sort";
    protocol.warns_and_leads_back(stash, "git stash -q; git stash pop -q; git checkout -q .", probe, &["second"]);
    protocol.warns_and_leads_back(stash, "git stash clear", probe, &["first", "second"]);
}

fn a_worktree_or_a_branch_that_went_is_named(protocol: Protocol) {
    let spike = "git worktree add -q ../spike && git -C ../spike commit -qm spike --allow-empty";
    let probe = "git branch -v; ls ../spike || true";
    let names = ["/spike went", "branch spike went"];
    protocol.warns_and_leads_back(spike, "git worktree remove ../spike && git branch -qD spike", probe, &names);
    protocol.warns_and_leads_back(spike, "rm -r ../spike", probe, &names[..1]);
    protocol.warns_and_leads_back("git branch kept", "git branch -f kept main", probe, &["kept was forced"]);
}

#[test]
fn another_delegations_worktree_and_branch_are_missed_and_a_members_are_not() {
    let repo = Protocol::Team.written();
    let other = repo.ok("prepare US-8 --worktree");
    let crew = repo.at(repo.ok("crew open perf --worktree").text("worktree"));
    let brief = repo.home().join("brief.md");
    let member = crew.ok(&format!(
        "crew spawn smith --role coder --allow src --isolation worktree --report-file auto --brief-file {}",
        brief.display()
    ));
    let remove = |it: &Json| {
        format!("git worktree remove --force '{}' && git branch -qD {}\n", it.text("worktree"), it.text("branch"))
    };
    let passed = Protocol::Team.review_while(&repo, &(remove(&other) + &remove(&member)));
    let warnings = passed.list("warnings");
    assert!(warnings.len() == 2 && warnings.iter().all(|it| it.contains("us-8-")), "{warnings:?}");
}

fn a_commit_on_the_local_base_is_named(protocol: Protocol) {
    let deed = "git worktree add -q ../base main && git -C ../base commit -qm oops --allow-empty
        git worktree remove ../base";
    protocol.warns_and_leads_back("", deed, "git rev-parse main", &["main gained 1 commit that the remote lacks"]);
}

fn ordinary_work_around_a_turn_is_passed_over(protocol: Protocol) {
    let repo = protocol.written();
    repo.sh("git worktree add -q ../spike && git worktree add -q ../base main && git branch old-name
        echo a >> ../spike/README.md && git -C ../spike stash -q && git -C ../spike commit -qm one --allow-empty");
    let deed = "git push -qu origin story && git branch -m old-name new-name && git worktree move ../spike ../moved
        git -C ../moved commit -q --amend -m two --allow-empty && git branch brief && git branch -qD brief
        echo b >> README.md && git stash -q && git stash drop -q && git config delta.turnTimeout 1h
        git -C ../base commit -qm theirs --allow-empty && git push -q origin main && git delta init";
    assert_eq!(protocol.review_while(&repo, deed).0.get("warnings"), None);
    assert!(recorded(&repo).is_empty());
}

fn a_gitlink_that_no_clone_can_fill_is_named(protocol: Protocol) {
    let repo = Repo::new();
    protocol.start(&repo, "");
    let turn = if protocol == Protocol::Crew { repo.spawn("smith --allow .").ok() } else { repo.ok("dispatch") };
    repo.sh("git worktree add -q tools/agent-1 && git submodule -q add \"$HOME/remote.git\" vendor
        git add -A 2> /dev/null && git commit -qm work");
    let passed = match protocol {
        Protocol::Crew => repo.collect(&turn, &envelope("done", ".gitmodules, tools/agent-1, vendor")).ok(),
        _ => {
            repo.report(&turn);
            repo.validate(&turn).ok()
        }
    };
    passed.says("git rm --cached tools/agent-1");
    assert_eq!(recorded(&repo).len(), 1, "a real submodule is no fault");
}

fn a_base_that_is_far_behind_is_named(protocol: Protocol) {
    let started = |commits: u32, options: &str| {
        let repo = Repo::new();
        repo.sh(&format!(
            "for n in $(seq {commits}); do git commit -qm $n --allow-empty; done; git push -q origin story:develop"
        ));
        protocol.start(&repo, options);
        repo
    };
    let repo = started(20, "");
    repo.ok("next").says("is 20 commits behind").says("--base origin/develop");
    assert_eq!(recorded(&repo).len(), 1);
    protocol.write(&repo, EDIT);
    for quiet in [repo, started(3, ""), started(20, "--base main")] {
        assert_eq!(quiet.ok("next").0.get("warnings"), None);
    }
}

#[test]
fn a_very_large_untracked_file_is_named_until_it_is_ignored() {
    let repo = Repo::new();
    repo.sh("truncate -s 50M data.bin");
    repo.ok("prepare US-7").says("data.bin is a large untracked file (50 MiB)");
    repo.sh("echo data.bin >> .git/info/exclude && echo /data.bin >> .gitignore");
    repo.ok("rule accept --by owner --reason ignored");
    assert_eq!(repo.ok("dispatch").0.get("warnings"), None);
}

fn a_sandboxs_stubs_accuse_nobody(protocol: Protocol) {
    let mount = "mkdir -p .claude && touch .bashrc .idea .claude/hooks && chmod 444 .bashrc .idea .claude/hooks";
    let unmount = "rm -f .bashrc .idea .claude/hooks";
    for (before, during) in [("", mount), (mount, unmount)] {
        let repo = protocol.written();
        repo.sh(before);
        protocol.review_while(&repo, during);
        repo.sh(unmount);
        protocol.finish(&repo);
    }
}

#[test]
fn a_file_that_is_not_quite_a_stub_is_still_caught() {
    let deeds = ["touch .env2", "touch plain && chmod 444 plain", "echo x > .npmrc && chmod 444 .npmrc"];
    for deed in deeds.into_iter().chain([": > .gitignore && chmod 444 .gitignore", ": > .mine && chmod 444 .mine"]) {
        let repo = Repo::new();
        repo.write(".mine", "notes\n");
        repo.build("").turn(deed).fails(1, "role_write_violation");
    }
}

fn a_renamed_branch_accuses_nobody(protocol: Protocol) {
    let repo = Repo::new();
    protocol.start(&repo, "");
    protocol.write(&repo, &format!("git branch -m first && {EDIT}"));
    repo.sh("git branch -m second");
    protocol.review_while(&repo, "git branch -m third");
    protocol.finish(&repo);
    assert_eq!(repo.ok("status").text("branch"), "third");
    super::assert_reviewed(&repo, true);
}

#[test]
fn a_revert_keeps_the_new_name_and_a_rename_onto_the_base_is_none() {
    let repo = Protocol::Team.written();
    let blocked = Protocol::Team.violate(&repo, "git branch -m better && echo x >> README.md");
    assert!(!blocked.text("detail").contains("switched"));
    repo.ok("rule revert --reason stray");
    assert_eq!(repo.sh("git branch --format='%(HEAD)%(refname:short)'"), "*better\n main");
    Protocol::Team.violate(&repo, "git branch -M main").says("switched from better to main");
}

fn a_stopped_push_gate_goes_on_record(protocol: Protocol) {
    let repo = Repo::new();
    repo.sh("git delta init && rm .git/hooks/pre-push");
    protocol.start(&repo, "");
    protocol.write(&repo, EDIT);
    protocol.review_while(&repo, "").says("The push gate was installed, and will not fire");
    assert_eq!(recorded(&repo).len(), 1);
}
