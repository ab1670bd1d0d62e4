//! Scopes: what is worked out from their text is what `git ls-files` and the write gate do with real paths.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use fastrand::Rng;

use crate::{
    base::RepoPath,
    git::{Pathspecs, plain_git},
    parse::pathspec::{path_in_both, path_outside},
};

const FOLDERS: [&str; 5] = ["a", "b", "A", "d.x", "[a]"];
const FILES: [&str; 8] = ["a", "b", "A", "ab", "a.x", "b.x", "a.y", "1"];
#[rustfmt::skip]
const PATTERNS: [&str; 18] = [
    "*", "**", "?", "??", "a*", "*b", "*.x", "*.y", "a*b", "*a*", "?.?", "[ab]", "[!a]", "[a-c]*", "[]a-]", "[[:upper:]]",
    "[^[:digit:]b]*", r"\a",
];
const MAGIC: [&str; 8] = ["", "", "top", "glob", "glob", "icase", "literal", "glob,icase"];

fn pick(random: &mut Rng, words: &[&'static str]) -> &'static str {
    words[random.usize(..words.len())]
}

fn pathspec(random: &mut Rng, is_exclusion: bool) -> String {
    let mut names = Vec::new();
    for _ in 0..random.usize(..3) {
        let words: &[_] = if random.bool() { &FOLDERS } else { &PATTERNS };
        names.push(pick(random, words));
    }
    if names.iter().all(|name| FOLDERS[..4].contains(name)) && !names.is_empty() && random.bool() {
        names.push("");
    } else {
        let words: &[_] = if random.bool() { &FILES } else { &PATTERNS };
        names.push(pick(random, words));
    }
    let exclude = if is_exclusion { "exclude," } else { "" };
    format!(":({exclude}{}){}", pick(random, &MAGIC), names.join("/"))
}

fn list(random: &mut Rng) -> Vec<String> {
    let mut list = Vec::new();
    for _ in 0..random.usize(1..=3) {
        let is_exclusion = random.u8(..4) == 0;
        list.push(pathspec(random, is_exclusion));
    }
    list
}

/// Every file in every folder, three deep.
fn sample_paths() -> BTreeSet<RepoPath> {
    let mut folders = vec![String::new()];
    for outer in FOLDERS {
        folders.push(format!("{outer}/"));
        folders.extend(FOLDERS.map(|inner| format!("{outer}/{inner}/")));
    }
    folders.iter().flat_map(|folder| FILES.map(|file| RepoPath::new(format!("{folder}{file}")))).collect()
}

/// Which of `paths` git lists for each list of pathspecs.
fn listed_by_git(lists: &[Vec<String>], paths: &BTreeSet<RepoPath>) -> Vec<BTreeSet<RepoPath>> {
    let folder = tempfile::tempdir().expect("the temporary folder is writable");
    let run = |git: &mut std::process::Command| {
        let output = git.output().expect("git is installed");
        assert!(output.status.success() && output.stderr.is_empty(), "{git:?}: {output:?}");
        output.stdout
    };
    run(plain_git(folder.path()).args(["init", "-q", "--object-format=sha1", "--template="]));

    // One index cannot hold both `a` and `a/b`. The entries are submodules, which a trailing slash matches too.
    let mut entries_by_depth = BTreeMap::<usize, Vec<u8>>::new();
    for path in paths {
        let entry = [b"160000 ", &[b'1'; 40][..], b"\t", path.as_bytes(), b"\0"].concat();
        entries_by_depth.entry(path.ancestors().count()).or_default().extend(entry);
    }
    let mut listed = vec![BTreeSet::new(); lists.len()];
    for (depth, entries) in entries_by_depth {
        let git = || {
            let mut git = plain_git(folder.path());
            git.env("GIT_INDEX_FILE", folder.path().join(format!("index-{depth}")));
            git
        };
        let input = folder.path().join("entries");
        fs::write(&input, entries).expect("the temporary folder is writable");
        run(git().args(["update-index", "-z", "--index-info"]).stdin(fs::File::open(input).expect("it was written")));
        for (list, listed) in lists.iter().zip(&mut listed) {
            // Git skips the folder that all pathspecs begin with, and wrongly skips as much of each exclusion.
            let unshared = list.iter().any(|spec| !spec.contains("exclude")).then_some("no-such-file");
            let output = run(git().args(["ls-files", "-z", "--"]).args(list).args(unshared));
            listed.extend(output.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(RepoPath::new));
        }
    }
    listed
}

#[test]
fn git_confirms_each_path_that_is_found_and_lists_none_where_none_is() {
    let mut random = Rng::with_seed(3);
    let lists: Vec<_> = (0..60).map(|_| list(&mut random)).collect();
    let mut answers = Vec::new();
    for one in 0..lists.len() {
        for other in 0..lists.len() {
            let (ours, theirs) = (&lists[one..=one], &lists[other..=other]);
            answers.push((one, other, true, path_in_both(ours, theirs).expect("it is simple")));
            answers.push((one, other, false, path_outside(ours, theirs).expect("it is simple")));
        }
    }
    let samples = sample_paths();
    let mut paths = samples.clone();
    paths.extend(answers.iter().filter_map(|(.., found)| found.clone()));
    let listed = listed_by_git(&lists, &paths);

    let mut kinds = BTreeMap::<_, usize>::new();
    for (one, other, in_other, found) in answers {
        let is_example = |path| listed[one].contains(path) && listed[other].contains(path) == in_other;
        let question = format!("in {:?} and {}in {:?}", lists[one], if in_other { "" } else { "not " }, lists[other]);
        match &found {
            Some(path) => assert!(is_example(path), "git denies that {path} is {question}"),
            None => assert_eq!(samples.iter().find(|path| is_example(path)), None, "git has a path {question}"),
        }
        *kinds.entry((in_other, found.is_some())).or_default() += 1;
    }
    assert!(kinds.len() == 4 && kinds.values().all(|count| *count > 100), "the answers are one-sided: {kinds:?}");

    for (list, listed) in lists.iter().zip(&listed) {
        let mut gate = Pathspecs::new(list).expect("they are valid");
        for path in &samples {
            assert_eq!(gate.matches(path), listed.contains(path), "the gate and git differ on {path} in {list:?}");
        }
    }
}
