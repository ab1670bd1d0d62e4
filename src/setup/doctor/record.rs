//! This clone's settings, and what surrounds its ledger. The ledger itself is for `fsck`.

use super::{Check, Topic};
use crate::{
    base::{DelegationId, PROGRAM, Result, Timestamp, Token, text},
    engine::obstacles,
    git::Repo,
    ledger::{self, Ledger, Place, Remote, notes},
    policy,
    setup::prune::{self, stray_frames},
};

pub fn checks(repo: &Repo, fix: bool) -> Vec<Check> {
    let faults = policy::faults(repo).map(|fault| Topic::Settings.failed(&fault)).collect();
    let mut checks = Topic::Settings.conclude("Every delta.* setting can be read.", Ok(faults));
    match Ledger::open(repo) {
        Ok(ledger) => {
            checks.extend(Topic::Notes.conclude("They agree with the ledger.", check_notes(repo, fix)));
            checks.extend(Topic::Frames.conclude("The ledger knows every frame.", frames(ledger)));
            checks.extend(Topic::Leases.conclude("None is old or contested.", leases(ledger)));
            checks.extend(Topic::Leftovers.conclude("Nothing is old enough to prune.", leftovers(ledger)));
            checks.extend(Topic::Sync.conclude("No remote is chosen, so the record is local.", sync(ledger)));
        }
        Err(unreadable) => checks.push(Topic::Repository.failed(&unreadable)),
    }
    checks
}

fn check_notes(repo: &Repo, fix: bool) -> Result<Vec<Check>> {
    let topic = Topic::Notes;
    // A note is written just after its event, so only under the lock is a missing one certain.
    let lock = fix.then(|| ledger::lock(repo)).transpose()?;
    let ledger = Ledger::open(repo)?;
    let is_newer = |place: &Place| ledger.events(place).is_err_and(|error| error.token == Token::UpgradeRequired);
    let newer: Vec<DelegationId> = ledger.all()?.into_iter().filter(is_newer).map(|place| place.id).collect();
    let notes::Comparison { missing, stray } = notes::compare(ledger, &newer)?;
    let [lacking, strayed] = [&missing, &stray].map(|lines| text::count(lines.len(), "commit"));
    let mut checks = Vec::new();
    if !missing.is_empty()
        && let Some(lock) = lock
    {
        let update = notes::update(repo, &missing, &notes::Lines::new(), Timestamp::now())?;
        repo.update_refs(&lock, &[Vec::from_iter(update)])?;
        checks.push(topic.fixed(format!("Wrote the missing notes on {lacking}.")));
    } else if !missing.is_empty() {
        let advice = format!("Run `{PROGRAM} doctor --fix`.");
        checks.push(topic.warning(format!("The notes on {lacking} are incomplete."), advice));
    }
    if !stray.is_empty() {
        let detail = format!(
            "The notes on {strayed} say what the ledger does not. The gates ignore that, and a reader may not."
        );
        let advice = format!("`{PROGRAM} fsck` lists those lines, and `{PROGRAM} fsck --repair` takes them out.");
        checks.push(topic.warning(detail, advice));
    }
    Ok(checks)
}

fn recovery(id: &str) -> String {
    let id = text::shell_word(id);
    format!("{PROGRAM} recover --delegation {id} --confirm {id} --reason TEXT")
}

fn frames(ledger: Ledger<'_>) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for worktree in ledger.repo.worktrees() {
        let root = worktree.root()?.display().to_string();
        for frame in stray_frames(Ledger { repo: &worktree, ..ledger }, usize::MAX)? {
            checks.push(Topic::Frames.warning(
                format!("{root} has a frame for {}, of which the ledger has no record.", frame.delegation_id),
                format!("In that worktree, `{}` sets it aside.", recovery(&frame.delegation_id)),
            ));
        }
    }
    Ok(checks)
}

fn leases(ledger: Ledger<'_>) -> Result<Vec<Check>> {
    let (repo, topic) = (ledger.repo, Topic::Leases);
    // The check of the settings names an invalid one.
    let timeout = policy::turn_timeout(repo).unwrap_or(std::time::Duration::MAX);
    let (clone_id, worktrees) = (repo.clone_id(), repo.known_worktrees());
    let is_present =
        |id: &str| worktrees.iter().any(|known| known.id == id && repo.open_known_worktree(known).is_some());
    let check = |place: &Place| {
        let state = match ledger.state(place) {
            Ok(state) => state,
            Err(unreadable) => return Some(topic.failed(&unreadable)),
        };
        let (lease, end) = (format!("Delegation {} of {}", state.id, state.story), recovery(state.id.as_ref()));
        let is_ours = clone_id.as_ref() == Some(&state.binding.clone_id);
        let quiet = Timestamp::now().since(state.updated_at);
        if let Some(holder) = &state.contested {
            let next = format!("Do what `{PROGRAM} next --delegation {}` says.", state.id);
            Some(topic.warning(format!("{lease} is blocked, since {holder} was published first."), next))
        } else if let Some(mend) = obstacles::hidden_worktree(repo, &state) {
            let advice = format!("Run `{}`.", text::or_unknown(mend.command));
            Some(topic.problem(format!("{lease} cannot go on: {}", mend.why), advice))
        } else if is_ours && !is_present(&state.binding.worktree_id) {
            Some(topic.problem(format!("{lease} holds its story, and its worktree is gone."), format!("Run `{end}`.")))
        } else {
            let whose = if is_ours { "this" } else { "another" };
            let detail = format!("{lease} is open in {whose} clone, with no event for {}.", text::age(quiet));
            (quiet >= timeout).then(|| topic.warning(detail, format!("If its holder is dead, run `{end}`.")))
        }
    };
    Ok(ledger.leases()?.iter().filter_map(check).collect())
}

fn leftovers(ledger: Ledger<'_>) -> Result<Vec<Check>> {
    let count = prune::removable(ledger)?;
    if count == 0 {
        return Ok(Vec::new());
    }
    let detail = format!("Delegations that ended long ago have left {} behind.", text::count(count, "item"));
    Ok(vec![Topic::Leftovers.warning(detail, format!("`{PROGRAM} prune` lists them."))])
}

/// It asks the remote nothing.
fn sync(ledger: Ledger<'_>) -> Result<Vec<Check>> {
    let (repo, topic) = (ledger.repo, Topic::Sync);
    let Some(remote) = Remote::configured(repo)? else {
        return Ok(Vec::from_iter(ledger.absence()?.map(|none| topic.ok(none))));
    };
    let (name, sync) = (&remote.name, format!("Run `{PROGRAM} sync`."));
    Ok(vec![match repo.tip(&remote.accepted_ref())? {
        _ if remote.is_rewound(repo)? => topic.problem(
            format!("At the last fetch, the ledger on {name} was gone or rewound."),
            format!("Find out why. `{PROGRAM} sync --restore` then publishes it again."),
        ),
        None => topic.warning(format!("This clone has exchanged no record with {name} yet."), sync),
        accepted if accepted == ledger.tip => {
            topic.ok(format!("Level with {name} at the last sync. It was not asked now."))
        }
        Some(_) => topic.warning(format!("The ledger has changed since the last sync with {name}."), sync),
    }])
}
