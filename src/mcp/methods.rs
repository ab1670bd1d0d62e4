//! The answer to each of MCP's requests.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    JsonObject,
    rpc::{Code, Failure},
    tools::Tool,
};
use crate::{
    base::{PROGRAM, text},
    commands::wait::Interrupt,
};

pub const CALL: &str = "tools/call";

const INSTRUCTIONS: &str = "These tools are the commands of git-delta-team, and return its JSON. Where `next.command` \
                            names a command, call the tool of that name, with each flag as an argument. A supervisor \
                            loops on `step`. A role calls only `brief` and `check`.";

/// In these versions a client begins with `initialize`. Oldest first.
const WITH_HANDSHAKE: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
/// In this one each request names its version, and each result its type.
const STATELESS: &str = "2026-07-28";

fn versions() -> Vec<&'static str> {
    [&WITH_HANDSHAKE[..], &[STATELESS]].concat()
}

pub fn answer(tools: &[Tool], method: &str, params: &Value, interrupt: &Interrupt) -> Result<Value, Failure> {
    let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
    if let Some(unknown) = version.filter(|version| !versions().contains(version)) {
        let data = Some(Box::new(json!({"requested": unknown, "supported": versions()})));
        return Err(Failure { data, ..Code::UnsupportedVersion.because("Unsupported protocol version") });
    }
    let mut result = match method {
        "initialize" => return Ok(initialize(params["protocolVersion"].as_str())),
        "server/discover" => discover(),
        "ping" => json!({}),
        "tools/list" => json!({"tools": Vec::from_iter(tools.iter().map(Tool::description))}),
        CALL => call(tools, params, interrupt)?,
        _ => return Err(Code::MethodNotFound.because(text::one_line(method, 80))),
    };
    if version == Some(STATELESS) || method == "server/discover" {
        result["resultType"] = "complete".into();
        if method != CALL {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
    }
    Ok(result)
}

fn server_info() -> Value {
    json!({"name": PROGRAM, "version": env!("CARGO_PKG_VERSION")})
}

/// A client that asks for a version which we lack is offered our latest.
fn initialize(requested: Option<&str>) -> Value {
    let [.., latest] = WITH_HANDSHAKE;
    json!({
        "protocolVersion": requested.filter(|version| WITH_HANDSHAKE.contains(version)).unwrap_or(latest),
        "capabilities": {"tools": {}},
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    })
}

fn discover() -> Value {
    json!({
        "supportedVersions": versions(),
        "capabilities": {"tools": {}},
        "instructions": INSTRUCTIONS,
        "_meta": {"io.modelcontextprotocol/serverInfo": server_info()},
    })
}

fn call(tools: &[Tool], params: &Value, interrupt: &Interrupt) -> Result<Value, Failure> {
    #[derive(Deserialize)]
    struct Call {
        name: String,
        arguments: Option<JsonObject>,
    }
    let invalid = |what: String| Code::InvalidParams.because(text::one_line(&what, 400));
    let Call { name, arguments } = Call::deserialize(params).map_err(|cause| invalid(cause.to_string()))?;
    let tool =
        tools.iter().find(|tool| tool.name == name).ok_or_else(|| invalid(format!("there is no tool {name}")))?;
    let answer = tool.call(arguments.unwrap_or_default(), interrupt);
    let (Ok(object) | Err(object)) = &answer;
    Ok(json!({
        "content": [{"type": "text", "text": object.to_string()}],
        "structuredContent": object,
        "isError": answer.is_err(),
    }))
}
