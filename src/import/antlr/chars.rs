//! ANTLR's literals and sets of characters, and what `caseInsensitive` makes of them.
//!
//! That option is not Unicode's case folding. It gives the two ends of each range their lower and
//! their upper case, and leaves properties such as `\p{Lu}` alone.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, Read};
use crate::grammar::{Node, regex_char, regex_range};

/// The characters of a literal whose opening quote has been read.
pub fn literal(cursor: &mut Cursor<'_>) -> Read<Vec<u32>> {
    let mut text = Vec::new();
    while !cursor.eat("'") {
        text.push(character(cursor)?);
    }
    Ok(text)
}

/// What a literal with these characters matches.
pub fn text(characters: &[u32], caseless: bool) -> Node {
    let units = characters.iter().flat_map(|&c| {
        char::from_u32(c).map_or(vec![c as u16], |c| c.encode_utf16(&mut [0; 2]).to_vec())
    });
    let text = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    let has_case = |c: char| lower(c.into()) != upper(c.into());
    if !caseless || !text.contains(has_case) {
        Node::Text(text)
    } else if text.chars().all(|c| c.is_ascii() || !has_case(c)) {
        Node::Caseless(text)
    } else {
        Node::Regex(caseless_regex(&text), false)
    }
}

/// A regex for `text` in any case.
pub fn caseless_regex(text: &str) -> String {
    let either = |c: u32| {
        if lower(c) == upper(c) { regex_char(c) } else { format!("[{}]", range(c, c, true)) }
    };
    text.chars().map(|c| either(c.into())).collect()
}

/// A range as it can stand in a class. It gets a second case only if both its ends are in the
/// same case, and are as far apart in the other.
pub fn range(low: u32, high: u32, caseless: bool) -> String {
    let (small, capital) = ((lower(low), lower(high)), (upper(low), upper(high)));
    let same_case = (small.0 == low) == (small.1 == high);
    let same_width = small.1.wrapping_sub(small.0) == capital.1.wrapping_sub(capital.0);
    if caseless && small != capital && same_case && same_width {
        regex_range(small.0, small.1) + &regex_range(capital.0, capital.1)
    } else {
        regex_range(low, high)
    }
}

/// Unicode's simple mapping, from one character to one.
fn lower(code: u32) -> u32 {
    char::from_u32(code).and_then(|c| c.to_lowercase().next()).map_or(code, u32::from)
}

/// Unicode's simple mapping, from one character to one.
fn upper(code: u32) -> u32 {
    match char::from_u32(code).map(char::to_uppercase) {
        Some(mut full) if full.len() == 1 => full.next().map_or(code, u32::from),
        // Of those whose full mapping is longer, only Greek vowels with an iota below have one.
        _ => (code.saturating_add(8)..=code.saturating_add(9))
            .find(|&capital| lower(capital) == code)
            .unwrap_or(code),
    }
}

fn character(cursor: &mut Cursor<'_>) -> Read<u32> {
    match cursor.bump() {
        None | Some('\n') => cursor.error("this literal or set does not end on its line"),
        Some('\\') if cursor.eat("u{") => cursor
            .number(16)?
            .filter(|_| cursor.eat("}"))
            .map_or_else(|| cursor.error("expected hexadecimal digits and `}`"), Ok),
        Some('\\') if cursor.eat("u") => {
            let value =
                cursor.rest().get(..4).and_then(|digits| u32::from_str_radix(digits, 16).ok());
            value
                .inspect(|_| cursor.at += 4)
                .map_or_else(|| cursor.error("expected four hexadecimal digits"), Ok)
        }
        Some('\\') => Ok(cursor.bump().map_or(0, |c| {
            [('n', 10), ('r', 13), ('t', 9), ('b', 8), ('f', 12)]
                .iter()
                .find(|known| known.0 == c)
                .map_or(c.into(), |known| known.1)
        })),
        Some(c) => Ok(c.into()),
    }
}

/// The range of a property such as `InBasic_Latin` or `Block=Cyrillic`. Regexes know the other properties.
fn block(property: &str) -> Option<String> {
    let loose = |name: &str| name.replace([' ', '_', '-'], "").to_lowercase();
    let property = loose(property);
    let name = ["in", "block=", "blk="].iter().find_map(|prefix| property.strip_prefix(prefix))?;
    static BLOCKS: OnceLock<FxHashMap<String, String>> = OnceLock::new();
    let blocks = ('\0'..=char::MAX).step_by(16).filter_map(unicode_blocks::find_unicode_block);
    BLOCKS
        .get_or_init(|| {
            blocks
                .map(|block| (loose(block.name()), regex_range(block.start(), block.end())))
                .collect()
        })
        .get(name)
        .cloned()
}

/// The inside of a class, in the syntax of our regexes.
pub fn set(cursor: &mut Cursor<'_>, caseless: bool) -> Read<String> {
    let mut inside = String::new();
    while !cursor.eat("]") {
        if cursor.rest().starts_with("\\p{") || cursor.rest().starts_with("\\P{") {
            let (escape, name) = cursor.take_while(|c| c != '}').split_at(3);
            inside += &match block(name) {
                Some(range) if escape == "\\P{" => format!("[^{range}]"),
                Some(range) => range,
                None => format!("{escape}{name}}}"),
            };
            cursor.expect("}")?;
        } else {
            let low = character(cursor)?;
            let is_range = !cursor.rest().starts_with("-]") && cursor.eat("-");
            let high = if is_range { character(cursor)? } else { low };
            inside += &range(low, high, caseless);
        }
    }
    // A set of surrogates alone has no characters.
    Ok(if inside.is_empty() { "^\\s\\S".to_owned() } else { inside })
}
