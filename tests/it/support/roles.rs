//! Scripted roles.

use super::{
    Json, Repo, Run,
    plans::{review, work},
};

pub const EVIDENCE: &str = "Commits: see the range\nCommands: make test\nEvidence: it passes\nLimitations: none\n";

pub fn evaluation(recommendation: &str) -> String {
    format!("## Inputs checked\nall\n\n## Rationale\nI read it.\n\nRecommendation: {recommendation}\n")
}

impl Repo {
    /// Writes a valid report for a dispatched turn.
    pub fn report(&self, turn: &Json) {
        let text = match turn.text("role") {
            "builder" => EVIDENCE.into(),
            "evaluator" => evaluation("merge"),
            "implementer" | "fixer" | "final-fixer" => work("DONE", "none"),
            role if role.ends_with("reviewer") => review(&[], &self.verdicts(turn, "RESOLVED")),
            role => format!("What the {role} thinks.\n"),
        };
        self.write(turn.text("reportPath"), text);
    }

    /// The ticket serves as the session, since it too is the turn's own.
    pub fn validate(&self, turn: &Json) -> Run {
        self.delta(&format!("validate {0} --session {0}", turn.text("ticket")))
    }

    /// Dispatches the next role, has it run `script` and report, and validates it.
    #[track_caller]
    pub fn turn(&self, script: &str) -> Run {
        let turn = self.ok("dispatch");
        self.sh(script);
        self.report(&turn);
        self.validate(&turn)
    }

    /// A delegation in which the builder has passed and the evaluator is due.
    #[track_caller]
    pub fn build(&self, options: &str) -> &Self {
        self.ok(&format!("prepare US-7 --profile verified {options}"));
        self.turn(
            "printf 'fn search()\\nfn index()\\n' > src/feature.txt; sed -i 's/^line 5$/line five/' src/lib.txt
                   git add src/feature.txt && git commit -qm feature src/feature.txt src/lib.txt",
        )
        .ok();
        self
    }

    pub fn hand_off(&self) -> Run {
        self.delta("conclude --delivery-disposition owner_continue")
    }

    /// Runs the command that `next` prints, as a supervisor would.
    #[track_caller]
    pub fn follow_next(&self) -> Json {
        self.try_sh(&format!("{} --json", self.ok("next").at("/next/command"))).ok()
    }

    pub fn brief(&self, turn: &Json) -> String {
        self.read(turn.text("briefPath"))
    }
}
