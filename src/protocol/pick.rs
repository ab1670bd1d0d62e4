//! Which turn a command is about.

use super::{Delegation, Fact, Phase, Role, Ticket, Turn};
use crate::base::{Error, Result, Timestamp, Token, text};

pub enum Pick {
    Open(Turn),
    /// A turn that nothing has opened yet, and what must be recorded before it.
    New(Turn, Vec<Fact>),
    Passed(Turn),
}

impl Delegation {
    pub fn pick(&self, ticket: Option<&Ticket>, stage: Option<Role>, now: Timestamp) -> Result<Pick> {
        let named = ticket.and_then(|ticket| self.turn_with(ticket));
        if let (Some(ticket), None) = (ticket, named) {
            return Err(Error::new(Token::TicketClosed, format!("ticket {ticket} is spent: its task is complete")));
        }
        if let Some(turn) = named {
            let role = turn.id.role;
            if let Some(stage) = stage.filter(|stage| *stage != role) {
                return Err(Error::new(
                    Token::StageOutOfOrder,
                    format!("that ticket is the {role}'s, not the {stage}'s"),
                )
                .with("role", stage));
            }
            let comes_late = turn.phase == Phase::Closed
                && self.why_skipped(role).is_some()
                && self.protocol().assignment(self, role).late;
            if !turn.is_open() && turn.standing().is_none() && !comes_late {
                return Err(self.closed(turn));
            }
            if !comes_late {
                return Ok(if turn.is_open() { Pick::Open(turn.clone()) } else { Pick::Passed(turn.clone()) });
            }
        }

        let open: Vec<&Turn> =
            self.open_turns().filter(|turn| named.is_none() && stage.is_none_or(|role| role == turn.id.role)).collect();
        let role = match (named.map(|turn| turn.id.role).or(stage), &open[..]) {
            (_, [only]) => return Ok(Pick::Open((*only).clone())),
            (Some(role), []) => role,
            (None, []) => {
                let last = self.turns.iter().rfind(|turn| turn.standing().is_some()).map(|turn| turn.id.role);
                let due = self
                    .protocol()
                    .due(self)
                    .filter(|role| last.is_none() || self.protocol().admit(self, *role).is_ok());
                due.or(last).ok_or_else(|| Error::new(Token::NoOpenTurn, "no turn is open or due"))?
            }
            (_, several) => {
                let tickets = text::list(several.iter().map(|turn| self.ticket(turn.id)));
                return Err(Error::usage(format!("several turns are open, so name one by its ticket: {tickets}")));
            }
        };
        match self.latest_turn(role) {
            Some(turn) if turn.standing().is_some() => Ok(Pick::Passed(turn.clone())),
            _ => Ok(Pick::New(self.new_turn(role, now), self.protocol().admit(self, role)?)),
        }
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
