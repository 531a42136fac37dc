//! Lengths, counts and offsets that a condition fixes, so that the parser need not search for them.

use super::{
    Alt, AltId, Arith, Comparison, ElemId, Expr, Kind, Op, Program, SELF_SLOT, Slot, Stage,
};

/// Unless `kind` has the value of `expr`, a condition does not hold.
pub struct Steer {
    pub kind: SteerKind,
    pub expr: Expr,
    /// When `expr` is known. That is after the element itself if the field stands behind it.
    pub stage: Stage,
    /// The condition is a `when`, so any other value is no derivation at all.
    pub syntactic: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SteerKind {
    Len,
    Count,
    /// The distance from the start of the node to the end of the element.
    End,
    /// The offset at which the element ends.
    Offset,
    /// The length of each item of a repetition. The expression's one variable is its index.
    ItemLen,
    /// Likewise, the offset at which each item starts.
    ItemOffset,
}

impl SteerKind {
    pub fn is_of_items(self) -> bool {
        matches!(self, SteerKind::ItemLen | SteerKind::ItemOffset)
    }
}

impl super::Element {
    /// The first steer that tells of the whole element before it starts.
    #[inline]
    pub fn steer(&self) -> Option<&Steer> {
        self.steers.iter().find(|steer| steer.stage <= self.stage && !steer.kind.is_of_items())
    }
}

pub fn attach(program: &mut Program) {
    for id in AltId::below(program.alts.len()) {
        let alt = program.alt(id);
        let guards = alt.guards.iter().map(|guard| (&guard.1, true));
        let requires = alt.requires.iter().map(|require| (&require.expr, false));
        let mut found = Vec::new();
        for (expr, syntactic) in guards.chain(requires) {
            let reads_node = |args: &[Expr]| args.iter().any(|arg| matches!(arg, Expr::Slot(_)));
            let finder = Finder { program, id, alt, syntactic };
            finder.search(&program.inline(alt, expr, &reads_node), false, &mut found);
        }
        for (element, steer) in found {
            program.elements[element].steers.push(steer);
        }
    }
}

struct Finder<'p> {
    program: &'p Program,
    id: AltId,
    alt: &'p Alt,
    syntactic: bool,
}

impl Finder<'_> {
    /// `indexed` says that the condition stands under `forall i in range(..)`.
    fn search(&self, condition: &Expr, indexed: bool, found: &mut Vec<(ElemId, Steer)>) {
        match condition.split() {
            Some((Op::And, parts)) => {
                parts.iter().for_each(|part| self.search(part, indexed, found))
            }
            Some((Op::Forall, [Expr::Op(Op::Range, _), body])) if !indexed => {
                self.search(body, true, found)
            }
            Some((Op::Compare(Comparison::Eq, _), [a, b])) => {
                self.solve(a, b.clone(), indexed, found);
                self.solve(b, a.clone(), indexed, found);
            }
            _ => {}
        }
    }

    /// Solves `side == value` for each measure in `side`. Where a product has no whole solution
    /// the result is some other number, which is harmless: every length then violates.
    fn solve(&self, side: &Expr, value: Expr, indexed: bool, found: &mut Vec<(ElemId, Steer)>) {
        let Some((Op::Arith(op), [a, b])) = side.split() else {
            return found.extend(self.steer(side, value, indexed));
        };
        for (inner, other, left) in [(a, b, true), (b, a, false)] {
            let (value, other) = (value.clone(), other.clone());
            let value = match op {
                Arith::Add => Expr::arith(Arith::Sub, value, other),
                Arith::Sub if left => Expr::arith(Arith::Add, value, other),
                Arith::Sub => Expr::arith(Arith::Sub, other, value),
                Arith::Mul => Expr::arith(Arith::Div, value, other),
                _ => return,
            };
            self.solve(inner, value, indexed, found);
        }
    }

    fn steer(&self, measure: &Expr, mut expr: Expr, indexed: bool) -> Option<(ElemId, Steer)> {
        let (program, body) = (self.program, self.program.body(self.id));
        let repetition =
            |slot| self.top_level(slot).filter(|&id| program.element(id).kind.item().is_some());
        let (element, kind) = match measure.split()? {
            (op @ (Op::Len | Op::Offset), [Expr::Op(Op::Index, operands)]) if indexed => {
                let (Some((Op::Items, [Expr::Slot(slot)])), Expr::Local(0)) =
                    (operands[0].split(), &operands[1])
                else {
                    return None;
                };
                let kind = if op == Op::Len { SteerKind::ItemLen } else { SteerKind::ItemOffset };
                (repetition(*slot)?, kind)
            }
            _ if indexed => return None,
            (Op::Len, [Expr::Slot(SELF_SLOT)]) => {
                (self.last_varying(body, &mut expr)?, SteerKind::End)
            }
            (Op::Offset, [Expr::Slot(slot)]) => {
                let stage = program.element(self.top_level(*slot)?).stage;
                (self.last_varying(&body[..stage as usize], &mut expr)?, SteerKind::Offset)
            }
            (Op::Len, [Expr::Slot(slot)]) => (self.top_level(*slot)?, SteerKind::Len),
            (Op::Count, [Expr::Slot(slot)]) => {
                let is_free =
                    |id: &ElemId| matches!(program.element(*id).kind, Kind::Repeat { .. });
                (repetition(*slot).filter(is_free)?, SteerKind::Count)
            }
            _ => return None,
        };
        let own = program.element(element);
        let reads_itself = self.alt.slots_read(&expr).into_iter().any(|slot| {
            let label = self.alt.label_at(slot);
            slot == SELF_SLOT || label.is_some_and(|label| label.stage == own.stage + 1)
        });
        let in_bytes = program.lexer.is_none() || kind == SteerKind::Count;
        let stage = self.alt.stage_of(&expr);
        // The lists that it reads are then built once for all the items.
        if let Some((_, [_, body])) =
            Op::Bind.of([Expr::TRUE, expr.clone()]).optimised().split().filter(|_| indexed)
        {
            expr = body.clone();
        }
        (self.varies(element) && !reads_itself && in_bytes)
            .then_some((element, Steer { kind, expr, stage, syntactic: self.syntactic }))
    }

    fn varies(&self, id: ElemId) -> bool {
        self.program.element(id).size.min != self.program.element(id).size.max
    }

    /// The last of `elements` that varies in length. Takes those after it off `end`.
    fn last_varying(&self, elements: &[ElemId], end: &mut Expr) -> Option<ElemId> {
        let last = elements.iter().rposition(|&id| self.varies(id))?;
        let sizes = elements[last + 1..].iter().map(|&id| self.program.element(id).size.min);
        let rest = sizes.fold(0, u64::saturating_add).try_into().ok()?;
        *end = Expr::arith(Arith::Sub, end.clone(), Expr::int(rest));
        Some(elements[last])
    }

    /// The one top-level element that has this label.
    fn top_level(&self, slot: Slot) -> Option<ElemId> {
        let label = self.alt.label_at(slot).filter(|label| !label.list && !label.optional)?;
        let &[element] = &label.elements[..] else { return None };
        self.program.body(self.id).contains(&element).then_some(element)
    }
}
