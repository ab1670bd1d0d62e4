//! The main flows, in each kind of repository. `docs/compatibility.md` has the table.

mod clones;
mod flows;
mod layouts;
mod like_git;
mod managers;
mod settings;
