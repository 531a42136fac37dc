//! Reads Fandango's `.fan` files.

use rustc_hash::FxHashSet;

use super::cursor::{Cursor, Read};
use super::grammar::{Grammar, Node, Role, identifier, regex_char};
use super::python;
use crate::ir::{Dfa, Pattern, reach, reversed};
use crate::syntax::ast::Regex;
use crate::syntax::{Span, printable};

/// Fandango's standard symbols: their regexes, and whether those are over bytes.
const STANDARD: &[(&str, &str, bool)] = &[
    ("digit", "[0-9]", false),
    ("hexdigit", "[0-9a-fA-F]", false),
    ("octdigit", "[0-7]", false),
    ("ascii_letter", "[a-zA-Z]", false),
    ("ascii_lowercase_letter", "[a-z]", false),
    ("ascii_uppercase_letter", "[A-Z]", false),
    ("punctuation", "[[:punct:]]", false),
    ("whitespace", r"[ \t\n\r\x0b\x0c]", false),
    ("printable", r"[ -~\t\n\r\x0b\x0c]", false),
    ("alphanum", "[a-zA-Z0-9_]", false),
    ("any_letter", r"\w", false),
    ("any_digit", r"\d", false),
    ("any_whitespace", r"\s", false),
    ("any_non_letter", r"\W", false),
    ("any_non_digit", r"\D", false),
    ("any_non_whitespace", r"\S", false),
    ("any_char", "(?s).", false),
    ("char", "(?s).", false),
    ("ascii_char", r"[\x00-\x7f]", false),
    ("ascii_control", r"[\x00-\x20\x7f]", false),
    ("utf8_char", "(?s).", false),
    ("utf8_char1", r"[\x00-\x7f]", false),
    ("utf8_char2", r"[\xc2-\xdf][\x80-\xbf]", true),
    ("utf8_char3", r"[\xe0-\xef][\x80-\xbf]{2}", true),
    ("utf8_char4", r"[\xf0-\xf5][\x80-\xbf]{3}", true),
    ("utf8_continuation_byte", r"[\x80-\xbf]", true),
    ("byte", r"[\x00-\xff]", true),
    ("int8", r"[\x00-\xff]", true),
    ("int16", r"[\x00-\xff]{2}", true),
    ("int32", r"[\x00-\xff]{4}", true),
    ("int64", r"[\x00-\xff]{8}", true),
    ("float32", r"[\x00-\xff]{4}", true),
    ("float64", r"[\x00-\xff]{8}", true),
    ("DEL", r"\x7f", false),
];
/// The standard symbols for the characters from 0 on.
const CONTROLS: &str = "NUL SOH STX ETX EOT ENQ ACK BEL BS HT LF VT FF CR SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC FS GS RS US SP";
/// How often the constraints are put to the checker, which may stop at the first mistakes.
const MAX_CHECKS: usize = 10;

/// A constraint as an expression, with the rules that it needs as labels.
struct Constraint<'t> {
    source: Cursor<'t>,
    expr: String,
    labels: Vec<String>,
}

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let mut others = Vec::new();
    for mut cursor in files {
        while let Some(mut statement) = statement(&mut cursor) {
            let mut after = statement;
            match symbol(&mut after)
                .map(|name| (name, after.since(statement.at)))
                .filter(|_| eat(&mut after, "::="))
            {
                Some((name, span)) => rule(&mut after, name, span, grammar)?,
                None if statement.rest().starts_with('<') && statement.rest().contains(":=") => {
                    return after.error("expected `::=`");
                }
                None if included(statement).is_some() => {}
                None => others.push((python::keyword(&mut statement, "where"), statement)),
            }
        }
    }
    let missing = grammar
        .rules
        .iter()
        .flat_map(|rule| rule.body.references())
        .filter(|(name, _)| grammar.rule(name).is_none());
    for (name, span, body) in missing
        .filter_map(|(name, span)| Some((name.to_owned(), span, standard(name)?)))
        .collect::<Vec<_>>()
    {
        grammar.add(&name, span, Role::Plain, body);
    }
    grammar.root = grammar.rule("start").or(grammar.rules.first()).map(|rule| rule.name.clone());
    let Some(root) = grammar.root.clone().filter(|_| grammar.undefined().is_empty()) else {
        return Ok(());
    };
    let padded = padded(grammar);
    let translate = |source| {
        python::constraint(source, &root, &padded).map(|(expr, labels)| Constraint {
            source,
            expr,
            labels,
        })
    };
    add_constraints(
        grammar,
        others.iter().filter(|other| other.0).filter_map(|other| translate(other.1)).collect(),
    );
    let kept: FxHashSet<Span> = grammar.items.iter().map(|item| item.1).collect();
    for (is_constraint, statement) in
        others.into_iter().filter(|other| !kept.contains(&to_end(other.1)))
    {
        let message = if is_constraint {
            "this constraint has no equivalent, and is not carried over"
        } else {
            "Python is not carried over"
        };
        grammar.omit(to_end(statement), statement.rest(), message);
    }
    Ok(())
}

/// The files that `include` names.
pub fn uses(mut cursor: Cursor<'_>) -> Vec<String> {
    std::iter::from_fn(|| statement(&mut cursor)).filter_map(included).collect()
}

fn included(mut cursor: Cursor<'_>) -> Option<String> {
    (python::keyword(&mut cursor, "include") && eat(&mut cursor, "("))
        .then(|| skip(&mut cursor))?;
    let Ok(Node::Text(name)) = python::string(&mut cursor) else { return None };
    eat(&mut cursor, ")").then_some(name)
}

fn to_end(cursor: Cursor<'_>) -> Span {
    Span::new(cursor.file, cursor.at, cursor.text.len())
}

fn standard(name: &str) -> Option<Node> {
    let name = name.trim_start_matches('_');
    let control = CONTROLS
        .split(' ')
        .position(|known| known == name)
        .map(|code| Node::Regex(regex_char(code as u32), false));
    control.or_else(|| {
        STANDARD
            .iter()
            .find(|known| known.0 == name)
            .map(|known| Node::Regex(known.1.to_owned(), known.2))
    })
}

/// The rules whose text can hold a blank or a `_`, by their names in a spec.
fn padded(grammar: &Grammar) -> FxHashSet<String> {
    fn in_pattern(pattern: &Pattern) -> bool {
        match pattern {
            Pattern::Literal(bytes) => bytes.iter().any(|byte| PADDING.contains(byte)),
            Pattern::Class(_) => Dfa::build([pattern])
                .is_some_and(|dfa| PADDING.iter().any(|&byte| dfa.accepts(&[byte]))),
            Pattern::Seq(items) => items.iter().any(in_pattern),
            Pattern::Choice(branches) => branches.iter().any(|branch| in_pattern(&branch.1)),
            Pattern::Repeat { item, .. } => in_pattern(item),
        }
    }
    const PADDING: &[u8] = b" \t\n\r_";
    let is_padded = |index: &u32| {
        let mut found = false;
        grammar.rules[*index as usize].body.walk(&mut |node| {
            found = found
                || match node {
                    Node::Text(text) => text.bytes().any(|byte| PADDING.contains(&byte)),
                    Node::Bytes(bytes) => bytes.iter().any(|byte| PADDING.contains(byte)),
                    Node::Regex(pattern, bytes) => Pattern::parse(&Regex {
                        pattern: pattern.clone(),
                        bytes: *bytes,
                        span: Span::default(),
                    })
                    .is_ok_and(|pattern| in_pattern(&pattern)),
                    _ => false,
                }
        });
        found
    };
    let above =
        reach(&reversed(&grammar.call_graph()), (0..grammar.rules.len() as u32).filter(is_padded));
    grammar
        .rules
        .iter()
        .zip(above)
        .filter(|pair| pair.1)
        .map(|pair| identifier(&pair.0.name))
        .collect()
}

/// Adds those constraints whose translation is well typed, which only the checker can tell.
fn add_constraints(grammar: &mut Grammar, mut constraints: Vec<Constraint<'_>>) {
    for _ in 0..MAX_CHECKS {
        if constraints.is_empty() {
            return;
        }
        let mut trial = grammar.clone();
        add_labels(
            &mut trial,
            &constraints.iter().flat_map(|constraint| &constraint.labels).collect(),
        );
        for (number, Constraint { source, expr, .. }) in (1..).zip(&constraints) {
            let doc = printable(
                source.rest().split_whitespace().collect::<Vec<_>>().join(" ").as_bytes(),
            );
            trial.items.push((
                format!("/// {doc}\nrequire constraint_{number}: {expr};"),
                to_end(*source),
            ));
        }
        if constraints.iter().any(|constraint| constraint.expr.contains("int(numeral(")) {
            trial.items.push((python::NUMERAL.to_owned(), Span::default()));
        }
        let wrong: FxHashSet<Span> =
            trial.print("").mistakes().into_iter().map(|mistake| mistake.span).collect();
        let before = constraints.len();
        constraints.retain(|constraint| !wrong.contains(&to_end(constraint.source)));
        if wrong.is_empty() {
            *grammar = trial;
        }
        if constraints.len() == before {
            return;
        }
    }
}

/// Labels each use of these rules with the rule's name, so that `<a>.<name>` can be written `a.name`.
fn add_labels(grammar: &mut Grammar, names: &FxHashSet<&String>) {
    for rule in &mut grammar.rules {
        rule.body.visit(&mut |node| {
            if let Node::Rule(used, _) = node
                && names.contains(&identifier(used))
            {
                *node = Node::Labelled(used.clone(), Box::new(node.clone()));
            }
        });
    }
}

/// The next logical line and its indented continuations, as a cursor that ends with it.
fn statement<'t>(cursor: &mut Cursor<'t>) -> Option<Cursor<'t>> {
    skip(cursor);
    let (is_rule, start, mut depth) = (cursor.peek()? == '<', *cursor, 0);
    while let Some(c) = cursor.peek() {
        match c {
            ';' if depth <= 0 && is_rule => break,
            '\n' if depth <= 0 => {
                let mut next = *cursor;
                next.take_while(|c| c == '\n');
                let line = next.rest().lines().next().unwrap_or_default().trim_start();
                let is_own =
                    line.starts_with('<') && line.contains("::=") || line.starts_with("where ");
                if is_own || !next.rest().starts_with([' ', '\t', '|']) {
                    break;
                }
                *cursor = next;
            }
            '#' => _ = cursor.take_while(|c| c != '\n'),
            '"' | '\'' => {
                let opening = *cursor;
                if python::string(cursor).is_err() {
                    *cursor = opening;
                    cursor.take_while(|c| c != '\n');
                }
            }
            _ => {
                depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
                cursor.bump();
                cursor.at += usize::from(c == '\\' && cursor.rest().starts_with('\n'));
            }
        }
    }
    Some(Cursor { text: &cursor.text[..cursor.at], ..start })
}

pub fn skip(cursor: &mut Cursor<'_>) {
    while !cursor.take_while(|c| c.is_whitespace() || c == '\\' || c == ';').is_empty()
        || cursor.peek() == Some('#') && !cursor.take_while(|c| c != '\n').is_empty()
    {}
}

pub fn eat(cursor: &mut Cursor<'_>, mark: &str) -> bool {
    skip(cursor);
    cursor.eat(mark)
}

/// `<name>`
pub fn symbol<'t>(cursor: &mut Cursor<'t>) -> Option<&'t str> {
    let mut after = *cursor;
    let name = eat(&mut after, "<")
        .then(|| after.word())
        .filter(|name| !name.is_empty() && after.eat(">"))?;
    *cursor = after;
    Some(name)
}

fn rule(cursor: &mut Cursor<'_>, name: &str, span: Span, grammar: &mut Grammar) -> Read<()> {
    let body = alternatives(cursor, grammar)?;
    if [":=", "::", "="].iter().any(|mark| cursor.rest().starts_with(mark)) {
        grammar.omit(
            to_end(*cursor),
            cursor.rest(),
            "this generator is not carried over, so the rule gives all that it derives",
        );
    } else if cursor.peek().is_some() {
        return cursor.error("unexpected text after the rule");
    }
    // A later definition takes the place of an earlier one.
    grammar.add(name, span, Role::Plain, body);
    Ok(())
}

fn alternatives(cursor: &mut Cursor<'_>, grammar: &mut Grammar) -> Read<Node> {
    cursor.alternatives(&["|"], |cursor| {
        skip(cursor);
        cursor
            .peek()
            .is_some_and(|c| !"|):=".contains(c))
            .then(|| element(cursor, grammar))
            .transpose()
    })
}

/// `<sender:name>` or `<sender:receiver:name>`
fn message<'t>(cursor: &mut Cursor<'t>) -> Option<&'t str> {
    let mut after = *cursor;
    let inside =
        after.eat("<").then(|| after.take_while(|c| c.is_alphanumeric() || "_:".contains(c)))?;
    let (_, name) =
        inside.rsplit_once(':').filter(|(_, name)| !name.is_empty() && after.eat(">"))?;
    *cursor = after;
    Some(name)
}

/// The elements up to `]]`, in any order.
fn permutation(cursor: &mut Cursor<'_>, grammar: &mut Grammar) -> Read<Node> {
    fn orders(items: &[Node]) -> Node {
        let starting_with = |at: usize| {
            Node::seq(vec![items[at].clone(), orders(&[&items[..at], &items[at + 1..]].concat())])
        };
        if items.is_empty() {
            Node::EMPTY
        } else {
            Node::choice((0..items.len()).map(starting_with).collect())
        }
    }
    let (start, mut items) = (cursor.at, Vec::new());
    while !eat(cursor, "]]") {
        items.push(element(cursor, grammar)?);
    }
    cursor.may_copy(
        start,
        &Node::Seq(items.clone()),
        (1..=items.len()).fold(1, usize::saturating_mul),
    )?;
    Ok(orders(&items))
}

fn element(cursor: &mut Cursor<'_>, grammar: &mut Grammar) -> Read<Node> {
    const PARTIES: &str =
        "parties are not carried over, so the messages of all follow each other in one input";
    let start = cursor.at;
    let atom = if let Some(name) = symbol(cursor) {
        Node::Rule(name.to_owned(), cursor.since(start))
    } else if let Some(name) = message(cursor) {
        if !grammar.warnings.iter().rev().any(|warning| warning.message == PARTIES) {
            grammar.omit(cursor.since(start), &cursor.text[start..cursor.at], PARTIES);
        }
        Node::Rule(name.to_owned(), cursor.since(start))
    } else if cursor.eat("(") {
        let inner = cursor.nested(|cursor| alternatives(cursor, grammar))?;
        cursor.expect(")").map(|()| inner)?
    } else if cursor.eat("[[") {
        cursor.nested(|cursor| permutation(cursor, grammar))?
    } else if cursor.peek().is_some_and(|c| c.is_ascii_digit()) {
        return cursor.error("single bits cannot be imported; describe whole bytes, and read bits with `bits` of std.binary");
    } else {
        python::string(cursor)?
    };
    if let Some((_, min, max)) = [("?", 0, Some(1)), ("*", 0, None), ("+", 1, None)]
        .into_iter()
        .find(|suffix| eat(cursor, suffix.0))
    {
        return Ok(atom.repeated(min, max));
    } else if !eat(cursor, "{") {
        return Ok(atom);
    }
    let (start, inside) = (cursor.at, cursor.take_while(|c| c != '}'));
    let bound =
        |text: &str| if text.trim().is_empty() { Ok(None) } else { text.trim().parse().map(Some) };
    let (low, high) = inside.split_once(',').unwrap_or((inside, inside));
    let (min, max) =
        bound(low).and_then(|min| Ok((min.unwrap_or(0), bound(high)?))).unwrap_or_else(|_| {
            grammar.omit(
                cursor.since(start),
                inside,
                "this computed count is imported as any count",
            );
            (0, None)
        });
    cursor.expect("}").map(|()| atom.repeated(min, max))
}
