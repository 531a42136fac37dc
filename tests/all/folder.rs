//! Running the command in a folder of its own.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A working folder that holds `age.spec`.
pub struct Folder(pub TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("age.spec", r#"set extension = "txt"; start = "age " n:r"[1-9][0-9]?" where { require adult: int(n) > 18; };"#);
        folder
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs the command, with the file `stdin` as its input if there is one, and expects an exit status.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_specgen"));
        if let Ok(file) = fs::File::open(self.0.path().join("stdin")) {
            command.stdin(file);
        }
        let output =
            command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "specgen {arguments}\n{stderr}");
        Output { stdout, stderr }
    }
}

pub fn records(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
