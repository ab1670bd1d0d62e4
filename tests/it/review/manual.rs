//! Help, man pages and completions, in the programs that read them.

use super::assert_has;
use crate::support::{PROGRAM, Repo};

#[test]
fn help_groups_the_commands_and_shows_examples() {
    let repo = Repo::nowhere();
    let help = repo.sh("git delta -h");
    let first_group = help.split("\n\n").nth(2).unwrap().lines().filter_map(|line| line.split_whitespace().next());
    assert_eq!(Vec::from_iter(first_group), ["For", "demo", "init", "status", "report", "review", "approve", "verify"]);
    assert_has(&help, &["To start work:\n  prepare", "git delta demo", "Exit status"]);
    assert_has(&repo.sh("git delta help crew task add"), &["Examples:", "git delta crew task add cache"]);
    assert_has(repo.ok("blame --help").text("text"), &["git delta blame src/search.rs -L"]);
    assert_has(&repo.sh("git delta man"), &[".TH GIT-DELTA 1", ".SH EXAMPLES"]);
}

#[test]
#[ignore = "needs man"]
fn git_finds_the_man_pages_once_they_are_installed_beside_the_program() {
    let repo = Repo::nowhere();
    repo.sh(&format!("mkdir -p ~/tools/bin && cp '{PROGRAM}' ~/tools/bin"));
    let installed = |line: &str| repo.sh(&format!("PATH=~/tools/bin:$PATH MANWIDTH=200; export MANWIDTH; {line}"));
    assert_has(&installed("git-delta-team doctor"), &["man --install"]);
    assert_has(&installed("git-delta-team man --install && git-delta-team doctor"), &["man pages are installed"]);
    for line in ["git delta --help", "git help delta-team"] {
        assert_has(&installed(line), &["Records each hand-off", "git-delta-report(1)", "EXIT STATUS"]);
    }
    assert_has(&installed("man git-delta-plan-start"), &["git delta plan start [", "--preset claude"]);
    assert_eq!(installed("for page in ~/tools/share/man/man1/*; do man --warnings -l $page 2>&1 >/dev/null; done"), "");
}

#[test]
fn git_delta_finds_the_program_through_a_link_and_says_so_when_it_was_copied_alone() {
    let repo = Repo::new();
    let launcher = std::path::Path::new(crate::support::PROGRAM).with_file_name("git-delta");
    repo.sh(&format!("mkdir ../linked ../alone && ln -s '{0}' ../linked && cp '{0}' ../alone", launcher.display()));
    repo.try_sh("../linked/git-delta --json validate").fails(2, "delegation_not_found");
    assert_has(&repo.try_sh("../alone/git-delta status").exits(3).stderr, &["git-delta-team", "in one folder"]);
}

#[test]
fn the_man_pages_go_beside_a_link_that_an_installer_has_put_on_the_path() {
    let repo = Repo::nowhere();
    repo.sh(&format!("mkdir -p ~/tools/bin && ln -s '{PROGRAM}' ~/tools/bin"));
    repo.sh("PATH=~/tools/bin:$PATH; git-delta-team man --install && test -f ~/tools/share/man/man1/git-delta.1");
}

/// What is typed, and a word that one press of Tab must bring.
const TYPED: [(&str, &str); 4] = [
    ("git delta metr", "metrics"),
    ("git -C . delta plan role-tier --impl", "--implementer"),
    ("git delta report --format ht", "html"),
    ("git-delta-team crew task do", "done"),
];

/// Types into an interactive shell on a terminal, which zsh's `zpty` provides, and waits for each word to appear.
fn type_into(repo: &Repo, shell: &str) {
    let steps =
        TYPED.map(|(typed, word)| format!("zpty -wn shell $'{typed}\\t'; await '{word}'; zpty -wn shell $'\\C-u'"));
    let script = r#"
        zmodload zsh/zpty
        await() {
            local seen= more
            repeat 600 { while zpty -rt shell more; do seen+=$more; done; [[ $seen == *$1* ]] && return; sleep 0.1 }
            print -ru2 "$1 is not in: $seen"; exit 1
        }
        zpty -e shell "$1"; await READY
    "#;
    repo.write("../drive.zsh", [script, &steps.join("\n")].concat());
    repo.sh(&format!("git init -q . && TERM=dumb zsh -f ~/drive.zsh '{shell}'"));
}

#[test]
#[ignore = "needs zsh and bash-completion"]
fn bash_completes_after_git_delta() {
    let repo = Repo::nowhere();
    repo.sh("mkdir -p ~/.local/share/bash-completion/completions && cd ~/.local/share/bash-completion/completions
             git delta completions bash > git-delta");
    repo.write("../rc", ". /usr/share/bash-completion/bash_completion; PS1='READY '");
    type_into(&repo, "bash --rcfile ~/rc -i");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_after_git_delta() {
    let repo = Repo::nowhere();
    repo.sh("mkdir ~/.zfunc && git delta completions zsh > ~/.zfunc/_git-delta");
    repo.write("../.zshrc", "fpath=(~/.zfunc $fpath); autoload compinit; compinit -u; bindkey -e; PS1='READY '");
    type_into(&repo, "zsh -di");
}

#[test]
#[ignore = "needs fish"]
fn fish_completes_after_git_delta() {
    let repo = Repo::nowhere();
    repo.sh("mkdir -p ~/.config/fish/conf.d && git delta completions fish > ~/.config/fish/conf.d/git-delta.fish");
    for (typed, word) in TYPED {
        let offered = repo.try_sh(&format!("fish -c 'complete -C \"{typed}\"'"));
        assert_has(&offered.stdout, &[word]);
        assert_eq!(offered.stderr, "");
    }
}
