//! Starts a plan run, through five gates. Nothing is written before the fourth.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use clap::ValueEnum;

use super::validate::{self, DialectOptions, invalid};
use crate::{
    base::{DelegationId, Error, Name, Result, Role, Snapshot, StoryId, Tier, Token, random, text},
    commands::start::{self, NewDelegation, Started},
    git::{Capture, Pathspecs, Repo},
    input::{self, read_data},
    kernel::Delegation,
    ledger::{Draft, Ledger, Place},
    parse::capability,
    protocol::plan::{CurrentTask, Parallel, Phase, Run, RunProgress, Schedule, StoredPlan, TaskStatus},
    setup::presets::LocalPreset,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// The plan, in Markdown [default with --from: the one that the run kept]
    #[arg(required_unless_present = "from")]
    plan: Option<PathBuf>,
    /// The run's name [default: the plan's file name]
    #[arg(long)]
    story: Option<StoryId>,
    /// The host's own report that it can dispatch by tier
    #[arg(long, value_name = "FILE", conflicts_with = "preset")]
    policy: Option<PathBuf>,
    /// A machine-local preset whose `tiers` map all six tiers to models
    #[arg(long, value_name = "ID")]
    preset: Option<Name>,
    /// Work on up to N ready tasks at once, each in a worktree of its own
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    lanes: Option<u8>,
    /// Let `step` defer a task that is in trouble, and go on with the others
    #[arg(long)]
    unattended: bool,
    #[command(flatten)]
    dialect_options: DialectOptions,
    #[command(flatten)]
    options: start::Options,
}

pub fn run(request: &Request) -> Result<Reply<Started>> {
    let here = Repo::discover()?;
    let predecessor = request.options.predecessor(&here)?;
    let earlier = predecessor.as_ref().and_then(|delegation| Some((delegation, delegation.plan()?)));
    if predecessor.is_some() && earlier.is_none() {
        return Err(Error::usage("--from names no plan run").hint("Continue it with `prepare --from`."));
    }
    let (file, bytes) = match (&request.plan, earlier) {
        (Some(file), _) => (file.clone(), validate::read(file)?),
        (None, Some((from, run))) => (
            run.stored_plan.file.path.as_ref().into(),
            Ledger::open(&here)?.artifact(&Place::of(from), &run.stored_plan.file)?,
        ),
        (None, None) => return Err(Error::usage("name a plan")),
    };
    here.root()?;
    here.head()?;

    let (host_id, models) = request.capability(earlier.map(|(_, run)| run))?;

    let (mut stored_plan, mut warnings) =
        validate::to_stored(&file, &bytes, &request.dialect_options, earlier.map(|(_, run)| &run.stored_plan.dialect))?;
    let credentials = if request.plan.is_some() { request.options.screen(&file, &bytes)? } else { Vec::new() };
    if let Some((_, run)) = earlier {
        stored_plan = run.keep_progress(&stored_plan, &[]).map_err(|changed| invalid(&changed.detail))?;
        warnings.extend(start_afresh(&mut stored_plan, run));
    }
    let parallel = request.parallel(earlier.and_then(|(_, run)| run.parallel));
    if parallel.is_some() {
        stored_plan.needs().require_sound().map_err(|unsound| unsound.with("phase", Phase::PlanInvalid))?;
    }
    let with = |status| stored_plan.tasks.iter().filter(move |task| task.status == status).map(|task| &task.id);
    if with(TaskStatus::Pending).next().is_none()
        && earlier.is_none_or(|(_, run)| run.progress.phase == Phase::Complete)
    {
        let file = file.display();
        return Err(invalid(format!("{file}: every task is ticked or finished, so there is nothing to do")));
    }
    if with(TaskStatus::Skipped).next().is_some() {
        warnings.push(format!("These are ticked already, and are skipped: {}.", text::list(with(TaskStatus::Skipped))));
    }

    let named = request.story.clone().or(predecessor.as_ref().map(|delegation| delegation.story.clone()));
    let story = named.map_or_else(|| story_of(&file), Ok)?;
    input::screen("the story's name", story.as_ref())?;
    let free = Vec::from_iter(request.plan.as_deref().and_then(|file| own_pathspec(&here, file)));
    let id = DelegationId::from_random(random()?);
    let new =
        NewDelegation { id, story, predecessor: predecessor.clone(), range: None, free: free.clone(), credentials };
    let mut reply = request.options.start(here, new, |repo, capture, draft| {
        draft.attach(stored_plan.file.path.to_string(), bytes);
        let preflight = preflight(repo, capture, &free)?;
        let phase = if preflight.is_some() { Phase::PreflightDecisionRequired } else { Phase::WorkspaceReady };
        let progress = RunProgress::starting(phase, Role::Implementer);
        let mut run = Run {
            stored_plan,
            host_id,
            models,
            predecessor: None,
            preflight,
            progress,
            inherited_findings: Vec::new(),
            current: CurrentTask::default(),
            parallel,
            lanes: Vec::new(),
        };
        warnings.extend(Schedule::of(&run).left_red().map(|task| {
            format!("Task {} is red, and no later task needs it. The run cannot end while a check fails.", task.id)
        }));
        if let Some((from, old)) = earlier {
            take_over(&mut run, old, from, repo, draft)?;
        }
        Ok((Box::new(run), Vec::new()))
    })?;
    reply.warnings.extend(warnings);
    Ok(reply)
}

impl Request {
    /// A successor goes as its predecessor did, unless a flag says otherwise.
    fn parallel(&self, earlier: Option<Parallel>) -> Option<Parallel> {
        let unattended = self.unattended || self.lanes.is_none() && earlier.is_some_and(|it| it.unattended);
        let lanes = self.lanes.or(earlier.map(|it| it.lanes)).or(unattended.then_some(1))?;
        Some(Parallel { lanes, unattended })
    }

    /// The host and the model for each tier, where a preset names them.
    fn capability(&self, earlier: Option<&Run>) -> Result<(Option<Name>, BTreeMap<Tier, Name>)> {
        let blocked = |cause: &str| {
            Error::new(Token::CapabilityBlocked, format!("the host cannot dispatch by tier: {cause}"))
                .with("phase", Phase::CapabilityBlocked)
                .hint(
                    "Give --preset with your host's name, such as claude or codex, or with a preset of your own whose \
                     `tiers` map all six tiers to models. A host may give its own report as --policy FILE.",
                )
        };
        match (&self.preset, &self.policy, earlier) {
            (Some(id), ..) => {
                let local = LocalPreset::load(id).map_err(|cause| blocked(&cause.detail))?;
                let unmapped: Vec<_> =
                    Tier::value_variants().iter().filter(|tier| !local.preset.tiers.contains_key(tier)).collect();
                if !unmapped.is_empty() {
                    let fault = local.fault(format!("has no model under `tiers` for {}", text::list(unmapped)));
                    return Err(blocked(&fault.detail));
                }
                Ok((Some(local.preset.host_id), local.preset.tiers))
            }
            (None, Some(file), _) => {
                let (report, _) = read_data(file, Token::CapabilityBlocked).map_err(|cause| blocked(&cause.detail))?;
                match &capability::faults(&report)[..] {
                    [] => Ok((None, BTreeMap::new())),
                    faults => Err(blocked(&format!("{}: {}", file.display(), faults.join("; ")))),
                }
            }
            (None, None, Some(run)) => Ok((run.host_id.clone(), run.models.clone())),
            (None, None, None) => Err(blocked("neither --preset nor --policy was given")),
        }
    }
}

fn story_of(file: &Path) -> Result<StoryId> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    name.parse().map_err(|why| {
        Error::usage(format!("the plan's file name cannot name the run: {why}")).hint("Give --story NAME.")
    })
}

/// The run keeps its own copy, so ticking a box in the plan's file or committing it accuses nobody.
pub fn own_pathspec(repo: &Repo, file: &Path) -> Option<String> {
    input::inside(repo, file).map(|path| format!(":(literal){path}"))
}

/// What the owner must decide on before the first task.
fn preflight(repo: &Repo, capture: &Capture, free: &[String]) -> Result<Option<String>> {
    let Snapshot { head_tree, index_tree, tree, .. } = capture.snapshot;
    let mut free = Pathspecs::new(free)?;
    let changes = repo.changes(head_tree, tree)?.into_iter().chain(repo.changes(head_tree, index_tree)?);
    let uncommitted: BTreeSet<_> = changes.map(|change| change.path).filter(|path| !free.matches(path)).collect();
    if let Some(operation) = capture.operation() {
        return Ok(Some(format!("a {operation} in progress")));
    }
    Ok((!uncommitted.is_empty()).then(|| format!("uncommitted work in {}", text::list(uncommitted))))
}

/// A successor takes over no lane, so it starts each unfinished task from the run's branch. Returns a warning.
fn start_afresh(stored_plan: &mut StoredPlan, old: &Run) -> Option<String> {
    for task in stored_plan.tasks.iter_mut().filter(|task| task.status == TaskStatus::Deferred) {
        (task.status, task.why) = (TaskStatus::Pending, None);
    }
    let begun = text::list(old.lanes.iter().flat_map(|lane| &lane.tasks));
    (!old.lanes.is_empty()).then(|| {
        format!("These tasks start afresh, and what was done of them stays on their lanes' branches: {begun}.")
    })
}

/// A successor has the findings and the failed attempts, and its counters start afresh.
fn take_over(run: &mut Run, old: &Run, from: &Delegation, repo: &Repo, draft: &mut Draft) -> Result<()> {
    run.predecessor = Some(from.id.clone());
    run.inherited_findings = from.findings.iter().map(|finding| finding.handed_on(&from.id)).collect();
    let is_same_work = run.task().map(|task| &task.id) == old.task().map(|task| &task.id)
        && (run.task().is_none() || run.parallel.is_none());
    if is_same_work {
        run.current = old.current.clone();
    }
    let ledger = Ledger::open(repo)?;
    let files = run.current.history.iter_mut().map(|attempt| &mut attempt.report).chain(&mut run.current.context);
    let reports = run.stored_plan.tasks.iter_mut().flat_map(|task| task.report.iter_mut().chain(&mut task.context));
    for (file, n) in files.chain(reports).zip(1..) {
        let bytes = ledger.artifact(&Place::of(from), file)?;
        *file = draft.attach(format!("inputs/earlier-{n}.md"), bytes);
    }
    run.progress.due = match run.task() {
        None => Role::FinalReviewer,
        Some(_) if is_same_work => old.progress.due,
        Some(_) => Role::Implementer,
    };
    run.progress.fix_round = u32::from(matches!(run.progress.due, Role::Fixer | Role::ReReviewer));
    Ok(())
}
