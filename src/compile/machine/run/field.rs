//! A field with a domain: its text is picked, spelt from a number, or drawn to a length.

use specgen_front::ir::Program;
use specgen_plan::{Interval, Set};

use super::narrow::Want;
use super::node::Ask;
use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::Machine;
use crate::machine::output::Output;
use crate::machine::steps::domain::{Domain, Leaf, Relation, Solver};
use crate::policy::{FIELD_TRIES, SLACK};

/// Writes a text in a field's place. False if the field cannot have it.
#[inline(always)]
pub(super) fn write(program: &Program, out: &mut Output, leaf: &Leaf, text: &[u8]) -> bool {
    match (&program.lexer, leaf.token) {
        (Some(lexer), Some(kind)) => out
            .lexeme(program, kind, text)
            .is_some_and(|lexeme| out.token(lexer, program.settings.spaced, lexeme, text)),
        (Some(_), None) => false,
        (None, _) => {
            leaf.all.has(text) && {
                out.bytes.extend_from_slice(text);
                true
            }
        }
    }
}

impl<'e> Machine<'e> {
    pub(super) fn write_text(&mut self, leaf: &Leaf, text: &[u8]) -> bool {
        write(self.program, &mut self.out, leaf, text)
    }

    #[inline(always)]
    pub(super) fn solve(
        &mut self,
        ask: &Ask<'e>,
        up: Option<&Ask<'e>>,
        solver: &'e Solver,
        budget: SizeBudget,
    ) -> Made {
        if let (Some(slot), Some(rest)) = (solver.copied, &solver.unproved) {
            self.out.repeat(self.slots[self.slot(slot).high()]);
            let node = self.bind(ask, NOTHING);
            return self.act(rest).then_some(node).ok_or(Fail::Never);
        }
        if let (Domain::Pick(pick), Some(leaf), None) =
            (&solver.domain, &solver.leaf, &solver.length)
        {
            self.fuel = self.most_fuel;
            let source = pick.source.get(self);
            if !source.is_undefined() {
                return self.pick(ask, up, leaf, pick, source, budget);
            }
        }
        self.fuel = self.most_fuel;
        let is_free = self.search.is_usual
            && solver.length.is_none()
            && solver.leaf.as_ref().is_some_and(|leaf| {
                self.search.lessons.needs_no_domain(leaf.id) || self.asks_nothing(&solver.domain)
            });
        if is_free {
            self.draw_first(ask, up, solver, budget)
        } else {
            self.solve_by_narrowing(ask, up, solver, budget)
        }
    }

    /// For a field whose text, drawn as it comes, is all but sure to be wanted.
    #[inline(never)]
    fn draw_first(
        &mut self,
        ask: &Ask<'e>,
        up: Option<&Ask<'e>>,
        solver: &'e Solver,
        budget: SizeBudget,
    ) -> Made {
        let mark = self.mark();
        if let Ok(made) = self.emit(&ask.child.step, budget)
            && let Some(node) = self.judge_name(ask, up, made)
        {
            return Ok(node);
        }
        self.rewind(mark);
        self.solve_by_narrowing(ask, up, solver, budget)
    }

    #[inline(never)]
    fn solve_by_narrowing(
        &mut self,
        ask: &Ask<'e>,
        up: Option<&Ask<'e>>,
        solver: &'e Solver,
        budget: SizeBudget,
    ) -> Made {
        let (mark, mut fail) = (self.mark(), Fail::Never);
        self.charge(1);
        let length = solver.length.as_ref().map(|length| length.get(self));
        let length = length.map(|length| self.heap.wide(length).ok_or(Fail::Never)).transpose()?;
        let has_length = |m: &Self| {
            length.is_none_or(|length| (m.out.bytes.len() - mark.bytes) as i128 == length)
        };
        for attempt in 0..FIELD_TRIES {
            self.fuel = self.most_fuel;
            let mut want = Want::new(solver.leaf.as_ref(), attempt < FIELD_TRIES / 4);
            if let Some(leaf) = &solver.leaf {
                self.search.notes.iter_mut().for_each(|notes| notes.note_narrowing(leaf.id));
                self.bound_by_probing(ask, leaf, &mut want);
            }
            if let Some(length) = length {
                want.length.keep(Interval::point(length));
                want.has_length = true;
            }
            if want.length.is_empty() || !self.narrow(&solver.domain, &mut want) {
                if !solver.is_random || attempt >= FIELD_TRIES / 2 {
                    break;
                }
                continue;
            }
            let Some(leaf) = &solver.leaf else {
                let budget = self.budget_for(&want.length, budget)?;
                return self.retry(ask, up, budget);
            };
            if let Some((source, pick)) = want.pick.filter(|_| length.is_none()) {
                match self.pick(ask, up, leaf, pick, source, budget) {
                    Err(_) if solver.is_random && attempt < FIELD_TRIES / 2 => self.rewind(mark),
                    made => return made,
                }
                continue;
            }
            let made = self.write_wanted(ask, leaf, &want, budget, attempt).map(|made| match want
                .promise
            {
                Some((whole, key)) => {
                    let node = self.bind(ask, made);
                    let key = key.get(self);
                    self.promise_key(whole, key);
                    node
                }
                None => made,
            });
            let made = made.filter(|_| has_length(self));
            let judged = |made| match &solver.unproved {
                Some(checks) if !want.is_loose => {
                    let node = self.bind(ask, made);
                    self.act(checks).then_some(node)
                }
                _ => self.judge_name(ask, up, made),
            };
            if let Some(node) = made.and_then(judged) {
                return Ok(node);
            }
            self.rewind(mark);
            if matches!(want.related, Some((Relation::Start, _))) && attempt > 0 {
                return Err(Fail::Never);
            }
            let Interval { low, high } = want.number.hull();
            if !solver.is_random && i128::from(attempt / 2) >= high - low || !self.work() {
                break;
            }
            fail = Fail::Again;
        }
        Err(fail)
    }

    fn write_wanted(
        &mut self,
        ask: &Ask<'e>,
        leaf: &'e Leaf,
        want: &Want<'e>,
        budget: SizeBudget,
        attempt: u32,
    ) -> Option<crate::machine::value::Word> {
        let (mark, step) = (self.mark(), &ask.child.step);
        let mut text = std::mem::take(&mut self.search.text);
        text.clear();
        let is_shaped = want.matching.is_some() || want.related.is_some();
        let is_free = !want.has_number && !want.has_length && !is_shaped;
        // A text as it comes keeps the weights of the grammar.
        let is_likely =
            want.number.point().is_none() && want.length.point().is_none() && !leaf.drawn.is_full;
        let is_due = if self.search.lessons.is_natural(leaf.id) {
            attempt.is_multiple_of(2)
        } else {
            attempt % 3 == 2
        };
        if is_free || is_likely && !is_shaped && is_due {
            let made = self.emit(step, budget).ok();
            let is_wanted = is_free || made.is_some() && self.is_wanted(ask, leaf, want);
            self.search.notes.iter_mut().for_each(|notes| notes.note_natural(leaf.id, is_wanted));
            if is_wanted {
                self.search.text = text;
                return made;
            }
            self.rewind(mark);
        }
        let is_number = want.has_number && !matches!(want.related, Some((Relation::Start, _)));
        let mut is_in_language = is_number && !self.out.has_tokens;
        let is_spelt = if is_number {
            self.spell_wanted(ask, leaf, want, &mut text)
        } else if let Some(related) = want.related {
            is_in_language = !self.out.has_tokens;
            self.write_related(leaf, related, budget, &mut text)
        } else {
            let is_forced =
                attempt >= FIELD_TRIES / 2 && want.has_length && want.length.point().is_some()
                    || want.matching.is_some() && leaf.drawn.pattern.literal().is_some();
            let language = if is_forced { &leaf.all } else { &leaf.drawn };
            let sampler = want.matching.filter(|_| attempt % 3 < 2).unwrap_or(language.sampler());
            is_in_language = std::ptr::eq(sampler, language.sampler()) && !self.out.has_tokens;
            match want.has_length.then(|| self.length_among(&want.length, budget)) {
                None => sampler.write(&mut self.random, &mut text, 0),
                Some(Some(length)) => {
                    sampler.write_exactly(&mut self.random, &mut text, length.into())
                }
                Some(None) => is_in_language = false,
            }
            // What a test asks for may be outside an alphabet.
            let is_asked = self.program.alphabet.is_some() && want.matching.is_some();
            is_in_language || is_asked && !text.is_empty() || language.has(&text)
        };
        if is_spelt && is_in_language {
            self.out.bytes.extend_from_slice(&text);
        }
        let is_written = is_spelt && (is_in_language || self.write_text(leaf, &text));
        self.search.text = text;
        is_written.then_some(NOTHING)
    }

    /// Whether what has just been written has a number and a length that are wanted.
    fn is_wanted(&mut self, ask: &Ask<'_>, leaf: &Leaf, want: &Want<'_>) -> bool {
        let node = self.leaf(
            ask.start as usize,
            ask.collected as usize,
            crate::machine::value::Word::NONE,
        );
        let length = self.bytes(node).map_or(0, |bytes| bytes.len());
        let number = leaf
            .reading
            .as_ref()
            .filter(|_| want.has_number)
            .map(|reading| self.read_number(ask, reading, node));
        want.length.contains(length as i128)
            && number.is_none_or(|number| number.is_some_and(|number| want.number.contains(number)))
    }

    /// One of the lengths that suits the budget as well as any. None if all are too large.
    pub(super) fn length_among(&mut self, lengths: &Set, budget: SizeBudget) -> Option<u32> {
        let least = lengths.hull().low;
        let near = if budget.fill {
            budget.bytes.into()
        } else {
            least + i128::from(self.random.geometric(6 + least.clamp(0, 1 << 20) as u64 / 8))
        };
        u32::try_from(lengths.nearest(near)?)
            .ok()
            .filter(|&length| length <= self.search.largest_part)
    }

    /// The budget for a node with a domain of lengths, if that leaves any.
    pub(super) fn budget_within(&mut self, lengths: &'e Domain, budget: SizeBudget) -> SizeBudget {
        let mut want = Want::new(None, true);
        self.fuel = self.most_fuel;
        if self.narrow(lengths, &mut want) {
            self.budget_for(&want.length, budget).unwrap_or(budget)
        } else {
            budget
        }
    }

    /// The budget for something that is to have one of these lengths.
    pub(super) fn budget_for(
        &mut self,
        lengths: &Set,
        budget: SizeBudget,
    ) -> Result<SizeBudget, Fail> {
        let bytes = |n: i128| n.clamp(0, u32::MAX.into()) as u32;
        let (least, most) = (bytes(lengths.hull().low), bytes(lengths.hull().high));
        if least <= budget.bytes / 2 && (budget.fill || least <= SLACK) {
            return Ok(SizeBudget { bytes: budget.bytes.min(most - most / 8), ..budget });
        } else if least > self.search.largest_part {
            return Err(Fail::Never);
        }
        Ok(SizeBudget {
            bytes: least + self.portion((most - least).min(least), 20, 80),
            fill: true,
        })
    }
}
