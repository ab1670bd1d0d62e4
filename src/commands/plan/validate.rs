//! Reads a plan, and lists its tasks or all its faults.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Serialize;

use crate::{
    base::{Artifact, Digest, Error, Result, Tier, Token},
    input,
    parse::{
        self,
        plan::{self, Dialect, Plan},
    },
    protocol::plan::{Phase, StoredPlan, Task, TaskStatus},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The plan, in Markdown
    plan: PathBuf,
    #[command(flatten)]
    dialect_options: DialectOptions,
}

#[derive(clap::Args)]
pub struct DialectOptions {
    /// Accept only `## Task N: Title` from 1, each with one `**Implementer tier:**` line
    #[arg(long, conflicts_with_all = ["default_tier", "tier_alias"])]
    strict: bool,
    /// The tier of a task that names none
    #[arg(long, value_name = "TIER", ignore_case = true)]
    default_tier: Option<Tier>,
    /// Read another word as a tier, as in haiku=economy
    #[arg(long, value_name = "WORD=TIER", value_parser = parse_alias)]
    tier_alias: Vec<(String, Tier)>,
}

fn parse_alias(text: &str) -> Result<(String, Tier), String> {
    let (word, tier) = text.split_once('=').ok_or("expected WORD=TIER")?;
    Ok((word.trim().to_lowercase(), Tier::from_str(tier.trim(), true).map_err(|_| format!("`{tier}` is not a tier"))?))
}

impl DialectOptions {
    /// These flags, on top of what a run has recorded.
    pub fn dialect(&self, recorded: Option<&Dialect>) -> Dialect {
        let mut dialect = recorded.cloned().unwrap_or_default();
        dialect.strict |= self.strict;
        dialect.default_tier = self.default_tier.or(dialect.default_tier);
        dialect.tier_aliases.extend(self.tier_alias.iter().cloned());
        dialect
    }
}

/// A valid plan's tasks and constraints.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    pub plan_digest: Digest,
    pub global_constraints: Option<String>,
    pub tasks: Vec<plan::Task>,
}

pub fn run(request: &Request) -> Result<Reply<Outline>> {
    let bytes = read(&request.plan)?;
    let text = parse::decode(&bytes);
    let (plan, warnings) = parse(&request.plan, &text, &request.dialect_options.dialect(None))?;
    let outline =
        Outline { plan_digest: Digest::of(&bytes), global_constraints: plan.constraints(), tasks: plan.tasks };
    Ok(Reply { warnings, ..Reply::plain(outline) })
}

pub fn read(file: &Path) -> Result<Vec<u8>> {
    input::read(file, plan::MAX_BYTES, Token::InputUnreadable)
}

pub fn invalid(detail: impl Into<String>) -> Error {
    Error::new(Token::PlanInvalid, detail)
        .with("phase", Phase::PlanInvalid)
        .hint("Correct the plan, then repeat the command. Nothing was recorded.")
}

fn parse<'a>(file: &Path, text: &'a str, dialect: &Dialect) -> Result<(Plan<'a>, Vec<String>)> {
    let plan = Plan::parse(text, dialect).map_err(|faults| {
        let diagnostics: Vec<_> =
            faults.iter().map(|fault| serde_json::json!({"line": fault.line, "message": fault.message})).collect();
        let lines: Vec<_> = faults.iter().map(|fault| fault.in_file(file.display())).collect();
        invalid(lines.join("\n")).with("diagnostics", diagnostics)
    })?;
    let warnings = plan.warnings.iter().take(50).map(|warning| warning.in_file(file.display())).collect();
    Ok((plan, warnings))
}

/// The plan as a run would keep it, and warnings.
pub fn to_stored(file: &Path, bytes: &[u8], dialect: Dialect) -> Result<(StoredPlan, Vec<String>)> {
    let text = parse::decode(bytes);
    let (plan, warnings) = parse(file, &text, &dialect)?;
    let task = |task: &plan::Task| Task {
        id: task.id.clone(),
        title: task.title.clone(),
        tier: task.implementer_tier,
        digest: plan.task_digest(&task.id),
        status: if task.ticked { TaskStatus::Skipped } else { TaskStatus::Pending },
        fix_rounds: 0,
        note: String::new(),
        report: None,
        unreviewed: false,
    };
    let stored = Artifact::new(format!("inputs/plan-{}.md", Digest::of(bytes).prefix(8)), bytes);
    Ok((StoredPlan { file: stored, tasks: plan.tasks.iter().map(task).collect(), dialect }, warnings))
}
