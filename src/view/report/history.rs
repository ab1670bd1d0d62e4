//! What the work went through that its final state does not show: an earlier end, and what was dropped on the way.

use super::Source;
use crate::{
    kernel::{Delegation, Outcome},
    view::{succession, words::capitalised},
};

pub fn history(sources: &[Source]) -> Vec<String> {
    let mut said = Vec::new();
    for source in sources {
        let state = source.state();
        // A review of what is left takes over no work.
        let continued = state.predecessor().filter(|_| state.team().is_none_or(|team| team.remainder.is_none()));
        if let Some(earlier) = sources.iter().map(Source::state).find(|earlier| Some(&earlier.id) == continued) {
            said.extend(early_end(earlier).map(|end| format!("{} continues {end}", capitalised(&source.name))));
            said.extend(succession::dropped(earlier, state));
        }
        let amended = dropped_by_amendment(source);
        said.extend(amended.map(|tasks| format!("The plan was amended{}, and no longer has {tasks}.", source.mention)));
    }
    said
}

fn early_end(state: &Delegation) -> Option<String> {
    let ending = state.ending.as_ref().filter(|ending| ending.outcome != Outcome::HandoffReady)?;
    let disposition = ending.disposition.map(|why| format!(" ({why})")).unwrap_or_default();
    let why = state.why_stopped().map(|why| format!(" {why}")).unwrap_or_default();
    Some(format!("delegation {}, which ended as {}{disposition}.{why}", state.id, ending.outcome))
}

fn dropped_by_amendment(source: &Source) -> Option<String> {
    let now = source.state().plan()?;
    let at_first = Delegation::replay(source.timeline.events.get(..1)?).ok()?;
    succession::tasks(&at_first.plan()?.stored_plan, &now.stored_plan)
}
