//! How alternatives begin, and the ways to go on at each symbol.

use rustc_hash::{FxHashMap, FxHashSet};
use specgen_front::ir::{AltId, ElemId, Expr, FIRST_PARAM, Kind, Op, Program, RuleId, deeper};
use specgen_front::parse::Lookahead;

use super::code::{Alternative, Corner, Goal, Grammar, Head, Instruction, Menu};
use super::compile::Compiler;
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

/// The same order, except that each comes before those that are only its beginning.
pub fn longest_first(program: &Program, all: impl Iterator<Item = ElemId>) -> Vec<ElemId> {
    const MOST_COMPARED: usize = 200;
    let parts = |id: ElemId| match &program.element(id).kind {
        Kind::Seq(items) => items.clone(),
        _ => vec![id],
    };
    let outline = |id: ElemId| {
        let kinds = parts(id).into_iter().map(|part| &program.element(part).kind);
        Vec::from_iter(kinds.filter(|kind| !matches!(kind, Kind::Layout(_))))
    };
    let is_same = |(a, b): (&&Kind, &&Kind)| match (a, b) {
        (Kind::Terminal(a), Kind::Terminal(b)) => a == b,
        (Kind::Call(a, first), Kind::Call(b, second)) => a == b && first == second,
        _ => false,
    };
    let mut ordered: Vec<(ElemId, Vec<&Kind>)> = Vec::new();
    for id in all {
        let own = outline(id);
        let begins = |other: &(ElemId, Vec<&Kind>)| {
            (1..own.len()).contains(&other.1.len()) && other.1.iter().zip(&own).all(is_same)
        };
        let place = ordered.iter().take(MOST_COMPARED).position(begins);
        ordered.insert(place.unwrap_or(ordered.len()), (id, own));
    }
    ordered.into_iter().map(|own| own.0).collect()
}

/// The heads, those that start with each rule, and the goals.
pub fn arrange(
    compiler: &mut Compiler<'_, '_>,
    alts: &[Option<Alternative>],
) -> (Vec<Head>, Vec<Vec<u32>>, Vec<Goal>) {
    let (program, mut heads, mut of_rules) = (compiler.program, Vec::new(), Vec::new());
    for rule in &program.rules {
        let first = heads.len() as u32;
        let bodies = rule.alts.iter().filter_map(|&id| Some(alts[id.index()].as_ref()?.body));
        for body in longest_first(program, bodies) {
            heads.extend(heads_of(compiler, program.element(body).alt));
        }
        of_rules.push(first..heads.len() as u32);
    }
    let mut users = vec![Vec::new(); program.rules.len()];
    for (id, head) in (0..).zip(&heads) {
        head.corner.into_iter().for_each(|corner| users[corner].push(id));
    }
    let mut goals = Vec::new();
    for (id, &(rule, _)) in (0..).zip(&compiler.goals) {
        let mut goal = Goal {
            rule,
            starts: Vec::new(),
            ranks: FxHashMap::default(),
            corners: FxHashMap::default(),
        };
        let mut pending = vec![(None, Some((rule, false, true)))];
        while let Some((head, corner)) = pending.pop() {
            let Some((rule, grows, passes)) = corner else {
                goal.starts.extend(head);
                continue;
            };
            let rank = goal.ranks.len();
            head.into_iter().for_each(|head| _ = goal.ranks.entry(head).or_insert(rank));
            let (menu, is_new) = (compiler.menus.len() as u32, !goal.corners.contains_key(&rule));
            let own = goal.corners.entry(rule).or_insert(Corner { menu, grows, passes });
            if is_new {
                compiler.menus.push(Menu::Climbs(id, rule));
            } else if (own.grows || !grows) && (own.passes || !passes) {
                continue;
            }
            (own.grows, own.passes) = (own.grows | grows, own.passes | passes);
            for at in of_rules[rule.index()].clone().rev() {
                let head = &heads[at as usize];
                let corner = head
                    .corner
                    .map(|inner| (inner, own.grows || head.grows, own.passes && head.passes));
                pending.extend((is_new || corner.is_some()).then_some((Some(at), corner)));
            }
        }
        goals.push(goal);
    }
    (heads, users, goals)
}

fn heads_of(compiler: &Compiler<'_, '_>, id: AltId) -> Vec<Head> {
    let (program, alt) = (compiler.program, compiler.program.alt(id));
    let is_plain = !alt.framed && !program.rule(alt.rule).collected;
    let head = |element: ElemId, corner: Option<RuleId>| {
        let entry = compiler.entries[element] + u32::from(corner.is_some());
        Head {
            alt: id,
            rule: alt.rule,
            element,
            entry,
            corner,
            passes: corner.is_some() && alt.passes.is_some(),
            is_leaf: is_plain
                && matches!(
                    compiler.instructions[entry as usize..],
                    [Instruction::Terminal(_), Instruction::End, ..]
                )
                && corner.is_none(),
            grows: rest(program, compiler.lookahead, element)
                .any(|own| program.element(own).size.max > 0),
        }
    };
    // A corner is read before the alternative is opened, so nothing may have to come first.
    let can_wait = alt.scoped.is_empty()
        && !alt.views.iter().any(|view| view.0 == 0)
        && !alt.declares.iter().any(|declare| declare.stage == 0)
        && !program.rule(alt.rule).collected;
    let (mut heads, mut pending) = (Vec::new(), Vec::from_iter(can_wait.then_some(alt.body)));
    while let Some(at) = pending.pop() {
        let is_steered = |own: ElemId| compiler.entries[own] != compiler.entries[at];
        let is_param =
            |(index, arg): (u16, &Expr)| *arg == Op::Excuse.of([Expr::Slot(FIRST_PARAM + index)]);
        let is_solid = |own: &ElemId| !matches!(program.element(*own).kind, Kind::Layout(_));
        match &program.element(at).kind {
            Kind::Seq(items) => match items.iter().copied().find(is_solid) {
                Some(first) if !is_steered(first) => pending.push(first),
                _ => heads.push(head(at, None)),
            },
            Kind::Group(inner) => pending.push(*inner),
            Kind::Choice(branches) => {
                let ordered = longest_first(program, branches.iter().map(|own| own.1));
                pending.extend(ordered.into_iter().rev());
            }
            Kind::Call(rule, args)
                if program.rule(*rule).size.min > 0
                    && args.len() <= program.rule(alt.rule).params.len()
                    && (0..).zip(args).all(is_param) =>
            {
                heads.push(head(at, Some(*rule)))
            }
            _ => heads.push(head(at, None)),
        }
    }
    let acts_between = (1..alt.stages).any(|stage| {
        alt.acts_at(stage) && heads.iter().any(|own| program.element(own.element).stage >= stage)
    });
    match heads.iter().any(|own| own.corner.is_some()) && !acts_between {
        true => heads,
        false => vec![head(alt.body, None)],
    }
}

/// The elements that come after one which is in no repetition, to the end of its alternative.
fn rest(program: &Program, lookahead: &Lookahead, id: ElemId) -> impl Iterator<Item = ElemId> {
    let present = |id: ElemId| Some(id).filter(|&id| id != ElemId::NONE);
    let around = std::iter::successors(Some(id), move |&id| present(program.element(id).parent));
    let later = move |id: ElemId| {
        std::iter::successors(present(lookahead.next[id]), move |&id| present(lookahead.next[id]))
    };
    around.flat_map(later)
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
