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
    /// A linked worktree that was made for this member.
    Linked(MemberName),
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
}

/// A worktree and a branch that were made for one member.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LinkedWorktree {
    pub worktree_id: String,
    pub branch: String,
    /// The commit that the branch began at.
    pub start: Oid,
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

    /// The open turn that has the main checkout to itself, or the first of several reviewers who have.
    pub fn exclusive_turn(&self) -> Option<&Turn> {
        if self.is_shared() { None } else { self.open_turns_in(&CheckoutId::Main).next() }
    }

    /// An open turn during which nobody may commit in the main checkout.
    pub fn read_only_turn(&self) -> Option<&Turn> {
        self.exclusive_turn().filter(|turn| !turn.id.writes())
    }
}
