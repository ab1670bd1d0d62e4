//! The one next step, for every state.

use std::time::Duration;

use super::{Block, Claim, Decision, Delegation, DelegationId, LostCause, Outcome, Phase, Turn, team::Disposition};
use crate::base::{Action, CommandLine, Next, PROGRAM, Token, text};

/// What can be seen outside the ledger about the turn that is open, or else due.
#[derive(Default, Clone, Copy)]
pub struct Signs {
    pub worktree_gone: bool,
    pub child: bool,
    pub report: bool,
    /// A hand-written manifest, which names the session.
    pub manifest: bool,
    /// The host's hook has seen the child end with no report.
    pub ended: bool,
    pub age: Duration,
    /// How long nothing has happened, if that is past `delta.turnTimeout`.
    pub overdue: Option<Duration>,
}

impl DelegationId {
    pub fn recovery(&self, question: &str) -> Next {
        let command = CommandLine::new(Action::Recover).flag("--delegation", self).flag("--confirm", self);
        command.flag("--reason", "its holder cannot continue").if_owner_agrees(question)
    }
}

impl Delegation {
    pub fn next(&self, signs: Signs) -> Next {
        if let Some(ending) = &self.ending {
            let start = if self.plan().is_some() { "plan start" } else { "prepare" };
            return Next::none(match ending.outcome {
                Outcome::HandoffReady => {
                    "The change is ready to hand off. Pushing and merging it are up to the owner.".into()
                }
                outcome if self.crew().is_some() => format!("This crew has ended as {outcome}."),
                outcome => format!(
                    "This delegation has ended as {outcome}. `{PROGRAM} {start} --from {}` continues its work.",
                    self.id
                ),
            });
        }
        if signs.worktree_gone {
            return self.id.recovery(
                "This clone lacks the delegation's worktree or its baseline. Is the delegation dead, and should it \
                 end as abandoned?",
            );
        }
        if let Some(holder) = &self.contested {
            return self.command(Action::Conclude).flag("--delivery-disposition", Disposition::OwnerHold).if_owner_agrees(format!(
                "Delegation {holder} of another clone holds this story: its lease was published first. Stop this one \
                 and keep its work? If that one ends instead, `sync` and then `rule retry` let this one go on."
            ));
        }
        if let Some(way_out) = self.block().and_then(|block| self.way_out(block, signs)) {
            return way_out;
        }
        if let Some(turn) = self.open_turns().next() {
            return self.during(turn, signs);
        }
        match self.protocol().due(self) {
            Some(role) if signs.report && signs.manifest => self
                .command(Action::Validate)
                .flag("--stage", role)
                .because(format!("The {role}'s report and manifest are there.")),
            Some(role) if self.protocol().assignment(self, role).needs_context => {
                self.command(Action::Dispatch).flag("--context", "FILE").because(format!(
                    "The {role} needs context (`show {role}` prints its question). Put the answer in a file, and name \
                     it in place of FILE."
                ))
            }
            Some(role) => self
                .command(Action::Dispatch)
                .because(format!("The {role} is due. Start a fresh child with the prompt that this prints.")),
            None => self.protocol().finish(self),
        }
    }

    /// `rule DECISION`, ready to run.
    pub fn ruling(&self, decision: Decision, reason: &str, why: String) -> Next {
        let command =
            CommandLine::new(Action::Rule).arg(decision).flag("--delegation", &self.id).flag("--reason", reason);
        if decision.needs_owner() { command.flag("--by", "owner").if_owner_agrees(why) } else { command.because(why) }
    }

    fn way_out(&self, Block { cause, .. }: &Block, signs: Signs) -> Option<Next> {
        let turn = cause.turn.and_then(|turn| self.turn(turn.number));
        let role = turn.map_or("role".into(), |turn| turn.id.role.to_string());
        Some(match cause.reason {
            Token::RoleWriteViolation => {
                let widen = if cause.violation.as_ref()?.scope_only { ", or `rule widen --allow PATH`" } else { "" };
                let then = if self.crew().is_some() {
                    "everybody carries on".into()
                } else {
                    format!("the {role} is dispatched afresh")
                };
                let why = format!(
                    "`diff --violation` shows the change. A revert keeps a copy of it, and then {then}. To keep it \
                     instead, the owner can `rule accept`{widen}."
                );
                self.ruling(Decision::Revert, &format!("the {role} may not make this change"), why)
            }
            Token::HostSpawnFailed | Token::ChildLost => self.ruling(
                Decision::Retry,
                &format!("the {role} was lost"),
                format!("Make sure that the old {role} has stopped; a fresh one follows."),
            ),
            Token::DispatchAmbiguous => self.ruling(
                Decision::Reissue,
                "no child is running",
                format!(
                    "Look for the {role} among the host's children. If it is there, `rule adopt --session ID` instead."
                ),
            ),
            Token::UnattributedChange | Token::EvaluationStale => self.ruling(
                Decision::Accept,
                "the owner stands behind the change",
                "The code changed while no role was at work (`diff --violation` shows how). Does the owner stand \
                 behind that? A review that no longer matches is then done again. If not, `rule revert` undoes it and \
                 keeps a copy."
                    .into(),
            ),
            Token::PreexistingCommitted => self.ruling(
                Decision::Accept,
                "those files belong in this change",
                format!(
                    "The {role} committed work that was uncommitted before its turn. Does it belong in this change? \
                     If not, have the commit redone without it, then `validate`."
                ),
            ),
            _ if !signs.report => return None,
            reason => {
                let mend = match reason {
                    Token::HostAttestationInvalid | Token::IdentityCollision => {
                        "Give the child's own session and model".into()
                    }
                    Token::CredentialDetected => format!(
                        "Have the {role} take the credential out (for a false alarm, the owner can `rule accept`)"
                    ),
                    _ => format!("Send the {role} the faults to mend"),
                };
                let why = format!(
                    "{mend}, then validate again. If that cannot be done, `lost --cause no-report` leads to a fresh \
                     {role}, or the owner can conclude with owner_hold."
                );
                self.validation(turn?, signs, why)
            }
        })
    }

    fn validation(&self, turn: &Turn, signs: Signs, why: String) -> Next {
        let command = CommandLine::new(Action::Validate).arg(self.ticket(turn.id));
        if turn.identity.is_some() || signs.manifest {
            return command.because(why);
        }
        command
            .flag("--session", Claim::PLACEHOLDER)
            .because(format!("{why} Replace {} with the host's id for the child.", Claim::PLACEHOLDER))
    }

    fn during(&self, turn: &Turn, signs: Signs) -> Next {
        let role = turn.id.role;
        let lost = CommandLine::new(Action::Lost).arg(self.ticket(turn.id)).flag("--cause", LostCause::NoReport);
        if signs.report {
            self.validation(turn, signs, format!("The {role}'s report is there. Validate it once the child has ended."))
        } else if turn.phase == Phase::Excused {
            self.command(Action::Dispatch)
                .because(format!("The {role} left no report. Start a fresh child with the prompt that this prints."))
        } else if !signs.child {
            self.command(Action::Dispatch).because(format!(
                "The {role} was dispatched {} ago, with no sign of a child. If you started one, `wait`. If not, this \
                 prints the same prompt again.",
                text::age(signs.age)
            ))
        } else if signs.ended {
            lost.because(format!("The {role}'s child has ended with no report."))
        } else if let Some(quiet) = signs.overdue {
            lost.because(format!(
                "The {role} has shown no activity for {}. Stop the child, then record it as lost.",
                text::age(quiet)
            ))
        } else {
            self.command(Action::Wait).because(format!(
                "The {role} has been at work for {}. If its child has ended, pass its answer to `validate --report \
                 FILE`, or run `lost --cause no-report`.",
                text::age(signs.age)
            ))
        }
    }
}
