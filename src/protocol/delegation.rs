//! A delegation's state, and the questions that commands ask of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Block, Coverage, DelegationId, Name, Phase, Protocol, Publication, Redelivery, Role, Seat, Settled, StoryId,
    Ticket, Turn, TurnRef, Violation, Witness,
    crew::Crew,
    plan::{Position, Run},
    team::{Disposition, Team},
};
use crate::base::{Action, CommandLine, Digest, Error, Oid, RepoPath, Result, Snapshot, Timestamp, Token};

/// The first event.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub binding: Binding,
    pub policy: Policy,
    pub snapshot: Snapshot,
    #[serde(flatten)]
    pub setup: Setup,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub clone_id: String,
    pub worktree_id: String,
    pub base: Base,
    pub merge_base: Oid,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    /// A full ref name. It may move during the delegation.
    Ref(String),
    Commit(Oid),
}

impl std::fmt::Display for Base {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ref(name) => {
                f.write_str(name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/remotes/")).unwrap_or(name))
            }
            Self::Commit(id) => f.write_str(&id.short()),
        }
    }
}

/// The settings that gates depend on, pinned so that a role cannot change them.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    /// A writer may change what any one of these lists of pathspecs matches, or anything if there is none.
    pub scope: Vec<Vec<String>>,
    pub checks: Vec<String>,
    pub scratch: Vec<String>,
    /// Paths that anybody may also stage and commit, such as a plan's own file.
    #[serde(default)]
    pub free: Vec<String>,
    pub hash_all: bool,
    /// Roles cannot write to git, so `validate` commits for a writer, and a witness may be a receipt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
    pub supervisor: Option<Name>,
    /// Sessions that worked in the delegations that this one continues.
    pub spent_sessions: BTreeSet<Name>,
    /// What their last writer left uncommitted, which is the first writer's to finish.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unfinished: BTreeSet<RepoPath>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Setup {
    Team(Box<Team>),
    Plan(Box<Run>),
    Crew(Box<Crew>),
}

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

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    HandoffReady,
    Blocked,
    Abandoned,
}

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

/// The fold of a delegation's events, and the content of its `state.json`.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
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
    pub policy: Policy,
    pub setup: Setup,
    /// HEAD when the delegation began.
    pub first_head: Oid,
    /// The worktree as the last turn or ruling left it. Any change from this needs an author.
    pub baseline: Snapshot,
    pub seats: Vec<Seat>,
    pub skipped: Vec<(Role, String)>,
    /// The turns before `turns`.
    pub settled: Vec<Settled>,
    pub turns: Vec<Turn>,
    /// No turn is ever settled. For a look at the past, never for a state that is stored.
    #[serde(skip)]
    pub keeps_every_turn: bool,
    pub witnesses: Vec<Witness>,
    pub blocks: Vec<Block>,
    pub violations: Vec<Violation>,
    pub redeliveries: Vec<Redelivery>,
    pub accepted_credentials: BTreeSet<Digest>,
    /// The delegation whose lease on the story was published first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contested: Option<DelegationId>,
    pub ending: Option<Ending>,
}

impl Delegation {
    /// Raise it with any change to these fields or to `apply`. A state of another version is rebuilt from the events.
    pub const VERSION: u32 = 1;

    pub fn protocol(&self) -> &dyn Protocol {
        match &self.setup {
            Setup::Team(team) => &**team,
            Setup::Plan(run) => &**run,
            Setup::Crew(crew) => &**crew,
        }
    }

    pub fn team(&self) -> Option<&Team> {
        match &self.setup {
            Setup::Team(team) => Some(team),
            _ => None,
        }
    }

    pub fn plan(&self) -> Option<&Run> {
        match &self.setup {
            Setup::Plan(run) => Some(run),
            _ => None,
        }
    }

    pub fn crew(&self) -> Option<&Crew> {
        match &self.setup {
            Setup::Crew(crew) => Some(crew),
            _ => None,
        }
    }

    pub fn position(&self) -> Option<Position> {
        self.plan().map(|run| run.position(self))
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

    /// For a crew's member, the role that it was spawned as.
    pub fn role_name(&self, turn: &Turn) -> String {
        let member = self.crew().and_then(|crew| crew.member_of(turn));
        member.map_or_else(|| turn.id.role.to_string(), |member| member.post.role.to_string())
    }

    pub fn turn_count(&self) -> u32 {
        (self.settled.len() + self.turns.len()) as u32
    }

    /// Every turn, settled or not, with its number.
    pub fn all_turns(&self) -> impl Iterator<Item = (u32, Settled)> {
        (1..).zip(self.settled.iter().cloned().chain(self.turns.iter().map(Settled::from)))
    }

    pub fn has_ticket(&self, ticket: &Ticket) -> bool {
        (1..=self.turn_count()).rev().any(|number| self.id.ticket(number) == *ticket)
    }

    pub fn report_path(&self, turn: TurnRef) -> String {
        self.protocol().report_path(turn)
    }

    /// The folder in the frame for a turn's own files.
    pub fn folder(&self, turn: TurnRef) -> String {
        let report = self.report_path(turn);
        report.rsplit_once('/').map_or("", |(folder, _)| folder).into()
    }

    pub fn ticket(&self, turn: TurnRef) -> Ticket {
        self.id.ticket(turn.number)
    }

    pub fn turn_with(&self, ticket: &Ticket) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| self.ticket(turn.id) == *ticket)
    }

    pub fn open_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(|turn| turn.is_open())
    }

    /// An open turn during which nobody may commit in the worktree. A crew's supervisor always may.
    pub fn read_only_turn(&self) -> Option<&Turn> {
        self.open_turns().find(|turn| !turn.id.writes() && turn.intent.member.is_none())
    }

    /// The verdict on the whole change that counts now, and how it covers the code.
    pub fn review(&self) -> Option<(&Publication, Coverage)> {
        let mut since_last_write =
            self.turns.iter().rev().take_while(|turn| !turn.id.writes() || turn.standing().is_none());
        since_last_write.find_map(|turn| match &turn.phase {
            Phase::Published { publication, coverage: Some(coverage) }
                if publication.verdict.is_some()
                    && publication.review.as_ref().is_some_and(|review| review.of.is_none()) =>
            {
                Some((&**publication, *coverage))
            }
            _ => None,
        })
    }

    pub fn latest_turn(&self, role: Role) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| turn.id.role == role)
    }

    /// The report of `role` that counts now.
    pub fn standing(&self, role: Role) -> Option<&Publication> {
        self.latest_turn(role)?.standing()
    }

    pub fn seat(&self, role: Role) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.role == role)
    }

    pub fn why_skipped(&self, role: Role) -> Option<&str> {
        self.skipped.iter().find(|(skipped, _)| *skipped == role).map(|(_, reason)| reason.as_str())
    }

    /// The block to deal with first.
    pub fn block(&self) -> Option<&Block> {
        self.blocks.iter().find(|block| block.cause.violation.is_some()).or(self.blocks.last())
    }

    /// The block that only a ruling can clear, if there is one.
    pub fn block_needing_ruling(&self) -> Option<&Block> {
        let needs_ruling =
            [Token::RoleWriteViolation, Token::HostSpawnFailed, Token::ChildLost, Token::DispatchAmbiguous];
        self.block().filter(|block| needs_ruling.contains(&block.cause.reason))
    }

    /// The pinned checks that no witnessed run has passed on `tree`.
    pub fn unmet_checks(&self, tree: Oid) -> impl Iterator<Item = &String> {
        self.policy.checks.iter().filter(move |check| !Witness::meets(&self.witnesses, check, tree))
    }

    /// A command that acts on this delegation, from whichever worktree it is run.
    pub fn command(&self, action: Action) -> CommandLine {
        CommandLine::new(action).flag("--delegation", &self.id)
    }
}
