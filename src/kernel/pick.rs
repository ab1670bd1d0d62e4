//! Which turn a command is about.

use super::{Delegation, Fact, Phase, Turn};
use crate::base::{Error, Result, Role, Ticket, Timestamp, Token, text};

/// The turn that a ticket, a role or neither leads to.
pub enum Pick {
    Open(Turn),
    /// A turn that nothing has opened yet, and what must be recorded before it.
    New(Turn, Vec<Fact>),
    Passed(Turn),
}

impl Delegation {
    pub fn pick(&self, ticket: Option<&Ticket>, stage: Option<Role>, now: Timestamp) -> Result<Pick> {
        if let Some(ticket) = ticket {
            return self.pick_by_ticket(ticket, stage, now);
        }
        let open: Vec<&Turn> = self.open_turns().filter(|turn| stage.is_none_or(|role| role == turn.id.role)).collect();
        match (&open[..], stage) {
            ([only], _) => Ok(Pick::Open((*only).clone())),
            ([], Some(role)) => self.pick_by_role(role, now),
            ([], None) => self.pick_by_role(self.likely_role()?, now),
            (several, _) => {
                let tickets = text::list(several.iter().map(|turn| self.ticket(turn.id)));
                Err(Error::usage(format!("several turns are open, so name one by its ticket: {tickets}")))
            }
        }
    }

    fn pick_by_ticket(&self, ticket: &Ticket, stage: Option<Role>, now: Timestamp) -> Result<Pick> {
        let Some(turn) = self.turn_with(ticket) else {
            return Err(Error::new(Token::TicketClosed, format!("ticket {ticket} is spent: its task is complete")));
        };
        let role = turn.id.role;
        if let Some(stage) = stage.filter(|stage| *stage != role) {
            let detail = format!("that ticket is the {role}'s, not the {stage}'s");
            return Err(Error::new(Token::StageOutOfOrder, detail).with("role", stage));
        }
        if turn.is_open() {
            Ok(Pick::Open(turn.clone()))
        } else if turn.current_report().is_some() {
            Ok(Pick::Passed(turn.clone()))
        } else if turn.phase == Phase::Closed && self.why_skipped(role).is_some() && self.assignment(turn).late {
            self.pick_by_role(role, now)
        } else {
            Err(self.closed(turn))
        }
    }

    fn pick_by_role(&self, role: Role, now: Timestamp) -> Result<Pick> {
        if let Some(turn) = self.latest_turn(role).filter(|turn| turn.current_report().is_some()) {
            return Ok(Pick::Passed(turn.clone()));
        }
        let first = self.protocol.admit_undispatched(self, role)?;
        Ok(Pick::New(self.new_turn(&self.protocol.assignment(self, &role.into()), now), first))
    }

    /// With no turn open: the role that is due, unless it needs a dispatch and the command may be a repeat of the last.
    fn likely_role(&self) -> Result<Role> {
        let last = self.turns.iter().rfind(|turn| turn.current_report().is_some()).map(|turn| turn.id.role);
        let due = self.protocol.due(self).first().map(|slot| slot.role);
        let due = due.filter(|role| last.is_none() || self.protocol.admit_undispatched(self, *role).is_ok());
        due.or(last).ok_or_else(|| Error::new(Token::NoOpenTurn, "no turn is open or due"))
    }

    /// The open turn that has this ticket, or the only one.
    pub fn pick_open(&self, ticket: Option<&Ticket>, now: Timestamp) -> Result<Turn> {
        self.require_open()?;
        match self.pick(ticket, None, now)? {
            Pick::Open(turn) => Ok(turn),
            Pick::Passed(turn) if ticket.is_some() => Err(self.closed(&turn)),
            _ => Err(Error::new(Token::NoOpenTurn, "no turn is open")),
        }
    }

    fn closed(&self, turn: &Turn) -> Error {
        let how = match turn.phase {
            Phase::Lost { .. } => "was recorded as lost",
            Phase::Published { .. } => "has been validated",
            _ => "was closed",
        };
        let detail = format!(
            "ticket {} is spent: that turn of the {} {how}. A child that holds it must stop.",
            self.ticket(turn.id),
            turn.id.role
        );
        Error::new(Token::TicketClosed, detail).with("role", turn.id.role)
    }
}
