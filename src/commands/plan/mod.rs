//! The commands that only a plan run has. Its turns use the same commands as any other.

pub mod role_tier;
pub mod rulings;
pub mod start;
pub mod validate;
