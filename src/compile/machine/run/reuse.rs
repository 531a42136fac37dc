//! A field that is compared with others now and then repeats or extends an earlier text of its language.
//! Chance alone would hardly ever make two of them equal.

use smallvec::SmallVec;

use super::{Made, NOTHING, SizeBudget};
use crate::machine::Machine;
use crate::machine::steps::Reuse;
use crate::policy::EXTENDED;

impl<'e> Machine<'e> {
    pub(super) fn reuse(&mut self, reuse: &'e Reuse, budget: SizeBudget) -> Made {
        if !reuse.is_usual && !self.is_wayward() {
            return self.emit(&reuse.step, budget);
        }
        self.pooled(reuse, |m| {
            let is_reused =
                !m.search.pools[reuse.pool].is_empty() && m.random.percent(m.search.reused);
            if is_reused && m.write_earlier(reuse) {
                Ok(NOTHING)
            } else {
                m.emit(&reuse.step, budget)
            }
        })
    }

    /// Makes a field, and adds it to its pool.
    #[inline(always)]
    pub(super) fn pooled(&mut self, reuse: &Reuse, make: impl FnOnce(&mut Self) -> Made) -> Made {
        let (start, pool) = (self.out.bytes.len(), &mut self.search.pools[reuse.pool]);
        // What has been undone is dropped only here, so a span may hold another text by now.
        pool.truncate(pool.iter().rposition(|span| span.end <= start).map_or(0, |at| at + 1));
        let made = make(self)?;
        let start = self.out.tokens.last().map_or(start, |token| token.start as usize);
        self.search.pools[reuse.pool].push(start..self.out.bytes.len());
        Ok(made)
    }

    fn write_earlier(&mut self, Reuse { pool, leaf, .. }: &Reuse) -> bool {
        let pool = &self.search.pools[*pool];
        // Half of them are of a recent one.
        let reach = if self.random.percent(50) { pool.len() } else { pool.len().min(2) };
        let span = pool[pool.len() - 1 - self.random.index(reach)].clone();
        let mut text =
            SmallVec::<[u8; 32]>::from_slice(self.out.bytes.get(span).unwrap_or_default());
        if self.random.percent(EXTENDED) {
            let (len, mut other) = (text.len(), Vec::new());
            leaf.drawn.sampler().write(&mut self.random, &mut other, 0);
            // Mostly by a part that starts as a whole text does, such as one more step of a path.
            let cut = other.iter().rposition(|byte| Some(byte) == text.first());
            text.extend_from_slice(&other[cut.unwrap_or_else(|| self.random.index(other.len()))..]);
            if !leaf.drawn.has(&text) {
                text.truncate(len);
            }
        }
        leaf.drawn.has(&text) && self.write_text(leaf, &text)
    }
}
