//! `git delta` records hand-offs between coding agents in git, and checks them against it.
//!
//! The public surface is the command line, its JSON and the stored format. The modules are private,
//! and each imports only from those above it in `docs/architecture.md`.

// Under `.ci/fuzz`, libFuzzer brings the `main`.
#![cfg_attr(all(test, fuzzing), no_main)]

mod base;
mod cli;
mod commands;
mod engine;
#[cfg(test)]
mod fuzz;
mod gate;
mod git;
mod hosts;
mod input;
mod kernel;
mod ledger;
mod mcp;
mod os;
mod parse;
mod policy;
mod protocol;
mod review;
mod setup;
mod view;

pub use cli::main;
