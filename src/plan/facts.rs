//! What can stand inside each element, among what is ever generated.

use std::cell::{OnceCell, RefCell, RefMut};
use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use specgen_front::eval::Machine;
use specgen_front::ir::{
    Alt, AltId, ElemId, EnvEntry, Expr, Kind, NONE, Op, Pattern, Program, Require, RuleId, Symbol,
    TermId,
};

use crate::normal::{escapes, reads_text};

/// By element, and whether only what is generated counts.
type Patterns = FxHashMap<(ElemId, bool), Option<Arc<Pattern>>>;

type Options = Arc<[(AltId, f32)]>;

/// The rules that give way to others in one menu, and its options.
const DEEPEST_FLATTENED: usize = 40;
const MOST_FLATTENED: usize = 2000;
/// Expressions with no more alternatives than this can be asked for a number.
const FEW_OPERAND_ALTS: usize = 30;
/// The elements of an alternative that is written out in place of a call.
const MOST_IN_PLACE: usize = 32;

/// An alternative of some kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Query {
    /// It declares in this namespace, and no scope on the way keeps the name in.
    Declares(u16),
    Reads(u16),
    Of(RuleId),
    HasMember(Symbol),
    /// It has a condition, so it can fail.
    Fallible,
    /// It depends on where it stands, or changes what follows it.
    Contextual,
    Collected,
    Hinted,
    Recursive,
    /// It has a computed count, so the grammar does not tell its least size.
    Counted,
}

pub struct Facts<'p> {
    pub program: &'p Program,
    /// Alternatives that are always wrong, and are there for their twins.
    spared: &'p [AltId],
    callers: Vec<Vec<ElemId>>,
    distances: RefCell<FxHashMap<Query, Arc<[u32]>>>,
    plain: RefCell<Patterns>,
    options: RefCell<FxHashMap<RuleId, Options>>,
    folder: OnceCell<RefCell<Machine<'p>>>,
    /// The members that functions read, and alternatives that are given nodes.
    pub read_from_afar: Vec<Symbol>,
    /// The members of which more is read than their count.
    pub read_whole: Vec<Symbol>,
    /// It has operands, whose types decide what they can be.
    pub is_typed: bool,
    /// Some condition looks for a match between fields that are no declared names.
    pub has_joins: bool,
    pub reads_offsets: bool,
}

impl<'p> Facts<'p> {
    pub fn new(program: &'p Program, spared: &'p [AltId]) -> Facts<'p> {
        let (distances, plain, options, folder) = Default::default();
        let callers = vec![Vec::new(); program.rules.len()];
        let mut facts = Facts {
            program,
            spared,
            callers,
            distances,
            plain,
            options,
            folder,
            read_from_afar: Vec::new(),
            read_whole: Vec::new(),
            is_typed: program.rules.iter().any(|rule| rule.has_operands && rule.recursive),
            has_joins: false,
            reads_offsets: program.reads_offsets(),
        };
        for id in ElemId::below(program.elements.len()) {
            if let Some(rule) = program.element(id).kind.rule().filter(|_| facts.is_made(id)) {
                facts.callers[rule].push(id);
            }
        }
        let is_enclosing = |part: &Expr| matches!(part, Expr::Op(Op::Env(entry), _) if matches!(program.env[*entry as usize], EnvEntry::Enclosing(..)));
        let is_given_nodes = |alt: &&Alt| {
            !program.rule(alt.rule).params.is_empty()
                || facts.expressions(alt).iter().any(|expr| expr.contains(&is_enclosing))
        };
        let given =
            program.alts.iter().filter(is_given_nodes).flat_map(|alt| facts.expressions(alt));
        facts.read_from_afar =
            members(given.chain(program.functions.iter().map(|function| &function.body)));
        program.expressions().for_each(|expr| uncounted_members(expr, &mut facts.read_whole));
        let joins = |alt: &Alt| {
            let opened = |own: &Require| program.inline(alt, &own.expr, &|_| true);
            alt.requires.iter().any(|own| opened(own).contains(&is_join))
        };
        facts.has_joins = facts.is_small() && program.reachable_alts().any(|own| joins(own.1));
        facts
    }

    /// An evaluator for expressions whose constants are all numbers.
    pub(super) fn folder(&self) -> RefMut<'_, Machine<'p>> {
        self.folder.get_or_init(|| RefCell::new(Machine::new(self.program))).borrow_mut()
    }

    /// Whether an element can be in a valid input that is generated.
    pub fn is_made(&self, id: ElemId) -> bool {
        let alt = self.program.element(id).alt;
        self.program.is_generated(id)
            && (!self.program.alt(alt).is_always_wrong() || self.spared.contains(&alt))
    }

    /// The arguments and counts among an alternative's elements.
    pub fn computed(&self, alt: &Alt) -> Vec<&'p Expr> {
        let elements = self.program.within(alt.body).into_iter().filter(|&id| self.is_made(id));
        elements.flat_map(|id| computed_by(&self.program.element(id).kind)).collect()
    }

    pub(super) fn expressions<'a>(&self, alt: &'a Alt) -> Vec<&'a Expr>
    where
        'p: 'a,
    {
        (alt.requires.iter().map(|require| &require.expr))
            .chain(alt.lets.iter().map(|attribute| &attribute.expr))
            .chain(alt.guards.iter().map(|guard| &guard.1))
            .chain(&alt.prefers)
            .chain(alt.declares.iter().map(|declare| &declare.pairs))
            .chain(self.computed(alt))
            .collect()
    }

    pub fn has(&self, id: ElemId, query: Query) -> bool {
        self.distances(query)[id.index()] != NONE
    }

    /// The same among the descendants of an alternative's nodes.
    pub fn has_inside(&self, alt: &Alt, query: Query) -> bool {
        self.program.element(alt.body).kind.children().into_iter().any(|id| self.has(id, query))
    }

    pub fn holds_collected(&self, id: ElemId) -> bool {
        self.has(id, Query::Collected)
    }

    /// By element: how many calls away the nearest such alternative is, or `NONE`.
    pub fn distances(&self, query: Query) -> Arc<[u32]> {
        self.distances.borrow_mut().entry(query).or_insert_with(|| self.search(query)).clone()
    }

    fn search(&self, query: Query) -> Arc<[u32]> {
        let program = self.program;
        let found =
            program.alts.iter().filter(|alt| self.is_made(alt.body) && self.is_such(alt, query));
        let mut queue: VecDeque<(ElemId, u32)> = found.map(|alt| (alt.body, 0)).collect();
        let mut distances = vec![NONE; program.elements.len()];
        while let Some((id, distance)) = queue.pop_front() {
            let (element, alt) = (program.element(id), program.alt(program.element(id).alt));
            let keeps_in = matches!(query, Query::Declares(entry) if alt.scoped.contains(&entry));
            if distances[id] != NONE {
                continue;
            } else if id == alt.body {
                queue.extend(self.callers[alt.rule].iter().map(|&call| (call, distance + 1)));
            } else if element.parent != alt.body || !keeps_in {
                queue.push_front((element.parent, distance));
            }
            distances[id] = distance;
        }
        distances.into()
    }

    fn is_such(&self, alt: &Alt, query: Query) -> bool {
        let rule = self.program.rule(alt.rule);
        let mentions = |test: &dyn Fn(Op) -> bool| {
            let is_it = |part: &Expr| part.split().is_some_and(|(op, _)| test(op));
            alt.framed && self.expressions(alt).iter().any(|expr| expr.contains(&is_it))
        };
        match query {
            Query::Declares(entry) => alt.declares.iter().any(|declare| declare.entry == entry),
            Query::Reads(entry) => mentions(&|op| op == Op::Env(entry)),
            Query::Of(id) => alt.rule == id,
            Query::HasMember(name) => alt.member(name).is_some(),
            Query::Fallible => self.has_conditions(alt),
            Query::Contextual => {
                rule.collected
                    || alt.here.is_some()
                    || !alt.declares.is_empty()
                    || mentions(&|op| matches!(op, Op::Env(_) | Op::Offset))
            }
            Query::Collected => rule.collected,
            Query::Hinted => rule.size_hint.is_some(),
            Query::Recursive => rule.recursive,
            Query::Counted => (self.program.within(alt.body).into_iter())
                .any(|id| matches!(self.program.element(id).kind, Kind::Counted { .. })),
        }
    }

    /// Whether a label in the rule of a call sets a count there.
    pub fn counts_by(&self, call: ElemId, name: Symbol) -> bool {
        let (program, rule) = (self.program, self.program.element(call).kind.rule());
        let alts = rule.into_iter().flat_map(|rule| &program.rule(rule).alts);
        alts.map(|&alt| program.alt(alt)).any(|alt| {
            let read = self.computed(alt).into_iter().flat_map(|count| alt.slots_read(count));
            read.filter_map(|slot| alt.label_at(slot)).any(|label| label.name == name)
        })
    }

    pub fn has_conditions(&self, alt: &Alt) -> bool {
        alt.requires.len() + alt.guards.len() + alt.prefers.len() > 0
            || alt.framed && !self.computed(alt).is_empty()
    }

    /// The branches of a choice that are generated, with their weights.
    pub fn branches(&self, branches: &[(u32, ElemId)]) -> Vec<(u32, ElemId)> {
        let drawn = branches.iter().filter(|branch| self.program.is_drawn(branch.1));
        drawn.map(|&(weight, id)| (weight.max(1), id)).collect()
    }

    /// An element without the choices around it that have only one branch to generate.
    pub fn reduced(&self, id: ElemId) -> ElemId {
        match &self.program.element(id).kind {
            Kind::Choice(branches) if let [(_, only)] = self.branches(branches)[..] => {
                self.reduced(only)
            }
            _ => id,
        }
    }

    /// The elements that are generated among those that can make the one node of `id`.
    pub fn makers(&self, id: ElemId) -> Vec<ElemId> {
        self.program.makers(id).into_iter().filter(|&id| self.program.is_generated(id)).collect()
    }

    /// The terminal that is all there is to an element.
    pub fn terminal(&self, id: ElemId) -> Option<TermId> {
        match self.program.element(id).kind {
            Kind::Terminal(terminal) => Some(terminal),
            Kind::Call(rule, _) => {
                let (program, rule) = (self.program, self.program.rule(rule));
                let mut made = rule.alts.iter().filter(|&&alt| self.is_made(program.alt(alt).body));
                let alt = match (&rule.alts[..], made.next(), made.next()) {
                    (&[alt], ..) | (_, Some(&alt), None) => alt,
                    _ => return None,
                };
                let is_plain =
                    !program.alt(alt).framed && !rule.collected && rule.size_hint.is_none();
                let (&[only], true) = (program.body(alt), is_plain) else { return None };
                self.terminal(self.reduced(only))
            }
            _ => None,
        }
    }

    /// The texts of an element that need no statement and fill no label, if they are regular: any of
    /// them can be written in its place, if it has the right count. With `is_drawn`, only those that need nothing of weight 0.
    pub fn plain(&self, id: ElemId, is_drawn: bool) -> Option<Arc<Pattern>> {
        let program = self.program;
        if program.lexer.is_some() {
            let pattern = &program.terminal(self.terminal(id)?).pattern;
            return Some(Arc::new(if is_drawn { pattern.drawn() } else { pattern.clone() }));
        }
        let takes = |inner: ElemId| {
            let (element, alt) = (program.element(inner), program.alt(program.element(inner).alt));
            let is_own = element.alt == program.element(id).alt;
            let is_stated = self.has_conditions(alt)
                || !alt.declares.is_empty()
                || program.rule(alt.rule).collected;
            (is_own || !is_stated) && (!is_drawn || program.is_drawn(inner))
        };
        let makers = program.makers(id);
        let is_read = |inner: &ElemId| program.element(*inner).observed && !makers.contains(inner);
        let build = || {
            let is_free = !program.within(id).iter().any(is_read);
            let pattern = is_free.then(|| program.pattern_among(id, &takes))??;
            let pattern = if is_drawn { pattern.drawn() } else { pattern };
            (pattern.lengths().0 != u64::MAX).then(|| Arc::new(pattern))
        };
        self.plain.borrow_mut().entry((id, is_drawn)).or_insert_with(build).clone()
    }

    /// Whether all texts of an element are such.
    pub fn is_plain(&self, id: ElemId) -> bool {
        self.plain(id, true).is_some()
            && !self.has(id, Query::Fallible)
            && !self.holds_collected(id)
    }

    /// Whether an alternative has nothing to evaluate, and so few elements that it can be written out in place.
    pub fn is_small_and_bare(&self, id: AltId) -> bool {
        let (program, alt) = (self.program, self.program.alt(id));
        let (mut open, mut room) = (vec![alt.body], MOST_IN_PLACE);
        if alt.framed
            || program.rule(alt.rule).collected
            || !program.element(alt.body).bare
            || self.has(alt.body, Query::Recursive)
        {
            return false;
        }
        while let Some(id) = open.pop().filter(|_| room > 0) {
            let kind = &program.element(id).kind;
            let bodies = kind
                .rule()
                .into_iter()
                .flat_map(|rule| &program.rule(rule).alts)
                .map(|&alt| program.alt(alt).body);
            open.extend(bodies.chain(kind.children()).filter(|&id| program.is_generated(id)));
            room -= 1;
        }
        room > 0
    }

    /// Whether a condition on the node of a call is better met inside its rule than by its text.
    pub fn is_inside(&self, id: ElemId, condition: &Expr, node: &Expr) -> bool {
        let Some(rule) = self.program.element(id).kind.rule() else { return false };
        let rule = self.program.rule(rule);
        // Expressions of typed languages are too many to compile again for each demand, but for the one to have a known text.
        let is_text = |side: &Expr| matches!(side.split(), Some((Op::Text | Op::Content, [of])) if of == node);
        let is_copy =
            matches!(condition.split(), Some((Op::Equal, sides)) if sides.iter().any(is_text));
        // Nor is there more to compile where it asks for a token of the one alternative.
        let is_token = |part: &Expr| {
            let (Some((Op::Member(name), [of])), &[alt]) = (part.split(), &rule.alts[..]) else {
                return false;
            };
            let mut labels = self.program.alt(alt).labels.iter().filter(|own| own.name == name);
            let is_terminal = |&id: &ElemId| self.terminal(id).is_some();
            of == node && labels.any(|own| !own.list && own.elements.iter().all(is_terminal))
        };
        let is_number = matches!(condition.split(), Some((Op::Compare(..), _)));
        let is_cheap = is_copy || condition.contains(&is_token) || is_number && self.is_small();
        let is_operand = rule.has_operands && rule.recursive && !is_cheap;
        let reads_more = escapes(condition, node, &|op| reads_text(op) || op == Op::Offset);
        let has_members = !rule.exports.is_empty();
        !is_operand
            && self.terminal(id).is_none()
            && (reads_more || has_members || self.plain(id, true).is_none())
    }

    /// Whether its typed expressions, if it has any, have few alternatives.
    pub fn is_small(&self) -> bool {
        let rules = self.program.rules.iter().filter(|rule| rule.has_operands && rule.recursive);
        rules.map(|rule| rule.alts.len()).sum::<usize>() <= FEW_OPERAND_ALTS
    }

    /// The alternatives that a rule is generated from, with their weights. One that only passes on
    /// another rule gives way to that rule's, so that a chain of precedence levels starves nothing.
    pub fn options(&self, rule: RuleId) -> Options {
        let find = || self.flattened(rule, &mut vec![rule]).into();
        self.options.borrow_mut().entry(rule).or_insert_with(find).clone()
    }

    fn flattened(&self, rule: RuleId, open: &mut Vec<RuleId>) -> Vec<(AltId, f32)> {
        let (program, mut options) = (self.program, Vec::<(AltId, f32)>::new());
        for &id in program.rule(rule).alts.iter().filter(|&&id| self.is_made(program.alt(id).body))
        {
            let (alt, before) = (program.alt(id), open.len());
            let weight = alt.weight.filter(|&weight| weight > 0).map(|weight| weight as f32);
            let is_transparent = |inner: &RuleId| {
                program.rule(*inner).size_hint.is_none()
                    && !open.contains(inner)
                    && open.len() < DEEPEST_FLATTENED
                    && options.len() < MOST_FLATTENED
            };
            let mut own = vec![(id, 1.)];
            if let Some(inner) = alt.passes.filter(is_transparent) {
                open.push(inner);
                own = self.flattened(inner, open);
                open.truncate(before);
            }
            let total: f32 = own.iter().map(|option| option.1).sum();
            for (id, share) in own {
                let share = weight.map_or(share, |weight| weight * share / total);
                match options.iter_mut().find(|known| known.0 == id) {
                    Some(known) => known.1 += share,
                    None => options.push((id, share)),
                }
            }
        }
        options
    }
}

/// Whether it matches a text of an item with some other text that varies, or a part of a text with a declared name.
fn is_join(expr: &Expr) -> bool {
    let varies = |side: &Expr| side.contains(&|own| matches!(own, Expr::Slot(_) | Expr::Local(_)));
    let is_part = |own: &Expr| matches!(own, Expr::Op(Op::Slice | Op::Split, _));
    match expr.split() {
        Some((Op::In, [key, Expr::Op(Op::Env(_), _)])) => key.contains(&is_part),
        Some((Op::Equal | Op::In, [a, b])) => !expr.is_closed() && varies(a) && varies(b),
        _ => false,
    }
}

/// The arguments of a call, or the count of a repetition.
pub fn computed_by(kind: &Kind) -> &[Expr] {
    match kind {
        Kind::Call(_, args) => args,
        Kind::Counted { count, .. } => std::slice::from_ref(count),
        _ => &[],
    }
}

fn uncounted_members(expr: &Expr, found: &mut Vec<Symbol>) {
    match expr.split() {
        Some((Op::Count, [Expr::Op(Op::Member(_), of)])) => uncounted_members(&of[0], found),
        Some((op, operands)) => {
            if let Op::Member(name) = op
                && !found.contains(&name)
            {
                found.push(name);
            }
            operands.iter().for_each(|operand| uncounted_members(operand, found))
        }
        None => {}
    }
}

/// The names of the members that expressions read, in order.
pub fn members<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Symbol> {
    let mut names = Vec::new();
    for expr in exprs {
        expr.visit(&mut |part| {
            if let Expr::Op(Op::Member(name), _) = part {
                names.push(*name);
            }
        });
    }
    names.sort_unstable();
    names.dedup();
    names
}
