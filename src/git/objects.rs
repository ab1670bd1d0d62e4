//! Reading and writing blobs, trees and commits.

use std::collections::{BTreeMap, BTreeSet};

use gix::{
    bstr::BStr,
    objs::{Kind, Write as _, WriteTo, tree::EntryKind},
};

use super::{GixContext, Repo, partial::FetchingObjects};
use crate::{
    base::{Entry, Error, IoContext, Mode, Oid, RepoPath, Result, Timestamp, Token},
    os,
};

pub(super) fn from_gix(id: impl AsRef<gix::oid>) -> Oid {
    Oid::from_bytes(id.as_ref().as_bytes()).expect("gix knows only SHA-1 and SHA-256")
}

pub(super) fn to_gix(id: Oid) -> gix::ObjectId {
    gix::ObjectId::from_bytes_or_panic(id.as_bytes())
}

pub(super) fn entry(kind: EntryKind, id: impl AsRef<gix::oid>) -> Entry {
    let mode = match kind {
        EntryKind::Tree => Mode::Tree,
        EntryKind::Blob => Mode::File,
        EntryKind::BlobExecutable => Mode::Executable,
        EntryKind::Link => Mode::Symlink,
        EntryKind::Commit => Mode::Submodule,
    };
    Entry { mode, id: from_gix(id) }
}

pub(super) fn kind(mode: Mode) -> EntryKind {
    match mode {
        Mode::Tree => EntryKind::Tree,
        Mode::File => EntryKind::Blob,
        Mode::Executable => EntryKind::BlobExecutable,
        Mode::Symlink => EntryKind::Link,
        Mode::Submodule => EntryKind::Commit,
    }
}

/// A path, and what to put there. None removes it.
pub type TreeEdit = (Vec<u8>, Option<Entry>);

/// A commit, without its tree.
pub struct Header {
    pub parents: Vec<Oid>,
    /// When it was committed.
    pub seconds: i64,
    pub message: String,
    pub is_signed: bool,
    /// Its name and its address, as the commit declares them.
    pub author: [String; 2],
}

impl Repo {
    pub fn empty_tree(&self) -> Oid {
        from_gix(gix::ObjectId::empty_tree(self.gix.object_hash()))
    }

    fn is_our_hash(&self, id: Oid) -> bool {
        to_gix(id).kind() == self.gix.object_hash()
    }

    pub fn has(&self, id: Oid) -> bool {
        self.is_our_hash(id) && self.gix.has_object(to_gix(id))
    }

    pub(super) fn object(&self, id: Oid) -> Result<gix::Object<'_>> {
        if !self.is_our_hash(id) {
            return Err(absent(id));
        }
        self.find_or_fetch(id, || self.gix.try_find_object(to_gix(id)))
    }

    fn find_or_fetch<T, E: Into<anyhow::Error>>(&self, id: Oid, find: impl Fn() -> Result<Option<T>, E>) -> Result<T> {
        let mut found = find();
        // gix misses a loose object that `git gc` packs between its look and its read.
        if matches!(found, Ok(None)) {
            found = find();
        }
        if self.is_partial && matches!(found, Ok(None)) {
            self.fetch_object(id)?;
            found = find();
        }
        match found.transpose() {
            Some(Ok(object)) => Ok(object),
            Some(failed) => failed.trying(&format!("read object {id}")),
            None => Err(absent(id)),
        }
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.object(id)?.detach().data)
    }

    pub fn size(&self, id: Oid) -> Result<u64> {
        if let Some(size) = self.unstored_sizes.borrow().get(&id) {
            return Ok(*size);
        }
        Ok(self.find_or_fetch(id, || self.gix.try_find_header(to_gix(id)))?.size())
    }

    pub(super) fn tree(&self, id: Oid) -> Result<gix::Tree<'_>> {
        self.object(id)?.try_into_tree().trying("read a tree")
    }

    pub fn tree_of(&self, commit: Oid) -> Result<Oid> {
        let commit = self.object(commit)?.try_into_commit().trying("read a commit")?;
        Ok(from_gix(commit.tree_id().trying("read a commit")?.detach()))
    }

    pub fn header(&self, commit: Oid) -> Result<Header> {
        let commit = self.object(commit)?.try_into_commit().trying("read a commit")?;
        let mut header_lines = commit.data.split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
        Ok(Header {
            parents: commit.parent_ids().map(|id| from_gix(id.detach())).collect(),
            is_signed: header_lines.any(|line| line.starts_with(b"gpgsig")),
            author: commit.author().map(|who| [who.name, who.email].map(ToString::to_string)).unwrap_or_default(),
            seconds: commit.time().map_or(0, |time| time.seconds),
            message: commit.message_raw_sloppy().to_string(),
        })
    }

    /// The commit that `id` is, or that a tag leads to.
    pub fn peel_to_commit(&self, id: Oid) -> Result<Option<Oid>> {
        let object = self.object(id)?.peel_tags_to_end().trying("follow a tag")?;
        Ok((object.kind == Kind::Commit).then(|| from_gix(object.id)))
    }

    /// What `tree` has at `path`, at any depth.
    pub fn entry(&self, tree: Oid, path: impl AsRef<[u8]>) -> Result<Option<Entry>> {
        let mut found = Entry::tree(tree);
        for name in path.as_ref().split(|byte| *byte == b'/') {
            if found.mode != Mode::Tree {
                return Ok(None);
            }
            let tree = self.tree(found.id)?;
            let wanted = tree.iter().find(|item| item.as_ref().map_or(true, |item| item.filename() == name));
            match wanted.transpose().trying("read a tree")? {
                Some(item) => found = entry(item.mode().kind(), item.oid()),
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// The content of the file at `path`, if there is one.
    pub fn read(&self, tree: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        self.entry(tree, path)?.filter(Entry::is_blob).map(|entry| self.blob(entry.id)).transpose()
    }

    pub fn children(&self, tree: Oid) -> Result<Vec<(String, Entry)>> {
        let mut children = Vec::new();
        for item in self.tree(tree)?.iter() {
            let item = item.trying("read a tree")?;
            children.push((item.filename().to_string(), entry(item.mode().kind(), item.oid())));
        }
        Ok(children)
    }

    /// The names that differ between two trees, with what each has there. A side that is no tree has nothing.
    pub fn differing(&self, sides: [Option<Entry>; 2]) -> Result<BTreeMap<RepoPath, [Option<Entry>; 2]>> {
        let mut names = BTreeMap::<_, [_; 2]>::new();
        if sides[0] == sides[1] {
            return Ok(names);
        }
        for (side, folder) in sides.iter().enumerate() {
            let Some(Entry { mode: Mode::Tree, id }) = folder else { continue };
            for item in self.tree(*id)?.iter() {
                let item = item.trying("read a tree")?;
                names.entry(RepoPath::new(item.filename().to_vec())).or_default()[side] =
                    Some(entry(item.mode().kind(), item.oid()));
            }
        }
        names.retain(|_, [one, other]| one != other);
        Ok(names)
    }

    /// What the folder at `path` holds; nothing if there is no such folder.
    pub fn list(&self, tree: Oid, path: &str) -> Result<Vec<(String, Entry)>> {
        match self.entry(tree, path)? {
            Some(Entry { mode: Mode::Tree, id }) => self.children(id),
            _ => Ok(Vec::new()),
        }
    }

    pub fn hash_blob(&self, bytes: &[u8]) -> Result<Oid> {
        gix::objs::compute_hash(self.gix.object_hash(), Kind::Blob, bytes).map(from_gix).trying("hash a file")
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.write(Kind::Blob, bytes)
    }

    pub(super) fn write_object(&self, object: &dyn WriteTo) -> Result<Oid> {
        let mut bytes = Vec::new();
        object.write_to(&mut bytes).trying("encode an object")?;
        self.write(object.kind(), &bytes)
    }

    fn write(&self, kind: Kind, bytes: &[u8]) -> Result<Oid> {
        // `git gc` removes each fan-out folder that it finds empty, even one that gix has just made.
        const RETRIES: usize = 3;
        let mut written = self.gix.write_buf(kind, bytes);
        for _ in 0..RETRIES {
            written = written.or_else(|_| self.gix.write_buf(kind, bytes));
        }
        let id = from_gix(written.trying("write to the object database")?);
        self.unsynced.borrow_mut().push(id);
        Ok(id)
    }

    /// The objects that the next move of a ref will sync.
    pub fn unsynced(&self) -> Vec<Oid> {
        self.unsynced.borrow().clone()
    }

    /// For moving refs on behalf of another process.
    pub fn replace_unsynced(&self, objects: Vec<Oid>) -> Vec<Oid> {
        self.unsynced.replace(objects)
    }

    /// Takes over what was written through another worktree of this clone.
    pub fn adopt_new_objects(&self, other: &Self) {
        self.unsynced.borrow_mut().append(&mut other.unsynced.borrow_mut());
        self.unstored_sizes.borrow_mut().extend(other.unstored_sizes.take());
        for (kind, bytes) in other.gix.objects.reset_object_memory().iter().flat_map(|held| held.values()) {
            // It goes from one memory to another, which cannot fail.
            let _ = self.write(*kind, bytes);
        }
    }

    pub fn edit_tree(&self, base: Oid, edits: &[TreeEdit]) -> Result<Oid> {
        fn components(path: &[u8]) -> impl Iterator<Item = &BStr> {
            path.split(|byte| *byte == b'/').map(BStr::new)
        }
        // Git pretends that the empty tree exists, but `git fsck` wants it stored.
        if edits.is_empty() && base != self.empty_tree() {
            return Ok(base);
        }
        let root = self.tree(base)?.decode().trying("read a tree")?.into();
        let objects = FetchingObjects(self);
        let mut editor = gix::objs::tree::Editor::new(root, &objects, self.gix.object_hash());
        // Removals go first, so that a file and a folder of one name can take each other's place.
        for (path, _) in edits.iter().filter(|(_, entry)| entry.is_none()) {
            editor.remove(components(path)).trying("edit a tree")?;
        }
        for (path, entry) in edits {
            if let Some(entry) = entry {
                editor.upsert(components(path), kind(entry.mode), to_gix(entry.id)).trying("edit a tree")?;
            }
        }
        editor.write(|tree| self.write_object(tree).map(to_gix)).map(from_gix)
    }

    /// The user, or we where git knows none.
    pub(super) fn user(&self, at: Timestamp) -> gix::actor::Signature {
        let user = self.gix.committer().and_then(Result::ok).filter(|user| !user.name.is_empty());
        let clean =
            |text: &BStr| text.iter().copied().filter(|byte| !b"<>\n\0".contains(byte)).collect::<Vec<u8>>().into();
        gix::actor::Signature {
            name: user.map_or("git delta".into(), |user| clean(user.name)),
            email: user.map_or("git-delta@localhost".into(), |user| clean(user.email)),
            time: gix::date::Time::new(at.unix_seconds().cast_signed(), 0),
        }
    }

    pub fn write_commit(&self, tree: Oid, parents: &[Oid], message: &str, at: Timestamp) -> Result<Oid> {
        self.write_object(&gix::objs::Commit {
            tree: to_gix(tree),
            parents: parents.iter().copied().map(to_gix).collect(),
            author: self.user(at),
            committer: self.user(at),
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        })
    }

    /// Forces the objects written so far to disk, which gix never does, and makes sure that a
    /// concurrent `git gc --prune=now` has taken none of them.
    pub fn sync_objects(&self) -> Result<()> {
        let store = self.gix.objects.store_ref().path();
        let mut folders = BTreeSet::new();
        let mut paths = Vec::new();
        for id in self.unsynced.take().into_iter().collect::<BTreeSet<_>>() {
            let hex = id.to_string();
            let path = store.join(&hex[..2]).join(&hex[2..]);
            let problem = match path.metadata() {
                Ok(file) if file.len() > 0 => {
                    folders.insert(store.join(&hex[..2]));
                    paths.push(path);
                    continue;
                }
                // A power cut can leave that, and gix takes it for the object.
                Ok(_) => {
                    std::fs::remove_file(&path).cannot("remove the empty", &path)?;
                    "was there as an empty file"
                }
                Err(_) if self.has(id) => continue,
                Err(_) => "was pruned while it was being written",
            };
            return Err(Error::new(Token::LedgerBusy, format!("new object {id} {problem}"))
                .hint("Nothing was recorded. Repeat the command."));
        }
        if paths.is_empty() {
            return Ok(());
        }
        folders.insert(store.to_owned());
        // One that is gone by now was packed, and git syncs its packs.
        os::sync_to_disk(&paths, &Vec::from_iter(folders)).cannot("sync", store)
    }
}

fn absent(id: Oid) -> Error {
    Error::new(Token::HistoryIncomplete, format!("object {id} is not in this clone"))
        .hint("Fetch what is missing (`git fetch --unshallow` in a shallow clone), then repeat the command.")
}
