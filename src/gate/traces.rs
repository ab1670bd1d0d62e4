//! Recognising a recorded violation in commits, however they were amended, rebased or squashed.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry as Slot};

use super::stray::ViolationFile;
use crate::{
    base::{Change, Digest, Oid, RepoPath, Result, StoryId},
    git::{Commit, Repo},
    kernel::{Redelivery, Violation, ViolationStatus},
    ledger::{Key, Ledger, Place},
    parse::fingerprint::{FileFingerprint, Fingerprint, Hunk, Text, Weight},
    review::fingerprint::content,
};

/// One part of a violation, found in a commit.
pub struct Hit {
    pub commit: Oid,
    /// None where the commit itself is on record.
    pub path: Option<RepoPath>,
    pub story: StoryId,
    pub violation: Violation,
    /// Names the part, so that a writer's proper delivery of it can be recorded.
    trace: String,
}

/// A violation on record, with the fingerprint of its change.
struct Known {
    story: StoryId,
    violation: Violation,
    fingerprint: Fingerprint,
}

/// The violations, loaded as the indexes lead to them.
struct KnownViolations<'r> {
    ledger: Ledger<'r>,
    by_place: BTreeMap<Place, Vec<Known>>,
    by_path: BTreeMap<RepoPath, Vec<Place>>,
}

impl KnownViolations<'_> {
    fn at(&mut self, place: Place) -> Result<&[Known]> {
        Ok(match self.by_place.entry(place) {
            Slot::Occupied(loaded) => loaded.into_mut(),
            Slot::Vacant(slot) => {
                let delegation = self.ledger.state(slot.key())?;
                let mut known = Vec::new();
                for violation in &delegation.violations {
                    let ViolationFile { fingerprint, .. } = ViolationFile::load(self.ledger, &delegation, violation)?;
                    known.push(Known { story: delegation.story.clone(), violation: violation.clone(), fingerprint });
                }
                slot.insert(known)
            }
        })
    }

    fn places(&mut self, path: &RepoPath) -> Result<Vec<Place>> {
        if !self.by_path.contains_key(path) {
            self.by_path.insert(path.clone(), self.ledger.lookup(Key::ViolatedPath(path))?);
        }
        Ok(self.by_path[path].clone())
    }
}

fn hits(ledger: Ledger<'_>, commits: &[Commit]) -> Result<Vec<Hit>> {
    let repo = ledger.repo;
    let mut known = KnownViolations { ledger, by_place: BTreeMap::new(), by_path: BTreeMap::new() };
    let mut hits = Vec::new();
    for commit in commits {
        let hit = |story: &StoryId, violation: &Violation, path: Option<&RepoPath>, trace| Hit {
            commit: commit.id,
            path: path.cloned(),
            story: story.clone(),
            violation: violation.clone(),
            trace,
        };
        for place in ledger.lookup(Key::ViolatingCommit(commit.id))? {
            for Known { story, violation, .. } in known.at(place)? {
                if violation.details.commits.contains(&commit.id) {
                    hits.push(hit(story, violation, None, commit.id.to_string()));
                }
            }
        }
        for change in &commit.changes {
            for place in known.places(&change.path)? {
                for Known { story, violation, fingerprint } in known.at(place)? {
                    let traces = traces(repo, fingerprint, commit, change)?;
                    if !traces.is_empty() && !predates(repo, commit.id, violation)? {
                        hits.extend(traces.into_iter().map(|trace| hit(story, violation, Some(&change.path), trace)));
                    }
                }
            }
        }
    }
    Ok(hits)
}

/// Whether `commit` was already there when the violating turn began.
fn predates(repo: &Repo, commit: Oid, violation: &Violation) -> Result<bool> {
    let mut tips = BTreeSet::from([violation.from.head]);
    tips.extend(repo.load_capture(&violation.from).iter().flat_map(|start| start.branches().values().copied()));
    Ok(repo.walk(&[commit], &Vec::from_iter(tips))?.is_empty())
}

/// The parts of `fingerprint` that `change` brings in.
fn traces(repo: &Repo, fingerprint: &Fingerprint, commit: &Commit, change: &Change) -> Result<Vec<String>> {
    let from = fingerprint.files.partition_point(|file| file.path < change.path);
    let files = fingerprint.files[from..].iter().take_while(|file| file.path == change.path);
    let mut sides = vec![content(repo, change.new)?, content(repo, change.old)?];
    for parent in commit.parents.iter().skip(1) {
        sides.push(content(repo, repo.entry(repo.tree_of(*parent)?, change.path.as_bytes())?)?);
    }
    let texts: Option<Vec<Text<'_>>> = sides.iter().map(|side| side.as_deref().and_then(Text::new)).collect();
    let own = std::cell::LazyCell::new(|| {
        FileFingerprint::new(change.clone(), texts.as_ref().map(|texts| (&texts[1], &texts[0])))
    });
    let is_slight = |file: &FileFingerprint| {
        file.old.is_some() && file.new.is_some() && !file.hunks.is_empty() && file.hunks.iter().all(Hunk::is_trivial)
    };
    let name = |part: String| Digest::of([change.path.as_bytes(), part.as_bytes()].join(&0)).prefix(16);

    let mut found = Vec::new();
    for file in files {
        // A blank line or a brace is the violation's only where the violation is nothing more.
        let is_distinctive = !is_slight(file) || fingerprint.files.iter().all(is_slight) && file.old == change.old;
        let is_old_content = !file.hunks.is_empty()
            && texts.as_ref().is_some_and(|texts| file.hunks.iter().all(|hunk| is_known(hunk, &texts[0])));
        if file.new == change.new && is_distinctive && !is_old_content {
            found.push(name(file.new.map_or("deleted".into(), |new| format!("{} {}", new.mode, new.id))));
        }
        if let (Some(old), Some(new), Some(now)) = (file.old, file.new, change.new)
            && old.mode != new.mode
            && now.mode == new.mode
            && change.old.is_none_or(|before| before.mode != now.mode)
        {
            found.push(name(new.mode.to_string()));
        }
        let Some([after, parents @ ..]) = texts.as_deref() else { continue };
        for hunk in file.hunks.iter().filter(|hunk| !hunk.is_trivial()) {
            let is_introduced = match hunk.added.as_ref().filter(|run| run.weight == Weight::Telling) {
                // Counting finds the lines even where a squash has merged them into a larger hunk.
                Some(run) => {
                    after.count(run) > parents.iter().map(|before| before.count(run)).fold(hunk.had, usize::max)
                }
                None => own.hunks.iter().any(|other| other.is_same_edit(hunk)),
            };
            let digests = [&hunk.removed, &hunk.added].map(|run| run.as_ref().map_or("", |run| &run.digest));
            if is_introduced {
                found.push(name(digests.join(" ")));
            }
        }
    }
    Ok(found)
}

/// The hunk only adds lines that some version of the baseline already had as often as `text` has them.
fn is_known(hunk: &Hunk, text: &Text<'_>) -> bool {
    hunk.removed.is_none() && hunk.had > 0 && hunk.added.as_ref().is_some_and(|run| text.count(run) <= hunk.had)
}

/// What `commits` hold of violations that are neither accepted nor since delivered by a validated writer.
/// Each delegation that lets one pass is added to `excuses`, with its revision.
pub fn refused(ledger: Ledger<'_>, commits: &[Commit], excuses: &mut BTreeMap<Place, u64>) -> Result<Vec<Hit>> {
    let mut hits = hits(ledger, commits)?;
    for id in hits.iter().map(|hit| hit.violation.details.id.clone()).collect::<BTreeSet<_>>() {
        let is_accepted =
            |hit: &Hit| hit.violation.details.id == id && hit.violation.status == ViolationStatus::Accepted;
        let ruled_in = if hits.iter().any(is_accepted) { ledger.find(&id.delegation())? } else { None };
        for place in ruled_in.into_iter().chain(ledger.lookup(Key::Redelivered(&id))?) {
            // A stored state is only a cache, and this lets a violation through.
            let (state, before) = (ledger.checked_history(&place)?.1, hits.len());
            let is_accepted =
                state.violation(&id).is_some_and(|violation| violation.status == ViolationStatus::Accepted);
            let is_delivered = |trace: &String| {
                state.redeliveries.iter().any(|part| part.violation == id && part.traces.contains(trace))
            };
            hits.retain(|hit| hit.violation.details.id != id || !is_accepted && !is_delivered(&hit.trace));
            if hits.len() < before {
                excuses.insert(place, state.revision);
            }
        }
    }
    Ok(hits)
}

/// The parts of recorded violations that a writer's own commits deliver.
pub fn redeliveries(ledger: Ledger<'_>, commits: &[Commit]) -> Result<Vec<Redelivery>> {
    let mut parts = BTreeMap::<_, BTreeSet<_>>::new();
    if ledger.has(Key::VIOLATIONS)? {
        for hit in hits(ledger, commits)?.into_iter().filter(|hit| hit.violation.status != ViolationStatus::Accepted) {
            parts.entry(hit.violation.details.id).or_default().insert(hit.trace);
        }
    }
    Ok(parts.into_iter().map(|(violation, traces)| Redelivery { violation, traces }).collect())
}
