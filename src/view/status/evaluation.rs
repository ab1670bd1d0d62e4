//! The latest verdict, and what to know before relying on it.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::{
    base::{Oid, Verdict, text},
    kernel::{Coverage, Delegation},
    review::{Assessment, LatestVerdict},
    view::words::capitalised,
};

/// The latest verdict, and the commit that it is on.
#[derive(Default, Serialize)]
pub struct Evaluation {
    label: String,
    pub(super) recommendation: Option<Verdict>,
    commit: Option<Oid>,
    coverage: Option<Coverage>,
    /// The evaluator saw files that HEAD does not hold.
    dirty: bool,
}

impl Evaluation {
    pub fn of(delegation: &Delegation) -> Self {
        let Some(LatestVerdict { verdict, commit, coverage, is_dirty: dirty, .. }) = LatestVerdict::of(delegation)
        else {
            return Self { label: "not evaluated".into(), ..Self::default() };
        };
        let mut label = format!("the verdict on {} is {verdict}", commit.short());
        if let Some(weaker @ (Coverage::SameTree | Coverage::SameChange)) = coverage {
            label += &format!(", now {weaker}");
        }
        if dirty {
            label += ", with uncommitted files (dirty)";
        }
        Self { label, recommendation: Some(verdict), commit: Some(commit), coverage, dirty }
    }
}

impl Display for Evaluation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// What a reader must know before relying on an approving `verdict`.
pub fn caveats(verdict: Verdict, branch: &Assessment) -> Vec<String> {
    let mut caveats = Vec::new();
    if !verdict.approves() {
        return caveats;
    }
    let uncovered = branch.uncovered().count();
    if uncovered > 0 {
        caveats.push(format!("It does not cover {}.", text::count(uncovered, "commit")));
    }
    if let Some(why) = branch.uncovered().find_map(|commit| commit.doubt.as_ref()) {
        caveats.push(capitalised(&format!("{why}.")));
    }
    caveats.extend(branch.overruled().iter().map(|rejection| format!("It overrules {rejection}.")));
    caveats
}
