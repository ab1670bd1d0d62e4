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

/// A join under way. It starts from their tree, and edits that.
struct Join<'r> {
    ours: Ledger<'r>,
    theirs: Ledger<'r>,
    /// One that both descend from.
    base: Ledger<'r>,
    /// To be made to their tree.
    edits: Vec<TreeEdit>,
    joined: Joined,
    /// The index folders of the worktrees that were touched.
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
        ours,
        theirs,
        base,
        edits: Vec::new(),
        joined,
        worktrees: BTreeSet::new(),
        leased_stories: BTreeSet::new(),
    };
    let Differences { places, strays } = Differences::between(ours, theirs)?;
    for (path, sides) in strays {
        let side = if sides[1].is_some() { Side::Theirs } else { Side::Ours };
        join.refuse(None, side, format!("`{path}` has no place in a ledger"), false);
        if side == Side::Theirs {
            join.edits.push((path.as_bytes().to_vec(), None));
        }
    }
    join.correct(None, FORMAT_FILE.into(), Some(format!("{FORMAT}\n").as_bytes()), &BTreeMap::new())?;
    for (place, paths) in places {
        join.delegation(&place, &paths)?;
    }
    join.write()?;
    join.keep_latest_in_each_worktree()?;
    join.contest_leases()?;
    Ok(join.joined)
}

impl<'r> Join<'r> {
    fn write(&mut self) -> Result<()> {
        self.joined.tree = self.ours.repo.edit_tree(self.joined.tree, &std::mem::take(&mut self.edits))?;
        Ok(())
    }

    fn result(&self) -> Ledger<'r> {
        Ledger { tree: self.joined.tree, ..self.theirs }
    }

    fn refuse(&mut self, place: Option<&Place>, side: Side, detail: String, drops_events: bool) {
        let (delegation_id, local) = (place.map(|place| place.id.clone()), side == Side::Ours);
        self.joined.findings.refused.push(Refusal { delegation_id, local, detail, drops_events });
    }

    /// `paths` are those of its lease and its index entries that differ.
    fn delegation(&mut self, place: &Place, paths: &BTreeMap<String, Sides>) -> Result<()> {
        let Self { ours, theirs, base, .. } = *self;
        let mut choice = Choice::between([ours, theirs, base], place)?;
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
        for (side, why) in choice.faults {
            self.refuse(Some(place), side, why, true);
        }
        self.joined.findings.received += choice.received;
        self.joined.findings.sent += choice.sent;

        // Where their record stands as it is, their lease and their indexes should need no correction.
        let blamed = Some(place).filter(|_| is_as_theirs);
        let Some((side, kept)) = choice.kept else {
            for path in paths.keys().cloned().chain([place.lease()]) {
                self.correct(blamed, path, None, paths)?;
            }
            return Ok(());
        };
        if let Some((lost, common)) = &choice.superseded {
            self.supersede(place, &kept, lost, *common, side)?;
        }
        let Some(audited) = &kept.audited else {
            self.joined.findings.newer.push(place.id.clone());
            if side == Side::Ours {
                self.edits.extend(paths.iter().map(|(path, [ours, _])| (path.clone().into(), *ours)));
            }
            return Ok(());
        };

        let (is_open, pointer) = (audited.state.ending.is_none(), index::pointer(place));
        self.correct(blamed, place.lease(), is_open.then(|| layout::lease(&audited.state)).as_deref(), paths)?;
        if is_open {
            self.leased_stories.insert(place.story_key.clone());
        }
        for path in audited.entries.iter().chain(paths.keys().filter(|path| !audited.entries.contains(*path))) {
            if path.starts_with(Key::WORKTREES) && audited.entries.contains(path) {
                // A later delegation takes this entry away, so it may be missing from either side.
                self.worktrees.extend(path.rsplit_once('/').map(|(folder, _)| folder.to_owned()));
                if is_open || paths.contains_key(path) {
                    self.correct(None, path.clone(), Some(&pointer), paths)?;
                }
            } else if *path != place.lease() {
                let is_wanted = audited.entries.contains(path) || !Key::is_audited(path);
                let is_leftover = !is_wanted && choice.superseded.is_some();
                self.correct(blamed.filter(|_| !is_leftover), path.clone(), is_wanted.then_some(&pointer), paths)?;
            }
        }
        Ok(())
    }

    /// Makes `path` hold `wanted`. If that takes an edit, it is `blamed`'s fault.
    fn correct(
        &mut self,
        blamed: Option<&Place>,
        path: String,
        wanted: Option<&[u8]>,
        known: &BTreeMap<String, Sides>,
    ) -> Result<()> {
        let Ledger { repo, tree, .. } = self.theirs;
        let found = if let Some([_, theirs]) = known.get(&path) { *theirs } else { repo.entry(tree, &path)? };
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
        let (Some(now), Some(was)) = (&kept.audited, &lost.audited) else {
            let side = if winner == Side::Ours { Side::Theirs } else { Side::Ours };
            let why =
                format!("delegation {} went two ways from event {common}, and the published one stands", place.id);
            self.refuse(Some(place), side, why, true);
            return Ok(());
        };
        let superseded = lost.after(common);
        let events =
            superseded.iter().map(|event| format!("{}. {}", event.seq, super::describe(&was.state, &event.fact)));
        self.joined.findings.superseded.push(Superseded {
            delegation_id: place.id.clone(),
            story_id: was.state.story.clone(),
            local: winner == Side::Theirs,
            events: events.collect(),
        });
        let loser = if winner == Side::Ours { self.theirs } else { self.ours };
        let mut again = choice::keep_violations(loser, place, superseded, &was.state, &now.state)?;
        if let Some(recovery) = choice::recovery(superseded).filter(|_| now.state.ending.is_none()) {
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
        let (ledger, theirs) = (self.result(), self.theirs);
        let leased_since = |ledger: Ledger<'_>, place: &Place| {
            let state = ledger.state(place).ok()?;
            (state.ending.is_none() && state.contested.is_none()).then_some(state.started_at)
        };
        for key in &self.leased_stories {
            let mut holders = ledger.leases_on(key)?;
            if holders.len() < 2 {
                continue;
            }
            let is_ending = |place: &Place| {
                let mut follow_ups = self.joined.follow_up_facts();
                follow_ups.any(|(of, fact)| of == place && matches!(fact, Fact::Recovered { .. }))
            };
            holders.retain(|place| leased_since(ledger, place).is_some() && !is_ending(place));
            holders.sort_by_cached_key(|place| (leased_since(theirs, place).is_none(), leased_since(ledger, place)));
            for place in holders.iter().skip(1) {
                let contest = Fact::LeaseContested { holder: holders[0].id.clone() };
                self.joined.follow_ups.push((place.clone(), Draft::of([contest])));
            }
        }
        Ok(())
    }
}
