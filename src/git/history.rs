//! Questions about commits.

use super::{
    GixContext, Repo,
    objects::{from_gix, to_gix},
    process::records,
};
use crate::base::{Change, Entry, Error, Oid, RepoPath, Result, Token};

/// A commit, and the files that it changed.
#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    /// Against the first parent. For a merge, only the paths that differ from every parent.
    pub changes: Vec<Change>,
}

impl Commit {
    pub fn change_at(&self, path: &RepoPath) -> Option<&Change> {
        self.changes.binary_search_by(|change| change.path.cmp(path)).ok().map(|at| &self.changes[at])
    }
}

impl Repo {
    /// The commit that a user's revision names.
    pub fn resolve_commit(&self, revision: &str) -> Result<Option<Oid>> {
        let query = self.git("rev-parse").args(["--verify", "--quiet", "--end-of-options"]);
        // With --quiet git still dies on some revisions, such as a missing upstream.
        let answer = query.arg(format!("{revision}^{{commit}}")).text_or_none().unwrap_or_default();
        Ok(answer.and_then(|id| id.parse().ok()))
    }

    /// The commit that begins with these hex digits, if exactly one object does.
    pub fn commit_by_prefix(&self, hex: &str) -> Option<Oid> {
        if hex.len() > self.gix.object_hash().len_in_hex() {
            return None;
        }
        let prefix = gix::hash::Prefix::from_hex(hex).ok()?;
        let id = from_gix(self.gix.objects.lookup_prefix(prefix, None).ok()??.ok()?);
        self.tree_of(id).is_ok().then_some(id)
    }

    /// The full name of the ref that a user's revision names, if it names one.
    pub fn full_ref_name(&self, revision: &str) -> Result<Option<String>> {
        let query = self.git("rev-parse").args(["--verify", "--quiet", "--symbolic-full-name", "--end-of-options"]);
        Ok(query.arg(revision).text_or_none().unwrap_or_default().filter(|name| name.starts_with("refs/")))
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        if one == other {
            return Ok(Some(one));
        }
        self.object(one)?;
        self.object(other)?;
        let base = self.gix.merge_base(to_gix(one), to_gix(other)).trying("find a merge base")?;
        Ok(base.map(|id| from_gix(id.detach())))
    }

    /// A commit is its own ancestor. One that this clone lacks is nobody's.
    pub fn is_ancestor(&self, ancestor: Oid, of: Oid) -> Result<bool> {
        Ok(self.has(ancestor) && self.has(of) && self.merge_base(ancestor, of)? == Some(ancestor))
    }

    /// The local branches and tags that lead to `commit`.
    pub fn refs_containing(&self, commit: Oid) -> Result<Vec<String>> {
        let query = self.git("for-each-ref").args(["--format=%(refname:short)", "--contains", &commit.to_string()]);
        Ok(query.args(["refs/heads", "refs/tags"]).text()?.lines().map(String::from).collect())
    }

    /// The full names of the local, and then the remote, branches that lead to `commit`.
    pub fn branches_containing(&self, commit: Oid) -> Result<Vec<String>> {
        let query = self.git("for-each-ref").args(["--format=%(refname)", "--contains", &commit.to_string()]);
        Ok(query.args(["refs/heads", "refs/remotes"]).text()?.lines().map(String::from).collect())
    }

    /// The commits that `tips` lead to and `hidden` do not, parents first.
    pub fn walk(&self, tips: &[Oid], hidden: &[Oid]) -> Result<Vec<Oid>> {
        if tips.iter().all(|tip| hidden.contains(tip)) {
            return Ok(Vec::new());
        }
        if let ([tip], [_], false) = (tips, hidden, self.is_shallow())
            && let Some(row) = self.linear_ids(*tip, hidden)
        {
            return Ok(row.into_iter().rev().map(|(id, _)| id).collect());
        }
        let hidden = hidden.iter().filter(|id| self.has(**id)).map(|id| format!("^{id}\n"));
        let revisions: String = tips.iter().map(|id| format!("{id}\n")).chain(hidden).collect();
        self.git("rev-list").args(["--topo-order", "--reverse", "--stdin"]).input(revisions).ids()
    }

    /// The newest commits under `tip` that change `path` against their first parent, newest first.
    pub fn commits_changing(&self, tip: Oid, path: &RepoPath, count: usize) -> Result<Vec<Oid>> {
        let list = self.git("rev-list").args([format!("--max-count={count}"), "--show-pulls".into(), tip.to_string()]);
        list.arg("--").arg(RepoPath::native(&[b":(literal)", path.as_bytes()].concat())).ids()
    }

    /// Where a ref has pointed lately, newest first. It is empty where git keeps no reflog.
    pub fn former_tips(&self, name: &str, count: usize) -> Vec<Oid> {
        let list = self.git("rev-list").args(["--walk-reflogs", &format!("--max-count={count}"), name, "--"]);
        list.ids().unwrap_or_default()
    }

    /// The tree of its first parent, which for a root commit is empty.
    pub fn tree_before(&self, commit: Oid) -> Result<Oid> {
        self.header(commit)?.parents.first().map_or(Ok(self.empty_tree()), |parent| self.tree_of(*parent))
    }

    /// The newest commits that `tip` leads to, newest first.
    pub fn latest_commits(&self, tip: Oid, count: usize) -> Result<Vec<Oid>> {
        self.git("rev-list").args([format!("--max-count={count}"), tip.to_string()]).ids()
    }

    /// The commits from `tip` down to one of `stops`, where that is a short way with no merge on it. It starts no process.
    ///
    /// They include all that `walk` would give, and also any that another of `stops` leads to.
    pub fn linear_commits(&self, tip: Oid, stops: &[Oid]) -> Option<Vec<Commit>> {
        let mut commits = Vec::new();
        for (id, parent) in self.linear_ids(tip, stops)? {
            let changes = self.changes(self.tree_of(parent).ok()?, self.tree_of(id).ok()?).ok()?;
            commits.push(Commit { id, parents: vec![parent], changes });
        }
        Some(commits)
    }

    /// Each of those commits with its one parent, newest first.
    fn linear_ids(&self, mut tip: Oid, stops: &[Oid]) -> Option<Vec<(Oid, Oid)>> {
        const MAX_COMMITS: usize = 32;
        let mut row = Vec::new();
        while !stops.contains(&tip) {
            let [parent] = self.header(tip).ok().filter(|_| row.len() < MAX_COMMITS)?.parents[..] else { return None };
            row.push((tip, parent));
            tip = parent;
        }
        Some(row)
    }

    /// What each of these commits changed.
    pub fn commits(&self, ids: &[Oid]) -> Result<Vec<Commit>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let ids: String = ids.iter().map(|id| format!("{id}\n")).collect();
        // Plumbing, so that no user setting changes the output. `--always` keeps commits that change nothing.
        let options = ["--stdin", "-z", "-r", "-c", "--root", "--always", "--raw", "--no-abbrev", "--no-renames"];
        let git = self.git("diff-tree").args(options).args(["--ignore-submodules=none", "--format=%H %P"]);
        let raw = git.input(ids).run()?;
        parse_raw(&raw).ok_or_else(|| Error::new(Token::GitFailed, "cannot read the output of `git diff-tree`"))
    }
}

fn parse_raw(raw: &[u8]) -> Option<Vec<Commit>> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut records = records(raw);
    while let Some(record) = records.next() {
        let record = str::from_utf8(record).ok()?.trim();
        if record.starts_with(':') {
            // `:mode mode id id status`, with a further colon, mode and id for each further parent.
            let fields: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
            let sides = fields.len() / 2;
            let side =
                |n: usize| Some(Entry { mode: fields.get(n)?.parse().ok()?, id: fields.get(sides + n)?.parse().ok()? });
            let change =
                Change { path: RepoPath::new(records.next()?), old: side(0), new: side(sides.checked_sub(1)?) };
            commits.last_mut()?.changes.push(change);
        } else if !record.is_empty() {
            let mut ids = record.split(' ').map(|id| id.parse().ok());
            commits.push(Commit { id: ids.next()??, parents: ids.collect::<Option<_>>()?, changes: Vec::new() });
        }
    }
    for commit in &mut commits {
        commit.changes.sort();
    }
    Some(commits)
}
