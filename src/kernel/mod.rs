//! What every protocol shares: checkouts, turns, blocks, rulings, and the events that change them.
//!
//! It has no I/O, clock or randomness, and knows a protocol only as a [`Protocol`]. Deciding is apart from applying:
//! `apply` takes any recorded event as fact, so a later change to the rules still replays an old ledger.

mod apply;
mod assignment;
mod block;
mod checkout;
mod delegation;
mod event;
mod finding;
mod identity;
mod invariants;
mod lane;
mod next;
mod panel;
mod pick;
mod protocol;
mod publication;
mod question;
mod report;
mod ruling;
mod start;
mod stop;
mod turn;
mod witness;

pub use assignment::{Assignment, Input, Permission, ReportFile, ReportPlace, ReviewOf, ReviewPackage, Scope};
pub use block::{Block, Blocked, Violation, ViolationDetails, ViolationStatus};
pub use checkout::{Checkout, CheckoutId, LinkedWorktree, Sharing};
pub use delegation::{Delegation, Disposition, Ending, Outcome, Status};
pub use event::{BadEvent, Event, Fact};
pub use finding::{
    Finding, FindingChanges, FindingSource, FindingStatus, FindingVerdict, Observation, Recheck, Severity,
};
pub use identity::{Claim, Identity, Model, ResolvedRole};
pub use lane::{Conflict, LaneName, NewLane, OpenedLane};
pub use next::{Activity, Step, TurnActivity};
pub use panel::Panel;
pub use pick::Pick;
pub use protocol::{Conventions, KernelEffect, ManifestLabels, Protocol, ProtocolEvent};
pub use publication::{
    Coverage, EarlierVersion, Follows, NotableFiles, Publication, Range, Redelivery, ReviewedChange, StackedOn,
    StoredChange,
};
pub use question::Question;
pub use report::{ChangedPaths, HandedIn, ParsedReport, Rejection};
pub use ruling::{Authority, Effects, ProvisionalRuling, Ruling, RulingRequest, RulingResult, RulingTarget, Widening};
pub use start::{Base, Binding, PinnedFile, PinnedPolicy, Start, WorktreeNeeds};
pub use turn::{EarlierWork, Intent, LostCause, Phase, SettledTurn, Slot, Turn, TurnRef};
pub use witness::{FromBase, ScratchResult, ScratchRun, Witness};
