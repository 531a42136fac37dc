//! The statements of a `where`, and functions.

use super::expr::{Scope, VIEW, new_slot};
use super::*;
use crate::syntax::ast::{ExprKind, Statement};

impl<'a> Lowerer<'a> {
    pub(super) fn lower_functions(&mut self) {
        let sources = self.items().filter_map(|item| {
            if let Item::Function(function) = item { Some(function) } else { None }
        });
        for (source, (params, result)) in sources.zip(self.signatures.clone()) {
            let variables = (1..).zip(&source.params).zip(&params).map(|((depth, param), ty)| {
                (param.0.text.clone(), (Expr::Local(0), ty.clone()), depth)
            });
            let mut scope = Scope {
                variables: variables.collect(),
                depth: params.len() as u16,
                shown_depth: u16::MAX,
                ..Scope::default()
            };
            let body = source
                .body
                .as_ref()
                .map_or(Expr::TRUE, |body| self.expect(body, &result, &mut scope));
            let host = self
                .request
                .host
                .iter()
                .find(|host| host.0 == source.name.text && source.body.is_none())
                .map(|host| host.1.clone());
            if source.body.is_none() && (params != [Type::Text] || result != Type::Int) {
                self.error(source.name.span, "a function without a body is a host function, which takes one `text` and gives an `int`");
            } else if source.body.is_none() && host.is_none() {
                let help =
                    "write `= expression` before the `;`, or register it with `Loader::function`"
                        .to_owned();
                self.error_with(
                    source.name.span,
                    format!(
                        "`{}` has no body, and no host function has its name",
                        source.name.text
                    ),
                    help,
                );
            }
            let memoised = !params.iter().any(Type::has_nodes);
            self.program.functions.push(Function {
                name: source.name.text.clone(),
                body,
                host,
                recursive: false,

                memoised,
            });
        }
        let mut graph = vec![Vec::new(); self.program.functions.len()];
        for (calls, function) in graph.iter_mut().zip(&self.program.functions) {
            function.body.visit(&mut |part| {
                calls.extend(if let Expr::Op(Op::Call(id), _) = part { Some(*id) } else { None })
            });
        }
        for (members, cyclic) in components(&graph) {
            members
                .into_iter()
                .for_each(|id| self.program.functions[id as usize].recursive = cyclic);
        }
    }

    pub(super) fn lower_block(&mut self, id: AltId) {
        let statements = self.blocks[id].statements.clone();
        let scope = |lets| Scope { alt: Some(id), lets, shown_depth: u16::MAX, ..Scope::default() };
        let alt = &mut self.program.alts[id];
        alt.members = alt.labels.iter().map(|label| (label.name, Expr::Slot(label.slot))).collect();
        for statement in &statements {
            let Statement::Let(name, _, value) = statement else { continue };
            let (index, symbol) = (self.program.alt(id).lets.len(), self.symbol(&name.text));
            if self.own_name(id, name, &scope(index)).is_some() {
                self.error(
                    name.span,
                    format!("`{}` is already a label, a parameter or an attribute here", name.text),
                );
            }
            let expr =
                self.expect(value, &self.blocks[id].lets[index].1.clone(), &mut scope(index));
            let (stage, expr) = self.staged(id, &expr, 0);
            let is_int = self.blocks[id].lets[index].1 == Type::Int
                && !self.program.int_attributes.contains(&symbol);
            self.program.int_attributes.extend(is_int.then_some(symbol));
            let alt = &mut self.program.alts[id];
            alt.members.push((symbol, Expr::Let(index as u16)));
            alt.lets.push(Let { name: symbol, expr, stage });
        }
        for (element, exprs) in self.blocks[id].computed.clone() {
            let mut scope = Scope { at: Some(element), ..scope(usize::MAX) };
            let types = self
                .program
                .element(element)
                .kind
                .rule()
                .map_or(vec![Type::Int], |rule| self.rule_params[rule].clone());
            let mut values: Vec<Expr> = exprs
                .iter()
                .zip(&types)
                .map(|(expr, ty)| self.expect(expr, ty, &mut scope))
                .collect();
            if self.program.element(element).kind.rule().is_none() {
                self.check_not_hoisted(id, &values[0], exprs[0].span);
            }
            match &mut self.program.elements[element].kind {
                Kind::Counted { count, .. } => *count = values.remove(0),
                Kind::Call(_, args) => {
                    *args = values.into_iter().map(|value| Op::Excuse.of([value])).collect()
                }
                _ => {}
            }
        }
        for statement in statements {
            let scope = &mut scope(usize::MAX);
            match statement {
                Statement::Let(..) => {}
                Statement::Require(require) => self.require(id, require, scope),
                Statement::Declare(declare) => self.declare(id, declare, scope),
                Statement::When(condition) | Statement::Prefer(condition) => {
                    let expr = self.expect(condition, &Type::Bool, scope);
                    let (stage, expr) = self.staged(id, &expr, 0);
                    if matches!(statement, Statement::When(_)) {
                        self.check_not_hoisted(id, &expr, condition.span);
                    }
                    let alt = &mut self.program.alts[id];
                    if matches!(statement, Statement::When(_)) {
                        alt.guards.push((stage, expr))
                    } else {
                        alt.prefers.push(expr);
                        alt.prefer_spans.push(condition.span);
                    }
                }
                Statement::Scope(names) => names.iter().for_each(|name| self.scope(id, name)),
            }
        }
    }

    /// Makes `set expected` an attribute of the root.
    pub(super) fn lower_expected(&mut self) {
        let found = self.items().find_map(|item| match item {
            Item::Setting(name, value) if name.text == "expected" => Some(value),
            _ => None,
        });
        let (Some(source), root) = (found, self.program.root_alt()) else { return };
        let mut scope =
            Scope { alt: Some(root), lets: usize::MAX, shown_depth: u16::MAX, ..Scope::default() };
        let expr = self.expect(source, &Type::Text, &mut scope);
        let ((stage, expr), name) =
            (self.staged(root, &expr, 0), self.symbol("the expected output"));
        let lets = &mut self.program.alts[root].lets;
        self.program.settings.expected = Some(lets.len() as u16);
        lets.push(Let { name, expr, stage });
    }

    /// Syntax is decided from left to right, before all hoisted names are known.
    fn check_not_hoisted(&mut self, id: AltId, expr: &Expr, span: Span) {
        let hoisted = |part: &Expr| matches!(*part, Expr::Op(Op::Env(entry), _) if self.program.env[entry as usize] == EnvEntry::Whole);
        if self.program.inline(self.program.alt(id), expr, &|_| false).contains(&hoisted) {
            self.error_with(
                span,
                "a `when` or a count cannot look up a hoisted name",
                "use `require`, or `local(...)` for the names so far".to_owned(),
            );
        }
    }

    /// The stage of a statement, and the statement reading the environment of that stage.
    fn staged(&mut self, id: AltId, expr: &Expr, earliest: Stage) -> (Stage, Expr) {
        let alt = &mut self.program.alts[id];
        let stage = alt.stage_of(expr).max(earliest);
        let expr = expr.replace(&mut |part, _| {
            (*part == Expr::Slot(VIEW)).then(|| {
                let known = alt.views.iter().find(|view| view.0 == stage).map(|view| view.1);
                Expr::Slot(known.unwrap_or_else(|| {
                    alt.views.push((stage, alt.slots));
                    new_slot(&mut alt.slots)
                }))
            })
        });
        (stage, expr)
    }

    fn require(&mut self, id: AltId, source: &'a ast::Require, scope: &mut Scope) {
        scope.shown_depth =
            matches!(source.expr.kind, ExprKind::Quantifier { all: true, .. }).into();
        let expr = self.expect(&source.expr, &Type::Bool, scope);
        let name = source.name.text.as_str();
        if self.request.ignore.iter().any(|ignored| ignored == name) {
            return self.ignored.push(name);
        }
        let (stage, expr) = self.staged(id, &expr, 0);
        let shown = scope
            .shown
            .iter()
            .map(|(span, part)| (*span, self.staged(id, part, stage).1))
            .collect();
        let doc = syntax::doc_comment(
            &self.program.sources.get(source.name.span.file).text,
            source.start,
        );
        let constraints = &mut self.program.constraints;
        let constraint = *self.constraint_ids.entry(name).or_insert(constraints.len());
        match constraints.get_mut(constraint) {
            Some(known) if known.doc.is_empty() => known.doc = doc,
            Some(_) => {}
            None => constraints.push(Constraint { name: name.to_owned(), doc }),
        }
        let require = Require {
            constraint: ConstraintId::new(constraint),
            span: source.expr.span,
            run: expr.optimised(),
            expr,
            shown,
        };
        self.program.alts[id].requires.push(require);
    }

    fn scope(&mut self, id: AltId, name: &Name) {
        let found = self.namespaces.find(name, self.is_standard(name.span));
        let Some(entry) =
            self.report(found).filter(|entry| !self.program.alt(id).scoped.contains(entry))
        else {
            return;
        };
        let whole = if let EnvEntry::Names { whole } = self.program.env[entry as usize] {
            whole
        } else {
            None
        };
        self.program.alts[id].scoped.extend([entry].into_iter().chain(whole));
    }

    fn declare(&mut self, id: AltId, source: &ast::Declare, scope: &mut Scope) {
        let found = self.namespaces.find(&source.names, self.is_standard(source.names.span));
        let Some(entry) = self.report(found) else { return };
        if source.forgets
            && self.program.env[usize::from(entry)] != (EnvEntry::Names { whole: None })
        {
            return self.error(
                source.names.span,
                "a hoisted name is visible in its whole scope, so it cannot be forgotten",
            );
        }
        let ty = self.namespace_types[&entry].clone();
        let (list, item) = source.each.as_ref().map(|each| self.list(&each.1, scope)).unzip();
        let mut parts = |scope: &mut Scope| {
            let key = Self::content(self.expr(&source.key, scope)).0;
            let value = match &source.value {
                Some(value) => self.expect(value, &ty, scope),
                None if source.forgets => Expr::Const(Value::Excused),
                None => {
                    self.convert((Expr::Const(Value::EMPTY_LIST), Type::Unit), &ty, source.key.span)
                }
            };
            let filter = source
                .filter
                .as_ref()
                .map_or(Expr::TRUE, |filter| self.expect(filter, &Type::Bool, scope));
            (filter, Op::Make(PAIR).of([key, value].map(|part| Op::Excuse.of([part]))))
        };
        let pairs = match (list, item, &source.each) {
            (Some(list), Some(item), Some((var, _))) => {
                let (filter, pair) = scope.binding(&var.text, item, parts);
                Op::Map.of([list, filter, pair])
            }
            _ => {
                let (filter, pair) = parts(scope);
                Op::If.of([filter, Op::List.of([pair]), Expr::Const(Value::EMPTY_LIST)])
            }
        };
        let alt = self.program.alt(id);
        let after = source.after.as_ref().map(|name| {
            (name, alt.labels.iter().find(|label| self.program.symbol(label.name) == name.text))
        });
        let stage = match after {
            None => alt.stages,
            Some((name, None)) => {
                return self
                    .error(name.span, format!("this alternative has no label `{}`", name.text));
            }
            Some((name, Some(label))) if label.stage < alt.stage_of(&pairs) => {
                return self.error(
                    name.span,
                    format!("this declaration reads something that comes after `{}`", name.text),
                );
            }
            Some((_, Some(label))) => label.stage,
        };
        let (stage, pairs) = self.staged(id, &pairs, stage);
        self.program.alts[id].declares.push(Declare {
            entry,
            stage,
            pairs,
            forgets: source.forgets,
        });
    }
}
