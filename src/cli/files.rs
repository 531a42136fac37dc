//! Folders of inputs, and folders and files for results.

use std::fs;
use std::path::{Path, PathBuf};

use crate::args::SpecFlags;
use crate::{Failure, terminal};

/// Adds `path` or, for a folder, the files under it in name order. What `gen -o` writes beside its
/// inputs is left out, and so are links to folders.
pub fn list(path: &Path, files: &mut Vec<PathBuf>, complain: &mut impl FnMut(String)) {
    if !path.is_dir() {
        return files.push(path.to_owned());
    }
    let entries = fs::read_dir(path).and_then(|entries| {
        entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()
    });
    let mut entries = entries
        .map_err(|error| complain(format!("error: cannot read {}: {error}", shown(path))))
        .unwrap_or_default();
    entries.sort();
    crate::corpus::keep_inputs(path, &mut entries);
    let wanted = |entry: &&PathBuf| {
        entry.is_file() || entry.is_dir() && !entry.is_symlink() || !entry.exists()
    };
    entries.iter().filter(wanted).for_each(|entry| list(entry, files, complain));
}

/// The files of the folder that `flag` names. There is at least one.
pub fn of_flag(flag: &str, path: &Path) -> Result<Vec<PathBuf>, Failure> {
    fs::metadata(path).map_err(Failure::io(format!("read {} for {flag}", path.display())))?;
    let mut files = Vec::new();
    list(path, &mut files, &mut terminal::say);
    if files.is_empty() {
        Err(Failure::Message(format!("{} has no files for {flag}", path.display())))
    } else {
        Ok(files)
    }
}

/// Those files and their bytes. One that cannot be read is reported and left out.
pub fn read_all(
    flag: &str,
    path: &Path,
    flags: &SpecFlags,
) -> Result<(Vec<PathBuf>, Vec<Vec<u8>>), Failure> {
    let read = |file: PathBuf| {
        let bytes = flags
            .read(&file)
            .map_err(|why| terminal::say(format!("skipped {}: {why}", shown(&file))));
        Some((file, bytes.ok()?))
    };
    let (files, inputs): (Vec<_>, Vec<_>) =
        of_flag(flag, path)?.into_iter().filter_map(read).unzip();
    if files.is_empty() {
        Err(Failure::Message(format!("no file of {} can be read", path.display())))
    } else {
        Ok((files, inputs))
    }
}

/// Makes a folder for results. One that is not empty needs `force`.
pub fn make_folder(path: &Path, force: bool) -> Result<(), Failure> {
    fs::create_dir_all(path).map_err(Failure::io(format!("make the folder {}", path.display())))?;
    if !force
        && fs::read_dir(path)
            .map_err(Failure::io(format!("read {}", path.display())))?
            .next()
            .is_some()
    {
        return Err(Failure::Message(format!(
            "{} is not empty; choose another folder, or pass --force",
            path.display()
        )));
    }
    Ok(())
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Failure> {
    fs::write(path, content).map_err(Failure::io(format!("write {}", path.display())))
}

/// Where [`replace`] writes first. A kill may leave it behind, until the next try.
pub fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}", path.file_name().unwrap_or_default().display()))
}

/// For a file of specgen's own. A stop in the middle leaves it as it was.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Failure> {
    let draft = draft_of(path);
    fs::write(&draft, content)
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| _ = fs::remove_file(&draft))
        .map_err(Failure::io(format!("write {}", path.display())))
}

/// A path as text that cannot drive a terminal.
pub fn shown(path: &Path) -> String {
    specgen::printable(path.as_os_str().as_encoded_bytes())
}
