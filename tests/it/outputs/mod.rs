//! What the main commands print and store, held against snapshots.
//!
//! Each story is told twice, once as text and once with `--json`, and both must store the same record. After a change
//! that is meant, run the tests with `INSTA_UPDATE=always` and read the diff of `snapshots/`.

mod crew;
mod plan;
mod stable;
mod team;

use crate::support::{Json, PROGRAM, Repo, Run};

/// A repository, and the transcript of the commands that a story has shown in it.
struct Story {
    /// What is run here directly stays out of the transcript.
    repo: Repo,
    is_json: bool,
    transcript: String,
}

/// Tells a story in both forms, and compares its text, its JSON and its record with their snapshots.
fn tell(name: &str, story: fn(&mut Story)) {
    let [text, json] = [false, true].map(|is_json| {
        let mut telling = Story { repo: Repo::new(), is_json, transcript: String::new() };
        story(&mut telling);
        telling
    });
    let record = stable::text(&json.repo, &json.record());
    assert_eq!(record, stable::text(&text.repo, &text.record()), "`--json` changed what is stored");

    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(format!("{name}.text"), stable::text(&text.repo, &text.transcript));
        insta::assert_snapshot!(format!("{name}.json"), stable::text(&json.repo, &json.transcript));
        insta::assert_snapshot!(format!("{name}.record"), record);
    });
}

impl Story {
    /// Shows `git delta LINE`: its standard output, its standard error after `2>`, and its exit code.
    fn show(&mut self, line: &str) -> Run {
        let run = match self.is_json {
            true => self.repo.delta(line),
            false => Run::of(line, self.repo.command(PROGRAM).args(shlex::split(line).unwrap())),
        };
        self.transcript += &format!("$ git delta {line}\n");
        if self.is_json {
            let mut json = run.json().0;
            if line == "report" {
                assert!(json["content"].as_str().unwrap().starts_with("## "), "{json}");
                json["content"] = "<as in the text>".into();
            }
            self.transcript += &stable::json(&json);
        } else {
            self.transcript += &run.stdout;
        }
        for line in run.stderr.lines() {
            self.transcript += &format!("2> {line}\n");
        }
        self.transcript += &format!("[exit {}]\n\n", run.code.unwrap());
        run
    }

    #[track_caller]
    fn ok(&mut self, line: &str) {
        self.show(line).exits(0);
    }

    #[track_caller]
    fn fails(&mut self, line: &str, code: i32, token: &str) {
        let run = self.show(line).exits(code);
        match self.is_json {
            true => assert_eq!(run.json()["error"], token),
            false => assert!(run.stderr.contains(&format!("error[{token}]")), "{run:?}"),
        }
    }

    #[track_caller]
    fn refused(&mut self, line: &str, token: &str) {
        self.fails(line, 1, token);
    }

    /// Shows what a role or the owner does.
    #[track_caller]
    fn sh(&mut self, script: &str) {
        self.transcript += &format!("$ {script}\n\n");
        self.repo.sh(script);
    }

    /// Shows a dispatch. Repeating it records nothing, and gives the turn in either form of the story.
    #[track_caller]
    fn dispatch(&mut self) -> Json {
        self.ok("dispatch");
        self.repo.ok("dispatch")
    }

    /// Shows a turn's brief. The JSON holds the same words in one long line, so only the text is kept.
    #[track_caller]
    fn brief(&mut self, turn: &Json) {
        let line = format!("brief {}", turn.text("ticket"));
        if self.is_json {
            assert_eq!(self.repo.ok(&line).text("brief").trim(), self.repo.sh(&format!("git delta {line}")).trim());
        } else {
            self.ok(&line);
        }
    }

    fn report(&mut self, turn: &Json, text: &str) {
        self.transcript += &format!("# The report is {text:?}\n\n");
        self.repo.write(turn.text("reportPath"), text);
    }

    /// Every event under the subject of its commit, then the notes on the code.
    fn record(&self) -> String {
        let mut record = String::new();
        let log = self.repo.sh("git log --reverse --format='# %s' -p -U0 refs/delta/ledger -- '*/events/*'");
        for line in log.lines() {
            if line.starts_with("# ") {
                record += &format!("\n{line}\n");
            } else if line.starts_with("+{") {
                record += &stable::json(&serde_json::from_str(&line[1..]).unwrap());
            }
        }
        let notes = self.repo.sh("git log --topo-order --reverse --notes=delta --format='# Note on %H%n%N' main..HEAD");
        format!("{record}\n{notes}")
    }
}
