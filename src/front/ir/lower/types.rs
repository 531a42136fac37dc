//! The types of expressions, and the conversions between them.

use crate::ir::decimal::{FINE_PLACES, USUAL_PLACES};
use std::rc::Rc;

use super::*;

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// Fits everywhere: the type of `none`, of `[]`'s items, and of what is already reported.
    Any,
    Int,
    /// With so many places. Its values are whole numbers of the last one.
    Decimal(u16),
    Bool,
    Text,
    Unit,
    List(Rc<Type>),
    /// A list of two values whose types differ.
    Pair(Rc<[Type; 2]>),
    Data(u32),
    Names(Rc<Type>),
    /// A node from one of these sources; with none, any node.
    Node(Rc<[Source]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Rule(RuleId),
    Element(ElemId),
}

/// A lowered expression and its type.
pub type Typed = (Expr, Type);

impl Type {
    pub fn list(item: Type) -> Type {
        Type::List(Rc::new(item))
    }

    pub fn pair(first: Type, second: Type) -> Type {
        if first == second { Type::list(first) } else { Type::Pair(Rc::new([first, second])) }
    }

    pub fn rule(rule: RuleId) -> Type {
        Type::Node([Source::Rule(rule)].into())
    }

    /// How many lists and namespaces nest in it.
    pub fn depth(&self) -> usize {
        match self {
            Type::List(inner) | Type::Names(inner) => 1 + inner.depth(),
            Type::Pair(sides) => 1 + sides[0].depth().max(sides[1].depth()),
            _ => 0,
        }
    }

    /// The places of a number.
    pub fn places(&self) -> Option<u16> {
        match *self {
            Type::Int => Some(0),
            Type::Decimal(places) => Some(places),
            _ => None,
        }
    }

    /// The type of numbers that holds both.
    pub fn widened(&self, other: &Type) -> Option<Type> {
        self.join(other).or_else(|| Some(Type::Decimal(self.places()?.max(other.places()?))))
    }

    pub fn has_nodes(&self) -> bool {
        match self {
            Type::List(item) => item.has_nodes(),
            Type::Pair(sides) => sides.iter().any(Type::has_nodes),
            other => matches!(other, Type::Node(_)),
        }
    }

    /// The type that values of both have, without any conversion.
    pub fn join(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            (Type::Any, known) | (known, Type::Any) => known.clone(),
            (Type::List(a), Type::List(b)) => Type::list(a.join(b)?),
            (Type::Pair(a), Type::Pair(b)) => Type::pair(a[0].join(&b[0])?, a[1].join(&b[1])?),
            (Type::Names(a), Type::Names(b)) => Type::Names(Rc::new(a.join(b)?)),
            (Type::Node(a), Type::Node(b)) if a.is_empty() || b.is_empty() => Type::Node([].into()),
            (Type::Node(a), Type::Node(b)) => {
                let mut sources = [&a[..], b].concat();
                sources.sort_unstable();
                sources.dedup();
                Type::Node(sources.into())
            }
            _ if self == other => self.clone(),
            _ => return None,
        })
    }

    /// The type with text in place of nodes.
    pub fn content(&self) -> Type {
        match self {
            Type::Node(_) => Type::Text,
            Type::List(item) => Type::list(item.content()),
            Type::Pair(sides) => Type::pair(sides[0].content(), sides[1].content()),
            other => other.clone(),
        }
    }

    pub fn is_ordered(&self) -> bool {
        match self {
            Type::List(item) => item.is_ordered(),
            other => matches!(other, Type::Int | Type::Text | Type::Node(_) | Type::Any),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn define_signatures(&mut self) {
        for item in self.items() {
            match item {
                Item::Type(name, variants) => {
                    let owner =
                        self.types.get(&name.text, self.is_standard(name.span)).unwrap_or(0);
                    for variant in variants {
                        let id = self.program.variants.len() as u32;
                        let fields =
                            variant.fields.iter().map(|field| self.symbol(&field.0.text)).collect();
                        let types = variant
                            .fields
                            .iter()
                            .map(|field| self.stored_type(&field.1, &field.0))
                            .collect();
                        self.check_distinct(&variant.fields);
                        self.program
                            .variants
                            .push(Variant { name: variant.name.text.clone(), fields });
                        self.variant_types.push((owner, types));
                        let twice = self.variants.define(
                            &variant.name,
                            self.is_standard(name.span),
                            id,
                            &self.program.sources,
                        );
                        self.problems.extend(twice);
                    }
                }
                Item::Function(function) => {
                    let signature =
                        (self.param_types(&function.params), self.resolve(&function.result));
                    self.signatures.push(signature);
                }
                Item::Names(names) => {
                    let ty = self.stored_type(&names.ty, &names.name);
                    self.namespace_types.extend(
                        self.namespaces
                            .get(&names.name.text, self.is_standard(names.name.span))
                            .map(|entry| (entry, ty)),
                    );
                }
                _ => {}
            }
        }
        self.rule_params = self
            .rule_sources
            .clone()
            .into_iter()
            .map(|rule| self.param_types(&rule.params))
            .collect();
    }

    fn param_types(&mut self, params: &[(Name, ast::Type)]) -> Vec<Type> {
        self.check_distinct(params);
        params.iter().map(|param| self.resolve(&param.1)).collect()
    }

    fn check_distinct(&mut self, params: &[(Name, ast::Type)]) {
        const MOST: usize = 256;
        if let Some((name, _)) = params.get(MOST) {
            return self
                .error(name.span, format!("this list has more than the limit of {MOST} names"));
        }
        for (index, (name, _)) in params.iter().enumerate() {
            if params[..index].iter().any(|earlier| earlier.0.text == name.text) {
                self.error(name.span, format!("`{}` stands twice in this list", name.text));
            }
        }
    }

    /// The type of a field or of a namespace's values, which outlive the nodes that they came from.
    fn stored_type(&mut self, ty: &ast::Type, name: &Name) -> Type {
        let ty = self.resolve(ty);
        if ty.has_nodes() {
            self.error_with(
                name.span,
                format!("`{}` cannot hold nodes", name.text),
                "store their text or their attributes".to_owned(),
            );
        }
        ty
    }

    pub(super) fn resolve(&mut self, ty: &ast::Type) -> Type {
        let name = match ty {
            ast::Type::Unit => return Type::Unit,
            ast::Type::List(item) => return Type::list(self.resolve(item)),
            ast::Type::Names(value) => return Type::Names(Rc::new(self.resolve(value))),
            ast::Type::Named(name) => name,
        };
        let standard = self.is_standard(name.span);
        let built_in = [
            ("int", Type::Int),
            ("bool", Type::Bool),
            ("text", Type::Text),
            ("node", Type::Node([].into())),
        ];
        let found = self.types.get(&name.text, standard).map(Type::Data).or_else(|| {
            built_in.iter().find(|known| known.0 == name.text).map(|known| known.1.clone())
        });
        let decimals = [("exact", USUAL_PLACES), ("fine", FINE_PLACES)];
        let number = decimals.iter().find(|own| own.0 == name.text).map(|own| Type::Decimal(own.1));
        found.or_else(|| self.rules.get(&name.text, standard).map(Type::rule)).or(number).unwrap_or_else(|| {
            let hint = did_you_mean(&name.text, self.types.names().chain(built_in.map(|known| known.0)));
            let help = hint.unwrap_or_else(|| "a type is int, bool, text, node, a rule's name, [type], or defined with `type`".to_owned());
            self.error_with(name.span, format!("no type named `{}`", name.text), help);
            Type::Any
        })
    }

    pub(super) fn describe(&self, ty: &Type) -> String {
        match ty {
            Type::Any => "anything".to_owned(),
            Type::Int => "int".to_owned(),
            Type::Decimal(places) => format!("a decimal of {}", counted((*places).into(), "place")),
            Type::Bool => "bool".to_owned(),
            Type::Text => "text".to_owned(),
            Type::Unit => "()".to_owned(),
            Type::List(item) => format!("[{}]", self.describe(item)),
            Type::Pair(sides) => {
                format!("a pair of {} and {}", self.describe(&sides[0]), self.describe(&sides[1]))
            }
            Type::Data(id) => self.type_names[*id as usize].to_owned(),
            Type::Names(value) => format!("names({})", self.describe(value)),
            Type::Node(sources) => match sources[..] {
                [Source::Rule(rule)] => format!("a node of `{}`", self.program.rule(rule).name),
                _ => "a node".to_owned(),
            },
        }
    }

    /// The type of the node that one of `elements` makes.
    pub(super) fn node_type(&self, elements: &[ElemId]) -> Type {
        let sources = elements.iter().map(|&id| match &self.program.element(id).kind {
            Kind::Call(rule, _) => Type::rule(*rule),
            // A rule that could not be resolved, which has been reported.
            Kind::Group(inner) if self.failed() && matches!(&self.program.element(*inner).kind, Kind::Seq(items) if items.is_empty()) => {
                Type::Any
            }
            _ => Type::Node([Source::Element(id)].into()),
        });
        sources.reduce(|a, b| a.join(&b).unwrap_or(a)).unwrap_or(Type::Any)
    }

    /// The repetitions that a value of this type is the node of, if it is always of one.
    pub(super) fn repetitions(&self, ty: &Type) -> Option<Vec<ElemId>> {
        let Type::Node(sources) = ty else { return None };
        let repetition = |source: &Source| match *source {
            Source::Element(id) => self.program.element(id).kind.item().map(|_| id),
            Source::Rule(_) => None,
        };
        sources.iter().map(repetition).collect::<Option<Vec<_>>>().filter(|found| !found.is_empty())
    }

    /// The value as a list, with the type of its items, if it is one.
    pub(super) fn try_list(&mut self, (expr, ty): &Typed) -> Option<Typed> {
        match ty {
            Type::Any => return Some((expr.clone(), Type::Any)),
            Type::List(item) => return Some((expr.clone(), Type::clone(item))),
            _ => {}
        }
        let mut items = Vec::new();
        for id in self.repetitions(ty)? {
            self.program.elements[id].itemised = true;
            items.extend(self.program.makers(self.program.element(id).kind.item()?));
        }
        Some((Op::Items.of([expr.clone()]), self.node_type(&items)))
    }

    pub(super) fn as_list(&mut self, value: Typed, span: Span) -> Typed {
        self.try_list(&value).unwrap_or_else(|| {
            let help = matches!(value.1, Type::Node(_)).then(|| {
                "a list is a label on a repetition, as in `xs:item*`, or `node..rule`".to_owned()
            });
            self.error_with(
                span,
                format!("expected a list, found {}", self.describe(&value.1)),
                help,
            );
            (value.0, Type::Any)
        })
    }

    /// The value with its nodes replaced by their content, as comparisons see it.
    pub(super) fn content((expr, ty): Typed) -> Typed {
        match &ty {
            Type::Node(_) => (Op::Content.of([expr]), Type::Text),
            Type::List(item) if item.has_nodes() => {
                let each = Self::content((Expr::Local(0), Type::clone(item))).0;
                (Op::Map.of([expr, Expr::TRUE, each]), ty.content())
            }
            Type::Pair(sides) if ty.has_nodes() => {
                let side = |at: usize| {
                    Self::content((
                        Op::Index.of([Expr::Local(0), Expr::int(at as i64)]),
                        sides[at].clone(),
                    ))
                    .0
                };
                (Op::Bind.of([expr, Op::List.of([0, 1].map(side))]), ty.content())
            }
            _ => (expr, ty),
        }
    }

    fn try_convert(&mut self, value: &Typed, wanted: &Type) -> Option<Expr> {
        match (&value.1, wanted) {
            (Type::Node(found), Type::Node(allowed)) => (allowed.is_empty()
                || !found.is_empty() && found.iter().all(|source| allowed.contains(source)))
            .then(|| value.0.clone()),
            (Type::Decimal(FINE_PLACES), &Type::Decimal(USUAL_PLACES)) => {
                Some(self.shortened(value.0.clone(), FINE_PLACES - USUAL_PLACES))
            }
            (Type::Int | Type::Decimal(_), Type::Decimal(places)) => {
                Some(self.rescaled(value.0.clone(), places.checked_sub(value.1.places()?)?))
            }
            (Type::Pair(_), _)
                if value.1.has_nodes() && !wanted.has_nodes() && *wanted != Type::Any =>
            {
                self.try_convert(&Self::content(value.clone()), wanted)
            }
            (Type::Node(_), Type::Text) => Some(Op::Content.of([value.0.clone()])),
            (Type::Node(_) | Type::List(_), Type::List(item)) => {
                let (list, found) = self.try_list(value)?;
                match self.try_convert(&(Expr::Local(0), found), item)? {
                    Expr::Local(0) => Some(list),
                    each => Some(Op::Map.of([list, Expr::TRUE, each])),
                }
            }
            (found, _) => found.join(wanted).map(|_| value.0.clone()),
        }
    }

    pub(super) fn convert(&mut self, value: Typed, wanted: &Type, span: Span) -> Expr {
        self.try_convert(&value, wanted).unwrap_or_else(|| {
            let help = match (&value.1, wanted) {
                (Type::Node(_) | Type::Text, Type::Int) => {
                    Some("`int(x)` reads a written number, `be(x)` and `le(x)` a binary one, and `len(x)` is a length")
                }
                (Type::Node(_), Type::Bool) => Some("`present(x)` tests whether an optional child is there"),
                _ => None,
            };
            self.error_with(span, format!("expected {}, found {}", self.describe(wanted), self.describe(&value.1)), help.map(String::from));
            value.0
        })
    }

    /// Brings values to one type: nodes become lists or text where others are.
    pub(super) fn unify(&mut self, values: Vec<(Typed, Span)>) -> (Vec<Expr>, Type) {
        let mut common = Type::Any;
        let has_list = values.iter().any(|(value, _)| matches!(value.1, Type::List(_)));
        for (value, _) in &values {
            let ty = if has_list {
                self.try_list(value).map_or(value.1.clone(), |list| Type::list(list.1))
            } else {
                value.1.clone()
            };
            common = common
                .widened(&ty)
                .or_else(|| common.content().join(&ty.content()))
                .unwrap_or(common);
        }
        (
            values.into_iter().map(|(value, span)| self.convert(value, &common, span)).collect(),
            common,
        )
    }
}
