//! Holding a finding's location against git. A finding may be about a file that is missing, so this refuses nothing.

use super::checks::Validation;
use crate::{
    base::{Oid, RepoPath, Result, text},
    engine::{Context, frame},
    kernel::{Observation, Permission, ReviewOf},
    parse::{self, location::Location},
};

/// The files that a reviewer's findings may be about.
pub struct Locator<'a> {
    context: &'a Context,
    /// The reviewed tree, then its base.
    trees: [Oid; 2],
}

impl<'a> Validation<'a> {
    /// None for a turn that reviews nothing.
    pub(super) fn locator(&self) -> Result<Option<Locator<'a>>> {
        let (context, Permission::Review(subject)) = (self.context, &self.assignment.permission) else {
            return Ok(None);
        };
        let (base, head) = frame::judged_commits(context, &self.turn, *subject)?;
        // A reviewer of the branch also sees what is uncommitted.
        let tree = if matches!(subject, ReviewOf::Commits(..)) {
            context.repo.tree_of(head)?
        } else {
            self.turn.subject().tree
        };
        Ok(Some(Locator { context, trees: [tree, context.repo.tree_of(base)?] }))
    }
}

impl Locator<'_> {
    /// Fills in the path, the line and `located`, and warns if that is false.
    pub fn locate(&self, finding: &mut Observation) {
        let root = self.context.repo.root().map(|root| format!("{}/", root.display())).unwrap_or_default();
        let words = finding.location.replace(&root, "");
        let found = Location::readings(&words)
            .into_iter()
            .find(|reading| self.trees.iter().any(|tree| self.has(*tree, &reading.path)));
        let fault = match &found {
            Some(place) => self.fault_at(place, finding.quote.as_deref()),
            None => Some("neither the reviewed tree nor its base has such a file"),
        };
        if let Some(fault) = fault {
            let location = text::one_line(&finding.location, 120);
            self.context.warn(format!(
                "The finding at `{location}` is not located: {fault}. Correct it, unless it is about something missing."
            ));
        }
        finding.located = Some(fault.is_none());
        if let Some(Location { path, line }) = found.or_else(|| Location::guess(&words)) {
            (finding.path, finding.line) = (Some(path), line);
        }
    }

    fn has(&self, tree: Oid, path: &RepoPath) -> bool {
        self.context.repo.entry(tree, path.as_bytes()).is_ok_and(|entry| entry.is_some())
    }

    /// None if either tree has both the line and the quote. Otherwise what the first that has the path lacks.
    fn fault_at(&self, place: &Location, quote: Option<&str>) -> Option<&'static str> {
        let trees = self.trees.iter().filter(|tree| self.has(**tree, &place.path));
        let faults = Vec::from_iter(trees.map(|tree| self.fault_in(*tree, place, quote)));
        if faults.contains(&None) { None } else { faults.first().copied().flatten() }
    }

    fn fault_in(&self, tree: Oid, place: &Location, quote: Option<&str>) -> Option<&'static str> {
        if place.line.is_none() && quote.is_none() {
            return None;
        }
        let content = self.text_of(tree, &place.path).unwrap_or_default();
        if place.line.is_some_and(|line| line == 0 || line as usize > content.lines().count()) {
            return Some("the file has no such line");
        }
        quote.filter(|quote| !holds_quote(&content, quote)).map(|_| "the file does not hold its quote")
    }

    /// None for a folder, and for a file that is too large to look into.
    fn text_of(&self, tree: Oid, path: &RepoPath) -> Option<String> {
        let repo = &self.context.repo;
        let entry = repo.entry(tree, path.as_bytes()).ok()??;
        let is_readable = entry.is_blob() && repo.size(entry.id).ok()? <= parse::MAX_ARTIFACT_BYTES;
        is_readable.then(|| repo.blob(entry.id).ok()).flatten().map(|bytes| parse::decode(&bytes))
    }
}

/// Blanks do not count, nor do the marks around a quote.
fn holds_quote(content: &str, quote: &str) -> bool {
    let squeezed = |words: &str| String::from_iter(words.split_whitespace());
    squeezed(content).contains(&squeezed(quote.trim_matches(['`', '"', '\'', '“', '”', '|', '>', ' '])))
}
