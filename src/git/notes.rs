//! Notes trees, as `git notes` lays them out.

use std::collections::BTreeMap;

use super::Repo;
use crate::base::{Entry, Mode, Oid, Result};

impl Repo {
    /// Anybody can push notes, so one of an absurd size reads as empty.
    pub fn note_text(&self, note: Option<Entry>) -> Result<Vec<u8>> {
        const MAX_BYTES: u64 = 16 << 20;
        match note.filter(Entry::is_blob) {
            Some(Entry { id, .. }) if self.size(id)? <= MAX_BYTES => self.blob(id),
            _ => Ok(Vec::new()),
        }
    }

    /// The commits whose notes may differ between two notes trees, each with its note in the second.
    pub fn noted_differently(&self, one: Oid, other: Oid) -> Result<BTreeMap<Oid, Option<Entry>>> {
        let mut notes = BTreeMap::new();
        for change in self.changes(one, other)? {
            // A note that has moved to another depth is a removal and an addition.
            let Ok(commit) = change.path.to_string().replace('/', "").parse() else { continue };
            let note: &mut Option<Entry> = notes.entry(commit).or_default();
            *note = note.or(change.new);
        }
        Ok(notes)
    }

    /// Where the note on `commit` stands in a notes tree, or would stand, and its text.
    pub fn note(&self, notes: Oid, commit: Oid) -> Result<(String, Vec<u8>)> {
        let hex = commit.to_string();
        let (mut tree, mut folder, mut rest) = (notes, String::new(), hex.as_str());
        // Git picks the depth of its fan-out by the number of notes, and reads any mixture.
        while rest.len() > 2 {
            if let Some(note) = self.entry(tree, rest)?.filter(Entry::is_blob) {
                return Ok((folder + rest, self.note_text(Some(note))?));
            }
            let Some(Entry { mode: Mode::Tree, id }) = self.entry(tree, &rest[..2])? else { break };
            tree = id;
            folder = format!("{folder}{}/", &rest[..2]);
            rest = &rest[2..];
        }
        Ok((format!("{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]), Vec::new()))
    }
}
