//! A fourth protocol, which the kernel and the engine have never heard of, goes through them unchanged.
//!
//! An author writes under `src`. Then two judges review the branch at once, and both must approve.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};

use super::{Context, Writing, attest::WhichTurn, dispatch, end, record, rule, start::Launch, validate};
use crate::{
    base::{Action, Decision, DelegationId, Error, Next, RepoPath, Result, Role, Ticket, Token, Verdict},
    git::{Repo, plain_git},
    kernel::{
        Assignment, Authority, BadEvent, Claim, Conventions, Delegation, Event, Fact, HandedIn, ParsedReport,
        Permission, PinnedPolicy, Protocol, ProtocolEvent, Rejection, ReviewOf, RulingRequest, Sharing, Slot, Status,
        Turn, TurnRef,
    },
    parse::Fault,
    review::Assessment,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Panel {
    votes: Vec<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Voted {
    yes: bool,
}

#[typetag::serde(name = "delta:panel_voted")]
impl ProtocolEvent for Voted {
    fn describe(&self) -> String {
        format!("a judge votes {}", if self.yes { "yes" } else { "no" })
    }
}

fn slot(role: Role, name: &str) -> Slot {
    Slot { role, member: name.parse().ok(), lane: None, seat: 0 }
}

#[typetag::serde(name = "panel")]
impl Protocol for Panel {
    fn describe(&self, branch: &str) -> String {
        format!("panel called on {branch}")
    }

    fn conventions(&self) -> Conventions {
        Conventions { sharing: Sharing::Shared, ..Conventions::default() }
    }

    fn apply(&mut self, event: &Event) -> Result<(), BadEvent> {
        self.votes.extend(event.fact.protocol_event().map(|voted: &Voted| voted.yes));
        Ok(())
    }

    fn due(&self, delegation: &Delegation) -> Vec<Slot> {
        let has_passed = |slot: &Slot| delegation.turns_of(slot).any(|turn| turn.current_report().is_some());
        let author = slot(Role::Builder, "author");
        if !has_passed(&author) {
            return vec![author];
        }
        let judges = ["left", "right"].map(|name| slot(Role::Evaluator, name));
        judges.into_iter().filter(|judge| !has_passed(judge)).collect()
    }

    fn assignment(&self, _: &Delegation, slot: &Slot) -> Assignment {
        let permission = match slot.role {
            Role::Builder => Permission::Write(vec![vec!["src".into()]]),
            _ => Permission::Review(ReviewOf::Branch { shown: None }),
        };
        Assignment::new(slot.clone(), permission)
    }

    fn report_path(&self, turn: TurnRef) -> String {
        format!("panel/{}/answer.md", turn.number)
    }

    fn read_report(&self, _: &Delegation, turn: &Turn, handed_in: &HandedIn<'_>) -> Result<ParsedReport, Rejection> {
        if turn.id.writes() {
            return Ok(ParsedReport::default());
        }
        let yes = handed_in.text.trim().parse().map_err(|_| vec![Fault::new("say true or false")])?;
        let verdict = if yes { Verdict::Approved } else { Verdict::ChangesRequested };
        Ok(ParsedReport { verdict: Some(verdict), facts: vec![Fact::of(Voted { yes })], ..ParsedReport::default() })
    }

    fn may_hand_off(&self, _: &Delegation) -> Result<()> {
        if self.votes == [true, true] { Ok(()) } else { Err(Error::new(Token::ReviewMissing, "both must vote yes")) }
    }

    fn when_idle(&self, delegation: &Delegation) -> Next {
        delegation.command(Action::Conclude).because("The judges have voted.")
    }
}

/// A real repository with a panel in it, and a supervisor's ways to drive that.
struct Supervisor {
    folder: tempfile::TempDir,
    context: Context,
}

fn git(folder: &Path, words: &str) {
    let mut git = plain_git(folder);
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CONFIG_GLOBAL", folder.join("none"));
    let output = git.args(words.split(' ')).output().expect("git is installed");
    assert!(output.status.success(), "{output:?}");
}

impl Supervisor {
    fn start() -> Result<Self> {
        let folder = tempfile::tempdir().expect("the temporary folder is writable");
        for words in [
            "init -q -b main",
            "config user.name Test",
            "config user.email test@example.invalid",
            "commit -q --allow-empty -m Start",
            "switch -qc work",
        ] {
            git(folder.path(), words);
        }
        let launch = Launch {
            id: DelegationId::from_random([7; 8]),
            story: "US-7".parse().expect("it is a name"),
            policy: PinnedPolicy::default(),
            predecessor: None,
            base: None,
            range: None,
            in_new_worktree: false,
            offline: true,
            false_alarms: None,
        };
        let panel: Box<dyn Protocol> = Box::new(Panel::default());
        let context = launch.start(Repo::open(folder.path())?, |_, _, _| Ok((panel, Vec::new())))?;
        Ok(Self { folder, context })
    }

    fn write(&self, file: &str) {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, "new\n")).expect("it is writable");
    }

    fn next(&self) -> Action {
        super::next(&self.context).action
    }

    fn dispatch(&mut self) -> Result<Ticket> {
        let brief = |new: dispatch::NewTurn<'_>| Ok(format!("You are the {}.", new.turn.id.role));
        let issued = record(&mut self.context, &Writing::default(), |context, draft| {
            dispatch::next_due(context, draft, &crate::kernel::CheckoutId::Main, None, brief)
        })?;
        Ok(self.context.state.ticket(issued[0].turn.id))
    }

    /// The token of the refusal, if there is one.
    fn validate(&mut self, ticket: &Ticket, session: &str, report: &str) -> Option<Token> {
        let claim = Claim { session: session.parse().ok(), ..Claim::default() };
        let request = validate::Request { turn: WhichTurn::from(ticket.clone()), claim, report: Some(report.into()) };
        validate::validate(&mut self.context, &Writing::default(), &request).err().map(|refusal| refusal.token)
    }

    fn revert(&mut self) -> Result<Vec<RepoPath>> {
        let request = RulingRequest::new(Decision::Revert, Authority::Supervisor, "a judge only reads".into());
        super::record_locked(&mut self.context, &Writing::default(), |context, draft, lock| {
            Ok(rule::revert(context, lock, &request)?.record(draft, &request).paths)
        })
    }

    fn hand_off(&mut self) -> Result<()> {
        record(&mut self.context, &Writing::default(), |context, draft| {
            let snapshot = end::check_hand_off(context, draft)?;
            end::hand_off(draft, snapshot, None);
            Ok(())
        })
    }
}

#[test]
fn a_new_protocol_gets_parallel_turns_the_write_gate_a_revert_and_a_review_that_counts() -> Result<()> {
    let mut supervisor = Supervisor::start()?;
    assert_eq!(supervisor.next(), Action::Dispatch);
    let author = supervisor.dispatch()?;
    supervisor.write("src/a.txt");
    assert_eq!(supervisor.validate(&author, "s1", "Done."), None);
    git(supervisor.folder.path(), "add src");
    git(supervisor.folder.path(), "commit -qm Work");

    let left = supervisor.dispatch()?;
    assert_eq!(supervisor.next(), Action::Dispatch, "the second judge need not wait for the first");
    let right = supervisor.dispatch()?;
    assert_eq!((supervisor.context.state.open_turns().count(), supervisor.next()), (2, Action::Wait));

    supervisor.write("stray.txt");
    assert_eq!(supervisor.validate(&left, "s2", "true"), Some(Token::RoleWriteViolation));
    assert_eq!(supervisor.next(), Action::Rule);
    assert_eq!(supervisor.revert()?, [RepoPath::new("stray.txt")]);
    assert!(!supervisor.folder.path().join("stray.txt").exists());

    assert_eq!(supervisor.validate(&left, "s1", "true"), Some(Token::IdentityCollision));
    assert_eq!(supervisor.validate(&left, "s2", "perhaps"), Some(Token::ArtifactInvalid));
    assert_eq!(supervisor.validate(&left, "s2", "true"), None);
    assert_eq!(supervisor.hand_off().map_err(|refusal| refusal.token), Err(Token::ReviewMissing));
    assert_eq!(supervisor.validate(&right, "s3", "true"), None);
    assert_eq!(supervisor.next(), Action::Conclude);
    supervisor.hand_off()?;

    let ledger = supervisor.context.ledger()?;
    let stored = ledger.audit(&supervisor.context.place)?.state;
    assert_eq!((stored.kind(), stored.status()), ("panel", Status::HandoffReady));
    assert_eq!(stored.protocol_as().map(|panel: &Panel| &panel.votes[..]), Some(&[true, true][..]));
    assert!(Assessment::of_branch(ledger, &stored)?.is_reviewed());
    Ok(())
}
