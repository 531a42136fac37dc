//! From alternatives to the reader's code.

pub mod corners;

use rustc_hash::{FxHashMap, FxHashSet};
use specgen_front::eval::Places;
use specgen_front::ir::{
    Alt, AltId, ConstraintId, ElemId, EnvEntry, Expr, FIRST_PARAM, Kind, Op, Program, RuleId,
    Stage, SteerKind, Symbol, components, deeper,
};
use specgen_front::parse::{Lookahead, is_plain_byte};
use specgen_plan::alternative::hands_on_self;
use specgen_plan::facts::computed_by;

use super::code::{
    Alternative, Binding, Extent, Frame, Grammar, Instruction, Menu, Repetition, Site, Tail,
    Terminal,
};
use super::verify::Clause;
use super::{repeat, trace};
use crate::lower::hoists_in_a_circle;
use crate::machine::code::{self, Coder, Linker, Operand};
use crate::machine::steps::{Code, Scope};
use crate::machine::value::Word;

pub struct Compiler<'a, 'p> {
    pub program: &'p Program,
    pub lookahead: &'a Lookahead,
    pub places: &'a Places,
    pub linker: Linker<'p>,
    pub needs: Needs,
    pub instructions: Vec<Instruction>,
    pub menus: Vec<Menu>,
    pub blocks: Vec<Vec<ConstraintId>>,
    /// By element: where its code starts.
    pub entries: Vec<u32>,
    /// The rules that are called, each with its menu of starts.
    pub goals: Vec<(RuleId, u32)>,
    /// Each with its first call.
    goal_ids: FxHashMap<RuleId, (u32, ElemId)>,
    /// The code is for the verifier.
    pub is_exhaustive: bool,
}

/// The compiler while it is at one alternative.
pub struct Builder<'c, 'a, 'p> {
    pub compiler: &'c mut Compiler<'a, 'p>,
    pub alt: &'p Alt,
    pub frame: code::Frame<'p>,
    /// By attribute: whether anything reads it.
    pub lets: Vec<bool>,
    pub clauses: Vec<Clause>,
    temps: u32,
}

/// Where an element stands.
#[derive(Clone, Copy)]
struct Position {
    tail: Tail,
    /// Nothing of its alternative comes before it.
    is_first: bool,
    /// The temps of the repetition that keeps its node.
    items: Option<u32>,
}

pub fn compile(
    program: &Program,
    lookahead: &Lookahead,
    places: &Places,
    is_exhaustive: bool,
) -> Option<Grammar> {
    (!hoists_in_a_circle(program) && !derives_itself(program)).then_some(())?;
    let mut compiler = Compiler {
        program,
        lookahead,
        places,
        linker: Linker::new(program),
        needs: Needs::new(program),
        instructions: Vec::new(),
        menus: Vec::new(),
        blocks: Vec::new(),
        entries: vec![0; program.elements.len()],
        goals: Vec::new(),
        goal_ids: FxHashMap::default(),
        is_exhaustive,
    };
    if !is_exhaustive {
        compiler.linker.carriers = trace::carriers(program, places);
    }
    let whole = program.alt(program.root_alt()).body;
    let root = compiler.site(whole, program.root, Box::new([]), Tail::Alternative);
    compiler.instructions.extend([root, Instruction::Accept]);
    let alts: Vec<_> = AltId::below(program.alts.len()).map(|id| compiler.alt(id)).collect();
    let (heads, users, goals) = corners::arrange(&mut compiler, &alts);
    let Compiler { linker, instructions, menus, blocks, .. } = compiler;
    let code = Code::of_expressions(linker);
    Some(Grammar { code, instructions, alts, heads, users, goals, menus, blocks })
}

/// Whether a node can have a descendant of its own rule over its own span, which is no derivation.
fn derives_itself(program: &Program) -> bool {
    let mut graph = vec![Vec::new(); program.rules.len()];
    for (_, alt) in program.reachable_alts() {
        let mut pending = vec![alt.body];
        while let Some(id) = pending.pop() {
            match &program.element(id).kind {
                Kind::Call(rule, _) => graph[alt.rule].push(*rule),
                Kind::Encoded(..) => {}
                Kind::Seq(items) => {
                    let mut solid = items.iter().filter(|&&own| program.element(own).size.min > 0);
                    match (solid.next(), solid.next()) {
                        (None, _) => pending.extend(items),
                        (Some(&only), None) => pending.push(only),
                        _ => {}
                    }
                }
                kind => pending.extend(kind.children()),
            }
        }
    }
    components(&graph).iter().any(|component| component.1)
}

impl<'p> Compiler<'_, 'p> {
    fn site(
        &mut self,
        element: ElemId,
        rule: RuleId,
        args: Box<[Operand]>,
        tail: Tail,
    ) -> Instruction {
        let (goal, first) = *self.goal_ids.entry(rule).or_insert_with(|| {
            self.goals.push((rule, self.menus.len() as u32));
            self.menus.push(Menu::Starts(self.goals.len() as u32 - 1));
            (self.goals.len() as u32 - 1, element)
        });
        let (starts, is_recursive) =
            (self.goals[goal as usize].1, self.program.rule(rule).recursive);
        let is_text = self.program.lexer.is_none() && self.program.rule(rule).inert;
        let spelled = is_text.then_some(first);
        Instruction::Call(Box::new(Site {
            element,
            goal,
            starts,
            args,
            tail,
            is_recursive,
            spelled,
        }))
    }

    fn alt(&mut self, id: AltId) -> Option<Alternative> {
        let (program, alt) = (self.program, self.program.alt(id));
        let is_circular = alt.lets.iter().any(|attribute| hands_on_self(&attribute.expr));
        (program.rule(alt.rule).reachable && !is_circular).then_some(())?;
        let saved = u32::from(alt.slots.max(FIRST_PARAM)) + self.linker.width_of_attributes(alt);
        let frame = code::Frame {
            alt: Some((id, alt)),
            holes: saved,
            saved,
            size: saved + alt.scoped.len() as u32,
            limits: self.places.of(id).collect(),
            ..code::Frame::default()
        };
        let lets = self.needs.attributes(program, id);
        Some(
            Builder { compiler: self, alt, frame, lets, clauses: Vec::new(), temps: 0 }
                .alternative(id),
        )
    }
}

impl<'p> Builder<'_, '_, 'p> {
    pub fn coder(&mut self) -> Coder<'_, 'p> {
        Coder { linker: &mut self.compiler.linker, frame: &mut self.frame }
    }

    fn here(&self) -> u32 {
        self.compiler.instructions.len() as u32
    }

    fn add(&mut self, instruction: Instruction) -> usize {
        self.compiler.instructions.push(instruction);
        self.compiler.instructions.len() - 1
    }

    fn temps(&mut self, count: u32) -> u32 {
        self.temps += count;
        self.temps - count
    }

    fn alternative(mut self, id: AltId) -> Alternative {
        let (program, alt) = (self.compiler.program, self.alt);
        self.compiler.entries[alt.body] = self.here();
        let mut is_first = true;
        for (stage, &element) in (0..).zip(program.body(id)) {
            if let Some(statements) = (stage > 0).then(|| self.statements(stage)).flatten() {
                self.add(Instruction::Judge(Box::new(statements)));
            }
            self.top_level(element, stage, is_first);
            is_first &= matches!(program.element(element).kind, Kind::Layout(_));
        }
        self.add(Instruction::End);
        let has_frame = alt.framed || program.rule(alt.rule).collected;
        let frame = has_frame.then(|| self.frame());
        Alternative { id, body: alt.body, temps: self.temps, frame }
    }

    fn frame(&mut self) -> Frame {
        let (program, alt) = (self.compiler.program, self.alt);
        let first = (alt.stages > 0).then(|| self.statements(0)).flatten();
        let last = self.statements(alt.stages).unwrap_or_default();
        let mut blanks =
            Vec::from_iter(self.compiler.is_exhaustive.then(|| self.slots_of_errors()));
        for label in alt.labels.iter().filter(|label| label.read && (label.list || label.optional))
        {
            blanks.push((label.slot.into(), if label.list { Word::EMPTY } else { Word::NONE }));
            blanks.extend(label.latest.map(|slot| (slot.into(), Word::NONE)));
        }
        let can_fail = |&index: &usize| {
            self.lets[index]
                && !alt.requires.is_empty()
                && !matches!(alt.lets[index].expr, Expr::Const(value) if value.is_defined())
        };
        let attributes = (0..alt.lets.len()).filter(can_fail);
        let scope = |&entry: &u16| match program.env[usize::from(entry)] {
            EnvEntry::Inside(rule, _) => {
                (entry.into(), Scope::Context(Word::bool(rule == alt.rule)))
            }
            EnvEntry::Enclosing(..) => (entry.into(), Scope::Context(Word::NONE)),
            _ => (entry.into(), Scope::Names),
        };
        let shown = alt.members.iter().filter(|member| self.compiler.needs.has(member.0));
        let members = shown.filter_map(|member| alt.offset_of(member.0)).map(u32::from).collect();
        Frame {
            members,
            clauses: std::mem::take(&mut self.clauses).into(),
            size: self.frame.size,
            params: program.rule(alt.rule).params.len() as u32,
            blanks: blanks.into(),
            here: alt.here.map(u32::from),
            collected: program.rule(alt.rule).collected.then_some(alt.rule),
            scopes: alt.scoped.iter().map(scope).collect(),
            saved: self.frame.saved,
            first,
            last,
            attributes: attributes.map(|index| u32::from(alt.slots) + index as u32).collect(),
        }
    }

    fn top_level(&mut self, id: ElemId, stage: Stage, is_first: bool) {
        let (program, element) = (self.compiler.program, self.compiler.program.element(id));
        let after = program.body(element.alt)[usize::from(stage) + 1..].iter();
        let (least, most) =
            after.map(|&next| program.element(next).size).fold((0u64, 0u64), |sum, size| {
                (sum.0.saturating_add(size.min), sum.1.saturating_add(size.max))
            });
        let known =
            element.steers.iter().filter(|own| own.stage <= stage && !own.kind.is_of_items());
        let ends = known.filter(|own| own.kind != SteerKind::Count);
        let ends: Vec<_> = ends.map(|own| (own.kind, self.coder().compile(&own.expr))).collect();
        let leaves = if self.compiler.lookahead.swallows(id) { least } else { 0 };
        if ends.is_empty() && leaves == 0 {
            let tail = if most == 0 { Tail::Alternative } else { Tail::Nothing };
            return self.element(id, Position { tail, is_first, items: None });
        }
        let (temps, is_rest_fixed) = (self.temps(3), leaves == most);
        let extent = Extent { ends, leaves: leaves.try_into().unwrap_or(u32::MAX), is_rest_fixed };
        self.add(Instruction::Narrow(Box::new(extent), temps));
        self.element(id, Position { tail: Tail::Extent(temps + 1), is_first: false, items: None });
        self.add(Instruction::Widen(temps));
    }

    fn element(&mut self, id: ElemId, place: Position) {
        let (program, element) = (self.compiler.program, self.compiler.program.element(id));
        let inner = Position { items: None, ..place };
        self.compiler.entries[id] = self.here();
        match &element.kind {
            Kind::Layout(_) => {}
            Kind::Terminal(terminal) => {
                let own = program.terminal(*terminal);
                let terminal = match (own.token, own.pattern.literal()) {
                    (Some(kind), _) => Terminal::Token(kind as usize + 1),
                    (_, Some([])) if !element.observed => return,
                    (_, Some(&[byte])) => Terminal::Byte(usize::from(byte) + 1),
                    (_, Some(bytes)) => Terminal::Literal(bytes.into()),
                    _ => Terminal::Regex(*terminal, id),
                };
                self.add(Instruction::Terminal(terminal));
            }
            Kind::Call(rule, args) => {
                let args = args.iter().map(|arg| self.coder().compile(arg)).collect();
                let site = self.compiler.site(id, *rule, args, place.tail);
                self.add(site);
            }
            Kind::Seq(items) => {
                let mut is_first = place.is_first;
                for (number, &item) in (1..).zip(items) {
                    let tail = if number == items.len() { place.tail } else { Tail::Nothing };
                    deeper(|| self.element(item, Position { tail, is_first, items: None }));
                    is_first &= matches!(program.element(item).kind, Kind::Layout(_));
                }
                return;
            }
            Kind::Choice(branches) => return self.choice(branches, place),
            Kind::Group(content) if !element.observed => return self.element(*content, inner),
            Kind::Group(content) => {
                let temps = (!place.is_first).then(|| self.temps(2));
                temps.into_iter().for_each(|temps| _ = self.add(Instruction::Begin(temps)));
                self.element(*content, inner);
                self.add(Instruction::Group(temps));
            }
            Kind::Repeat { item, .. } | Kind::Counted { item, .. } => self.repetition(id, *item),
            Kind::Encoded(codec, content) => {
                let temps = self.temps(6);
                self.add(Instruction::Decode(*codec, temps));
                let tail = Tail::Extent(temps + 1);
                self.element(*content, Position { tail, is_first: false, items: None });
                self.add(Instruction::Decoded(temps));
            }
        }
        let label = element.label.map(|label| &self.alt.labels[usize::from(label)]);
        let (slot, list) = match label.filter(|label| label.read) {
            Some(label) if label.list => (label.latest, Some(label.slot)),
            label => (label.map(|label| label.slot), None),
        };
        if slot.or(list).is_some() || place.items.is_some() {
            let (slot, list) = (slot.map(u32::from), list.map(u32::from));
            self.add(Instruction::Bind(Binding { slot, list, items: place.items }));
        }
    }

    fn choice(&mut self, branches: &[(u32, ElemId)], place: Position) {
        let menu = self.compiler.menus.len();
        self.compiler.menus.push(Menu::Branches(Vec::new()));
        self.add(Instruction::Choose(menu as u32));
        let (mut entries, mut jumps) = (Vec::new(), Vec::new());
        for branch in longest_first(self.compiler.program, branches.iter().map(|own| own.1)) {
            jumps.extend((!entries.is_empty()).then(|| self.add(Instruction::Jump(0))));
            entries.push((branch, self.here()));
            deeper(|| self.element(branch, place));
        }
        let end = self.here();
        jumps.into_iter().for_each(|at| self.compiler.instructions[at] = Instruction::Jump(end));
        self.compiler.menus[menu] = Menu::Branches(entries);
    }

    fn repetition(&mut self, id: ElemId, item: ElemId) {
        let (program, element) = (self.compiler.program, self.compiler.program.element(id));
        let narrow = |count: u64| count.min(u32::MAX.into()) as u32;
        let steer = element
            .steers
            .iter()
            .find(|own| own.kind == SteerKind::Count && own.stage <= element.stage);
        let (bounds, count) = match &element.kind {
            &Kind::Repeat { min, max, .. } => {
                ((narrow(min), narrow(max)), steer.map(|steer| (&steer.expr, true)))
            }
            Kind::Counted { count, .. } => ((0, u32::MAX - 1), Some((count, false))),
            _ => unreachable!("only these have an item"),
        };
        let count = count.map(|(expr, is_advice)| (self.coder().compile(expr), is_advice));
        let (temps, entry) = (self.temps(repeat::TEMPS), self.add(Instruction::End));
        let has_items = element.itemised && element.observed;
        let items = has_items.then_some(temps);
        deeper(|| self.element(item, Position { tail: Tail::Nothing, is_first: false, items }));
        self.add(Instruction::Again(entry as u32));
        let exit = self.add(Instruction::Leave(entry as u32)) as u32;
        self.compiler.instructions[entry] = Instruction::Enter(Box::new(Repetition {
            element: id,
            item,
            bounds,
            count,
            temps,
            exit,
            has_node: element.observed,
            has_items,
            is_rated: matches!(element.kind, Kind::Repeat { min, max, .. } if min < max),
            is_plain: is_plain_byte(program, item)
                && !has_items
                && program.within(item).iter().all(|&own| !program.element(own).observed),
            forgets: program.within(item).iter().all(|&own| !program.element(own).observed),
        }));
    }
}

/// The names of the members that anything reads.
pub struct Needs(FxHashSet<Symbol>);

impl Needs {
    pub fn new(program: &Program) -> Needs {
        let mut names = FxHashSet::default();
        for expr in program.expressions() {
            expr.visit(&mut |part| {
                if let Expr::Op(Op::Member(name), _) = part {
                    names.insert(*name);
                }
            });
        }
        Needs(names)
    }

    pub fn has(&self, name: Symbol) -> bool {
        self.0.contains(&name)
    }

    /// By attribute of an alternative: whether its value can matter.
    pub fn attributes(&self, program: &Program, id: AltId) -> Vec<bool> {
        let (alt, mut needed) = (program.alt(id), Vec::new());
        let expected = program.settings.expected.filter(|_| id == program.root_alt());
        for (index, attribute) in (0..).zip(&alt.lets) {
            let is_published = alt.publishes.iter().any(|own| own.1 == index);
            needed
                .push(self.0.contains(&attribute.name) || is_published || expected == Some(index));
        }
        let mut pending: Vec<&Expr> = alt.requires.iter().map(|own| &own.run).collect();
        pending.extend(
            alt.guards.iter().map(|own| &own.1).chain(alt.declares.iter().map(|own| &own.pairs)),
        );
        for element in program.within(alt.body).into_iter().map(|own| program.element(own)) {
            pending.extend(computed_by(&element.kind));
            pending.extend(element.steers.iter().map(|own| &own.expr));
        }
        pending.extend(alt.lets.iter().zip(&needed).filter(|own| *own.1).map(|own| &own.0.expr));
        while let Some(expr) = pending.pop() {
            expr.visit(&mut |part| match *part {
                Expr::Let(index) if !std::mem::replace(&mut needed[usize::from(index)], true) => {
                    pending.push(&alt.lets[usize::from(index)].expr)
                }
                _ => {}
            });
        }
        needed
    }
}

/// The same order, except that each comes before those that are only its beginning.
pub fn longest_first(program: &Program, all: impl Iterator<Item = ElemId>) -> Vec<ElemId> {
    const MOST_COMPARED: usize = 200;
    let parts = |id: ElemId| match &program.element(id).kind {
        Kind::Seq(items) => items.clone(),
        _ => vec![id],
    };
    let outline = |id: ElemId| {
        let kinds = parts(id).into_iter().map(|part| &program.element(part).kind);
        Vec::from_iter(kinds.filter(|kind| !matches!(kind, Kind::Layout(_))))
    };
    let is_same = |(a, b): (&&Kind, &&Kind)| match (a, b) {
        (Kind::Terminal(a), Kind::Terminal(b)) => a == b,
        (Kind::Call(a, first), Kind::Call(b, second)) => a == b && first == second,
        _ => false,
    };
    let mut ordered: Vec<(ElemId, Vec<&Kind>)> = Vec::new();
    for id in all {
        let own = outline(id);
        let begins = |other: &(ElemId, Vec<&Kind>)| {
            (1..own.len()).contains(&other.1.len()) && other.1.iter().zip(&own).all(is_same)
        };
        let place = ordered.iter().take(MOST_COMPARED).position(begins);
        ordered.insert(place.unwrap_or(ordered.len()), (id, own));
    }
    ordered.into_iter().map(|own| own.0).collect()
}
