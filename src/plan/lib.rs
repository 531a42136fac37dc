//! From constraints to tactics: how each can be made to hold by construction. A plan is only ever
//! advice. The generator judges every node with the evaluator, so a poor plan costs time, not truth.
//!
//! This crate is a part of `specgen`, and has no stable API of its own.

#![forbid(unsafe_code)]

mod alt;
mod choices;
mod counting;
mod decoding;
mod demand;
mod domain;
mod explain;
mod field;
mod hoisting;
mod interval;
mod isolate;
mod joins;
mod language;
mod lexing;
pub mod list;
mod normal;
mod places;
mod planner;
mod print;
mod prove;
mod routes;
mod sketch;
pub mod smt;
mod symbolic;
mod topics;
mod typical;
mod variants;

use std::sync::{Arc, OnceLock};

use specgen_front::{eval, ir, random, syntax, tree};

use crate::ir::{
    AltId, Dfa, ElemId, Expr, Kind, Label, Op, Pattern, Program, RuleId, reach, reversed,
};
pub use crate::ir::{Measure, Target};
use crate::smt::IntSet;
pub use alt::{AltPlan, Asked, Cause, ChildPlan, Condition, Pointers, Test};
pub use choices::Choices;
pub use decoding::{Decoding, Width};
pub use demand::{DemandId, FIRST_HOLE, Request};
pub use domain::{Bound, Domain, Solver};
pub use explain::explain;
pub use field::{Lengths, Numbers, Spelling, recase, strings};
pub use interval::{Estimate, Interval};
pub use isolate::canonical;
pub use language::{Known, TextTest};
pub use list::{Duty, ItemPlan, Watch};
pub use normal::Normalise;
pub use print::{places_of, print, print_decimal};
pub use prove::{Claim, Proof, Solved, Waiver};
pub use routes::Lure;
use routes::Routes;
pub use sketch::{Menu, Part, SLACK, Sequence, Sketch, fits};
pub use symbolic::{Aspect, Site, Subject, Symbolic, World};
pub use topics::Topics;

/// The plans of a spec. Each part is made on first use, so start-up pays only for what it needs.
pub struct Plan {
    pub program: Arc<Program>,
    alts: Vec<OnceLock<AltPlan>>,
    choices: Vec<[OnceLock<Choices>; 2]>,
    fields: Vec<Field>,
    sketches: Vec<OnceLock<Sketch>>,
    limits: Vec<OnceLock<Vec<(Expr, Interval)>>>,
    demands: demand::Demands,
    routes: OnceLock<Routes>,
    /// By rule: it can contain a declaration.
    declares: Vec<bool>,
    /// By element: how good a place it is for a large size.
    pub appetite: Vec<Appetite>,
    /// Some expression reads a position, which a change of any length before it alters.
    pub reads_offsets: bool,
    /// Some alternative is a bare use of a hoisted name.
    pub refers_forward: bool,
    pub typical_size: u64,
    pub joins: joins::Joins,
    pub first_modes: Option<lexing::FirstModes>,
}

/// The strings of an element that need nothing of weight 0.
enum Drawn {
    All,
    Some(Box<(Dfa, Lengths)>),
    TooLarge,
}

#[derive(Default)]
struct Field {
    sequence: OnceLock<Sequence>,
    menu: OnceLock<Box<Menu>>,
    pattern: OnceLock<Option<Box<Pattern>>>,
    lengths: OnceLock<Option<Lengths>>,
    drawn: OnceLock<Drawn>,
    bare: OnceLock<Option<Box<Dfa>>>,
    numbers: [OnceLock<Box<(Measure, Numbers)>>; 4],
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Appetite {
    /// It can contain a rule with a `@size`.
    pub hinted: bool,
    /// It can contain a recursive rule.
    pub nests: bool,
    /// It can contain a constraint.
    pub constrained: bool,
}

impl Plan {
    pub fn new(program: Arc<Program>) -> Plan {
        let declaring = program.alts.iter().filter(|alt| !alt.declares.is_empty());
        let declares = reach(&reversed(&program.call_graph()), declaring.map(|alt| alt.rule));
        // What is never generated must not attract the size budget.
        let mut calls = vec![Vec::new(); program.rules.len()];
        for (_, element) in
            ElemId::all().zip(&program.elements).filter(|pair| program.is_generated(pair.0))
        {
            calls[program.alt(element.alt).rule].extend(element.kind.rule());
        }
        let callers = reversed(&calls);
        let leading_to = |test: &dyn Fn(&crate::ir::Rule) -> bool| {
            reach(
                &callers,
                RuleId::all().zip(&program.rules).filter(|rule| test(rule.1)).map(|rule| rule.0),
            )
        };
        let (hinted, nests) =
            (leading_to(&|rule| rule.size_hint.is_some()), leading_to(&|rule| rule.recursive));
        let mut appetite: Vec<Appetite> = Vec::new();
        for element in &program.elements {
            let own = element.kind.rule().map(|rule| Appetite {
                hinted: hinted[rule],
                nests: nests[rule],
                constrained: !element.inert,
            });
            appetite.push(
                element
                    .kind
                    .children()
                    .into_iter()
                    .map(|child| appetite[child])
                    .chain(own)
                    .max()
                    .unwrap_or_default(),
            );
        }
        let is_position = |part: &Expr| matches!(part, Expr::Op(Op::Offset, _));
        let reads_offsets = program.expressions().any(|expr| expr.contains(&is_position));
        Plan {
            alts: program.alts.iter().map(|_| OnceLock::new()).collect(),
            choices: program.rules.iter().map(|_| Default::default()).collect(),
            fields: program.elements.iter().map(|_| Field::default()).collect(),
            sketches: program.elements.iter().map(|_| OnceLock::new()).collect(),
            limits: program.alts.iter().map(|_| OnceLock::new()).collect(),
            demands: demand::Demands::default(),
            routes: OnceLock::new(),
            declares,
            appetite,
            reads_offsets,
            typical_size: typical::typical_size(&program),
            joins: joins::Joins::new(&program),
            first_modes: lexing::FirstModes::new(&program),
            refers_forward: program.alts.iter().any(|alt| Plan::only_refers(&program, alt)),
            program,
        }
    }

    #[inline]
    pub fn alt(&self, id: AltId) -> &AltPlan {
        self.alts[id].get_or_init(|| {
            AltPlan::new(self, id, Condition::all_of(self.program.alt(id), Waiver::Nothing))
        })
    }

    #[inline]
    pub fn choices(&self, rule: RuleId) -> &Choices {
        self.choices[rule][0].get_or_init(|| Choices::new(self, rule, true))
    }

    /// The rule's own alternatives, with none flattened.
    pub fn own_choices(&self, rule: RuleId) -> &Choices {
        self.choices[rule][1].get_or_init(|| Choices::new(self, rule, false))
    }

    /// Of a bare element.
    #[inline]
    pub fn sketch(&self, id: ElemId) -> &Sketch {
        self.sketches[id].get_or_init(|| Sketch::new(self, id))
    }

    /// Of the sequence `id`, which has these items.
    #[inline]
    pub fn sequence(&self, id: ElemId, items: &[ElemId]) -> &Sequence {
        self.fields[id].sequence.get_or_init(|| Sequence::new(self, items))
    }

    /// Of the choice `id`, which has these branches.
    #[inline]
    pub fn menu(&self, id: ElemId, branches: &[(u32, ElemId)]) -> &Menu {
        self.fields[id].menu.get_or_init(|| Box::new(Menu::of_branches(self, branches)))
    }

    #[inline]
    pub fn routes(&self) -> &Routes {
        self.routes.get_or_init(|| Routes::new(&self.program, &self.declares))
    }

    /// The element as a pattern, if it is regular.
    pub fn pattern(&self, id: ElemId) -> Option<&Pattern> {
        self.fields[id].pattern.get_or_init(|| self.program.as_pattern(id).map(Box::new)).as_deref()
    }

    /// The strings of a bare element that need no nodes, if they are regular.
    pub fn bare_language(&self, id: ElemId) -> Option<&Dfa> {
        let build = || {
            let pattern = self.program.element(id).bare.then(|| self.program.as_drawn_pattern(id));
            Dfa::if_modest(&pattern??.drawn()).map(Box::new)
        };
        self.fields[id].bare.get_or_init(build).as_deref()
    }

    pub fn lengths(&self, id: ElemId) -> Option<&Lengths> {
        self.fields[id].lengths.get_or_init(|| Lengths::new(self.program.language(id)?)).as_ref()
    }

    /// The strings of an element that are generated: those that need nothing of weight 0 or, where
    /// [that is too much to tell](Plan::overstates_drawn), all.
    pub fn drawn(&self, id: ElemId) -> Option<(&Dfa, &Lengths)> {
        match self.narrowed(id)? {
            Drawn::Some(found) => Some((&found.0, &found.1)),
            _ => Some((self.program.language(id)?, self.lengths(id)?)),
        }
    }

    pub fn overstates_drawn(&self, id: ElemId) -> bool {
        matches!(self.narrowed(id), Some(Drawn::TooLarge))
    }

    fn narrowed(&self, id: ElemId) -> Option<&Drawn> {
        let whole = self.program.language(id)?;
        Some(self.fields[id].drawn.get_or_init(|| {
            let drawn = self
                .pattern(id)
                .and_then(|pattern| Some(pattern.drawn()).filter(|drawn| drawn != pattern));
            let Some(drawn) = drawn else { return Drawn::All };
            let dfa = Dfa::if_modest(&drawn).and_then(|dfa| dfa.intersect(whole, true));
            let table =
                dfa.and_then(|dfa| Lengths::new(&dfa).map(|lengths| Box::new((dfa, lengths))));
            table.map_or(Drawn::TooLarge, Drawn::Some)
        }))
    }

    fn stated_limits(&self, id: AltId) -> &[(Expr, Interval)] {
        self.limits[id].get_or_init(|| interval::stated_limits(self, id))
    }

    pub fn numbers(&self, id: ElemId, measure: Measure) -> Option<&Numbers> {
        let dfa = self
            .program
            .language(id)
            .filter(|_| measure.is_content() && measure != Measure::Text)?;
        let make = || {
            Box::new((
                measure,
                Numbers::new(
                    dfa,
                    &self.lengths(id).map_or_else(|| self.sizes(id), |lengths| lengths.set.clone()),
                    measure,
                ),
            ))
        };
        self.fields[id]
            .numbers
            .iter()
            .map(|slot| slot.get_or_init(make))
            .find(|known| known.0 == measure)
            .map(|known| &known.1)
    }

    fn sizes(&self, id: ElemId) -> IntSet {
        IntSet::counts(self.program.element(id).size.min, self.program.element(id).size.max)
    }

    /// A set around the values that a measure of an element can have, and whether it always has one.
    pub fn range(&self, id: ElemId, measure: Measure) -> (IntSet, bool) {
        let element = self.program.element(id);
        let spaced = self.program.lexer.is_some() && self.program.sole_terminal(id).is_none();
        let set = match (measure, &element.kind) {
            (Measure::Count, &Kind::Repeat { min, max, .. }) => IntSet::counts(min, max),
            (Measure::Len, _) if spaced => IntSet::counts(element.size.min, u64::MAX),
            (Measure::Len, _) => {
                self.lengths(id).map_or_else(|| self.sizes(id), |lengths| lengths.set.clone())
            }
            (Measure::Text | Measure::Value | Measure::Decoded, _) => IntSet::all(),
            _ => match self.numbers(id, measure).filter(|_| !spaced || measure.is_written()) {
                Some(numbers) => return (numbers.set.clone(), numbers.total),
                None if measure.is_written() => return (IntSet::all(), false),
                None => IntSet::counts(0, u64::MAX),
            },
        };
        (set, true)
    }

    /// The length of each item of a repetition, if they are all as long.
    pub fn item_width(&self, id: ElemId) -> Option<u64> {
        let size = self.program.element(self.program.element(id).kind.item()?).size;
        (size.min == size.max && size.min > 0 && self.program.lexer.is_none()).then_some(size.min)
    }

    /// For a list label as in `a ("," a)*`: the repetition, and how many items stand outside it.
    pub fn counted(&self, alt: AltId, label: &Label) -> Option<(ElemId, u64)> {
        let (mut repeats, mut fixed) = (Vec::new(), 0);
        for &element in &label.elements {
            let above = std::iter::successors(
                self.program
                    .elements
                    .get(self.program.element(element).parent.index())
                    .map(|_| self.program.element(element).parent),
                |&id| {
                    Some(self.program.element(id).parent)
                        .filter(|_| id != self.program.alt(alt).body)
                },
            );
            match above
                .filter(|&id| {
                    !matches!(self.program.element(id).kind, Kind::Seq(_) | Kind::Group(_))
                })
                .collect::<Vec<_>>()[..]
            {
                [] => fixed += 1,
                [repeat] if self.program.element(repeat).kind.item().is_some() => {
                    repeats.push(repeat)
                }
                _ => return None,
            }
        }
        if let [repeat] = repeats[..] { Some((repeat, fixed)) } else { None }
    }
}
