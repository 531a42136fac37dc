//! Rules to elements and labels.

use super::tokens::{LONGEST_LITERAL, stand_in};
use super::*;
use crate::syntax::ast::{Atom, Branch, ExprKind, Literal, Suffix};

/// Slots and stages are 16 bits wide.
const MAX_PER_ALTERNATIVE: usize = 10_000;

impl<'a> Lowerer<'a> {
    pub(super) fn lower_grammar(&mut self) -> Result<(), String> {
        let start_file = self.rules.layers[0].get("start").map_or(0, |start| start.1.file);
        let splits = |item: &Item| match item {
            Item::Skip(..) => true,
            Item::Rule(rule) => rule.mode.is_some() || !rule.actions.is_empty(),
            _ => false,
        };
        let skips = |file: &File| file.items.iter().any(splits);
        self.tokenised =
            self.files.iter().any(|file| (file.id == 0 || file.id == start_file) && skips(file));
        for (id, source) in RuleId::all().zip(self.rule_sources.clone()) {
            self.lower_size_hint(id, source);
            if source.token && self.tokenised {
                self.lower_token_rule(id, source);
                continue;
            }
            for alt in &source.alts {
                self.open_alt(id, alt.branch.span, alt.branch.weight, alt.body.iter().collect());
                let body =
                    alt.branch.elements.iter().map(|element| self.element(element)).collect();
                self.close_alt(body);
            }
        }
        self.lower_root()
    }

    fn lower_root(&mut self) -> Result<(), String> {
        let name = self.request.start.as_deref().unwrap_or("start");
        let start = self.rules.get(name, false);
        let hint = did_you_mean(name, self.rules.names());
        match start {
            None if self.request.start.is_some() => {
                return Err(format!(
                    "the spec has no rule named `{name}`{}",
                    hint.map(|hint| format!("; {hint}")).unwrap_or_default()
                ));
            }
            None => {
                let help = hint.unwrap_or_else(|| {
                    "add `start = ...;`, or name another root with --start".to_owned()
                });
                self.error_with(Span::default(), "the spec has no rule named `start`", help);
            }
            Some(rule) if !self.rule_params[rule].is_empty() => {
                self.error(
                    self.program.rule(rule).span,
                    format!("`{name}` is the root, so it cannot have parameters"),
                );
            }
            Some(_) => {}
        }
        let span = start.map(|rule| self.program.rule(rule).span).unwrap_or_default();
        self.program.root = RuleId::new(self.program.rules.len());
        self.program.rules.push(Rule { name: "the input".to_owned(), span, ..Rule::default() });
        self.rule_params.push(Vec::new());
        let statements = self.items().filter_map(|item| {
            if let Item::Statement(statement) = item { Some(statement) } else { None }
        });
        self.open_alt(self.program.root, span, None, statements.collect());
        let call = self
            .push(start.map_or(Kind::Seq(Vec::new()), |rule| Kind::Call(rule, Vec::new())), span);
        let call = self.label(call, "start");
        self.close_alt(vec![call]);
        let hoisted = (0..)
            .zip(&self.program.env)
            .filter(|(_, entry)| matches!(entry, EnvEntry::Names { whole: Some(_) }));
        let scoped: Vec<u16> = hoisted.flat_map(|(entry, _)| [entry, entry + 1]).collect();
        self.alt_mut().scoped = scoped;
        Ok(())
    }

    fn lower_size_hint(&mut self, id: RuleId, source: &ast::Rule) {
        match &source.hint {
            Some((name, value)) if name.text == "size" => {
                self.program.rules[id].size_hint = self.count(value)
            }
            Some((name, _)) => {
                self.error(name.span, "the only hint before a rule is `@size(bytes)`")
            }
            None => {}
        }
    }

    fn alt_mut(&mut self) -> &mut Alt {
        self.program.alts.last_mut().expect("an alternative is open")
    }

    pub(super) fn open_alt(
        &mut self,
        rule: RuleId,
        span: Span,
        weight: Option<u32>,
        statements: Vec<&'a ast::Statement>,
    ) {
        self.program.rules[rule].alts.push(AltId::new(self.program.alts.len()));
        let slots = FIRST_PARAM + self.rule_params[rule].len().min(MAX_PER_ALTERNATIVE) as Slot;
        self.program.alts.push(Alt { rule, span, weight, slots, ..Alt::default() });
        self.blocks.push(Block { statements, ..Block::default() });
    }

    pub(super) fn close_alt(&mut self, mut body: Vec<ElemId>) {
        let span = self.alt_mut().span;
        let statements = &mut self.blocks.last_mut().expect("an alternative is open").statements;
        if body.len().max(statements.len()) > MAX_PER_ALTERNATIVE {
            statements.clear();
            body.clear();
            self.error(span, format!("this alternative has more than the limit of {MAX_PER_ALTERNATIVE} elements or statements"));
        }
        for (stage, &top) in (0..).zip(&body) {
            self.program
                .within(top)
                .into_iter()
                .for_each(|id| self.program.elements[id].stage = stage);
        }
        self.alt_mut().stages = body.len() as Stage;
        let body = self.push(Kind::Seq(body), span);
        self.alt_mut().body = body;
        for index in 0..self.alt_mut().labels.len() {
            let (least, most) = self.occurrences(body, index as u16);
            let last =
                *self.alt_mut().labels[index].elements.last().expect("a label names an element");
            let stage = self.program.element(last).stage + 1;
            let label = &mut self.alt_mut().labels[index];
            (label.optional, label.list, label.stage) = (least == 0, most > 1, stage);
        }
    }

    /// How often a label can occur in one derivation of an element, at least and at most; 2 is "many".
    fn occurrences(&self, id: ElemId, label: u16) -> (u8, u8) {
        let element = self.program.element(id);
        let inner = element.kind.children().into_iter().map(|child| self.occurrences(child, label));
        let (least, most) = match element.kind {
            Kind::Choice(_) => inner.fold((2, 0), |a, b| (a.0.min(b.0), a.1.max(b.1))),
            Kind::Repeat { .. } | Kind::Counted { .. } => {
                (0, inner.map(|counts| counts.1 * 2).sum())
            }
            _ => inner.fold((0, 0), |a, b| ((a.0 + b.0).min(2), (a.1 + b.1).min(2))),
        };
        let own = u8::from(element.label == Some(label));
        ((least + own).min(2), (most + own).min(2))
    }

    pub(super) fn push(&mut self, kind: Kind, span: Span) -> ElemId {
        let id = ElemId::new(self.program.elements.len());
        kind.children().into_iter().for_each(|child| self.program.elements[child].parent = id);
        self.program.elements.push(Element {
            kind,
            span,
            alt: AltId::new(self.program.alts.len() - 1),
            parent: ElemId::NONE,
            stage: 0,
            label: None,
            observed: false,
            itemised: false,
            inert: false,
            bare: false,
            size: Size::default(),
            drawn: Size::default(),
            generated: false,
            steers: Vec::new(),
            language: OnceLock::new(),
        });
        id
    }

    fn element(&mut self, source: &'a ast::Element) -> ElemId {
        let span = source.span;
        let atom = deeper(|| self.atom(&source.atom, span));
        let id = match &source.suffix {
            None | Some(Suffix::Optional) => {
                let id = source.label.as_ref().map_or(atom, |label| self.label(atom, &label.text));
                return if source.suffix.is_some() { self.optional(id, span) } else { id };
            }
            Some(Suffix::Count(count)) if constant(count).is_none() => {
                let item = self.single(atom);
                let id = self.push(Kind::Counted { item, count: Expr::int(0) }, span);
                self.defer(id, std::slice::from_ref(count))
            }
            Some(suffix) => {
                let ((min, max), item) = (self.bounds(suffix, span), self.single(atom));
                self.push(Kind::Repeat { item, min, max }, span)
            }
        };
        source.label.as_ref().map_or(id, |label| self.label(id, &label.text))
    }

    /// The least and the most repetitions that a suffix with constant counts allows.
    pub(super) fn bounds(&mut self, suffix: &Suffix, span: Span) -> (u64, u64) {
        let (min, max) = match suffix {
            Suffix::Optional => (0, 1),
            Suffix::Star => (0, UNBOUNDED),
            Suffix::Plus => (1, UNBOUNDED),
            Suffix::Fill(..) => {
                self.error_with(
                    span,
                    "`{bytes: n}` cannot stand in a group or a token",
                    "give it a rule of its own".to_owned(),
                );
                (1, 1)
            }
            Suffix::Count(count) => self.count(count).map_or((1, 1), |n| (n, n)),
            Suffix::Range(min, max) => (
                self.count(min).unwrap_or(0),
                max.as_ref().and_then(|max| self.count(max)).unwrap_or(UNBOUNDED),
            ),
        };
        if min > max {
            self.error(
                span,
                format!("this repetition's minimum, {min}, is above its maximum, {max}"),
            );
        }
        (min, max.max(min))
    }

    fn atom(&mut self, atom: &'a Atom, span: Span) -> ElemId {
        let kind = match atom {
            Atom::Literal(bytes) if bytes.len() > LONGEST_LITERAL && !self.tokenised => Kind::Seq(
                bytes
                    .chunks(LONGEST_LITERAL)
                    .map(|part| self.terminal_element(Pattern::Literal(part.to_vec()), span))
                    .collect(),
            ),
            Atom::Literal(bytes) => {
                return self.terminal_element(Pattern::Literal(bytes.clone()), span);
            }
            Atom::Caseless(bytes) => {
                let pattern = self.caseless(bytes, span).unwrap_or_else(stand_in);
                return self.terminal_element(pattern, span);
            }
            Atom::Regex(regex) => {
                let pattern = self.regex(regex).unwrap_or_else(stand_in);
                return self.terminal_element(pattern, span);
            }
            Atom::Rule(name, args) => return self.call(name, args, span),
            Atom::Encoded(codec, name, args) => {
                let found = Codec::NAMES.iter().find(|known| known.0 == codec.text);
                if found.is_none() {
                    let help = "the encodings are base64, base64url, deflate and zlib; a rule's name stands bare, without `<` and `>`";
                    self.error_with(
                        codec.span,
                        format!("no encoding named `{}`", codec.text),
                        help.to_owned(),
                    );
                } else if self.tokenised {
                    self.error(codec.span, "an encoding needs a grammar on bytes, without `skip`");
                }
                Kind::Encoded(
                    found.map_or(Codec::Zlib, |known| known.1),
                    self.call(name, args, span),
                )
            }
            Atom::Bits(..) => {
                self.error_with(
                    span,
                    "bit fields cannot be repeated, optional or in a group",
                    "give them a rule of their own".to_owned(),
                );
                return self.terminal_element(stand_in(), span);
            }
            Atom::Group(branches) => match &branches[..] {
                [only] => return self.branch(only),
                _ => Kind::Choice(
                    branches
                        .iter()
                        .map(|branch| (branch.weight.unwrap_or(1), self.branch(branch)))
                        .collect(),
                ),
            },
            Atom::Layout(name) => {
                let hints = [
                    ("space", Layout::Space),
                    ("glue", Layout::Glue),
                    ("line", Layout::Line),
                    ("indent", Layout::Indent),
                    ("dedent", Layout::Dedent),
                ];
                let found = hints.iter().find(|hint| hint.0 == name);
                if found.is_none() {
                    self.error_with(
                        span,
                        format!("no layout hint `@{name}`"),
                        "the hints are @space, @glue, @line, @indent and @dedent".to_owned(),
                    );
                }
                Kind::Layout(found.map_or(Layout::Space, |hint| hint.1))
            }
        };
        self.push(kind, span)
    }

    fn call(&mut self, name: &Name, args: &'a [ast::Expr], span: Span) -> ElemId {
        let Some(rule) = self.find_rule(name) else {
            return self.push(Kind::Seq(Vec::new()), span);
        };
        let id = self.push(Kind::Call(rule, Vec::new()), span);
        match self.rule_params[rule].len() {
            wanted if wanted != args.len() => self.error(
                span,
                format!(
                    "`{}` takes {} in `[...]`, not {}",
                    name.text,
                    counted(wanted, "argument"),
                    args.len()
                ),
            ),
            0 => {}
            _ => return self.defer(id, args),
        }
        id
    }

    fn defer(&mut self, id: ElemId, exprs: &'a [ast::Expr]) -> ElemId {
        self.blocks.last_mut().expect("an alternative is open").computed.push((id, exprs));
        id
    }

    fn branch(&mut self, branch: &'a Branch) -> ElemId {
        match branch.elements.iter().map(|element| self.element(element)).collect::<Vec<_>>() {
            items if items.len() == 1 => items[0],
            items => self.push(Kind::Seq(items), branch.span),
        }
    }

    pub(super) fn optional(&mut self, id: ElemId, span: Span) -> ElemId {
        let nothing = self.push(Kind::Seq(Vec::new()), span);
        self.push(Kind::Choice(vec![(1, id), (1, nothing)]), span)
    }

    fn single(&mut self, id: ElemId) -> ElemId {
        if self.program.is_single(id) {
            id
        } else {
            self.push(Kind::Group(id), self.program.element(id).span)
        }
    }

    /// Names the node of `id`, which is wrapped if it has no node of its own or a name already.
    fn label(&mut self, id: ElemId, name: &str) -> ElemId {
        let (name, span) = (self.symbol(name), self.program.element(id).span);
        let mut id = self.single(id);
        if self.program.makers(id).iter().any(|&maker| self.program.element(maker).label.is_some())
        {
            id = self.push(Kind::Group(id), span);
        }
        let makers = self.program.makers(id);
        let alt = self.alt_mut();
        let index =
            alt.labels.iter().position(|label| label.name == name).unwrap_or(alt.labels.len());
        if index == MAX_PER_ALTERNATIVE {
            self.error(
                span,
                format!("this alternative has more than the limit of {MAX_PER_ALTERNATIVE} labels"),
            );
            return id;
        } else if index == alt.labels.len() {
            alt.labels.push(Label {
                name,
                slot: alt.slots,
                list: false,
                optional: false,
                latest: None,
                stage: 0,
                elements: Vec::new(),
                read: false,
            });
            alt.slots += 1;
        }
        alt.labels[index].elements.extend(&makers);
        makers
            .into_iter()
            .for_each(|maker| self.program.elements[maker].label = Some(index as u16));
        id
    }

    /// The value of what must be a constant count.
    pub(super) fn count(&mut self, expr: &ast::Expr) -> Option<u64> {
        match constant(expr).map(u32::try_from) {
            Some(Ok(count)) => return Some(count.into()),
            Some(Err(_)) => self
                .error(expr.span, format!("a count lies between 0 and the limit of {}", u32::MAX)),
            None => self.error_with(
                expr.span,
                "this must be a constant number",
                "only `{expr}` can be computed; state a computed range as a `require` on `count`"
                    .to_owned(),
            ),
        }
        None
    }
}

fn constant(expr: &ast::Expr) -> Option<i128> {
    match &expr.kind {
        ExprKind::Literal(Literal::Int(n)) => Some(n.try_into().unwrap_or(i128::MAX)),
        ExprKind::Minus(operand) => Some(constant(operand)?.saturating_neg()),
        ExprKind::Binary(ast::Binary::Arith(op), a, b) => {
            let (a, b) = (constant(a)?, constant(b)?);
            match op {
                Arith::Add => Some(a.saturating_add(b)),
                Arith::Sub => Some(a.saturating_sub(b)),
                Arith::Mul => Some(a.saturating_mul(b)),
                _ => None,
            }
        }
        _ => None,
    }
}
