//! The distance of an input that does not parse, and the edits behind it.

use serde::Serialize;

use super::{Reader, Score, Scorer, Stage};
use crate::ir::Lexed;
use crate::parse::{Change, Network, distance};
use crate::syntax::printable;

/// A change to one stretch of an input, towards the grammar.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// The offset of the first byte to remove, or of the place to insert at.
    pub start: usize,
    /// The offset after the last byte to remove.
    pub end: usize,
    /// What to put there, for a person to read: text with escapes, and `<name>` for any token of a kind.
    pub insert: String,
}

impl Edit {
    pub(super) fn advice(&self) -> String {
        let insert: String = self
            .insert
            .chars()
            .take(80)
            .chain((self.insert.chars().count() > 80).then_some('…'))
            .collect();
        match (self.start == self.end, insert.is_empty()) {
            (true, _) => format!("insert `{insert}` here"),
            (false, true) => "remove this".to_owned(),
            (false, false) => format!("replace this with `{insert}`"),
        }
    }
}

pub(super) const MOST_EDITS: usize = 100;
/// The items that the search for edits may take: before the input is mended, and if that is not enough.
const BRIEF_SEARCH: u64 = 200_000;
const LONG_SEARCH: u64 = 12_000_000;
/// Up to this many changes of bytes are worth showing even if there may be a shorter way.
const FEW: u64 = 16;
/// Changes of tokens that are no further apart than this belong to one fault.
const NEAR: u32 = 4;

/// The token at which the changes stop looking like slips, if they do. A slip is a token that is
/// wrong, or tokens that are missing or too many. Where a token is replaced and more changes follow
/// close by, the text is something else altogether, and what fits the grammar there is chance.
fn slips(changes: &[Change]) -> Option<u32> {
    let mut faults = changes.chunk_by(|a, b| b.at - a.at <= NEAR);
    let is_rewritten = |fault: &&[Change]| {
        fault.len() > 1
            && fault.iter().any(|change| change.deletes)
            && fault.iter().any(|change| change.inserts.is_some())
    };
    faults.find(is_rewritten).map(|fault| fault[0].at.saturating_sub(1))
}

impl Scorer<'_> {
    /// Fills in the distance of the machine's input, which stops parsing at the symbol `furthest`.
    pub(super) fn measure(
        &mut self,
        input: &[u8],
        (furthest, is_cut): (u32, bool),
        reader: &mut dyn Reader,
        score: &mut Score,
    ) {
        let program = self.machine.program;
        // All that a large file has lost would have to be guessed.
        if is_cut && input.len() as u64 > crate::parse::LARGE {
            (score.distance, score.distance_exact) =
                (program.rule(program.root).size.min.max(input.len() as u64), false);
            return;
        }
        let symbols = self.symbols(input);
        let span = |at: u32| symbols.span(at);
        let network = self.network.take().unwrap_or_else(|| Network::new(program));
        let search = |most: u64| {
            let budget =
                program.limits.budget(most.min(600_000 + 300 * symbols.kinds.len() as u64));
            distance(&network, program.root.0, &symbols.kinds, budget)
        };
        let mut found = search(BRIEF_SEARCH);
        if !(is_cut || found.exact && found.count > 0) {
            let mended = self.mend(&network, reader, input, furthest);
            let count = mended.edits.len() as u64;
            if !(found.exact || mended.is_whole && count == 1) {
                found = search(LONG_SEARCH);
            }
            let is_better = mended.is_whole && (count < found.count || count == 1);
            if is_better || found.changes.is_none() && !network.loose {
                score.distance = if is_better { count } else { found.count };
                (score.distance_exact, score.edits) = (score.distance == 1, mended.edits);
                self.network = Some(network);
                return;
            }
        } else if !found.exact {
            found = search(LONG_SEARCH);
        }
        let changes = found.changes.take().unwrap_or_default();
        let mut edits: Vec<(Edit, Vec<u8>)> = Vec::new();
        for change in &changes {
            let (range, (shown, bytes)) = (symbols.range(change), self.spelling(&network, change));
            match edits.last_mut().filter(|last| {
                last.0.end == range.start
                    || change.deletes && change.at > 0 && last.0.end == span(change.at - 1).end
            }) {
                Some((last, text)) => {
                    last.insert += if program.lexer.is_some()
                        && !last.insert.is_empty()
                        && !shown.is_empty()
                    {
                        " "
                    } else {
                        ""
                    };
                    (last.end, last.insert) =
                        (range.end, std::mem::take(&mut last.insert) + &shown);
                    text.extend(bytes);
                }
                None => {
                    edits.push((Edit { start: range.start, end: range.end, insert: shown }, bytes))
                }
            }
        }
        if network.loose && !self.repairs(input, &edits) {
            // The network's figure is then only a lower bound, so simple guesses are put to the real parser.
            let (at, end, length) = (span(furthest), input.len(), symbols.kinds.len() as u64);
            let filler = |count: usize| {
                input
                    .last()
                    .filter(|_| program.lexer.is_none())
                    .map_or(Vec::new(), |&last| vec![last; count])
            };
            let guesses = [
                (1, at.clone(), Vec::new()),
                (length.saturating_sub(furthest.into()), at.start..end, Vec::new()),
            ]
            .into_iter();
            let mut guesses: Vec<_> = guesses
                .chain((1..=4).map(|count| (count as u64, at.start..at.start, filler(count))))
                .collect();
            guesses.sort_by_key(|guess| guess.0);
            let mut guesses = guesses.into_iter().map(|(count, range, text)| {
                (
                    count,
                    vec![(
                        Edit { start: range.start, end: range.end, insert: printable(&text) },
                        text,
                    )],
                )
            });
            let lower = if found.exact { found.count.max(1) } else { 1 };
            (found.count, edits) = guesses.find(|guess| self.repairs(input, &guess.1)).unwrap_or((
                length.max(program.rule(program.root).size.min).max(found.count),
                Vec::new(),
            ));
            found.exact = found.count == lower && !edits.is_empty();
        }
        (score.distance, score.distance_exact) =
            (found.count.max(1), found.exact && found.count > 0);
        let slips = match &program.lexer {
            Some(_) => slips(&changes).map_or(usize::MAX, |at| span(at).start),
            None if score.distance_exact || found.count <= FEW => usize::MAX,
            None => 0,
        };
        let edits = edits.into_iter().map(|edit| edit.0).take_while(|edit| edit.end < slips);
        score.edits = edits.take(MOST_EDITS).collect();
        self.network = Some(network);
    }

    /// What a change inserts: as it is shown, and as bytes.
    pub(super) fn spelling(&self, network: &Network, change: &Change) -> (String, Vec<u8>) {
        change
            .inserts
            .map_or_else(Default::default, |class| self.spelling_of(network.example(class)))
    }

    pub(super) fn spelling_of(&self, symbol: u32) -> (String, Vec<u8>) {
        let program = self.machine.program;
        let Some((lexer, Lexed::Token(id))) =
            program.lexer.as_ref().map(|lexer| (lexer, lexer.kinds[symbol as usize]))
        else {
            return (printable(&[symbol as u8]).replace('\n', "\\n"), vec![symbol as u8]);
        };
        let (terminal, gap) =
            (program.terminal(id), lexer.separators.first().map_or(&[][..], Vec::as_slice));
        let text = program.dfa(id).shortest();
        (
            terminal.pattern.literal().map_or_else(|| format!("<{}>", terminal.name), printable),
            [gap, &text, gap].concat(),
        )
    }

    fn repairs(&mut self, input: &[u8], edits: &[(Edit, Vec<u8>)]) -> bool {
        let (mut repaired, mut from) = (Vec::new(), 0);
        for (edit, text) in edits {
            repaired.extend([&input[from..edit.start.max(from)], text].concat());
            from = edit.end;
        }
        repaired.extend(&input[from..]);
        repaired != input
            && self.classify(&repaired, false).is_ok_and(|found| found.0 >= Stage::Semantic)
    }
}
