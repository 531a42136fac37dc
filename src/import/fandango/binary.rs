//! Fandango's forms for binary formats: single bits, and counts that an earlier symbol gives.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::occurrences;
use crate::cursor::Read;
use crate::grammar::{Grammar, Node, identifier};
use crate::syntax::Diagnostic;

/// The names that stand for the two bits until they are packed. No symbol has a space in its name.
pub const BITS: [&str; 2] = ["bit 0", "bit 1"];
const MAX_BITS: usize = 4096;
const MAX_PATTERNS: usize = 256;

/// Each is a row of bits, of which some may be either.
type Patterns = Vec<Vec<Option<bool>>>;

/// Writes each run of bits as bytes. Gives the symbols that were made of bits.
pub fn pack_bits(grammar: &mut Grammar) -> Read<FxHashSet<String>> {
    let mut known: FxHashMap<String, Patterns> = BITS
        .iter()
        .zip([false, true])
        .map(|(name, bit)| ((*name).to_owned(), vec![vec![Some(bit)]]))
        .collect();
    loop {
        let unknown = grammar.rules.iter().filter(|rule| !known.contains_key(&rule.name));
        let found = Vec::from_iter(
            unknown.filter_map(|rule| Some((rule.name.clone(), patterns(&rule.body, &known)?))),
        );
        if found.is_empty() {
            break;
        }
        known.extend(found);
    }
    let is_partial = |name: &str| known.get(name).is_some_and(|all| bytes(all).is_none());
    grammar.retain(|rule| !is_partial(&rule.name) || rule.name == "start");
    for rule in &mut grammar.rules {
        rule.body = packed(&rule.body, &known);
        if let Some((_, span)) =
            rule.body.references().into_iter().find(|found| is_partial(found.0))
        {
            let help =
                "bits are imported where those that stand together in a rule fill whole bytes"
                    .to_owned();
            return Err(Diagnostic::error(span, "these bits do not fill a byte").with_help(help));
        }
    }
    Ok(known.into_keys().collect())
}

/// None unless it is made of bits alone, and of a fixed number.
fn patterns(node: &Node, known: &FxHashMap<String, Patterns>) -> Option<Patterns> {
    let then = |heads: Patterns, tails: &Patterns| {
        (heads.len() * tails.len() <= MAX_PATTERNS && heads[0].len() + tails[0].len() <= MAX_BITS)
            .then(|| {
                heads
                    .iter()
                    .flat_map(|head| tails.iter().map(|tail| [&head[..], tail].concat()))
                    .collect()
            })
    };
    match node {
        Node::Rule(name, _) => known.get(name).cloned(),
        Node::Seq(items) if !items.is_empty() => items
            .iter()
            .try_fold(vec![Vec::new()], |heads, item| then(heads, &patterns(item, known)?)),
        Node::Repeat(item, min @ 1.., max) if Some(*min) == *max => {
            let item = patterns(item, known)?;
            (0..*min).try_fold(vec![Vec::new()], |heads, _| then(heads, &item))
        }
        Node::Choice(branches) => {
            let all = branches
                .iter()
                .map(|branch| patterns(branch, known))
                .collect::<Option<Vec<_>>>()?
                .concat();
            let is_either = all.contains(&vec![Some(false)]) && all.contains(&vec![Some(true)]);
            let width = all.first()?.len();
            (all.iter().all(|row| row.len() == width) && all.len() <= MAX_PATTERNS)
                .then(|| if is_either { vec![vec![None]] } else { all })
        }
        _ => None,
    }
}

/// None unless they fill whole bytes.
fn bytes(patterns: &Patterns) -> Option<Node> {
    let class = |bits: &[Option<bool>; 8]| {
        let fits =
            |byte: &u8| (0..8).all(|at| bits[at].is_none_or(|bit| bit == (byte << at & 0x80 != 0)));
        let members: Vec<u8> = (0..=u8::MAX).filter(fits).collect();
        let range = |run: &[u8]| match run {
            [first, .., last] => format!("\\x{first:02x}-\\x{last:02x}"),
            _ => format!("\\x{:02x}", run[0]),
        };
        let ranges = members.chunk_by(|low, high| low + 1 == *high).map(range);
        Node::Regex(format!("[{}]", ranges.collect::<String>()), true)
    };
    let row = |row: &Vec<Option<bool>>| {
        let (whole, rest) = row.as_chunks();
        rest.is_empty().then(|| Node::seq(whole.iter().map(class).collect()))
    };
    patterns.iter().map(row).collect::<Option<_>>().map(Node::choice)
}

fn packed(node: &Node, known: &FxHashMap<String, Patterns>) -> Node {
    let whole = |node: &Node| patterns(node, known).as_ref().and_then(bytes);
    match node {
        Node::Rule(..) => node.clone(),
        Node::Seq(items) => {
            let (mut done, mut rest) = (Vec::new(), &items[..]);
            while let Some(first) = rest.first() {
                let is_partial = patterns(first, known).is_some() && whole(first).is_none();
                let mut runs = (2..=rest.len()).take_while(|_| is_partial);
                let run =
                    runs.find_map(|end| Some((whole(&Node::Seq(rest[..end].to_vec()))?, end)));
                let (node, length) = run.unwrap_or_else(|| (packed(first, known), 1));
                done.push(node);
                rest = &rest[length..];
            }
            Node::seq(done)
        }
        Node::Choice(branches) => {
            Node::Choice(branches.iter().map(|branch| packed(branch, known)).collect())
        }
        Node::Repeat(item, min, max) => match whole(node).filter(|_| whole(item).is_none()) {
            Some(bytes) => bytes,
            None => packed(item, known).repeated(*min, *max),
        },
        Node::Counted(item, counter, span) => {
            Node::Counted(Box::new(packed(item, known)), counter.clone(), *span)
        }
        other => other.clone(),
    }
}

/// Labels the symbol that each count reads, if that stands before it in its rule, and only there.
/// A symbol of `bits` is read as a binary number.
pub fn resolve_counts(grammar: &mut Grammar, bits: &FxHashSet<String>) {
    let mut lost = Vec::new();
    for rule in &mut grammar.rules {
        let whole = rule.body.clone();
        let mut resolved = Vec::new();
        rule.body.visit(&mut |node| {
            let Node::Seq(items) = node else { return };
            for at in 0..items.len() {
                let Node::Rule(name, _) = items[at].clone() else { continue };
                let (label, before) = (identifier(&name), resolved.len());
                let (head, tail) = items.split_at_mut(at + 1);
                for item in tail.iter_mut().filter(|_| occurrences(&whole, &name).most == 1) {
                    item.visit(&mut |node| {
                        if let Node::Counted(_, counter, span) = node
                            && *counter == name
                        {
                            *counter = format!(
                                "{}({label})",
                                if bits.contains(&name) { "be" } else { "int" }
                            );
                            resolved.push(*span);
                        }
                    });
                }
                if resolved.len() > before {
                    head[at] = Node::Labelled(label, Box::new(head[at].clone()));
                }
            }
        });
        rule.body.visit(&mut |node| {
            if let Node::Counted(item, counter, span) = node.clone()
                && !resolved.contains(&span)
            {
                lost.push((span, format!("int(<{counter}>)")));
                *node = item.repeated(0, None);
            }
        });
    }
    for (span, source) in lost {
        grammar.omit(span, &source, "this computed count is imported as any count");
    }
}
