//! Kills, races and accidents. The long runs are ignored; `docs/faults.md` has their command.

mod crowd;
mod journey;
mod kills;
mod mishaps;
mod queue;
