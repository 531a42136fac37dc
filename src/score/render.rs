//! A score as a person reads it.

use super::{Score, Stage};
use crate::syntax::{Diagnostic, Span, printable};

const MOST_SHOWN: usize = 20;

impl Score {
    /// Each fault in the input's own text, then one line that sums up. `input` is what was scored.
    /// The result is safe to print: nothing from the input can drive a terminal.
    pub fn render(&self, name: &str, input: &[u8], color: bool) -> String {
        let mut text: String = self.diagnostics(input).take(MOST_SHOWN).map(|diagnostic| diagnostic.render_in(name, input, color)).collect();
        if self.violations.len() > MOST_SHOWN {
            text += &format!("... and {} more violations\n", self.violations.len() - MOST_SHOWN);
        }
        text += &format!("{}: {}, correctness {:.3}", printable(name.as_bytes()).replace('\n', "\\n"), self.stage.name(), self.correctness);
        if self.stage < Stage::Semantic {
            let bound = if self.distance_exact { "" } else { "at most " };
            text += &format!(", {bound}{} edit{} from the grammar", self.distance, if self.distance == 1 { "" } else { "s" });
        } else {
            text += &format!(", {} fulfilled, {} violated", self.fulfilled, self.violated);
        }
        if !self.violations_exact {
            text += " (the search for a derivation with fewer violations ran out; see --effort)";
        }
        text + "\n"
    }

    fn diagnostics(&self, input: &[u8]) -> impl Iterator<Item = Diagnostic> {
        let failure = self.error_offset.map(|offset| {
            let (message, label) = match self.stage {
                Stage::Lexical => ("lexical error", "no terminal of the grammar matches this"),
                _ if offset == input.len() => ("syntax error", "the input ends too early"),
                _ => ("syntax error", "no derivation gets past this"),
            };
            let span = Span::new(0, offset, input.len().min(offset + 1));
            Diagnostic { label: Some(label.to_owned()), notes: self.hints.clone(), ..Diagnostic::error(span, message) }
        });
        let violations = self.violations.iter().map(|violation| {
            let values: Vec<String> = violation.values.iter().map(|(part, value)| format!("{part} is {value}")).collect();
            let message = format!("violates `{}`: {}", violation.constraint, violation.condition);
            Diagnostic {
                label: (!values.is_empty()).then(|| values.join(", ")),
                notes: (!violation.doc.is_empty()).then(|| violation.doc.clone()).into_iter().collect(),
                ..Diagnostic::error(Span::new(0, violation.start, violation.end), message)
            }
        });
        failure.into_iter().chain(violations)
    }
}
