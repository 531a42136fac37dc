//! `specgen completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, Outcome, terminal};

/// Print a script that completes specgen's commands and flags in a shell
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen completions bash > ~/.local/share/bash-completion/completions/specgen
  specgen completions fish > ~/.config/fish/completions/specgen.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "specgen", &mut script);
        terminal::print(&String::from_utf8_lossy(&script)).map(|()| true)
    }
}
