//! Expressions as formulas. Over a real tree, the measures of its nodes are the variables, and what
//! cannot be expressed keeps its present value. Over the grammar alone, what cannot be expressed is
//! left free, so that an unsatisfiable formula is a proof.

pub mod places;

use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use specgen_front::eval::{Frame, Machine};
use specgen_front::ir::{AltId, Arith, Comparison, ElemId, Expr, Op, SELF_SLOT, Value, deeper};
use specgen_front::tree::NodeId;

use super::{Measure, Plan};
use crate::smt::{Builder, FALSE, IntSet, T, TRUE, Var};

pub struct Symbolic<'a, 'p> {
    pub plan: &'p Plan,
    pub machine: &'a mut Machine<'p>,
    pub builder: Builder,
    pub world: World<'a>,
    /// What each variable that stands for a measure is the measure of.
    pub unknowns: Vec<(Subject, Aspect, T)>,
    /// Texts by the numbers that stand for them.
    pub texts: Vec<Value>,
    /// Nothing was left free or kept fixed for want of a way to express it.
    pub exact: bool,
    pub(super) places: Vec<places::Place>,
    pub(super) measured: FxHashMap<(Subject, Aspect), Sym>,
    text_ids: FxHashMap<Value, usize>,
    attributes: FxHashMap<(Subject, AltId, u16), Sym>,
    /// The truth that stands for a test of a place which cannot be expressed.
    opaque: FxHashMap<(Op, u32), Truth>,
    /// The number of characters at a place.
    pub(super) characters: FxHashMap<u32, Number>,
    locals: Vec<Sym>,
    /// For a text that a node has taken of itself: the node, and where in it the text starts.
    origins: FxHashMap<Value, (NodeId, usize)>,
    steps: u64,
}

pub enum World<'a> {
    Grammar,
    /// `movable` gives the element of a node that may be replaced. `sizes` frees lengths and counts.
    Tree {
        movable: &'a FxHashMap<NodeId, ElemId>,
        root: NodeId,
        sizes: bool,
    },
}

/// A node of the tree, or a place in the grammar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Node(NodeId),
    Place(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Aspect {
    Whole(Measure),
    Byte(u32),
}

/// The node whose statement is being translated.
#[derive(Clone, Copy)]
pub struct Site<'p> {
    pub subject: Subject,
    pub frame: Frame<'p>,
}

#[derive(Clone)]
pub enum Sym {
    Known(Value),
    Int(Number),
    /// A text, by the number that stands for it.
    Text(Number),
    Bool(Truth),
    List(Rc<[Sym]>),
    Place(u32),
    Free,
}

#[derive(Clone, Copy)]
pub struct Number {
    pub value: T,
    pub defined: T,
    /// Where it is undefined, it may be excused.
    pub lax: bool,
}

#[derive(Clone, Copy)]
pub struct Truth {
    pub is_true: T,
    pub is_false: T,
    pub lax: bool,
}

const MAX_STEPS: u64 = 300_000;
const MAX_PAIRWISE: usize = 60;

impl Number {
    pub fn sure(value: T) -> Number {
        Number { value, defined: TRUE, lax: false }
    }
}

impl<'a, 'p> Symbolic<'a, 'p> {
    pub fn new(plan: &'p Plan, machine: &'a mut Machine<'p>, world: World<'a>) -> Self {
        Symbolic {
            plan,
            machine,
            builder: Builder::default(),
            world,
            unknowns: Vec::new(),
            texts: Vec::new(),
            exact: true,
            places: Vec::new(),
            measured: FxHashMap::default(),
            text_ids: FxHashMap::default(),
            attributes: FxHashMap::default(),
            opaque: FxHashMap::default(),
            characters: FxHashMap::default(),
            locals: Vec::new(),
            origins: FxHashMap::default(),
            steps: 0,
        }
    }

    /// That `expr` is not violated or, if `strictly`, that it is true.
    pub fn holds(&mut self, expr: &Expr, site: Site<'p>, strictly: bool) -> T {
        let truth = self.truth_of(expr, site);
        if truth.lax && !strictly { self.builder.not(truth.is_false) } else { truth.is_true }
    }

    pub fn exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }

    pub(super) fn on_tree(&self) -> bool {
        matches!(self.world, World::Tree { .. })
    }

    fn truth_of(&mut self, expr: &Expr, site: Site<'p>) -> Truth {
        let sym = self.eval(expr, site);
        self.truth(sym)
    }

    pub fn number_of(&mut self, expr: &Expr, site: Site<'p>) -> Number {
        let sym = self.eval(expr, site);
        self.number(sym)
    }

    pub(super) fn eval(&mut self, expr: &Expr, site: Site<'p>) -> Sym {
        self.steps += 1;
        match expr {
            _ if self.exhausted() => self.free(),
            Expr::Const(value) => Sym::Known(*value),
            Expr::Hole(_) if !self.on_tree() => self.free(),
            Expr::Hole(index) => Sym::Known(self.machine.holes[*index as usize]),
            Expr::Local(index) => self.locals[self.locals.len() - 1 - *index as usize].clone(),
            Expr::Slot(slot) => match site.subject {
                Subject::Node(_) => Sym::Known(self.machine.tree.slots[site.frame.slot(*slot)]),
                Subject::Place(place) => self.slot_place(place, site.frame.id, *slot),
            },
            Expr::Let(index) => {
                let key = (site.subject, site.frame.id, *index);
                self.attributes.get(&key).cloned().unwrap_or_else(|| {
                    self.attributes.insert(key, Sym::Free);
                    let mut sym =
                        deeper(|| self.eval(&site.frame.alt.lets[*index as usize].expr, site));
                    match &mut sym {
                        Sym::Int(Number { lax, .. })
                        | Sym::Text(Number { lax, .. })
                        | Sym::Bool(Truth { lax, .. }) => *lax |= !self.on_tree(),
                        Sym::Known(value @ Value::Error) => *value = Value::Excused,
                        _ => {}
                    }
                    self.attributes.insert(key, sym.clone());
                    sym
                })
            }
            Expr::Op(op, operands) => deeper(|| self.operate(*op, operands, site)),
        }
    }

    pub(super) fn under(&mut self, sym: Sym, body: &Expr, site: Site<'p>) -> Sym {
        self.locals.push(sym);
        let result = self.eval(body, site);
        self.locals.pop();
        result
    }

    fn operate(&mut self, op: Op, operands: &[Expr], site: Site<'p>) -> Sym {
        match (op, operands) {
            (Op::Cached | Op::Excuse | Op::Matching, [inner, ..]) => self.eval(inner, site),
            (Op::Not, [a]) => Sym::Bool(negate(self.truth_of(a, site))),
            (Op::And | Op::Or | Op::Implies, [a, b]) => {
                let a = self.truth_of(a, site);
                let a = if op == Op::Implies { negate(a) } else { a };
                if (if op == Op::And { a.is_false } else { a.is_true }) == TRUE {
                    return Sym::Bool(a);
                }
                let b = self.truth_of(b, site);
                self.connect(op == Op::And, &[a, b])
            }
            (Op::If, [condition, a, b]) => {
                let condition = self.truth_of(condition, site);
                if condition.is_true == TRUE || condition.is_false == TRUE {
                    return self.eval(if condition.is_true == TRUE { a } else { b }, site);
                }
                let (a, b) = (self.eval(a, site), self.eval(b, site));
                self.choose(condition, a, b)
            }
            (Op::Distinct, [list]) if let Some(truth) = self.pigeonholes(list, site) => {
                Sym::Bool(truth)
            }
            (Op::Count, [Expr::Op(Op::Chars, text)])
                if let Some(length) = self.characters_in(&text[0], site) =>
            {
                length
            }
            (Op::Fold | Op::Scan, _) => self.free(),
            (Op::Bind, [value, body]) => {
                let value = self.eval(value, site);
                self.under(value, body, site)
            }
            (Op::Forall | Op::Exists | Op::Map, [list, rest @ ..]) => {
                let list = self.eval(list, site);
                let Some(items) = self.items(&list) else {
                    return match list {
                        Sym::Known(_) => list,
                        _ if self.on_tree() => self.free(),
                        _ => self.by_witness(op, operands, site).unwrap_or_else(|| self.free()),
                    };
                };
                let mut results = Vec::new();
                for item in items.iter() {
                    let result = self.under(item.clone(), &rest[0], site);
                    match (op, self.truth(result)) {
                        (Op::Map, filter) if filter.is_true > TRUE && !self.on_tree() => {
                            return self.free();
                        }
                        (Op::Map, filter)
                            if self.builder.values[filter.is_true as usize].is_zero() => {}
                        (Op::Map, _) => results.push(self.under(item.clone(), &rest[1], site)),
                        (_, truth) => results.push(Sym::Bool(truth)),
                    }
                }
                if op == Op::Map {
                    return Sym::List(results.into());
                }
                let truths: Vec<Truth> =
                    results.into_iter().map(|result| self.truth(result)).collect();
                self.connect(op == Op::Forall, &truths)
            }
            _ => {
                let args: Vec<Sym> =
                    operands.iter().map(|operand| self.eval(operand, site)).collect();
                let measure = Measure::of(op, operands.get(1..).unwrap_or_default());
                let expressed = measure
                    .and_then(|measure| self.measure(&args[0], measure))
                    .or_else(|| self.express(op, &args, site));
                let result = expressed.unwrap_or_else(|| self.concretely(op, &args, site));
                let origin = match (op, operands, site.subject) {
                    (Op::Content | Op::Text, [Expr::Slot(SELF_SLOT)], Subject::Node(node)) => {
                        Some((node, 0))
                    }
                    (Op::Slice, ..) => self.origin(&args[0]).and_then(|(node, start)| {
                        match self.value(&args[1])? {
                            Value::Int(from) => Some((node, start + usize::try_from(from).ok()?)),
                            _ => None,
                        }
                    }),
                    _ => None,
                };
                if let Some(origin) = origin.filter(|_| self.machine.program.lexer.is_none())
                    && let Some(text @ Value::Text(_)) = self.value(&result)
                {
                    self.origins.insert(text, origin);
                }
                result
            }
        }
    }

    fn origin(&mut self, text: &Sym) -> Option<(NodeId, usize)> {
        let text = (!self.origins.is_empty()).then(|| self.value(text))??;
        self.origins.get(&text).copied()
    }

    fn express(&mut self, op: Op, args: &[Sym], site: Site<'p>) -> Option<Sym> {
        let all_known = args.iter().all(|arg| matches!(arg, Sym::Known(_)));
        Some(match (op, args) {
            (Op::Member(name), [subject]) => return self.member(subject, name),
            (Op::Bytes, [Sym::Known(Value::Node(node))]) => return self.bytes(*node),
            (Op::Bytes, [text]) => {
                let ((node, start), text) = (self.origin(text)?, self.value(text)?);
                let (length, whole) = (self.machine.bytes_of(text)?.len(), self.bytes(node)?);
                Sym::List(self.items(&whole)?.get(start..start + length)?.into())
            }
            (Op::Offset, [Sym::Known(Value::Node(node))]) => return self.offset(*node),
            (Op::Items, [place @ Sym::Place(_)]) => place.clone(),
            (Op::Index, [list @ Sym::Place(_), _]) => return self.some_item(list, false),
            (Op::Is(_) | Op::Matches(_), &[Sym::Place(place)]) if !self.on_tree() => {
                let fresh = self.opaque.get(&(op, place)).copied().unwrap_or_else(|| {
                    let free = self.free();
                    let mut truth = self.truth(free);
                    if let Op::Matches(regex) = op {
                        let fits = self.has_length_of(place, regex);
                        let misfit = [self.characters_at(place).defined, self.builder.not(fits)];
                        let misfit = self.builder.and(misfit);
                        truth.is_true = self.builder.and([truth.is_true, fits]);
                        truth.is_false = self.builder.or([truth.is_false, misfit]);
                    }
                    truth
                });
                Sym::Bool(*self.opaque.entry((op, place)).or_insert(fresh))
            }
            (Op::Present, [Sym::Place(place)]) => {
                let present = self.places[*place as usize].present;
                Sym::Bool(Truth {
                    is_true: present,
                    is_false: self.builder.not(present),
                    lax: false,
                })
            }
            (Op::Call(id), _) => {
                let function = &self.machine.program.functions[id as usize];
                let is_constant = all_known && args.iter().all(|arg| self.origin(arg).is_none());
                if function.recursive || function.host.is_some() || is_constant && function.memoised
                {
                    return None;
                }
                self.locals.extend_from_slice(args);
                let result = self.eval(&function.body, site);
                self.locals.truncate(self.locals.len() - args.len());
                result
            }
            _ if all_known => return None,
            (Op::List, _) => Sym::List(args.into()),
            (Op::Arith(op), [a, b]) => Sym::Int(self.arith(op, a.clone(), b.clone())),
            (Op::Compare(op, _), [a, b]) => Sym::Bool(self.compare(op, a.clone(), b.clone())),
            (Op::Equal, [a, b]) => Sym::Bool(self.equal(a, b)?),
            (Op::In, [value, list]) => {
                let tests = self
                    .items(list)?
                    .iter()
                    .map(|item| self.equal(value, item))
                    .collect::<Option<Vec<_>>>()?;
                self.connect(false, &tests)
            }
            (Op::Distinct, [Sym::List(items)]) if items.len() <= MAX_PAIRWISE => {
                let pairs = (0..items.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
                let tests = pairs
                    .map(|(i, j)| self.equal(&items[i], &items[j]).map(negate))
                    .collect::<Option<Vec<_>>>()?;
                self.connect(true, &tests)
            }
            (Op::Count, [Sym::List(items)]) => Sym::Known(Value::Int(items.len() as i64)),
            (Op::Sum, [Sym::List(items)]) => {
                items.iter().fold(Sym::Known(Value::Int(0)), |sum, item| {
                    Sym::Int(self.arith(Arith::Add, sum, item.clone()))
                })
            }
            (Op::Min | Op::Max, [Sym::List(items)]) => items.iter().cloned().reduce(|a, b| {
                let first = self.compare(
                    if op == Op::Min { Comparison::Le } else { Comparison::Ge },
                    a.clone(),
                    b.clone(),
                );
                self.choose(first, a, b)
            })?,
            (Op::Index, [Sym::List(items), Sym::Known(Value::Int(index))]) => {
                items.get(*index as usize).cloned().unwrap_or(Sym::Known(Value::Error))
            }
            (Op::Index, [list, index @ Sym::Int(_)]) => {
                let items = self.items(list).filter(|items| {
                    items.len() <= 256
                        && items
                            .iter()
                            .all(|item| matches!(item, Sym::Int(_) | Sym::Known(Value::Int(_))))
                })?;
                (0..).zip(items.iter()).fold(Sym::Known(Value::Error), |rest, (position, item)| {
                    let hit = self.compare(
                        Comparison::Eq,
                        index.clone(),
                        Sym::Known(Value::Int(position)),
                    );
                    self.choose(hit, item.clone(), rest)
                })
            }
            (
                Op::Slice,
                [Sym::List(items), Sym::Known(Value::Int(from)), Sym::Known(Value::Int(to))],
            ) => Sym::List(items.get(*from as usize..*to as usize)?.into()),
            (Op::Concat, [a, b]) => Sym::List([self.items(a)?, self.items(b)?].concat().into()),
            _ => return None,
        })
    }

    /// Evaluates an operator on the present values of its operands.
    fn concretely(&mut self, op: Op, args: &[Sym], site: Site<'p>) -> Sym {
        let all_known = args.iter().all(|arg| matches!(arg, Sym::Known(_)));
        self.exact &= all_known;
        let values = args
            .iter()
            .map(|arg| self.value(arg))
            .collect::<Option<Vec<Value>>>()
            .filter(|_| all_known || self.on_tree());
        let Some(values) = values else { return self.free() };
        let value = self
            .machine
            .run(&Expr::Op(op, values.into_iter().map(Expr::Const).collect()), site.frame);
        if self.machine.limit.is_some() { self.free() } else { Sym::Known(value) }
    }

    fn value(&mut self, sym: &Sym) -> Option<Value> {
        let of = |t: T| self.builder.values[t as usize].clone();
        Some(match sym {
            Sym::Known(value) => *value,
            Sym::Int(number) | Sym::Text(number) if of(number.defined).is_zero() => Value::Error,
            Sym::Int(number) => self.machine.heap.int(of(number.value)),
            Sym::Text(number) => *self.texts.get(usize::try_from(of(number.value)).ok()?)?,
            Sym::Bool(truth) if of(truth.is_true) == of(truth.is_false) => Value::Error,
            Sym::Bool(truth) => Value::Bool(of(truth.is_true).is_one()),
            Sym::List(items) => {
                let values =
                    items.iter().map(|item| self.value(item)).collect::<Option<Vec<_>>>()?;
                self.machine.apply(Op::List, &values)
            }
            Sym::Place(_) | Sym::Free => return None,
        })
    }

    pub(super) fn free(&mut self) -> Sym {
        self.exact = false;
        Sym::Free
    }

    fn items(&mut self, sym: &Sym) -> Option<Rc<[Sym]>> {
        match sym {
            Sym::List(items) => Some(items.clone()),
            Sym::Known(Value::List(list)) => {
                Some(self.machine.heap.items(*list).iter().map(|&item| Sym::Known(item)).collect())
            }
            _ => None,
        }
    }

    pub fn text_id(&mut self, text: Value) -> usize {
        *self.text_ids.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.texts.len() - 1
        })
    }

    pub(super) fn number(&mut self, sym: Sym) -> Number {
        match sym {
            Sym::Int(number) | Sym::Text(number) => number,
            Sym::Known(text @ Value::Text(_)) => {
                let id = self.text_id(text);
                Number::sure(self.builder.int(id))
            }
            Sym::Known(value) => match self.machine.heap.big(value) {
                Some(n) => Number::sure(self.builder.int(n)),
                None => Number { value: FALSE, defined: FALSE, lax: value != Value::Error },
            },
            Sym::Place(_) if let Some(Sym::Int(number)) = self.measure(&sym, Measure::Value) => {
                number
            }
            _ => {
                self.exact = false;
                Number {
                    value: self
                        .builder
                        .var(Var { domain: IntSet::all(), modest: None }, IBig::ZERO),
                    defined: self.builder.unknown(),
                    lax: true,
                }
            }
        }
    }

    pub(super) fn truth(&mut self, sym: Sym) -> Truth {
        match sym {
            Sym::Bool(truth) => truth,
            Sym::Known(Value::Bool(b)) => {
                Truth { is_true: b.into(), is_false: (!b).into(), lax: false }
            }
            other => self.compare(Comparison::Eq, other, Sym::Known(Value::Int(1))),
        }
    }

    fn connect(&mut self, all: bool, parts: &[Truth]) -> Sym {
        let parts: Vec<Truth> =
            parts.iter().map(|&part| if all { part } else { negate(part) }).collect();
        let (is_true, is_false) = (
            self.builder.and(parts.iter().map(|part| part.is_true)),
            self.builder.or(parts.iter().map(|part| part.is_false)),
        );
        let both = Truth { is_true, is_false, lax: parts.iter().any(|part| part.lax) };
        Sym::Bool(if all { both } else { negate(both) })
    }

    fn arith(&mut self, op: Arith, a: Sym, b: Sym) -> Number {
        let (a, b) = (self.number(a), self.number(b));
        let allowed = match op {
            Arith::Div | Arith::Mod => self.builder.compare(Comparison::Ne, b.value, FALSE),
            Arith::Shl | Arith::Shr => self.builder.compare(Comparison::Ge, b.value, FALSE),
            _ => TRUE,
        };
        Number {
            value: self.builder.arith(op, a.value, b.value),
            defined: self.builder.and([a.defined, b.defined, allowed]),
            lax: a.lax || b.lax,
        }
    }

    fn compare(&mut self, op: Comparison, a: Sym, b: Sym) -> Truth {
        let (a, b) = (self.number(a), self.number(b));
        let [is_true, is_false] = [op, op.negated()].map(|op| {
            let test = self.builder.compare(op, a.value, b.value);
            self.builder.and([a.defined, b.defined, test])
        });
        Truth { is_true, is_false, lax: a.lax || b.lax }
    }

    fn equal(&mut self, a: &Sym, b: &Sym) -> Option<Truth> {
        let scalar = |sym: &Sym| {
            matches!(
                sym,
                Sym::Int(_)
                    | Sym::Text(_)
                    | Sym::Known(Value::Int(_) | Value::Big(_) | Value::Text(_))
            )
        };
        let logical = |sym: &Sym| matches!(sym, Sym::Bool(_) | Sym::Known(Value::Bool(_)));
        let result = if scalar(a) && scalar(b) {
            Sym::Bool(self.compare(Comparison::Eq, a.clone(), b.clone()))
        } else if logical(a) && logical(b) {
            let (a, b) = (self.truth(a.clone()), self.truth(b.clone()));
            self.choose(a, Sym::Bool(b), Sym::Bool(negate(b)))
        } else {
            let (a, b) = (self.items(a)?, self.items(b)?);
            let tests = a
                .iter()
                .zip(b.iter())
                .map(|(a, b)| self.equal(a, b))
                .collect::<Option<Vec<_>>>()?;
            if a.len() == b.len() { self.connect(true, &tests) } else { Sym::Known(Value::FALSE) }
        };
        Some(self.truth(result))
    }

    fn choose(&mut self, condition: Truth, a: Sym, b: Sym) -> Sym {
        let branches = |builder: &mut Builder, a: T, b: T| {
            let taken = [builder.and([condition.is_true, a]), builder.and([condition.is_false, b])];
            if (a, b) == (TRUE, TRUE) && builder.not(condition.is_true) == condition.is_false {
                TRUE
            } else {
                builder.or(taken)
            }
        };
        let either = |test: fn(&Sym) -> bool| test(&a) || test(&b);
        if either(|sym| matches!(sym, Sym::Bool(_) | Sym::Known(Value::Bool(_)))) {
            let (a, b) = (self.truth(a), self.truth(b));
            let (is_true, is_false) = (
                branches(&mut self.builder, a.is_true, b.is_true),
                branches(&mut self.builder, a.is_false, b.is_false),
            );
            return Sym::Bool(Truth { is_true, is_false, lax: condition.lax || a.lax || b.lax });
        }
        let textual = either(|sym| matches!(sym, Sym::Text(_) | Sym::Known(Value::Text(_))));
        if textual
            || either(|sym| matches!(sym, Sym::Int(_) | Sym::Known(Value::Int(_) | Value::Big(_))))
        {
            let (a, b) = (self.number(a), self.number(b));
            let defined = branches(&mut self.builder, a.defined, b.defined);
            let number = Number {
                value: self.builder.choose(condition.is_true, a.value, b.value),
                defined,
                lax: condition.lax || a.lax || b.lax,
            };
            return if textual { Sym::Text(number) } else { Sym::Int(number) };
        }
        self.exact = false;
        match self.builder.values[condition.is_true as usize].is_one() {
            _ if !self.on_tree() => Sym::Free,
            true => a,
            false => b,
        }
    }
}

fn negate(truth: Truth) -> Truth {
    Truth { is_true: truth.is_false, is_false: truth.is_true, ..truth }
}
