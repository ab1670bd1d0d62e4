//! What shows, outside the ledger, that a child has started, is at work or has reported.

use std::{
    cell::OnceCell,
    time::{Duration, SystemTime},
};

use super::{
    now,
    selected::{Selected, sight},
    settings,
};
use crate::{
    base::{Action, Next, Result, Snapshot, Timestamp, text},
    formats::MAX_ARTIFACTS,
    gate::submission::manifest_path,
    git::Repo,
    ledger::{Frame, Stops},
    protocol::{Signs, Turn, crew::Member},
};

impl Selected {
    pub fn next(&self) -> Next {
        let (state, signs) = (&self.state, self.signs());
        self.warn(self.clock_lag());
        let holds_everybody = state.ending.is_some()
            || signs.worktree_gone
            || state.contested.is_some()
            || state.block_needing_ruling().is_some()
            || state.blocks.iter().any(|block| block.cause.turn.is_none());
        match state.crew().filter(|_| !holds_everybody) {
            Some(crew) => crew.next(state, &self.members_signs()),
            None => self.with_last_words(state.next(signs)),
        }
    }

    fn clock_lag(&self) -> Option<String> {
        const NOTABLE: Duration = Duration::from_secs(300);
        let lag = self.state.updated_at.since(now());
        (lag > NOTABLE && self.state.open_turns().next().is_some()).then(|| {
            format!(
                "This clock is {} behind the last event, so no turn is overdue until it has caught up. If a child has stopped with no report, run `lost`.",
                text::age(lag)
            )
        })
    }

    /// A role that could not write its file may have given its report as its answer.
    fn with_last_words(&self, mut next: Next) -> Next {
        let turn = self.state.open_turns().next().filter(|_| next.action == Action::Lost);
        let (Some(turn), Ok(frame)) = (turn, self.frame()) else { return next };
        let messages = frame.files_in(&Stops::of(turn.id).messages(), MAX_ARTIFACTS);
        if !messages.is_empty() {
            next.why += &format!(
                " First read what it said, in {}. If one of those is its whole report, pass that to `validate \
                 --report FILE` instead.",
                text::list(messages.iter().rev().take(2).map(|file| frame.path(file).display().to_string()))
            );
        }
        next
    }

    /// The signs of each member of a crew that is at work.
    pub fn members_signs(&self) -> Vec<(&Member, Signs)> {
        let running = self.state.crew().into_iter().flat_map(|crew| crew.running(&self.state));
        let timeout = settings::turn_timeout(&self.repo).ok();
        let last_edit = OnceCell::new();
        let signs = |(member, turn): (_, &Turn)| {
            let (report, age) = (self.report_stamp(member).is_some(), now().since(turn.opened_at));
            let is_overdue = |quiet: &_| !report && timeout.is_some_and(|timeout| *quiet >= timeout);
            // Edits in the shared worktree may be any writer's.
            let edited = || match &member.post.isolation {
                None if !member.post.writes() => None,
                None => *last_edit.get_or_init(|| self.last_edit(&self.repo, &self.state.baseline).unwrap_or_default()),
                isolation => self
                    .site(isolation.as_ref())
                    .and_then(|site| self.last_edit(site.repo(), &turn.start))
                    .unwrap_or_default(),
            };
            let started = || self.frame().ok()?.modified(&Frame::marker(turn.id));
            let quiet = || started().max(edited()).map_or(age, |last| now().since(last.into()).min(age));
            let overdue = Some(age).filter(is_overdue).map(|_| quiet()).filter(is_overdue);
            // Opening a worktree is slow, so this is asked only when the answer matters.
            let worktree_gone = report && self.site(member.post.isolation.as_ref()).is_err();
            (member, Signs { child: true, report, age, overdue, worktree_gone, ..Signs::default() })
        };
        running.map(signs).collect()
    }

    /// Takes no snapshot while the turn is within its time, so that `next` stays fast.
    pub fn signs(&self) -> Signs {
        let state = &self.state;
        if state.ending.is_some() {
            return Signs::default();
        }
        let Some(frame) = self.frame().ok().filter(|_| self.repo.has(state.baseline.id)) else {
            return Signs { worktree_gone: true, ..Signs::default() };
        };
        let turn = state.open_turns().next().filter(|_| state.crew().is_none());
        let due = || Some(state.new_turn(state.protocol().due(state)?, now()).id);
        let Some(id) = turn.map(|turn| turn.id).or_else(due) else { return Signs::default() };
        let report = frame.modified(&state.report_path(id)).is_some();
        let signs = Signs { report, manifest: frame.modified(&manifest_path(state, id)).is_some(), ..Signs::default() };
        let Some(turn) = turn else { return signs };

        let files = frame.files_in(&state.folder(id), MAX_ARTIFACTS).into_iter().chain([Frame::marker(turn.id)]);
        let touched = files.filter_map(|file| frame.modified(&file)).max();

        let child = touched.is_some() || turn.identity.is_some() || turn.has_witnessed;

        let timeout = settings::turn_timeout(&self.repo).map_err(|invalid| self.warn([invalid.to_string()])).ok();
        let quiet = |last: Option<SystemTime>| {
            now().since(last.map_or(state.updated_at, Timestamp::from).max(state.updated_at))
        };
        let is_overdue = |quiet: &_| child && !report && timeout.is_some_and(|timeout| *quiet >= timeout);
        let overdue = Some(quiet(touched))
            .filter(is_overdue)
            .map(|_| quiet(touched.max(self.last_edit(&self.repo, &turn.start).unwrap_or_default())));
        let ended = !report && frame.modified(&Stops::of(turn.id).ended()).is_some();
        Signs { child, ended, age: now().since(turn.opened_at), overdue: overdue.filter(is_overdue), ..signs }
    }

    /// When a file that differs from `start` was last written, or a commit last made.
    fn last_edit(&self, worktree: &Repo, start: &Snapshot) -> Result<Option<SystemTime>> {
        let root = worktree.root()?;
        let repo = Repo::open(root)?.dry();
        let now = repo.capture(&sight(&self.state.policy), Some(&repo.recall(start)?))?;
        let edited = repo.changes(start.tree, now.snapshot.tree)?.into_iter().map(|change| change.path.under(root));
        let committed = (now.snapshot.head != start.head).then(|| repo.head_log());
        Ok(edited
            .chain(committed)
            .filter_map(|file| file.symlink_metadata().and_then(|found| found.modified()).ok())
            .max())
    }
}
