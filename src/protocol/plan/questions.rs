//! What a run asks when no role can go on.

use super::{ConcernKind, InHand, Phase, Run, Schedule, Task, TaskStatus};
use crate::{
    base::{Action, CommandLine, Decision, Next, text},
    kernel::{Delegation, Question},
};

impl Run {
    pub(super) fn ask(&self, delegation: &Delegation) -> Vec<Question> {
        let mut questions = Vec::new();
        for work in self.at_work().into_iter().filter(|work| !delegation.awaits_ruling(&work.checkout())) {
            questions.extend(work.question(delegation));
        }
        if self.runs_in_lanes() {
            let deferred = self.stored_plan.tasks.iter().filter(|task| task.status == TaskStatus::Deferred);
            for task in deferred {
                let why = format!("Task {} is deferred: {}", task.id, text::or_unknown(task.why.as_ref()));
                questions.push(resume_or_drop(delegation, task, &why));
            }
            for task in Schedule::of(self).owners_tasks() {
                questions.push(owners_check(delegation, task).or(drop_task(delegation, task)));
            }
        }
        questions
    }
}

impl InHand<'_> {
    fn question(self, delegation: &Delegation) -> Option<Question> {
        let proceed = |what: String| {
            let (decision, otherwise) = match self.lane {
                Some(_) => (Decision::Defer, "`rule defer` sets the task aside"),
                None => (Decision::Block, "`rule block` ends the run"),
            };
            let task = self.task_to_name();
            let why = format!("{what} Go on? If not, {otherwise}.");
            let go_on = delegation.ruling_on(task, Decision::Proceed, "the owner wants to go on", why);
            let stop = delegation.ruling_on(task, decision, "the owner does not want to go on", String::new());
            let is_of_task = self.progress.phase == Phase::ConcernDecisionRequired;
            Question::new(self.task.filter(|_| is_of_task).map(|task| &task.id), go_on).or(stop)
        };
        Some(match (self.progress.phase, self.task) {
            (Phase::PreflightDecisionRequired, _) => {
                let found = text::or_unknown(self.run.preflight.as_ref());
                proceed(format!("The worktree has {found}. That would belong to no role."))
            }
            (Phase::ConcernDecisionRequired, _) => proceed(format!("The {}.", self.concern())),
            (Phase::TaskBlocked, Some(task)) => {
                let why = format!("Task {} cannot go on. {}", task.id, text::or_unknown(self.why_stopped(delegation)));
                let defer = delegation.ruling_on(Some(&task.id), Decision::Defer, "it is blocked", String::new());
                resume_or_drop(delegation, task, &why).or(defer)
            }
            (_, Some(task)) if self.is_owners_task() => owners_check(delegation, task),
            (Phase::RulingRequired, _) => after_the_final_review(self.run, delegation),
            _ => return None,
        })
    }

    /// It waits for a ruling or an answer, and so leaves its room to another lane.
    pub(super) fn is_stuck(self) -> bool {
        matches!(self.progress.phase, Phase::TaskBlocked | Phase::ContextRequired | Phase::ConcernDecisionRequired)
    }

    /// Why a writer's report needs a ruling.
    pub(super) fn concern(self) -> String {
        let blocking = self.current.concerns.iter().filter(|concern| concern.kind != ConcernKind::Observational);
        let blocking = Vec::from_iter(blocking.map(|concern| format!("{}: {}", concern.kind, concern.note)));
        match self.progress.due {
            role if blocking.is_empty() => format!("{role} made no commit"),
            role => format!("{role} has concerns ({})", text::one_line(&blocking.join("; "), 300)),
        }
    }
}

fn drop_task(delegation: &Delegation, task: &Task) -> Next {
    delegation.ruling_on(Some(&task.id), Decision::Drop, "the owner leaves it out", String::new())
}

fn resume_or_drop(delegation: &Delegation, task: &Task, why: &str) -> Question {
    let why = format!(
        "{}. Take it up again? `--context FILE` gives its roles an answer. If not, `rule drop` leaves it out.",
        why.trim_end_matches('.')
    );
    let resume = delegation.ruling_on(Some(&task.id), Decision::Resume, "the owner wants it done", why);
    Question::new(Some(&task.id), resume).or(drop_task(delegation, task))
}

fn owners_check(delegation: &Delegation, task: &Task) -> Question {
    let why =
        format!("Task {} is the owner's own check: {}. Has it passed?", task.id, text::one_line(&task.title, 200));
    Question::new(
        Some(&task.id),
        delegation.ruling_on(Some(&task.id), Decision::Proceed, "the owner has checked it", why),
    )
}

fn after_the_final_review(run: &Run, delegation: &Delegation) -> Question {
    let open = Vec::from_iter(delegation.open_findings().map(|finding| finding.id));
    let extra_wave = |why: String| delegation.ruling(Decision::ExtraWave, "findings remain", why);
    let block = |why: &str| delegation.ruling(Decision::Block, "the final review did not pass", why.into());
    if run.awaits_parking(delegation) {
        let command = open.iter().take(20).fold(CommandLine::new(Action::Rule).arg(Decision::Park), CommandLine::arg);
        let park = command.flag("--delegation", &delegation.id).flag("--reason", "minor, and left for later").because(
            "The final review has passed, and only Minor findings are open (`plan findings`). To have them mended \
             instead, the owner can `rule extra-wave`.",
        );
        return Question::new(None, park).or(extra_wave(String::new()));
    }
    // A failed review whose findings were all parked since needs a fresh one, not a fix.
    if open.is_empty() {
        let why = "The last final review did not pass. End the run? `plan start --from` then reviews it afresh.";
        return Question::new(None, block(why));
    }
    let left = text::list(&open);
    let why = format!("The final fix wave has left {left} open. Run one more? If not, `rule block` ends the run.");
    Question::new(None, extra_wave(why)).or(block(""))
}
