//! The least and the greatest value that a number can have in a valid input that is generated. A range
//! that is too narrow loses inputs or goals, and cannot make a label wrong.

use std::cell::{Cell, RefCell};

use specgen_front::ir::{
    Alt, Declare, ElemId, Expr, Kind, Op, Pattern, RuleId, SELF_SLOT, Symbol, Value,
};

use crate::facts::Facts;
use crate::normal::{folded, with_attributes};
use crate::numbers::interval::Interval;

/// The parts of expressions that one question may look at.
const MOST_VISITS: u32 = 400;
/// A function is called with each argument that it can get, if those are no more than this.
const MOST_CALLS: i128 = 130;

/// What is known of the numbers in one alternative.
struct Ranges<'a, 'p> {
    facts: &'a Facts<'p>,
    alt: &'p Alt,
    /// The nodes that are always there, each with the elements that can make it.
    nodes: Vec<(Expr, Vec<ElemId>)>,
    conditions: Vec<Expr>,
    question: &'a Question,
}

/// How far the search for one range has come.
#[derive(Default)]
struct Question {
    visits: Cell<u32>,
    /// The grammar and the constraints are disregarded.
    is_bare: bool,
    /// The numbers whose ranges are being found, each with whether its own definition has used it.
    open: RefCell<Vec<(Defined, bool)>>,
}

/// A number that may be defined in terms of itself.
#[derive(PartialEq)]
enum Defined {
    Attribute(RuleId, Symbol),
    Declared(u16),
    Field(Symbol),
}

impl Question {
    /// Where a number's definition uses it, it is taken not to be negative. That stands if the same follows for the whole.
    fn by_induction(
        &self,
        number: Defined,
        range: impl FnOnce() -> Option<Interval>,
    ) -> Option<Interval> {
        if self.is_bare {
            return None;
        } else if let Some(open) = self.open.borrow_mut().iter_mut().find(|open| open.0 == number) {
            open.1 = true;
            return Some(Interval { low: 0, ..Interval::ALL });
        }
        self.open.borrow_mut().push((number, false));
        let range = range();
        let (_, is_assumed) = self.open.borrow_mut().pop()?;
        range.filter(|range| !is_assumed || range.low >= 0)
    }
}

impl<'p> Facts<'p> {
    /// Of a number in `alt`, where `nodes` are there beside its labels, each with the elements that can make it.
    pub fn range(
        &self,
        alt: &'p Alt,
        number: &Expr,
        nodes: impl IntoIterator<Item = (Expr, Vec<ElemId>)>,
    ) -> Interval {
        let question = Question::default();
        let mut ranges = Ranges::new(self, alt, &question);
        ranges.nodes.extend(nodes);
        ranges.of(number)
    }

    /// By its operators alone, so it holds in any input, valid or not.
    pub fn bare_range(&self, alt: &'p Alt, number: &Expr) -> Interval {
        let question = &Question { is_bare: true, ..Question::default() };
        Ranges { facts: self, alt, nodes: Vec::new(), conditions: Vec::new(), question }.of(number)
    }
}

impl<'a, 'p> Ranges<'a, 'p> {
    fn new(facts: &'a Facts<'p>, alt: &'p Alt, question: &'a Question) -> Self {
        let labels = alt.labels.iter().filter(|label| !label.list && !label.optional);
        let mut nodes =
            Vec::from_iter(labels.map(|label| (Expr::Slot(label.slot), label.elements.clone())));
        let lists = alt.labels.iter().filter(|label| label.list);
        nodes
            .extend(lists.map(|label| (first_of(&Expr::Slot(label.slot)), label.elements.clone())));
        let parts = facts.program.element(alt.body).kind.children();
        nodes.push((
            Expr::Slot(SELF_SLOT),
            if parts.len() == 1 { parts.to_vec() } else { vec![alt.body] },
        ));
        let normal = alt.requires.iter().map(|require| require.expr.normal());
        let conditions = normal.flat_map(|own| crate::normal::conjuncts(&own)).collect();
        Ranges { facts, alt, nodes, conditions, question }
    }

    fn of(&self, number: &Expr) -> Interval {
        if self.question.visits.replace(self.question.visits.get() + 1) > MOST_VISITS {
            return Interval::ALL;
        }
        let range = self.by_operator(number).unwrap_or(Interval::ALL);
        let stated = self.conditions.iter().filter_map(|own| stated(own, number));
        stated.filter(|_| self.is_there(number)).fold(range, Interval::common)
    }

    /// Whether a number is plainly never excused, so that what is required of it holds.
    fn is_there(&self, number: &Expr) -> bool {
        let definition = |index: u16| Some(&self.alt.lets[usize::from(index)].expr);
        !with_attributes(number, &definition).contains(&|part| match part {
            Expr::Op(op, _) => matches!(op, Op::Member(_) | Op::Excuse | Op::Env(_)),
            Expr::Const(value) => *value == Value::Excused,
            Expr::Local(_) => false,
            _ => self.nodes.iter().all(|node| node.0 != *part),
        })
    }

    fn by_operator(&self, number: &Expr) -> Option<Interval> {
        Some(match (number, number.split()) {
            (Expr::Const(Value::Int(n)), _) => Interval::point((*n).into()),
            (Expr::Let(index), _) => self.of(&self.alt.lets[usize::from(*index)].expr),
            (_, Some((Op::Arith(op), [a, b]))) => self.of(a).arith(op, self.of(b)),
            (_, Some((Op::If, [_, a, b]))) => self.of(a).around(self.of(b)),
            (_, Some((Op::Excuse, [inner]))) => self.of(inner),
            (_, Some((op @ (Op::Min | Op::Max), [Expr::Op(Op::List, items)]))) => {
                let extreme = if op == Op::Max { i128::max } else { i128::min };
                let both = |a: Interval, b: Interval| Interval {
                    low: extreme(a.low, b.low),
                    high: extreme(a.high, b.high),
                };
                items.iter().map(|item| self.of(item)).reduce(both)?
            }
            (_, Some((op @ (Op::Sum | Op::Min | Op::Max), [Expr::Op(Op::Map, map)]))) => {
                let each = self.of(&map[2].instantiate(&[first_of(&map[0])]));
                match op {
                    Op::Sum => (each.low >= 0).then_some(Interval { low: 0, ..Interval::ALL })?,
                    _ => each,
                }
            }
            (_, Some((Op::Field(name), _))) => {
                self.question.by_induction(Defined::Field(name), || self.of_field(name))?
            }
            (_, Some((Op::Call(id), args))) => self.of_call(id, args)?,
            (_, Some((Op::Index, &[Expr::Op(Op::Env(entry), _), _]))) => {
                self.question.by_induction(Defined::Declared(entry), || self.of_declared(entry))?
            }
            (_, Some((Op::Count, &[Expr::Slot(slot)])))
                if !self.question.is_bare
                    && let Some(label) = self.alt.label_at(slot).filter(|label| label.list) =>
            {
                let is_sure =
                    |id: &&ElemId| self.facts.program.element(**id).parent == self.alt.body;
                Interval {
                    low: label.elements.iter().filter(is_sure).count() as i128,
                    ..Interval::ALL
                }
            }
            (_, Some((op, [node, ..]))) => {
                let natural = matches!(op, Op::Len | Op::Count | Op::Be | Op::Le | Op::Offset);
                let any =
                    if natural { Interval { low: 0, ..Interval::ALL } } else { Interval::ALL };
                self.of_node(number, node).map_or(any, |own| own.common(any))
            }
            _ => return None,
        })
    }

    /// Of a number that is read from a node, or from a member of one.
    fn of_node(&self, number: &Expr, mut node: &Expr) -> Option<Interval> {
        while let Some((Op::Member(_) | Op::Text | Op::Content, [inner])) = node.split() {
            node = inner;
        }
        let makers = &self.nodes.iter().find(|own| own.0 == *node)?.1;
        let made = makers.iter().flat_map(|&id| self.facts.makers(id));
        made.map(|id| self.of_element(number, node, id)).reduce(Interval::around)
    }

    fn of_element(&self, number: &Expr, node: &Expr, id: ElemId) -> Interval {
        let (program, element) = (self.facts.program, self.facts.program.element(id));
        let own = match (number.split(), &element.kind) {
            (Some((Op::Count, [of])), &Kind::Repeat { min, max, .. }) if of == node => {
                Some(Interval::new(min.into(), max.into()))
            }
            (Some((Op::Len, [of])), _) if of == node && program.lexer.is_none() => {
                Some(Interval::new(element.drawn.min.into(), element.drawn.max.into()))
            }
            (Some((Op::Len, [of])), _)
                if of == node
                    && let Some(token) = self.facts.terminal(id) =>
            {
                let (least, most) = program.terminal(token).pattern.lengths();
                Some(Interval::new(least.into(), most.into()))
            }
            _ if is_reading(number, node) => {
                program.as_drawn_pattern(id).map(|pattern| spelled_range(number, &pattern))
            }
            _ => None,
        };
        let inside = |alt: &'p Alt| {
            let mut is_absent = false;
            let number = number.replace(&mut |part, _| match part.split() {
                Some((Op::Member(name), [of])) if of == node => {
                    is_absent |= alt.member(name).is_none();
                    alt.member(name).cloned()
                }
                _ => (part == node).then_some(Expr::Slot(SELF_SLOT)),
            });
            // An absent member excuses a condition, whatever that says.
            if is_absent {
                Interval::ALL
            } else {
                Ranges::new(self.facts, alt, self.question).of(&number)
            }
        };
        let rule = element.kind.rule().map(|rule| program.rule(rule));
        let alts = rule.into_iter().flat_map(|rule| &rule.alts).map(|&alt| program.alt(alt));
        let made = alts.filter(|alt| self.facts.is_made(alt.body)).map(inside);
        let is_spent = self.question.visits.get() > MOST_VISITS;
        let called = || made.take_while(|_| !is_spent).reduce(Interval::around);
        let called = match (number.split(), element.kind.rule()) {
            (Some((Op::Member(name), [of])), Some(rule)) if of == node => {
                self.question.by_induction(Defined::Attribute(rule, name), called)
            }
            _ => called(),
        };
        own.into_iter().chain(called).fold(Interval::ALL, Interval::common)
    }

    /// Of the values in a namespace.
    fn of_declared(&self, entry: u16) -> Option<Interval> {
        let alts = self.facts.program.alts.iter().filter(|alt| self.facts.is_made(alt.body));
        let declares = alts.flat_map(|alt| alt.declares.iter().map(move |own| (alt, own)));
        let range = |(alt, own): (&'p Alt, &Declare)| match own.single() {
            Some([.., value]) => Ranges::new(self.facts, alt, self.question).of(value),
            None => Interval::ALL,
        };
        declares
            .filter(|own| own.1.entry == entry && !own.1.forgets)
            .map(range)
            .reduce(Interval::around)
    }

    /// Of a field of variants, wherever those are made. None if a function or a constant has one.
    fn of_field(&self, name: Symbol) -> Option<Interval> {
        let program = self.facts.program;
        let place = |variant: u32| {
            program.variants[variant as usize].fields.iter().position(|&own| own == name)
        };
        let is_hidden =
            |part: &Expr| matches!(part, Expr::Op(Op::Make(id), _) if place(*id).is_some());
        let is_constant =
            |part: &Expr| matches!(part, Expr::Const(Value::Data(id, _)) if place(*id).is_some());
        let is_seen = !program.functions.iter().any(|own| own.body.contains(&is_hidden))
            && !program.expressions().any(|own| own.contains(&is_constant));
        let mut ranges = Vec::new();
        for alt in program.alts.iter().filter(|alt| is_seen && self.facts.is_made(alt.body)) {
            for expr in self.facts.expressions(alt) {
                expr.visit(&mut |part| match part.split() {
                    Some((Op::Make(id), fields)) if let Some(at) = place(id) => {
                        ranges.push(Ranges::new(self.facts, alt, self.question).of(&fields[at]))
                    }
                    _ => {}
                });
            }
        }
        ranges.into_iter().reduce(Interval::around)
    }

    fn of_call(&self, id: u32, args: &[Expr]) -> Option<Interval> {
        let function = Some(&self.facts.program.functions[id as usize]);
        let function = function.filter(|function| function.host.is_none())?;
        if !function.recursive {
            return Some(self.of(&function.body.instantiate(args)));
        }
        let mut calls = vec![Vec::new()];
        for arg in args {
            let Interval { low, high } = self.of(arg);
            ((high - low).saturating_mul(calls.len() as i128) < MOST_CALLS).then_some(())?;
            let values = i64::try_from(low).ok()?..=i64::try_from(high).ok()?;
            let with = |n| calls.iter().map(move |own| [&own[..], &[Expr::int(n)]].concat());
            calls = values.flat_map(with).collect();
        }
        let result = |args: Vec<Expr>| match folded(
            &mut self.facts.folder(),
            &Expr::Op(Op::Call(id), args.into()),
        ) {
            Expr::Const(Value::Int(n)) => Interval::point(n.into()),
            _ => Interval::ALL,
        };
        calls.into_iter().map(result).reduce(Interval::around)
    }
}

/// One item stands for all of a list's.
fn first_of(list: &Expr) -> Expr {
    Op::Index.of([list.clone(), Expr::int(0)])
}

/// What a condition says of a number, if it holds that against constants.
fn stated(condition: &Expr, number: &Expr) -> Option<Interval> {
    let constant = |expr: &Expr| match expr {
        Expr::Const(Value::Int(n)) => Some(Interval::point((*n).into())),
        _ => None,
    };
    match condition.split()? {
        (Op::Compare(op, _), [own, other]) if own == number => constant(other)?.compared(op),
        (Op::Compare(op, _), [other, own]) if own == number => {
            constant(other)?.compared(op.flipped())
        }
        (Op::In, [own, Expr::Op(Op::List, items)]) if own == number => {
            let all: Option<Vec<Interval>> = items.iter().map(constant).collect();
            all?.into_iter().reduce(Interval::around)
        }
        _ => None,
    }
}

fn is_reading(number: &Expr, node: &Expr) -> bool {
    let Some((Op::Int | Op::Be | Op::Le | Op::Decimal(_), [of, ..])) = number.split() else {
        return false;
    };
    of == node || matches!(of.split(), Some((Op::Text | Op::Content, [inner])) if inner == node)
}

/// Around the numbers that an expression reads from the texts of a pattern.
pub fn spelled_range(number: &Expr, pattern: &Pattern) -> Interval {
    fn has_minus(pattern: &Pattern) -> bool {
        match pattern {
            Pattern::Literal(bytes) => bytes.contains(&b'-'),
            Pattern::Class(class) => class.single.contains(&b'-'),
            Pattern::Seq(items) => items.iter().any(has_minus),
            Pattern::Choice(branches) => branches.iter().any(|branch| has_minus(&branch.1)),
            Pattern::Repeat { item, .. } => has_minus(item),
        }
    }
    fn most_digits(pattern: &Pattern) -> u64 {
        match pattern {
            Pattern::Literal(bytes) => {
                bytes.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() as u64
            }
            Pattern::Class(class) => class.single.iter().any(u8::is_ascii_alphanumeric).into(),
            Pattern::Seq(items) => items.iter().map(most_digits).fold(0, u64::saturating_add),
            Pattern::Choice(branches) => {
                branches.iter().map(|own| most_digits(&own.1)).max().unwrap_or(0)
            }
            Pattern::Repeat { item, max, .. } => most_digits(item).saturating_mul(*max),
        }
    }
    let below = |base: i128, digits: u64| {
        let power = u32::try_from(digits).ok().and_then(|digits| base.checked_pow(digits));
        power.map_or(Interval::ALL.high, |power| (power - 1).min(Interval::ALL.high))
    };
    let signed = |high: i128| Interval { low: if has_minus(pattern) { -high } else { 0 }, high };
    match number.split() {
        Some((Op::Int, &[_, Expr::Const(Value::Int(base @ 2..=36))])) => {
            signed(below(base.into(), most_digits(pattern)))
        }
        Some((Op::Be | Op::Le, _))
            if let Pattern::Class(class) = pattern
                && class.wide.is_empty() =>
        {
            let bytes = class.single.iter().map(|&byte| Interval::point(byte.into()));
            bytes.reduce(Interval::around).unwrap_or(Interval::ALL)
        }
        Some((Op::Be | Op::Le, _)) => Interval { low: 0, high: below(256, pattern.lengths().1) },
        Some((Op::Decimal(_), _)) => signed(Interval::ALL.high),
        _ => Interval::ALL,
    }
}
