//! Flags that several commands share.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use specgen::{Limits, Loader, Spec};

use crate::{Failure, terminal};

#[derive(Args)]
#[command(next_help_heading = "Changes to the spec")]
pub struct SpecFlags {
    /// Add a top-level constraint, such as 'count(start..record) == 3'
    #[arg(short = 'c', long = "constraint", value_name = "EXPR", allow_hyphen_values = true)]
    constraints: Vec<String>,
    /// Make this rule the root
    #[arg(long, value_name = "RULE")]
    start: Option<String>,
    /// Choose this schema, or this operation's request body, from an OpenAPI document
    #[arg(long, value_name = "NAME")]
    schema: Option<String>,
    /// Drop this constraint
    #[arg(long, value_name = "CONSTRAINT")]
    ignore: Vec<String>,
    /// The largest input [default: 256M]
    #[arg(long, value_name = "BYTES", value_parser = bytes, help_heading = "Limits")]
    max_size: Option<u64>,
    /// The widest integer [default: 1048576]
    #[arg(long, value_name = "BITS", help_heading = "Limits")]
    max_int_bits: Option<u64>,
    /// The function calls that one statement may make [default: 1000000]
    #[arg(long, value_name = "CALLS", help_heading = "Limits")]
    fuel: Option<u64>,
    /// Scale the budgets of all searches [default: 100]
    #[arg(long, value_name = "PERCENT", help_heading = "Limits", value_parser = clap::value_parser!(u64).range(1..))]
    effort: Option<u64>,
}

impl SpecFlags {
    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_size = self.max_size.unwrap_or(limits.max_size);
        limits.max_int_bits = self.max_int_bits.unwrap_or(limits.max_int_bits);
        limits.fuel = self.fuel.unwrap_or(limits.fuel);
        limits.effort = self.effort.unwrap_or(limits.effort);
        limits
    }

    /// Those that change the inputs, and not the spec's text.
    pub fn settings(&self) -> [(&'static str, Option<String>); 6] {
        let number = |value: Option<u64>| value.map(|value| value.to_string());
        [
            ("--start", self.start.clone()),
            ("--ignore", (!self.ignore.is_empty()).then(|| self.ignore.join(", "))),
            ("--max-size", number(self.max_size)),
            ("--max-int-bits", number(self.max_int_bits)),
            ("--fuel", number(self.fuel)),
            ("--effort", number(self.effort)),
        ]
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(&self, file: &Path) -> std::io::Result<Vec<u8>> {
        if file == Path::new("-") {
            self.read_from(std::io::stdin())
        } else {
            self.read_from(std::fs::File::open(file)?)
        }
    }

    /// Reads at most one byte more than the size limit, which is enough to be refused.
    pub fn read_from(&self, source: impl Read) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(self.limits().max_size.saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    }

    pub fn load(&self, path: &Path) -> Result<Spec, Failure> {
        let loader = self.start.iter().fold(Loader::new().limits(self.limits()), Loader::start);
        let loader = self.schema.iter().fold(loader, Loader::schema);
        let loader = self
            .ignore
            .iter()
            .fold(self.constraints.iter().fold(loader, Loader::constraint), Loader::ignore);
        let spec = loader.load(path)?;
        if !spec.warnings().is_empty() {
            terminal::say(spec.warnings().render(terminal::color(&std::io::stderr())).trim_end());
        }
        Ok(spec)
    }
}

/// A flag whose values are these names.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0))
        .map(|name| choices.iter().find(|choice| choice.0 == name).unwrap_or(&choices[0]).1)
}

/// A size such as `4096`, `4k` or `1MB`.
pub fn bytes(text: &str) -> Result<u64, String> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = ["", "k", "m", "g"]
        .iter()
        .position(|known| *known == unit.trim().to_lowercase().trim_end_matches(['i', 'b']));
    digits
        .parse::<u64>()
        .ok()
        .zip(shift)
        .and_then(|(n, shift)| n.checked_mul(1 << (10 * shift)))
        .ok_or_else(|| "expected a number of bytes, such as 4096, 4k or 1M".to_owned())
}

/// The number of threads: by default, one for each core.
pub fn jobs(asked: Option<u16>) -> usize {
    asked.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
}

/// A random seed, below 2^53 so that every JSON reader gets it right.
pub fn any_seed() -> u64 {
    RandomState::new().hash_one(0) >> 11
}

/// A positive time such as `10` or `0.5`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let time = text
        .parse()
        .ok()
        .filter(|seconds| (f64::MIN_POSITIVE..1e9).contains(seconds))
        .map(Duration::from_secs_f64);
    time.ok_or_else(|| "expected a positive number of seconds, such as 10 or 0.5".to_owned())
}
