//! Rearranges a comparison so that one unknown stands alone. The only place that names egg.

use std::sync::LazyLock;

use egg::{
    Analysis, CostFunction, DidMerge, EGraph, Extractor, Id, Language, RecExpr, Rewrite, Runner,
    Subst, define_language, rewrite,
};

use crate::ir::{Arith, Comparison, Expr, Op, Value};

/// What a comparison says of the unknown. It may allow more values than the comparison, never fewer.
pub enum Isolated {
    Compare(Comparison, Expr),
    /// `factor * unknown` is congruent to `remainder`.
    Residue {
        factor: Expr,
        modulus: Expr,
        remainder: Expr,
    },
}

define_language! {
    enum Math {
        "+" = Add([Id; 2]),
        "-" = Sub([Id; 2]),
        "*" = Mul([Id; 2]),
        "/" = Div([Id; 2]),
        "%" = Mod([Id; 2]),
        "^" = Xor([Id; 2]),
        "=" = Eq([Id; 2]),
        "<=" = Le([Id; 2]),
        // factor, term, modulus, remainder
        "congruent" = Congruent([Id; 4]),
        "unknown" = Unknown,
        // Anything else that is known, by its index.
        "known" = Known(Id),
        Number(i64),
    }
}

/// Whether a class has no form that is free of the unknown.
#[derive(Default)]
struct Involved;

impl Analysis<Math> for Involved {
    type Data = bool;

    fn make(graph: &mut EGraph<Math, Self>, node: &Math, _: Id) -> bool {
        *node == Math::Unknown || node.any(|child| graph[child].data)
    }

    fn merge(&mut self, a: &mut bool, b: bool) -> DidMerge {
        egg::merge_min(a, b)
    }
}

/// `?x` holds the unknown, and `?k`, where there is one, is a positive constant.
fn moves(graph: &mut EGraph<Math, Involved>, _: Id, found: &Subst) -> bool {
    let class = |name: &str| name.parse().ok().and_then(|var| found.get(var)).map(|&id| &graph[id]);
    class("?x").is_some_and(|class| class.data)
        && class("?k")
            .is_none_or(|class| class.nodes.iter().any(|node| matches!(node, Math::Number(1..))))
}

static RULES: LazyLock<Vec<Rewrite<Math, Involved>>> = LazyLock::new(|| {
    vec![
        rewrite!("add-swap"; "(+ ?a ?x)" => "(+ ?x ?a)" if moves),
        rewrite!("mul-swap"; "(* ?a ?x)" => "(* ?x ?a)" if moves),
        rewrite!("xor-swap"; "(^ ?a ?x)" => "(^ ?x ?a)" if moves),
        rewrite!("eq-swap"; "(= ?a ?x)" => "(= ?x ?a)" if moves),
        rewrite!("double"; "(+ ?x ?x)" => "(* ?x 2)" if moves),
        rewrite!("collect"; "(+ (* ?x ?a) ?x)" => "(* ?x (+ ?a 1))" if moves),
        rewrite!("factor"; "(+ (* ?x ?a) (* ?x ?b))" => "(* ?x (+ ?a ?b))" if moves),
        rewrite!("eq-add"; "(= (+ ?x ?a) ?b)" => "(= ?x (- ?b ?a))" if moves),
        rewrite!("eq-sub"; "(= (- ?x ?a) ?b)" => "(= ?x (+ ?b ?a))" if moves),
        rewrite!("eq-from"; "(= (- ?a ?x) ?b)" => "(= ?x (- ?a ?b))" if moves),
        rewrite!("eq-mul"; "(= (* ?x ?a) ?b)" => "(= ?x (/ ?b ?a))" if moves),
        rewrite!("eq-xor"; "(= (^ ?x ?a) ?b)" => "(= ?x (^ ?b ?a))" if moves),
        rewrite!("eq-mod"; "(= (% ?x ?m) ?r)" => "(congruent 1 ?x ?m ?r)" if moves),
        rewrite!("mod-add"; "(congruent ?f (+ ?x ?a) ?m ?r)" => "(congruent ?f ?x ?m (- ?r (* ?f ?a)))" if moves),
        rewrite!("mod-sub"; "(congruent ?f (- ?x ?a) ?m ?r)" => "(congruent ?f ?x ?m (+ ?r (* ?f ?a)))" if moves),
        rewrite!("mod-from"; "(congruent ?f (- ?a ?x) ?m ?r)" => "(congruent (- 0 ?f) ?x ?m (- ?r (* ?f ?a)))" if moves),
        rewrite!("mod-mul"; "(congruent ?f (* ?x ?a) ?m ?r)" => "(congruent (* ?f ?a) ?x ?m ?r)" if moves),
        rewrite!("le-add"; "(<= (+ ?x ?a) ?b)" => "(<= ?x (- ?b ?a))" if moves),
        rewrite!("ge-add"; "(<= ?b (+ ?x ?a))" => "(<= (- ?b ?a) ?x)" if moves),
        rewrite!("le-sub"; "(<= (- ?x ?a) ?b)" => "(<= ?x (+ ?b ?a))" if moves),
        rewrite!("ge-sub"; "(<= ?b (- ?x ?a))" => "(<= (+ ?b ?a) ?x)" if moves),
        rewrite!("le-from"; "(<= (- ?a ?x) ?b)" => "(<= (- ?a ?b) ?x)" if moves),
        rewrite!("ge-from"; "(<= ?b (- ?a ?x))" => "(<= ?x (- ?a ?b))" if moves),
        rewrite!("le-mul"; "(<= (* ?x ?k) ?b)" => "(<= ?x (/ ?b ?k))" if moves),
        rewrite!("ge-mul"; "(<= ?b (* ?x ?k))" => "(<= (/ (+ ?b (- ?k 1)) ?k) ?x)" if moves),
        rewrite!("le-div"; "(<= (/ ?x ?k) ?b)" => "(<= ?x (+ (* ?b ?k) (- ?k 1)))" if moves),
        rewrite!("ge-div"; "(<= ?b (/ ?x ?k))" => "(<= (* ?b ?k) ?x)" if moves),
    ]
});

/// Solves `a op b` for `unknown`, which is a part of one or both.
pub fn isolate(op: Comparison, a: &Expr, b: &Expr, unknown: &Expr) -> Option<Isolated> {
    let involves = |expr: &Expr| expr.contains(&|part| part == unknown);
    if a == unknown && !involves(b) {
        return Some(Isolated::Compare(op, b.clone()));
    } else if b == unknown && !involves(a) {
        return Some(Isolated::Compare(op.flipped(), a.clone()));
    }
    let mut terms = Terms { graph: EGraph::default(), known: Vec::new(), unknown };
    let (a, b) = (terms.add(a)?, terms.add(b)?);
    let one = terms.graph.add(Math::Number(1));
    let root = match op {
        Comparison::Eq => Math::Eq([a, b]),
        Comparison::Le => Math::Le([a, b]),
        Comparison::Ge => Math::Le([b, a]),
        Comparison::Lt => Math::Le([a, terms.graph.add(Math::Sub([b, one]))]),
        Comparison::Gt => Math::Le([terms.graph.add(Math::Add([b, one])), a]),
        Comparison::Ne => return None,
    };
    let (root, unknown) = (terms.graph.add(root), terms.graph.add(Math::Unknown));
    // Bounded by iterations and size, never by the clock, or seeds would stop reproducing.
    let runner: Runner<Math, Involved> = Runner::default()
        .with_iter_limit(12)
        .with_node_limit(3000)
        .with_time_limit(std::time::Duration::MAX);
    let graph = runner.with_egraph(terms.graph).run(&*RULES).egraph;
    let extractor = Extractor::new(&graph, AvoidUnknown);
    let is_unknown = |id: &Id| graph.find(*id) == graph.find(unknown);
    let known = |id: &Id| {
        (!graph[*id].data)
            .then(|| extractor.find_best(*id).1)
            .map(|best| restore(&best, best.root(), &terms.known))
    };
    graph[root].nodes.iter().find_map(|node| match node {
        Math::Eq([x, b]) if is_unknown(x) => Some(Isolated::Compare(Comparison::Eq, known(b)?)),
        Math::Le([x, b]) if is_unknown(x) => Some(Isolated::Compare(Comparison::Le, known(b)?)),
        Math::Le([b, x]) if is_unknown(x) => Some(Isolated::Compare(Comparison::Ge, known(b)?)),
        Math::Congruent([f, x, m, r]) if is_unknown(x) => {
            Some(Isolated::Residue { factor: known(f)?, modulus: known(m)?, remainder: known(r)? })
        }
        _ => None,
    })
}

/// A condition with each comparison solved for its first field, so that equivalent spellings are equal.
pub fn canonical(condition: &Expr) -> Expr {
    let solved = condition.split().and_then(|split| {
        let (Op::Compare(op, _), [a, b]) = split else { return None };
        let unknown = super::Target::all_in(condition)
            .into_iter()
            .min_by_key(|target| format!("{:?}", target.expr))?
            .expr;
        let Isolated::Compare(op, bound) = isolate(op, a, b, &unknown)
            .filter(|_| op != Comparison::Eq || *a == unknown || *b == unknown)?
        else {
            return None;
        };
        Some(match (op, constant(&bound)) {
            (Comparison::Lt, Some(n)) => {
                Expr::compare(Comparison::Le, unknown, Expr::int(n.checked_sub(1)?))
            }
            (Comparison::Gt, Some(n)) => {
                Expr::compare(Comparison::Ge, unknown, Expr::int(n.checked_add(1)?))
            }
            (_, n) => Expr::compare(op, unknown, n.map_or(bound, Expr::int)),
        })
    });
    solved.unwrap_or_else(|| condition.map_operands(canonical))
}

fn constant(expr: &Expr) -> Option<i64> {
    match (expr, expr.split()) {
        (Expr::Const(Value::Int(n)), _) => Some(*n),
        (_, Some((Op::Arith(op), [a, b]))) => {
            crate::eval::arith(op, &constant(a)?.into(), &constant(b)?.into(), 128)
                .ok()??
                .try_into()
                .ok()
        }
        _ => None,
    }
}

struct Terms<'a> {
    graph: EGraph<Math, Involved>,
    known: Vec<Expr>,
    unknown: &'a Expr,
}

impl Terms<'_> {
    /// None if the unknown stands where arithmetic cannot get it out.
    fn add(&mut self, expr: &Expr) -> Option<Id> {
        let node = match (expr, expr.split()) {
            _ if expr == self.unknown => Math::Unknown,
            (Expr::Const(Value::Int(n)), _) => Math::Number(*n),
            _ if !expr.contains(&|part| part == self.unknown) => {
                self.known.push(expr.clone());
                Math::Known(self.graph.add(Math::Number(self.known.len() as i64 - 1)))
            }
            (
                _,
                Some((
                    Op::Arith(op @ (Arith::Shl | Arith::Shr)),
                    [a, Expr::Const(Value::Int(bits @ 0..63))],
                )),
            ) => {
                return self.add(&Expr::arith(
                    if op == Arith::Shl { Arith::Mul } else { Arith::Div },
                    a.clone(),
                    Expr::int(1 << bits),
                ));
            }
            (
                _,
                Some((
                    Op::Arith(Arith::And),
                    [a, Expr::Const(Value::Int(mask @ 0..=0x3fff_ffff_ffff_ffff))],
                )),
            ) if mask & (mask + 1) == 0 => {
                return self.add(&Expr::arith(Arith::Mod, a.clone(), Expr::int(mask + 1)));
            }
            (_, Some((Op::Arith(op), [a, b]))) => {
                let make = OPERATORS.iter().find(|known| known.0 == op)?.1;
                make([self.add(a)?, self.add(b)?])
            }
            _ => return None,
        };
        Some(self.graph.add(node))
    }
}

type Make = fn([Id; 2]) -> Math;
const OPERATORS: [(Arith, Make); 6] = [
    (Arith::Add, Math::Add),
    (Arith::Sub, Math::Sub),
    (Arith::Mul, Math::Mul),
    (Arith::Div, Math::Div),
    (Arith::Mod, Math::Mod),
    (Arith::Xor, Math::Xor),
];

fn restore(best: &RecExpr<Math>, id: Id, known: &[Expr]) -> Expr {
    let node = &best[id];
    let operator = OPERATORS.iter().find(|operator| node.matches(&operator.1([id, id])));
    match (node, operator, node.children()) {
        (Math::Number(n), ..) => Expr::int(*n),
        (_, Some(operator), &[a, b]) => {
            Expr::arith(operator.0, restore(best, a, known), restore(best, b, known))
        }
        (Math::Known(index), ..) => match best[*index] {
            Math::Number(index) => known[index as usize].clone(),
            _ => Expr::Const(Value::Unknown),
        },
        _ => Expr::Const(Value::Unknown),
    }
}

struct AvoidUnknown;

impl CostFunction<Math> for AvoidUnknown {
    type Cost = u64;

    fn cost<C: FnMut(Id) -> u64>(&mut self, node: &Math, mut costs: C) -> u64 {
        node.fold(if *node == Math::Unknown { 1 << 20 } else { 1 }, |sum, child| {
            sum.saturating_add(costs(child))
        })
    }
}
