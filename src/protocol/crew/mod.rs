//! Named members in parallel, a task tree, and memory outside the supervisor's context.

mod members;
mod scope;
mod state;
mod tasks;

pub use state::{Change, Crew, Evidence, Isolation, Member, Memo, Outcome, Post, ReportFile, Round, Verification};
pub use tasks::{Mode, Ready, Task};

use super::{
    Artifact, Assignment, Delegation, Effects, Fact, LostCause, Petition, Protocol, Reading, Reviewing, Role, Signs,
    Turn, TurnRef, team,
};
use crate::{
    base::{Action, CommandLine, Error, Next, Result, Token, text},
    formats::Fault,
};

impl Crew {
    /// `signs` are those of each member that is at work.
    pub fn next(&self, delegation: &Delegation, signs: &[(&Member, Signs)]) -> Next {
        let is_blocked =
            |member: &Member| delegation.blocks.iter().any(|block| block.cause.concerns(member.round.turn));
        let collect = |member: &Member| {
            CommandLine::crew(Action::Collect).arg(&member.post.name).flag("--delegation", &delegation.id)
        };
        if let Some((member, _)) = signs.iter().find(|(_, signs)| signs.worktree_gone) {
            let dismiss =
                CommandLine::crew(Action::Dismiss).arg(&member.post.name).flag("--delegation", &delegation.id);
            return dismiss
                .because(format!("{}'s worktree is gone, so its round cannot be checked.", member.post.name));
        }
        let mut reported = signs.iter().filter(|(_, signs)| signs.report).map(|(member, _)| *member);
        if let Some(member) = reported.clone().find(|member| !is_blocked(member)) {
            return collect(member).because(format!("{}'s report is there.", member.post.name));
        }
        if let Some(member) = reported.next() {
            let why = "report was refused. Have it mended (`crew correct` sends the faults), then collect again; or \
                       `crew dismiss`.";
            return collect(member).because(format!("{}'s {why}", member.post.name));
        }
        if let Some((member, quiet)) = signs.iter().find_map(|(member, signs)| Some((member, signs.overdue?))) {
            let command = CommandLine::new(Action::Lost)
                .arg(delegation.id.ticket(member.round.turn))
                .flag("--cause", LostCause::NoReport);
            return command.because(format!(
                "{} has shown no activity for {}. Stop it, then record it as lost.",
                member.post.name,
                text::age(quiet)
            ));
        }
        let ready = self.ready(delegation);
        if let Some(task) = ready.first() {
            let command = CommandLine::crew(Action::Spawn)
                .arg("NAME")
                .flag("--role", "ROLE")
                .flag("--task", &task.id)
                .flag("--mode", task.mode);
            let command =
                command.flag("--brief-file", "FILE").flag("--report-file", "auto").flag("--delegation", &delegation.id);
            return command.because(format!(
                "{} ready. Choose a new NAME and a ROLE, and write the brief to FILE.",
                text::count(ready.len(), "task")
            ));
        }
        match signs.len() {
            0 => self.finish(delegation),
            running => delegation.command(Action::Wait).because(format!("{} at work.", text::count(running, "member"))),
        }
    }
}

/// The supervisor decides which turn comes next, so the kernel never finds one due.
impl Protocol for Crew {
    fn due(&self, _: &Delegation) -> Option<Role> {
        None
    }

    fn admit(&self, _: &Delegation, _: Role) -> Result<Vec<Fact>> {
        Err(Error::new(Token::NoOpenTurn, "a crew's rounds begin with `crew spawn` or `crew next`"))
    }

    fn assignment(&self, _: &Delegation, _: Role) -> Assignment {
        Assignment::default()
    }

    fn reviewing(&self, _: &Delegation, turn: &Turn) -> Option<Reviewing> {
        Some(Reviewing { shown: Some(self.member_of(turn)?.round.review?), is_whole: false })
    }

    fn report_path(&self, turn: TurnRef) -> String {
        format!("role-artifacts/member/{}/result.md", turn.number)
    }

    fn given(&self) -> Vec<&Artifact> {
        let rounds = self.members.iter().filter(|member| !member.dismissed).map(|member| &member.round);
        rounds.flat_map(|round| round.inputs.iter().chain(&round.corrections)).collect()
    }

    /// For a review. Any other report is read by what its round asked for.
    fn read_report(&self, _: Role, text: &str) -> Result<Reading, Vec<Fault>> {
        team::read_report(Role::Evaluator, text)
    }

    fn rule(&self, _: &Delegation, _: &Petition) -> Result<(Effects, Vec<Fact>)> {
        Err(Error::new(Token::NothingToRule, "a crew has no such ruling"))
    }

    fn finish(&self, delegation: &Delegation) -> Next {
        if self.members.is_empty() && self.tasks.is_empty() {
            let command =
                CommandLine::crew(Action::Spawn).arg("NAME").flag("--role", "ROLE").flag("--brief-file", "FILE");
            let command = command.flag("--report-file", "auto").flag("--delegation", &delegation.id);
            return command.because("Nothing has begun. Lay the work out with `crew task add`, or spawn a member.");
        }
        let close = CommandLine::crew(Action::Close).flag("--delegation", &delegation.id);
        close.because(
            "No member is at work, and no task is ready. Close the crew if its goal is met; if not, add tasks.",
        )
    }
}
