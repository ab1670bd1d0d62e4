//! Reading refs without racing `git pack-refs`, and moving them without losing an update.

use std::{collections::BTreeMap, fmt::Write as _, time::Duration};

use gix::refs::{Reference, Target};

use super::{GixContext, Repo, WriteLock, maintenance, objects::from_gix, reftable};
use crate::base::{Error, IoContext, Oid, Result, Token};

/// Moves one of our own refs, provided that it is still at `old`.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct RefUpdate {
    pub name: String,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

impl Repo {
    /// `pack-refs` writes the packed file before it deletes the loose one. So the loose ref is read
    /// first and the packed file opened afresh afterwards, and a live ref never reads as absent.
    fn target(&self, name: &str) -> Result<Option<Target>> {
        let doing = format!("read {name}");
        let exact = |found: &Reference| found.name.as_bstr() == name;
        let loose = self.gix.refs.try_find_loose(name).trying(&doing)?.map(Reference::from);
        if let Some(found) = loose.filter(exact) {
            return Ok(Some(found.target));
        }
        let packed = self.gix.refs.open_packed_buffer().trying(&doing)?;
        Ok(self.gix.refs.try_find_packed(name, packed.as_ref()).trying(&doing)?.filter(exact).map(|found| found.target))
    }

    /// The ref that `name` points at, if it is symbolic.
    pub fn symbolic_ref(&self, name: &str) -> Result<Option<String>> {
        if self.has_reftable {
            return reftable::symbolic_ref(self, name);
        }
        Ok(self.target(name)?.and_then(|target| target.try_name().map(|name| name.as_bstr().to_string())))
    }

    /// Where the ref with this full name leads.
    pub fn tip(&self, name: &str) -> Result<Option<Oid>> {
        const MAX_DEPTH: usize = 5;
        if self.has_reftable {
            return reftable::tip(self, name);
        }
        let mut name = name.to_owned();
        for _ in 0..MAX_DEPTH {
            match self.target(&name)? {
                Some(Target::Object(id)) => return Ok(Some(from_gix(id))),
                Some(Target::Symbolic(next)) => name = next.as_bstr().to_string(),
                None => break,
            }
        }
        Ok(None)
    }

    pub fn head(&self) -> Result<Oid> {
        self.tip("HEAD")?.ok_or_else(|| {
            Error::new(Token::NoCommit, "HEAD has no commit yet").hint(
                "Make a first commit (`git commit --allow-empty -m start` will do), or check out a branch that has \
                 one.",
            )
        })
    }

    /// The refs that begin with `prefix`, symbolic ones left out.
    pub fn refs_under(&self, prefix: &str) -> Result<BTreeMap<String, Oid>> {
        if self.has_reftable {
            return reftable::refs_under(self, prefix);
        }
        let all = self.gix.references().trying("list refs")?;
        let mut refs = BTreeMap::new();
        for found in all.prefixed(prefix).trying("list refs")?.flatten() {
            if let Some(id) = found.try_id() {
                refs.insert(found.name().as_bstr().to_string(), from_gix(id.detach()));
            }
        }
        Ok(refs)
    }

    /// Where a branch is here, and then on each remote. `name` is a full ref name from any clone.
    pub fn branch_tips(&self, name: &str) -> impl Iterator<Item = Oid> {
        let short = short_name(name).unwrap_or(name);
        let local = self.tip(&format!("refs/heads/{short}")).ok().flatten();
        // They are listed only if the caller reads on.
        let tracking = std::iter::once_with(|| self.refs_under("refs/remotes/").unwrap_or_default()).flatten();
        local.into_iter().chain(tracking.filter(move |(name, _)| short_name(name) == Some(short)).map(|(_, tip)| tip))
    }

    /// Syncs the new objects, then applies each group of updates in turn.
    ///
    /// Git does the writing, because gix's compare-and-swap loses updates while `git pack-refs`
    /// runs. A kill can tear even one transaction, so each group must be valid without the later ones.
    pub fn update_refs(&self, lock: &WriteLock, groups: &[Vec<RefUpdate>]) -> Result<()> {
        let mut script = String::new();
        for group in groups.iter().filter(|group| !group.is_empty()) {
            script.push_str("start\n");
            for RefUpdate { name, old, new } in group {
                self.clear_stale_lock(name)?;
                let null = from_gix(self.gix.object_hash().null());
                let _ = writeln!(script, "update {name} {} {}", new.unwrap_or(null), old.unwrap_or(null));
            }
            script.push_str("commit\n");
        }
        if script.is_empty() {
            return Ok(());
        }
        let may_need_maintenance = self.unsynced.borrow().iter().any(maintenance::is_sampled);
        // Git waits only a tenth of a second for a ref that `pack-refs` has locked.
        let git = self.git_with(&["core.filesRefLockTimeout=5000".into()], "update-ref");
        lock.shared_with_child(|| git.arg("--stdin").input(script).run_after(|| self.sync_objects()))
            .map_err(|cause| reftable::explain_lock(self, cause))?;
        if may_need_maintenance {
            self.start_maintenance();
        }
        Ok(())
    }

    /// A killed writer can leave `<ref>.lock`. The caller's lock keeps our other writers out, and git's own
    /// commands hold a ref's lock for an instant, so one that stays put is stale.
    pub(super) fn clear_stale_lock(&self, name: &str) -> Result<()> {
        const PAUSE: Duration = Duration::from_millis(10);
        const PAUSES: u32 = 150;
        if !(name.starts_with("refs/delta/") || name == "refs/notes/delta") {
            return Err(Error::new(Token::GitFailed, format!("{name} is not one of our refs")));
        }
        let path = self.common_dir().join(format!("{name}.lock"));
        for _ in 0..PAUSES {
            if !path.exists() {
                return Ok(());
            }
            std::thread::sleep(PAUSE);
        }
        std::fs::remove_file(&path).cannot("remove the stale lock", &path)
    }
}

fn short_name(name: &str) -> Option<&str> {
    name.strip_prefix("refs/heads/").or_else(|| Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}
