//! The delegation that a command acts on, seen from its recorded worktree, and the way to write to it.

use std::cell::RefCell;

use super::{Reply, now, settings};
use crate::{
    base::{Action, CommandLine, Error, Next, Result, Snapshot, Token, text},
    gate::Drift,
    git::{Capture, Repo, Sight, WriteLock},
    ledger::{Draft, Frame, Key, Ledger, Place, Transaction},
    protocol::{Delegation, Policy, Signs, StoryId, Ticket, plan::Move},
};

#[derive(clap::Args, Default, Clone)]
pub struct Target {
    /// Act on this delegation [default: this worktree's latest]
    #[arg(long, value_name = "ID", conflicts_with = "story")]
    pub delegation: Option<String>,
    /// Act on this story's open delegation, or else its latest
    #[arg(long)]
    pub story: Option<StoryId>,
}

#[derive(clap::Args, Default, Clone)]
pub struct Writing {
    #[command(flatten)]
    pub target: Target,
    /// Refuse unless the delegation is still at this revision
    #[arg(long, value_name = "N")]
    pub expect_revision: Option<u64>,
}

impl Target {
    pub fn named(id: impl ToString) -> Self {
        Self { delegation: Some(id.to_string()), story: None }
    }

    /// None only where nothing was named and this worktree has never held a delegation.
    pub fn locate(&self, ledger: Ledger<'_>) -> Result<Option<Place>> {
        let unknown = |what: String| {
            let list = CommandLine::new(Action::Status).arg("--all").because("This lists every delegation.");
            Error::new(Token::DelegationNotFound, format!("the ledger has no {what}")).then(list)
        };
        if let Some(given) = &self.delegation {
            let found = given.parse().ok().map(|id| ledger.find(&id)).transpose()?.flatten();
            return found.map(Some).ok_or_else(|| unknown(format!("delegation {}", text::one_line(given, 80))));
        }
        let Some(story) = &self.story else {
            return ledger.repo.worktree_id().map_or(Ok(None), |id| ledger.latest_in(&id));
        };
        if let Some(open) = ledger.lease_on(story)? {
            return Ok(Some(open));
        }
        let past = ledger.of_story(story)?.into_iter().map(|place| Ok((ledger.state(&place)?.started_at, place)));
        let latest = past.collect::<Result<Vec<_>>>()?.into_iter().max();
        latest.map(|(_, place)| Some(place)).ok_or_else(|| unknown(format!("delegation of the story {story}")))
    }
}

pub fn holds_open_delegation(ledger: Ledger<'_>) -> Result<bool> {
    Target::default().locate(ledger)?.map_or(Ok(false), |place| ledger.is_leased(&place))
}

/// What to do in a worktree that has no delegation.
pub fn nothing_here(ledger: Ledger<'_>) -> Result<Next> {
    Ok(match ledger.leases()?.len() {
        0 => Next::none("No delegation is open. `git-delta-team prepare STORY --spec FILE` starts one."),
        open => CommandLine::new(Action::Status).because(format!(
            "This worktree has no delegation, and {} open elsewhere. Name one with --delegation or --story.",
            text::count(open, "other") + if open == 1 { " is" } else { " are" }
        )),
    })
}

pub struct Selected {
    /// The recorded worktree, unless that is gone.
    pub repo: Repo,
    pub place: Place,
    pub state: Delegation,
    frame: Option<Frame>,
    warnings: RefCell<Vec<String>>,
}

impl Selected {
    /// A ticket names its delegation by itself.
    pub fn open(repo: Repo, target: &Target, ticket: Option<&Ticket>) -> Result<Self> {
        let ledger = Ledger::open(&repo)?;
        let Some(ticket) = ticket else {
            let Some(place) = target.locate(ledger)? else {
                return Err(Error::new(Token::DelegationNotFound, "this worktree has no delegation")
                    .then(nothing_here(ledger)?));
            };
            let state = ledger.state(&place)?;
            return Ok(Self::new(repo, state));
        };
        let named = (target.delegation.is_some() || target.story.is_some())
            .then(|| target.locate(ledger))
            .transpose()?
            .flatten();
        for place in named.map_or_else(|| ledger.lookup(Key::Id(ticket.id_start())), |place| Ok(vec![place]))? {
            let state = ledger.state(&place)?;
            if state.has_ticket(ticket) {
                return Ok(Self::new(repo, state));
            }
        }
        Err(Error::new(Token::TicketUnknown, format!("no turn has the ticket {ticket}")).hint(
            "Copy the ticket again exactly as `dispatch` printed it, and run the command inside the same repository.",
        ))
    }

    pub fn new(here: Repo, state: Delegation) -> Self {
        let id = &state.binding.worktree_id;
        let is_here = here.worktree_id().as_ref() == Some(id);
        let other = if is_here { None } else { here.open_worktree(id) };
        let is_present = is_here || other.is_some();
        let repo = other.unwrap_or(here);
        let frame = repo.root().ok().filter(|_| is_present).map(|root| Frame::new(root, &state.id));
        Self { place: Place::of(&state), repo, state, frame, warnings: RefCell::default() }
    }

    /// Runs `operation`, and adds the delegation's names and next step to whatever comes of it.
    pub fn run<T>(mut self, operation: impl FnOnce(&mut Self) -> Result<T>) -> Result<Reply<T>> {
        match operation(&mut self) {
            Ok(body) => Ok(Reply {
                body,
                next: Some(self.next()),
                position: self.state.position(),
                warnings: self.warnings.take(),
            }),
            Err(error) => {
                let next = match error.token {
                    Token::BaselineUnavailable if self.state.ending.is_none() => {
                        self.state.next(Signs { worktree_gone: true, ..Default::default() })
                    }
                    _ => self.next(),
                };
                let error = match self.state.plan() {
                    Some(run) => run.explain(&self.state, error).with_all(run.position(&self.state)),
                    None => error,
                };
                let error = error.with("delegationId", &self.state.id).with("storyId", &self.state.story).then(next);
                let warnings = self.warnings.take();
                Err(if warnings.is_empty() { error } else { error.with("warnings", warnings) })
            }
        }
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            let mut all = self.warnings.borrow_mut();
            if !all.contains(&warning) {
                all.push(warning);
            }
        }
    }

    pub fn ledger(&self) -> Result<Ledger<'_>> {
        Ledger::open(&self.repo)
    }

    pub fn frame(&self) -> Result<&Frame> {
        let gone =
            || Error::new(Token::BaselineUnavailable, "the delegation's worktree is gone, or belongs to another clone");
        self.frame.as_ref().ok_or_else(gone)
    }

    /// The capture behind `snapshot`, and the worktree as it is now.
    pub fn observe(&self, snapshot: &Snapshot) -> Result<(Capture, Capture)> {
        self.frame()?;
        let then = self.repo.recall(snapshot)?;
        let now = self.repo.capture(&sight(&self.state.policy), Some(&then))?;
        Ok((then, now))
    }

    pub fn drift(&self, earlier: &Capture, now: &Capture) -> Result<Drift> {
        Drift::between(&self.repo, &self.state.policy.free, earlier, now)
    }

    /// Decides outside the lock, since snapshots are slow, and again inside it only if the
    /// delegation has moved meanwhile.
    pub fn write<T>(&mut self, writing: &Writing, decide: impl Fn(&Self) -> Result<(Draft, T)>) -> Result<T> {
        self.expect(writing)?;
        self.repo.require_writable()?;
        let early = match decide(self) {
            Ok(decided) => decided,
            // A refusal that rests on a corrupt state would send the user the wrong way.
            Err(refusal) => return self.ledger()?.replay(&self.place).and(Err(refusal)),
        };
        let seen = self.state.revision;
        self.write_locked(writing, |this, _| if this.state.revision == seen { Ok(early) } else { decide(this) })
    }

    pub fn write_locked<T>(
        &mut self,
        writing: &Writing,
        decide: impl FnOnce(&Self, &WriteLock) -> Result<(Draft, T)>,
    ) -> Result<T> {
        let lock = self.repo.lock(settings::lock_timeout(&self.repo)?)?;
        let mut transaction = Transaction::resume(Ledger::open(&self.repo)?, &lock, &self.place)?;
        self.state = transaction.state().clone();
        self.expect(writing)?;
        let (draft, value) = decide(self, &lock)?;
        self.require_holder(&draft)?;
        let by = Move::of(draft.facts()).filter(|_| self.state.contested.is_none());
        transaction.add(draft, now())?;
        if let (Some(run), Some(by), Some(after)) = (self.state.plan(), by, transaction.state().position()) {
            run.check_move(&self.state, by, after.phase)?;
        }
        self.clear_role_folders(transaction.state())?;
        let (state, warning) = transaction.commit(now())?;
        self.state = state;
        self.warn(warning);
        self.lay_out_or_warn();
        Ok(value)
    }

    pub fn expect(&self, writing: &Writing) -> Result<()> {
        self.state.expect_revision(writing.expect_revision)
    }
}

pub fn sight(policy: &Policy) -> Sight {
    Sight { scratch: [&policy.scratch[..], &policy.free].concat(), hash_all: policy.hash_all }
}
