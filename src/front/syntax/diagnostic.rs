//! A located message, and the one place where it is rendered.

use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};

use super::{Sources, Span};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    /// Shown under the span.
    pub label: Option<String>,
    pub help: Option<String>,
    pub notes: Vec<String>,
    pub warning: bool,
}

/// Lines are cut to about this many bytes on either side of the span.
const CONTEXT: usize = 100;
/// A span that covers more lines is shown by its beginning.
const MOST_LINES: usize = 8;
/// The renderer numbers its margin by the lines that it is given, and takes memory for each.
const MOST_ABOVE: usize = 1_000_000;

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            message: message.into(),
            span,
            label: None,
            help: None,
            notes: Vec::new(),
            warning: false,
        }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { warning: true, ..Diagnostic::error(span, message) }
    }

    pub fn with_help(self, help: impl Into<Option<String>>) -> Diagnostic {
        Diagnostic { help: help.into(), ..self }
    }

    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let source = sources.get(self.span.file);
        self.render_in(&source.name, source.text.as_bytes(), color)
    }

    /// Renders against any bytes. Only a window around the span is shown, with everything escaped
    /// that is not printable, so the cost is small and the text cannot drive a terminal.
    pub fn render_in(&self, name: &str, bytes: &[u8], color: bool) -> String {
        let (start, mut end) = (self.span.start as usize, self.span.end as usize);
        let line_start =
            bytes[..start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let from = line_start.max(start.saturating_sub(CONTEXT));
        let mut newlines = (start..end).filter(|&at| bytes[at] == b'\n');
        end = newlines.nth(MOST_LINES - 1).unwrap_or(end).min(start + 4 * CONTEXT);
        let ends_line = end > start && bytes[end - 1] == b'\n';
        let tail = bytes[end..]
            .iter()
            .take(CONTEXT)
            .take_while(|&&byte| byte != b'\n' && !ends_line)
            .count();

        let line = memchr::memchr_iter(b'\n', &bytes[..start]).count();
        let (above, left_out) = if line < MOST_ABOVE { (line, 0) } else { (0, line) };
        let mut text = "\n".repeat(above) + if from > line_start { "..." } else { "" };
        text += &printable(&bytes[from..start]);
        let mark = text.len();
        text += &printable(&bytes[start..end]);
        let marked = mark..text.len().max(mark + 1);
        if start == end {
            text.push_str(if tail == 0 { " " } else { "" });
        }
        text += &printable(&bytes[end..end + tail]);
        let marked = marked.start
            ..(marked.end..=text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());

        let name = printable(name.as_bytes()).replace('\n', "\\n");
        let shown_column = text[above..mark].chars().count() + 1;
        let width = |chunk: std::str::Utf8Chunk<'_>| {
            chunk.valid().chars().count() + usize::from(!chunk.invalid().is_empty())
        };
        let column = bytes[line_start..start].utf8_chunks().map(width).sum::<usize>() + 1;
        let (kind, tint) = if self.warning {
            (ReportKind::Warning, Color::Yellow)
        } else {
            (ReportKind::Error, Color::Red)
        };
        let span = (name.as_str(), marked);
        let label = Label::new(span.clone())
            .with_color(tint)
            .with_message(printable(self.label.as_deref().unwrap_or("here").as_bytes()));
        let mut report = Report::build(kind, span)
            .with_config(Config::new().with_color(color).with_index_type(IndexType::Byte))
            .with_message(printable(self.message.as_bytes()))
            .with_label(label);
        report.with_notes(self.notes.iter().map(|note| printable(note.as_bytes())));
        report.with_notes(
            (left_out > 0).then(|| format!("the margin counts from line {}", line + 1)),
        );
        report.with_helps(self.help.iter().map(|help| printable(help.as_bytes())));
        let mut out = Vec::new();
        let source = ariadne::Source::from(text).with_display_line_offset(left_out);
        report.finish().write((name.as_str(), source), &mut out).expect("writing to memory");
        // The window may start late and holds escapes, so the renderer's column is not the file's.
        let place = |column| format!("{name}:{}:{column}", line + 1);
        String::from_utf8_lossy(&out).replacen(&place(shown_column), &place(column), 1)
    }
}

/// `bytes` as text that is safe for a terminal: all but printable characters, tabs and newlines are escaped.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' | '\t' | '\\' | '"' | '\'' => text.push(c),
                _ => text.extend(c.escape_debug()),
            }
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

/// A hint that names the candidate closest to `name`, if one is close.
pub fn did_you_mean<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let lower = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 && name.len() < 100)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= (name.len() / 3).max(1))
        .min()
        .map(|(_, candidate)| format!("did you mean `{candidate}`?"))
}
