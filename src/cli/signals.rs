//! Which signals this process may handle.

use std::ffi::c_int;

/// Those of `signals` that are not ignored. `nohup`, and a shell that starts a job in the
/// background, ignore a signal so that the process outlives it, and a handler would undo that.
pub fn heeded(signals: &[c_int]) -> impl Iterator<Item = c_int> {
    signals.iter().copied().filter(|&signal| !is_ignored(signal))
}

#[expect(unsafe_code, reason = "reading a signal's disposition has no safe interface")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
