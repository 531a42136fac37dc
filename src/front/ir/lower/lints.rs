//! Warnings about a spec that is well formed, and likely not what was meant.

use super::*;

/// A `require` that a name is new misses a duplicate that is declared between it and its own `declare`.
pub fn late_declarations(program: &Program) -> Vec<Diagnostic> {
    let (mut warnings, mut escaping) = (Vec::new(), FxHashMap::default());
    for (id, alt) in AltId::all().zip(&program.alts) {
        for declare in alt.declares.iter().filter(|own| !own.forgets) {
            let Some([_, Expr::Op(Op::Excuse, key), _]) = declare.single() else { continue };
            for require in alt.requires.iter().filter(|_| !alt.scoped.contains(&declare.entry)) {
                let is_new = |part: &Expr| tests_absence(part, declare.entry, &key[0]);
                if !require.expr.operands_of(Op::And).iter().any(|part| is_new(part)) {
                    continue;
                }
                let rules = escaping
                    .entry(declare.entry)
                    .or_insert_with(|| declaring(program, declare.entry));
                let stage = alt.stage_of(&require.expr);
                let between =
                    (stage..declare.stage).filter_map(|at| program.body(id).get(usize::from(at)));
                if between.flat_map(|&id| program.calls(id)).any(|rule| rules[rule]) {
                    warnings.push(warning(program, alt, require, stage));
                }
            }
        }
    }
    warnings
}

fn warning(program: &Program, alt: &Alt, require: &Require, stage: Stage) -> Diagnostic {
    let label = alt.labels.iter().find(|own| own.stage == stage);
    let label = label.map_or("label", |own| program.symbol(own.name));
    let message = format!(
        "`{}` misses a duplicate inside this node, since its `declare` acts later",
        program.constraint_name(require.constraint)
    );
    Diagnostic::warning(require.span, message)
        .with_help(format!("end the `declare` with `after {label}`"))
}

/// Whether it is `key not in names`, of all of a namespace or of its innermost scope.
fn tests_absence(condition: &Expr, entry: u16, key: &Expr) -> bool {
    let Some((Op::Not, [Expr::Op(Op::In, sides)])) = condition.split() else { return false };
    let is_names = |part: &Expr| matches!(*part, Expr::Op(Op::Env(own), _) if own == entry);
    sides[0] == *key
        && (is_names(&sides[1])
            || matches!(sides[1].split(), Some((Op::LocalNames, [names])) if is_names(names)))
}

/// By rule: a node of it can declare in a namespace, and no scope on the way keeps the name in.
fn declaring(program: &Program, entry: u16) -> Vec<bool> {
    let mut callers = vec![Vec::new(); program.rules.len()];
    for alt in program.alts.iter().filter(|alt| !alt.scoped.contains(&entry)) {
        program.calls(alt.body).for_each(|rule| callers[rule].push(alt.rule));
    }
    let declares = |alt: &&Alt| alt.declares.iter().any(|own| own.entry == entry && !own.forgets);
    reach(&callers, program.alts.iter().filter(declares).map(|alt| alt.rule))
}
