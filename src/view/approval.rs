//! A person's approval, as `status` and `report` show it.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::words::minute;
use crate::{
    base::{DelegationId, Oid, Result, StoryId, Timestamp, text::one_line},
    kernel::Delegation,
    ledger::{Ledger, Place},
    review::{
        Tracer,
        person::{Person, PersonLabel},
    },
};

/// Who approved which commits, and whether that counts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalSummary {
    pub delegation_id: DelegationId,
    story_id: StoryId,
    kind: &'static str,
    pub approved_at: Timestamp,
    base: Oid,
    head: Oid,
    #[serde(flatten)]
    person: Person,
    counts: bool,
    /// Why it does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
}

impl ApprovalSummary {
    /// None unless `state` is a person's approval.
    pub fn of(ledger: Ledger<'_>, state: &Delegation) -> Result<Option<Self>> {
        let Some(declared) = state.persons_approval() else { return Ok(None) };
        let (counted, why) = match Tracer::new(ledger)?.last_verdict(&Place::of(state))? {
            Some(verdict) => (verdict.person, verdict.why),
            None => (None, Some("its record cannot be read".into())),
        };
        let (name, reason) = (declared.name.to_string(), one_line(&declared.reason, 600));
        Ok(Some(Self {
            delegation_id: state.id.clone(),
            story_id: state.story.clone(),
            kind: "approval",
            approved_at: state.started_at,
            base: state.binding.merge_base,
            head: state.first_head,
            counts: counted.is_some(),
            person: counted.unwrap_or(Person { name, label: PersonLabel::Declared, reason }),
            why,
        }))
    }

    pub fn sentences(&self) -> Vec<String> {
        let Self { person, base, head, .. } = self;
        let mut sentences = vec![
            format!("{person} approved {}..{} at {}.", base.short(), head.short(), minute(self.approved_at)),
            format!("Reason: {}", person.reason),
        ];
        sentences.extend(self.why.iter().map(|why| format!("It does not count: {why}.")));
        sentences
    }
}

impl Display for ApprovalSummary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Approval {}\n", self.delegation_id)?;
        self.sentences().iter().try_for_each(|sentence| writeln!(f, "  {sentence}"))
    }
}
