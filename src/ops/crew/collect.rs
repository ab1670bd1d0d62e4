//! `validate` for a member's round. A report is a claim, so it is held against the real diff.

use std::{collections::BTreeSet, path::Path};

use serde::Serialize;
use serde_json::Value;

use super::{changed, with_crew};
use crate::{
    base::{Error, RepoPath, Result, Snapshot, Token, text},
    formats::{
        self, Fault, MAX_REPORT_BYTES, credentials,
        envelope::{Envelope, Status},
        schema::Schema,
    },
    gate::{self, write::Scope},
    git::Capture,
    ledger::Draft,
    ops::{Reply, Writing, attest, input, selected::Selected},
    protocol::{
        Blocked, Claim, DelegationId, Fact, MemberName, Publication, Review, Role, Turn, Verdict, Witness,
        crew::{Change, Evidence, Member, Memo, Outcome, Verification},
    },
};

#[derive(clap::Args)]
pub struct Request {
    /// The member
    name: MemberName,
    #[command(flatten)]
    child: attest::Child,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    pub delegation_id: DelegationId,
    pub name: MemberName,
    pub status: Status,
    pub envelope: Outcome,
    /// What satisfied the round's schema, if it is short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recommendation: Option<Verdict>,
    pub report_path: String,
    /// Brings an isolated member's work home.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_command: Option<String>,
    pub recorded: bool,
}

pub fn run(Request { name, child, writing }: &Request) -> Result<Reply<Collected>> {
    let claim = child.claim()?;
    with_crew(&writing.target, |selected| collect(selected, name, &claim, None, Some(writing)))
}

/// With no `writing`, nothing is recorded. `given` takes the place of the report's file.
pub(in crate::ops) fn collect(
    selected: &mut Selected,
    name: &MemberName,
    claim: &Claim,
    given: Option<&[u8]>,
    writing: Option<&Writing>,
) -> Result<Collected> {
    let decide = |selected: &Selected| decide(selected, selected.crew()?.member(name)?, claim, given);
    let judged = match writing {
        Some(writing) => selected.write(writing, decide)?,
        None => decide(selected)?.1,
    };
    let collected = judged.map_err(|(blocked, facts)| selected.refusal(&blocked).with("name", name).with_all(facts))?;
    Ok(Collected { recorded: collected.recorded && writing.is_some(), ..collected })
}

fn decide(
    selected: &Selected,
    member: &Member,
    claim: &Claim,
    given: Option<&[u8]>,
) -> Result<(Draft, Result<Collected, Refused>)> {
    let (state, name, mut draft) = (&selected.state, &member.post.name, Draft::default());
    let latest = state.turn(member.round.turn);
    if let Some(((turn, publication), outcome)) =
        latest.zip(latest.and_then(Turn::publication)).zip(member.last.clone())
    {
        return Ok((draft, Ok(answer(selected, member, turn, outcome, publication, false)?)));
    }
    selected.require_no_violation()?;
    let turn = member
        .require_active()?
        .open_turn(state)
        .ok_or_else(|| Error::new(Token::NoOpenTurn, format!("{name}'s last round was lost")))?;
    let file = selected.report_file(&member.round.report, turn.id)?;
    if given.is_none() && selected.report_stamp(member).is_none() {
        return Err(Error::new(
            Token::ReportPending,
            format!("{name} has not written {} in this round", file.display()),
        )
        .with("name", name));
    }
    let now = match selected.survey(Some(member), &[], &mut draft)? {
        Ok(now) => now,
        Err(blocked) => return Ok((draft, Err((blocked, Value::Null)))),
    };
    // A member keeps its session, and one that the host knows only by name has none.
    let known = Claim {
        source: "the earlier attestation",
        session: member.session.clone().filter(|_| claim.session.is_none()),
        ..Claim::default()
    };
    if claim.session.is_some() || known.session.is_some() {
        let identity = state.identify(turn, &[known, claim.clone()])?;
        if turn.identity.as_ref() != Some(&identity) {
            draft.record(Fact::RoleStarted { turn: turn.id, identity });
        }
    }
    let runs = selected.runs_with_receipts(turn.id, &mut draft)?;
    let hearing = Hearing { selected, member, turn, file: &file, now: &now, runs };
    let outcome = match hearing.read(given)? {
        Ok(heard) => Ok(hearing.publish(heard, &mut draft)?),
        Err((blocked, facts)) => {
            selected.block(&mut draft, &blocked);
            Err((blocked, facts))
        }
    };
    Ok((draft, outcome))
}

struct Hearing<'a> {
    selected: &'a Selected,
    member: &'a Member,
    turn: &'a Turn,
    file: &'a Path,
    now: &'a Capture,
    runs: Vec<Witness>,
}

struct Heard {
    report: Vec<u8>,
    outcome: Outcome,
    result: Option<Value>,
    verdict: Option<Verdict>,
}

/// A block, and further keys for its JSON.
type Refused = (Box<Blocked>, Value);

impl Hearing<'_> {
    fn refused(&self, reason: Token, faults: Vec<Fault>) -> Box<Blocked> {
        let detail = formats::fault_list(faults.iter().map(|fault| fault.in_file(self.file.display())));
        Box::new(Blocked::new(Some(self.turn.id), reason, detail))
    }

    fn read(&self, given: Option<&[u8]>) -> Result<Result<Heard, Refused>> {
        let (state, round) = (&self.selected.state, &self.member.round);
        let invalid = |faults| Ok(Err((self.refused(Token::ArtifactInvalid, faults), Value::Null)));
        let is_plain =
            self.file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_REPORT_BYTES);
        let report = match given {
            Some(bytes) => bytes.to_vec(),
            None if is_plain && self.file.canonicalize().is_ok_and(|real| real == self.file) => {
                input::read(self.file, MAX_REPORT_BYTES, Token::IoFailed)?
            }
            None => {
                return invalid(vec![Fault::new(
                    "a report must be a regular file of at most 1 MiB, not a symlink or behind one",
                )]);
            }
        };
        let words = formats::decode(&report);
        let mut secrets = credentials::find(&words);
        secrets.retain(|finding| !state.accepted_credentials.contains(&finding.digest));
        if !secrets.is_empty() {
            let blocked =
                self.refused(Token::CredentialDetected, secrets.iter().map(|finding| finding.fault()).collect());
            return Ok(Err((
                Box::new(Blocked { credentials: secrets.iter().map(|finding| finding.digest).collect(), ..*blocked }),
                Value::Null,
            )));
        }

        let (actual, optional) = self.real_changes()?;
        let outcome = Outcome {
            status: Status::Done,
            changed: Vec::from_iter(actual.clone()),
            verified: Vec::new(),
            decision: Vec::new(),
            remaining: Vec::new(),
        };
        let mut heard = Heard { report, outcome, result: None, verdict: None };
        let read = if let Some(schema) = &round.schema {
            let schema = Schema::parse(&self.selected.ledger()?.artifact(&self.selected.place, schema)?)
                .map_err(|fault| vec![fault]);
            schema
                .and_then(|schema| schema.check(&heard.report))
                .map(|result| heard.result = Some(result))
                .map(|()| None)
        } else if round.review.is_some() {
            state
                .protocol()
                .read_report(Role::Member, &words)
                .map(|reading| heard.verdict = reading.verdict)
                .map(|()| None)
        } else {
            Envelope::find(&words).map(Some)
        };
        let envelope = match read {
            Ok(Some(envelope)) => envelope,
            Ok(None) => return Ok(Ok(heard)),
            Err(faults) => return invalid(faults),
        };
        if let Some(refused) = self.mismatch(&envelope.changed, &actual, &optional)? {
            return Ok(Err(refused));
        }
        let short =
            |items: Vec<String>| items.iter().take(20).map(|item| text::one_line(item, 600)).collect::<Vec<_>>();
        let verified = short(envelope.verified)
            .into_iter()
            .map(|command| Ok(Verification { evidence: self.evidence(&command)?, command }));
        let (decision, remaining) = (short(envelope.decision), short(envelope.remaining));
        heard.outcome = Outcome {
            status: envelope.status,
            verified: verified.collect::<Result<_>>()?,
            decision,
            remaining,
            ..heard.outcome
        };
        Ok(Ok(heard))
    }

    /// What changed in its scope during its round, and what there may as well be its child's or a merge's.
    fn real_changes(&self) -> Result<(BTreeSet<RepoPath>, BTreeSet<RepoPath>)> {
        let Self { selected, member, turn, now, .. } = self;
        let (crew, repo, post) = (selected.crew()?, &selected.repo, &member.post);
        let start = repo.recall(&turn.start)?;
        let mut allowance = selected.allowance(post.isolation.as_ref().map(|_| *member), &crew.papers)?;
        let children = crew
            .members
            .iter()
            .map(|other| &other.post)
            .filter(|other| other.parent.as_ref() == Some(&post.name) && other.isolation.is_none());
        let theirs: Vec<_> = children.flat_map(|child| child.scope.clone()).collect();
        let (mut own, mut delegated) = (Scope::new(&post.scope)?, Scope::new(&theirs)?);
        let (mut actual, mut optional) = (BTreeSet::new(), BTreeSet::from_iter(member.round.unfinished.clone()));
        let changes = repo.changes(turn.start.tree, now.snapshot.tree)?;
        for path in changes.into_iter().map(|change| change.path).chain(now.nested_changes(&start)) {
            let at = |tree| repo.entry(tree, path.as_bytes());
            let is_edited_again = at(now.snapshot.tree)? != at(now.snapshot.head_tree)?;
            if allowance.is_nobodys(&path)
                || !theirs.is_empty() && delegated.allows(&path)
                || !is_edited_again && allowance.is_merged(repo, &path, &start, now)?
            {
                optional.insert(path);
            } else if post.writes() && own.allows(&path) {
                actual.insert(path);
            } else if selected.state.violations.iter().any(|violation| violation.charge.members.contains(&post.name)) {
                // A ruling has dealt with it, and it may have been this member's.
                optional.insert(path);
            }
        }
        Ok((actual, optional))
    }

    fn mismatch(
        &self,
        claims: &[String],
        actual: &BTreeSet<RepoPath>,
        optional: &BTreeSet<RepoPath>,
    ) -> Result<Option<Refused>> {
        let site = self.selected.site(self.member.post.isolation.as_ref())?;
        let root = format!("{}/", site.repo().root()?.display());
        let is_real = |path: &str| actual.iter().chain(optional).any(|real| real.to_string() == path);
        let plain = |claim: &String| {
            let whole = claim.strip_prefix(&root).unwrap_or(claim).trim_start_matches("./");
            // A remark may follow the path, as in `src/a.rs (new)`.
            let first = [" (", " — ", " - ", ": "]
                .iter()
                .fold(whole, |path, mark| path.split(mark).next().unwrap_or(path))
                .trim_matches('`');
            if is_real(whole) { whole } else { first }.to_owned()
        };
        let mut claimed: BTreeSet<String> = claims.iter().map(plain).collect();
        claimed.retain(|path| Path::new(&root).join(path) != self.file);
        let covers = |claim: &String, real: &RepoPath| {
            real.to_string()
                .strip_prefix(claim.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') && claim.ends_with('/'))
        };
        let is_true = claimed.iter().all(|claim| actual.iter().chain(optional).any(|real| covers(claim, real)));
        if is_true && actual.iter().all(|real| claimed.iter().any(|claim| covers(claim, real))) {
            return Ok(None);
        }
        let listed = |words: String| if words.is_empty() { "nothing".into() } else { words };
        let fault = format!(
            "`changed` lists {}, but git shows {}",
            listed(text::one_line(&text::list(&claimed), 2_000)),
            listed(text::list(actual))
        );
        Ok(Some((
            self.refused(Token::ClaimMismatch, vec![Fault::new(fault)]),
            serde_json::json!({"claimed": claimed, "actual": actual}),
        )))
    }

    /// Others change the tree too, so a run counts if the member's own files are as they were then.
    fn evidence(&self, command: &str) -> Result<Evidence> {
        let (post, repo, tree) = (&self.member.post, &self.selected.repo, self.now.snapshot.tree);
        let run = self.runs.iter().rfind(|run| run.turn == Some(self.turn.id) && run.runs(command));
        let Some(run) = run.filter(|run| run.exit_code == 0 && repo.has(run.tree)) else {
            return Ok(Evidence::Claimed);
        };
        let (mut scope, papers) = (Scope::new(&post.scope)?, &self.selected.crew()?.papers);
        let since = if run.tree == tree { Vec::new() } else { repo.changes(run.tree, tree)? };
        let is_stale =
            post.writes() && since.iter().any(|change| !papers.contains(&change.path) && scope.allows(&change.path));
        Ok(match (is_stale, &run.receipt) {
            (true, _) => Evidence::Claimed,
            (false, Some(_)) => Evidence::Receipt,
            (false, None) => Evidence::Witnessed,
        })
    }

    fn publish(&self, Heard { report, outcome, result, verdict }: Heard, draft: &mut Draft) -> Result<Collected> {
        let Self { selected, member, turn, .. } = self;
        let (repo, name) = (&selected.repo, &member.post.name);
        let review = member.round.review.map(|(merge_base, head)| {
            let review = gate::Reviewed::attach(repo, draft, turn.id, merge_base, head)?;
            Ok::<_, Error>(Review { of: Some((head, repo.tree_of(head)?)), ..review })
        });
        let (review, snapshot) = (review.transpose()?, self.now.snapshot.clone());
        draft.pins.snapshot(&snapshot);
        let publication = Publication {
            review,
            verdict,
            ..Publication::of(draft.attach(turn.id.file("result.md"), report), snapshot)
        };
        const MAX_RESULT_BYTES: usize = 4_096;
        let result = result.filter(|result| result.to_string().len() <= MAX_RESULT_BYTES);
        let collected = Collected { result, ..answer(selected, member, turn, outcome.clone(), &publication, true)? };

        draft.record(Fact::ArtifactPublished { turn: turn.id, publication: Box::new(publication) });
        let decisions: Vec<_> =
            outcome.decision.iter().map(|words| Change::Decided { decision: Memo::parse(words, name) }).collect();
        let task = member.post.task.as_ref().filter(|id| {
            outcome.status == Status::Done
                && selected.crew().and_then(|crew| crew.task(id)).is_ok_and(|task| !task.done)
        });
        let changes = [Change::Collected { name: name.clone(), outcome }]
            .into_iter()
            .chain(decisions)
            .chain(task.map(|id| Change::TaskDone { id: id.clone() }));
        changes.for_each(|change| draft.record(changed(change)));
        Ok(collected)
    }
}

fn answer(
    selected: &Selected,
    member: &Member,
    turn: &Turn,
    envelope: Outcome,
    publication: &Publication,
    recorded: bool,
) -> Result<Collected> {
    let (name, Snapshot { head, .. }) = (&member.post.name, &publication.snapshot);
    let git = |root: &Path| format!("git -C {}", text::shell_word(&root.display().to_string()));
    let mut merge_command = None;
    if let Some(isolation) =
        member.post.isolation.as_ref().filter(|isolation| *head != isolation.start || publication.snapshot.is_dirty())
    {
        let there = selected.site(Some(isolation)).ok().and_then(|site| site.repo().root().ok().map(git));
        let commit = there
            .filter(|_| publication.snapshot.is_dirty())
            .map(|git| format!("{git} add -A && {git} commit -qm 'Work of {name}' && "));
        merge_command = Some(format!(
            "{}{} merge --no-edit {}",
            commit.unwrap_or_default(),
            git(selected.repo.root()?),
            text::shell_word(&isolation.branch)
        ));
    }
    Ok(Collected {
        delegation_id: selected.state.id.clone(),
        name: name.clone(),
        status: envelope.status,
        result: None,
        recommendation: publication.verdict,
        report_path: selected.report_file(&member.round.report, turn.id)?.display().to_string(),
        envelope,
        merge_command,
        recorded,
    })
}
