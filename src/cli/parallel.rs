//! Work on several threads whose results come in the order of its items.

use std::sync::mpsc::sync_channel;
use std::sync::{Condvar, Mutex, PoisonError};

/// Scoring takes up to hundreds of bytes for each byte of input, so threads share this much input at a time.
const SHARED_BYTES: usize = 8 << 20;

/// Keeps the memory of many threads near that of one.
#[derive(Default)]
pub struct Room {
    taken: Mutex<usize>,
    freed: Condvar,
}

impl Room {
    /// Runs `work` on an input of this size once there is room for it, or no other. After a large
    /// one, `state` is made anew, which gives its memory back.
    pub fn with<S, R>(
        &self,
        bytes: usize,
        state: &mut S,
        fresh: impl Fn() -> S,
        work: impl FnOnce(&mut S) -> R,
    ) -> R {
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        *self
            .freed
            .wait_while(taken, |taken| *taken > 0 && *taken + bytes > SHARED_BYTES)
            .unwrap_or_else(PoisonError::into_inner) += bytes;
        let result = work(state);
        if bytes > SHARED_BYTES / 64 {
            *state = fresh();
        }
        *self.taken.lock().unwrap_or_else(PoisonError::into_inner) -= bytes;
        self.freed.notify_all();
        result
    }
}

/// Gives `take` the result of `work` on each item, until it fails. Each thread has a `state` of its
/// own, and few results wait at a time.
pub fn in_order<T, S, R: Send, E>(
    items: impl Iterator<Item = T> + Send,
    jobs: usize,
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> R + Sync,
    take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let (items, (queue, results)) = (Mutex::new(items), sync_channel(8 * jobs));
    std::thread::scope(|scope| {
        for queue in std::iter::repeat_n(queue, jobs) {
            let (items, state, work) = (&items, &state, &work);
            scope.spawn(move || {
                // An item takes its place in the queue under the same lock that hands it out.
                let next = || {
                    let (mut items, (sender, receiver)) = (items.lock().ok()?, sync_channel(1));
                    let item = items.next()?;
                    queue.send(receiver).ok().map(|()| (item, sender))
                };
                let mut state = state();
                while let Some((item, sender)) = next() {
                    let _ = sender.send(work(&mut state, item));
                }
            });
        }
        results.into_iter().map_while(|result| result.recv().ok()).try_for_each(take)
    })
}
