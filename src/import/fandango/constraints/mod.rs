//! Fandango's constraints as ours: formulas, quantifiers and selectors. The Python expressions
//! in them are the job of `python_expr`.

pub mod expressions;

use std::collections::BTreeSet;

use super::facts::{Facts, occurrences};
use super::python::keyword;
use super::{eat, skip, symbol};
use crate::cursor::Cursor;
use crate::grammar::identifier;
use expressions::Value;

const MAX_DEPTH: usize = 50;
/// The most quantifiers and guards that one part of a formula may stand under.
const MAX_STEPS: usize = 50;

/// A constraint as an expression of a spec.
pub struct Constraint<'t> {
    pub source: Cursor<'t>,
    pub expr: String,
    /// The rules that it needs as labels, so that `<a>.<name>` can be written `a.name`.
    pub labels: BTreeSet<usize>,
    /// Where it may differ from the original.
    pub caveats: BTreeSet<&'static str>,
}

/// None if it has no equivalent.
pub fn translate<'t>(source: Cursor<'t>, facts: &mut Facts<'_>) -> Option<Constraint<'t>> {
    let (bound, steps, labels, caveats) = Default::default();
    let mut translator = Translator { facts, bound, steps, labels, caveats, depth: 0 };
    let mut cursor = source;
    let expr = translator.formula(&mut cursor)?.code;
    skip(&mut cursor);
    let Translator { labels, caveats, .. } = translator;
    cursor.peek().is_none().then_some(Constraint { source, expr, labels, caveats })
}

pub struct Translator<'a, 'g> {
    pub facts: &'a mut Facts<'g>,
    /// The symbols that quantifiers bind.
    bound: Vec<(String, Selected)>,
    /// The steps of all selectors that are in scope.
    pub steps: Vec<Step>,
    labels: BTreeSet<usize>,
    pub caveats: BTreeSet<&'static str>,
    depth: usize,
}

/// A node that a selector gives, once its steps are taken.
#[derive(Clone)]
pub struct Selected {
    pub code: String,
    pub rule: usize,
}

/// A point at which a selector goes on with any number of nodes.
pub enum Step {
    Each { variable: String, list: String },
    IfPresent(String),
}

struct Formula {
    code: String,
    /// It needs brackets to be an operand.
    compound: bool,
}

impl Formula {
    fn operand(self) -> String {
        if self.compound { format!("({})", self.code) } else { self.code }
    }

    /// That it holds for all the nodes to which the steps lead, or else for one.
    fn under(self, steps: &[Step], for_all: bool) -> Formula {
        let (quantifier, guard) = if for_all { ("forall", "implies") } else { ("exists", "and") };
        steps.iter().rfold(self, |body, step| {
            let code = match step {
                Step::Each { variable, list } => {
                    format!("{quantifier} {variable} in {list}: {}", body.code)
                }
                Step::IfPresent(child) => format!("present({child}) {guard} {}", body.operand()),
            };
            Formula { code, compound: true }
        })
    }

    fn conjunction(mut parts: Vec<Formula>) -> Formula {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let parts: Vec<String> = parts.into_iter().map(Formula::operand).collect();
        Formula { code: parts.join(" and "), compound: true }
    }
}

pub fn connective(cursor: &mut Cursor<'_>) -> Option<&'static str> {
    ["and", "or"]
        .into_iter()
        .find(|word| keyword(cursor, word))
        .or_else(|| eat(cursor, "->").then_some("implies"))
}

impl Translator<'_, '_> {
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth < MAX_DEPTH).then(|| read(self)).flatten();
        self.depth -= 1;
        result
    }

    /// Atoms with `and`, `or` and `->` between them, which have the same precedence in a spec.
    fn formula(&mut self, cursor: &mut Cursor<'_>) -> Option<Formula> {
        let mut formula = self.nested(|this| this.atom(cursor))?;
        let mut rest = String::new();
        while let Some(operator) = connective(cursor) {
            rest += &format!(" {operator} {}", self.nested(|this| this.atom(cursor))?.operand());
        }
        if !rest.is_empty() {
            formula = Formula { code: formula.operand() + &rest, compound: true };
        }
        Some(formula)
    }

    fn atom(&mut self, cursor: &mut Cursor<'_>) -> Option<Formula> {
        let outer = self.steps.len();
        let quantifier = ["forall", "exists"].into_iter().find(|word| keyword(cursor, word));
        let atom = match quantifier {
            Some(word) => self.quantified(cursor, word == "forall"),
            None => self.bracketed(cursor).or_else(|| self.condition(cursor)),
        };
        self.steps.truncate(outer);
        atom
    }

    fn quantified(&mut self, cursor: &mut Cursor<'_>, for_all: bool) -> Option<Formula> {
        let (outer, variable) = (self.steps.len(), symbol(cursor)?);
        let node = keyword(cursor, "in").then(|| self.selector(cursor, Some(variable)))??;
        self.bound.push((variable.to_owned(), node));
        let body = eat(cursor, ":").then(|| self.formula(cursor)).flatten();
        self.bound.pop();
        Some(body?.under(&self.steps[outer..], for_all))
    }

    /// A formula in brackets, unless they are only the start of an expression.
    fn bracketed(&mut self, cursor: &mut Cursor<'_>) -> Option<Formula> {
        let mut after = *cursor;
        let inner = eat(&mut after, "(").then(|| self.formula(&mut after))??;
        eat(&mut after, ")").then(|| skip(&mut after))?;
        (after.peek().is_none_or(|c| c == ')') || connective(&mut { after }).is_some())
            .then(|| *cursor = after)?;
        Some(inner)
    }

    /// An expression holds for all combinations of the nodes of its selectors, even of two that
    /// are written alike. In a chain such as `a < b < c`, each comparison does so by itself.
    fn condition(&mut self, cursor: &mut Cursor<'_>) -> Option<Formula> {
        let simple = |value: Value| Some(Formula { code: value.truth()?, compound: false });
        let outer = self.steps.len();
        if keyword(&mut { *cursor }, "not") {
            return Some(simple(self.inversion(cursor)?)?.under(&self.steps[outer..], true));
        }
        let links = self.chain(cursor)?;
        let shared = links.iter().all(|link| link.steps == links[0].steps);
        let parts = links.into_iter().map(|link| {
            let own = if shared { &[][..] } else { &self.steps[link.steps] };
            Some(simple(link.value)?.under(own, true))
        });
        let all = Formula::conjunction(parts.collect::<Option<_>>()?);
        Some(if shared { all.under(&self.steps[outer..], true) } else { all })
    }

    /// `<a>.<b>..<c>`. Its last node is called `wanted`, if that needs a name.
    pub fn selector(&mut self, cursor: &mut Cursor<'_>, wanted: Option<&str>) -> Option<Selected> {
        let mut selected: Option<Selected> = None;
        let mut deep = true;
        loop {
            let name = symbol(cursor)?;
            let more = cursor.rest().starts_with(".<") || cursor.rest().starts_with("..<");
            let variable = wanted.filter(|_| !more).map_or(format!("each_{name}"), str::to_owned);
            let bound = self.bound.iter().rfind(|(symbol, _)| symbol == name);
            let rule = self.facts.grammar.position(name);
            let node = match (selected, bound) {
                (None, Some((_, node))) => node.clone(),
                // Fandango would take the bound node, whatever stands before the dot.
                (Some(_), Some(_)) => return None,
                (None, None) => self.anywhere(rule?, &variable),
                (Some(parent), None) if deep => self.descendants(parent, rule?, &variable),
                (Some(parent), None) => self.children(&parent, rule?, &variable)?,
            };
            if !more || self.steps.len() > MAX_STEPS {
                return (self.steps.len() <= MAX_STEPS).then_some(node);
            }
            (selected, deep) = (Some(node), cursor.take_while(|c| c == '.').len() == 2);
        }
    }

    fn anywhere(&mut self, rule: usize, variable: &str) -> Selected {
        match self.facts.names[rule].as_str() {
            "start" if self.facts.is_used(rule) => {
                self.descendants(Selected { code: "start".to_owned(), rule }, rule, variable)
            }
            "start" => Selected { code: "start".to_owned(), rule },
            name => self.each(format!("start..{name}"), rule, variable),
        }
    }

    /// Fandango counts a node among its own descendants.
    fn descendants(&mut self, parent: Selected, rule: usize, variable: &str) -> Selected {
        let below = format!("{}..{}", parent.code, self.facts.names[rule]);
        if parent.rule != rule {
            self.each(below, rule, variable)
        } else if self.facts.is_recursive(rule) {
            self.each(format!("[{}] ++ {below}", parent.code), rule, variable)
        } else {
            parent
        }
    }

    fn children(&mut self, parent: &Selected, rule: usize, variable: &str) -> Option<Selected> {
        let rules = &self.facts.grammar.rules;
        let count = occurrences(&rules[parent.rule].body, &rules[rule].name);
        let code = format!("{}.{}", parent.code, self.facts.names[rule]);
        self.labels.insert(rule);
        if !count.always {
            self.steps.push(Step::IfPresent(code.clone()));
        }
        match count.most {
            0 => None,
            1 => Some(Selected { code, rule }),
            _ => Some(self.each(code, rule, variable)),
        }
    }

    /// Ranges over `list`, with a variable that hides no other.
    fn each(&mut self, list: String, rule: usize, wanted: &str) -> Selected {
        let is_taken = |name: &str| {
            let has = |step: &Step| matches!(step, Step::Each { variable, .. } if variable == name);
            name == "start" || self.steps.iter().any(has)
        };
        let (mut variable, mut number) = (identifier(wanted), 1);
        while is_taken(&variable) {
            number += 1;
            variable = format!("{}_{number}", identifier(wanted));
        }
        self.steps.push(Step::Each { variable: variable.clone(), list });
        Selected { code: variable, rule }
    }
}
