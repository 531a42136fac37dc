//! What is not written in the order of the text: patches, encodings and rehearsals.

use flate2::{Compress, Compression, FlushCompress, Status};
use specgen_front::ir::{Codec, Limit};

use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::steps::{Rehearsal, Seq, Step};
use crate::machine::value::{Word, tag};
use crate::machine::{ENCODED, Machine};
use crate::policy::FORWARD;

const LEVELS: [u32; 4] = [0, 1, 6, 9];

/// One for each level, with and without a header. Making one costs far more than a small stream does.
#[derive(Default)]
pub struct Compressors([[Option<Compress>; 2]; LEVELS.len()]);

impl Compressors {
    fn encode(&mut self, codec: Codec, level: usize, plain: &[u8], out: &mut Vec<u8>) {
        if codec.is_greedy() {
            return out.extend(codec.encode(plain, 0));
        }
        let has_header = codec == Codec::Zlib;
        let known = &mut self.0[level][usize::from(has_header)];
        let stream =
            known.get_or_insert_with(|| Compress::new(Compression::new(LEVELS[level]), has_header));
        let mut block = [0; 1024];
        loop {
            let (read, written) = (stream.total_in() as usize, stream.total_out());
            let status = stream.compress(&plain[read..], &mut block, FlushCompress::Finish);
            out.extend_from_slice(&block[..(stream.total_out() - written) as usize]);
            if status.expect("compressing to memory") == Status::StreamEnd {
                return stream.reset();
            }
        }
    }
}

impl<'e> Machine<'e> {
    pub(super) fn hole(&mut self, slot: u32, width: usize) {
        let start = self.out.bytes.len();
        self.out.bytes.resize(start + width, 0);
        self.set(slot, Word::span(start, start + width));
    }

    /// Makes a field at the end of the output, and moves it into its hole.
    pub(super) fn patch(
        &mut self,
        slot: u32,
        step: &'e Step,
        budget: SizeBudget,
    ) -> Result<(), Fail> {
        self.extend_to_here(self.frame);
        let (tail, first) = (self.out.bytes.len(), self.top);
        self.emit(step, budget)?;
        let (hole, width, bytes) =
            (self.slot(slot).range(), self.out.bytes.len() - tail, &mut self.out.bytes);
        let moved = |slots: &mut [Word], to: &dyn Fn(usize, usize) -> (usize, usize)| {
            for word in slots.iter_mut().filter(|word| word.tag() == tag::SPAN) {
                let (start, end) = to(word.range().start, word.range().end);
                *word = Word::span(start, end);
            }
        };
        if width == hole.len() {
            bytes.copy_within(tail.., hole.start);
            bytes.truncate(tail);
        } else {
            let text = smallvec::SmallVec::<[u8; 32]>::from_slice(&bytes[tail..]);
            bytes.truncate(tail);
            bytes.splice(hole.clone(), text);
            let after = |at: usize| if at >= hole.end { at + width - hole.len() } else { at };
            moved(&mut self.slots[self.frame..first], &|start, end| (after(start), after(end)));
            self.is_unsure |= self.code.reads_positions;
        }
        let back = |at: usize| at.saturating_sub(tail - hole.start);
        moved(&mut self.slots[first..self.top], &|start, end| (back(start), back(end)));
        Ok(())
    }

    pub(super) fn encoded(&mut self, codec: Codec, content: &'e Step, budget: SizeBudget) -> Made {
        let (position, collected, first) = (self.out.position(), self.collected.len(), self.top);
        let start = self.out.begin_content();
        let made = self.emit(content, budget).map(|made| {
            if made == NOTHING { self.leaf(start, collected, Word::NONE) } else { made }
        });
        let level = self.random.index(LEVELS.len());
        let (plain, bytes, place) = self.out.end_content();
        let content = made?;
        self.search.compressors.encode(codec, level, plain, bytes);
        for word in self.slots[first..self.top].iter_mut().filter(|word| word.tag() == tag::SPAN) {
            let to = |at: usize| (at + place).saturating_sub(start);
            *word = Word(
                Word::span(to(word.range().start), to(word.range().end)).0 - tag::SPAN
                    + tag::DECODED,
            );
        }
        // Base64 takes all the digits that it can, which may be more than were meant.
        self.is_unsure |= codec.is_greedy();
        if self.out.decoded_len() as u64 > self.program.limits.size() {
            self.halt(Limit::Size);
        }
        Ok(Word::new(tag::NODE, ENCODED, self.leaf(position, collected, content).high()))
    }

    /// A sequence in which one part is first made for the hoisted names that it declares, and undone.
    /// In its own place it is made again by the same decisions, so it mostly comes out the same.
    /// The part `carrier` is on the route.
    #[inline(never)]
    pub(super) fn rehearsed(
        &mut self,
        seq: &'e Seq,
        rehearsal: &Rehearsal,
        budget: SizeBudget,
        [main, carrier]: [usize; 2],
    ) -> Made {
        let (start, first_token, mut again) = (self.spent(), self.out.tokens.len(), None);
        for (index, part) in seq.parts.iter().enumerate() {
            part.before.write(&mut self.out.bytes);
            if index == rehearsal.using && (part.size.branches || self.random.percent(FORWARD / 2))
            {
                let later = &seq.parts[rehearsal.declaring];
                let mut own = self.share(later, rehearsal.declaring, main, budget, start);
                own.bytes = own.bytes.min(budget.bytes / 2).max(later.size.min);
                let seed = self.random.next();
                self.search.is_routed = carrier == rehearsal.declaring;
                again =
                    Some((seed, own, self.rehearse(&later.step, own, seed, &rehearsal.wholes)?));
            }
            self.search.is_routed = carrier == index;
            let made = match again.take_if(|_| index == rehearsal.declaring) {
                Some((seed, own, lens)) => {
                    rehearsal
                        .wholes
                        .iter()
                        .zip(lens)
                        .for_each(|(&whole, len)| self.truncate_names(whole, len));
                    self.emit_by(seed, &part.step, own)
                }
                None => {
                    let own = self.share(part, index, main, budget, start);
                    self.search.patience = self.kept_since(start, first_token);
                    self.emit(&part.step, own)
                }
            };
            made.map_err(|fail| {
                if part.is_independent && index < rehearsal.using { fail } else { Fail::Again }
            })?;
        }
        seq.tail.write(&mut self.out.bytes);
        Ok(NOTHING)
    }

    pub(super) fn emit_by(&mut self, seed: u64, step: &'e Step, budget: SizeBudget) -> Made {
        let own = self.random.fork(seed);
        let outer = std::mem::replace(&mut self.random, own);
        let made = self.emit(step, budget);
        self.random = outer;
        made
    }

    /// Adds the names that a step declares to the wholes, and gives the lengths that those had.
    fn rehearse(
        &mut self,
        step: &'e Step,
        budget: SizeBudget,
        seed: u64,
        wholes: &[usize],
    ) -> Result<Vec<usize>, Fail> {
        let (mark, lens) = (
            self.mark(),
            Vec::from_iter(wholes.iter().map(|&whole| self.names[whole].entries.len())),
        );
        self.search.is_rehearsing = matches!(step.inner(), Step::Child(_));
        let made = self.emit_by(seed, step, budget);
        let mut expected = Vec::new();
        for (&whole, &len) in wholes.iter().zip(&lens) {
            expected.extend(
                self.names[whole].entries[len..]
                    .iter()
                    .map(|entry| (whole, entry.key, entry.value)),
            );
        }
        self.rewind(mark);
        made?;
        expected
            .into_iter()
            .for_each(|(whole, key, value)| self.push_name(whole, key, value, false));
        Ok(lens)
    }
}
