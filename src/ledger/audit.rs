//! Checking one delegation's record in full, as one that came from elsewhere must be.

use std::collections::BTreeSet;

use super::{Ledger, Place, index, layout, read::corrupt};
use crate::{
    base::{Entry, Mode, Result, text},
    kernel::{Delegation, Event},
};

/// A record that has passed its audit.
pub struct Audited {
    pub events: Vec<Event>,
    /// With every turn in it.
    pub state: Delegation,
    /// The index entries that it calls for.
    pub entries: BTreeSet<String>,
}

impl Ledger<'_> {
    /// The events and the state with every turn in it, provided that each event is legal.
    pub fn checked_history(&self, place: &Place) -> Result<(Vec<Event>, Delegation)> {
        let events = self.events(place)?;
        let state = Delegation::replay_checked(&events).map_err(|why| place.unreadable(why))?;
        if Place::of(&state) != *place {
            return Err(corrupt(place, "its events belong to another delegation"));
        }
        Ok((events, state))
    }

    /// An unknown event is `upgrade_required`, and only after the folder itself has passed.
    pub fn audit(&self, place: &Place) -> Result<Audited> {
        let folder =
            self.repo.entry(self.tree, place.folder())?.ok_or_else(|| corrupt(place, "its folder is missing"))?;
        self.audit_files(place, folder)?;
        let (events, state) = self.checked_history(place)?;
        self.check_stored_state(place, &events)?;

        // The next event is appended to the file that its number names.
        let files = self.repo.list(self.tree, &place.file(layout::EVENTS))?;
        let names: BTreeSet<_> = events.iter().map(|event| place.events_file(event.seq)).collect();
        if !names.into_iter().eq(files.iter().map(|(name, _)| format!("{}/{name}", layout::EVENTS))) {
            return Err(corrupt(place, "its events are in the wrong files"));
        }

        let (mut entries, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for Event { fact, .. } in &events {
            for file in fact.artifacts() {
                if seen.insert((&file.path, file.sha256)) {
                    self.artifact(place, file)?;
                }
            }
            entries.extend(index::entries(&state, fact, |file| self.artifact(place, file))?);
        }
        Ok(Audited { events, state, entries })
    }

    /// Only plain files with plain names, so that even a checkout of the ledger is harmless.
    fn audit_files(&self, place: &Place, folder: Entry) -> Result<()> {
        const MAX_DEPTH: usize = 6;
        // A few trees that name each other many times can stand for billions of files.
        const MAX_FILES: usize = 200_000;
        let (mut left, mut count) = (vec![(String::new(), folder)], 0);
        while let Some((path, Entry { mode, id })) = left.pop() {
            let fault = |why: &str| Err(corrupt(place, format!("`{}` {why}", text::one_line(&path, 200))));
            match mode {
                Mode::File => self.require_readable(place, &path, id)?,
                Mode::Tree if path.matches('/').count() >= MAX_DEPTH || count > MAX_FILES => {
                    return fault("holds too many files or folders");
                }
                Mode::Tree => {
                    for (name, entry) in self.repo.children(id)? {
                        if !layout::is_plain(&name) {
                            return fault(&format!("holds the unsafe name `{}`", text::one_line(&name, 200)));
                        }
                        left.push((if path.is_empty() { name } else { format!("{path}/{name}") }, entry));
                        count += 1;
                    }
                }
                _ => return fault("is not a plain file"),
            }
        }
        Ok(())
    }
}
