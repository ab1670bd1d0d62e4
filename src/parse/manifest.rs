//! A turn's manifest, in Roll's version 2 format: written by the tool, or by hand.
//!
//! Identity tokens are optional here, so that a missing one is reported as a fault of the
//! attestation and not of the file.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Access, Digest, Role};

pub const FILE_NAME: &str = "evaluation-manifest.json";
pub const SCHEMA_VERSION: u32 = 2;
pub const ATTESTATION_SCHEMA: &str = "roll-delta-host-attestation/v1";
pub const HOST_NATIVE: &str = "host-native";

/// Who took a turn, and the files that went in and came out.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub schema_version: u32,
    pub delegation_id: String,
    pub story_id: String,
    pub role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quality_profile: Option<String>,
    pub execution_identity: Option<ExecutionIdentity>,
    pub session_id: Option<String>,
    pub host_attestation: Option<HostAttestation>,
    pub worktree_access: WorktreeAccess,
    pub inputs: Vec<Item>,
    pub outputs: Vec<Item>,
    pub created_at: Value,
}

/// Which host, agent and model took the turn.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionIdentity {
    pub kind: Option<String>,
    pub host_id: Option<String>,
    pub role_instance_id: Option<String>,
    pub model_id: Option<String>,
}

/// The host's own statement of the same.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HostAttestation {
    pub schema: Option<String>,
    pub host_id: Option<String>,
    pub role: Option<String>,
    pub role_instance_id: Option<String>,
    pub model_id: Option<String>,
    pub session_id: Option<String>,
    pub asserted_at: Value,
}

/// Whether the turn may write.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WorktreeAccess {
    BuilderWrite,
    ReadOnly,
}

impl From<Access> for WorktreeAccess {
    fn from(access: Access) -> Self {
        match access {
            Access::Write => Self::BuilderWrite,
            Access::ReadOnly => Self::ReadOnly,
        }
    }
}

/// A file that a manifest lists.
#[derive(Serialize, Deserialize)]
pub struct Item {
    /// Relative to the frame, or absolute inside it.
    pub path: String,
    pub sha256: Digest,
    pub kind: Kind,
}

/// What a listed file is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Contract,
    Evidence,
    Report,
    Log,
    Screenshot,
    Diff,
}
