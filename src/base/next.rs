use std::fmt::{self, Display};

use serde::Serialize;

use super::{PROGRAM, text};

/// The one next step.
#[derive(Clone, PartialEq, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Next {
    pub action: Action,
    pub command: Option<String>,
    pub why: String,
    /// The step is the owner's decision, and `why` is the question to put to them.
    pub needs_owner: bool,
}

impl Next {
    pub fn none(why: impl Into<String>) -> Self {
        Self { action: Action::None, command: None, why: why.into(), needs_owner: false }
    }

    /// A step that plain git takes.
    pub fn git(words: &[String], why: impl Into<String>) -> Self {
        Self { command: Some(format!("git {}", text::shell_words(words))), ..Self::none(why) }
    }
}

/// What kind of step comes next. It is also the name of the command that takes it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Step,
    Dispatch,
    Wait,
    Validate,
    Lost,
    Rule,
    Conclude,
    Recover,
    Status,
    Spawn,
    Collect,
    Dismiss,
    Close,
    Merge,
    Witness,
    Review,
    Sync,
    None,
}

/// A suggested command. Every word is quoted as it is added, so none can become shell syntax.
pub struct CommandLine {
    action: Action,
    line: String,
}

impl CommandLine {
    pub fn new(action: Action) -> Self {
        Self { action, line: format!("{PROGRAM} {action}") }
    }

    /// A command of a group, such as `crew spawn`.
    pub fn under(group: &str, action: Action) -> Self {
        Self { action, line: format!("{PROGRAM} {group} {action}") }
    }

    pub fn arg(mut self, word: impl Display) -> Self {
        self.line.push(' ');
        self.line.push_str(&text::shell_word(&word.to_string()));
        self
    }

    pub fn flag(self, name: &str, value: impl Display) -> Self {
        self.arg(name).arg(value)
    }

    pub fn flag_if(self, name: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |line, value| line.flag(name, value))
    }

    pub fn because(self, why: impl Into<String>) -> Next {
        Next { action: self.action, command: Some(self.line), why: why.into(), needs_owner: false }
    }

    pub fn if_owner_agrees(self, question: impl Into<String>) -> Next {
        Next { needs_owner: true, ..self.because(question) }
    }
}

impl Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}
