//! What a role handed in: its report, its other files, and perhaps a manifest of its own.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    base::{Digest, Result, Token},
    input,
    kernel::{Delegation, TurnRef},
    ledger::{Found, Frame},
    os::RealPath,
    parse::{self, Fault, MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, MAX_REPORT_BYTES, data, manifest::Manifest},
};

/// The files of one turn, as they were read once.
pub struct Submission {
    /// Its place in the frame, and the file that it was read from.
    pub report_path: String,
    pub report_file: PathBuf,
    pub report: Vec<u8>,
    pub manifest: Option<(Manifest, Vec<u8>)>,
    /// By path in the frame.
    pub attachments: BTreeMap<String, Digest>,
    /// What makes these files unfit, whatever they say.
    pub faults: Vec<String>,
}

impl Submission {
    /// A report that is a lone file.
    pub fn from_file(file: PathBuf, report_path: String, given: Option<&[u8]>) -> Result<Self> {
        let is_plain = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_REPORT_BYTES)
            && file.real_path().is_ok_and(|real| real == file);
        let mut faults = Vec::new();
        let report = match given {
            Some(bytes) => bytes.to_vec(),
            None if is_plain => input::read(&file, MAX_REPORT_BYTES, Token::IoFailed)?,
            None => {
                let unfit = Fault::new("a report must be a regular file of at most 1 MiB, not a symlink or behind one");
                faults.push(unfit.in_file(file.display()));
                Vec::new()
            }
        };
        Ok(Self { report_path, report_file: file, report, manifest: None, attachments: BTreeMap::new(), faults })
    }

    /// None while there is neither a report nor a manifest. `given` takes the place of the report's file.
    pub fn from_folder(
        frame: &Frame,
        delegation: &Delegation,
        turn: TurnRef,
        given: Option<&[u8]>,
    ) -> Result<Option<Self>> {
        let (report_path, manifest_path) = (delegation.report_path(turn), super::manifest::path(delegation, turn));
        let mut faults = Vec::new();
        let mut fault = |file: &str, fault: Fault| faults.push(fault.in_file(frame.path(file).display()));
        let report = match given {
            Some(bytes) => Found::File(bytes.into()),
            None => frame.read(&report_path, MAX_REPORT_BYTES)?,
        };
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
                Found::File(bytes) => _ = attachments.insert(file, Digest::of(bytes)),
                Found::Unfit(why) => fault(&file, Fault::new(why)),
                Found::Nothing => {}
            }
        }
        Ok(Some(Self { report_file: frame.path(&report_path), report_path, report, manifest, attachments, faults }))
    }

    /// Each evident credential that no ruling has accepted, with the fault to show for it.
    pub fn credentials(&self, frame: &Frame, delegation: &Delegation, turn: TurnRef) -> Vec<(Digest, String)> {
        let mut files = vec![(self.report_file.clone(), &self.report)];
        if let Some((_, bytes)) = &self.manifest {
            files.push((frame.path(super::manifest::path(delegation, turn)), bytes));
        }
        let mut found = Vec::new();
        for (file, bytes) in files {
            for finding in parse::credentials::find(&parse::decode(bytes)) {
                if !delegation.accepted_credentials.contains(&finding.digest) {
                    found.push((finding.digest, finding.fault().in_file(file.display())));
                }
            }
        }
        found
    }
}
