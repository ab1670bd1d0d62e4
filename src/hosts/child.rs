//! Which turn a host's child is playing, and recording that on the host's word.

use crate::{
    base::{Name, Result},
    engine::{self, Context, Writing},
    git::Repo,
    input,
    kernel::{Claim, Delegation, Phase, Turn},
    ledger::Ledger,
    setup::host::{Agent, Host},
};

/// A sub-agent, as its host's event shows it.
#[derive(Debug)]
pub struct Child {
    pub id: Name,
    /// Where it is one of ours.
    pub agent: Option<Agent>,
    pub model: Option<Name>,
}

/// The open delegations of this clone's worktrees, this one's first. A host stays where it was started,
/// even while its children work in another worktree.
pub(super) fn open_delegations(here: Repo) -> Result<Vec<Context>> {
    let (ledger, own) = (Ledger::open(&here)?, here.worktree_id());
    let (mut in_this, mut open) = (None, Vec::new());
    for checkout in here.known_worktrees() {
        let Some(place) = ledger.latest_in(&checkout.id)? else { continue };
        if !ledger.is_leased(&place)? {
            continue;
        }
        if own.as_ref() == Some(&checkout.id) {
            in_this = Some(ledger.state(&place)?);
        } else if let Some(there) = here.open_known_worktree(&checkout) {
            open.push(Context::new(there, ledger.state(&place)?));
        }
    }
    Ok(in_this.map(|state| Context::new(here, state)).into_iter().chain(open).collect())
}

impl Child {
    /// The turn that its id is attested for, open or not. Failing that, the only open turn that its agent could play.
    pub(super) fn find_turn(&self, here: Repo) -> Result<Option<(Context, Turn)>> {
        let mut open = open_delegations(here)?;
        let turns = |find: fn(&Self, &Delegation) -> Option<Turn>| -> Vec<_> {
            open.iter().enumerate().filter_map(|(at, context)| Some((at, find(self, &context.state)?))).collect()
        };
        let attested = turns(Self::attested_turn).into_iter().max_by_key(|(_, turn)| turn.is_open());
        let mut fitting = turns(Self::fitting_turn);
        let found = if attested.is_none() && fitting.len() == 1 { fitting.pop() } else { attested };
        Ok(found.map(|(at, turn)| (open.swap_remove(at), turn)))
    }

    fn attested_turn(&self, state: &Delegation) -> Option<Turn> {
        let member = state.crew().and_then(|crew| crew.members.iter().find(|it| it.session.as_ref() == Some(&self.id)));
        match member {
            Some(member) => state.turn(member.round.turn).cloned(),
            None => state.turns.iter().rfind(|turn| self.plays(turn)).cloned(),
        }
    }

    /// A crew's members share one agent, so that tells nothing of them.
    fn fitting_turn(&self, state: &Delegation) -> Option<Turn> {
        let agent = self.agent.filter(|agent| *agent != Agent::Member)?;
        state.turns.iter().find(|turn| turn.phase == Phase::Open && Agent::of(turn.id) == agent).cloned()
    }

    pub(super) fn plays(&self, turn: &Turn) -> bool {
        turn.session() == Some(&self.id)
    }

    /// Several reviewers at once share one agent, as do lanes, so only a ticket tells which turn a child has.
    pub(super) fn is_known_to_have(&self, turn: &Turn) -> bool {
        turn.intent.panel.is_none() && turn.intent.lane.is_none() || self.plays(turn)
    }

    /// Returns why it may not play the turn, if it may not. An earlier attestation stands, since a
    /// supervisor may know the same child by another name.
    pub(super) fn attest(&self, host: Host, context: &mut Context, turn: &Turn) -> Result<Option<String>> {
        // An identity takes the model that was asked for, and an event with none does not vouch for that.
        let asks_model = turn.intent.model_id.as_ref().is_some_and(|model| !model.is_inherit());
        if turn.identity.is_some() || asks_model && self.model.is_none() {
            return Ok(None);
        }
        for name in [&self.id].into_iter().chain(&self.model) {
            input::screen("the event", name.as_ref())?;
        }
        let claim = Claim {
            source: "the host's own event",
            session: Some(self.id.clone()),
            // A preset may call the host anything.
            host: host.to_string().parse().ok().filter(|_| turn.intent.host_id.is_none()),
            model: self.model.clone(),
            ..Claim::default()
        };
        let which = context.state.ticket(turn.id).into();
        let recorded = engine::record(context, &Writing::default(), |context, draft| {
            engine::attest::attest(context, draft, &which, &claim)
        });
        match recorded {
            Err(refusal) if refusal.token.exit_code() == 1 => {
                Ok(Some(format!("git delta: {refusal}. Stop, change nothing, and tell your supervisor this message.")))
            }
            outcome => outcome.map(|_| None),
        }
    }
}
