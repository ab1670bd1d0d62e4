//! A report on its way through a protocol: what the protocol is shown, and what it makes of that.

use std::{collections::BTreeSet, path::PathBuf};

use serde_json::Value;

use super::{Fact, FindingChanges, Observation, Witness};
use crate::{
    base::{RepoPath, Token, Verdict},
    parse::{Citation, Fault},
};

/// A report, beside what git shows of the work behind it.
#[derive(Default)]
pub struct HandedIn<'a> {
    pub text: &'a str,
    pub schema: Option<&'a [u8]>,
    /// The root of the turn's checkout, and the report's own file.
    pub root: PathBuf,
    pub file: PathBuf,
    pub changed: ChangedPaths,
    /// The turn's witnessed runs that passed on its files as they are now.
    pub passed_runs: Vec<Witness>,
    /// For a reviewer: holds a finding's location against the reviewed tree.
    pub locate: Option<&'a dyn Fn(&mut Observation)>,
}

/// The paths that changed during a turn.
#[derive(Clone, Default)]
pub struct ChangedPaths {
    /// Those that are put down to the turn.
    pub own: BTreeSet<RepoPath>,
    /// Those that may as well be another writer's, or a merge's.
    pub maybe_own: BTreeSet<RepoPath>,
}

/// What a valid report says.
#[derive(Default, Debug)]
pub struct ParsedReport {
    pub verdict: Option<Verdict>,
    /// The commits that a writer names as its own.
    pub citations: Vec<Citation>,
    /// A writer says that it had to stop, so its work passes to the next attempt as it is.
    pub is_unfinished: bool,
    /// The protocol's own fields, which are stored with the publication.
    pub says: Option<Value>,
    /// What is recorded after the publication.
    pub facts: Vec<Fact>,
    /// What satisfied the schema.
    pub result: Option<Value>,
    pub findings: FindingChanges,
    /// A writer disputes all that it was asked to mend, so it owes no commit.
    pub disputes_all: bool,
    /// What a policy refuses, and is only warned of without one.
    pub policy_faults: Vec<Fault>,
}

/// Why a report does not pass.
#[derive(Debug)]
pub struct Rejection {
    pub reason: Token,
    pub faults: Vec<Fault>,
    /// Further keys for the refusal's JSON.
    pub keys: Value,
}

impl From<Vec<Fault>> for Rejection {
    fn from(faults: Vec<Fault>) -> Self {
        Self { reason: Token::ArtifactInvalid, faults, keys: Value::Null }
    }
}
