//! Results go to standard output and advice to standard error, as text or as one JSON object.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::text::{Render, Text};
use crate::{
    base::{Error, Next, Result, text::printable},
    view::{Envelope, Reply},
};

/// Prints a reply or an error, and gives the exit code.
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn finish<T: Serialize + Render>(&self, outcome: Result<Reply<T>>) -> ExitCode {
        let reply = match outcome {
            Ok(reply) => reply,
            Err(error) => {
                let given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
                return self.failure(&error.with_whole_command(given));
            }
        };

        let written = if self.json { print_json(&Envelope::success(&reply)) } else { print_reply(&reply) };
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                let words = format!("the command ran, but its output could not be written: {cause}");
                advise(AnsiColor::Red, "error", &words);
                ExitCode::from(3)
            }
            _ => ExitCode::from(reply.body.exit_code()),
        }
    }

    /// The exit code does not depend on whether anybody reads the message.
    pub fn failure(&self, error: &Error) -> ExitCode {
        if self.json {
            let _ = print_json(&Envelope::failure(error));
        } else {
            advise(AnsiColor::Red, &format!("error[{}]", error.token), &error.detail);
            let warnings = error.facts.get("warnings").and_then(|warnings| warnings.as_array()).into_iter().flatten();
            for warning in warnings.filter_map(|warning| warning.as_str()) {
                advise(AnsiColor::Yellow, "warning", warning);
            }
            if let Some(next) = &error.next {
                advise_next(next);
            }
        }
        ExitCode::from(error.token.exit_code())
    }
}

fn print_reply<T: Render>(Reply { body, next, position, warnings }: &Reply<T>) -> io::Result<()> {
    let text = body.render(next.as_ref());
    let leaves_line_open = matches!(text, Text::Bytes([.., last]) if *last != b'\n');
    let written = print_text(text);
    if leaves_line_open && !warnings.is_empty() {
        let _ = writeln!(io::stderr());
    }
    for warning in warnings {
        advise(AnsiColor::Yellow, "warning", warning);
    }
    if T::ADVISES {
        if let Some(position) = position {
            advise(AnsiColor::Cyan, "phase", &position.to_string());
        }
        if let Some(next) = next {
            advise_next(next);
        }
    }
    written
}

fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut json = serde_json::to_vec(value)?;
    json.push(b'\n');
    write_out(&json)
}

fn print_text(text: Text<'_>) -> io::Result<()> {
    match text {
        Text::Words(words) => write_out(printable(&words).as_bytes()),
        Text::Aside(words) => io::stderr().write_all(printable(&words).as_bytes()),
        Text::Bytes(bytes) if io::stdout().is_terminal() => {
            write_out(printable(&crate::parse::decode(bytes)).as_bytes())
        }
        Text::Bytes(bytes) => write_out(bytes),
    }
}

fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

fn advise(colour: AnsiColor, label: &str, words: &str) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(words).replace('\n', "\n  "));
}

fn advise_next(next: &Next) {
    let Some(command) = &next.command else { return advise(AnsiColor::Cyan, "hint", &next.why) };
    let label = if next.needs_owner { "next, if the owner agrees" } else { "next" };
    advise(AnsiColor::Cyan, label, &format!("{command}\n{}", next.why));
}
