//! Learns from failing runs. A guess at the cause becomes a lesson once a state that follows it gets further.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use crate::lessons::{Lesson, Lessons};
use crate::memory::Memory;
use crate::model::{Field, Model, Role, Type};
use crate::runner::{Failure, Run, Runner};
use crate::state::{self, Value};

/// The runs for testing guesses, for one function. One that times out counts as many.
const BUDGET: (u32, u32) = (2500, 10);
const MOST_LESSONS_FROM_ONE_STATE: usize = 30;
const MOST_ITEMS: u64 = 1 << 17;
const RANGES: [(i128, i128); 4] = [(0, 255), (0, 15), (1, 15), (0, 1)];

pub struct Learner<'a, 'm> {
    model: &'m Model,
    function: usize,
    fields: Vec<Field>,
    runner: &'a mut Runner<'m>,
    pub lessons: Lessons,
    spent: u32,
}

impl<'a, 'm> Learner<'a, 'm> {
    pub fn new(model: &'m Model, function: usize, runner: &'a mut Runner<'m>) -> Self {
        let fields = model.fields_of(&model.functions[function]);
        Learner { model, function, fields, runner, lessons: Lessons::default(), spent: 0 }
    }

    fn run(&mut self, values: &[Value]) -> Result<Run> {
        let run = self.runner.run(
            self.function,
            &Memory::new(self.model, &self.model.functions[self.function], values),
            false,
        )?;
        self.spent += if run.outcome.as_ref().is_err_and(|failure| failure.kind == "timeout") {
            BUDGET.1
        } else {
            1
        };
        Ok(run)
    }

    /// Says whether it has learned anything.
    pub fn study(&mut self, states: Vec<Vec<Value>>) -> Result<bool> {
        let (before, all, mut failing) = (self.lessons.0.len(), states.len(), Vec::new());
        for values in states {
            failing.extend(self.run(&values)?.outcome.is_err().then_some(values));
        }
        // A number that fails only now and then may well show a bug, which a limit would hide.
        let limits_numbers = 2 * failing.len() > all;
        let mut unexplained = IndexSet::new();
        for mut values in failing {
            let known = self.lessons.0.len();
            self.lessons.0[before..]
                .iter()
                .for_each(|lesson| lesson.apply(self.model, &self.fields, &mut values));
            while self.lessons.0.len() < known + MOST_LESSONS_FROM_ONE_STATE
                && self.spent < BUDGET.0
            {
                let Run { outcome: Err(failure), edges } = self.run(&values)? else { break };
                if unexplained.contains(&failure.signature) {
                    break;
                }
                let is_limiting = limits_numbers
                    && self.lessons.0[before..]
                        .iter()
                        .all(|lesson| matches!(lesson, Lesson::Range(..)));
                let Some(lesson) = self.explain(&values, &failure, edges.len(), is_limiting)?
                else {
                    unexplained.insert(failure.signature);
                    break;
                };
                lesson.apply(self.model, &self.fields, &mut values);
                self.lessons.0.push(lesson);
            }
        }
        Ok(self.lessons.0.len() > before && self.spent < BUDGET.0)
    }

    fn explain(
        &mut self,
        values: &[Value],
        failure: &Failure,
        edges: usize,
        limits_numbers: bool,
    ) -> Result<Option<Lesson>> {
        for guess in self.guesses(values, failure, limits_numbers) {
            let mut changed = values.to_vec();
            guess.apply(self.model, &self.fields, &mut changed);
            if changed == values || self.lessons.0.contains(&guess) || self.spent >= BUDGET.0 {
                continue;
            }
            let run = self.run(&changed)?;
            let is_mended =
                run.outcome.as_ref().err().is_none_or(|other| other.signature != failure.signature);
            // A change that only turns the function away from the fault explains nothing.
            let is_cause = match &guess {
                _ if !is_mended => false,
                Lesson::Length { number, pointer } => self.is_exact(changed, number, pointer)?,
                Lesson::NotNull(_) | Lesson::Range(..) => run.edges.len() >= edges,
                _ => true,
            };
            if is_cause {
                return Ok(Some(guess));
            }
        }
        Ok(None)
    }

    /// Whether the function runs over a pointer's items when the number is one more than their count.
    fn is_exact(&mut self, mut values: Vec<Value>, number: &str, pointer: &str) -> Result<bool> {
        state::visit(self.model, &self.fields, &mut values, &mut |fields, values| {
            let at = |site: &str| fields.iter().position(|field| field.site == site);
            if let Some((number, pointer)) = at(number).zip(at(pointer)) {
                values[number] = Value::Int(i128::from(values[pointer].length()) + 1);
            }
        });
        let overrun = self.run(&values)?.outcome.err().and_then(|failure| failure.overrun);
        Ok(overrun.is_some_and(|overrun| overrun.0 == pointer))
    }

    /// The likeliest first.
    fn guesses(&self, values: &[Value], failure: &Failure, limits_numbers: bool) -> Vec<Lesson> {
        let (mut sites, mut pairs) = (IndexMap::<String, Type>::new(), IndexSet::new());
        state::visit(self.model, &self.fields, &mut values.to_vec(), &mut |fields, _| {
            sites.extend(fields.iter().map(|field| (field.site.clone(), field.ty.clone())));
            for (at, pointer) in
                fields.iter().enumerate().filter(|(_, field)| field.ty.is_pointer())
            {
                let numbers = fields
                    .iter()
                    .enumerate()
                    .filter(|(_, field)| field.ty.range().is_some_and(|range| range.1 > 1));
                pairs.extend(numbers.map(|(own, number)| {
                    (own.abs_diff(at), number.site.clone(), pointer.site.clone())
                }));
            }
        });
        pairs.sort();
        sites.reverse();
        let each = |lesson: fn(String) -> Lesson| sites.keys().cloned().map(lesson);
        let mut guesses = Vec::new();
        if let Some((site, needed)) = &failure.overrun {
            let own = pairs.into_iter().filter(|pair| pair.2 == *site);
            guesses.extend(own.map(|(_, number, pointer)| Lesson::Length { number, pointer }));
            let has_bytes =
                matches!(sites.get(site).and_then(Type::item), Some(Type::Int { bytes: 1, .. }));
            let at_least = |length: u64| {
                (length <= MOST_ITEMS).then(|| Lesson::MinLength(site.clone(), length))
            };
            guesses.extend(at_least(*needed).filter(|_| !has_bytes || *needed == 1));
            guesses.extend(
                (has_bytes && *needed > 1 && self.lessons.min_length(site) <= 1)
                    .then(|| Lesson::Terminated(site.clone())),
            );
            guesses.extend(
                [1, 4, 64, 4096]
                    .into_iter()
                    .filter_map(|times| at_least(needed.next_power_of_two() * times)),
            );
        } else if ["null pointer", "SEGV", "abort"].contains(&failure.kind.as_str()) {
            // A list could never end if its link were not to be null.
            let is_link = |site: &str| {
                (0..).zip(&self.model.records).any(|(id, record)| {
                    record.fields.iter().any(|field| {
                        field.site == site && field.ty.item() == Some(&Type::Record(id))
                    })
                })
            };
            guesses
                .extend(sites.keys().filter(|site| !is_link(site)).cloned().map(Lesson::NotNull));
        }
        guesses.extend(each(Lesson::Unshared));
        let variables = self.model.functions[self.function]
            .variables
            .iter()
            .map(|&id| &self.model.variables[id]);
        let tables = variables.filter(|variable| variable.role == Role::Global { is_set_up: true });
        guesses.extend(tables.map(|variable| Lesson::Initial(variable.field.site.clone())));
        for (low, high) in RANGES.into_iter().filter(|_| limits_numbers) {
            let numbers = sites.iter().filter(|(site, ty)| {
                ty.range().is_some_and(|range| range.1 >= high)
                    && self.lessons.range(site).is_none_or(|known| known.1 >= high)
            });
            guesses.extend(numbers.map(|(site, _)| Lesson::Range(site.clone(), low, high)));
        }
        guesses
    }
}
