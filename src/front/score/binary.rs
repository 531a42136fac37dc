//! Inputs that are not text, and how a fault in one is shown.

use std::fmt::Write;

use crate::syntax::{Diagnostic, printable};

const ROW: usize = 16;
const MOST_ROWS: usize = 4;

/// Whether an input is no text in any encoding. It is not UTF-16, and near its start it has a zero
/// byte, or more than a stray one of the other control characters that no text has.
pub fn is_binary(input: &[u8]) -> bool {
    let is_wide = matches!(
        input,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..]
            | [0, b'\t'..=b'~', 0, b'\t'..=b'~', ..]
    );
    let start = &input[..input.len().min(8000)];
    let controls = start.iter().filter(|byte| matches!(byte, 1..=6 | 14..=26 | 28..=31)).count();
    let is_garbled = || str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    !is_wide
        && (start.contains(&0) || controls > 0 && (16 * controls > start.len() || is_garbled()))
}

/// A fault with the bytes around it in hex, each row after its offset.
pub fn render(fault: &Diagnostic, name: &str, input: &[u8]) -> String {
    let line = |text: &str| printable(text.as_bytes()).replace('\n', "\\n");
    let (start, end) = (fault.span.start as usize, fault.span.end as usize);
    let kind = if fault.warning { "Warning" } else { "Error" };
    let mut text =
        format!("{kind}: {}\n  {}, at byte {start} ({start:#x})", line(&fault.message), line(name));
    let _ =
        if end > start + 1 { writeln!(text, ", {} bytes", end - start) } else { writeln!(text) };
    let marked = start..end.max(start + 1);
    for first in (start / ROW * ROW..marked.end).step_by(ROW).take(MOST_ROWS) {
        let row = &input[first..input.len().min(first + ROW)];
        let hex: String = row.iter().map(|byte| format!("{byte:02x} ")).collect();
        let shown = |&byte: &u8| if byte.is_ascii_graphic() { char::from(byte) } else { '.' };
        let marks: String = (first..first + ROW)
            .map(|at| if marked.contains(&at) { "^^ " } else { "   " })
            .collect();
        let _ =
            writeln!(text, "  {first:08x}  {hex:48} {}", row.iter().map(shown).collect::<String>());
        let _ = writeln!(text, "{:12}{}", "", marks.trim_end());
    }
    text.extend(fault.label.iter().map(|label| format!("  {}\n", line(label))));
    text.extend(fault.notes.iter().map(|note| format!("  Note: {}\n", line(note))));
    text
}
