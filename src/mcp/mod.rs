//! The commands as MCP tools, for an agent that has no shell or cannot write to `.git`.

mod arguments;
mod pages;
mod tools;

use std::{process::ExitCode, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
};

use crate::base::{PROGRAM, text};

use tools::Tool;

const INSTRUCTIONS: &str = "These tools are the commands of git-delta-team, and return its JSON. Where `next.command` \
                            names a command, call the tool of that name, with each flag as an argument. A supervisor \
                            loops on `step`. A role calls only `brief` and `check`.";

/// Lists the tools, and runs each call on a thread of its own.
struct Server(Vec<Arc<Tool>>);

pub fn serve() -> ExitCode {
    let Err(cause) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {}", text::one_line(&cause.to_string(), 400));
    eprintln!("hint: An agent host starts this server; `{PROGRAM} init --host HOST` sets that up.");
    ExitCode::from(2)
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(session());
    // A `wait` must not outlive its client. A write that is cut off leaves all of its events or none.
    runtime.shutdown_background();
    served
}

async fn session() -> Result<(), Box<dyn std::error::Error>> {
    match Server(tools::all().into_iter().map(Arc::new).collect()).serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        // Hosts probe a server, and hang up.
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(cause.into()),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(PROGRAM, env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.iter().map(|tool| tool.description()).collect()))
    }

    async fn call_tool(
        &self,
        CallToolRequestParams { name, arguments, .. }: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.0.iter().find(|tool| tool.name == name).cloned();
        let tool = tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {name}"), None))?;
        let answer = tokio::task::spawn_blocking(move || tool.call(&arguments.unwrap_or_default())).await;
        let answer = answer.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        Ok(answer.map_or_else(CallToolResult::structured_error, CallToolResult::structured).into())
    }
}
