//! The rules, with no I/O, clock or randomness.
//!
//! The kernel knows turns, blocks and rulings. A [`Protocol`] only says which turn comes next and
//! what its report must hold. Deciding is apart from applying: `apply` takes any recorded event as
//! fact, so a later change to the rules still replays an old ledger.

mod apply;
mod block;
mod delegation;
mod event;
mod identity;
mod names;
mod next;
mod pick;
mod ruling;
pub mod team;
mod turn;
mod witness;

pub use block::{Block, Blocked, Charge, Standing, Violation};
pub use delegation::{Base, Binding, Delegation, Ending, Outcome, Policy, Setup, Start, Status};
pub use event::{Event, Fact};
pub use identity::{Claim, Identity, Seat};
pub use names::{Artifact, DelegationId, Name, Role, StoryId, Ticket, Tier, ViolationId};
pub use next::Signs;
pub use pick::Pick;
pub use ruling::{Authority, Coverage, Decision, Effects, Matter, Ruling};
pub use turn::{Access, Carry, LostCause, Phase, Publication, Range, Redelivery, Review, Turn, TurnRef, Verdict};
pub use witness::Witness;

use crate::{
    base::{Next, Result},
    formats::{Citation, Fault},
};

/// What a protocol adds to the turn kernel.
pub trait Protocol {
    /// The role whose turn comes next, when none is open.
    fn due(&self, delegation: &Delegation) -> Option<Role>;

    /// What must be recorded so that `role` may start now, or why it may not.
    fn admit(&self, delegation: &Delegation, role: Role) -> Result<Vec<Fact>>;

    fn assignment(&self, delegation: &Delegation, role: Role) -> Assignment;

    /// The files that were stored when the delegation began.
    fn given(&self) -> Vec<&Artifact>;

    fn read_report(&self, role: Role, text: &str) -> Result<Reading, Vec<Fault>>;

    /// The effects of a ruling that only this protocol knows.
    fn rule(&self, delegation: &Delegation, decision: Decision, reason: &str) -> Result<(Effects, Vec<Fact>)>;

    /// The step to take when no turn is open, due or blocked.
    fn finish(&self, delegation: &Delegation) -> Next;
}

/// What a role is given, and what it owes.
pub struct Assignment {
    pub access: Access,
    /// The role judges the change, so its report is bound to the tree and gets a package.
    pub reviews: bool,
    /// The turn comes after the verdict. It is recorded if it is sound, and holds nothing up if not.
    pub late: bool,
    /// A writer may finish without a commit of its own.
    pub inherits_commits: bool,
    pub inputs: Vec<Input>,
    pub report_name: &'static str,
}

/// A stored artifact, and where a role finds it in the frame.
#[derive(Clone)]
pub struct Input {
    pub label: &'static str,
    pub artifact: Artifact,
    pub frame_path: String,
}

/// What a valid report says.
#[derive(Default, Debug)]
pub struct Reading {
    pub verdict: Option<Verdict>,
    pub citations: Vec<Citation>,
}
