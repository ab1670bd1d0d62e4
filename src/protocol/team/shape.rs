//! The options that say what kind of delivery it is.

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Role, Token};

/// What drives a delivery, how it is staffed, and which roles take part.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape {
    pub trigger: Trigger,
    pub topology: Topology,
    pub quality_profile: Profile,
}

/// What drives a delivery.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Trigger {
    HostGuided,
    LoopAutonomous,
}

/// How the roles are staffed.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Topology {
    Solo,
    DeltaTeam,
    FullDeltaTeam,
}

/// Which roles take part.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Profile {
    /// The builder alone; ends labelled as not evaluated
    Standard,
    /// Builder, then evaluator
    Verified,
    /// Designer, builder, then evaluator
    Designed,
}

impl Shape {
    pub fn check(self) -> Result<Self> {
        if self.trigger == Trigger::LoopAutonomous {
            let detail = "a loop with no supervisor has nobody to start the roles or to attest them";
            let advice = "Use --trigger host-guided, from an agent host.";
            return Err(Error::new(Token::HostSupervisorRequired, detail).hint(advice));
        }
        let detail = match self.topology {
            Topology::FullDeltaTeam => {
                "full-delta-team has the tool launch agents, and this tool never starts an agent: the host does"
            }
            Topology::Solo if self.quality_profile != Profile::Standard => {
                "--topology solo is one agent, so it goes with --profile standard only"
            }
            _ => return Ok(self),
        };
        Err(Error::new(Token::UnsupportedTopology, detail).hint("Use --topology delta-team."))
    }
}

impl Profile {
    pub fn stages(self, peer: bool) -> Vec<Role> {
        let takes_part = |role: &Role| match role {
            Role::Designer => self == Self::Designed,
            Role::Builder => true,
            Role::Peer => peer && self != Self::Standard,
            _ => self != Self::Standard,
        };
        super::ROLES.into_iter().filter(takes_part).collect()
    }
}
