//! Uniting two ledgers by delegation. The result holds only records that pass their audit, with the
//! leases and the index entries that those call for. Whatever is left out stays in history.
//!
//! `sync` joins the local ledger and the remote's. A server accepts a push if joining it with the old
//! ledger changes nothing, and `fsck` asks the same of a join with an empty one.

mod choice;
mod differences;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Draft, Key, Ledger, Place, index,
    layout::{self, FORMAT, FORMAT_FILE},
    notes,
};
use crate::{
    base::{Entry, Result},
    git::TreeEdit,
    kernel::Fact,
};

pub use outcome::{Findings, Joined};

use choice::{Choice, Side, Version};
use differences::{Differences, Sides};
use outcome::{Refusal, Superseded};

struct Join<'r> {
    /// Ours, theirs, and one that both descend from.
    ledgers: [Ledger<'r>; 3],
    /// To be made to their tree.
    edits: Vec<TreeEdit>,
    joined: Joined,
    worktrees: BTreeSet<String>,
    leased_stories: BTreeSet<String>,
}

pub fn join<'r>(ours: Ledger<'r>, theirs: Ledger<'r>, base: Ledger<'r>) -> Result<Joined> {
    let joined = Joined {
        tree: theirs.tree,
        findings: Findings::default(),
        follow_ups: Vec::new(),
        retracted: notes::Lines::new(),
    };
    let mut join = Join {
        ledgers: [ours, theirs, base],
        edits: Vec::new(),
        joined,
        worktrees: BTreeSet::new(),
        leased_stories: BTreeSet::new(),
    };
    let Differences { places, strays } = Differences::between(ours, theirs)?;
    for (path, sides) in strays {
        let side = if sides[1].is_some() { Side::Theirs } else { Side::Ours };
        join.refuse(None, side, format!("`{path}` has no place in a ledger"), false);
        join.edits.extend((side == Side::Theirs).then(|| (path.as_bytes().to_vec(), None)));
    }
    join.mend(None, FORMAT_FILE.into(), Some(format!("{FORMAT}\n").as_bytes()), &BTreeMap::new())?;
    places.into_iter().try_for_each(|(place, paths)| join.delegation(&place, &paths))?;
    join.write()?;
    join.keep_latest_in_each_worktree()?;
    join.contest_leases()?;
    Ok(join.joined)
}

impl<'r> Join<'r> {
    fn write(&mut self) -> Result<()> {
        self.joined.tree = self.ledgers[0].repo.edit_tree(self.joined.tree, &std::mem::take(&mut self.edits))?;
        Ok(())
    }

    fn result(&self) -> Ledger<'r> {
        Ledger { tree: self.joined.tree, ..self.ledgers[1] }
    }

    fn refuse(&mut self, place: Option<&Place>, side: Side, detail: String, drops_events: bool) {
        let refusal = Refusal {
            delegation_id: place.map(|place| place.id.clone()),
            local: side == Side::Ours,
            detail,
            drops_events,
        };
        self.joined.findings.refused.push(refusal);
    }

    /// `paths` are those of its lease and its index entries that differ.
    fn delegation(&mut self, place: &Place, paths: &BTreeMap<String, Sides>) -> Result<()> {
        let [ours, theirs, _] = self.ledgers;
        let mut choice = Choice::between(self.ledgers, place)?;
        if ours.find(&place.id)?.is_some_and(|known| known != *place) {
            let why = format!("delegation {} is on record for another story than {}", place.id, place.story_key);
            choice = Choice { faults: vec![(Side::Theirs, why)], ..Choice::default() };
        }
        let is_as_theirs =
            choice.faults.is_empty() && choice.kept.as_ref().is_none_or(|(side, _)| *side == Side::Theirs);
        let folder = choice.kept.as_ref().map(|(_, kept)| kept.folder);
        if !is_as_theirs && folder != theirs.repo.entry(theirs.tree, place.folder())? {
            self.edits.push((place.folder().into(), folder));
        }
        choice.faults.into_iter().for_each(|(side, why)| self.refuse(Some(place), side, why, true));
        self.joined.findings.received += choice.news[0];
        self.joined.findings.sent += choice.news[1];

        // Where their record stands as it is, their lease and their indexes should need no mending.
        let blamed = Some(place).filter(|_| is_as_theirs);
        let Some((side, kept)) = choice.kept else {
            return paths
                .keys()
                .cloned()
                .chain([place.lease()])
                .try_for_each(|path| self.mend(blamed, path, None, paths));
        };
        if let Some((lost, common)) = &choice.superseded {
            self.supersede(place, &kept, lost, *common, side)?;
        }
        let Some(sound) = &kept.sound else {
            self.joined.findings.newer.push(place.id.clone());
            paths
                .iter()
                .filter(|_| side == Side::Ours)
                .for_each(|(path, [ours, _])| self.edits.push((path.clone().into(), *ours)));
            return Ok(());
        };

        let (is_open, pointer) = (sound.state.ending.is_none(), index::pointer(place));
        self.mend(blamed, place.lease(), is_open.then(|| layout::lease(&sound.state)).as_deref(), paths)?;
        self.leased_stories.extend(is_open.then(|| place.story_key.clone()));
        for path in sound.entries.iter().chain(paths.keys().filter(|path| !sound.entries.contains(*path))) {
            if path.starts_with(Key::WORKTREES) && sound.entries.contains(path) {
                // A later delegation takes this entry away, so it may be missing from either side.
                self.worktrees.extend(path.rsplit_once('/').map(|(folder, _)| folder.to_owned()));
                if is_open || paths.contains_key(path) {
                    self.mend(None, path.clone(), Some(&pointer), paths)?;
                }
            } else if *path != place.lease() {
                let is_wanted = sound.entries.contains(path) || !Key::is_audited(path);
                let is_leftover = !is_wanted && choice.superseded.is_some();
                self.mend(blamed.filter(|_| !is_leftover), path.clone(), is_wanted.then_some(&pointer), paths)?;
            }
        }
        Ok(())
    }

    /// Makes `path` hold `wanted`. If that takes an edit, it is `blamed`'s fault.
    fn mend(
        &mut self,
        blamed: Option<&Place>,
        path: String,
        wanted: Option<&[u8]>,
        known: &BTreeMap<String, Sides>,
    ) -> Result<()> {
        let Ledger { repo, tree, .. } = self.ledgers[1];
        let found = known.get(&path).map_or_else(|| repo.entry(tree, &path), |[_, theirs]| Ok(*theirs))?;
        if found != wanted.map(|bytes| repo.hash_blob(bytes).map(Entry::file)).transpose()? {
            if blamed.is_some() {
                let fault = if found.is_none() { "is missing" } else { "does not follow from the events" };
                self.refuse(blamed, Side::Theirs, format!("`{path}` {fault}"), false);
            }
            self.edits.push((path.into(), wanted.map(|bytes| repo.write_blob(bytes).map(Entry::file)).transpose()?));
        }
        Ok(())
    }

    fn supersede(&mut self, place: &Place, kept: &Version, lost: &Version, common: usize, winner: Side) -> Result<()> {
        let (Some(now), Some(was)) = (&kept.sound, &lost.sound) else {
            let side = if winner == Side::Ours { Side::Theirs } else { Side::Ours };
            let why =
                format!("delegation {} went two ways from event {common}, and the published one stands", place.id);
            self.refuse(Some(place), side, why, true);
            return Ok(());
        };
        let events = lost
            .after(common)
            .iter()
            .map(|event| format!("{}. {}", event.seq, super::describe(&was.state, &event.fact)));
        self.joined.findings.superseded.push(Superseded {
            delegation_id: place.id.clone(),
            story_id: was.state.story.clone(),
            local: winner == Side::Theirs,
            events: events.collect(),
        });
        let loser = self.ledgers[usize::from(winner == Side::Ours)];
        let mut again = choice::keep_violations(loser, place, lost.after(common), &was.state, &now.state)?;
        if let Some(recovery) = choice::recovery(lost.after(common)).filter(|_| now.state.ending.is_none()) {
            again.record(recovery.clone());
        }
        self.joined.follow_ups.push((place.clone(), again));

        let valid = notes::lines(&now.state, &now.events);
        for (commit, mut lines) in notes::lines(&was.state, &was.events) {
            lines.retain(|line| !valid.get(&commit).is_some_and(|valid| valid.contains(line)));
            self.joined.retracted.entry(commit).or_default().extend(lines);
        }
        Ok(())
    }

    fn keep_latest_in_each_worktree(&mut self) -> Result<()> {
        let ledger = self.result();
        for folder in &self.worktrees {
            let mut places = ledger.places_in(folder)?;
            if places.len() > 1 {
                places.sort_by_cached_key(|place| {
                    ledger.state(place).ok().map(|state| (state.ending.is_none(), state.started_at))
                });
                places.pop();
                self.edits.extend(places.iter().map(|place| (format!("{folder}/{}", place.id).into(), None)));
            }
        }
        self.write()
    }

    /// Of two leases on one story, the one that was published first stands.
    fn contest_leases(&mut self) -> Result<()> {
        let (ledger, theirs) = (self.result(), self.ledgers[1]);
        let since = |ledger: Ledger<'_>, place: &Place| {
            let state = ledger.state(place).ok()?;
            (state.ending.is_none() && state.contested.is_none()).then_some(state.started_at)
        };
        for key in &self.leased_stories {
            let mut holders = ledger.leases_on(key)?;
            if holders.len() > 1 {
                let is_ending = |place: &Place| {
                    self.joined
                        .follow_up_facts()
                        .any(|(of, fact)| of == place && matches!(fact, Fact::Recovered { .. }))
                };
                holders.retain(|place| since(ledger, place).is_some() && !is_ending(place));
                holders.sort_by_cached_key(|place| (since(theirs, place).is_none(), since(ledger, place)));
                let Some((holder, others)) = holders.split_first() else { continue };
                let contest = Fact::LeaseContested { holder: holder.id.clone() };
                self.joined.follow_ups.extend(others.iter().map(|place| (place.clone(), Draft::of([contest.clone()]))));
            }
        }
        Ok(())
    }
}
