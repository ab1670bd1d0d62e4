//! The bulk that only a page has room for: stored files, and diffs.

use std::collections::BTreeMap;

use super::Patch;
use crate::base::ViolationId;

/// The stored files and the diffs of one delegation.
#[derive(Default)]
pub struct Attachments {
    pub documents: Vec<Document>,
    pub patches: BTreeMap<Subject, Patch>,
}

/// What a diff is of.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Whole,
    Violation(ViolationId),
    Turn(u32),
}

/// A file from the ledger.
pub struct Document {
    pub title: &'static str,
    /// None for one that belongs to the whole delegation.
    pub turn: Option<u32>,
    pub path: String,
    /// Its start, or all of it.
    pub text: String,
    /// Why that is not all.
    pub remark: Option<String>,
}

impl Attachments {
    pub fn documents_of(&self, turn: Option<u32>) -> impl Iterator<Item = &Document> {
        self.documents.iter().filter(move |document| document.turn == turn)
    }
}
