//! Replays the whole record, and checks its digests, leases, indexes, notes, history and signatures.

mod history;

use serde::Serialize;

use crate::{
    base::{DelegationId, Error, PROGRAM, Result, Timestamp, Token, text},
    git::{RefUpdate, Repo},
    ledger::{self, Joined, LEDGER_REF, Ledger, notes},
    parse::fault_list,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// Also require a trusted signature on every event
    #[arg(long)]
    require_signed: bool,
    /// Mend the notes, the leases and the indexes, accept a rewind, and leave what is corrupt behind in history
    #[arg(long)]
    repair: bool,
}

/// How much was checked, and what is wrong with it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub delegations: usize,
    pub events: usize,
    /// Events with a trusted signature.
    pub signed: usize,
    pub problems: Vec<Problem>,
    pub repaired: Vec<Problem>,
}

/// One fault in the record.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    pub kind: Kind,
    pub delegation_id: Option<DelegationId>,
    pub detail: String,
}

/// The part of the record that a problem is in.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Record,
    Lease,
    Note,
    History,
    Signature,
}

pub fn run(request: &Request) -> Result<Reply<Checked>> {
    let repaired = if request.repair { repair(&Repo::discover()?)? } else { Vec::new() };
    let repo = Repo::discover()?.dry_run();
    let ledger = Ledger::open(&repo)?;
    let joined = audit(ledger)?;
    let mut problems = record_problems(&joined);
    let notes = notes::compare(ledger, &joined.findings.newer)?;
    problems.extend(note_problems(&notes));
    let history::History { signed, problems: past, mut warnings } = history::check(ledger, request.require_signed)?;
    problems.extend(past);
    // A crash between two ref moves leaves this, and it is no damage.
    if !notes.missing.is_empty() {
        let commits = text::count(notes.missing.len(), "commit");
        warnings.push(format!("The notes on {commits} are incomplete. `fsck --repair` writes them."));
    }

    let checked =
        Checked { delegations: ledger.all()?.len(), events: joined.findings.received, signed, problems, repaired };
    let refusal = match (checked.problems.first(), &joined.findings.newer[..]) {
        (None, []) => return Ok(Reply { warnings, ..Reply::plain(checked) }),
        (None, newer) => Error::new(Token::UpgradeRequired, format!("a later release wrote {}", text::list(newer)))
            .hint("Upgrade git-delta-team. All the rest is sound."),
        (Some(first), _) => Error::new(Token::LedgerCorrupt, fault_list(checked.problems.iter().map(|it| it.detail.clone())))
            .hint(match first.kind {
                Kind::Record | Kind::Lease | Kind::Note => format!(
                    "`{PROGRAM} sync` takes sound records from the remote, if there is one. `recover` ends a damaged \
                     delegation at its last good event, and `fsck --repair` mends the rest."
                ),
                Kind::History | Kind::Signature => format!(
                    "`git log --show-signature --stat {LEDGER_REF}` shows who made which commit. To undo an edit, point the \
                     ref at the commit before it."
                ),
            }),
    };
    Err(refusal.with_all(&checked).with("warnings", warnings))
}

/// All of a ledger is news to an empty one.
fn audit(ledger: Ledger<'_>) -> Result<Joined> {
    let empty = Ledger::unchecked(ledger.repo, None)?;
    ledger::join(empty, ledger, empty)
}

fn record_problems(joined: &Joined) -> Vec<Problem> {
    let refused = joined.findings.refused.iter().map(|it| Problem {
        kind: Kind::Record,
        delegation_id: it.delegation_id.clone(),
        detail: it.detail.clone(),
    });
    let doubled = joined.follow_up_facts().map(|(place, _)| Problem {
        kind: Kind::Lease,
        delegation_id: Some(place.id.clone()),
        detail: format!("delegation {} holds a story that another holds too", place.id),
    });
    refused.chain(doubled).collect()
}

fn note_problems(comparison: &notes::Comparison) -> impl Iterator<Item = Problem> {
    let lines = comparison.stray.iter().flat_map(|(commit, lines)| lines.iter().map(move |line| (commit, line)));
    lines.map(|(commit, line)| {
        let is_copied = line.contains(" commit=") && !line.contains(&format!(" commit={commit}"));
        let fault = if is_copied { "is on the wrong commit" } else { "has no event" };
        let detail = format!("a note on {} {fault}: {}", commit.short(), text::one_line(line, 120));
        Problem { kind: Kind::Note, delegation_id: None, detail }
    })
}

/// Only adds commits, so nothing is lost.
fn repair(repo: &Repo) -> Result<Vec<Problem>> {
    let (lock, at) = (ledger::lock(repo)?, Timestamp::now());
    let mut repaired = Vec::new();
    if let Err(rewound) = Ledger::open(repo)
        && rewound.token == Token::LedgerRewound
    {
        ledger::accept_rewind(repo, &lock)?;
        let detail = format!("{rewound}; that now stands");
        repaired.push(Problem { kind: Kind::History, delegation_id: None, detail });
    }
    let before = Ledger::open(repo)?;

    let joined = audit(before)?;
    let empty = Ledger::unchecked(repo, None)?;
    let new = before.tip.map(|_| joined.record([empty, before], None, at)).transpose()?;
    let notes = notes::compare(Ledger::unchecked(repo, new)?, &joined.findings.newer)?;
    let moved = (new != before.tip).then(|| RefUpdate { name: LEDGER_REF.into(), old: before.tip, new });
    let has_work = new.is_some() || !notes.stray.is_empty();
    let notes_update = if has_work { notes::update(repo, &notes.missing, &notes.stray, at)? } else { None };
    ledger::move_refs(repo, &lock, &[Vec::from_iter(moved), Vec::from_iter(notes_update)])?;
    Ok(repaired.into_iter().chain(record_problems(&joined)).chain(note_problems(&notes)).collect())
}
