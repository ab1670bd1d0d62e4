//! Starts a plan run, through five gates. Nothing is written before the fourth.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use clap::ValueEnum;

use super::validate::{self, Reading, invalid};
use crate::{
    base::{Error, Result, Token, text},
    formats::capability,
    git::{Capture, Pathspecs, Repo},
    ledger::{Draft, Ledger, Place},
    ops::{
        Reply, input, random,
        resolve::{LocalPreset, read_data},
        start::{self, Launch, Started},
    },
    protocol::{
        Delegation, DelegationId, Name, Role, Setup, StoryId, Tier,
        plan::{Bench, Pace, Phase, Run, TaskStatus},
    },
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
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: start::Options,
}

pub fn run(request: &Request) -> Result<Reply<Started>> {
    let here = Repo::discover()?;
    let predecessor = request.options.predecessor(&here)?;
    let earlier = predecessor.as_ref().and_then(|delegation| Some((delegation, delegation.plan()?)));
    let (file, bytes) = match (&request.plan, earlier) {
        _ if predecessor.is_some() && earlier.is_none() => {
            return Err(Error::usage("--from names no plan run").hint("Continue it with `prepare --from`."));
        }
        (Some(file), _) => (file.clone(), validate::read(file)?),
        (None, Some((from, run))) => {
            (run.edition.plan.path.as_ref().into(), Ledger::open(&here)?.artifact(&Place::of(from), &run.edition.plan)?)
        }
        (None, None) => return Err(Error::usage("name a plan")),
    };
    here.root()?;
    here.head()?;

    let (host_id, models) = request.capability(earlier.map(|(_, run)| run))?;

    let (mut edition, mut warnings) =
        validate::edition(&file, &bytes, request.reading.dialect(earlier.map(|(_, run)| &run.edition.dialect)))?;
    let credentials = if request.plan.is_some() { request.options.screen(&file, &bytes)? } else { Vec::new() };
    if let Some((_, run)) = earlier {
        edition = run.carry_over(&edition, None).map_err(|changed| invalid(&changed.detail))?;
    }
    let with = |status| edition.tasks.iter().filter(move |task| task.status == status).map(|task| &task.id);
    if with(TaskStatus::Pending).next().is_none() && earlier.is_none_or(|(_, run)| run.pace.phase == Phase::Complete) {
        return Err(invalid(format!(
            "{}: every task is ticked or finished, so there is nothing to do",
            file.display()
        )));
    }
    warnings.extend(
        with(TaskStatus::Skipped)
            .next()
            .map(|_| format!("These are ticked already, and are skipped: {}.", text::list(with(TaskStatus::Skipped)))),
    );

    let named = request.story.clone().or(predecessor.as_ref().map(|delegation| delegation.story.clone()));
    let story = named.map_or_else(|| story_of(&file), Ok)?;
    input::screen("the story's name", story.as_ref())?;
    let free = Vec::from_iter(request.plan.as_deref().and_then(|file| own_pathspec(&here, file)));
    let id = DelegationId::from_random(random()?);
    let launch = Launch {
        options: &request.options,
        id,
        story,
        predecessor: predecessor.clone(),
        range: None,
        free: free.clone(),
        credentials,
    };
    let mut reply = launch.start(here, |repo, capture, draft| {
        draft.attach(edition.plan.path.to_string(), bytes);
        let preflight = preflight(repo, capture, &free)?;
        let phase = if preflight.is_some() { Phase::PreflightDecisionRequired } else { Phase::WorkspaceReady };
        let pace = Pace { phase, due: Role::Implementer, context_attempts: 0, fix_round: 0 };
        let mut run = Run {
            edition,
            host_id,
            models,
            predecessor: None,
            preflight,
            pace,
            findings: Vec::new(),
            bench: Bench::default(),
        };
        if let Some((from, old)) = earlier {
            take_over(&mut run, old, from, repo, draft)?;
        }
        Ok((Setup::Plan(Box::new(run)), Vec::new()))
    })?;
    reply.warnings.extend(warnings);
    Ok(reply)
}

impl Request {
    /// The host and the model for each tier, where a preset names them.
    fn capability(&self, earlier: Option<&Run>) -> Result<(Option<Name>, BTreeMap<Tier, Name>)> {
        let blocked = |cause: &str| {
            Error::new(Token::CapabilityBlocked, format!("the host cannot dispatch by tier: {cause}"))
                .with("phase", Phase::CapabilityBlocked)
                .hint(
                    "Give --preset ID, where the preset's `tiers` map all six tiers to models, or the host's report \
                     as --policy FILE.",
                )
        };
        match (&self.preset, &self.policy, earlier) {
            (Some(id), ..) => {
                let local = LocalPreset::load(id).map_err(|cause| blocked(&cause.detail))?;
                let unmapped: Vec<_> =
                    Tier::value_variants().iter().filter(|tier| !local.preset.tiers.contains_key(tier)).collect();
                if !unmapped.is_empty() {
                    return Err(blocked(
                        &local.fault(format!("has no model under `tiers` for {}", text::list(unmapped))).detail,
                    ));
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
    let snapshot = &capture.snapshot;
    let mut free = Pathspecs::new(free)?;
    let changes =
        [repo.changes(snapshot.head_tree, snapshot.tree)?, repo.changes(snapshot.head_tree, snapshot.index_tree)?];
    let dirt: BTreeSet<_> =
        changes.into_iter().flatten().map(|change| change.path).filter(|path| !free.matches(path)).collect();
    let operation = capture.operation().map(|name| format!("a {name} in progress"));
    Ok(operation.or((!dirt.is_empty()).then(|| format!("uncommitted work in {}", text::list(dirt)))))
}

/// A successor has the findings and the failed attempts, and its counters start afresh.
fn take_over(run: &mut Run, old: &Run, from: &Delegation, repo: &Repo, draft: &mut Draft) -> Result<()> {
    (run.predecessor, run.findings) = (Some(from.id.clone()), old.findings.clone());
    let is_same_work = run.task().map(|task| &task.id) == old.task().map(|task| &task.id);
    if is_same_work {
        run.bench = old.bench.clone();
        let ledger = Ledger::open(repo)?;
        let files = run.bench.history.iter_mut().map(|attempt| &mut attempt.report).chain(&mut run.bench.context);
        for (file, n) in files.zip(1..) {
            let bytes = ledger.artifact(&Place::of(from), file)?;
            *file = draft.attach(format!("inputs/earlier-{n}.md"), bytes);
        }
    }
    run.pace.due = match run.task() {
        None => Role::FinalReviewer,
        Some(_) if is_same_work => old.pace.due,
        Some(_) => Role::Implementer,
    };
    run.pace.fix_round = u32::from(matches!(run.pace.due, Role::Fixer | Role::ReReviewer));
    Ok(())
}
