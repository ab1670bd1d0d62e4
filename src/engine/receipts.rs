//! What `witness` leaves in the frame where it cannot write to git, and how that reaches the ledger.

use super::Context;
use crate::{
    base::{Result, Timestamp, random, text},
    kernel::{Fact, TurnRef, Witness},
    ledger::{Draft, Found},
    parse::{self, MAX_ARTIFACTS, credentials},
};

const FOLDER: &str = "receipts";
/// Room for the longest command, however much of it JSON must escape.
const MAX_BYTES: u64 = parse::MIB / 8;

/// Ids sort in the order in which the runs began.
pub fn new_id() -> Result<String> {
    let time: String = Timestamp::now().to_string().chars().filter(char::is_ascii_digit).collect();
    Ok(format!("{time}-{}", text::hex(&random()?[..4])))
}

pub fn path(turn: TurnRef, id: &str) -> String {
    turn.file(&format!("{FOLDER}/{id}.json"))
}

/// Every recorded run, then those of `turn`'s receipts that are new, which `draft` now records.
pub fn import(context: &Context, draft: &mut Draft, turn: TurnRef) -> Result<Vec<Witness>> {
    let (frame, mut runs) = (context.frame()?, context.state.witnesses.clone());
    if !context.state.policy.sandboxed {
        return Ok(runs);
    }
    for file in frame.files_in(&turn.file(FOLDER), MAX_ARTIFACTS) {
        let Found::File(bytes) = frame.read(&file, MAX_BYTES)? else { continue };
        let is_sound = |run: &Witness| {
            run.turn == Some(turn)
                && run.receipt.as_ref().is_some_and(|id| path(turn, id) == file)
                && credentials::find(&parse::decode(&bytes)).is_empty()
        };
        match serde_json::from_slice(&bytes).ok().filter(is_sound) {
            Some(run) if runs.iter().any(|known| known.receipt == run.receipt) => {}
            Some(run) => {
                draft.record(Fact::Witnessed(Box::new(run.clone())));
                runs.push(run);
            }
            None => {
                context.warn(format!("{} is not this turn's receipt, and was ignored.", frame.path(file).display()))
            }
        }
    }
    Ok(runs)
}
