//! Where things stand in the ledger's tree.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    base::{ArtifactPath, DelegationId},
    kernel::{Binding, Delegation},
    parse::MAX_ARTIFACT_BYTES,
};

pub const LEDGER_REF: &str = "refs/delta/ledger";
pub const NOTES_REF: &str = "refs/notes/delta";
pub const LOCAL_REFS: &str = "refs/delta/local/";

pub const FORMAT_FILE: &str = "format";
pub const FORMAT: u32 = 1;
pub const STATE: &str = "state.json";
pub const PROGRESS: &str = "progress.md";
pub const FINGERPRINT: &str = "fingerprint.json";
pub const EVENTS: &str = "events";
const EVENTS_PER_FILE: u64 = 256;

/// Where one delegation stands.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Place {
    pub story_key: String,
    pub id: DelegationId,
}

/// The folder of all delegations of a story. Its key ends in twelve hex digits, and two of them fan out.
pub fn story_folder(key: &str) -> String {
    let hash = key.rsplit('-').next().unwrap_or_default();
    format!("stories/{}/{key}", hash.get(..2).unwrap_or_default())
}

impl Place {
    pub fn of(delegation: &Delegation) -> Self {
        Self { story_key: delegation.story.key(), id: delegation.id.clone() }
    }

    /// None unless both are spelled as the ledger spells them.
    pub fn named(story_key: &str, id: &str) -> Option<Self> {
        let id = id.parse::<DelegationId>().ok().filter(|parsed| parsed.as_ref() == id && is_plain(story_key))?;
        Some(Self { story_key: story_key.into(), id })
    }

    pub fn folder(&self) -> String {
        format!("{}/{}", story_folder(&self.story_key), self.id)
    }

    pub fn file(&self, name: impl AsRef<str>) -> String {
        format!("{}/{}", self.folder(), name.as_ref())
    }

    /// Git looks for a delta among files whose names end alike, so the id leads it to this file's other versions.
    pub fn events_file(&self, seq: u64) -> String {
        format!("{EVENTS}/{:06}-{}.jsonl", (seq - 1) / EVENTS_PER_FILE, self.id)
    }

    pub fn lease(&self) -> String {
        format!("leases/{}/{}", self.story_key, self.id)
    }
}

/// The content of an open delegation's lease.
pub fn lease(state: &Delegation) -> Vec<u8> {
    let Binding { clone_id, worktree_id, .. } = &state.binding;
    json_line(
        &json!({"storyId": state.story, "cloneId": clone_id, "worktreeId": worktree_id, "since": state.started_at}),
    )
}

pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("events and states have string keys and no floats");
    line.push(b'\n');
    line
}

/// The `version` of a stored JSON file, whatever else it holds.
pub fn version_of(json: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    serde_json::from_slice::<Versioned>(json).ok().map(|file| file.version)
}

/// Whether a file or folder may have this name.
pub fn is_plain(name: &str) -> bool {
    name.len() <= 200 && !name.contains('/') && name.parse::<ArtifactPath>().is_ok()
}

/// How large a delegation's file may be. Only a fingerprint grows with the code.
pub fn size_limit(file: &str) -> u64 {
    let name = file.rsplit('/').next().unwrap_or_default();
    if name == FINGERPRINT || name.starts_with("violation-") { 4 * MAX_ARTIFACT_BYTES } else { MAX_ARTIFACT_BYTES }
}
