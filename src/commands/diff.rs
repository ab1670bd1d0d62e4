//! What a turn, a violation or the whole delegation changed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Error, Oid, RepoPath, Result, Snapshot, Ticket, Token, ViolationId},
    engine::{Context, Target, checkout},
    git::{DiffStyle, Repo},
    kernel::{Phase, Turn},
    review::work_range::WorkRange,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// A ticket, a role or a turn's number [default: the whole change since the merge base]
    #[arg(conflicts_with = "violation")]
    turn: Option<String>,
    /// Show a violation, or the change that awaits a ruling [default: the latest]
    #[arg(long, value_name = "ID", num_args = 0..=1)]
    violation: Option<Option<ViolationId>>,
    /// Show only how much each file changed
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    target: Target,
}

/// A change, as its commits, its paths and a patch.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub delegation_id: DelegationId,
    pub title: String,
    pub from: Oid,
    pub to: Oid,
    pub commits: Vec<Oid>,
    pub paths: BTreeSet<RepoPath>,
    pub patch: String,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// Two commits, and the pairs of trees that show what happened between them.
struct Comparison {
    title: String,
    heads: (Oid, Oid),
    trees: Vec<(Oid, Oid)>,
    commits: Option<Vec<Oid>>,
}

pub fn run(request: &Request) -> Result<Reply<Diff>> {
    let ticket = request.turn.as_deref().and_then(|name| name.parse::<Ticket>().ok());
    let owner = request.violation.iter().flatten().next().map(|id| Target::named(id.delegation()));
    with_delegation(owner.as_ref().unwrap_or(&request.target), ticket.as_ref(), |context| {
        let (state, repo) = (&context.ledger()?.history(&context.place)?, &context.repo);
        let comparison = match (&request.violation, &request.turn) {
            (Some(id), _) => violation(context, id.as_ref())?,
            (None, Some(name)) => {
                let is_named = |turn: &&Turn| {
                    ticket == Some(state.ticket(turn.id))
                        || [turn.id.role.to_string(), turn.id.number.to_string(), turn.id.label()].contains(name)
                };
                let missing = Error::new(Token::NotFound, format!("no turn is called `{name}`"));
                let turn = state.turns.iter().rfind(is_named);
                of_turn(context, turn.ok_or(missing.hint("`status` lists the turns."))?)?
            }
            (None, None) => {
                let title = format!("{} since its merge base", state.story);
                between_commits(repo, title, state.binding.merge_base, state.main.baseline.head)?
            }
        };

        let style = if request.stat { DiffStyle::Stat } else { DiffStyle::Patch };
        let (mut bytes, mut paths) = (Vec::new(), BTreeSet::new());
        for (old, new) in comparison.trees {
            if !repo.has(old) || !repo.has(new) {
                let detail = "this clone does not have that change: the ledger holds only its fingerprint";
                let advice = "Run the command in the clone where the turn ran.";
                return Err(Error::new(Token::BaselineUnavailable, detail).hint(advice));
            }
            let known = paths.len();
            paths.extend(repo.changes(old, new)?.into_iter().map(|change| change.path));
            if paths.len() > known {
                bytes.extend(repo.diff(old, new, style)?);
            }
        }
        let (from, to) = comparison.heads;
        let commits = comparison.commits.map_or_else(|| repo.walk(&[to], &[from]), Ok)?;
        let patch = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Diff { delegation_id: state.id.clone(), title: comparison.title, from, to, commits, paths, patch, bytes })
    })
}

fn between_commits(repo: &Repo, title: String, from: Oid, to: Oid) -> Result<Comparison> {
    Ok(Comparison { title, heads: (from, to), trees: vec![(repo.tree_of(from)?, repo.tree_of(to)?)], commits: None })
}

/// The index and HEAD are shown only for paths whose files do not tell.
fn between_snapshots(title: String, from: &Snapshot, to: &Snapshot) -> Comparison {
    let trees = vec![(from.tree, to.tree), (from.index_tree, to.index_tree), (from.head_tree, to.head_tree)];
    Comparison { title, heads: (from.head, to.head), trees, commits: None }
}

fn violation(context: &Context, id: Option<&ViolationId>) -> Result<Comparison> {
    let state = &context.state;
    if id.is_none()
        && let Some(block) = state.block()
        && block.cause.turn.is_none()
        && let Some(found) = &block.cause.snapshot
    {
        return Ok(between_snapshots(block.cause.detail.clone(), &state.checkout(&block.checkout)?.baseline, found));
    }
    let violation = id.map_or(state.violations.last(), |id| state.violation(id));
    let violation =
        violation.ok_or_else(|| Error::new(Token::NotFound, format!("{} has no such violation", state.story)))?;
    let title = format!("violation {} by the {} ({})", violation.details.id, violation.turn.role, violation.status);
    let commits = Some(violation.details.commits.clone());
    Ok(Comparison { commits, ..between_snapshots(title, &violation.from, &violation.to) })
}

fn of_turn(context: &Context, turn: &Turn) -> Result<Comparison> {
    let title = format!("turn {}", turn.id.label());
    Ok(match &turn.phase {
        Phase::Published { publication, .. } => {
            let reviewed = publication.review.as_ref().map(|review| review.merge_base);
            let from = publication.range.as_ref().map(|range| range.from).or(reviewed).unwrap_or(turn.start.head);
            let title = if reviewed.is_some() { format!("what {title} reviewed") } else { title };
            let commits = publication.range.as_ref().map(|range| range.commits.clone());
            let (repo, head) = (&context.repo, publication.snapshot.head);
            let mut comparison = Comparison { commits, ..between_commits(repo, title, from, head)? };
            if publication.range.is_some() {
                comparison.trees[0].0 = repo.tree_of(WorkRange::new(repo, &context.state, from, head)?.start(repo)?)?;
            }
            comparison
        }
        Phase::Lost { left, .. } => between_snapshots(format!("what {title} left unfinished"), &turn.start, left),
        Phase::Open | Phase::Excused => {
            let (_, now) = checkout::observe(context, &turn.checkout(), &turn.start)?;
            between_snapshots(format!("{title} so far"), &turn.start, &now.snapshot)
        }
        Phase::Closed => {
            let violation = context.state.violations.iter().rfind(|violation| violation.turn == turn.id);
            between_snapshots(title, &turn.start, violation.map_or(&turn.start, |violation| &violation.to))
        }
    })
}
