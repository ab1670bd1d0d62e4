//! Inside the agent hosts: set-up, hooks, MCP, and a sandbox that keeps `.git` read-only.

mod dialects;
mod events;
mod guard;
mod identity;
mod lanes;
mod mcp;
mod mcp_lines;
mod sandbox;
mod setup;
mod stops;
