//! Crews, and their members' reports.

use super::{Json, Repo, Run};

pub const FILES: &str = "--brief-file ../brief.md --report-file auto";

pub fn envelope(status: &str, changed: &str) -> String {
    format!(
        "A long story.\n\n<RESULT>\nstatus: {status}\nchanged: [{changed}]\nverified: []\ndecision: []\nremaining: \
         []\n</RESULT>\n"
    )
}

impl Repo {
    #[track_caller]
    pub fn crew(options: &str) -> Self {
        let repo = Self::new();
        repo.write("../brief.md", "Look into it.\n");
        repo.ok(&format!("crew open perf --goal 'Halve the start-up time' {options}"));
        repo
    }

    pub fn spawn(&self, name_and_options: &str) -> Run {
        self.delta(&format!("crew spawn --role explorer {FILES} {name_and_options}"))
    }

    /// Writes a round's report, and collects it.
    pub fn collect(&self, round: &Json, report: &str) -> Run {
        self.write(round.text("reportPath"), report);
        self.delta(&format!("crew collect {}", round.text("name")))
    }
}
