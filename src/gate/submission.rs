//! What a role handed in: its report, its other files, and perhaps a manifest of its own.

use std::collections::BTreeMap;

pub use super::manifest::{check as check_manifest, claims, write as write_manifest};
use crate::{
    base::{Digest, Result},
    formats::{self, Fault, MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, MAX_REPORT_BYTES, data, manifest, manifest::Manifest},
    ledger::{Found, Frame},
    protocol::{Delegation, TurnRef},
};

pub struct Submission {
    /// In the frame.
    pub report_path: String,
    pub report: Vec<u8>,
    pub manifest: Option<(Manifest, Vec<u8>)>,
    /// By path in the frame.
    pub attachments: BTreeMap<String, Digest>,
    /// What makes these files unfit, whatever they say.
    pub faults: Vec<String>,
}

pub fn manifest_path(delegation: &Delegation, turn: TurnRef) -> String {
    format!("{}/{}", delegation.folder(turn), manifest::FILE_NAME)
}

impl Submission {
    /// None while there is neither a report nor a manifest. `given` takes the place of the report's file.
    pub fn read(frame: &Frame, delegation: &Delegation, turn: TurnRef, given: Option<&[u8]>) -> Result<Option<Self>> {
        let (report_path, manifest_path) = (delegation.report_path(turn), manifest_path(delegation, turn));
        let mut faults = Vec::new();
        let mut fault = |file: &str, fault: Fault| faults.push(fault.in_file(frame.path(file).display()));
        let report =
            given.map_or_else(|| frame.read(&report_path, MAX_REPORT_BYTES), |bytes| Ok(Found::File(bytes.into())))?;
        let manifest = frame.read(&manifest_path, MAX_REPORT_BYTES)?;
        if matches!((&report, &manifest), (Found::Nothing, Found::Nothing)) {
            return Ok(None);
        }
        let report = match report {
            Found::File(bytes) => Ok(bytes),
            Found::Nothing => Err("the manifest is there, but this report is missing".into()),
            Found::Unfit(why) => Err(why),
        };
        let report = report.map_err(|why| fault(&report_path, Fault::new(why))).unwrap_or_default();
        let manifest = match manifest {
            Found::File(bytes) => data::parse(&bytes).map(|manifest| Some((manifest, bytes))),
            Found::Nothing => Ok(None),
            Found::Unfit(why) => Err(Fault::new(why)),
        };
        let manifest = manifest.map_err(|found| fault(&manifest_path, found)).unwrap_or_default();

        let folder = delegation.folder(turn);
        let mut others = frame.files_in(&folder, MAX_ARTIFACTS + 1);
        others.retain(|file| ![&report_path, &manifest_path].contains(&file));
        if others.len() >= MAX_ARTIFACTS {
            fault(&folder, Fault::new(format!("a turn may publish at most {MAX_ARTIFACTS} files")));
            others.clear();
        }
        let mut attachments = BTreeMap::new();
        for file in others {
            match frame.read(&file, MAX_ARTIFACT_BYTES)? {
                Found::File(bytes) => drop(attachments.insert(file, Digest::of(bytes))),
                Found::Unfit(why) => fault(&file, Fault::new(why)),
                Found::Nothing => {}
            }
        }
        Ok(Some(Self { report_path, report, manifest, attachments, faults }))
    }

    /// Each evident credential that no ruling has accepted, with the fault to show for it.
    pub fn credentials(&self, frame: &Frame, delegation: &Delegation, turn: TurnRef) -> Vec<(Digest, String)> {
        let manifest = self.manifest.as_ref().map(|(_, bytes)| (manifest_path(delegation, turn), bytes));
        let mut found = Vec::new();
        for (file, bytes) in [(self.report_path.clone(), &self.report)].into_iter().chain(manifest) {
            let findings = formats::credentials::find(&formats::decode(bytes));
            let unaccepted =
                findings.into_iter().filter(|finding| !delegation.accepted_credentials.contains(&finding.digest));
            found.extend(
                unaccepted.map(|finding| (finding.digest, finding.fault().in_file(frame.path(&file).display()))),
            );
        }
        found
    }
}
