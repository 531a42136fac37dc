//! What makes nested quantifiers cheap for the reader: a part that no variable affects is evaluated
//! once for its statement, and the items with a given key are found through an index.

use rustc_hash::FxHashMap;
use specgen_front::ir::Expr;

use super::{Coder, Operand, code};
use crate::machine::Machine;
use crate::machine::value::{Word, tag};

impl Coder<'_, '_> {
    fn new_cache(&mut self) -> usize {
        self.linker.caches += 1;
        self.linker.caches - 1
    }

    pub(super) fn cached(&mut self, part: &Expr) -> Operand {
        let (part, id) = (self.compile(part), self.new_cache());
        code(move |m| match m.trace.cached.get(id) {
            _ if !m.trace.is_on => part.get(m),
            Some(&(statement, value)) if statement == m.trace.statement => value,
            _ => {
                let value = part.get(m);
                m.trace.cached.resize(m.trace.cached.len().max(id + 1), (0, Word::NONE));
                m.trace.cached[id] = (m.trace.statement, value);
                value
            }
        })
    }

    /// The items of a list whose key is the probe, or else all of them.
    pub(super) fn matching(&mut self, list: &Expr, key: &Expr, probe: &Expr) -> Operand {
        let (list, probe, id) = (self.compile(list), self.compile(probe), self.new_cache());
        let ((slot, key), is_traced) =
            (self.binding(|coder| coder.compile(key)), self.frame.is_traced);
        let index = move |m: &mut Machine<'_>, list: Word| {
            let mut index = FxHashMap::default();
            for at in list.high()..list.high() + list.low() {
                let item = m.heap.items[at];
                m.set(slot, item);
                let key = Some(key.get(m)).filter(|key| !key.is_undefined())?;
                let items = index.entry(m.frozen(key)).or_insert(Word::EMPTY);
                *items = m.heap.appended(*items, item);
            }
            Some(index)
        };
        code(move |m| {
            let list = list.get(m);
            if !m.trace.is_on || list.tag() != tag::LIST {
                return list;
            }
            // Numbers that differ from the probe have their distances too.
            let probe = probe.get(m);
            if probe.is_undefined() || is_traced && !probe.is_text() {
                return list;
            } else if m.trace.indices.get(&id).is_none_or(|own| own.0 != m.trace.statement) {
                let index = index(m, list);
                m.trace.indices.insert(id, (m.trace.statement, index));
            }
            let probe = m.frozen(probe);
            let found =
                |index: &FxHashMap<Word, Word>| index.get(&probe).copied().unwrap_or(Word::EMPTY);
            m.trace.indices[&id].1.as_ref().map_or(list, found)
        })
    }
}
