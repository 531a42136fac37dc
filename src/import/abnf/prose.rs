//! Finds the rules of ABNF in the text of an RFC, among its paragraphs and page breaks.

use rustc_hash::FxHashSet;

/// A text with all that is no rule turned to spaces, so that each place stays where it is.
pub struct Rules {
    pub text: String,
    /// It had paragraphs, in which an example can look like a rule.
    pub had_prose: bool,
}

/// The name at the start of a line, and what follows it.
fn split_name(line: &str) -> Option<(&str, &str)> {
    let line = Some(line.trim_start())
        .filter(|line| line.starts_with(|c: char| c.is_ascii_alphabetic()))?;
    let (name, rest) = line.split_at(line.find(|c| !is_in_name(c)).unwrap_or(line.len()));
    Some((name, rest.trim_start()))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_".contains(c)
}

fn is_page_break(line: &str) -> bool {
    let line = line.trim();
    line.ends_with(']') && line.contains(" [Page ")
        || ["RFC ", "Internet-Draft "].iter().any(|start| line.starts_with(start))
            && line.contains("   ")
}

/// A line without its comment, its quoted texts and its prose values.
fn code(line: &str) -> String {
    let (mut code, mut closer) = (String::new(), None);
    for c in line.chars() {
        match (closer, c) {
            (Some(end), _) => closer = closer.filter(|_| c != end),
            (None, ';') => break,
            (None, '"' | '<') => {
                closer = Some(if c == '<' { '>' } else { c });
                code.push('"');
            }
            (None, _) => code.push(c),
        }
    }
    code
}

/// Whether code has only the marks of ABNF, and the names of rules.
fn is_grammar(code: &str, names: &FxHashSet<String>) -> bool {
    code.split(|c: char| c.is_whitespace() || "\"()[]/|*#".contains(c)).all(|word| {
        let word = word.trim_start_matches(|c: char| c.is_ascii_digit());
        word.is_empty() || word.starts_with('%') || names.contains(&word.to_ascii_lowercase())
    })
}

/// `core` has the rules that need no definition.
pub fn rules(text: &str, core: &str) -> Rules {
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let defined = |at: usize| {
        let (name, rest) = split_name(lines[at])?;
        let next =
            lines.get(at + 1).filter(|_| rest.is_empty()).map_or(rest, |line| line.trim_start());
        next.starts_with('=').then_some(name)
    };
    let own = (0..lines.len()).filter_map(defined);
    let names = own.chain(core.lines().filter_map(|line| Some(split_name(line)?.0)));
    let names: FxHashSet<String> = names.map(str::to_ascii_lowercase).collect();
    let mut found = Rules { text: String::with_capacity(text.len()), had_prose: false };
    // The indentation of the rule that is open, and of the paragraph that is.
    let (mut rule, mut prose) = (None, None);
    let (mut is_after_gap, mut is_unfinished, mut depth) = (true, false, 0);
    for (at, line) in lines.iter().enumerate() {
        let (indent, code) = (line.len() - line.trim_start().len(), code(line));
        let is_gap = line.trim().is_empty() || is_page_break(line);
        let is_kept = if is_gap || code.trim().is_empty() {
            !is_gap
        } else if defined(at).is_some()
            && (prose != Some(indent)
                || is_grammar(code.split_once('=').unwrap_or_default().1, &names))
        {
            (rule, prose, depth) = (Some(indent), None, 0);
            true
        } else {
            let is_grammar = is_grammar(&code, &names);
            let is_deeper = rule.is_some_and(|rule| indent > rule);
            let goes_on =
                is_unfinished || is_grammar || !is_after_gap && (is_deeper || !found.had_prose);
            // A rule in another notation is a mistake to show.
            let is_foreign = prose.is_none()
                && split_name(line)
                    .is_some_and(|own| own.1.starts_with("::=") || own.1.starts_with(":="));
            rule.is_some() && goes_on || is_foreign
        };
        if is_gap {
            (prose, is_after_gap) = (None, true);
        } else if !is_kept {
            (rule, prose, found.had_prose) = (None, Some(indent), true);
        } else if !code.trim().is_empty() {
            depth +=
                code.matches(['(', '[']).count() as i64 - code.matches([')', ']']).count() as i64;
            (is_unfinished, is_after_gap) =
                (depth > 0 || code.trim_end().ends_with(['/', '|', '=']), false);
        }
        match is_kept {
            true => found.text.push_str(line),
            false => {
                found.text.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }))
            }
        }
    }
    found
}
