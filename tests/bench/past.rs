//! A long past, made by copying one real delivery with fresh names, ids and digests.
//!
//! A million real commands would take hours. The copies have the real files, indexes and notes, and a hundred of them
//! must pass `fsck`.

use std::{
    collections::BTreeMap,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use sha2::{Digest, Sha256};

use crate::lab::Lab;

const STORY: &str = "old-000000";
/// Up to here each event has its commit. Past it a thousand delegations share one, which saves half an hour.
const WHOLE_HISTORY: usize = 10_000;

impl Lab {
    /// The record is built once and kept under `target/tmp`, since it takes minutes.
    pub fn with_past(delegations: usize) -> Self {
        let kept = kept(delegations);
        if !kept.exists() {
            crate::apart(&["--past", &delegations.to_string()]);
        }
        let lab = Self::with_files(100);
        lab.sh(&format!(
            "ln '{0}'/objects/pack/pack-* .git/objects/pack/
            git -C '{0}' for-each-ref --format='create %(refname) %(objectname)' | git update-ref --stdin",
            kept.display()
        ));
        lab
    }
}

fn kept(delegations: usize) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("past-{delegations}.git"))
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_hex(c: char) -> bool {
    matches!(c, '0'..='9' | 'a'..='f')
}

/// What one copy calls the original's names, ids and digests.
struct Names {
    story: String,
    random: fastrand::Rng,
    ids: BTreeMap<String, String>,
}

impl Names {
    fn new(number: usize, constants: &[String]) -> Self {
        let story = format!("old-{number:06}");
        let key = |story: &str| sha256(story)[..12].to_owned();
        let ids = constants.iter().map(|id| (id.clone(), id.clone())).chain([(key(STORY), key(&story))]).collect();
        Self { story, random: fastrand::Rng::with_seed(number as u64), ids }
    }

    fn text(&mut self, mut rest: &str) -> String {
        let mut copy = String::with_capacity(rest.len());
        while let Some(start) = rest.find(is_hex) {
            copy.push_str(&rest[..start]);
            let run;
            (run, rest) = rest[start..].split_at(rest[start..].find(|c| !is_hex(c)).unwrap_or(rest.len() - start));
            copy.push_str(match run.len() {
                ..12 => run,
                _ => self.ids.entry(run.into()).or_insert_with(|| run.chars().map(|_| self.random.digit(16)).collect()),
            });
        }
        (copy + rest).replace(STORY, &self.story)
    }

    /// Folders that fan out are named for the start of an id.
    fn path(&mut self, path: &str) -> String {
        match self.text(&path.replace('/', " ")).split(' ').collect::<Vec<_>>()[..] {
            ["stories", _, key, ref rest @ ..] => {
                format!("stories/{}/{key}/{}", &key[STORY.len() + 1..][..2], rest.join("/"))
            }
            ["index", "ids", _, _, id] => format!("index/ids/{}/{}/{id}", &id[..2], &id[2..6]),
            ["index", kind, start, _, id] => {
                let key = self.text(&format!("{start}{}", path.split('/').nth(3).unwrap()));
                format!("index/{kind}/{}/{}/{id}", &key[..2], &key[2..])
            }
            ref parts => parts.join("/"),
        }
    }
}

/// One commit of the original. A file with no text is removed.
struct Commit {
    message: String,
    files: Vec<(String, Option<String>)>,
}

fn original(lab: &Lab) -> Vec<Commit> {
    lab.deliver(STORY, ["echo work >> src/0/0/0.txt && git commit -qam work", "true"]);
    let read = |id: &str| {
        let changes = lab.sh(&format!("git diff-tree -r --root --no-commit-id --name-status {id}"));
        let file = |(status, path): (&str, &str)| {
            (path.to_owned(), (status != "D").then(|| lab.sh(&format!("git cat-file blob {id}:{path}"))))
        };
        let mut files = Vec::from_iter(changes.lines().map(|line| file(line.split_once('\t').unwrap())));
        // An event names an artifact by its digest, so the artifact is copied first.
        files.sort_by_key(|(path, _)| !is_artifact(path));
        Commit { message: lab.sh(&format!("git log -1 --format=%B {id}")), files }
    };
    lab.sh("git rev-list --reverse refs/delta/ledger").lines().map(read).collect()
}

/// The last version of each file.
fn squashed(commits: Vec<Commit>) -> Commit {
    let message = commits.last().unwrap().message.clone();
    let last = BTreeMap::from_iter(commits.into_iter().flat_map(|commit| commit.files));
    let mut files = Vec::from_iter(last.into_iter().filter(|(_, text)| text.is_some()));
    files.sort_by_key(|(path, _)| !is_artifact(path));
    Commit { message, files }
}

pub fn is_artifact(path: &str) -> bool {
    path.contains("/turns/") || path.contains("/inputs/")
}

fn put(stream: &mut impl Write, path: &str, text: &str) {
    writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
}

fn begin(stream: &mut impl Write, name: &str, second: usize, message: &str) {
    let committer = format!("Bench <bench@example.invalid> {} +0000", 1_700_000_000 + second);
    writeln!(stream, "commit {name}\ncommitter {committer}\ndata {}\n{message}", message.len()).unwrap();
}

pub fn build(delegations: usize) {
    let lab = Lab::with_files(100);
    let (commits, (noted, note)) =
        (original(&lab), (lab.sh("git rev-parse HEAD"), lab.sh("git notes --ref=delta show")));
    let worktree = lab.sh("git ls-tree -r -d --name-only refs/delta/ledger index/worktrees | tail -1");
    let mut constants = Vec::from_iter(lab.sh("cat .git/delta/clone .git/delta/worktree").lines().map(String::from));
    constants.push(worktree.trim().trim_start_matches("index/worktrees").replace('/', ""));

    let is_whole = delegations <= WHOLE_HISTORY;
    let commits = if is_whole { commits } else { vec![squashed(commits)] };

    lab.sh("git init -q --bare ../past.git");
    let past = lab.beside("past.git");
    let mut import = past
        .command("git", &["-c", "pack.compression=1", "fast-import", "--quiet"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stream, mut notes) = (BufWriter::new(import.stdin.take().unwrap()), Vec::new());
    for number in 0..delegations {
        let mut names = Names::new(number, &constants);
        for (Commit { message, files }, event) in commits.iter().zip(number * commits.len()..) {
            if is_whole || number % 1_000 == 0 {
                begin(&mut stream, "refs/delta/ledger", event, &names.text(message));
            }
            for (path, text) in files {
                if path.starts_with(worktree.trim()) {
                    writeln!(stream, "D {}", worktree.trim()).unwrap();
                }
                let Some(text) = text else {
                    writeln!(stream, "D {}", names.path(path)).unwrap();
                    continue;
                };
                let copy = names.text(text);
                names.ids.extend(is_artifact(path).then(|| (sha256(text), sha256(&copy))));
                put(&mut stream, &names.path(path), &copy);
            }
        }
        let commit = names.text(noted.trim());
        put(&mut notes, &format!("{}/{}/{}", &commit[..2], &commit[2..4], &commit[4..]), &names.text(&note));
    }
    begin(&mut stream, "refs/notes/delta", delegations * commits.len(), "Attest\n");
    stream.write_all(&notes).unwrap();
    drop(stream);
    assert!(import.wait().unwrap().success());
    // These are the deltas that `git gc` finds among loose objects.
    if is_whole {
        past.sh("git -c repack.writeBitmaps=false repack -qadf");
    }
    past.delta(&[if delegations <= 100 { "fsck" } else { "status" }]);
    std::fs::rename(&past.dir, kept(delegations)).unwrap();
}
