//! Failures of git or the machine that keep coming back. The ledger cannot take them, so the frame does.

use serde::{Deserialize, Serialize};

use super::Context;
use crate::{
    base::{Action, Error, Next, Token, text},
    ledger::Found,
    parse::data,
};

const FILE: &str = "failure.json";

/// The latest failure to write to a delegation. Any new event shows that it is over.
#[derive(Serialize, Deserialize)]
struct Failure {
    revision: u64,
    times: u32,
    detail: String,
}

fn standing(context: &Context) -> Option<Failure> {
    const MAX_BYTES: u64 = 1 << 16;
    let Found::File(bytes) = context.frame().ok()?.read(FILE, MAX_BYTES).ok()? else { return None };
    serde_json::from_slice(&bytes).ok().filter(|failure: &Failure| failure.revision == context.state.revision)
}

/// Notes an error that no ruling and no role can mend. Where even that fails, the error still speaks for itself.
pub(super) fn note(context: &Context, error: &Error) {
    if let (Token::GitFailed | Token::IoFailed | Token::SigningFailed, Ok(frame)) = (error.token, context.frame()) {
        let times = standing(context).map_or(1, |failure| failure.times + 1);
        let failure = Failure { revision: context.state.revision, times, detail: text::one_line(&error.detail, 400) };
        let _ = frame.write(FILE, &data::pretty(&failure));
    }
}

/// After a second failure the step is a question. It keeps its command, since nothing shows when the cause is mended.
pub(super) fn ask_if_repeated(context: &Context, due: Next) -> Next {
    let writes = !matches!(due.action, Action::None | Action::Wait);
    match standing(context).filter(|failure| writes && failure.times > 1) {
        None => due,
        Some(Failure { times, detail, .. }) => {
            let why = format!("The last {times} tries failed: {detail}. Has that been mended? If so: {}", due.why);
            Next { why, needs_owner: true, ..due }
        }
    }
}
