//! This machine's presets, which say what model each role should get.

use std::path::PathBuf;

use crate::{
    base::{Digest, Error, Name, Result, Token, text},
    input::{invalid, read_data},
    os,
    parse::{
        data,
        models::{Preset, Presets},
    },
};

pub const STARTER_PRESETS: &str = include_str!("../../hooks/presets.yaml");

/// One preset, and the file that it is from.
pub struct LocalPreset {
    pub preset: Preset,
    pub digest: Digest,
    path: PathBuf,
}

/// Presets stay on the machine, so that no model id enters the project's files.
pub fn presets_file() -> PathBuf {
    let home = std::env::home_dir().unwrap_or_default();
    let ours = os::config_folder().unwrap_or_default().join("git-delta/presets.yaml");
    let rolls = os::path_variable("ROLL_HOME").unwrap_or(home.join(".roll")).join("delta-team/presets.yaml");
    os::path_variable("GIT_DELTA_PRESETS").unwrap_or(if !ours.exists() && rolls.exists() { rolls } else { ours })
}

impl LocalPreset {
    pub fn load(id: &Name) -> Result<Self> {
        let path = presets_file();
        let is_named = std::env::var_os("GIT_DELTA_PRESETS").is_some_and(|name| !name.is_empty());
        if !is_named
            && path.symlink_metadata().is_err()
            && let Some(starter) = Self::starter(id)
        {
            return Ok(starter);
        }
        let (Presets { presets, .. }, bytes) = read_data(&path, Token::InvalidPreset)?;
        let fault = match presets.iter().filter(|preset| preset.id == *id).collect::<Vec<_>>()[..] {
            [preset] if preset.roles.is_empty() && preset.tiers.is_empty() => {
                format!("the preset {id} has neither `roles` nor `tiers`")
            }
            [preset] => return Ok(Self { preset: preset.clone(), digest: Digest::of(bytes), path }),
            [] if let Some(starter) = Self::starter(id) => return Ok(starter),
            [] => format!("there is no preset {id}; the file has: {}", text::list(presets.iter().map(|it| &it.id))),
            _ => format!("two presets have the id {id}"),
        };
        Err(invalid(Token::InvalidPreset, format!("{}: {fault}", path.display())))
    }

    /// A file may be older than a host, and a user of the plugin may have none.
    fn starter(id: &Name) -> Option<Self> {
        let Presets { presets, .. } = data::parse(STARTER_PRESETS.as_bytes()).ok()?;
        let preset = presets.into_iter().find(|preset| preset.id == *id)?;
        Some(Self { preset, digest: Digest::of(STARTER_PRESETS), path: "the starter presets".into() })
    }

    pub fn fault(&self, what: String) -> Error {
        invalid(Token::InvalidPreset, format!("{}: the preset {} {what}", self.path.display(), self.preset.id))
    }
}
