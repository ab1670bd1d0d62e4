//! The fields of a hook's input that matter. The rest is skipped as it streams by, so a file's content is
//! never held, and neither is an e-mail address or a transcript's path.

use std::{
    fmt,
    io::{self, BufRead},
};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

use crate::setup::host::Host;

/// Each field is any JSON, so that a host that changes the type of one does not void the others.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Value,
    pub session_id: Value,
    pub model: Value,
    pub tool_name: Value,
    #[serde(deserialize_with = "if_an_object")]
    pub tool_input: ToolInput,
    pub agent_id: Value,
    pub agent_type: Value,
    pub last_assistant_message: Value,
    pub stop_hook_active: Value,
    cwd: Value,

    // Codex
    turn_id: Value,
    permission_mode: Value,
    prompt_id: Value,

    // Gemini CLI
    pub timestamp: Value,
    pub tool_response: Value,

    // Cursor
    cursor_version: Value,
    workspace_roots: Value,
    pub subagent_id: Value,
    pub subagent_type: Value,
    pub subagent_model: Value,
    pub task: Value,
    pub summary: Value,
    pub status: Value,
    pub loop_count: Value,
}

/// The arguments of the tool call that the event is about.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct ToolInput {
    pub file_path: Value,
    pub notebook_path: Value,
    pub command: Value,
    pub ticket: Value,
    pub prompt: Value,
    pub agent_type: Value,
    pub fork_turns: Value,
}

/// Some tools take a text or a list, which tells us nothing.
fn if_an_object<'de, D: Deserializer<'de>>(input: D) -> Result<ToolInput, D::Error> {
    struct Lenient;

    macro_rules! ignore {
        ($($visit:ident($($type:ty)?)),*) => {
            $(fn $visit<E>(self $(, _: $type)?) -> Result<ToolInput, E> { Ok(ToolInput::default()) })*
        };
    }

    impl<'de> Visitor<'de> for Lenient {
        type Value = ToolInput;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("any JSON")
        }

        fn visit_map<M: MapAccess<'de>>(self, fields: M) -> Result<ToolInput, M::Error> {
            ToolInput::deserialize(MapAccessDeserializer::new(fields))
        }

        fn visit_seq<S: SeqAccess<'de>>(self, items: S) -> Result<ToolInput, S::Error> {
            IgnoredAny.visit_seq(items).map(|_| ToolInput::default())
        }

        ignore!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
    }

    input.deserialize_any(Lenient)
}

impl Payload {
    pub fn read(mut input: impl BufRead) -> io::Result<Self> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        if input.fill_buf()?.starts_with(BOM) {
            input.consume(BOM.len());
        }
        let payload = serde_json::from_reader(io::BufReader::new(&mut input));
        // A host that cannot finish writing takes the hook for failed.
        io::copy(&mut input, &mut io::sink())?;
        Ok(payload?)
    }

    /// Cursor also runs Claude Code's hooks, and hosts set each other's variables, so only the payload tells.
    pub fn host(&self) -> Host {
        // Codex's SessionStart has no turn, but it has a permission mode, which Claude Code's lacks.
        let is_codex_start =
            self.hook_event_name == "SessionStart" && !self.permission_mode.is_null() && self.prompt_id.is_null();
        if !self.cursor_version.is_null() {
            Host::Cursor
        } else if !self.turn_id.is_null() || is_codex_start {
            Host::Codex
        } else if !self.timestamp.is_null() && self.agent_id.is_null() {
            Host::Gemini
        } else {
            Host::Claude
        }
    }

    pub fn folder(&self) -> Option<&str> {
        self.cwd.as_str().filter(|folder| !folder.is_empty()).or(self.workspace_roots[0].as_str())
    }
}
