//! A summary as one self-contained page.

use std::fmt::{self, Write};

use super::summary::{Summary, percent};
use crate::syntax::printable;

const STYLE: &str = "\
body{font:15px/1.45 system-ui,sans-serif;max-width:960px;margin:2em auto;padding:0 1em;color:#1c2430;background:#fff}
h1{font-size:1.5em}h2{font-size:1.15em;margin-top:1.8em}svg{max-width:100%;font-size:12px}
table{border-collapse:collapse;width:100%}th,td{padding:3px 10px;border-bottom:1px solid #dde2e8;text-align:right}
th:first-child,td:first-child,th:last-child,td:last-child{text-align:left}td:last-child,.note{color:#5a6675}
pre{background:#f4f6f8;padding:.6em;white-space:pre-wrap;overflow-wrap:anywhere;margin:.3em 0 1em}
mark{background:#ffd2cc;border-bottom:2px solid #c0392b}mark:empty::after{content:' '}";
const BARS: [(&str, &str); 5] = [
    ("lexical", "#7a3e9d"),
    ("syntax", "#c0392b"),
    ("semantic", "#b9770e"),
    ("valid", "#1e8449"),
    ("other", "#5a6675"),
];
const MOST_LISTED: usize = 500;

/// Text that can only ever be text.
fn escape(text: impl AsRef<[u8]>) -> String {
    html_escape::encode_quoted_attribute(&printable(text.as_ref())).into_owned()
}

impl Summary<'_> {
    /// A page with charts, a table of the constraints, and examples. It loads nothing and runs nothing.
    pub fn html(&self) -> String {
        let mut page = String::new();
        self.page(&mut page).expect("writing to a string");
        page
    }

    fn page(&self, out: &mut String) -> fmt::Result {
        let title = format!(
            "{} inputs against {}",
            self.stages().iter().sum::<u64>(),
            escape(&self.program.sources.get(0).name)
        );
        writeln!(
            out,
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">"
        )?;
        writeln!(out, "<meta name=\"generator\" content=\"specgen\">")?;
        writeln!(
            out,
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        )?;
        writeln!(out, "<title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1>")?;
        writeln!(
            out,
            "<p>Duplicates: {} of bytes, {} of token sequences.</p>\n<h2>Stages</h2>",
            self.duplicates[0], self.duplicates[1]
        )?;
        self.stage_bars(out)?;
        writeln!(out, "<h2>Distributions</h2>")?;
        for (name, counts) in
            ["Correctness", "Semantic interestingness", "Syntactic interestingness"]
                .into_iter()
                .zip(&self.histograms)
        {
            histogram(out, name, counts)?;
        }
        writeln!(
            out,
            "<h2>Constraints</h2>\n<table><tr><th>Constraint<th>Inputs that exercise it<th>That violate it<th>Closest to a boundary<th>Meaning"
        )?;
        let mut rows: Vec<_> = self.program.constraints.iter().zip(&self.constraints).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.1.violating));
        for (constraint, figures) in rows {
            let closest =
                figures.closest.map_or("&ndash;".to_owned(), |distance| distance.to_string());
            writeln!(
                out,
                "<tr><td><code>{}</code><td>{}<td>{}<td>{closest}<td>{}",
                escape(&constraint.name),
                figures.exercised,
                figures.violating,
                escape(&constraint.doc)
            )?;
        }
        writeln!(out, "</table>\n<h2>What no input reaches</h2>")?;
        for (what, all, left) in self.unreached() {
            let items: String = left
                .iter()
                .take(MOST_LISTED)
                .map(|name| format!("<li><code>{}</code>", escape(name)))
                .collect();
            writeln!(
                out,
                "<details><summary>{} of {all} {what}</summary><ul>{items}</ul></details>",
                left.len()
            )?;
        }
        writeln!(out, "{}", if self.examples.is_empty() { "" } else { "<h2>Examples</h2>" })?;
        for example in &self.examples {
            let [before, fault, after] = example.parts.each_ref().map(escape);
            writeln!(
                out,
                "<div><b>{}</b> in <code>{}</code> <span class=\"note\">{}</span></div>",
                escape(&example.fault),
                escape(&example.name),
                escape(&example.note)
            )?;
            writeln!(out, "<pre>{before}<mark>{fault}</mark>{after}</pre>")?;
        }
        writeln!(out, "</html>")
    }

    fn stage_bars(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "<svg viewBox=\"0 0 960 {}\" role=\"img\" aria-label=\"The share of inputs at each stage\">",
            46 * (self.groups.len() + self.verdicts.len()) + 24
        )?;
        for (x, (stage, color)) in
            (0..).step_by(100).zip(&BARS[..if self.verdicts.is_empty() { 4 } else { 5 }])
        {
            writeln!(
                out,
                "<rect x=\"{x}\" width=\"12\" height=\"12\" fill=\"{color}\"/><text x=\"{}\" y=\"11\">{stage}</text>",
                x + 17
            )?;
        }
        let rows = self
            .groups
            .iter()
            .map(|row| (&row.0, &row.1[..]))
            .chain(self.verdicts.iter().map(|row| (&row.0, &row.1[..])));
        for (y, (name, counts)) in (42..).step_by(46).zip(rows) {
            let (total, mut x) = (counts.iter().sum(), 0.0);
            writeln!(out, "<text y=\"{}\">{} ({total})</text>", y - 5, escape(name))?;
            for (&count, (stage, color)) in counts.iter().zip(BARS) {
                let share = percent(count, total);
                writeln!(
                    out,
                    "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"22\" fill=\"{color}\"><title>{share:.1}% {stage}</title></rect>",
                    9.6 * share
                )?;
                if share >= 5.0 {
                    writeln!(
                        out,
                        "<text x=\"{:.1}\" y=\"{}\" fill=\"#fff\">{share:.0}%</text>",
                        x + 6.0,
                        y + 15
                    )?;
                }
                x += 9.6 * share;
            }
        }
        writeln!(out, "</svg>")
    }
}

fn histogram(out: &mut String, name: &str, counts: &[u64; 10]) -> fmt::Result {
    writeln!(
        out,
        "<svg width=\"310\" height=\"150\" role=\"img\" aria-label=\"{name}\"><text y=\"12\">{name}</text>"
    )?;
    let most = counts.iter().copied().max().unwrap_or(0);
    for (x, &count) in (0..).step_by(28).zip(counts).filter(|bar| *bar.1 > 0) {
        let top = 130.0 - 0.95 * percent(count, most);
        writeln!(
            out,
            "<rect x=\"{x}\" y=\"{top:.1}\" width=\"26\" height=\"{:.1}\" fill=\"#2e6da4\"/>",
            130.0 - top
        )?;
        writeln!(
            out,
            "<text x=\"{}\" y=\"{:.1}\" text-anchor=\"middle\" font-size=\"10\">{count}</text>",
            x + 13,
            top - 3.0
        )?;
    }
    writeln!(
        out,
        "<path d=\"M0 130.5H278\" stroke=\"#5a6675\"/><text y=\"145\">0</text><text x=\"130\" y=\"145\">0.5</text><text x=\"271\" y=\"145\">1</text></svg>"
    )
}
