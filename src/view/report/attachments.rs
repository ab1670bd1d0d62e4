//! The bulk that only a page has room for: stored files, and diffs.

use std::collections::BTreeMap;

use super::Patch;
use crate::base::{DelegationId, ViolationId};

/// The stored files and the diffs of a report.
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
    Turn(DelegationId, u32),
}

/// A file from the ledger.
pub struct Document {
    pub delegation_id: DelegationId,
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
    pub fn documents_of(&self, id: &DelegationId, turn: u32) -> impl Iterator<Item = &Document> {
        self.documents.iter().filter(move |document| document.delegation_id == *id && document.turn == Some(turn))
    }
}
