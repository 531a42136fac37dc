//! Where hoisted names are used before the elements that declare them.

use std::ops::RangeInclusive;

use crate::ir::{Alt, AltId, EnvEntry, Expr, Op, Program, Stage, reach, reversed};

/// The top-level elements that declare hoisted names which earlier ones use, and those names' entries.
pub fn rehearsed(program: &Program, id: AltId) -> Option<(RangeInclusive<Stage>, Vec<u16>)> {
    // The scope of the whole input is as good as that of its one child.
    let (alt, root) = (program.alt(id), program.alt(program.root_alt()));
    let is_start =
        program.calls(root.body).any(|rule| rule == alt.rule && !program.rule(rule).recursive);
    let inherited = root.scoped.iter().filter(|entry| is_start && !alt.scoped.contains(entry));
    let hoisted = alt
        .scoped
        .iter()
        .chain(inherited)
        .copied()
        .filter(|&entry| program.env[entry as usize] == EnvEntry::Whole);
    let (stages, entries): (Vec<_>, Vec<u16>) =
        hoisted.filter_map(|entry| Some((declared_late(program, id, entry)?, entry))).unzip();
    Some((
        stages.iter().map(|range| *range.start()).min()?
            ..=stages.iter().map(|range| *range.end()).max()?,
        entries,
    ))
}

/// Whether an alternative has a scope of every hoisted namespace, and the root's scope stays empty.
pub fn is_closed(program: &Program, id: AltId) -> bool {
    let mut hoisted = (0..).zip(&program.env).filter(|entry| *entry.1 == EnvEntry::Whole);
    hoisted.all(|(entry, _)| {
        let is_open = |alt: &&Alt| alt.rule == program.root || !alt.scoped.contains(&entry);
        let mut graph = vec![Vec::new(); program.rules.len()];
        program
            .alts
            .iter()
            .filter(is_open)
            .for_each(|alt| graph[alt.rule].extend(program.calls(alt.body)));
        let outside = reach(&graph, [program.root]);
        let declares = |alt: &Alt| alt.declares.iter().any(|declare| declare.entry == entry - 1);
        program.alt(id).scoped.contains(&entry)
            && !program.alts.iter().any(|alt| outside[alt.rule] && declares(alt))
    })
}

/// The top-level elements that declare a hoisted namespace's names, if a use comes before them all.
fn declared_late(program: &Program, id: AltId, entry: u16) -> Option<RangeInclusive<Stage>> {
    let mut graph = vec![Vec::new(); program.rules.len()];
    for alt in program.alts.iter().filter(|alt| !alt.scoped.contains(&entry)) {
        graph[alt.rule].extend(program.calls(alt.body));
    }
    let callers = reversed(&graph);
    let stages_with = |test: &dyn Fn(&Alt) -> bool| {
        let leads =
            reach(&callers, program.alts.iter().filter(|alt| test(alt)).map(|alt| alt.rule));
        (0..)
            .zip(program.body(id))
            .filter(|(_, top)| program.calls(**top).any(|rule| leads[rule]))
            .map(|pair| pair.0)
            .collect::<Vec<Stage>>()
    };
    let reads = |expr: &Expr| {
        expr.contains(&|part| matches!(part, Expr::Op(Op::Env(read), _) if *read == entry))
    };
    let first_use = *stages_with(&|alt| {
        alt.requires.iter().any(|require| reads(&require.expr))
            || alt.lets.iter().any(|attribute| reads(&attribute.expr))
    })
    .first()?;
    let declaring =
        stages_with(&|alt| alt.declares.iter().any(|declare| declare.entry == entry - 1));
    Some(*declaring.first().filter(|&&stage| stage > first_use)?..=*declaring.last()?)
}
