//! The delegation that a command acts on, seen from its recorded worktree.

use std::{cell::RefCell, path::Path};

use crate::{
    base::{Action, Artifact, CommandLine, Error, Next, Result, StoryId, Ticket, Token, text},
    gate::around::Warning,
    git::Repo,
    kernel::{Delegation, LaneName},
    ledger::{Draft, Frame, Key, Ledger, Place},
    parse::credentials,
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
            return ledger.latest_here();
        };
        if let Some(open) = ledger.lease_on(story)? {
            return Ok(Some(open));
        }
        let past = ledger.of_story(story)?.into_iter().map(|place| Ok((ledger.state(&place)?.started_at, place)));
        let latest = past.collect::<Result<Vec<_>>>()?.into_iter().max();
        latest.map(|(_, place)| Some(place)).ok_or_else(|| unknown(format!("delegation of the story {story}")))
    }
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

/// One delegation, and the repository that it is worked in.
pub struct Context {
    /// The recorded worktree, unless that is gone.
    pub repo: Repo,
    pub place: Place,
    pub state: Delegation,
    /// The lane that the command is about, whose position its reply gives.
    pub lane: Option<LaneName>,
    frame: Option<Frame>,
    warnings: RefCell<Vec<String>>,
    /// Those of them that the next event takes into the ledger.
    for_record: RefCell<Vec<Warning>>,
}

impl Context {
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
        let is_named = target.delegation.is_some() || target.story.is_some();
        let places = if is_named {
            Vec::from_iter(target.locate(ledger)?)
        } else {
            ledger.lookup(Key::Id(ticket.id_start()))?
        };
        for place in places {
            let state = ledger.state(&place)?;
            if state.has_ticket(ticket) {
                let lane = state.turn_with(ticket).and_then(|turn| turn.intent.lane.clone());
                return Ok(Self { lane, ..Self::new(repo, state) });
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
        let is_present = is_present && super::obstacles::hidden_worktree(&repo, &state).is_none();
        let frame = repo.root().ok().filter(|_| is_present).map(|root| Frame::new(root, &state.id));
        Self {
            place: Place::of(&state),
            repo,
            state,
            lane: None,
            frame,
            warnings: RefCell::default(),
            for_record: RefCell::default(),
        }
    }

    pub fn warn(&self, warning: impl Into<String>) {
        let (warning, mut all) = (warning.into(), self.warnings.borrow_mut());
        if !all.contains(&warning) {
            all.push(warning);
        }
    }

    pub fn warn_of(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.warn(warning);
        }
    }

    /// Warns now, and also in the report if this command records anything.
    pub fn warn_on_record(&self, warning: Warning) {
        self.warn(&warning.text);
        let mut all = self.for_record.borrow_mut();
        if !all.contains(&warning) && credentials::find(&warning.text).is_empty() {
            all.push(warning);
        }
    }

    /// Adds those warnings to a draft that is about to be committed.
    pub fn add_warnings_to(&self, draft: &mut Draft) {
        if draft.facts().is_empty() {
            return;
        }
        for Warning { text, keeps } in self.for_record.borrow().iter().cloned() {
            draft.warnings.push(text);
            if let Some(commit) = keeps.filter(|commit| self.repo.has(*commit)) {
                draft.pins.commit(commit);
            }
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The main checkout's root, unless it is gone.
    pub fn root(&self) -> Result<&Path> {
        self.frame()?;
        self.repo.root()
    }

    /// One of the delegation's files, as the ledger holds it.
    pub fn read(&self, file: &Artifact) -> Result<Vec<u8>> {
        self.ledger()?.artifact(&self.place, file)
    }

    pub fn ledger(&self) -> Result<Ledger<'_>> {
        Ledger::open(&self.repo)
    }

    pub fn frame(&self) -> Result<&Frame> {
        let gone = || match super::obstacles::hidden_worktree(&self.repo, &self.state) {
            Some(mend) => {
                Error::new(Token::BaselineUnavailable, "a setting hides the delegation's worktree").then(mend)
            }
            None => {
                Error::new(Token::BaselineUnavailable, "the delegation's worktree is gone, or belongs to another clone")
            }
        };
        self.frame.as_ref().ok_or_else(gone)
    }
}
