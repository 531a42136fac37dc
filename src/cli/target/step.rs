//! One call of a program: where it is, and its words with the input's file among them.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Failure;

/// The extensions of files that an interpreter is given. Any other argument may be a file that the program writes.
const SCRIPTS: [&str; 14] =
    ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "awk", "jq", "jar"];

pub struct Step {
    /// Relative if an earlier step makes it.
    pub program: PathBuf,
    pub words: Vec<OsString>,
}

impl Step {
    /// In a step that `follows` another, `./name` is a file in the folder of the run.
    pub fn new(words: Vec<OsString>, follows: bool) -> Result<Step, Failure> {
        let name = Path::new(
            words
                .first()
                .ok_or_else(|| Failure::Message("a step of the target has no words".to_owned()))?,
        );
        let program =
            if follows && name.starts_with(".") { Ok(name.to_owned()) } else { locate(name) };
        let program = program
            .map_err(|why| Failure::Message(format!("cannot run `{}`: {why}", name.display())))?;
        Ok(Step { program, words })
    }

    pub fn takes_file(&self) -> bool {
        self.words[1..].iter().any(|word| around_braces(word.as_bytes()).len() > 1)
    }

    /// The files that make up what it runs: its program, and the scripts and programs among its
    /// arguments, but not one that it makes, as in `cc {} -o a.out`.
    pub fn code(&self) -> impl Iterator<Item = &Path> {
        let is_script = |path: &Path| {
            path.extension().is_some_and(|own| SCRIPTS.iter().any(|known| own == *known))
        };
        let names_output = |flag: &OsString| flag == "-o" || flag.as_bytes().starts_with(b"--out");
        let pairs = self.words.windows(2).filter(move |pair| !names_output(&pair[0]));
        let arguments = pairs.map(|pair| Path::new(&pair[1]));
        let arguments = arguments.filter(move |path| is_script(path) || runs(path));
        self.program.is_absolute().then_some(&*self.program).into_iter().chain(arguments)
    }

    /// The command, with `file` for each `{}`.
    pub fn command(&self, folder: &Path, file: &Path) -> Command {
        let fill = |word: &OsString| {
            OsString::from_vec(around_braces(word.as_bytes()).join(file.as_os_str().as_bytes()))
        };
        let mut command = Command::new(folder.join(&self.program));
        command.arg0(&self.words[0]).args(self.words[1..].iter().map(fill));
        command
    }

    /// The same as a line of a shell script, in which `$input` names the file.
    pub fn line(&self) -> Vec<u8> {
        let word = |word: &OsString| {
            let parts = around_braces(word.as_bytes());
            let part = |part: &&[u8]| {
                if part.is_empty() && parts.len() > 1 { Vec::new() } else { quote(part) }
            };
            parts.iter().map(part).collect::<Vec<_>>().join(&b"\"$input\""[..])
        };
        let mut words = vec![quote(self.program.as_os_str().as_bytes())];
        words.extend(self.words[1..].iter().map(word));
        words.join(&b' ')
    }
}

pub fn quote(word: &[u8]) -> Vec<u8> {
    shlex::bytes::try_quote(word).map_or(Vec::new(), |quoted| quoted.into_owned())
}

fn runs(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The executable that a name stands for, as a shell would find it.
fn locate(name: &Path) -> Result<PathBuf, String> {
    let found = if name.as_os_str().as_bytes().contains(&b'/') {
        fs::metadata(name).map_err(|error| error.to_string())?;
        Some(name.to_owned()).filter(|path| runs(path)).ok_or("it is not an executable file")?
    } else {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| runs(path)).ok_or_else(|| match name.to_str() {
            Some(name) if name.contains(' ') => "it is not on PATH; there is no shell, so give each argument as a word of its own",
            _ if name.exists() => "it is not on PATH; write ./ before the name of a file in this folder",
            _ => "it is not on PATH",
        })?
    };
    std::path::absolute(found).map_err(|error| error.to_string())
}

fn around_braces(word: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    memchr::memmem::find_iter(word, b"{}")
        .chain([word.len()])
        .map(|end| &word[std::mem::replace(&mut start, end + 2)..end])
        .collect()
}
