//! How correct an input is, and how close to a boundary.

mod binary;
mod derivation;
mod edits;
mod html;
mod interest;
mod mending;
mod paths;
mod reading;
mod render;
mod saving;
mod summary;
mod violation;

use std::sync::OnceLock;

use serde::Serialize;

use crate::error::Error;
use crate::eval::{Machine, Places, Trace};
use crate::ir::{Limit, NONE, NodeId, Program};
use crate::parse::{self, Chart, Fragment, Lookahead, Network, Parsed};
pub use binary::is_binary;
pub use derivation::DerivationNode;
pub use edits::Edit;
pub use interest::{Boundary, Interestingness, repetition_goals};
pub use paths::{paths_in, paths_of};
pub use reading::{Reader, Reading};
pub use summary::{Summary, hash};
pub use violation::Violation;

/// The first check that an input fails.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, serde::Deserialize,
)]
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
    /// False if that search ran out before it had ruled out a valid derivation. The input may then
    /// be valid, and all else is said of the best derivation that was found.
    pub decided: bool,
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
    /// For a valid input: the output that the spec expects of it, if it states one.
    #[serde(skip)]
    pub expected: Option<Vec<u8>>,
    #[serde(skip)]
    reach: Option<Box<summary::Reach>>,
}

/// Scores inputs, reusing its memory from one to the next.
pub struct Scorer<'s> {
    /// It has the tree of the latest input that was parsed.
    pub machine: Machine<'s>,
    /// Made on first use: a run that never parses need not pay for it.
    lookahead: &'s OnceLock<Lookahead>,
    places: &'s OnceLock<Places>,
    chart: Chart,
    max_repeat: u64,
    /// Made on first use.
    demanded: Option<interest::Demanded>,
    network: Option<Network>,
    surveying: bool,
}

impl Stage {
    /// The name that JSON output uses.
    pub fn name(self) -> &'static str {
        ["lexical", "syntax", "semantic", "valid"][self as usize]
    }
}

/// A scorer for `program`. The cells hold what all of its scorers share.
pub fn scorer<'s>(
    program: &'s Program,
    lookahead: &'s OnceLock<Lookahead>,
    places: &'s OnceLock<Places>,
) -> Scorer<'s> {
    Scorer {
        places,
        machine: Machine::new(program),
        lookahead,
        chart: Chart::default(),
        max_repeat: program.max_repeat(),
        demanded: None,
        network: None,
        surveying: false,
    }
}

impl<'s> Scorer<'s> {
    /// Sets the count that stands in for the maximum of an unbounded repetition.
    pub fn max_repeat(mut self, count: u64) -> Self {
        self.max_repeat = count;
        self
    }

    /// Judges `input` by the general parser and the reference evaluator alone.
    pub fn score(&mut self, input: &[u8]) -> Result<Score, Error> {
        self.score_with(input, &mut ())
    }

    /// Judges `input` byte for byte. Fails only where a limit is in the way.
    pub fn score_with(&mut self, input: &[u8], reader: &mut dyn Reader) -> Result<Score, Error> {
        let (program, is_survey) = (self.machine.program, self.surveying);
        let may_read = input.len() as u64 <= program.limits.size();
        if let Some(reading) = may_read.then(|| reader.read(input, is_survey)).flatten() {
            if is_survey {
                parse::load(&mut self.machine, input);
            }
            let mut score = self.blank(Stage::Valid, true);
            if let Some(reach) = &mut score.reach {
                reach
                    .paths
                    .extend(reading.calls.iter().flat_map(|&call| paths::pairs_at(program, call)));
            }
            self.rate(reading, &mut score);
            return Ok(score);
        }
        if let Some(root) = self.guess(input, self.surveying) {
            let mut score = self.blank(Stage::Valid, true);
            if self.score_tree(root, &mut score, true).is_ok_and(|valid| valid) {
                return Ok(score);
            }
        }
        // The full parser would need more still.
        (self.machine.limit != Some(Limit::Memory)).then_some(()).ok_or(Limit::Memory)?;
        let (stage, parsed) = self.classify_with(input, self.surveying, reader)?;
        let decided = stage == Stage::Valid || !parsed.may_be_valid;
        let mut score = Score { decided, ..self.blank(stage, parsed.exact) };
        let is_cut = parsed.missing > 0 && stage != Stage::Valid && binary::is_binary(input);
        match parsed.root {
            Some(root) => _ = self.score_tree(root, &mut score, false)?,
            None => self.score_failure(input, (&parsed, is_cut), reader, &mut score),
        }
        // One wrong field, with all else in its place, is no sign of a lost end.
        let reaches_end = score.violations.iter().any(|own| own.end == input.len());
        if is_cut && (stage < Stage::Semantic || !parsed.exact || score.violated > 1 && reaches_end)
        {
            let bytes = if parsed.missing == 1 { "byte" } else { "bytes" };
            score.hints.push(format!(
                "the input may be truncated: it needs at least {} more {bytes}",
                parsed.missing
            ));
        } else if stage != Stage::Valid && decided && !binary::is_binary(input) {
            score.hints.extend(self.saving_hint(input, stage, reader));
        }
        Ok(score)
    }

    /// A tree that is likely to be a valid derivation, if there is one.
    fn guess(&mut self, input: &[u8], detailed: bool) -> Option<NodeId> {
        self.machine.limit = None;
        (input.len() as u64 <= self.machine.program.limits.size())
            .then(|| parse::load(&mut self.machine, input))?;
        let lookahead = self.lookahead();
        parse::descend(&mut self.machine, lookahead, detailed).map(|guess| guess.root)
    }

    /// What descent finds for the machine's input, judged, and the steps that it took.
    fn judged_guess(&mut self, detailed: bool) -> Option<(Parsed, u64)> {
        let (lookahead, mark) = (self.lookahead(), self.machine.tree.mark());
        self.machine.limit = None;
        let found = parse::descend(&mut self.machine, lookahead, detailed).and_then(|guess| {
            let findings = self.machine.evaluate(guess.root);
            let (violated, fulfilled) =
                (findings.violations.len() as u32, findings.fulfilled as u32);
            let parsed = Parsed {
                root: Some(guess.root),
                violated,
                fulfilled,
                exact: violated == 0,
                ..Parsed::default()
            };
            (!findings.broken && self.machine.limit.is_none()).then_some((parsed, guess.steps))
        });
        if found.is_none() {
            self.machine.limit = None;
            self.machine.tree.rewind(mark);
        }
        found
    }

    /// The best derivation of the machine's input. Descent stands in where the full parser runs out,
    /// and for a large input goes first, to tell how much work is reasonable.
    fn best_derivation(&mut self, detailed: bool) -> Result<Parsed, Limit> {
        let mut fragment = Fragment::whole(&self.machine, detailed);
        let is_large = u64::from(fragment.to) > parse::LARGE;
        let mut guess = is_large.then(|| self.judged_guess(detailed)).flatten();
        if let Some((valid, _)) = guess.take_if(|guess| guess.0.violated == 0) {
            return Ok(valid);
        }
        fragment.guessed_in = guess.as_ref().map(|guess| guess.1);
        let lookahead = self.lookahead();
        let parsed = parse::parse(&mut self.machine, lookahead, &mut self.chart, fragment);
        match &parsed {
            Ok(Parsed { exact: false, .. }) | Err(Limit::Search | Limit::Memory) => {}
            _ => return parsed,
        }
        let guess = if is_large { guess } else { self.judged_guess(detailed) };
        self.machine.limit = None;
        Ok(match (parsed, guess) {
            (Ok(parsed), Some((guess, _)))
                if parsed.root.is_none() || guess.violated < parsed.violated =>
            {
                Parsed { may_be_valid: parsed.may_be_valid, missing: parsed.missing, ..guess }
            }
            (Err(_), Some((guess, _))) => Parsed { may_be_valid: true, ..guess },
            (parsed, _) => parsed?,
        })
    }

    /// The root of a valid derivation, if descent finds one. The tree is left evaluated.
    pub fn quickly_valid(&mut self, input: &[u8]) -> Option<NodeId> {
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
            decided: true,
            boundaries: Vec::new(),
            interestingness: Interestingness::default(),
            unexercised: Vec::new(),
            error_offset: None,
            edits: Vec::new(),
            hints: Vec::new(),
            expected: None,
            reach,
        }
    }

    /// The stage alone, and the best derivation, which stays in the machine.
    pub fn classify(&mut self, input: &[u8], detailed: bool) -> Result<(Stage, Parsed), Limit> {
        self.classify_with(input, detailed, &mut ())
    }

    fn classify_with(
        &mut self,
        input: &[u8],
        detailed: bool,
        reader: &mut dyn Reader,
    ) -> Result<(Stage, Parsed), Limit> {
        if input.len() as u64 > self.machine.program.limits.size() {
            return Err(Limit::Size);
        }
        parse::load(&mut self.machine, input);
        if let Some(furthest) = self.strays().next() {
            return Ok((Stage::Lexical, Parsed { exact: true, furthest, ..Parsed::default() }));
        } else if let Some(furthest) = self.sure_stop(input, reader) {
            return Ok((Stage::Syntax, Parsed { exact: true, furthest, ..Parsed::default() }));
        }
        let parsed = self.best_derivation(detailed)?;
        let stage = match parsed.root {
            None => Stage::Syntax,
            Some(_) if parsed.violated > 0 => Stage::Semantic,
            Some(_) => Stage::Valid,
        };
        Ok((stage, parsed))
    }

    /// The root of a valid derivation, with no search for any other kind.
    pub fn valid_root(&mut self, input: &[u8]) -> Option<NodeId> {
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
    fn score_tree(
        &mut self,
        root: NodeId,
        score: &mut Score,
        guessed: bool,
    ) -> Result<bool, Limit> {
        let program = self.machine.program;
        let places = self.places.get_or_init(|| Places::new(program));
        self.machine.trace = Some(Box::new(Trace::new(places)));
        self.machine.steps = 0;
        let findings = self.machine.evaluate(root);
        let closest = self.machine.trace.take().map(|trace| trace.closest).unwrap_or_default();
        self.machine.limit.map_or(Ok(()), Err)?;
        if guessed && !findings.is_valid() {
            return Ok(false);
        }
        let (is_valid, fulfilled) = (findings.is_valid(), findings.fulfilled);
        score.violated = findings.violations.len() as u64;
        if score.violated > 0 {
            score.correctness =
                (2.0 + fulfilled as f64 / (fulfilled + score.violated) as f64) / 3.0;
        }
        let expected = self.machine.expected(root).filter(|_| score.violated == 0);
        score.violations = self.describe(root, &findings.violations);
        let counts = interest::counts_in(&self.machine.tree, root);
        let exercised = findings.exercised;
        self.rate(
            Reading { fulfilled, exercised, closest, counts, expected, ..Reading::default() },
            score,
        );
        if let Some(reach) = &mut score.reach {
            paths_in(&self.machine.tree, root, summary::PATH_LENGTH, &mut reach.paths);
        }
        Ok(is_valid)
    }

    fn score_failure(
        &mut self,
        input: &[u8],
        (parsed, is_cut): (&Parsed, bool),
        reader: &mut dyn Reader,
        score: &mut Score,
    ) {
        let furthest = if is_cut && self.machine.program.lexer.is_none() {
            input.len() as u32
        } else {
            parsed.furthest
        };
        let (program, tree) = (self.machine.program, &self.machine.tree);
        let symbols = if program.lexer.is_some() { tree.tokens.len() } else { input.len() } as u64;
        let offset = if program.lexer.is_some() {
            tree.tokens.get(furthest as usize).map_or(input.len(), |token| token.start as usize)
        } else {
            furthest as usize
        };
        score.error_offset = Some(offset);
        let strays = self.strays().count();
        self.measure(input, (furthest, is_cut), reader, score);
        score.correctness = match score.stage {
            Stage::Lexical => (1.0 - strays as f64 / input.len() as f64) / 3.0,
            _ => (2.0 - score.distance as f64 / symbols.max(score.distance) as f64) / 3.0,
        };
        let advice =
            program.settings.hints.iter().filter(|hint| program.dfa(hint.0).accepts(input));
        score.hints = advice.map(|hint| hint.1.clone()).collect();
        // Where the cause is known to lie elsewhere, edits would only mislead.
        if is_cut || !score.hints.is_empty() {
            score.edits.clear();
        }
    }
}
