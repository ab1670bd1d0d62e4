//! Reading the ledger at one commit. Nothing here walks its history.

use serde::Deserialize;
use strum::VariantNames;

use super::layout::{self, EVENTS, FORMAT, FORMAT_FILE, Key, LEDGER_REF, Place, STATE};
use crate::{
    base::{Digest, Error, Oid, Result, Token},
    git::Repo,
    protocol::{Artifact, Delegation, DelegationId, Event, Fact, StoryId},
};

#[derive(Clone, Copy)]
pub struct Ledger<'r> {
    pub repo: &'r Repo,
    pub tip: Option<Oid>,
    pub(super) tree: Oid,
}

pub(super) fn upgrade(what: String) -> Error {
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
        let Some(tip) = repo.tip(LEDGER_REF)? else {
            return Ok(Self { repo, tip: None, tree: repo.empty_tree() });
        };
        let foreign = |what: String| {
            Error::new(Token::LedgerCorrupt, format!("{LEDGER_REF} is not a ledger: {what}")).hint(format!(
                "Point it at its last good commit with `git update-ref {LEDGER_REF} COMMIT`, or fetch it from a clone \
                 that has it."
            ))
        };
        let tree = repo.tree_of(tip).map_err(|cause| foreign(cause.to_string()))?;
        let format =
            repo.read(tree, FORMAT_FILE)?.and_then(|text| str::from_utf8(&text).ok()?.trim().parse::<u64>().ok());
        match format {
            Some(format) if format == u64::from(FORMAT) => Ok(Self { repo, tip: Some(tip), tree }),
            Some(format @ 1..) => Err(upgrade(format!("the ledger has storage format {format}"))),
            _ => Err(foreign(format!("its `{FORMAT_FILE}` file is missing or holds no version"))),
        }
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.repo.entry(self.tree, path)?.is_some())
    }

    pub fn lookup(&self, key: Key<'_>) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for (id, entry) in self.repo.list(self.tree, &key.folder())? {
            let story_key = String::from_utf8_lossy(&self.repo.blob(entry.id)?).trim().to_owned();
            places.extend(id.parse().ok().map(|id| Place { story_key, id }));
        }
        Ok(places)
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

    pub fn is_leased(&self, place: &Place) -> Result<bool> {
        self.has(&place.lease())
    }

    fn places(&self, story_key: &str, folder: &str) -> Result<Vec<Place>> {
        let ids = self.repo.list(self.tree, folder)?.into_iter().filter_map(|(id, _)| id.parse().ok());
        Ok(ids.map(|id| Place { story_key: story_key.into(), id }).collect())
    }

    pub fn lease_on(&self, story: &StoryId) -> Result<Option<Place>> {
        let key = story.key();
        Ok(self.places(&key, &format!("leases/{key}"))?.pop())
    }

    pub fn of_story(&self, story: &StoryId) -> Result<Vec<Place>> {
        let key = story.key();
        self.places(&key, &layout::story_folder(&key))
    }

    /// Every delegation under `<folder>/<story key>/`.
    fn places_under(&self, folder: Oid, places: &mut Vec<Place>) -> Result<()> {
        for (story_key, story) in self.repo.children(folder)? {
            let ids = self.repo.children(story.id)?.into_iter().filter_map(|(id, _)| id.parse().ok());
            places.extend(ids.map(|id| Place { story_key: story_key.clone(), id }));
        }
        Ok(())
    }

    pub fn leases(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        self.repo
            .entry(self.tree, "leases")?
            .into_iter()
            .try_for_each(|leases| self.places_under(leases.id, &mut places))?;
        Ok(places)
    }

    pub fn all(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        self.repo
            .list(self.tree, "stories")?
            .into_iter()
            .try_for_each(|(_, bucket)| self.places_under(bucket.id, &mut places))?;
        Ok(places)
    }

    pub fn file(&self, place: &Place, name: &str) -> Result<Option<Vec<u8>>> {
        self.repo.read(self.tree, &place.file(name))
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
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Some(json) = self.file(place, STATE)? else { return Ok(None) };
        match serde_json::from_slice::<Delegation>(&json) {
            Ok(state) if state.version != Delegation::VERSION => Ok(None),
            Ok(state) if Place::of(&state) == *place => Ok(Some(state)),
            Ok(_) => Err(corrupt(place, format!("{STATE} belongs to another delegation"))),
            Err(_)
                if serde_json::from_slice::<Versioned>(&json)
                    .is_ok_and(|state| state.version != Delegation::VERSION) =>
            {
                Ok(None)
            }
            Err(cause) => Err(corrupt(place, format!("{STATE}: {cause}"))),
        }
    }

    pub fn state(&self, place: &Place) -> Result<Delegation> {
        match self.stored_state(place)? {
            Some(state) => Ok(state),
            None => Delegation::replay(&self.events(place)?).map_err(|why| corrupt(place, why)),
        }
    }

    /// The state with every turn in it, however long ago.
    pub fn history(&self, place: &Place) -> Result<Delegation> {
        Delegation::replay_keeping_every_turn(&self.events(place)?).map_err(|why| corrupt(place, why))
    }

    /// The events, and the state that they lead to, checked against the stored one.
    pub fn replay(&self, place: &Place) -> Result<(Vec<Event>, Delegation)> {
        let events = self.events(place)?;
        let state = Delegation::replay(&events).map_err(|why| corrupt(place, why))?;
        match self.stored_state(place)? {
            Some(stored) if stored != state => Err(corrupt(place, format!("{STATE} disagrees with the events"))),
            _ => Ok((events, state)),
        }
    }

    pub fn events(&self, place: &Place) -> Result<Vec<Event>> {
        self.read_events(place)?.into_iter().collect()
    }

    pub(super) fn read_events(&self, place: &Place) -> Result<Vec<Result<Event>>> {
        let mut events = Vec::new();
        for (name, entry) in self.repo.list(self.tree, &place.file(EVENTS))? {
            let text = self.repo.blob(entry.id)?;
            let lines = text.split(|byte| *byte == b'\n').zip(1..).filter(|(line, _)| !line.is_empty());
            events
                .extend(lines.map(|(line, number)| parse_event(line, || (place, format!("{EVENTS}/{name}:{number}")))));
        }
        Ok(events)
    }
}

fn parse_event<'a>(line: &[u8], at: impl Fn() -> (&'a Place, String)) -> Result<Event> {
    #[derive(Deserialize)]
    struct Envelope {
        v: u64,
        r#type: String,
    }
    let cause = match serde_json::from_slice::<Event>(line) {
        Ok(event) if event.v == Event::VERSION => return Ok(event),
        Ok(event) => format!("no event has version {}", event.v),
        Err(cause) => cause.to_string(),
    };
    let (place, position) = at();
    Err(match serde_json::from_slice::<Envelope>(line) {
        Ok(Envelope { v, r#type }) if v > Event::VERSION.into() || !Fact::VARIANTS.contains(&r#type.as_str()) => {
            upgrade(format!("delegation {} has the event {type} (version {v})", place.id))
        }
        _ => corrupt(place, format!("{position}: {cause}")),
    })
}
