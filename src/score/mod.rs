//! How correct an input is, and how close to a boundary.

mod derivation;
mod edits;
mod html;
mod interest;
mod paths;
mod render;
mod saving;
mod summary;
mod violation;

use std::sync::OnceLock;

use serde::Serialize;

use crate::error::Error;
use crate::eval::Machine;
use crate::ir::{Limit, NONE, Program};
use crate::parse::{self, Chart, Fragment, Lookahead, Network, Parsed};
pub use derivation::DerivationNode;
pub use edits::Edit;
pub use interest::{Boundary, Interestingness, repetition_goals};
pub use paths::{paths_in, paths_of};
pub use summary::{Summary, hash};
pub use violation::Violation;

/// The first check that an input fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// It cannot be split into tokens or, without tokens, holds a byte that no terminal can match.
    Lexical,
    /// It has no derivation.
    Syntax,
    /// Every derivation violates a constraint.
    Semantic,
    /// It passes them all.
    Valid,
}

/// The verdict on one input. `docs/scoring.md` defines each figure.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The first check that it fails.
    pub stage: Stage,
    /// 1 if it is valid, and otherwise lower the earlier and the worse it fails.
    pub correctness: f64,
    /// The fewest edits of tokens, or of bytes, that put it in the grammar.
    pub distance: u64,
    /// False if `distance` is only an upper bound.
    pub distance_exact: bool,
    /// The instances of constraints that hold.
    pub fulfilled: u64,
    /// The instances that do not.
    pub violated: u64,
    /// Those instances, in input order.
    pub violations: Vec<Violation>,
    /// False if the search for the derivation with the fewest violations ran out of budget.
    pub violations_exact: bool,
    /// For each constraint that compares integers, its closest approach to a boundary; closest first.
    pub boundaries: Vec<Boundary>,
    /// How close the input is to boundaries overall.
    pub interestingness: Interestingness,
    /// The constraints that never apply to it.
    pub unexercised: Vec<String>,
    /// For an input that does not parse: the offset at which it first goes wrong.
    pub error_offset: Option<usize>,
    /// For such an input: the first of the edits that put it in the grammar.
    pub edits: Vec<Edit>,
    /// Likely causes of a failure, such as a final newline.
    pub hints: Vec<String>,
    #[serde(skip)]
    reach: Option<Box<summary::Reach>>,
}

/// Scores inputs, reusing its memory from one to the next.
pub struct Scorer<'s> {
    pub(crate) machine: Machine<'s>,
    /// Made on first use: a run that never parses need not pay for it.
    lookahead: &'s OnceLock<Lookahead>,
    chart: Chart,
    max_repeat: u64,
    /// Made on first use.
    credits: Option<interest::Credits>,
    network: Option<Network>,
    surveying: bool,
}

impl Stage {
    /// The name that JSON output uses.
    pub fn name(self) -> &'static str {
        ["lexical", "syntax", "semantic", "valid"][self as usize]
    }
}

impl<'s> Scorer<'s> {
    pub(crate) fn new(program: &'s Program, lookahead: &'s OnceLock<Lookahead>) -> Scorer<'s> {
        Scorer {
            machine: Machine::new(program),
            lookahead,
            chart: Chart::default(),
            max_repeat: program.max_repeat(),
            credits: None,
            network: None,
            surveying: false,
        }
    }

    /// Sets the count that stands in for the maximum of an unbounded repetition.
    pub fn max_repeat(mut self, count: u64) -> Self {
        self.max_repeat = count;
        self
    }

    /// Judges `input` byte for byte. Fails only where a limit is in the way.
    pub fn score(&mut self, input: &[u8]) -> Result<Score, Error> {
        if let Some(root) = self.guess(input, self.surveying) {
            let mut score = self.blank(Stage::Valid, true);
            if self.score_tree(root, &mut score, true).is_ok_and(|valid| valid) {
                return Ok(score);
            }
        }
        // The full parser would need more still.
        (self.machine.limit != Some(Limit::Memory)).then_some(()).ok_or(Limit::Memory)?;
        let (stage, parsed) = self.classify(input, self.surveying)?;
        let mut score = self.blank(stage, parsed.exact);
        match parsed.root {
            Some(root) => {
                if !self.score_tree(root, &mut score, false)? {
                    score.hints.extend(self.saving_hint(input, stage));
                }
            }
            None => self.score_failure(input, parsed.furthest, &mut score),
        }
        Ok(score)
    }

    /// A tree that is likely to be a valid derivation, if there is one.
    fn guess(&mut self, input: &[u8], detailed: bool) -> Option<u32> {
        self.machine.limit = None;
        (input.len() as u64 <= self.machine.program.limits.size())
            .then(|| parse::load(&mut self.machine, input))?;
        let lookahead = self.lookahead();
        parse::descend(&mut self.machine, lookahead, detailed)
    }

    /// The root of a valid derivation, if descent finds one. The tree is left evaluated.
    pub(crate) fn quickly_valid(&mut self, input: &[u8]) -> Option<u32> {
        let root = self.guess(input, false)?;
        (self.machine.evaluate(root).is_valid() && self.machine.limit.is_none()).then_some(root)
    }

    fn blank(&self, stage: Stage, violations_exact: bool) -> Score {
        let tree = &self.machine.tree;
        let tokens = || {
            summary::hash(
                tree.tokens
                    .iter()
                    .map(|token| tree.slice(token.start, token.end))
                    .collect::<Vec<_>>(),
            )
        };
        let reach = self
            .surveying
            .then(|| Box::new(summary::Reach { tokens: tokens(), ..Default::default() }));
        Score {
            stage,
            correctness: 1.0,
            distance: 0,
            distance_exact: true,
            fulfilled: 0,
            violated: 0,
            violations: Vec::new(),
            violations_exact,
            boundaries: Vec::new(),
            interestingness: Interestingness::default(),
            unexercised: Vec::new(),
            error_offset: None,
            edits: Vec::new(),
            hints: Vec::new(),
            reach,
        }
    }

    /// The stage alone, and the best derivation, which stays in the machine.
    pub(crate) fn classify(
        &mut self,
        input: &[u8],
        detailed: bool,
    ) -> Result<(Stage, Parsed), Limit> {
        if input.len() as u64 > self.machine.program.limits.size() {
            return Err(Limit::Size);
        }
        parse::load(&mut self.machine, input);
        if let Some(furthest) = self.strays().next() {
            return Ok((
                Stage::Lexical,
                Parsed {
                    root: None,
                    violated: 0,
                    fulfilled: 0,
                    exact: true,
                    may_be_valid: false,
                    furthest,
                },
            ));
        }
        let fragment = Fragment::whole(&self.machine, detailed);
        let lookahead = self.lookahead();
        let parsed = parse::parse(&mut self.machine, lookahead, &mut self.chart, fragment)?;
        let stage = match parsed.root {
            None => Stage::Syntax,
            Some(_) if parsed.violated > 0 => Stage::Semantic,
            Some(_) => Stage::Valid,
        };
        Ok((stage, parsed))
    }

    /// The root of a valid derivation, with no search for any other kind.
    pub(crate) fn valid_root(&mut self, input: &[u8]) -> Option<u32> {
        parse::load(&mut self.machine, input);
        let (fragment, lookahead) = (
            Fragment { valid_only: true, ..Fragment::whole(&self.machine, false) },
            self.lookahead(),
        );
        parse::parse(&mut self.machine, lookahead, &mut self.chart, fragment)
            .ok()
            .filter(|parsed| parsed.violated == 0)?
            .root
    }

    fn lookahead(&self) -> &'s Lookahead {
        self.lookahead.get_or_init(|| Lookahead::new(self.machine.program))
    }

    /// The positions of the symbols that no terminal can match.
    fn strays(&self) -> impl Iterator<Item = u32> + use<'_, 's> {
        let (tree, lookahead) = (&self.machine.tree, self.lookahead());
        let bytes = if self.machine.program.lexer.is_some() { &[] } else { &tree.bytes[..] };
        let tokens =
            (0..).zip(&tree.tokens).filter(|(_, token)| token.kind == NONE).map(|found| found.0);
        tokens.chain(
            (0..).zip(bytes).filter(move |(_, byte)| !lookahead.knows(**byte)).map(|found| found.0),
        )
    }

    /// Says whether the tree is a valid derivation. A `guessed` one that is not is left unscored.
    fn score_tree(&mut self, root: u32, score: &mut Score, guessed: bool) -> Result<bool, Limit> {
        let program = self.machine.program;
        self.machine.start_trace();
        self.machine.steps = 0;
        let findings = self.machine.evaluate(root);
        let trace = self.machine.trace.take().unwrap_or_default();
        self.machine.limit.map_or(Ok(()), Err)?;
        if guessed && !findings.is_valid() {
            return Ok(false);
        }
        (score.fulfilled, score.violated) = (findings.fulfilled, findings.violations.len() as u64);
        if score.violated > 0 {
            score.correctness =
                (2.0 + score.fulfilled as f64 / (score.fulfilled + score.violated) as f64) / 3.0;
        }
        score.violations = self.describe(root, &findings.violations);
        let idle = program.constraints.iter().zip(&findings.exercised).filter(|pair| !pair.1);
        score.unexercised = idle.map(|pair| pair.0.name.clone()).collect();
        self.rate(root, &trace, score);
        Ok(findings.is_valid())
    }

    fn score_failure(&mut self, input: &[u8], furthest: u32, score: &mut Score) {
        let (program, tree) = (self.machine.program, &self.machine.tree);
        let symbols = if program.lexer.is_some() { tree.tokens.len() } else { input.len() } as u64;
        let offset = if program.lexer.is_some() {
            tree.tokens.get(furthest as usize).map_or(input.len(), |token| token.start as usize)
        } else {
            furthest as usize
        };
        score.error_offset = Some(offset);
        let strays = self.strays().count();
        self.measure(input, furthest, score);
        score.correctness = match score.stage {
            Stage::Lexical => (1.0 - strays as f64 / input.len() as f64) / 3.0,
            _ => (2.0 - score.distance as f64 / symbols.max(score.distance) as f64) / 3.0,
        };
        let advice =
            program.settings.hints.iter().filter(|hint| program.dfa(hint.0).accepts(input));
        score.hints = advice.map(|hint| hint.1.clone()).collect();
        score.hints.extend(self.saving_hint(input, score.stage));
    }
}
