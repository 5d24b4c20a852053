//! Shares work between the caller's thread and an engine's others.

use std::sync::{Mutex, PoisonError};

/// Less than this many pairs or faces are done before another thread has woken.
const MIN_SHARED_ITEMS: usize = 2000;

#[derive(Clone, Copy)]
pub struct Crew<'a>(pub Option<&'a rayon::ThreadPool>);

impl Crew<'_> {
    /// The `jobs` hold about so many `items` in all.
    pub fn share<T>(self, items: usize, jobs: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let Some(pool) = self.0.filter(|_| items >= MIN_SHARED_ITEMS) else {
            return jobs.for_each(work);
        };
        let jobs = Mutex::new(jobs);
        let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| std::iter::from_fn(next).for_each(&work));
            std::iter::from_fn(next).for_each(&work);
        });
    }
}
