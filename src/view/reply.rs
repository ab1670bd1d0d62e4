//! What a command returns, for the command line and the MCP server to render.

use serde::Serialize;

use crate::{
    base::{Error, Failure, Next},
    protocol::plan::Position,
};

/// What a command has to say when it succeeds.
pub struct Reply<T> {
    pub body: T,
    pub next: Option<Next>,
    /// Where a plan run stands now.
    pub position: Option<Position>,
    pub warnings: Vec<String>,
}

impl<T> Reply<T> {
    pub fn plain(body: T) -> Self {
        Self { body, next: None, position: None, warnings: Vec::new() }
    }
}

/// The one JSON object that `--json` prints and an MCP tool returns.
#[derive(Serialize)]
pub struct Envelope<'a, T> {
    ok: bool,
    #[serde(flatten)]
    body: &'a T,
    #[serde(flatten)]
    position: Option<&'a Position>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Next>,
}

impl<'a, T> Envelope<'a, T> {
    pub fn success(Reply { body, next, position, warnings }: &'a Reply<T>) -> Self {
        Self { ok: true, body, position: position.as_ref(), warnings, next: next.clone() }
    }
}

impl<'a> Envelope<'a, Failure> {
    pub fn failure(error: &'a Error) -> Self {
        let next = error.next.clone().unwrap_or_else(|| Next::none("Mend the cause, then repeat the command."));
        Self { ok: false, body: error, position: None, warnings: &[], next: Some(next) }
    }
}
