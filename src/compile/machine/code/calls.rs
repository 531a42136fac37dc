//! Calls of the spec's functions: written out in place if they are tiny, and otherwise remembered.

use smallvec::SmallVec;
use specgen_front::ir::{Expr, Limit, Op, deeper};

use super::{Coder, Frame, Linker, Operand, Routine, code, is_place, with};
use crate::machine::Machine;
use crate::machine::memo::{Bucket, Table};
use crate::machine::value::Word;

/// A function of up to so many operations, and no loop or call, costs less than looking it up.
const TINY: usize = 12;
/// The results that are remembered of a function. One that recurs has more.
const RESULTS: usize = 256;
const MAX_DEPTH: u32 = 100_000;

#[derive(Clone)]
pub struct Function {
    body: Routine,
    frame: usize,
}

impl Linker<'_> {
    /// Compiles the functions that are called.
    pub fn link(&mut self) {
        while let Some(id) = self.pending.pop() {
            let (source, arity) = (&self.program.functions[id as usize], self.called[&id].0 as u32);
            let mut frame = Frame {
                locals: (0..arity).collect(),
                size: arity,
                is_recursive: source.recursive,
                ..Frame::default()
            };
            let body = Coder { linker: self, frame: &mut frame }.routine(&source.body);
            self.functions[id as usize] = Some(Function { body, frame: frame.size as usize });
        }
    }
}

/// A function's body with these arguments. One that is more than a read is bound first.
fn bound_call(body: &Expr, args: &[Expr]) -> Expr {
    let bound: Vec<&Expr> = args.iter().filter(|arg| !is_place(arg)).collect();
    let (count, mut inner) = (bound.len() as u16, (0..bound.len() as u16).rev());
    let value = |arg: &Expr| match is_place(arg) {
        true => arg.shifted(count),
        false => Expr::Local(inner.next().unwrap_or(0)),
    };
    let body = body.instantiate(&Vec::from_iter(args.iter().map(value)));
    let bind = |body, (before, arg): (u16, &Expr)| Op::Bind.of([arg.shifted(before), body]);
    (0..count).zip(bound).rfold(body, bind)
}

impl Coder<'_, '_> {
    fn is_tiny(&self, id: u32) -> bool {
        let source = &self.linker.program.functions[id as usize];
        let is_costly = |part: &Expr| match part.split() {
            Some((op, _)) => {
                op.binds(1) || matches!(op, Op::Call(_) | Op::Fold | Op::Scan | Op::Matches(_))
            }
            None => false,
        };
        source.host.is_none() && source.body.size() <= TINY && !source.body.contains(&is_costly)
    }

    /// The body of a tiny function in place of its call.
    pub(super) fn written_out(&self, id: u32, args: &[Expr]) -> Option<Expr> {
        // A place that is passed is read only where the body comes to it, and then may not note its comparisons.
        (self.is_tiny(id) && !self.frame.is_traced)
            .then(|| bound_call(&self.linker.program.functions[id as usize].body, args))
    }

    /// Has a function linked, and gives its table if its results are remembered.
    pub(super) fn table(&mut self, id: u32, arity: usize) -> Option<Table> {
        let Linker { program, called, pending, memo_entries, .. } = &mut *self.linker;
        let source = Some(&program.functions[id as usize]).filter(|own| own.host.is_none())?;
        let rows = if source.recursive { 4 * RESULTS } else { RESULTS };
        let link = || {
            pending.push(id);
            (arity, source.memoised.then(|| Table::new(memo_entries, rows)))
        };
        called.entry(id).or_insert_with(link).1
    }

    pub(super) fn call(&mut self, id: u32, args: &[Expr]) -> Operand {
        if let Some(body) = self.written_out(id, args) {
            return self.compile(&body);
        }
        let source = &self.linker.program.functions[id as usize];
        let mut args: Vec<Operand> = args.iter().map(|arg| self.compile(arg)).collect();
        if let Some(host) = source.host.clone() {
            return code(move |m| {
                let text = args[0].get(m);
                m.bytes(text)
                    .map(|bytes| host(&bytes))
                    .map_or(text.mistyped(), |n| m.heap.int(n.into()))
            });
        }
        let Some(table) = self.table(id, args.len()) else {
            return code(move |m| {
                let args: SmallVec<[Word; 8]> = args.iter().map(|arg| arg.get(m)).collect();
                m.invoke(id as usize, &args)
            });
        };
        fn several<const N: usize>(id: u32, table: Table, args: Vec<Operand>) -> Operand {
            let Ok(args) = <[Operand; N]>::try_from(args) else { unreachable!("it has so many") };
            code(move |m| {
                let args: [Word; N] = std::array::from_fn(|at| args[at].get(m));
                m.recall(id, table, &args)
            })
        }
        match args.len() {
            1 => {
                let a = args.remove(0);
                with!(a; code(move |m| {
                    let args = [a(m)];
                    m.recall(id, table, &args)
                }))
            }
            2 => {
                let (a, b) = (args.remove(0), args.remove(0));
                with!(a b; code(move |m| {
                    let args = [a(m), b(m)];
                    m.recall(id, table, &args)
                }))
            }
            3 => several::<3>(id, table, args),
            4 => several::<4>(id, table, args),
            _ => code(move |m| {
                let args: SmallVec<[Word; 8]> = args.iter().map(|arg| arg.get(m)).collect();
                m.recall(id, table, &args)
            }),
        }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn recall(&mut self, id: u32, table: Table, args: &[Word]) -> Word {
        let place = table.place(args);
        self.memo.recall(place, args).unwrap_or_else(|| self.work_out(id, place, args))
    }

    #[inline(never)]
    fn work_out(&mut self, id: u32, place: Bucket, args: &[Word]) -> Word {
        let read = std::mem::take(&mut self.memo.read);
        let value = self.invoke(id as usize, args);
        self.memo.remember(place, args, value);
        self.memo.read |= read;
        self.memo.misses = self.memo.misses.wrapping_add(1);
        value
    }

    #[inline]
    fn invoke(&mut self, id: usize, args: &[Word]) -> Word {
        let function = self.code.functions[id].as_ref().expect("what is called has been linked");
        if self.fuel == 0 || self.calls >= MAX_DEPTH || self.is_halted {
            return self.halt(Limit::Fuel);
        }
        (self.fuel, self.calls) = (self.fuel - 1, self.calls + 1);
        let base = self.allocate(function.frame.max(args.len()));
        self.slots[base..].iter_mut().zip(args).for_each(|(slot, arg)| *slot = *arg);
        let caller = std::mem::replace(&mut self.frame, base);
        let value = if self.calls > 2 {
            deeper(|| function.body.run(self))
        } else {
            function.body.run(self)
        };
        (self.frame, self.top, self.calls) = (caller, base, self.calls - 1);
        value
    }
}
