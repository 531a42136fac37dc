//! Calls: of the spec's functions, of variants, and of the built-in functions, in that order.

use super::expr::{REPORTED, Scope, new_slot};
use super::types::Typed;
use super::*;
use crate::syntax::ast::ExprKind;

/// Each built-in function, and how it is called.
const BUILT_IN: &[(&str, &str)] = &[
    ("text", "text(x)"),
    ("len", "len(x)"),
    ("bytes", "bytes(x)"),
    ("chars", "chars(x)"),
    ("offset", "offset(node)"),
    ("int", "int(x) or int(x, base)"),
    ("be", "be(x)"),
    ("le", "le(x)"),
    ("digits", "digits(n) or digits(n, base)"),
    ("count", "count(xs)"),
    ("sum", "sum(xs)"),
    ("min", "min(xs) or min(a, b)"),
    ("max", "max(xs) or max(a, b)"),
    ("abs", "abs(n)"),
    ("distinct", "distinct(xs)"),
    ("range", "range(end) or range(start, end)"),
    ("flatten", "flatten(lists)"),
    ("sorted", "sorted(xs) or sorted(xs, keys), of ints or texts"),
    ("reversed", "reversed(xs)"),
    ("put", "put(xs, index, value) or put(names, key, value)"),
    ("no_names", "no_names()"),
    ("fold", "fold(state = first, x in xs: next)"),
    ("join", "join(texts) or join(texts, separator)"),
    ("split", "split(x, separator)"),
    ("contains", "contains(x, part)"),
    ("starts_with", "starts_with(x, part)"),
    ("ends_with", "ends_with(x, part)"),
    ("matches", "matches(x, r\"...\")"),
    ("lower", "lower(x)"),
    ("upper", "upper(x)"),
    ("crc32", "crc32(x)"),
    ("adler32", "adler32(x)"),
    ("decode", "decode(x, zlib), with base64, deflate or zlib"),
    ("present", "present(x)"),
    ("local", "local(namespace)"),
    ("inner", "inner(namespace)"),
    ("keys", "keys(names)"),
    ("values", "values(names)"),
    ("inside", "inside(rule)"),
    ("enclosing", "enclosing(rule).attribute"),
    ("here", "here()"),
];

impl Lowerer<'_> {
    pub(super) fn call_expr(
        &mut self,
        name: &Name,
        args: &[ast::Expr],
        span: Span,
        scope: &mut Scope,
    ) -> Typed {
        let standard = self.is_standard(name.span);
        if let Some(id) = self.functions.get(&name.text, standard) {
            let (params, result) = self.signatures[id as usize].clone();
            return (
                Expr::Op(Op::Call(id), self.arguments(name, args, &params, span, scope).into()),
                result,
            );
        } else if let Some(id) = self.variants.get(&name.text, standard) {
            let (owner, fields) = self.variant_types[id as usize].clone();
            let fields = self.arguments(name, args, &fields, span, scope);
            return (self.fold_constants(Op::Make(id), fields), Type::Data(owner));
        }
        let Some((_, usage)) = BUILT_IN.iter().find(|known| known.0 == name.text) else {
            let known = self
                .functions
                .names()
                .chain(self.variants.names())
                .chain(BUILT_IN.iter().map(|known| known.0));
            let help = did_you_mean(&name.text, known);
            self.error_with(name.span, format!("no function named `{}`", name.text), help);
            return REPORTED;
        };
        self.built_in(&name.text, args, span, scope)
            .unwrap_or_else(|| self.refuse(span, &format!("this function is called as {usage}")))
    }

    fn arguments(
        &mut self,
        name: &Name,
        args: &[ast::Expr],
        params: &[Type],
        span: Span,
        scope: &mut Scope,
    ) -> Vec<Expr> {
        if args.len() != params.len() {
            self.error(
                span,
                format!(
                    "`{}` takes {}, not {}",
                    name.text,
                    counted(params.len(), "argument"),
                    args.len()
                ),
            );
        }
        args.iter().zip(params).map(|(arg, ty)| self.expect(arg, ty, scope)).collect()
    }

    /// A node or a text, as it is: functions on bytes read a node in place.
    fn bytes(&mut self, source: &ast::Expr, scope: &mut Scope) -> Expr {
        match self.expr(source, scope) {
            (Expr::Op(Op::Text, node), _) => node[0].clone(),
            (node, Type::Node(_)) => node,
            (list, Type::List(_)) => {
                self.error_with(
                    source.span,
                    "expected a node or text, found a list",
                    "`count(xs)` is the length of a list".to_owned(),
                );
                list
            }
            other => self.convert(other, &Type::Text, source.span),
        }
    }

    fn built_in(
        &mut self,
        name: &str,
        args: &[ast::Expr],
        span: Span,
        scope: &mut Scope,
    ) -> Option<Typed> {
        let ints = Type::list(Type::Int);
        let on_bytes = [
            ("text", Op::Text, Type::Text),
            ("len", Op::Len, Type::Int),
            ("bytes", Op::Bytes, ints.clone()),
            ("chars", Op::Chars, ints.clone()),
            ("be", Op::Be, Type::Int),
            ("le", Op::Le, Type::Int),
            ("lower", Op::Lower, Type::Text),
            ("upper", Op::Upper, Type::Text),
            ("crc32", Op::Crc32, Type::Int),
            ("adler32", Op::Adler32, Type::Int),
            ("contains", Op::Contains, Type::Bool),
            ("starts_with", Op::StartsWith, Type::Bool),
            ("ends_with", Op::EndsWith, Type::Bool),
            ("split", Op::Split, Type::list(Type::Text)),
        ];
        if let Some((_, op, ty)) = on_bytes.into_iter().find(|known| known.0 == name) {
            let arity = if matches!(op, Op::Contains | Op::StartsWith | Op::EndsWith | Op::Split) {
                2
            } else {
                1
            };
            return (args.len() == arity).then(|| {
                (Expr::Op(op, args.iter().map(|arg| self.bytes(arg, scope)).collect()), ty)
            });
        }
        Some(match (name, args) {
            ("offset", [node]) => {
                (Op::Offset.of([self.expect(node, &Type::Node([].into()), scope)]), Type::Int)
            }
            ("int" | "digits", [value, base @ ..]) if base.len() < 2 => {
                let base =
                    base.first().map_or(Expr::int(10), |base| self.expect(base, &Type::Int, scope));
                if matches!(base, Expr::Const(Value::Int(base)) if !(2..=36).contains(&base)) {
                    self.error(span, "a base lies between 2 and 36");
                }
                match name {
                    "int" => (Op::Int.of([self.bytes(value, scope), base]), Type::Int),
                    _ => (Op::Digits.of([self.expect(value, &Type::Int, scope), base]), Type::Text),
                }
            }
            ("count", [list]) => match self.expr(list, scope) {
                (value, ty) if self.repetitions(&ty).is_some() => {
                    (Op::Count.of([value]), Type::Int)
                }
                (names, Type::Names(_)) => (Op::Count.of([Op::Keys.of([names])]), Type::Int),
                value => (Op::Count.of([self.as_list(value, list.span).0]), Type::Int),
            },
            ("sum", [list]) => (Op::Sum.of([self.expect(list, &ints, scope)]), Type::Int),
            ("min" | "max", [list]) => (
                if name == "min" { Op::Min } else { Op::Max }.of([self.expect(list, &ints, scope)]),
                Type::Int,
            ),
            ("min" | "max", [a, b]) => {
                let pair =
                    Op::List.of([a, b].map(|operand| self.expect(operand, &Type::Int, scope)));
                (if name == "min" { Op::Min } else { Op::Max }.of([pair]), Type::Int)
            }
            ("abs", [n]) => {
                let both = Op::List
                    .of([Expr::Local(0), Expr::arith(Arith::Sub, Expr::int(0), Expr::Local(0))]);
                (Op::Bind.of([self.expect(n, &Type::Int, scope), Op::Max.of([both])]), Type::Int)
            }
            ("distinct", [list]) => {
                let (list, item) = self.list(list, scope);
                (Op::Distinct.of([Self::content((list, Type::list(item))).0]), Type::Bool)
            }
            ("range", [end]) => {
                (Op::Range.of([Expr::int(0), self.expect(end, &Type::Int, scope)]), ints)
            }
            ("range", [start, end]) => (
                Op::Range.of([start, end].map(|bound| self.expect(bound, &Type::Int, scope))),
                ints,
            ),
            ("flatten", [lists]) => {
                let (outer, item) = self.list(lists, scope);
                let (each, item) = self.as_list((Expr::Local(0), item), lists.span);
                let outer = if each == Expr::Local(0) {
                    outer
                } else {
                    Op::Map.of([outer, Expr::TRUE, each])
                };
                (Op::Flatten.of([outer]), Type::list(item))
            }
            ("sorted", [list, keys @ ..]) if keys.len() < 2 => {
                let (items, item) = self.list(list, scope);
                let (keys, key) = keys
                    .first()
                    .map_or((items.clone(), item.clone()), |keys| self.list(keys, scope));
                let is_ordered = matches!(key.content(), Type::Int | Type::Text | Type::Any);
                let keys = is_ordered.then(|| Self::content((keys, Type::list(key))).0)?;
                (Op::Sorted.of([items, keys]), Type::list(item))
            }
            ("reversed", [list]) => {
                let (items, item) = self.list(list, scope);
                (Op::Reversed.of([items]), Type::list(item))
            }
            ("no_names", []) => {
                (Expr::Const(Value::Names(Bindings::EMPTY, false)), Type::Names(Type::Any.into()))
            }
            ("put", [within, key, value]) => {
                let (within, new) = (
                    Self::content(self.expr(within, scope)),
                    Self::content(self.expr(value, scope)),
                );
                let (key, item) = match &within.1 {
                    Type::Names(item) => {
                        (Self::content(self.expr(key, scope)).0, Type::clone(item))
                    }
                    Type::List(item) => (self.expect(key, &Type::Int, scope), Type::clone(item)),
                    Type::Any => (Self::content(self.expr(key, scope)).0, Type::Any),
                    _ => return None,
                };
                let item = item.join(&new.1).unwrap_or(item);
                let new = self.convert(new, &item, value.span);
                let ty = match within.1 {
                    Type::Names(_) => Type::Names(item.into()),
                    Type::List(_) => Type::list(item),
                    other => other,
                };
                (Op::Put.of([within.0, key, new]), ty)
            }
            ("join", [texts, separator @ ..]) if separator.len() < 2 => {
                let nothing = Expr::Const(self.program.heap.text(b""));
                let separator =
                    separator.first().map_or(nothing, |separator| self.bytes(separator, scope));
                (
                    Op::Join.of([self.expect(texts, &Type::list(Type::Text), scope), separator]),
                    Type::Text,
                )
            }
            ("matches", [value, ast::Expr { kind: ExprKind::Regex(regex), .. }]) => {
                let Some(pattern) = self.regex(regex) else { return Some(REPORTED) };
                (
                    Op::Matches(self.test_terminal(pattern, regex.span))
                        .of([self.bytes(value, scope)]),
                    Type::Bool,
                )
            }
            ("decode", [value, codec]) => {
                let (_, codec) = Codec::NAMES
                    .iter()
                    .find(|known| bare_name(codec).is_some_and(|name| name.text == known.0))?;
                (Op::Decode(*codec).of([self.bytes(value, scope)]), Type::Text)
            }
            ("present", [value]) => (Op::Present.of([self.expr(value, scope).0]), Type::Bool),
            ("keys", [names]) => (
                Op::Keys.of([self.expect(names, &Type::Names(Type::Any.into()), scope)]),
                Type::list(Type::Any),
            ),
            ("values", [names]) => match self.expr(names, scope) {
                (names, Type::Names(ty)) => (Op::Values.of([names]), Type::List(ty)),
                (names, Type::Any) => (Op::Values.of([names]), Type::Any),
                _ => return None,
            },
            ("local" | "inner", [names]) => {
                let found = self.namespaces.find(bare_name(names)?, self.is_standard(span));
                let Some(entry) = self.report(found) else { return Some(REPORTED) };
                let names = match scope.alt {
                    Some(alt) if name == "inner" => {
                        Op::Env(entry).of([Expr::Slot(self.inner_slot(alt))])
                    }
                    _ => self.env_entry(entry, span, scope),
                };
                (Op::LocalNames.of([names]), self.names_type(entry))
            }
            ("inside", [rule]) => {
                let Some(rule) = self.find_rule(bare_name(rule)?) else { return Some(REPORTED) };
                let entry = self.context_entry(EnvEntry::Inside(rule), span);
                (self.env_entry(entry, span, scope), Type::Bool)
            }
            ("here", []) => {
                let alt = &mut self.program.alts[scope.alt?];
                (Expr::Slot(*alt.here.get_or_insert_with(|| new_slot(&mut alt.slots))), Type::Int)
            }
            _ => return None,
        })
    }

    pub(super) fn context_entry(&mut self, entry: EnvEntry, span: Span) -> u16 {
        let known = self.program.env.iter().position(|&known| known == entry);
        known.map_or_else(|| self.add_entry(entry, span), |index| index as u16)
    }
}

pub fn bare_name(expr: &ast::Expr) -> Option<&Name> {
    if let ExprKind::Name(name) = &expr.kind { Some(name) } else { None }
}
