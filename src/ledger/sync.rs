//! Bringing this clone's record and the remote's level: fetch, join, push, and again if another clone was faster.

use std::time::Duration;

use super::{
    LEDGER_REF, Ledger, NOTES_REF, Place, Remote,
    join::{Findings, join},
    notes,
    queue::lock_within,
    tip,
};
use crate::{
    base::{Action, CommandLine, DelegationId, Error, Oid, Result, Timestamp, Token},
    git::{RemoteOptions, Repo, SyncLock, WriteLock},
    kernel::Fact,
};

/// How a sync talks to the remote, and how long it waits.
#[derive(Clone, Copy)]
pub struct SyncOptions {
    /// Publish our ledger again where the remote's was rewound.
    pub restores: bool,
    pub shows_progress: bool,
    /// For each fetch and each push.
    pub timeout: Option<Duration>,
    pub lock_timeout: Duration,
}

/// A conversation with the remote. A clone has one at a time.
pub struct Exchange {
    pub remote: Remote,
    pub findings: Findings,
    /// Delegations that have met an earlier lease, each with its holder.
    pub contested: Vec<(DelegationId, DelegationId)>,
    options: SyncOptions,
    lock: SyncLock,
}

impl Exchange {
    /// The key of an error that says that a push got no answer.
    pub const MAY_HAVE_LANDED: &str = "mayHaveLanded";

    /// Fetches, and takes in what the remote has.
    pub fn begin(repo: &Repo, remote: Remote, options: SyncOptions) -> Result<Self> {
        let lock = repo.lock_sync(options.lock_timeout + options.timeout.unwrap_or_default())?;
        let mut exchange = Self { remote, findings: Findings::default(), contested: Vec::new(), options, lock };
        exchange.pull(repo).map(|()| exchange)
    }

    fn remote_options(&self) -> RemoteOptions<'_> {
        let SyncOptions { timeout, shows_progress, .. } = self.options;
        RemoteOptions { remote: &self.remote.name, patience: timeout, shows_progress }
    }

    fn pull(&mut self, repo: &Repo) -> Result<()> {
        let (remote, [ledger, notes]) = (&self.remote, self.remote.fetched_refs());
        repo.fetch(
            &self.lock,
            &self.remote_options(),
            &[(&remote.refs.ledger, &ledger), (&remote.refs.notes, &notes)],
        )?;
        let fetched = remote.fetched(repo)?;
        if !self.options.restores && remote.is_rewound(repo)? {
            let what = if fetched[0].is_none() { "has vanished" } else { "was rewound" };
            let restore = CommandLine::new(Action::Sync).arg("--restore");
            return Err(Error::new(Token::RemoteRewound, format!("{} {what} on {}", remote.refs.ledger, remote.name))
                .then(restore.if_owner_agrees("This clone's ledger is whole, and was left alone. Publish it again?")));
        }
        if fetched == [repo.tip(LEDGER_REF)?, repo.tip(NOTES_REF)?] && fetched[0] == repo.tip(&remote.accepted_ref())? {
            return Ok(());
        }
        self.join_fetched(repo, &lock_within(repo, self.options.lock_timeout)?, fetched)
    }

    /// Makes our two refs descend from the remote's, which are at `[ledger, notes]`.
    fn join_fetched(
        &mut self,
        repo: &Repo,
        lock: &WriteLock,
        [their_tip, their_notes]: [Option<Oid>; 2],
    ) -> Result<()> {
        let (ours, at) = (Ledger::at(repo, tip::read_before_join(repo, their_tip)?, LEDGER_REF)?, Timestamp::now());
        notes::restore(ours, lock, None, at)?;
        let theirs = self.open_theirs(repo, their_tip)?;
        let base = ours.tip.zip(theirs.tip).map(|(one, other)| repo.merge_base(one, other)).transpose()?.flatten();
        let (mut tip, mut retracted, mut followed_up) = (ours.tip, notes::Lines::new(), Vec::new());
        if ours.tip != theirs.tip {
            let joined = join(ours, theirs, Ledger::unchecked(repo, base)?)?;
            tip = Some(joined.record([ours, theirs], base, at)?);
            for (place, fact) in joined.follow_up_facts() {
                followed_up.push(place.clone());
                if let Fact::LeaseContested { holder } = fact {
                    self.contested.push((place.id.clone(), holder.clone()));
                }
            }
            retracted = joined.retracted;
            self.add_findings(Findings { sent: joined.findings.sent + followed_up.len(), ..joined.findings });
        }
        let notes = notes::join(repo, repo.tip(NOTES_REF)?, their_notes, &retracted, at)?;
        let moves = [(LEDGER_REF.to_owned(), tip), (NOTES_REF.into(), notes), (self.remote.accepted_ref(), their_tip)];
        move_in_order(repo, lock, moves)?;
        add_notes(Ledger::unchecked(repo, tip)?, lock, &followed_up, at)
    }

    /// A ref that never was a ledger may be somebody's branch, and must not be built on.
    fn open_theirs<'r>(&self, repo: &'r Repo, tip: Option<Oid>) -> Result<Ledger<'r>> {
        let Remote { name, refs } = &self.remote;
        let was_ledger = repo.tip(&self.remote.accepted_ref())?.is_some() && !self.remote.is_rewound(repo)?;
        match Ledger::at(repo, tip, &format!("{} on {name}", refs.ledger)) {
            Err(damaged) if damaged.token == Token::LedgerCorrupt && was_ledger => Ledger::unchecked(repo, tip),
            Err(foreign) if foreign.token == Token::LedgerCorrupt => Err(Error::new(foreign.token, &foreign.detail).hint(format!(
                "Check delta.remoteRef. If it is right, and that ref holds nothing of value, delete it with `git push \
                 --no-verify {name} :{}` and run `sync --restore`.",
                refs.ledger
            ))),
            ledger => ledger,
        }
    }

    fn add_findings(&mut self, Findings { received, sent, mut refused, superseded, mut newer }: Findings) {
        let all = &mut self.findings;
        refused.retain(|refusal| !all.refused.contains(refusal));
        newer.retain(|id| !all.newer.contains(id));
        (all.received, all.sent) = (all.received + received, sent);
        all.refused.extend(refused);
        all.superseded.extend(superseded);
        all.newer.extend(newer);
    }

    /// Pushes what we have.
    pub fn publish(&mut self, repo: &Repo) -> Result<()> {
        self.push_until_taken(repo, |repo| repo.tip(LEDGER_REF)).map(drop)
    }

    /// Pushes commits that `propose` builds on our ledger, and takes them into it only once the remote has.
    /// `propose` runs again whenever another clone was faster.
    pub fn claim(&mut self, repo: &Repo, propose: impl Fn(Ledger<'_>) -> Result<Option<Oid>>) -> Result<()> {
        let timeout = self.options.lock_timeout;
        let pushed = self.push_until_taken(repo, |repo| {
            let _held = lock_within(repo, timeout)?;
            let tip = propose(Ledger::open(repo)?)?;
            repo.sync_objects().map(|()| tip)
        })?;
        self.join_fetched(repo, &lock_within(repo, timeout)?, pushed)
    }

    /// A remote may take a push and then fail to say so. It is judged by the last fetch.
    fn has_landed(&self, repo: &Repo, pushed: [Option<Oid>; 2]) -> Result<bool> {
        for (ours, theirs) in pushed.into_iter().zip(self.remote.fetched(repo)?) {
            match (ours, theirs) {
                (None, _) => {}
                (Some(ours), Some(theirs)) if repo.is_ancestor(ours, theirs)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn push_until_taken(
        &mut self,
        repo: &Repo,
        tip: impl Fn(&Repo) -> Result<Option<Oid>>,
    ) -> Result<[Option<Oid>; 2]> {
        const MAX_ATTEMPTS: u32 = 40;
        // A push also fails while another holds the ref's lock, so one refusal with no visible winner proves nothing.
        const MAX_UNEXPLAINED: u32 = 3;
        let (mut attempts, mut unexplained, mut lacks_only_notes) = (0, 0, false);
        loop {
            let ledger = if lacks_only_notes { repo.tip(LEDGER_REF)? } else { tip(repo)? };
            let (ours, seen) = ([ledger, repo.tip(NOTES_REF)?], self.remote.fetched(repo)?);
            let names = [&*self.remote.refs.ledger, &*self.remote.refs.notes];
            let updates: Vec<_> =
                (0..2).filter(|&n| ours[n] != seen[n]).filter_map(|n| Some((names[n], ours[n]?))).collect();
            if updates.is_empty() {
                return Ok(ours);
            }
            let pushed = match repo.push(&self.remote_options(), &updates) {
                Ok(pushed) => pushed,
                Err(_) if self.pull(repo).is_ok() && self.has_landed(repo, ours)? => return self.remote.fetched(repo),
                Err(unanswered) => return Err(unanswered.with(Self::MAY_HAVE_LANDED, true)),
            };
            let Err(why) = pushed else {
                let [ledger, notes] = self.remote.fetched_refs();
                let moves = [(ledger, ours[0]), (notes, ours[1]), (self.remote.accepted_ref(), ours[0])];
                return move_in_order(repo, &lock_within(repo, self.options.lock_timeout)?, moves).map(|()| ours);
            };
            attempts += 1;
            back_off(attempts);
            self.pull(repo)?;
            if self.has_landed(repo, ours)? {
                return self.remote.fetched(repo);
            }
            // A remote with no atomic push may take the ledger alone, and a claim must not be made twice.
            lacks_only_notes |= self.has_landed(repo, [ours[0], None])?;
            unexplained = if self.remote.fetched(repo)? == seen { unexplained + 1 } else { 0 };
            if unexplained == MAX_UNEXPLAINED {
                let detail = format!("{} refuses the ledger: {why}", self.remote.name);
                return Err(Error::new(Token::RemoteRefused, detail).hint(
                    "Nothing is lost here. Check that you may push there. If the host takes only branches, run `init \
                     --remote NAME --remote-ref refs/heads/delta-ledger` in every clone.",
                ));
            }
            if attempts == MAX_ATTEMPTS {
                let detail = format!("other clones were faster {MAX_ATTEMPTS} times in a row");
                return Err(Error::new(Token::LedgerBusy, detail).hint("Nothing is lost here. Repeat the command."));
            }
        }
    }
}

/// Neither side has the notes for events that the join itself has recorded.
fn add_notes(ledger: Ledger<'_>, lock: &WriteLock, places: &[Place], at: Timestamp) -> Result<()> {
    for place in places {
        let (events, state) = ledger.replay(place)?;
        let update = notes::update(ledger.repo, &notes::lines(&state, &events), &notes::Lines::new(), at)?;
        ledger.repo.update_refs(lock, &[Vec::from_iter(update)])?;
    }
    Ok(())
}

/// Clones that retry in step would collide again, so each waits a random share of a growing time.
fn back_off(attempts: u32) {
    let longest = Duration::from_millis(50 << attempts.min(6));
    std::thread::sleep(longest.mul_f64(f64::from(getrandom::u32().unwrap_or(u32::MAX)) / f64::from(u32::MAX)));
}

/// One after the other, so that a kill leaves the earlier ones moved.
fn move_in_order(repo: &Repo, lock: &WriteLock, moves: [(String, Option<Oid>); 3]) -> Result<()> {
    let mut groups = Vec::new();
    for (name, new) in moves {
        groups.extend(tip::update_to(repo, name, new)?.map(|update| vec![update]));
    }
    tip::move_refs(repo, lock, &groups)
}
