//! The sub-agents that are defined in each host. None names a model, and the brief says all the rest.

use super::Host;
use crate::{base::Role, kernel::TurnRef};

const INSTRUCTIONS: &str = include_str!("../../../hooks/agent.md");

/// A kind of sub-agent, under the name that a host knows it by.
#[derive(Clone, Copy, PartialEq, Debug, strum::Display, strum::EnumString, strum::VariantArray)]
pub enum Agent {
    #[strum(serialize = "delta-designer")]
    Designer,
    #[strum(serialize = "delta-builder")]
    Builder,
    #[strum(serialize = "delta-evaluator")]
    Evaluator,
    #[strum(serialize = "delta-member")]
    Member,
}

impl Agent {
    pub fn of(turn: TurnRef) -> Self {
        match turn.role {
            Role::Member => Self::Member,
            Role::Designer => Self::Designer,
            _ if turn.writes() => Self::Builder,
            _ => Self::Evaluator,
        }
    }

    pub(super) fn path(self, host: Host) -> String {
        host.layout().agents.path.replace("{}", &self.to_string())
    }

    pub(super) fn definition(self, host: Host) -> String {
        let job = match self {
            Self::Designer => "Writes a design contract, and changes no code",
            Self::Builder => "Implements or mends one piece of work",
            Self::Evaluator => "Reviews a change, and changes no code",
            Self::Member => "Works as a member of a crew",
        };
        let description = format!("{job}. Start it only with a prompt that git delta has printed.");
        let agents = host.layout().agents;
        if agents.path.ends_with(".toml") {
            return format!(
                "name = \"{self}\"\ndescription = \"{description}\"\ndeveloper_instructions = '''\n{INSTRUCTIONS}'''\n"
            );
        }
        let limits = if matches!(self, Self::Designer | Self::Evaluator) { agents.reader_settings } else { "" };
        format!("---\nname: {self}\ndescription: {description}\n{}{limits}---\n{INSTRUCTIONS}", agents.settings)
    }
}
