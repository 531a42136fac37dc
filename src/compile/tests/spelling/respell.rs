//! Writes a spec in other words that mean the same, by its syntax tree.

use std::collections::{BTreeMap, BTreeSet};

use specgen_front::random::Random;
use specgen_front::syntax::ast::*;
use specgen_front::syntax::{Span, parse_file};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    SidesSwapped,
    TermsMoved,
    Inlined,
    Negated,
    Counted,
    Folded,
    TopLevel,
}

use Form::*;

pub const FORMS: [Form; 7] =
    [SidesSwapped, TermsMoved, Inlined, Negated, Counted, Folded, TopLevel];

/// What stands in the place of a name.
type Scope = BTreeMap<String, String>;

struct Respeller<'a> {
    text: &'a str,
    items: &'a [Item],
    forms: &'a [Form],
    random: Random,
    variables: usize,
    /// The functions that are being written out.
    calls: Vec<&'a str>,
}

/// Each of the `forms` is used at most of the places where it can be.
pub fn respelled(text: &str, forms: &[Form], random: Random) -> String {
    let items = &parse_file(0, text, &mut Vec::new());
    let mut own = Respeller { text, items, forms, random, variables: 0, calls: Vec::new() };
    let (mut edits, mut appended) = (Vec::new(), String::new());
    for item in items {
        match item {
            Item::Rule(rule) => {
                for alt in &rule.alts {
                    edits.extend(own.alternative(rule, alt, &mut appended));
                }
            }
            Item::Function(Function { body: Some(expr), .. })
            | Item::Statement(Statement::Require(Require { expr, .. })) => {
                edits.push((expr.span, own.expr(expr, &Scope::new())))
            }
            _ => {}
        }
    }
    spliced(text, Span::new(0, 0, text.len()), edits) + &appended
}

fn spliced(text: &str, whole: Span, mut edits: Vec<(Span, String)>) -> String {
    edits.sort_by_key(|edit| edit.0.start);
    let (mut result, mut at) = (String::new(), whole.start as usize);
    for (span, new) in edits {
        result += &text[at..span.start as usize];
        result += &new;
        at = span.end as usize;
    }
    result + &text[at..whole.end as usize]
}

fn labels(branch: &Branch) -> Vec<&str> {
    let mut all = Vec::new();
    for element in &branch.elements {
        all.extend(element.label.as_ref().map(|label| label.text.as_str()));
        if let Atom::Group(branches) = &element.atom {
            all.extend(branches.iter().flat_map(labels));
        }
    }
    all
}

fn mentions(expr: &Expr, names: &BTreeSet<&str>) -> bool {
    let mut found = matches!(&expr.kind, ExprKind::Name(name) | ExprKind::Call(name, _) if names.contains(&*name.text));
    expr.kind.each_operand(|operand| found |= mentions(operand, names));
    found
}

impl<'a> Respeller<'a> {
    fn takes(&mut self, form: Form) -> bool {
        self.forms.contains(&form) && self.random.percent(80)
    }

    fn alternative(
        &mut self,
        rule: &Rule,
        alt: &Alternative,
        appended: &mut String,
    ) -> Vec<(Span, String)> {
        let (mut scope, mut edits) = (Scope::new(), Vec::new());
        // Sugar has its statements' places among the elements.
        let is_written = |expr: &Expr| expr.span.start >= alt.branch.span.end;
        for statement in &alt.body {
            match statement {
                Statement::Let(name, ty, expr) if is_written(expr) => {
                    let value = self.expr(expr, &scope);
                    edits.push((expr.span, value.clone()));
                    if ty.is_none() && self.takes(Inlined) {
                        scope.insert(name.text.clone(), value);
                    }
                }
                Statement::Require(require) => match self.at_top_level(rule, &require.expr) {
                    Some(moved) => {
                        *appended += &format!("require {}: {moved};\n", require.name.text);
                        edits.push((require.expr.span, "true".to_owned()));
                    }
                    None => edits.push((require.expr.span, self.expr(&require.expr, &scope))),
                },
                Statement::When(expr) | Statement::Prefer(expr) if is_written(expr) => {
                    edits.push((expr.span, self.expr(expr, &scope)))
                }
                _ => {}
            }
        }
        edits
    }

    /// A condition of a rule as one on all of its nodes, unless it reads their context.
    fn at_top_level(&mut self, rule: &Rule, condition: &Expr) -> Option<String> {
        let [alt] = &rule.alts[..] else { return None };
        let mut context = BTreeSet::from(["here", "inside", "enclosing"]);
        context.extend(rule.params.iter().map(|param| &*param.0.text));
        for item in self.items {
            if let Item::Names(namespace) = item {
                context.insert(&namespace.name.text);
            }
        }
        (!rule.token && !mentions(condition, &context) && self.takes(TopLevel)).then_some(())?;
        let is_start = rule.name.text == "start";
        let node = if is_start { "start" } else { "each_node" };
        let attributes = alt.body.iter().filter_map(|statement| match statement {
            Statement::Let(name, ..) => Some(&*name.text),
            _ => None,
        });
        let members = labels(&alt.branch).into_iter().chain(attributes);
        let mut scope =
            Scope::from_iter(members.map(|name| (name.into(), format!("{node}.{name}"))));
        scope.insert("self".into(), node.into());
        let body = self.expr(condition, &scope);
        Some(if is_start {
            body
        } else {
            format!("forall {node} in start..{}: {body}", rule.name.text)
        })
    }

    /// A variable gets a new name, so that it captures nothing which is written out under it.
    fn bind(&mut self, name: &Name, scope: &mut Scope) -> String {
        self.variables += 1;
        let new = format!("{}_{}", name.text, self.variables);
        scope.insert(name.text.clone(), new.clone());
        new
    }

    fn expr(&mut self, expr: &Expr, scope: &Scope) -> String {
        let mut inner = scope.clone();
        let text = match &expr.kind {
            ExprKind::Name(name) => return scope.get(&name.text).unwrap_or(&name.text).clone(),
            ExprKind::This => return scope.get("self").cloned().unwrap_or("self".into()),
            ExprKind::Literal(_) | ExprKind::Regex(_) => {
                return spliced(self.text, expr.span, Vec::new());
            }
            ExprKind::Compare(first, links) => self.chain(first, links, scope),
            ExprKind::Binary(op, a, b) if let Some(text) = self.binary(*op, [a, b], scope) => text,
            ExprKind::Call(name, args) if let Some(text) = self.call(name, args, scope) => text,
            ExprKind::Quantifier { all, var, list, body } => {
                let (var, list) = (self.bind(var, &mut inner), self.expr(list, scope));
                let body = self.expr(body, &inner);
                self.quantifier(*all, &format!("{var} in {list}"), &body)
            }
            ExprKind::Comprehension { body, var, list, filter } => {
                let (var, list) = (self.bind(var, &mut inner), self.expr(list, scope));
                let filter = filter.as_ref().map(|own| format!(" if {}", self.expr(own, &inner)));
                format!(
                    "[{} for {var} in {list}{}]",
                    self.expr(body, &inner),
                    filter.unwrap_or_default()
                )
            }
            ExprKind::Fold { name, state, var, parts } => {
                let [state, var] = [state, var].map(|own| self.bind(own, &mut inner));
                let [list, first] = [0, 1].map(|at| self.expr(&parts[at], scope));
                format!(
                    "{}({state} = {first}, {var} in {list}: {})",
                    name.text,
                    self.expr(&parts[2], &inner)
                )
            }
            ExprKind::Block(lets, body) => {
                let mut bindings = String::new();
                for (name, value) in lets {
                    let value = self.expr(value, &inner);
                    if self.takes(Inlined) {
                        inner.insert(name.text.clone(), value);
                    } else {
                        bindings += &format!("let {} = {value}; ", self.bind(name, &mut inner));
                    }
                }
                format!("{{ {bindings}{} }}", self.expr(body, &inner))
            }
            kind => {
                let mut edits = Vec::new();
                kind.each_operand(|operand| edits.push((operand.span, self.expr(operand, scope))));
                spliced(self.text, expr.span, edits)
            }
        };
        format!("({text})")
    }

    fn chain(&mut self, first: &Expr, links: &[(Comparison, Expr)], scope: &Scope) -> String {
        let lefts = [first].into_iter().chain(links.iter().map(|link| &link.1));
        let each = lefts.zip(links).map(|(a, (op, b))| self.comparison(a, *op, b, scope));
        Vec::from_iter(each).join(" and ")
    }

    fn comparison(&mut self, a: &Expr, op: Comparison, b: &Expr, scope: &Scope) -> String {
        let mut sides = [a, b].map(|side| self.expr(side, scope));
        for (at, side) in [a, b].into_iter().enumerate() {
            if let ExprKind::Binary(Binary::Arith(link @ (Arith::Add | Arith::Sub)), rest, term) =
                &side.kind
                && self.takes(TermsMoved)
            {
                let inverse = if *link == Arith::Add { "-" } else { "+" };
                sides[1 - at] = format!("({} {inverse} {})", sides[1 - at], self.expr(term, scope));
                sides[at] = self.expr(rest, scope);
                break;
            }
        }
        let [a, b] = sides;
        let (a, op, b) = if self.takes(SidesSwapped) { (b, op.flipped(), a) } else { (a, op, b) };
        match self.takes(Negated) {
            true => format!("not ({a} {} {b})", op.negated().symbol()),
            false => format!("{a} {} {b}", op.symbol()),
        }
    }

    fn binary(&mut self, op: Binary, sides: [&Expr; 2], scope: &Scope) -> Option<String> {
        let [a, b] = sides.map(|side| self.expr(side, scope));
        Some(match op {
            Binary::And if self.takes(Negated) => format!("not (not {a} or not {b})"),
            Binary::Or if self.takes(Negated) => format!("not (not {a} and not {b})"),
            Binary::Implies if self.takes(Negated) => format!("not {a} or {b}"),
            Binary::NotIn if self.takes(Negated) => format!("not ({a} in {b})"),
            Binary::And if self.takes(SidesSwapped) => format!("{b} and {a}"),
            Binary::Or if self.takes(SidesSwapped) => format!("{b} or {a}"),
            Binary::Arith(op @ (Arith::Add | Arith::Mul)) if self.takes(SidesSwapped) => {
                format!("{b} {} {a}", op.symbol())
            }
            Binary::Arith(op) => format!("{a} {} {b}", op.symbol()),
            _ => return None,
        })
    }

    fn quantifier(&mut self, all: bool, head: &str, body: &str) -> String {
        match all {
            true if self.takes(Counted) => format!("count([1 for {head} if not {body}]) == 0"),
            false if self.takes(Counted) => format!("count([1 for {head} if {body}]) > 0"),
            true if self.takes(Folded) => format!("fold(so_far = true, {head}: so_far and {body})"),
            false if self.takes(Folded) => {
                format!("fold(so_far = false, {head}: so_far or {body})")
            }
            true if self.takes(Negated) => format!("not (exists {head}: not {body})"),
            false if self.takes(Negated) => format!("not (forall {head}: not {body})"),
            true => format!("forall {head}: {body}"),
            false => format!("exists {head}: {body}"),
        }
    }

    fn call(&mut self, name: &Name, args: &[Expr], scope: &Scope) -> Option<String> {
        if let Some(built_in) = name.text.strip_prefix('#') {
            return Some(format!("{built_in}({})", self.expr(&args[0], scope)));
        }
        // A sum of decimals would start from another type.
        if name.text == "sum" && !self.text.contains("decimal") && self.takes(Folded) {
            return Some(format!(
                "fold(so_far = 0, term in {}: so_far + term)",
                self.expr(&args[0], scope)
            ));
        }
        let function = self.items.iter().find_map(|item| match item {
            Item::Function(function) if function.name.text == name.text => Some(function),
            _ => None,
        })?;
        let body = function.body.as_ref()?;
        (!self.calls.contains(&&*name.text) && self.takes(Inlined)).then_some(())?;
        // A node that is given for a text becomes one.
        let mut argument = |ty: &Type, arg: &Expr| match ty {
            Type::Named(ty) if ty.text == "text" => format!("text({})", self.expr(arg, scope)),
            _ => self.expr(arg, scope),
        };
        let given = function.params.iter().zip(args);
        let inner = given.map(|((name, ty), arg)| (name.text.clone(), argument(ty, arg))).collect();
        self.calls.push(&function.name.text);
        let text = self.expr(body, &inner);
        self.calls.pop();
        Some(text)
    }
}
