//! The exact call by which each host starts a child.

use std::{
    fmt::{self, Display},
    path::Path,
};

use serde::Serialize;
use serde_json::Value;

use super::dialect;
use crate::{
    engine::Context,
    kernel::Turn,
    protocol::crew::Mode,
    setup::host::{Agent, Host, plugin},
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

/// What a host's call may say of the child.
pub struct Order<'a> {
    pub agent: String,
    pub prompt: &'a str,
    /// A few words for the user.
    pub title: String,
    /// Letters, digits and underscores. Codex refuses a name that it has seen, and a reissued turn has a new start.
    pub unique_name: String,
    /// What a crew's supervisor addresses it as.
    pub member_name: Option<String>,
    /// It is to inherit the supervisor's chat.
    pub forks: bool,
    /// The supervisor goes on while it works.
    pub is_one_of_several: bool,
}

impl Spawn<'_> {
    /// One for each host that has the agents: in the delegation's worktree, in the clone's first, or from the plugin.
    pub fn calls(&self) -> Vec<SpawnCall> {
        let repo = &self.context.repo;
        let first = (repo.git_dir() != repo.common_dir()).then(|| repo.main_root().ok()).flatten();
        let roots: Vec<&Path> = repo.root().into_iter().chain(first.as_deref()).collect();
        let agent = Agent::of(self.turn.id);
        let name_in = |host: Host| match roots.iter().any(|root| host.has_agents_in(root)) {
            true => Some(agent.to_string()),
            false if host == plugin::HOST && plugin::marker(repo).is_set() => {
                Some(format!("{}{agent}", plugin::AGENT_PREFIX))
            }
            false => None,
        };
        Host::all().filter_map(|host| Some(self.call(host, name_in(host)?))).collect()
    }

    fn call(&self, host: Host, agent: String) -> SpawnCall {
        let dialect = dialect::of(host);
        let (tool, mut arguments) = dialect.spawn(&self.order(agent));
        if let Some(wanted) = self.turn.intent.model_id.as_ref().filter(|model| !model.is_inherit()) {
            match dialect.model_argument(wanted) {
                Some(model) => arguments["model"] = model.into(),
                None => self.context.warn_of([format!("In {host}, {tool} cannot ask for the model {wanted}.")]),
            }
        }
        SpawnCall { host, tool, arguments }
    }

    fn order(&self, agent: String) -> Order<'_> {
        let Self { context: Context { state, .. }, turn, prompt } = *self;
        let spec = state.crew().and_then(|crew| crew.member_of(turn)).map(|member| &member.spec);
        let who = spec.map_or(turn.id.role.to_string(), |spec| spec.name.to_string());
        let lane = turn.intent.lane.as_ref().map(|lane| format!(" {lane}")).unwrap_or_default();
        Order {
            agent,
            prompt,
            title: format!("{}{lane} {who}", state.story.slug()),
            unique_name: format!("{who}_{}_{:x}", turn.id.number, turn.opened_at.unix_seconds()).replace('-', "_"),
            member_name: spec.map(|spec| spec.agent_name(state)),
            forks: spec.is_some_and(|spec| spec.mode == Mode::Fork),
            is_one_of_several: spec.is_some() || turn.intent.lane.is_some(),
        }
    }
}
