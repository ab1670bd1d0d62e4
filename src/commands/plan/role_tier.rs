//! The tier that the formula gives a role.

use serde::Serialize;

use crate::{
    base::{Error, Result, Role, Tier},
    protocol::plan::{MAX_FIX_ROUNDS, tier_for},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The task's tier
    #[arg(long, value_name = "TIER", ignore_case = true)]
    implementer: Tier,
    /// A plan's role
    #[arg(long)]
    role: Role,
    /// The fixer's round
    #[arg(long, value_name = "N", required_if_eq("role", "fixer"))]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_FIX_ROUNDS)))]
    round: Option<u32>,
}

/// A role, and the tier that it gets.
#[derive(Serialize)]
pub struct RoleTier {
    pub role: Role,
    pub tier: Tier,
}

pub fn run(&Request { implementer, role, round }: &Request) -> Result<Reply<RoleTier>> {
    let Some(tier) = tier_for(role, implementer, round.unwrap_or(0)) else {
        let advice = "Name one of its roles, such as task-reviewer.";
        return Err(Error::usage(format!("a plan run has no {role}")).hint(advice));
    };
    Ok(Reply::plain(RoleTier { role, tier }))
}
