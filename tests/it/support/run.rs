//! A finished process, and assertions on it that say what it printed.

use std::process::{Command, Stdio};

pub type Value = serde_json::Value;

#[derive(Debug)]
pub struct Run {
    line: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(line: &str, command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { line: line.into(), code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "`{}` printed:\n{}{}", self.line, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        Json(serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not one JSON object: {self:?}")))
    }

    #[track_caller]
    pub fn ok(self) -> Json {
        let json = self.exits(0).json();
        assert_eq!(json.0["ok"], true);
        json
    }

    /// Every failure has a token, a cause and a next step.
    #[track_caller]
    pub fn fails(self, code: i32, token: &str) -> Json {
        let json = self.exits(code).json();
        assert_eq!((&json.0["ok"], json.text("error")), (&Value::Bool(false), token), "{json:?}");
        assert!(!json.text("detail").is_empty() && !json.at("/next/why").is_empty(), "{json:?}");
        json
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Json(pub Value);

impl Json {
    #[track_caller]
    pub fn text(&self, key: &str) -> &str {
        self.at(&format!("/{key}"))
    }

    /// The string at a JSON pointer.
    #[track_caller]
    pub fn at(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_else(|| panic!("no text at {pointer} in {}", self.0))
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> Vec<&str> {
        self.0[key]
            .as_array()
            .unwrap_or_else(|| panic!("no list {key} in {}", self.0))
            .iter()
            .map(|item| item.as_str().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.0.to_string().contains(words), "`{words}` is not in {}", self.0);
        self
    }
}

impl std::ops::Index<&str> for Json {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.0[key]
    }
}
