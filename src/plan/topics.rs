//! What the declarations in front of a goal had better have in them, as far as its condition shows.

use rustc_hash::FxHashSet;

use crate::ir::{Alt, AltId, EnvEntry, Expr, Op, Program, Symbol, Value};

/// A number up to this turns up by chance.
const SMALL: u64 = 16;

/// Its alternatives are all generated.
#[derive(Default)]
pub struct Topics {
    /// The namespaces that the condition reads, and the alternatives that declare in them.
    pub namespaces: Vec<u16>,
    pub declarers: Vec<AltId>,
    /// Those whose attributes make a variant which it tests, or which decides whether they declare.
    pub makers: Vec<AltId>,
    /// The digits of numbers around its large constants.
    pub words: Vec<String>,
}

/// All that some expressions depend on, as far as that is followed.
struct Slice<'p> {
    program: &'p Program,
    seen: FxHashSet<Op>,
}

impl Topics {
    pub fn of(program: &Program, alt: AltId, condition: &Expr) -> Topics {
        let mut slice = Slice { program, seen: FxHashSet::default() };
        slice.add(program.alt(alt), condition);
        let generated = || program.reachable_alts().filter(|own| program.is_generated(own.1.body));
        let read = slice.seen.clone();
        let mut topics = Topics::default();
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
        let is_tested = |part: &Expr| match *part {
            Expr::Op(Op::Make(variant), _) | Expr::Const(Value::Data(variant, _)) => {
                slice.seen.contains(&Op::Is(variant))
            }
            _ => false,
        };
        let makes = |alt: &Alt| alt.lets.iter().any(|own| own.expr.contains(&is_tested));
        topics.makers.extend(generated().filter(|own| makes(own.1)).map(|own| own.0));
        topics
    }
}

impl Slice<'_> {
    fn add(&mut self, alt: &Alt, expr: &Expr) {
        self.follow(&self.program.inline(alt, expr, &|_| false))
    }

    fn follow(&mut self, expr: &Expr) {
        let program = self.program;
        expr.visit(&mut |part| match *part {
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
