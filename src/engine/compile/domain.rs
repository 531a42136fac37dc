//! Backward propagation: from the conditions on a field to the values that it may take.
//!
//! Each operator between a condition and the field is inverted. What comes later is stood in for by
//! its range. A domain is only advice, since the conditions are still evaluated.

use std::sync::{Arc, OnceLock};

use specgen_front::ir::{
    Arith, Comparison, Dfa, ElemId, Expr, Kind, Op, Pattern, RuleId, Slot, Value,
};

use super::elements::Use;
use super::node::Builder;
use super::steps::{Ending, Size};
use crate::code::Operand;
use crate::plan::normal::with_calls;
use crate::plan::{self, Demand, ITEM, POSITION, Query};
use crate::run::{Interval, Sampler};

/// A condition with more operations than this has no `if` taken out of its arithmetic.
const MOST_LIFTED: usize = 80;

pub struct Solver {
    pub domain: Domain,
    /// None if the field cannot be written as a whole, so only its length is steered.
    pub leaf: Option<Leaf>,
    /// The length that a computed count gives it.
    pub length: Option<Operand>,
    /// Narrowing makes random decisions, so it is worth doing again.
    pub is_random: bool,
}

pub struct Leaf {
    pub id: usize,
    /// The texts that are generated, and all that can stand for the field.
    pub drawn: Arc<Language>,
    pub all: Arc<Language>,
    pub token: Option<u32>,
    /// Its slot takes its text in place of a node.
    pub is_text: bool,
    pub reading: Option<Reading>,
    /// Around the numbers that it can spell.
    pub range: Interval,
}

pub struct Language {
    pub pattern: Arc<Pattern>,
    pub lengths: (u64, u64),
    /// It has every string of bytes of its one length.
    pub is_full: bool,
    dfa: OnceLock<Option<Dfa>>,
    sampler: OnceLock<Sampler>,
}

/// How a number is read out of a text.
pub enum Reading {
    Digits(u32),
    BigEndian,
    LittleEndian,
    Decimal(u16),
    /// By an expression of the spec, which is inverted by probing it. The number is that of its tables.
    Probed(Operand, usize),
}

pub enum Domain {
    Any,
    /// A condition that does not read the field.
    Known(Operand),
    All(Vec<Domain>),
    /// A union, or one branch at random.
    Union(Vec<Domain>),
    Either(Vec<Domain>),
    If(Operand, Box<[Domain; 2]>),
    /// Over a known list, with the slot of its variable.
    Forall(Operand, u32, Box<Domain>),
    Exists(Operand, u32, Box<Domain>),
    /// It is dropped where it leaves no value.
    Advice(Box<Domain>),
    Compare(Path, Comparison, Bound),
    /// A number among the keys of a namespace or the items of a list.
    Among(Path, Operand, Operand),
    Pick(Box<Pick>),
    Matching(Box<Sampler>),
}

/// The operators from a compared value down to the field, outermost first.
pub struct Path {
    pub links: Vec<(Link, Bound)>,
    pub is_length: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Plus,
    Minus,
    From,
    Times,
    Over,
    Modulo,
}

/// The range of an operand.
pub enum Bound {
    Known(Operand),
    Fixed(Interval),
    Arith(Arith, Box<[Bound; 2]>),
    /// The greater of two if true, and otherwise the less.
    Extreme(bool, Box<[Bound; 2]>),
}

/// A text that is one value, or among many.
pub struct Pick {
    pub source: Operand,
    pub is_one: bool,
    /// From a candidate to the field's text.
    pub unwraps: Vec<Unwrap>,
    /// From the field to a candidate.
    pub key: Operand,
}

pub enum Unwrap {
    Case,
    Prefix(Operand),
    Suffix(Operand),
    /// An item of a list, or a field of a variant.
    Part(usize),
}

impl Solver {
    /// Whether it does nothing but pick a text among many, and write it as it is.
    pub fn only_picks(&self) -> bool {
        let is_plain =
            matches!(&self.domain, Domain::Pick(pick) if !pick.is_one && pick.unwraps.is_empty());
        is_plain && self.leaf.is_some() && self.length.is_none()
    }
}

impl Language {
    pub fn dfa(&self) -> Option<&Dfa> {
        self.dfa.get_or_init(|| Dfa::if_modest(&self.pattern)).as_ref()
    }

    #[inline]
    pub fn has(&self, text: &[u8]) -> bool {
        if self.is_full {
            text.len() as u64 == self.lengths.0
        } else {
            self.dfa().is_some_and(|dfa| dfa.accepts(text))
        }
    }

    pub fn sampler(&self) -> &Sampler {
        self.sampler.get_or_init(|| Sampler::new(&self.pattern))
    }
}

fn is_full(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Class(class) => class.single.len() == 256,
        Pattern::Repeat { item, min, max } => min == max && is_full(item),
        Pattern::Seq(items) => items.iter().all(is_full),
        Pattern::Choice(branches) => matches!(&branches[..], [only] if is_full(&only.1)),
        Pattern::Literal(_) => false,
    }
}

impl Domain {
    fn all(mut parts: Vec<Domain>) -> Domain {
        parts.retain(|part| !matches!(part, Domain::Any));
        parts.sort_by_key(Domain::rank);
        if parts.len() > 1 { Domain::All(parts) } else { parts.pop().unwrap_or(Domain::Any) }
    }

    /// What draws from the values left goes after what only narrows them, the coarsest digit first.
    fn rank(&self) -> (u8, i64) {
        let period = |path: &Path| {
            let factor = |(link, bound): &(Link, Bound)| match (link, bound) {
                (Link::Over | Link::Modulo, Bound::Known(Operand::Const(word))) => {
                    word.number().max(1)
                }
                _ => 1,
            };
            let is_periodic = path.links.iter().any(|link| link.0 == Link::Modulo);
            is_periodic.then(|| path.links.iter().map(factor).fold(-1, i64::saturating_mul))
        };
        match self {
            Domain::Compare(path, ..) | Domain::Among(path, ..)
                if let Some(period) = period(path) =>
            {
                (3, period)
            }
            Domain::Any | Domain::Known(_) | Domain::Compare(..) => (0, 0),
            Domain::Advice(inner) => inner.rank().max((1, 0)),
            Domain::Among(..) | Domain::Exists(..) | Domain::Pick(_) | Domain::Matching(_) => {
                (2, 0)
            }
            Domain::Either(parts) => parts.iter().map(Domain::rank).fold((2, 0), Ord::max),
            Domain::All(parts) | Domain::Union(parts) => {
                parts.iter().map(Domain::rank).max().unwrap_or_default()
            }
            Domain::If(_, both) => both[0].rank().max(both[1].rank()),
            Domain::Forall(.., inner) => inner.rank(),
        }
    }

    /// Whether `test` holds of it or of any part.
    pub fn has(&self, test: &impl Fn(&Domain) -> bool) -> bool {
        test(self)
            || match self {
                Domain::All(parts) | Domain::Union(parts) | Domain::Either(parts) => {
                    parts.iter().any(|part| part.has(test))
                }
                Domain::If(_, both) => both.iter().any(|part| part.has(test)),
                Domain::Forall(.., inner) | Domain::Exists(.., inner) | Domain::Advice(inner) => {
                    inner.has(test)
                }
                _ => false,
            }
    }

    fn narrows(&self) -> bool {
        self.has(&|part| {
            matches!(
                part,
                Domain::Compare(..) | Domain::Among(..) | Domain::Pick(_) | Domain::Matching(_)
            )
        })
    }

    fn is_random(&self) -> bool {
        self.has(&|part| match part {
            Domain::Compare(..) => part.rank().0 > 0,
            _ => matches!(
                part,
                Domain::Either(_) | Domain::Exists(..) | Domain::Among(..) | Domain::Advice(_)
            ),
        })
    }
}

/// What a domain is over.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Leaf,
    Length,
    Count,
}

struct Inverter<'b, 'c, 'a, 'p> {
    builder: &'b mut Builder<'c, 'a, 'p>,
    node: Expr,
    subject: Subject,
    /// The time at which the domain is narrowed.
    start: usize,
    /// The expression that reads the field's number.
    number: Option<Expr>,
}

impl Builder<'_, '_, '_> {
    /// None if no condition says anything that can be inverted.
    pub fn solver(
        &mut self,
        id: ElemId,
        usage: &Use,
        conditions: &[(Expr, bool)],
        start: usize,
        stage: usize,
    ) -> Option<Box<Solver>> {
        let (plan, program, node) =
            (self.plan, self.compiler.program, Expr::Slot(usage.slot? as Slot));
        let kind = &program.element(id).kind;
        let is_asked = |id: ElemId| {
            plan.pushed
                .get(&id)
                .is_some_and(|all| all.iter().any(|demand| !matches!(demand, Demand::Advice(_))))
        };
        let has_members = |&id: &ElemId| match &program.element(id).kind {
            Kind::Call(rule, _) => usage.is_whole && !program.rule(*rule).exports.is_empty(),
            kind => kind.item().is_some() && usage.is_counted,
        };
        let is_leaf = usage.paying.is_none()
            && !plan.facts.makers(id).iter().any(has_members)
            && !program
                .within(id)
                .into_iter()
                .any(|inner| is_asked(inner) || inner != id && !self.is_free(inner));
        let is_read =
            conditions.iter().any(|condition| plan.opened(&condition.0, start).has(&node));
        // A computed count of items of one width is a length.
        let length =
            match kind {
                Kind::Counted { item, count } => {
                    let size = program.element(*item).size;
                    Some((size.min == size.max && (1..1 << 20).contains(&size.min)).then(|| {
                        Expr::arith(Arith::Mul, count.clone(), Expr::int(size.min as i64))
                    }))
                }
                _ => None,
            };
        let is_leaf = is_read
            && is_leaf
            && !matches!(length, Some(None))
            && plan.facts.plain(id, false).is_some();
        if !is_read || !is_leaf && kind.item().is_some() {
            return None;
        }
        let subject = if is_leaf { Subject::Leaf } else { Subject::Length };
        let is_in_place =
            program.lexer.is_none() && plan.order.moves.contains(&plan::Move::Make(stage));
        let offset = Op::Offset.of([node.clone()]);
        let placed = |expr: &Expr| {
            if is_in_place { expr.substitute(&offset, &POSITION) } else { expr.clone() }
        };
        let conditions: Vec<_> = conditions
            .iter()
            .map(|(expr, is_advice)| (placed(&plan.opened(expr, start)), *is_advice))
            .collect();
        let mut inverter = Inverter { builder: self, node, subject, start, number: None };
        let domain = inverter.conditions(&conditions)?;
        let (number, node) = (inverter.number, inverter.node);
        let leaf = if is_leaf { Some(self.leaf(id, number.as_ref(), &node)?) } else { None };
        let length = length.flatten().map(|length| self.operand(&length));
        Some(Box::new(Solver { length, is_random: domain.is_random(), domain, leaf }))
    }

    /// The lengths that a node may have, by what is known at `start`.
    pub fn lengths(&mut self, node: &Expr, start: usize) -> Option<Domain> {
        let plan = self.plan;
        let is_own = |condition: &&(Expr, bool)| {
            *node != plan::SELF || condition.0.has(&Op::Len.of([plan::SELF]))
        };
        let conditions: Vec<_> = plan
            .conditions
            .iter()
            .filter(is_own)
            .map(|(expr, is_advice)| (plan.opened(expr, start), *is_advice))
            .collect();
        Inverter {
            builder: self,
            node: node.clone(),
            subject: Subject::Length,
            start,
            number: None,
        }
        .conditions(&conditions)
    }

    /// Sorts the conditions that decide the end of a list.
    pub fn end_by(&mut self, own: &plan::Ending, id: ElemId, usage: &Use, ending: &mut Ending) {
        let start = self.plan.start_of(&[id]);
        ending.until = own.until.iter().map(|test| self.closure(test)).collect();
        ending.sought = own.sought.map(|rule| self.plan.facts.distances(Query::Of(rule)));
        ending.lengths = usage.slot.and_then(|slot| self.lengths(&Expr::Slot(slot as Slot), start));
        let mut counts = Vec::new();
        for test in &own.residual {
            let mut domain = None;
            if let Some(node) = &own.count {
                let mut inverter = Inverter {
                    builder: self,
                    node: node.clone(),
                    subject: Subject::Count,
                    start,
                    number: None,
                };
                domain = inverter.conditions(&[(test.clone(), false)]);
            }
            let is_exact = |node: &Expr| {
                let counted = Op::Count.of([Op::Items.of([node.clone()])]);
                !plan::normal::escapes(&test.substitute(&counted, &Expr::TRUE), node, &|op| {
                    op == Op::Count
                })
            };
            if domain.is_none() || !own.count.as_ref().is_some_and(is_exact) {
                ending.residual.push(self.closure(test));
            }
            counts.extend(domain);
        }
        if let Some(node) = own.count.as_ref().filter(|_| !counts.is_empty()) {
            ending.counts =
                Some((Domain::all(counts), self.operand(&Op::Count.of([node.clone()]))));
        }
    }

    fn language_key(&self, id: ElemId) -> Result<RuleId, ElemId> {
        self.compiler.program.element(id).kind.rule().ok_or(id)
    }

    fn language(&mut self, id: ElemId, is_drawn: bool) -> Option<Arc<Language>> {
        let (pattern, key) = (self.plan.facts.plain(id, is_drawn)?, self.language_key(id));
        let (lengths, is_full, (dfa, sampler)) =
            (pattern.lengths(), is_full(&pattern), Default::default());
        let language = || Arc::new(Language { pattern, lengths, is_full, dfa, sampler });
        Some(self.compiler.languages.entry((key, is_drawn)).or_insert_with(language).clone())
    }

    fn leaf(&mut self, id: ElemId, number: Option<&Expr>, node: &Expr) -> Option<Leaf> {
        let (program, all) = (self.compiler.program, self.language(id, false)?);
        let drawn = self
            .language(id, true)
            .filter(|drawn| drawn.pattern != all.pattern)
            .unwrap_or_else(|| all.clone());
        let reading = number.map(|number| match reading(number, node) {
            Some(reading) => reading,
            None => {
                let key = (self.language_key(id), number.substitute(node, &ITEM));
                Reading::Probed(self.operand(number), self.compiler.numerals.insert_full(key).0)
            }
        });
        let range = reading.as_ref().map_or(Interval::ALL, |reading| range(reading, &all.pattern));
        let token =
            self.plan.facts.terminal(id).and_then(|terminal| program.terminal(terminal).token);
        self.compiler.spelled.push(id);
        Some(Leaf {
            id: self.compiler.spelled.len() - 1,
            drawn,
            all,
            token: token.filter(|_| program.lexer.is_some()),
            is_text: false,
            reading,
            range,
        })
    }
}

/// Of an expression that is a built-in reading of `node`.
fn reading(expr: &Expr, node: &Expr) -> Option<Reading> {
    let (op, [of, rest @ ..]) = expr.split()? else { return None };
    let is_it = of == node
        || matches!(of.split(), Some((Op::Text | Op::Content, [inner])) if inner == node);
    Some(match (op, rest) {
        _ if !is_it => return None,
        (Op::Int, &[Expr::Const(Value::Int(base @ 2..=36))]) => Reading::Digits(base as u32),
        (Op::Be, _) => Reading::BigEndian,
        (Op::Le, _) => Reading::LittleEndian,
        (Op::Decimal(places), _) => Reading::Decimal(places),
        _ => return None,
    })
}

fn range(reading: &Reading, pattern: &Pattern) -> Interval {
    fn has_minus(pattern: &Pattern) -> bool {
        match pattern {
            Pattern::Literal(bytes) => bytes.contains(&b'-'),
            Pattern::Class(class) => class.single.contains(&b'-'),
            Pattern::Seq(items) => items.iter().any(has_minus),
            Pattern::Choice(branches) => branches.iter().any(|branch| has_minus(&branch.1)),
            Pattern::Repeat { item, .. } => has_minus(item),
        }
    }
    let below = |base: i128| {
        let power =
            u32::try_from(pattern.lengths().1).ok().and_then(|digits| base.checked_pow(digits));
        power.map_or(Interval::ALL.high, |power| (power - 1).min(Interval::ALL.high))
    };
    let signed = |high: i128| Interval { low: if has_minus(pattern) { -high } else { 0 }, high };
    match reading {
        Reading::Digits(base) => signed(below((*base).into())),
        Reading::BigEndian | Reading::LittleEndian => Interval { low: 0, high: below(256) },
        Reading::Decimal(_) => signed(Interval::ALL.high),
        Reading::Probed(..) => Interval::ALL,
    }
}

impl Inverter<'_, '_, '_, '_> {
    fn conditions(&mut self, conditions: &[(Expr, bool)]) -> Option<Domain> {
        let (program, node, mut parts) =
            (self.builder.compiler.program, self.node.clone(), Vec::new());
        for (condition, is_advice) in conditions.iter().filter(|condition| condition.0.has(&node)) {
            let condition = with_calls(program, condition, &|arg| arg.has(&node));
            let condition =
                plan::normal::normalised(&mut self.builder.compiler.linker.folder, &condition);
            for part in condition.operands_of(Op::And) {
                let domain = Some(self.domain(part)).filter(Domain::narrows);
                parts.extend(domain.map(|domain| {
                    if *is_advice { Domain::Advice(Box::new(domain)) } else { domain }
                }));
            }
        }
        (!parts.is_empty()).then(|| Domain::all(parts))
    }

    fn is_known(&self, expr: &Expr) -> bool {
        !expr.has(&self.node) && self.builder.plan.is_known_at(expr, self.start)
    }

    fn known(&mut self, expr: &Expr) -> Option<Operand> {
        self.is_known(expr).then(|| self.builder.operand(expr))
    }

    fn domain(&mut self, condition: &Expr) -> Domain {
        if !condition.has(&self.node) {
            return self.known(condition).map_or(Domain::Any, Domain::Known);
        }
        specgen_front::ir::deeper(|| self.inverted(condition)).unwrap_or(Domain::Any)
    }

    fn inverted(&mut self, condition: &Expr) -> Option<Domain> {
        let (op, operands) = condition.split()?;
        Some(match (op, operands) {
            (Op::And, _) => Domain::all(
                condition.operands_of(op).into_iter().map(|part| self.domain(part)).collect(),
            ),
            (Op::Or, _) => self.either(&condition.operands_of(op)),
            (Op::If, [test, a, b]) if let Some(test) = self.known(test) => {
                Domain::If(test, Box::new([self.domain(a), self.domain(b)]))
            }
            (Op::If, [test, a, b]) => self.either(&[
                &Op::And.of([test.normal(), a.clone()]),
                &Op::And.of([test.negated(), b.clone()]),
            ]),
            (Op::Forall | Op::Exists, [list, body]) => {
                let (list, slot) = (self.known(list)?, self.builder.frame.new_slot());
                self.builder.frame.locals.push(slot);
                let body = Box::new(self.domain(body));
                self.builder.frame.locals.pop();
                if op == Op::Forall {
                    Domain::Forall(list, slot, body)
                } else {
                    Domain::Exists(list, slot, body)
                }
            }
            (Op::Compare(..) | Op::Equal | Op::In, _)
                if let Some(lifted) = self.lifted(condition) =>
            {
                self.domain(&lifted)
            }
            (Op::Compare(op, _), [a, b]) => {
                let (op, own, other) =
                    if a.has(&self.node) { (op, a, b) } else { (op.flipped(), b, a) };
                let other = self.bound(other)?;
                Domain::Compare(self.path(own)?, op, other)
            }
            (Op::Equal, [a, b]) => {
                let (own, other) = if a.has(&self.node) { (a, b) } else { (b, a) };
                self.pick(own, other, true).or_else(|| {
                    let other = Bound::Known(self.known(other)?);
                    Some(Domain::Compare(
                        self.path(own).filter(|_| self.is_number(own))?,
                        Comparison::Eq,
                        other,
                    ))
                })?
            }
            (Op::In, [own, Expr::Op(Op::Range, ends)]) => self.domain(&Op::And.of([
                Expr::compare(Comparison::Ge, own.clone(), ends[0].clone()),
                Expr::compare(Comparison::Lt, own.clone(), ends[1].clone()),
            ])),
            (Op::In, [own, list]) => self.pick(own, list, false).or_else(|| {
                let list = self.known(list).filter(|_| self.is_number(own))?;
                Some(Domain::Among(self.path(own)?, list, self.builder.operand(own)))
            })?,
            (Op::Matches(terminal), [own]) if self.unwraps(own)?.is_empty() => Domain::Matching(
                Box::new(Sampler::new(&self.builder.compiler.program.terminal(terminal).pattern)),
            ),
            _ => return None,
        })
    }

    fn is_number(&self, expr: &Expr) -> bool {
        matches!(
            expr,
            Expr::Op(
                Op::Arith(_)
                    | Op::Int
                    | Op::Be
                    | Op::Le
                    | Op::Decimal(_)
                    | Op::Len
                    | Op::Count
                    | Op::Sum,
                _
            )
        ) || matches!(expr, Expr::Op(Op::Index, of) if matches!(of[0], Expr::Op(Op::Bytes, _)))
    }

    fn either(&mut self, branches: &[&Expr]) -> Domain {
        let (mut known, mut parts) = (Vec::new(), Vec::new());
        for &branch in branches {
            match self.domain(branch) {
                Domain::Known(test) => known.push(test),
                part => parts.push(part),
            }
        }
        let measures = |is_length: bool| {
            parts.iter().any(|part| {
                part.has(
                    &|own| matches!(own, Domain::Compare(path, ..) if path.is_length == is_length),
                )
            })
        };
        let is_plain = |part: &Domain| part.rank().0 == 0 && !matches!(part, Domain::Any);
        let is_union = parts.iter().all(is_plain) && !(measures(true) && measures(false));
        let rest = match parts.len() {
            1 => parts.remove(0),
            _ if is_union => Domain::Union(parts),
            _ => Domain::Either(parts),
        };
        known.into_iter().fold(rest, |rest, test| Domain::If(test, Box::new([Domain::Any, rest])))
    }

    /// A test with an `if`, a `min` or a `max` around the field taken out of it.
    fn lifted(&self, test: &Expr) -> Option<Expr> {
        fn find<'e>(expr: &'e Expr, node: &Expr) -> Option<&'e Expr> {
            match expr.split().filter(|_| expr.has(node))? {
                (Op::If, _) => Some(expr),
                (Op::Min | Op::Max, [Expr::Op(Op::List, both)]) if both.len() == 2 => Some(expr),
                (Op::Arith(_) | Op::Compare(..) | Op::Equal | Op::In, sides) => {
                    sides.iter().find_map(|side| find(side, node))
                }
                _ => None,
            }
        }
        let choice = find(test, &self.node).filter(|_| test.size() <= MOST_LIFTED)?;
        let [condition, a, b] = match choice.split()? {
            (op, [Expr::Op(_, both)]) => {
                let op = if op == Op::Min { Comparison::Le } else { Comparison::Ge };
                [
                    Expr::compare(op, both[0].clone(), both[1].clone()),
                    both[0].clone(),
                    both[1].clone(),
                ]
            }
            (_, parts) => [parts[0].clone(), parts[1].clone(), parts[2].clone()],
        };
        let with = |value: &Expr| {
            test.replace(&mut |part, depth| (depth == 0 && part == choice).then(|| value.clone()))
        };
        Some(Op::If.of([condition, with(&a), with(&b)]))
    }

    fn pick(&mut self, own: &Expr, source: &Expr, is_one: bool) -> Option<Domain> {
        self.is_known(source).then_some(())?;
        let unwraps = self.unwraps(own)?;
        let (source, key) = (self.builder.operand(source), self.builder.operand(own));
        Some(Domain::Pick(Box::new(Pick { source, is_one, unwraps, key })))
    }

    /// From a value of `expr` to the field's text.
    fn unwraps(&mut self, expr: &Expr) -> Option<Vec<Unwrap>> {
        let (first, inner) = match expr.split() {
            None => return (*expr == self.node && self.subject == Subject::Leaf).then(Vec::new),
            Some((Op::Text | Op::Content | Op::Excuse, [inner])) => (None, inner),
            Some((Op::Lower | Op::Upper, [inner])) => (Some(Unwrap::Case), inner),
            Some((Op::Concat, [known, inner])) if let Some(known) = self.known(known) => {
                (Some(Unwrap::Prefix(known)), inner)
            }
            Some((Op::Concat, [inner, known])) => (Some(Unwrap::Suffix(self.known(known)?)), inner),
            Some((Op::List | Op::Make(_), parts)) => {
                let at = parts.iter().position(|part| part.has(&self.node))?;
                parts
                    .iter()
                    .enumerate()
                    .all(|(index, part)| index == at || self.is_known(part))
                    .then_some(())?;
                (Some(Unwrap::Part(at)), &parts[at])
            }
            _ => return None,
        };
        Some(first.into_iter().chain(self.unwraps(inner)?).collect())
    }

    fn path(&mut self, expr: &Expr) -> Option<Path> {
        let (op, operands) = expr.split()?;
        let is_own = |of: &Expr| {
            *of == self.node
                || matches!(of.split(), Some((Op::Text | Op::Content | Op::Items, [inner])) if *inner == self.node)
        };
        let is_length = match (op, operands, self.subject) {
            (Op::Count, [of], Subject::Count) if is_own(of) => false,
            (Op::Len, [of], Subject::Leaf | Subject::Length) if is_own(of) => true,
            (Op::Count, [Expr::Op(Op::Chars | Op::Bytes, of)], Subject::Leaf | Subject::Length)
                if is_own(&of[0]) =>
            {
                true
            }
            (Op::Arith(op), [a, b], _) if let Some(path) = self.through(op, a, b) => {
                return Some(path);
            }
            (.., Subject::Leaf) if reading(expr, &self.node).is_some() || self.is_probed(expr) => {
                (self.number.get_or_insert_with(|| expr.clone()) == expr).then_some(false)?
            }
            _ => return None,
        };
        Some(Path { links: Vec::new(), is_length })
    }

    /// Whether it is a number that depends on the field alone, and may grow with each of its bytes.
    fn is_probed(&self, expr: &Expr) -> bool {
        let is_foreign = |part: &Expr| match part {
            Expr::Op(op, _) => matches!(
                op,
                Op::Crc
                    | Op::Crc32
                    | Op::Adler32
                    | Op::Transform(_)
                    | Op::Decode(_)
                    | Op::Order
                    | Op::Call(_)
                    | Op::Member(_)
                    | Op::Offset
                    | Op::Items
                    | Op::Descendants(_)
            ),
            Expr::Const(_) | Expr::Local(_) => false,
            other => *other != self.node,
        };
        expr.is_closed() && !expr.contains(&is_foreign)
    }

    fn through(&mut self, op: Arith, a: &Expr, b: &Expr) -> Option<Path> {
        let is_left = a.has(&self.node);
        let (inner, other) = if is_left { (a, b) } else { (b, a) };
        (!other.has(&self.node)).then_some(())?;
        let power = || Expr::arith(Arith::Shl, Expr::int(1), other.clone());
        let links = match (op, other) {
            (Arith::Add | Arith::Or, _) => vec![(Link::Plus, other.clone())],
            (Arith::Sub, _) => {
                vec![(if is_left { Link::Minus } else { Link::From }, other.clone())]
            }
            (Arith::Mul, _) => vec![(Link::Times, other.clone())],
            (Arith::Div, _) if is_left => vec![(Link::Over, other.clone())],
            (Arith::Mod, _) if is_left => vec![(Link::Modulo, other.clone())],
            (Arith::Shl, _) if is_left => vec![(Link::Times, power())],
            (Arith::Shr, _) if is_left => vec![(Link::Over, power())],
            (Arith::And, &Expr::Const(Value::Int(mask @ 1..0x4000_0000_0000_0000))) => {
                let (unit, values) =
                    (1 << mask.trailing_zeros(), (mask >> mask.trailing_zeros()) + 1);
                (values.count_ones() == 1).then_some(())?;
                [(Link::Times, unit), (Link::Modulo, values), (Link::Over, unit)]
                    .map(|(link, n)| (link, Expr::int(n)))
                    .into()
            }
            _ => return None,
        };
        let mut bounds = Vec::new();
        for (link, operand) in links {
            let operand = plan::normal::folded(&mut self.builder.compiler.linker.folder, &operand);
            bounds.push((link, self.bound(&operand)?));
        }
        let mut path = self.path(inner)?;
        path.links.splice(..0, bounds);
        Some(path)
    }

    /// None if nothing is known of its range.
    fn bound(&mut self, expr: &Expr) -> Option<Bound> {
        if let Some(known) = self.known(expr) {
            return Some(Bound::Known(known));
        }
        let plan = self.builder.plan;
        let (op, operands) = expr.split().filter(|_| !expr.has(&self.node))?;
        let later = || match operands[0] {
            Expr::Slot(slot) => {
                Some(plan.facts.reduced(plan.body[usize::from(plan.field(slot)?.whole?)]))
            }
            _ => None,
        };
        Some(match (op, operands) {
            (Op::Arith(op @ (Arith::Add | Arith::Sub | Arith::Mul)), [a, b]) => {
                Bound::Arith(op, Box::new([self.bound(a)?, self.bound(b)?]))
            }
            (Op::Min | Op::Max, [Expr::Op(Op::List, both)]) if let [a, b] = &both[..] => {
                Bound::Extreme(op == Op::Max, Box::new([self.bound(a)?, self.bound(b)?]))
            }
            (Op::Len, _) if plan.facts.program.lexer.is_none() => {
                let Size { min, max, .. } = self.builder.size(later()?);
                Bound::Fixed(Interval { low: min.into(), high: max.into() })
            }
            (Op::Count, _) => {
                Bound::Fixed(match later().map(|id| &plan.facts.program.element(id).kind) {
                    Some(&Kind::Repeat { min, max, .. }) => {
                        Interval { low: min.into(), high: max.into() }
                    }
                    _ => Interval { low: 0, ..Interval::ALL },
                })
            }
            _ => Bound::Fixed(self.stated(
                expr,
                range(&reading(expr, &operands[0])?, &*plan.facts.plain(later()?, true)?),
            )),
        })
    }

    /// A range, within the constants that a number is compared with.
    fn stated(&self, number: &Expr, range: Interval) -> Interval {
        let conditions = self.builder.plan.conditions.iter().filter(|condition| !condition.1);
        conditions.fold(range, |range, (condition, _)| {
            let (op, n) = match condition.split() {
                Some((Op::Compare(op, _), [own, Expr::Const(Value::Int(n))])) if own == number => {
                    (op, *n)
                }
                Some((Op::Compare(op, _), [Expr::Const(Value::Int(n)), own])) if own == number => {
                    (op.flipped(), *n)
                }
                _ => return range,
            };
            Interval::point(n.into()).compared(op).map_or(range, |own| Interval {
                low: own.low.max(range.low),
                high: own.high.min(range.high),
            })
        })
    }
}
