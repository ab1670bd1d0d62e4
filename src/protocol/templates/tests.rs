use crate::{
    kernel::HandedIn,
    parse::Document,
    protocol::findings::{FINDINGS, Review},
};

fn read(text: &str) -> Review {
    let handed_in = HandedIn { root: "/my repo".into(), ..HandedIn::default() };
    Review::read(&Document::parse(text, &[FINDINGS]), &handed_in, Some(&[]))
}

/// Each finding's severity and location, or else the faults.
fn listed(body: &str) -> Result<String, String> {
    let review = read(&format!("Verdict: changes requested\n\n{body}\n"));
    let found = review.findings.iter().map(|(_, it)| format!("{} {}", it.severity, it.location));
    match &review.faults[..] {
        [] => Ok(Vec::from_iter(found).join(", ")),
        faults => Err(format!("{faults:?}")),
    }
}

fn verdict(words: &str) -> Option<bool> {
    Some(read(&format!("I read it all.\n\n{words}\n")).conclusion?.ok()?.approves)
}

#[test]
fn a_stated_severity_is_read_in_every_common_layout() {
    for body in [
        "### Critical\n1. a.rs:1 leaks\n\n### Minor (nice to have)\n- b.rs:2 is long",
        "## 🔴 Critical issues (1)\nOne thing:\n\n* It leaks, at\n  `a.rs:1`.\n\n## 🔵 Nits\nSee b.rs:2, which is long.",
        "**Critical:**\n\n1. It leaks (`a.rs:1`)\n\n**Minor:**\n\n1. Too long (b.rs:2)\n\n**What I ran:**\n- the tests",
        "CRITICAL:\n- a.rs:1 leaks\nMINOR:\n- b.rs:2 is long\n\n**Reasoning:** see c.rs:3",
        "Critical\n--------\n- a.rs:1 leaks\n\nMinor\n-----\n- b.rs:2 is long",
        "- **Critical:**\n\t- a.rs:1 leaks\n- **Important:** none\n- **Minor:**\n\t- b.rs:2 is long",
        "## Must fix\n**1. It leaks**\nAt a.rs:1.\n\nFix: close it\n\n## Nice to have\n**2. Long**\n- File: b.rs\n- Line: 2",
        "## Critical\n### It leaks\n**Location:** `a.rs:1`\n\n**Recommendation:**\n```\nclose()\n```\n## Minor\n### Long\nb.rs:2",
        "## Findings\n- **Critical:** a.rs:1 leaks\n- Minor — b.rs:2 is long",
        "Full review comments:\n\n- [P0] Close it — /my repo/a.rs:1\n  It leaks.\n\n- [P2] Shorten it — /my repo/b.rs:2",
        "## Issues\n### 1. It leaks [CRITICAL]\n- **File:** a.rs:1\n### 2. Long (minor)\nb.rs:2",
        "## Issues\n### a.rs\n1. It leaks\n   - Severity: Critical\n   - Where: a.rs:1\n### b.rs\n1. Long\n   - Severity: nit\n   - Where: b.rs:2",
        "### It leaks\n**Severity:** Critical\n**File:** a.rs:1\n\n### Long\n**Severity:** Low\n**File:** b.rs:2",
        "| # | Severity | Location | Issue |\n|---|---|---|---|\n| 1 | **Critical** | `a.rs:1` | It leaks |\n| 2 | Minor | b.rs:2 | Too long |",
        "## Findings\n- title: It leaks\n  severity: Critical\n  location: a.rs:1\n- title: Long\n  severity: Minor\n  location: b.rs:2",
        "### Critical\n- File: a.rs:1\n- Issue: it leaks\n\n### Minor\n- File: b.rs:2\n- Issue: too long\n\nCritical: 1",
        "FINDINGS:\n- id: F-7, severity: Critical, loadBearing: yes, location: a.rs:1, evidence: it has id: 4\n\n\
         ## Summary\n- Critical: it leaks\n- Minor: b.rs:2 is long",
    ] {
        assert_eq!(listed(body), Ok("Critical a.rs:1, Minor b.rs:2".into()), "{body}");
    }
}

#[test]
fn an_issue_keeps_its_words() {
    let review = read(
        "Ready to merge? No\n#### Important\n1. **It leaks**\n   - File: a.rs:1\n   - Issue: it is\n     never closed\n   \
         - Why it matters: handles run out\n   - Fix: close it",
    );
    let [(3, found)] = &review.findings[..] else { panic!("{:?}", review.findings) };
    assert_eq!(found.evidence, "It leaks — it is never closed");
    assert_eq!((found.impact.as_deref(), found.correction.as_deref()), (Some("handles run out"), Some("close it")));
}

#[test]
fn a_severity_is_never_guessed() {
    for body in [
        "## Issues\n- a.rs:1 leaks",
        "## Potential issues and risks\n### It leaks\nAt a.rs:1.",
        "## Issues\n### Minor\n- b.rs:2 is long\n### Other\n- a.rs:1 leaks",
        "### High\n- a.rs:1 leaks",
        "- **Medium:** a.rs:1 leaks",
        "### Critical / Important\n- a.rs:1 leaks",
        "### Minor\n1. It leaks\n   - Severity: Critical",
        "## Findings\n| Severity | Issue |\n|-|-|\n| Warning | a.rs:1 leaks |",
    ] {
        assert!(listed(body).is_err_and(|faults| faults.contains("none is guessed")), "{body}: {:?}", listed(body));
    }
}

#[test]
fn what_only_looks_like_an_issue_is_none() {
    for body in [
        "### Critical\nNone.\n\nIt is sound all through.\n### Important (0)\n- _None found in this range._",
        "### Critical issues\n✅ No critical or important issues were found.\n### Important\n(none)\n### Minor\nN/A",
        "## Critical\n\nKeine.\n\n## Important\nI found no blocking problems.\n\n**Strengths:**\n- It is short.",
        "**Critical:** none\n**Important:** 0\n\n- It is short.\n- Blockers: none",
        "## Critical path\n- The first page is as it was.\n## Important notes\n- It needs a database.",
        "Critical paths are tested.\n\nImportant: run the migration first.\n\n- High coverage\n- **Low coupling**: good",
        "- Story 1 (P1): done as asked\n- P1: paging works\n- Risk (Low)\n- Priority: High",
        "## Critical issues fixed\n- a.rs:1 leaked\n## Earlier\n- **Critical:** a.rs:1 leaked — RESOLVED\n- ~~Important: b.rs:2~~",
        "| Severity | Count |\n|---|---|\n| Critical | 0 |\n| Important | 0 |",
        "```\n### Critical\n- a.rs:1 leaks\n```\n> **Critical:** quoted from the last review",
    ] {
        assert_eq!(listed(body), Ok(String::new()), "{body}");
    }
}

#[test]
fn what_only_looks_like_no_issue_is_one() {
    for item in [
        "None of the tests run",
        "No test covers it",
        "Nothing closes the file",
        "It is NOT FIXED",
        "Its size is fixed",
    ] {
        assert_eq!(listed(&format!("### Important\n- {item}")), Ok("Important the whole change".into()), "{item}");
    }
}

#[test]
fn a_stated_verdict_is_read() {
    for words in [
        "**Ready to merge?** Yes",
        "**Ready to merge: Yes** — only minor items remain",
        "## Verdict\n\nReady to merge",
        "### Final verdict: ✅ APPROVE",
        "Overall assessment: approved with minor comments",
        "- ✅ Spec compliant. Each file has its hunk.\n\n**Task quality:** Approved",
        "Spec ✅\nQuality: Approved",
        "## Verdict\n| Gate | Result |\n|-|-|\n| **Spec compliance** | PASS |\n| Code quality | Approved |",
        "**Fix round:** All findings addressed, no new breakage.",
        "Verdict: LGTM\n\nRecommendation: merge the two loops some day",
    ] {
        assert_eq!(verdict(words), Some(true), "{words}");
    }
    for words in [
        "**Ready to merge?** No",
        "Ready to merge: yes, with fixes",
        "**Verdict:** REQUEST_CHANGES (1 P1)",
        "**Task quality:** Needs fixes.",
        "### Spec Compliance\n- ❌ Issues found: no paging\n\nTask quality: Approved",
    ] {
        assert_eq!(verdict(words), Some(false), "{words}");
    }
}

#[test]
fn a_verdict_is_never_guessed() {
    for words in [
        "Looks good to me.",
        "Status: PASS",
        "**Ready to merge?** [Yes/No/With fixes]",
        "Ready to merge? Yes | No",
        "Ready to merge? Almost!",
        "Ready to merge? Yes, once it builds",
        "Ready to merge? Yes\nReady to merge? No",
        "Verdict: approved with one fix",
        "Verdict: approved (conditional)",
        "Verdict: ~~approved~~",
        "Verdict: no blockers",
        "## Verdict\n- [ ] Approve",
        "Verdict: approve\nSpec compliant: no",
        "Verdict: approve\nRecommendation: merge after the fix",
        "Task quality: Approved",
        "✅ Spec compliant",
        "```\nVerdict: approve\n```",
    ] {
        assert_eq!(verdict(words), None, "{words}");
    }
    assert!(matches!(read("## Verdict\nApproved\n").conclusion, Some(Err(_))), "a verdict alone is no review");
}

#[test]
fn json_is_read_bare_fenced_or_amid_prose() {
    let json = r#"{"findings": [{"title": "[P1] Close it", "body": "It leaks.", "priority": 1,
        "code_location": {"absolute_file_path": "/my repo/a.rs", "line_range": {"start": 1, "end": 3}}}],
        "overall_correctness": "patch is incorrect"}"#;
    let untagged = json.replace("[P1] ", "");
    for text in [
        json.into(),
        format!("```json\n{json}\n```"),
        format!("Here:\n```\n{json}\n```\nDone."),
        untagged.clone(),
        json.replace(r#""priority": 1,"#, ""),
    ] {
        let review = read(&text);
        assert!(matches!(review.conclusion, Some(Ok(ref it)) if !it.approves) && review.faults.is_empty(), "{text}");
        let found = Vec::from_iter(review.findings.iter().map(|(_, it)| format!("{} {}", it.severity, it.location)));
        assert_eq!(found, ["Important a.rs:1"], "{text}");
    }
    for doubtful in [
        json.replace(": 1,\n", ": 3,\n"),
        untagged.replace(": 1,\n", ": null,\n"),
        untagged.replace(": 1,\n", ": 9,\n"),
    ] {
        assert!(!read(&doubtful).faults.is_empty(), "{doubtful}");
    }
    for broken in
        [json.replace("\"findings\"", "\"notes\""), json.replace("is incorrect", "is fine"), format!("{json}\n{json}")]
    {
        assert!(matches!(read(&broken).conclusion, Some(Err(_))), "{broken}");
    }
}
