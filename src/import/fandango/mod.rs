//! Reads Fandango's `.fan` files.

mod binary;
mod constraints;
mod facts;
mod python;
mod regex;
mod standard;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::cursor::{Cursor, Read};
use super::grammar::{Grammar, Node, Role};
use crate::syntax::{Span, printable};
use constraints::{Constraint, expressions};
use facts::{Facts, occurrences};
use python::Literal;

/// How often the constraints are put to the checker, which may stop at the first mistakes.
const MAX_CHECKS: usize = 10;

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let mut others = Vec::new();
    for mut cursor in files.iter().copied() {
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
    add_standard_symbols(grammar, &files)?;
    let bits = binary::pack_bits(grammar)?;
    binary::resolve_counts(grammar, &bits);
    grammar.root = grammar.rule("start").or(grammar.rules.first()).map(|rule| rule.name.clone());
    if !grammar.undefined().is_empty() {
        return Ok(());
    }
    let reads_bits =
        |source: &Cursor<'_>| bits.iter().any(|name| source.rest().contains(&format!("<{name}>")));
    let sources = others.iter().filter(|other| other.0).map(|other| other.1);
    let sources: Vec<_> = sources.filter(|source| !reads_bits(source)).collect();
    if !sources.is_empty() {
        let mut facts = Facts::new(grammar);
        let translate = |source| constraints::translate(source, &mut facts);
        let constraints = sources.into_iter().filter_map(translate).collect();
        add_constraints(grammar, constraints);
    }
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
    let name = python::string(&mut cursor).ok().filter(|name| !name.bytes)?;
    eat(&mut cursor, ")").then_some(name.text)
}

fn to_end(cursor: Cursor<'_>) -> Span {
    Span::new(cursor.file, cursor.at, cursor.text.len())
}

/// Defines the standard symbols that the grammar needs. `<_name>` is a rule of its own only if
/// some file has it.
fn add_standard_symbols(grammar: &mut Grammar, files: &[Cursor<'_>]) -> Read<()> {
    let mut index = 0;
    while let Some(body) = grammar.rules.get(index).map(|rule| rule.body.clone()) {
        for (name, span) in body.references() {
            let plain = name.strip_prefix('_').unwrap_or(name);
            let definition = standard::definition(plain);
            let Some(mut definition) = definition.filter(|_| grammar.rule(name).is_none()) else {
                continue;
            };
            let inner = format!("<_{name}>");
            if name == plain && files.iter().any(|file| file.text.contains(&inner)) {
                definition = inner;
            }
            let mut body = alternatives(&mut Cursor::new(span.file, &definition), grammar)?;
            body.visit(&mut |node| {
                if let Node::Rule(_, place) = node {
                    *place = span;
                }
            });
            grammar.add(name, span, Role::Plain, body);
        }
        index += 1;
    }
    Ok(())
}

/// Adds those constraints whose translation is well typed, which only the checker can tell.
fn add_constraints(grammar: &mut Grammar, mut constraints: Vec<Constraint<'_>>) {
    for _ in 0..MAX_CHECKS {
        if constraints.is_empty() {
            return;
        }
        let mut trial = grammar.clone();
        add_labels(&mut trial, &constraints);
        for (number, Constraint { source, expr, caveats, .. }) in (1..).zip(&constraints) {
            for caveat in caveats {
                trial.omit(to_end(*source), source.rest(), caveat);
            }
            let doc = printable(
                source.rest().split_whitespace().collect::<Vec<_>>().join(" ").as_bytes(),
            );
            trial.items.push((
                format!("/// {doc}\nrequire constraint_{number}: {expr};"),
                to_end(*source),
            ));
        }
        if constraints.iter().any(|constraint| constraint.expr.contains("int(numeral(")) {
            trial.items.push((expressions::NUMERAL.to_owned(), Span::default()));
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

/// Labels each use of the rules that the constraints read as children, with the rule's name.
fn add_labels(grammar: &mut Grammar, constraints: &[Constraint<'_>]) {
    let names = grammar.names();
    let labels: BTreeMap<String, &String> = (constraints.iter())
        .flat_map(|constraint| &constraint.labels)
        .map(|&index| (grammar.rules[index].name.clone(), &names[index]))
        .collect();
    for rule in &mut grammar.rules {
        let used: FxHashSet<String> =
            rule.body.references().into_iter().map(|(name, _)| name.to_owned()).collect();
        for (child, &label) in used.iter().filter_map(|name| labels.get_key_value(name)) {
            let is_list = occurrences(&rule.body, child).most > 1;
            let alternatives = match &mut rule.body {
                Node::Choice(branches) => &mut branches[..],
                only => std::slice::from_mut(only),
            };
            for alternative in alternatives {
                // A label that is a list in one alternative must be a list in all.
                let needs_list = is_list && occurrences(alternative, child).most == 1;
                alternative.visit(&mut |node| {
                    if matches!(node, Node::Rule(name, _) if name == child) {
                        let labelled = Node::Labelled(label.clone(), Box::new(node.clone()));
                        *node = if needs_list { labelled.repeated(1, Some(1)) } else { labelled };
                    } else if let Node::Labelled(outer, inner) = node
                        && matches!(&**inner, Node::Labelled(own, _) if own == outer)
                    {
                        // A count has given it the same label.
                        *node = (**inner).clone();
                    }
                });
            }
        }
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

/// A string, which is a regex if it is raw.
fn terminal(cursor: &mut Cursor<'_>, grammar: &mut Grammar) -> Read<Node> {
    let start = cursor.at;
    let Literal { text, raw, bytes } = python::string(cursor)?;
    Ok(if raw {
        let (regex, caveats) = regex::translate(&text, bytes);
        for caveat in caveats {
            grammar.omit(cursor.since(start), &cursor.text[start..cursor.at], caveat);
        }
        Node::Regex(regex, bytes)
    } else if bytes {
        Node::Bytes(text.chars().map(|c| c as u8).collect())
    } else {
        Node::Text(text)
    })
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
    } else if let Some(bit) = ["0", "1"].iter().position(|bit| cursor.eat(bit)) {
        Node::Rule(binary::BITS[bit].to_owned(), cursor.since(start))
    } else {
        terminal(cursor, grammar)?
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
    let call = &mut Cursor::new(cursor.file, inside);
    if let Some(counter) = (eat(call, "int") && eat(call, "(")).then(|| symbol(call)).flatten()
        && call.rest().trim() == ")"
    {
        let counted = Node::Counted(Box::new(atom), counter.to_owned(), cursor.since(start));
        return cursor.expect("}").map(|()| counted);
    }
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
