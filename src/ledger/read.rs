//! Reading the ledger at one commit. Nothing here walks its history.

use std::collections::HashSet;

use super::{
    Key, SharedRefs,
    layout::{self, EVENTS, FORMAT, FORMAT_FILE, LEDGER_REF, Place, STATE},
};
use crate::{
    base::{Artifact, DelegationId, Digest, Entry, Error, Mode, Oid, Result, StoryId, Token, text},
    git::Repo,
    kernel::{BadEvent, Delegation, Event},
    parse::balance::Balance,
};

/// The ledger as one commit has it.
#[derive(Clone, Copy)]
pub struct Ledger<'r> {
    pub repo: &'r Repo,
    pub tip: Option<Oid>,
    pub tree: Oid,
}

/// With no tip, the tree is empty.
pub(super) fn tree_at(repo: &Repo, tip: Option<Oid>) -> Result<Oid> {
    tip.map_or(Ok(repo.empty_tree()), |tip| repo.tree_of(tip))
}

fn upgrade(what: String) -> Error {
    Error::new(Token::UpgradeRequired, format!("{what}, which this release does not know"))
        .hint("Upgrade git-delta-team. The ledger is intact, and nothing was changed.")
}

pub(super) fn corrupt(place: &Place, what: impl std::fmt::Display) -> Error {
    let detail = format!("the ledger's record of delegation {} is corrupt: {what}", place.id);
    let question = format!(
        "`git log -p {LEDGER_REF} -- {}` shows how it came about. Should the delegation end as abandoned?",
        place.folder()
    );
    Error::new(Token::LedgerCorrupt, detail).with("delegationId", &place.id).then(place.id.recovery(&question))
}

impl<'r> Ledger<'r> {
    pub fn open(repo: &'r Repo) -> Result<Self> {
        Self::at(repo, super::tip::read(repo)?, LEDGER_REF)
    }

    /// `name` says where `tip` is from.
    pub fn at(repo: &'r Repo, tip: Option<Oid>, name: &str) -> Result<Self> {
        let foreign = |what: String| {
            Error::new(Token::LedgerCorrupt, format!("{name} is not a ledger: {what}")).hint(format!(
                "Point it at its last good commit with `git update-ref {LEDGER_REF} COMMIT`, or fetch it from a clone \
                 that has it."
            ))
        };
        let ledger = Self::unchecked(repo, tip).map_err(|cause| foreign(cause.to_string()))?;
        let format = repo.entry(ledger.tree, FORMAT_FILE)?.map(|file| ledger.word(file)).transpose()?.flatten();
        match format.and_then(|word| word.parse::<u64>().ok()) {
            format if tip.is_none() || format == Some(FORMAT.into()) => Ok(ledger),
            Some(format @ 1..) => Err(upgrade(format!("{name} has storage format {format}"))),
            _ => Err(foreign(format!("its `{FORMAT_FILE}` file is missing or holds no version"))),
        }
    }

    /// Whatever its format. With no tip it is empty.
    pub fn unchecked(repo: &'r Repo, tip: Option<Oid>) -> Result<Self> {
        Ok(Self { repo, tip, tree: tree_at(repo, tip)? })
    }

    /// The text of a file that should hold one word.
    fn word(&self, file: Entry) -> Result<Option<String>> {
        if !file.is_blob() || self.repo.size(file.id)? > 256 {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&self.repo.blob(file.id)?).trim().to_owned()))
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.repo.entry(self.tree, path)?.is_some())
    }

    pub fn lookup(&self, key: Key<'_>) -> Result<Vec<Place>> {
        self.places_in(&key.folder())
    }

    pub(super) fn places_in(&self, index_folder: &str) -> Result<Vec<Place>> {
        let entries = self.repo.list(self.tree, index_folder)?;
        entries.iter().filter_map(|(id, entry)| self.pointed_at(id, *entry).transpose()).collect()
    }

    pub(super) fn pointed_at(&self, id: &str, index_entry: Entry) -> Result<Option<Place>> {
        Ok(self.word(index_entry)?.and_then(|story_key| Place::named(&story_key, id)))
    }

    /// The balances in one bucket of the indexes of reviewed changes.
    pub fn reviewed_balances(&self, bucket: u8) -> Result<HashSet<Balance>> {
        let mut folders = self.repo.list(self.tree, &format!("{}/{bucket:02x}", Key::CHANGES))?;
        folders.extend(self.repo.list(self.tree, &format!("{}/{bucket:02x}", Key::RELATED))?);
        Ok(folders.iter().filter_map(|(rest, _)| format!("{bucket:02x}{rest}").parse().ok()).collect())
    }

    pub fn knows(&self, id: &DelegationId) -> Result<bool> {
        self.has(&Key::Id(id.start()).entry(id))
    }

    pub fn find(&self, id: &DelegationId) -> Result<Option<Place>> {
        Ok(self.lookup(Key::Id(id.start()))?.into_iter().find(|place| place.id == *id))
    }

    pub fn latest_in(&self, worktree_id: &str) -> Result<Option<Place>> {
        Ok(self.lookup(Key::Worktree(worktree_id))?.pop())
    }

    /// The latest delegation of the worktree that this ledger is seen from.
    pub fn latest_here(&self) -> Result<Option<Place>> {
        let Some(id) = self.repo.worktree_id() else { return Ok(None) };
        self.latest_in(&id)
    }

    /// That delegation, if it is open.
    pub fn open_here(&self) -> Result<Option<Place>> {
        match self.latest_here()? {
            Some(place) if self.is_leased(&place)? => Ok(Some(place)),
            _ => Ok(None),
        }
    }

    /// An empty answer must not pass for a clean record, so this says when there is no ledger at all.
    pub fn absence(&self) -> Result<Option<String>> {
        let fetch = SharedRefs::configured(self.repo)?.fetch_line();
        Ok(self.tip.is_none().then(|| format!("This clone has no ledger. If the remote has one, `{fetch}` gets it.")))
    }

    pub fn is_leased(&self, place: &Place) -> Result<bool> {
        self.has(&place.lease())
    }

    fn places(&self, story_key: &str, folder: &str) -> Result<Vec<Place>> {
        let ids = self.repo.list(self.tree, folder)?.into_iter().filter_map(|(id, _)| id.parse().ok());
        Ok(ids.map(|id| Place { story_key: story_key.into(), id }).collect())
    }

    pub(super) fn leases_on(&self, story_key: &str) -> Result<Vec<Place>> {
        self.places(story_key, &format!("leases/{story_key}"))
    }

    /// Where leases are contested: this clone's own, or else the one that stands.
    pub fn lease_on(&self, story: &StoryId) -> Result<Option<Place>> {
        let mut holders = self.leases_on(&story.key())?;
        if holders.len() > 1 {
            let rank =
                |state: Delegation| (Some(state.binding.clone_id) == self.repo.clone_id(), state.contested.is_none());
            holders.sort_by_cached_key(|place| self.state(place).map(rank).ok());
        }
        Ok(holders.pop())
    }

    /// Another delegation that holds the story of `place` with no contest.
    pub fn rival(&self, place: &Place) -> Result<Option<Place>> {
        let mut others = self.leases_on(&place.story_key)?.into_iter().filter(|other| other != place);
        Ok(others.find(|other| self.state(other).is_ok_and(|state| state.contested.is_none())))
    }

    pub fn of_story(&self, story: &StoryId) -> Result<Vec<Place>> {
        let key = story.key();
        self.places(&key, &layout::story_folder(&key))
    }

    /// Every delegation under `<folder>/<story key>/`.
    fn places_under(&self, folder: Oid, places: &mut Vec<Place>) -> Result<()> {
        for (story_key, story) in self.repo.children(folder)?.into_iter().filter(|(_, it)| it.mode == Mode::Tree) {
            let ids = self.repo.children(story.id)?.into_iter().filter_map(|(id, _)| id.parse().ok());
            places.extend(ids.map(|id| Place { story_key: story_key.clone(), id }));
        }
        Ok(())
    }

    pub fn leases(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        if let Some(leases) = self.repo.entry(self.tree, "leases")? {
            self.places_under(leases.id, &mut places)?;
        }
        Ok(places)
    }

    pub fn all(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for (_, bucket) in self.repo.list(self.tree, "stories")? {
            self.places_under(bucket.id, &mut places)?;
        }
        Ok(places)
    }

    pub fn file(&self, place: &Place, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.repo.entry(self.tree, place.file(name))?.filter(Entry::is_blob) else { return Ok(None) };
        self.require_readable(place, name, file.id)?;
        self.repo.blob(file.id).map(Some)
    }

    pub(super) fn require_readable(&self, place: &Place, name: &str, blob: Oid) -> Result<()> {
        let limit = layout::size_limit(name);
        if self.repo.size(blob)? > limit {
            return Err(corrupt(place, format!("{name} is larger than the limit of {} MiB", limit >> 20)));
        }
        Ok(())
    }

    /// The names of all files in a delegation's folder.
    pub fn files(&self, place: &Place) -> Result<Vec<String>> {
        let Some(folder) = self.repo.entry(self.tree, place.folder())? else { return Ok(Vec::new()) };
        Ok(self.repo.changes(self.repo.empty_tree(), folder.id)?.iter().map(|file| file.path.to_string()).collect())
    }

    pub fn artifact(&self, place: &Place, artifact: &Artifact) -> Result<Vec<u8>> {
        let bytes = self.file(place, artifact.path.as_ref())?.filter(|bytes| Digest::of(bytes) == artifact.sha256);
        bytes.ok_or_else(|| corrupt(place, format!("{} is missing or does not match its digest", artifact.path)))
    }

    /// The state as stored, or none if it is of another version and must be rebuilt.
    fn stored_state(&self, place: &Place) -> Result<Option<Delegation>> {
        let Some(json) = self.file(place, STATE)? else { return Ok(None) };

        match serde_json::from_slice::<Delegation>(&json).map_err(BadEvent::from) {
            Ok(state) if state.version != Delegation::VERSION => Ok(None),
            Ok(state) if Place::of(&state) == *place => Ok(Some(state)),
            Ok(_) => Err(corrupt(place, format!("{STATE} belongs to another delegation"))),
            // The events tell whether a later release wrote the unknown word.
            Err(BadEvent::Unknown(_)) => Ok(None),
            Err(_) if layout::version_of(&json).is_some_and(|version| version != Delegation::VERSION) => Ok(None),
            Err(cause) => Err(corrupt(place, format!("{STATE}: {cause}"))),
        }
    }

    pub fn state(&self, place: &Place) -> Result<Delegation> {
        match self.stored_state(place)? {
            Some(state) => Ok(state),
            None => Delegation::replay(&self.events(place)?).map_err(|why| place.unreadable(why)),
        }
    }

    /// The state with every turn in it, however long ago.
    pub fn history(&self, place: &Place) -> Result<Delegation> {
        Delegation::replay_keeping_every_turn(&self.events(place)?).map_err(|why| place.unreadable(why))
    }

    /// The events, and the state that they lead to, checked against the stored one.
    pub fn replay(&self, place: &Place) -> Result<(Vec<Event>, Delegation)> {
        let events = self.events(place)?;
        self.check_stored_state(place, &events).map(|state| (events, state))
    }

    pub(super) fn check_stored_state(&self, place: &Place, events: &[Event]) -> Result<Delegation> {
        let state = Delegation::replay(events).map_err(|why| place.unreadable(why))?;
        let expected = layout::json_line(&state);
        // Another release may write the same state in other bytes, but parsing it is the slow way.
        let is_same = self.file(place, STATE)?.is_some_and(|stored| stored == expected) && Place::of(&state) == *place;
        if !is_same && self.stored_state(place)?.is_some_and(|stored| layout::json_line(&stored) != expected) {
            return Err(corrupt(place, format!("{STATE} disagrees with the events")));
        }
        Ok(state)
    }

    pub fn events(&self, place: &Place) -> Result<Vec<Event>> {
        self.read_events(place)?.into_iter().collect()
    }

    pub(super) fn read_events(&self, place: &Place) -> Result<Vec<Result<Event>>> {
        Ok(self.event_lines(place)?.iter().zip(1..).map(|(line, seq)| place.parse_event(line, seq)).collect())
    }

    /// The events as they are stored, whether or not they can be read.
    pub(super) fn event_lines(&self, place: &Place) -> Result<Vec<Vec<u8>>> {
        let mut lines = Vec::new();
        for (name, file) in
            self.repo.list(self.tree, &place.file(EVENTS))?.into_iter().filter(|(_, file)| file.is_blob())
        {
            self.require_readable(place, &format!("{EVENTS}/{name}"), file.id)?;
            let text = self.repo.blob(file.id)?;
            lines.extend(text.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).map(Vec::from));
        }
        Ok(lines)
    }
}

impl Place {
    /// The error for a record that has an event which cannot be taken.
    pub fn unreadable(&self, why: BadEvent) -> Error {
        match why {
            BadEvent::Unknown(what) => upgrade(format!("delegation {} has {}", self.id, text::one_line(&what, 300))),
            BadEvent::Corrupt(why) => corrupt(self, text::one_line(&why, 400)),
        }
    }

    fn parse_event(&self, line: &[u8], seq: u64) -> Result<Event> {
        Event::parse(line).map_err(|why| match why {
            BadEvent::Corrupt(why) => {
                self.unreadable(BadEvent::Corrupt(format!("event {seq} in {}: {why}", self.events_file(seq))))
            }
            unknown => self.unreadable(unknown),
        })
    }
}
