//! `specgen fmt`.

use std::io::{Error, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::pause::Pause;
use crate::{Failure, Outcome, files, terminal};

/// Give specs the usual spaces and indentation
#[derive(Args)]
#[command(after_help = "Examples:\n  specgen fmt order.spec\n  specgen fmt --check specs")]
pub struct Fmt {
    /// Specs, or folders of them; `-` reads standard input and prints the result
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Change nothing; name each file that would change, and exit with 1 if there is one
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub fn run(self) -> Outcome {
        let (mut is_tidy, pause) = (true, Pause::new(|| ())?);
        for path in &self.paths {
            let mut found = Vec::new();
            files::list(path, &mut found, &mut terminal::say);
            found.retain(|file| file == path || file.extension().is_some_and(|own| own == "spec"));
            for file in found {
                is_tidy &= self.format(&file, &pause)?;
            }
        }
        Ok(is_tidy || !self.check)
    }

    /// Whether it was tidy.
    fn format(&self, file: &Path, pause: &Pause) -> Outcome {
        let (is_piped, name, mut text) =
            (file == Path::new("-"), files::shown(file), String::new());
        if is_piped {
            std::io::stdin()
                .read_to_string(&mut text)
                .map_err(Failure::io("read standard input"))?;
        } else {
            text = specgen::read_text(file)?;
        }
        let tidy = specgen::format(&name, &text)?;
        if self.check && tidy != text {
            terminal::print(&format!("{name}\n"))?;
        } else if is_piped && !self.check {
            terminal::print(&tidy)?;
        } else if tidy != text {
            pause.during(|| rewrite(file, &tidy)).map_err(Failure::io(format!("write {name}")))?;
        }
        Ok(tidy == text)
    }
}

/// In place, so that it keeps its owner, its permissions and every link to it.
fn rewrite(path: &Path, text: &str) -> std::io::Result<()> {
    // The superuser could open it all the same.
    if path.metadata()?.permissions().readonly() {
        return Err(Error::new(ErrorKind::PermissionDenied, "it is read-only"));
    }
    let (mut file, mut old) =
        (std::fs::File::options().read(true).write(true).open(path)?, Vec::new());
    file.read_to_end(&mut old)?;
    // Line breaks pad it, so that it is a whole spec after each step. They take the room first,
    // so that a full disk or a limit stops the work before any of the old text is lost.
    let mut padded = text.as_bytes().to_vec();
    padded.resize(text.len().max(old.len() + 2), b'\n');
    file.write_all_at(&vec![b'\n'; padded.len() - old.len()], old.len() as u64)
        .and_then(|()| file.write_all_at(&padded, 0))
        .and_then(|()| file.set_len(text.len() as u64))
        .inspect_err(|_| _ = (file.set_len(old.len() as u64), file.write_all_at(&old, 0)))
}
