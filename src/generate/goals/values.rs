//! Which values a number of the input can have: so which edges exist, and where a field gets wider.

use dashu_int::IBig;

use super::{Lister, Outcome, Way};
use crate::ir::{
    AltId, Arith, Comparison, ElemId, Expr, Measure, Op, Program, SELF_SLOT, Target, Value, reach,
};
use crate::plan::{Decoding, Normalise, strings};
use crate::smt::IntSet;

/// A width changes at an edge that is worth a goal up to this many times `--max-repeat`: the number
/// is mostly a length.
const REACH: u64 = 20;
/// A field with at most this many texts has its values listed.
const MAX_VALUES: usize = 512;

/// Where decimals have been widened to many more places than they have: the unit of their last.
pub(super) fn common_unit(program: &Program, alt: AltId, sides: [&Expr; 2]) -> Option<Expr> {
    let sides = sides.map(|side| program.inline(program.alt(alt), side, &|_| true));
    let mut units = Vec::new();
    for side in &sides {
        side.visit(&mut |part| {
            if let Some((Op::Arith(Arith::Mul), [_, Expr::Const(unit @ Value::Big(_))])) =
                part.split()
            {
                units.extend(program.heap.big(*unit).map(|size| (size, *unit)));
            }
        });
    }
    units.retain(|own| {
        own.0 > IBig::ZERO && sides.iter().all(|side| is_multiple(program, side, &own.0))
    });
    units.into_iter().max_by(|a, b| a.0.cmp(&b.0)).map(|own| Expr::Const(own.1))
}

/// Of a number, or of all in a list.
fn is_multiple(program: &Program, expr: &Expr, unit: &IBig) -> bool {
    let is_one = |part: &Expr| is_multiple(program, part, unit);
    match (expr, expr.split()) {
        (Expr::Const(value), _) => {
            program.heap.big(*value).is_some_and(|own| own % unit == IBig::ZERO)
        }
        (_, Some((Op::Arith(Arith::Mul), parts))) => parts.iter().any(is_one),
        (
            _,
            Some((
                Op::Arith(Arith::Add | Arith::Sub) | Op::Sum | Op::Min | Op::Max | Op::List,
                parts,
            )),
        )
        | (_, Some((Op::If | Op::Bind, [_, parts @ ..])))
        | (_, Some((Op::Map, [_, _, parts @ ..]))) => parts.iter().all(is_one),
        _ => false,
    }
}

impl Lister<'_> {
    /// Whether `a` can be the neighbour of the constant `b` on one side, or that is not known.
    pub(super) fn has_neighbour(
        &self,
        id: AltId,
        (side, a, b): (Comparison, &Expr, &Expr),
    ) -> bool {
        let Expr::Const(Value::Int(b)) = *b else { return true };
        let n = i128::from(b) + if side == Comparison::Lt { -1 } else { 1 };
        let range = self.facts.bare_range(self.program.alt(id), a);
        let spells = |target: Target| {
            let mut fields = self.fields(id, &target);
            let has = |field: ElemId, n: i128| {
                self.plan.range(field, target.measure).0.contains(&n.into())
            };
            // What has weight 0 is used only where the constant itself needs it.
            if fields.iter().any(|&own| self.program.is_generated(own) && has(own, b.into())) {
                fields.retain(|&own| self.program.is_generated(own));
            }
            fields.is_empty() || fields.into_iter().any(|field| has(field, n))
        };
        // An item of a comprehension is one of the values of its body.
        let exposed = self.program.exposed(self.program.alt(id), a);
        let read = match exposed.split() {
            Some((Op::Index, [Expr::Op(Op::Map, map), _])) => &map[2],
            _ => a,
        };
        (range.low..=range.high).contains(&n)
            && Target::parse(
                &read.replace(&mut |part, _| matches!(part, Expr::Local(_)).then_some(Expr::ITEM)),
                false,
            )
            .filter(|target| target.measure.is_content())
            .is_none_or(spells)
    }

    /// Where a value of `a` is nearest to the edge of `a side b`, as such a comparison. None if it has
    /// no value on that side.
    pub(super) fn nearest_edge(
        &mut self,
        (side, a, b): (Comparison, &Expr, &Expr),
    ) -> Option<(Comparison, Expr)> {
        let (Expr::Const(Value::Int(n)), Some(values)) = (b, self.attribute_values(a)) else {
            return Some((side, b.clone()));
        };
        let possible = values.intersect(&IntSet::compared(side, (*n).into()));
        let (side, nearest) = match side {
            Comparison::Lt | Comparison::Le => (Comparison::Le, possible.max()?),
            Comparison::Gt | Comparison::Ge => (Comparison::Ge, possible.min()?),
            _ => (side, possible.min()?),
        };
        Some((side, Expr::int(i64::try_from(nearest).ok()?)))
    }

    /// For an ordering of a whole number and a constant decimal: the two whole numbers that it comes to.
    pub(super) fn in_whole_numbers(
        &self,
        op: Comparison,
        (a, b): (&Expr, &Expr),
    ) -> Option<(Expr, Expr)> {
        let (Op::Arith(Arith::Mul), [number @ Expr::Op(Op::Int, _), Expr::Const(Value::Int(unit))]) =
            a.split()?
        else {
            return None;
        };
        let &Expr::Const(Value::Int(bound)) = b else { return None };
        let is_scaled =
            |&places: &u16| places > 0 && 10i64.checked_pow(places.into()) == Some(*unit);
        self.program.compared_places.iter().any(is_scaled).then_some(())?;
        let bound = match op {
            Comparison::Le | Comparison::Gt => bound.div_euclid(*unit),
            Comparison::Lt | Comparison::Ge => {
                bound.div_euclid(*unit) + i64::from(bound % unit != 0)
            }
            Comparison::Eq | Comparison::Ne => return None,
        };
        Some((number.clone(), Expr::int(bound)))
    }

    /// Every value of an attribute, if each `let` of that name computes it from one small field.
    fn attribute_values(&mut self, member: &Expr) -> Option<IntSet> {
        let (program, Some((Op::Member(name), _))) = (self.program, member.split()) else {
            return None;
        };
        let mut values = Vec::new();
        for alt in program.alts.iter().filter(|alt| alt.passes.is_none()) {
            let Some(read) = alt.member(name) else { continue };
            let read = program.exposed(alt, read);
            let is_impure = |part: &Expr| {
                matches!(
                    part,
                    Expr::Let(_)
                        | Expr::Op(
                            Op::Member(_) | Op::Offset | Op::Count | Op::Items | Op::Descendants(_),
                            _
                        )
                )
            };
            let (&[slot], false) = (&alt.slots_read(&read)[..], read.contains(&is_impure)) else {
                return None;
            };
            let &[field] = &alt.label_at(slot).filter(|label| !label.list)?.elements[..] else {
                return None;
            };
            let dfa = program
                .language(field)
                .filter(|_| program.lexer.is_none() && program.element(field).size.max < 8)?;
            let decoding =
                Decoding { expr: &read.substitute(&Expr::Slot(slot), &Expr::ITEM), field: dfa };
            values.extend(
                strings(dfa, MAX_VALUES)?
                    .iter()
                    .filter_map(|text| decoding.value(&mut self.machine, text))
                    .map(IntSet::one),
            );
        }
        (!values.is_empty()).then(|| IntSet::union(values))
    }

    /// Whether a comparison with a constant is false whatever its fields are, as `x % 4 < 0` is.
    pub(super) fn is_absurd(&self, id: AltId, part: &Expr) -> bool {
        let Some((Op::Compare(op, _), [a, Expr::Const(Value::Int(b))])) = part.split() else {
            return false;
        };
        let range = self.facts.bare_range(self.program.alt(id), a);
        range.set().intersect(&IntSet::compared(op, (*b).into())).is_empty()
    }

    /// Every element that a target may read, if that is known.
    fn fields(&self, id: AltId, target: &Target) -> Vec<ElemId> {
        let alt = self.program.alt(id);
        let Some(&name) = target.path.last() else {
            let label = target.slot().and_then(|slot| alt.label_at(slot));
            return label.map_or(Vec::new(), |label| label.elements.clone());
        };
        let is_attribute = self
            .program
            .alts
            .iter()
            .flat_map(|alt| &alt.lets)
            .any(|attribute| attribute.name == name);
        let labels = self
            .program
            .alts
            .iter()
            .flat_map(|alt| &alt.labels)
            .filter(|label| label.name == name && !is_attribute);
        labels.flat_map(|label| &label.elements).copied().collect()
    }

    /// The last number of each width and the first of the next, for fields that the spec decodes.
    pub(super) fn widths(&mut self, max_repeat: u64) {
        let program = self.program;
        for (id, alt) in program.reachable_alts().filter(|alt| program.is_generated(alt.1.body)) {
            let requires = alt.requires.iter().map(|require| (&require.expr, require.span));
            let numbers: Vec<Expr> = (0..alt.lets.len() as u16)
                .map(|index| Expr::compare(Comparison::Eq, Expr::Let(index), Expr::int(0)))
                .collect();
            let is_number =
                |pair: &(&Expr, &crate::ir::Let)| program.int_attributes.contains(&pair.1.name);
            for (expr, span) in requires.chain(
                numbers.iter().zip(&alt.lets).filter(is_number).map(|pair| (pair.0, alt.span)),
            ) {
                for target in Target::all_in(&program.exposed(alt, expr))
                    .into_iter()
                    .filter(|target| target.measure == Measure::Decoded)
                {
                    let fields = if target.slot() == Some(SELF_SLOT) {
                        program.body(id).to_vec()
                    } else {
                        self.fields(id, &target)
                    };
                    let ([field], decoding) =
                        (&fields[..], target.expr.substitute(&target.root, &Expr::ITEM))
                    else {
                        continue;
                    };
                    let Some((dfa, lengths)) = self.plan.drawn(*field) else { continue };
                    let widths =
                        Decoding { expr: &decoding, field: dfa }.widths(&mut self.machine, lengths);
                    // A sum of the bytes, say, has no widths: each adds as much as the one before.
                    let edges = widths.windows(2).filter(|pair| {
                        pair[1].most > &pair[0].most * 16 && pair[0].most > IBig::from(15)
                    });
                    for most in edges
                        .filter_map(|pair| i64::try_from(&pair[0].most).ok())
                        .filter(|&most| most as u64 <= REACH * max_repeat)
                    {
                        for (which, n) in [("last", most), ("first", most + 1)] {
                            let condition =
                                Expr::compare(Comparison::Eq, target.expr.clone(), Expr::int(n));
                            let name = format!(
                                "the {which} number of its width {}: {}",
                                self.whereabouts(id, span),
                                self.print(id, &condition)
                            );
                            self.add(
                                name,
                                None,
                                Outcome::Valid,
                                vec![Way::when(id, condition, Outcome::Valid)],
                            );
                        }
                    }
                }
            }
        }
    }

    /// By alternative: no constraint that is always violated keeps it out of every valid input.
    pub(super) fn live_alts(&self) -> Vec<bool> {
        let program = self.program;
        let is_possible = |alt: &crate::ir::Alt| alt.always_violated().next().is_none();
        let mut calls = vec![Vec::new(); program.rules.len()];
        for alt in program.alts.iter().filter(|alt| is_possible(alt)) {
            calls[alt.rule].extend(program.calls(alt.body));
        }
        let reached = reach(&calls, [program.root]);
        program.alts.iter().map(|alt| reached[alt.rule] && is_possible(alt)).collect()
    }
}
