//! Seeded random histories, in which every line is unique. `verify` passes none with a line added or removed that too
//! few approvers were shown.
//!
//! Two things are excused: an exact revert of the base's own commit, and the upper branch of a stack removing a line of
//! the lower, since its reviewer approved the files without that line.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
};

use fastrand::Rng;

use super::{VERIFY, lines_with};
use crate::{
    support::{Json, Repo},
    walk::parse_seeds,
};

/// Such as `17` or `0..200`.
const SEEDS: &str = "GIT_DELTA_HISTORY_SEEDS";
const STEPS: usize = 16;
const FILES: [&str; 2] = ["src/a.txt", "src/b.txt"];
/// Seeds take these in turn. Each has the reviewers that it asks for each file.
const POLICIES: [(&str, [usize; 2]); 3] =
    [("", [1, 1]), ("[review]\nreviewers = 1", [1, 1]), ("[[path]]\nmatch = [\"src/b.txt\"]\nreviewers = 2", [1, 2])];

type Step = fn(&mut History);

/// Each with how often it is chosen.
const CHOICES: [(usize, &str, Step); 14] = [
    (4, "commit", History::commit),
    (5, "follow up", History::follow_up),
    (3, "review", History::review),
    (3, "review a part", History::review_a_part),
    (1, "approve a part", History::approve_a_part),
    (2, "deliver", History::deliver),
    (2, "undo", History::undo),
    (2, "squash", History::squash),
    (1, "reorder", History::reorder),
    (2, "amend", History::amend),
    (3, "rebase", |history| history.take_in_the_base("rebase")),
    (2, "merge", |history| history.take_in_the_base("merge")),
    (2, "stack", History::stack),
    (1, "land", History::land),
];

#[test]
fn no_chain_of_reviews_covers_a_line_that_no_reviewer_was_shown() {
    let seeds = std::env::var(SEEDS).ok().as_deref().map_or(0..3, parse_seeds);
    let (mut counts, mut failed) = (BTreeMap::new(), Vec::new());
    for seed in seeds {
        let mut history = History::new(seed);
        if catch_unwind(AssertUnwindSafe(|| history.run())).is_err() {
            eprintln!("{}\nSeed {seed} failed. {SEEDS}={seed} replays it.\n", history.transcript.join("\n"));
            failed.push(seed);
        }
        for what in history.met {
            *counts.entry(what).or_insert(0) += 1;
        }
    }
    eprintln!("{counts:#?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let count = |what| counts.get(what).copied().unwrap_or(0);
    for what in ["a squash passed on several reviews", "an unseen line was refused"] {
        assert!(count(what) * 10 >= count("step").max(1), "too rare: {what}");
    }
}

/// A line of a diff, with its sign.
type Edit = (char, String);

fn edits_in(diff: &str) -> BTreeSet<Edit> {
    ['+', '-'].into_iter().flat_map(|sign| lines_with(sign, diff).into_iter().map(move |line| (sign, line))).collect()
}

/// A repository, and what its approvers have really seen.
struct History {
    repo: Repo,
    rng: Rng,
    lines_made: usize,
    /// For each file.
    reviewers: [usize; 2],
    /// The edits in each diff that an agent approved.
    approved: Vec<BTreeSet<Edit>>,
    /// One person counts once, however often they approve.
    approved_by_the_owner: BTreeSet<Edit>,
    /// The removal of each line that the lower branch of a stack has added.
    excused: BTreeSet<Edit>,
    /// The branch that this one is stacked on.
    lower: Option<String>,
    met: Vec<&'static str>,
    transcript: Vec<String>,
}

impl History {
    fn new(seed: u64) -> Self {
        let (repo, (policy, reviewers)) = (Repo::new(), POLICIES[seed as usize % POLICIES.len()]);
        let policy = if policy.is_empty() { String::new() } else { format!("echo '{policy}' > .git-delta.toml") };
        repo.commits_on_main(&format!("seq -f a%g 6 > src/a.txt; seq -f b%g 6 > src/b.txt; {policy}"));
        repo.sh("git merge -q main");
        let (lines_made, approved, approved_by_the_owner, excused, lower, met, transcript) = Default::default();
        let rng = Rng::with_seed(seed);
        Self { repo, rng, lines_made, reviewers, approved, approved_by_the_owner, excused, lower, met, transcript }
    }

    fn run(&mut self) {
        self.follow_up();
        let choices = Vec::from_iter(CHOICES.iter().flat_map(|choice| std::iter::repeat_n(choice, choice.0)));
        for _ in 0..STEPS {
            let (_, name, step) = choices[self.rng.usize(..choices.len())];
            self.transcript.push(format!("# {name}"));
            step(self);
            self.met.push("step");
            self.passes("HEAD");
            self.try_as_one_commit();
        }
        self.review_until_covered();
        self.review_past_a_gap();
    }

    /// Only the later of two new commits is reviewed. Chance alone seldom gets there.
    fn review_past_a_gap(&mut self) {
        self.commit();
        self.commit();
        let shown = self.repo.whole_review("HEAD~..HEAD", "merge");
        self.note("prepare --review HEAD~..HEAD", "merge", &shown);
        self.passes("HEAD");
        self.try_as_one_commit();
    }

    fn sh(&mut self, script: &str) -> String {
        self.transcript.push(script.into());
        self.repo.sh(script)
    }

    /// Runs a git command that may conflict, and gives it up if it does.
    fn unless_it_conflicts(&mut self, verb: &str, arguments: &str) {
        self.sh(&format!("git {verb} {arguments} || git {verb} --abort || git reset -q --hard"));
    }

    /// The branch's edits to some files, but for a line that has only moved.
    fn edits_by(&self, tip: &str, files: &str) -> BTreeSet<Edit> {
        let all = edits_in(&self.repo.sh(&format!("git diff main...{tip} -- {files}")));
        let has_moved = |line: &String| ['+', '-'].iter().all(|sign| all.contains(&(*sign, line.clone())));
        all.iter().filter(|(_, line)| !has_moved(line)).cloned().collect()
    }

    fn unseen_in(&self, tip: &str) -> BTreeSet<Edit> {
        let mut unseen = BTreeSet::new();
        for (file, needed) in FILES.into_iter().zip(self.reviewers) {
            let diffs = || self.approved.iter().chain([&self.approved_by_the_owner]);
            let too_few_saw = |edit: &Edit| diffs().filter(|shown| shown.contains(edit)).count() < needed;
            unseen.extend(self.edits_by(tip, file).into_iter().filter(too_few_saw));
        }
        &unseen - &self.excused
    }

    /// The edits of the commits that passed as reverts, provided that the base's history has their inverse.
    fn reverted(&self, verified: &Json) -> BTreeSet<Edit> {
        let mut edits = BTreeSet::new();
        for row in verified["commits"].as_array().unwrap().iter().filter(|row| row["basis"] == "revert") {
            let inverses = edits_in(&self.repo.sh("git log -p -R -m --format= main"));
            edits.extend(&edits_in(&self.repo.sh(&format!("git show --format= {}", row["commit"]))) & &inverses);
        }
        edits
    }

    /// Asks `verify`, and holds its answer against what was shown.
    fn passes(&mut self, tip: &str) -> bool {
        let verified = self.repo.delta(&format!("verify main..{tip} --require-review"));
        let unseen = self.unseen_in(tip);
        if verified.code == Some(0) {
            let unseen = &unseen - &self.reverted(&verified.json());
            assert!(unseen.is_empty(), "too few were shown {unseen:?}: {}", verified.stdout);
            self.met.push("passed");
            return true;
        }
        verified.fails(1, "review_missing");
        self.met.push(if unseen.is_empty() {
            "refused, though each line was seen"
        } else {
            "an unseen line was refused"
        });
        false
    }

    fn try_as_one_commit(&mut self) {
        let squash = self.repo.sh("git commit-tree -m squash -p $(git merge-base main HEAD) 'HEAD^{tree}'");
        let (edits, passes) = (self.edits_by(&squash, "src"), self.passes(&squash));
        if passes && !self.approved.iter().chain([&self.approved_by_the_owner]).any(|it| it.is_superset(&edits)) {
            self.met.push("a squash passed on several reviews");
        }
    }

    fn new_line(&mut self) -> String {
        self.lines_made += 1;
        format!("new{}", self.lines_made)
    }

    /// A script that adds, replaces or removes a line of the checked-out files, and the line that it may add.
    fn edit(&mut self) -> (String, String) {
        let (file, line) = (FILES[self.rng.usize(..FILES.len())], self.new_line());
        let length = self.repo.read(file).lines().count();
        let at = self.rng.usize(1..=length);
        let edit = match self.rng.usize(..6) {
            0 if length > 2 => format!("{at}d"),
            1 | 2 => format!("{at}c {line}"),
            _ => format!("{at}a {line}"),
        };
        (format!("sed -i '{edit}' {file}"), line)
    }

    /// The branch's own commits along its first parents, oldest first.
    fn commits(&self) -> Vec<String> {
        self.repo.sh("git rev-list --reverse --first-parent main..HEAD").lines().map(String::from).collect()
    }

    fn any_commit(&mut self) -> Option<String> {
        let commits = self.commits();
        self.rng.choice(commits)
    }

    fn verdict(&mut self) -> &'static str {
        if self.rng.usize(..6) == 0 { "repair" } else { "merge" }
    }

    fn note(&mut self, what: &str, verdict: &str, diffs: &[String]) {
        let edits = Vec::from_iter(diffs.iter().map(|diff| edits_in(diff)));
        self.transcript.push(format!("{what}: {verdict} of {edits:?}"));
        if verdict == "merge" {
            self.approved.extend(edits);
        } else {
            self.met.push("rejection");
        }
    }

    fn commit(&mut self) {
        let (edit, line) = self.edit();
        self.sh(&format!("{edit} && git commit -qam {line}"));
    }

    fn follow_up(&mut self) {
        self.commit();
        self.review();
    }

    fn review(&mut self) {
        let verdict = self.verdict();
        self.has_the_rest_judged(verdict);
    }

    fn review_until_covered(&mut self) {
        self.has_the_rest_judged("merge");
    }

    /// One `review` is always enough, and where `review` finds nothing, so does `verify`.
    fn has_the_rest_judged(&mut self, verdict: &str) {
        let turn = self.repo.ok("review main");
        if turn["ticket"].is_null() {
            self.repo.ok(VERIFY);
            return;
        }
        let shown = self.repo.all_judge(&turn, verdict);
        self.note("review", verdict, &shown);
        if self.repo.brief(&turn).contains("An earlier version") {
            self.met.push("review of only what differs from an approved version");
        }
        self.repo.delta(VERIFY).exits(if verdict == "merge" { 0 } else { 1 });
    }

    /// Checks out the end of some run of commits, and returns the commit before it.
    fn goes_to_a_part(&mut self) -> Option<String> {
        let commits = self.commits();
        let last = self.rng.choice(0..commits.len())?;
        self.sh(&format!("git switch -q --detach {}", commits[last]));
        Some(format!("{}~", commits[self.rng.usize(..=last)]))
    }

    fn review_a_part(&mut self) {
        let Some(start) = self.goes_to_a_part() else { return };
        let verdict = self.verdict();
        let shown = self.repo.whole_review(&format!("{start}..HEAD"), verdict);
        self.note(&format!("prepare --review {start}..HEAD"), verdict, &shown);
        self.sh("git switch -q -");
    }

    fn approve_a_part(&mut self) {
        let Some(start) = self.goes_to_a_part() else { return };
        let diff = self.sh(&format!("git diff {start} HEAD"));
        if !diff.is_empty() {
            self.sh(&format!("git delta approve {start} --reason 'I read it'"));
            self.approved_by_the_owner.extend(edits_in(&diff));
        }
        self.sh("git switch -q -");
    }

    fn deliver(&mut self) {
        let ((edit, story), verdict) = (self.edit(), self.verdict());
        let shown = self.repo.has_delivered(&story, &edit, verdict);
        self.note(&format!("deliver {edit}"), verdict, &shown);
    }

    /// Twice over, it brings back a line that had come and gone.
    fn undo(&mut self) {
        if let Some(commit) = self.any_commit() {
            let commit = if self.rng.bool() { "HEAD".into() } else { commit };
            self.unless_it_conflicts("revert", &format!("--no-edit -m 1 {commit}"));
        }
    }

    fn squash(&mut self) {
        if self.rng.bool() {
            self.sh("git reset -q --soft $(git merge-base main HEAD) && git commit -q --allow-empty -m squash");
        } else if let Some(first) = self.any_commit() {
            self.sh(&format!("git reset -q --soft {first}~ && git commit -q --allow-empty -m squash"));
        }
    }

    fn reorder(&mut self) {
        if let [.., one, other] = &self.commits()[..] {
            self.sh(&format!(
                "git reset -q --hard {one}~
                 git cherry-pick -m 1 {other} {one} || {{ git cherry-pick --abort; git reset -q --hard {other}; }}"
            ));
        }
    }

    fn amend(&mut self) {
        if !self.commits().is_empty() {
            let (edit, _) = self.edit();
            self.sh(&format!("{edit} && git commit -qa --amend --allow-empty --no-edit"));
        }
    }

    /// The base is edited first.
    fn take_in_the_base(&mut self, verb: &str) {
        self.sh("git switch -q main");
        let (edit, line) = self.edit();
        self.sh(&format!("{edit} && git commit -qam {line} && git push -q origin main && git switch -q -"));
        self.resolve(verb, "main");
    }

    /// A conflict keeps both sides or one, and may gain a line of its own.
    fn resolve(&mut self, verb: &str, arguments: &str) {
        let mut command = format!("git {verb} {arguments}");
        self.transcript.push(command.clone());
        while self.repo.try_sh(&command).code != Some(0) {
            assert_ne!(self.repo.sh("git ls-files --unmerged"), "", "`{command}` failed with no conflict");
            self.met.push("conflict");
            let between = if self.rng.bool() { format!("c {}", self.new_line()) } else { "d".into() };
            let drop = ["", "", "-e '/^</,/^=/d'", "-e '/^=/,/^>/d'"][self.rng.usize(..4)];
            self.sh(&format!("sed -i {drop} -e '/^[<>]/d' -e '/^=/{between}' src/?.txt && git add -A"));
            command = format!("git {verb} --continue");
        }
    }

    /// Begins a branch on this one, or else lands the lower one and restacks.
    fn stack(&mut self) {
        let Some(lower) = self.lower.take() else {
            self.review_until_covered();
            let name = self.new_line();
            self.lower = Some(self.sh(&format!("git branch --show-current && git switch -qc {name}")));
            if self.rng.bool() {
                self.undo();
            }
            self.deliver();
            if self.rng.bool() {
                self.stack();
            }
            return;
        };
        if self.passes(&lower) {
            let added = self.edits_by(&lower, "src").into_iter().filter(|(sign, _)| *sign == '+');
            self.excused.extend(added.map(|(_, line)| ('-', line)));
            self.merge_into_main("--squash", &lower);
        }
        self.resolve("rebase", &format!("--onto main {lower}"));
        if !self.commits().is_empty() && self.passes("HEAD") {
            self.met.push("passed after a restack");
        }
    }

    fn land(&mut self) {
        self.review_until_covered();
        let (branch, options) = (self.repo.head(), if self.rng.bool() { "--squash" } else { "--no-ff" });
        self.merge_into_main(options, &branch);
        let name = self.new_line();
        self.sh(&format!("git switch -qc {name} main"));
        self.lower = None;
        self.follow_up();
    }

    fn merge_into_main(&mut self, options: &str, branch: &str) {
        self.met.push("landing");
        self.sh(&format!(
            "git switch -q main
             if git merge -q {options} {branch}; then git diff --cached --quiet || git commit -qm landed
             else git reset -q --hard; fi
             git push -q origin main && git switch -q -"
        ));
    }
}
