//! A tool's schema and the reading of its arguments, both from the command's own definition.

use std::{
    any::TypeId,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Value, json};

use super::JsonObject;
use crate::base::{Error, Result, text};

/// A flag keeps its name, so that `next.command` reads as a call.
fn name(arg: &Arg) -> &str {
    arg.get_long().unwrap_or(arg.get_id().as_str())
}

fn holds<T: 'static>(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<T>()
}

fn is_switch(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::SetTrue)
}

fn is_list(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// Where a tool's command has a subcommand, it has only one, and that has the arguments.
fn subcommand(command: &Command) -> Option<&Command> {
    command.get_subcommands().next()
}

pub fn schema(command: &Command) -> Value {
    let shown = || subcommand(command).unwrap_or(command).get_arguments().filter(|arg| !arg.is_hide_set());
    let properties: JsonObject = shown().map(|arg| (name(arg).into(), property(arg))).collect();
    let required: Vec<_> = shown().filter(|arg| arg.is_required_set()).map(name).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn property(arg: &Arg) -> Value {
    let choices = arg.get_possible_values();
    let choices: Vec<_> = choices.iter().filter(|it| !it.is_hide_set()).map(|it| it.get_name()).collect();
    let one = if is_switch(arg) {
        json!({"type": "boolean"})
    } else if holds::<u64>(arg) || holds::<u32>(arg) || holds::<u8>(arg) {
        json!({"type": "integer", "minimum": 0})
    } else if choices.is_empty() {
        json!({"type": "string"})
    } else {
        json!({"type": "string", "enum": choices})
    };
    let mut property = if is_list(arg) { json!({"type": "array", "items": one}) } else { one };
    let mut help = arg.get_help().map(ToString::to_string);
    if holds::<PathBuf>(arg) {
        help = Some(format!("A path. {}", help.unwrap_or_default()));
    }
    if let Some(help) = help {
        property["description"] = help.trim_end().into();
    }
    property
}

pub fn parse(whole: &Command, given: &JsonObject) -> Result<ArgMatches> {
    let command = subcommand(whole).unwrap_or(whole);
    let usage = |detail: String| Error::usage(detail).hint("The tool's schema lists its arguments.");
    if let Some(unknown) = given.keys().find(|key| command.get_arguments().all(|arg| name(arg) != *key)) {
        let known = command.get_arguments().map(name).collect::<Vec<_>>().join(", ");
        return Err(usage(format!("there is no argument `{}`; this tool takes: {known}", text::one_line(unknown, 80))));
    }
    // `--flag=value` and `--` keep any value from being read as a flag.
    let mut flags = Vec::from_iter(subcommand(whole).map(|subcommand| subcommand.get_name().to_owned()));
    let (mut positionals, mut skipped) = (vec!["--".to_owned()], None);
    for arg in command.get_arguments() {
        let values = words(arg, given.get(name(arg)).unwrap_or(&Value::Null));
        let values = values.map_err(|expected| usage(format!("`{}` must be {expected}", name(arg))))?;
        match (arg.get_long(), skipped) {
            (Some(long), _) if is_switch(arg) => flags.extend(values.iter().map(|_| format!("--{long}"))),
            (Some(long), _) => flags.extend(values.iter().map(|value| format!("--{long}={value}"))),
            (None, _) if values.is_empty() => skipped = Some(name(arg)),
            (None, Some(earlier)) => return Err(usage(format!("`{}` needs `{earlier}`", name(arg)))),
            (None, None) => positionals.extend(values),
        }
    }
    whole.clone().no_binary_name(true).try_get_matches_from(flags.into_iter().chain(positionals)).map_err(|error| {
        let words = error.render().to_string();
        usage(text::one_line(words.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default(), 400))
    })
}

/// The error says what was expected.
fn words(arg: &Arg, value: &Value) -> Result<Vec<String>, &'static str> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Bool(is_on) if is_switch(arg) => Ok(Vec::from_iter(is_on.then(String::new))),
        _ if is_switch(arg) => Err("true or false"),
        Value::Array(items) if is_list(arg) => {
            items.iter().map(|item| words(arg, item)).collect::<Result<Vec<_>, _>>().map(|lists| lists.concat())
        }
        Value::String(path) if holds::<PathBuf>(arg) && is_stream(path) => {
            Err("a file, since the server's standard input is its connection")
        }
        Value::String(word) => Ok(vec![word.clone()]),
        Value::Number(number) => Ok(vec![number.to_string()]),
        _ => Err(if is_list(arg) { "a list of strings" } else { "a string" }),
    }
}

fn is_stream(path: &str) -> bool {
    path == "-" || Path::new(path).metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}
