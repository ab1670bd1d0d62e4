//! What a delegation needs from its owner, as far as the ledger alone can tell.

use std::time::Duration;

use serde::Serialize;

use super::words::span;
use crate::{
    base::{Action, PROGRAM, Timestamp, text},
    kernel::{Activity, Delegation, Outcome, Question, ViolationStatus},
};

/// Something that the owner should decide or look at.
#[derive(Clone, Serialize)]
pub struct Need {
    pub what: String,
    /// One that decides it, or shows more.
    pub command: Option<String>,
}

impl Need {
    /// One that no command helps with.
    pub fn said(what: String) -> Self {
        Self { what, command: None }
    }
}

/// The present, and how long a delegation may be silent in it before somebody should look.
#[derive(Clone, Copy)]
pub struct Watch {
    pub now: Timestamp,
    pub timeout: Duration,
}

/// Most urgent first. A worktree is not asked, so every clone gets the same answer.
pub fn needs(state: &Delegation, Watch { now, timeout }: Watch) -> Vec<Need> {
    let mut needs = Vec::new();
    let mut need = |what: String, command: Option<String>| needs.push(Need { what, command });
    for violation in state.violations.iter().filter(|violation| violation.status == ViolationStatus::Open) {
        let id = &violation.details.id;
        need(
            format!("Violation {id} has no ruling, so its change cannot be pushed."),
            Some(format!("{PROGRAM} diff --delegation {} --violation {id}", state.id)),
        );
    }
    let status = Some(state.command(Action::Status).to_string());
    let (next, quiet) = (state.next(&Activity::default()), now.since(state.updated_at));
    let questions = Vec::from_iter(state.questions().into_iter().filter(|question| question.needs_owner));
    match (&state.ending, state.block()) {
        // With a disposition, the owner has ended it.
        (Some(ending), _) if ending.outcome == Outcome::Blocked && ending.disposition.is_none() => {
            let place = state.position().map(|position| format!("It stopped at {position}. ")).unwrap_or_default();
            need(place + &next.why, status);
        }
        (Some(_), _) => {}
        (None, _) if state.has_lanes() && !questions.is_empty() => {
            questions.iter().map(Question::as_next).for_each(|next| need(next.why, next.command));
        }
        (None, _) if next.needs_owner => need(next.why, next.command),
        (None, Some(block)) if block.cause.violation.is_some() => {}
        (None, Some(block)) => {
            need(format!("Blocked ({}): {}", block.cause.reason, text::one_line(&block.cause.detail, 300)), status);
        }
        (None, None) if quiet >= timeout => {
            need(format!("It is open, and this ledger has had no event of it for {}.", span(quiet)), status);
        }
        (None, None) => {}
    }
    needs
}
