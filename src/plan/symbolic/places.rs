//! The variables of a formula: measures of the nodes of a tree, or of places in the grammar.

use dashu_int::IBig;
use specgen_front::ir::{
    AltId, Arith, Comparison, Dfa, ElemId, Expr, Kind, NONE, Op, SELF_SLOT, Slot, Symbol, TermId,
    Value,
};
use specgen_front::tree::{Edge, NodeId, NodeKind};

use super::{Aspect, Number, Site, Subject, Sym, Symbolic, Truth, World};
use crate::smt::{FALSE, IntSet, T, TRUE, Var};
use crate::{Measure, Spelling};

/// A node that a derivation may have, or any other value that the grammar alone does not tell.
#[derive(Clone)]
pub struct Place {
    pub parent: u32,
    pub step: Step,
    /// The element that makes it, if only one can.
    pub element: ElemId,
    /// Its alternative, if that is known.
    pub alt: AltId,
    pub present: T,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Slot(AltId, Slot),
    Element(ElemId),
    Member(Symbol),
    /// Some item of a list, with a number that no other has.
    Item(usize),
}

/// Sizes are solved for at or below this, where they can be.
const MODEST: u64 = 48;
const MAX_GROWTH: u32 = 100_000;
/// The longest field whose bytes are variables, and the longest node that is put together from such fields.
const MAX_BYTES: usize = 64;
const MAX_COMPOSED: usize = 2000;

impl<'p> Symbolic<'_, 'p> {
    pub fn place(&mut self, parent: u32, step: Step, element: ElemId, sure: bool) -> u32 {
        if let Some(known) =
            self.places.iter().position(|place| place.parent == parent && place.step == step)
        {
            return known as u32;
        }
        let program = self.machine.program;
        let rule = program.elements.get(element.index()).and_then(|element| element.kind.rule());
        let alt = rule
            .map(|rule| &program.rule(rule).alts)
            .filter(|alts| alts.len() == 1)
            .map_or(AltId::NONE, |alts| alts[0]);
        let own = if sure { TRUE } else { self.builder.unknown() };
        let present = self
            .builder
            .and([self.places.get(parent as usize).map_or(TRUE, |parent| parent.present), own]);
        self.exact &= sure;
        self.places.push(Place { parent, step, element, alt, present });
        self.places.len() as u32 - 1
    }

    pub(super) fn slot_place(&mut self, owner: u32, id: AltId, slot: Slot) -> Sym {
        if slot == SELF_SLOT {
            return Sym::Place(owner);
        }
        let label = self.machine.program.alt(id).label_at(slot);
        Sym::Place(match label.map(|label| (label, &label.elements[..])) {
            Some((label, &[element])) if !label.list => {
                self.place(owner, Step::Element(element), element, !label.optional)
            }
            _ => self.place(
                owner,
                Step::Slot(id, slot),
                ElemId::NONE,
                label.is_some_and(|label| label.list),
            ),
        })
    }

    /// A place for any one item of a list, if all are made alike. Nothing ties it to other places.
    pub(super) fn some_item(&mut self, list: &Sym, sure: bool) -> Option<Sym> {
        let (program, &Sym::Place(list)) = (self.machine.program, list) else { return None };
        let elements = match self.places[list as usize].step {
            Step::Slot(alt, slot) => {
                program.alt(alt).label_at(slot).filter(|label| label.list)?.elements.clone()
            }
            Step::Element(id) => vec![program.elements.get(id.index())?.kind.item()?],
            _ => return None,
        };
        let rule = program.element(*elements.first()?).kind.rule()?;
        elements.iter().all(|&id| program.element(id).kind.rule() == Some(rule)).then_some(())?;
        Some(self.some_node_of(elements[0], sure))
    }

    fn some_node_of(&mut self, call: ElemId, sure: bool) -> Sym {
        self.exact = false;
        Sym::Place(self.place(NONE, Step::Item(self.places.len()), call, sure))
    }

    /// A quantifier over a list that the grammar alone does not tell. It is free, except that what
    /// decides it must be possible for an item.
    pub(super) fn by_witness(&mut self, op: Op, operands: &[Expr], site: Site<'p>) -> Option<Sym> {
        let (program, [list, body]) = (self.machine.program, operands) else { return None };
        let item = match list.split() {
            Some((Op::Descendants(rule), _)) => {
                let mut elements = ElemId::all().zip(&program.elements);
                let call = elements.find(|call| call.1.kind.rule() == Some(rule))?.0;
                self.some_node_of(call, true)
            }
            _ => {
                let list = self.eval(list, site);
                self.some_item(&list, true)?
            }
        };
        let [body, mut whole] =
            [self.under(item, body, site), self.free()].map(|sym| self.truth(sym));
        match op {
            Op::Exists => whole.is_true = self.builder.and([whole.is_true, body.is_true]),
            _ => whole.is_false = self.builder.and([whole.is_false, body.is_false]),
        }
        Some(Sym::Bool(whole))
    }

    /// That the texts of a list's items are all different, if there are only so many texts: false
    /// of a longer list, and otherwise free.
    pub(super) fn pigeonholes(&mut self, keys: &Expr, site: Site<'p>) -> Option<Truth> {
        let (program, alt) = (self.machine.program, site.frame.alt);
        let keys = (!self.on_tree()).then(|| program.inline(alt, keys, &|_| false))?;
        let (Op::Map, [list, Expr::Const(Value::TRUE), Expr::Op(Op::Text | Op::Content, item)]) =
            keys.split()?
        else {
            return None;
        };
        let (fields, list) = match (list, &item[..]) {
            (Expr::Slot(slot), [Expr::Local(0)]) => {
                (alt.label_at(*slot).filter(|label| label.list)?.elements.clone(), list)
            }
            (Expr::Op(Op::Items, repeat), [Expr::Local(0)])
                if let [Expr::Slot(slot)] = repeat[..] =>
            {
                let items = alt.label_at(slot)?.elements.iter().map(|&id| {
                    program.element(id).kind.item().filter(|&item| program.is_single(item))
                });
                (items.collect::<Option<_>>()?, &repeat[0])
            }
            _ => return None,
        };
        let mut texts = rustc_hash::FxHashSet::default();
        for field in fields {
            let is_one_piece = program.lexer.is_none() || program.sole_terminal(field).is_some();
            texts.extend(crate::strings(
                program.language(field).filter(|_| {
                    is_one_piece && program.element(field).size.max <= MAX_BYTES as u64
                })?,
                MAX_COMPOSED,
            )?);
        }
        let (count, free) = (self.number_of(&Op::Count.of([list.clone()]), site), self.free());
        let (free, most) = (self.truth(free), self.builder.int(texts.len()));
        let [fits, overflows] = [Comparison::Le, Comparison::Gt].map(|op| {
            let test = self.builder.compare(op, count.value, most);
            self.builder.and([count.defined, test])
        });
        Some(Truth {
            is_true: self.builder.and([fits, free.is_true]),
            is_false: self.builder.or([overflows, free.is_false]),
            lax: true,
        })
    }

    /// The number of characters in a text of the grammar. For a field of ASCII, that is its length.
    pub(super) fn characters_in(&mut self, text: &Expr, site: Site<'p>) -> Option<Sym> {
        let program = self.machine.program;
        (!self.on_tree()).then_some(())?;
        let node =
            if let Some((Op::Text | Op::Content, [node])) = text.split() { node } else { text };
        if let &Expr::Slot(slot) = node
            && let Some(label) = site.frame.alt.label_at(slot).filter(|_| program.lexer.is_none())
            && label.elements.iter().all(|&own| program.language(own).is_some_and(Dfa::is_ascii))
        {
            return Some(self.eval(&Op::Len.of([node.clone()]), site));
        }
        let Sym::Place(place) = self.eval(text, site) else { return None };
        self.exact = false;
        Some(Sym::Int(self.characters_at(place)))
    }

    pub(super) fn characters_at(&mut self, place: u32) -> Number {
        let builder = &mut self.builder;
        *self.characters.entry(place).or_insert_with(|| {
            let var = Var { domain: IntSet::counts(0, u64::MAX), modest: None };
            Number { value: builder.var(var, IBig::ZERO), defined: builder.unknown(), lax: true }
        })
    }

    /// That the text at a place has as many characters as a match of `regex` can.
    pub(super) fn has_length_of(&mut self, place: u32, regex: TermId) -> T {
        let program = self.machine.program;
        let (least, most) = program.terminal(regex).pattern.lengths();
        let least = if program.dfa(regex).is_ascii() { least } else { least.div_ceil(4) };
        let count = self.characters_at(place).value;
        let bounds = [(Comparison::Ge, least), (Comparison::Le, most)].into_iter();
        let tests = Vec::from_iter(bounds.filter(|own| own.1 != u64::MAX).map(|(op, bound)| {
            let bound = self.builder.int(bound);
            self.builder.compare(op, count, bound)
        }));
        self.builder.and(tests)
    }

    pub fn site(&self, place: u32, alt: AltId) -> Site<'p> {
        Site { subject: Subject::Place(place), frame: self.machine.frame(alt, 0) }
    }

    pub(super) fn member(&mut self, subject: &Sym, name: Symbol) -> Option<Sym> {
        let site = match *subject {
            Sym::Known(Value::Node(node)) => {
                Site { subject: Subject::Node(node), frame: self.machine.frame_of(node)? }
            }
            Sym::Place(place)
                if self.places[place as usize].alt == AltId::NONE
                    || self.places[place as usize].present != TRUE
                    || self.places.len() > 400 =>
            {
                return Some(Sym::Place(self.place(
                    place,
                    Step::Member(name),
                    ElemId::NONE,
                    false,
                )));
            }
            Sym::Place(place) => self.site(place, self.places[place as usize].alt),
            _ => return None,
        };
        Some(
            site.frame
                .alt
                .member(name)
                .map_or(Sym::Known(Value::Excused), |member| self.eval(member, site)),
        )
    }

    pub(super) fn measure(&mut self, sym: &Sym, measure: Measure) -> Option<Sym> {
        let subject = match *sym {
            Sym::Known(Value::Node(node)) => Subject::Node(node),
            Sym::Known(Value::List(list)) if measure == Measure::Count => {
                return self.list_count(list);
            }
            Sym::Place(place) => Subject::Place(place),
            Sym::Text(number) if measure == Measure::Text => return Some(Sym::Text(number)),
            // The measure of a node's text is the node's.
            Sym::Text(number) => self.unknowns.iter().find(|unknown| unknown.2 == number.value)?.0,
            _ => return None,
        };
        let key = (subject, Aspect::Whole(measure));
        if let Some(known) = self.measured.get(&key) {
            return Some(known.clone());
        }
        let number = match subject {
            Subject::Node(node) => specgen_front::ir::deeper(|| self.measure_node(node, measure))?,
            Subject::Place(place) => self.measure_place(place, measure),
        };
        let sym = if measure == Measure::Text { Sym::Text(number) } else { Sym::Int(number) };
        self.measured.insert(key, sym.clone());
        self.relate(subject, measure, number.value);
        Some(sym)
    }

    fn unknown(&mut self, subject: Subject, aspect: Aspect, domain: IntSet, value: IBig) -> T {
        let size = matches!(aspect, Aspect::Whole(Measure::Len | Measure::Count));
        let modest = size.then(|| MODEST.max(u64::try_from(&value).unwrap_or(0).saturating_mul(2)));
        let term = self.builder.var(Var { domain, modest }, value);
        self.unknowns.push((subject, aspect, term));
        term
    }

    fn element_of(&self, subject: Subject) -> Option<ElemId> {
        match (subject, &self.world) {
            (Subject::Node(node), World::Tree { movable, .. }) => movable.get(&node).copied(),
            (Subject::Place(place), _) => {
                Some(self.places[place as usize].element).filter(|&element| element != ElemId::NONE)
            }
            _ => None,
        }
    }

    fn measure_place(&mut self, id: u32, measure: Measure) -> Number {
        let (place, program) = (self.places[id as usize].clone(), self.machine.program);
        let (mut domain, mut total) = (IntSet::all(), !measure.is_written());
        match (place.step, self.element_of(Subject::Place(id))) {
            (_, Some(element)) => (domain, total) = self.plan.range(element, measure),
            (Step::Slot(alt, slot), _) if measure == Measure::Count => {
                let counted =
                    program.alt(alt).label_at(slot).and_then(|label| self.plan.counted(alt, label));
                domain = counted.map_or(IntSet::counts(0, u64::MAX), |(repeat, fixed)| {
                    self.plan.range(repeat, measure).0.moved(false, &fixed.into())
                });
            }
            _ if measure != Measure::Value && measure != Measure::Text && !measure.is_written() => {
                domain = IntSet::counts(0, u64::MAX)
            }
            _ => {}
        }
        // A field that spells no number at all leaves `int` undefined; the variable needs some value.
        let spells = if total {
            TRUE
        } else if domain.is_empty() {
            FALSE
        } else {
            self.builder.unknown()
        };
        let value = self.unknown(
            Subject::Place(id),
            Aspect::Whole(measure),
            if domain.is_empty() { IntSet::one(0) } else { domain },
            IBig::ZERO,
        );
        let spells = match (measure, self.element_of(Subject::Place(id))) {
            (Measure::Decimal(places), Some(element))
                if self.plan.numbers(element, measure).is_some_and(|own| own.is_never_whole) =>
            {
                let one = self.builder.int(specgen_front::ir::decimal::power(places));
                let fraction = self.builder.arith(Arith::Mod, value, one);
                let has_fraction = self.builder.compare(Comparison::Ne, fraction, FALSE);
                self.builder.and([spells, has_fraction])
            }
            _ => spells,
        };
        self.exact &= measure != Measure::Text
            && (place.element != ElemId::NONE || measure == Measure::Count);
        Number {
            value,
            defined: self.builder.and([place.present, spells]),
            lax: place.present != TRUE,
        }
    }

    fn measure_node(&mut self, node: NodeId, measure: Measure) -> Option<Number> {
        let World::Tree { sizes, .. } = self.world else { return None };
        let (subject, tree) = (Subject::Node(node), &self.machine.tree);
        let element = self.element_of(subject).filter(|_| sizes || measure.is_content());
        if measure == Measure::Len
            && sizes
            && !tree.children(node).is_empty()
            && element.is_none_or(|element| self.plan.item_width(element).is_none())
        {
            let (children, length) = (tree.children(node).to_vec(), tree.text(node).len());
            return Some(
                self.sum_of_lengths(length, children.iter().rev().take(40).map(|edge| edge.node)),
            );
        }
        let element = element?;
        let value = match (measure, tree.node(node).kind) {
            (Measure::Count, NodeKind::Repeat { count })
                if matches!(self.machine.program.element(element).kind, Kind::Repeat { .. }) =>
            {
                count.into()
            }
            (Measure::Text, _) => {
                let text = self.machine.apply(Op::Content, &[Value::Node(node)]);
                self.text_id(text).into()
            }
            (Measure::Len, _) => tree.text(node).len().into(),
            (Measure::Count, _) => return None,
            _ if tree.text(node).len() > 4096 => return None,
            // Text that is no number gets a value that it does not have, so it is sure to be rewritten.
            _ => measure.read(&tree.content(node)).unwrap_or(IBig::NEG_ONE),
        };
        let mut domain = self.plan.range(element, measure).0;
        if !measure.is_content() {
            // Repair must not blow data up to match a number that was drawn at random.
            domain = domain.intersect(&IntSet::between(None, Some(&value * 4u8 + MAX_GROWTH)));
        }
        Some(Number::sure(self.unknown(subject, Aspect::Whole(measure), domain, value)))
    }

    /// A quantity that is now `present`, and changes as the lengths of `nodes` do.
    fn sum_of_lengths(&mut self, present: usize, nodes: impl Iterator<Item = NodeId>) -> Number {
        let (mut sum, mut fixed) = (FALSE, IBig::from(present));
        for node in nodes {
            if let Some(Sym::Int(length)) =
                self.measure(&Sym::Known(Value::Node(node)), Measure::Len)
            {
                fixed -= &self.builder.values[length.value as usize];
                sum = self.builder.arith(Arith::Add, sum, length.value);
            }
        }
        let fixed = self.builder.int(fixed);
        Number::sure(self.builder.arith(Arith::Add, sum, fixed))
    }

    pub(super) fn offset(&mut self, node: NodeId) -> Option<Sym> {
        let World::Tree { root, sizes: true, .. } = self.world else { return None };
        let tree = &self.machine.tree;
        let start = tree.node(node).start;
        let before = tree
            .preorder(Edge { element: ElemId::NONE, node: root })
            .map(|edge| edge.node)
            .take_while(|&other| other != node)
            .take(200);
        let leaves: Vec<NodeId> = before
            .filter(|&other| tree.children(other).is_empty() && tree.node(other).end <= start)
            .collect();
        Some(Sym::Int(self.sum_of_lengths(tree.offset(start) as usize, leaves.into_iter())))
    }

    /// The count of a label that stands in a repetition changes with that repetition's.
    fn list_count(&mut self, list: u32) -> Option<Sym> {
        let World::Tree { root, sizes: true, .. } = self.world else { return None };
        let (program, tree, items) =
            (self.machine.program, &self.machine.tree, self.machine.heap.items(list));
        let Value::Node(last) = *items.last()? else { return None };
        let holds = |edge: &Edge| {
            edge.node == last || tree.children(edge.node).iter().any(|inner| inner.node == last)
        };
        let owner =
            tree.preorder(Edge { element: ElemId::NONE, node: root }).take(5000).find(|owner| {
                self.machine.frame_of(owner.node).is_some()
                    && tree.children(owner.node).iter().any(holds)
            })?;
        let frame = self.machine.frame_of(owner.node)?;
        let label = frame
            .alt
            .labels
            .iter()
            .find(|label| tree.slots[frame.slot(label.slot)] == Value::List(list))?;
        let (repeat, fixed) = self
            .plan
            .counted(frame.id, label)
            .filter(|found| matches!(program.element(found.0).kind, Kind::Repeat { .. }))?;
        let node = tree.children(owner.node).iter().find(|edge| edge.element == repeat)?.node;
        let count = self.measure(&Sym::Known(Value::Node(node)), Measure::Count)?;
        let (count, fixed) = (self.number(count), self.builder.int(fixed));
        Some(Sym::Int(Number::sure(self.builder.arith(Arith::Add, count.value, fixed))))
    }

    /// Those of a short field or, for any other node, of the fields in it that nothing else reads.
    pub(super) fn bytes(&mut self, node: NodeId) -> Option<Sym> {
        if let Some(bytes) = self.field_bytes(node) {
            return Some(Sym::List(bytes.into()));
        }
        let (program, tree) = (self.machine.program, &self.machine.tree);
        let text = Some(tree.text(node)).filter(|text| {
            text.len() <= MAX_COMPOSED && tree.node(node).kind != NodeKind::Encoded
        })?;
        let mut bytes: Vec<Sym> =
            text.iter().map(|&byte| Sym::Known(Value::Int(byte.into()))).collect();
        let is_free = |edge: &&Edge| {
            let element = program.element(edge.element);
            element.inert
                && element
                    .label
                    .is_none_or(|label| !program.alt(element.alt).labels[label as usize].read)
        };
        let at = |edge: &Edge| {
            (edge.node, (tree.node(edge.node).start - tree.node(node).start) as usize)
        };
        let (fields, mut free): (Vec<_>, _) =
            (tree.children(node).iter().filter(is_free).map(at).collect(), 0);
        for (field, at) in fields {
            for (byte, sym) in bytes[at..].iter_mut().zip(
                (free < MAX_BYTES).then(|| self.field_bytes(field)).flatten().unwrap_or_default(),
            ) {
                (*byte, free) = (sym, free + 1);
            }
        }
        (free > 0).then(|| Sym::List(bytes.into()))
    }

    /// Each byte of a short field can be any that the others allow.
    fn field_bytes(&mut self, node: NodeId) -> Option<Vec<Sym>> {
        let subject = Subject::Node(node);
        let dfa = self.machine.program.language(self.element_of(subject)?)?;
        let text =
            Some(self.machine.tree.text(node)).filter(|text| text.len() <= MAX_BYTES)?.to_vec();
        let byte = |index: usize| {
            let key = (subject, Aspect::Byte(index as u32));
            self.measured.get(&key).cloned().unwrap_or_else(|| {
                let fitting = dfa
                    .edges(dfa.run(dfa.start, &text[..index]))
                    .filter(|edge| dfa.is_final(dfa.run(edge.1, &text[index + 1..])));
                let domain =
                    IntSet::union(fitting.flat_map(|edge| edge.0).map(|&byte| IntSet::one(byte)));
                let sym = Sym::Int(Number::sure(self.unknown(
                    subject,
                    key.1,
                    domain,
                    text[index].into(),
                )));
                self.measured.entry(key).or_insert(sym).clone()
            })
        };
        Some((0..text.len()).map(byte).collect())
    }

    /// Ties a new measure to the others of the same subject.
    fn relate(&mut self, subject: Subject, measure: Measure, term: T) {
        let Some(element) = self
            .element_of(subject)
            .filter(|_| self.unknowns.last().is_some_and(|last| last.2 == term))
        else {
            return;
        };
        let others = self.unknowns.iter().filter(|other| other.0 == subject && other.2 != term);
        for (other, other_term) in others
            .filter_map(|other| {
                if let Aspect::Whole(measure) = other.1 { Some((measure, other.2)) } else { None }
            })
            .collect::<Vec<_>>()
        {
            let (length, measure, term) = match (measure, other) {
                (Measure::Len, _) => (term, other, other_term),
                (_, Measure::Len) => (other_term, measure, term),
                _ => continue,
            };
            if let (Measure::Count, Some(width)) = (measure, self.plan.item_width(element)) {
                let width = self.builder.int(width);
                let product = self.builder.arith(Arith::Mul, term, width);
                let same = self.builder.compare(Comparison::Eq, length, product);
                self.builder.assert(same);
            }
            let Some(numbers) = self.plan.numbers(element, measure).filter(|numbers| numbers.total)
            else {
                continue;
            };
            for (size, values) in numbers.by_length.iter().enumerate() {
                let size = self.builder.int(size);
                let cases = [
                    self.builder.compare(Comparison::Ne, length, size),
                    self.builder.within(term, &values.hull()),
                ];
                let implied = self.builder.or(cases);
                self.builder.assert(implied);
            }
        }
    }
}
