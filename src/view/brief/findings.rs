//! Findings in a brief. They read alike in every protocol, and are never cut.

use crate::kernel::{Finding, Observation};

pub const HOW_TO_DISPUTE: &str = "If a finding is wrong, change nothing for it. End your report with `VERDICTS:` and \
    a line such as\n`- F-3: DISPUTED, your evidence`, and the next reviewer decides. If you dispute them all, you need no commit.";
pub const HOW_TO_WITHDRAW: &str =
    "Where a finding is disputed, answer `WITHDRAWN` if the dispute is right, and `STILL_PRESENT` if not.";

pub fn listed<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut list = String::new();
    for finding in findings {
        list += &format!("- {finding}\n");
        let Observation { impact, correction, quote, located, .. } = &finding.observation;
        for (name, words) in [("Quote", quote), ("Impact", impact), ("Correction", correction)] {
            if let Some(words) = words {
                list += &format!("  {name}: {words}\n");
            }
        }
        if *located == Some(false) {
            list += "  Not located: git has no such file, line or quote, so check this finding before you act on it.\n";
        }
        if let Some(from) = finding.from.as_ref().filter(|_| finding.carried) {
            list += &format!("  From: the {}'s review in delegation {}\n", finding.raised_by, from.delegation_id);
        }
        // What reviewers have said since may be the word of one who is at work beside the reader.
        if let Some(dispute) = finding.dispute() {
            list += &format!("  DISPUTED by the writer: {}\n", dispute.evidence);
        }
    }
    list
}

/// The section that gives a writer or a reviewer its findings. Empty if there is none.
pub fn section(findings: &[Finding], writes: bool) -> String {
    if findings.is_empty() {
        return String::new();
    }
    if writes {
        return format!("## Findings to mend\n\n{HOW_TO_DISPUTE}\n\n{}\n", listed(findings));
    }
    format!(
        "## Findings of earlier reviews\n\nAnswer each under `VERDICTS`, with evidence: `RESOLVED`, `STILL_PRESENT`, or \
         `WITHDRAWN` if it was wrong.\nApprove only if each that is not Minor is resolved or withdrawn. Do not list them \
         again as new.\n\n{}\n",
        listed(findings)
    )
}

/// What goes at the end of a reviewer's template.
pub fn verdict_lines<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let lines = String::from_iter(findings.into_iter().map(|it| format!("- {}: <your verdict>. <evidence>\n", it.id)));
    if lines.is_empty() { lines } else { format!("\nVERDICTS:\n{lines}") }
}
