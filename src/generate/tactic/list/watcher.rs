//! The state of one watch: the items so far, and what it has decided for the next.

use dashu_int::IBig;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::eval::{Frame, Open};
use crate::generate::context::{Context, Layer, Progress};
use crate::generate::demand::{Allowed, Demands, Want};
use crate::generate::policy::{
    AVOIDED_KEYS, EAGERNESS, FEW_CANDIDATES, RETRIED_WITNESS, SPARE_WITNESS,
};
use crate::ir::{Arith, ElemId, Expr, Measure, Value};
use crate::plan::list::{EARLIER, FIRST, HIGH, INDEX, LOW, OTHERS, PREVIOUS};
use crate::plan::{Domain, Duty, Interval, ItemPlan, Watch};
use crate::smt::IntSet;
use crate::tree::NodeId;

pub struct Watcher<'p> {
    pub watch: &'p Watch,
    layer: Layer<'p>,
    /// The elements that it or any watcher before it may watch, and the repetitions that they may hold open.
    pub masks: [u64; 2],
    /// The place of its node on the stack, and that node's frame.
    pub level: usize,
    frame: Frame<'p>,
    /// The items so far, each with its key, its verdict, or the tally up to it.
    pub items: Vec<(NodeId, Value)>,
    pub keys: FxHashSet<Value>,
    /// An item has been turned down for its key.
    has_repeated: bool,
    /// Some keys of the watch before this one, for the next item to refer to.
    referable: Value,
    /// A number below 100, which settles its habits for this list.
    pub luck: u64,
    /// The test that it has chosen for the next item, and for a sum the range of that item's term.
    pub chosen: Option<&'p ItemPlan>,
    range: [Value; 2],
    /// The next item is to violate it.
    pub exempt: bool,
    /// For a whole list: how far it was from holding after the item before.
    distance: u64,
}

impl<'p> Watcher<'p> {
    pub fn new(
        cx: &mut Context<'p>,
        watch: &'p Watch,
        layer: Layer<'p>,
        (level, frame): (usize, Frame<'p>),
    ) -> Watcher<'p> {
        Watcher {
            watch,
            layer,
            masks: [watch.masks[0], if watch.duty.holds_at_end() { watch.masks[1] } else { 0 }],
            level,
            frame,
            items: Vec::new(),
            keys: FxHashSet::default(),
            has_repeated: false,
            referable: Value::EMPTY_LIST,
            luck: if watch.duty.holds_at_end() { cx.random.below(100) } else { 0 },
            chosen: None,
            range: [Value::Unknown; 2],
            exempt: false,
            distance: u64::MAX,
        }
    }

    pub fn is_goal(&self) -> bool {
        self.watch.strict || self.layer.strict
    }

    /// Forgets the items whose nodes are gone.
    #[inline]
    pub fn rewind(&mut self, first: NodeId) {
        while let Some((_, key)) = self.items.pop_if(|item| item.0 >= first) {
            if !self.keys.is_empty() {
                self.keys.remove(&key);
            }
        }
    }

    fn list(&self, cx: &mut Context<'p>) -> Value {
        cx.machine.heap.list(&self.items.iter().map(|item| Value::Node(item.0)).collect::<Vec<_>>())
    }

    /// `before` are the watchers that stand before this one.
    pub fn fill_holes(&mut self, cx: &mut Context<'p>, before: &[Watcher<'p>], item: Value) {
        let node = |item: Option<&(NodeId, Value)>| {
            item.map_or(Value::Unknown, |item| Value::Node(item.0))
        };
        cx.fill_holes(self.layer.values);
        cx.machine.forget_attributes(self.frame);
        let holes = &mut cx.machine.holes;
        (holes[0], holes[INDEX as usize]) = (item, Value::Int(self.items.len() as i64));
        (holes[FIRST as usize], holes[PREVIOUS as usize]) =
            (node(self.items.first()), node(self.items.last()));
        let is_whole = matches!(self.watch.duty, Duty::Whole { .. });
        match &self.watch.duty {
            Duty::Sum { .. } => [holes[LOW as usize], holes[HIGH as usize]] = self.range,
            Duty::Each { item, .. } | Duty::Last(item) | Duty::Count { witness: item, .. }
                if item.reads_earlier =>
            {
                cx.machine.holes[EARLIER as usize] = self.list(cx)
            }
            Duty::Refer { .. } if item == Value::Unknown => {
                let noted = before.last().map_or(&[][..], |notes| &notes.items);
                let mut key = |index| {
                    noted[if noted.len() <= FEW_CANDIDATES {
                        index
                    } else {
                        cx.random.index(noted.len())
                    }]
                    .1
                };
                let keys: Vec<Value> = (0..noted.len().min(FEW_CANDIDATES)).map(&mut key).collect();
                self.referable = cx.machine.heap.list(&keys);
            }
            _ => {}
        }
        for (hole, &(back, grows)) in (OTHERS as usize..).zip(&self.watch.others) {
            let is_open = grows && cx.settings.open_references && !is_whole;
            cx.machine.holes[hole] =
                if is_open { Value::Unknown } else { before[before.len() - back].list(cx) };
        }
    }

    fn run(&self, cx: &mut Context<'p>, expr: &Expr) -> Value {
        cx.machine.run(expr, self.frame)
    }

    pub fn key_of(&self, cx: &mut Context<'p>, target: &crate::ir::Target) -> Value {
        self.run(cx, &target.expr)
    }

    /// The count or the sum so far, unless a term is not known.
    pub fn tally(&self, cx: &Context<'p>) -> Option<IBig> {
        self.items.last().map_or(Some(IBig::ZERO), |last| cx.machine.heap.big(last.1))
    }

    /// What the tally may end up as, if that is known.
    pub fn total(&self, cx: &mut Context<'p>, total: &Domain) -> Option<IntSet> {
        cx.allowed(total, self.frame)?.ints().cloned()
    }

    /// Chooses the test for the next item. Says whether that makes it a witness, which it only does
    /// if it `may`.
    pub fn decide(&mut self, cx: &mut Context<'p>, progress: Option<Progress>, may: bool) -> bool {
        let (closing, remaining) =
            progress.map_or((false, None), |progress| (progress.closing, progress.remaining));
        let (mut is_witness, has_failed) = (false, progress.is_some_and(|open| open.failures > 0));
        self.chosen = match &self.watch.duty {
            Duty::Each { item, .. } => Some(item),
            Duty::Last(item) => {
                (closing && self.debt(cx) > 0 || remaining == Some(0)).then_some(item)
            }
            Duty::Count { witness, other, total, .. } => {
                self.tally(cx).zip(self.total(cx, total)).and_then(|(tally, total)| {
                    let ahead = total.intersect(&IntSet::between(Some(tally.clone()), None));
                    let needed = ahead
                        .min()
                        .map_or(0, |least| u64::try_from(least - &tally).unwrap_or(u64::MAX));
                    let chance = match remaining {
                        _ if ahead.max() == Some(&tally) || ahead.is_empty() => return Some(other),
                        _ if needed == 0 && self.is_goal() => {
                            return Some(other).filter(|_| cx.random.percent(70));
                        }
                        _ if needed == 0 => SPARE_WITNESS,
                        // A witness may need another item before it.
                        _ if has_failed && remaining != Some(0) => RETRIED_WITNESS,
                        _ if closing => 100,
                        Some(remaining) => needed.saturating_mul(100) / (remaining + 1),
                        None => EAGERNESS[self.luck as usize % EAGERNESS.len()],
                    };
                    is_witness = may && cx.random.percent(chance);
                    is_witness.then_some(witness)
                })
            }
            Duty::Sum { range, within, total, .. } => {
                self.tally(cx).zip(self.total(cx, total)).and_then(|(tally, total)| {
                    let left = Interval::around(&total.moved(false, &-tally));
                    let later = remaining
                        .or(closing.then_some(0))
                        .map_or(Interval::new(0, i128::MAX), |later| Interval::point(later.into()));
                    let mut wanted = left.arith(Arith::Sub, range.arith(Arith::Mul, later));
                    // What one item cannot close, it takes a good part of.
                    match (range.low(), range.high()) {
                        (_, Some(most)) if closing && wanted.0 > most => {
                            wanted = Interval(most - most.abs() / 2, most)
                        }
                        (Some(least), _) if closing && wanted.1 < least => {
                            wanted = Interval(least, least + least.abs() / 2)
                        }
                        // One of many takes no more than its share.
                        (Some(0..), _)
                            if let Some((most, progress)) =
                                wanted.high().zip(progress).filter(|_| !closing) =>
                        {
                            wanted.1 = most.min(
                                (most.saturating_mul(2) / (i128::from(progress.expected) + 1))
                                    .max(wanted.0.max(range.0).saturating_add(1)),
                            )
                        }
                        _ => {}
                    }
                    self.range = [wanted.low(), wanted.high()].map(|end| {
                        end.map_or(Value::Unknown, |end| cx.machine.heap.int(end.into()))
                    });
                    (wanted != Interval::ALL).then_some(within)
                })
            }
            _ => None,
        };
        is_witness
    }

    pub fn demand(
        &mut self,
        cx: &mut Context<'p>,
        id: ElemId,
        progress: Option<Progress>,
        demands: &mut Demands<'p>,
    ) {
        match &self.watch.duty {
            Duty::Refer { target }
                if !cx.settings.open_references
                    && !self.exempt
                    && self.watch.filter == Expr::TRUE =>
            {
                let allowed = if self.referable == Value::EMPTY_LIST {
                    Allowed::nothing()
                } else {
                    Allowed::Texts(self.referable)
                };
                demands.wants.push(Want::on(target, allowed));
            }
            Duty::Note { distinct: Some(plan), .. }
                if self.has_repeated && !self.exempt && self.items.len() <= AVOIDED_KEYS =>
            {
                let keys: SmallVec<[Value; 8]> = self.items.iter().map(|item| item.1).collect();
                cx.machine.holes[EARLIER as usize] = cx.machine.heap.list(&keys);
                self.ask(cx, plan, id, demands);
            }
            Duty::Count { ordered: Some((bound, trend)), .. }
                if let Some(last) = self.last_place(cx) =>
            {
                let room = IntSet::between(None, Some(last)).moved(*trend < 0, &IBig::ZERO);
                let want = Want::on(&bound.target, Allowed::Ints(room));
                demands.wants.push(Want { decoding: bound.decoding.as_ref(), ..want });
            }
            Duty::Each { trend, .. }
                if let Some(expected @ 2..) =
                    progress.map(|progress| progress.expected).filter(|_| *trend != 0) =>
            {
                demands.crowd = trend * (expected.min(1 << 30) as i32 + 1)
            }
            _ => {}
        }
        // Which items a filter lets through is not known yet, so only a witness is steered past one.
        let is_steered =
            self.watch.filter == Expr::TRUE || !matches!(self.watch.duty, Duty::Each { .. });
        if let Some(plan) = self.chosen.filter(|_| !self.exempt && is_steered) {
            self.ask(cx, plan, id, demands);
        }
    }

    /// In an ordered list that still needs a witness: the last key that one can have, negated if keys fall.
    pub fn last_place(&mut self, cx: &mut Context<'p>) -> Option<IBig> {
        let Duty::Count { ordered: Some((bound, trend)), .. } = &self.watch.duty else {
            return None;
        };
        let keys = cx.allowed(&bound.domain, self.frame).filter(|_| self.debt(cx) > 0)?;
        keys.ints()?.moved(*trend < 0, &IBig::ZERO).max().cloned()
    }

    /// Adds what makes the item of the element `id` pass a test.
    pub fn ask(
        &self,
        cx: &mut Context<'p>,
        plan: &'p ItemPlan,
        id: ElemId,
        demands: &mut Demands<'p>,
    ) {
        if plan.test == Expr::FALSE {
            demands.wants.push(Want::own(Measure::Len, Allowed::nothing()));
        }
        plan.bounds.iter().for_each(|bound| cx.want(bound, self.frame, demands.crowd, demands));
        if let Some(request) = plan.request.as_ref().filter(|_| !cx.program.element(id).bare) {
            demands.conditions.extend(cx.demand(
                request,
                self.frame,
                self.is_strict(plan),
                self.watch.cause.or(self.layer.cause),
            ));
        }
    }

    /// A witness must make its test true. For any other item it is enough not to make it false.
    fn is_strict(&self, plan: &ItemPlan) -> bool {
        matches!(&self.watch.duty, Duty::Count { witness, .. } if std::ptr::eq(witness, plan))
    }

    pub fn counts(&self, cx: &mut Context<'p>) -> bool {
        self.watch.filter == Expr::TRUE || self.run(cx, &self.watch.filter) == Value::TRUE
    }

    pub fn accepts(&mut self, cx: &mut Context<'p>) -> bool {
        let is_accepted = match (&self.watch.duty, self.chosen) {
            (Duty::Note { key, distinct: Some(_) }, _) => {
                let is_repeated = self.counts(cx) && self.keys.contains(&self.run(cx, key));
                self.has_repeated |= is_repeated;
                !is_repeated
            }
            (Duty::Each { .. }, _) if !self.counts(cx) => true,
            (_, Some(plan)) if !self.exempt => !self.run(cx, &plan.test).fails(),
            _ => true,
        };
        cx.record.blame(self.watch.cause.or(self.layer.cause).filter(|_| !is_accepted));
        is_accepted
    }

    pub fn note(&mut self, cx: &mut Context<'p>, node: NodeId) {
        if !self.counts(cx) {
            return;
        }
        let tally = self.items.last().map_or(Value::Int(0), |last| last.1);
        let add = |cx: &mut Context<'p>, term| {
            cx.machine.apply(crate::ir::Op::Arith(Arith::Add), &[tally, term])
        };
        let value = match &self.watch.duty {
            Duty::Note { key, distinct } => {
                let key = self.run(cx, key);
                if !key.is_defined() {
                    return;
                }
                self.keys.extend(distinct.as_ref().map(|_| key));
                key
            }
            Duty::Last(item) => self.run(cx, &item.test),
            Duty::Count { witness, .. } => match self.run(cx, &witness.test) {
                Value::Unknown => Value::Unknown,
                verdict => add(cx, Value::Int((verdict == Value::TRUE).into())),
            },
            Duty::Sum { term, .. } => {
                let term = self.run(cx, term);
                add(cx, term)
            }
            _ => Value::Unknown,
        };
        self.items.push((node, value));
    }

    /// How far the list is from holding, if it ended here.
    pub fn debt(&mut self, cx: &mut Context<'p>) -> u64 {
        match &self.watch.duty {
            Duty::Last(_) => u64::from(
                self.items.last().map_or(self.watch.filter == Expr::TRUE, |last| last.1.fails()),
            ),
            Duty::Count { total, .. } | Duty::Sum { total, .. } => {
                let Some((tally, mut total)) = self.tally(cx).zip(self.total(cx, total)) else {
                    return 0;
                };
                if matches!(self.watch.duty, Duty::Count { .. }) {
                    total = total.intersect(&IntSet::between(Some(tally.clone()), None));
                }
                total.nearest(&tally).map_or(0, |nearest| {
                    u64::try_from(dashu_int::ops::UnsignedAbs::unsigned_abs(nearest - tally))
                        .unwrap_or(u64::MAX / 2)
                })
            }
            Duty::Whole { condition, .. } => {
                // The node's statements see the names as they would be if it ended here.
                let env = cx.top().open.env;
                let open = Open { env, ..cx.stack[self.level].open };
                cx.machine.show_inner(&open);
                cx.machine.graded_distance(condition, self.frame, &[])
            }
            _ => 0,
        }
    }

    /// Whether the latest item has left the list no further from holding, or `is_free` to.
    pub fn holds_its_ground(&mut self, cx: &mut Context<'p>, is_free: bool) -> bool {
        let distance = self.debt(cx);
        let is_kept = is_free || distance <= self.distance;
        self.distance = if is_kept { distance } else { self.distance };
        is_kept
    }

    /// Notes how far the list is from holding without any item.
    pub fn start(&mut self, cx: &mut Context<'p>) {
        self.distance = self.debt(cx);
    }

    /// Sets the range for the term of an item.
    pub fn aim_term(&mut self, cx: &mut Context<'p>, wanted: &IntSet) {
        self.range = [wanted.min(), wanted.max()]
            .map(|end| end.map_or(Value::Unknown, |end| cx.machine.heap.int(end.clone())));
    }
}
