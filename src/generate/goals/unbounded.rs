//! The edges of what the spec leaves without a bound, and a program does not: the widths of machines' numbers, and the lengths of texts.

use dashu_int::IBig;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{Lister, Outcome, Way};
use crate::ir::{
    Alt, AltId, Arith, Comparison, ElemId, Expr, Kind, Measure, Op, Program, Require, Scoped,
    Symbol, Value, decimal,
};
use crate::plan::{Interval, Spelling};
use crate::smt::IntSet;

/// The widths of the integers that programs keep, without their sign, and that of a double's digits.
const WIDTHS: [u32; 9] = [7, 8, 15, 16, 31, 32, 53, 63, 64];
const SIGNED_WIDTHS: [u32; 5] = [7, 15, 31, 53, 63];
/// A bound from here on counts for none, since it is mostly that of one machine's type.
const FAR: i128 = (1 << 31) - 1;
/// A field of digits that reaches this has no bound unless a constraint gives it one.
const WIDE_FIELD: i128 = 1 << 16;

fn edges() -> impl Iterator<Item = i128> {
    let around = |n: i128| [n - 1, n, n + 1];
    let positive = WIDTHS.into_iter().flat_map(move |bits| around(1 << bits));
    positive.chain(SIGNED_WIDTHS.into_iter().flat_map(|bits| [-(1 << bits), -(1 << bits) - 1]))
}

/// The constants of a spec are fixed once it is checked, so a large one is a sum of products.
fn constant(n: i128, places: u16) -> Expr {
    let mut number = i64::try_from(n).map(Expr::int).unwrap_or_else(|_| {
        let high = Expr::arith(Arith::Mul, Expr::int((n >> 32) as i64), Expr::int(1 << 32));
        Expr::arith(Arith::Add, high, Expr::int(n as u32 as i64))
    });
    for done in (0..places).step_by(18) {
        number =
            Expr::arith(Arith::Mul, number, Expr::int(10i64.pow((places - done).min(18).into())));
    }
    number
}

fn measure_of(number: &Expr) -> Option<(Measure, &Expr)> {
    let (op, [node, rest @ ..]) = number.split()? else { return None };
    Some((Measure::of(op, rest).filter(|own| own.is_content() && *own != Measure::Text)?, node))
}

/// The number of characters in a child's attribute. No regex of this rule has its extremes.
fn is_length(number: &Expr) -> bool {
    matches!(number.split(), Some((Op::Count, [Expr::Op(Op::Chars, text)])) if matches!(text[0], Expr::Op(Op::Member(_), _)))
}

impl<'a> Lister<'a> {
    pub(super) fn unbounded(&mut self, max_repeat: u64) {
        let (program, live, sizes) = (self.program, self.live_alts(), Sizes::new(self.program));
        for (id, alt) in program.reachable_alts() {
            if !live[id] || !program.is_generated(alt.body) {
                continue;
            }
            for (number, require) in self.numbers_read(alt) {
                let (words, values) = match is_length(&number.expr) {
                    true => ("an extreme length", self.extreme_lengths(id, &number, max_repeat)),
                    false if sizes.has(id, alt, &number.expr) => continue,
                    false => ("an edge of machines", self.machine_edges(id, &number)),
                };
                let place = match require {
                    Some(require) => self.place_of(id, require),
                    None => self.whereabouts(id, alt.span),
                };
                let places = crate::plan::places_of(program, alt, &number.expr);
                let equals = |value| {
                    number.for_some(Expr::compare(Comparison::Eq, number.expr.clone(), value))
                };
                for n in values {
                    let shown = self.machine.heap.int(IBig::from(n) * decimal::power(places));
                    let name =
                        format!("{words} {place}: {}", self.print(id, &equals(Expr::Const(shown))));
                    let way = Way::when(id, equals(constant(n, places)), Outcome::Valid);
                    self.offer(name, None, Outcome::Valid, way);
                }
            }
        }
    }

    /// Each with the first constraint that reads it. One that is only passed up is left to those that read it there.
    fn numbers_read(&self, alt: &'a Alt) -> IndexMap<Scoped, Option<&'a Require>> {
        let (program, rule) = (self.program, self.program.rule(alt.rule));
        let is_number = |part: &Expr| match part {
            Expr::Op(Op::Member(name), _) => {
                !rule.has_operands && !self.attribute_readings(*name).is_empty()
            }
            _ => measure_of(part).is_some() || is_length(part),
        };
        let lets = alt.lets.iter().filter(|own| {
            let is_passed_up = rule.exports.contains(&own.name) && is_number(&own.expr);
            !is_passed_up && !program.is_standard(alt.span)
        });
        let requires = alt.requires.iter().map(|require| (&require.expr, Some(require)));
        let mut found = IndexMap::new();
        for (statement, require) in requires.chain(lets.map(|own| (&own.expr, None))) {
            for number in Scoped::all_in(&program.opened(alt, statement), &is_number) {
                found.entry(number).or_insert(require);
            }
        }
        found
    }

    /// The definitions of the attributes of this name that compute a number from a text.
    fn attribute_readings(&self, name: Symbol) -> Vec<&'a Expr> {
        let is_int = self.program.int_attributes.contains(&name);
        let reads = |expr: &Expr| measure_of(expr).is_some() || is_int && expr.split().is_some();
        let lets = self.program.alts.iter().flat_map(|alt| &alt.lets);
        lets.filter(|own| own.name == name && reads(&own.expr)).map(|own| &own.expr).collect()
    }

    fn extreme_lengths(&mut self, id: AltId, number: &Scoped, max_repeat: u64) -> Vec<i128> {
        let probe = self.probe(id, number, &Expr::TRUE, None);
        let lengths =
            [0, max_repeat].into_iter().filter(|&n| self.allows(&probe, Value::Int(n as i64)));
        lengths.map(i128::from).collect()
    }

    /// Those that may be valid, if the number lacks a bound.
    fn machine_edges(&mut self, id: AltId, number: &Scoped) -> Vec<i128> {
        let Some((fields, range)) = self.spellers(id, number) else {
            return Vec::new();
        };
        let unit = decimal::power(crate::plan::places_of(
            self.program,
            self.program.alt(id),
            &number.expr,
        ));
        let is_spelled = |n: &i128| {
            let units = IBig::from(*n) * &unit;
            let spells = |&(field, measure): &(ElemId, Measure)| {
                let spell = |(dfa, lengths): (_, &crate::plan::Lengths)| {
                    measure.spell(&units, dfa, &lengths.set, &mut Vec::new())
                };
                self.plan.drawn(field).is_some_and(spell)
            };
            range.contains(&units) && (fields.is_empty() || fields.iter().any(spells))
        };
        let spelled = Vec::from_iter(edges().filter(is_spelled));
        let probe = self.probe(id, number, &Expr::TRUE, None);
        let mut valid = spelled.clone();
        valid.retain(|&n| {
            let value = self.machine.heap.int(IBig::from(n) * &unit);
            self.allows(&probe, value)
        });
        let is_written = fields.iter().any(|field| field.1.is_written());
        let widest = spelled.iter().max().filter(|&&n| is_written && n >= WIDE_FIELD);
        let is_open = |n: &i128| n.abs() >= FAR || Some(n) == widest;
        if valid.iter().any(is_open) { valid } else { Vec::new() }
    }

    /// The fields that spell a number, or none if the spec computes it from its own, with a set around its values.
    fn spellers(&self, id: AltId, number: &Scoped) -> Option<(Vec<(ElemId, Measure)>, IntSet)> {
        let program = self.program;
        let read = |alt, expr: &Expr, lists: &[Expr]| {
            let (measure, node) = measure_of(expr)?;
            Some(Vec::from_iter(
                program.fields_of(alt, node, lists).into_iter().map(|own| (own, measure)),
            ))
        };
        let Some((Op::Member(name), [parent])) = number.expr.split() else {
            let fields = read(id, &number.expr, &number.lists).filter(|all| !all.is_empty())?;
            // A child's own constraints may bound it too.
            let range = match number.expr.split()? {
                (Op::Decimal(_), _) => Interval::ALL,
                _ => self.facts.range(program.alt(id), &number.expr, []),
            };
            let is_inert = fields.iter().all(|field| program.element(field.0).inert);
            return Some((fields, if is_inert { IntSet::all() } else { range.set() }));
        };
        let (mut fields, mut ranges, mut is_computed) = (Vec::new(), Vec::new(), false);
        for (owner, member) in program.members_of(id, (parent, name), &number.lists) {
            let definition = program.opened(program.alt(owner), member);
            let is_reading =
                |part: &Expr| measure_of(part).is_some() || matches!(part, Expr::Op(Op::Bytes, _));
            definition.contains(&is_reading).then_some(())?;
            ranges.push(self.facts.range(program.alt(owner), &definition, []).set());
            match read(owner, &definition, &[]) {
                Some(own) => fields.extend(own),
                None => is_computed = true,
            }
        }
        Some((if is_computed { Vec::new() } else { fields }, IntSet::union(ranges)))
    }
}

/// The numbers that are at most a count, a length, a position or a checksum of the input. No edge of theirs is in reach.
struct Sizes {
    of_alts: Vec<Vec<Expr>>,
    /// The attributes that those read.
    attributes: FxHashSet<Symbol>,
}

impl Sizes {
    fn new(program: &Program) -> Sizes {
        let of_alts = Vec::from_iter(program.alts.iter().map(|alt| Sizes::of(program, alt)));
        let mut attributes = FxHashSet::default();
        for size in of_alts.iter().flatten() {
            size.visit(&mut |part| {
                if let Expr::Op(Op::Member(name), _) = part {
                    attributes.insert(*name);
                }
            });
        }
        Sizes { of_alts, attributes }
    }

    fn has(&self, id: AltId, alt: &Alt, number: &Expr) -> bool {
        let mut passed_up = alt.lets.iter().filter(|own| self.attributes.contains(&own.name));
        // Many rules call an attribute `value`, so for a child of its own an alternative knows best.
        let is_elsewhere = |parent: &Expr| !matches!(parent, Expr::Slot(_));
        matches!(number.split(), Some((Op::Member(name), [parent])) if is_elsewhere(parent) && self.attributes.contains(&name))
            || self.of_alts[id].iter().any(|size| size.has(number))
            || passed_up.any(|own| own.expr.has(number))
    }

    fn of(program: &Program, alt: &Alt) -> Vec<Expr> {
        let is_of_input = |part: &Expr| {
            matches!(
                part,
                Expr::Op(
                    Op::Len
                        | Op::Count
                        | Op::Offset
                        | Op::Crc
                        | Op::Crc32
                        | Op::Adler32
                        | Op::Bytes,
                    _
                )
            )
        };
        let mut sizes = Vec::new();
        for site in program.statements(alt).iter().flat_map(|own| &own.1) {
            if let (Some((Op::Compare(op, _), [a, b])), Some(true)) =
                (site.expr.split(), site.polarity)
            {
                for (op, own, other) in [(op, a, b), (op.flipped(), b, a)] {
                    let is_below = matches!(op, Comparison::Lt | Comparison::Le | Comparison::Eq);
                    sizes.extend((is_below && other.contains(&is_of_input)).then(|| own.clone()));
                }
            }
        }
        for id in program.within(alt.body) {
            if let Kind::Counted { count, .. } = &program.element(id).kind {
                sizes.push(program.opened(alt, count));
            }
        }
        sizes
    }
}
