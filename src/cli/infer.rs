//! `specgen infer`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use specgen::{Inference, Inferred, Spec};

use crate::args::{self, SpecFlags};
use crate::target::{Supervisor, TargetFlags, Verdict};
use crate::{Failure, Outcome, files, terminal};

/// Print a spec with the constraints that its valid samples show it to lack
#[derive(Args)]
#[command(after_help = "\
Examples:
  specgen infer grammar.spec --valid samples > full.spec
  specgen infer grammar.spec --valid good --invalid bad -- ./reader {} > full.spec")]
pub struct Infer {
    /// A spec file, or the name of a built-in spec; it is not changed
    spec: PathBuf,
    /// A folder of valid samples
    #[arg(long, value_name = "DIR")]
    valid: PathBuf,
    /// A folder of samples that the result should reject
    #[arg(long, value_name = "DIR")]
    invalid: Option<PathBuf>,
    /// The grammar of the assertions to try [default: std.assertions]
    #[arg(long, value_name = "SPEC")]
    assertions: Option<PathBuf>,
    /// The seed [default: a random one, which is printed]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// The number of threads, which does not change the output [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    target: TargetFlags,
    /// The most runs of the program
    #[arg(long, value_name = "N", default_value_t = 3000, help_heading = "The program")]
    max_runs: u64,
    #[command(flatten)]
    flags: SpecFlags,
}

impl Infer {
    pub fn run(self) -> Outcome {
        let (spec, assertions) =
            (self.flags.load(&self.spec)?, self.assertions.as_ref().map(Spec::load).transpose()?);
        let target = self.target.open(spec.extension())?;
        let (valid_names, valid) = files::read_all("--valid", &self.valid, &self.flags)?;
        let (invalid_names, invalid) = self
            .invalid
            .as_ref()
            .map(|folder| files::read_all("--invalid", folder, &self.flags))
            .transpose()?
            .unwrap_or_default();
        let mut inference = Inference::new(valid);
        (inference.invalid, inference.assertions) = (invalid, assertions.as_ref());
        (inference.seed, inference.jobs) =
            (self.seed.unwrap_or_else(args::any_seed), args::jobs(self.jobs));
        if self.seed.is_none() {
            terminal::say(format!("seed {}", inference.seed));
        }
        let (spinner, mut failure) = (terminal::spinner("inferring"), None);
        let inferred = match target {
            None => inference.run(&spec)?,
            Some(target) => {
                let supervisor = Supervisor::new()?;
                let mut runner = target.runner(&supervisor, false)?;
                inference.run_against(&spec, self.max_runs, |input| match runner.run(input) {
                    Ok(answer) => ControlFlow::Continue(answer.verdict == Verdict::Accepted),
                    Err(error) => {
                        failure = Some(error);
                        ControlFlow::Break(())
                    }
                })?
            }
        };
        drop(spinner);
        for &index in &inferred.skipped {
            let score = spec.score(&inference.valid[index]).ok();
            let violation = score.as_ref().and_then(|score| score.violations.first());
            let why = violation.map_or("it does not parse".to_owned(), |violation| {
                format!("it violates {}", violation.constraint)
            });
            terminal::say(format!("skipped {}: {why}", files::shown(&valid_names[index])));
        }
        if inferred.skipped.len() == valid_names.len() {
            return Err(Failure::Message(format!(
                "the spec accepts none of {}; `specgen score` says why",
                self.valid.display()
            )));
        }
        terminal::print(&inferred.spec)?;
        inferred.unexplained.iter().for_each(|&index| {
            terminal::say(format!("still accepted: {}", files::shown(&invalid_names[index])))
        });
        summarise(&inferred, valid_names.len() - inferred.skipped.len());
        failure.map_or(Ok(true), Err)
    }
}

fn summarise(inferred: &Inferred, samples: usize) {
    let Inferred { candidates, survivors, constraints, .. } = inferred;
    terminal::say(match constraints.len() {
        _ if inferred.too_few => format!("too few different samples ({samples} usable) to support any constraint; nothing was added"),
        0 if *candidates == 0 => "there is nothing to state a constraint of; label the parts of the rules, as in `size:number`".to_owned(),
        count => format!("{candidates} candidates, {survivors} true of all {samples} samples, {count} added"),
    });
    if !inferred.untested.is_empty() {
        terminal::say(format!(
            "not tested against the program (a higher --max-runs may help): {}",
            inferred.untested.join(", ")
        ));
    }
    if let Some((before, after)) = inferred.accepted {
        terminal::say(format!(
            "the program accepts {:.0}% of generated inputs before, and {:.0}% after",
            100.0 * before,
            100.0 * after
        ));
    }
}
