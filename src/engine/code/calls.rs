//! Calls of the spec's functions: written out in place if they are tiny, and otherwise remembered.

use smallvec::SmallVec;
use specgen_front::ir::{Expr, Op, deeper};

use super::{Closure, Coder, Frame, Linker, OWN, Operand, assigned, code, is_place, with};
use crate::machine::Machine;
use crate::machine::memo::{Call, MOST_ARGS};
use crate::machine::value::Word;

/// A function of up to so many operations, and no loop or call, costs less than looking it up.
const TINY: usize = 12;
const MAX_DEPTH: u32 = 100_000;

pub struct Function {
    body: Closure,
    frame: usize,
}

impl Linker<'_> {
    /// Compiles the functions that are called.
    pub fn link(&mut self) {
        while let Some(id) = self.pending.pop() {
            let (source, arity) = (&self.program.functions[id as usize], self.called[&id] as u32);
            let mut frame = Frame {
                locals: (0..arity).collect(),
                size: arity,
                is_recursive: source.recursive,
                ..Frame::default()
            };
            let body = Coder { linker: self, frame: &mut frame }.compile(&source.body).closure();
            self.functions[id as usize] = Some(Function { body, frame: frame.size as usize });
        }
    }
}

impl Coder<'_, '_> {
    fn is_tiny(&self, id: u32) -> bool {
        let source = &self.linker.program.functions[id as usize];
        let is_costly = |part: &Expr| match part.split() {
            Some((op, _)) => op.binds(1) || matches!(op, Op::Call(_) | Op::Fold | Op::Matches(_)),
            None => false,
        };
        source.host.is_none() && source.body.size() <= TINY && !source.body.contains(&is_costly)
    }

    /// The body of a tiny function, with arguments that cost nothing to read again.
    pub(super) fn written_out(&self, id: u32, args: &[Expr]) -> Option<Expr> {
        let body = &self.linker.program.functions[id as usize].body;
        (self.is_tiny(id) && args.iter().all(is_place)).then(|| body.instantiate(args))
    }

    /// Has a function linked, and says whether its results are remembered.
    pub(super) fn remembers(&mut self, id: u32, arity: usize) -> bool {
        let source = &self.linker.program.functions[id as usize];
        if source.host.is_none() && self.linker.called.insert(id, arity).is_none() {
            self.linker.pending.push(id);
        }
        source.host.is_none() && source.memoised && arity <= MOST_ARGS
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
        } else if self.is_tiny(id) {
            return self.in_place(&source.body, args);
        }
        let function = u64::from(id) + 1;
        match args.len() {
            arity if !self.remembers(id, arity) => code(move |m| {
                let args: SmallVec<[Word; 8]> = args.iter().map(|arg| arg.get(m)).collect();
                m.invoke(id as usize, &args)
            }),
            1 => {
                let a = args.remove(0);
                with!(a; code(move |m| {
                    let args = [a(m), Word(0), Word(0), Word(0)];
                    m.recall::<1>(Call { function, args })
                }))
            }
            2 => {
                let (a, b) = (args.remove(0), args.remove(0));
                with!(a b; code(move |m| {
                    let args = [a(m), b(m), Word(0), Word(0)];
                    m.recall::<2>(Call { function, args })
                }))
            }
            _ => code(move |m| {
                let mut call = Call { function, ..Call::default() };
                call.args.iter_mut().zip(&args).for_each(|(word, arg)| *word = arg.get(m));
                m.recall::<MOST_ARGS>(call)
            }),
        }
    }

    fn in_place(&mut self, body: &Expr, args: Vec<Operand>) -> Operand {
        let (before, mut assignments) = (self.frame.locals.len(), Vec::new());
        for arg in args {
            let slot =
                if let Operand::Read(slot, OWN) = arg { slot } else { self.frame.new_slot() };
            assignments.extend((!matches!(arg, Operand::Read(_, OWN))).then_some((slot, arg)));
            self.frame.locals.push(slot);
        }
        let body = self.compile(body);
        self.frame.locals.truncate(before);
        assignments.into_iter().fold(body, |body, (slot, arg)| assigned(slot, arg, body))
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn recall<const N: usize>(&mut self, call: Call) -> Word {
        let place = self.memo.place::<N>(&call);
        self.memo.recall::<N>(place, &call).unwrap_or_else(|| self.work_out(place, call))
    }

    #[inline(never)]
    fn work_out(&mut self, place: usize, call: Call) -> Word {
        let read = std::mem::take(&mut self.memo.read);
        let value = self.invoke(call.function as usize - 1, &call.args);
        self.memo.remember(place, call, value);
        self.memo.read |= read;
        self.memo.misses = self.memo.misses.wrapping_add(1);
        value
    }

    #[inline]
    fn invoke(&mut self, id: usize, args: &[Word]) -> Word {
        let function = self.code.functions[id].as_ref().expect("what is called has been linked");
        if self.fuel == 0 || self.calls >= MAX_DEPTH || self.is_halted {
            return self.halt();
        }
        (self.fuel, self.calls) = (self.fuel - 1, self.calls + 1);
        let base = self.allocate(function.frame.max(args.len()));
        self.slots[base..].iter_mut().zip(args).for_each(|(slot, arg)| *slot = *arg);
        let caller = std::mem::replace(&mut self.frame, base);
        let value =
            if self.calls > 2 { deeper(|| (function.body)(self)) } else { (function.body)(self) };
        (self.frame, self.top, self.calls) = (caller, base, self.calls - 1);
        value
    }
}
