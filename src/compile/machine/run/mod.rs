//! Running the steps: from left to right into the output. Only a child that is refused is made again.

mod backtrack;
mod budget;
mod edit;
mod field;
mod list;
mod menu;
mod narrow;
mod node;
mod numeral;
mod outline;
mod pick;
mod replay;
mod reuse;
mod rewrite;
mod route;
mod site;
mod splice;
mod stencil;
mod twin;
mod wayward;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use specgen_front::ir::Token;

use super::Machine;
use super::code::declare::Declare;
use super::lessons::{Lessons, Verdict};
use super::memo::Stamp;
use super::output::Lexeme;
use super::sampler::Sampler;
use super::steps::{Code, Seq, Step};
use super::value::{Word, mix};
use crate::policy::{ANY_WHOLE, DARING, RESTART, REUSED, SHRINKING, WORK, WORK_PER_BYTE};
pub use budget::SizeBudget;
use menu::Menus;
use node::Ask;
pub use route::Journey;
pub use twin::Luck;

/// Whether the same step is worth another try in the same place.
#[derive(Debug, PartialEq, Clone, Copy)]
#[repr(u64)]
pub enum Fail {
    Again,
    Never,
}

/// The node that a step has made, or `NOTHING` if it has none of its own.
pub type Made = Result<Word, Fail>;
pub const NOTHING: Word = Word(0);

/// The state of the search for one input.
pub struct Search<'e> {
    pub lessons: Arc<Lessons>,
    /// While this is the pilot: what it has seen since the first round.
    pub notes: Option<Box<Lessons>>,
    menus: Menus,
    /// The nodes and fields that have been begun. Patience is measured in these.
    pub work: u32,
    most_work: u32,
    depth: u32,
    /// The work that a failure of the next step would waste, since its parent would be made again.
    patience: u16,
    /// The budget of the innermost node that has a frame.
    pub room: u32,
    pub fills: bool,
    /// The budget of the whole input.
    bytes: u32,
    /// The most bytes that a count or a length may ask for.
    largest_part: u32,
    /// The size has been asked for, and is no guess.
    has_size: bool,
    is_daring: bool,
    /// What is asked of the open nodes that have been forced past their budgets.
    forced: Vec<u64>,
    /// Items refer only to those before them.
    pub is_backward: bool,
    /// The chance that a field has an earlier text.
    reused: u64,
    /// The options that the pilot has found barren are left out.
    prunes: bool,
    swarm: Option<u64>,
    /// The next item is made to let its list end.
    is_closing: bool,
    /// An item has paid something that its list owes.
    has_paid: bool,
    /// The distances to what a list owes, while an item is on its way there.
    seeking: Option<&'e [u32]>,
    pub journey: Journey<'e>,
    pub editor: Box<edit::Editor<'e>>,
    /// The next step is to have the goal in it.
    is_routed: bool,
    /// This is not the pilot, nothing is sought, and the weights hold.
    is_usual: bool,
    /// The parent to which the next name shows its candidates.
    offer: Option<Ask<'e>>,
    name_layout: usize,
    /// The next child is only rehearsed.
    is_rehearsing: bool,
    /// What operands have refused of the values of names.
    refusals: FxHashMap<u64, Stamp>,
    verdict: Verdict,
    /// The shapes of the operands in the nodes that are open, for the pilot.
    outlooks: Vec<[u64; 2]>,
    numerals: Vec<numeral::Tables>,
    compressors: rewrite::Compressors,
    text: Vec<u8>,
    /// By language: the spans of the fields that may be reused.
    pools: Vec<Vec<std::ops::Range<usize>>>,
    /// Declarations that have been evaluated and not yet made, each with its key and its value.
    declared: Vec<(&'e Declare, [Word; 2])>,
    /// By constraint: how often it has refused something.
    pub blame: Vec<u64>,
}

impl Search<'_> {
    /// For a machine that only evaluates.
    pub fn unlimited(self) -> Self {
        Search { most_work: u32::MAX, ..self }
    }

    pub fn new(code: &Code, lessons: Arc<Lessons>, constraints: usize) -> Self {
        Search {
            lessons,
            notes: None,
            menus: Menus::new(code.menus),
            work: 0,
            most_work: 0,
            depth: 0,
            patience: 0,
            room: 0,
            fills: false,
            bytes: 0,
            largest_part: 0,
            has_size: false,
            is_daring: false,
            forced: Vec::new(),
            is_backward: false,
            reused: 0,
            prunes: false,
            swarm: None,
            is_closing: false,
            has_paid: false,
            seeking: None,
            journey: Journey::default(),
            editor: Box::default(),
            is_routed: false,
            is_usual: false,
            offer: None,
            name_layout: 0,
            is_rehearsing: false,
            refusals: FxHashMap::default(),
            verdict: Verdict::NotAsked,
            outlooks: Vec::new(),
            numerals: (0..code.numerals).map(|_| Default::default()).collect(),
            compressors: Default::default(),
            text: Vec::new(),
            pools: vec![Vec::new(); code.pools],
            declared: Vec::new(),
            blame: vec![0; constraints],
        }
    }

    #[cold]
    pub fn go_back_on_route(&mut self) {
        (self.journey.left, self.is_routed) = (self.journey.left + 1, true);
    }

    /// Goes by other lessons from now on.
    pub fn adopt(&mut self, lessons: Arc<Lessons>) {
        self.lessons = lessons;
        self.menus = Menus::new(self.menus.places());
    }
}

impl<'e> Machine<'e> {
    /// Gets ready for an attempt, and gives its budget.
    #[inline(always)]
    fn begin_input(&mut self, size: u32, has_size: bool, attempt: u64) -> SizeBudget {
        self.reset();
        self.search.editor.recording.clear();
        let (program, search) = (self.program, &mut self.search);
        let mut bytes = self.random.share(size.into(), 50, 150);
        // What is smaller is more easily right.
        if attempt >= SHRINKING[usize::from(has_size)] {
            bytes >>= self.random.below(u64::from(bytes.max(32).ilog2()) - 3);
        }
        let root = program.rule(program.root).drawn;
        let fill = has_size || root.branches && root.max > 4096 && !self.random.percent(ANY_WHOLE);
        let (manner, is_routed) = (search.journey.manner, search.journey.left > 0);
        let least = bytes.max(root.min.min(1 << 30)) + u64::from(manner.size);
        let usual = search
            .lessons
            .usual_work(least)
            .filter(|_| !is_routed && search.editor.is_strict())
            .map_or(u64::MAX, |usual| (usual + 20) * (RESTART << attempt.min(20)));
        let usual = manner.most_work.map_or(usual, |most| most + least);
        let work = usual.min(program.limits.budget(WORK + WORK_PER_BYTE * least));
        (search.work, search.most_work, search.has_size) = (0, work.min(1 << 31) as u32, has_size);
        search.bytes = bytes as u32;
        search.largest_part =
            (4000 + 20 * (bytes + u64::from(manner.size)) + u64::from(manner.largest_part))
                .min(program.limits.size()) as u32;
        let is_learning = search.notes.is_some();
        search.is_daring = (is_learning || search.lessons.leaves_out())
            && self.random.below(if is_learning { 4 } else { DARING }) == 0;
        // The pilot must also try the barren options with what it has learnt of their parts.
        let explores = if is_learning { self.random.below(3) == 0 } else { search.is_daring };
        search.prunes = attempt < 2 && !explores;
        search.journey.sticky_seed = if is_routed { self.random.next() } else { 0 };
        search.swarm = (program.settings.swarm > 0).then(|| self.random.next());
        (search.is_closing, search.is_routed) = (false, is_routed);
        // Most specs need neither, so these take nothing from the stream.
        let bits = mix(self.random.peek(), 0) as usize >> 8;
        search.is_backward = bits.is_multiple_of(3) || attempt % 2 == 1;
        search.reused = REUSED[bits / 2 % REUSED.len()];
        search.refusals.clear();
        search.pools.iter_mut().for_each(Vec::clear);
        self.seek(None);
        self.search.patience = 0;
        SizeBudget { bytes: bytes as u32, fill }
    }

    /// One attempt at an input of about `size` bytes, which is left in the output. Gives its root.
    pub fn input(&mut self, size: u32, has_size: bool, attempt: u64) -> Option<Word> {
        let (program, budget) = (self.program, self.begin_input(size, has_size, attempt));
        let (start, is_routed) = (self.mark(), self.search.is_routed);
        let root = if is_routed { self.arrive(0) } else { Ok(&self.code.nodes[0]) };
        let made = root.ok().and_then(|root| match std::ptr::eq(root, &self.code.nodes[0]) {
            true => self.node(root, [0; 2], budget).ok(),
            false => self.twin(budget, |m, budget| m.node(root, [0; 2], budget)).ok(),
        });
        let is_whole =
            program.lexer.as_ref().is_none_or(|lexer| made.is_some() && self.out.finish(lexer));
        let is_within = !self.is_halted && self.out.bytes.len() as u64 <= program.limits.size();
        let made = made.filter(|_| is_whole && is_within && self.search.journey.left == 0);
        if made.is_none() {
            self.rewind(start);
        }
        made
    }

    fn seek(&mut self, distances: Option<&'e [u32]>) {
        self.search.seeking = distances;
        self.search.is_usual =
            distances.is_none() && self.search.notes.is_none() && !self.is_wayward();
    }

    /// Counts one unit of work. False once the attempt has had all that it may.
    #[inline(always)]
    fn work(&mut self) -> bool {
        self.search.work += 1;
        self.search.work <= self.search.most_work
    }

    /// The same for so many.
    pub fn charge(&mut self, units: usize) -> bool {
        self.search.work = self.search.work.saturating_add(units.min(1 << 30) as u32).min(3 << 30);
        self.search.work <= self.search.most_work
    }

    #[inline(always)]
    fn is_spent(&self) -> bool {
        self.search.work >= self.search.most_work || self.is_halted
    }

    #[inline(always)]
    pub fn emit(&mut self, step: &'e Step, budget: SizeBudget) -> Made {
        match step {
            _ if self.search.is_routed => return self.emit_routed(step, budget),
            Step::Text(text) => text.write(&mut self.out.bytes),
            Step::Pattern(sampler, least) => {
                sampler.write(&mut self.random, &mut self.out.bytes, budget.spare(*least))
            }
            Step::Token(lexeme, text) => self.token(*lexeme, text)?,
            Step::Stencil(both) => return self.stencil(both, budget),
            Step::Seq(seq) => return self.sequence(seq, budget),
            Step::Site(site) => return self.site(site, budget),
            Step::Child(child) => return self.child(child, budget),
            Step::Repeat(repeat) => return self.repeat(repeat, budget),
            Step::Tally(slot, step) => return self.tally(*slot, step, budget),
            step => return self.emit_other(step, budget),
        }
        Ok(NOTHING)
    }

    #[inline(never)]
    fn tally(&mut self, slot: u32, step: &'e Step, budget: SizeBudget) -> Made {
        let made = self.emit(step, budget)?;
        self.increment(slot);
        Ok(made)
    }

    #[inline(always)]
    fn increment(&mut self, slot: u32) {
        self.assign(self.frame + slot as usize, Word::int(self.slot(slot).number() + 1));
    }

    #[inline(never)]
    fn emit_other(&mut self, step: &'e Step, budget: SizeBudget) -> Made {
        match step {
            Step::Word(sampler, least, kind) => self.word(sampler, budget.spare(*least), *kind)?,
            Step::Name(name) => self.name(&name.0, &name.1)?,
            Step::Layout(hint) => self.out.layout(*hint),
            Step::Check(actions) => self.act(actions).then_some(()).ok_or(Fail::Never)?,
            Step::Effects(effects) => self.effects(effects),
            Step::Owing(plain, owed) => return self.owing(plain, owed, budget),
            Step::Encoded(codec, content) => return self.encoded(*codec, content, budget),
            Step::Reuse(reuse) => return self.reuse(reuse, budget),
            Step::Replay(replay) => return self.replay(replay, budget),
            Step::Apart(step, bytes) => return self.apart(step, *bytes, budget),
            Step::Piece(piece) => return self.piece(piece, budget),
            Step::Body(body) => return self.body(body, budget),
            Step::Hole(slot, width) => self.hole(*slot, *width),
            Step::Patch(slot, step) => self.patch(*slot, step, budget)?,
            _ => return Err(Fail::Never),
        }
        Ok(NOTHING)
    }

    #[inline(never)]
    fn token(&mut self, lexeme: Lexeme, text: &[u8]) -> Result<(), Fail> {
        let lexer = self.program.lexer.as_ref().ok_or(Fail::Never)?;
        self.out
            .token(lexer, self.program.settings.spaced, lexeme, text)
            .then_some(())
            .ok_or(Fail::Never)
    }

    /// A keyword, say, is no identifier, so a text may have to be drawn again.
    fn word(&mut self, sampler: &Sampler, spare: u32, kind: u32) -> Result<(), Fail> {
        let mut text = std::mem::take(&mut self.search.text);
        let lexeme = (0..50).find_map(|round| {
            text.clear();
            if !(self.is_wayward() && round == 0 && self.echo(kind, &mut text).is_some()) {
                sampler.write(&mut self.random, &mut text, spare.max(round / 8));
            }
            self.out.lexeme(self.program, kind, &text)
        });
        let written = lexeme.ok_or(Fail::Again).and_then(|lexeme| self.token(lexeme, &text));
        self.search.text = text;
        written
    }

    /// The text of the last token.
    fn last_token(&mut self) -> Word {
        let Some(&Token { start, end, .. }) = self.out.tokens.last() else { return Word::ERROR };
        self.heap.text(&self.out.bytes[start as usize..end as usize])
    }

    #[inline(never)]
    fn sequence(&mut self, seq: &'e Seq, budget: SizeBudget) -> Made {
        let (start, first_token, main) =
            (self.spent(), self.out.tokens.len(), self.main_part(seq, budget));
        if let Some(rehearsal) = &seq.rehearsal {
            return self.rehearsed(seq, rehearsal, budget, [main, usize::MAX]);
        }
        for (index, part) in seq.parts.iter().enumerate() {
            part.before.write_any(&mut self.out.bytes);
            let mut own = SizeBudget { bytes: part.size.min, fill: false };
            if !part.is_blind || index == main {
                own = self.share(part, index, main, budget, start);
                self.search.patience = self.kept_since(start, first_token);
            }
            if let Err(fail) = self.emit(&part.step, own) {
                return Err(if part.is_independent { fail } else { Fail::Again });
            }
        }
        seq.tail.write_any(&mut self.out.bytes);
        Ok(NOTHING)
    }

    /// About the work that has gone into what was written since then.
    #[inline(always)]
    fn kept_since(&self, bytes: usize, tokens: usize) -> u16 {
        let kept = if self.out.has_tokens {
            self.out.tokens.len() - tokens
        } else {
            self.spent().saturating_sub(bytes) / 2
        };
        kept.min(u16::MAX.into()) as u16
    }
}
