//! Each operation's outcome as text.

use serde::Serialize;

use crate::{
    base::{
        Decision, Next, Oid,
        text::{self, count, or_unknown},
    },
    commands::{self, demo::Step, dispatch::Dispatch, status::Shown, wait::Cause},
    kernel::Outcome,
    parse::data,
};

pub enum Text<'a> {
    Words(String),
    /// For standard error, where standard output belongs to another program.
    Aside(String),
    /// Exact in a pipe, and made safe on a terminal.
    Bytes(&'a [u8]),
}

pub trait Render {
    /// Whether the next step follows on standard error.
    const ADVISES: bool = true;

    fn render(&self, next: Option<&Next>) -> Text<'_>;

    fn exit_code(&self) -> u8 {
        0
    }
}

pub fn line(words: String) -> Text<'static> {
    Text::Words(words + "\n")
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> Text<'static> {
    Text::Words(lines.into_iter().map(|line| line + "\n").collect())
}

#[derive(Serialize)]
pub struct Help {
    pub text: String,
}

impl Render for Help {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(self.text.clone())
    }
}

impl Render for commands::start::Started {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        lines([
            format!("Started {} as delegation {}.", self.story_id, self.delegation_id),
            format!("Worktree {}, on {}, base {}.", self.worktree, self.branch, self.base),
        ])
    }
}

impl Render for commands::next::NextReply {
    const ADVISES: bool = false;

    /// The command stands alone on its line, and the rest is a shell comment.
    fn render(&self, next: Option<&Next>) -> Text<'_> {
        let step = next.into_iter().flat_map(|next| {
            let ask = if next.needs_owner { "Ask the owner first: " } else { "" };
            next.command.clone().into_iter().chain([format!("# {ask}{}", next.why.replace('\n', " "))])
        });
        let ready =
            self.ready.iter().flatten().map(|task| format!("# ready: {} ({}) {}", task.id, task.mode, task.title));
        lines(self.summary.iter().map(|summary| format!("{summary}Next:")).chain(step).chain(ready))
    }
}

impl Render for commands::dispatch::Dispatched {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let Dispatch { role, ticket, prompt, model_id, tier, reissued, spawn_calls, .. } = &self.dispatch;
        let verb = if *reissued { "Reissued" } else { "Dispatched" };
        let model = model_id.as_ref().map(|model| format!(" on the model {model}"));
        let how = model.or(tier.map(|tier| format!(" at the tier {tier}"))).unwrap_or_default();
        lines(
            [
                format!(
                    "{verb} the {role} of {}, ticket {ticket}. Start a fresh child{how} with this prompt:",
                    self.story_id
                ),
                format!("\n{prompt}\n"),
            ]
            .into_iter()
            .chain(spawn_calls.iter().map(ToString::to_string)),
        )
    }
}

impl Render for commands::brief::Briefing {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Bytes(self.brief.as_bytes())
    }
}

impl Render for commands::attest::Attested {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(format!(
            "The {} is session {}, model {} (host-attested).",
            self.role,
            self.identity.session_id,
            or_unknown(self.identity.model_id.as_ref())
        ))
    }
}

impl Render for commands::validate::Validation {
    fn render(&self, next: Option<&Next>) -> Text<'_> {
        match self {
            Self::Turn(turn) => turn.render(next),
            Self::Round(round) => round.render(next),
        }
    }
}

impl Render for commands::validate::Validated {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let verb = match (self.repeated, self.recorded, self.late) {
            (true, ..) => "has passed already",
            (_, false, _) => "would pass",
            (_, _, true) => "passed, late",
            _ => "passed",
        };
        let result = match (self.recommendation, &self.commits) {
            (Some(verdict), _) => format!(", and its verdict is {verdict}"),
            (_, Some(commits)) => {
                let proxy = if self.made_by_validate.is_empty() { "" } else { ", committed for it with no hook run" };
                format!(", with {} up to {}{proxy}", count(commits.len(), "commit"), self.head.short())
            }
            _ => String::new(),
        };
        line(format!("The {} {verb}{result}.", self.role))
    }
}

impl Render for commands::lost::Lost {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let kept = self.kept_ref.iter().map(|name| format!("What it left is in the worktree, and kept as {name}."));
        lines(
            [format!("The {} with ticket {} is recorded as lost ({}).", self.role, self.ticket, self.cause)]
                .into_iter()
                .chain(kept),
        )
    }
}

impl Render for commands::rule::Ruled {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let result = &self.result;
        let verb = if self.decision == Decision::Revert { "Put back" } else { "Taken in" };
        let violation = result.violation_id.as_ref().map(|id| format!(" on violation {id}")).unwrap_or_default();
        let all = [
            Some(format!("Recorded the {}'s ruling `{}`{violation}.", self.by, self.decision)),
            (!result.paths.is_empty()).then(|| format!("{verb}: {}.", text::list(&result.paths))),
            (!result.commits.is_empty()).then(|| {
                let commits = Vec::from_iter(result.commits.iter().map(Oid::short)).join(" ");
                format!(
                    "Also taken off the branch, and kept: {commits}. `git cherry-pick` or `git merge` brings one back."
                )
            }),
            result.kept_ref.as_ref().map(|name| format!("What was replaced is kept as {name}.")),
            (!result.stale.is_empty()).then(|| format!("To be done again: {}.", text::list(&result.stale))),
            result.coverage.map(|coverage| format!("The review stands ({coverage}).")),
            self.reissue
                .as_ref()
                .map(|again| format!("Start a fresh child with the same prompt:\n\n{}\n", again.prompt)),
        ];
        lines(all.into_iter().flatten())
    }
}

impl Render for commands::wait::Woken {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(match self.woke {
            Cause::Report => format!("Ready: {}.", text::list(&self.ready)),
            Cause::StateChanged => format!("The delegation has moved to revision {}.", self.revision),
            Cause::Overdue => "The turn is overdue.".into(),
            Cause::NothingRunning => "No role is at work.".into(),
        })
    }
}

impl Render for commands::conclude::Concluded {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(match self.outcome {
            Outcome::HandoffReady => format!(
                "{} is handoff_ready at {}: {}. Nothing was merged.",
                self.story_id,
                self.head.short(),
                self.evaluation
            ),
            outcome => format!(
                "{} has ended as {outcome} ({}). Its work is where it was.",
                self.story_id, self.delivery_disposition
            ),
        })
    }
}

impl Render for commands::recover::Recovered {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(match &self.moved_to {
            Some(path) => format!("The frame is now {path}."),
            None => format!("Delegation {} has ended as abandoned.", self.delegation_id),
        })
    }
}

impl Render for commands::witness::Witnessed {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let check = match (self.checks.is_empty(), crate::review::run_passed(&self.run)) {
            (true, _) => "",
            (false, true) => " The required check is met.",
            (false, false) => " The required check is not met.",
        };
        let (tree, how) = (self.run.tree.short(), self.run.provenance());
        Text::Aside(format!("Witnessed exit {} on tree {tree}{how}.{check}\n", self.run.exit_code))
    }

    fn exit_code(&self) -> u8 {
        u8::try_from(self.run.exit_code).unwrap_or(1)
    }
}

impl Render for commands::status::Overview {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let shown = match &self.shown {
            Shown::One(summary) => summary.to_string(),
            Shown::Stray(frame) => frame.to_string(),
            Shown::Many { delegations } => match &delegations[..] {
                [] => "No delegation.\n".into(),
                [only] => only.to_string(),
                all => all
                    .iter()
                    .map(|it| format!("{}  {}  {}  {}\n", it.delegation_id, it.updated_at, it.kind, it.headline()))
                    .collect(),
            },
        };
        Text::Words(self.uncommitted_frames.iter().fold(shown, |shown, frame| format!("{shown}{frame}")))
    }
}

impl Render for commands::log::Log {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let events = self.events.iter().map(|it| format!("{:>3}  {}  {}", it.event.seq, it.event.at, it.summary));
        lines([format!("{}, delegation {}", self.story_id, self.delegation_id)].into_iter().chain(events))
    }
}

impl Render for commands::show::Shown {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        match self {
            Self::Listing { artifacts, .. } => lines(artifacts.clone()),
            Self::File { bytes, .. } => Text::Bytes(bytes),
        }
    }
}

impl Render for commands::diff::Diff {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        if !self.bytes.is_empty() {
            return Text::Bytes(&self.bytes);
        }
        let commits = if self.commits.is_empty() {
            String::new()
        } else {
            format!(", with the commits {}", text::list(self.commits.iter().map(|id| id.short())))
        };
        Text::Aside(format!(
            "No file differs in {}. HEAD went from {} to {}{commits}.\n",
            self.title,
            self.from.short(),
            self.to.short()
        ))
    }
}

impl Render for commands::hook::Allowed {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(String::new())
    }
}

impl Render for commands::init::Hooks {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let row = |state: commands::init::State, path: &str| format!("{:<10} {path}", state.to_string());
        let mut all = Vec::from_iter(self.dry_run.then(|| "A dry run: nothing was changed.".to_owned()));
        match &self.manual {
            Some(manual) => all.push(manual.trim_end().into()),
            None => all.extend(self.hooks.iter().map(|hook| row(hook.state, &hook.path))),
        }
        all.extend(self.settings.iter().map(|it| row(it.state, &format!("{} = {}", it.key, it.value))));
        all.extend(self.hosts.presets_path.iter().map(|path| row(commands::init::State::Installed, path)));
        all.extend((!self.hosts.files.is_empty()).then(|| "\nThe project's files, to commit:".to_owned()));
        all.extend(self.hosts.files.iter().map(|file| row(file.state, &file.path)));
        all.extend(self.first_prompt.iter().map(|prompt| format!("\nThen tell your agent:\n\n    {prompt}\n")));
        lines(all)
    }
}

impl Render for commands::resolve::Resolved {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(String::from_utf8_lossy(&data::pretty(&self.resolution)).into_owned())
    }
}

impl Render for commands::plan::validate::Outline {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let tasks = self.tasks.iter().map(|task| {
            let (place, tier) = (format!("{}-{}", task.start_line, task.end_line), or_unknown(task.implementer_tier));
            format!("{:<6} {:<9} {place:<10} {}", task.id, if task.ticked { "ticked" } else { &tier }, task.title)
        });
        lines([format!("{}, sha256 {}", count(self.tasks.len(), "task"), self.plan_digest)].into_iter().chain(tasks))
    }
}

impl Render for commands::plan::role_tier::RoleTier {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(self.tier.to_string())
    }
}

impl Render for commands::plan::findings::Findings {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let findings = self.findings.iter().map(|it| {
            format!("{it} [{}]", it.task.as_ref().map_or("final review".into(), |task| format!("task {task}")))
        });
        lines(findings.chain(self.findings.is_empty().then(|| "No finding.".into())))
    }
}

impl Render for commands::demo::Demo {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let steps = self.steps.iter().map(|step| match step {
            Step::Narration { narration } => format!("\n# {narration}"),
            Step::Command { command, output, .. } => format!("\n$ {command}\n{output}").trim_end().into(),
        });
        lines(
            steps
                .chain(["\n# The record is plain git. Anyone can read it without this tool:\n".into()])
                .chain(self.inspect.clone()),
        )
    }
}
