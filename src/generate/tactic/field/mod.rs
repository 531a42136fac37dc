//! Fields whose text is chosen first, from what is wanted of them: a number, a pick, a string of an
//! automaton, or the text that some decoding takes to a number.

mod decoded;

use std::cell::RefCell;
use std::sync::Arc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::Table;
use super::spell::{is_one_piece, node_of, spell_number};
use crate::generate::budget::Task;
use crate::generate::context::Context;
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{FIELD_TRIES, ORDERED_DRAWS, SMALL_FIELD, WIDE_TEXT};
use crate::generate::run::{Run, Scrutiny, Tactic, Turn};
use crate::ir::{Dfa, ElemId, Expr, Kind, Measure, Op, Value};
use crate::parse::Chart;
use crate::plan::{Known, Lengths, Spelling, TextTest, recase, strings};
use crate::smt::IntSet;
use crate::tree::NodeId;

/// Each table holds the results of a pure function, and is dropped when it has this many.
const MAX_REMEMBERED: usize = 4096;

type Automaton = Arc<(Dfa, Lengths)>;

#[derive(Default)]
pub struct Field {
    chart: RefCell<Chart>,
    automata: Table<(ElemId, TextTest<Known>), Option<Automaton>>,
    decodings: decoded::Decodings,
    texts: Table<ElemId, Option<Arc<[Vec<u8>]>>>,
}

/// One try at the text of an element.
struct Speller<'a, 'p> {
    cx: &'a mut Context<'p>,
    id: ElemId,
    turn: Turn,
    demands: &'a Demands<'p>,
    lengths: Option<IntSet>,
    text: Vec<u8>,
}

impl<'p> Tactic<'p> for Field {
    fn make(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<NodeId>> {
        if turn.task.has_goal {
            return None;
        } else if turn.number > 0
            && let Some(found) = self.exhaust(run, id, turn, demands)
        {
            return Some(found);
        } else if demands.wants.is_empty()
            || !is_spelled(run.cx, id, demands)
            || passes_by_chance(run.cx, id, demands)
        {
            return None;
        }
        let mut lengths = demands.ints(Measure::Len);
        if let Some(width) = run.cx.plan.item_width(id) {
            let count = match &run.cx.program.element(id).kind {
                Kind::Counted { item, count } => {
                    Some(run.computed_count(*item, count).map(IBig::from))
                }
                _ => demands.ints(Measure::Count).map(|counts| {
                    counts
                        .preferring_up_to(turn.task.bytes.max(8))
                        .sample(&mut run.cx.random)
                        .ok_or(Failure::RuledOut)
                }),
            };
            match count {
                Some(Ok(count)) => {
                    lengths = Some(
                        lengths.unwrap_or_else(IntSet::all).intersect(&IntSet::one(count * width)),
                    )
                }
                Some(Err(failure)) => return Some(Err(failure)),
                None => {}
            }
        }
        let text = std::mem::take(&mut run.cx.output.scratch);
        let mut speller = Speller { cx: run.cx, id, turn, demands, lengths, text };
        let found = self.choose_text(&mut speller).map(|()| speller.keep_to_weights());
        let text = speller.text;
        run.cx.effort.work += text.len() as u64 / 64;
        let node = found.and_then(|()| {
            node_of(run, &mut self.chart.borrow_mut(), id, &text).ok_or(Failure::Unlucky)
        });
        run.cx.output.scratch = text;
        Some(node)
    }
}

/// Whether a rule with nodes inside has only tests of its text that it tends to pass anyway. Its
/// grammar is then far quicker than parsing a text that is made for it.
fn passes_by_chance(cx: &mut Context<'_>, id: ElemId, demands: &Demands<'_>) -> bool {
    let (program, element, mut text) = (cx.program, cx.program.element(id), Vec::new());
    let passes = |want: &Want<'_>, text: &[u8]| matches!(&want.allowed, Allowed::Language(test) if test.holds(program, text));
    !element.inert
        && element.kind.rule().is_some()
        && demands.own().all(|want| matches!(want.allowed, Allowed::Language(_)))
        && (0..2)
            .all(|_| cx.natural(id, &mut text) && demands.own().all(|want| passes(want, &text)))
}

/// A spelling of each number that is wanted of an element, if they are few.
fn few_numbers(cx: &Context<'_>, id: ElemId, demands: &Demands<'_>) -> Option<Arc<[Vec<u8>]>> {
    let measure = demands
        .own()
        .find(|want| want.measure.is_content() && want.allowed.ints().is_some())?
        .measure;
    let wanted = demands.ints(measure)?.intersect(&cx.plan.range(id, measure).0);
    let (least, most) = (i64::try_from(wanted.min()?).ok()?, i64::try_from(wanted.max()?).ok()?);
    let spell = |n: IBig| {
        let mut text = Vec::new();
        (wanted.contains(&n) && spell_number(cx, id, measure, &n, None, &mut text)).then_some(text)
    };
    (most.abs_diff(least) < SMALL_FIELD as u64)
        .then(|| (least..=most).map(IBig::from).filter_map(spell).collect())
}

/// Whether the wants of an element are met by choosing its text, and not its structure.
fn is_spelled(cx: &Context<'_>, id: ElemId, demands: &Demands<'_>) -> bool {
    let (program, element) = (cx.program, cx.program.element(id));
    let is_one_element = |&alt: &_| matches!(program.body(alt), &[only] if program.is_single(only));
    let hands_on = || {
        !element.inert
            && element
                .kind
                .rule()
                .is_some_and(|rule| program.rule(rule).alts.iter().all(is_one_element))
    };
    // Where items differ in width, a text neither follows from a count nor tells the nodes inside it.
    let is_uneven = element.kind.rule().is_none() && cx.plan.item_width(id).is_none();
    if is_uneven
        && (!element.inert && element.kind.item().is_some()
            || demands.own().any(|want| want.measure == Measure::Count))
    {
        return false;
    }
    demands.own().any(|want| match (want.measure, &want.allowed) {
        (Measure::Count | Measure::Value, _) => false,
        (Measure::Len, _) => {
            cx.plan.item_width(id).is_none()
                && element.inert
                && is_one_piece(cx, id)
                && cx.plan.lengths(id).is_some()
        }
        (Measure::Decoded, _) => {
            let is_flat = element.inert || cx.plan.item_width(id).is_some();
            is_flat && want.decoding.is_some() && cx.plan.drawn(id).is_some()
        }
        _ => !hands_on() && (element.kind.rule().is_some() || program.language(id).is_some()),
    })
}

impl<'p> Field {
    /// Goes through every text of a small field, so that failing is a proof, once chance has had
    /// all of its tries or as many as there are texts.
    fn exhaust(
        &self,
        run: &mut Run<'_, 'p>,
        id: ElemId,
        turn: Turn,
        demands: &Demands<'p>,
    ) -> Option<Outcome<NodeId>> {
        let (cx, element) = (&*run.cx, run.cx.program.element(id));
        let is_tested = turn.scrutiny == Scrutiny::Tested
            || turn.scrutiny == Scrutiny::Typed && element.size.min == element.size.max;
        (is_tested && element.inert && is_one_piece(cx, id)).then_some(())?;
        let list = || {
            strings(cx.plan.drawn(id).filter(|_| element.size.max <= 64)?.0, SMALL_FIELD)
                .map(Arc::from)
        };
        let texts = self.texts.borrow_mut().entry(id).or_insert_with(list).clone();
        let is_last = turn.number + 1 == FIELD_TRIES;
        let texts = match texts {
            Some(texts) if texts.len() <= turn.number as usize => texts,
            texts => is_last.then(|| few_numbers(cx, id, demands).or(texts))??,
        };
        // A step that shares no factor with their number goes through all, in no order that shows.
        let (start, step) = (run.cx.checkpoint(), [521, 523, 541, 547][run.cx.random.index(4)]);
        run.cx.effort.work += texts.len() as u64 / 16;
        for index in 0..texts.len() {
            let node = node_of(
                run,
                &mut self.chart.borrow_mut(),
                id,
                &texts[(turn.offset as usize + index * step) % texts.len()],
            );
            if let Some(node) = node.filter(|&node| run.accepts(Value::Node(node), start.env)) {
                return Some(Ok(node));
            }
            run.rewind(start);
        }
        Some(Err(Failure::RuledOut))
    }

    fn choose_text(&self, speller: &mut Speller<'_, 'p>) -> Outcome<()> {
        let own = speller.demands.own();
        speller.text.clear();
        let is_huge = |least: &IBig| *least > speller.cx.program.limits.size().into();
        Failure::RuledOut
            .unless(!speller.lengths.as_ref().and_then(IntSet::min).is_some_and(is_huge))?;
        let texts = |want: &Want<'p>| {
            if let Allowed::Texts(texts) = want.allowed {
                Some((want.any_case, texts, want.measure))
            } else {
                None
            }
        };
        let tests = own.clone().filter_map(|want| {
            if let Allowed::Language(test) = &want.allowed { Some(test.clone()) } else { None }
        });
        let breadth = |texts: Value| match texts {
            Value::List(list) => speller.cx.machine.heap.items(list).len(),
            Value::Names(..) => usize::MAX,
            _ => 1,
        };
        let is_number =
            |want: &&Want<'p>| want.measure.is_content() && want.measure != Measure::Text;
        if let Some((any_case, texts, measure)) =
            own.clone().filter_map(texts).min_by_key(|found| (found.0, breadth(found.1)))
        {
            speller.pick(texts, measure, any_case)
        } else if let Some(want) = own.clone().find(is_number) {
            speller.number(want.measure)
        } else if let Some(counts) = speller.character_counts(tests.clone().next().is_some()) {
            let lengths = speller.lengths.take().unwrap_or_else(IntSet::all);
            speller.lengths = Some(lengths.intersect(&counts));
            self.of_language(speller, tests.collect())
        } else if let Some(decoding) = own.clone().find_map(|want| want.decoding) {
            self.decodings.spell(speller, decoding)
        } else {
            self.of_language(speller, tests.collect())
        }
    }

    fn of_language(
        &self,
        speller: &mut Speller<'_, 'p>,
        tests: Vec<TextTest<Known>>,
    ) -> Outcome<()> {
        let (program, id) = (speller.cx.program, speller.id);
        let tries = match () {
            _ if speller.cx.plan.overstates_drawn(id) => 4 * FIELD_TRIES,
            _ if tests.is_empty() => u32::from(!speller.turn.task.fill),
            // Each text that it must follow would need an automaton of its own.
            _ if tests.iter().any(|test| matches!(test, TextTest::Order(..))) => 2 * ORDERED_DRAWS,
            _ => 2,
        };
        let (is_free, test) = (tests.is_empty(), TextTest::All(tests));
        // The element's own weights come first, where they stand a chance.
        let passes = |it: &mut Speller| it.natural() && (is_free || test.holds(program, &it.text));
        if speller.nearest(passes) || (0..tries).any(|_| passes(speller)) {
            return Ok(());
        }
        let drawn = speller.cx.plan.drawn(id);
        if is_free {
            return drawn
                .ok_or(Failure::RuledOut)
                .and_then(|(dfa, table)| speller.of_length(dfa, table));
        }
        let build = |(_, test): &(ElemId, TextTest<Known>)| {
            // Without an automaton of its own, the element is offered any text that passes.
            let anything =
                drawn.is_none().then(|| Dfa::build([&crate::ir::Pattern::printable()])).flatten();
            let automaton = |field| {
                test.within(program, field)
                    .and_then(|dfa| Lengths::new(&dfa).map(|table| (dfa, table)))
            };
            let first = automaton(drawn.map(|drawn| drawn.0).or(anything.as_ref())?)?;
            // What has weight 0 is used only where the test leaves nothing else.
            let accepted =
                program.language(id).filter(|_| first.1.set.is_empty()).and_then(automaton);
            // Of those, the ones that leave an alphabet least.
            let nearest =
                accepted.as_ref().zip(program.alphabet.as_ref()).and_then(|(all, alphabet)| {
                    let shared =
                        alphabet.with_exceptions().filter_map(|own| all.0.intersect(&own, true));
                    shared
                        .filter(|dfa| dfa.start != Dfa::DEAD)
                        .find_map(|dfa| Some((Lengths::new(&dfa)?, dfa)))
                });
            Some(Arc::new(nearest.map(|own| (own.1, own.0)).or(accepted).unwrap_or(first)))
        };
        let automaton = remembered(&self.automata)
            .entry((id, test))
            .or_insert_with_key(build)
            .clone()
            .ok_or(Failure::Unlucky)?;
        speller.of_length(&automaton.0, &automaton.1)
    }
}

fn remembered<K, V>(table: &Table<K, V>) -> std::cell::RefMut<'_, FxHashMap<K, V>> {
    let mut table = table.borrow_mut();
    if table.len() >= MAX_REMEMBERED {
        table.clear();
    }
    table
}

impl Speller<'_, '_> {
    /// The numbers of characters that are wanted, where they are better taken for lengths in bytes:
    /// a search among wide characters is slow for a long text, and would not keep a pattern.
    fn character_counts(&self, has_pattern: bool) -> Option<IntSet> {
        let counts_characters = |decoding: &Expr| match decoding.split() {
            Some((Op::Count, [Expr::Op(Op::Chars, of)])) => {
                of[0] == Expr::ITEM
                    || matches!(of[0].split(), Some((Op::Text, [node])) if *node == Expr::ITEM)
            }
            _ => false,
        };
        let wants = self.demands.own().filter(|want| want.decoding.is_some_and(counts_characters));
        let counts =
            wants.filter_map(|want| want.allowed.ints().cloned()).reduce(|a, b| a.intersect(&b))?;
        let is_long = counts.min().is_some_and(|least| *least > WIDE_TEXT.into());
        (has_pattern || is_long || self.turn.number > 1).then_some(counts)
    }

    /// Draws any text of the element, and says whether it has a length that is wanted.
    fn natural(&mut self) -> bool {
        self.cx.natural(self.id, &mut self.text)
            && self.lengths.as_ref().is_none_or(|lengths| lengths.contains(&self.text.len().into()))
    }

    /// How many items are still to rise above this one or, if it is negative, to fall below it.
    fn crowd(&self) -> Option<i32> {
        self.demands.own().map(|want| want.crowd).find(|&crowd| crowd != 0)
    }

    /// Of several texts that `draw` makes, takes the one that leaves most room for such items.
    fn nearest(&mut self, draw: impl Fn(&mut Self) -> bool) -> bool {
        let Some(crowd) = self.crowd() else { return false };
        let draws = (2 * crowd.unsigned_abs()).min(ORDERED_DRAWS);
        let texts = (0..draws).filter_map(|_| {
            draw(self).then_some(())?;
            Some(self.text.clone())
        });
        let best = if crowd > 0 { texts.min() } else { texts.max() };
        best.map(|best| self.text = best).is_some()
    }

    /// That one side of an `or` names a text of weight 0 is no reason to generate it, until others have failed.
    fn keep_to_weights(&mut self) {
        let is_named =
            self.demands.own().any(|want| want.is_optional && want.allowed.ints().is_none());
        let drawn = (is_named
            && self.turn.scrutiny != Scrutiny::None
            && self.turn.number + 2 < FIELD_TRIES)
            .then(|| self.cx.plan.drawn(self.id))
            .flatten();
        if drawn.is_some_and(|drawn| !drawn.0.accepts(&self.text)) {
            self.natural();
        }
    }

    fn pick(&mut self, texts: Value, measure: Measure, any_case: bool) -> Outcome<()> {
        let (cx, id) = (&mut *self.cx, self.id);
        match cx.candidate(texts, (self.turn.offset, self.turn.number)).ok_or(Failure::RuledOut)? {
            Value::Text(found) => self.text.extend_from_slice(cx.machine.heap.bytes(found)),
            number => {
                let n = cx.machine.heap.big(number);
                return Failure::Unlucky.unless(
                    n.is_some_and(|n| spell_number(cx, id, measure, &n, None, &mut self.text)),
                );
            }
        }
        // The case varies within what the element generates or, failing that, is fitted to what it accepts.
        if any_case {
            let percent = [0, 0, 50, 100][cx.random.index(4)];
            let is_varied = cx.plan.drawn(id).is_some_and(|drawn| {
                recase(drawn.0, &mut self.text, || cx.random.percent(percent))
            });
            if let Some(language) = cx.program.language(id).filter(|_| !is_varied) {
                recase(language, &mut self.text, || false);
            }
        }
        Ok(())
    }

    fn number(&mut self, measure: Measure) -> Outcome<()> {
        let mut range = self.demands.ints(measure).ok_or(Failure::RuledOut)?;
        let crowd = self.crowd();
        let is_narrow =
            range.min().zip(range.max()).is_some_and(|(min, max)| max - min < IBig::from(64));
        let fits = |this: &mut Self, range: &IntSet| {
            this.natural() && measure.read(&this.text).is_some_and(|n| range.contains(&n))
        };
        // The element's own weights come first, where they stand a chance.
        if !is_narrow && crowd.is_none() && (0..2).any(|_| fits(self, &range)) {
            return Ok(());
        }
        self.text.clear();
        if let Some(numbers) = self.cx.plan.numbers(self.id, measure) {
            let tabled = self.lengths.as_ref().filter(|lengths| {
                lengths.max().is_some_and(|max| *max < numbers.by_length.len().into())
            });
            let of_lengths = tabled.map(|lengths| {
                IntSet::union(
                    (0usize..)
                        .zip(&numbers.by_length)
                        .filter(|pair| lengths.contains(&pair.0.into()))
                        .map(|pair| pair.1.clone()),
                )
            });
            range = range.intersect(of_lengths.as_ref().unwrap_or(&numbers.set));
        }
        let n = crowd
            .filter(|_| self.turn.number < 2)
            .map_or(range.clone(), |crowd| leaving_room(&range, crowd))
            .sample(&mut self.cx.random)
            .ok_or(Failure::RuledOut)?;
        let is_spelled =
            spell_number(self.cx, self.id, measure, &n, self.lengths.as_ref(), &mut self.text);
        // The grammar leaves gaps that the set does not show, so its own strings are tried.
        let failure = if range.only().is_some() { Failure::RuledOut } else { Failure::Unlucky };
        failure.unless(is_spelled || (0..8).any(|_| fits(self, &range)))
    }

    fn of_length(&mut self, dfa: &Dfa, table: &Lengths) -> Outcome<()> {
        let (cx, Task { bytes, fill, .. }) = (&mut *self.cx, self.turn.task);
        let possible =
            self.lengths.as_ref().map_or(table.set.clone(), |wanted| wanted.intersect(&table.set));
        let least =
            possible.min().and_then(|least| u64::try_from(least).ok()).ok_or(Failure::RuledOut)?;
        let length = match fill && bytes >= least {
            true => possible.nearest(&bytes.into()),
            false => possible
                .preferring_up_to(bytes.clamp(16, 48).max(least + least.min(16)))
                .sample(&mut cx.random),
        };
        let length =
            length.and_then(|length| u64::try_from(length).ok()).ok_or(Failure::RuledOut)?;
        Failure::OutOfBudget.unless(cx.affords(length))?;
        self.text.clear();
        Failure::Unlucky.unless(table.write(dfa, dfa.start, length, &mut cx.random, &mut self.text))
    }
}

/// The members at one end of a set: an item's share, with this many still to rise or to fall.
fn leaving_room(set: &IntSet, crowd: i32) -> IntSet {
    let set = set.moved(crowd < 0, &IBig::ZERO);
    let share = set.min().map(|min| {
        let width =
            set.max().map_or(IBig::from(1000), |max| (max - min) * 3 / (2 * crowd.unsigned_abs()));
        set.intersect(&IntSet::between(None, Some(min + width.max(IBig::from(1)))))
    });
    share.unwrap_or(set).moved(crowd < 0, &IBig::ZERO)
}
