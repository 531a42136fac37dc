//! Shares memory out between the threads that score.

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
