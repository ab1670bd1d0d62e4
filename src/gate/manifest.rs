//! Holding a hand-written manifest against the record and the files, and writing one where there is none.

use std::path::{Component, Path};

use super::submission::Submission;
use crate::{
    base::{DelegationId, Digest, Name, Result, Role, StoryId, Timestamp},
    kernel::{Claim, Delegation, Identity, Input, ManifestLabels, TurnRef},
    ledger::{Found, Frame},
    os::RealPath,
    parse::{
        MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, data,
        manifest::{
            ATTESTATION_SCHEMA, ExecutionIdentity, FILE_NAME, HOST_NATIVE, HostAttestation, Item, Kind, Manifest,
            SCHEMA_VERSION, WorktreeAccess,
        },
    },
};

/// Where in the frame a turn's manifest goes.
pub fn path(delegation: &Delegation, turn: TurnRef) -> String {
    format!("{}/{FILE_NAME}", delegation.folder(turn))
}

/// What the manifest says about the child, or the tokens that it lacks.
pub fn claims(manifest: &Manifest, delegation: &Delegation, role: Role) -> Result<[Claim; 2], Vec<String>> {
    let (no_identity, no_attestation) = (ExecutionIdentity::default(), HostAttestation::default());
    let identity = manifest.execution_identity.as_ref().unwrap_or(&no_identity);
    let attestation = manifest.host_attestation.as_ref().unwrap_or(&no_attestation);
    let mut faults = Vec::new();
    for (key, found, wanted) in [
        ("executionIdentity.kind", &identity.kind, HOST_NATIVE),
        ("hostAttestation.schema", &attestation.schema, ATTESTATION_SCHEMA),
        ("hostAttestation.role", &attestation.role, &role.to_string()),
    ] {
        if found.as_deref() != Some(wanted) {
            faults.push(format!("`{key}` should be {wanted}"));
        }
    }
    if data::timestamp(&attestation.asserted_at).is_none() {
        faults.push("`hostAttestation.assertedAt` is not a time".into());
    }

    let needs_model = delegation.resolved_role(role).is_some_and(|resolved| resolved.model_id.is_some());
    let mut token = |key: &str, value: &Option<String>| {
        let is_optional = key.ends_with("modelId") && !needs_model;
        let name = value.as_deref().map_or(Err("it is missing".into()), str::parse::<Name>);
        if let Err(why) = &name
            && (!is_optional || value.is_some())
        {
            faults.push(format!("`{key}`: {why}"));
        }
        name.ok()
    };
    let claims = [
        Claim {
            source: "the manifest",
            session: token("sessionId", &manifest.session_id),
            instance: token("executionIdentity.roleInstanceId", &identity.role_instance_id),
            host: token("executionIdentity.hostId", &identity.host_id),
            model: token("executionIdentity.modelId", &identity.model_id),
            tier: None,
        },
        Claim {
            source: "the manifest's hostAttestation",
            session: token("hostAttestation.sessionId", &attestation.session_id),
            instance: token("hostAttestation.roleInstanceId", &attestation.role_instance_id),
            host: token("hostAttestation.hostId", &attestation.host_id),
            model: token("hostAttestation.modelId", &attestation.model_id),
            tier: None,
        },
    ];
    if faults.is_empty() { Ok(claims) } else { Err(faults) }
}

/// Everything in a hand-written manifest, apart from identity, that is not so.
pub fn check(submission: &Submission, frame: &Frame, delegation: &Delegation, turn: TurnRef) -> Result<Vec<String>> {
    let Some((manifest, _)) = &submission.manifest else { return Ok(Vec::new()) };
    let mut faults = wrong_fields(manifest, delegation, turn);
    let own_folder = format!("{}/", delegation.folder(turn));
    for (key, items) in [("inputs", &manifest.inputs), ("outputs", &manifest.outputs)] {
        if items.len() > MAX_ARTIFACTS {
            faults.push(format!("`{key}` may list at most {MAX_ARTIFACTS} files"));
        }
        for (at, item) in items.iter().enumerate().take(MAX_ARTIFACTS) {
            let fault = match inside(frame, &item.path) {
                _ if key == "inputs" && item.kind == Kind::Log => {
                    "is a log, and roles hand on artifacts, never a chat".into()
                }
                None => "lies outside the frame".into(),
                Some(file) if key == "outputs" && !file.starts_with(&own_folder) => {
                    format!("lies outside {own_folder}")
                }
                Some(file) => {
                    let found = if file == submission.report_path {
                        Found::File(submission.report.clone())
                    } else {
                        frame.read(&file, MAX_ARTIFACT_BYTES)?
                    };
                    match found {
                        Found::File(bytes) if Digest::of(&bytes) == item.sha256 => continue,
                        Found::File(bytes) => format!("has the digest {}, not the declared one", Digest::of(bytes)),
                        Found::Nothing => "does not exist".into(),
                        Found::Unfit(why) => format!("is unfit: {why}"),
                    }
                }
            };
            faults.push(format!("`{key}[{at}]` ({}) {fault}", item.path));
        }
    }
    let file = frame.path(path(delegation, turn));
    Ok(faults.into_iter().map(|fault| format!("{}: {fault}", file.display())).collect())
}

fn wrong_fields(manifest: &Manifest, delegation: &Delegation, turn: TurnRef) -> Vec<String> {
    let Delegation { id, story, .. } = delegation;
    let mut faults = Vec::new();
    let mut expect = |key: &str, holds: bool, wanted: &dyn std::fmt::Display| {
        if !holds {
            faults.push(format!("`{key}` should be {wanted}"));
        }
    };
    expect("schemaVersion", manifest.schema_version == SCHEMA_VERSION, &SCHEMA_VERSION);
    expect("delegationId", manifest.delegation_id.parse::<DelegationId>().as_ref() == Ok(id), id);
    expect("storyId", manifest.story_id.parse::<StoryId>().is_ok_and(|given| given.key() == story.key()), story);
    expect("role", manifest.role == turn.role, &turn.role);
    expect("worktreeAccess", manifest.worktree_access == turn.access.into(), &WorktreeAccess::from(turn.access));
    expect("createdAt", data::timestamp(&manifest.created_at).is_some(), &"a time");
    let labels = delegation.protocol.conventions().manifest;
    for (key, found, wanted) in [
        ("trigger", &manifest.trigger, labels.trigger),
        ("topology", &manifest.topology, labels.topology),
        ("qualityProfile", &manifest.quality_profile, labels.quality_profile),
    ] {
        expect(key, wanted.is_none() || *found == wanted, &wanted.clone().unwrap_or_default());
    }

    faults
}

/// `path` relative to the frame, if it stays inside.
fn inside(frame: &Frame, path: &str) -> Option<String> {
    let path = path.replace('\\', "/");
    let (path, dir) = (Path::new(&path), frame.dir());
    // The frame may have been named through a symlink above it, such as /tmp on macOS.
    let frame_as_named = || path.ancestors().filter(|above| above.real_path().is_ok_and(|above| above == dir)).last();
    let relative = if path.is_absolute() { path.strip_prefix(frame_as_named()?).ok()? } else { path };
    let parts = relative.components().filter(|part| *part != Component::CurDir).map(|part| match part {
        Component::Normal(name) => name.to_str().filter(|name| !name.contains('\0') && name.len() < 256),
        _ => None,
    });
    Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
}

pub fn write(
    submission: &Submission,
    delegation: &Delegation,
    turn: TurnRef,
    identity: &Identity,
    inputs: &[Input],
    at: Timestamp,
) -> Vec<u8> {
    let item = |path: &str, sha256| {
        let kind = match path.rsplit(['/', '-', '.']).nth(1) {
            _ if path.starts_with("inputs/") && !path.contains("report") => Kind::Contract,
            Some("contract") => Kind::Contract,
            Some("report") => Kind::Report,
            _ => Kind::Evidence,
        };
        Item { path: path.into(), sha256, kind }
    };
    let (host_id, model_id) =
        (identity.host_id.as_ref().map(Name::to_string), identity.model_id.as_ref().map(Name::to_string));
    let (session_id, role_instance_id) =
        (Some(identity.session_id.to_string()), Some(identity.role_instance_id.clone()));
    let report = item(&submission.report_path, Digest::of(&submission.report));
    let attachments = submission.attachments.iter().map(|(path, sha256)| item(path, *sha256));
    let ManifestLabels { trigger, topology, quality_profile } = delegation.protocol.conventions().manifest;
    let manifest = Manifest {
        schema_version: SCHEMA_VERSION,
        delegation_id: delegation.id.to_string(),
        story_id: delegation.story.to_string(),
        role: turn.role,
        trigger,
        topology,
        quality_profile,
        execution_identity: Some(ExecutionIdentity {
            kind: Some(HOST_NATIVE.into()),
            host_id: host_id.clone(),
            role_instance_id: role_instance_id.clone(),
            model_id: model_id.clone(),
        }),
        session_id: session_id.clone(),
        host_attestation: Some(HostAttestation {
            schema: Some(ATTESTATION_SCHEMA.into()),
            host_id,
            role: Some(turn.role.to_string()),
            role_instance_id,
            model_id,
            session_id,
            asserted_at: at.to_string().into(),
        }),
        worktree_access: turn.access.into(),
        inputs: inputs.iter().map(|input| item(&input.frame_path, input.artifact.sha256)).collect(),
        outputs: [report].into_iter().chain(attachments).collect(),
        created_at: at.to_string().into(),
    };
    data::pretty(&manifest)
}
