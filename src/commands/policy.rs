//! Shows the policy that is in force, and what it asks of a range.

use serde::Serialize;
use serde_json::Value;

use super::branch_range::default_base;
use crate::{
    base::{Oid, Result, text},
    git::Repo,
    kernel::NotableFiles,
    ledger::Ledger,
    parse,
    policy::{FILE_NAME, PathRules, Policy, PolicyFile, Weakened},
    review::{self, RangeChanges, Requirements, base},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// `BASE..HEAD`; `BASE` alone means `BASE..HEAD` [default: all that this branch adds]
    #[arg(value_name = "RANGE")]
    range: Option<String>,
    /// Print the policy file's JSON Schema, for an editor
    #[arg(long, conflicts_with = "range")]
    schema: bool,
}

/// What was asked for.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Shown {
    Schema { schema: Value },
    InForce(Box<InForce>),
}

/// The base's policy, and what follows from it for a range.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InForce {
    pub base: Oid,
    pub head: Oid,
    /// The commit that holds the policy. None where there is no policy.
    pub source: Option<Oid>,
    /// With its defaults filled in.
    pub policy: Option<PolicyFile>,
    #[serde(skip)]
    pub text: String,
    pub needs: Vec<Need>,
    /// The commits that need none of that, each with its reason.
    pub excused: Vec<Excused>,
    #[serde(flatten)]
    pub notable: NotableFiles,
}

/// A commit that passes with no review.
#[derive(Serialize)]
pub struct Excused {
    pub commit: Oid,
    pub why: String,
}

/// One thing that `verify` will ask for.
#[derive(Serialize)]
pub struct Need {
    pub what: &'static str,
    pub why: String,
}

pub fn run(request: &Request) -> Result<Reply<Shown>> {
    if request.schema {
        return Ok(Reply::plain(Shown::Schema { schema: PolicyFile::schema().to_value() }));
    }
    let repo = Repo::discover()?;
    let range = request.range.clone().or(default_base(&repo)?).unwrap_or("HEAD".into());
    let (base, head) = base::ends(&repo, &range, "RANGE")?;
    let (policy, changes) = (Policy::at(&repo, base)?, RangeChanges::between(&repo, base, head)?);
    let notable = changes.notable_under(policy.as_ref())?;
    let commits = repo.walk(&[head], &[base])?;
    let covered =
        review::coverage(Ledger::open(&repo)?, &commits, &Requirements::new(&repo, policy.clone(), changes.clone())?)?;
    let excused: Vec<Excused> =
        covered.commits.into_iter().filter_map(|it| Some(Excused { commit: it.commit, why: it.excuse? })).collect();
    let needs = match &policy {
        Some(policy) if excused.len() < commits.len() => needs(policy, &changes, &notable)?,
        _ => Vec::new(),
    };
    let stored = repo.read(repo.tree_of(base)?, FILE_NAME)?.unwrap_or_default();
    let text = parse::decode(&stored);
    let warnings = Vec::from_iter(on_the_worktrees_file(&repo, &text)?);
    let (source, policy) = policy.map(|policy| (policy.commit, policy.file)).unzip();
    let in_force = InForce { base, head, source, policy, text, needs, excused, notable };
    Ok(Reply { warnings, ..Reply::plain(Shown::InForce(Box::new(in_force))) })
}

fn needs(policy: &Policy, changes: &RangeChanges, notable: &NotableFiles) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    let mut rules = PathRules::of(Some(policy))?;
    let most = rules.strictest(changes.0.iter().map(|change| &change.path)).reviewers;
    let paths =
        text::list(changes.0.iter().map(|change| &change.path).filter(|path| rules.need(path).reviewers == most));

    let reviewers = text::count(most.max(1).into(), "independent reviewer");
    needs.push(Need { what: "review", why: format!("{reviewers} for {paths}; a person counts as one") });
    let checks = policy.commands();
    for check in &checks {
        needs.push(Need { what: "check", why: format!("`{check}` must pass on each tree that an agent approves") });
    }
    if !policy.tests().is_empty() && !checks.is_empty() && !notable.tests_changed.is_empty() {
        let who =
            if policy.file.checks.weakened == Weakened::Person { "the reviewer and a person" } else { "the reviewer" };
        let why =
            format!("tests have changed, so each check must run with the base's, and {who} must answer for a failure");
        needs.push(Need { what: "base-tests", why });
    }
    let paths = changes.needing_a_person(policy)?;
    if !paths.is_empty() {
        needs.push(Need { what: "person", why: format!("a person must approve the change to {}", text::list(&paths)) });
    }
    Ok(needs)
}

/// Whoever is editing the policy learns here whether it is valid, and that it does not count yet.
fn on_the_worktrees_file(repo: &Repo, in_force: &str) -> Result<Option<String>> {
    let Some(bytes) = repo.root().ok().and_then(|root| std::fs::read(root.join(FILE_NAME)).ok()) else {
        return Ok(None);
    };
    let text = parse::decode(&bytes);
    if text.lines().eq(in_force.lines()) {
        return Ok(None);
    }
    Ok(Some(match Policy::check(repo, repo.tree_of(repo.head()?)?, &text)? {
        Ok(_) => format!("The worktree's {FILE_NAME} is valid, and takes effect once the base has it."),
        Err(fault) => format!("The worktree's policy is not in force, and is invalid: {}", fault.in_file(FILE_NAME)),
    }))
}
