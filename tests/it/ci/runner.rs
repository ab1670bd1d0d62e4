//! Runs an installed job's own lines in a fresh clone, as its forge would. Only `cargo` is a stand-in.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{PROGRAM, Repo, Run};

pub const GITHUB: &str = ".github/workflows/git-delta.yml";
pub const GITLAB: &str = ".gitlab/git-delta.yml";

/// A forge's variables, or the values that its expressions can name.
pub type Values = BTreeMap<String, String>;

/// What a job has done.
#[derive(Default, Debug)]
pub struct Outcome {
    pub name: String,
    pub code: i32,
    pub log: String,
    pub report: String,
}

impl Outcome {
    #[track_caller]
    pub fn ends(&self, code: i32, words: &str) -> &Self {
        assert!(self.code == code && self.log.contains(words), "not {code} and {words}: {self:#?}");
        self
    }

    fn add(&mut self, run: Run, may_fail: bool) {
        self.log += &format!("{}{}", run.stdout, run.stderr);
        if self.code == 0 && !may_fail {
            self.code = run.code.unwrap();
        }
    }
}

/// The part of both forges' expressions that the jobs use. The empty string is false.
fn evaluate(expression: &str, values: &Values) -> String {
    let value = |part: &str| evaluate(part, values);
    if let Some((one, other)) = expression.split_once("||") {
        return if value(one).is_empty() { value(other) } else { value(one) };
    }
    if let Some((one, other)) = expression.split_once("&&") {
        return if value(one).is_empty() { String::new() } else { value(other) };
    }
    for (operator, wants_equal) in [("==", true), ("!=", false)] {
        if let Some((one, other)) = expression.split_once(operator) {
            return if (value(one) == value(other)) == wants_equal { "true".into() } else { String::new() };
        }
    }
    match expression.trim() {
        "!cancelled()" => "true".into(),
        quoted if quoted.starts_with(['\'', '"']) => quoted.trim_matches(['\'', '"']).into(),
        name => values.get(name.trim_start_matches('$')).cloned().unwrap_or_default(),
    }
}

fn expand(text: &str, values: &Values) -> String {
    let Some((before, rest)) = text.split_once("${{") else { return text.into() };
    let (expression, after) = rest.split_once("}}").unwrap();
    format!("{before}{}{}", evaluate(expression, values), expand(after, values))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An empty machine, on which only the cache is left of the last job.
fn machine(repo: &Repo) -> Repo {
    let cargo = format!(
        r#"#!/bin/sh
        echo "cargo $*"
        while [ "$1" != --root ]; do shift; done
        mkdir -p "$2/bin" && cd "$2/bin"
        printf '#!/bin/sh\nexec "{PROGRAM}" "$@"\n' > git-delta-team && chmod +x git-delta-team"#
    );
    let home = repo.at(repo.home());
    home.write("tools/cargo", cargo);
    home.write("tools/git-delta-team", "#!/bin/sh\necho 'not installed'; exit 127");
    home.sh("chmod +x tools/* && rm -rf job && mkdir -p job/clone job/temp cache && touch job/path job/summary");
    home.at("job/clone")
}

fn bash(clone: &Repo, script: &str, variables: &Values) -> Run {
    let script = format!("PATH=$(cat ~/job/path):~/tools:$PATH\n{script}");
    Run::of(&script, clone.command("bash").args(["-eo", "pipefail", "-c", &script]).envs(variables))
}

fn check_out(clone: &Repo, repo: &Repo, commit: &str) {
    clone.sh(&format!("git clone -q --no-local '{}/../remote.git' . && git checkout -q {commit}", repo.dir.display()));
}

pub fn github(repo: &Repo, mut values: Values) -> Outcome {
    let workflow: Value = serde_saphyr::from_str(&repo.read(GITHUB)).unwrap();
    assert!(workflow["on"].get(&values["github.event_name"]).is_some(), "the event starts no job");
    let (job, clone) = (&workflow["jobs"]["verify"], machine(repo));
    let mut variables = Values::new();
    for (name, file) in [("RUNNER_TEMP", "temp"), ("GITHUB_PATH", "path"), ("GITHUB_STEP_SUMMARY", "summary")] {
        variables.insert(name.into(), format!("{}/job/{file}", repo.home().display()));
    }
    values.insert("runner.temp".into(), variables["RUNNER_TEMP"].clone());
    for (name, value) in [&workflow, job].into_iter().flat_map(|level| level["env"].as_object().unwrap()) {
        variables.insert(name.clone(), expand(text(value), &values));
        values.insert(format!("env.{name}"), variables[name].clone());
    }

    let mut outcome = Outcome { name: expand(text(&job["name"]), &values), ..Outcome::default() };
    for step in job["steps"].as_array().unwrap() {
        let condition = step["if"].as_str().unwrap_or("'true'").trim_matches(['$', '{', '}']);
        if evaluate(condition, &values).is_empty() || outcome.code != 0 && !condition.contains("!cancelled()") {
            continue;
        }
        let [key, path, commit] = ["key", "path", "ref"].map(|name| expand(text(&step["with"][name]), &values));
        match text(&step["uses"]).split('@').next().unwrap() {
            "actions/checkout" => check_out(&clone, repo, &commit),
            "actions/cache/save" => _ = clone.sh(&format!("cp -R '{path}' ~/cache/{key}")),
            "actions/cache/restore" => {
                let hit = clone.try_sh(&format!("cp -R ~/cache/{key} '{path}' && printf true")).stdout;
                values.insert("steps.cache.outputs.cache-hit".into(), hit);
                values.insert("steps.cache.outputs.cache-primary-key".into(), key);
            }
            _ => {
                let script = step["run"].as_str().unwrap();
                assert!(!script.contains("${{"), "GitHub would paste text into: {script}");
                let run = bash(&clone, script, &variables);
                let result = if run.code == Some(0) { "success" } else { "failure" };
                values.insert(format!("steps.{}.outcome", text(&step["id"])), result.into());
                outcome.add(run, step["continue-on-error"] == true);
            }
        }
    }
    Outcome { report: clone.read("../summary"), ..outcome }
}

/// None if the job's rules keep it out of that pipeline.
pub fn gitlab(repo: &Repo, mut variables: Values) -> Option<Outcome> {
    let file: Value = serde_saphyr::from_str(&repo.read(GITLAB)).unwrap();
    let (job, clone) = (&file["git-delta"], machine(repo));
    job["rules"].as_array().unwrap().iter().find(|rule| !evaluate(text(&rule["if"]), &variables).is_empty())?;
    assert_eq!(job["stage"], ".post", "in another stage, the job would start a pipeline of its own");
    for (name, value) in job["variables"].as_object().unwrap() {
        variables.entry(name.clone()).or_insert(text(value).into());
    }
    variables.insert("CI_PROJECT_DIR".into(), clone.dir.display().to_string());
    check_out(&clone, repo, &variables["CI_COMMIT_SHA"]);

    let (cache, mut outcome) = (&job["cache"], Outcome::default());
    let (stored, cached) = (format!("~/cache/{}", text(&cache["key"])), text(&cache["paths"][0]));
    bash(&clone, &format!("! [ -d {stored} ] || cp -R {stored}/. {cached}"), &variables).exits(0);
    let lines: Vec<_> = job["script"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
    outcome.add(bash(&clone, &lines.join("\n"), &variables), false);
    let is_kept = |part: &Value| outcome.code == 0 || part["when"] == "always";
    if is_kept(cache) {
        bash(&clone, &format!("! [ -d {cached} ] || cp -R {cached}/. {stored}"), &variables).exits(0);
    }
    if is_kept(&job["artifacts"]) {
        outcome.report = clone.try_sh(&format!("cat {}", text(&job["artifacts"]["paths"][0]))).stdout;
    }
    Some(outcome)
}
