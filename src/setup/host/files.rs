//! The files that set a host up, and what installing or removing each would change.

use std::{fs, io, path::Path};

use strum::VariantArray;

use super::{Agent, Host, table::Template};
use crate::{
    base::{Digest, Error, Result, Token},
    input,
    os::RealPath,
    parse::{Fault, MAX_REPORT_BYTES, settings::Entries},
};

pub(super) const SKILL: &str = include_str!("../../../hooks/skill.md");
const STAMP: &str = "Written by `git delta init`, which leaves it alone once it is edited.";

/// A file that `init` puts in the project, or adds entries to.
pub struct ProjectFile {
    /// Relative to the worktree's root.
    pub path: String,
    content: Content,
}

/// What we put in a file.
enum Content {
    /// The file is ours.
    Whole(String),
    /// The file is the user's, and these go into it.
    Shared(Entries),
}

/// What installing or removing does to a file.
pub enum Edit {
    None,
    Write(String),
    Delete,
    /// The user has edited a file of ours, so it is theirs now.
    Keep,
}

impl Host {
    pub fn files(self) -> Vec<ProjectFile> {
        let layout = self.layout();
        let skill = ProjectFile::whole(format!("{}/delta-team/SKILL.md", layout.skills), SKILL);
        let agents = Agent::VARIANTS.iter().map(|agent| ProjectFile::whole(agent.path(self), &agent.definition(self)));
        [layout.hooks].into_iter().chain(layout.server).map(ProjectFile::from).chain([skill]).chain(agents).collect()
    }

    pub fn has_hooks_in(self, root: &Path) -> bool {
        let template = self.layout().hooks;
        fs::read_to_string(root.join(template.0)).is_ok_and(|text| match ProjectFile::from(template).content {
            Content::Shared(entries) => entries.are_in(&text),
            Content::Whole(_) => true,
        })
    }

    pub fn has_agents_in(self, root: &Path) -> bool {
        root.join(Agent::Builder.path(self)).is_file()
    }

    /// Wholly or in part.
    pub fn is_set_up_in(self, root: &Path) -> bool {
        self.has_agents_in(root) || self.has_hooks_in(root)
    }
}

fn is_unedited(text: &str) -> bool {
    let parts = text.trim_end().rsplit_once('\n');
    parts.is_some_and(|(body, line)| line.contains(STAMP) && line.contains(&Digest::of(body).prefix(12)))
}

impl From<Template> for ProjectFile {
    fn from(Template(path, text): Template) -> Self {
        let entries = match path.rsplit('.').next() {
            Some("json") => Entries::Json(text),
            Some("toml") => Entries::Toml(text),
            _ => return Self::whole(path.into(), text),
        };
        Self { path: path.into(), content: Content::Shared(entries) }
    }
}

impl ProjectFile {
    /// The last line's digest tells a file that an earlier release wrote from one that the user has edited.
    pub fn whole(path: String, body: &str) -> Self {
        let stamp = format!("{STAMP} {}", Digest::of(body).prefix(12));
        let line = match path.rsplit('.').next() {
            Some("md") => format!("<!-- {stamp} -->"),
            Some("ts") => format!("// {stamp}"),
            _ => format!("# {stamp}"),
        };
        Self { path, content: Content::Whole(format!("{body}\n{line}\n")) }
    }

    pub fn installation(&self, root: &Path) -> Result<Edit> {
        let present = self.read(root)?;
        Ok(match (&self.content, present) {
            (Content::Whole(ours), None) => Edit::Write(ours.clone()),
            (Content::Whole(ours), Some(text)) => match text.replace("\r\n", "\n") {
                text if text == *ours => Edit::None,
                text if is_unedited(&text) => Edit::Write(ours.clone()),
                _ => Edit::Keep,
            },
            (Content::Shared(entries), text) => {
                let text = text.unwrap_or_default();
                let merged = entries.add_to(&text).map_err(|fault| self.unusable(fault))?;
                if merged == text { Edit::None } else { Edit::Write(merged) }
            }
        })
    }

    pub fn removal(&self, root: &Path) -> Result<Edit> {
        let Some(text) = self.read(root)? else { return Ok(Edit::None) };
        Ok(match &self.content {
            Content::Whole(_) if is_unedited(&text.replace("\r\n", "\n")) => Edit::Delete,
            Content::Whole(_) => Edit::Keep,
            Content::Shared(entries) if !entries.are_in(&text) => Edit::None,
            Content::Shared(entries) => match entries.remove_from(&text).map_err(|fault| self.unusable(fault))? {
                rest if rest.is_empty() => Edit::Delete,
                rest => Edit::Write(rest),
            },
        })
    }

    pub fn read(&self, root: &Path) -> Result<Option<String>> {
        let file = root.join(&self.path);
        let real = file.real_path().unwrap_or_else(|_| input::located(&file));
        // A cloned project must not be able to aim us at the user's own settings.
        if !real.starts_with(root) || real.is_symlink() {
            return Err(self.unusable(Fault::new("a symlink leads it out of the worktree, or nowhere")));
        }
        if real.metadata().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
            return Ok(None);
        }
        let text = String::from_utf8(input::read(&real, MAX_REPORT_BYTES, Token::InputUnreadable)?).ok();
        let text = text.filter(|text| !text.contains('\0'));
        text.map(Some).ok_or_else(|| self.unusable(Fault::new("it is not UTF-8, which is all that the host reads")))
    }

    fn unusable(&self, fault: Fault) -> Error {
        Error::new(Token::InputUnreadable, fault.in_file(&self.path))
            .hint("Mend that file, then repeat the command. Nothing was changed.")
    }
}
