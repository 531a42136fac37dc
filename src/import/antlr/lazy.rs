//! Loops that stop early, as ANTLR's lexer runs them, written as regexes that have none.
//!
//! The lexer follows all paths through a token at once, in order of preference. When one of them
//! reaches the end, it drops the less preferred ones that have been through such a loop.

use std::collections::{BTreeMap, BTreeSet};

use regex_syntax::hir::{Class, Hir, HirKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::grammar::{NOTHING, regex_char, regex_range};

/// The most states of an automaton that is written as a regex.
pub const MAX_STATES: usize = 60;
/// The most states before alike ones are merged.
const MAX_UNMERGED: usize = 1000;
const END: usize = 0;

enum Step {
    End,
    Read(Vec<(u32, u32)>, usize),
    /// The preferred way first, and whether this is a loop that stops early.
    Fork(Vec<usize>, bool),
}

/// A step, and whether the way to it led through a loop that stops early.
type Path = (usize, bool);

/// The paths through a regex.
pub struct Paths {
    steps: Vec<Step>,
    start: usize,
}

/// A minimal automaton over characters. Two are equal if their languages are.
#[derive(PartialEq)]
pub struct Automaton {
    /// The first is the start.
    states: Vec<State>,
}

#[derive(PartialEq, Eq, Hash)]
struct State {
    accepts: bool,
    /// Ascending ranges of characters, and where they lead.
    edges: Vec<(u32, u32, usize)>,
}

impl Paths {
    /// The regex has no counts but those of `?`, `*` and `+`.
    pub fn new(regex: &str) -> Option<Paths> {
        let mut paths = Paths { steps: vec![Step::End], start: END };
        paths.start = paths.add(&regex_syntax::Parser::new().parse(regex).ok()?, END);
        Some(paths)
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn add(&mut self, hir: &Hir, next: usize) -> usize {
        let step = match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => return next,
            HirKind::Capture(group) => return self.add(&group.sub, next),
            HirKind::Concat(items) => {
                return items.iter().rfold(next, |next, item| self.add(item, next));
            }
            HirKind::Literal(text) => {
                let text = String::from_utf8_lossy(&text.0);
                return text.chars().rfold(next, |next, c| {
                    self.push(Step::Read(vec![(c.into(), c.into())], next))
                });
            }
            HirKind::Class(Class::Unicode(class)) => {
                Step::Read(class.iter().map(|r| (r.start().into(), r.end().into())).collect(), next)
            }
            HirKind::Class(Class::Bytes(class)) => {
                Step::Read(class.iter().map(|r| (r.start().into(), r.end().into())).collect(), next)
            }
            HirKind::Alternation(branches) => {
                Step::Fork(branches.iter().map(|branch| self.add(branch, next)).collect(), false)
            }
            HirKind::Repetition(repeat) => {
                let fork = self.push(Step::End);
                let item = self.add(&repeat.sub, if repeat.max.is_none() { fork } else { next });
                self.steps[fork] = Step::Fork(
                    if repeat.greedy { vec![item, next] } else { vec![next, item] },
                    !repeat.greedy,
                );
                return if repeat.min == 0 { fork } else { item };
            }
        };
        self.push(step)
    }

    /// Where these paths get to without reading. `room` pays for the work.
    fn close(&self, mut stack: Vec<Path>, room: &mut usize) -> Option<Vec<Path>> {
        let (mut reached, mut seen, mut ended) = (Vec::new(), FxHashSet::default(), false);
        stack.reverse();
        while let Some((at, lazy)) = stack.pop() {
            *room = room.checked_sub(1)?;
            match &self.steps[at] {
                _ if !seen.insert((at, lazy)) => {}
                Step::Fork(ways, stops) => {
                    stack.extend(ways.iter().rev().map(|&way| (way, lazy || *stops)))
                }
                Step::Read(..) => reached.extend((!(ended && lazy)).then_some((at, lazy))),
                Step::End => ended = true,
            }
        }
        reached.extend(ended.then_some((END, false)));
        Some(reached)
    }

    fn reads(&self, paths: &[Path]) -> impl Iterator<Item = (&[(u32, u32)], Path)> {
        paths.iter().filter_map(|&(at, lazy)| {
            if let Step::Read(set, next) = &self.steps[at] {
                Some((&set[..], (*next, lazy)))
            } else {
                None
            }
        })
    }

    fn after(&self, paths: &[Path], c: u32) -> Vec<Path> {
        let has = |set: &[(u32, u32)]| {
            set.get(set.partition_point(|range| range.1 < c)).is_some_and(|range| range.0 <= c)
        };
        self.reads(paths).filter(|read| has(read.0)).map(|read| read.1).collect()
    }

    pub fn matches(&self, text: &str, room: &mut usize) -> Option<bool> {
        let start = self.close(vec![(self.start, false)], room)?;
        let end = text
            .chars()
            .try_fold(start, |paths, c| self.close(self.after(&paths, c.into()), room))?;
        Some(end.contains(&(END, false)))
    }

    pub fn automaton(&self, room: &mut usize) -> Option<Automaton> {
        let mut sets = vec![self.close(vec![(self.start, false)], room)?];
        let (mut known, mut states) = (FxHashMap::<Vec<Path>, usize>::default(), Vec::new());
        while let Some(paths) = sets.get(states.len()).cloned() {
            let ranges = self.reads(&paths).flat_map(|read| read.0);
            let cuts = Vec::from_iter(
                ranges.flat_map(|range| [range.0, range.1 + 1]).collect::<BTreeSet<u32>>(),
            );
            *room = room
                .checked_sub(cuts.len() * paths.len())
                .filter(|_| sets.len() <= MAX_UNMERGED)?;
            let mut edges = Vec::new();
            for pair in cuts.windows(2) {
                let moved = self.after(&paths, pair[0]);
                if !known.contains_key(&moved) {
                    let next = self.close(moved.clone(), room)?;
                    known.insert(
                        moved.clone(),
                        sets.iter().position(|set| *set == next).unwrap_or(sets.len()),
                    );
                    sets.extend((known[&moved] == sets.len()).then_some(next));
                }
                edges.push((pair[0], pair[1] - 1, known[&moved]));
            }
            states.push(State { accepts: paths.contains(&(END, false)), edges });
        }
        Automaton::minimal(&states, room)
    }
}

impl State {
    /// With its targets renamed, and without the edges whose targets have no name.
    fn renamed(&self, mut name: impl FnMut(usize) -> Option<usize>) -> State {
        let mut edges: Vec<(u32, u32, usize)> = Vec::new();
        for (low, high, to) in
            self.edges.iter().filter_map(|&(low, high, to)| Some((low, high, name(to)?)))
        {
            match edges.last_mut().filter(|last| (last.1 + 1, last.2) == (low, to)) {
                Some(last) => last.1 = high,
                None => edges.push((low, high, to)),
            }
        }
        State { accepts: self.accepts, edges }
    }
}

impl Automaton {
    fn minimal(states: &[State], room: &mut usize) -> Option<Automaton> {
        // Classes are split until all states of each are alike. One that accepts nothing has no class.
        let mut classes = vec![None; states.len()];
        loop {
            *room = room.checked_sub(states.iter().map(|state| state.edges.len()).sum())?;
            let mut kinds = FxHashMap::default();
            let mut class_of = |state: &State| {
                let (kind, fresh) = (state.renamed(|to| classes[to]), kinds.len());
                (kind.accepts || !kind.edges.is_empty())
                    .then(|| *kinds.entry(kind).or_insert(fresh))
            };
            let finer: Vec<Option<usize>> = states.iter().map(&mut class_of).collect();
            if finer == classes {
                break;
            }
            classes = finer;
        }
        // They are numbered as they are met, which depends only on the language.
        let (mut members, mut merged) = (vec![0], Vec::new());
        while let Some(&member) = members.get(merged.len()) {
            merged.push(states[member].renamed(|to| {
                let at = members
                    .iter()
                    .position(|&known| classes[known] == classes[to])
                    .unwrap_or(members.len());
                members.extend((at == members.len() && classes[to].is_some()).then_some(to));
                classes[to].map(|_| at)
            }));
        }
        Some(Automaton { states: merged })
    }

    /// Eliminates the states one by one, the one with the fewest ways through it first.
    pub fn regex(&self) -> Option<String> {
        let (first, last) = (usize::MAX - 1, usize::MAX);
        (self.states.len() <= MAX_STATES).then_some(())?;
        let mut edges = BTreeMap::from([((first, 0), String::new())]);
        for (from, state) in self.states.iter().enumerate() {
            let mut sets: BTreeMap<usize, Vec<(u32, u32)>> = BTreeMap::new();
            state
                .edges
                .iter()
                .for_each(|&(low, high, to)| sets.entry(to).or_default().push((low, high)));
            edges.extend(sets.into_iter().map(|(to, set)| ((from, to), class(&set))));
            edges.extend(state.accepts.then(|| ((from, last), String::new())));
        }
        let mut left: Vec<usize> = (0..self.states.len()).rev().collect();
        while let Some(at) = (0..left.len()).min_by_key(|&at| {
            let others = || edges.keys().filter(|edge| edge.0 != edge.1);
            others().filter(|edge| edge.0 == left[at]).count()
                * others().filter(|edge| edge.1 == left[at]).count()
        }) {
            let state = left.remove(at);
            let around =
                edges.remove(&(state, state)).map(|inner| atom(inner) + "*").unwrap_or_default();
            let ins: Vec<_> = edges.extract_if(.., |edge, _| edge.1 == state).collect();
            let outs: Vec<_> = edges.extract_if(.., |edge, _| edge.0 == state).collect();
            for ((from, into), (to, out)) in
                ins.iter().flat_map(|into| outs.iter().map(move |out| (into, out)))
            {
                let path = format!("{into}{around}{out}");
                let either = edges
                    .remove(&(from.0, to.1))
                    .map_or(path.clone(), |known| format!("(?:{known}|{path})"));
                edges.insert((from.0, to.1), Some(either).filter(|either| either.len() < 40_000)?);
            }
        }
        Some(edges.remove(&(first, last)).unwrap_or_else(|| NOTHING.to_owned()))
    }
}

/// Ascending ranges of characters as a class, negated where that is the shorter.
fn class(ranges: &[(u32, u32)]) -> String {
    let inside = match ranges {
        [(low, high)] if low == high => return regex_char(*low),
        [.., (_, 0x10_ffff)] => {
            let starts = [0].into_iter().chain(ranges.iter().map(|range| range.1 + 1));
            let gaps = starts
                .zip(ranges)
                .filter(|(start, range)| *start < range.0)
                .map(|(start, range)| regex_range(start, range.0 - 1));
            "^".to_owned() + &gaps.collect::<String>()
        }
        _ => ranges.iter().map(|range| regex_range(range.0, range.1)).collect(),
    };
    match inside.as_str() {
        "" => NOTHING.to_owned(),
        "^" => "(?s:.)".to_owned(),
        _ => format!("[{inside}]"),
    }
}

fn atom(regex: String) -> String {
    use regex_syntax::ast::{Ast, parse::Parser};
    let is_atom = Parser::new()
        .parse(&regex)
        .is_ok_and(|ast| matches!(ast, Ast::Literal(_) | Ast::ClassBracketed(_) | Ast::Group(_)));
    if is_atom { regex } else { format!("(?:{regex})") }
}
