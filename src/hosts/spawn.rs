//! The exact call by which each host starts a child.

use std::{
    fmt::{self, Display},
    path::Path,
};

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    base::Name,
    engine::Context,
    kernel::Turn,
    protocol::crew::Mode,
    setup::host::{Agent, Host},
};

/// One host's tool, and the arguments to call it with.
#[derive(Serialize)]
pub struct SpawnCall {
    pub host: Host,
    pub tool: &'static str,
    pub arguments: Value,
}

impl Display for SpawnCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "In {}, call {} with {}", self.host, self.tool, self.arguments)
    }
}

/// A turn whose child is to be started.
pub struct Spawn<'a> {
    pub context: &'a Context,
    pub turn: &'a Turn,
    pub prompt: &'a str,
}

impl Spawn<'_> {
    /// One for each host that has the agents, in the delegation's worktree or in the clone's first.
    pub fn calls(&self) -> Vec<SpawnCall> {
        let repo = &self.context.repo;
        let first = (repo.git_dir() != repo.common_dir()).then(|| repo.main_root().ok()).flatten();
        let roots: Vec<&Path> = repo.root().into_iter().chain(first.as_deref()).collect();
        Host::all().filter(|host| roots.iter().any(|root| host.has_agents_in(root))).map(|it| self.call(it)).collect()
    }

    fn call(&self, host: Host) -> SpawnCall {
        let Self { context, turn, prompt } = *self;
        let (state, agent) = (&context.state, Agent::of(turn.id).to_string());
        let spec = state.crew().and_then(|crew| crew.member_of(turn)).map(|member| &member.spec);
        let forks = spec.is_some_and(|spec| spec.mode == Mode::Fork);
        let who = spec.map_or(turn.id.role.to_string(), |spec| spec.name.to_string());
        let lane = turn.intent.lane.as_ref().map(|lane| format!(" {lane}")).unwrap_or_default();
        let title = format!("{}{lane} {who}", state.story.slug());
        let is_one_of_several = spec.is_some() || turn.intent.lane.is_some();
        let wanted = turn.intent.model_id.as_ref().filter(|model| !model.is_inherit());
        let (tool, mut arguments, model) = match host {
            Host::Claude => {
                let kind = if forks { "fork" } else { &agent };
                let mut call = json!({
                    "description": title, "subagent_type": kind, "prompt": prompt, "run_in_background": is_one_of_several,
                });
                if let Some(spec) = spec {
                    call["name"] = spec.agent_name(state).into();
                }
                // Its spawn tool takes a family, and no full id.
                ("Agent", call, wanted.and_then(Name::family))
            }
            Host::Codex => {
                // Codex refuses a name that it has seen, and a reissued turn has a new start.
                let name = format!("{who}_{}_{:x}", turn.id.number, turn.opened_at.unix_seconds()).replace('-', "_");
                let inherited = if forks { "all" } else { "none" };
                let call = json!({"task_name": name, "agent_type": agent, "message": prompt, "fork_turns": inherited});
                ("spawn_agent", call, wanted.map(Name::as_ref))
            }
            Host::Gemini => ("invoke_agent", json!({"agent_name": agent, "prompt": prompt}), None),
            Host::Cursor => {
                let call = json!({"description": title, "subagent_type": agent, "prompt": prompt});
                ("Task", call, wanted.map(Name::as_ref))
            }
        };
        match (model, wanted) {
            (Some(model), _) => arguments["model"] = model.into(),
            (None, Some(wanted)) => context.warn_of([format!("In {host}, {tool} cannot ask for the model {wanted}.")]),
            (None, None) => {}
        }
        SpawnCall { host, tool, arguments }
    }
}
