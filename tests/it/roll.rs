//! Roll's command lines and hand-written files, with no `dispatch` and no `attest`.

use serde_json::{Value, json};

use crate::{
    resolution::PRESETS,
    support::{EVIDENCE, Repo, Run, evaluation},
};

const ROLES: [(&str, &str, &str); 4] = [
    ("designer", "big", "design-contract.md"),
    ("builder", "mid", "execute-evidence.md"),
    ("peer", "small", "peer-report.md"),
    ("evaluator", "other", "eval-report.md"),
];

struct Delivery {
    repo: Repo,
    id: String,
    frame: Repo,
}

impl Delivery {
    fn prepare() -> Self {
        let repo = Repo::new();
        repo.write("../.roll/delta-team/presets.yaml", PRESETS);
        let seat = |(role, model, _)| json!({"role": role, "roleInstanceId": format!("ri-{role}"), "hostId": "my-host", "modelId": model, "source": "preset-preference", "reasons": []});
        let resolution = json!({
            "schema": "roll-delta-resolution/v1", "delegationId": "placeholder", "storyId": "US-7", "trigger": "host-guided",
            "topology": "delta-team", "qualityProfile": "designed", "presetId": "laptop",
            "presetSha256": repo.sh("sha256sum ../.roll/delta-team/presets.yaml")[..64],
            "inventoryObservedAt": "2026-07-22T10:00:00Z", "inventorySha256": "0".repeat(64), "roles": ROLES.map(seat), "mine": "kept",
        });
        repo.write("../resolution.json", resolution.to_string());
        let started = repo.ok("prepare US-7 --trigger host-guided --topology delta-team --profile designed --preset \
                               laptop --resolution ../resolution.json");
        let id = started.text("delegationId").to_owned();
        let stored: Value = serde_json::from_str(&repo.read(started.at("/artifacts/resolutionPath"))).unwrap();
        assert_eq!(
            (&started["runId"], &stored["delegationId"], &stored["mine"]),
            (&json!(format!("delta-{id}")), &json!(id), &json!("kept"))
        );
        Self { frame: repo.at(started.at("/artifacts/frameDir")), repo, id }
    }

    fn item(&self, path: &str, kind: &str) -> Value {
        json!({"path": path, "kind": kind, "sha256": self.frame.sh(&format!("sha256sum '{path}'"))[..64]})
    }

    /// Writes the role's files, and returns its manifest.
    fn work(&self, stage: usize) -> Value {
        let (role, model, report) = ROLES[stage];
        let (report, picture) = (format!("role-artifacts/{role}/{report}"), format!("role-artifacts/{role}/shot.png"));
        self.frame.write(&report, ["A design.", EVIDENCE, "A doubt.", &evaluation("merge")][stage]);
        self.frame.write(&picture, b"\x89PNG\r\n\0\xff");
        self.repo.sh(if role == "builder" { "echo work >> README.md && git commit -qam work" } else { "true" });
        let inputs: Vec<_> = ROLES[..stage]
            .iter()
            .map(|(role, _, file)| self.item(&format!("role-artifacts/{role}/{file}"), "contract"))
            .collect();
        let (instance, session) = (format!("ri-{role}"), format!("s-{role}"));
        json!({
            "schemaVersion": 2, "delegationId": self.id, "storyId": "US-7", "role": role, "trigger": "host-guided", "topology": "delta-team",
            "qualityProfile": "designed", "sessionId": session, "createdAt": "2026-07-22T10:00:00.000Z", "mine": "kept",
            "executionIdentity": {"kind": "host-native", "hostId": "my-host", "roleInstanceId": instance, "modelId": model},
            "hostAttestation": {"schema": "roll-delta-host-attestation/v1", "hostId": "my-host", "role": role, "roleInstanceId": instance,
                                "modelId": model, "sessionId": session, "assertedAt": "2026-07-22 12:00:00 +0200"},
            "worktreeAccess": if role == "builder" { "builder-write" } else { "read-only" },
            "inputs": inputs, "outputs": [self.item(&report, "report"), self.item(self.frame.dir.join(picture).to_str().unwrap(), "screenshot")],
        })
    }

    fn validate(&self, stage: usize, manifest: &Value) -> Run {
        let role = ROLES[stage].0;
        self.frame.write(format!("role-artifacts/{role}/evaluation-manifest.json"), manifest.to_string());
        self.repo.delta(&format!("validate --delegation {} --stage {role}", self.id))
    }

    fn pass(&self, stages: std::ops::Range<usize>) {
        for stage in stages {
            let passed = self.validate(stage, &self.work(stage)).ok();
            assert_eq!((passed.text("stage"), passed.text("verdict")), (ROLES[stage].0, "allow"));
        }
    }

    fn conclude(&self) -> Run {
        self.repo.delta(&format!("conclude --delegation {} --delivery-disposition owner_continue", self.id))
    }
}

#[test]
fn a_designed_delivery_with_a_peer_passes_and_prints_rolls_keys() {
    let delivery = Delivery::prepare();
    delivery.pass(0..4);
    assert_eq!(delivery.repo.ok("validate --stage evaluator")["repeated"], true);
    let ended = delivery.conclude().ok();
    assert_eq!(
        ["storyId", "outcome", "terminalBinding", "deliveryDisposition"].map(|key| ended.text(key)),
        ["US-7", "handoff_ready", "handoff_only", "owner_continue"]
    );

    let status = delivery.repo.ok(&format!("status --delegation {}", delivery.id));
    assert_eq!(
        ["visibleMode", "trigger", "topology", "qualityProfile"].map(|key| status.text(key)),
        ["delta-team", "host-guided", "delta-team", "designed"]
    );
    let peer = ["role", "status", "hostId", "modelId", "identityProvenance", "cost"]
        .map(|key| status.at(&format!("/roles/2/{key}")));
    assert_eq!(peer, ["peer", "artifact_published", "my-host", "small", "host-attested", "? (host_unobservable)"]);
    assert_eq!(delivery.repo.ok("status --story US-7").at("/delegations/0/status"), "handoff_ready");
    delivery.repo.ok("show turns/4-evaluator/evaluation-manifest.json").says("kept");
}

#[test]
fn the_same_flow_with_an_evaluator_that_edits_is_blocked() {
    let delivery = Delivery::prepare();
    delivery.pass(0..3);
    delivery.repo.write("src/lib.txt", "edited");
    assert_eq!(delivery.validate(3, &delivery.work(3)).fails(1, "role_write_violation").list("paths"), ["src/lib.txt"]);
    delivery.conclude().fails(1, "role_write_violation");

    delivery.repo.follow_next();
    let again = delivery.work(3);
    delivery.validate(3, &again).fails(1, "identity_collision");
    delivery.validate(3, &serde_json::from_str(&again.to_string().replace("s-evaluator", "s-fresh")).unwrap()).ok();
    delivery.conclude().ok();
}

#[test]
fn every_token_digest_and_path_of_a_manifest_is_checked() {
    let delivery = Delivery::prepare();
    delivery.pass(0..1);
    let good = delivery.work(1);
    let (attestation, artifact) = ("host_attestation_invalid", "artifact_invalid");
    for (pointer, value, token) in [
        ("/hostAttestation", Value::Null, attestation),
        ("/hostAttestation/sessionId", json!("another"), attestation),
        ("/hostAttestation/role", json!("evaluator"), attestation),
        ("/hostAttestation/hostId", json!(""), attestation),
        ("/hostAttestation/roleInstanceId", json!("ri-x"), attestation),
        ("/executionIdentity/modelId", json!("big"), attestation),
        ("/executionIdentity/modelId", Value::Null, attestation),
        ("/executionIdentity/roleInstanceId", json!("ri-designer"), "identity_collision"),
        ("/schemaVersion", json!(1), artifact),
        ("/delegationId", json!("0123456789abcdef"), artifact),
        ("/storyId", json!("US-8"), artifact),
        ("/qualityProfile", json!("verified"), artifact),
        ("/worktreeAccess", json!("read-only"), artifact),
        ("/inputs", json!("none"), artifact),
        ("/inputs/0/kind", json!("log"), artifact),
        ("/inputs/0/sha256", json!("0".repeat(64)), artifact),
        ("/outputs/1/sha256", json!("0".repeat(64)), artifact),
        ("/outputs/0", good["inputs"][0].clone(), artifact),
        ("/outputs/0", delivery.item("role-artifacts/builder/../../../../README.md", "evidence"), artifact),
        ("/inputs/0", delivery.item(delivery.repo.dir.join("README.md").to_str().unwrap(), "contract"), artifact),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        assert_eq!(delivery.validate(1, &bad).exits(1).json()["error"], token, "{pointer}");
    }
    delivery.frame.write("role-artifacts/designer/shot.png", "replaced");
    delivery.validate(1, &good).fails(1, artifact).says("shot.png");
    delivery.validate(1, &good).ok();
}
