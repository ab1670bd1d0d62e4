//! No revert loses a commit or a byte. Plain git is the judge.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Walk;
use crate::support::{Json, Repo};

/// The commits of each branch.
fn branches(repo: &Repo) -> BTreeMap<String, BTreeSet<String>> {
    let listing = repo
        .sh("for ref in $(git for-each-ref --format='%(refname)' refs/heads); do echo $ref $(git rev-list $ref); done");
    let mut branches = BTreeMap::new();
    for line in listing.lines() {
        let (name, commits) = line.split_once(' ').unwrap();
        branches.insert(name.into(), commits.split(' ').map(String::from).collect());
    }
    branches
}

/// The id of each content in a worktree or its index, ignored files included, with a place that has it.
fn contents(worktrees: &[Repo]) -> BTreeMap<String, String> {
    let mut contents = BTreeMap::new();
    for worktree in worktrees {
        let listing = worktree.sh(r"find . \( -name .git -o -name .delta \) -prune -o -type f -print > ~/files
              git hash-object --stdin-paths < ~/files | paste -d ' ' - ~/files
              git ls-files --format='%(objectname) the staged %(path)'");
        for line in listing.lines() {
            let (id, place) = line.split_once(' ').unwrap();
            contents.insert(id.into(), format!("{place} in {}", worktree.dir.display()));
        }
    }
    contents
}

impl Walk {
    pub fn revert_losing_nothing(&mut self, line: &str) -> Json {
        let mut worktrees = vec![self.repo.clone()];
        for child in self.children.iter().filter(|child| child.worktree.dir != self.repo.dir) {
            worktrees.push(child.worktree.clone());
        }
        let (branches_before, contents_before) = (branches(&self.repo), contents(&worktrees));
        let reply = self.delta(line);
        let (branches_after, contents_after) = (branches(&self.repo), contents(&worktrees));
        // Reflogs expire, so they keep nothing.
        let reachable = self.repo.sh("git rev-list --objects --no-object-names --glob='refs/*'");
        let reachable: BTreeSet<&str> = reachable.lines().collect();

        for (id, place) in &contents_before {
            if !contents_after.contains_key(id) {
                self.meet("a revert replaced a file");
                assert!(reachable.contains(id.as_str()), "the revert lost the content of {place}");
            }
        }
        let mut unnamed = Vec::new();
        for (branch, commits) in &branches_before {
            for commit in commits {
                if branches_after.get(branch).is_some_and(|left| left.contains(commit)) {
                    continue;
                }
                self.meet("a revert took a commit off a branch");
                assert!(reachable.contains(commit.as_str()), "the revert lost commit {commit} of {branch}");
                if !lists(&reply["commits"], commit) {
                    unnamed.push((branch, commit));
                }
            }
        }
        if !unnamed.is_empty() {
            let report = self.ok("report");
            let violations = report["violations"].as_array().unwrap();
            unnamed.retain(|(_, commit)| !violations.iter().any(|violation| lists(&violation["commits"], commit)));
            assert!(unnamed.is_empty(), "nobody accused {unnamed:?}, and the revert is silent on it: {}", reply.0);
        }
        reply
    }
}

fn lists(commits: &serde_json::Value, commit: &str) -> bool {
    commits.as_array().is_some_and(|commits| commits.iter().any(|listed| listed == commit))
}
