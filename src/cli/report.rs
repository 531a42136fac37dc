//! The files of `--report` and `--html`, which replace only an earlier report.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use specgen::Buffers;

use crate::{Failure, files};

const PAGE_START: &str = "<!doctype html>";
const PAGE_MARK: &str = "<meta name=\"generator\" content=\"specgen\">";

/// What every JSON report has. A corpus's `run.json` lacks the goals.
#[derive(Deserialize)]
#[expect(dead_code, reason = "only the shape counts")]
struct Report {
    version: u32,
    specgen: String,
    arguments: Vec<String>,
    goals: Vec<IgnoredAny>,
}

/// Fails now for a report that could not be written at the end of a long run, or only over some other file.
pub fn check(path: &Path) -> Result<(), Failure> {
    let refuse =
        |why: &str| Err(Failure::Message(format!("cannot write {}: {why}", path.display())));
    match path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => refuse(&format!("there is no folder {}", folder.display())),
        None if path.is_dir() => refuse("it is a folder"),
        None if !path.is_file() => Ok(()),
        None if !is_replaceable(path).unwrap_or(false) => Err(Failure::Message(format!(
            "{} is there already, and is no report of specgen; remove it, or choose another name",
            path.display()
        ))),
        None if path.metadata().is_ok_and(|file| file.permissions().readonly()) => {
            refuse("it is read-only")
        }
        None => Ok(()),
    }
}

/// The same for all the reports of a run, which itself writes the names in `folder` that `is_taken`.
pub fn check_all<'p>(
    paths: impl IntoIterator<Item = &'p PathBuf>,
    folder: Option<&Path>,
    is_taken: impl Fn(&str) -> bool,
) -> Result<(), Failure> {
    let (folder, mut seen) = (folder.map(Buffers::key), Vec::new());
    for path in paths {
        check(path)?;
        // A link may lead to a file that is yet to be made.
        let link = path.read_link().map(|to| path.with_file_name("").join(to));
        let file = Buffers::key(&Path::new(".").join(link.as_ref().unwrap_or(path)));
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_repeated = seen.contains(&file) && (path.is_file() || !path.exists());
        if is_repeated || file.parent() == folder.as_deref() && is_taken(&name) {
            return Err(Failure::Message(format!(
                "cannot write a report to {}: this run writes another file of that name",
                path.display()
            )));
        }
        seen.push(file);
    }
    Ok(())
}

/// Checks again, since another file may have taken the name during the run.
pub fn write(path: &Path, content: String) -> Result<(), Failure> {
    check(path).and_then(|()| files::write(path, content))
}

/// An empty file is as good as a report.
fn is_replaceable(path: &Path) -> std::io::Result<bool> {
    let (mut file, mut head) = (File::open(path)?, Vec::new());
    file.by_ref().take(256).read_to_end(&mut head)?;
    file.rewind()?;
    let head = String::from_utf8_lossy(&head);
    Ok(head.is_empty()
        || head.starts_with(PAGE_START) && head.contains(PAGE_MARK)
        || head.starts_with('{')
            && serde_json::from_reader::<_, Report>(BufReader::new(file)).is_ok())
}
