//! Mends a long input where it stops being read, one edit at a time. The symbols around that place
//! suggest edits, and the reader tries each on the whole.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Edit, Reader, Scorer, binary};
use crate::ir::Token;
use crate::parse::{Change, Fragment, Network, changes_near, is_misfit};
use crate::syntax::printable;

/// An input of fewer symbols is left to the general parser.
const LONG: usize = 1000;
/// The edits that are tried at one place, and the texts of earlier tokens among them.
const TRIES: usize = 24;
const EARLIER_TEXTS: usize = 4;
/// The lines at whose ends a bracket may have been lost.
const LINES: usize = 3;
/// If so many edits lead to the same place, another mistake is there.
const AGREEING: usize = 4;
/// The bytes that may be read in all: so many, and so many times the input.
const BUDGET: (usize, usize) = (4 << 20, 30);

/// With the bytes that it puts in.
type Suggestion = (Edit, Vec<u8>);

/// The edits so far, and whether the input parses with them.
pub struct Mended {
    pub edits: Vec<Edit>,
    pub is_whole: bool,
}

/// The symbols of an input: its tokens, or else its bytes.
pub struct Symbols {
    pub kinds: Vec<u32>,
    tokens: Option<Vec<Token>>,
}

impl Symbols {
    /// The bytes of one. After the last there are none.
    pub fn span(&self, at: u32) -> std::ops::Range<usize> {
        let Some(tokens) = &self.tokens else {
            return at as usize..self.kinds.len().min(at as usize + 1);
        };
        let end = tokens.last().map_or(0, |last| last.end as usize);
        tokens.get(at as usize).map_or(end..end, |token| token.start as usize..token.end as usize)
    }

    /// The bytes that a change takes out. A missing token is best put just after the one before it.
    pub fn range(&self, change: &Change) -> std::ops::Range<usize> {
        let own = self.span(change.at);
        let before = change.at.checked_sub(1).map_or(own.start, |before| self.span(before).end);
        if change.deletes { own } else { before..before }
    }

    /// A `when` may want another text for a token, such as the indentation of an earlier line.
    fn earlier_texts(&self, text: &[u8], index: usize) -> Vec<Suggestion> {
        let (own, mut texts) = (self.span(index as u32), IndexSet::<_, FxBuildHasher>::default());
        texts.insert(&text[own.clone()]);
        let mut alike =
            (0..index).rev().filter(|&other| self.kinds.get(index) == Some(&self.kinds[other]));
        while texts.len() <= EARLIER_TEXTS
            && let Some(other) = alike.next()
        {
            texts.insert(&text[self.span(other as u32)]);
        }
        let replacement = |other: &[u8]| {
            let insert = printable(other).replace('\n', "\\n");
            (Edit { start: own.start, end: own.end, insert }, other.to_vec())
        };
        texts.into_iter().skip(1).map(replacement).collect()
    }
}

impl Scorer<'_> {
    pub(super) fn symbols(&self, input: &[u8]) -> Symbols {
        let Some(lexer) = &self.machine.program.lexer else {
            return Symbols {
                kinds: input.iter().map(|&byte| byte.into()).collect(),
                tokens: None,
            };
        };
        let mut tokens = Vec::new();
        lexer.split(input, 0, &mut tokens);
        Symbols { kinds: tokens.iter().map(|token| token.kind).collect(), tokens: Some(tokens) }
    }

    /// The symbol at which a long input stops being the start of a sentence, if the reader and the
    /// symbols around the place agree on it.
    pub(super) fn sure_stop(&mut self, input: &[u8], reader: &mut dyn Reader) -> Option<u32> {
        let (program, length) =
            (self.machine.program, Fragment::whole(&self.machine, false).to as usize);
        (length >= LONG && !binary::is_binary(input)).then_some(())?;
        let at = reader.stop(input).filter(|at| at.0 > 0)?;
        let symbols = self.symbols(input);
        let network = self.network.get_or_insert_with(|| Network::new(program));
        (at.0 <= length && is_misfit(network, program.root.0, &symbols.kinds, at.0))
            .then_some(at.0 as u32)
    }

    /// `first` is the symbol that no derivation gets past.
    pub(super) fn mend(
        &mut self,
        network: &Network,
        reader: &mut dyn Reader,
        input: &[u8],
        first: u32,
    ) -> Mended {
        let mut mended = Mended { edits: Vec::new(), is_whole: false };
        let most = (BUDGET.0 + BUDGET.1 * input.len()) as u64;
        let mut budget = self.machine.program.limits.budget(most) as usize;
        let (mut text, mut at, mut done) = (input.to_vec(), first as usize, 0);
        while mended.edits.len() < super::edits::MOST_EDITS {
            let symbols = self.symbols(&text);
            let place = symbols.span(at.min(symbols.kinds.len()) as u32).end;
            // Each with the bytes that are left where the reader then stops, and the symbol there.
            let mut tried: Vec<(usize, usize, Edit, Vec<u8>)> = Vec::new();
            for (edit, bytes) in self.suggestions(network, (&text, &symbols), (done, at)) {
                let Some(left) = budget.checked_sub(text.len()) else { break };
                let changed = [&text[..edit.start], &bytes, &text[edit.end..]].concat();
                let stop = reader.stop(&changed);
                let rest = stop.map_or(0, |stop| changed.len() + 1 - stop.1.min(changed.len()));
                budget = left;
                if rest <= text.len() - place {
                    tried.push((rest, stop.map_or(0, |stop| stop.0), edit, changed));
                }
                if rest == 0 || tried.iter().filter(|own| own.0 == rest).count() >= AGREEING {
                    break;
                }
            }
            let Some((rest, stop, edit, changed)) = tried.into_iter().min_by_key(|own| own.0)
            else {
                break;
            };
            let back = |offset: usize| (offset + input.len()).saturating_sub(text.len());
            done = edit.end + changed.len() - text.len();
            mended.edits.push(Edit { start: back(edit.start), end: back(edit.end), ..edit });
            (text, at, mended.is_whole) = (changed, stop, rest == 0);
            if mended.is_whole {
                break;
            }
        }
        mended
    }

    /// Edits around the symbol `at`, and after the byte `done`.
    fn suggestions(
        &self,
        network: &Network,
        (text, symbols): (&[u8], &Symbols),
        (done, at): (usize, usize),
    ) -> Vec<Suggestion> {
        let (program, at) = (self.machine.program, at.min(symbols.kinds.len()));
        let is_after = |&index: &usize| symbols.span(index as u32).start >= done;
        let least = (0..=at).rev().take(64).take_while(is_after).last().unwrap_or(at + 1);
        let mut changes = changes_near(network, program.root.0, &symbols.kinds, (least, at));
        changes.truncate(TRIES);
        let edit = |change: &Change| {
            let (range, (insert, bytes)) = (symbols.range(change), self.spelling(network, change));
            (Edit { start: range.start, end: range.end, insert }, bytes)
        };
        let mut edits = Vec::from_iter(changes.iter().map(edit));
        let early = edits.len().min(AGREEING - 1);
        edits.splice(early..early, self.closings(text, symbols, at));
        if !is_misfit(network, program.root.0, &symbols.kinds, at) {
            let wrong = (at.saturating_sub(1)..=at).rev();
            edits.splice(..0, wrong.flat_map(|index| symbols.earlier_texts(text, index)));
        }
        edits.retain(|own| own.0.start >= done);
        edits
    }

    /// A bracket that is left open joins the lines after it, and may go unnoticed for a while.
    fn closings(&self, text: &[u8], symbols: &Symbols, at: usize) -> Vec<Suggestion> {
        let (program, mut depth) = (self.machine.program, 0);
        let brackets =
            program.lexer.iter().flat_map(|lexer| &lexer.lines).flat_map(|own| &own.brackets);
        let place = |index: usize| brackets.clone().position(|&kind| kind == symbols.kinds[index]);
        let open = (0..at).rev().find(|&index| {
            depth += place(index).map_or(0, |place| if place % 2 == 0 { 1 } else { -1 });
            depth > 0
        });
        let Some((open, &closer)) =
            open.and_then(|own| Some((own, brackets.clone().nth(place(own)? + 1)?)))
        else {
            return Vec::new();
        };
        let span = |index: usize| symbols.span(index as u32);
        let ends_line =
            |&index: &usize| text[span(index).end..span(index + 1).start].contains(&b'\n');
        let last_tokens = (open..at)
            .filter(ends_line)
            .take(LINES)
            .flat_map(|last| [last, last.max(open + 1) - 1]);
        let closing = |before: usize| {
            let (end, (insert, bytes)) = (span(before).end, self.spelling_of(closer));
            (Edit { start: end, end, insert }, bytes)
        };
        let removal = Edit { start: span(open).start, end: span(open).end, insert: String::new() };
        last_tokens.chain([at - 1]).map(closing).chain([(removal, Vec::new())]).collect()
    }
}
