//! Conditions on lists, turned into watches: duties that are kept as each item is generated.

mod forms;
mod source;

use super::domain::Solver;
use super::{Bound, Domain, Interval, Plan, Request};
use crate::Normalise;
use crate::ir::{AltId, Arith, Comparison, ElemId, Expr, Measure, Op, Stage, Target, Value};
use forms::Form;
pub use source::{Source, bit};

/// The holes of a watch's expressions, after the item itself.
pub const INDEX: u8 = 1;
pub const PREVIOUS: u8 = 2;
pub const FIRST: u8 = 3;
/// The list of the items before this one.
pub const EARLIER: u8 = 4;
/// The items so far of the other lists that it reads, from here on.
pub const OTHERS: u8 = 5;
const MAX_OTHERS: usize = 3;
/// The bounds on what an item adds to a sum take the place of the lists.
pub const LOW: u8 = 6;
pub const HIGH: u8 = 7;

pub struct Watch {
    pub source: Source,
    /// Those of its source.
    pub masks: [u64; 2],
    /// Only the items that pass count.
    pub filter: Expr,
    pub duty: Duty,
    /// The other lists that it reads, by how many watches before this one their notes stand, and
    /// whether they may still grow. What holds of those items so far is then more than is asked.
    pub others: Vec<(usize, bool)>,
    /// It is of a constraint that one item is to violate, so it holds only for the others.
    pub waived: bool,
    /// It need not hold of the last item. The next watch ends the list at one that it does not hold of.
    pub spares_last: bool,
    /// It is about the types of an expression, so it is tested while an item grows.
    pub typed: bool,
    /// It is of a goal.
    pub strict: bool,
    pub cause: Option<super::Cause>,
}

pub enum Duty {
    /// It holds of each item. With a `trend`, items rise (1) or fall (-1).
    Each {
        item: ItemPlan,
        trend: i32,
    },
    Last(ItemPlan),
    /// The key of each item is noted. If it must be new, `distinct` keeps it from those in the
    /// hole for the earlier items.
    Note {
        key: Expr,
        distinct: Option<ItemPlan>,
    },
    /// `target` is one of the keys that the watch before this one has noted.
    Refer {
        target: Target,
    },
    /// The number of items that are `witness`es is in `total`.
    Count {
        witness: ItemPlan,
        other: ItemPlan,
        total: Domain,
        /// Where a key rises (1) or falls (-1) along the list: the keys that a witness can have.
        ordered: Option<(Box<Bound>, i32)>,
    },
    /// The sum of each item's `term`, which is in `range`, is in `total`.
    Sum {
        term: Expr,
        range: Interval,
        within: ItemPlan,
        total: Domain,
    },
    /// Any other condition, which can only be evaluated on the items so far.
    Whole {
        condition: Expr,
        /// It passes a state along the items.
        folds: bool,
    },
}

/// How one item is made to pass a test.
pub struct ItemPlan {
    pub test: Expr,
    pub bounds: Vec<Bound>,
    pub request: Option<Request>,
    pub reads_earlier: bool,
}

/// Plans the conditions on lists of one alternative.
pub struct Planner<'a> {
    pub plan: &'a Plan,
    pub alt: AltId,
}

impl Planner<'_> {
    /// The watches that keep one conjunct, which is in normal form, if its shape says how.
    pub fn watches(&self, condition: &Expr) -> Option<Vec<Watch>> {
        let mut found = Vec::new();
        match condition.split()? {
            (Op::Distinct, [list]) => found.push(self.note(list, true)?),
            (Op::Not, [Expr::Op(Op::Distinct, list)]) => {
                self.some(condition, forms::repeated(&list[0]), &mut found)?
            }
            (Op::Exists, _) => {
                let form = self.form(&condition.negated())?;
                self.some(condition, Form { test: form.test.negated(), ..form }, &mut found)?
            }
            (Op::Forall, _)
                if let Some(keys) = forms::distinct_keys(&self.plan.program, condition) =>
            {
                found.push(self.note(&keys, true)?)
            }
            (Op::Forall, _) => {
                self.each(condition, self.form(condition)?, &mut found)?;
                if let Some(form) = forms::of_all_but_last(condition, &|list| self.end(list)) {
                    found.last_mut()?.spares_last = true;
                    self.each(condition, form, &mut found)?;
                }
            }
            _ if self.tally(condition, false, &mut found).is_some() => {}
            _ => match forms::at_one_index(condition, &|list| self.end(list))? {
                (form, false) => self.each(condition, form, &mut found)?,
                (form, true) => {
                    let (mut watch, test) = self.watch(condition, form, &mut found)?;
                    watch.duty = Duty::Last(self.item(&watch.source, test));
                    found.push(watch);
                }
            },
        }
        Some(found)
    }

    /// The watch that evaluates any conjunct on the items so far, if it reads any.
    pub fn whole(&self, condition: &Expr) -> Option<Vec<Watch>> {
        let alt = self.plan.program.alt(self.alt);
        let lists = self.lists_in(condition);
        let last =
            lists.iter().filter_map(|list| self.source(list)).max_by_key(|source| source.end);
        let source = last.or_else(|| Source::of_declarations(self.plan, self.alt, condition))?;
        let mut found = Vec::new();
        let (condition, others) = self.with_others(condition, &source, &lists, &mut found);
        let is_late = |slot| {
            alt.label_at(slot)
                .map_or(slot == crate::ir::SELF_SLOT, |label| label.stage >= source.end)
        };
        (!alt.slots_read(&condition).into_iter().any(is_late)).then_some(())?;
        let folds = condition.contains(&|part| matches!(part, Expr::Op(Op::Fold | Op::Scan, _)));
        let duty = Duty::Whole { condition: condition.optimised(), folds };
        found.push(Watch { others, ..Watch::new(source, Expr::TRUE, duty) });
        Some(found)
    }

    pub fn source(&self, list: &Expr) -> Option<Source> {
        Source::parse(self.plan, self.alt, list)
    }

    fn end(&self, list: &Expr) -> Option<Stage> {
        self.source(forms::unfiltered(list).0).map(|source| source.end)
    }

    fn form(&self, condition: &Expr) -> Option<Form> {
        forms::of_forall(condition, &|list| self.end(list))
    }

    /// The lists whose items an expression reads, and not just their number.
    fn lists_in(&self, expr: &Expr) -> Vec<Expr> {
        let mut lists: Vec<Expr> = Vec::new();
        expr.replace(&mut |part, _| {
            let is_count = matches!(part.split(), Some((Op::Count, [Expr::Slot(_)])));
            let is_list = self.source(part).is_some();
            lists.extend((is_list && !lists.contains(part)).then(|| part.clone()));
            (is_count || is_list).then_some(Expr::TRUE)
        });
        lists
    }

    /// Lets `expr` read the items so far of those lists that are not whole while `own` grows.
    fn with_others(
        &self,
        expr: &Expr,
        own: &Source,
        lists: &[Expr],
        found: &mut Vec<Watch>,
    ) -> (Expr, Vec<(usize, bool)>) {
        let (mut expr, mut others) = (expr.clone(), Vec::new());
        for list in lists {
            let Some(source) = self
                .source(list)
                .filter(|source| source.known > own.start && others.len() < MAX_OTHERS)
            else {
                continue;
            };
            let hole = Expr::Hole(OTHERS + others.len() as u8);
            // How many items there will be is not known from those so far. An item that points at
            // one of those is held to their number, though.
            let points = expr.contains(&|part| {
                matches!(part.split(), Some((Op::Index, [of, at])) if of.has(list) && at.has(&Expr::ITEM))
            });
            let counts_ahead = expr.has(&Expr::ITEM) && !points;
            if let Some((Op::Items, [node])) = list.split().filter(|_| !counts_ahead) {
                expr =
                    expr.substitute(&Op::Count.of([node.clone()]), &Op::Count.of([list.clone()]));
            }
            let keeps_count = counts_ahead && source.end > own.start;
            expr = expr.replace(&mut |part, _| match part.split() {
                Some((Op::Count, [counted])) if counted == list && keeps_count => {
                    Some(part.clone())
                }
                _ => (part == list).then(|| hole.clone()),
            });
            others.push((found.len(), source.end > own.start));
            found.push(Watch::new(
                source,
                Expr::TRUE,
                Duty::Note { key: Expr::ITEM, distinct: None },
            ));
        }
        (expr, others.into_iter().map(|(index, grows)| (found.len() - index, grows)).collect())
    }

    /// The watch that keeps a count or a sum within what a later field can make up for.
    pub fn in_advance(&self, condition: &Expr) -> Option<Vec<Watch>> {
        let mut found = Vec::new();
        self.tally(condition, true, &mut found).map(|()| found)
    }

    /// A watch without its duty, and its test. None if `condition` reads a field that comes after
    /// the list, which is then the one to make it hold.
    fn watch(&self, condition: &Expr, form: Form, found: &mut Vec<Watch>) -> Option<(Watch, Expr)> {
        let (program, alt) = (&*self.plan.program, self.plan.program.alt(self.alt));
        let source = self.source(&form.list)?;
        let is_later = |slot| {
            alt.label_at(slot)
                .is_some_and(|label| program.element(label.elements[0]).stage >= source.end)
        };
        (!alt.slots_read(condition).into_iter().any(is_later)).then_some(())?;
        // A path may lead through the item itself.
        let with_item = Op::Concat.of([form.list.clone(), Op::List.of([Expr::ITEM])]);
        let test = program.simplified(&form.test).replace(&mut |part, _| {
            matches!(part, Expr::Op(Op::Reachable, _))
                .then(|| part.substitute(&form.list, &with_item))
        });
        let (test, others) = self.with_others(&test, &source, &self.lists_in(&test), found);
        let duty = Duty::Whole { condition: Expr::TRUE, folds: false };
        Some((Watch { others, ..Watch::new(source, form.filter, duty) }, test))
    }

    fn each(&self, condition: &Expr, form: Form, found: &mut Vec<Watch>) -> Option<()> {
        if let Some((keys, target)) = forms::reference(&form.test)
            && let (Some(keys), Some(source)) = (self.note(&keys, false), self.source(&form.list))
            && keys.source.known > source.start
        {
            found.extend([keys, Watch::new(source, form.filter, Duty::Refer { target })]);
            return Some(());
        }
        // How many items are of some kind is not known from those before this one.
        let counts_peers = |part: &Expr| match part.split() {
            Some((Op::Count, [Expr::Op(Op::Map, map)])) => map[0] == form.list,
            _ => false,
        };
        (!form.test.contains(&counts_peers)).then_some(())?;
        let (mut watch, test) = self.watch(condition, form, found)?;
        watch.duty =
            Duty::Each { trend: forms::trend(&test), item: self.item(&watch.source, test) };
        found.push(watch);
        Some(())
    }

    /// At least one item passes the test of `form`.
    fn some(&self, condition: &Expr, form: Form, found: &mut Vec<Watch>) -> Option<()> {
        let (watch, test) = self.watch(condition, form, found)?;
        found.push(self.counting(watch, test, self.at_least(1)));
        Some(())
    }

    fn counting(&self, watch: Watch, test: Expr, total: Domain) -> Watch {
        let other = self.item(&watch.source, self.plan.program.simplified(&test.negated()));
        let witness = self.item(&watch.source, test);
        Watch { duty: Duty::Count { witness, other, total, ordered: None }, ..watch }
    }

    fn at_least(&self, count: i64) -> Domain {
        let count = Expr::int(count);
        Domain::Compare(Comparison::Ge, count.clone(), self.plan.estimate(self.alt, &[], &count))
    }

    /// The watch that makes some items count, where any number of them may. By chance none might.
    pub fn mixed(&self, condition: &Expr) -> Option<Watch> {
        let (_, tally) = forms::tally(condition, &|list| self.end(list))?;
        (tally.counts && tally.term != Expr::TRUE).then_some(())?;
        let form = Form { list: tally.list, filter: Expr::TRUE, test: tally.term };
        let (watch, test) = self.watch(&tally.total, form, &mut Vec::new())?;
        watch.others.is_empty().then(|| self.counting(watch, test, self.at_least(0)))
    }

    /// Tells each watch for witnesses the order of its list, which may pass the last place for one.
    pub fn note_orders(&self, watches: &mut [Watch]) {
        for index in 0..watches.len() {
            let Watch { source, duty: Duty::Count { witness, .. }, .. } = &watches[index] else {
                continue;
            };
            let found = watches.iter().find_map(|other| {
                let Duty::Each { item, trend: trend @ (1 | -1) } = &other.duty else { return None };
                (other.source.list == source.list && other.filter == Expr::TRUE).then_some(())?;
                let key =
                    Target::all_in(&item.test).into_iter().find(|it| it.root == Expr::ITEM)?;
                Some((self.solver(&source.elements, &key).bound(&witness.test)?.into(), *trend))
            });
            if let Duty::Count { ordered, .. } = &mut watches[index].duty {
                *ordered = found;
            }
        }
    }

    /// A condition on a count of some items, or on a sum over all.
    fn tally(&self, condition: &Expr, in_advance: bool, found: &mut Vec<Watch>) -> Option<()> {
        let (condition, tally) = forms::tally(condition, &|list| self.end(list))?;
        let form = Form { list: tally.list, filter: Expr::TRUE, test: tally.term };
        let mut notes = Vec::new();
        let read = if in_advance { &tally.total } else { &condition };
        let (mut watch, term) =
            self.watch(read, form, &mut notes).filter(|watch| watch.0.others.is_empty())?;
        let total = condition.substitute(&tally.total, &Expr::Hole(INDEX));
        let (total, others) =
            self.with_others(&total, &watch.source, &self.lists_in(&total), &mut notes);
        (others.len() < 2 && others.iter().all(|other| !other.1)).then_some(())?;
        let target = Target {
            root: Expr::Hole(INDEX),
            path: Vec::new(),
            measure: Measure::Value,
            any_case: false,
            expr: Expr::Hole(INDEX),
        };
        let total =
            Some(self.solver(&[], &target).domain(&total)).filter(Domain::says_something)?;
        (!in_advance || total.is_capped() || total.is_narrow()).then_some(())?;
        watch.others = others;
        found.append(&mut notes);
        found.push(if tally.counts {
            self.counting(watch, term, total)
        } else {
            let range = self.plan.estimate(self.alt, &watch.source.elements, &term).at_first();
            let within = [(Comparison::Ge, LOW), (Comparison::Le, HIGH)]
                .map(|(op, end)| Expr::compare(op, term.clone(), Expr::Hole(end)));
            let within = self.item(&watch.source, self.plan.program.simplified(&Expr::all(within)));
            Watch { duty: Duty::Sum { term, range, within, total }, ..watch }
        });
        Some(())
    }

    fn note(&self, list: &Expr, distinct: bool) -> Option<Watch> {
        let (list, filter, key) = forms::unfiltered(list);
        let source = self.source(list)?;
        let is_new = Op::Not.of([Op::In.of([key.clone(), Expr::Hole(EARLIER)])]);
        let test = self.plan.program.simplified(&Op::Or.of([filter.negated(), is_new]));
        let distinct = distinct.then(|| self.item(&source, test));
        Some(Watch::new(source, filter, Duty::Note { key, distinct }))
    }

    fn solver<'a>(&'a self, items: &'a [ElemId], target: &'a Target) -> Solver<'a> {
        Solver { plan: self.plan, alt: self.alt, items, target }
    }

    fn item(&self, source: &Source, test: Expr) -> ItemPlan {
        let items = &source.elements;
        let request = self
            .plan
            .takes_demands(items, &test, &Expr::ITEM)
            .then(|| self.plan.request(&test, &Expr::ITEM))
            .flatten();
        let is_own = |target: &Target| {
            target.root == Expr::ITEM && (request.is_none() || target.path.is_empty())
        };
        let targets = Target::all_in(&test).into_iter().filter(is_own);
        let bounds =
            targets.filter_map(|target| self.solver(items, &target).bound(&test)).collect();
        ItemPlan {
            reads_earlier: test.has(&Expr::Hole(EARLIER)),
            test: test.optimised(),
            bounds,
            request,
        }
    }
}

impl Duty {
    /// Whether it says when a list may end, and not just what each item may be.
    pub fn holds_at_end(&self) -> bool {
        matches!(self, Duty::Last(_) | Duty::Count { .. } | Duty::Sum { .. } | Duty::Whole { .. })
    }
}

impl Watch {
    fn new(source: Source, filter: Expr, duty: Duty) -> Watch {
        Watch {
            masks: source.masks(),
            source,
            filter,
            duty,
            others: Vec::new(),
            waived: false,
            spares_last: false,
            typed: false,
            strict: false,
            cause: None,
        }
    }
}

fn minus(a: Expr, b: Expr) -> Expr {
    if b == Expr::Const(Value::Int(0)) { a } else { Expr::arith(Arith::Sub, a, b) }
}
