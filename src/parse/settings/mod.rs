//! Adding our entries to a host's settings file, and taking them out again. The user's entries and
//! comments stay, and so does one of ours that they have tuned. A one-line list that we add to is unfolded.

mod json;
mod toml;

use super::Fault;

/// Both `git-delta-team` and `git delta-team` have it.
const OUR_NAME: &str = "delta-team";

/// Our entries, in the syntax of the file that they go into.
#[derive(Clone, Copy)]
pub enum Entries {
    Json(&'static str),
    Toml(&'static str),
}

impl Entries {
    pub fn add_to(self, text: &str) -> Result<String, Fault> {
        keeping_conventions(text, |text| match self {
            Self::Json(ours) => json::add(text, ours),
            Self::Toml(ours) => toml::add(text, ours),
        })
    }

    /// Empty if the file held nothing else.
    pub fn remove_from(self, text: &str) -> Result<String, Fault> {
        keeping_conventions(text, |text| match self {
            Self::Json(ours) => json::remove(text, ours),
            Self::Toml(ours) => toml::remove(text, ours),
        })
    }

    pub fn are_in(self, text: &str) -> bool {
        text.contains(OUR_NAME) && self.remove_from(text).map_or(true, |rest| rest != text)
    }
}

/// Edits `text` without its BOM and carriage returns, and puts those back.
fn keeping_conventions(text: &str, edit: impl FnOnce(&str) -> Result<String, Fault>) -> Result<String, Fault> {
    let body = text.trim_start_matches('\u{feff}');
    let plain = body.replace("\r\n", "\n");
    let edited = edit(&plain)?;
    if edited == plain {
        return Ok(text.into());
    }
    let bom = if edited.is_empty() { "" } else { &text[..text.len() - body.len()] };
    let newline = if plain == body { "\n" } else { "\r\n" };
    Ok([bom, &edited.replace('\n', newline)].concat())
}

fn taken(key: &str) -> Fault {
    Fault::new(format!("`{key}` is there already, and starts another program"))
}
