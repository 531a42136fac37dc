//! What the declarations in front of a goal had better have in them, as far as its condition shows.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use specgen_front::ir::{Alt, AltId, EnvEntry, Expr, Op, Program, Symbol, TermId, Terminal, Value};

/// A number up to this turns up by chance.
const SMALL: u64 = 16;

/// Its alternatives are all generated.
#[derive(Default)]
pub struct Topics {
    /// The namespaces that the condition reads, and the alternatives that declare in them.
    pub namespaces: Vec<u16>,
    pub declarers: Vec<AltId>,
    /// For each variant which it tests, or which decides whether they declare: those whose attributes make it.
    pub makers: Vec<Vec<AltId>>,
    /// The digits of numbers around its large constants.
    pub words: Vec<String>,
    /// The keywords among its texts, each as often as it stands there, and those that go with them.
    pub keywords: [Vec<TermId>; 2],
}

/// All that some expressions depend on, as far as that is followed.
struct Slice<'p> {
    program: &'p Program,
    seen: FxHashSet<Op>,
    texts: Vec<u32>,
}

impl Topics {
    pub fn of(program: &Program, alt: AltId, condition: &Expr) -> Topics {
        let mut slice = Slice::new(program);
        slice.add(program.alt(alt), condition);
        let generated = || program.reachable_alts().filter(|own| program.is_generated(own.1.body));
        let read = slice.seen.clone();
        let keywords = [slice.keywords(), company(program, condition)];
        let mut topics = Topics { keywords, ..Topics::default() };
        condition.visit(&mut |part| {
            if let &Expr::Const(Value::Int(number)) = part
                && number.unsigned_abs() > SMALL
            {
                let number = u128::from(number.unsigned_abs());
                topics.words.extend(
                    [number - 1, number, number + 1, 3 * number].map(|own| own.to_string()),
                );
            }
        });
        for (id, alt) in generated() {
            for declare in alt.declares.iter().filter(|own| read.contains(&Op::Env(own.entry))) {
                topics.declarers.push(id);
                topics.namespaces.push(declare.entry);
                if let Some((Op::If, [filter, ..])) = declare.pairs.split() {
                    slice.add(alt, filter);
                }
            }
        }
        let mut makers = BTreeMap::<_, Vec<AltId>>::new();
        for (id, alt) in generated() {
            let mut note = |part: &Expr| match *part {
                Expr::Op(Op::Make(variant), _) | Expr::Const(Value::Data(variant, _))
                    if slice.seen.contains(&Op::Is(variant)) =>
                {
                    makers.entry(variant).or_default().push(id)
                }
                _ => {}
            };
            alt.lets.iter().for_each(|own| own.expr.visit(&mut note));
        }
        topics.makers.extend(makers.into_values());
        topics
    }
}

/// The other keywords of the `prefer`s that test keywords by the same function as a condition.
fn company(program: &Program, condition: &Expr) -> Vec<TermId> {
    let mut found = Vec::new();
    condition.visit(&mut |part| {
        let Some((call @ Op::Call(id), _)) = part.split() else { return };
        let mut own = Slice::new(program);
        own.follow(&program.functions[id as usize].body);
        let own = own.keywords();
        let is_alike =
            |prefer: &&Expr| prefer.contains(&|part| part.split().is_some_and(|it| it.0 == call));
        let prefers = program.alts.iter().flat_map(|alt| &alt.prefers).filter(|_| !own.is_empty());
        let mut others = Slice::new(program);
        prefers.filter(is_alike).for_each(|prefer| others.follow(prefer));
        found.extend(others.keywords().into_iter().filter(|other| !own.contains(other)));
    });
    found
}

impl<'p> Slice<'p> {
    fn new(program: &'p Program) -> Slice<'p> {
        Slice { program, seen: FxHashSet::default(), texts: Vec::new() }
    }

    fn keywords(&self) -> Vec<TermId> {
        let terminal = |&text: &u32| {
            let is_it =
                |own: &Terminal| own.pattern.literal() == Some(self.program.heap.bytes(text));
            self.program.terminals.iter().position(is_it).map(|at| TermId(at as u32))
        };
        self.texts.iter().filter_map(terminal).collect()
    }

    fn add(&mut self, alt: &Alt, expr: &Expr) {
        self.follow(&self.program.inline(alt, expr, &|_| false))
    }

    fn follow(&mut self, expr: &Expr) {
        let program = self.program;
        expr.visit(&mut |part| match *part {
            Expr::Const(value) => {
                let items =
                    if let Value::List(list) = value { program.heap.items(list) } else { &[value] };
                let text =
                    |own: &Value| if let Value::Text(text) = *own { Some(text) } else { None };
                self.texts.extend(items.iter().filter_map(text))
            }
            Expr::Op(op, _) if self.seen.insert(op) => match op {
                Op::Call(id) => self.follow(&program.functions[id as usize].body),
                Op::Field(name) => self.follow_field(name),
                Op::Env(entry) if program.env[usize::from(entry)] == EnvEntry::Whole => {
                    _ = self.seen.insert(Op::Env(entry - 1))
                }
                _ => {}
            },
            _ => {}
        });
    }

    /// A field that just one function fills stands for what that computes.
    fn follow_field(&mut self, name: Symbol) {
        let (program, mut values) = (self.program, Vec::new());
        for function in &program.functions {
            function.body.visit(&mut |part| {
                if let Some((Op::Make(variant), fields)) = part.split() {
                    let names = program.variants[variant as usize].fields.iter();
                    values.extend(names.zip(fields).filter(|own| *own.0 == name).map(|own| own.1));
                }
            });
        }
        if let [only] = values[..] {
            self.follow(only);
        }
    }
}
