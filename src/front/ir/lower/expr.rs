//! Checks expressions, and makes their conversions explicit.

use std::rc::Rc;

use super::types::Typed;
use super::*;
use crate::syntax::ast::{Binary, ExprKind, Literal};

/// Stands for the environment until the statement's stage, and so its slot, is known.
pub const VIEW: Slot = Slot::MAX;

/// Slices, chains and some functions use an operand twice, so nesting them doubles an expression.
const MAX_OPERATIONS: usize = 100_000;
/// Each attribute can nest the type of the one before.
const MAX_TYPE_DEPTH: usize = 200;

/// What an expression can see.
#[derive(Default)]
pub struct Scope {
    /// None in a function.
    pub alt: Option<AltId>,
    /// How many of the alternative's attributes are visible.
    pub lets: usize,
    /// The element whose argument or count this is.
    pub at: Option<ElemId>,
    /// Variables: each with its value, as that reads under the given number of binders.
    pub variables: Vec<(String, Typed, u16)>,
    pub depth: u16,
    /// The parts that explain a violation, and how many of the outer binders they may read.
    pub shown: Vec<(Span, Expr)>,
    pub shown_depth: u16,
}

impl Scope {
    /// Runs `work` under one more binder.
    pub fn binding<T>(&mut self, name: &str, ty: Type, work: impl FnOnce(&mut Scope) -> T) -> T {
        self.depth += 1;
        self.variables.push((name.to_owned(), (Expr::Local(0), ty), self.depth));
        let result = work(self);
        self.variables.pop();
        self.depth -= 1;
        result
    }
}

pub const REPORTED: Typed = (Expr::Const(Value::Error), Type::Any);

impl Lowerer<'_> {
    pub(super) fn expect(&mut self, source: &ast::Expr, wanted: &Type, scope: &mut Scope) -> Expr {
        let value = self.expr(source, scope);
        self.convert(value, wanted, source.span)
    }

    pub(super) fn list(&mut self, source: &ast::Expr, scope: &mut Scope) -> Typed {
        let value = self.expr(source, scope);
        self.as_list(value, source.span)
    }

    pub(super) fn expr(&mut self, source: &ast::Expr, scope: &mut Scope) -> Typed {
        if self.refusal.is_some() || self.problems.len() > MAX_PROBLEMS {
            return REPORTED;
        }
        let before = scope.shown.len();
        let (expr, ty) = deeper(|| self.bare_expr(source, scope));
        if expr.size() > MAX_OPERATIONS {
            self.give_up(
                source.span,
                format!("this expands to more than the limit of {MAX_OPERATIONS} operations; name its parts with `let`"),
            );
        } else if ty.depth() > MAX_TYPE_DEPTH {
            self.give_up(
                source.span,
                format!("the type of this nests deeper than the limit of {MAX_TYPE_DEPTH}"),
            );
        }
        if self.refusal.is_some() {
            return REPORTED;
        }
        let reads = matches!(
            source.kind,
            ExprKind::Name(_)
                | ExprKind::Member(..)
                | ExprKind::Index(..)
                | ExprKind::Call(..)
                | ExprKind::Comprehension { .. }
        );
        let inner = scope.depth.checked_sub(scope.shown_depth);
        if let Some(inner) = inner.filter(|&inner| {
            reads && !matches!(expr, Expr::Const(_)) && !expr.reads_local(&|i| i < inner)
        }) {
            let is_call = matches!(expr, Expr::Op(Op::Call(_), _));
            if !matches!(ty, Type::Names(_))
                && (ty != Type::Bool || !matches!(source.kind, ExprKind::Call(..)))
            {
                scope.shown.truncate(if is_call { usize::MAX } else { before });
                let readable = if let Type::Decimal(places) = ty {
                    &Op::Point(places).of([expr.clone()])
                } else {
                    &expr
                };
                scope
                    .shown
                    .push((source.span, readable.instantiate(&vec![Expr::TRUE; inner.into()])));
            }
        }
        (expr, ty)
    }

    fn bare_expr(&mut self, source: &ast::Expr, scope: &mut Scope) -> Typed {
        let span = source.span;
        match &source.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Unit => (Expr::Const(Value::EMPTY_LIST), Type::Unit),
            ExprKind::Regex(_) => {
                self.refuse(span, "a regex stands in the grammar, or in `matches(x, r\"...\")`")
            }
            ExprKind::This => match scope.alt {
                Some(alt) if scope.at.is_none() => {
                    (Expr::Slot(SELF_SLOT), Type::rule(self.program.alt(alt).rule))
                }
                Some(_) => self.refuse(span, "`self` is not complete here"),
                None => self.refuse(span, "a function has no `self`; pass the node as an argument"),
            },
            ExprKind::Name(name) => self.name(name, scope),
            ExprKind::Call(name, args) => self.call_expr(name, args, span, scope),
            ExprKind::Member(value, name) => self.member(value, name, scope),
            ExprKind::Descendants(value, name) => {
                let (value, ty) = self.expr(value, scope);
                if !ty.has_nodes() && ty != Type::Any {
                    return self
                        .refuse(span, &format!("`..` needs a node, not {}", self.describe(&ty)));
                }
                let Some(rule) = self.find_rule(name) else { return REPORTED };
                self.program.rules[rule].collected = true;
                let found = match ty {
                    Type::List(_) => Op::Flatten.of([Op::Map.of([
                        value,
                        Expr::TRUE,
                        Op::Descendants(rule).of([Expr::Local(0)]),
                    ])]),
                    _ => Op::Descendants(rule).of([value]),
                };
                (found, Type::list(Type::rule(rule)))
            }
            ExprKind::Index(value, index) => match self.expr(value, scope) {
                (names, Type::Names(ty)) => (
                    Op::Index.of([names, Self::content(self.expr(index, scope)).0]),
                    Type::clone(&ty),
                ),
                (pair, Type::Pair(types)) => match self.expect(index, &Type::Int, scope) {
                    Expr::Const(Value::Int(at @ 0..2)) => {
                        (side(pair, at, value), types[at as usize].clone())
                    }
                    _ => self.refuse(
                        index.span,
                        "the sides of this pair differ in type, so its index is 0 or 1",
                    ),
                },
                found => {
                    let (sequence, ty) = self.sequence(found, value.span);
                    let item = if let Type::List(item) = &ty { Type::clone(item) } else { ty };
                    match self.expect(index, &Type::Int, scope) {
                        Expr::Const(Value::Int(at @ 0..2)) => (side(sequence, at, value), item),
                        index => (Op::Index.of([sequence, index]), item),
                    }
                }
            },
            ExprKind::Slice(value, from, to) => {
                let found = self.expr(value, scope);
                let (sequence, ty) = self.sequence(found, value.span);
                let from =
                    from.as_ref().map_or(Expr::int(0), |from| self.expect(from, &Type::Int, scope));
                let end =
                    || if ty == Type::Text { Op::Len } else { Op::Count }.of([sequence.clone()]);
                let to = to.as_ref().map_or_else(end, |to| self.expect(to, &Type::Int, scope));
                (Op::Slice.of([sequence, from, to]), ty)
            }
            ExprKind::List(items) => {
                let items = items.iter().map(|item| (self.expr(item, scope), item.span)).collect();
                let (items, ty) = self.unify(items);
                (self.fold_constants(Op::List, items), Type::list(ty))
            }
            ExprKind::Comprehension { body, var, list, filter } => {
                let (list, item) = self.list(list, scope);
                scope.binding(&var.text, item, |scope| {
                    let filter = filter
                        .as_ref()
                        .map_or(Expr::TRUE, |filter| self.expect(filter, &Type::Bool, scope));
                    let (body, ty) = self.expr(body, scope);
                    (Op::Map.of([list, filter, body]), Type::list(ty))
                })
            }
            ExprKind::Quantifier { all, var, list, body } => {
                let is_call = matches!(list.kind, ExprKind::Call(..));
                let (list, item) = self.list(list, scope);
                // Of the calls, only `pairs`, `zip` and `enumerate` have this form.
                let (list, value) = match list.split() {
                    Some((
                        Op::Map,
                        [indices, Expr::Const(Value::Bool(true)), pair @ Expr::Op(Op::List, _)],
                    )) if is_call => (indices.clone(), pair.clone()),
                    _ => (list, Expr::Local(0)),
                };
                let body = scope.binding(&var.text, item, |scope| {
                    scope
                        .variables
                        .last_mut()
                        .into_iter()
                        .for_each(|variable| variable.1.0 = value.clone());
                    self.expect(body, &Type::Bool, scope)
                });
                (if *all { Op::Forall } else { Op::Exists }.of([list, body]), Type::Bool)
            }
            ExprKind::Fold { name, state, var, parts } => match name.text.as_str() {
                "fold" => self.fold(Op::Fold, [state, var], parts, scope),
                "scan" => self.fold(Op::Scan, [state, var], parts, scope),
                _ => self.refuse(
                    name.span,
                    "only `fold` and `scan` take `state = first, x in xs: next`",
                ),
            },
            ExprKind::Binary(op, a, b) => self.binary(*op, a, b, scope),
            ExprKind::Compare(first, links) => {
                let mut left = (self.expr(first, scope), first.span);
                let mut parts = Vec::new();
                for (op, operand) in links {
                    let right = (self.expr(operand, scope), operand.span);
                    parts.push(self.compare(
                        *op,
                        std::mem::replace(&mut left, right.clone()),
                        right,
                        span,
                    ));
                }
                (Expr::all(parts), Type::Bool)
            }
            ExprKind::Is(value, name) => {
                let found = self.variants.find(name, self.is_standard(name.span));
                let Some(variant) = self.report(found) else { return REPORTED };
                let ty = Type::Data(self.variant_types[variant as usize].0);
                (Op::Is(variant).of([self.expect(value, &ty, scope)]), Type::Bool)
            }
            ExprKind::Not(operand) => {
                (Op::Not.of([self.expect(operand, &Type::Bool, scope)]), Type::Bool)
            }
            ExprKind::Minus(operand) => {
                let found = self.expr(operand, scope);
                let ty = if let Type::Decimal(_) = found.1 { found.1.clone() } else { Type::Int };
                match self.convert(found, &ty, operand.span) {
                    Expr::Const(Value::Int(n)) if n != i64::MIN => (Expr::int(-n), ty),
                    operand => (Expr::arith(Arith::Sub, Expr::int(0), operand), ty),
                }
            }
            ExprKind::If(parts) => {
                let [condition, branches @ ..] = &**parts;
                let condition = self.expect(condition, &Type::Bool, scope);
                let branches =
                    branches.iter().map(|branch| (self.expr(branch, scope), branch.span)).collect();
                let (branches, ty) = self.unify(branches);
                (Expr::Op(Op::If, [condition].into_iter().chain(branches).collect()), ty)
            }
            ExprKind::Match(value, arms) => self.lower_match(value, arms, scope),
            ExprKind::Block(lets, body) => self.block_expr(lets, body, scope),
        }
    }

    pub(super) fn refuse(&mut self, span: Span, why: &str) -> Typed {
        self.error(span, why);
        REPORTED
    }

    pub(super) fn literal(&mut self, literal: &Literal) -> Typed {
        match literal {
            Literal::Int(n) => (Expr::Const(self.program.heap.int(n.clone())), Type::Int),
            Literal::Decimal(units, places) => {
                (Expr::Const(self.program.heap.int(units.clone())), Type::Decimal(*places))
            }
            Literal::Text(bytes) => (Expr::Const(self.program.heap.text(bytes)), Type::Text),
            Literal::Bool(b) => (Expr::Const(Value::Bool(*b)), Type::Bool),
        }
    }

    /// A list or a variant; a constant if its parts are.
    pub(super) fn fold_constants(&mut self, op: Op, parts: Vec<Expr>) -> Expr {
        let constant = |part: &Expr| {
            if let Expr::Const(value) = part {
                Some(*value).filter(|value| value.is_defined())
            } else {
                None
            }
        };
        match (op, parts.iter().map(constant).collect::<Option<Vec<_>>>()) {
            (Op::Make(variant), Some(values)) => {
                Expr::Const(Value::Data(variant, self.program.heap.list_id(&values)))
            }
            (_, Some(values)) => Expr::Const(self.program.heap.list(&values)),
            (_, None) => Expr::Op(op, parts.into()),
        }
    }

    fn fold(
        &mut self,
        op: Op,
        [state, var]: [&Name; 2],
        parts: &[ast::Expr; 3],
        scope: &mut Scope,
    ) -> Typed {
        let ((list, item), (first, ty)) =
            (self.list(&parts[0], scope), Self::content(self.expr(&parts[1], scope)));
        let step = |scope: &mut Scope| {
            scope.binding(&var.text, item, |scope| Self::content(self.expr(&parts[2], scope)))
        };
        let step = scope.binding(&state.text, ty.clone(), step);
        let ty = ty.join(&step.1).unwrap_or(ty);
        let step = self.convert(step, &ty, parts[2].span);
        (
            op.of([list, first, Op::Each.of([step])]),
            if op == Op::Scan { Type::list(ty) } else { ty },
        )
    }

    fn block_expr(
        &mut self,
        lets: &[(Name, ast::Expr)],
        body: &ast::Expr,
        scope: &mut Scope,
    ) -> Typed {
        let [(name, value), rest @ ..] = lets else { return self.expr(body, scope) };
        let (value, ty) = self.expr(value, scope);
        let (body, ty) =
            scope.binding(&name.text, ty, |scope| deeper(|| self.block_expr(rest, body, scope)));
        (Op::Bind.of([value, body]), ty)
    }

    /// A list or a text. The node of a repetition is a list, and any other node a text.
    fn sequence(&mut self, value: Typed, span: Span) -> Typed {
        match self.try_list(&value) {
            Some(_) if value.1 == Type::Any => value,
            Some((list, item)) => (list, Type::list(item)),
            None => (self.convert(value, &Type::Text, span), Type::Text),
        }
    }

    fn binary(&mut self, op: Binary, a: &ast::Expr, b: &ast::Expr, scope: &mut Scope) -> Typed {
        let (op, ty) = match op {
            Binary::Implies => (Op::Implies, Type::Bool),
            Binary::Or => (Op::Or, Type::Bool),
            Binary::And => (Op::And, Type::Bool),
            Binary::Arith(op) => {
                let (a, b) = ((self.expr(a, scope), a.span), (self.expr(b, scope), b.span));
                if matches!((&a.0.1, &b.0.1), (Type::Decimal(_), _) | (_, Type::Decimal(_))) {
                    return self.decimal_arith(op, a, b);
                }
                return (
                    Op::Arith(op)
                        .of([a, b].map(|(value, span)| self.convert(value, &Type::Int, span))),
                    Type::Int,
                );
            }
            Binary::In => return (self.membership(a, b, scope), Type::Bool),
            Binary::NotIn => return (Op::Not.of([self.membership(a, b, scope)]), Type::Bool),
            Binary::Concat => {
                let mut parts = vec![(self.expr(a, scope), a.span), (self.expr(b, scope), b.span)];
                let textual = parts.iter().any(|part| part.0.1 == Type::Text);
                for (value, span) in &mut parts {
                    *value = if textual {
                        (self.convert(value.clone(), &Type::Text, *span), Type::Text)
                    } else {
                        self.sequence(value.clone(), *span)
                    };
                }
                let (parts, ty) = self.unify(parts);
                return (Expr::Op(Op::Concat, parts.into()), ty);
            }
        };
        (op.of([self.expect(a, &ty, scope), self.expect(b, &ty, scope)]), ty)
    }

    fn membership(&mut self, value: &ast::Expr, within: &ast::Expr, scope: &mut Scope) -> Expr {
        let sought = Self::content(self.expr(value, scope));
        match self.expr(within, scope) {
            (names, Type::Names(_)) => Op::In.of([sought.0, names]),
            found => {
                let (list, item) = self.as_list(found, within.span);
                let ty = item
                    .widened(&sought.1)
                    .filter(|ty| matches!(ty, Type::Decimal(_)))
                    .unwrap_or(item.content());
                let list = self.convert(
                    Self::content((list, Type::list(item))),
                    &Type::list(ty.clone()),
                    within.span,
                );
                Op::In.of([self.convert(sought, &ty, value.span), list])
            }
        }
    }

    fn compare(&mut self, op: Comparison, a: (Typed, Span), b: (Typed, Span), span: Span) -> Expr {
        let ordered = !matches!(op, Comparison::Eq | Comparison::Ne);
        if let Some(ty) = [&a.0.1, &b.0.1]
            .into_iter()
            .filter(|ty| ty.places().is_some())
            .max_by_key(|ty| (ty.places(), **ty != Type::Int))
            .cloned()
        {
            let places = self.places.len() as u32;
            let place = *self.places.entry(span).or_insert(places);
            if place == places {
                self.program.comparisons.push(span);
                self.program.compared_places.push(0);
            }
            self.program.compared_places[place as usize] = ty.places().unwrap_or(0);
            return Op::Compare(op, place)
                .of([a, b].map(|(value, span)| self.convert(value, &ty, span)));
        }
        let (operands, ty) = self.unify(vec![a, b]);
        let operands: Box<[Expr]> =
            operands.into_iter().map(|operand| Self::content((operand, ty.clone())).0).collect();
        match op {
            _ if ordered && !ty.is_ordered() => {
                self.refuse(
                    span,
                    &format!(
                        "`{}` compares ints, texts or lists of them, not {}",
                        op.symbol(),
                        self.describe(&ty)
                    ),
                )
                .0
            }
            _ if ordered => Expr::compare(op, Expr::Op(Op::Order, operands), Expr::int(0)),
            Comparison::Eq => Expr::Op(Op::Equal, operands),
            _ => Op::Not.of([Expr::Op(Op::Equal, operands)]),
        }
    }

    pub(super) fn name(&mut self, name: &Name, scope: &mut Scope) -> Typed {
        let standard = self.is_standard(name.span);
        if let Some((_, (expr, ty), depth)) =
            scope.variables.iter().rev().find(|variable| variable.0 == name.text)
        {
            return (expr.shifted(scope.depth - depth), ty.clone());
        } else if let Some(found) = scope.alt.and_then(|alt| self.own_name(alt, name, scope)) {
            return found;
        } else if self.variants.get(&name.text, standard).is_some() {
            return self.call_expr(name, &[], name.span, scope);
        } else if let Some(entry) = self.namespaces.get(&name.text, standard) {
            let whole =
                if let EnvEntry::Names { whole: Some(whole) } = self.program.env[entry as usize] {
                    whole
                } else {
                    entry
                };
            return (self.env_entry(whole, name.span, scope), self.names_type(entry));
        } else if let Some(index) = self.constants.get(&name.text, standard) {
            return self.constant(index as usize, name);
        } else if name.text == "none" {
            return (Expr::Const(Value::Excused), Type::Any);
        }
        let mut known: Vec<&str> =
            scope.variables.iter().map(|variable| variable.0.as_str()).collect();
        if let Some(alt) = scope.alt {
            known.extend(
                self.program.alt(alt).labels.iter().map(|label| self.program.symbol(label.name)),
            );
            known.extend(self.blocks[alt].lets.iter().map(|attribute| attribute.0.text.as_str()));
        }
        let help = if known.contains(&name.text.as_str()) {
            Some("an attribute sees only the attributes above it".to_owned())
        } else if self.rules.get(&name.text, standard).is_some() {
            Some(format!(
                "`{0}` is a rule; label the child, as in `{0}:{0}`, or collect it with `self..{0}`",
                name.text
            ))
        } else {
            did_you_mean(
                &name.text,
                known
                    .into_iter()
                    .chain(self.variants.names())
                    .chain(self.namespaces.names())
                    .chain(self.constants.names()),
            )
        };
        self.error_with(name.span, format!("nothing named `{}` is visible here", name.text), help);
        REPORTED
    }

    pub(super) fn names_type(&self, entry: u16) -> Type {
        Type::Names(Rc::new(self.namespace_types.get(&entry).cloned().unwrap_or(Type::Any)))
    }

    /// An entry of the environment, as the expression's place sees it.
    pub(super) fn env_entry(&mut self, entry: u16, span: Span, scope: &Scope) -> Expr {
        match scope.alt {
            None => self.refuse(span, "a function sees only its arguments; pass this as one").0,
            Some(alt) if scope.at.is_some() => {
                Op::Env(entry).of([Expr::Slot(self.inner_slot(alt))])
            }
            Some(_) => Op::Env(entry).of([Expr::Slot(VIEW)]),
        }
    }

    pub(super) fn inner_slot(&mut self, alt: AltId) -> Slot {
        let alt = &mut self.program.alts[alt];
        *alt.inner.get_or_insert_with(|| new_slot(&mut alt.slots))
    }
}

/// Only a quantifier's variable for a pair is a name that stands for a written list. Its side is
/// then the item itself, as a plan expects it.
fn side(pair: Expr, at: i64, source: &ast::Expr) -> Expr {
    match (pair.split(), &source.kind) {
        (Some((Op::List, sides @ [_, _])), ExprKind::Name(_)) => sides[at as usize].clone(),
        _ => Op::Index.of([pair, Expr::int(at)]),
    }
}

pub fn new_slot(slots: &mut Slot) -> Slot {
    *slots += 1;
    *slots - 1
}
