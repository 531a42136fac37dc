//! `specgen shrink`.

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;

use crate::args::SpecFlags;
use crate::target::{Supervisor, TargetFlags, Verdict};
use crate::{Failure, Outcome, terminal};

/// Print the smallest input found on which a command still exits 0, and that keeps its label
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen shrink crash.c --spec c.spec -- ./still-crashes.sh {} > small.c
  specgen shrink big.tar --spec tar.spec -- sh -c '! tar -tf \"$1\"' - {} > small.tar")]
pub struct Shrink {
    /// A file, or - for standard input; it is not changed
    file: PathBuf,
    /// A spec file, or the name of a built-in spec
    #[arg(long)]
    spec: PathBuf,
    /// Stop after this many runs of the command
    #[arg(long, value_name = "N")]
    max_runs: Option<u64>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    flags: SpecFlags,
}

impl Shrink {
    pub fn run(self) -> Outcome {
        let (spec, name) = (self.flags.load(&self.spec)?, self.file.display());
        let own = self.file.extension().and_then(|extension| extension.to_str());
        let target = self.target.require(own.or(spec.extension()))?;
        let input = self.flags.read(&self.file).map_err(Failure::io(format!("read {name}")))?;
        let supervisor = Supervisor::new()?;
        let mut runner = target.runner(&supervisor, false)?;
        let first = runner.run(&input)?;
        if first.verdict != Verdict::Accepted {
            let why = if first.verdict == Verdict::Hung {
                "it ran past --timeout"
            } else {
                &first.message
            };
            return Err(Failure::Message(format!(
                "the command must exit 0 on {name} itself, and does not: {why}"
            )));
        }
        let (spinner, mut runs, mut failure) = (terminal::spinner("shrinking"), 1, None);
        let mut has_refused = false;
        let small = spec.shrink(&input, |candidate| {
            let allowed = self.max_runs.is_none_or(|most| runs < most);
            let Some(answer) = allowed
                .then(|| runner.run(candidate).map_err(|error| failure = Some(error)).ok())
                .flatten()
            else {
                return ControlFlow::Break(());
            };
            runs += 1;
            has_refused |= answer.verdict != Verdict::Accepted;
            if answer.verdict == Verdict::Accepted {
                spinner.set_message(format!("{} bytes after {runs} runs", candidate.len()));
            }
            ControlFlow::Continue(answer.verdict == Verdict::Accepted)
        });
        // Every candidate may have had what the command looks for, but an empty input has nothing.
        if !has_refused && failure.is_none() && self.max_runs.is_none_or(|most| runs < most) {
            runs += 1;
            match runner.run(b"") {
                Ok(answer) => has_refused = answer.verdict != Verdict::Accepted,
                Err(error) => failure = Some(error),
            }
        }
        drop(spinner);
        if !has_refused && failure.is_none() && runs > 1 {
            terminal::say(format!(
                "warning: the command exited 0 on all {runs} inputs, so it may ignore them; it must read {{}} or its standard input, and not {}",
                crate::files::shown(&self.file)
            ));
        }
        // After Ctrl-C too, the best so far is worth having.
        let small =
            small.map_err(|why| Failure::Message(format!("cannot shrink {name}: {why}")))?;
        let mut out = std::io::stdout();
        let shown = out.is_terminal().then(|| specgen::printable(&small) + "\n");
        out.write_all(shown.as_ref().map_or(&small, |shown| shown.as_bytes()))
            .and_then(|()| out.flush())
            .map_err(Failure::io("write the output"))?;
        terminal::say(format!("from {} bytes to {}, in {runs} runs", input.len(), small.len()));
        failure.map_or(Ok(true), Err)
    }
}
