//! Facts about the grammar as a whole: sizes, recursion, and which nodes anything can observe.

use super::{Alt, AltId, ElemId, Expr, Id, Kind, Op, Program, RuleId, Size, UNBOUNDED};

const IMPOSSIBLE: Size = Size { min: UNBOUNDED, max: 0, height: u32::MAX, branches: false };
/// The minimum of something finite that is too large to count.
const HUGE: u64 = UNBOUNDED - 1;

impl Program {
    /// For each rule, the rules that it names.
    pub fn call_graph(&self) -> Vec<Vec<RuleId>> {
        let mut graph = vec![Vec::new(); self.rules.len()];
        for element in &self.elements {
            graph[self.alt(element.alt).rule].extend(element.kind.rule());
        }
        graph
    }

    /// Whether an element's parent, or for a body its rule, ever generates it.
    pub fn is_drawn(&self, id: ElemId) -> bool {
        let (element, alt) = (self.element(id), self.alt(self.element(id).alt));
        match self.elements.get(element.parent.index()).map(|parent| &parent.kind) {
            None => {
                alt.weight != Some(0)
                    || self
                        .rule(alt.rule)
                        .alts
                        .iter()
                        .all(|&other| self.alt(other).weight == Some(0))
            }
            Some(Kind::Choice(branches)) => {
                !branches.contains(&(0, id)) || branches.iter().all(|branch| branch.0 == 0)
            }
            Some(kind) => !matches!(kind, Kind::Repeat { max: 0, .. }),
        }
    }

    /// Whether what has weight leads from the root to an element.
    pub fn is_generated(&self, id: ElemId) -> bool {
        self.element(id).generated
    }

    /// Whether an alternative is a leaf that takes its attributes, such as a type, from a name.
    pub fn looks_up(&self, alt: &Alt) -> bool {
        let requires = alt.requires.iter().map(|require| &require.expr);
        let conditions = requires.chain(alt.guards.iter().map(|guard| &guard.1));
        let is_lookup = |part: &Expr| matches!(part, Expr::Op(Op::In, operands) if !matches!(operands[1], Expr::Const(_)));
        !self.element(alt.body).drawn.branches
            && alt.lets.iter().any(|attribute| !self.int_attributes.contains(&attribute.name))
            && alt.declares.is_empty()
            && alt.labels.iter().filter(|label| label.read).count() == 1
            && conditions.flat_map(|condition| condition.operands_of(Op::And)).any(is_lookup)
    }

    /// An element and those around it, up to the body of its alternative.
    pub fn ancestry(&self, id: ElemId) -> impl Iterator<Item = ElemId> {
        let some = |id: ElemId| (id != ElemId::NONE).then_some(id);
        std::iter::successors(some(id), move |&id| some(self.element(id).parent))
    }

    /// Whether an element is `outer`, or a part of it.
    pub fn is_inside(&self, id: ElemId, outer: ElemId) -> bool {
        self.ancestry(id).any(|own| own == outer)
    }

    /// Whether one element of an alternative stands before another.
    pub fn precedes(&self, a: ElemId, b: ElemId) -> bool {
        let order = self.ancestry(a).skip(1).find(|&outer| self.is_inside(b, outer));
        let mut children = order.into_iter().flat_map(|outer| self.element(outer).kind.children());
        let first = children.find(|&own| self.is_inside(a, own) || self.is_inside(b, own));
        first.is_some_and(|own| self.is_inside(a, own))
    }

    /// For each rule, whether its node can stand where `rule` is named.
    pub fn stand_ins(&self, rule: RuleId) -> &[bool] {
        self.rule(rule).stand_ins.get_or_init(|| {
            let passed = |rule: &super::Rule| {
                rule.alts.iter().filter_map(|&alt| self.alt(alt).passes).collect()
            };
            reach(&self.rules.iter().map(passed).collect::<Vec<_>>(), [rule])
        })
    }

    /// Whether an element makes exactly one node.
    pub fn is_single(&self, id: ElemId) -> bool {
        match &self.element(id).kind {
            Kind::Choice(branches) => branches.iter().all(|branch| self.is_single(branch.1)),
            Kind::Seq(_) | Kind::Layout(_) => false,
            _ => true,
        }
    }

    /// The elements that can make the one node of `id`.
    pub fn makers(&self, id: ElemId) -> Vec<ElemId> {
        match &self.element(id).kind {
            Kind::Choice(branches) => {
                branches.iter().flat_map(|branch| self.makers(branch.1)).collect()
            }
            _ => vec![id],
        }
    }
}

/// The vertices that can be reached from `from`, those included.
pub fn reach<V: Id>(graph: &[Vec<V>], from: impl IntoIterator<Item = V>) -> Vec<bool> {
    let mut seen = vec![false; graph.len()];
    let mut stack: Vec<V> = from.into_iter().collect();
    while let Some(vertex) = stack.pop() {
        if !std::mem::replace(&mut seen[vertex.index()], true) {
            stack.extend(&graph[vertex.index()]);
        }
    }
    seen
}

pub fn reversed<V: Id>(graph: &[Vec<V>]) -> Vec<Vec<V>> {
    let mut back = vec![Vec::new(); graph.len()];
    for (from, targets) in (0..).map(V::new).zip(graph) {
        targets.iter().for_each(|&to| back[to.index()].push(from));
    }
    back
}

/// The strongly connected components, each after all that it leads to, with whether it has a cycle.
pub fn components<V: Id>(graph: &[Vec<V>]) -> Vec<(Vec<V>, bool)> {
    let back = reversed(graph);
    let (mut seen, mut order) = (vec![false; graph.len()], Vec::new());
    let mut stack: Vec<(V, bool)> =
        (0..graph.len()).map(|vertex| (V::new(vertex), false)).collect();
    while let Some((vertex, finished)) = stack.pop() {
        if finished {
            order.push(vertex);
        } else if !std::mem::replace(&mut seen[vertex.index()], true) {
            stack.push((vertex, true));
            stack.extend(back[vertex.index()].iter().map(|&next| (next, false)));
        }
    }
    let mut found = Vec::new();
    for &first in order.iter().rev() {
        let (mut members, mut stack) = (Vec::new(), vec![first]);
        while let Some(vertex) = stack.pop() {
            if std::mem::replace(&mut seen[vertex.index()], false) {
                members.push(vertex);
                stack.extend(&graph[vertex.index()]);
            }
        }
        if !members.is_empty() {
            let cyclic = members.len() > 1 || graph[first.index()].contains(&first);
            found.push((members, cyclic));
        }
    }
    found
}

/// Fills in sizes, recursion and reachability.
pub fn measure(program: &mut Program) {
    measure_all(program, true);
    program.rules.iter_mut().for_each(|rule| rule.drawn = rule.size);
    program.elements.iter_mut().for_each(|element| element.drawn = element.size);
    measure_all(program, false);
    let mut stack = vec![program.alt(program.root_alt()).body];
    while let Some(id) = stack.pop() {
        if program.is_drawn(id) && !std::mem::replace(&mut program.elements[id].generated, true) {
            let kind = &program.element(id).kind;
            stack.extend(
                kind.rule()
                    .into_iter()
                    .flat_map(|rule| &program.rule(rule).alts)
                    .map(|&alt| program.alt(alt).body)
                    .chain(kind.children()),
            );
        }
    }
}

/// `drawn` leaves out what is never generated.
fn measure_all(program: &mut Program, drawn: bool) {
    let graph = program.call_graph();
    let reachable = reach(&graph, [program.root]);
    for (rule, reachable) in program.rules.iter_mut().zip(reachable) {
        (rule.size, rule.reachable) = (IMPOSSIBLE, reachable);
    }
    for (members, cyclic) in components(&graph) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &id in &members {
                let alts = program.rule(id).alts.iter().map(|&alt| program.alt(alt));
                let bodies: Vec<(u32, ElemId)> =
                    alts.map(|alt| (alt.weight.unwrap_or(1), alt.body)).collect();
                let mut size = measure_choice(program, &bodies, drawn);
                size.height = size.height.saturating_add(1);
                if cyclic {
                    (size.max, size.branches) = (UNBOUNDED, true);
                }
                let rule = &mut program.rules[id];
                changed |= cyclic && rule.size != size;
                (rule.size, rule.recursive) = (size, cyclic);
            }
        }
    }
}

fn measure_choice(program: &mut Program, branches: &[(u32, ElemId)], drawn: bool) -> Size {
    let all = !drawn || branches.iter().all(|branch| branch.0 == 0);
    let sizes = branches.iter().map(|&(weight, id)| (weight, measure_element(program, id, drawn)));
    sizes.filter(|branch| all || branch.0 > 0).map(|branch| branch.1).fold(IMPOSSIBLE, |a, b| {
        let (min, height) = (a.min, a.height).min((b.min, b.height));
        Size { min, height, max: a.max.max(b.max), branches: a.branches || b.branches }
    })
}

fn measure_element(program: &mut Program, id: ElemId, drawn: bool) -> Size {
    let inner: Vec<Size> = match &program.element(id).kind {
        Kind::Choice(branches) => vec![measure_choice(program, &branches.clone(), drawn)],
        kind => kind
            .children()
            .into_iter()
            .map(|child| measure_element(program, child, drawn))
            .collect(),
    };
    let size = match program.element(id).kind {
        Kind::Terminal(terminal) => {
            let (min, max) = program.terminal(terminal).pattern.lengths();
            Size { min, max, ..Size::default() }
        }
        Kind::Call(rule, _) => program.rule(rule).size,
        Kind::Choice(_) | Kind::Group(_) => inner[0],
        Kind::Layout(_) => Size::default(),
        Kind::Repeat { min: 0, max, .. } => Size {
            max: inner[0].max.saturating_mul(max),
            branches: max > 8 || inner[0].branches,
            ..Size::default()
        },
        Kind::Counted { .. } => Size { max: UNBOUNDED, branches: true, ..Size::default() },
        _ if inner.iter().any(|size| size.min == UNBOUNDED) => IMPOSSIBLE,
        Kind::Seq(_) => inner.into_iter().fold(Size::default(), |a, b| Size {
            min: a.min.saturating_add(b.min).min(HUGE),
            max: a.max.saturating_add(b.max),
            height: a.height.max(b.height),
            branches: a.branches || b.branches,
        }),
        Kind::Repeat { min, max, .. } => Size {
            min: inner[0].min.saturating_mul(min).min(HUGE),
            max: inner[0].max.saturating_mul(max),
            height: inner[0].height,
            branches: max - min > 8 || inner[0].branches,
        },
        Kind::Encoded(..) => Size { min: 0, max: UNBOUNDED, ..inner[0] },
    };
    program.elements[id].size = size;
    size
}

/// Works out which elements need nodes, and which alternatives need frames.
pub fn observe(program: &mut Program) {
    for id in ElemId::below(program.elements.len()) {
        let element = program.element(id);
        let mut seen: Vec<ElemId> = element
            .kind
            .item()
            .filter(|_| element.itemised)
            .map(|item| program.makers(item))
            .unwrap_or_default();
        seen.extend(
            element
                .label
                .filter(|&label| program.alt(element.alt).labels[label as usize].read)
                .map(|_| id),
        );
        seen.into_iter().for_each(|id| program.elements[id].observed = true);
    }
    program.alts.iter_mut().for_each(note_stages);
    for id in AltId::below(program.alts.len()) {
        let computes = program.within(program.alt(id).body).into_iter().any(|id| {
            match &program.element(id).kind {
                Kind::Call(_, args) => !args.is_empty(),
                kind => matches!(kind, Kind::Counted { .. }),
            }
        });
        let alt = program.alt(id);
        let states = computes
            || alt.requires.len()
                + alt.guards.len()
                + alt.prefers.len()
                + alt.declares.len()
                + alt.scoped.len()
                > 0;
        let rule = program.rule(alt.rule);
        let passes = match program.body(id) {
            [only] if !states && !rule.collected && alt.rule != program.root => program
                .element(*only)
                .kind
                .rule()
                .filter(|&child| !program.rule(child).collected && forwards_all(program, id)),
            _ => None,
        };
        let framed = states || !alt.lets.is_empty() || alt.labels.iter().any(|label| label.read);
        let recurs = |first: &ElemId| matches!(&program.element(*first).kind, Kind::Call(rule, args) if *rule == alt.rule && args.is_empty());
        let left_recursion = program
            .body(id)
            .first()
            .copied()
            .filter(|first| recurs(first) && alt.scoped.is_empty() && !alt.acts_at(0));
        let alt = &mut program.alts[id];
        (alt.framed, alt.passes, alt.left_recursion) = (framed, passes, left_recursion);
        for (name, member) in alt.members.iter().rev().filter(|_| framed) {
            alt.offsets.resize(alt.offsets.len().max(name.index() + 1), None);
            alt.offsets[*name] = match *member {
                Expr::Let(index) => Some(alt.slots + index),
                Expr::Slot(slot) => Some(slot),
                _ => None,
            };
        }
    }

    let (rules, inert) = nodeless(program, |_| true);
    let (_, bare) = nodeless(program, |id| program.is_drawn(id));
    program.rules.iter_mut().zip(rules).for_each(|(rule, inert)| rule.inert = inert);
    for (element, found) in program.elements.iter_mut().zip(inert.into_iter().zip(bare)) {
        (element.inert, element.bare) = found;
    }
    let lookups = program.alts.iter().filter(|alt| program.looks_up(alt)).map(|alt| alt.rule);
    let typed = reach(&reversed(&program.call_graph()), lookups);
    program.rules.iter_mut().zip(typed).for_each(|(rule, typed)| rule.has_operands = typed);
}

/// By rule and by element: whether nothing inside it needs a node, among the elements that `count`.
fn nodeless(program: &Program, counts: impl Fn(ElemId) -> bool) -> (Vec<bool>, Vec<bool>) {
    let (mut calls, mut busy) = (vec![Vec::new(); program.rules.len()], Vec::new());
    for alt in program.alts.iter().filter(|alt| counts(alt.body)) {
        let (mut pending, mut needs) = (vec![alt.body], program.rule(alt.rule).collected);
        while let Some(kind) = pending.pop().map(|id| &program.element(id).kind) {
            needs |= matches!(kind, Kind::Encoded(..));
            calls[alt.rule].extend(kind.rule());
            pending.extend(kind.children().into_iter().filter(|&child| counts(child)));
        }
        busy.extend((needs || alt.framed).then_some(alt.rule));
    }
    let rules: Vec<bool> = reach(&reversed(&calls), busy).into_iter().map(|busy| !busy).collect();
    let mut elements: Vec<bool> = Vec::new();
    // Children come before their parents.
    for element in &program.elements {
        let is_free = |child: ElemId| elements[child] && !program.element(child).observed;
        elements.push(match &element.kind {
            Kind::Call(rule, _) => rules[*rule],
            Kind::Counted { .. } | Kind::Encoded(..) => false,
            kind => kind.children().into_iter().filter(|&child| counts(child)).all(is_free),
        });
    }
    (rules, elements)
}

fn note_stages(alt: &mut Alt) {
    let mut staged = vec![(false, false); alt.stages as usize + 1];
    let (views, guards) =
        (alt.views.iter().map(|view| view.0), alt.guards.iter().map(|guard| guard.0));
    let publishes = alt.publishes.iter().map(|publish| alt.lets[publish.1 as usize].stage);
    views
        .chain(guards)
        .chain(publishes)
        .chain(alt.declares.iter().map(|declare| declare.stage))
        .for_each(|stage| staged[stage as usize].0 = true);
    alt.labels
        .iter()
        .filter(|label| label.read && (label.list || label.optional))
        .for_each(|label| staged[label.stage as usize].1 = true);
    alt.staged = staged;
}

/// Whether reading any export of the alternative's rule gives the same on its only child's node.
fn forwards_all(program: &Program, id: AltId) -> bool {
    let alt = program.alt(id);
    let Some(child) = program.calls(alt.body).next() else { return false };
    let forwarded = |name, expr: &Expr| matches!(expr.split(), Some((Op::Member(read), [Expr::Slot(_)])) if read == name);
    alt.lets.iter().all(|attribute| forwarded(attribute.name, &attribute.expr))
        && program.rule(alt.rule).exports.iter().all(|&name| match alt.member(name) {
            Some(member) => matches!(member, Expr::Let(_)),
            None => program.rule(child).alts.iter().all(|&inner| {
                let inner = program.alt(inner);
                inner.member(name).is_none()
                    && !matches!(program.element(inner.body).kind.children()[..], [only] if program.element(only).kind.rule().is_some())
            }),
        })
}
