//! The push gate: what may leave this clone.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{traces, write::stray_commits};
use crate::{
    base::{
        Action, CommandLine, Decision, DelegationId, Error, Next, Oid, RepoPath, Result, Role, StoryId, Token,
        ViolationId, text,
    },
    git::Repo,
    kernel::{Checkout, Delegation, Turn, ViolationStatus},
    ledger::{Key, LEDGER_REF, LOCAL_REFS, Ledger, NOTES_REF, Place, SharedRefs},
    parse,
};

/// One ref of a push. A side that does not exist is none.
pub struct Update {
    local_ref: String,
    pub new: Option<Oid>,
    pub remote_ref: String,
    old: Option<Oid>,
}

impl Update {
    /// From a line that git gives a pre-push hook.
    pub fn sent(line: &str) -> Result<Self> {
        // The local side is what the user typed, such as `HEAD@{1 day ago}`, so it may hold spaces.
        let update = match line.trim_end().rsplitn(4, ' ').collect::<Vec<_>>()[..] {
            [old, remote_ref, new, local_ref] => Self::new(local_ref, new, remote_ref, old),
            _ => None,
        };
        update.ok_or_else(|| malformed(line, "<local ref> <local id> <remote ref> <remote id>"))
    }

    /// From a line that git gives a pre-receive hook.
    pub fn received(line: &str) -> Result<Self> {
        let update = match line.trim_end().split(' ').collect::<Vec<_>>()[..] {
            [old, new, name] => Self::new(name, new, name, old),
            _ => None,
        };
        update.ok_or_else(|| malformed(line, "<old id> <new id> <ref>"))
    }

    fn new(local_ref: &str, new: &str, remote_ref: &str, old: &str) -> Option<Self> {
        let id = |hex: &str| hex.parse::<Oid>().ok().map(|id| Some(id).filter(|id| !id.is_null()));
        Some(Self { local_ref: local_ref.into(), new: id(new)?, remote_ref: remote_ref.into(), old: id(old)? })
    }
}

fn malformed(line: &str, shape: &str) -> Error {
    Error::usage(format!("`{}` is not `{shape}`", text::one_line(line, 300)))
        .hint("Pass the hook git's own standard input, unchanged.")
}

/// One reason to refuse a push.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Objection {
    pub detail: String,
    #[serde(flatten)]
    pub culprit: Option<Culprit>,
    #[serde(skip)]
    pub next: Next,
}

/// The commit that an objection is about, and the turn that made it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Culprit {
    pub commit: Oid,
    pub role: Role,
    pub story_id: StoryId,
    pub delegation_id: DelegationId,
    pub violation_id: Option<ViolationId>,
    pub paths: BTreeSet<RepoPath>,
}

impl Objection {
    fn commit(&self) -> Option<Oid> {
        self.culprit.as_ref().map(|culprit| culprit.commit)
    }
}

pub fn refusal(token: Token, objections: &[Objection]) -> Result<()> {
    let Some(first) = objections.first() else { return Ok(()) };
    let detail = parse::fault_list(objections.iter().map(|objection| objection.detail.clone()));
    Err(Error::new(token, detail).then(first.next.clone()).with("refusals", objections))
}

pub fn check(ledger: Ledger<'_>, remote: &str, updates: &[Update]) -> Result<Vec<Objection>> {
    let (repo, names) = (ledger.repo, SharedRefs::configured(ledger.repo)?);
    let mut objections = Vec::new();
    let mut tips = Vec::new();
    for update in updates {
        if let Some(objection) = record_objection(repo, &names, update)? {
            objections.push(objection);
        } else if let Some(new) = update.new.filter(|new| Some(*new) != ledger.tip && update.local_ref != NOTES_REF) {
            tips.extend(repo.peel_to_commit(new)?);
        }
    }
    let suspects = if tips.is_empty() { Vec::new() } else { made_in_open_turns(ledger)? };
    if tips.is_empty() || suspects.is_empty() && !ledger.has(Key::VIOLATIONS)? {
        return Ok(objections);
    }

    let mut published: Vec<Oid> = updates.iter().filter_map(|update| update.old).collect();
    // `remote` may be a URL, which is no ref prefix and has no tracking refs.
    published.extend(repo.refs_under(&format!("refs/remotes/{remote}/")).unwrap_or_default().into_values());
    if suspects.is_empty() && tips.iter().all(|tip| is_plainly_clean(ledger, *tip, &published)) {
        return Ok(objections);
    }
    let outgoing = repo.walk(&tips, &published)?;
    objections.extend(violations_in(ledger, &outgoing)?.objections);
    let named: BTreeSet<Oid> = objections.iter().filter_map(Objection::commit).collect();
    for suspect in suspects {
        if suspect.commit().is_some_and(|commit| outgoing.contains(&commit) && !named.contains(&commit)) {
            objections.push(suspect);
        }
    }
    Ok(objections)
}

/// Most pushes are a few clean commits on top of a published one, and that shows without a walk by git.
fn is_plainly_clean(ledger: Ledger<'_>, tip: Oid, published: &[Oid]) -> bool {
    let hits = |commits: Vec<_>| traces::refused(ledger, &commits, &mut BTreeMap::new()).ok();
    ledger.repo.linear_commits(tip, published).and_then(hits).is_some_and(|hits| hits.is_empty())
}

/// What some commits hold of recorded violations.
#[derive(Default)]
pub struct Violations {
    pub objections: Vec<Objection>,
    /// The delegations whose rulings or writers let a violation pass, each with its revision.
    pub excuses: BTreeMap<Place, u64>,
}

pub fn violations_in(ledger: Ledger<'_>, commits: &[Oid]) -> Result<Violations> {
    let mut found = Violations::default();
    if !ledger.has(Key::VIOLATIONS)? {
        return Ok(found);
    }
    for hit in traces::refused(ledger, &ledger.repo.commits(commits)?, &mut found.excuses)? {
        let is_same = |culprit: &&mut Culprit| {
            culprit.commit == hit.commit && culprit.violation_id.as_ref() == Some(&hit.violation.details.id)
        };
        match found.objections.iter_mut().filter_map(|objection| objection.culprit.as_mut()).find(is_same) {
            Some(culprit) => culprit.paths.extend(hit.path),
            None => found.objections.push(violation_objection(hit)),
        }
    }
    Ok(found)
}

/// Objects to what would damage the remote's ledger or leak a local ref.
pub(super) fn record_objection(repo: &Repo, names: &SharedRefs, update: &Update) -> Result<Option<Objection>> {
    let Update { local_ref, remote_ref, .. } = update;
    let is_ledger = *remote_ref == names.ledger || remote_ref == LEDGER_REF;
    const USE_SYNC: &str = "The ledger is append-only. Leave it out of the push; `git delta sync` publishes it.";
    let (detail, advice) = match (update.old, update.new) {
        (_, Some(_)) if local_ref.starts_with(LOCAL_REFS) || remote_ref.starts_with(LOCAL_REFS) => (
            format!("{local_ref} would publish a local snapshot, which can hold untracked files and secrets"),
            "Name the refs to push instead of using --mirror or a wildcard.",
        ),
        (_, None) if is_ledger => (format!("the push deletes {remote_ref}"), USE_SYNC),
        (Some(old), Some(new)) if is_ledger && !repo.is_ancestor(old, new)? => {
            let (old, new) = (old.short(), new.short());
            (format!("the push rewinds {remote_ref}: the remote's {old} is not in the history of {new}"), USE_SYNC)
        }
        _ => return Ok(None),
    };
    Ok(Some(Objection { detail, culprit: None, next: Next::none(advice) }))
}

fn violation_objection(traces::Hit { commit, path, story, violation, .. }: traces::Hit) -> Objection {
    let (id, role) = (violation.details.id, violation.turn.role);
    let delegation_id = id.delegation();
    let what = path.as_ref().map_or("is part of".into(), |path| format!("changes {path} as in"));
    let author = match &violation.details.members[..] {
        [] if violation.details.inferred => " (inferred)".into(),
        [] => String::new(),
        members => format!(" (one of {})", text::list(members)),
    };
    let detail = format!(
        "commit {} {what} violation {id} by the {role}{author} of {story}, delegation {delegation_id}",
        commit.short()
    );
    let undo = match violation.status {
        ViolationStatus::Open => "Take it out of the commits; `rule revert` does that while the delegation is open",
        _ => "Drop that change from the commits, or have a builder deliver it",
    };
    let accept = CommandLine::new(Action::Rule).arg(Decision::Accept).flag("--violation", &id).flag("--by", "owner");
    let next = accept
        .flag("--reason", "the owner stands behind the change")
        .if_owner_agrees(format!("{undo}. Or does the owner stand behind it?"));
    let paths = BTreeSet::from_iter(path);
    let culprit = Culprit { commit, role, story_id: story, delegation_id, violation_id: Some(id), paths };
    Objection { detail, culprit: Some(culprit), next }
}

/// An objection for each commit made in a worktree of this clone during a read-only turn that is still open.
fn made_in_open_turns(ledger: Ledger<'_>) -> Result<Vec<Objection>> {
    let mut objections = Vec::new();
    for checkout in ledger.repo.known_worktrees() {
        let Some(place) = ledger.latest_in(&checkout.id)? else { continue };
        if !ledger.is_leased(&place)? {
            continue;
        }
        let delegation = ledger.state(&place)?;
        for Checkout { id, linked_worktree, .. } in delegation.checkouts() {
            let Some(turn) = delegation.read_only_turn(id) else { continue };
            let worktree_id = linked_worktree.as_ref().map_or(&checkout.id, |linked| &linked.worktree_id);
            if ledger.repo.worktree_id().as_ref() == Some(worktree_id) {
                objections.extend(made_in_turn(ledger.repo, &delegation, turn)?);
            } else if let Some(worktree) = ledger.repo.open_worktree(worktree_id) {
                objections.extend(made_in_turn(&worktree, &delegation, turn)?);
            }
        }
    }
    Ok(objections)
}

fn made_in_turn(worktree: &Repo, delegation: &Delegation, turn: &Turn) -> Result<Vec<Objection>> {
    let mut objections = Vec::new();
    let start = worktree
        .load_capture(&turn.start)
        .map_err(|gone| gone.then(delegation.id.recovery("Should the delegation end as abandoned?")))?;
    for commit in stray_commits(worktree, &start)? {
        let (role, story_id, delegation_id) = (turn.id.role, delegation.story.clone(), delegation.id.clone());
        let detail = format!(
            "commit {} was made during the {role}'s read-only turn of {story_id}, delegation {delegation_id}",
            commit.short()
        );
        let validate = CommandLine::new(Action::Validate).arg(delegation.ticket(turn.id));
        let next = validate
            .because("End that turn with `validate` or `lost`. A ruling can then revert the commit or accept it.");
        let culprit = Culprit { commit, role, story_id, delegation_id, violation_id: None, paths: BTreeSet::new() };
        objections.push(Objection { detail, culprit: Some(culprit), next });
    }
    Ok(objections)
}
