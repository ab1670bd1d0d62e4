//! `validate` for a member's round.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::{
    changed,
    hearing::{Heard, Hearing, Refused},
    with_crew,
};
use crate::{
    base::{Error, Result, Snapshot, Token, text},
    formats::envelope::Status,
    gate,
    ledger::Draft,
    ops::{Reply, Writing, attest, selected::Selected},
    protocol::{
        Claim, DelegationId, Fact, MemberName, Publication, Review, Turn, Verdict,
        crew::{Change, Member, Memo, Outcome},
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

impl Hearing<'_> {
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
