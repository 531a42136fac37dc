//! A score as a person reads it.

use super::{Edit, Score, Stage, binary};
use crate::syntax::{Diagnostic, Span, printable};

const MOST_SHOWN: usize = 20;

impl Score {
    /// Each fault in the input's own text, then one line that sums up. `input` is what was scored.
    /// The result is safe to print: nothing from the input can drive a terminal.
    pub fn render(&self, name: &str, input: &[u8], color: bool) -> String {
        let shown_name = printable(name.as_bytes()).replace('\n', "\\n");
        if !self.decided {
            return format!(
                "{shown_name}: undecided: the search for a derivation ran out, and the input may be valid; see --effort\n"
            );
        }
        let render = |fault: Diagnostic| match binary::is_binary(input) {
            true => binary::render(&fault, name, input),
            false => fault.render_in(name, input, color),
        };
        let mut text: String = self.diagnostics(input).take(MOST_SHOWN).map(render).collect();
        if self.violations.len() > MOST_SHOWN {
            text += &format!("... and {} more violations\n", self.violations.len() - MOST_SHOWN);
        }
        text +=
            &format!("{shown_name}: {}, correctness {:.3}", self.stage.name(), self.correctness);
        if self.stage < Stage::Semantic {
            let bound = if self.distance_exact { "" } else { "at most " };
            text += &format!(
                ", {bound}{} edit{} from the grammar",
                self.distance,
                if self.distance == 1 { "" } else { "s" }
            );
        } else {
            text += &format!(", {} fulfilled, {} violated", self.fulfilled, self.violated);
        }
        if !self.violations_exact {
            text += " (the search for a derivation with fewer violations ran out; see --effort)";
        }
        text + "\n"
    }

    fn diagnostics(&self, input: &[u8]) -> impl Iterator<Item = Diagnostic> {
        let message = format!("{} error", self.stage.name());
        let is_shown = |&offset: &usize| {
            let between = |edit: &Edit| input.get(edit.start.min(offset)..edit.start.max(offset));
            self.edits
                .first()
                .and_then(between)
                .is_some_and(|text| !text.trim_ascii().contains(&b'\n'))
        };
        let stop = self.error_offset.filter(|offset| !is_shown(offset)).map(|offset| {
            let label = match self.stage {
                Stage::Lexical => "no terminal of the grammar matches this",
                _ if offset == input.len() => "the input ends too early",
                _ => "no derivation gets past this",
            };
            (offset, input.len().min(offset + 1), label.to_owned())
        });
        let faults = stop
            .into_iter()
            .chain(self.edits.iter().map(|edit| (edit.start, edit.end, edit.advice())))
            .enumerate();
        let hints = if self.hints.is_empty() { self.saved_as(input) } else { self.hints.clone() };
        let faults = faults.map(move |(index, (start, end, label))| {
            let notes = if index == 0 { hints.clone() } else { Vec::new() };
            Diagnostic {
                label: Some(label),
                notes,
                ..Diagnostic::error(Span::new(0, start, end), &message)
            }
        });
        let violations = self.violations.iter().enumerate().map(|(index, violation)| {
            let hints = self.hints.iter().filter(|_| index == 0).cloned();
            let message = format!("violates `{}`: {}", violation.constraint, violation.condition);
            let away = violation.away().map(|away| format!("it is {away} away from passing"));
            Diagnostic {
                label: Some(violation.explanation()).filter(|label| !label.is_empty()),
                notes: Some(violation.doc.clone())
                    .filter(|doc| !doc.is_empty())
                    .into_iter()
                    .chain(away)
                    .chain(hints)
                    .collect(),
                ..Diagnostic::error(Span::new(0, violation.start, violation.end), message)
            }
        });
        // Advice on the whole file makes all but the first fault beside the point.
        faults.take(if self.hints.is_empty() { usize::MAX } else { 1 }).chain(violations)
    }

    /// What an editor has put where the input first goes wrong. Unlike a hint, it need not be the only fault.
    fn saved_as(&self, input: &[u8]) -> Vec<String> {
        let Some(offset) =
            self.error_offset.filter(|&offset| offset < input.len() && !binary::is_binary(input))
        else {
            return Vec::new();
        };
        let note = match (input, &input[offset..]) {
            (
                [0xff, 0xfe, ..]
                | [0xfe, 0xff, ..]
                | [1..=0x7f, 0, 1..=0x7f, 0, ..]
                | [0, 1..=0x7f, 0, 1..=0x7f, ..],
                _,
            ) if offset < 2 => "the input seems to be in the UTF-16 encoding",
            ([0xef, 0xbb, 0xbf, ..], _) if offset < 3 => "the input starts with a byte-order mark",
            (_, b"\n" | b"\r\n") => "the input first goes wrong at its final newline",
            (_, [b'\r', b'\n', ..]) => "the input first goes wrong at a CRLF line ending",
            _ => return Vec::new(),
        };
        vec![note.to_owned()]
    }

    /// More about an input that parses: its interestingness, its nearest boundaries, and the
    /// constraints that it never exercises.
    pub fn details(&self) -> String {
        const MOST: usize = 6;
        if !self.decided {
            return String::new();
        }
        let list = |heading: &str, items: Vec<String>| match items.len() {
            0 => String::new(),
            1..=MOST => format!("  {heading}: {}\n", items.join(", ")),
            count => {
                format!("  {heading}: {} and {} more\n", items[..MOST].join(", "), count - MOST)
            }
        };
        let figures = [
            ("semantic", self.interestingness.semantic),
            ("syntactic", self.interestingness.syntactic),
        ];
        list(
            "interestingness",
            figures
                .iter()
                .filter_map(|(name, value)| Some(format!("{name} {:.3}", (*value)?)))
                .collect(),
        ) + &list(
            "nearest boundaries",
            self.boundaries
                .iter()
                .map(|boundary| format!("{} at {}", boundary.constraint, boundary.distance))
                .collect(),
        ) + &list("never exercised", self.unexercised.clone())
    }
}
