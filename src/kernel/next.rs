//! The one next step, for every state.

use std::{collections::BTreeMap, time::Duration};

use super::{Block, Claim, Delegation, Disposition, LostCause, Outcome, Phase, Slot, Turn};
use crate::base::{Action, CommandLine, Decision, DelegationId, Next, PROGRAM, Token, text};

/// What can be seen of a delegation outside the ledger.
#[derive(Default)]
pub struct Activity {
    /// This clone lacks the main checkout, or its baseline.
    pub worktree_gone: bool,
    /// The role that is due has left a report and a manifest, with no dispatch.
    pub undispatched_report: bool,
    /// For each open turn, by its number.
    pub turns: BTreeMap<u32, TurnActivity>,
}

impl Activity {
    pub fn of(&self, turn: &Turn) -> TurnActivity {
        self.turns.get(&turn.id.number).copied().unwrap_or_default()
    }
}

/// What can be seen of an open turn outside the ledger.
#[derive(Default, Clone, Copy)]
pub struct TurnActivity {
    /// Its linked worktree is gone.
    pub worktree_gone: bool,
    pub has_child: bool,
    pub has_report: bool,
    /// A hand-written manifest, which names the session.
    pub has_manifest: bool,
    /// The host's hook has seen the child end with no report.
    pub has_ended: bool,
    pub age: Duration,
    /// How long nothing has happened, if that is past `delta.turnTimeout`.
    pub overdue: Option<Duration>,
}

/// What an open turn needs from the supervisor, most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Its worktree is gone, so it can only be given up.
    GiveUp,
    Validate,
    /// Its report was refused.
    Mend,
    /// A ruling has excused it, and it left no report.
    DispatchAfresh,
    /// There is no sign of a child.
    DispatchAgain,
    /// Its child has ended with no report.
    Ended,
    /// Its child has shown no activity for too long.
    Overdue,
    Wait,
}

impl DelegationId {
    pub fn recovery(&self, question: &str) -> Next {
        let command = CommandLine::new(Action::Recover).flag("--delegation", self).flag("--confirm", self);
        command.flag("--reason", "its holder cannot continue").if_owner_agrees(question)
    }
}

impl Delegation {
    pub fn next(&self, activity: &Activity) -> Next {
        self.pending_step(activity).unwrap_or_else(|| self.protocol.when_idle(self))
    }

    /// None when the delegation is idle: it is open, and no turn is open, due or blocked.
    pub fn pending_step(&self, activity: &Activity) -> Option<Next> {
        if let Some(ending) = &self.ending {
            return Some(self.protocol.when_ended(self).unwrap_or_else(|| self.after_the_end(ending.outcome)));
        }
        if activity.worktree_gone {
            return Some(self.id.recovery(
                "This clone lacks the delegation's worktree or its baseline. Is the delegation dead, and should it \
                 end as abandoned?",
            ));
        }
        if let Some(holder) = &self.contested {
            return Some(self.hold(format!(
                "Delegation {holder} of another clone holds this story: its lease was published first. Stop this one \
                 and keep its work? If that one ends instead, `sync` and then `rule retry` let this one go on."
            )));
        }
        if self.has_lanes() {
            return self.next_in_lanes(activity);
        }
        if let Some(ruling) = self.block().and_then(|block| self.ruling_for(block)) {
            return Some(ruling);
        }
        let steps = self.open_turns().map(|turn| (self.step_for(turn, activity.of(turn)), turn));
        let Some((step, turn)) = steps.min_by_key(|(step, _)| *step) else { return self.work_to_start(activity) };
        if step == Step::Wait
            && let Some(start) = self.work_to_start(activity)
        {
            return Some(start);
        }
        Some(self.next_for(turn, activity.of(turn)))
    }

    /// The next step for one open turn.
    pub fn next_for(&self, turn: &Turn, seen: TurnActivity) -> Next {
        let step = self.step_for(turn, seen);
        self.protocol.own_command(self, turn, step, seen).unwrap_or_else(|| self.command_for(turn, step, seen))
    }

    /// `rule DECISION`, ready to run.
    pub fn ruling(&self, decision: Decision, reason: &str, why: String) -> Next {
        self.ruling_on(None, decision, reason, why)
    }

    /// The same, for one of several tasks.
    pub fn ruling_on(&self, task: Option<&String>, decision: Decision, reason: &str, why: String) -> Next {
        let command = CommandLine::new(Action::Rule).arg(decision).flag_if("--task", task);
        let command = command.flag("--delegation", &self.id).flag("--reason", reason);
        if decision.needs_owner() { command.flag("--by", "owner").if_owner_agrees(why) } else { command.because(why) }
    }

    /// `conclude` with owner_hold, as a question for the owner.
    pub fn hold(&self, question: String) -> Next {
        self.command(Action::Conclude).flag("--delivery-disposition", Disposition::OwnerHold).if_owner_agrees(question)
    }

    fn after_the_end(&self, outcome: Outcome) -> Next {
        // A record that is about no checkout has nothing to hand off.
        if outcome == Outcome::HandoffReady && self.ending.as_ref().is_some_and(|ending| ending.snapshot.is_none()) {
            return self.protocol.when_idle(self);
        }
        let why = self.why_stopped().map(|why| format!(" {why}")).unwrap_or_default();
        Next::none(match (outcome, self.protocol.conventions().continued_by) {
            (Outcome::HandoffReady, _) => {
                "The change is ready to hand off. Pushing and merging it are up to the owner.".into()
            }
            (_, Some(start)) => {
                format!(
                    "This delegation has ended as {outcome}.{why} `{PROGRAM} {start} --from {}` continues its work.",
                    self.id
                )
            }
            (_, None) => format!("This {} has ended as {outcome}.{why}", self.kind()),
        })
    }

    /// None for a block that the turn's own child can mend.
    pub fn ruling_for(&self, Block { cause, checkout, .. }: &Block) -> Option<Next> {
        let role = cause.turn.map_or("role".into(), |turn| turn.role.to_string());
        let ruling = |decision, reason: &str, why| self.ruling_on(self.task_in(checkout), decision, reason, why);
        Some(match cause.reason {
            Token::RoleWriteViolation => {
                let widen = if cause.violation.as_ref()?.scope_only { ", or `rule widen --allow PATH`" } else { "" };
                let then = if self.is_shared() {
                    "everybody carries on".into()
                } else {
                    format!("the {role} is dispatched afresh")
                };
                let why = format!(
                    "`diff --violation` shows the change. A revert keeps a copy of it, and then {then}. To keep it \
                     instead, the owner can `rule accept`{widen}."
                );
                ruling(Decision::Revert, &format!("the {role} may not make this change"), why)
            }
            Token::HostSpawnFailed | Token::ChildLost => ruling(
                Decision::Retry,
                &format!("the {role} was lost"),
                format!("Make sure that the old {role} has stopped; a fresh one follows."),
            ),
            Token::DispatchAmbiguous => ruling(
                Decision::Reissue,
                "no child is running",
                format!(
                    "Look for the {role} among the host's children. If it is there, `rule adopt --session ID` instead."
                ),
            ),
            Token::UnattributedChange | Token::EvaluationStale => ruling(
                Decision::Accept,
                "the owner stands behind the change",
                "The code changed while no role was at work (`diff --violation` shows how). Does the owner stand \
                 behind that? A review that no longer matches is then done again. If not, `rule revert` undoes it and \
                 keeps a copy."
                    .into(),
            ),
            Token::PreexistingCommitted => ruling(
                Decision::Accept,
                "those files belong in this change",
                format!(
                    "The {role} committed work that was uncommitted before its turn. Does it belong in this change? \
                     If not, have the commit redone without it, then `validate`."
                ),
            ),
            _ => return None,
        })
    }

    fn work_to_start(&self, activity: &Activity) -> Option<Next> {
        let Some(slot) = self.waiting_slots().into_iter().next() else { return self.protocol.ready_work(self) };
        let role = slot.role;
        Some(if activity.undispatched_report {
            let validate = self.command(Action::Validate).flag("--stage", role);
            validate.because(format!("The {role}'s report and manifest are there."))
        } else if self.protocol.assignment(self, &slot).needs_context {
            self.give_context(&slot)
        } else {
            let dispatch = self.command(Action::Dispatch);
            dispatch.because(format!("The {role} is due. Start a fresh child with the prompt that this prints."))
        })
    }

    pub(super) fn give_context(&self, slot: &Slot) -> Next {
        let (role, lane) = (slot.role, slot.lane.as_ref().into());
        let question = self.protocol.why_stopped(self, &lane).unwrap_or_else(|| format!("The {role} needs context."));
        let dispatch = self.command(Action::Dispatch).flag_if("--task", self.task_in(&lane)).flag("--context", "FILE");
        dispatch.because(format!("{question} Put the answer in a file, and name it in place of FILE."))
    }

    /// Whether `validate` can do without `--session`.
    pub fn knows_child(&self, turn: &Turn, seen: TurnActivity) -> bool {
        self.session_of(turn).is_some() || seen.has_manifest
    }

    pub fn step_for(&self, turn: &Turn, seen: TurnActivity) -> Step {
        match seen {
            TurnActivity { worktree_gone: true, .. } => Step::GiveUp,
            TurnActivity { has_report: true, .. } if self.block_on(turn).is_some() => Step::Mend,
            TurnActivity { has_report: true, .. } => Step::Validate,
            _ if turn.phase == Phase::Excused => Step::DispatchAfresh,
            TurnActivity { has_child: false, .. } => Step::DispatchAgain,
            TurnActivity { has_ended: true, .. } => Step::Ended,
            TurnActivity { overdue: Some(_), .. } => Step::Overdue,
            _ => Step::Wait,
        }
    }

    fn command_for(&self, turn: &Turn, step: Step, seen: TurnActivity) -> Next {
        let (role, age) = (turn.id.role, text::age(seen.age));
        let dispatch = self.command(Action::Dispatch).flag_if("--task", self.task_in(&turn.checkout()));
        match step {
            Step::GiveUp => self.lose(turn, format!("The {role}'s worktree is gone, so its turn cannot be checked.")),
            Step::Validate => {
                self.validate(turn, seen, format!("The {role}'s report is there. Validate it once the child has ended."))
            }
            Step::Mend => self.validate(turn, seen, self.how_to_mend(turn)),
            Step::DispatchAfresh => dispatch
                .because(format!("The {role} left no report. Start a fresh child with the prompt that this prints.")),
            Step::DispatchAgain => dispatch.because(format!(
                "The {role} was dispatched {age} ago, with no sign of a child. If you started one, `wait`. If not, this \
                 prints the same prompt again."
            )),
            Step::Ended => self.lose(turn, format!("The {role}'s child has ended with no report.")),
            Step::Overdue => {
let quiet = text::age(seen.overdue.unwrap_or_default());
                self.lose(turn, format!("The {role} has shown no activity for {quiet}. Stop the child, then record it as lost."))
            }
            Step::Wait => self.command(Action::Wait).because(format!(
                "The {role} has been at work for {age}. If its child has ended, pass its answer to `validate --report \
                 FILE`, or run `lost --cause no-report`."
            )),
        }
    }

    /// `lost`, ready to run.
    pub fn lose(&self, turn: &Turn, why: String) -> Next {
        CommandLine::new(Action::Lost).arg(self.ticket(turn.id)).flag("--cause", LostCause::NoReport).because(why)
    }

    fn validate(&self, turn: &Turn, seen: TurnActivity, why: String) -> Next {
        let command = CommandLine::new(Action::Validate).arg(self.ticket(turn.id));
        if self.knows_child(turn, seen) {
            return command.because(why);
        }
        let why = format!("{why} Replace {} with the host's id for the child.", Claim::PLACEHOLDER);
        command.flag("--session", Claim::PLACEHOLDER).because(why)
    }

    fn how_to_mend(&self, turn: &Turn) -> String {
        let role = turn.id.role;
        let mend = match self.block_on(turn).map(|block| block.cause.reason) {
            Some(Token::HostAttestationInvalid | Token::IdentityCollision) => {
                "Give the child's own session and model".into()
            }
            Some(Token::CredentialDetected) => {
                format!("Have the {role} take the credential out (for a false alarm, the owner can `rule accept`)")
            }
            _ => format!("Send the {role} the faults to mend"),
        };
        format!(
            "{mend}, then validate again. If that cannot be done, `lost --cause no-report` leads to a fresh {role}, or \
             the owner can conclude with owner_hold."
        )
    }
}
