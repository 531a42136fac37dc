//! The state that compiled code runs on: frames in one stack of slots, the output, the namespaces,
//! and a trail that undoes them. There is no tree.
//!
//! A frame's first slot has the node's span. The second has a repetition's items or their count, or
//! an encoding's content. If the spec collects descendants, the slot before it says which those are.

pub mod code;
pub mod heap;
pub mod lessons;
pub mod memo;
pub mod names;
pub mod output;
pub mod run;
pub mod sampler;
mod scopes;
pub mod steps;
pub mod table;
pub mod trace;
pub mod value;

use specgen_front::eval;
use specgen_front::ir::{EnvEntry, Limit, Program, RuleId};
use specgen_front::random::Random;

use heap::Heap;
use memo::Memo;
use names::Namespace;
use output::{Output, Pen};
use run::Search;
use scopes::Hoisting;
use steps::Code;
use trace::Trace;
use value::{Bytes, Word, tag};

/// The layouts of nodes that are no rule's. That of an alternative is `FIRST_ALT` plus its id.
pub const LEAF: usize = 0;
pub const ENCODED: usize = 1;
pub const FIRST_ALT: usize = 2;

/// In place of a column: the slot itself.
pub const OWN: u32 = u32::MAX;

/// Values are kept from one input to the next, with the results of functions, up to this many bytes.
const KEPT_VALUES: usize = 1 << 19;

/// Scratch state: each thread has its own.
pub struct Machine<'e> {
    pub program: &'e Program,
    pub code: &'e Code,
    pub random: Random,
    pub heap: Heap,
    pub slots: Vec<Word>,
    pub frame: usize,
    pub top: usize,
    pub out: Output,
    pub trail: Vec<Undo>,
    /// These three are by entry of the environment. `context` is for `inside` and `enclosing`.
    pub names: Vec<Namespace>,
    pub hoisting: Vec<Hoisting>,
    pub context: Vec<Word>,
    /// The nodes of rules that some `..` collects, in input order.
    pub collected: Vec<(RuleId, Word)>,
    pub memo: Memo,
    /// The calls left to this statement, and how deep they nest.
    pub fuel: u64,
    pub most_fuel: u64,
    pub calls: u32,
    /// The steps of quantifiers and comprehensions left to this input.
    pub steps: i64,
    /// A limit has been hit, so values mean nothing, and the input is given up.
    pub is_halted: bool,
    halted_by: Option<Limit>,
    /// Something was done that only parsing the input can vouch for.
    pub is_unsure: bool,
    /// By element: how often it was chosen, and how often that was undone.
    pub choices: Vec<[u64; 2]>,
    /// For the operators that are too rare to have code of their own.
    pub reference: eval::Machine<'e>,
    pub search: Search<'e>,
    pub trace: Trace,
}

pub enum Undo {
    Slot(u32, Word),
    Chosen(u32),
    /// In the pilot: an option has been made, by its site, its index and the outline of the call.
    Made(u32, u16, u64),
    Collected,
    /// A stop of the route.
    Passed,
    Nothing,
    /// In editable code: a node, and a change to a draft.
    Recorded,
    Changed,
    Uncounted(u32),
    /// These name an entry of the environment, and mostly a length to go back to.
    Declared(u16, u32),
    Assumed(u16, u32),
    Promised(u16, Word),
    Paid(u16, u32, Word),
}

/// A moment to return to.
#[derive(Default, Clone, Copy)]
pub struct Mark {
    pub bytes: usize,
    pub tokens: usize,
    pub top: usize,
    trail: usize,
    pen: Pen,
}

impl<'e> Machine<'e> {
    pub fn new(program: &'e Program, code: &'e Code, search: Search<'e>) -> Machine<'e> {
        let outermost = |entry: &EnvEntry| match entry {
            EnvEntry::Inside(..) => Word::FALSE,
            _ => Word::NONE,
        };
        Machine {
            program,
            code,
            random: Random::default(),
            heap: code.constants.clone(),
            slots: vec![Word::NONE; 256],
            frame: 0,
            top: 0,
            out: Output::new(program),
            trail: Vec::new(),
            names: program.env.iter().map(|_| Namespace::default()).collect(),
            hoisting: program.env.iter().map(|_| Hoisting::default()).collect(),
            context: program.env.iter().map(outermost).collect(),
            collected: Vec::new(),
            memo: Memo::new(code.memo_entries),
            fuel: 0,
            most_fuel: program.limits.fuel,
            calls: 0,
            steps: 0,
            is_halted: false,
            halted_by: None,
            is_unsure: false,
            choices: vec![[0; 2]; program.elements.len()],
            reference: eval::Machine::new(program),
            search,
            trace: Trace::default(),
        }
    }

    /// Gets ready for another attempt. What the last one left is counted as kept.
    #[inline]
    pub fn reset(&mut self) {
        self.trail.clear();
        self.collected.clear();
        self.out.clear();
        for entry in 0..self.names.len() {
            self.truncate_names(entry, 0);
            self.names[entry].is_reordered = false;
            self.hoisting[entry].assumptions.clear();
            self.hoisting[entry].debts.clear();
        }
        if self.heap.footprint() > self.code.constants_footprint + KEPT_VALUES
            || self.is_halted
            || self.memo.is_old()
        {
            self.heap.reset(&self.code.constants);
            self.memo.clear();
            self.out.picked.fill(None);
        }
        (self.top, self.is_halted, self.halted_by, self.is_unsure) = (0, false, None, false);
        self.steps = self.code.most_steps;
    }

    /// The output that the spec expects of the input with this root, if it states one.
    #[inline]
    pub fn expected(&self, root: Word) -> Option<Vec<u8>> {
        let slot =
            self.program.alt(self.program.root_alt()).slots + self.program.settings.expected?;
        Some(self.bytes(self.slots[root.high() + usize::from(slot)])?.to_vec())
    }

    /// The one that has halted it.
    pub fn limit(&self) -> Option<Limit> {
        self.halted_by
    }

    /// Goes on after the work for one part has run out, and says whether it had. That part means nothing.
    pub fn resume(&mut self) -> bool {
        let is_resumed = self.halted_by == Some(Limit::Search) && self.steps >= 0;
        if is_resumed {
            (self.is_halted, self.halted_by) = (false, None);
            self.memo.forget();
        }
        is_resumed
    }

    /// Gives up the input, because of a limit.
    #[cold]
    pub fn halt(&mut self, limit: Limit) -> Word {
        self.halted_by.get_or_insert(limit);
        self.is_halted = true;
        Word::ERROR
    }

    #[inline(always)]
    pub fn slot(&self, slot: u32) -> Word {
        self.slots[self.frame + slot as usize]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: u32, word: Word) {
        self.slots[self.frame + slot as usize] = word;
    }

    /// Sets a slot of any frame, until that is undone.
    #[inline(always)]
    pub fn assign(&mut self, address: usize, word: Word) {
        let old = std::mem::replace(&mut self.slots[address], word);
        self.trail.push(Undo::Slot(address as u32, old));
    }

    /// Gives the address of so many new slots, which hold anything.
    #[inline(always)]
    pub fn allocate(&mut self, size: usize) -> usize {
        let base = self.top;
        self.top += size;
        if self.top > self.slots.len() {
            self.grow();
        }
        base
    }

    #[cold]
    fn grow(&mut self) {
        if self.top > eval::MAX_BYTES / 16 {
            self.halt(Limit::Memory);
        }
        self.slots.resize(self.top + (self.top / 8).max(1024), Word::NONE);
    }

    /// Gives the address of a frame for a node that starts at `start`, with all that has been
    /// collected from `first` on inside it.
    #[inline(always)]
    pub fn new_frame(&mut self, size: usize, start: usize, first: usize) -> usize {
        let extra = usize::from(self.code.collects);
        let frame = self.allocate(size + extra) + extra;
        if self.code.collects {
            self.slots[frame - 1] = Word::new(tag::INT, first, self.collected.len());
        }
        self.slots[frame] = Word::span(start, self.out.position());
        frame
    }

    /// A node without members, from `start` to here.
    #[inline(always)]
    pub fn leaf(&mut self, start: usize, first: usize, inside: Word) -> Word {
        let frame = self.new_frame(2, start, first);
        self.slots[frame + 1] = inside;
        Word::new(tag::NODE, LEAF, frame)
    }

    /// Gives a node its span, and all that has been collected from `first` on.
    #[inline(always)]
    pub fn place(&mut self, frame: usize, span: std::ops::Range<u32>, first: u32) {
        self.slots[frame] = Word::span(span.start as usize, span.end as usize);
        if self.code.collects {
            self.slots[frame - 1] = Word::new(tag::INT, first as usize, self.collected.len());
        }
    }

    /// Makes a node end here.
    #[inline(always)]
    pub fn extend_to_here(&mut self, frame: usize) {
        self.slots[frame] = Word::span(self.slots[frame].range().start, self.out.position());
        if self.code.collects {
            let first = self.slots[frame - 1].low();
            self.slots[frame - 1] = Word::new(tag::INT, first, self.collected.len());
        }
    }

    /// `column` is where the member's places start in the code's table.
    #[inline(always)]
    pub fn member(&self, node: Word, column: u32) -> Word {
        if node.tag() != tag::NODE {
            return if node == Word::ERROR { Word::ERROR } else { Word::NONE };
        }
        match self.code.members[column as usize + node.low()] {
            0 => Word::NONE,
            place => self.slots[node.high() + usize::from(place)],
        }
    }

    #[inline(always)]
    pub fn read(&self, slot: u32, column: u32) -> Word {
        if column == OWN { self.slot(slot) } else { self.member(self.slot(slot), column) }
    }

    /// Of a text or a node.
    #[inline(always)]
    pub fn bytes(&self, word: Word) -> Option<Bytes<'_>> {
        match word.tag() {
            tag::NODE => Some(Bytes::Stored(self.out.text(self.slots[word.high()]))),
            tag::SHORT | tag::TEXT => Some(self.heap.bytes(word)),
            _ => None,
        }
    }

    /// A node as its text; anything else as it is.
    #[inline(always)]
    pub fn text(&mut self, word: Word) -> Word {
        if word.tag() == tag::NODE {
            let span = self.slots[word.high()];
            self.out.short(span).unwrap_or_else(|| self.heap.text(self.out.text(span)))
        } else {
            word
        }
    }

    /// The same without what is skipped between tokens.
    #[inline(always)]
    pub fn content(&mut self, word: Word) -> Word {
        if self.has_gaps(word) { self.joined_tokens(word) } else { self.text(word) }
    }

    /// Whether it is a node of several tokens.
    #[inline(always)]
    pub fn has_gaps(&self, word: Word) -> bool {
        self.out.has_tokens && word.tag() == tag::NODE && self.slots[word.high()].range().len() > 1
    }

    fn joined_tokens(&mut self, node: Word) -> Word {
        let bytes =
            smallvec::SmallVec::<[u8; 64]>::from_iter(self.out.content(self.slots[node.high()]));
        self.heap.text(&bytes)
    }

    #[inline(always)]
    pub fn choose(&mut self, element: u32) {
        self.choices[element as usize][0] += 1;
        self.trail.push(Undo::Chosen(element));
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        let (bytes, tokens) = (self.out.bytes.len(), self.out.tokens.len());
        Mark { bytes, tokens, top: self.top, trail: self.trail.len(), pen: self.out.pen }
    }

    #[inline]
    pub fn rewind(&mut self, mark: Mark) {
        self.out.bytes.truncate(mark.bytes);
        self.out.tokens.truncate(mark.tokens);
        (self.out.pen, self.top) = (mark.pen, mark.top);
        self.undo_to(mark.trail);
    }

    #[inline(always)]
    pub fn undo_to(&mut self, trail: usize) {
        while self.trail.len() > trail
            && let Some(undo) = self.trail.pop()
        {
            match undo {
                Undo::Slot(address, old) => self.slots[address as usize] = old,
                Undo::Chosen(element) => self.choices[element as usize][1] += 1,
                Undo::Uncounted(bytes) => self.out.uncounted = bytes as usize,
                Undo::Passed => self.search.go_back_on_route(),
                Undo::Nothing | Undo::Made(..) => {}
                Undo::Recorded => self.search.editor.recording.drop_record(),
                Undo::Changed => self.search.editor.recording.drop_change(),
                Undo::Collected => _ = self.collected.pop(),
                Undo::Declared(entry, len) => self.truncate_names(entry.into(), len as usize),
                Undo::Assumed(entry, len) => {
                    self.hoisting[usize::from(entry)].assumptions.truncate(len as usize)
                }
                Undo::Promised(entry, key) => {
                    let debts = &mut self.hoisting[usize::from(entry)].debts;
                    let at = debts.iter().rposition(|debt| debt.0 == key);
                    at.into_iter().for_each(|at| _ = debts.remove(at));
                }
                Undo::Paid(entry, depth, key) => {
                    self.hoisting[usize::from(entry)].debts.push((key, depth as usize))
                }
            }
        }
    }
}
