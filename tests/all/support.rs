//! Helpers that several modules share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use specgen::{Criterion, GoalReport, Mode, Options, Sample, Score, Spec, Stage, Status};

pub const CRITERIA: [Criterion; 7] = [
    Criterion::Decision,
    Criterion::Condition,
    Criterion::MultiCondition,
    Criterion::Mcdc,
    Criterion::Limit,
    Criterion::Mutation,
    Criterion::KPath,
];

/// All that one run gives.
pub struct Run {
    pub samples: Vec<Sample>,
    pub goals: Vec<GoalReport>,
}

impl Run {
    pub fn texts(&self) -> BTreeSet<String> {
        self.samples.iter().map(text).collect()
    }

    pub fn violated(&self) -> BTreeSet<&str> {
        self.samples.iter().filter_map(|sample| sample.violates.as_deref()).collect()
    }

    pub fn goals_with(&self, status: Status) -> Vec<&str> {
        self.goals
            .iter()
            .filter(|goal| goal.status == status)
            .map(|goal| goal.goal.as_str())
            .collect()
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn text(sample: &Sample) -> String {
    String::from_utf8_lossy(&sample.bytes).into_owned()
}

pub fn options(mode: Mode, change: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::new(mode);
    change(&mut options);
    options
}

/// Generates, and holds each label against the score of the bytes.
#[track_caller]
pub fn run(spec: &Spec, options: Options) -> Run {
    let mode = options.mode;
    let generator = spec.generator(options).unwrap();
    let samples = generator.samples().collect::<Result<Vec<_>, _>>().unwrap();
    for sample in &samples {
        assert_eq!(wrong_label(spec, sample), None);
        assert!(
            mode != Mode::Valid || sample.stage == Stage::Valid,
            "valid mode gave {:?}",
            text(sample)
        );
        assert!(
            mode != Mode::Violate || sample.stage != Stage::Valid,
            "violate mode gave {:?}",
            text(sample)
        );
    }
    Run { samples, goals: generator.goals().to_vec() }
}

/// How the label of a sample differs from its score, if it does.
pub fn wrong_label(spec: &Spec, sample: &Sample) -> Option<String> {
    disagreement(&spec.score(&sample.bytes).unwrap(), sample)
}

pub fn disagreement(score: &Score, sample: &Sample) -> Option<String> {
    let violated: BTreeSet<&str> =
        score.violations.iter().map(|violation| violation.constraint.as_str()).collect();
    let agrees =
        score.stage == sample.stage && violated.iter().copied().eq(sample.violates.as_deref());
    (!agrees).then(|| {
        let (input, goal) = (sample.bytes.escape_ascii(), &sample.goal);
        format!(
            "\"{input}\" for {goal:?} is labelled {:?} {:?}, but scores {:?} {violated:?}",
            sample.stage, sample.violates, score.stage
        )
    })
}
