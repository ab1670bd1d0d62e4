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

pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn finish<T: Serialize + Render>(&self, outcome: Result<Reply<T>>) -> ExitCode {
        let reply = match outcome {
            Ok(reply) => reply,
            Err(error) => return self.failure(&error),
        };
        let Reply { body, next, position, warnings } = &reply;
        let written = if self.json {
            print_json(&Envelope::success(&reply))
        } else {
            let written = print_text(body.render(next.as_ref()));
            warnings.iter().for_each(|warning| advise(AnsiColor::Yellow, "warning", warning));
            position
                .iter()
                .filter(|_| T::ADVISES)
                .for_each(|position| advise(AnsiColor::Cyan, "phase", &position.to_string()));
            next.iter().filter(|_| T::ADVISES).for_each(advise_next);
            written
        };
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                advise(
                    AnsiColor::Red,
                    "error",
                    &format!("the command ran, but its output could not be written: {cause}"),
                );
                ExitCode::from(3)
            }
            _ => ExitCode::from(body.exit_code()),
        }
    }

    /// The exit code does not depend on whether anybody reads the message.
    pub fn failure(&self, error: &Error) -> ExitCode {
        if self.json {
            let _ = print_json(&Envelope::failure(error));
        } else {
            advise(AnsiColor::Red, &format!("error[{}]", error.token), &error.detail);
            let warnings = error.facts.get("warnings").and_then(|warnings| warnings.as_array()).into_iter().flatten();
            warnings
                .filter_map(|warning| warning.as_str())
                .for_each(|warning| advise(AnsiColor::Yellow, "warning", warning));
            error.next.iter().for_each(advise_next);
        }
        ExitCode::from(error.token.exit_code())
    }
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
    match &next.command {
        Some(command) => advise(
            AnsiColor::Cyan,
            if next.needs_owner { "next, if the owner agrees" } else { "next" },
            &format!("{command}\n{}", next.why),
        ),
        None => advise(AnsiColor::Cyan, "hint", &next.why),
    }
}
