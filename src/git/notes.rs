//! Notes trees, as `git notes` lays them out.

use super::Repo;
use crate::base::{Entry, Mode, Oid, Result};

impl Repo {
    /// Where the note on `commit` stands in a notes tree, or would stand, and its text.
    pub fn note(&self, notes: Oid, commit: Oid) -> Result<(String, Vec<u8>)> {
        let hex = commit.to_string();
        let (mut tree, mut folder, mut rest) = (notes, String::new(), hex.as_str());
        // Git picks the depth of its fan-out by the number of notes, and reads any mixture.
        while rest.len() > 2 {
            if let Some(text) = self.read(tree, rest)? {
                return Ok((folder + rest, text));
            }
            let Some(Entry { mode: Mode::Tree, id }) = self.entry(tree, &rest[..2])? else { break };
            (tree, folder, rest) = (id, format!("{folder}{}/", &rest[..2]), &rest[2..]);
        }
        Ok((format!("{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]), Vec::new()))
    }
}
