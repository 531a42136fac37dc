//! Every name in a spec's files, with what it stands for.

use rustc_hash::FxHashSet;

use crate::ir::File;
use crate::syntax::Span;
use crate::syntax::ast::*;

/// Two mentions are of one thing if they have the same kind and the same name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Rule,
    Function,
    Type,
    Variant,
    Constraint,
    Mode,
    /// A constant, a namespace or a top-level attribute.
    Global,
    /// A label or an attribute of the alternative with this span, which no `x.name` reads.
    Label(Span),
    /// Any other label, attribute or field. Which rule's is read depends on the input.
    Member,
    /// A parameter or a variable, by the span in which it is visible.
    Local(Span),
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Kind::Rule => "rule",
            Kind::Function => "function",
            Kind::Type => "type",
            Kind::Variant => "variant",
            Kind::Constraint => "constraint",
            Kind::Mode => "mode",
            Kind::Global => "constant",
            Kind::Label(_) | Kind::Member => "attribute",
            Kind::Local(_) => "variable",
        }
    }
}

pub struct Mention {
    pub name: String,
    pub span: Span,
    pub kind: Kind,
    pub defines: bool,
}

#[derive(Default)]
struct Walker<'a> {
    found: Vec<Mention>,
    variants: FxHashSet<&'a str>,
    /// The names that are bound here, the innermost last.
    bound: Vec<(&'a str, Kind)>,
}

pub fn mentions(files: &[File]) -> Vec<Mention> {
    let (mut walker, items) = (Walker::default(), || files.iter().flat_map(|file| &file.items));
    for item in items() {
        if let Item::Type(_, variants) = item {
            walker.variants.extend(variants.iter().map(|variant| variant.name.text.as_str()));
        }
    }
    items().for_each(|item| walker.item(item));
    let named = |kind: Kind, defines: bool| -> FxHashSet<String> {
        let all = walker
            .found
            .iter()
            .filter(|mention| mention.kind == kind && mention.defines == defines);
        all.map(|mention| mention.name.clone()).collect()
    };
    let (read, globals) = (named(Kind::Member, false), named(Kind::Global, true));
    let mut seen = FxHashSet::default();
    // Sugar writes out names that the author has not, and repeats some that they have.
    walker.found.retain(|mention| {
        mention.name.len() == mention.span.range().len() && seen.insert(mention.span)
    });
    for mention in &mut walker.found {
        match mention.kind {
            Kind::Label(_) if read.contains(&mention.name) => mention.kind = Kind::Member,
            // As in `start.name` and `inside(rule)`.
            Kind::Global if !globals.contains(&mention.name) => mention.kind = Kind::Rule,
            _ => {}
        }
    }
    walker.found
}

impl<'a> Walker<'a> {
    fn add(&mut self, name: &Name, kind: Kind, defines: bool) {
        self.found.push(Mention { name: name.text.clone(), span: name.span, kind, defines });
    }

    fn bind(&mut self, name: &'a Name, kind: Kind) {
        self.add(name, kind, true);
        self.bound.push((&name.text, kind));
    }

    /// Forgets what `walk` binds.
    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.bound.len();
        walk(self);
        self.bound.truncate(outer);
    }

    fn parameters(&mut self, parameters: &'a [(Name, Type)], scope: Span) {
        for (name, ty) in parameters {
            self.bind(name, Kind::Local(scope));
            self.ty(ty);
        }
    }

    fn item(&mut self, item: &'a Item) {
        match item {
            Item::UseModule(..) | Item::UseFile(..) => {}
            Item::Rule(rule) => self.scoped(|walker| walker.rule(rule)),
            Item::Skip(mode, branches, actions) => {
                self.modes(mode.as_ref(), actions);
                branches.iter().for_each(|branch| self.branch(branch));
            }
            Item::Reject(branches) => branches.iter().for_each(|branch| self.branch(branch)),
            Item::Setting(_, value) => self.expr(value),
            Item::Type(name, variants) => {
                self.add(name, Kind::Type, true);
                for variant in variants {
                    self.add(&variant.name, Kind::Variant, true);
                    for (name, ty) in &variant.fields {
                        self.add(name, Kind::Member, true);
                        self.ty(ty);
                    }
                }
            }
            Item::Names(namespace) => {
                self.add(&namespace.name, Kind::Global, true);
                self.ty(&namespace.ty);
            }
            Item::Function(function) => self.scoped(|walker| {
                let span = function.name.span;
                walker.add(&function.name, Kind::Function, true);
                walker.parameters(
                    &function.params,
                    function.body.as_ref().map_or(span, |body| span.to(body.span)),
                );
                walker.ty(&function.result);
                function.body.iter().for_each(|body| walker.expr(body));
            }),
            Item::Constant(name, ty, value) | Item::Statement(Statement::Let(name, ty, value)) => {
                self.add(name, Kind::Global, true);
                ty.iter().for_each(|ty| self.ty(ty));
                self.expr(value);
            }
            Item::Statement(statement) => self.statement(statement),
        }
    }

    fn modes(&mut self, own: Option<&Name>, actions: &[Action]) {
        own.into_iter().for_each(|mode| self.add(mode, Kind::Mode, true));
        actions
            .iter()
            .filter_map(|action| action.1.as_ref())
            .for_each(|mode| self.add(mode, Kind::Mode, false));
    }

    fn rule(&mut self, rule: &'a Rule) {
        let extent = |alt: &Alternative| {
            let ends = alt.body.iter().flat_map(expressions).map(|expr| expr.span.end + 1);
            Span { end: ends.fold(alt.branch.span.end, u32::max), ..alt.branch.span }
        };
        self.add(&rule.name, Kind::Rule, !rule.extends);
        self.modes(rule.mode.as_ref(), &rule.actions);
        self.parameters(
            &rule.params,
            rule.alts.last().map_or(rule.name.span, |last| rule.name.span.to(extent(last))),
        );
        for alt in &rule.alts {
            self.scoped(|walker| {
                let kind = Kind::Label(extent(alt));
                walker.labels(&alt.branch, kind);
                for statement in &alt.body {
                    if let Statement::Let(name, ..) = statement {
                        walker.bind(name, kind);
                    }
                }
                walker.branch(&alt.branch);
                alt.body.iter().for_each(|statement| walker.statement(statement));
            });
        }
    }

    fn labels(&mut self, branch: &'a Branch, kind: Kind) {
        for element in &branch.elements {
            element.label.iter().for_each(|label| self.bind(label, kind));
            if let Atom::Group(branches) = &element.atom {
                branches.iter().for_each(|branch| self.labels(branch, kind));
            }
        }
    }

    fn branch(&mut self, branch: &'a Branch) {
        for element in &branch.elements {
            match &element.atom {
                Atom::Rule(name, arguments) | Atom::Encoded(_, name, arguments) => {
                    self.add(name, Kind::Rule, false);
                    arguments.iter().for_each(|argument| self.expr(argument));
                }
                Atom::Group(branches) => branches.iter().for_each(|branch| self.branch(branch)),
                _ => {}
            }
            match &element.suffix {
                Some(Suffix::Count(count) | Suffix::Fill(_, count)) => self.expr(count),
                Some(Suffix::Range(min, max)) => {
                    [min].into_iter().chain(max).for_each(|end| self.expr(end))
                }
                _ => {}
            }
        }
    }

    fn statement(&mut self, statement: &'a Statement) {
        self.scoped(|walker| {
            match statement {
                Statement::Require(require) => walker.add(&require.name, Kind::Constraint, true),
                Statement::Let(_, Some(ty), _) => walker.ty(ty),
                Statement::Scope(names) => {
                    names.iter().for_each(|name| walker.add(name, Kind::Global, false))
                }
                Statement::Declare(declare) => {
                    walker.add(&declare.names, Kind::Global, false);
                    declare.after.iter().for_each(|label| walker.name(label));
                    if let Some((variable, list)) = &declare.each {
                        walker.expr(list);
                        walker.bind(variable, Kind::Local(declare.names.span.to(list.span)));
                    }
                }
                _ => {}
            }
            expressions(statement).into_iter().for_each(|expr| walker.expr(expr));
        });
    }

    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Named(name) if name.text.starts_with(char::is_uppercase) => {
                self.add(name, Kind::Type, false)
            }
            Type::Named(name) => self.add(name, Kind::Rule, false),
            Type::List(item) | Type::Names(item) => self.ty(item),
            Type::Unit => {}
        }
    }

    fn name(&mut self, name: &Name) {
        let bound = self.bound.iter().rfind(|bound| bound.0 == name.text).map(|bound| bound.1);
        let other =
            if self.variants.contains(name.text.as_str()) { Kind::Variant } else { Kind::Global };
        self.add(name, bound.unwrap_or(other), false);
    }

    fn expr(&mut self, expr: &'a Expr) {
        let local = Kind::Local(expr.span);
        self.scoped(|walker| match &expr.kind {
            ExprKind::Name(name) => walker.name(name),
            ExprKind::Comprehension { body, var, list, filter } => {
                walker.expr(list);
                walker.bind(var, local);
                filter.iter().chain([body]).for_each(|part| walker.expr(part));
            }
            ExprKind::Quantifier { var, list, body, .. } => {
                walker.expr(list);
                walker.bind(var, local);
                walker.expr(body);
            }
            ExprKind::Fold { state, var, parts, .. } => {
                parts[..2].iter().for_each(|part| walker.expr(part));
                [state, var].into_iter().for_each(|name| walker.bind(name, local));
                walker.expr(&parts[2]);
            }
            ExprKind::Block(lets, body) => {
                for (name, value) in lets {
                    walker.expr(value);
                    walker.bind(name, Kind::Local(name.span.to(expr.span)));
                }
                walker.expr(body);
            }
            ExprKind::Match(value, arms) => {
                walker.expr(value);
                for arm in arms {
                    walker.scoped(|walker| {
                        arm.patterns.iter().for_each(|pattern| {
                            walker.pattern(pattern, Kind::Local(arm.body.span))
                        });
                        arm.guard.iter().chain([&arm.body]).for_each(|part| walker.expr(part));
                    });
                }
            }
            other => {
                match other {
                    ExprKind::Call(name, _) if !walker.variants.contains(name.text.as_str()) => {
                        walker.add(name, Kind::Function, false)
                    }
                    ExprKind::Call(name, _) | ExprKind::Is(_, name) => {
                        walker.add(name, Kind::Variant, false)
                    }
                    ExprKind::Member(_, name) => walker.add(name, Kind::Member, false),
                    ExprKind::Descendants(_, name) => walker.add(name, Kind::Rule, false),
                    _ => {}
                }
                other.each_operand(|operand| walker.expr(operand));
            }
        });
    }

    fn pattern(&mut self, pattern: &'a Pattern, kind: Kind) {
        match pattern {
            Pattern::Name(name) if self.variants.contains(name.text.as_str()) => {
                self.add(name, Kind::Variant, false)
            }
            Pattern::Name(name) if name.text != "_" => self.bind(name, kind),
            Pattern::Variant(name, fields) => {
                self.add(name, Kind::Variant, false);
                fields.iter().for_each(|field| self.pattern(field, kind));
            }
            _ => {}
        }
    }
}

fn expressions(statement: &Statement) -> Vec<&Expr> {
    match statement {
        Statement::Require(Require { expr, .. })
        | Statement::Let(_, _, expr)
        | Statement::When(expr)
        | Statement::Prefer(expr) => vec![expr],
        Statement::Scope(_) => Vec::new(),
        Statement::Declare(declare) => {
            [&declare.key].into_iter().chain(&declare.value).chain(&declare.filter).collect()
        }
    }
}
