//! Appending events. Each is one commit with its state and its lease change, and a command moves
//! the ref once, so a crash leaves all of it or nothing.

use super::{
    Key, Ledger, Pins, describe, index,
    layout::{self, EVENTS, FORMAT, FORMAT_FILE, LEDGER_REF, PROGRESS, Place, STATE, json_line},
    move_refs, notes,
    queue::{Queue, Tips, Waiting, Write},
};
use crate::{
    base::{Artifact, Entry, Error, Oid, Result, Timestamp, Token},
    git::{RefUpdate, Repo, TreeEdit, WriteLock},
    kernel::{Delegation, Event, Fact, Start},
    policy,
};

/// Writes a commit of the ledger.
pub fn commit(repo: &Repo, tree: Oid, parents: &[Oid], message: &str, at: Timestamp) -> Result<Oid> {
    match policy::signing(repo)? {
        Some(timeout) => repo.write_signed_commit(tree, parents, message, at, timeout),
        None => repo.write_commit(tree, parents, message, at),
    }
}

/// What a command has decided to record.
#[derive(Default, Clone)]
pub struct Draft {
    facts: Vec<Fact>,
    /// For each fact, the files that its commit stores.
    files: Vec<Files>,
    pending: Files,
    pub pins: Pins,
    /// They go with its first event, unless an earlier one has them.
    pub warnings: Vec<String>,
    /// Its commits are signed, whatever `delta.sign` says.
    pub must_sign: bool,
}

/// Each with its bytes.
type Files = Vec<(Artifact, Vec<u8>)>;

impl Draft {
    pub fn of(facts: impl IntoIterator<Item = Fact>) -> Self {
        let mut draft = Self::default();
        for fact in facts {
            draft.record(fact);
        }
        draft
    }

    /// Stores a file in the commit of the next fact.
    pub fn attach(&mut self, path: impl Into<String>, bytes: Vec<u8>) -> Artifact {
        let artifact = Artifact::new(path, &bytes);
        self.pending.push((artifact.clone(), bytes));
        artifact
    }

    pub fn record(&mut self, fact: Fact) {
        self.facts.push(fact);
        self.files.push(std::mem::take(&mut self.pending));
    }

    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }
}

/// Commits that are written and not yet on the ref.
pub struct Transaction<'r> {
    base: Ledger<'r>,
    head: Ledger<'r>,
    events: Vec<Event>,
    state: Delegation,
    pins: Pins,
    /// Edits that go into the next commit.
    edits: Vec<TreeEdit>,
    /// Warnings that go with the next event.
    warnings: Vec<String>,
    must_sign: bool,
}

impl<'r> Transaction<'r> {
    /// `base` must have been opened under the lock that `commit` is given, or be that of a [`Queue`].
    pub fn resume(base: Ledger<'r>, place: &Place) -> Result<Self> {
        let (events, state) = base.replay(place)?;
        Ok(Self::new(base, events, state))
    }

    /// For a delegation whose first fact, `Prepared(start)`, is about to be added.
    pub fn begin(base: Ledger<'r>, start: &Start, at: Timestamp) -> Self {
        Self::new(base, Vec::new(), Delegation::begin(start, at))
    }

    /// Goes on from the last event that still replays. The others stay in the ref's history.
    /// None if not even the first one does.
    pub fn salvage(base: Ledger<'r>, place: &Place) -> Result<Option<Self>> {
        let mut events = Vec::new();
        for event in base.read_events(place).unwrap_or_default() {
            match event {
                Ok(event) => events.push(event),
                Err(error) if error.token == Token::UpgradeRequired => return Err(error),
                Err(_) => break,
            }
        }
        let Ok(mut state) = Delegation::replay(&events[..events.len().min(1)]) else { return Ok(None) };
        let valid = 1 + events[1..].iter().take_while(|event| state.apply_checked(event).is_ok()).count();
        events.truncate(valid);
        let Ok(state) = Delegation::replay(&events) else { return Ok(None) };

        let mut salvaged = Self::new(base, Vec::new(), state);
        salvaged.edits.push((place.file(EVENTS).into(), None));
        for file in events.chunk_by(|one, next| place.events_file(one.seq) == place.events_file(next.seq)) {
            let lines: Vec<u8> = file.iter().flat_map(json_line).collect();
            salvaged.put(place.file(place.events_file(file[0].seq)), &lines)?;
        }
        salvaged.head.tree = base.repo.edit_tree(base.tree, &std::mem::take(&mut salvaged.edits))?;
        salvaged.events = events;
        Ok(Some(salvaged))
    }

    /// Frees the story and the worktree of a delegation that cannot be read at all.
    pub fn release(base: Ledger<'r>, lock: &WriteLock, place: &Place, reason: &str, at: Timestamp) -> Result<()> {
        let tree = base.repo.edit_tree(base.tree, &[(place.lease().into(), None)])?;
        let new = commit(base.repo, tree, base.tip.as_slice(), &describe::release_message(place, reason), at)?;
        move_refs(base.repo, lock, &[vec![RefUpdate { name: LEDGER_REF.into(), old: base.tip, new: Some(new) }]])
    }

    fn new(base: Ledger<'r>, events: Vec<Event>, state: Delegation) -> Self {
        Self {
            base,
            head: base,
            events,
            state,
            pins: Pins::default(),
            edits: Vec::new(),
            warnings: Vec::new(),
            must_sign: false,
        }
    }

    pub fn state(&self) -> &Delegation {
        &self.state
    }

    pub fn add(&mut self, draft: &Draft, at: Timestamp) -> Result<()> {
        self.pins.extend(draft.pins.clone());
        self.must_sign |= draft.must_sign;
        let is_new = |warning: &&String| !self.events.iter().any(|event| event.warnings.contains(warning));
        self.warnings = draft.warnings.iter().filter(is_new).cloned().collect();
        for (fact, files) in draft.facts.iter().zip(&draft.files) {
            self.append(fact.clone(), files, at)?;
        }
        Ok(())
    }

    fn put(&mut self, path: String, bytes: &[u8]) -> Result<()> {
        let limit = layout::size_limit(&path);
        if bytes.len() as u64 > limit {
            let detail = format!("nothing was recorded, because {path} would pass the limit of {} MiB", limit >> 20);
            return Err(Error::usage(detail)
                .hint("If generated files are the cause, remove or ignore them. Otherwise split the work."));
        }
        self.edits.push((path.into(), Some(Entry::file(self.base.repo.write_blob(bytes)?))));
        Ok(())
    }

    fn append_line(&mut self, place: &Place, name: &str, line: Vec<u8>) -> Result<()> {
        let before = self.head.file(place, name)?.unwrap_or_default();
        self.put(place.file(name), &[before, line].concat())
    }

    fn append(&mut self, fact: Fact, files: &Files, at: Timestamp) -> Result<()> {
        let warnings = std::mem::take(&mut self.warnings);
        let event = Event { warnings, ..Event::new(self.events.len() as u64 + 1, at, fact) };
        if event.seq > 1
            && let Err(why) = self.state.apply_checked(&event)
        {
            return Err(Error::new(Token::LedgerCorrupt, format!("nothing was recorded, because {why}")));
        }
        let place = Place::of(&self.state);
        self.append_line(&place, &place.events_file(event.seq), json_line(&event))?;
        self.append_line(&place, PROGRESS, describe::progress_line(&self.state, &event).into())?;

        self.put(place.file(STATE), &json_line(&self.state))?;
        for (artifact, bytes) in files {
            self.put(place.file(&artifact.path), bytes)?;
        }
        self.update_lease_and_indexes(&place, &event.fact, files)?;

        self.head.tree = self.base.repo.edit_tree(self.head.tree, &std::mem::take(&mut self.edits))?;
        let message = describe::commit_message(&self.state, &event);
        let (repo, tree, parents) = (self.base.repo, self.head.tree, self.head.tip.as_slice());
        self.head.tip = Some(if self.must_sign {
            repo.write_signed_commit(tree, parents, &message, at, policy::sign_timeout(repo)?)?
        } else {
            commit(repo, tree, parents, &message, at)?
        });
        let follow_up = self.state.protocol.follow_up(&self.state, &event.fact);
        self.events.push(event);
        if let Some(fact) = follow_up {
            self.append(fact, &Files::new(), at)?;
        }
        Ok(())
    }

    fn update_lease_and_indexes(&mut self, place: &Place, fact: &Fact, files: &Files) -> Result<()> {
        if let Fact::Prepared(start) = fact {
            self.edits.push((Key::Worktree(&start.binding.worktree_id).folder().into(), None));
            self.put(FORMAT_FILE.into(), format!("{FORMAT}\n").as_bytes())?;
            self.put(place.lease(), &layout::lease(&self.state))?;
        }
        if self.state.ending.is_some() {
            self.edits.push((place.lease().into(), None));
        }
        let read = |wanted: &Artifact| {
            Ok(files.iter().find(|(file, _)| file == wanted).map(|(_, bytes)| bytes.clone()).unwrap_or_default())
        };
        let mut entries = index::entries(&self.state, fact, read)?;
        entries.extend(index::optional_entries(&self.state, fact));
        if !entries.is_empty() {
            let pointer = Entry::file(self.base.repo.write_blob(&index::pointer(place))?);
            self.edits.extend(entries.into_iter().map(|path| (path.into(), Some(pointer))));
        }
        Ok(())
    }

    /// The last commit, for a caller that publishes it before any ref moves.
    pub fn tip(&self) -> Option<Oid> {
        self.head.tip
    }

    /// Leaves the moves of `commit` to whoever gets the lock next. None if notes must be restored first.
    pub fn enqueue(&self, queue: Queue<'_>, at: Timestamp) -> Result<Option<Waiting>> {
        let (repo, before, Some(ledger)) = (self.base.repo, queue.tips, self.head.tip) else { return Ok(None) };
        if ledger == before.ledger || queue.is_empty && notes::restoring(self.base, Some(&self.state.id), at)?.is_some()
        {
            return Ok(None);
        }
        let lines = notes::recent_lines(&self.state, &self.events);
        let notes = notes::update_from(repo, Some(before.notes), &lines, &notes::Lines::new(), at)?;
        let after = Tips { ledger, notes: notes.as_ref().and_then(|update| update.new).unwrap_or(before.notes) };
        let groups = self.moves(notes)?.into();
        queue.push(&Write { before, after, groups, objects: repo.unsynced() }).map(Some)
    }

    fn moves(&self, notes: Option<RefUpdate>) -> Result<[Vec<RefUpdate>; 3]> {
        let (old, new) = (self.base.tip, self.head.tip);
        let ledger = (old != new).then(|| RefUpdate { name: LEDGER_REF.into(), old, new });
        Ok([self.pins.updates(self.base.repo, &self.state.id)?, Vec::from_iter(ledger), Vec::from_iter(notes)])
    }

    /// Moves the pins, then the ledger, then the notes. Whichever a crash cuts off, what is there is
    /// valid, and the next write restores the notes. The second value warns if it has to.
    pub fn commit(self, lock: &WriteLock, at: Timestamp) -> Result<(Delegation, Option<String>)> {
        let repo = self.base.repo;
        let note_warning = |cause: Error| {
            Some(format!("The event is recorded, but its note is not ({cause}). The next write mends that."))
        };
        let mut warning = notes::restore(self.base, lock, Some(&self.state.id), at).err().and_then(note_warning);
        let notes = notes::update(repo, &notes::recent_lines(&self.state, &self.events), &notes::Lines::new(), at)
            .unwrap_or_else(|cause| {
                warning = note_warning(cause);
                None
            });
        match move_refs(repo, lock, &self.moves(notes)?) {
            Err(cause) if repo.tip(LEDGER_REF)? == self.head.tip => warning = note_warning(cause),
            outcome => outcome?,
        }
        Ok((self.state, warning))
    }
}
