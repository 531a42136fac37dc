//! Branch coverage, as `llvm-cov` counts it.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::tools;

/// The outcomes of the conditions in one function.
#[derive(Clone, Copy, Default)]
pub struct Coverage {
    pub taken: usize,
    pub all: usize,
}

impl std::fmt::Display for Coverage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}", self.taken, self.all)
    }
}

/// The coverage of `function` by the profile that `program` has written to `folder`.
pub fn measure(program: &Path, folder: &Path, function: &str) -> Result<Coverage> {
    let files = folder.read_dir()?.filter_map(|entry| Some(entry.ok()?.path()));
    let profiles = files.filter(|path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("profile-"))
    });
    let merged = folder.join("merged");
    tools::output(
        Command::new(tools::of_clang("llvm-profdata")?)
            .arg("merge")
            .args(profiles)
            .arg("-o")
            .arg(&merged),
    )?;
    let mut export = Command::new(tools::of_clang("llvm-cov")?);
    let export = tools::output(
        export.args(["export", "--skip-expansions", "--instr-profile"]).arg(&merged).arg(program),
    )?;
    let export: Value = serde_json::from_slice(&export)?;
    // A static function's name has that of its file before it.
    let is_it = |entry: &&Value| {
        entry["name"].as_str().and_then(|name| name.rsplit([':', ';']).next()) == Some(function)
    };
    let entry = export["data"][0]["functions"].as_array().and_then(|all| all.iter().find(is_it));
    let branches = entry
        .and_then(|entry| entry["branches"].as_array())
        .context("llvm-cov has no such function")?;
    let counts = branches
        .iter()
        .map(|branch| [&branch[4], &branch[5]].map(|count| count.as_u64().unwrap_or(0)));
    Ok(Coverage {
        taken: counts.flatten().filter(|&count| count > 0).count(),
        all: 2 * branches.len(),
    })
}
