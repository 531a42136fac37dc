//! Foreign text in a Markdown page, where it must be no markup.

fn line(text: &str) -> String {
    specgen::printable(text.as_bytes()).replace('\n', "\\n").replace('\r', "\\r")
}

/// As code within a line.
pub fn code(text: &str) -> String {
    let text = line(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// As a block of code, which has to follow an empty line.
pub fn block(text: &str) -> String {
    text.lines().map(|own| format!("    {}\n", line(own))).collect()
}

/// As words that go on a line. What it has between backticks stays code.
pub fn words(text: &str) -> String {
    let text = line(&text.replace('\n', " "));
    let escaped = |part: &str| -> String {
        let escape = |c: char| "\\`*_[]<>&~|$!".contains(c).then_some('\\');
        part.chars().flat_map(|c| escape(c).into_iter().chain([c])).collect()
    };
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len().is_multiple_of(2) || text.contains("``") {
        return escaped(&text);
    }
    let shown = |(at, part): (usize, &&str)| if at % 2 == 0 { escaped(part) } else { code(part) };
    parts.iter().enumerate().map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_ends_its_own_quotation() {
        assert_eq!(code("a`` <b>\n# c"), "``` a`` <b>\\n# c ```");
        assert_eq!(block("a\n\n<b>"), "    a\n    \n    <b>\n");
        assert_eq!(words("`a<b` <i>\n[x](y)"), "`a<b` \\<i\\> \\[x\\](y)");
        assert_eq!(words("` <i>"), "\\` \\<i\\>");
    }
}
