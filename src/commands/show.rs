//! A file as the ledger holds it.

use serde::Serialize;

use super::with_delegation;
use crate::{
    base::{DelegationId, Digest, Error, Result, Ticket, Token, text},
    engine::Target,
    parse,
    view::Reply,
};

#[derive(clap::Args)]
pub struct Request {
    /// A role or a ticket for its report, or a file such as `brief` or `spec` [default: list the files]
    artifact: Option<String>,
    #[command(flatten)]
    target: Target,
}

/// The list of stored files, or one of them.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Shown {
    Listing {
        delegation_id: DelegationId,
        artifacts: Vec<String>,
    },
    File {
        delegation_id: DelegationId,
        path: String,
        sha256: Digest,
        content: String,
        #[serde(skip)]
        bytes: Vec<u8>,
    },
}

pub fn run(request: &Request) -> Result<Reply<Shown>> {
    let ticket = request.artifact.as_deref().and_then(|name| name.parse::<Ticket>().ok());
    with_delegation(&request.target, ticket.as_ref(), |context| {
        let ledger = context.ledger()?;
        let state = &ledger.history(&context.place)?;
        let (delegation_id, mut artifacts) = (state.id.clone(), ledger.files(&context.place)?);
        artifacts.sort_by_key(|file| {
            file.strip_prefix("turns/").and_then(|turn| turn.split('-').next()?.parse::<u32>().ok())
        });
        let Some(name) = &request.artifact else { return Ok(Shown::Listing { delegation_id, artifacts }) };

        // Of several reviewers at once, one that rejects speaks for the role.
        let leading = state
            .turns
            .iter()
            .find(|turn| turn.id.role.to_string() == *name)
            .and_then(|it| state.latest_turn(it.id.role));
        let mut named = leading.into_iter().chain(state.turns.iter().rev()).filter(|turn| {
            ticket == Some(state.ticket(turn.id)) || [turn.id.role.to_string(), turn.id.label()].contains(name)
        });
        let report = named.find_map(|turn| match turn.publication() {
            Some(publication) => Some(&publication.report),
            None => turn.brief.as_ref().filter(|_| ticket.is_some()),
        });
        let is_named = |file: &&String| {
            let base = file.rsplit('/').next().unwrap_or_default();
            *file == name
                || name.ends_with(base) && name.starts_with("role-artifacts/")
                || [base, base.split('.').next().unwrap_or_default()].contains(&name.as_str())
        };
        let path = report.map(|report| report.path.to_string()).or_else(|| artifacts.iter().rfind(is_named).cloned());
        if let Some(path) = path
            && let Some(bytes) = ledger.file(&context.place, &path)?
        {
            let (sha256, content) = (Digest::of(&bytes), parse::decode(&bytes));
            return Ok(Shown::File { delegation_id, path, sha256, content, bytes });
        }
        Err(Error::new(Token::NotFound, format!("nothing stored is called `{}`", text::one_line(name, 80)))
            .hint(format!("`show` alone lists the files: {}.", text::list(&artifacts))))
    })
}
