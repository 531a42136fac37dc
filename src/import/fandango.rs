//! Reads Fandango's `.fan` files.

use super::cursor::{Cursor, Read};
use super::grammar::{Grammar, Node, Role, Rule, identifier};
use super::python;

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
    ("alphanum", "[a-zA-Z0-9]", false),
    ("any_char", "(?s).", false),
    ("char", "(?s).", false),
    ("ascii_char", r"[\x00-\x7f]", false),
    ("ascii_control", r"[\x00-\x1f\x7f]", false),
    ("utf8_char", "(?s).", false),
    ("byte", r"[\x00-\xff]", true),
    ("int8", r"[\x00-\xff]", true),
    ("int16", r"[\x00-\xff]{2}", true),
    ("int32", r"[\x00-\xff]{4}", true),
    ("int64", r"[\x00-\xff]{8}", true),
    ("float32", r"[\x00-\xff]{4}", true),
    ("float64", r"[\x00-\xff]{8}", true),
    ("NUL", r"\x00", false),
    ("HT", r"\t", false),
    ("LF", r"\n", false),
    ("CR", r"\r", false),
    ("ESC", r"\x1b", false),
    ("SP", " ", false),
    ("DEL", r"\x7f", false),
];

pub fn read(files: Vec<Cursor<'_>>, grammar: &mut Grammar) -> Read<()> {
    let mut others = Vec::new();
    for mut cursor in files {
        while let Some(mut statement) = statement(&mut cursor) {
            let mut after = statement;
            match symbol(&mut after).filter(|_| eat(&mut after, "::=")) {
                Some(name) => rule(&mut after, name, grammar)?,
                None if statement.rest().starts_with('<') && statement.rest().contains(":=") => return after.error("expected `::=`"),
                None => others.push((statement.eat("where"), statement)),
            }
        }
    }
    for (name, _) in grammar.rules.iter().flat_map(|rule| rule.body.references()).collect::<Vec<_>>() {
        let standard = STANDARD.iter().find(|known| known.0 == name.trim_start_matches('_')).filter(|_| grammar.rule(&name).is_none());
        grammar.rules.extend(standard.map(|known| Rule { name, role: Role::Plain, body: Node::Regex(known.1.to_owned(), known.2) }));
    }
    grammar.root = grammar.rule("start").or(grammar.rules.first()).map(|rule| rule.name.clone());
    for (is_constraint, statement) in others {
        let span = Cursor { at: statement.text.len(), ..statement }.since(statement.at);
        let name = format!("constraint_{}", grammar.items.len() + 1);
        let root = grammar.root.clone().unwrap_or_default();
        let item = python::constraint(statement, &root).filter(|_| is_constraint).map(|(expr, labels)| {
            let before: Vec<Node> = grammar.rules.iter().map(|rule| rule.body.clone()).collect();
            labels.iter().for_each(|label| add_label(grammar, label));
            grammar
                .items
                .push(format!("/// {}\nrequire {name}: {expr};", statement.rest().split_whitespace().collect::<Vec<_>>().join(" ")));
            before
        });
        // Only the checker can tell whether the translation is well typed.
        let fits = item.is_some() && grammar.undefined().is_empty() && crate::spec::Spec::parse(&grammar.print("")).is_ok();
        if let Some(before) = item.filter(|_| !fits) {
            grammar.items.pop();
            grammar.rules.iter_mut().zip(before).for_each(|(rule, body)| rule.body = body);
        }
        if !fits {
            grammar.omit(
                span,
                statement.rest(),
                if is_constraint { "this constraint has no equivalent, and is not carried over" } else { "Python is not carried over" },
            );
        }
    }
    Ok(())
}

/// Labels each use of a rule with that rule's name, so that `<a>.<name>` can be written `a.name`.
fn add_label(grammar: &mut Grammar, name: &str) {
    for rule in &mut grammar.rules {
        rule.body.visit(&mut |node| match node {
            Node::Rule(used, _) if identifier(used) == name => *node = Node::Labelled(name.to_owned(), Box::new(node.clone())),
            Node::Labelled(_, inner) if matches!(**inner, Node::Labelled(..)) => *node = *inner.clone(),
            _ => {}
        });
    }
}

/// The next logical line and its indented continuations, as a cursor that ends with it.
fn statement<'t>(cursor: &mut Cursor<'t>) -> Option<Cursor<'t>> {
    skip(cursor);
    cursor.peek()?;
    let (start, mut depth) = (*cursor, 0);
    while let Some(c) = cursor.peek() {
        let next = cursor.rest().get(1..).unwrap_or_default().trim_start_matches('\n');
        let continues = next.starts_with([' ', '\t', '|'])
            && !next.lines().next().is_some_and(|line| line.trim_start().starts_with('<') && line.contains("::="));
        match c {
            '\n' if depth <= 0 && !continues => break,
            '#' => _ = cursor.take_while(|c| c != '\n'),
            '"' | '\'' if python::string(&mut { *cursor }).is_ok() => _ = python::string(cursor),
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
    let name = eat(&mut after, "<").then(|| after.word()).filter(|name| !name.is_empty() && after.eat(">"))?;
    *cursor = after;
    Some(name)
}

fn rule(cursor: &mut Cursor<'_>, name: &str, grammar: &mut Grammar) -> Read<()> {
    let body = alternatives(cursor, grammar)?;
    if cursor.rest().starts_with(":=") {
        grammar.omit(
            Cursor { at: cursor.text.len(), ..*cursor }.since(cursor.at),
            cursor.rest(),
            "this generator is not carried over, so the rule gives all that it derives",
        );
    } else if cursor.peek().is_some() {
        return cursor.error("unexpected text after the rule");
    }
    // A later definition takes the place of an earlier one.
    grammar.rules.retain(|rule| rule.name != name);
    grammar.rules.push(Rule { name: name.to_owned(), role: Role::Plain, body });
    Ok(())
}

fn alternatives(cursor: &mut Cursor<'_>, grammar: &mut Grammar) -> Read<Node> {
    let (mut branches, mut items) = (Vec::new(), Vec::new());
    loop {
        skip(cursor);
        if cursor.peek().is_some_and(|c| !"|):".contains(c)) {
            items.push(element(cursor, grammar)?);
            continue;
        } else if items.is_empty() {
            return cursor.error("expected an element");
        }
        branches.push(Node::seq(std::mem::take(&mut items)));
        if !cursor.eat("|") {
            return Ok(Node::choice(branches));
        }
    }
}

fn element(cursor: &mut Cursor<'_>, grammar: &mut Grammar) -> Read<Node> {
    let start = cursor.at;
    let atom = if let Some(name) = symbol(cursor) {
        Node::Rule(name.to_owned(), cursor.since(start))
    } else if cursor.eat("(") {
        let inner = cursor.nested(|cursor| alternatives(cursor, grammar))?;
        cursor.expect(")").map(|()| inner)?
    } else if cursor.peek().is_some_and(|c| c.is_ascii_digit()) {
        return cursor.error("single bits cannot be imported; describe whole bytes, and read bits with `bits` of std.binary");
    } else {
        python::string(cursor)?
    };
    if let Some((_, min, max)) = [("?", 0, Some(1)), ("*", 0, None), ("+", 1, None)].into_iter().find(|suffix| eat(cursor, suffix.0)) {
        return Ok(atom.repeated(min, max));
    } else if !eat(cursor, "{") {
        return Ok(atom);
    }
    let (start, inside) = (cursor.at, cursor.take_while(|c| c != '}'));
    let bound = |text: &str| if text.trim().is_empty() { Ok(None) } else { text.trim().parse().map(Some) };
    let (low, high) = inside.split_once(',').unwrap_or((inside, inside));
    let (min, max) = bound(low).and_then(|min| Ok((min.unwrap_or(0), bound(high)?))).unwrap_or_else(|_| {
        grammar.omit(cursor.since(start), inside, "this computed count is imported as any count");
        (0, None)
    });
    cursor.expect("}").map(|()| atom.repeated(min, max))
}
