//! Holds a range of commits against the record, in any clone that has the code and the ledger.

mod gates;
mod rows;
mod trust;

use std::collections::BTreeSet;

use serde::Serialize;

use self::gates::Gates;
pub use self::rows::Row;
use crate::{
    base::{Error, Next, Oid, Result, Timestamp, Token},
    gate::push,
    git::Repo,
    kernel::{Coverage, NotableFiles},
    ledger::{self, Key, Ledger, Place, SharedRefs, notes},
    policy::{self, Policy, Signers, TestFiles},
    review::{self, Covered, RangeChanges, RangeCoverage, Requirements, Review, base},
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// `BASE..HEAD`; `BASE` alone means `BASE..HEAD`
    #[arg(value_name = "RANGE")]
    range: String,
    /// Fail unless an approving review, from a session other than the writer's, covers every commit
    #[arg(long)]
    require_review: bool,
    /// Also require a passing `witness` of this command on each reviewed tree
    #[arg(long, value_name = "COMMAND")]
    require_check: Vec<String>,
    /// Also require a trusted signature on every event that the result rests on
    #[arg(long)]
    require_signed: bool,
    /// Also refuse any weaker coverage than this
    #[arg(long, value_name = "COVERAGE")]
    min_coverage: Option<Coverage>,
    /// Write each review's note onto the squashed or rebased commits that it covers
    #[arg(long)]
    annotate: bool,
}

/// A range of commits, and how well it is reviewed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verified {
    pub base: Oid,
    pub head: Oid,
    /// The weakest of the commits'.
    pub coverage: String,
    pub commits: Vec<Row>,
    #[serde(flatten)]
    pub notable: NotableFiles,
    /// The refusal that `enforce = false` has let through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_fail: Option<WouldFail>,
    pub annotated: usize,
}

/// A refusal that is only shown.
#[derive(Serialize)]
pub struct WouldFail {
    pub error: Token,
    pub detail: String,
}

/// The range under test.
struct CommitRange {
    from: Oid,
    to: Oid,
    commits: Vec<Oid>,
    /// Where to fetch what is missing.
    remote: String,
}

impl CommitRange {
    fn of(repo: &Repo, range: &str) -> Result<Self> {
        let remote = policy::remote(repo).unwrap_or("origin".into());
        let cut_short = || {
            let fetch =
                ["fetch", "--unshallow", &remote, &format!("+refs/heads/*:refs/remotes/{remote}/*")].map(String::from);
            Error::new(Token::HistoryIncomplete, format!("this clone is shallow, and lacks some of {range}"))
                .then(Next::git(&fetch, "This fetches the rest. In CI, check out with full depth."))
        };
        let (from, to) = base::ends(repo, range, "RANGE")
            .map_err(|unknown| if repo.is_shallow() { cut_short() } else { unknown })?;
        let commits = repo.walk(&[to], &[from])?;
        // Where history is cut, git cannot tell what the base already has.
        if commits.iter().any(|commit| repo.is_cut_at(*commit)) {
            return Err(cut_short());
        }
        Ok(Self { from, to, commits, remote })
    }
}

/// The policy that the range's base holds.
enum BasePolicy {
    Absent,
    Valid(Box<Policy>),
    /// It is invalid, and the range corrects or removes it. This is the refusal, unless a person has approved all of that.
    UnderRepair(Error),
}

impl BasePolicy {
    fn of(repo: &Repo, range: &CommitRange, changes: &RangeChanges) -> Result<Self> {
        match Policy::at(repo, range.from) {
            Ok(policy) => Ok(policy.map_or(Self::Absent, |policy| Self::Valid(Box::new(policy)))),
            Err(fault) if fault.token == Token::PolicyInvalid && changes.touch_the_policy() => {
                Policy::at(repo, range.to).map(|_| Self::UnderRepair(fault))
            }
            Err(fault) => Err(fault),
        }
    }

    fn valid(&self) -> Option<&Policy> {
        if let Self::Valid(policy) = self { Some(policy) } else { None }
    }

    fn requirements(&self, repo: &Repo, range: &CommitRange, changes: &RangeChanges) -> Result<Requirements> {
        let Self::UnderRepair(_) = self else { return Requirements::new(repo, self.valid().cloned(), changes.clone()) };
        let signers = Signers::of_broken_policy(repo, range.from)?;
        Ok(Requirements { signers, looks_for_people: true, ..Requirements::default() })
    }
}

pub fn run(request: &Request) -> Result<Reply<Verified>> {
    let repo = Repo::discover()?;
    let (ledger, range) = (Ledger::open(&repo)?, CommitRange::of(&repo, &request.range)?);
    let changes = RangeChanges::between(&repo, range.from, range.to)?;
    let policy = BasePolicy::of(&repo, &range, &changes)?;
    if matches!(policy, BasePolicy::Absent) {
        require_ledger(ledger, &range)?;
    }
    let required =
        Requirements { checks: request.require_check.clone(), ..policy.requirements(&repo, &range, &changes)? };
    let violations = push::violations_in(ledger, &range.commits)?;
    let covered = review::coverage(ledger, &range.commits, &required)?;
    let coverages: Option<Vec<_>> =
        covered.commits.iter().map(|it| it.cover.as_ref().map(|(coverage, _)| *coverage)).collect();
    let mut verified = Verified {
        base: range.from,
        head: range.to,
        coverage: rows::coverage_name(coverages.and_then(|all| all.into_iter().max())),
        commits: covered.commits.iter().map(|covered| Row::of(&repo, covered)).collect::<Result<_>>()?,
        notable: notable_files(ledger, &covered, &changes, &required, policy.valid())?,
        would_fail: None,
        annotated: 0,
    };
    let mut warnings = warnings(request, &covered, &policy, &repo, &range);
    warnings.extend(super::init::push_gate_warning(&repo));

    let gates = Gates {
        request,
        ledger,
        range: &range,
        policy: &policy,
        changes: &changes,
        covered: &covered,
        verified: &verified,
    };
    match gates.pass(&violations) {
        Ok(()) if ledger.tip.is_none() => {
            warnings.push("This clone has no ledger, and this range needs no record.".into())
        }
        Ok(()) => {}

        Err(refusal) if policy.valid().is_some_and(|it| !it.file.enforce) && !request.tightens() => {
            verified.would_fail = Some(WouldFail { error: refusal.token, detail: refusal.detail.clone() });
        }
        Err(refusal) => return Err(refusal.with_all(&verified).with("warnings", &warnings)),
    }
    if request.annotate && verified.would_fail.is_none() && ledger.tip.is_some() {
        verified.annotated = annotate(&repo, &covered.commits)?;
    }
    Ok(Reply { warnings, ..Reply::plain(verified) })
}

impl Request {
    /// Whether it asks for more than a review, which a policy asks for anyway.
    fn tightens(&self) -> bool {
        self.require_signed || self.min_coverage.is_some() || !self.require_check.is_empty()
    }
}

fn require_ledger(ledger: Ledger<'_>, range: &CommitRange) -> Result<()> {
    if ledger.tip.is_some() {
        return Ok(());
    }
    let fetch = [["fetch".into(), range.remote.clone()], SharedRefs::configured(ledger.repo)?.refspecs()].concat();
    Err(Error::new(Token::HistoryIncomplete, "this clone has no ledger, so it cannot tell")
        .then(Next::git(&fetch, "`git clone` leaves the record out. This fetches it. If the remote has none yet, have the range reviewed, and `sync`.")))
}

/// Tests and guard files come from the range itself. Only the writers' records know of ignored files.
fn notable_files(
    ledger: Ledger<'_>,
    covered: &RangeCoverage,
    changes: &RangeChanges,
    required: &Requirements,
    policy: Option<&Policy>,
) -> Result<NotableFiles> {
    let mut places = BTreeSet::<Place>::new();
    for Covered { commit, cover, .. } in &covered.commits {
        match cover {
            Some((_, approval)) if approval.person.is_none() => places.extend(approval.evidence.keys().cloned()),
            _ => places.extend(ledger.lookup(Key::Commit(*commit))?),
        }
    }
    let (mut tests, mut checks, mut ignored_files) = (required.tests(), required.all_checks(), BTreeSet::new());
    // A record that cannot be read has its own warning.
    for state in places.iter().filter_map(|place| ledger.state(place).ok()) {
        tests.extend(state.policy.tests);
        checks.extend(state.policy.checks);
        ignored_files.extend(state.notable.ignored_files);
    }
    let notable = changes.notable(&mut TestFiles::new(&tests, &checks)?, policy.and_then(Policy::signers_file))?;
    Ok(NotableFiles { ignored_files, ..notable })
}

fn warnings(
    request: &Request,
    covered: &RangeCoverage,
    policy: &BasePolicy,
    repo: &Repo,
    range: &CommitRange,
) -> Vec<String> {
    let mut warnings: Vec<_> = covered.unreadable.iter().map(ToString::to_string).collect();
    if range.commits.is_empty() {
        warnings.push(format!("{} holds no commit.", request.range));
    }
    let approvals = covered.commits.iter().flat_map(|it| &it.cover);
    for check in BTreeSet::from_iter(approvals.flat_map(|(_, it)| &it.checks_by_receipt)) {
        warnings.push(format!("`{check}` is known only from a sandbox's receipt, which a role could have written."));
    }
    if matches!(policy, BasePolicy::Absent) {
        warnings.extend(Policy::at(repo, range.to).err().map(|fault| fault.to_string()));
    }
    warnings
}

/// Returns how many commits have such a note now.
fn annotate(repo: &Repo, commits: &[Covered]) -> Result<usize> {
    let mut lines = notes::Lines::new();
    for Covered { commit, cover, .. } in commits {
        let Some((coverage, approval)) = cover.as_ref().filter(|(coverage, _)| *coverage != Coverage::Exact) else {
            continue;
        };
        let Review { history, turn, seq, .. } = &approval.review;
        lines.insert(*commit, Vec::from_iter(notes::covering_line(&history.state, turn, *seq, *commit, *coverage)));
    }
    let lock = ledger::lock(repo)?;
    notes::restore(Ledger::open(repo)?, &lock, None, Timestamp::now())?;
    repo.update_refs(&lock, &[Vec::from_iter(notes::update(repo, &lines, &notes::Lines::new(), Timestamp::now())?)])?;
    Ok(lines.len())
}
