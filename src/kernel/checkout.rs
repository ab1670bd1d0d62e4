//! The worktrees that a delegation's turns work in.

use serde::{Deserialize, Serialize};

use super::{Delegation, Turn};
use crate::base::{Error, MemberName, Oid, Result, Snapshot, Token};

/// Names one of a delegation's checkouts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckoutId {
    /// The worktree that the delegation was started in.
    #[default]
    Main,
    /// A linked worktree that was made for this member, or this lane.
    Linked(MemberName),
}

impl CheckoutId {
    pub fn name(&self) -> Option<&MemberName> {
        match self {
            Self::Main => None,
            Self::Linked(name) => Some(name),
        }
    }

    pub fn is_main(&self) -> bool {
        *self == Self::Main
    }
}

/// The main checkout has no name.
impl From<Option<&MemberName>> for CheckoutId {
    fn from(name: Option<&MemberName>) -> Self {
        name.cloned().map_or(Self::Main, Self::Linked)
    }
}

/// A worktree, as the ledger knows it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    #[serde(rename = "checkout")]
    pub id: CheckoutId,
    /// None for the main checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linked_worktree: Option<LinkedWorktree>,
    /// The worktree as the last turn or ruling left it. Any change from this needs an author.
    pub baseline: Snapshot,
    /// Nobody waits for its work to be merged.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_dropped: bool,
    /// Those that a lane was opened for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<String>,
    /// The main checkout has all of this lane's work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_integrated: bool,
}

impl Checkout {
    pub(super) fn new(id: CheckoutId, linked_worktree: Option<LinkedWorktree>, baseline: Snapshot) -> Self {
        Self { id, linked_worktree, baseline, is_dropped: false, tasks: Vec::new(), is_integrated: false }
    }
}

/// A worktree and a branch that were made for one member, or one lane.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LinkedWorktree {
    pub worktree_id: String,
    pub branch: String,
    /// The commit of the main checkout that the branch builds on.
    pub start: Oid,
}

impl LinkedWorktree {
    /// Its name among the worktrees that the tool has made.
    pub fn folder_name(&self) -> &str {
        self.branch.trim_start_matches("delta/")
    }

    pub fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }
}

/// Who may be at work in a checkout at one time. It decides what the write gate can tell, and what a revert puts back.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Sharing {
    /// One turn at a time, so every change is that turn's, commits included. Only reviewers may be at work at once.
    #[default]
    Exclusive,
    /// Several turns at once, and a supervisor who may commit and merge. Only a scope tells whose a change is.
    Shared,
}

impl Delegation {
    pub fn is_shared(&self) -> bool {
        self.protocol.conventions().sharing == Sharing::Shared
    }

    pub fn checkouts(&self) -> impl Iterator<Item = &Checkout> {
        std::iter::once(&self.main).chain(&self.linked)
    }

    pub fn checkout(&self, id: &CheckoutId) -> Result<&Checkout> {
        let unknown =
            || Error::new(Token::LedgerCorrupt, format!("delegation {} names a checkout that it lacks", self.id));
        self.checkouts().find(|checkout| checkout.id == *id).ok_or_else(unknown)
    }

    pub(super) fn checkout_mut(&mut self, id: &CheckoutId) -> Option<&mut Checkout> {
        std::iter::once(&mut self.main).chain(&mut self.linked).find(|checkout| checkout.id == *id)
    }

    pub fn open_turns_in<'a>(&'a self, id: &'a CheckoutId) -> impl Iterator<Item = &'a Turn> {
        self.open_turns().filter(move |turn| turn.checkout() == *id)
    }

    /// The checkout as the latest turn that passed there left it.
    pub fn last_published(&self, checkout: &Checkout) -> Option<&Snapshot> {
        let there = self.turns.iter().rev().filter(|turn| turn.checkout() == checkout.id);
        there.filter_map(Turn::publication).map(|publication| &publication.snapshot).next()
    }

    /// The open turn that has this checkout to itself, or the first of several reviewers who have.
    pub fn exclusive_turn(&self, id: &CheckoutId) -> Option<&Turn> {
        self.open_turns().find(|turn| turn.checkout() == *id).filter(|_| !self.is_shared())
    }

    /// An open turn during which nobody may commit in this checkout.
    pub fn read_only_turn(&self, id: &CheckoutId) -> Option<&Turn> {
        self.exclusive_turn(id).filter(|turn| !turn.id.writes())
    }
}
