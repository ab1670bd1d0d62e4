//! The commands as MCP tools, for an agent that has no shell or cannot write to `.git`.
//!
//! Tools over standard input and output are a small part of the protocol, and its official library is slow to
//! build and large. The tests speak to this server through that library.

mod arguments;
mod methods;
mod pages;
mod rpc;
mod tools;

use std::{
    collections::HashMap,
    io::{self, BufRead},
    process::ExitCode,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use serde_json::Value;

use crate::{base::PROGRAM, commands::wait::Interrupt};

use rpc::Message;
use tools::Tool;

type JsonObject = serde_json::Map<String, Value>;

/// Answers each request on a thread of its own, so that a `wait` holds up no other.
struct Server {
    tools: Vec<Tool>,
    /// The requests that the client still wants a reply to, by their ids.
    awaited: Mutex<HashMap<String, Arc<Interrupt>>>,
}

pub fn serve() -> ExitCode {
    let server = Server { tools: tools::all(), awaited: Mutex::default() };
    let served = thread::scope(|threads| {
        let served = server.read_requests(threads);
        // A `wait` must not outlive its client. Any other call is finished first.
        server.awaited().values().for_each(|interrupt| interrupt.raise());
        served
    });
    let Err(cause) = served else { return ExitCode::SUCCESS };
    eprintln!("error: cannot read standard input: {cause}");
    eprintln!("hint: An agent host starts this server; `{PROGRAM} init --host HOST` sets that up.");
    ExitCode::from(2)
}

impl Server {
    fn awaited(&self) -> MutexGuard<'_, HashMap<String, Arc<Interrupt>>> {
        self.awaited.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_requests<'a>(&'a self, threads: &'a thread::Scope<'a, '_>) -> io::Result<()> {
        for line in io::stdin().lock().split(b'\n') {
            let line = line?;
            if line.trim_ascii().is_empty() {
                continue;
            }
            match Message::parse(&line) {
                Ok(Message { id: Some(id), method: Some(method), params }) => self.start(threads, id, method, params),
                Ok(Message { method: Some(method), params, .. }) if method == "notifications/cancelled" => {
                    self.cancel(&params["requestId"]);
                }
                Ok(_) => {}
                Err((id, failure)) => rpc::reply(&id, Err(failure)),
            }
        }
        Ok(())
    }

    fn start<'a>(&'a self, threads: &'a thread::Scope<'a, '_>, id: Value, method: String, params: Value) {
        // A client that sends its next request without waiting must still get the handshake's reply first.
        if method != methods::CALL {
            return rpc::reply(&id, methods::answer(&self.tools, &method, &params, &Interrupt::default()));
        }
        let interrupt = Arc::<Interrupt>::default();
        self.awaited().insert(id.to_string(), Arc::clone(&interrupt));
        threads.spawn(move || {
            let answer = methods::answer(&self.tools, &method, &params, &interrupt);
            if self.awaited().remove(&id.to_string()).is_some() {
                rpc::reply(&id, answer);
            }
        });
    }

    /// The call gets no reply. A write that has begun is still finished.
    fn cancel(&self, id: &Value) {
        if let Some(interrupt) = self.awaited().remove(&id.to_string()) {
            interrupt.raise();
        }
    }
}
