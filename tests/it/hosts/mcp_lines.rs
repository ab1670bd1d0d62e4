//! The MCP server, through lines that the official client would not send or would hide.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::support::{PROGRAM, Repo};

struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(repo: &Repo) -> Self {
        let mut child = repo.command(PROGRAM).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line);
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        serde_json::from_str(&reply).unwrap()
    }

    /// The replies that are still to come.
    fn hang_up(mut self) -> Vec<Value> {
        assert!(self.child.wait().unwrap().success());
        self.replies.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn waiting() -> (Repo, Server) {
    let repo = Repo::new();
    repo.ok("prepare US-7");
    repo.ok("dispatch");
    let mut server = Server::start(&repo);
    server.send(request(1, "tools/call", json!({"name": "wait", "arguments": {"timeout": "3600"}})));
    (repo, server)
}

#[test]
fn a_cancelled_wait_ends_and_gets_no_reply() {
    let (_repo, mut server) = waiting();
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(server.ask(request(2, "ping", json!({})))["id"], 2);
    // The server ends only after its calls, so a wait that went on would hold this up for an hour.
    assert_eq!(server.hang_up(), [Value::Null; 0]);
}

#[test]
fn a_wait_ends_with_its_client() {
    let (_repo, server) = waiting();
    let replies = server.hang_up();
    assert_eq!((replies.len(), &replies[0]["result"]["isError"]), (1, &json!(true)));
}

#[test]
fn a_request_that_cannot_be_read_gets_an_error_and_does_nothing() {
    let repo = Repo::new();
    let mut server = Server::start(&repo);
    let cut_emoji = r#"{"id":1,"method":"tools/call","params":{"name":"prepare","arguments":{"story":"cut \ud83d"}}}"#;
    for (line, id, code) in [
        (cut_emoji.into(), json!(1), -32_700),
        (r#"{"id":2,"method":"pi"#.into(), Value::Null, -32_700),
        (r#"{"id":"three","method":7}"#.into(), json!("three"), -32_600),
        (request(4, "resources/list", json!({})).to_string(), json!(4), -32_601),
        (request(5, "tools/call", json!({"name": "prepare", "arguments": []})).to_string(), json!(5), -32_602),
    ] {
        let reply = server.ask(&line);
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{line}");
    }
    assert_eq!(server.ask(request(6, "ping", json!({})))["result"], json!({}));
    assert!(server.hang_up().is_empty());
    assert_eq!(repo.ledger(), "");
}

#[test]
fn a_client_gets_its_version_of_the_protocol_or_is_told_ours() {
    let repo = Repo::new();
    let mut server = Server::start(&repo);
    for (asked, given) in [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("2099-01-01", "2025-11-25")] {
        let reply = server.ask(request(1, "initialize", json!({"protocolVersion": asked})));
        assert_eq!(reply["result"]["protocolVersion"], given);
    }
    let status = |version: &str| {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": version});
        request(2, "tools/call", json!({"name": "status", "_meta": meta}))
    };
    assert_eq!(server.ask(status("2026-07-28"))["result"]["resultType"], "complete");
    let supported = server.ask(request(3, "server/discover", json!({})))["result"]["supportedVersions"].clone();
    assert_eq!(server.ask(status("2099-01-01"))["error"]["data"]["supported"], supported);
    assert!(server.hang_up().is_empty());
}
