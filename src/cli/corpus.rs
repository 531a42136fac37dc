//! The folder of `gen -o`: a file for each input, a manifest that names them, and nothing else that is ours to remove.

use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Failure;
use crate::pause::Pause;

const MANIFEST: &str = "manifest.jsonl";
const RUN_FILE: &str = "run.json";
/// Its first line lists the files that are being made, which the manifest does not name yet. Only a kill leaves it behind.
const JOURNAL: &str = ".specgen-writing";
/// Ends the name of the file that holds the right output for the input of the name before it.
const EXPECTED: &str = ".expected";

pub struct Corpus {
    folder: PathBuf,
    manifest: File,
    journal: Journal,
    pause: Pause,
}

struct Journal {
    folder: PathBuf,
    file: File,
}

/// Whether a run may write a file of this name.
pub fn is_taken(name: &str, extension: &str) -> bool {
    let index = name.strip_suffix(EXPECTED).unwrap_or(name).strip_suffix(extension);
    [MANIFEST, RUN_FILE, JOURNAL].contains(&name)
        || index.is_some_and(|index| index.len() >= 6 && index.parse::<u64>().is_ok())
}

/// If `folder` is a corpus, leaves only the inputs among its `entries`.
pub fn keep_inputs(folder: &Path, entries: &mut Vec<PathBuf>) {
    let own = [MANIFEST, RUN_FILE, JOURNAL].map(|name| folder.join(name));
    if own[..2].iter().all(|file| entries.contains(file)) {
        entries
            .retain(|entry| !own.contains(entry) && !entry.to_string_lossy().ends_with(EXPECTED));
    }
}

impl Corpus {
    /// Removes the files of an earlier run, and starts a new manifest.
    pub fn start(folder: &Path, provenance: &Value) -> Result<Corpus, Failure> {
        let journal_path = folder.join(JOURNAL);
        let pause = Pause::new(move || _ = fs::remove_file(&journal_path))?;
        let (journal, manifest) = pause.during(|| {
            remove_earlier_run(folder)?;
            let file = create(&folder.join(JOURNAL), b"", false)?;
            let journal = Journal { folder: folder.to_owned(), file };
            journal.claim(&[MANIFEST, RUN_FILE])?;
            let manifest = create(&folder.join(MANIFEST), b"", true)?;
            create(&folder.join(RUN_FILE), format!("{provenance:#}\n").as_bytes(), false)?;
            Ok::<_, Failure>((journal, manifest))
        })?;
        Ok(Corpus { folder: folder.to_owned(), manifest, journal, pause })
    }

    /// The files are whole before the manifest has their `record`, and are taken back if anything fails.
    pub fn add(
        &self,
        name: &str,
        input: &[u8],
        expected: Option<&[u8]>,
        record: &Value,
    ) -> Result<(), Failure> {
        let beside = format!("{name}{EXPECTED}");
        let files = [(name, input)].into_iter().chain(expected.map(|bytes| (&*beside, bytes)));
        let names: Vec<&str> = files.clone().map(|file| file.0).collect();
        self.pause.during(|| {
            self.journal.claim(&names)?;
            let (mut made, length) = (Vec::new(), self.manifest.metadata().map(|own| own.len()));
            let written = files.clone().try_for_each(|(name, bytes)| {
                create(&self.folder.join(name), bytes, false).map(|_| made.push(name))
            });
            let written = written.and_then(|()| {
                (&self.manifest)
                    .write_all(format!("{record}\n").as_bytes())
                    .map_err(Failure::io("write the manifest"))
            });
            written.inspect_err(|_| {
                let _ = length.and_then(|length| self.manifest.set_len(length));
                made.iter().for_each(|name| _ = fs::remove_file(self.folder.join(name)));
            })
        })
    }
}

impl Journal {
    /// Notes that the files of these names are ours, unless there is one already.
    fn claim(&self, names: &[&str]) -> Result<(), Failure> {
        let mut paths = names.iter().map(|name| self.folder.join(name));
        if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) {
            return Err(foreign(&path));
        }
        self.file
            .write_all_at(format!("{}\n", Value::from(names)).as_bytes(), 0)
            .map_err(Failure::io(format_args!("write in {}", self.folder.display())))
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(JOURNAL));
    }
}

fn foreign(path: &Path) -> Failure {
    Failure::Message(format!(
        "cannot write {}: it exists, and no earlier run has made it; remove it, or choose another folder",
        path.display()
    ))
}

fn create(path: &Path, bytes: &[u8], appends: bool) -> Result<File, Failure> {
    let failure = |error| Failure::io(format!("write {}", path.display()))(error);
    let file = File::options().write(true).append(appends).create_new(true).open(path);
    let mut file = file.map_err(failure)?;
    file.write_all(bytes).inspect_err(|_| _ = fs::remove_file(path)).map_err(failure)?;
    Ok(file)
}

/// Removes nothing unless the manifest and `run.json` are a run's own. A kill at any point leaves what the next call can remove.
fn remove_earlier_run(folder: &Path) -> Result<(), Failure> {
    let lines = |name| {
        let file = File::open(folder.join(name)).map(io::BufReader::new);
        file.into_iter().flat_map(|file| file.split(b'\n').map_while(Result::ok))
    };
    let claimed = lines(JOURNAL).next().and_then(|line| serde_json::from_slice(&line).ok());
    let mut names: Vec<String> = claimed.unwrap_or_default();
    let is_run = |text: Vec<u8>| {
        let run: Value = serde_json::from_slice(&text).unwrap_or_default();
        text.is_empty() || run["specgen"].is_string() && run["arguments"].is_array()
    };
    if !names.iter().any(|name| name == RUN_FILE)
        && !fs::read(folder.join(RUN_FILE)).map_or(true, is_run)
    {
        return Err(foreign(&folder.join(RUN_FILE)));
    }
    for line in lines(MANIFEST).filter(|line| !line.trim_ascii().is_empty()) {
        names.extend(files_of(&line).ok_or_else(|| foreign(&folder.join(MANIFEST)))?);
    }
    names.retain(|name| Path::new(name).file_name().is_some_and(|base| *base == **name));
    for name in names.into_iter().chain([MANIFEST, RUN_FILE, JOURNAL].map(String::from)) {
        match fs::remove_file(folder.join(&name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Failure::io(format!("remove {name}"))(error));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The files that a line of a manifest names. None if it is no such line.
fn files_of(line: &[u8]) -> Option<Vec<String>> {
    const START: &[u8] = b"{\"index\":";
    let record: Value = match serde_json::from_slice(line) {
        Ok(record) => record,
        // A kill has cut it short, after its files were made.
        Err(error) => {
            let is_own = line.starts_with(START) || START.starts_with(line);
            let line = String::from_utf8_lossy(line);
            let name = line.split_once("\"file\":\"").and_then(|rest| rest.1.split_once('"'));
            let names = name.map(|(name, rest)| with_expected(name, rest.contains(",\"expected")));
            return (error.is_eof() && is_own).then(|| names.unwrap_or_default());
        }
    };
    let is_own = ["version", "seed", "index"].iter().all(|field| record[field].is_u64());
    let name = record["file"].as_str().filter(|_| is_own)?;
    let has_expected = record["expected"].is_string() || record["expected_base64"].is_string();
    Some(with_expected(name, has_expected))
}

fn with_expected(name: &str, has_expected: bool) -> Vec<String> {
    let expected = has_expected.then(|| format!("{name}{EXPECTED}"));
    expected.into_iter().chain([name.to_owned()]).collect()
}
