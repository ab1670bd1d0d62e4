//! A partial clone fetches an object when git first needs it. gix does not, so git is made to need it.

use gix::objs::{Data, Find};

use super::{Repo, objects::from_gix};
use crate::base::{Change, Entry, Error, Oid, Result, Token, text};

/// The object database, for the parts of gix that look objects up by themselves.
pub(super) struct FetchingObjects<'r>(pub &'r Repo);

impl Find for FetchingObjects<'_> {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::error::Result<Option<Data<'a>>> {
        let Self(repo) = self;
        if repo.is_partial && !repo.has(from_gix(id)) {
            // If the fetch fails, gix reports the object as missing.
            let _ = repo.fetch_object(from_gix(id));
        }
        repo.gix.objects.try_find(id, buffer)
    }
}

impl Repo {
    pub(super) fn has_promisor(&self) -> bool {
        let is_promisor =
            |remote: &gix::bstr::BStr| self.bool_setting(&format!("remote.{remote}.promisor")) == Some(true);
        self.setting("extensions.partialClone").is_some()
            || self.gix.remote_names().iter().any(|name| is_promisor(name.as_ref()))
    }

    pub(super) fn fetch_object(&self, id: Oid) -> Result<()> {
        self.git("cat-file").args(["-e", &id.to_string()]).run().map(drop).map_err(|cause| {
            let cause = text::one_line(&cause.detail, 300);
            Error::new(Token::HistoryIncomplete, format!("this partial clone cannot fetch object {id}: {cause}"))
                .hint("Check that the remote can be reached and has the object, then repeat the command.")
        })
    }

    /// Like `changes`, for a caller that will read the files. Git fetches all that a diff lacks in one request.
    pub fn changes_with_content(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        let changes = self.changes(old, new)?;
        let mut blobs = changes.iter().flat_map(|change| [change.old, change.new]).flatten().filter(Entry::is_blob);
        if self.is_partial && blobs.any(|blob| !self.has(blob.id)) {
            // A failure shows, with its cause, when the first of them is read.
            let _ = self.diff(old, new, super::DiffStyle::Stat);
        }
        Ok(changes)
    }
}
