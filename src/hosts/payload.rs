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

/// Each field is any JSON, so that a host that changes the type of one does not void the others.
/// The aliases are Copilot CLI's names.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Value,
    pub session_id: Value,
    pub model: Value,
    #[serde(alias = "toolName")]
    pub tool_name: Value,
    #[serde(alias = "toolArgs", deserialize_with = "if_an_object")]
    pub tool_input: ToolInput,
    #[serde(alias = "agentId")]
    pub agent_id: Value,
    #[serde(alias = "agentType")]
    pub agent_type: Value,
    #[serde(alias = "response")]
    pub last_assistant_message: Value,
    pub stop_hook_active: Value,
    cwd: Value,

    // Codex
    pub turn_id: Value,
    pub permission_mode: Value,
    pub prompt_id: Value,

    // Gemini CLI
    pub timestamp: Value,
    pub tool_response: Value,

    // Cursor
    pub cursor_version: Value,
    workspace_roots: Value,
    pub subagent_id: Value,
    pub subagent_type: Value,
    pub subagent_model: Value,
    pub task: Value,
    pub summary: Value,
    pub status: Value,
    pub loop_count: Value,

    // Copilot CLI
    #[serde(alias = "parentAgentId")]
    pub parent_agent_id: Value,
    pub source: Value,
    pub transcript_path: Option<IgnoredAny>,

    /// Our own extensions name their host.
    pub delta_host: Value,
}

/// The arguments of the tool call that the event is about.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct ToolInput {
    #[serde(alias = "filePath")]
    pub file_path: Value,
    pub path: Value,
    #[serde(rename = "patchText")]
    pub patch_text: Value,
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

    pub fn folder(&self) -> Option<&str> {
        self.cwd.as_str().filter(|folder| !folder.is_empty()).or(self.workspace_roots[0].as_str())
    }
}
