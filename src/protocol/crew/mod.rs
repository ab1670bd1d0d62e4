//! Named members in parallel, a task tree, and memory outside the supervisor's context.

mod members;
mod report;
mod scope;
mod state;
mod tasks;

use crate::{
    base::{Action, CommandLine, Error, MemberName, Name, Next, RepoPath, Result, Role, Token, text},
    kernel::{
        Assignment, BadEvent, CheckoutId, Conventions, Delegation, Event, Fact, HandedIn, Input, Intent,
        LinkedWorktree, ParsedReport, Permission, Protocol, Rejection, ReportPlace, ReviewOf, RulingRequest, Sharing,
        Slot, Step, Turn, TurnActivity, TurnRef, Widening,
    },
    parse::{Fault, envelope::Status},
};

pub use state::{Change, Crew, DecisionNote, Evidence, Member, MemberSpec, Round, RoundResult, Verification};
pub use tasks::{Mode, Ready, Task};

#[typetag::serde(name = "crew")]
impl Protocol for Crew {
    fn describe(&self, branch: &str) -> String {
        format!("crew opened on {branch}: {}", text::one_line(&self.goal, 80))
    }

    fn conventions(&self) -> Conventions {
        Conventions { sharing: Sharing::Shared, ..Conventions::default() }
    }

    fn apply(&mut self, event: &Event) -> Result<(), BadEvent> {
        self.record(event);
        Ok(())
    }

    /// The supervisor decides who works next.
    fn due(&self, _: &Delegation) -> Vec<Slot> {
        Vec::new()
    }

    fn admit_undispatched(&self, _: &Delegation, _: Role) -> Result<Vec<Fact>> {
        Err(Error::new(Token::NoOpenTurn, Self::HOW_ROUNDS_BEGIN))
    }

    fn assignment(&self, _: &Delegation, slot: &Slot) -> Assignment {
        match slot.member.as_ref().and_then(|name| self.member(name).ok()) {
            Some(member) => self.assign(&member.spec, &member.round),
            None => Assignment::new(slot.clone(), Permission::Read),
        }
    }

    fn report_path(&self, turn: TurnRef) -> String {
        format!("role-artifacts/member/{}/result.md", turn.number)
    }

    fn exempt_files(&self) -> Vec<RepoPath> {
        self.exempt_files.iter().cloned().collect()
    }

    fn linked_worktree(&self, member: &MemberName) -> Option<&LinkedWorktree> {
        self.member(member).ok()?.spec.isolation.as_ref()
    }

    fn to_integrate(&self, delegation: &Delegation) -> Vec<MemberName> {
        let is_through = |member: &&Member| {
            let is_collected = delegation.turn(member.round.turn).is_some_and(|turn| turn.publication().is_some());
            is_collected && !member.dismissed && member.last.as_ref().is_some_and(|last| last.status == Status::Done)
        };
        let isolated = self.members.iter().filter(|member| member.spec.isolation.is_some());
        isolated.filter(is_through).map(|member| member.spec.name.clone()).collect()
    }

    fn read_report(
        &self,
        delegation: &Delegation,
        turn: &Turn,
        handed_in: &HandedIn<'_>,
    ) -> Result<ParsedReport, Rejection> {
        let member = self.member_of(turn).ok_or_else(|| vec![Fault::new("its turn is no member's")])?;
        report::read(self, member, delegation, turn, handed_in)
    }

    fn why_stopped(&self, delegation: &Delegation, _: &CheckoutId) -> Option<String> {
        const SHOWN: usize = 2;
        let mut stopped = self.members.iter().filter_map(|member| {
            Some(text::sentence(&format!("{} reports {}", member.spec.name, member.why_stopped(delegation)?)))
        });
        let mut shown = Vec::from_iter(stopped.by_ref().take(SHOWN));
        shown.extend(stopped.next().map(|_| "`crew list` shows who else has stopped.".into()));
        (!shown.is_empty()).then(|| shown.join(" "))
    }

    fn widen(&self, delegation: &Delegation, request: &RulingRequest) -> Result<Widening> {
        let MemberSpec { name, scope, .. } = self.widened(delegation, request.member.as_ref(), &request.allow)?;
        let widened = Change::Widened { name: name.clone(), allow: request.allow.clone() };
        Ok(Widening { member: Some(name), scope, result: Fact::of(widened).into() })
    }

    fn may_hand_off(&self, delegation: &Delegation) -> Result<()> {
        let running: Vec<_> = self.running(delegation).map(|(member, _)| &member.spec.name).collect();
        if running.is_empty() {
            return Ok(());
        }
        let detail = format!("these must be collected or dismissed first: {}", text::list(&running));
        Err(Error::new(Token::TurnOpen, detail).with("members", running))
    }

    fn own_command(&self, delegation: &Delegation, turn: &Turn, step: Step, seen: TurnActivity) -> Option<Next> {
        let name = turn.intent.member.as_ref()?;
        let command = |action| CommandLine::under("crew", action).arg(name).flag("--delegation", &delegation.id);
        Some(match step {
            Step::GiveUp => {
                command(Action::Dismiss).because(format!("{name}'s worktree is gone, so its round cannot be checked."))
            }
            Step::Validate => command(Action::Collect).because(format!("{name}'s report is there.")),
            Step::Mend => command(Action::Collect).because(format!(
                "{name}'s report was refused. Have it mended (`crew correct` sends the faults), then collect again; or \
                 `crew dismiss`."
            )),
            Step::Overdue => {
                let quiet = text::age(seen.overdue.unwrap_or_default());
                delegation
                    .lose(turn, format!("{name} has shown no activity for {quiet}. Stop it, then record it as lost."))
            }
            _ => {
                let running = text::count(delegation.open_turns().count(), "member");
                delegation.command(Action::Wait).because(format!("{running} at work."))
            }
        })
    }

    fn ready_work(&self, delegation: &Delegation) -> Option<Next> {
        let ready = self.ready(delegation);
        let count = text::count(ready.len(), "task");
        let why = format!("{count} ready. Choose a new NAME and a ROLE, and write the brief to FILE.");
        let why = self.after_any_stop(delegation, &why);
        Some(spawn_command(delegation, Some(ready.first()?)).because(why))
    }

    fn when_idle(&self, delegation: &Delegation) -> Next {
        if self.members.is_empty() && self.tasks.is_empty() {
            let why = "Nothing has begun. Lay the work out with `crew task add`, or spawn a member.";
            return spawn_command(delegation, None).because(why);
        }
        let why = "No member is at work, and no task is ready. Close the crew if its goal is met; if not, add tasks.";
        let why = self.after_any_stop(delegation, why);
        CommandLine::under("crew", Action::Close).flag("--delegation", &delegation.id).because(why)
    }
}

impl Crew {
    pub const HOW_ROUNDS_BEGIN: &str = "a crew's rounds begin with `crew spawn` or `crew next`";

    /// `advice`, after the words of any member that could not finish.
    fn after_any_stop(&self, delegation: &Delegation, advice: &str) -> String {
        self.why_stopped(delegation, &CheckoutId::Main).map_or(advice.into(), |why| format!("{why} {advice}"))
    }

    /// The terms of one round of a member.
    pub fn assign(&self, spec: &MemberSpec, round: &Round) -> Assignment {
        let permission = match round.review {
            _ if spec.writes() => Permission::Write(spec.scope.clone()),
            Some((base, head)) => Permission::Review(ReviewOf::Commits(base, head)),
            None => Permission::Read,
        };
        let specs = self.members.iter().map(|other| &other.spec);
        let children = specs.filter(|other| other.parent.as_ref() == Some(&spec.name) && other.isolation.is_none());
        let parent = spec.parent.as_ref().and_then(|name| self.member(name).ok());
        let files = round.inputs.iter().chain(&round.corrections);
        Assignment {
            checkout: spec.checkout(),
            inputs: files.map(|file| Input::stored(file.path.file_name(), file)).collect(),
            report: ReportPlace::File(round.report.clone()),
            report_schema: round.schema.clone(),
            only_advises: round.schema.is_some(),
            intent: Intent {
                task: spec.task.as_ref().map(Name::to_string),
                model_id: spec.model.clone(),
                ..Intent::default()
            },
            parents_scope: parent.map(|parent| parent.spec.scope.clone()).unwrap_or_default(),
            delegated: children.flat_map(|child| child.scope.clone()).collect(),
            unfinished: round.unfinished.clone(),
            ..Assignment::new(Slot { member: Some(spec.name.clone()), ..Role::Member.into() }, permission)
        }
    }
}

fn spawn_command(delegation: &Delegation, task: Option<&Ready>) -> CommandLine {
    let mut command = CommandLine::under("crew", Action::Spawn).arg("NAME").flag("--role", "ROLE");
    if let Some(task) = task {
        command = command.flag("--task", &task.id).flag("--mode", task.mode);
    }
    command.flag("--brief-file", "FILE").flag("--report-file", "auto").flag("--delegation", &delegation.id)
}
