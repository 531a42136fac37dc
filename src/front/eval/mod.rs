//! What constraints mean. The parser and the generator call the same code node by node that
//! [`Machine::evaluate`] runs over a whole tree, which is the reference for both.

mod arith;
mod builtin;
mod culprit;
mod distance;
mod frame;
mod lists;
mod memo;
mod show;
pub mod texts;
mod trace;
mod walk;

use std::convert::identity;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{
    Alt, AltId, Arith, Bindings, EnvEntry, Expr, Function, Heap, Limit, Op, Program, Slot, Symbol,
    UNDEFINED_SLOT, Value, deeper,
};
use crate::tree::{NodeId, NodeKind, Tree};
pub use arith::{FARTHEST, arith, boundary_distance, flip_distance, parse_int};
pub use frame::Open;
pub use trace::{Places, Trace};
pub use walk::{Findings, Instance};

/// Evaluates expressions over one tree. Scratch state: each thread has its own.
pub struct Machine<'p> {
    pub program: &'p Program,
    pub heap: Heap,
    pub tree: Tree,
    /// The first limit that was hit. From then on, values mean nothing.
    pub limit: Option<Limit>,
    /// While set, the comparisons that are limits are recorded.
    pub trace: Option<Box<Trace<'p>>>,
    /// Where not all hoisted names are known, take those declared so far.
    pub optimistic: bool,
    pub locals: Vec<Value>,
    /// What the holes of a planned expression stand for.
    pub holes: [Value; HOLES],
    /// The steps of quantifiers and comprehensions so far, which searches charge to their budgets.
    pub steps: u64,
    /// Those outside memoised calls. Unlike the others, they do not depend on which inputs came before.
    pub repeatable_steps: u64,
    /// The most memory for its values.
    pub max_bytes: usize,
    /// The longest range that a search thinks worth going through.
    pub max_range: u64,
    /// The environment at the root.
    pub first_env: u32,

    fuel: u64,
    depth: u32,
    /// The function being evaluated is recursive.
    recursing: bool,
    /// Distances are for a search, and not for a score.
    graded: bool,
    ruler: Option<distance::Ruler>,
    memo: memo::Memo,
    /// These two hold for one statement, by the address of the expression.
    cached: FxHashMap<usize, Value>,
    indices: FxHashMap<usize, Option<FxHashMap<Value, Vec<Value>>>>,
    sets: FxHashMap<u32, FxHashSet<Value>>,
    /// Items of list labels that are not complete.
    pending: Vec<(Slot, Value)>,
    /// All the names of each scope of a hoisted namespace that has any, from an earlier pass.
    wholes: FxHashMap<(NodeId, u16), u32>,
    wholes_changed: bool,
    /// An expression has read a hoisted namespace, so a verdict from one pass may not stand.
    pub read_hoisted: bool,
}

/// The slots of one node.
#[derive(Clone, Copy)]
pub struct Frame<'p> {
    pub alt: &'p Alt,
    pub id: AltId,
    pub base: u32,
}

pub const HOLES: usize = 32;
const MAX_CALL_DEPTH: u32 = 100_000;
/// The steps of quantifiers and comprehensions for one input.
pub const MAX_STEPS: u64 = 400_000_000;
/// The most memory for one input's values, and for its tree.
pub const MAX_BYTES: usize = 1 << 30;

impl Frame<'_> {
    #[inline]
    pub fn slot(self, slot: Slot) -> usize {
        self.base as usize + slot as usize
    }

    #[inline]
    pub fn attribute(self, index: u16) -> usize {
        self.slot(self.alt.slots) + index as usize
    }
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program) -> Machine<'p> {
        let mut heap = program.heap.clone();
        let entries = program.env.iter().map(|entry| match entry {
            EnvEntry::Names { .. } | EnvEntry::Whole => Value::Names(Bindings::EMPTY, false),
            EnvEntry::Inside(..) => Value::FALSE,
            EnvEntry::Enclosing(..) => Value::Excused,
        });
        Machine {
            program,
            first_env: heap.list_id(&entries.collect::<Vec<_>>()),
            heap,
            tree: Tree::default(),
            limit: None,
            trace: None,
            optimistic: false,
            locals: Vec::new(),
            holes: [Value::Unknown; HOLES],
            steps: 0,
            repeatable_steps: 0,

            max_bytes: MAX_BYTES,
            max_range: u64::MAX,
            fuel: 0,
            depth: 0,
            recursing: false,
            graded: false,
            ruler: None,
            memo: memo::Memo::default(),
            cached: FxHashMap::default(),
            indices: FxHashMap::default(),
            sets: FxHashMap::default(),
            pending: Vec::new(),
            wholes: FxHashMap::default(),
            wholes_changed: false,
            read_hoisted: false,
        }
    }

    /// Gets ready for another input. Values are kept, with the results of functions on them, until
    /// they take up real memory.
    pub fn reset(&mut self) {
        if self.heap.footprint() > self.program.heap.footprint() + (2 << 20) {
            let tree = std::mem::take(&mut self.tree);
            *self = Machine { tree, optimistic: self.optimistic, ..Machine::new(self.program) };
        }
        self.tree.clear();
        self.pending.clear();
        self.wholes.clear();
        (self.limit, self.trace, self.steps, self.repeatable_steps, self.read_hoisted) =
            (None, None, 0, 0, false);
    }

    pub fn frame_of(&self, node: NodeId) -> Option<Frame<'p>> {
        match self.tree.node(node).kind {
            NodeKind::Rule { alt, slots } if self.program.alt(alt).framed => {
                Some(self.frame(alt, slots))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn frame(&self, id: AltId, base: u32) -> Frame<'p> {
        Frame { alt: self.program.alt(id), id, base }
    }

    /// Evaluates a whole statement, or any other expression that no evaluation is waiting for.
    #[inline]
    pub fn run(&mut self, expr: &Expr, frame: Frame<'p>) -> Value {
        self.refuel();
        self.eval(expr, frame)
    }

    /// Evaluates with values for the expression's free variables, outermost first.
    pub fn run_with(&mut self, expr: &Expr, frame: Frame<'p>, variables: &[Value]) -> Value {
        self.locals.extend_from_slice(variables);
        let value = self.run(expr, frame);
        self.locals.truncate(self.locals.len() - variables.len());
        value
    }

    /// The values of `expr` with 0, 1 and so on for its variable, for as long as they are sizes.
    pub fn tabulate(&mut self, expr: &Expr, frame: Frame<'p>, most: u64) -> Vec<u32> {
        self.refuel();
        let size = |index| match self.under(Value::Int(index as i64), expr, frame) {
            Value::Int(value) => u32::try_from(value).ok(),
            _ => None,
        };
        (0..most).map_while(size).collect()
    }

    #[inline]
    pub fn refuel(&mut self) {
        self.fuel = self.program.limits.fuel;
        if !self.cached.is_empty() {
            self.cached.clear();
            self.indices.clear();
            self.sets.clear();
        }
    }

    pub fn hit(&mut self, limit: Limit) -> Value {
        self.limit.get_or_insert(limit);
        Value::Error
    }

    #[inline(always)]
    fn eval(&mut self, expr: &Expr, frame: Frame<'p>) -> Value {
        match expr {
            Expr::Const(value) => *value,
            Expr::Slot(slot) => self.tree.slots[frame.slot(*slot)],
            Expr::Local(index) => self.locals[self.locals.len() - 1 - *index as usize],
            Expr::Let(index) => self.attribute(frame, *index),
            Expr::Hole(index) => self.holes[*index as usize],
            Expr::Op(Op::Call(id), args) => self.call(*id, args, frame),
            Expr::Op(Op::Member(name), operands) => self.read(*name, &operands[0], frame),
            Expr::Op(op, operands) => self.operate(*op, operands, frame),
        }
    }

    fn operate(&mut self, op: Op, operands: &[Expr], frame: Frame<'p>) -> Value {
        match (op, operands) {
            (Op::And, [a, b]) => self.connect(false, a, b, frame),
            (Op::Or, [a, b]) => self.connect(true, a, b, frame),
            (Op::Implies, [a, b]) => match self.eval(a, frame) {
                Value::Bool(false) => Value::TRUE,
                Value::Bool(true) => self.eval(b, frame),
                undefined => self.despite(true, undefined, b, frame),
            },
            (Op::If, [condition, a, b]) => match self.eval(condition, frame) {
                Value::Bool(taken) => self.eval(if taken { a } else { b }, frame),
                undefined => undefined,
            },
            (Op::Not, [a]) => match self.eval(a, frame) {
                Value::Bool(b) => Value::Bool(!b),
                undefined => undefined,
            },
            (Op::Is(wanted), [a]) => match self.eval(a, frame) {
                Value::Data(variant, _) => Value::Bool(variant == wanted),
                other => mistyped(other),
            },
            (Op::Field(name), [a]) => match self.eval(a, frame) {
                Value::Data(variant, fields) => {
                    let index = self.program.variants[variant as usize]
                        .fields
                        .iter()
                        .position(|&field| field == name);
                    index.map_or(Value::Error, |index| self.heap.items(fields)[index])
                }
                other => mistyped(other),
            },
            (Op::Equal, [Expr::Op(Op::Content, a), Expr::Op(Op::Content, b)]) => {
                match (self.eval(&a[0], frame), self.eval(&b[0], frame)) {
                    (Value::Node(a), Value::Node(b)) => {
                        Value::Bool(self.tree.content(a) == self.tree.content(b))
                    }
                    (Value::Node(_), Value::Unknown | Value::Building(..) | Value::Witness(..))
                    | (Value::Unknown | Value::Building(..) | Value::Witness(..), Value::Node(_)) => {
                        Value::Unknown
                    }
                    (a, b) => {
                        let contents = [a, b].map(|value| self.apply(Op::Content, &[value]));
                        self.apply(Op::Equal, &contents)
                    }
                }
            }
            (Op::Equal, [a, b]) => match (self.eval(a, frame), self.eval(b, frame)) {
                (a, b) if a.is_defined() && b.is_defined() => Value::Bool(a == b),
                (a, b) => worst(a, b),
            },
            (Op::Arith(op), [a, b]) => {
                let (a, b) = (self.eval(a, frame), self.eval(b, frame));
                self.arith(op, a, b)
            }
            (Op::Compare(op, place), [a, b]) => {
                let (a, b) = (self.eval(a, frame), self.eval(b, frame));
                if self.trace.as_ref().is_some_and(|trace| trace.places.has(frame.id, place)) {
                    self.trace_comparison(op, place, a, b);
                }
                self.compare(op, a, b)
            }
            (Op::Bind, [value, body]) => {
                let value = self.eval(value, frame);
                self.under(value, body, frame)
            }
            (Op::Excuse, [a]) => Some(self.eval(a, frame))
                .filter(|&value| value != Value::Error)
                .unwrap_or(Value::Excused),
            (Op::Env(entry), [Expr::Slot(slot)])
                if let Value::List(env) = self.tree.slots[frame.slot(*slot)] =>
            {
                self.entry(env, entry)
            }
            // These need not make the list that they read.
            (Op::Count, [Expr::Op(Op::Map | Op::Keys | Op::Values, _)])
            | (Op::Index, [Expr::Op(Op::Bytes | Op::Range, _), _]) => {
                self.operate_slowly(op, operands, frame)
            }
            (Op::Len | Op::Be | Op::Le, [a]) => {
                let a = self.eval(a, frame);
                self.measure(op, a).unwrap_or_else(|| self.apply(op, &[a]))
            }
            (Op::Int, [a, Expr::Const(base)]) => match self.eval(a, frame) {
                text if text.is_defined() && base.is_defined() => self.written_int(text, *base),
                other => self.apply(op, &[other, *base]),
            },
            (Op::Count, [a]) => match self.eval(a, frame) {
                Value::List(list) => Value::Int(self.heap.items(list).len() as i64),
                other => self.apply(op, &[other]),
            },
            (Op::Content, [a]) => match self.eval(a, frame) {
                Value::Node(node) => self.heap.text(&self.tree.content(node)),
                other => self.apply(op, &[other]),
            },
            (Op::In | Op::Index, [a, b]) => match (op, self.eval(a, frame), self.eval(b, frame)) {
                (Op::In, key, Value::Names(state, local)) if key.is_defined() => {
                    Value::Bool(self.heap.bindings.get(state, local, key).is_some())
                }
                (Op::Index, Value::Names(state, local), key) if key.is_defined() => {
                    self.heap.bindings.get(state, local, key).unwrap_or(Value::Error)
                }
                (Op::Index, Value::List(list), Value::Int(index @ 0..)) => {
                    self.heap.items(list).get(index as usize).copied().unwrap_or(Value::Error)
                }
                (_, a, b) => self.apply(op, &[a, b]),
            },
            _ => self.operate_slowly(op, operands, frame),
        }
    }

    #[inline(never)]
    fn operate_slowly(&mut self, op: Op, operands: &[Expr], frame: Frame<'p>) -> Value {
        match (op, operands) {
            (Op::Forall | Op::Exists, [list, body]) => {
                self.quantify(op == Op::Exists, [list, body], frame).unwrap_or_else(identity)
            }
            (Op::Map, _) => self.map(operands, frame).unwrap_or_else(identity),
            (Op::Sum | Op::Count, [Expr::Op(Op::Map, map)]) => {
                self.total(op == Op::Count, map, frame).unwrap_or_else(identity)
            }
            (Op::Count, [Expr::Op(Op::Keys | Op::Values, names)]) => {
                match self.eval(&names[0], frame) {
                    Value::Names(state, local) => {
                        Value::Int(self.heap.bindings.count(state, local) as i64)
                    }
                    Value::List(list) => Value::Int(self.heap.items(list).len() as i64),
                    other => mistyped(other),
                }
            }
            (Op::Index, [list, index]) => self.nth(list, index, frame),
            (Op::Fold | Op::Scan, [list, first, Expr::Op(Op::Each, step)]) => {
                self.fold(op, [list, first, &step[0]], frame).unwrap_or_else(identity)
            }
            (Op::Present, [a]) => match self.eval(a, frame) {
                value @ (Value::Error | Value::Unknown) => value,
                value => Value::Bool(value != Value::Excused),
            },
            (Op::Cached, [a]) => {
                let key = std::ptr::from_ref(a) as usize;
                self.cached.get(&key).copied().unwrap_or_else(|| {
                    let value = self.eval(a, frame);
                    *self.cached.entry(key).or_insert(value)
                })
            }
            (Op::Matching, [list, key, probe]) => self.matching(list, key, probe, frame),
            (Op::Sum, [Expr::Op(Op::Bytes, source)]) => self.byte_sum(&source[0], frame),
            (_, [a]) => {
                let a = self.eval(a, frame);
                self.apply(op, &[a])
            }
            (_, [a, b]) => {
                let values = [self.eval(a, frame), self.eval(b, frame)];
                self.apply(op, &values)
            }
            _ => {
                let values: SmallVec<[Value; 4]> =
                    operands.iter().map(|operand| self.eval(operand, frame)).collect();
                self.apply(op, &values)
            }
        }
    }

    /// `sum(bytes(text))`, without making the list or joining the text's parts.
    fn byte_sum(&mut self, text: &Expr, frame: Frame<'p>) -> Value {
        let source = match text.split() {
            Some((Op::Concat, [a, b])) => {
                let (a, b) = (self.byte_sum(a, frame), self.byte_sum(b, frame));
                return self.arith(Arith::Add, a, b);
            }
            Some((Op::Content, [node])) if self.program.lexer.is_none() => self.eval(node, frame),
            _ => self.eval(text, frame),
        };
        let sum = |part: &[u8]| i64::from(part.iter().map(|&byte| u16::from(byte)).sum::<u16>());
        self.bytes_of(source)
            .map_or_else(|| opaque(source), |bytes| Value::Int(bytes.chunks(256).map(sum).sum()))
    }

    #[inline]
    fn entry(&mut self, env: u32, entry: u16) -> Value {
        let (entries, hoisted) =
            (self.heap.items(env), matches!(self.program.env[entry as usize], EnvEntry::Whole));
        self.read_hoisted |= hoisted;
        entries[entry as usize
            - usize::from(hoisted && self.optimistic && entries[entry as usize] == Value::Unknown)]
    }

    #[inline]
    pub fn attribute(&mut self, frame: Frame<'p>, index: u16) -> Value {
        let value = match self.tree.slots[frame.attribute(index)] {
            Value::Pending => self.force(frame, index),
            value => value,
        };
        if let Some(trace) = &mut self.trace {
            trace.read_attribute(frame.attribute(index));
        }
        value
    }

    fn force(&mut self, frame: Frame<'p>, index: u16) -> Value {
        // An attribute that reads itself, by way of `self`, is undefined.
        self.tree.slots[frame.attribute(index)] = Value::Error;
        let interrupted = self.trace.as_mut().map(|trace| trace.begin());
        let expr = &frame.alt.lets[index as usize].expr;
        let value = match if let Expr::Const(value) = expr {
            *value
        } else {
            deeper(|| self.eval(expr, frame))
        } {
            Value::Error => self.tree.slots[frame.slot(UNDEFINED_SLOT)],
            value => value,
        };
        if let Some((trace, interrupted)) = self.trace.as_mut().zip(interrupted) {
            trace.end_attribute(frame.attribute(index), interrupted);
        }
        self.tree.slots[frame.attribute(index)] = value;
        value
    }

    #[inline(never)]
    fn read(&mut self, name: Symbol, from: &Expr, frame: Frame<'p>) -> Value {
        let value = self.eval(from, frame);
        self.member(value, name)
    }

    #[inline(always)]
    pub fn member(&mut self, value: Value, name: Symbol) -> Value {
        let (id, base) = match value {
            Value::Node(node) => match self.tree.node(node).kind {
                NodeKind::Rule { alt, slots } => (alt, slots),
                // Its content is all that can be asked for.
                NodeKind::Encoded if let [content] = self.tree.children(node) => {
                    return Value::Node(content.node);
                }
                _ => return Value::Excused,
            },
            Value::Building(alt, base) | Value::Witness(alt, base) => (alt, base),
            other => return opaque(other),
        };
        let frame = self.frame(id, base);
        let Some(offset) = frame.alt.offset_of(name) else { return Value::Excused };
        match (offset.checked_sub(frame.alt.slots), value) {
            (Some(index), Value::Witness(..)) => self.heap.items(base)[index as usize],
            (None, Value::Witness(..)) => Value::Unknown,
            (Some(index), _) => self.attribute(frame, index),
            (None, _) => self.tree.slots[frame.slot(offset)],
        }
    }

    /// `or` if `decisive` is true, `and` if it is false.
    #[inline]
    fn connect(&mut self, decisive: bool, a: &Expr, b: &Expr, frame: Frame<'p>) -> Value {
        match self.eval(a, frame) {
            Value::Bool(found) if found != decisive => self.eval(b, frame),
            decided @ Value::Bool(_) => {
                // The other operand's comparisons are exercised all the same, unless it could run away.
                if !self.recursing
                    && self.limit.is_none()
                    && self.trace.as_ref().is_some_and(|trace| trace.places.are_in(b))
                {
                    self.eval(b, frame);
                    self.limit = None;
                    self.fuel = self.program.limits.fuel;
                }
                decided
            }
            undefined => self.despite(decisive, undefined, b, frame),
        }
    }

    /// A connective whose left operand is undefined. That operand may have been what ends a
    /// recursion, so inside one the right operand does not recurse further.
    fn despite(&mut self, decisive: bool, undefined: Value, b: &Expr, frame: Frame<'p>) -> Value {
        let recurses = |part: &Expr| matches!(part, Expr::Op(Op::Call(id), _) if self.program.functions[*id as usize].recursive);
        if self.recursing && b.contains(&recurses) {
            undefined
        } else {
            undecided(decisive, undefined, self.eval(b, frame))
        }
    }

    #[inline]
    fn under(&mut self, value: Value, body: &Expr, frame: Frame<'p>) -> Value {
        self.locals.push(value);
        let result = self.eval(body, frame);
        self.locals.pop();
        result
    }

    /// Charges for a pass over a list, and says whether there is work left for it.
    fn afford(&mut self, items: usize) -> bool {
        self.steps += items as u64;
        self.repeatable_steps += items as u64;
        if self.steps > self.program.limits.budget(MAX_STEPS) {
            self.hit(Limit::Search);
        }
        self.limit.is_none()
    }

    /// Arguments are substituted: one that is undefined matters only where the body uses it.
    #[inline(never)]
    fn call(&mut self, id: u32, args: &[Expr], frame: Frame<'p>) -> Value {
        let function = &self.program.functions[id as usize];
        let mut values = [Value::Pending; memo::ARGS];
        // A call that can come to a limit is made each time, to leave its comparisons in the trace.
        let is_traced = self.trace.as_ref().is_some_and(|trace| trace.places.are_in_function(id));
        if args.len() > memo::ARGS || !function.memoised || is_traced {
            let values: SmallVec<[Value; 8]> =
                args.iter().map(|arg| self.eval(arg, frame)).collect();
            return self.invoke(function, &values, frame);
        }
        let mut key = memo::Key::new(id);
        for (index, (value, arg)) in values.iter_mut().zip(args).enumerate() {
            *value = self.eval(arg, frame);
            key.set(index, *value);
        }
        self.memo.get(&key).unwrap_or_else(|| {
            let before = (self.repeatable_steps, self.trace.take());
            let result = self.invoke(function, &values[..args.len()], frame);
            (self.repeatable_steps, self.trace) = before;
            if self.limit.is_none() {
                self.memo.put(key, result);
            }
            result
        })
    }

    fn invoke(&mut self, function: &Function, values: &[Value], frame: Frame<'p>) -> Value {
        if let Some(host) = &function.host {
            return self
                .bytes_of(values[0])
                .map(|bytes| host(bytes))
                .map_or(opaque(values[0]), |n| self.heap.int(n.into()));
        } else if self.fuel == 0 || self.depth >= MAX_CALL_DEPTH || self.limit.is_some() {
            return self.hit(Limit::Fuel);
        }
        self.fuel -= 1;
        self.depth += 1;
        self.locals.extend_from_slice(values);
        let outer = std::mem::replace(&mut self.recursing, function.recursive);
        let result = deeper(|| self.eval(&function.body, frame));
        self.recursing = outer;
        self.locals.truncate(self.locals.len() - values.len());
        self.depth -= 1;
        result
    }
}

/// The result of an operator that needs both operands, one of which is undefined.
#[inline]
fn worst(a: Value, b: Value) -> Value {
    match (a, b) {
        (Value::Error, _) | (_, Value::Error) => Value::Error,
        (Value::Unknown, _) | (_, Value::Unknown) => Value::Unknown,
        (Value::Excused, _) | (_, Value::Excused) => Value::Excused,
        _ => Value::Error,
    }
}

/// The result of a connective with an undefined operand. What is unknown may yet decide it.
fn undecided(decisive: bool, undefined: Value, other: Value) -> Value {
    match other {
        Value::Bool(found) if found == decisive => other,
        _ if undefined == Value::Unknown || other == Value::Unknown => Value::Unknown,
        _ => worst(undefined, other),
    }
}

/// The result for an operand of the wrong kind: itself if it is undefined.
#[inline]
fn mistyped(value: Value) -> Value {
    if value.is_defined() { Value::Error } else { value }
}

/// The result for a stand-in where a finished node is needed.
#[inline]
fn opaque(value: Value) -> Value {
    if value.is_defined() { Value::Unknown } else { value }
}
