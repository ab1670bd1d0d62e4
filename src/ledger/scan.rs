//! Reading every delegation, for the commands that report on all of them.

use std::num::NonZero;

use super::{Ledger, Place, read::corrupt};
use crate::{
    base::{Artifact, Result},
    kernel::{BadEvent, Event, Fact},
};

impl Ledger<'_> {
    /// Gives each delegation's events to `visit`, on several threads, each of which gathers into a `T` of its own.
    /// Also returns why any could not be read, or did not replay in `visit`.
    pub fn scan_all<T: Default + Send>(
        &self,
        visit: impl Fn(&mut T, Vec<Event>) -> Result<(), BadEvent> + Sync,
    ) -> Result<(Vec<T>, Vec<String>)> {
        let gathered = self.in_parallel(&self.all()?, |ledger, batch| {
            let mut gathered = T::default();
            let mut read = |place| visit(&mut gathered, ledger.own_events(place)?).map_err(|why| place.unreadable(why));
            let failures: Vec<_> = batch.iter().filter_map(|place| Some(read(place).err()?.to_string())).collect();
            (gathered, failures)
        })?;
        let (gathered, failures): (Vec<_>, Vec<_>) = gathered.into_iter().unzip();
        Ok((gathered, failures.concat()))
    }

    /// Splits `items` among threads, each with this ledger in a repository of its own.
    fn in_parallel<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(Ledger<'_>, &[I]) -> T + Sync,
    ) -> Result<Vec<T>> {
        /// Opening the repository again costs about as much as reading this many delegations.
        const MIN_BATCH: usize = 16;
        /// Each has caches of its own.
        const MAX_THREADS: usize = 4;
        let (tip, tree, work) = (self.tip, self.tree, &work);
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        let mut batches = items.chunks(items.len().div_ceil(threads).max(MIN_BATCH));
        let own = batches.next();
        let others = batches.map(|batch| Ok((self.repo.reopen()?, batch))).collect::<Result<Vec<_>>>()?;
        Ok(std::thread::scope(|scope| {
            let start = |(repo, batch)| scope.spawn(move || work(Ledger { repo: &repo, tip, tree }, batch));
            let workers: Vec<_> = others.into_iter().map(start).collect();
            own.map(|batch| work(*self, batch)).into_iter().chain(workers.into_iter().map(crate::git::joined)).collect()
        }))
    }

    /// Zero for one that is not there.
    pub fn size(&self, place: &Place, artifact: &Artifact) -> u64 {
        let entry = self.repo.entry(self.tree, place.file(&artifact.path)).ok().flatten();
        entry.and_then(|entry| self.repo.size(entry.id).ok()).unwrap_or_default()
    }

    fn own_events(&self, place: &Place) -> Result<Vec<Event>> {
        let events = self.events(place)?;
        match events.first().map(|event| &event.fact) {
            Some(Fact::Prepared(start)) if start.delegation_id != place.id => {
                Err(corrupt(place, "its events belong to another delegation"))
            }
            _ => Ok(events),
        }
    }
}
