//! Expressions, compiled to closures over the machine's slots. Nothing is evaluated before all that
//! it reads is there, so a value is never unknown. The reference evaluator defines what they mean.

mod caches;
mod calls;
pub mod declare;
mod flow;
mod lists;
mod numbers;
mod operators;
mod registers;
mod routine;

use dyn_clone::DynClone;
use rustc_hash::{FxHashMap, FxHashSet};
use specgen_front::eval;
use specgen_front::ir::{
    Alt, AltId, EnvEntry, Expr, Op, Program, SELF_SLOT, Symbol, Value, Variant,
};
use specgen_plan::alternative::constants::{Arguments, with_arguments};
use specgen_plan::alternative::{
    ANY, ASSUMED, BACKWARD, DEBTS, FLOOR, INSIDE, POSITION, RARELY, ROOM,
};
use specgen_plan::normal::folded;

use super::heap::Heap;
use super::memo::Table;
use super::names::View;
use super::value::{Word, tag};
use super::{ENCODED, FIRST_ALT, Machine, OWN};
pub use calls::Function;
use declare::{Declare, Pairs};
pub use flow::Statement;
pub use routine::Routine;

pub type Closure = Box<dyn Evaluate>;

/// It can be cloned, so that compiled code can be compacted.
pub trait Evaluate: Fn(&mut Machine<'_>) -> Word + DynClone + Send + Sync {}
impl<F: Fn(&mut Machine<'_>) -> Word + Clone + Send + Sync> Evaluate for F {}
dyn_clone::clone_trait_object!(Evaluate);

/// A compiled expression. The simplest ones need no call.
#[derive(Clone)]
pub enum Operand {
    Const(Word),
    /// A slot, and the column of a member of the node in it, or `OWN`.
    Read(u32, u32),
    Code(Closure),
}

/// What the expressions of all alternatives share.
pub struct Linker<'p> {
    pub program: &'p Program,
    /// The constants of expressions are this evaluator's, which also folds them.
    pub folder: eval::Machine<'p>,
    pub constants: Heap,
    /// A column for each name that is read, with its place in each layout, or 0.
    pub members: Vec<u16>,
    columns: FxHashMap<(Symbol, bool), u32>,
    field_columns: FxHashMap<Symbol, u32>,
    /// The attributes that have a second slot, for the comparisons that they have read.
    pub carriers: FxHashSet<Symbol>,
    caches: usize,
    pub functions: Vec<Option<Function>>,
    /// The functions that are called and not compiled yet, with their numbers of arguments and their tables.
    called: FxHashMap<u32, (usize, Option<Table>)>,
    /// The entries that tables of results take.
    pub memo_entries: usize,
    pending: Vec<u32>,
    /// Some expression asks where a node is, so its text cannot stand in for it.
    pub reads_offsets: bool,
    /// The code is to record and follow drafts, so its tests can be forgiven.
    pub is_editable: bool,
}

/// The slots of one alternative or function.
#[derive(Default)]
pub struct Frame<'p> {
    pub alt: Option<(AltId, &'p Alt)>,
    /// No slot holds those that are constants.
    pub arguments: Arguments,
    /// Where its holes start, and the values that its scopes replace.
    pub holes: u32,
    pub saved: u32,
    /// The slots that hold a text in place of a node.
    pub texts: Vec<u32>,
    /// Those that hold the count of a list in place of its items.
    pub tallies: Vec<u32>,
    /// The slot of each bound variable, innermost last.
    pub locals: Vec<u32>,
    pub size: u32,
    pub is_recursive: bool,
    /// The times before this one have their actions.
    pub done: usize,
    /// The places of the comparisons that a score measures, and whether the statement at hand notes them.
    pub limits: Vec<u32>,
    pub is_traced: bool,
}

pub struct Coder<'a, 'p> {
    pub linker: &'a mut Linker<'p>,
    pub frame: &'a mut Frame<'p>,
}

fn code(closure: impl Fn(&mut Machine<'_>) -> Word + Clone + Send + Sync + 'static) -> Operand {
    Operand::Code(Box::new(closure))
}

/// Makes `$body` once for each kind of each operand, so that a closure does not branch on the kinds.
macro_rules! with {
    (; $body:expr) => { $body };
    ($x:ident $($more:ident)*; $body:expr) => { match $x {
        Operand::Const(word) => {
            let $x = move |_: &mut Machine<'_>| word;
            with!($($more)*; $body)
        }
        Operand::Read(slot, $crate::machine::OWN) => {
            let $x = move |m: &mut Machine<'_>| m.slot(slot);
            with!($($more)*; $body)
        }
        Operand::Read(slot, column) => {
            let $x = move |m: &mut Machine<'_>| m.member(m.slot(slot), column);
            with!($($more)*; $body)
        }
        Operand::Code($x) => with!($($more)*; $body),
    } };
}
use with;

impl Operand {
    #[inline(always)]
    pub fn get(&self, m: &mut Machine<'_>) -> Word {
        match self {
            Operand::Code(code) => code(m),
            Operand::Const(word) => *word,
            Operand::Read(slot, column) => m.read(*slot, *column),
        }
    }

    pub fn closure(self) -> Closure {
        match self {
            Operand::Code(code) => code,
            Operand::Const(word) => Box::new(move |_| word),
            Operand::Read(slot, OWN) => Box::new(move |m| m.slot(slot)),
            Operand::Read(slot, column) => Box::new(move |m| m.member(m.slot(slot), column)),
        }
    }
}

impl<'p> Linker<'p> {
    pub fn new(program: &'p Program) -> Linker<'p> {
        Linker {
            program,
            folder: eval::Machine::new(program),
            constants: Heap::default(),
            members: Vec::new(),
            columns: FxHashMap::default(),
            field_columns: FxHashMap::default(),
            carriers: FxHashSet::default(),
            caches: 0,
            functions: program.functions.iter().map(|_| None).collect(),
            called: FxHashMap::default(),
            memo_entries: 0,
            pending: Vec::new(),
            is_editable: false,
            reads_offsets: program.reads_offsets(),
        }
    }

    pub fn constant(&mut self, value: Value) -> Word {
        self.constants.import(&self.folder.heap, value)
    }

    pub fn column(&mut self, name: Symbol) -> u32 {
        self.column_of(name, false)
    }

    /// With `is_second`, that of a carrier's second slot.
    fn column_of(&mut self, name: Symbol, is_second: bool) -> u32 {
        let place = |alt: &Alt| match alt.offset_of(name) {
            Some(place) if !is_second => place,
            Some(place) if place >= alt.slots => place + alt.lets.len() as u16,
            _ => 0,
        };
        *self.columns.entry((name, is_second)).or_insert_with(|| {
            let column = self.members.len();
            self.members.resize(column + FIRST_ALT, 0);
            self.members[column + ENCODED] = (!is_second).into();
            self.members.extend(self.program.alts.iter().map(place));
            column as u32
        })
    }

    /// The same for a field: by variant, 1 more than its place.
    fn field_column(&mut self, name: Symbol) -> u32 {
        let place = |variant: &Variant| {
            variant.fields.iter().position(|&own| own == name).map_or(0, |place| place as u16 + 1)
        };
        *self.field_columns.entry(name).or_insert_with(|| {
            let column = self.members.len() as u32;
            self.members.extend(self.program.variants.iter().map(place));
            column
        })
    }

    /// The slots that the attributes of an alternative take.
    pub fn width_of_attributes(&self, alt: &Alt) -> u32 {
        let has_carrier = alt.lets.iter().any(|own| self.carriers.contains(&own.name));
        (alt.lets.len() as u32) << u32::from(has_carrier)
    }
}

impl Frame<'_> {
    pub fn new_slot(&mut self) -> u32 {
        self.size += 1;
        self.size - 1
    }
}

impl Coder<'_, '_> {
    pub fn compile(&mut self, expr: &Expr) -> Operand {
        let id = self.frame.alt.map_or(0, |own| own.0.index());
        match *expr {
            Expr::Const(value) => Operand::Const(self.linker.constant(value)),
            Expr::Slot(SELF_SLOT) => code(move |m| Word::new(tag::NODE, FIRST_ALT + id, m.frame)),
            Expr::Slot(slot) => match with_arguments(expr, &self.frame.arguments) {
                Expr::Const(value) => Operand::Const(self.linker.constant(value)),
                _ => Operand::Read(slot.into(), OWN),
            },
            Expr::Let(index) => self.attribute(index),
            Expr::Local(index) => Operand::Read(
                self.frame.locals[self.frame.locals.len() - 1 - usize::from(index)],
                OWN,
            ),
            POSITION => code(|m| {
                Word::int(m.out.offset(Word::span(m.out.position(), m.out.position())) as i64)
            }),
            ROOM => code(|m| Word::int(m.search.room.max(crate::policy::SLACK).into())),
            FLOOR => code(|m| Word::int(if m.search.fills { m.search.room / 2 } else { 0 }.into())),
            ANY => code(|m| Word::int(m.random.below(1 << 30) as i64)),
            BACKWARD => code(|m| Word::bool(m.search.is_backward)),
            RARELY => code(|m| Word::int(m.rare_factor())),
            Expr::Hole(index) => Operand::Read(self.frame.holes + u32::from(index) - 1, OWN),
            Expr::Op(op, ref operands) => {
                specgen_front::ir::deeper(|| self.operator(expr, op, operands))
            }
        }
    }

    fn attribute(&mut self, index: u16) -> Operand {
        let alt = self.frame.alt.expect("a function reads no attribute of its own").1;
        let slot = u32::from(alt.slots) + u32::from(index);
        if !(self.frame.is_traced
            && self.linker.carriers.contains(&alt.lets[usize::from(index)].name))
        {
            return Operand::Read(slot, OWN);
        }
        let second = slot + alt.lets.len() as u32;
        code(move |m| {
            m.trace.inherit(m.slot(second));
            m.slot(slot)
        })
    }

    /// Whether a comparison must note its distance.
    fn is_limit(&self, op: Op) -> bool {
        matches!(op, Op::Compare(_, place) if self.frame.is_traced && self.frame.limits.contains(&place))
    }

    /// The declarations of the alternative that take effect at a stage.
    pub fn declares(&mut self, stage: usize) -> Vec<Declare> {
        let Some((_, alt)) = self.frame.alt else { return Vec::new() };
        let own = alt.declares.iter().filter(|declare| usize::from(declare.stage) == stage);
        own.map(|declare| Declare {
            entry: declare.entry.into(),
            forgets: declare.forgets,
            is_outer: alt.scoped.contains(&declare.entry) && declare.stage < alt.stages,
            pairs: match declare.single() {
                Some(parts) => Pairs::One(parts.map(|part| self.specialised(part))),
                None => Pairs::List(self.specialised(&declare.pairs)),
            },
        })
        .collect()
    }

    fn specialised(&mut self, expr: &Expr) -> Operand {
        let expr = folded(&mut self.linker.folder, &with_arguments(expr, &self.frame.arguments));
        self.compile(&expr)
    }

    /// Compiles with one more variable, in a slot of its own.
    pub fn binding<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (u32, T) {
        let slot = self.frame.new_slot();
        self.frame.locals.push(slot);
        let result = work(self);
        self.frame.locals.pop();
        (slot, result)
    }

    /// What binds variables, or need not evaluate all of its operands.
    fn operator(&mut self, expr: &Expr, op: Op, operands: &[Expr]) -> Operand {
        if let Some(compiled) = self.over_items(op, operands) {
            return compiled;
        }
        match (op, operands) {
            (Op::Env(entry), [view]) => self.environment(entry, view),
            (Op::Call(id), _) => self.call(id, operands),
            (Op::Cached, [a]) => self.cached(a),
            (Op::Matching, [list, key, probe]) => self.matching(list, key, probe),
            (Op::Compare(comparison, place), [a, b]) if self.is_limit(op) => {
                let (a, b) = (self.compile(a), self.compile(b));
                code(move |m| {
                    let (a, b) = (a.get(m), b.get(m));
                    m.traced_comparison((comparison, place), a, b)
                })
            }
            (Op::Member(name), [node])
                if self.linker.carriers.contains(&name)
                    && (self.frame.is_traced || self.frame.alt.is_none()) =>
            {
                let node = self.compile(node);
                let [own, second] = [false, true].map(|which| self.linker.column_of(name, which));
                code(move |m| {
                    let node = node.get(m);
                    m.trace.inherit(m.member(node, second));
                    m.member(node, own)
                })
            }
            (Op::And | Op::Or | Op::Implies | Op::If | Op::Bind, _) => {
                let routine = self.routine(expr);
                code(move |m| routine.run(m))
            }
            (Op::Not, [Expr::Op(op @ (Op::Is(_) | Op::Equal | Op::In), inner)]) => {
                self.test(*op, inner, false)
            }
            (Op::Is(_) | Op::Equal | Op::In, _) => self.test(op, operands, true),
            _ => self.strict(op, operands),
        }
    }

    /// Which of the alternative's own scopes hides the entry that a view shows, if one does.
    fn own_scope(&self, entry: u16, view: &Expr) -> Option<usize> {
        let alt = self.frame.alt.expect("a function reads no environment").1;
        let is_inner = *view == INSIDE || alt.inner.is_some_and(|slot| *view == Expr::Slot(slot));
        alt.scoped.iter().position(|&scoped| scoped == entry).filter(|_| !is_inner)
    }

    /// If it is a namespace as it stands, and not hoisted: its entry, and whether only its innermost scope counts.
    fn current_names(&self, names: &Expr) -> Option<(usize, bool)> {
        match names.split()? {
            (Op::LocalNames, [all]) => Some((self.current_names(all)?.0, true)),
            (Op::Env(entry), [view]) => {
                let kind = self.linker.program.env.get(usize::from(entry))?;
                let is_plain = matches!(kind, EnvEntry::Names { .. });
                (is_plain && self.own_scope(entry, view).is_none()).then_some((entry.into(), false))
            }
            _ => None,
        }
    }

    fn environment(&mut self, entry: u16, view: &Expr) -> Operand {
        if entry & DEBTS != 0 {
            return code(move |m| {
                let owed = m.debts((entry & !DEBTS).into()).next();
                owed.map_or(Word::EMPTY, |key| m.heap.list(&[key]))
            });
        } else if entry & ASSUMED != 0 {
            return code(move |m| m.assumed_values((entry & !ASSUMED).into()));
        }
        let own = self.own_scope(entry, view);
        let (entry, is_outer) = (usize::from(entry), own.is_some());
        let is_ever_scoped =
            || self.linker.program.alts.iter().any(|alt| alt.scoped.contains(&(entry as u16)));
        match (self.linker.program.env[entry], own) {
            (EnvEntry::Names { .. } | EnvEntry::Whole, _) if is_ever_scoped() => {
                code(move |m| m.view(entry, is_outer).word())
            }
            (EnvEntry::Names { .. } | EnvEntry::Whole, _) => {
                Operand::Const(View { entry, depth: 0, is_local: false }.word())
            }
            (_, Some(index)) => Operand::Read(self.frame.saved + index as u32, OWN),
            (_, None) => code(move |m| m.context[entry]),
        }
    }
}

fn is_place(expr: &Expr) -> bool {
    match expr.split() {
        Some((op, operands)) => matches!(op, Op::Member(_)) && operands[0].split().is_none(),
        None => true,
    }
}
