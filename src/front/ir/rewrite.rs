//! Rewrites of expressions that keep their value.

use super::{Alt, Expr, Op, Program, Value};

/// Inlining stops where an expression would pass this many nodes.
const MAX_INLINED: usize = 600;

impl Program {
    /// Puts definitions in place of attributes, bindings, and the calls for which `wanted` holds.
    /// The result is the same wherever no attribute is undefined.
    pub fn inline(&self, alt: &Alt, expr: &Expr, wanted: &impl Fn(&[Expr]) -> bool) -> Expr {
        self.inline_within(alt, expr, wanted, &mut (4 * MAX_INLINED))
    }

    fn inline_within(
        &self,
        alt: &Alt,
        expr: &Expr,
        wanted: &impl Fn(&[Expr]) -> bool,
        room: &mut usize,
    ) -> Expr {
        let expr = expr.map_operands(|operand| self.inline_within(alt, operand, wanted, room));
        let definition = match (&expr, expr.split()) {
            (Expr::Let(index), _) => alt.lets[*index as usize].expr.clone(),
            (_, Some((Op::Bind, [value, body]))) => body.instantiate(std::slice::from_ref(value)),
            (_, Some((Op::Call(id), args))) => {
                let function = &self.functions[id as usize];
                if function.recursive || function.host.is_some() || !wanted(args) {
                    return expr;
                }
                function.body.instantiate(args)
            }
            _ => return expr,
        };
        let size = definition.size();
        if size > MAX_INLINED.min(*room) {
            return expr;
        }
        *room -= size;
        self.inline_within(alt, &definition, wanted, room)
    }
}

impl Expr {
    /// The negation, with `not` pushed down to the atoms.
    pub fn negated(&self) -> Expr {
        match (self, self.split()) {
            (Expr::Const(Value::Bool(b)), _) => Expr::Const(Value::Bool(!b)),
            (_, Some((Op::Not, [a]))) => a.normal(),
            (_, Some((Op::And, [a, b]))) => Op::Or.of([a.negated(), b.negated()]),
            (_, Some((Op::Or, [a, b]))) => Op::And.of([a.negated(), b.negated()]),
            (_, Some((Op::Implies, [a, b]))) => Op::And.of([a.normal(), b.negated()]),
            (_, Some((Op::If, [c, a, b]))) => Op::If.of([c.clone(), a.negated(), b.negated()]),
            (_, Some((Op::Forall, [list, body]))) => Op::Exists.of([list.clone(), body.negated()]),
            (_, Some((Op::Exists, [list, body]))) => Op::Forall.of([list.clone(), body.negated()]),
            (_, Some((Op::Compare(op, place), [a, b]))) => {
                Op::Compare(op.negated(), place).of([a.clone(), b.clone()])
            }
            _ => Op::Not.of([self.clone()]),
        }
    }

    /// A condition in negation normal form: no `implies`, and `not` only on atoms.
    pub fn normal(&self) -> Expr {
        match self.split() {
            Some((Op::Not, [a])) => a.negated(),
            Some((Op::Implies, [a, b])) => Op::Or.of([a.negated(), b.normal()]),
            Some((Op::And | Op::Or, _)) => self.map_operands(Expr::normal),
            Some((Op::If, [c, a, b])) => Op::If.of([c.clone(), a.normal(), b.normal()]),
            Some((op @ (Op::Forall | Op::Exists), [list, body])) => {
                op.of([list.clone(), body.normal()])
            }
            _ => self.clone(),
        }
    }

    /// Makes nested quantifiers cheap: a list that no variable affects is built once, and a search
    /// for an element with a given key goes through an index.
    pub fn optimised(&self) -> Expr {
        self.replace(&mut |part, depth| {
            if depth == 0 {
                return None;
            }
            let costly = |e: &Expr| {
                matches!(
                    e,
                    Expr::Op(
                        Op::Descendants(_)
                            | Op::Map
                            | Op::Items
                            | Op::Forall
                            | Op::Exists
                            | Op::Range
                            | Op::Keys
                            | Op::Values,
                        _
                    )
                )
            };
            if part.is_closed() {
                return Some(if part.contains(&costly) {
                    Op::Cached.of([part.optimised()])
                } else {
                    part.clone()
                });
            }
            let (op @ (Op::Exists | Op::Forall), [list, body]) = part.split()? else { return None };
            // An element with another key makes the body false under `exists`, and true under `forall`.
            let decisive = if op == Op::Exists { body.normal() } else { body.negated() };
            let (key, probe) = decisive
                .operands_of(Op::And)
                .into_iter()
                .find_map(Expr::as_join)
                .filter(|_| list.is_closed())?;
            let sublist = Op::Matching.of([Op::Cached.of([list.optimised()]), key.clone(), probe]);
            let Expr::Op(_, inner) =
                op.of([Expr::Const(Value::EMPTY_LIST), body.clone()]).optimised()
            else {
                return None;
            };
            Some(op.of([sublist, inner[1].clone()]))
        })
    }

    /// Reads `key == probe`, where only the key depends on the innermost variable, and on no other.
    /// The probe is given as it reads outside that variable's binder.
    pub fn as_join(&self) -> Option<(&Expr, Expr)> {
        let (Op::Equal | Op::Compare(super::Comparison::Eq, _), [a, b]) = self.split()? else {
            return None;
        };
        [(a, b), (b, a)]
            .into_iter()
            .find(|(key, probe)| {
                key.reads_local(&|i| i == 0)
                    && !key.reads_local(&|i| i > 0)
                    && !probe.reads_local(&|i| i == 0)
            })
            .map(|(key, probe)| (key, probe.instantiate(&[Expr::TRUE])))
    }
}
