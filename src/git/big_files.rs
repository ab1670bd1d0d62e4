//! Storing a file without holding it in memory.

use std::{
    fs::File,
    io::{self, Read, Seek},
    sync::atomic::AtomicBool,
};

use gix::objs::{Kind, Write as _};

use super::{GixContext, Repo, objects::from_gix};
use crate::base::{Oid, Result};

/// A longer file is streamed, and a diff shows it as binary. It is our `core.bigFileThreshold`.
pub(super) const BIG_FILE_BYTES: u64 = 16 << 20;

impl Repo {
    /// A dry run keeps only the blob's size.
    pub(super) fn write_blob_from(&self, file: &File) -> Result<Oid> {
        let doing = "store a large file";
        let size = file.metadata().trying(doing)?.len();
        let (mut content, mut progress) = (exactly(file, size).trying(doing)?, gix::progress::Discard);
        let (hash, never) = (self.gix.object_hash(), AtomicBool::new(false));
        let id = gix::objs::compute_stream_hash(hash, Kind::Blob, &mut content, size, &mut progress, &never);
        let mut id = from_gix(id.trying(doing)?);
        if self.dry {
            self.unstored_sizes.borrow_mut().insert(id, size);
            return Ok(id);
        }
        if !self.has(id) {
            // The repository's own `write_stream` would read it all first.
            let written = self.gix.objects.write_stream(Kind::Blob, size, &mut exactly(file, size).trying(doing)?);
            id = from_gix(written.trying(doing)?);
        }
        self.unsynced.borrow_mut().push(id);
        Ok(id)
    }
}

/// An object's size is written before its content. So a file that shrinks meanwhile is padded, and shows as changed.
fn exactly(mut file: &File, size: u64) -> io::Result<impl Read> {
    file.rewind()?;
    Ok(file.chain(io::repeat(0)).take(size))
}
