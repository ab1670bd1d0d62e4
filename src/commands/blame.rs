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
    let mut origins = BTreeMap::new();
    for (commit, origin) in traced {
        if let Some(origin) = origin? {
            origins.insert(commit, Rc::new(origin));
        }
    }
    let mut warnings = Vec::from_iter(ledger.absence()?);
    if finder.hit_shallow_boundary {
        warnings.push("This clone is shallow, so older lines are ?. `git fetch --unshallow` gets the rest.".into());
    }
    warnings.extend(finder.tracer.unreadable().iter().map(Error::to_string));

    let unknown = Rc::default();
    let lines = lines.into_iter().map(|blamed| Line {
        line: blamed.number,
        commit: blamed.commit,
        origin: Rc::clone(blamed.commit.and_then(|commit| origins.get(&commit)).unwrap_or(&unknown)),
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
    hit_shallow_boundary: bool,
}

impl<'r> OriginFinder<'r> {
    fn new(ledger: Ledger<'r>) -> Result<Self> {
        const COMPARISONS: usize = 16;
        let comparisons = if ledger.has(Key::CHANGES)? { COMPARISONS } else { 0 };
        Ok(Self { repo: ledger.repo, tracer: Tracer::new(ledger)?, comparisons, hit_shallow_boundary: false })
    }

    fn trace(&mut self, commit: Oid) -> Result<Option<Origin>> {
        const MAX_FILES: usize = 200;
        let repo = self.repo;
        // Git gives all older lines to the commit at which history is cut.
        if repo.is_cut_at(commit) {
            self.hit_shallow_boundary = true;
            return Ok(None);
        }
        let origin = self.tracer.by_id(commit)?;
        if origin.is_some() || self.comparisons == 0 {
            return Ok(origin);
        }
        self.comparisons -= 1;
        let [parent] = repo.header(commit)?.parents[..] else { return Ok(None) };
        let is_small = repo.changes(repo.tree_of(parent)?, repo.tree_of(commit)?)?.len() <= MAX_FILES;
        if is_small { self.tracer.by_content(commit) } else { Ok(None) }
    }
}
