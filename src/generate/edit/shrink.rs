//! Makes an input smaller in small passes, until none helps. A candidate must keep the input's
//! label, which parsing decides, before the caller's test is asked about it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use specgen_compile::edit::Tolerance;

use crate::generate::search::{Cause, Changed, Search, Terms};
use crate::generate::size::mean_size;
use crate::ir::{AltId, ConstraintId, ElemId, Kind, Limit, Program};
use crate::random::Random;
use crate::score::{Scorer, Stage};
use crate::spec::Spec;
use crate::tree::{Draft, NodeKind, Part, Piece, Splice};

type Test<'t> = &'t mut dyn FnMut(&[u8]) -> ControlFlow<(), bool>;

/// The stage, and the constraints that are violated.
type Label = (Stage, BTreeSet<ConstraintId>);

struct Shrinker<'p, 't> {
    program: &'p Program,
    search: Search<'p>,
    scorer: Scorer<'p>,
    test: Test<'t>,
    label: Label,
    best: Vec<u8>,
    tried: FxHashSet<u64>,
    /// The bytes of candidates that may still be made. At 0 the search is over.
    budget: u64,
}

/// A pass tries its candidates at one piece, and says whether one was taken.
type Pass<'p, 't> = fn(&mut Shrinker<'p, 't>, &Arc<Draft>, u32) -> bool;

const BUDGET: u64 = 400 << 20;
/// The work to mend one candidate, for each of its pieces.
const MENDING_WORK: u64 = 30;
const MOST_HOISTED: usize = 12;
const WIDEST_WINDOW: usize = 4;
const WIDEST_PHRASE: usize = 24;

pub fn shrink(spec: &Spec, input: &[u8], test: Test<'_>) -> Result<Vec<u8>, Limit> {
    let (program, mut scorer) = (&*spec.program, spec.general_scorer());
    let label = label_of(&mut scorer, input)?;
    let runner = spec.editable().ok_or(Limit::Memory)?.runner(mean_size(spec, None));
    let (best, budget) = (input.to_vec(), program.limits.budget(BUDGET));
    let mut shrinker = Shrinker {
        program,
        search: Search::new(spec, runner, Vec::new()),
        scorer,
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

fn fewest_items(program: &Program, list: ElemId) -> u64 {
    if let Kind::Repeat { min, .. } = program.element(list).kind { min } else { 0 }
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
            let (mut draft, mut index) = (self.parsed(), 1);
            while let Some(current) =
                draft.as_ref().filter(|draft| index < draft.pieces.len() && self.budget > 0)
            {
                if passes.iter().any(|pass| pass(self, current, index as u32)) {
                    draft = self.parsed();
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

    /// Offers the draft with these splices and, if `smallest` names a piece, that one made anew.
    fn attempt(
        &mut self,
        draft: &Arc<Draft>,
        splices: &[Splice<'_>],
        smallest: Option<(u32, u64)>,
    ) -> bool {
        self.budget = self.budget.saturating_sub(draft.input().len() as u64 / 4);
        self.budget > 0
            && self.edited(draft, splices, smallest).is_some_and(|candidate| self.offer(&candidate))
    }

    fn edited(
        &mut self,
        draft: &Arc<Draft>,
        splices: &[Splice<'_>],
        smallest: Option<(u32, u64)>,
    ) -> Option<Vec<u8>> {
        let (program, search) = (self.program, &mut self.search);
        let terms = Terms {
            most_work: MENDING_WORK * (100 + draft.pieces.len() as u64),
            tolerated: AltId::below(program.alts.len()).collect(),
            waived: self.label.1.iter().copied().collect(),
            ..Terms::default()
        };
        search.begin(terms, Random::new(smallest.map_or(0, |smallest| smallest.1), &[]));
        let draft = match smallest {
            Some((piece, _)) => search.redrawn(draft, piece, 0, Tolerance::Strict, None)?,
            None => draft.spliced(program, splices),
        };
        self.tried.insert(!crate::score::hash(draft.input())).then_some(())?;
        let judged = search.settled(Changed { draft, is_resized: true }, 0)?;
        let is_violated = |&id| judged.waived.iter().any(|own| own.cause == Cause::Constraint(id));
        let has_label = judged.faults.is_empty() && self.label.1.iter().all(is_violated);
        has_label.then(|| judged.draft.input().to_vec())
    }

    /// The derivation of the best input so far.
    fn parsed(&mut self) -> Option<Arc<Draft>> {
        let root = self.scorer.classify(&self.best, true).ok()?.1.root?;
        Some(Arc::new(Draft::of(self.program, &self.scorer.machine.tree, root)))
    }

    fn drop_items(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let NodeKind::Repeat { count } = draft.piece(index).kind else { return false };
        let (items, spare) = (
            draft.children(index).collect::<Vec<_>>(),
            u64::from(count) - fewest_items(self.program, draft.piece(index).element),
        );
        chunks(items.len()).filter(|chunk| chunk.len() as u64 <= spare).any(|chunk| {
            self.attempt(
                draft,
                &[Splice::remove(
                    draft,
                    items[chunk.start]..draft.piece(items[chunk.end - 1]).after,
                )],
                None,
            )
        })
    }

    /// In `a ("," a)*`, the first item takes the place of what stands before the repetition.
    fn drop_head(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let (program, list) = (self.program, draft.piece(index));
        let (NodeKind::Repeat { count: 1.. }, Some(head)) =
            (list.kind, draft.children(list.parent).filter(|&other| other < index).last())
        else {
            return false;
        };
        let (element, item) = (draft.piece(head).element, index + 1..draft.piece(index + 1).after);
        let alike = |&inner: &u32| match (
            &program.element(element).kind,
            &program.element(draft.piece(inner).element).kind,
        ) {
            (Kind::Call(a, _), Kind::Call(b, _)) => a == b,
            (Kind::Terminal(a), Kind::Terminal(b)) => {
                program.terminal(*a).pattern == program.terminal(*b).pattern
            }
            _ => false,
        };
        item.clone().find(alike).is_some_and(|next| {
            self.attempt(
                draft,
                &[
                    Splice::replace(draft, head, Part::Copy(element, draft, next)),
                    Splice::remove(draft, item),
                ],
                None,
            )
        })
    }

    /// Lists that must keep step lose the same item: all those of one element, or any two.
    fn drop_column(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let own = draft.piece(index);
        let NodeKind::Repeat { count: count @ 1.. } = own.kind else { return false };
        let mut lists = BTreeMap::<_, Vec<u32>>::new();
        let shrinks = |piece: &Piece| {
            piece.kind == own.kind && fewest_items(self.program, piece.element) < count.into()
        };
        (0..)
            .zip(&draft.pieces)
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
                let items = lists.iter().filter_map(|&list| draft.children(list).nth(column));
                self.attempt(
                    draft,
                    &items
                        .map(|item| Splice::remove(draft, item..draft.piece(item).after))
                        .collect::<Vec<_>>(),
                    None,
                )
            })
        })
    }

    /// An item goes together with all those that share a word with it, in whatever lists they are,
    /// as a declaration does with its uses.
    fn drop_mentions(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let is_item = |piece: u32| {
            matches!(draft.piece(draft.piece(piece).parent).kind, NodeKind::Repeat { .. })
        };
        let is_word = |&leaf: &u32| {
            let size = self.program.element(draft.piece(leaf).element).size;
            draft.piece(leaf).kind == NodeKind::Leaf
                && size.min != size.max
                && !draft.text(leaf).is_empty()
        };
        let item_of = |leaf: u32| {
            std::iter::successors(Some(leaf), |&piece| Some(draft.piece(piece).parent))
                .take_while(|&piece| piece != 0)
                .find(|&piece| is_item(piece))
        };
        let words = (index..draft.piece(index).after)
            .filter(|_| is_item(index))
            .filter(is_word)
            .take(WIDEST_WINDOW);
        let groups = words.map(|word| {
            let same = (1..draft.pieces.len() as u32)
                .filter(|&leaf| is_word(&leaf) && draft.text(leaf) == draft.text(word));
            let mut items: Vec<u32> = same.filter_map(item_of).chain([index]).collect();
            items.sort_unstable();
            items.dedup_by(|inner, outer| *inner < draft.piece(*outer).after);
            items
        });
        let groups: Vec<Vec<u32>> =
            groups.filter(|items| items.len() > 1 && items[0] == index).collect();
        groups.into_iter().any(|items| {
            let splices =
                items.into_iter().map(|item| Splice::remove(draft, item..draft.piece(item).after));
            self.attempt(draft, &splices.collect::<Vec<_>>(), None)
        })
    }

    /// Puts a descendant in the place of a node.
    fn hoist(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let (program, piece) = (self.program, draft.piece(index));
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
                let (fits, mut inner, mut found) = (program.stand_ins(rule), index + 1, Vec::new());
                while inner < piece.after && found.len() < MOST_HOISTED {
                    let fitting = draft.alt(inner).is_some_and(|alt| fits[program.alt(alt).rule]);
                    found.extend(fitting.then_some(inner));
                    inner = if fitting { draft.piece(inner).after } else { inner + 1 };
                }
                found.into_iter().any(|inner| {
                    self.attempt(
                        draft,
                        &[Splice::replace(draft, index, Part::Copy(element, draft, inner))],
                        None,
                    )
                })
            })
    }

    fn drop_optional(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        draft
            .optional(self.program, index)
            .is_some_and(|range| self.attempt(draft, &[Splice::remove(draft, range)], None))
    }

    fn smallest(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let size = self.program.element(draft.piece(index).element).drawn;
        let symbols = draft
            .text(index)
            .iter()
            .filter(|byte| self.program.lexer.is_none() || !byte.is_ascii_whitespace())
            .count();
        draft.alt(index).is_some()
            && symbols as u64 > size.min
            && (0..2).any(|turn| self.attempt(draft, &[], Some((index, turn))))
    }

    /// Cuts a terminal's text down, here alone and wherever else that text stands, as a name does.
    fn shorten(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let (program, text) = (self.program, draft.text(index));
        let Kind::Terminal(terminal) = program.element(draft.piece(index).element).kind else {
            return false;
        };
        if text.len() as u64 <= program.element(draft.piece(index).element).size.min {
            return false;
        }
        let accepts = |leaf: u32, text: &[u8]| match program.element(draft.piece(leaf).element).kind
        {
            Kind::Terminal(terminal) => program.dfa(terminal).accepts(text),
            _ => false,
        };
        let same: Vec<u32> = (1..draft.pieces.len() as u32)
            .filter(|&leaf| draft.text(leaf) == text && accepts(leaf, text))
            .collect();
        let cut = chunks(text.len())
            .take(400)
            .map(|chunk| [&text[..chunk.start], &text[chunk.end..]].concat());
        cut.chain([program.dfa(terminal).shortest()]).filter(|shorter| accepts(index, shorter)).any(
            |shorter| {
                let at = |&leaf: &u32| {
                    Splice::replace(draft, leaf, Part::Text(draft.piece(leaf).element, &shorter))
                };
                let everywhere = same.len() > 1
                    && same[0] == index
                    && same.iter().all(|&leaf| accepts(leaf, &shorter));
                everywhere && self.attempt(draft, &same.iter().map(at).collect::<Vec<_>>(), None)
                    || self.attempt(draft, &[at(&index)], None)
            },
        )
    }

    /// Takes out comments and the like. White space stays, so that the result can be read.
    fn drop_skipped(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let (input, end) = (draft.input(), draft.span(index).start);
        let before = (draft.piece(index).kind == NodeKind::Leaf && end <= input.len())
            .then(|| end - draft.lead(index).len()..end);
        let gaps = before
            .into_iter()
            .chain((index == 1).then(|| input.len() - draft.tail().len()..input.len()));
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
    fn drop_leaves(&mut self, draft: &Arc<Draft>, index: u32) -> bool {
        let is_leaf = |&leaf: &u32| {
            draft.piece(leaf).kind == NodeKind::Leaf
                && draft.span(leaf).end <= draft.input().len()
                && !draft.text(leaf).is_empty()
        };
        let start = draft.span(index).start;
        is_leaf(&index)
            && (index..draft.pieces.len() as u32).filter(is_leaf).take(WIDEST_WINDOW).any(|last| {
                self.offer(
                    &[&draft.input()[..start], &draft.input()[draft.span(last).end..]].concat(),
                )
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
