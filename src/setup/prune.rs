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

#[derive(Serialize)]
pub struct Pruned {
    pub leftovers: Vec<Leftover>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    #[serde(flatten)]
    pub thing: Thing,
    pub delegation_id: DelegationId,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Thing {
    Frame {
        #[serde(serialize_with = "as_text")]
        path: PathBuf,
    },
    Worktree {
        #[serde(serialize_with = "as_text")]
        path: PathBuf,
    },
    Refs {
        refs: BTreeMap<String, Oid>,
    },
}

#[derive(PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Fate {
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
    let mut removable = leftovers.iter_mut().filter(|it| it.fate == Fate::Removable).peekable();
    let next = (lock.is_none() && removable.peek().is_some()).then(|| {
        Next::none(format!(
            "Nothing was changed. `{PROGRAM} prune` with the same flags and --apply removes these for good, with the \
             roles' attachments and logs, and the files that git ignores in those worktrees."
        ))
    });
    if let Some(lock) = &lock {
        for leftover in removable {
            let outcome = leftover.thing.remove(&repo, lock);
            leftover.fate = outcome.map_or_else(|cause| Fate::Kept { why: cause.to_string() }, |()| Fate::Removed);
        }
    }
    Ok(Reply { next, ..Reply::plain(Pruned { leftovers }) })
}

/// How many things a plain `prune --apply` would remove.
pub fn removable(ledger: Ledger<'_>) -> Result<usize> {
    Ok(leftovers(ledger, &Request::default())?.iter().filter(|it| it.fate == Fate::Removable).count())
}

impl Thing {
    fn remove(&self, repo: &Repo, lock: &WriteLock) -> Result<()> {
        match self {
            Self::Frame { path } => fs::remove_dir_all(path).cannot("remove", path),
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
    let (repo, sites) = (ledger.repo, ledger.repo.worktrees());
    let mut refs = BTreeMap::<DelegationId, BTreeMap<_, _>>::new();
    for (name, target) in repo.refs_under(LOCAL_REFS)? {
        let id = name[LOCAL_REFS.len()..].split('/').next().and_then(|id| id.parse().ok());
        id.into_iter().for_each(|id| _ = refs.entry(id).or_default().insert(name.clone(), target));
    }
    let (mut frames, mut holders) = (BTreeMap::<DelegationId, Vec<_>>::new(), BTreeSet::new());
    for site in &sites {
        let root = site.root()?;
        holders.extend(site.worktree_id().map_or(Ok(None), |id| ledger.latest_in(&id))?.map(|place| place.id));
        // What lies behind a link is not ours.
        for id in Frame::ids_in(root).filter(|_| !root.join(FRAMES).is_symlink()) {
            let dir = Frame::new(root, &id).dir();
            id.parse().into_iter().for_each(|id| frames.entry(id).or_default().push(dir.clone()));
        }
    }

    let (mut leftovers, mut over) = (Vec::new(), Vec::new());
    for id in BTreeSet::from_iter(refs.keys().chain(frames.keys()).chain(&holders).cloned()) {
        // A record that is unknown or unreadable may be anybody's, and still at work.
        let Some(state) = ledger.find(&id)?.and_then(|place| ledger.state(&place).ok()) else { continue };
        if state.ending.is_none() || Timestamp::now().since(state.updated_at) < request.older_than.unwrap_or(GRACE) {
            continue;
        }
        let unruled = state.violations.iter().find(|violation| violation.status == ViolationStatus::Open);
        let unruled = unruled.map(|violation| format!("violation {} has no ruling", violation.details.id));
        let mut add = |thing, why: Option<String>| leftovers.push(Leftover::of(&id, thing, unruled.clone().or(why)));
        frames.remove(&id).into_iter().flatten().for_each(|path| add(Thing::Frame { path }, None));
        let is_spared = |(name, _): &(String, _)| !request.reverted && Pins::is_quarantine(&id, name);
        let (spared, rest): (BTreeMap<_, _>, _) = refs.remove(&id).into_iter().flatten().partition(is_spared);
        let only_copy = "they hold the only copy of reverted work; --reverted takes them too";
        for (refs, why) in [(rest, None), (spared, Some(only_copy.into()))].into_iter().filter(|it| !it.0.is_empty()) {
            add(Thing::Refs { refs }, why);
        }
        over.extend(unruled.is_none().then_some(state));
    }
    leftovers.extend(worktrees(ledger, &sites, &over)?);
    Ok(leftovers)
}

/// Only those that we made, for the delegations that are `over`.
fn worktrees(ledger: Ledger<'_>, sites: &[Repo], over: &[Delegation]) -> Result<Vec<Leftover>> {
    let is_over = |id: &str| over.iter().any(|state| state.id.as_ref() == id);
    let mut leftovers = Vec::new();
    for site in sites {
        let (root, Some(id)) = (site.root()?, site.worktree_id()) else { continue };
        let is_ours = root.ancestors().skip(1).any(|folder| folder.ends_with(format!("{FRAMES}/worktrees")));
        let Some(user) = over.iter().find(|state| is_ours && worktree_ids(state).any(|used| *used == id)) else {
            continue;
        };
        let is_needed = ledger.latest_in(&id)?.is_some_and(|latest| !is_over(latest.id.as_ref()))
            || Frame::ids_in(root).any(|id| !is_over(&id));
        let why = match () {
            () if is_needed => Some("another delegation has used it since"),
            () if ledger.repo.root().is_ok_and(|here| here == root) => Some("this command runs in it"),
            () if sites
                .iter()
                .filter_map(|other| other.root().ok())
                .any(|other| other != root && other.starts_with(root)) =>
            {
                Some("another worktree lies in it")
            }
            () if site.symbolic_ref("HEAD")?.is_none() => Some("its HEAD is detached, so no branch keeps its commits"),
            () if site.is_locked() => Some("it is locked"),
            () if site.has_changes()? => Some("it has uncommitted changes"),
            () => None,
        };
        leftovers.push(Leftover::of(&user.id, Thing::Worktree { path: root.into() }, why.map(String::from)));
    }
    Ok(leftovers)
}

fn worktree_ids(state: &Delegation) -> impl Iterator<Item = &String> {
    let linked = state.linked.iter().flat_map(|checkout| &checkout.linked_worktree);
    linked.map(|linked| &linked.worktree_id).chain([&state.binding.worktree_id])
}

impl Leftover {
    fn of(id: &DelegationId, thing: Thing, why_kept: Option<String>) -> Self {
        Self { thing, delegation_id: id.clone(), fate: why_kept.map_or(Fate::Removable, |why| Fate::Kept { why }) }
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
