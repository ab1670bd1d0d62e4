//! The one line diff. Stored fingerprints rest on its exact edits.

use std::time::Instant;

use similar::{
    DiffOp,
    algorithms::{Capture, Compact, Replace, myers},
};

/// What stays and what changes, in order. After the `deadline` it is still right, only coarser.
pub fn edits(old: &[&[u8]], new: &[&[u8]], deadline: Option<Instant>) -> Vec<DiffOp> {
    // `similar::capture_diff` would have all its other algorithms compiled in too.
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}

/// The removed and added lines, with `context` lines around them, hunk by hunk.
pub fn hunks([old, new]: [&[u8]; 2], context: usize, deadline: Option<Instant>) -> Vec<Vec<similar::Change<&[u8]>>> {
    let (old, new) = (lines(old), lines(new));
    let groups = similar::group_diff_ops(edits(&old, &new, deadline), context);
    groups.iter().map(|group| group.iter().flat_map(|edit| edit.iter_changes(&old, &new)).collect()).collect()
}

/// Each with its newline.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}
