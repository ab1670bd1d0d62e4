//! The part of a brief that says that most of a pull request has been reviewed already.

use std::path::Path;

use super::{Subject, code};

/// `whole` is the file with the whole diff.
pub fn subject(whole: &Path, is_rewritten: bool) -> Subject {
    let what = if is_rewritten {
        "An earlier version of this change was approved, and it has since been rebased, merged or amended. Your diff runs \
         from that version, replayed on today's base, to today's. Lines such as `<<<<<<<` that it removes mark a \
         conflict: check that its resolution keeps what both sides meant."
    } else {
        "The earlier commits of this branch are covered already. Your diff has only those that came after."
    };
    let sections = format!(
        "## What is left to review\n\n{what} Judge that diff, and whether it breaks what was there. The rest is not \
         yours to review again; for context, the whole change is in {}.\n\n",
        code(whole.display())
    );
    Subject { sections, ..Subject::default() }
}
