//! The domain and solve tactics: what is known of a child before it is generated.

use smallvec::SmallVec;

use super::build::{Builder, Task};
use crate::eval::Frame;
use crate::ir::{AltId, ElemId, Expr, Op, Symbol, TermId, Value};
use crate::plan::{AltPlan, Domain, Measure, Target};
use crate::smt::IntSet;
use crate::tree::NodeId;

/// The values that a measure of a node, or of a node inside it, should have.
#[derive(Clone)]
pub struct Want {
    pub path: SmallVec<[Symbol; 2]>,
    pub measure: Measure,
    /// A text that is allowed may be written in any case.
    pub any_case: bool,
    pub allowed: Allowed,
}

#[derive(Clone)]
pub enum Allowed {
    /// If it is empty, nothing is allowed, whatever the measure.
    Ints(IntSet),
    /// A text, a list of texts, or the keys of a namespace.
    Texts(Value),
    /// The keys that a watch has noted.
    Noted(u32),
    Matches(TermId, bool),
    Affix(Op, Value),
}

impl Want {
    pub fn on(target: &Target, allowed: Allowed) -> Want {
        Want {
            path: SmallVec::from_slice(&target.path),
            measure: target.measure,
            any_case: target.any_case,
            allowed,
        }
    }

    /// A want of the node itself.
    pub fn own(measure: Measure, allowed: Allowed) -> Want {
        Want { path: SmallVec::new(), measure, any_case: false, allowed }
    }

    /// Whether a node is unlikely to meet it by chance.
    pub fn is_narrow(&self) -> bool {
        match &self.allowed {
            Allowed::Ints(set) => set.max().is_some() || !set.contains(&9.into()),
            _ => true,
        }
    }
}

impl<'p> Builder<'p> {
    /// What a domain allows now. None is everything.
    pub fn allowed(
        &mut self,
        domain: &Domain,
        frame: Frame<'p>,
        variables: &[Value],
    ) -> Option<Allowed> {
        let mut value = |expr: &Expr| self.machine.run_with(expr, frame, variables);
        let nothing = Some(Allowed::Ints(IntSet::empty()));
        Some(match domain {
            Domain::Any => return None,
            Domain::When(condition) => return nothing.filter(|_| value(condition).fails()),
            Domain::Compare(op, bound) => {
                let bound = value(bound);
                Allowed::Ints(IntSet::compared(*op, self.machine.heap.big(bound)?))
            }
            Domain::Residue { factor, modulus, remainder } => {
                let [factor, modulus, remainder] =
                    [factor, modulus, remainder].map(value).map(|n| self.machine.heap.big(n));
                Allowed::Ints(IntSet::congruent(
                    &factor?,
                    &remainder?,
                    &modulus.filter(|modulus| !modulus.is_zero())?,
                ))
            }
            Domain::Among(values) => match value(values) {
                Value::Names(state, local) if self.machine.heap.bindings.is_empty(state, local) => {
                    return nothing;
                }
                found @ (Value::Text(_) | Value::Names(..)) => Allowed::Texts(found),
                Value::List(list)
                    if matches!(self.machine.heap.items(list).first(), Some(Value::Text(_))) =>
                {
                    Allowed::Texts(Value::List(list))
                }
                Value::List(list) => Allowed::Ints(IntSet::union(
                    self.machine
                        .heap
                        .items(list)
                        .iter()
                        .map(|&n| self.machine.heap.big(n).map(IntSet::one))
                        .collect::<Option<Vec<_>>>()?,
                )),
                _ => return None,
            },
            Domain::Matches(regex, wanted) => Allowed::Matches(*regex, *wanted),
            Domain::Affix(op, part) => {
                Allowed::Affix(*op, Some(value(part)).filter(|part| part.is_defined())?)
            }
            Domain::If(condition, branches) => {
                let Value::Bool(taken) = value(condition) else { return None };
                return self.allowed(&branches[usize::from(!taken)], frame, variables);
            }
            Domain::And(parts) => match (
                self.allowed(&parts[0], frame, variables),
                self.allowed(&parts[1], frame, variables),
            ) {
                (Some(Allowed::Ints(a)), Some(Allowed::Ints(b))) => Allowed::Ints(a.intersect(&b)),
                (_, Some(Allowed::Ints(b))) if b.is_empty() => Allowed::Ints(b),
                (a, b) => return a.or(b),
            },
            Domain::Or(parts) => match (
                self.allowed(&parts[0], frame, variables)?,
                self.allowed(&parts[1], frame, variables)?,
            ) {
                (Allowed::Ints(a), other) | (other, Allowed::Ints(a)) if a.is_empty() => other,
                (Allowed::Ints(a), Allowed::Ints(b)) if a.stride() == b.stride() => {
                    Allowed::Ints(IntSet::union([a, b]))
                }
                (a, b) => {
                    if self.random.percent(50) {
                        a
                    } else {
                        b
                    }
                }
            },
        })
    }

    /// Everything that is wanted of the element about to be generated.
    pub fn wants_for(&mut self, id: ElemId, task: Task) -> Vec<Want> {
        let active = self.top();
        let (frame, plan) = (active.open.frame, active.plan);
        let mut wants = Vec::new();
        active.wants.iter().filter(|want| want.0 == id).for_each(|want| wants.push(want.1.clone()));
        let element = self.program.element(id);
        if !self.engines.construction {
            return wants;
        }
        let child = element.label.and_then(|label| {
            Some((&frame.alt.labels[label as usize], plan.children.get(label as usize)?))
        });
        let own = if plan.own.is_empty()
            || !self.program.makers(self.program.body(frame.id)[0]).contains(&id)
        {
            &[]
        } else {
            &plan.own[..]
        };
        let mut bounds = child
            .filter(|child| !child.0.list)
            .into_iter()
            .flat_map(|child| &child.1.bounds)
            .chain(own)
            .peekable();
        if bounds.peek().is_some() {
            self.machine.forget_attributes(frame);
        }
        for bound in bounds {
            wants.extend(
                self.allowed(&bound.domain, frame, &[])
                    .map(|allowed| Want::on(&bound.target, allowed)),
            );
        }
        if element.kind.item().is_some() {
            self.list_wants(id, &mut wants);
        }
        for target in child.into_iter().flat_map(|child| &child.1.sizes) {
            self.keep_modest(id, target, task, &mut wants);
        }
        self.watch_wants(&mut wants);
        wants
    }

    /// What is wanted of the count of a label that stands in this repetition.
    fn list_wants(&mut self, id: ElemId, wants: &mut Vec<Want>) {
        let (frame, plan) = (self.top().open.frame, self.top().plan);
        for child in &plan.children {
            let Some((_, fixed)) = child.counted.filter(|counted| counted.0 == id) else {
                continue;
            };
            for bound in child.bounds.iter().filter(|bound| bound.target.measure == Measure::Count)
            {
                if let Some(Allowed::Ints(set)) = self.allowed(&bound.domain, frame, &[]) {
                    wants.push(Want::on(
                        &bound.target,
                        Allowed::Ints(set.moved(false, &-dashu_int::IBig::from(fixed))),
                    ));
                }
            }
        }
    }

    /// Narrows a number that sets a later size to what the budget of the node has room for.
    fn keep_modest(&mut self, id: ElemId, target: &Target, task: Task, wants: &mut Vec<Want>) {
        let same = |want: &&Want| want.measure == target.measure && want.path[..] == target.path;
        let known = wants.iter().filter(same).filter_map(|want| {
            if let Allowed::Ints(set) = &want.allowed { Some(set) } else { None }
        });
        let range = if target.path.is_empty() {
            self.plan.range(id, target.measure).0
        } else {
            IntSet::all()
        };
        let allowed =
            known.fold(range.intersect(&IntSet::counts(0, u64::MAX)), |a, b| a.intersect(b));
        let sizes: usize = self.top().plan.children.iter().map(|child| child.sizes.len()).sum();
        let room = self.top().room.max(task.bytes);
        wants.push(Want::on(
            target,
            Allowed::Ints(
                allowed.preferring_up_to(if sizes > 1 { room.isqrt() } else { room }.max(4)),
            ),
        ));
    }

    /// Whether an attribute of `node` that sets a later size is far above what was wanted of it. One that is
    /// computed, as from a varint, cannot be steered.
    #[inline]
    pub fn sets_huge_size(&mut self, id: ElemId, node: NodeId, wants: &[Want]) -> bool {
        let (frame, plan) = (self.top().open.frame, self.top().plan);
        let child =
            self.program.element(id).label.and_then(|label| plan.children.get(label as usize));
        child.into_iter().flat_map(|child| &child.sizes).filter(|target| target.measure == Measure::Value).any(|target| {
            let attribute = target.path.iter().fold(Expr::Const(Value::Node(node)), |inner, &name| Op::Member(name).of([inner]));
            let value = self.machine.run(&attribute, frame);
            let Some(value) = self.machine.heap.big(value).filter(|value| *value > 4096.into()) else { return false };
            let is_exceeded = |want: &Want| matches!(&want.allowed, Allowed::Ints(set) if set.max().is_some_and(|max| value > max * 4));
            wants.iter().any(|want| want.path[..] == target.path && is_exceeded(want))
        })
    }

    /// Whether a want is of an attribute that a child computes from several parts, so that it steers nothing.
    fn is_opaque(&self, (id, want): &(ElemId, Want)) -> bool {
        let (Some(rule), &[name]) = (self.program.element(*id).kind.rule(), &want.path[..]) else {
            return false;
        };
        self.program.rule(rule).alts.iter().all(|&alt| {
            let is_computed = |index: u16| self.plan.alt(alt).attributes[index as usize].is_none();
            matches!(self.program.alt(alt).member(name), Some(&Expr::Let(index)) if is_computed(index)) && self.program.body(alt).len() > 1
        })
    }

    /// Hands a want on to the children of the alternative on top of the stack.
    pub fn pass_on(&mut self, want: &Want) {
        let (frame, plan) = (self.top().open.frame, self.top().plan);
        let (alt, body) = (frame.alt, self.program.body(frame.id));
        let Some((&name, rest)) = want.path.split_first() else {
            let makers = if let [only] = body { self.program.makers(*only) } else { Vec::new() };
            return self.top().wants.extend(makers.into_iter().map(|id| (id, want.clone())));
        };
        let (label, mut inner) =
            match (alt.labels.iter().find(|label| label.name == name), alt.member(name)) {
                (Some(label), _) => (label, Want { path: rest.into(), ..want.clone() }),
                (None, Some(Expr::Let(index))) if rest.is_empty() => {
                    match plan.attributes.get(*index as usize).and_then(Option::as_ref) {
                        Some(target) => {
                            let inner = Want {
                                any_case: target.any_case || want.any_case,
                                ..Want::on(target, want.allowed.clone())
                            };
                            match target.root.and_then(|slot| alt.label_at(slot)) {
                                Some(label) => (label, inner),
                                None if target.root == Some(crate::ir::SELF_SLOT) => {
                                    return self.pass_on(&inner);
                                }
                                None => return,
                            }
                        }
                        // The attribute of a leaf is often the number that it spells, by some roundabout way.
                        None if body.len() == 1
                            && matches!(want.allowed, Allowed::Ints(_))
                            && want.is_narrow()
                            && self.random.percent(70) =>
                        {
                            return self
                                .pass_on(&Want::own(Measure::Int(10), want.allowed.clone()));
                        }
                        None => return,
                    }
                }
                _ => return,
            };
        let counted = alt
            .labels
            .iter()
            .zip(&plan.children)
            .find(|pair| pair.0.slot == label.slot)
            .and_then(|pair| pair.1.counted);
        match (counted, &mut inner.allowed) {
            (Some((repeat, fixed)), Allowed::Ints(set)) if inner.measure == Measure::Count => {
                *set = set.moved(false, &-dashu_int::IBig::from(fixed));
                self.top().wants.push((repeat, inner));
            }
            _ if label.list => {}
            _ => self.top().wants.extend(label.elements.iter().map(|&id| (id, inner.clone()))),
        }
    }

    /// Whether an alternative can take wants to a place where they can be met directly.
    pub fn serves(&self, id: AltId, wants: &[Want]) -> bool {
        let alt = self.program.alt(id);
        wants.iter().all(|want| match want.path.first().map(|&name| alt.member(name)) {
            None => true,
            Some(Some(Expr::Let(index))) => {
                let attribute = &alt.lets[*index as usize].expr;
                Target::behind(attribute).is_some()
                    || !self.program.element(alt.body).size.branches
                        && alt.views.is_empty()
                        && !matches!(attribute, Expr::Const(_))
            }
            Some(member) => member.is_some(),
        })
    }

    /// Whether the next attempt at an alternative would have its fields solved for in advance.
    pub fn would_solve(&self, id: AltId, plan: &AltPlan) -> bool {
        plan.coupled
            && !plan.hard
            && self.engines.solver
            && self.may_retry()
            && self
                .stack
                .last()
                .is_some_and(|active| active.wants.iter().all(|want| self.is_opaque(want)))
            && self.plan.solved(id, plan).is_some()
    }

    /// Takes values for the coupled fields of the alternative on top of the stack from the solver.
    pub fn solve_fields(&mut self) {
        let (id, plan) = (self.top().open.frame.id, self.top().plan);
        let Some(solved) = self.would_solve(id, plan).then(|| self.plan.solved(id, plan)).flatten()
        else {
            return;
        };
        for (sampler, fields) in &solved.clusters {
            for (value, field) in sampler
                .sample(&mut self.random, &mut self.searched)
                .into_iter()
                .flatten()
                .zip(fields)
            {
                if let Some((path, measure)) = field {
                    self.pass_on(&Want {
                        path: path[..].into(),
                        ..Want::own(*measure, Allowed::Ints(IntSet::one(value)))
                    });
                }
            }
        }
    }
}
