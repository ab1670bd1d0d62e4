//! Holds a range of commits against the record, in any clone that has the code and the ledger.

mod trust;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    base::{DelegationId, Error, Name, Next, Oid, PROGRAM, Result, Role, StoryId, Timestamp, Token, Verdict, text},
    gate::push,
    git::Repo,
    kernel::{Coverage, Witness},
    ledger::{self, Ledger, SharedRefs, notes},
    parse::fault_list,
    policy,
    review::{self, Approval, Covered, Overruled, Review, base},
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
    pub annotated: usize,
}

/// One commit, and the review that covers it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub commit: Oid,
    pub subject: String,
    pub coverage: String,
    #[serde(flatten)]
    pub review: Option<Reviewer>,
    /// Why a review of this change does not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// Who approved a commit, and at which HEAD.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reviewer {
    pub delegation_id: DelegationId,
    pub story_id: StoryId,
    pub role: Role,
    pub verdict: Verdict,
    pub session_id: Option<Name>,
    pub model_id: Option<Name>,
    pub identity_provenance: &'static str,
    pub reviewed_commit: Oid,
    /// The reviewer also saw files that were not committed.
    pub dirty: bool,
    /// Earlier rejections of the same change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overruled: Vec<Overruled>,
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

fn coverage_name(coverage: Option<Coverage>) -> String {
    coverage.map_or("none".into(), |coverage| coverage.to_string())
}

impl Row {
    fn of(repo: &Repo, Covered { commit, cover, doubt }: &Covered) -> Result<Self> {
        let review = cover.as_ref().map(|(_, approval)| {
            let Review { history, turn, verdict, head, dirty_tree, .. } = &approval.review;
            Reviewer {
                delegation_id: history.state.id.clone(),
                story_id: history.state.story.clone(),
                role: turn.id.role,
                verdict: *verdict,
                session_id: turn.session().cloned(),
                model_id: turn.model().cloned(),
                identity_provenance: "host-attested",
                reviewed_commit: *head,
                dirty: dirty_tree.is_some(),
                overruled: approval.overruled.clone(),
            }
        });
        Ok(Self {
            commit: *commit,
            subject: text::one_line(repo.header(*commit)?.message.lines().next().unwrap_or_default(), 72),
            coverage: coverage_name(cover.as_ref().map(|(coverage, _)| *coverage)),
            why: doubt.clone().filter(|_| cover.is_none()),
            review,
        })
    }
}

pub fn run(request: &Request) -> Result<Reply<Verified>> {
    let repo = Repo::discover()?;
    let (ledger, range) = (Ledger::open(&repo)?, CommitRange::of(&repo, &request.range)?);
    if ledger.tip.is_none() {
        let fetch = [["fetch".into(), range.remote], SharedRefs::configured(&repo)?.refspecs()].concat();
        return Err(Error::new(Token::HistoryIncomplete, "this clone has no ledger, so it cannot tell")
            .then(Next::git(&fetch, "`git clone` leaves the record out. This fetches it.")));
    }
    let violations = push::violations_in(ledger, &range.commits)?;
    let covered = review::coverage(ledger, &range.commits, &request.require_check)?;
    let coverages: Option<Vec<_>> =
        covered.commits.iter().map(|it| it.cover.as_ref().map(|(coverage, _)| *coverage)).collect();
    let mut verified = Verified {
        base: range.from,
        head: range.to,
        coverage: coverage_name(coverages.and_then(|all| all.into_iter().max())),
        commits: covered.commits.iter().map(|covered| Row::of(&repo, covered)).collect::<Result<_>>()?,
        annotated: 0,
    };
    let mut warnings: Vec<_> = covered.unreadable.iter().map(ToString::to_string).collect();
    if range.commits.is_empty() {
        warnings.push(format!("{} holds no commit.", request.range));
    }
    let by_receipt: BTreeSet<_> =
        covered.commits.iter().flat_map(|it| &it.cover).flat_map(|(_, it)| &it.checks_by_receipt).collect();
    for check in by_receipt {
        warnings.push(format!("`{check}` is known only from a sandbox's receipt, which a role could have written."));
    }

    let judge = || {
        push::refusal(Token::RoleWriteViolation, &violations.objections)?;
        if !request.wants_review() {
            return Ok(());
        }
        let approvals = match (request.approvals(&covered.commits, &verified.commits), covered.unreadable.first()) {
            // The review may be in the very record that cannot be read.
            (Err(_), Some(unread)) => return Err(Error::new(unread.token, &unread.detail).hint("Run `fsck`.")),
            (approvals, _) => approvals?,
        };
        require_checks(&approvals)?;
        if request.require_signed {
            trust::require_signed(ledger, &range, &approvals, violations.excuses.clone())?;
        }
        Ok(())
    };
    judge().map_err(|refusal| refusal.with_all(&verified).with("warnings", &warnings))?;
    if request.annotate {
        verified.annotated = annotate(&repo, &covered.commits)?;
    }
    Ok(Reply { warnings, ..Reply::plain(verified) })
}

impl Request {
    fn wants_review(&self) -> bool {
        self.require_review || self.require_signed || self.min_coverage.is_some() || !self.require_check.is_empty()
    }

    /// Each approval once, provided that every commit has one that is strong enough.
    fn approvals<'a>(&self, commits: &'a [Covered], rows: &[Row]) -> Result<Vec<&'a Approval>> {
        let least = self.min_coverage.unwrap_or(Coverage::SameChange);
        let (mut approvals, mut faults) = (BTreeMap::new(), Vec::new());
        for (Covered { cover, .. }, row) in commits.iter().zip(rows) {
            let what = format!("commit {} ({})", row.commit.short(), row.subject);
            match cover {
                Some((coverage, _)) if *coverage > least => {
                    faults.push(format!("{what} is covered only as {coverage}"))
                }
                Some((_, approval)) => {
                    approvals.insert((&approval.review.history.place, approval.review.seq), &**approval);
                }
                None => faults.push(format!("{what}: {}", row.why.as_deref().unwrap_or("no review covers it"))),
            }
        }
        if faults.is_empty() {
            return Ok(approvals.into_values().collect());
        }
        Err(Error::new(Token::ReviewMissing, fault_list(faults)).hint(format!(
            "If it was reviewed, run `{PROGRAM} sync` in that clone and fetch the ledger again. If not, `{PROGRAM} prepare \
             STORY --review {}` has it reviewed.",
            text::shell_word(&self.range)
        )))
    }
}

fn require_checks(approvals: &[&Approval]) -> Result<()> {
    let unmet = || {
        approvals.iter().flat_map(|approval| approval.unmet_checks.iter().map(move |check| (&approval.review, check)))
    };
    let Some((_, first)) = unmet().next() else { return Ok(()) };
    let faults = unmet().map(|(Review { history, head, .. }, check)| {
        let (head, story, id) = (head.short(), &history.state.story, &history.state.id);
        format!("`{check}` has no passing witness on the reviewed tree of {head} ({story}, delegation {id})")
    });
    Err(Error::new(Token::EvidenceMissing, fault_list(faults)).hint(format!(
        "While a delegation is open on that tree, run `{PROGRAM} witness -- {}`, then sync. `prepare STORY --review \
         RANGE` opens one.",
        text::shell_words(&Witness::command_for(first))
    )))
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
