//! A delegation's state, and the questions that commands ask of it.

use std::{any::Any, collections::BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Assignment, Binding, Block, Checkout, Finding, NotableFiles, PinnedPolicy, Protocol, ProvisionalRuling,
    Publication, Redelivery, ResolvedRole, SettledTurn, Slot, Turn, TurnRef, Violation, Witness,
};
use crate::base::{
    Action, CommandLine, DelegationId, Digest, Error, Oid, Result, Role, Snapshot, StoryId, Ticket, Timestamp, Token,
    Verdict,
};

/// The fold of a delegation's events, and the content of its `state.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delegation {
    pub version: u32,
    #[serde(rename = "delegationId")]
    pub id: DelegationId,
    #[serde(rename = "storyId")]
    pub story: StoryId,
    pub revision: u64,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub binding: Binding,
    pub policy: PinnedPolicy,
    #[serde(rename = "setup")]
    pub protocol: Box<dyn Protocol>,
    /// HEAD when the delegation began.
    pub first_head: Oid,
    #[serde(flatten)]
    pub main: Checkout,
    pub linked: Vec<Checkout>,
    #[serde(rename = "seats")]
    pub resolved_roles: Vec<ResolvedRole>,
    pub skipped: Vec<(Role, String)>,
    /// The turns before `turns`.
    pub settled: Vec<SettledTurn>,
    pub turns: Vec<Turn>,
    /// No turn is ever settled. For a look at the past, never for a state that is stored.
    #[serde(skip)]
    pub keeps_every_turn: bool,
    pub witnesses: Vec<Witness>,
    /// Of all its writers.
    #[serde(default, skip_serializing_if = "NotableFiles::is_empty")]
    pub notable: NotableFiles,
    /// Every finding, in the order of its id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    pub blocks: Vec<Block>,
    pub violations: Vec<Violation>,
    pub redeliveries: Vec<Redelivery>,
    /// What `step` has decided while nobody was there, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisional: Vec<ProvisionalRuling>,
    pub accepted_credentials: BTreeSet<Digest>,
    /// The delegation whose lease on the story was published first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contested: Option<DelegationId>,
    pub ending: Option<Ending>,
    /// The ruling or the recovery that ended it, with its reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_by: Option<String>,
}

/// How a delegation ended.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disposition: Option<Disposition>,
    /// What is handed off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
}

/// What became of the work.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    HandoffReady,
    Blocked,
    Abandoned,
}

/// The owner's decision at the end.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[clap(rename_all = "snake_case")]
#[expect(clippy::enum_variant_names, reason = "these are the tokens that users type")]
pub enum Disposition {
    /// Hand the change off to the owner
    OwnerContinue,
    /// Stop here, and keep the work
    OwnerHold,
    /// Stop here, so that another delegation can take over
    OwnerRedelegate,
}

/// Where a delegation stands, in one word.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Prepared,
    InProgress,
    Blocked,
    HandoffReady,
    Abandoned,
}

impl Delegation {
    /// Raise it with any change to these fields or to `apply`. A state of another version is rebuilt from the events.
    pub const VERSION: u32 = 4;

    /// The name of its protocol.
    pub fn kind(&self) -> &'static str {
        self.protocol.typetag_name()
    }

    /// The protocol's own state, if it is a `P`.
    pub fn protocol_as<P: Protocol>(&self) -> Option<&P> {
        (&*self.protocol as &dyn Any).downcast_ref()
    }

    pub fn status(&self) -> Status {
        match self.ending.as_ref().map(|ending| ending.outcome) {
            Some(Outcome::HandoffReady) => Status::HandoffReady,
            Some(Outcome::Abandoned) => Status::Abandoned,
            Some(Outcome::Blocked) => Status::Blocked,
            None if !self.blocks.is_empty() || self.contested.is_some() => Status::Blocked,
            None if self.turn_count() == 0 => Status::Prepared,
            None => Status::InProgress,
        }
    }

    pub fn require_open(&self) -> Result<()> {
        match &self.ending {
            None => Ok(()),
            Some(Ending { outcome, .. }) => Err(Error::new(
                Token::TerminalImmutable,
                format!("{} has ended as {outcome}, and that is final", self.story),
            )),
        }
    }

    pub fn expect_revision(&self, expected: Option<u64>) -> Result<()> {
        match expected.filter(|expected| *expected != self.revision) {
            None => Ok(()),
            Some(expected) => Err(Error::new(
                Token::RevisionMismatch,
                format!("the delegation is at revision {}, not {expected}", self.revision),
            )
            .with("revision", self.revision)),
        }
    }

    pub fn turn(&self, number: u32) -> Option<&Turn> {
        self.turns.get((number as usize).checked_sub(1 + self.settled.len())?)
    }

    pub fn turn_count(&self) -> u32 {
        (self.settled.len() + self.turns.len()) as u32
    }

    /// Every turn, settled or not, with its number.
    pub fn all_turns(&self) -> impl Iterator<Item = (u32, SettledTurn)> {
        (1..).zip(self.settled.iter().cloned().chain(self.turns.iter().map(SettledTurn::from)))
    }

    pub fn open_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(|turn| turn.is_open())
    }

    /// Of several reviewers at once, the one that speaks for all.
    pub fn latest_turn(&self, role: Role) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| turn.id.role == role).map(|turn| self.leading_turn(turn))
    }

    /// The turns of one role or member, oldest first.
    pub fn turns_of<'a>(&'a self, slot: &'a Slot) -> impl DoubleEndedIterator<Item = &'a Turn> {
        self.turns.iter().filter(move |turn| {
            (turn.id.role, turn.id.seat) == (slot.role, slot.seat)
                && (&turn.intent.member, &turn.intent.lane) == (&slot.member, &slot.lane)
        })
    }

    /// The slots that are due, and have no open turn.
    pub fn waiting_slots(&self) -> Vec<Slot> {
        if !self.sitting_panel().is_empty() {
            return self.empty_seats();
        }
        let mut due = self.protocol.due(self);
        due.retain(|slot| !self.turns_of(slot).any(Turn::is_open));
        due
    }

    /// The terms of an open turn, or of a slot's latest.
    pub fn assignment(&self, turn: &Turn) -> Assignment {
        self.protocol.assignment(self, &turn.slot())
    }

    pub fn has_ticket(&self, ticket: &Ticket) -> bool {
        (1..=self.turn_count()).rev().any(|number| self.id.ticket(number) == *ticket)
    }

    pub fn ticket(&self, turn: TurnRef) -> Ticket {
        self.id.ticket(turn.number)
    }

    pub fn turn_with(&self, ticket: &Ticket) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| self.ticket(turn.id) == *ticket)
    }

    pub fn report_path(&self, turn: TurnRef) -> String {
        self.protocol.report_path(turn)
    }

    /// The folder in the frame for a turn's own files.
    pub fn folder(&self, turn: TurnRef) -> String {
        let report = self.report_path(turn);
        report.rsplit_once('/').map_or("", |(folder, _)| folder).into()
    }

    /// The report of `role` that counts now.
    pub fn current_report(&self, role: Role) -> Option<&Publication> {
        self.latest_turn(role)?.current_report()
    }

    /// The latest turn with a verdict on the whole branch, unless a writer or a ruling has changed the code since.
    ///
    /// It says what a reviewer reported. Whether a change is reviewed is for the `review` module to say.
    pub fn final_review(&self) -> Option<(&Turn, &Publication)> {
        for turn in self.turns.iter().rev() {
            let Some(report) = turn.current_report() else { continue };
            if turn.id.writes() {
                return None;
            }
            if report.verdict.is_some() && report.review.as_ref().is_some_and(|change| change.of.is_none()) {
                let turn = self.leading_turn(turn);
                return Some((turn, turn.current_report()?));
            }
        }
        None
    }

    pub fn final_verdict(&self) -> Option<Verdict> {
        self.final_review()?.1.verdict
    }

    pub fn resolved_role(&self, role: Role) -> Option<&ResolvedRole> {
        self.resolved_roles.iter().find(|resolved| resolved.role == role)
    }

    pub fn why_skipped(&self, role: Role) -> Option<&str> {
        self.skipped.iter().find(|(skipped, _)| *skipped == role).map(|(_, reason)| reason.as_str())
    }

    /// A command that acts on this delegation, from whichever worktree it is run.
    pub fn command(&self, action: Action) -> CommandLine {
        CommandLine::new(action).flag("--delegation", &self.id)
    }
}
