//! Colour, progress, and writing to the standard streams without ever panicking.

use std::io::{IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};

use crate::Failure;

pub fn color(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A line on standard error. If that is closed there is nobody to tell.
pub fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn print(text: &str) -> Result<(), Failure> {
    std::io::stdout().write_all(text.as_bytes()).map_err(Failure::io("write the output"))
}

/// A bar on standard error, if that is a terminal which the data does not also go to.
pub fn progress(total: impl Into<Option<u64>>, data_on_stdout: bool) -> ProgressBar {
    let (bar, template) = match total.into() {
        _ if data_on_stdout && std::io::stdout().is_terminal() => return ProgressBar::hidden(),
        Some(..2) => return ProgressBar::hidden(),
        Some(total) => (ProgressBar::new(total), "{wide_bar} {human_pos}/{human_len}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} so far, in {elapsed}  {msg}"),
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
}

/// A spinner for work whose length is not known.
pub fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner()
        .with_message(message)
        .with_finish(indicatif::ProgressFinish::AndClear);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(std::time::Duration::from_millis(120));
    }
    spinner
}
