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

use crate::Failure;

/// While one exists, Ctrl-C and the like make each run end at once. Dropping it ends what has left its process group.
pub struct Supervisor {
    interrupted: Arc<AtomicBool>,
}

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
        Ok(Supervisor { interrupted })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// The status, unless the time ran out, and what is kept of the output. None if interrupted.
    pub fn run(
        &self,
        mut command: Command,
        timeout: Duration,
        most: usize,
    ) -> io::Result<Option<(Option<ExitStatus>, Vec<u8>)>> {
        if self.is_interrupted() {
            return Ok(None);
        }
        let (reader, writer) = io::pipe()?;
        let mut child =
            command.process_group(0).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        drop(command);
        let (pid, deadline) = (Pid::from_child(&child), Instant::now() + timeout);
        let mut output = Output::new(reader, most);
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
            } else if output.reader.is_some() {
                output.read(left.min(TICK));
            } else {
                std::thread::sleep(pause.min(left));
                pause = TICK.min(2 * pause);
            }
        };
        let _ = process::kill_process_group(pid, Signal::KILL);
        let _ = child.kill();
        let status = child.wait()?;
        while process::waitpgid(pid, WaitOptions::empty()).is_ok() {}
        // An orphan may write on for ever, but what the program itself has left fits in the pipe.
        let end = output.total + MOST_IN_PIPE;
        while output.total < end && output.read(Duration::ZERO) {}
        Ok((!self.is_interrupted()).then_some((exited.then_some(status), output.kept())))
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

/// The children of this process, where there is a /proc to tell.
fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        (String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)? == own)
            .then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// A pipe that is read to its end, so that the writer never waits. Its start is kept, which has a
/// compiler's first error, and so is its end, which has a sanitizer's report.
struct Output {
    reader: Option<io::PipeReader>,
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
    most: usize,
}

impl Output {
    fn new(reader: io::PipeReader, most: usize) -> Output {
        Output { reader: Some(reader), start: Vec::new(), end: VecDeque::new(), total: 0, most }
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
    /// Says whether anything came within the time.
    fn read(&mut self, time: Duration) -> bool {
        let (Some(reader), Ok(time)) = (&mut self.reader, Timespec::try_from(time)) else {
            return false;
        };
        if poll(&mut [PollFd::new(reader, PollFlags::IN)], Some(&time)) != Ok(1) {
            return false;
        }
        let mut buffer = [0; 1 << 16];
        match reader.read(&mut buffer) {
            Ok(count @ 1..) => self.add(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => self.reader = None,
        }
        self.reader.is_some()
    }
}
