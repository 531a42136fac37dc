//! Which elements of the grammar an expression reads, through attributes, members and lists.

use rustc_hash::FxHashSet;

use super::{AltId, ElemId, Expr, Op, Program, SELF_SLOT, Symbol};

/// A part of an expression, with the lists that its variables range over, outermost first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scoped {
    pub lists: Vec<Expr>,
    pub expr: Expr,
}

impl Scoped {
    /// The outermost parts of `expr` that are `wanted`, where only quantifiers and comprehensions bind variables.
    pub fn all_in(expr: &Expr, wanted: &impl Fn(&Expr) -> bool) -> Vec<Scoped> {
        if wanted(expr) {
            return vec![Scoped { lists: Vec::new(), expr: expr.clone() }];
        }
        let Some((op, operands)) = expr.split() else { return Vec::new() };
        let has_list = matches!(op, Op::Forall | Op::Exists | Op::Map);
        let mut found = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            if op.binds(index) && !has_list {
                continue;
            }
            for mut part in Scoped::all_in(operand, wanted) {
                if part.expr.is_closed() {
                    part.lists.clear();
                } else if op.binds(index) {
                    part.lists.insert(0, operands[0].clone());
                }
                found.push(part);
            }
        }
        found
    }

    /// That `condition` holds for some values of the variables.
    pub fn for_some(&self, condition: Expr) -> Expr {
        self.lists.iter().rev().fold(condition, |inner, list| Op::Exists.of([list.clone(), inner]))
    }
}

impl Program {
    /// The elements whose node or text `expr` may be, where its variables range over `lists`.
    /// Weight 0, a `require` that is simply false and any function of a text end the search.
    pub fn fields_of(&self, alt: AltId, expr: &Expr, lists: &[Expr]) -> Vec<ElemId> {
        Search { program: self, seen: FxHashSet::default() }.nodes(alt, expr, lists)
    }

    /// The definitions of an attribute or a label of the nodes that `parent` may be.
    pub fn members_of(
        &self,
        alt: AltId,
        (parent, name): (&Expr, Symbol),
        lists: &[Expr],
    ) -> Vec<(AltId, &Expr)> {
        Search { program: self, seen: FxHashSet::default() }.members(alt, (parent, name), lists)
    }
}

struct Search<'p> {
    program: &'p Program,
    seen: FxHashSet<(AltId, Symbol)>,
}

impl<'p> Search<'p> {
    fn nodes(&mut self, id: AltId, expr: &Expr, lists: &[Expr]) -> Vec<ElemId> {
        let alt = self.program.alt(id);
        match (expr, expr.split()) {
            (Expr::Slot(SELF_SLOT), _) => vec![alt.body],
            (&Expr::Slot(slot), _) => {
                alt.label_at(slot).map_or(Vec::new(), |label| label.elements.clone())
            }
            (&Expr::Let(index), _) => self.nodes(id, &alt.lets[usize::from(index)].expr, &[]),
            (&Expr::Local(index), _) => match lists.len().checked_sub(1 + usize::from(index)) {
                Some(at) => self.items(id, &lists[at], &lists[..at]),
                None => Vec::new(),
            },
            (_, Some((Op::Text | Op::Content | Op::Excuse, [inner]))) => {
                self.nodes(id, inner, lists)
            }
            (_, Some((Op::Index, [list, _]))) => self.items(id, list, lists),
            (_, Some((Op::Member(name), [parent]))) => {
                let members = self.members(id, (parent, name), lists).into_iter();
                members.flat_map(|(owner, member)| self.nodes(owner, member, &[])).collect()
            }
            _ => Vec::new(),
        }
    }

    fn items(&mut self, id: AltId, list: &Expr, lists: &[Expr]) -> Vec<ElemId> {
        let program = self.program;
        match (list, list.split()) {
            (&Expr::Let(index), _) => {
                self.items(id, &program.alt(id).lets[usize::from(index)].expr, &[])
            }
            (_, Some((Op::Items, [repetition]))) => {
                let repetitions = self.nodes(id, repetition, lists).into_iter();
                repetitions.filter_map(|own| program.element(own).kind.item()).collect()
            }
            (_, Some((Op::Descendants(rule), _))) => {
                let bodies = program.rule(rule).alts.iter().map(|&alt| program.alt(alt).body);
                bodies.filter(|&body| program.is_drawn(body)).collect()
            }
            (_, Some((Op::Map, [inner, _, body]))) => {
                self.nodes(id, body, &[lists, std::slice::from_ref(inner)].concat())
            }
            (_, Some((Op::Text | Op::Content, _))) => Vec::new(),
            _ => self.nodes(id, list, lists),
        }
    }

    fn members(
        &mut self,
        id: AltId,
        (parent, name): (&Expr, Symbol),
        lists: &[Expr],
    ) -> Vec<(AltId, &'p Expr)> {
        let (program, mut found) = (self.program, Vec::new());
        let mut open = self.nodes(id, parent, lists);
        while let Some(element) = open.pop() {
            let owner = program.element(element).alt;
            if program.alt(owner).body != element {
                let rules = program.makers(element).into_iter();
                let rules = rules.filter_map(|maker| program.element(maker).kind.rule());
                let alts = rules.flat_map(|rule| &program.rule(rule).alts);
                let bodies = alts.map(|&alt| program.alt(alt).body);
                open.extend(bodies.filter(|&body| program.is_drawn(body)));
            } else if !program.alt(owner).is_always_wrong() && self.seen.insert((owner, name)) {
                match (program.alt(owner).member(name), program.body(owner)) {
                    (Some(member), _) => found.push((owner, member)),
                    (None, &[only]) => open.push(only),
                    _ => {}
                }
            }
        }
        found
    }
}
