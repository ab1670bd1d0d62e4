//! What a protocol must say, and may say, so that the engine can run it.

use std::{any::Any, fmt::Debug};

use dyn_clone::DynClone;

use super::{
    Assignment, BadEvent, Blocked, CheckoutId, Claim, Delegation, Event, Fact, Finding, FindingChanges, HandedIn,
    LinkedWorktree, NewLane, ParsedReport, Question, Rejection, RulingRequest, RulingResult, Sharing, Slot, Step, Turn,
    TurnActivity, TurnRef, Widening,
};
use crate::base::{Artifact, Error, MemberName, Next, RepoPath, Result, Role, Token};

/// One way to hand work on: its state, whose turn is due, and what each report must hold.
///
/// It is stored under its `kind`, in the first event and in `state.json`. Every method is pure.
#[typetag::serde(tag = "kind")]
pub trait Protocol: Any + Debug + DynClone + Send + Sync {
    /// What the first event's commit says was started on `branch`.
    fn describe(&self, branch: &str) -> String;

    /// Brings its own state up to date with an event that the kernel has applied.
    fn apply(&mut self, _event: &Event) -> Result<(), BadEvent> {
        Ok(())
    }

    /// Whose turns may start now, or are still open.
    fn due(&self, delegation: &Delegation) -> Vec<Slot>;

    /// The terms of the slot's open turn, or else of its next.
    fn assignment(&self, delegation: &Delegation, slot: &Slot) -> Assignment;

    /// Where in the frame a turn's report goes. Its folder is that turn's alone while it is open.
    fn report_path(&self, turn: TurnRef) -> String;

    fn read_report(
        &self,
        delegation: &Delegation,
        turn: &Turn,
        handed_in: &HandedIn<'_>,
    ) -> Result<ParsedReport, Rejection>;

    /// The step to take when no turn is open, due or blocked.
    fn when_idle(&self, delegation: &Delegation) -> Next;

    /// Why the work cannot be handed off now, if it cannot.
    fn may_hand_off(&self, delegation: &Delegation) -> Result<()>;

    /// The step after its end, where the usual one would mislead.
    fn when_ended(&self, _delegation: &Delegation) -> Option<Next> {
        None
    }

    /// The lowest version of the format that holds it. See [`Fact::version`].
    fn version(&self) -> u32 {
        1
    }

    fn conventions(&self) -> Conventions {
        Conventions::default()
    }

    /// Why the work in a checkout has ended or waits for an answer, in the words of the role that stopped it.
    fn why_stopped(&self, _delegation: &Delegation, _checkout: &CheckoutId) -> Option<String> {
        None
    }

    /// What follows mechanically from `fact`, which has just been applied.
    fn follow_up(&self, _delegation: &Delegation, _fact: &Fact) -> Option<Fact> {
        None
    }

    /// A ruling that only this protocol knows.
    fn rule(&self, _delegation: &Delegation, _request: &RulingRequest) -> Result<RulingResult> {
        Err(Error::new(Token::NothingToRule, format!("a {} has no such ruling", self.typetag_name())))
    }

    /// Whose scope `rule widen` widens. By default all writers have one scope.
    fn widen(&self, delegation: &Delegation, request: &RulingRequest) -> Result<Widening> {
        Widening::for_every_writer(delegation, &request.allow)
    }

    /// What must be recorded so that `role` may report with no dispatch, or why it may not.
    fn admit_undispatched(&self, _delegation: &Delegation, role: Role) -> Result<Vec<Fact>> {
        Err(Error::new(Token::IllegalTransition, format!("no {role} has been dispatched")))
    }

    /// The block and the ending that follow, if the host has started another model than this protocol can go on with.
    fn wrong_model(&self, _turn: &Turn, _claim: &Claim) -> Option<(Blocked, Fact)> {
        None
    }

    /// A last veto on a command that records `facts`, and so leads from `before` to `after`.
    fn allow_move(&self, _before: &Delegation, _facts: &[Fact], _after: &Delegation) -> Result<()> {
        Ok(())
    }

    /// Work that the supervisor can start, other than the turns that are due.
    fn ready_work(&self, _delegation: &Delegation) -> Option<Next> {
        None
    }

    /// The next lane that can be opened now.
    fn lane_to_open(&self, _delegation: &Delegation) -> Option<NewLane> {
        None
    }

    /// The lanes and the members whose work has passed, so that it may be merged into the main checkout.
    fn to_integrate(&self, _delegation: &Delegation) -> Vec<MemberName> {
        Vec::new()
    }

    /// The rulings that `step` may make with nobody there to ask, at most one for each checkout.
    fn provisional_rulings(&self, _delegation: &Delegation) -> Vec<RulingRequest> {
        Vec::new()
    }

    /// What holds up a part of the work, while the rest goes on.
    fn questions(&self, _delegation: &Delegation) -> Vec<Question> {
        Vec::new()
    }

    /// The step for an open turn, where this protocol has a command of its own for it.
    fn own_command(&self, _delegation: &Delegation, _turn: &Turn, _step: Step, _seen: TurnActivity) -> Option<Next> {
        None
    }

    /// The findings that it begins with, from the delegation that it continues.
    fn inherited_findings(&self) -> &[Finding] {
        &[]
    }

    /// The files that are stored with the first event.
    fn stored_files(&self) -> Vec<&Artifact> {
        Vec::new()
    }

    /// The stored files that stand in the frame whoever is at work.
    fn frame_files(&self) -> Vec<&Artifact> {
        Vec::new()
    }

    /// Briefs and reports that lie in the worktree, and so are no change to the project.
    fn exempt_files(&self) -> Vec<RepoPath> {
        Vec::new()
    }

    /// The worktree of a member that has one of its own.
    fn linked_worktree(&self, _member: &MemberName) -> Option<&LinkedWorktree> {
        None
    }
}

dyn_clone::clone_trait_object!(Protocol);

/// An event that only one protocol records. It is stored under its `type`, beside the kernel's events.
#[typetag::serde(tag = "type")]
pub trait ProtocolEvent: Any + Debug + DynClone + Send + Sync {
    /// One line for `log` and for the commit's subject.
    fn describe(&self) -> String;

    /// The stored files that it names.
    fn artifacts(&self) -> Vec<&Artifact> {
        Vec::new()
    }

    fn effect(&self) -> Option<KernelEffect<'_>> {
        None
    }

    fn findings(&self) -> Option<&FindingChanges> {
        None
    }

    /// See [`Fact::version`].
    fn version(&self) -> u32 {
        1
    }
}

dyn_clone::clone_trait_object!(ProtocolEvent);

/// What a protocol's event does to the kernel's part of the state.
pub enum KernelEffect<'a> {
    /// The turns so far are no longer needed in full.
    SettleTurns,
    /// This member or lane will get no further turn, and nobody waits for its work to be merged.
    Dismiss(&'a MemberName),
}

/// The small ways in which protocols differ.
#[derive(Default)]
pub struct Conventions {
    pub sharing: Sharing,
    /// Its tasks are worked on in lanes.
    pub has_lanes: bool,
    /// The command that takes `--from`, to continue work that has stopped.
    pub continued_by: Option<&'static str>,
    /// A child whose session nobody knows may be at work all the same, so its turn stays open until a ruling.
    pub waits_for_unknown_child: bool,
    pub manifest: ManifestLabels,
}

/// What a role's manifest must say of its delegation.
#[derive(Default)]
pub struct ManifestLabels {
    pub trigger: Option<String>,
    pub topology: Option<String>,
    pub quality_profile: Option<String>,
}
