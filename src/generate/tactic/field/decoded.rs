//! Finds a text that a spec's own decoding takes to a wanted number: in a table where the field is
//! small, and otherwise byte by byte.

use std::sync::Arc;

use dashu_int::IBig;

use super::{Speller, Table, remembered};
use crate::generate::context::Context;
use crate::generate::failure::{Failure, Outcome};
use crate::generate::policy::{CHILD_TRIES, SMALL_FIELD, WIDE_SPELLING};
use crate::ir::{ElemId, Expr};
use crate::plan::{Decoding, Width, strings};
use crate::smt::IntSet;

/// The widest field that is tabulated, in bytes.
const MAX_TABULATED: u64 = 8;

/// A decoding by its address, with the element that it reads.
type Decoder = (usize, ElemId);
type Inverse = Arc<[(IBig, Vec<u8>)]>;

#[derive(Default)]
pub struct Decodings {
    tables: Table<Decoder, Option<Inverse>>,
    widths: Table<Decoder, Arc<[Width]>>,
    spellings: Table<(Decoder, usize, IBig), Option<Vec<u8>>>,
}

impl Decodings {
    pub(super) fn spell<'p>(&self, speller: &mut Speller<'_, 'p>, expr: &'p Expr) -> Outcome<()> {
        let (field, lengths) = speller.cx.plan.drawn(speller.id).ok_or(Failure::RuledOut)?;
        let (decoding, key) =
            (Decoding { expr, field }, (std::ptr::from_ref(expr) as usize, speller.id));
        let same = speller
            .demands
            .own()
            .filter(|want| want.decoding == Some(expr))
            .filter_map(|want| want.allowed.ints());
        let wanted = same.fold(IntSet::all(), |all, set| all.intersect(set));
        if let Some(table) = self.table(speller.cx, key, &decoding) {
            return speller.look_up(&table, &wanted);
        }
        let fits = |speller: &mut Speller<'_, 'p>| {
            speller.cx.effort.work += 2;
            speller.natural()
                && decoding
                    .value(&mut speller.cx.machine, &speller.text)
                    .is_some_and(|n| wanted.contains(&n))
        };
        if wanted.only().is_none() && fits(speller) {
            return Ok(());
        }
        let cx = &mut *speller.cx;
        let widths = self
            .widths
            .borrow_mut()
            .entry(key)
            .or_insert_with(|| decoding.widths(&mut cx.machine, lengths).into())
            .clone();
        let range =
            |width: &Width| IntSet::between(Some(width.least.clone()), Some(width.most.clone()));
        // Where only a part is read, the rest is drawn as usual, at any length.
        if let Some(widest) = widths.last().filter(|width| width.is_partial())
            && let Some(n) = wanted.intersect(&range(widest)).sample(&mut speller.cx.random)
            && let Some(spelled) = self.spelling(speller.cx, (key, &decoding), widest, n)
            && (speller.natural() || speller.of_length(field, lengths).is_ok())
        {
            let longer = (speller.text.len() + widths[0].bytes()).into();
            if speller.text.len() < widths[0].bytes()
                && speller.lengths.as_ref().is_none_or(|lengths| lengths.contains(&longer))
            {
                speller.text.splice(..0, widths[0].text.iter().copied());
            }
            for from_end in [false, true] {
                let mut text = speller.text.clone();
                widest.overlay(&spelled, &mut text, from_end);
                let value = decoding.value(&mut speller.cx.machine, &text);
                if field.accepts(&text) && value.is_some_and(|n| wanted.contains(&n)) {
                    speller.text = text;
                    return Ok(());
                }
            }
        }
        // A sum or a count has many texts for each value, of which spelling would give only one.
        if !widths.iter().any(Width::is_positional) {
            let is_hopeless = |length| {
                widths.iter().any(|width| {
                    width.bytes() == length && range(width).intersect(&wanted).is_empty()
                })
            };
            for _ in 0..CHILD_TRIES {
                let is_drawn =
                    (0..CHILD_TRIES).any(|_| speller.natural() && !is_hopeless(speller.text.len()));
                let Context { machine, random, .. } = &mut *speller.cx;
                if is_drawn && decoding.approach(machine, &mut speller.text, &wanted, random) {
                    return Ok(());
                }
            }
        }
        let cx = &mut *speller.cx;
        let allowed = widths.iter().filter(|width| {
            speller.lengths.as_ref().is_none_or(|lengths| lengths.contains(&width.bytes().into()))
        });
        if let Some(n) =
            wanted.intersect(&IntSet::union(allowed.clone().map(range))).sample(&mut cx.random)
        {
            let mut holding = allowed.filter(|width| range(width).contains(&n)).peekable();
            while let Some(width) = holding.next() {
                if let Some(text) = self
                    .spelling(cx, (key, &decoding), width, n.clone())
                    .filter(|_| holding.peek().is_none() || !cx.random.percent(WIDE_SPELLING))
                {
                    speller.text = text;
                    return Ok(());
                }
            }
        }
        // An index into an empty list, say. Mending the node would not help.
        let is_beyond = |width: &Width| range(width).intersect(&wanted).is_empty();
        let is_hopeless = widths.iter().any(Width::is_positional) && widths.iter().all(is_beyond);
        let failure = if is_hopeless { Failure::RuledOut } else { Failure::Unlucky };
        failure.unless((0..4).any(|_| fits(speller)))
    }

    /// A text of one width with the value `n`.
    fn spelling(
        &self,
        cx: &mut Context<'_>,
        (key, decoding): (Decoder, &Decoding<'_>),
        width: &Width,
        n: IBig,
    ) -> Option<Vec<u8>> {
        // It counts the same whether it is remembered or not, so that no output depends on that.
        cx.effort.work += 4 * width.bytes().pow(2) as u64;
        let spell = |key: &(Decoder, usize, IBig)| decoding.spell(&mut cx.machine, width, &key.2);
        remembered(&self.spellings).entry((key, width.bytes(), n)).or_insert_with_key(spell).clone()
    }

    /// Each text of a small field with its number, in the order of those.
    fn table(
        &self,
        cx: &mut Context<'_>,
        key: Decoder,
        decoding: &Decoding<'_>,
    ) -> Option<Inverse> {
        let tabulate = || {
            let is_short = cx.program.element(key.1).size.max <= MAX_TABULATED;
            let texts = is_short.then(|| strings(decoding.field, SMALL_FIELD))??.into_iter();
            let mut rows: Vec<(IBig, Vec<u8>)> = texts
                .filter_map(|text| Some((decoding.value(&mut cx.machine, &text)?, text)))
                .collect();
            rows.sort();
            Some(rows.into())
        };
        self.tables.borrow_mut().entry(key).or_insert_with(tabulate).clone()
    }
}

impl Speller<'_, '_> {
    /// Draws evenly from the texts of a table whose numbers are wanted.
    fn look_up(&mut self, table: &Inverse, wanted: &IntSet) -> Outcome<()> {
        let rows = wanted.ranges().flat_map(|(low, high)| {
            let from = low.map_or(0, |low| table.partition_point(|row| row.0 < *low));
            &table
                [from..high.map_or(table.len(), |high| table.partition_point(|row| row.0 <= *high))]
        });
        let mut rows = rows.filter(|(n, text)| {
            (wanted.stride().is_none() || wanted.contains(n))
                && self.lengths.as_ref().is_none_or(|lengths| lengths.contains(&text.len().into()))
        });
        let index = self.cx.random.index(rows.clone().count());
        self.text.extend_from_slice(&rows.nth(index).ok_or(Failure::RuledOut)?.1);
        Ok(())
    }
}
