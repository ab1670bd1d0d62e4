//! JSON-RPC 2.0, one message to a line. Every request gets a reply, even one that cannot be read.

use std::io::{self, Write};

use serde::Deserialize;
use serde_json::{Value, json};

/// A request, or with no `id` a notification. With no `method` it is a reply, and we ask nothing.
#[derive(Deserialize)]
pub struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
}

/// A request that could not be carried out at all. A command's refusal is a result.
pub struct Failure {
    pub code: Code,
    pub message: String,
    pub data: Option<Box<Value>>,
}

/// The error codes of JSON-RPC and of MCP.
#[derive(Clone, Copy)]
pub enum Code {
    ParseError = -32_700,
    InvalidRequest = -32_600,
    MethodNotFound = -32_601,
    InvalidParams = -32_602,
    UnsupportedVersion = -32_022,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { code: self, message: message.into(), data: None }
    }
}

impl Message {
    /// The error has the id to reply to, which is null if the line does not even show that.
    pub fn parse(line: &[u8]) -> Result<Self, (Value, Failure)> {
        /// Skips the other keys without decoding them, so a string that is cut inside an emoji does not hide the id.
        #[derive(Deserialize, Default)]
        struct OnlyId {
            id: Value,
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        serde_json::from_slice(line).map_err(|cause| {
            let code = if cause.is_data() { Code::InvalidRequest } else { Code::ParseError };
            let OnlyId { id } = serde_json::from_slice(line).unwrap_or_default();
            (id, code.because(format!("the message cannot be read: {cause}. Nothing was done.")))
        })
    }
}

pub fn reply(id: &Value, outcome: Result<Value, Failure>) {
    let mut reply = json!({"jsonrpc": "2.0", "id": id});
    match outcome {
        Ok(result) => reply["result"] = result,
        Err(Failure { code, message, data }) => {
            reply["error"] = json!({"code": code as i32, "message": message});
            if let Some(data) = data {
                reply["error"]["data"] = *data;
            }
        }
    }
    // A client that has hung up ends our input too.
    let _ = io::stdout().write_all(format!("{reply}\n").as_bytes());
}
