//! The MCP server, through the official client.

use rmcp::{
    RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService, transport::TokioChildProcess,
};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::{Json, PROGRAM, Repo, crews::envelope};

struct Client {
    /// Only `drop` takes it.
    service: Option<RunningService<RoleClient, ()>>,
    runtime: Runtime,
}

impl Client {
    fn start(repo: &Repo, program: &str, arguments: &[&str]) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut command = tokio::process::Command::from(repo.command(program));
        command.args(arguments);
        let service = runtime.block_on(async { ().serve(TokioChildProcess::new(command).unwrap()).await.unwrap() });
        Self { service: Some(service), runtime }
    }

    fn new(repo: &Repo) -> Self {
        Self::start(repo, PROGRAM, &["mcp"])
    }

    fn service(&self) -> &RunningService<RoleClient, ()> {
        self.service.as_ref().unwrap()
    }

    async fn request(&self, tool: &str, arguments: Value) -> Json {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(rmcp::model::object(arguments));
        let result = json!(self.service().call_tool(request).await.unwrap());
        let answer = Json(serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap());
        assert_eq!((&result["structuredContent"], result["isError"] == true), (&answer.0, answer["ok"] == false));
        answer
    }

    fn call(&self, tool: &str, arguments: Value) -> Json {
        self.runtime.block_on(self.request(tool, arguments))
    }

    #[track_caller]
    fn ok(&self, tool: &str, arguments: Value) -> Json {
        let answer = self.call(tool, arguments);
        assert_eq!(answer["ok"], true, "{answer:?}");
        answer
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.service.take().map(|service| self.runtime.block_on(service.cancel()));
    }
}

#[test]
fn tools_are_typed_and_hinted_and_none_runs_a_program_or_approves() {
    let client = Client::new(&Repo::nowhere());
    let tools = client.runtime.block_on(client.service().list_all_tools()).unwrap();
    let tool = |name: &str| json!(tools.iter().find(|tool| tool.name == name));
    for listed in &tools {
        jsonschema::meta::validate(&listed.schema_as_json_value()).unwrap();
    }
    let prepare = &tool("prepare")["inputSchema"]["properties"];
    let types = ["story", "peer", "allow"].map(|name| prepare[name]["type"].as_str().unwrap());
    assert_eq!(types, ["string", "boolean", "array"]);
    assert_eq!(prepare["profile"]["enum"], json!(["standard", "verified", "designed"]));
    assert_eq!(tool("rule")["inputSchema"]["properties"]["expect-revision"]["type"], "integer");
    assert_eq!(tool("plan_start")["inputSchema"]["properties"]["lanes"]["type"], "integer");
    assert_eq!(tool("crew_task_add")["inputSchema"]["required"], json!(["id", "title"]));
    let hints = ["status", "check", "validate"].map(|name| tool(name)["annotations"]["readOnlyHint"] == true);
    assert_eq!(hints, [true, true, false]);

    for name in ["witness", "approve"] {
        assert_eq!(tool(name), Value::Null);
        assert!(client.runtime.block_on(client.service().call_tool(CallToolRequestParams::new(name))).is_err());
    }
    assert_eq!(client.call("next", json!({})).text("error"), "not_a_repository");
}

#[test]
fn a_whole_delivery_runs_on_the_server_that_codex_is_given_with_the_commands_own_json() {
    let repo = Repo::new();
    repo.ok("init --host codex");
    let config: toml_edit::DocumentMut = repo.read(".codex/config.toml").parse().unwrap();
    let server = &config["mcp_servers"]["delta"];
    let arguments: Vec<_> = server["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    let client = Client::start(&repo, server["command"].as_str().unwrap(), &arguments);

    client.ok("prepare", json!({"story": "-7", "allow": ["src", "docs"], "peer": false, "base": null}));
    for (role, script) in [("designer", ""), ("builder", "echo new > src/new.txt"), ("evaluator", "")] {
        assert_eq!(client.ok("next", json!({})), repo.ok("next"));
        let turn = client.ok("dispatch", json!({}));
        assert_eq!(client.ok("brief", json!({"ticket": turn["ticket"]})).text("brief"), repo.brief(&turn));
        assert_eq!(client.call("check", json!({})), repo.refused("check", "report_pending"));
        repo.sh(script);
        repo.report(&turn);
        assert_eq!(client.ok("validate", json!({"ticket": turn["ticket"], "session": role})).text("role"), role);
    }
    let stale = client.call("conclude", json!({"delivery-disposition": "owner_continue", "expect-revision": 1}));
    assert_eq!(stale.text("error"), "revision_mismatch");
    client.ok("conclude", json!({"delivery-disposition": "owner_continue"})).says("handoff_ready");
    for command in ["status", "log", "diff", "show", "resume"] {
        assert_eq!(client.ok(command, json!({})), repo.ok(command));
    }
    assert_eq!(repo.sh("git show --format= --name-only"), "src/new.txt");
}

#[test]
fn a_crew_runs_on_the_tools_and_a_wait_holds_up_no_other_call() {
    let repo = Repo::new();
    repo.write("../brief.md", "Look.\n");
    let client = Client::new(&repo);
    client.ok("crew_open", json!({"scope": "perf"}));
    client.ok("crew_task_add", json!({"id": "profile", "title": "--Find it"}));
    let member = json!({
        "name": "scout", "role": "explorer", "task": "profile", "brief-file": "../brief.md", "report-file": "auto",
    });
    let round = client.ok("crew_spawn", member);
    let meanwhile = async {
        client.request("crew_list", json!({})).await.says("scout");
        repo.write(round.text("reportPath"), envelope("done", ""));
    };
    let (woken, ()) = client.runtime.block_on(async { tokio::join!(client.request("wait", json!({})), meanwhile) });
    assert_eq!(woken.list("ready"), ["scout"]);
    client.ok("crew_collect", json!({"name": "scout"}));
    assert_eq!(client.ok("crew_task_list", json!({})).at("/tasks/0/status"), "done");
    client.ok("crew_close", json!({}));
}

#[test]
fn a_bad_argument_is_a_refusal_and_the_connection_is_never_read_as_a_file() {
    let repo = Repo::new();
    let client = Client::new(&repo);
    for (tool, arguments, why) in [
        ("prepare", json!({}), "STORY"),
        ("prepare", json!({"story": "US-7", "profil": "x"}), "no argument `profil`"),
        ("prepare", json!({"story": "US-7", "profile": "grand"}), "designed"),
        ("prepare", json!({"story": "US-7", "peer": "yes"}), "true or false"),
        ("prepare", json!({"story": {"id": 7}}), "must be a string"),
        ("prepare", json!({"story": "US-7", "spec": "/dev/stdin"}), "standard input"),
        ("validate", json!({"report": "-"}), "standard input"),
        ("rule", json!({"findings": ["revert"], "reason": "x"}), "needs `decision`"),
    ] {
        assert_eq!(client.call(tool, arguments).says(why).text("error"), "usage");
    }
    assert_eq!(repo.ledger(), "");
    client.ok("status", json!({}));
}

#[test]
fn the_server_ends_with_its_input() {
    let repo = Repo::new();
    assert_eq!(repo.sh("git delta mcp < /dev/null"), "");
    assert!(!repo.try_sh("echo nonsense | git delta mcp").stderr.contains("panicked"));
}

#[test]
fn review_is_a_tool_that_opens_a_turn_only_where_something_is_uncovered() {
    let repo = Repo::new();
    repo.deliver("US-7", "");
    let client = Client::new(&repo);
    assert!(client.ok("review", json!({}))["ticket"].is_null());

    repo.commits("echo more >> src/lib.txt");
    let turn = client.ok("review", json!({"range": "main..HEAD", "story": "US-7"}));
    assert_eq!(turn.list("paths"), ["src/lib.txt"]);
    repo.report(&turn);
    client.ok("validate", json!({"ticket": turn["ticket"], "session": "a-reviewer"}));
    repo.ok("verify main --require-review");
}

#[test]
fn a_long_answer_comes_in_pages_that_add_up_to_it() {
    let repo = Repo::new();
    repo.ok("prepare US-7 --profile standard");
    let client = Client::new(&repo);
    assert_eq!(client.ok("diff", json!({})), repo.ok("diff"));
    repo.turn(
        "seq 20000 > big.txt && seq -s é 20000 >> big.txt && for n in $(seq 300); do touch $(printf %0240d $n); done
         git add -A && git commit -qm big",
    )
    .ok();

    let (whole, first) = (repo.ok("diff"), client.ok("diff", json!({})));
    first.says("repeat the call with `page`: 2");
    let (pages, mut patch, mut paths) = (first["pages"].as_u64().unwrap(), String::new(), Vec::new());
    for page in 1..=pages {
        let part = client.ok("diff", json!({"page": page}));
        assert!(part.0.to_string().len() < 160_000);
        patch += part.text("patch");
        paths.extend(part.list("paths").into_iter().map(String::from));
    }
    assert!(patch == whole.text("patch") && paths == whole.list("paths"));
    for page in [json!(0), json!(pages + 1), json!("last")] {
        assert_eq!(client.call("diff", json!({"page": page}))["error"], "usage");
    }
}
