//! Where two ledgers differ, by delegation. What both have alike is never read.

use std::collections::BTreeMap;

use crate::{
    base::{Entry, Error, Mode, RepoPath, Result, Token},
    ledger::{
        Ledger, Place,
        layout::{self, FORMAT_FILE},
    },
};

/// What ours has at a path, then what theirs has.
pub type Sides = [Option<Entry>; 2];

/// The paths at which two ledgers differ.
#[derive(Default)]
pub struct Differences {
    /// Each delegation that differs at all, with those of its lease and its index entries that do.
    pub places: BTreeMap<Place, BTreeMap<String, Sides>>,
    /// What has no place in a ledger.
    pub strays: Vec<(RepoPath, Sides)>,
}

impl Differences {
    pub fn between(ours: Ledger<'_>, theirs: Ledger<'_>) -> Result<Self> {
        // A few trees that name each other many times can stand for billions of files.
        const MAX_PATHS: usize = 4_000_000;
        const MAX_STRAYS: usize = 10_000;
        let (repo, mut found, mut count) = (ours.repo, Self::default(), 0);
        let mut left = vec![(String::new(), [ours, theirs].map(|side| Some(Entry::tree(side.tree))))];
        while let Some((folder, sides)) = left.pop() {
            for (name, sides) in repo.differing(sides)? {
                let path = format!("{folder}{name}");
                let are = |mode| sides.iter().flatten().all(|entry| entry.mode == mode);
                match path.split('/').collect::<Vec<_>>()[..] {
                    _ if !layout::is_plain(&name.to_string()) => found.add_stray(&folder, &name, sides),
                    [FORMAT_FILE] => {}
                    ["stories", _, key, id]
                        if let Some(place) = Place::named(key, id).filter(|it| it.folder() == path) =>
                    {
                        found.places.entry(place).or_default();
                    }
                    ["leases", key, id] if let Some(place) = Place::named(key, id) => found.add(place, path, sides),
                    ["index", _, _, _, .., id]
                        if are(Mode::File)
                            && let Some(place) = pointed_at(ours, id, sides)? =>
                    {
                        found.add(place, path, sides);
                    }
                    ["stories"] | ["stories", _] | ["stories", _, _] | ["leases"] | ["leases", _] | ["index", ..]
                        if path.matches('/').count() < 5 && sides.iter().flatten().any(|it| it.mode == Mode::Tree) =>
                    {
                        if !are(Mode::Tree) {
                            found.add_stray(&folder, &name, sides.map(|side| side.filter(|it| it.mode != Mode::Tree)));
                        }
                        left.push((path + "/", sides));
                    }
                    _ => found.add_stray(&folder, &name, sides),
                }
                count += 1;
            }
            if count > MAX_PATHS || found.strays.len() > MAX_STRAYS {
                return Err(Error::new(Token::LedgerCorrupt, "that ledger holds more paths than any real one")
                    .hint("Find out who pushed it, and put its ref back to the commit before."));
            }
        }
        Ok(found)
    }

    fn add(&mut self, place: Place, path: String, sides: Sides) {
        self.places.entry(place).or_default().insert(path, sides);
    }

    fn add_stray(&mut self, folder: &str, name: &RepoPath, sides: Sides) {
        self.strays.push((RepoPath::new([folder.as_bytes(), name.as_bytes()].concat()), sides));
    }
}

/// The delegation that an index entry names. Where both sides have the entry, ours counts.
fn pointed_at(ledger: Ledger<'_>, id: &str, [ours, theirs]: Sides) -> Result<Option<Place>> {
    let Some(entry) = ours.or(theirs) else { return Ok(None) };
    ledger.pointed_at(id, entry)
}
