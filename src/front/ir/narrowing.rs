//! Applies an alphabet to a whole program. It changes only weights, so every input scores as before.

use super::alphabet::{Alphabet, Fit};
use super::{
    Alt, AltId, ElemId, Expr, Kind, Op, Pattern, Program, RuleId, Scoped, TermId, Transform, reach,
};

/// A field with more bytes than this is data, even where `bytes` reads it.
const WIDEST_NUMBER: u64 = 16;
/// The weight of a regex that had none, and now stands for several.
const REVIVED: u32 = 8;

/// One of the alternatives of a rule, or of the branches of a choice.
struct Choice {
    id: ElemId,
    is_drawn: bool,
    /// It can stand in for another: no condition rules it out, in some places or in all.
    is_open: bool,
    /// No condition reads it.
    is_free: bool,
    /// If it is free, and just a terminal or nothing at all.
    fit: Option<Fit>,
}

/// What the alphabet has made of the terminals.
struct Narrowing<'a> {
    alphabet: &'a Alphabet,
    fits: Vec<Fit>,
    /// By element: it derives something that is drawn and not foreign.
    native: Vec<bool>,
}

pub fn narrow(program: &mut Program, alphabet: &Alphabet) {
    let fits = narrow_terminals(program, alphabet);
    let narrowing = Narrowing { alphabet, native: native_elements(program, &fits), fits };
    for rule in RuleId::below(program.rules.len()) {
        let alts = program.rule(rule).alts.clone();
        let bodies = Vec::from_iter(alts.iter().map(|&alt| program.alt(alt).body));
        for (at, weight) in narrowing.new_weights(program, &bodies) {
            program.alts[alts[at]].weight = Some(weight);
        }
    }
    for id in ElemId::below(program.elements.len()) {
        if let kind @ Kind::Choice(_) = &program.element(id).kind {
            let weights = narrowing.new_weights(program, &kind.children());
            if let Kind::Choice(branches) = &mut program.elements[id].kind {
                weights.into_iter().for_each(|(at, weight)| branches[at].0 = weight);
            }
        }
    }
}

fn narrow_terminals(program: &mut Program, alphabet: &Alphabet) -> Vec<Fit> {
    let escaped = terminals_read(program, |op, _| op == Op::Transform(Transform::Unescape));
    let binary = terminals_read(program, |op, field| {
        let is_short = |pattern: Pattern| pattern.lengths().1 <= WIDEST_NUMBER;
        matches!(op, Op::Be | Op::Le)
            || op == Op::Bytes && program.as_pattern(field).is_some_and(is_short)
    });
    let mut fits = Vec::new();
    for (id, terminal) in TermId::all().zip(&mut program.terminals) {
        let pattern = &mut terminal.pattern;
        if binary[id] && pattern.is_binary() {
            fits.push(Fit::Inside);
            continue;
        }
        let mut is_undecodable = false;
        if escaped[id] && pattern.literal().is_none() {
            match alphabet.with_its_escapes(pattern) {
                Some(narrowed) => *pattern = narrowed,
                None => is_undecodable = true,
            }
        }
        *pattern = alphabet.narrowed(pattern);
        let fit = alphabet.fit(pattern);
        // Text with escapes is rarely the only way to write something, so it is avoided if it misfits at all.
        let is_avoided = is_undecodable || escaped[id] && fit > Fit::Inside;
        fits.push(if is_avoided { Fit::Foreign } else { fit });
    }
    fits
}

/// By terminal: it can be a part of a field that is the first operand of an operator which `reads`.
fn terminals_read(program: &Program, reads: impl Fn(Op, ElemId) -> bool) -> Vec<bool> {
    let is_reading =
        |part: &Expr| matches!(part, Expr::Op(Op::Be | Op::Le | Op::Bytes | Op::Transform(_), _));
    let mut fields = Vec::new();
    for (id, alt) in AltId::all().zip(&program.alts) {
        let counts = program.within(alt.body).into_iter().filter_map(|own| {
            if let Kind::Counted { count, .. } = &program.element(own).kind {
                Some(count)
            } else {
                None
            }
        });
        let statements = (alt.requires.iter().map(|require| &require.expr))
            .chain(alt.lets.iter().map(|attribute| &attribute.expr))
            .chain(alt.guards.iter().map(|guard| &guard.1))
            .chain(counts);
        for statement in statements {
            for reading in Scoped::all_in(&program.opened(alt, statement), &is_reading) {
                let Some((op, [text, ..])) = reading.expr.split() else { continue };
                let found = program.fields_of(id, text, &reading.lists);
                fields.extend(found.into_iter().filter(|&field| reads(op, field)));
            }
        }
    }
    let rules = reach(&program.call_graph(), fields.iter().flat_map(|&id| program.calls(id)));
    fields.extend(program.alts.iter().filter(|alt| rules[alt.rule]).map(|alt| alt.body));
    let mut found = vec![false; program.terminals.len()];
    for id in fields.into_iter().flat_map(|field| program.within(field)) {
        if let Kind::Terminal(terminal) = program.element(id).kind {
            found[terminal] = true;
        }
    }
    found
}

/// The elements of a body or a branch, without the sequence around them.
fn parts(program: &Program, id: ElemId) -> Vec<ElemId> {
    match &program.element(id).kind {
        Kind::Seq(items) => items.clone(),
        _ => vec![id],
    }
}

/// Whether a terminal is all there is to one of several options.
fn is_an_option(program: &Program, id: ElemId) -> bool {
    let (element, alt) = (program.element(id), program.alt(program.element(id).alt));
    let options = match program.elements.get(element.parent.index()).map(|parent| &parent.kind) {
        Some(kind @ Kind::Choice(_)) => kind.children(),
        _ if parts(program, alt.body) == [id] => {
            program.rule(alt.rule).alts.iter().map(|&own| program.alt(own).body).collect()
        }
        _ => Vec::new(),
    };
    options.into_iter().filter(|&option| program.is_drawn(option)).count() > 1
}

/// A literal that is not one of several options is syntax, and so is never foreign.
fn native_elements(program: &Program, fits: &[Fit]) -> Vec<bool> {
    let mut native = vec![false; program.elements.len()];
    let mut is_changed = true;
    while std::mem::take(&mut is_changed) {
        for (id, element) in ElemId::all().zip(&program.elements) {
            let is_way = |option: ElemId| native[option] && program.is_drawn(option);
            let is_native = native[id]
                || match &element.kind {
                    &Kind::Terminal(terminal) => {
                        let is_literal = program.terminal(terminal).pattern.literal().is_some();
                        fits[terminal] < Fit::Foreign || is_literal && !is_an_option(program, id)
                    }
                    Kind::Call(rule, _) => {
                        program.rule(*rule).alts.iter().any(|&alt| is_way(program.alt(alt).body))
                    }
                    kind @ Kind::Choice(_) => kind.children().into_iter().any(is_way),
                    Kind::Repeat { min: 0, .. } => true,
                    kind => kind.children().into_iter().all(|child| native[child]),
                };
            is_changed |= is_native != std::mem::replace(&mut native[id], is_native);
        }
    }
    native
}

fn is_free(alt: &Alt) -> bool {
    alt.guards.len() + alt.prefers.len() + alt.requires.len() + alt.declares.len() == 0
}

impl Narrowing<'_> {
    fn option(&self, program: &Program, id: ElemId) -> Choice {
        let alt = program.alt(program.element(id).alt);
        let fit = match parts(program, id)[..] {
            [] => Some(Fit::Inside),
            [only] if let Kind::Terminal(own) = program.element(only).kind => Some(self.fits[own]),
            _ => None,
        };
        let is_never = alt.is_always_wrong() || alt.prefers.contains(&Expr::FALSE);
        let (is_branch, is_drawn) = (alt.body != id, program.is_drawn(id));
        let (is_open, is_free) =
            (is_branch || alt.guards.is_empty() && !is_never, is_branch || is_free(alt));
        Choice { id, is_drawn, is_open, is_free, fit: fit.filter(|_| is_free) }
    }

    /// The options that are to get another weight, by their positions.
    fn new_weights(&self, program: &Program, options: &[ElemId]) -> Vec<(usize, u32)> {
        let options = Vec::from_iter(options.iter().map(|&id| self.option(program, id)));
        let drawn = || options.iter().filter(|option| option.is_drawn);
        let spells = |option: &Choice, test: fn(&Alphabet, &Pattern) -> bool| {
            let is_plain = |id: ElemId| {
                let alt = program.alt(program.element(id).alt);
                program.is_drawn(id) && (alt.body != id || is_free(alt))
            };
            let pattern = (option.is_free && self.native[option.id])
                .then(|| program.pattern_among(option.id, &is_plain));
            pattern.flatten().is_some_and(|own| test(self.alphabet, &own))
        };
        // A regex that lacks the alphabet gives way to an option that has it, be that one of weight 0.
        let has_outsider = drawn().any(|option| option.fit > Some(Fit::Inside));
        let has_alphabet =
            has_outsider && drawn().any(|option| spells(option, Alphabet::is_drawn_by));
        let is_catching =
            |option: &Choice| option.fit.is_some() && spells(option, Alphabet::is_caught_by);
        let revived =
            (has_outsider && !has_alphabet).then(|| options.iter().position(is_catching)).flatten();
        let has_other = has_alphabet || revived.is_some();
        let is_dropped = |option: &Choice| match option.fit {
            _ if !self.native[option.id] => {
                has_other || drawn().any(|other| other.is_open && self.native[other.id])
            }
            Some(Fit::Outside) => has_other,
            Some(Fit::Control) => drawn().any(|other| other.fit == Some(Fit::Inside)),
            _ => false,
        };
        let dropped = (0..options.len()).filter(|&at| is_dropped(&options[at]));
        dropped.map(|at| (at, 0)).chain(revived.map(|at| (at, REVIVED))).collect()
    }
}
