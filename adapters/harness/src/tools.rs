//! Calls the compiler and its tools.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

/// Its output, or else the first thing that it complains of.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let done =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {name}"))?;
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        let is_cause = |line: &&str| line.contains("error") || line.contains("undefined reference");
        let line = said.lines().find(is_cause).or(said.lines().next());
        bail!("{name}: {}", line.map_or(done.status.to_string(), String::from));
    }
    Ok(done.stdout)
}

/// A program that comes with clang, such as `llvm-cov`.
pub fn of_clang(name: &str) -> Result<PathBuf> {
    let path = output(Command::new("clang").arg(format!("-print-prog-name={name}")))?;
    Ok(String::from_utf8_lossy(&path).trim().into())
}

/// The user's file, and how it is compiled.
pub struct Source {
    pub file: PathBuf,
    pub flags: Vec<String>,
}

impl Source {
    pub fn bare_name(&self) -> String {
        self.file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Builds `program` from sources that include the file.
    pub fn compile(&self, compiler: &str, more: &[&OsStr], program: &Path) -> Result<()> {
        output(self.command(compiler, more).args(["-fno-lto", "-lm", "-o"]).arg(program)).map(drop)
    }

    /// The names that it or its headers `#undef`.
    pub fn undefined_macros(&self) -> Result<Vec<String>> {
        let more = [
            "-E".as_ref(),
            "-dD".as_ref(),
            "-xc".as_ref(),
            self.file.as_os_str(),
            "-xnone".as_ref(),
        ];
        let text = output(&mut self.command("clang", &more))?;
        let text = String::from_utf8_lossy(&text);
        Ok(text
            .lines()
            .filter_map(|line| Some(line.strip_prefix("#undef ")?.trim().into()))
            .collect())
    }

    fn command(&self, compiler: &str, more: &[&OsStr]) -> Command {
        let folder = self.file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut command = Command::new(compiler);
        command
            .args(["-w", "-I"])
            .arg(folder.unwrap_or(Path::new(".")))
            .args(more)
            .args(&self.flags);
        command
    }
}
