//! Loads a page's stored files and diffs, the most telling first, until the page is full.
//!
//! Whatever cannot be loaded is named on the page, and never fails the report.

use crate::{
    base::{Artifact, Change, Entry, Oid, RepoPath, Result, Snapshot, Token, text},
    git::Repo,
    kernel::{Fact, Phase},
    ledger::{Ledger, Place},
    parse::{self, MAX_ARTIFACT_BYTES, MIB},
    protocol::crew,
    view::{
        report::{Attachments, DelegationReport, Document, FilePatch, Patch, ReportData, Source, Subject},
        timeline::Timeline,
        words,
    },
};

/// For the stored files together, and again for the diffs.
const ROOM_BYTES: usize = 4 << 20;
const DOCUMENT_BYTES: usize = 96 << 10;
const FILE_BYTES: u64 = MIB;
const FILES_IN_A_PATCH: usize = 200;
/// Comparing costs time even where only the counts are shown.
const COMPARED_BYTES: u64 = 32 * MIB;

pub fn gather(ledger: Ledger<'_>, sources: &[Source], report: &ReportData) -> Attachments {
    let mut differ = Differ { repo: ledger.repo, room: ROOM_BYTES, allowance: COMPARED_BYTES };
    let (mut all, mut room) = (Attachments::default(), ROOM_BYTES);
    all.patches.insert(Subject::Whole, differ.of_commits(report.commits.from, report.commits.to));
    for (Source { timeline, .. }, part) in sources.iter().zip(&report.pull_request.delegations) {
        all.patches.extend(patches(&mut differ, timeline, part));
        for document in documents(ledger, &part.place, timeline, &mut room) {
            // Each follow-up has a copy of the spec.
            let is_same = |known: &Document| known.turn.is_none() && known.text == document.text;
            if document.turn.is_some() || !all.documents.iter().any(is_same) {
                all.documents.push(document);
            }
        }
    }
    all
}

fn documents(
    ledger: Ledger<'_>,
    place: &Place,
    Timeline { state, events, .. }: &Timeline,
    room: &mut usize,
) -> Vec<Document> {
    let spec = state.team().and_then(|team| team.spec.as_ref()).map(|spec| ("Spec", None, spec));
    let plan = state.plan().map(|run| ("Plan", None, &run.stored_plan.file));
    let summary = events.iter().rev().find_map(|event| match event.fact.protocol_event()? {
        crew::Change::Summarized { summary } => Some(("Summary", None, summary)),
        _ => None,
    });
    let turns = state.turns.iter().rev().map(|turn| (Some(turn.id.number), turn));
    let reports = turns.clone().filter_map(|(number, turn)| Some(("Report", number, &turn.publication()?.report)));
    let briefs = turns.filter_map(|(number, turn)| Some(("Brief", number, turn.brief.as_ref()?)));

    let load = |(title, turn, artifact): (_, _, &Artifact)| {
        let (text, remark) = read(ledger, place, artifact, *room);
        *room = room.saturating_sub(text.len());
        Document { delegation_id: state.id.clone(), title, turn, path: artifact.path.to_string(), text, remark }
    };
    [spec, plan, summary].into_iter().flatten().chain(reports).chain(briefs).map(load).collect()
}

/// The start of a stored file, and why that is not all of it.
fn read(ledger: Ledger<'_>, place: &Place, artifact: &Artifact, room: usize) -> (String, Option<String>) {
    let show = format!("`git delta show --delegation {} {}` prints it.", place.id, artifact.path);
    let size = ledger.size(place, artifact);
    if room == 0 || size > MAX_ARTIFACT_BYTES {
        return (String::new(), Some(format!("There is no room for it here. {show}")));
    }
    let mut text = match ledger.artifact(place, artifact) {
        Ok(bytes) => parse::decode(&bytes),
        Err(cause) => return (String::new(), Some(words::capitalised(&cause.detail))),
    };
    let remark = (text.len() > DOCUMENT_BYTES).then(|| format!("Cut short, of {}. {show}", words::bytes(size)));
    text.truncate(text.floor_char_boundary(DOCUMENT_BYTES));
    (text, remark)
}

fn patches(differ: &mut Differ<'_>, timeline: &Timeline, report: &DelegationReport) -> Vec<(Subject, Patch)> {
    let mut patches = Vec::new();
    for row in &report.violations {
        let Some(violation) = timeline.state.violation(&row.violation_id) else { continue };
        let patch = differ.of_snapshots(&violation.from, &violation.to, Some(&row.paths));
        patches.push((Subject::Violation(row.violation_id.clone()), patch));
    }
    for turn in timeline.state.turns.iter().rev().filter(|turn| turn.id.writes()) {
        let patch = match &turn.phase {
            Phase::Published { publication, .. } => match &publication.range {
                Some(range) => differ.of_commits(range.from, publication.snapshot.head),
                None => differ.of_snapshots(&turn.start, &publication.snapshot, own_paths(timeline, turn.id.number)),
            },
            Phase::Lost { left, .. } if turn.intent.member.is_none() || turn.intent.isolated => {
                differ.of_snapshots(&turn.start, left, None)
            }
            _ => continue,
        };
        patches.push((Subject::Turn(report.delegation_id.clone(), turn.id.number), patch));
    }
    patches
}

/// What git showed as a member's own, in a worktree that others changed too.
fn own_paths(timeline: &Timeline, number: u32) -> Option<&[RepoPath]> {
    let mut facts = timeline.events.iter().map(|event| &event.fact);
    facts.find(|fact| matches!(fact, Fact::ArtifactPublished { turn, .. } if turn.number == number))?;
    match facts.next()?.protocol_event()? {
        crew::Change::Collected { outcome, .. } => Some(&outcome.changed),
        _ => None,
    }
}

/// Makes diffs until the page is full, or enough has been compared.
struct Differ<'r> {
    repo: &'r Repo,
    room: usize,
    allowance: u64,
}

impl Differ<'_> {
    fn of_commits(&mut self, from: Oid, to: Oid) -> Patch {
        if let Some(missing) = [from, to].into_iter().find(|id| !self.repo.has(*id)) {
            return Patch::unavailable(format!("Commit {} is missing from this clone.", missing.short()));
        }
        let changes = self.repo.tree_of(from).and_then(|old| self.repo.changes(old, self.repo.tree_of(to)?));
        self.of_changes(changes)
    }

    /// The index and HEAD are asked only if the files do not tell.
    fn of_snapshots(&mut self, from: &Snapshot, to: &Snapshot, paths: Option<&[RepoPath]>) -> Patch {
        let trees = [(from.tree, to.tree), (from.index_tree, to.index_tree), (from.head_tree, to.head_tree)];
        let (old, new) = trees.into_iter().find(|(old, new)| old != new).unwrap_or(trees[0]);
        if !self.repo.has(old) || !self.repo.has(new) {
            let named =
                paths.filter(|paths| !paths.is_empty()).map(|paths| format!(" It touched {}.", text::list(paths)));
            return Patch::unavailable(format!(
                "This change is missing from this clone: the ledger holds no code.{}",
                named.unwrap_or_default()
            ));
        }
        let is_wanted = |change: &Change| paths.is_none_or(|paths| paths.contains(&change.path));
        self.of_changes(self.repo.changes(old, new).map(|all| all.into_iter().filter(is_wanted).collect()))
    }

    fn of_changes(&mut self, changes: Result<Vec<Change>>) -> Patch {
        let changes = match changes {
            Ok(changes) => changes,
            Err(cause) => return Patch::unavailable(words::capitalised(&cause.detail)),
        };
        let mut files = Vec::new();
        for change in changes.iter().take(FILES_IN_A_PATCH) {
            files.push(self.of_file(change).unwrap_or_else(|cause| match cause.token {
                Token::HistoryIncomplete => FilePatch::summary(change, "Missing from this clone.".into()),
                _ => FilePatch::summary(change, cause.to_string()),
            }));
        }
        let more = changes.len() - files.len();
        Patch {
            files,
            remark: (more > 0).then(|| format!("And {}, not counted above.", text::count(more, "more file"))),
        }
    }

    fn of_file(&mut self, change: &Change) -> Result<FilePatch> {
        let (repo, sides) = (self.repo, [change.old, change.new]);
        if sides.iter().flatten().any(|side| !side.is_blob()) {
            let [old, new] = sides.map(|side| side.map_or("nothing".into(), |side| side.id.short()));
            return Ok(FilePatch::summary(change, format!("A submodule, from {old} to {new}.")));
        }
        // A partial clone lacks blobs, and reading one then says so.
        let size = |side: Option<Entry>| side.filter(|side| repo.has(side.id)).map_or(Ok(0), |side| repo.size(side.id));
        let largest = size(change.old)?.max(size(change.new)?);
        if largest > FILE_BYTES {
            return Ok(FilePatch::summary(change, format!("Too large to compare: {}.", words::bytes(largest))));
        }
        if self.room == 0 || self.allowance == 0 {
            return Ok(FilePatch::summary(change, "There is no room for it here. `git delta diff` shows it.".into()));
        }
        let [old, new] = sides.map(|side| side.map_or(Ok(Vec::new()), |side| repo.blob(side.id)));
        let patch = FilePatch::between(change, &old?, &new?);
        self.room = self.room.saturating_sub(patch.weight());
        self.allowance = self.allowance.saturating_sub(largest);
        Ok(patch)
    }
}
