//! Regexes that are derived from a spec after it is checked, for conditions that its author did not write.

use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{Dfa, Pattern, Program, TermId, Terminal};

/// A table that only grows. Its `n`th block has `2^n` entries, so an entry never moves.
#[derive(Default)]
pub struct Derived {
    blocks: [OnceLock<Box<[OnceLock<Terminal>]>>; 32],
    by_regex: Mutex<FxHashMap<String, usize>>,
}

impl Derived {
    fn entry(&self, index: usize) -> &OnceLock<Terminal> {
        let block = (index + 1).ilog2() as usize;
        let empty = || (0..1usize << block).map(|_| OnceLock::new()).collect();
        &self.blocks[block].get_or_init(empty)[index + 1 - (1 << block)]
    }

    #[cold]
    pub(super) fn get(&self, index: usize) -> &Terminal {
        self.entry(index).get().expect("an id is given out only once its entry is filled")
    }
}

impl Program {
    /// A terminal for `matches`. None if its automaton would be large.
    pub fn derived_terminal(&self, pattern: Pattern) -> Option<TermId> {
        let name = pattern.to_hir().to_string();
        let mut known = self.derived.by_regex.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&name) {
            let (dfa, index) = (Dfa::if_modest(&pattern)?.into(), known.len());
            known.insert(name.clone(), index);
            let terminal = Terminal { name: name.clone(), pattern, token: None, dfa };
            self.derived.entry(index).get_or_init(|| terminal);
        }
        Some(TermId::new(self.terminals.len() + known[&name]))
    }
}
