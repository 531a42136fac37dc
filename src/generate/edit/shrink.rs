//! Makes an input smaller in small passes, until none helps. A candidate must keep the input's
//! label, which parsing decides, before the caller's test is asked about it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use rustc_hash::FxHashSet;

use super::seed::{Seed, count_range, stand_ins};
use super::{Part, Splice};
use crate::generate::budget::Task;
use crate::generate::context::Context;
use crate::generate::route::{Aim, Place, Route};
use crate::generate::tactic::Tactics;
use crate::ir::{AltId, ConstraintId, Expr, Kind, Limit, NodeId, Program};
use crate::plan::Waiver;
use crate::random::Random;
use crate::score::{Scorer, Stage};
use crate::spec::Spec;
use crate::tree::{Edge, NodeKind};

type Test<'t> = &'t mut dyn FnMut(&[u8]) -> ControlFlow<(), bool>;

/// The stage, and the constraints that are violated.
type Label = (Stage, BTreeSet<ConstraintId>);

struct Shrinker<'p, 't> {
    program: &'p Program,
    cx: Context<'p>,
    tactics: Tactics<'p>,
    scorer: Scorer<'p>,
    /// For each alternative that can be violated: an aim that keeps mending from undoing that.
    aims: &'p [(AltId, Aim)],
    test: Test<'t>,
    label: Label,
    best: Vec<u8>,
    tried: FxHashSet<u64>,
    /// The bytes of candidates that may still be made. At 0 the search is over.
    budget: u64,
}

/// A pass tries its candidates at one piece, and says whether one was taken.
type Pass<'p, 't> = fn(&mut Shrinker<'p, 't>, &Seed, u32) -> bool;

const BUDGET: u64 = 400 << 20;
const MOST_HOISTED: usize = 12;
const WIDEST_WINDOW: usize = 4;
const WIDEST_PHRASE: usize = 24;

pub fn shrink(spec: &Spec, input: &[u8], test: Test<'_>) -> Result<Vec<u8>, Limit> {
    let (program, mut scorer) = (&*spec.program, spec.general_scorer());
    let label = label_of(&mut scorer, input)?;
    let kept = |(id, alt): (AltId, &crate::ir::Alt)| {
        let constraint = alt
            .requires
            .iter()
            .map(|require| require.constraint)
            .find(|constraint| label.1.contains(constraint))?;
        Some((id, Aim::new(Place::Alt(id), Expr::TRUE, Waiver::One(constraint))))
    };
    let aims: Vec<(AltId, Aim)> = program.reachable_alts().filter_map(kept).collect();
    let mut cx = Context::new(&spec.plan, &spec.lookahead);
    cx.settings.engines.solver = false;
    let (best, budget) = (input.to_vec(), program.limits.budget(BUDGET));
    let mut shrinker = Shrinker {
        program,
        cx,
        tactics: Tactics::default(),
        scorer,
        aims: &aims,
        test,
        label,
        best,
        tried: FxHashSet::default(),
        budget,
    };
    while shrinker.round() || shrinker.keep_a_part() {}
    Ok(shrinker.best)
}

fn label_of(scorer: &mut Scorer<'_>, input: &[u8]) -> Result<Label, Limit> {
    let (stage, parsed) = scorer.classify(input, false)?;
    let violations = parsed
        .root
        .filter(|_| stage == Stage::Semantic)
        .map_or(Vec::new(), |root| scorer.machine.evaluate(root).violations);
    if stage != Stage::Valid && parsed.may_be_valid {
        return Err(Limit::Search);
    }
    Ok((stage, violations.iter().map(|instance| instance.constraint).collect()))
}

/// Padding keeps some formats at one length, so there less content counts as smaller too.
fn weight(input: &[u8]) -> (usize, usize) {
    (input.len(), input.iter().filter(|&&byte| byte != 0).count())
}

/// The halves of `0..count`, then the quarters, and so on down to each one; later ones first.
fn chunks(count: usize) -> impl Iterator<Item = Range<usize>> {
    let widths = std::iter::successors(Some(count).filter(|&count| count > 0), |&width| {
        (width > 1).then(|| width.div_ceil(2))
    });
    widths.flat_map(move |width| {
        (0..count).step_by(width).rev().map(move |start| start..count.min(start + width))
    })
}

impl<'p, 't> Shrinker<'p, 't> {
    /// Runs every pass once, those that take the most first. Says whether another round may help.
    fn round(&mut self) -> bool {
        let before = weight(&self.best);
        let passes: [&[Pass<'p, 't>]; 4] = [
            &[Self::drop_items, Self::drop_head, Self::drop_column, Self::drop_mentions],
            &[Self::hoist, Self::drop_optional, Self::smallest],
            &[Self::shorten, Self::drop_skipped],
            &[Self::drop_leaves],
        ];
        for passes in passes {
            let (mut seed, mut index) = (Seed::parse(&mut self.scorer, &self.best), 1);
            while let Some(current) =
                seed.as_ref().filter(|seed| index < seed.pieces.len() && self.budget > 0)
            {
                if passes.iter().any(|pass| pass(self, current, index as u32)) {
                    seed = Seed::parse(&mut self.scorer, &self.best);
                } else {
                    index += 1;
                }
            }
        }
        if self.label.0 < Stage::Semantic {
            self.drop_symbols();
            self.drop_phrases();
        }
        weight(&self.best) < before && self.budget > 0
    }

    fn offer(&mut self, candidate: &[u8]) -> bool {
        let fresh = self.budget > 0
            && weight(candidate) < weight(&self.best)
            && self.tried.insert(crate::score::hash(candidate));
        if fresh {
            self.budget = self.budget.saturating_sub(candidate.len() as u64 + 200);
        }
        if !fresh || !label_of(&mut self.scorer, candidate).is_ok_and(|label| label == self.label) {
            return false;
        }
        let passes = (self.test)(candidate).continue_value();
        self.budget = passes.map_or(0, |_| self.budget);
        if passes == Some(true) {
            self.best = candidate.to_vec();
        }
        passes == Some(true)
    }

    /// Offers the seed with these splices and, if `smallest` names a piece, that one made anew.
    fn attempt(
        &mut self,
        seed: &Seed,
        splices: &[Splice<'_>],
        smallest: Option<(u32, u64)>,
    ) -> bool {
        self.budget = self.budget.saturating_sub(seed.input().len() as u64 / 4);
        self.budget > 0
            && self.edited(seed, splices, smallest).is_some_and(|candidate| self.offer(&candidate))
    }

    fn edited(
        &mut self,
        seed: &Seed,
        splices: &[Splice<'_>],
        smallest: Option<(u32, u64)>,
    ) -> Option<Vec<u8>> {
        let (program, mut run) = (self.program, self.tactics.start(&mut self.cx));
        let kept = seed.violations.first().and_then(|&(piece, _)| {
            Some((piece, self.aims.iter().find(|aim| Some(aim.0) == seed.alt(piece))?))
        });
        run.cx.reset(
            kept.map_or_else(Route::default, |kept| Route::new(&kept.1.1, run.cx.plan, 0)),
            300 + seed.pieces.len() as u64,
        );
        (run.cx.random, run.cx.settings.tolerated) = (
            Random::new(smallest.map_or(0, |smallest| smallest.1), &[]),
            AltId::below(program.alts.len()).collect(),
        );
        let (root, copying) = run.assemble(seed, splices);
        if smallest.is_none() && !self.tried.insert(!crate::score::hash(&run.cx.machine.tree.bytes))
        {
            return None;
        }
        let node =
            kept.map(|kept| copying.nodes[kept.0 as usize]).filter(|&node| node != NodeId::NONE);
        run.cx.route.reached =
            kept.zip(node).map(|(kept, node)| Edge { element: program.alt(kept.1.0).body, node });
        run.recount(root, &copying.resized).ok()?;
        if let Some((piece, _)) = smallest {
            let site = run
                .sites(root)
                .into_iter()
                .find(|site| site.edge.node == copying.nodes[piece as usize])?;
            run.renew(root, site, Task::SMALLEST).ok()?;
            run.recount(root, &[]).ok()?;
        }
        let violated: BTreeSet<ConstraintId> = run
            .cx
            .machine
            .evaluate(root)
            .violations
            .iter()
            .map(|instance| instance.constraint)
            .collect();
        if violated != self.label.1 {
            violated.is_superset(&self.label.1).then(|| run.mended(root).ok())??;
        }
        Some(run.cx.machine.tree.bytes.clone())
    }

    fn drop_items(&mut self, seed: &Seed, index: u32) -> bool {
        let NodeKind::Repeat { count } = seed.piece(index).kind else { return false };
        let (items, spare) = (
            seed.children(index).collect::<Vec<_>>(),
            u64::from(count) - count_range(self.program, seed.piece(index).element).0,
        );
        chunks(items.len()).filter(|chunk| chunk.len() as u64 <= spare).any(|chunk| {
            self.attempt(
                seed,
                &[Splice::remove(seed, items[chunk.start]..seed.piece(items[chunk.end - 1]).after)],
                None,
            )
        })
    }

    /// In `a ("," a)*`, the first item takes the place of what stands before the repetition.
    fn drop_head(&mut self, seed: &Seed, index: u32) -> bool {
        let (program, list) = (self.program, seed.piece(index));
        let (NodeKind::Repeat { count: 1.. }, Some(head)) =
            (list.kind, seed.children(list.parent).filter(|&other| other < index).last())
        else {
            return false;
        };
        let (element, item) = (seed.piece(head).element, index + 1..seed.piece(index + 1).after);
        let alike = |&inner: &u32| match (
            &program.element(element).kind,
            &program.element(seed.piece(inner).element).kind,
        ) {
            (Kind::Call(a, _), Kind::Call(b, _)) => a == b,
            (Kind::Terminal(a), Kind::Terminal(b)) => {
                program.terminal(*a).pattern == program.terminal(*b).pattern
            }
            _ => false,
        };
        item.clone().find(alike).is_some_and(|next| {
            self.attempt(
                seed,
                &[
                    Splice::replace(seed, head, Part::Copy(element, seed, next)),
                    Splice::remove(seed, item),
                ],
                None,
            )
        })
    }

    /// Lists that must keep step lose the same item: all those of one element, or any two.
    fn drop_column(&mut self, seed: &Seed, index: u32) -> bool {
        let own = seed.piece(index);
        let NodeKind::Repeat { count: count @ 1.. } = own.kind else { return false };
        let mut lists = BTreeMap::<_, Vec<u32>>::new();
        let shrinks = |piece: &super::seed::Piece| {
            piece.kind == own.kind && count_range(self.program, piece.element).0 < count.into()
        };
        (0..)
            .zip(&seed.pieces)
            .filter(|pair| shrinks(pair.1))
            .for_each(|(list, piece)| lists.entry(piece.element).or_default().push(list));
        let Some(alike) = lists.remove(&own.element).filter(|alike| alike[0] == index) else {
            return false;
        };
        let pairs = lists
            .into_values()
            .filter(|others| others[0] >= own.after)
            .take(4)
            .map(|others| [&alike[..], &others].concat());
        (alike.len() > 1).then(|| alike.clone()).into_iter().chain(pairs).any(|lists| {
            (0..count.min(64) as usize).any(|column| {
                let items = lists.iter().filter_map(|&list| seed.children(list).nth(column));
                self.attempt(
                    seed,
                    &items
                        .map(|item| Splice::remove(seed, item..seed.piece(item).after))
                        .collect::<Vec<_>>(),
                    None,
                )
            })
        })
    }

    /// An item goes together with all those that share a word with it, in whatever lists they are,
    /// as a declaration does with its uses.
    fn drop_mentions(&mut self, seed: &Seed, index: u32) -> bool {
        let is_item = |piece: u32| {
            matches!(seed.piece(seed.piece(piece).parent).kind, NodeKind::Repeat { .. })
        };
        let is_word = |&leaf: &u32| {
            let size = self.program.element(seed.piece(leaf).element).size;
            seed.piece(leaf).kind == NodeKind::Leaf
                && size.min != size.max
                && !seed.text(leaf).is_empty()
        };
        let item_of = |leaf: u32| {
            std::iter::successors(Some(leaf), |&piece| Some(seed.piece(piece).parent))
                .take_while(|&piece| piece != 0)
                .find(|&piece| is_item(piece))
        };
        let words = (index..seed.piece(index).after)
            .filter(|_| is_item(index))
            .filter(is_word)
            .take(WIDEST_WINDOW);
        let groups = words.map(|word| {
            let same = (1..seed.pieces.len() as u32)
                .filter(|&leaf| is_word(&leaf) && seed.text(leaf) == seed.text(word));
            let mut items: Vec<u32> = same.filter_map(item_of).chain([index]).collect();
            items.sort_unstable();
            items.dedup_by(|inner, outer| *inner < seed.piece(*outer).after);
            items
        });
        let groups: Vec<Vec<u32>> =
            groups.filter(|items| items.len() > 1 && items[0] == index).collect();
        groups.into_iter().any(|items| {
            let splices =
                items.into_iter().map(|item| Splice::remove(seed, item..seed.piece(item).after));
            self.attempt(seed, &splices.collect::<Vec<_>>(), None)
        })
    }

    /// Puts a descendant in the place of a node.
    fn hoist(&mut self, seed: &Seed, index: u32) -> bool {
        let (program, piece) = (self.program, seed.piece(index));
        // In a choice, the descendant may stand for another branch.
        let parent = program.element(piece.element).parent;
        let branches = if matches!(program.element(parent).kind, Kind::Choice(_)) {
            program.makers(parent)
        } else {
            vec![piece.element]
        };
        branches
            .into_iter()
            .filter_map(|id| Some((id, program.element(id).kind.rule()?)))
            .take(MOST_HOISTED)
            .any(|(element, rule)| {
                let (fits, mut inner, mut found) =
                    (stand_ins(program, rule), index + 1, Vec::new());
                while inner < piece.after && found.len() < MOST_HOISTED {
                    let fitting = seed.alt(inner).is_some_and(|alt| fits[program.alt(alt).rule]);
                    found.extend(fitting.then_some(inner));
                    inner = if fitting { seed.piece(inner).after } else { inner + 1 };
                }
                found.into_iter().any(|inner| {
                    self.attempt(
                        seed,
                        &[Splice::replace(seed, index, Part::Copy(element, seed, inner))],
                        None,
                    )
                })
            })
    }

    fn drop_optional(&mut self, seed: &Seed, index: u32) -> bool {
        seed.optional(self.program, index)
            .is_some_and(|range| self.attempt(seed, &[Splice::remove(seed, range)], None))
    }

    fn smallest(&mut self, seed: &Seed, index: u32) -> bool {
        let size = self.program.element(seed.piece(index).element).drawn;
        let symbols = seed
            .text(index)
            .iter()
            .filter(|byte| self.program.lexer.is_none() || !byte.is_ascii_whitespace())
            .count();
        seed.alt(index).is_some()
            && symbols as u64 > size.min
            && (0..2).any(|turn| self.attempt(seed, &[], Some((index, turn))))
    }

    /// Cuts a terminal's text down, here alone and wherever else that text stands, as a name does.
    fn shorten(&mut self, seed: &Seed, index: u32) -> bool {
        let (program, text) = (self.program, seed.text(index));
        let Kind::Terminal(terminal) = program.element(seed.piece(index).element).kind else {
            return false;
        };
        if text.len() as u64 <= program.element(seed.piece(index).element).size.min {
            return false;
        }
        let accepts = |leaf: u32, text: &[u8]| match program.element(seed.piece(leaf).element).kind
        {
            Kind::Terminal(terminal) => program.dfa(terminal).accepts(text),
            _ => false,
        };
        let same: Vec<u32> = (1..seed.pieces.len() as u32)
            .filter(|&leaf| seed.text(leaf) == text && accepts(leaf, text))
            .collect();
        let cut = chunks(text.len())
            .take(400)
            .map(|chunk| [&text[..chunk.start], &text[chunk.end..]].concat());
        cut.chain([program.dfa(terminal).shortest()]).filter(|shorter| accepts(index, shorter)).any(
            |shorter| {
                let at = |&leaf: &u32| {
                    Splice::replace(seed, leaf, Part::Text(seed.piece(leaf).element, &shorter))
                };
                let everywhere = same.len() > 1
                    && same[0] == index
                    && same.iter().all(|&leaf| accepts(leaf, &shorter));
                everywhere && self.attempt(seed, &same.iter().map(at).collect::<Vec<_>>(), None)
                    || self.attempt(seed, &[at(&index)], None)
            },
        )
    }

    /// Takes out comments and the like. White space stays, so that the result can be read.
    fn drop_skipped(&mut self, seed: &Seed, index: u32) -> bool {
        let (input, end) = (seed.input(), seed.span(index).start);
        let before = (seed.piece(index).kind == NodeKind::Leaf && end <= input.len())
            .then(|| end - seed.lead(index).len()..end);
        let gaps = before
            .into_iter()
            .chain((index == 1).then(|| input.len() - seed.tail().len()..input.len()));
        gaps.filter(|gap| {
            !input[gap.clone()].trim_ascii().is_empty() || gap.start == 0 && gap.end > 0
        })
        .any(|gap| {
            let blank = if gap.start == 0 {
                &[]
            } else {
                &input[gap.start..gap.end - input[gap.clone()].trim_ascii_start().len()]
            };
            [blank, b" ", b"\n"]
                .iter()
                .any(|left| self.offer(&[&input[..gap.start], left, &input[gap.end..]].concat()))
        })
    }

    /// Takes out a few terminals in a row, which need not be one node: the head of a list with its
    /// comma, or a keyword with its brackets.
    fn drop_leaves(&mut self, seed: &Seed, index: u32) -> bool {
        let is_leaf = |&leaf: &u32| {
            seed.piece(leaf).kind == NodeKind::Leaf
                && seed.span(leaf).end <= seed.input().len()
                && !seed.text(leaf).is_empty()
        };
        let start = seed.span(index).start;
        is_leaf(&index)
            && (index..seed.pieces.len() as u32).filter(is_leaf).take(WIDEST_WINDOW).any(|last| {
                self.offer(&[&seed.input()[..start], &seed.input()[seed.span(last).end..]].concat())
            })
    }

    /// A part of a few bytes may be an input of another form, as a number is inside quotes.
    fn keep_a_part(&mut self) -> bool {
        let whole = self.best.clone();
        let mut parts = (1..whole.len()).flat_map(|width| whole.windows(width));
        whole.len() <= 2 * WIDEST_WINDOW && parts.any(|part| self.offer(part))
    }

    /// Where the best input can be cut: after each token or, without tokens, each byte.
    fn cuts(&self, in_tokens: bool) -> Vec<usize> {
        let Some(lexer) = self.program.lexer.as_ref().filter(|_| in_tokens) else {
            return (0..=self.best.len()).collect();
        };
        let mut tokens = Vec::new();
        lexer.split(&self.best, 0, &mut tokens);
        [0].into_iter().chain(tokens.iter().map(|token| token.end as usize)).collect()
    }

    fn without(&self, range: Range<usize>) -> Vec<u8> {
        [&self.best[..range.start], &self.best[range.end..]].concat()
    }

    /// For an input without a derivation: takes out runs of lines, of tokens, and of bytes.
    fn drop_symbols(&mut self) {
        for unit in 0..3 {
            let mut width = usize::MAX;
            while width > 1 && self.budget > 0 {
                let lines = || {
                    [0].into_iter()
                        .chain(memchr::memchr_iter(b'\n', &self.best).map(|at| at + 1))
                        .collect()
                };
                let cuts: Vec<usize> = if unit == 0 { lines() } else { self.cuts(unit == 1) };
                width = width.min(cuts.len()).div_ceil(2);
                // From the end, so that what is taken out moves nothing that is still to be tried.
                for start in (0..cuts.len() - 1).step_by(width).rev() {
                    let _ = self.budget > 0
                        && self.offer(
                            &self.without(cuts[start]..cuts[(start + width).min(cuts.len() - 1)]),
                        );
                }
            }
        }
    }

    /// The same for any short run whose loss takes the input no further from the grammar, as that
    /// of a whole phrase does. The test is spared all the others.
    fn drop_phrases(&mut self) {
        let distance = |shrinker: &mut Self, input: &[u8]| {
            shrinker.budget = shrinker.budget.saturating_sub(100 * input.len() as u64);
            shrinker.scorer.score(input).map_or(u64::MAX, |score| score.distance)
        };
        let (mut cuts, mut start, most) = (self.cuts(true), 0, distance(self, &self.best.clone()));
        while start < cuts.len() && self.budget > 0 {
            let taken = (start + 2..cuts.len().min(start + WIDEST_PHRASE)).any(|end| {
                let candidate = self.without(cuts[start]..cuts[end]);
                self.budget > 0 && distance(self, &candidate) <= most && self.offer(&candidate)
            });
            if taken { cuts = self.cuts(true) } else { start += 1 }
        }
    }
}
