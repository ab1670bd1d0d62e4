//! Reads a plan, and lists its tasks or all its faults.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Serialize;

use crate::{
    base::{Artifact, Digest, Error, Next, Result, Tier, Token, text},
    input,
    parse::{
        self, Fault,
        plan::{self, Dialect, Format, Plan},
    },
    protocol::plan::{Phase, StoredPlan, Task, TaskStatus},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The plan, in Markdown, or Task Master's tasks.json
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
    /// What a task needs, whatever the plan says, as in 4=1,3 or 4=none
    #[arg(long, value_name = "ID=IDS", value_parser = parse_needs)]
    needs: Vec<(String, Vec<String>)>,
    /// A task that writes tests which should fail
    #[arg(long, value_name = "ID")]
    red: Vec<String>,
    /// Which tag of Task Master's file is the plan [default: master]
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
}

fn parse_needs(text: &str) -> Result<(String, Vec<String>), String> {
    const EXPECTED: &str = "expected a task's id and those that it needs, as in 4=1,3 or 4=none";
    let (task, list) = text.split_once('=').ok_or(EXPECTED)?;
    let mut needs: Vec<_> = list.split(',').map(|id| id.trim().to_owned()).collect();
    if task.trim().is_empty() || needs.iter().any(String::is_empty) {
        return Err(EXPECTED.into());
    }
    if list.trim().eq_ignore_ascii_case("none") {
        needs.clear();
    }
    Ok((task.trim().into(), needs))
}

fn parse_alias(text: &str) -> Result<(String, Tier), String> {
    let (word, tier) = text.split_once('=').ok_or("expected WORD=TIER")?;
    Ok((word.trim().to_lowercase(), Tier::from_str(tier.trim(), true).map_err(|_| format!("`{tier}` is not a tier"))?))
}

impl DialectOptions {
    /// These flags, on top of what a run has recorded.
    fn dialect(&self, recorded: Option<&Dialect>) -> Dialect {
        let mut dialect = recorded.cloned().unwrap_or_default();
        dialect.strict |= self.strict;
        dialect.default_tier = self.default_tier.or(dialect.default_tier);
        dialect.tier_aliases.extend(self.tier_alias.iter().cloned());
        for (task, _) in &self.needs {
            dialect.needs.remove(&task.to_uppercase());
        }
        for (task, needs) in &self.needs {
            dialect.needs.entry(task.to_uppercase()).or_default().extend_from_slice(needs);
        }
        dialect.red.extend(self.red.iter().map(|task| task.to_uppercase()));
        dialect.tag = self.tag.clone().or(dialect.tag);
        dialect
    }

    /// One of the flags that were given.
    pub fn any_given(&self) -> Option<&'static str> {
        let flags =
            [("--needs", !self.needs.is_empty()), ("--red", !self.red.is_empty()), ("--tag", self.tag.is_some())];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    /// Only these flags are held to the plan: an amendment may drop a task that recorded ones name.
    fn faults_for(&self, plan: &Plan<'_>) -> Vec<Fault> {
        let named = self.needs.iter().map(|(id, _)| ("--needs", id)).chain(self.red.iter().map(|id| ("--red", id)));
        let unknown = named.filter(|(_, id)| !plan.tasks.iter().any(|task| task.id.eq_ignore_ascii_case(id)));
        let ids = text::list(plan.tasks.iter().map(|task| &task.id));
        let fault = |(flag, id): (&str, &String)| {
            Fault::new(format!("{flag} names the task `{}`, but the plan has only {ids}", text::one_line(id, 40)))
        };
        let has_no_tags = self.tag.is_some() && plan.format() != Format::TaskMaster;
        let tag = has_no_tags.then(|| Fault::new("--tag is for Task Master's tasks.json, and this plan has no tags"));
        unknown.map(fault).chain(tag).collect()
    }
}

/// A valid plan's tasks and constraints.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    pub plan_digest: Digest,
    pub format: Format,
    pub global_constraints: Option<String>,
    /// How many tasks the longest chain of needs has. None if they form a cycle.
    pub depth: Option<usize>,
    pub tasks: Vec<ListedTask>,
}

/// A task, and those that it waits for.
#[derive(Serialize)]
pub struct ListedTask {
    #[serde(flatten)]
    pub task: plan::Task,
    pub needs: Vec<String>,
}

pub fn run(request: &Request) -> Result<Reply<Outline>> {
    let bytes = read(&request.plan)?;
    let text = parse::decode(&bytes);
    let (plan, warnings) = parse(&request.plan, &text, &request.dialect_options, None)?;
    let needs = plan.needs();
    let listed = |(task, direct): (&plan::Task, &Vec<usize>)| {
        let implied = || direct.iter().map(|need| plan.tasks[*need].id.clone()).collect();
        ListedTask { task: task.clone(), needs: task.needs.clone().unwrap_or_else(implied) }
    };
    let outline = Outline {
        plan_digest: Digest::of(&bytes),
        format: plan.format(),
        global_constraints: plan.constraints(),
        depth: needs.depth,
        tasks: plan.tasks.iter().zip(&needs.direct).map(listed).collect(),
    };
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

fn parse<'a>(
    file: &Path,
    text: &'a str,
    options: &DialectOptions,
    recorded: Option<&Dialect>,
) -> Result<(Plan<'a>, Vec<String>)> {
    let dialect = options.dialect(recorded);
    let plan = Plan::parse(text, &dialect).map_err(|faults| {
        let with_tier = Dialect { default_tier: Some(Tier::Standard), ..dialect.clone() };
        let lacks_only_tiers =
            dialect.default_tier.is_none() && !options.strict && Plan::parse(text, &with_tier).is_ok();
        refusal(file, &faults, lacks_only_tiers)
    })?;
    let faults = options.faults_for(&plan);
    if !faults.is_empty() {
        return Err(refusal(file, &faults, false));
    }
    let warnings = parse::fault_list(plan.warnings.iter().map(|warning| warning.in_file(file.display())));
    Ok((plan, warnings.lines().map(String::from).collect()))
}

fn refusal(file: &Path, faults: &[Fault], lacks_only_tiers: bool) -> Error {
    let diagnostics: Vec<_> =
        faults.iter().map(|fault| serde_json::json!({"line": fault.line, "message": fault.message})).collect();
    let detail = Vec::from_iter(faults.iter().map(|fault| fault.in_file(file.display()))).join("\n");
    if !lacks_only_tiers {
        return invalid(detail).with("diagnostics", diagnostics);
    }
    let why = format!(
        "With --default-tier standard, each task that names no tier has that one. The tiers are {}. Nothing was recorded.",
        text::list(Tier::value_variants())
    );
    Error::new(Token::PlanInvalid, detail)
        .with("phase", Phase::PlanInvalid)
        .with("diagnostics", diagnostics)
        .with(Error::MISSING_FLAGS, ["--default-tier", "standard"])
        .then(Next { needs_owner: true, ..Next::none(why) })
}

/// The plan as a run would keep it, and warnings.
pub fn to_stored(
    file: &Path,
    bytes: &[u8],
    options: &DialectOptions,
    recorded: Option<&Dialect>,
) -> Result<(StoredPlan, Vec<String>)> {
    let text = parse::decode(bytes);
    let (plan, warnings) = parse(file, &text, options, recorded)?;
    let dialect = options.dialect(recorded);
    let task = |task: &plan::Task| Task {
        id: task.id.clone(),
        title: task.title.clone(),
        tier: task.implementer_tier,
        digest: plan.task_digest(&task.id),
        status: if task.ticked { TaskStatus::Skipped } else { TaskStatus::Pending },
        fix_rounds: 0,
        why: None,
        context: Vec::new(),
        note: String::new(),
        report: None,
        unreviewed: false,
        needs: task.needs.clone(),
        files: task.files.clone(),
        expect_red: task.expect_red,
        for_owner: task.for_owner,
    };
    let stored = Artifact::new(format!("inputs/plan-{}.md", Digest::of(bytes).prefix(8)), bytes);
    Ok((StoredPlan { file: stored, tasks: plan.tasks.iter().map(task).collect(), dialect }, warnings))
}
