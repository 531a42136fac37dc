//! The ways to go on at each symbol.

use rustc_hash::FxHashSet;
use specgen_front::ir::{AltId, ElemId, Program, RuleId, deeper};
use specgen_front::parse::Lookahead;

use super::code::{Goal, Grammar, Head, Menu};
use super::compile::corners::rest;
use crate::machine::output::Output;

/// One way to go on. Those of a menu at a symbol stand together, with a `None` after them.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    None,
    Jump(u32),
    /// The terminal at that place is all of its alternative, and perhaps all that the goal reads.
    Leaf {
        alt: AltId,
        at: u32,
        menu: u32,
        is_all: bool,
    },
    /// It has the menu of what can follow it, and says whether the goal ends with it.
    Open {
        head: u32,
        menu: u32,
        is_last: bool,
    },
    Done,
}

/// The ways of each menu, worked out for a symbol when that first comes.
pub struct Tables {
    symbols: usize,
    /// By menu: where its cells start. Menus that have not come share the first ones, which are empty.
    rows: Vec<u32>,
    cells: Vec<u32>,
    pub ways: Vec<Way>,
}

impl Tables {
    pub fn new(grammar: &Grammar, lookahead: &Lookahead) -> Tables {
        let symbols = lookahead.symbols();
        let (rows, cells) = (vec![0; grammar.menus.len()], vec![0; symbols]);
        Tables { symbols, rows, cells, ways: vec![Way::None] }
    }

    /// The symbol at a position, as the lookahead numbers them.
    #[inline(always)]
    pub fn symbol(&self, out: &Output, pos: u32, limit: u32) -> usize {
        if pos >= limit {
            0
        } else if out.has_tokens {
            (out.tokens[pos as usize].kind as usize).min(self.symbols - 2) + 1
        } else {
            usize::from(out.bytes[pos as usize]) + 1
        }
    }

    /// Where the ways start, or 0 if they are not known yet.
    #[inline(always)]
    pub fn get(&self, menu: u32, symbol: usize) -> u32 {
        self.cells[self.rows[menu as usize] as usize + symbol]
    }

    #[cold]
    pub fn fill(&mut self, at: Finder<'_>, menu: u32) -> u32 {
        let row = &mut self.rows[menu as usize];
        if *row == 0 {
            *row = self.cells.len() as u32;
            self.cells.resize(self.cells.len() + self.symbols, 0);
        }
        let first = self.ways.len() as u32;
        self.cells[*row as usize + at.symbol] = first;
        let mut ways = at.ways(&at.grammar.menus[menu as usize]);
        ways.sort_by_key(|way| (way.0 == Way::Done, !way.1));
        self.ways.extend(ways.into_iter().map(|way| way.0).chain([Way::None]));
        first
    }
}

/// Finds the ways at one symbol, each with whether it reads that.
#[derive(Clone, Copy)]
pub struct Finder<'a> {
    pub program: &'a Program,
    pub grammar: &'a Grammar,
    pub lookahead: &'a Lookahead,
    pub symbol: usize,
}

impl Finder<'_> {
    fn ways(self, menu: &Menu) -> Vec<(Way, bool)> {
        let can_enter = |id: ElemId| self.lookahead.can_enter(id, self.symbol);
        match *menu {
            Menu::Branches(ref branches) => {
                let viable = branches.iter().filter(|own| can_enter(own.0));
                viable.map(|own| (Way::Jump(own.1), self.reads([own.0].into_iter()))).collect()
            }
            Menu::Starts(goal) => {
                let goal = &self.grammar.goals[goal as usize];
                let start = |&id: &u32| {
                    let head = &self.grammar.heads[id as usize];
                    can_enter(head.element).then_some(())?;
                    let own = goal.corners[&head.rule];
                    let leaf = Way::Leaf {
                        alt: head.alt,
                        at: head.entry,
                        menu: own.menu,
                        is_all: own.passes && !own.grows,
                    };
                    let way = if head.is_leaf { leaf } else { self.opening(goal, id) };
                    Some((way, self.reads([head.element].into_iter().chain(self.rest(head)))))
                };
                goal.starts.iter().filter_map(start).collect()
            }
            Menu::Climbs(goal, rule) => {
                let (goal, mut ways) = (&self.grammar.goals[goal as usize], Vec::new());
                self.climbs(goal, rule, &mut FxHashSet::default(), &mut ways);
                ways
            }
        }
    }

    fn opening(self, goal: &Goal, head: u32) -> Way {
        let own = goal.corners[&self.grammar.heads[head as usize].rule];
        Way::Open { head, menu: own.menu, is_last: !own.grows }
    }

    fn rest(self, head: &Head) -> impl Iterator<Item = ElemId> {
        rest(self.program, self.lookahead, head.element)
    }

    /// Whether a row of elements can start with the symbol.
    fn reads(self, row: impl Iterator<Item = ElemId>) -> bool {
        for id in row {
            if self.lookahead.can_start(id, self.symbol) {
                return true;
            } else if self.program.element(id).size.min > 0 {
                break;
            }
        }
        false
    }

    /// Leaves out those that read nothing and then lead nowhere.
    fn climbs(
        self,
        goal: &Goal,
        rule: RuleId,
        seen: &mut FxHashSet<RuleId>,
        ways: &mut Vec<(Way, bool)>,
    ) {
        if !seen.insert(rule) {
            return;
        }
        let body = self.program.alt(self.program.rule(rule).alts[0]).body;
        if rule == goal.rule && self.lookahead.can_follow(body, self.symbol) {
            ways.push((Way::Done, false));
        }
        let mut users = Vec::from_iter(
            self.grammar.users[rule].iter().filter_map(|id| Some((goal.ranks.get(id)?, *id))),
        );
        users.sort_unstable();
        for (_, id) in users {
            let head = &self.grammar.heads[id as usize];
            if !self.lookahead.can_follow(head.element, self.symbol) {
                continue;
            } else if head.passes {
                deeper(|| self.climbs(goal, head.rule, seen, ways));
            } else if self.reads(self.rest(head)) {
                ways.push((self.opening(goal, id), true));
            } else if self.leads_on(goal, head.rule, &mut FxHashSet::default()) {
                ways.push((self.opening(goal, id), false));
            }
        }
    }

    fn leads_on(self, goal: &Goal, rule: RuleId, seen: &mut FxHashSet<RuleId>) -> bool {
        let mut users = self.grammar.users[rule].iter().map(|&id| &self.grammar.heads[id as usize]);
        rule == goal.rule
            || seen.insert(rule)
                && users.any(|head| {
                    goal.corners.contains_key(&head.rule)
                        && self.lookahead.can_follow(head.element, self.symbol)
                        && (self.reads(self.rest(head))
                            || deeper(|| self.leads_on(goal, head.rule, seen)))
                })
    }
}
