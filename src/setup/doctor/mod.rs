//! Checks the installation and this clone, and says how to fix each fault.

mod ci;
mod hooks;
mod machine;
mod policy;
mod record;

use serde::Serialize;

use crate::{
    base::{Error, Result, Token, text},
    git::Repo,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// Install missing git hooks and write missing notes. It removes nothing.
    #[arg(long)]
    fix: bool,
}

/// All that `doctor` has found.
#[derive(Serialize)]
pub struct Diagnosis {
    pub checks: Vec<Check>,
}

/// One finding.
#[derive(Serialize)]
pub struct Check {
    pub topic: Topic,
    pub status: Health,
    pub detail: String,
    /// None where nothing is left to do.
    #[serde(rename = "mend")]
    pub advice: Option<String>,
}

/// What a finding is about.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    Program,
    Git,
    Manual,
    Presets,
    Repository,
    Settings,
    Policy,
    Hooks,
    Hosts,
    Ci,
    Notes,
    Frames,
    Leases,
    Leftovers,
    Sync,
}

/// How serious a finding is.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Ok,
    Fixed,
    /// Worth a look, but nothing depends on it.
    Warning,
    /// A gate is off, or a command will fail.
    Problem,
}

impl Topic {
    fn ok(self, detail: impl Into<String>) -> Check {
        Check { topic: self, status: Health::Ok, detail: detail.into(), advice: None }
    }

    fn fixed(self, detail: impl Into<String>) -> Check {
        Check { status: Health::Fixed, ..self.ok(detail) }
    }

    fn warning(self, detail: impl Into<String>, advice: impl Into<String>) -> Check {
        Check { status: Health::Warning, advice: Some(advice.into()), ..self.ok(detail) }
    }

    fn problem(self, detail: impl Into<String>, advice: impl Into<String>) -> Check {
        Check { status: Health::Problem, ..self.warning(detail, advice) }
    }

    fn failed(self, error: &Error) -> Check {
        self.problem(&error.detail, advice_for(error))
    }

    /// A check that fails is a finding too, and the others still run. With nothing to say, it says `all_well`.
    fn conclude(self, all_well: &str, checks: Result<Vec<Check>>) -> Vec<Check> {
        match checks {
            Ok(checks) if checks.is_empty() => vec![self.ok(all_well)],
            Ok(checks) => checks,
            Err(error) => vec![self.failed(&error)],
        }
    }
}

fn advice_for(error: &Error) -> String {
    let next = error.next.as_ref().map(|next| match &next.command {
        Some(command) => format!("{} `{command}`", next.why),
        None => next.why.clone(),
    });
    next.unwrap_or("Mend the cause, then repeat the command.".into())
}

pub fn run(&Request { fix }: &Request) -> Result<Reply<Diagnosis>> {
    let programs = machine::Programs::find();
    let mut checks = Vec::from(programs.checks());
    checks.extend([machine::git(), machine::manual()]);
    checks
        .extend(Topic::Presets.conclude("There is none, so roles run on the supervisor's model.", machine::presets()));
    match Repo::discover() {
        Ok(repo) => {
            checks.extend(hooks::of_git(&repo, programs.serves_hooks(), fix));
            checks.extend(hooks::of_hosts(&repo));
            checks.extend(ci::checks(&repo));
            checks.extend(policy::checks(&repo));
            checks.extend(record::checks(&repo, fix));
        }
        Err(none) if none.token == Token::NotARepository => {
            checks.push(Topic::Repository.warning(&none.detail, advice_for(&none)));
        }
        Err(unusable) => checks.push(Topic::Repository.failed(&unusable)),
    }
    Ok(Reply::plain(Diagnosis { checks }))
}

impl Diagnosis {
    /// None unless there is a problem.
    pub fn refusal(&self) -> Option<Error> {
        let problems: Vec<_> = self.checks.iter().filter(|check| check.status == Health::Problem).collect();
        let mut topics: Vec<_> = problems.iter().map(|check| check.topic).collect();
        topics.dedup();
        let detail = format!("{}, under {}", text::count(problems.len(), "problem"), text::list(topics));
        Some(Error::new(Token::SetupFaulty, detail).hint(problems.first()?.advice.clone()?).with_all(self))
    }
}
