//! Puts off Ctrl-C and the like until a write is whole.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::Failure;

pub struct Pause {
    idle: Arc<AtomicBool>,
    /// The signal that is waiting, or 0.
    waiting: Arc<AtomicUsize>,
}

impl Pause {
    pub fn new() -> Result<Pause, Failure> {
        let pause = Pause { idle: Arc::new(AtomicBool::new(true)), waiting: Arc::default() };
        for signal in crate::signals::heeded(&[SIGINT, SIGTERM]) {
            flag::register_usize(signal, pause.waiting.clone(), signal as usize)
                .and_then(|_| flag::register_conditional_default(signal, pause.idle.clone()))
                .map_err(Failure::io("handle signals"))?;
        }
        Ok(pause)
    }

    /// Outside `work`, a signal ends the process at once.
    pub fn during<T>(&self, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.idle.store(false, SeqCst);
        let result = work();
        self.idle.store(true, SeqCst);
        match self.waiting.load(SeqCst) {
            0 => result,
            signal => low_level::emulate_default_handler(signal as i32)
                .map_or(Err(Failure::Interrupted), |()| result),
        }
    }
}
