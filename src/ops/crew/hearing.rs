//! A member's report is a claim, so it is held against the real diff and the witnessed runs.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use crate::{
    base::{RepoPath, Result, Token, text},
    formats::{
        self, Fault, MAX_REPORT_BYTES, credentials,
        envelope::{Envelope, Status},
        schema::Schema,
    },
    gate::write::Scope,
    git::Capture,
    ops::{input, selected::Selected},
    protocol::{
        Blocked, Role, Turn, Verdict, Witness,
        crew::{Evidence, Member, Outcome, Verification},
    },
};

pub struct Hearing<'a> {
    pub selected: &'a Selected,
    pub member: &'a Member,
    pub turn: &'a Turn,
    pub file: &'a Path,
    pub now: &'a Capture,
    pub runs: Vec<Witness>,
}

pub struct Heard {
    pub report: Vec<u8>,
    pub outcome: Outcome,
    pub result: Option<Value>,
    pub verdict: Option<Verdict>,
}

/// A block, and further keys for its JSON.
pub type Refused = (Box<Blocked>, Value);

impl Hearing<'_> {
    fn refused(&self, reason: Token, faults: Vec<Fault>) -> Box<Blocked> {
        let detail = formats::fault_list(faults.iter().map(|fault| fault.in_file(self.file.display())));
        Box::new(Blocked::new(Some(self.turn.id), reason, detail))
    }

    pub fn read(&self, given: Option<&[u8]>) -> Result<Result<Heard, Refused>> {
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
}
