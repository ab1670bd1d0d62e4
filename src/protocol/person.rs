//! A person's approval of some commits. It is stored as a delegation that begins and ends in one write, so that it
//! is found, synced and judged as any review is.

use serde::{Deserialize, Serialize};

use crate::{
    base::{Name, Next, Result},
    kernel::{Assignment, Delegation, HandedIn, ParsedReport, Permission, Protocol, Rejection, Slot, Turn, TurnRef},
    parse::Fault,
};

/// Who approved, as git knew them, and why.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PersonsApproval {
    pub name: Name,
    pub reason: String,
}

#[typetag::serde(name = "approval")]
impl Protocol for PersonsApproval {
    fn describe(&self, _branch: &str) -> String {
        format!("approval declared by {}", self.name)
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
        Next::none("The approval is on record.")
    }

    fn may_hand_off(&self, _: &Delegation) -> Result<()> {
        Ok(())
    }
}
