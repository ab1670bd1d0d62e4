//! Other people's bytes do not disturb the words around them.

use crate::support::Repo;

#[test]
fn our_words_begin_a_line_after_a_witnessed_command() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    repo.ok("dispatch");
    for options in ["", "--json", "--with base-code"] {
        for script in ["printf done", "printf done >&2", "printf done; exit 3", "echo done"] {
            let said = repo.said(&format!("witness {options} -- sh -c '{script}'"));
            assert!(said.starts_with("done\n") && !said.starts_with("done\n\n"), "{script}: {said}");
        }
    }
    assert_eq!(repo.try_sh("git delta witness -- printf done").stdout, "done");
}

#[test]
fn names_and_subjects_that_could_mislead_are_spelled_out_in_a_pipe() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    let name = "src/a\u{1b}[31mb\u{9b}c\u{202e}d_test.txt";
    repo.turn(&format!("echo new > '{name}'; git add src; git commit -qm 'add {name}'")).ok();
    let evaluator = repo.ok("dispatch");
    let brief = repo.brief(&evaluator);
    let package = brief.lines().find(|line| line.contains("The commits and the diff")).unwrap().split('`').nth(1);
    let mut texts = vec![repo.read(package.unwrap()), brief.clone()];
    repo.sh(&format!("echo stray >> '{name}'"));
    repo.report(&evaluator);
    let lines =
        ["validate --session e", "diff", "diff --stat", "diff builder --stat", "diff --violation", "status", "log"];
    texts.extend(lines.map(|line| repo.said(line)));
    texts.extend(["report", "report --format html", "verify main..HEAD", "resume"].map(|line| repo.said(line)));
    for text in texts {
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !text.contains("error[usage]"), "{text:?}");
    }
    repo.sh("git delta diff > ../patch; git checkout -qf main; git apply ../patch");
    assert_eq!(repo.read(name), "new\n");
}

#[test]
fn a_name_in_another_script_stays_readable() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile verified");
    repo.turn("echo new > src/検索.txt; git add src; git commit -qm work").ok();
    repo.all_say(&["diff", "diff --stat"], "src/検索.txt");
}
