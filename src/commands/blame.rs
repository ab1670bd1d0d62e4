//! For each line of a file: who wrote it, and how it was reviewed.

use std::{collections::BTreeMap, path::PathBuf, rc::Rc};

use serde::{Serialize, Serializer};

use crate::{
    base::{Error, Oid, Result},
    git::Repo,
    ledger::{Key, Ledger},
    review::{Origin, Tracer},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// A tracked file, as it is in the worktree
    file: PathBuf,
    /// Only these lines, in any form that `git blame -L` takes
    #[arg(short = 'L', value_name = "A,B")]
    lines: Vec<String>,
}

/// A file's lines, each with its origin.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blame {
    pub lines: Vec<Line>,
    pub identity_provenance: &'static str,
}

/// One line, and the commit and the turn that wrote it.
#[derive(Serialize)]
pub struct Line {
    pub line: usize,
    /// None for a line that is not committed yet.
    pub commit: Option<Oid>,
    #[serde(flatten, serialize_with = "serialize_shared")]
    pub origin: Rc<Origin>,
    pub text: String,
}

fn serialize_shared<S: Serializer>(origin: &Rc<Origin>, to: S) -> Result<S::Ok, S::Error> {
    Origin::serialize(origin, to)
}

pub fn run(Request { file, lines }: &Request) -> Result<Reply<Blame>> {
    let repo = Repo::discover()?;
    let ledger = Ledger::open(&repo)?;
    let (mut finder, mut traced) = (OriginFinder::new(ledger)?, Vec::new());
    let lines = repo.blame(file, lines, |commit| traced.push((commit, finder.trace(commit))))?;
    let (mut origins, mut parts, path) = (BTreeMap::new(), BTreeMap::new(), repo.path_of(file));
    for (commit, origin) in traced {
        let Some(origin) = origin? else { continue };
        if let Some(path) = &path {
            let with_writer = |(lines, writer)| (lines, Rc::new(Origin { writer, ..origin.clone() }));
            parts.insert(
                commit,
                Vec::from_iter(finder.tracer.writers_of_lines(commit, path)?.into_iter().map(with_writer)),
            );
        }
        origins.insert(commit, Rc::new(origin));
    }
    let mut warnings = Vec::from_iter(ledger.absence()?);
    if finder.hit_shallow_boundary {
        warnings.push("This clone is shallow, so older lines are ?. `git fetch --unshallow` gets the rest.".into());
    }
    warnings.extend(finder.tracer.unreadable().iter().map(Error::to_string));

    let unknown = Rc::default();
    let origin_of = |commit, number| {
        let part = parts.get(&commit).into_iter().flatten().find(|(lines, _)| lines.contains(&number));
        part.map(|(_, origin)| origin).or(origins.get(&commit))
    };
    let lines = lines.into_iter().map(|blamed| Line {
        line: blamed.number,
        commit: blamed.commit,
        origin: Rc::clone(blamed.commit.and_then(|commit| origin_of(commit, blamed.old_number)).unwrap_or(&unknown)),
        text: blamed.text,
    });
    Ok(Reply { warnings, ..Reply::plain(Blame { lines: lines.collect(), identity_provenance: "host-attested" }) })
}

/// Finds the turn behind a commit: by its id, or else by its content.
struct OriginFinder<'r> {
    repo: &'r Repo,
    tracer: Tracer<'r>,
    /// How many more commits may be compared by content. That costs more than blaming them does.
    comparisons: usize,
    /// How many more may be compared together with their neighbours, as the commits of a rebased branch must be.
    wide_comparisons: usize,
    /// What those have found.
    rebased: BTreeMap<Oid, Option<Origin>>,
    hit_shallow_boundary: bool,
}

impl<'r> OriginFinder<'r> {
    fn new(ledger: Ledger<'r>) -> Result<Self> {
        const COMPARISONS: usize = 16;
        const WIDE_COMPARISONS: usize = 2;
        let comparisons = if ledger.has(Key::CHANGES)? { COMPARISONS } else { 0 };
        Ok(Self {
            repo: ledger.repo,
            tracer: Tracer::new(ledger)?,
            comparisons,
            wide_comparisons: WIDE_COMPARISONS,
            rebased: BTreeMap::new(),
            hit_shallow_boundary: false,
        })
    }

    fn trace(&mut self, commit: Oid) -> Result<Option<Origin>> {
        let repo = self.repo;
        // Git gives all older lines to the commit at which history is cut.
        if repo.is_cut_at(commit) {
            self.hit_shallow_boundary = true;
            return Ok(None);
        }
        let origin = self.tracer.by_id(commit)?;
        let origin = origin.or_else(|| self.rebased.get(&commit).cloned().flatten());
        if origin.is_some() || self.comparisons == 0 {
            return Ok(origin);
        }
        self.comparisons -= 1;
        let Some(parent) = self.parent_if_small(commit)? else { return Ok(None) };
        let squashed = self.tracer.by_content(parent, &[commit])?.remove(&commit);
        if squashed.is_some() || self.wide_comparisons == 0 || self.rebased.contains_key(&commit) {
            return Ok(squashed);
        }
        self.wide_comparisons -= 1;
        let (parent, commits) = self.neighbours(parent, commit)?;
        let mut found = self.tracer.by_content(parent, &commits)?;
        self.rebased.extend(commits.into_iter().map(|commit| (commit, found.remove(&commit))));
        Ok(self.rebased.get(&commit).cloned().flatten())
    }

    /// None for a commit that has not just one parent, or is too large to compare.
    fn parent_if_small(&self, commit: Oid) -> Result<Option<Oid>> {
        const MAX_FILES: usize = 200;
        let repo = self.repo;
        let [parent] = repo.header(commit)?.parents[..] else { return Ok(None) };
        if repo.is_cut_at(commit) {
            return Ok(None);
        }
        Ok((repo.changes(repo.tree_of(parent)?, repo.tree_of(commit)?)?.len() <= MAX_FILES).then_some(parent))
    }

    /// The run of commits on each side of `commit`, parents first, and the commit that it begins after.
    fn neighbours(&self, mut parent: Oid, commit: Oid) -> Result<(Oid, Vec<Oid>)> {
        const EACH_SIDE: usize = 12;
        let mut commits = vec![commit];
        while commits.len() <= EACH_SIDE
            && let Some(older) = self.parent_if_small(parent)?
        {
            commits.insert(0, parent);
            parent = older;
        }
        let mut last = commit;
        for later in self.repo.walk(&[self.repo.head()?], &[commit])?.into_iter().take(EACH_SIDE) {
            if self.parent_if_small(later)? == Some(last) {
                commits.push(later);
                last = later;
            }
        }
        Ok((parent, commits))
    }
}
