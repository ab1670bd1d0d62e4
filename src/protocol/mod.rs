//! The rules, with no I/O, clock or randomness.
//!
//! The kernel knows turns, blocks and rulings. A [`Protocol`] only says which turn comes next and
//! what its report must hold. Deciding is apart from applying: `apply` takes any recorded event as
//! fact, so a later change to the rules still replays an old ledger.

mod apply;
mod block;
pub mod crew;
mod delegation;
mod event;
mod identity;
mod legal;
mod names;
mod next;
mod pick;
pub mod plan;
mod ruling;
pub mod team;
mod turn;
mod witness;

pub use block::{Block, Blocked, Charge, Standing, Violation};
pub use delegation::{Base, Binding, Delegation, Ending, Outcome, Policy, Setup, Start, Status};
pub use event::{Event, Fact};
pub use identity::{Claim, Identity, Seat};
pub use names::{Artifact, ArtifactPath, DelegationId, MemberName, Name, Role, StoryId, Ticket, Tier, ViolationId};
pub use next::Signs;
pub use pick::Pick;
pub use ruling::{Authority, Coverage, Decision, Effects, Matter, Petition, Ruling};
pub use turn::{
    Access, Carry, Intent, LostCause, Phase, Publication, Range, Redelivery, Review, Settled, Turn, TurnRef, Verdict,
};
pub use witness::Witness;

use crate::{
    base::{Next, Oid, Result},
    formats::{Citation, Fault},
};

/// What a protocol adds to the turn kernel.
pub trait Protocol {
    /// The role whose turn comes next, when none is open.
    fn due(&self, delegation: &Delegation) -> Option<Role>;

    /// What must be recorded so that `role` may start now, or why it may not.
    fn admit(&self, delegation: &Delegation, role: Role) -> Result<Vec<Fact>>;

    fn assignment(&self, delegation: &Delegation, role: Role) -> Assignment;

    fn reviewing(&self, delegation: &Delegation, turn: &Turn) -> Option<Reviewing> {
        self.assignment(delegation, turn.id.role).reviews
    }

    /// Where in the frame a turn's report goes. Its folder is that turn's alone while it is open.
    fn report_path(&self, turn: TurnRef) -> String;

    /// The files that were stored when the delegation began.
    fn given(&self) -> Vec<&Artifact>;

    fn read_report(&self, role: Role, text: &str) -> Result<Reading, Vec<Fault>>;

    /// The effects of a ruling that only this protocol knows.
    fn rule(&self, delegation: &Delegation, petition: &Petition) -> Result<(Effects, Vec<Fact>)>;

    /// What follows mechanically from `fact`, which has just been applied.
    fn follow_up(&self, _delegation: &Delegation, _fact: &Fact) -> Option<Fact> {
        None
    }

    /// The step to take when no turn is open, due or blocked.
    fn finish(&self, delegation: &Delegation) -> Next;
}

/// What a role is given, and what it owes.
#[derive(Default)]
pub struct Assignment {
    pub access: Access,
    pub reviews: Option<Reviewing>,
    /// The turn comes after the verdict. It is recorded if it is sound, and holds nothing up if not.
    pub late: bool,
    pub needs_commit: bool,
    /// A writer may cite commits of the delegation that this one continues.
    pub inherits_commits: bool,
    /// The last child asked a question, and the next needs the answer.
    pub needs_context: bool,
    pub inputs: Vec<Input>,
    pub intent: Intent,
}

/// The role judges a change, and gets it as a package.
#[derive(Clone, Copy)]
pub struct Reviewing {
    /// The commits in its package, where those are not all since the merge base.
    pub shown: Option<(Oid, Oid)>,
    /// Its report is bound to the whole change, and goes stale with it.
    pub is_whole: bool,
}

/// A stored artifact, and where a role finds it in the frame.
#[derive(Clone)]
pub struct Input {
    pub label: String,
    pub artifact: Artifact,
    pub frame_path: String,
}

impl Input {
    /// One that stands in the frame where it stands in the ledger.
    pub fn stored(label: impl Into<String>, artifact: &Artifact) -> Self {
        Self { label: label.into(), artifact: artifact.clone(), frame_path: artifact.path.to_string() }
    }
}

/// What a valid report says.
#[derive(Default, Debug)]
pub struct Reading {
    pub verdict: Option<Verdict>,
    pub citations: Vec<Citation>,
    /// A writer says that it had to stop, so its work passes to the next attempt as it is.
    pub is_unfinished: bool,
    pub says: Option<plan::Report>,
}
