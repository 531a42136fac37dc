//! Child processes that are bounded in time and output, and of which nothing outlives the command.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::watchdog::{Watchdog, those_with};
use crate::Failure;

/// While one exists, Ctrl-C and the like make each run end at once. Dropping it ends what has left its process group.
pub struct Supervisor {
    interrupted: Arc<AtomicBool>,
    watchdog: Watchdog,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// How many bytes of standard output and error are kept.
    pub output: usize,
    pub keeps_stdout: bool,
}

pub struct Ended {
    /// None if the time ran out.
    pub status: Option<ExitStatus>,
    pub output: Vec<u8>,
    pub stdout: Option<Vec<u8>>,
}

/// How much of standard output is compared: half from its start, half from its end.
const MOST_COMPARED: usize = 64 << 20;
/// How long a run can take to notice an interruption.
const TICK: Duration = Duration::from_millis(20);
/// Stands where output is left out.
const GAP: &[u8] = b"\n[...]\n";
const MOST_IN_PIPE: usize = 1 << 20;

impl Supervisor {
    pub fn new() -> Result<Supervisor, Failure> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in crate::signals::heeded(&[SIGINT, SIGTERM, SIGHUP, SIGQUIT]) {
            signal_hook::flag::register(signal, interrupted.clone())
                .map_err(Failure::io("handle signals"))?;
        }
        // Orphans come to this process, so that it can find them.
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(Some(process::getpid()));
        // A thousand crashes should not be a thousand core files.
        let limit = process::getrlimit(process::Resource::Core);
        let _ = process::setrlimit(
            process::Resource::Core,
            process::Rlimit { current: Some(0), ..limit },
        );
        let watchdog = Watchdog::start().map_err(Failure::io("start a watchdog"))?;
        Ok(Supervisor { interrupted, watchdog })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// None if interrupted.
    pub fn run(&self, mut command: Command, limits: Limits) -> io::Result<Option<Ended>> {
        if self.is_interrupted() {
            return Ok(None);
        }
        let (reader, writer) = io::pipe()?;
        // One pipe for both keeps their order exact, so there is a second only where it is needed.
        let (apart, stdout) = if limits.keeps_stdout {
            io::pipe().map(|pipe| (Some(pipe.0), pipe.1))?
        } else {
            (None, writer.try_clone()?)
        };
        self.watchdog.mark(&mut command);
        let mut child = command.process_group(0).stdout(stdout).stderr(writer).spawn()?;
        drop(command);
        let (pid, deadline) = (Pid::from_child(&child), Instant::now() + limits.time);
        self.watchdog.watch(pid);
        let mut output = Pipes {
            readers: [apart, Some(reader)],
            all: Output::new(limits.output),
            stdout: Output::new(MOST_COMPARED),
        };
        let mut pause = Duration::from_micros(20);
        // The child is not reaped before its group is ended, or its id could be another's by then.
        let exited = loop {
            let state = process::waitid(
                WaitId::Pid(pid),
                WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT,
            );
            let left = deadline.saturating_duration_since(Instant::now());
            if !matches!(state, Ok(None)) || left.is_zero() || self.is_interrupted() {
                break !matches!(state, Ok(None));
            } else if output.readers.iter().any(Option::is_some) {
                output.read(left.min(TICK));
            } else {
                std::thread::sleep(pause.min(left));
                pause = TICK.min(2 * pause);
            }
        };
        let _ = process::kill_process_group(pid, Signal::KILL);
        let _ = child.kill();
        self.watchdog.release(pid);
        let status = child.wait()?;
        while process::waitpgid(pid, WaitOptions::empty()).is_ok() {}
        // An orphan may write on for ever, but what the program itself has left fits in the pipe.
        let end = output.all.total + 2 * MOST_IN_PIPE;
        while output.all.total < end && output.read(Duration::ZERO) {}
        let stdout = limits.keeps_stdout.then(|| output.stdout.kept());
        let ended = Ended { status: exited.then_some(status), output: output.all.kept(), stdout };
        Ok((!self.is_interrupted()).then_some(ended))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // Ending one orphan can hand over its own children.
        loop {
            let orphans = children();
            if orphans
                .iter()
                .filter(|&&pid| {
                    process::kill_process(pid, Signal::KILL).is_ok()
                        && process::waitpid(Some(pid), WaitOptions::empty()).is_ok()
                })
                .count()
                == 0
            {
                return;
            }
        }
    }
}

fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    those_with("stat", |stat| {
        let stat = String::from_utf8_lossy(stat);
        stat.rsplit_once(") ").and_then(|parts| parts.1.split(' ').nth(1)) == Some(&own)
    })
}

/// A program's pipes, which are read to their ends, so that it never waits.
struct Pipes {
    /// That of standard output, if it has its own, and that of the rest. None once it is closed.
    readers: [Option<io::PipeReader>; 2],
    all: Output,
    stdout: Output,
}

/// The start of some output, which has a compiler's first error, and its end, which has a sanitizer's report.
struct Output {
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
    most: usize,
}

impl Output {
    fn new(most: usize) -> Output {
        Output { start: Vec::new(), end: VecDeque::new(), total: 0, most }
    }

    fn add(&mut self, bytes: &[u8]) {
        let (start, end) =
            bytes.split_at(bytes.len().min(self.most.div_ceil(2) - self.start.len()));
        self.start.extend(start);
        self.end.extend(end);
        self.end.drain(..self.end.len().saturating_sub(self.most / 2));
        self.total += bytes.len();
    }

    fn kept(mut self) -> Vec<u8> {
        if self.total > self.most {
            self.start.truncate(self.start.len().saturating_sub(GAP.len()));
            self.start.extend(GAP);
        }
        self.start.extend(self.end);
        self.start
    }
}

impl Pipes {
    /// Says whether anything happened within the time.
    fn read(&mut self, time: Duration) -> bool {
        let open = (0..2)
            .filter_map(|at| Some((at, PollFd::new(self.readers[at].as_ref()?, PollFlags::IN))));
        let (places, mut polled): (Vec<usize>, Vec<PollFd<'_>>) = open.unzip();
        let _ = poll(&mut polled, Some(&Timespec::try_from(time).unwrap_or_default()));
        let Some(at) =
            polled.iter().position(|pipe| !pipe.revents().is_empty()).map(|at| places[at])
        else {
            return false;
        };
        let mut buffer = [0; 1 << 16];
        match self.readers[at].as_mut().map(|reader| reader.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => {
                self.all.add(&buffer[..count]);
                if at == 0 {
                    self.stdout.add(&buffer[..count]);
                }
            }
            Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => self.readers[at] = None,
        }
        true
    }
}
