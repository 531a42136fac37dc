//! Labels and attributes: reading them, inferring their types, and passing them up and down.

use rustc_hash::FxHashSet;

use super::builtin::bare_name;
use super::expr::{REPORTED, Scope, new_slot};
use super::types::{Source, Typed};
use super::*;
use crate::syntax::ast::{ExprKind, Statement};

impl Lowerer<'_> {
    /// Attributes refer to each other across recursive rules, so their types are found by checking
    /// them again and again until none changes.
    pub(super) fn infer_attribute_types(&mut self) {
        for alt in 0..self.blocks.len() {
            for statement in self.blocks[alt].statements.clone() {
                if let Statement::Let(name, ty, _) = statement {
                    let ty = ty.as_ref().map_or(Type::Any, |ty| self.resolve(ty));
                    self.blocks[alt].lets.push((name, ty));
                }
            }
        }
        let reported = self.problems.len();
        for _ in 0..32 {
            let mut changed = false;
            self.member_types.clear();
            for alt in (0..self.blocks.len()).rev() {
                let lets = self.blocks[alt]
                    .statements
                    .clone()
                    .into_iter()
                    .filter(|statement| matches!(statement, Statement::Let(..)));
                for (index, statement) in lets.enumerate() {
                    let Statement::Let(_, None, value) = statement else { continue };
                    let (_, ty) = self.expr(
                        value,
                        &mut Scope { alt: Some(AltId::new(alt)), lets: index, ..Scope::default() },
                    );
                    changed |=
                        ty != std::mem::replace(&mut self.blocks[alt].lets[index].1, ty.clone());
                    self.problems.truncate(reported);
                }
            }
            if !changed {
                break;
            }
        }
        self.member_types.clear();
    }

    /// A parameter, a label or an attribute of the alternative itself.
    pub(super) fn own_name(&mut self, id: AltId, name: &Name, scope: &Scope) -> Option<Typed> {
        let alt = self.program.alt(id);
        let params = self.rule_sources.get(alt.rule.index()).map_or(&[][..], |rule| &rule.params);
        if let Some(index) = params.iter().position(|param| param.0.text == name.text) {
            return Some((
                Expr::Slot(FIRST_PARAM + index as Slot),
                self.rule_params[alt.rule][index].clone(),
            ));
        }
        let stage = scope.at.map(|at| self.program.element(at).stage);
        let too_late = format!(
            "`{}` is not known yet: a count or an argument reads only what stands to its left",
            name.text
        );
        if let Some(index) = self.blocks[id]
            .lets
            .iter()
            .take(scope.lets)
            .position(|attribute| attribute.0.text == name.text)
        {
            if stage.is_some_and(|stage| alt.lets[index].stage > stage) {
                return Some(self.refuse(name.span, &too_late));
            }
            return Some((Expr::Let(index as u16), self.blocks[id].lets[index].1.clone()));
        }
        let index =
            alt.labels.iter().position(|label| self.program.symbol(label.name) == name.text)?;
        let (label, ty) = (&alt.labels[index], self.label_type(&alt.labels[index]));
        let unfinished = stage.is_some_and(|stage| label.stage > stage);
        let left_of = |at: ElemId| {
            self.program.element(label.elements[0]).span.end <= self.program.element(at).span.start
        };
        if unfinished && !scope.at.is_some_and(left_of) {
            return Some(self.refuse(name.span, &too_late));
        }
        let item = self.node_type(&label.elements);
        let alt = &mut self.program.alts[id];
        let label = &mut alt.labels[index];
        label.read = true;
        Some(if unfinished && label.list {
            (Expr::Slot(*label.latest.get_or_insert_with(|| new_slot(&mut alt.slots))), item)
        } else {
            (Expr::Slot(label.slot), ty)
        })
    }

    fn label_type(&self, label: &Label) -> Type {
        let node = self.node_type(&label.elements);
        if label.list { Type::list(node) } else { node }
    }

    pub(super) fn member(&mut self, value: &ast::Expr, name: &Name, scope: &mut Scope) -> Typed {
        match &value.kind {
            ExprKind::This if scope.alt.is_some() => return self.name(name, scope),
            ExprKind::Call(function, args)
                if function.text == "enclosing"
                    && args.len() == 1
                    && self.functions.get("enclosing", false).is_none() =>
            {
                return self.enclosing(&args[0], name, scope);
            }
            _ => {}
        }
        let symbol = self.symbol(&name.text);
        let (expr, ty) = self.expr(value, scope);
        match &ty {
            // A namespace's keys are of any type, and are never nodes.
            Type::Any => {
                let variants = self.variant_types.iter().zip(&self.program.variants);
                let mut owners =
                    variants.filter(|own| own.1.fields.contains(&symbol)).map(|own| own.0.0);
                match owners.next() {
                    None => (Op::Member(symbol).of([expr]), Type::Any),
                    Some(owner) if owners.all(|other| other == owner) => {
                        (Op::Field(symbol).of([expr]), self.field_type(owner, symbol, name))
                    }
                    Some(_) => (Op::Field(symbol).of([expr]), Type::Any),
                }
            }
            Type::Data(owner) => {
                (Op::Field(symbol).of([expr]), self.field_type(*owner, symbol, name))
            }
            Type::Node(sources) => {
                let (mut found, mut known) = (None, Vec::new());
                for source in sources.iter() {
                    let rule = match *source {
                        Source::Rule(rule) => rule,
                        Source::Element(id) => match self.program.element(id).kind {
                            Kind::Encoded(_, content)
                                if sources.len() == 1 && name.text == "content" =>
                            {
                                self.program.elements[content].observed = true;
                                return (Op::Member(symbol).of([expr]), self.node_type(&[content]));
                            }
                            Kind::Encoded(..) => {
                                known.push("content");
                                continue;
                            }
                            _ => continue,
                        },
                    };
                    let ty = self.member_type(rule, symbol, name);
                    found = self.merge(found, ty, name);
                }
                let Some(found) = found else {
                    let rules = sources.iter().filter_map(|source| {
                        if let Source::Rule(rule) = source { Some(*rule) } else { None }
                    });
                    for &alt in rules
                        .flat_map(|rule| self.forwarded_rules(rule))
                        .flat_map(|rule| &self.program.rule(rule).alts)
                    {
                        known.extend(
                            self.program
                                .alt(alt)
                                .labels
                                .iter()
                                .map(|label| self.program.symbol(label.name)),
                        );
                        known.extend(
                            self.blocks[alt].lets.iter().map(|attribute| attribute.0.text.as_str()),
                        );
                    }
                    let help = match self.repetitions(&ty) {
                        Some(_) => Some(format!("this is a list; write `[x.{} for x in ...]`", name.text)),
                        None if known.is_empty() => {
                            Some("only a rule's node has labels and attributes; those inside a group belong to the alternative".to_owned())
                        }
                        None => did_you_mean(&name.text, known.into_iter().filter(|known| *known != name.text)),
                    };
                    self.error_with(
                        name.span,
                        format!("{} has no label or attribute `{}`", self.describe(&ty), name.text),
                        help,
                    );
                    return REPORTED;
                };
                (Op::Member(symbol).of([expr]), found)
            }
            _ => {
                let help = matches!(ty, Type::List(_))
                    .then(|| format!("write `[x.{} for x in ...]`", name.text));
                self.error_with(
                    name.span,
                    format!("{} has no `.{}`", self.describe(&ty), name.text),
                    help,
                );
                REPORTED
            }
        }
    }

    fn merge(&mut self, a: Option<Type>, b: Option<Type>, name: &Name) -> Option<Type> {
        let (Some(a), Some(b)) = (&a, &b) else { return a.or(b) };
        a.join(b).or_else(|| {
            self.error(
                name.span,
                format!(
                    "`{}` is {} in one place and {} in another",
                    name.text,
                    self.describe(a),
                    self.describe(b)
                ),
            );
            Some(a.clone())
        })
    }

    fn field_type(&mut self, owner: u32, symbol: Symbol, name: &Name) -> Type {
        let variants = self
            .variant_types
            .iter()
            .zip(&self.program.variants)
            .filter(|(types, _)| types.0 == owner);
        let fields: Vec<(Symbol, Type)> = variants
            .flat_map(|(types, variant)| variant.fields.iter().copied().zip(types.1.clone()))
            .collect();
        let found = fields
            .iter()
            .filter(|field| field.0 == symbol)
            .fold(None, |found, field| self.merge(found, Some(field.1.clone()), name));
        found.unwrap_or_else(|| {
            let help =
                did_you_mean(&name.text, fields.iter().map(|field| self.program.symbol(field.0)));
            self.error_with(
                name.span,
                format!(
                    "no variant of {} has a field `{}`",
                    self.type_names[owner as usize], name.text
                ),
                help,
            );
            Type::Any
        })
    }

    /// The type of `.name` on a node of `rule`, which is noted as read.
    fn member_type(&mut self, rule: RuleId, symbol: Symbol, name: &Name) -> Option<Type> {
        if let Some(known) = self.member_types.get(&(rule, symbol)) {
            return known.clone();
        }
        let mut found = None;
        // A label hides the attribute of its name that its alternative would pass on.
        let is_hidden = |&alt: &AltId| {
            self.program.alt(alt).labels.iter().any(|label| label.name == symbol)
                || self.forwarded_child(alt).is_none()
        };
        let is_own = self.program.rule(rule).alts.iter().all(is_hidden);
        for owner in if is_own { vec![rule] } else { self.forwarded_rules(rule) } {
            for alt in self.program.rule(owner).alts.clone() {
                let mut ty = self.blocks[alt]
                    .lets
                    .iter()
                    .find(|attribute| attribute.0.text == name.text)
                    .map(|attribute| attribute.1.clone());
                if let Some(index) = self
                    .program
                    .alt(alt)
                    .labels
                    .iter()
                    .position(|label| label.name == symbol && owner == rule)
                {
                    self.program.alts[alt].labels[index].read = true;
                    ty = Some(self.label_type(&self.program.alt(alt).labels[index]));
                }
                found = self.merge(found, ty, name);
            }
        }
        let exports = &mut self.program.rules[rule].exports;
        if found.is_some() && !exports.contains(&symbol) {
            exports.push(symbol);
        }
        self.member_types.insert((rule, symbol), found.clone());
        found
    }

    /// The child whose attributes an alternative passes on: its only rule, if it has no `let`.
    fn forwarded_child(&self, alt: AltId) -> Option<(ElemId, RuleId)> {
        let is_token = |rule: RuleId| self.tokenised && self.rule_sources[rule].token;
        let elements = self.program.within(self.program.alt(alt).body).into_iter();
        let mut calls: Vec<_> =
            elements.filter_map(|id| Some((id, self.program.element(id).kind.rule()?))).collect();
        if calls.len() > 1 {
            calls.retain(|call| !is_token(call.1));
        }
        let [(id, rule)] = calls[..] else { return None };
        let label = self
            .program
            .element(id)
            .label
            .map(|label| &self.program.alt(alt).labels[label as usize]);
        (self.blocks[alt].lets.is_empty()
            && self.program.body(alt).contains(&id)
            && !label.is_some_and(|label| label.list))
        .then_some((id, rule))
    }

    /// `rule`, and the rules whose attributes it passes on.
    fn forwarded_rules(&self, rule: RuleId) -> Vec<RuleId> {
        let (mut found, mut seen) = (vec![rule], FxHashSet::from_iter([rule]));
        let mut done = 0;
        while let Some(&rule) = found.get(done) {
            let children =
                self.program.rule(rule).alts.iter().filter_map(|&alt| self.forwarded_child(alt));
            found.extend(children.map(|child| child.1).filter(|&child| seen.insert(child)));
            done += 1;
        }
        found
    }

    /// Writes out `let a = child.a` for each attribute that is passed on and read.
    pub(super) fn forward_attributes(&mut self) {
        let mut work: Vec<(RuleId, Symbol)> = RuleId::all()
            .zip(&self.program.rules)
            .flat_map(|(id, rule)| rule.exports.iter().map(move |&name| (id, name)))
            .collect();
        let mut defined: FxHashMap<RuleId, Vec<Symbol>> = FxHashMap::default();
        while let Some((rule, name)) = work.pop() {
            for id in self.program.rule(rule).alts.clone() {
                let Some((element, child)) = self
                    .forwarded_child(id)
                    .filter(|_| self.program.alt(id).member(name).is_none())
                else {
                    continue;
                };
                let offered = defined.entry(child).or_insert_with(|| {
                    let alts = self
                        .forwarded_rules(child)
                        .into_iter()
                        .flat_map(|rule| &self.program.rule(rule).alts);
                    alts.flat_map(|&alt| &self.blocks[alt].lets)
                        .map(|attribute| self.symbols[&attribute.0.text])
                        .collect()
                });
                if !offered.contains(&name) {
                    continue;
                }
                let (unnamed, stage) = (self.symbol(""), self.program.element(element).stage + 1);
                let alt = &mut self.program.alts[id];
                let label = *self.program.elements[element].label.get_or_insert_with(|| {
                    let slot = new_slot(&mut alt.slots);
                    alt.labels.push(Label {
                        name: unnamed,
                        slot,
                        list: false,
                        optional: false,
                        latest: None,
                        stage,
                        elements: vec![element],
                        read: true,
                    });
                    alt.labels.len() as u16 - 1
                });
                alt.labels[label as usize].read = true;
                alt.members.push((name, Expr::Let(alt.lets.len() as u16)));
                alt.lets.push(Let {
                    name,
                    expr: Op::Member(name).of([Expr::Slot(alt.labels[label as usize].slot)]),
                    stage,
                });
                if !self.program.rule(child).exports.contains(&name) {
                    self.program.rules[child].exports.push(name);
                    work.push((child, name));
                }
            }
        }
    }

    fn enclosing(&mut self, rule: &ast::Expr, name: &Name, scope: &Scope) -> Typed {
        let Some(rule_name) = bare_name(rule) else {
            return self.refuse(rule.span, "`enclosing` takes the name of a rule");
        };
        let Some(rule) = self.find_rule(rule_name) else { return REPORTED };
        let lets: Vec<(&Name, Type)> = self
            .program
            .rule(rule)
            .alts
            .iter()
            .flat_map(|&alt| self.blocks[alt].lets.clone())
            .collect();
        let Some(ty) = lets
            .iter()
            .filter(|found| found.0.text == name.text)
            .fold(None, |ty, found| self.merge(ty, Some(found.1.clone()), name))
        else {
            let help = did_you_mean(&name.text, lets.iter().map(|found| found.0.text.as_str()))
                .unwrap_or_else(|| "`enclosing` reads what a `let` defines".to_owned());
            self.error_with(
                name.span,
                format!("`{}` has no attribute `{}`", rule_name.text, name.text),
                help,
            );
            return REPORTED;
        };
        let symbol = self.symbol(&name.text);
        let entry = self.context_entry(EnvEntry::Enclosing(rule, symbol), name.span);
        (self.env_entry(entry, name.span, scope), ty)
    }

    /// Has the rules that `inside` and `enclosing` name fill in their entries of the environment.
    pub(super) fn publish_attributes(&mut self) {
        for (entry, kind) in (0..).zip(self.program.env.clone()) {
            let (EnvEntry::Inside(rule, _) | EnvEntry::Enclosing(rule, _)) = kind else { continue };
            if let EnvEntry::Inside(_, Some(stop)) = kind {
                self.program
                    .rule(stop)
                    .alts
                    .clone()
                    .into_iter()
                    .for_each(|id| self.program.alts[id].scoped.push(entry));
            }
            for id in self.program.rule(rule).alts.clone() {
                let alt = &mut self.program.alts[id];
                alt.scoped.push(entry);
                let Some(index) = alt
                    .lets
                    .iter()
                    .position(|attribute| kind == EnvEntry::Enclosing(rule, attribute.name))
                else {
                    continue;
                };
                alt.publishes.push((entry, index as u16));
                if alt.lets[index].stage == alt.stages && alt.stages > 0 {
                    // One that is only passed on has no `let` to point at.
                    let (symbol, span) = (
                        alt.lets[index].name,
                        self.blocks[id].lets.get(index).map_or(alt.span, |written| written.0.span),
                    );
                    let help =
                        "only the children to the right of all that it reads can see it".to_owned();
                    self.error_with(
                        span,
                        format!("`enclosing` cannot read `{}`, which is known only at the end of its node", self.program.symbol(symbol)),
                        help,
                    );
                }
            }
        }
    }
}
