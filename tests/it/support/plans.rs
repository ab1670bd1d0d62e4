//! Plans, and their roles' reports.

use super::{Json, Repo, Run};

pub const POLICY: &str = r#"{"contractVersion": 1, "ladder": {"valid": true}, "trackedDispatch": {"tierField": true},
    "policy": {"mode": "tiered", "currentTier": "capable", "currentRuntime": {"model": "m"}, "nextRequestResolved": true}}"#;

pub fn plan(tasks: usize) -> String {
    let task = |n| format!("## Task {n}: Part {n}\n\n**Implementer tier:** Fast\n\n- [ ] Build part {n}.\n\n");
    format!(
        "# Search\n\nThe goal.\n\n## Global Constraints\n\nNo new crates.\n\n{}## Afterwards\n\nShip it.\n",
        String::from_iter((1..=tasks).map(task))
    )
}

pub fn work(status: &str, concerns: &str) -> String {
    format!("STATUS: {status}\nCHANGES: added fn part()\nTESTS: ran them\nCONCERNS:\n{concerns}\n")
}

/// It approves unless something blocks.
pub fn review(severities: &[&str], verdicts: &str) -> String {
    let findings: String = severities
        .iter()
        .map(|it| format!("- severity: {it}\n  location: src/lib.txt:1\n  evidence: an {it} fault\n"))
        .collect();
    let fails = severities.iter().any(|severity| *severity != "Minor") || verdicts.contains("STILL_PRESENT");
    let quality = if fails { "CHANGES_REQUESTED" } else { "APPROVED" };
    format!(
        "SPEC: PASS\nQUALITY: {quality}\nFINDINGS:\n{}\nVERDICTS:\n{verdicts}",
        if findings.is_empty() { "none" } else { &findings }
    )
}

impl Repo {
    /// A run of an untracked plan.
    #[track_caller]
    pub fn running(tasks: usize, options: &str) -> Self {
        let repo = Self::new();
        repo.write("search.md", plan(tasks));
        repo.write("../policy.json", POLICY);
        repo.ok(&format!("plan start search.md --policy ../policy.json {options}"));
        repo
    }

    /// The same verdict for each finding that the brief's template lists.
    pub fn verdicts(&self, turn: &Json, verdict: &str) -> String {
        let brief = self.brief(turn);
        brief
            .lines()
            .filter_map(|line| line.strip_suffix("<your verdict>. <evidence>"))
            .map(|item| format!("{item}{verdict}. I looked.\n"))
            .collect()
    }

    /// Commits if the role is a writer that is done, reports `text`, and validates.
    pub fn answer(&self, turn: &Json, text: &str) -> Run {
        if text.starts_with("STATUS: DONE") {
            self.sh(&format!("echo {} >> src/lib.txt && git add src && git commit -qm work src", turn.text("ticket")));
        }
        self.write(turn.text("reportPath"), text);
        self.validate(turn)
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> Json {
        self.answer(&self.ok("dispatch"), text).ok()
    }

    /// The next `turns` roles all succeed.
    #[track_caller]
    pub fn advance(&self, turns: usize) -> &Self {
        for _ in 0..turns {
            let turn = self.ok("dispatch");
            let is_reviewer = turn.text("role").ends_with("reviewer");
            self.answer(
                &turn,
                &if is_reviewer { review(&[], &self.verdicts(&turn, "RESOLVED")) } else { work("DONE", "none") },
            )
            .ok();
        }
        self
    }

    pub fn phase(&self) -> String {
        self.ok("status").text("phase").into()
    }
}
