//! What shows, outside the ledger, that a child has started, is at work or has reported.

use std::time::SystemTime;

use super::{
    now,
    selected::{Selected, sight},
    settings,
};
use crate::{
    base::{Next, Result, Timestamp},
    formats::MAX_ARTIFACTS,
    gate::submission::manifest_path,
    git::Repo,
    ledger::Frame,
    protocol::{Signs, Turn},
};

impl Selected {
    pub fn next(&self) -> Next {
        self.state.next(self.signs())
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
        let turn = state.open_turns().next();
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
            .map(|_| quiet(touched.max(self.last_edit(turn).unwrap_or_default())));
        Signs { child, age: now().since(turn.opened_at), overdue: overdue.filter(is_overdue), ..signs }
    }

    /// When a file that differs from the turn's start was last written, or a commit last made.
    fn last_edit(&self, turn: &Turn) -> Result<Option<SystemTime>> {
        let root = self.repo.root()?;
        let repo = Repo::open(root)?.dry();
        let now = repo.capture(&sight(&self.state.policy), Some(&repo.recall(&turn.start)?))?;
        let edited =
            repo.changes(turn.start.tree, now.snapshot.tree)?.into_iter().map(|change| change.path.under(root));
        let committed = (now.snapshot.head != turn.start.head).then(|| repo.git_dir().join("logs/HEAD"));
        Ok(edited
            .chain(committed)
            .filter_map(|file| file.symlink_metadata().and_then(|found| found.modified()).ok())
            .max())
    }
}
