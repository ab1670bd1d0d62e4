//! `hook host`: read a host's event, ask for the answer, and give it in that host's own form.
//!
//! It is an early warning and not the gate, so whatever goes wrong, the user's agent goes on.

mod answer;
mod approve;
mod call;
mod child;
pub mod dialect;
mod guard;
mod payload;
mod shell;
mod spawn;
mod stop;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use serde_json::Value;

use crate::base::{PROGRAM, text};

pub use answer::{Answer, Event, Source};
pub use child::Child;
pub use payload::Payload;
pub use spawn::{Spawn, SpawnCall};

pub fn hook(is_plugin: bool) -> ExitCode {
    // A host that has closed a pipe wants no answer.
    let _ = match respond(is_plugin) {
        Ok(None) => Ok(()),
        Ok(Some(output)) => writeln!(io::stdout(), "{output}"),
        Err(cause) => writeln!(io::stderr(), "{PROGRAM} hook host did nothing: {}", text::printable(&cause)),
    };
    ExitCode::SUCCESS
}

fn respond(is_plugin: bool) -> Result<Option<Value>, String> {
    let payload = Payload::read(io::stdin().lock()).map_err(|cause| format!("the event is malformed: {cause}"))?;
    let host = dialect::sender(&payload);
    let dialect = dialect::of(host);
    let Some(event) = dialect.event(&payload) else { return Ok(None) };
    let source = match is_plugin {
        true => Source::Plugin,
        false if dialect.has_borrowed(&payload) => Source::Borrowed,
        false => Source::Own,
    };
    // Where that folder is gone, the one that the host started us in will do.
    let _ = payload.folder().map(std::env::set_current_dir);
    let answer = answer::answer(host, source, &event).map_err(|error| error.to_string())?;
    Ok(answer.map(|answer| dialect.render(answer)))
}
