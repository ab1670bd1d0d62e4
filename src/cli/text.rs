//! Each command's outcome as text.

use serde::Serialize;

use crate::{
    base::{
        Decision, Next, Oid, Role, StoryId,
        text::{self, count, or_unknown},
    },
    commands::{self, demo::Step, dispatch::Dispatch, status::Shown, wait::Cause},
    kernel::{NotableFiles, Outcome},
    parse::data,
    view::status::Summary,
};

/// What a command prints, and where.
pub enum Text<'a> {
    Words(String),
    /// For standard error, where standard output belongs to another program.
    Aside(String),
    /// Exact in a pipe, and made safe on a terminal.
    Bytes(&'a [u8]),
}

/// How a command's reply reads without `--json`.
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

pub fn notable_lines(notable: &NotableFiles) -> impl Iterator<Item = String> {
    notable.lists().map(|(title, paths)| format!("  {title}: {}", text::list(paths)))
}

/// The rows, or `none` if there are none.
pub fn lines_or(none: &str, rows: impl Iterator<Item = String>) -> Text<'static> {
    let mut rows = rows.peekable();
    if rows.peek().is_some() { lines(rows) } else { line(none.into()) }
}

pub fn titled(title: String, rows: impl IntoIterator<Item = String>) -> Text<'static> {
    lines([title].into_iter().chain(rows))
}

/// The help, the version or a completion script.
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
        let mut all = Vec::new();
        if let Some(summary) = &self.summary {
            all.push(format!("{summary}Next:"));
        }
        if let Some(next) = next {
            let ask = if next.needs_owner { "Ask the owner first: " } else { "" };
            all.extend(next.command.clone());
            all.push(format!("# {ask}{}", next.why.replace('\n', " ")));
        }
        for task in self.ready.iter().flatten() {
            all.push(format!("# ready: {} ({}) {}", task.id, task.mode, task.title));
        }
        lines(all)
    }
}

impl Render for commands::dispatch::Dispatched {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let all = if self.dispatches.is_empty() { std::slice::from_ref(&self.dispatch) } else { &self.dispatches };
        lines(all.iter().flat_map(|dispatch| dispatch_lines(dispatch, &self.story_id)))
    }
}

pub fn dispatch_lines(dispatch: &Dispatch, story: &StoryId) -> impl Iterator<Item = String> {
    let Dispatch { role, task, ticket, prompt, model_id, tier, reissued, spawn_calls, .. } = dispatch;
    let verb = if *reissued { "Reissued" } else { "Dispatched" };
    let model = model_id.as_ref().map(|model| format!(" on the model {model}"));
    let how = model.or(tier.map(|tier| format!(" at the tier {tier}"))).unwrap_or_default();
    let task = task.as_ref().map(|task| format!(" for task {task}")).unwrap_or_default();
    let what = format!("{verb} the {role} of {story}{task}, ticket {ticket}. Start a fresh child{how}");
    [format!("{what} with this prompt:\n\n{prompt}\n")].into_iter().chain(spawn_calls.iter().map(ToString::to_string))
}

impl Render for commands::brief::Briefing {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Bytes(self.brief.as_bytes())
    }
}

impl Render for commands::attest::Attested {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let (session, model) = (&self.session_id, &self.model);
        let label = if model.may_be_called_attested() { " (host-attested)" } else { "" };
        line(format!("The {} is session {session}, model {model}{label}.", self.role))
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
        let role = self.role;
        if let Some((status, reason)) = self.reported_status.zip(self.stop_reason.as_ref()) {
            return line(text::sentence(&format!("The {role}'s report is in order, and says {status}: {reason}")));
        }
        let rejects = self.recommendation.is_some_and(|verdict| !verdict.approves());
        let opening = match (self.repeated, self.recorded, self.late) {
            (true, ..) if rejects => format!("The {role}'s report is on record already"),
            (true, ..) => format!("The {role} has passed already"),
            (_, false, _) => format!("The check passed: the {role}'s turn is in order"),
            _ if rejects => format!("The {role}'s report is in order"),
            (_, _, true) => format!("The {role} passed, late"),
            _ => format!("The {role} passed"),
        };
        let result = match (self.recommendation, &self.commits) {
            (Some(verdict), _) => format!(", and its verdict is {verdict}"),
            (_, Some(commits)) => {
                let proxy = if self.made_by_validate.is_empty() { "" } else { ", committed for it with no hook run" };
                format!(", with {} up to {}{proxy}", count(commits.len(), "commit"), self.head.short())
            }
            _ => String::new(),
        };
        titled(format!("{opening}{result}."), self.notable.iter().flat_map(notable_lines))
    }
}

impl Render for commands::lost::Lost {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let kept = self.kept_ref.iter().map(|name| format!("What it left is in the worktree, and kept as {name}."));
        titled(format!("The {} with ticket {} is recorded as lost ({}).", self.role, self.ticket, self.cause), kept)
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
            result
                .kept_report
                .map(|role| format!("The {role}'s report is kept. It says nothing of what was taken in.")),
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
        let Self { story_id, head, evaluation, delivery_disposition, .. } = self;
        line(match self.outcome {
            Outcome::HandoffReady => {
                format!("{story_id} is handoff_ready at {}: {evaluation}. Nothing was merged.", head.short())
            }
            outcome => format!("{story_id} has ended as {outcome} ({delivery_disposition}). Its work is where it was."),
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
        if let Some(scratch) = &self.run.scratch {
            let (with, result, exit_code) = (scratch.with, scratch.result, self.run.exit_code);
            return Text::Aside(format!("Witnessed exit {exit_code} with {with} ({result}): {}.\n", scratch.meaning()));
        }
        if !self.recorded {
            return Text::Aside(format!(
                "Exit {} in the scratch checkout. A set-up or an interrupted run does not go on record.\n",
                self.run.exit_code
            ));
        }
        let check = match (self.checks.is_empty(), crate::review::run_passed(&self.run)) {
            (true, _) => "",
            (false, true) if self.expects_failure => " The check passes, and this task needs one that fails.",
            (false, false)
                if self.expects_failure && !self.run.changed_tree && crate::review::ran_and_failed(&self.run) =>
            {
                " The check fails, as this task needs."
            }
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
        let row = |it: &Summary| {
            let why =
                it.stop_reason.as_ref().map(|why| format!("    {}\n", text::one_line(why, 200))).unwrap_or_default();
            format!("{}  {}  {}  {}\n{why}", it.delegation_id, it.updated_at, it.kind, it.headline())
        };
        let mut shown = match &self.shown {
            Shown::One(summary) => summary.to_string(),
            Shown::Approval(approval) => approval.to_string(),
            Shown::Stray(frame) => frame.to_string(),
            Shown::Many { delegations } => match &delegations[..] {
                [] => "No delegation.\n".into(),
                [only] => only.to_string(),
                all => all.iter().map(row).collect(),
            },
        };
        shown.extend(self.uncommitted_frames.iter().map(ToString::to_string));
        Text::Words(shown)
    }
}

impl Render for commands::log::Log {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let events = self.events.iter().map(|it| format!("{:>3}  {}  {}", it.event.seq, it.event.at, it.summary));
        titled(format!("{}, delegation {}", self.story_id, self.delegation_id), events)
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
        let (from, to) = (self.from.short(), self.to.short());
        Text::Aside(format!("No file differs in {}. HEAD went from {from} to {to}{commits}.\n", self.title))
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
        let mut all = Vec::new();
        if self.dry_run {
            all.push("A dry run: nothing was changed.".to_owned());
        }
        match &self.manual {
            Some(manual) => all.push(manual.trim_end().into()),
            None => all.extend(self.hooks.iter().map(|hook| row(hook.state, &hook.path))),
        }
        all.extend(self.settings.iter().map(|it| row(it.state, &format!("{} = {}", it.key, it.value))));
        all.extend(self.hosts.presets_path.iter().map(|path| row(commands::init::State::Installed, path)));
        if !self.hosts.files.is_empty() {
            all.push("\nThe project's files, to commit:".into());
        }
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
        let tasks = self.tasks.iter().map(|commands::plan::validate::ListedTask { task, needs }| {
            let (place, tier) = (format!("{}-{}", task.start_line, task.end_line), or_unknown(task.implementer_tier));
            let tier = if task.ticked { "ticked" } else { &tier };
            let needs = if needs.is_empty() { String::new() } else { format!(" (needs {})", needs.join(", ")) };
            let red = if task.expect_red { " (expected red)" } else { "" };
            let owner = if task.for_owner { " (for the owner)" } else { "" };
            format!("{:<6} {tier:<9} {place:<10} {}{needs}{red}{owner}", task.id, task.title)
        });
        let (size, depth) = (count(self.tasks.len(), "task"), or_unknown(self.depth));
        titled(format!("{size}, format {}, depth {depth}, sha256 {}", self.format, self.plan_digest), tasks)
    }
}

impl Render for commands::plan::role_tier::RoleTier {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        line(self.tier.to_string())
    }
}

impl Render for commands::findings::Findings {
    const ADVISES: bool = false;

    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let findings = self.findings.iter().map(|it| {
            let place = match (&it.task, &it.from) {
                (Some(task), _) => format!("task {task}"),
                (_, Some(from)) if it.carried => format!("{} of delegation {}", it.raised_by, from.delegation_id),
                _ if matches!(it.raised_by, Role::FinalReviewer | Role::FinalReReviewer) => "final review".into(),
                _ => it.raised_by.to_string(),
            };
            let disputed = if it.is_open() && it.dispute().is_some() { ", disputed" } else { "" };
            let unlocated = if it.observation.located == Some(false) { ", not located" } else { "" };
            format!("{it} [{place}{disputed}{unlocated}]")
        });
        lines_or("No finding.", findings)
    }
}

impl Render for commands::demo::Demo {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let steps = self.steps.iter().map(|step| match step {
            Step::Narration { narration } => format!("\n# {narration}"),
            Step::Command { command, output, .. } => format!("\n$ {command}\n{output}").trim_end().into(),
        });
        let closing = "\n# The record is plain git. Anyone can read it without this tool:\n";
        lines(steps.chain([closing.into()]).chain(self.inspect.clone()))
    }
}
