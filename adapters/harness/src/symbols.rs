//! Decides by an object's undefined symbols which calls would leave it, however the file declares them.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use crate::model::Model;
use crate::{library, tools};

/// The stub for a function whose type is not known.
pub const NOTHING: &str = "harness_nothing";

/// Binds to a stub each symbol that `object` lacks, unless it is called for real. Says whether there was one.
pub fn bind_undefined(model: &mut Model, object: &Path) -> Result<bool> {
    let listed = tools::output(Command::new("nm").args(["-u", "-P"]).arg(object))?;
    let mut is_changed = false;
    for line in String::from_utf8_lossy(&listed).lines() {
        let symbol = line.split(' ').next().unwrap_or_default();
        let name = library::plain_name(symbol);
        if library::is_runtime(symbol)
            || model.real.iter().any(|real| library::serves(symbol, real))
        {
            continue;
        }
        let stub = model.stubs.iter().find(|stub| stub.replaces.as_deref() == Some(name));
        let stub = stub.map_or(NOTHING.to_owned(), |stub| stub.name.clone());
        if !is_plain(symbol) || model.bindings.insert(symbol.to_owned(), stub).is_some() {
            bail!("`{symbol}` cannot be stubbed; --allow calls it for real");
        }
        is_changed = true;
    }
    Ok(is_changed)
}

/// Whether an assembler takes it as it is.
pub fn is_plain(symbol: &str) -> bool {
    !symbol.is_empty() && symbol.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c))
}
