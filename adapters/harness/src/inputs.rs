//! From one function to its spec, its drivers, and the inputs that fail.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use specgen::{Mode, Options, Sample, Spec};

use crate::coverage::{self, Coverage};
use crate::learn::Learner;
use crate::memory::Memory;
use crate::model::{Function, Model};
use crate::runner::{Run, Runner};
use crate::state::{self, Value};
use crate::tools::{self, Source};
use crate::{program, spec};

/// The rounds of learning, and the states of each.
const ROUNDS: (u64, u64) = (16, 40);
/// The states that inputs are chosen from: at least, and for each that is asked for.
const CANDIDATES: (usize, usize) = (200, 5);
/// The rounds of mutating those that have taken a new edge, and the mutants of each.
const MUTATIONS: (u64, u64) = (5, 80);
const MOST_FAILURES: usize = 10;

/// What is asked for each function.
pub struct Job<'a> {
    pub model: &'a Model,
    pub source: &'a Source,
    /// The runner's program.
    pub program: &'a Path,
    pub count: usize,
    pub seed: u64,
    pub mode: Mode,
    pub constraints: &'a [String],
    /// A spec to use, in place of learning one.
    pub spec: Option<&'a Path>,
    /// How many of the drivers are built and run.
    pub replays: usize,
}

#[derive(Default)]
pub struct Summary {
    pub has_spec: bool,
    pub inputs: usize,
    pub replayed: usize,
    /// How often each kind of failure came up.
    pub failures: IndexMap<String, usize>,
    pub coverage: Option<Coverage>,
    pub notes: Vec<String>,
}

struct Input {
    sample: Sample,
    memory: Memory,
    record: Option<String>,
    edges: Vec<u32>,
}

impl Job<'_> {
    /// Fills `folder`, and `summary` as far as it gets.
    pub fn run(&self, id: usize, folder: &Path, summary: &mut Summary) -> Result<()> {
        let function = &self.model.functions[id];
        if let Some(obstacle) = function.obstacle {
            bail!("`{}` cannot be called: {obstacle}", function.name);
        }
        let mut runner = Runner::start(self.model, self.program, false)?;
        let text = match self.spec {
            Some(path) => specgen::read_text(path)?,
            None => self.learn(id, &mut runner)?,
        };
        let path = folder.join(format!("{}.spec", function.name));
        fs::create_dir_all(folder)?;
        fs::write(&path, self.with_constraints(text))?;
        let spec = Spec::load(&path)?;
        summary.has_spec = true;

        let (mut passing, mut failing) = (Vec::<Input>::new(), IndexMap::new());
        let count = CANDIDATES.0.max(CANDIDATES.1 * self.count) as u64;
        let (mut covered, mut parents) = (HashSet::new(), Vec::new());
        for round in 0..=MUTATIONS.0 {
            let mut options =
                Options::new(self.mode).seed(self.seed.wrapping_sub(round)).count(count);
            if round > 0 && (parents.is_empty() || self.mode != Mode::Valid) {
                break;
            } else if round > 0 {
                (options.seeds, options.count) = (std::mem::take(&mut parents), Some(MUTATIONS.1));
            }
            for (sample, values) in self.states(function, &spec, options)? {
                let memory = Memory::new(self.model, function, &values);
                let Run { outcome, edges } = runner.run(id, &memory, false)?;
                let input = Input { sample, memory, record: outcome.clone().ok(), edges };
                if let Err(failure) = outcome {
                    *summary.failures.entry(failure.kind).or_default() += 1;
                    failing
                        .entry((failure.signature, input.sample.violates.clone()))
                        .or_insert(input);
                } else if passing.iter().all(|other| other.sample.bytes != input.sample.bytes) {
                    let before = covered.len();
                    covered.extend(input.edges.iter().copied());
                    parents.extend((covered.len() > before).then(|| input.sample.bytes.clone()));
                    passing.push(input);
                }
            }
        }
        // Another process has other addresses, so a record that depends on them differs there.
        let mut witness = Runner::start(self.model, self.program, true)?;
        self.keep(id, passing, &mut witness, folder, summary)?;
        for (number, input) in failing.values().take(MOST_FAILURES).enumerate() {
            let Err(failure) = witness.run(id, &input.memory, false)?.outcome else { continue };
            let stem = folder.join(format!("failing/{number:03}"));
            fs::create_dir_all(folder.join("failing"))?;
            fs::write(stem.with_extension("c"), self.driver(function, input))?;
            fs::write(stem.with_extension("txt"), failure.report)?;
        }
        Ok(())
    }

    fn with_constraints(&self, text: String) -> String {
        let names = (1..)
            .map(|number| format!("given_{number}"))
            .filter(|name| !text.contains(&format!("{name}:")));
        let given: String = names
            .zip(self.constraints)
            .map(|(name, expr)| format!("\nrequire {name}: {expr};\n"))
            .collect();
        text + &given
    }

    /// The text of the spec. What the user's constraints rule out need not be learned.
    fn learn<'m>(&'m self, id: usize, runner: &mut Runner<'m>) -> Result<String> {
        let (function, mut learner) =
            (&self.model.functions[id], Learner::new(self.model, id, runner));
        let mut quiet = 0;
        for round in 0..ROUNDS.0 {
            let spec = Spec::parse(&self.with_constraints(spec::write(
                self.model,
                function,
                &learner.lessons,
            )))?;
            let options =
                Options::new(Mode::Valid).seed(self.seed.wrapping_add(round + 1)).count(ROUNDS.1);
            let states = self.states(function, &spec, options)?;
            quiet = if learner.study(states.into_iter().map(|state| state.1).collect())? {
                0
            } else {
                quiet + 1
            };
            if quiet == 2 {
                break;
            }
        }
        Ok(spec::write(self.model, function, &learner.lessons))
    }

    /// The different states that a spec gives.
    fn states(
        &self,
        function: &Function,
        spec: &Spec,
        options: Options,
    ) -> Result<Vec<(Sample, Vec<Value>)>> {
        let (fields, mut seen, mut states) =
            (self.model.fields_of(function), HashSet::new(), Vec::new());
        for sample in spec.generator(options)?.samples() {
            let sample = sample?;
            if seen.insert(sample.bytes.clone()) {
                let values =
                    state::read(self.model, &fields, &String::from_utf8_lossy(&sample.bytes))?;
                states.push((sample, values));
            }
        }
        Ok(states)
    }

    /// Writes the drivers: each time, of the input that takes the most edges that none has yet.
    fn keep(
        &self,
        id: usize,
        mut inputs: Vec<Input>,
        witness: &mut Runner<'_>,
        folder: &Path,
        summary: &mut Summary,
    ) -> Result<()> {
        let (function, mut covered) = (&self.model.functions[id], HashSet::new());
        while summary.inputs < self.count {
            let gain = |&at: &usize| {
                inputs[at].edges.iter().filter(|edge| !covered.contains(*edge)).count()
            };
            let Some(best) = (0..inputs.len()).rev().max_by_key(gain) else { break };
            // With nothing left to gain it starts over, so the rest are as varied as the first.
            if gain(&best) == 0 && !covered.is_empty() {
                covered.clear();
                continue;
            }
            let input = inputs.remove(best);
            if witness.run(id, &input.memory, false)?.outcome.ok() != input.record {
                *summary.failures.entry("differs from run to run".to_owned()).or_default() += 1;
                continue;
            }
            let path = folder.join(format!("{:03}.c", summary.inputs));
            fs::write(&path, self.driver(function, &input))?;
            if summary.replayed < self.replays {
                if let Err(why) = self.replay(&path, witness.folder.path()) {
                    fs::remove_file(&path)?;
                    let misses = summary.failures.entry("does not replay".to_owned()).or_default();
                    *misses += 1;
                    if *misses == MOST_FAILURES {
                        summary.notes.push(format!("drivers do not replay: {why:#}"));
                        break;
                    }
                    continue;
                }
                summary.replayed += 1;
            }
            witness.run(id, &input.memory, true)?;
            covered.extend(input.edges);
            summary.inputs += 1;
        }
        if summary.inputs > 0 {
            let measured = coverage::measure(self.program, witness.folder.path(), &function.name);
            summary.coverage =
                measured.map_err(|why| summary.notes.push(format!("no coverage: {why:#}"))).ok();
        }
        Ok(())
    }

    fn driver(&self, function: &Function, input: &Input) -> String {
        let goal =
            input.sample.goal.as_ref().map(|goal| format!("Goal: {goal}\n")).unwrap_or_default();
        let comment = format!(
            "Calls `{}` in this state. Build it with -I and the folder of {}.\n{goal}\n{}",
            function.name,
            self.source.bare_name(),
            String::from_utf8_lossy(&input.sample.bytes)
        );
        program::driver(
            self.model,
            &self.source.bare_name(),
            function,
            &comment,
            &input.memory,
            input.record.as_deref(),
        )
    }

    /// Builds a driver as a user would, and runs it in `scratch`.
    fn replay(&self, driver: &Path, scratch: &Path) -> Result<()> {
        let program = scratch.join("driver");
        self.source.compile("cc", &[driver.as_os_str()], &program)?;
        tools::output(Command::new("timeout").arg("10").arg(&program).current_dir(scratch))
            .context("it finds another result")
            .map(drop)
    }
}
