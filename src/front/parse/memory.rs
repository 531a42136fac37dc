//! Lets only one search at a time take much memory, however many threads parse.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A search waits for its turn before it grows past this many bytes.
pub const SHARE: usize = 128 << 20;

static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// The right to take all the memory that the limits allow.
pub struct Turn(#[expect(dead_code, reason = "it is only held")] MutexGuard<'static, ()>);

impl Turn {
    /// Waits for it. None if a search around this one, of the input that encodes its own, has it.
    pub fn take() -> Option<Turn> {
        (!HAS_TURN.replace(true)).then(|| Turn(TURN.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}
