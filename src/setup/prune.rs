//! Removes what ended delegations have left in this clone. The ledger, the notes and every branch stay.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
    time::Duration,
};

use serde::Serialize;

use crate::{
    base::{DelegationId, IoContext, Next, Oid, PROGRAM, Result, Timestamp, parse_duration},
    engine::scratch,
    git::{FRAMES, RefUpdate, Repo, WriteLock},
    kernel::{Delegation, ViolationStatus},
    ledger::{self, Frame, LOCAL_REFS, Ledger, Pins},
    view::{Reply, status::StrayFrame},
};

/// As long as git keeps an unreachable object.
const GRACE: Duration = Duration::from_secs(14 * 86_400);

#[derive(clap::Args, Default)]
pub struct Request {
    /// Remove what is listed. Without this, nothing is changed.
    #[arg(long)]
    apply: bool,
    /// Only for delegations whose last event is at least this old [default: 14d]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Also the copies of work that a ruling has reverted
    #[arg(long)]
    reverted: bool,
}

/// All that `prune` has found.
#[derive(Serialize)]
pub struct Pruned {
    pub leftovers: Vec<Leftover>,
}

/// Something that an ended delegation has left in this clone.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    #[serde(flatten)]
    pub item: Item,
    pub delegation_id: DelegationId,
    #[serde(flatten)]
    pub removal: Removal,
}

/// What a leftover is, and where.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Item {
    Frame {
        #[serde(serialize_with = "as_text")]
        path: PathBuf,
        #[serde(skip)]
        frame: Frame,
    },
    Worktree {
        #[serde(serialize_with = "as_text")]
        path: PathBuf,
    },
    Refs {
        refs: BTreeMap<String, Oid>,
    },
}

/// Whether a leftover goes or stays.
#[derive(PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Removal {
    Removable,
    Removed,
    Kept { why: String },
}

fn as_text<S: serde::Serializer>(path: &std::path::Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

pub fn run(request: &Request) -> Result<Reply<Pruned>> {
    let repo = Repo::discover()?;
    // Under the lock, no delegation can begin in a worktree that is about to go.
    let lock = request.apply.then(|| ledger::lock(&repo)).transpose()?;
    let mut leftovers = self::leftovers(Ledger::open(&repo)?, request)?;
    let mut removable = leftovers.iter_mut().filter(|it| it.removal == Removal::Removable).peekable();
    let next = (lock.is_none() && removable.peek().is_some()).then(|| {
        Next::none(format!(
            "Nothing was changed. `{PROGRAM} prune` with the same flags and --apply removes these for good, with the \
             roles' attachments and logs, and the files that git ignores in those worktrees."
        ))
    });
    if let Some(lock) = &lock {
        for leftover in removable {
            let outcome = leftover.item.remove(&repo, lock);
            leftover.removal =
                outcome.map_or_else(|cause| Removal::Kept { why: cause.to_string() }, |()| Removal::Removed);
        }
    }
    Ok(Reply { next, ..Reply::plain(Pruned { leftovers }) })
}

/// How many leftovers a plain `prune --apply` would remove.
pub fn removable(ledger: Ledger<'_>) -> Result<usize> {
    Ok(leftovers(ledger, &Request::default())?.iter().filter(|it| it.removal == Removal::Removable).count())
}

impl Item {
    fn remove(&self, repo: &Repo, lock: &WriteLock) -> Result<()> {
        match self {
            Self::Frame { path, frame } => {
                // Only the frame knows where they are.
                scratch::remove_all(frame);
                fs::remove_dir_all(path).cannot("remove", path)
            }
            Self::Worktree { path } => repo.remove_worktree(path),
            Self::Refs { refs } => {
                let deletions =
                    refs.iter().map(|(name, id)| RefUpdate { name: name.clone(), old: Some(*id), new: None });
                repo.update_refs(lock, &[deletions.collect()])
            }
        }
    }
}

/// A worktree comes after the frames in it.
fn leftovers(ledger: Ledger<'_>, request: &Request) -> Result<Vec<Leftover>> {
    let (repo, worktrees) = (ledger.repo, ledger.repo.worktrees());
    let mut refs = BTreeMap::<DelegationId, BTreeMap<_, _>>::new();
    for (name, target) in repo.refs_under(LOCAL_REFS)? {
        let id = name[LOCAL_REFS.len()..].split('/').next().and_then(|id| id.parse().ok());
        if let Some(id) = id {
            refs.entry(id).or_default().insert(name, target);
        }
    }
    let (mut frames, mut holders) = (BTreeMap::<DelegationId, Vec<_>>::new(), BTreeSet::new());
    for worktree in &worktrees {
        let root = worktree.root()?;
        if let Some(id) = worktree.worktree_id()
            && let Some(latest) = ledger.latest_in(&id)?
        {
            holders.insert(latest.id);
        }
        // What lies behind a link is not ours.
        if root.join(FRAMES).is_symlink() {
            continue;
        }
        for name in Frame::ids_in(root) {
            if let Ok(id) = name.parse() {
                frames.entry(id).or_default().push(Frame::new(root, &name));
            }
        }
    }

    let (mut leftovers, mut ended) = (Vec::new(), Vec::new());
    for id in BTreeSet::from_iter(refs.keys().chain(frames.keys()).chain(&holders).cloned()) {
        // A record that is unknown or unreadable may be anybody's, and still at work.
        let Some(state) = ledger.find(&id)?.and_then(|place| ledger.state(&place).ok()) else { continue };
        if state.ending.is_none() || Timestamp::now().since(state.updated_at) < request.older_than.unwrap_or(GRACE) {
            continue;
        }
        let unruled = state.violations.iter().find(|violation| violation.status == ViolationStatus::Open);
        let unruled = unruled.map(|violation| format!("violation {} has no ruling", violation.details.id));
        let mut add = |item, why: Option<String>| leftovers.push(Leftover::of(&id, item, unruled.clone().or(why)));
        for frame in frames.remove(&id).unwrap_or_default() {
            add(Item::Frame { path: frame.dir(), frame }, None);
        }
        let is_spared = |(name, _): &(String, _)| !request.reverted && Pins::is_quarantine(&id, name);
        let (spared, rest): (BTreeMap<_, _>, _) = refs.remove(&id).into_iter().flatten().partition(is_spared);
        if !rest.is_empty() {
            add(Item::Refs { refs: rest }, None);
        }
        if !spared.is_empty() {
            let why = "they hold the only copy of reverted work; --reverted takes them too";
            add(Item::Refs { refs: spared }, Some(why.into()));
        }
        if unruled.is_none() {
            ended.push(state);
        }
    }
    leftovers.extend(leftover_worktrees(ledger, &worktrees, &ended)?);
    Ok(leftovers)
}

/// Only those that we made, for the delegations that have `ended`.
fn leftover_worktrees(ledger: Ledger<'_>, worktrees: &[Repo], ended: &[Delegation]) -> Result<Vec<Leftover>> {
    let has_ended = |id: &str| ended.iter().any(|state| state.id.as_ref() == id);
    let mut leftovers = Vec::new();
    for worktree in worktrees {
        let (root, Some(id)) = (worktree.root()?, worktree.worktree_id()) else { continue };
        let is_ours = root.ancestors().skip(1).any(|folder| folder.ends_with(format!("{FRAMES}/worktrees")));
        let Some(user) = ended.iter().find(|state| is_ours && worktree_ids(state).any(|used| *used == id)) else {
            continue;
        };
        let is_needed = ledger.latest_in(&id)?.is_some_and(|latest| !has_ended(latest.id.as_ref()))
            || Frame::ids_in(root).any(|id| !has_ended(&id));
        let why = if is_needed {
            Some("another delegation has used it since")
        } else {
            why_keep(ledger.repo, worktree, worktrees)?
        };
        leftovers.push(Leftover::of(&user.id, Item::Worktree { path: root.into() }, why.map(String::from)));
    }
    Ok(leftovers)
}

/// Why a worktree that no delegation needs must still stay.
fn why_keep(here: &Repo, worktree: &Repo, all: &[Repo]) -> Result<Option<&'static str>> {
    let root = worktree.root()?;
    let lies_inside = |other: &Repo| other.root().is_ok_and(|other| other != root && other.starts_with(root));
    Ok(if here.root().is_ok_and(|here| here == root) {
        Some("this command runs in it")
    } else if all.iter().any(lies_inside) {
        Some("another worktree lies in it")
    } else if worktree.symbolic_ref("HEAD")?.is_none() {
        Some("its HEAD is detached, so no branch keeps its commits")
    } else if worktree.is_locked() {
        Some("it is locked")
    } else if worktree.has_changes()? {
        Some("it has uncommitted changes")
    } else {
        None
    })
}

fn worktree_ids(state: &Delegation) -> impl Iterator<Item = &String> {
    let linked = state.linked.iter().flat_map(|checkout| &checkout.linked_worktree);
    linked.map(|linked| &linked.worktree_id).chain([&state.binding.worktree_id])
}

impl Leftover {
    fn of(id: &DelegationId, item: Item, why_kept: Option<String>) -> Self {
        Self {
            item,
            delegation_id: id.clone(),
            removal: why_kept.map_or(Removal::Removable, |why| Removal::Kept { why }),
        }
    }
}

/// Frames in this worktree that the ledger knows nothing of, among the first `limit`.
pub fn stray_frames(ledger: Ledger<'_>, limit: usize) -> Result<Vec<StrayFrame>> {
    let Ok(root) = ledger.repo.root() else { return Ok(Vec::new()) };
    let mut strays = Vec::new();
    for id in Frame::ids_in(root).take(limit) {
        if !id.parse().map_or(Ok(false), |id| ledger.knows(&id))? {
            strays.push(StrayFrame::new(Frame::new(root, &id).dir().display().to_string(), id));
        }
    }
    Ok(strays)
}
