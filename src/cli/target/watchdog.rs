//! A second process that ends the programs under test if this one is killed, which no handler can notice.

use std::collections::HashSet;
use std::io::{self, BufRead, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{self, Pid, Signal};

/// The name under which this program is the watchdog.
const NAME: &str = "target-watchdog";
/// It reads this seldom, so that a run does not have to wake it.
const NAP: Duration = Duration::from_millis(10);
/// A bound on the search for programs that go on forking.
const MOST_SWEEPS: usize = 100;

/// The watchdog acts when the pipe closes, as it does however this process ends.
pub struct Watchdog {
    pipe: PipeWriter,
    /// A variable in the environment of each program, by which those that leave their groups are found.
    mark: String,
}

impl Watchdog {
    pub fn start() -> io::Result<Watchdog> {
        let mark = format!("SPECGEN_RUN_{:X}", crate::args::any_seed());
        let (reader, pipe) = io::pipe()?;
        // That link holds when the file is replaced, and does not give the watchdog this one's name.
        let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
        let mut command = Command::new(link.map_or_else(std::env::current_exe, Ok)?);
        // In a group of its own, it outlives a kill of this one's.
        command.arg0(NAME).arg(&mark).process_group(0);
        command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Watchdog { pipe, mark })
    }

    pub fn mark(&self, command: &mut Command) {
        command.env(&self.mark, "1");
    }

    pub fn watch(&self, group: Pid) {
        self.tell(group.as_raw_pid());
    }

    /// Before the group's leader is reaped, since its id may be another's after that.
    pub fn release(&self, group: Pid) {
        self.tell(-group.as_raw_pid());
    }

    fn tell(&self, number: i32) {
        // One short write is whole, whichever thread makes it. A run goes on without its watchdog.
        let _ = (&self.pipe).write_all(format!("{number}\n").as_bytes());
    }
}

/// If this process was started as the watchdog, does that job and says so.
pub fn serve() -> bool {
    let mut arguments = std::env::args_os();
    let Some(mark) = arguments.next().filter(|name| name == NAME).and_then(|_| arguments.next())
    else {
        return false;
    };
    let (mut groups, mut lines) = (HashSet::new(), io::BufReader::new(io::stdin()));
    while let Some(Ok(line)) = (&mut lines).lines().next() {
        match line.parse::<i32>() {
            Ok(group @ 2..) => _ = groups.insert(group),
            Ok(group) => _ = groups.remove(&group.saturating_neg()),
            Err(_) => {}
        }
        if lines.buffer().is_empty() {
            std::thread::sleep(NAP);
        }
    }
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        let _ = process::kill_process_group(group, Signal::KILL);
    }
    let entry = [mark.as_encoded_bytes(), b"=1"].concat();
    for _ in 0..MOST_SWEEPS {
        // A program that was just being started needs a moment to have its environment.
        std::thread::sleep(NAP);
        let marked = those_with("environ", |environment| {
            environment.split(|&byte| byte == 0).any(|own| own == entry)
        });
        if marked.is_empty() {
            break;
        }
        marked.into_iter().for_each(|pid| _ = process::kill_process(pid, Signal::KILL));
    }
    true
}

/// The processes whose `file` in /proc passes `test`, where there is a /proc to tell.
pub fn those_with(file: &str, test: impl Fn(&[u8]) -> bool) -> Vec<Pid> {
    let passing = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        test(&std::fs::read(entry.path().join(file)).ok()?).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(passing).collect()
}
