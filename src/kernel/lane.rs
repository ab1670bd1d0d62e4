//! Lanes: linked checkouts that the tool opens for a few tasks, and merges into the main one when those have passed.
//!
//! Each lane goes its own way. It has its own turn, blocks and rulings, and what stops it stops no other.

use serde::{Deserialize, Serialize};

use super::{Checkout, CheckoutId, Delegation, LinkedWorktree, Turn};
use crate::base::{Error, MemberName, Oid, RepoPath, Result, Snapshot, Token, text};

/// A lane is named as a member with a worktree of its own is.
pub type LaneName = MemberName;

/// A lane that a protocol asks for: a new one, or one that was closed before its work was integrated.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct NewLane {
    #[serde(rename = "lane")]
    pub name: LaneName,
    pub tasks: Vec<String>,
}

/// A lane whose worktree has just been made.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct OpenedLane {
    #[serde(flatten)]
    pub lane: NewLane,
    pub worktree: LinkedWorktree,
    pub snapshot: Snapshot,
}

/// A merge that git could not make by itself.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Conflict {
    /// The commit of the main checkout that the lane must take in.
    pub with: Oid,
    /// Git's own attempt, with the markers in it. The resolution is what differs from this.
    pub attempt: Oid,
    pub paths: Vec<RepoPath>,
}

impl Checkout {
    /// None for the main checkout, and for a member's.
    pub fn lane(&self) -> Option<&LaneName> {
        self.id.name().filter(|_| !self.tasks.is_empty())
    }
}

impl Delegation {
    pub fn has_lanes(&self) -> bool {
        self.protocol.conventions().has_lanes
    }

    pub fn open_lanes(&self) -> impl Iterator<Item = &Checkout> {
        self.linked.iter().filter(|checkout| checkout.lane().is_some() && !checkout.is_dropped)
    }

    /// The open lane that has this task.
    pub fn lane_of(&self, task: &str) -> Option<&Checkout> {
        self.open_lanes().find(|lane| lane.tasks.iter().any(|id| id == task))
    }

    /// The task that a lane is at. None for any other checkout.
    pub fn task_in(&self, id: &CheckoutId) -> Option<&String> {
        let first = self.checkout(id).ok()?.tasks.first()?;
        Some(self.latest_turn_in(id).and_then(|turn| turn.intent.task.as_ref()).unwrap_or(first))
    }

    pub fn latest_turn_in(&self, id: &CheckoutId) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| turn.checkout() == *id)
    }

    /// The checkout that a ruling is about: the lane of `task`, or else the only one that may be meant.
    pub fn checkout_to_rule_on(&self, task: Option<&str>) -> Result<CheckoutId> {
        if !self.has_lanes() {
            return Ok(self.block().map(|block| block.checkout.clone()).unwrap_or_default());
        }
        if let Some(task) = task {
            let no_lane = || Error::new(Token::NothingToRule, format!("no lane is open for task {task}"));
            return self.lane_of(task).map(|lane| lane.id.clone()).ok_or_else(no_lane);
        }
        let is_blocked = |id: &CheckoutId| self.block_in(id).is_some();
        let blocked = Vec::from_iter(self.open_lanes().map(|lane| &lane.id).filter(|id| is_blocked(id)));
        match blocked[..] {
            _ if is_blocked(&CheckoutId::Main) => Ok(CheckoutId::Main),
            [] => Ok(CheckoutId::Main),
            [only] => Ok(only.clone()),
            _ => Err(Error::usage(format!(
                "several lanes are blocked, so name one with --task: {}",
                text::list(blocked.iter().filter_map(|id| self.task_in(id)))
            ))),
        }
    }
}
