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
    ("sorted", "sorted(xs) or sorted(xs, keys), of ints, texts or lists of them"),
    ("reversed", "reversed(xs)"),
    ("put", "put(xs, index, value) or put(names, key, value)"),
    ("no_names", "no_names()"),
    ("fold", "fold(state = first, x in xs: next)"),
    ("scan", "scan(state = first, x in xs: next)"),
    ("zip", "zip(xs, ys)"),
    ("enumerate", "enumerate(xs)"),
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
    ("crc", "crc(x, width, polynomial, first, reflected, final_xor)"),
    ("md5", "md5(x)"),
    ("sha1", "sha1(x)"),
    ("sha256", "sha256(x)"),
    ("sha512", "sha512(x)"),
    ("hex", "hex(x)"),
    ("unescape", "unescape(x)"),
    ("decimal", "decimal(x), or decimal(x, places) with a number up to 1000"),
    ("pairs", "pairs(xs)"),
    ("reachable", "reachable(edges, from), where each edge is a list [from, to]"),
    ("acyclic", "acyclic(edges), where each edge is a list [from, to]"),
    ("decode", "decode(x, zlib), with base64, base64url, deflate or zlib"),
    ("present", "present(x)"),
    ("local", "local(namespace)"),
    ("inner", "inner(namespace)"),
    ("keys", "keys(names)"),
    ("values", "values(names)"),
    ("inside", "inside(rule), or inside(rule, stop) with another rule"),
    ("enclosing", "enclosing(rule).attribute"),
    ("here", "here()"),
];

pub fn built_in_functions() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|function| function.0)
}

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
        // A mark that no spec can write keeps a spec's own functions from shadowing what sugar calls.
        let Some((built_in, usage)) =
            BUILT_IN.iter().find(|known| known.0 == name.text.trim_start_matches('#'))
        else {
            let known = self
                .functions
                .names()
                .chain(self.variants.names())
                .chain(BUILT_IN.iter().map(|known| known.0));
            let help = did_you_mean(&name.text, known);
            self.error_with(name.span, format!("no function named `{}`", name.text), help);
            return REPORTED;
        };
        self.built_in(built_in, args, span, scope)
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
            ("md5", Op::Transform(Transform::Md5), Type::Text),
            ("sha1", Op::Transform(Transform::Sha1), Type::Text),
            ("sha256", Op::Transform(Transform::Sha256), Type::Text),
            ("sha512", Op::Transform(Transform::Sha512), Type::Text),
            ("hex", Op::Transform(Transform::Hex), Type::Text),
            ("unescape", Op::Transform(Transform::Unescape), Type::Text),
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
            ("sum" | "min" | "max", [list]) => {
                let (items, item) = self.list(list, scope);
                let ty = number_type(&item);
                let op = match name {
                    "sum" => Op::Sum,
                    "min" => Op::Min,
                    _ => Op::Max,
                };
                (
                    op.of([self.convert(
                        (items, Type::list(item)),
                        &Type::list(ty.clone()),
                        list.span,
                    )]),
                    ty,
                )
            }
            ("min" | "max", [a, b]) => {
                let both = [a, b].map(|operand| (self.expr(operand, scope), operand.span));
                let ty = number_type(&both[0].0.1).widened(&number_type(&both[1].0.1))?;
                let pair = Op::List.of(both.map(|(value, span)| self.convert(value, &ty, span)));
                (if name == "min" { Op::Min } else { Op::Max }.of([pair]), ty)
            }
            ("abs", [n]) => {
                let found = self.expr(n, scope);
                let ty = number_type(&found.1);
                let both = Op::List
                    .of([Expr::Local(0), Expr::arith(Arith::Sub, Expr::int(0), Expr::Local(0))]);
                (Op::Bind.of([self.convert(found, &ty, n.span), Op::Max.of([both])]), ty)
            }
            ("decimal", [value, places @ ..]) if places.len() < 2 => {
                let found = self.expr(value, scope);
                let places =
                    match places.first().map(|places| self.expect(places, &Type::Int, scope)) {
                        None => self.places_of(&found.1),
                        Some(Expr::Const(Value::Int(places @ 0..=1000))) => places as u16,
                        Some(_) => return None,
                    };
                let text = if let Type::Node(_) = found.1 {
                    found.0
                } else {
                    self.convert(found, &Type::Text, value.span)
                };
                (Op::Decimal(places).of([text]), Type::Decimal(places))
            }
            ("crc", [value, width, polynomial, first, reflected, last]) => {
                let [width, polynomial, first, last] = [width, polynomial, first, last]
                    .map(|number| self.expect(number, &Type::Int, scope));
                let reflected = Op::If.of([
                    self.expect(reflected, &Type::Bool, scope),
                    Expr::int(1),
                    Expr::int(0),
                ]);
                (
                    Op::Crc.of([
                        self.bytes(value, scope),
                        Op::List.of([width, polynomial, first, reflected, last]),
                    ]),
                    Type::Int,
                )
            }
            ("pairs", [list]) => {
                let (items, item) = self.list(list, scope);
                let end = Expr::arith(Arith::Sub, Op::Count.of([items.clone()]), Expr::int(1));
                let sides = [Expr::Local(0), Expr::arith(Arith::Add, Expr::Local(0), Expr::int(1))];
                let pair = Op::List.of(sides.map(|index| Op::Index.of([items.shifted(1), index])));
                (
                    Op::Map.of([Op::Range.of([Expr::int(0), end]), Expr::TRUE, pair]),
                    Type::list(Type::list(item)),
                )
            }
            ("zip", [first, second]) => {
                let [(first, a), (second, b)] = [first, second].map(|list| self.list(list, scope));
                let counts = [&first, &second].map(|list| Op::Count.of([list.clone()]));
                let places = Op::Range.of([Expr::int(0), Op::Min.of([Op::List.of(counts)])]);
                let sides =
                    [first, second].map(|list| Op::Index.of([list.shifted(1), Expr::Local(0)]));
                (Op::Map.of([places, Expr::TRUE, Op::List.of(sides)]), Type::list(Type::pair(a, b)))
            }
            ("enumerate", [list]) => {
                let (items, item) = self.list(list, scope);
                let sides = [Expr::Local(0), Op::Index.of([items.shifted(1), Expr::Local(0)])];
                let places = Op::Range.of([Expr::int(0), Op::Count.of([items])]);
                (
                    Op::Map.of([places, Expr::TRUE, Op::List.of(sides)]),
                    Type::list(Type::pair(Type::Int, item)),
                )
            }
            ("reachable" | "acyclic", [edges, from @ ..])
                if from.len() == usize::from(name == "reachable") =>
            {
                let (list, edge) = self.list(edges, scope);
                let vertex = self.as_list((Expr::Local(0), edge.content()), edges.span).1;
                let list = Self::content((list, Type::list(edge))).0;
                match from.first() {
                    Some(from) => (
                        Op::Reachable.of([list, self.expect(from, &vertex, scope)]),
                        Type::list(vertex),
                    ),
                    None => {
                        let from = Op::Index.of([Expr::Local(0), Expr::int(0)]);
                        let returns =
                            Op::In.of([from.clone(), Op::Reachable.of([list.shifted(1), from])]);
                        (Op::Not.of([Op::Exists.of([list, returns])]), Type::Bool)
                    }
                }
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
                let keys = key.is_ordered().then(|| Self::content((keys, Type::list(key))).0)?;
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
            ("inside", [rule, stop @ ..]) if stop.len() < 2 => {
                let Some(rule) = self.find_rule(bare_name(rule)?) else { return Some(REPORTED) };
                let stop = match stop.first() {
                    Some(stop) => self.find_rule(bare_name(stop)?),
                    None => None,
                };
                (stop != Some(rule)).then_some(())?;
                let entry = self.context_entry(EnvEntry::Inside(rule, stop), span);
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

/// A decimal's own type, and otherwise the type that arithmetic asks for.
fn number_type(found: &Type) -> Type {
    if let Type::Decimal(_) = found { found.clone() } else { Type::Int }
}

pub fn bare_name(expr: &ast::Expr) -> Option<&Name> {
    if let ExprKind::Name(name) = &expr.kind { Some(name) } else { None }
}
