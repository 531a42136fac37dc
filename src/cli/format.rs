//! `specgen fmt`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use clap::Args;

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
        let mut is_tidy = true;
        for path in &self.paths {
            let mut found = Vec::new();
            files::list(path, &mut found, &mut terminal::say);
            found.retain(|file| file == path || file.extension().is_some_and(|own| own == "spec"));
            for file in found {
                is_tidy &= self.format(&file)?;
            }
        }
        Ok(is_tidy || !self.check)
    }

    /// Whether it was tidy.
    fn format(&self, file: &Path) -> Outcome {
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
            replace(file, &tidy).map_err(Failure::io(format!("write {name}")))?;
        }
        Ok(tidy == text)
    }
}

/// The file is whole at every moment, and keeps its permissions and the links to it.
fn replace(file: &Path, text: &str) -> std::io::Result<()> {
    let file = file.canonicalize()?;
    let mut new = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(file.metadata()?.permissions())?;
    new.persist(file)?;
    Ok(())
}
