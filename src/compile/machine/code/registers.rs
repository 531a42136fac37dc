//! Registers: the keys of a list's items so far, to which each item adds its own.

use specgen_plan::alternative::Note;

use super::{Coder, Operand, code};
use crate::machine::value::{Word, tag};

impl Coder<'_, '_> {
    /// It gives false if the key is refused. One that is excused makes the whole register so, as
    /// it does a comprehension.
    pub(super) fn note(&mut self, note: &Note) -> Operand {
        let [register, filter, key] =
            [&note.register, &note.filter, &note.key].map(|part| self.compile(part));
        let (most, is_distinct) =
            (note.most.as_ref().map(|own| self.compile(own)), note.is_distinct);
        code(move |m| {
            let address = register.get(m).high() + 1;
            let key = match filter.get(m) {
                Word::FALSE => return Word::TRUE,
                Word::TRUE => key.get(m),
                undefined => undefined,
            };
            let (key, keys) = (m.frozen(key), m.slots[address]);
            if key.is_undefined() || keys == Word::NONE {
                m.assign(address, Word::NONE);
                return Word::bool(key != Word::ERROR);
            }
            let most = most.as_ref().map(|most| most.get(m)).filter(|most| most.tag() == tag::INT);
            if most.is_some_and(|most| keys.low() as i64 >= most.number())
                || is_distinct && m.heap.contains(keys, key)
            {
                return Word::FALSE;
            }
            let keys = m.heap.appended(keys, key);
            m.assign(address, keys);
            Word::TRUE
        })
    }
}
