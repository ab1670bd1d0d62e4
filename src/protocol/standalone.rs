//! What is recorded outside any delegation: a person's approval, or a witnessed run.
//!
//! Each is stored as a delegation that begins and ends in one write, so that it is found, synced and judged as any is.

use serde::{Deserialize, Serialize};

use crate::{
    base::{Name, Next, Oid, Result},
    kernel::{Assignment, Delegation, HandedIn, ParsedReport, Permission, Protocol, Rejection, Slot, Turn, TurnRef},
    parse::Fault,
};

/// A record that no agent took part in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standalone {
    /// None for a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<PersonsApproval>,
}

/// Who approved which commits, as git knew them, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PersonsApproval {
    pub name: Name,
    pub reason: String,
    pub commits: Vec<Oid>,
}

#[typetag::serde(name = "standalone")]
impl Protocol for Standalone {
    fn describe(&self, _branch: &str) -> String {
        self.approval
            .as_ref()
            .map_or("a run outside any delegation".into(), |it| format!("approval declared by {}", it.name))
    }

    fn due(&self, _: &Delegation) -> Vec<Slot> {
        Vec::new()
    }

    fn assignment(&self, _: &Delegation, slot: &Slot) -> Assignment {
        Assignment::new(slot.clone(), Permission::Read)
    }

    fn report_path(&self, turn: TurnRef) -> String {
        turn.file("approval.md")
    }

    fn read_report(&self, _: &Delegation, _: &Turn, _: &HandedIn<'_>) -> Result<ParsedReport, Rejection> {
        Err(vec![Fault::new("a person's approval is recorded by `approve` alone")].into())
    }

    fn when_idle(&self, _: &Delegation) -> Next {
        Next::none("It is on record.")
    }

    fn may_hand_off(&self, _: &Delegation) -> Result<()> {
        Ok(())
    }
}
