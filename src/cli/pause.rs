//! Puts off Ctrl-C and the like until a write is whole.

use std::sync::{Arc, Mutex};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use crate::Failure;

#[derive(Default)]
struct Locks {
    /// Held during a write.
    busy: Mutex<()>,
    /// Passed on the way to `busy`. A signal keeps it, so that no further write can start.
    gate: Mutex<()>,
}

pub struct Pause(Arc<Locks>);

impl Pause {
    /// From now on, a signal runs `last_act` before it ends the process.
    pub fn new(last_act: impl FnOnce() + Send + 'static) -> Result<Pause, Failure> {
        let mut signals = Signals::new(crate::signals::heeded(&[SIGINT, SIGTERM, SIGHUP]))
            .map_err(Failure::io("handle signals"))?;
        let locks = Arc::new(Locks::default());
        let pause = Pause(locks.clone());
        std::thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                let _held = (locks.gate.lock(), locks.busy.lock());
                last_act();
                let _ = low_level::emulate_default_handler(signal);
            }
        });
        Ok(pause)
    }

    /// Outside `work`, a signal ends the process at once.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        drop(self.0.gate.lock());
        let _held = self.0.busy.lock();
        work()
    }
}
