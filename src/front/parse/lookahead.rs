//! FIRST and FOLLOW sets, which let the parser drop a path that the next symbol rules out.
//! A symbol is a byte or, with tokens, a token's kind.

use crate::ir::{
    ElemId, Kind, Pattern, Program, RuleId, SteerKind, TermId, UNBOUNDED, components, reach,
    reversed,
};

/// The end of the input may follow anything, so that any rule can be parsed alone.
pub const END: usize = 0;

pub struct Lookahead {
    words: usize,
    symbols: usize,
    /// By element: what it can start with, and what can come first from its start, and from its end.
    first: Vec<u64>,
    enter: Vec<u64>,
    follow: Vec<u64>,
    /// Every symbol that some terminal can match.
    known: Vec<u64>,
    /// By element: what comes after it in its sequence.
    pub next: Vec<ElemId>,
    /// By element: it can go on over any bytes, so only a length or the end of the input stops it.
    swallows: Vec<bool>,
    /// By rule: an expression outside a node can tell more of it than its text.
    shows_inside: Vec<bool>,
    /// There is no `when` and no computed count.
    pub context_free: bool,
    /// There is one of those, or a length that steers the parser.
    pub reads_values: bool,
}

impl Lookahead {
    pub fn new(program: &Program) -> Lookahead {
        let symbols = 2 + program.lexer.as_ref().map_or(256, |lexer| lexer.kinds.len());
        let (words, count) = (symbols.div_ceil(64), program.elements.len());
        let nullable = nullable(program);
        // Vertex `e` is FIRST of element `e`, and `count + e` its FOLLOW. An edge means "includes".
        let mut graph = vec![Vec::new(); 2 * count + 2 * program.rules.len()];
        let mut sets = vec![0u64; graph.len() * words];
        let (mut known, mut next) = (vec![0u64; words], vec![ElemId::NONE; count]);
        let follow = |id: ElemId| count as u32 + id.0;
        let rule_first = |rule: RuleId| 2 * count as u32 + 2 * rule.0;
        for alt in &program.alts {
            graph[rule_first(alt.rule) as usize].push(alt.body.0);
            graph[follow(alt.body) as usize].push(rule_first(alt.rule) + 1);
        }
        for (id, element) in ElemId::all().zip(&program.elements) {
            let reachable = program.rule(program.alt(element.alt).rule).reachable;
            let mut include = |vertex: u32, other: u32| graph[vertex as usize].push(other);
            match &element.kind {
                Kind::Terminal(_) | Kind::Encoded(..) if !reachable => {}
                Kind::Terminal(terminal) => symbols_of(
                    program,
                    *terminal,
                    &mut sets[id.index() * words..][..words],
                    &mut known,
                ),
                Kind::Encoded(..) => {
                    (1..symbols).for_each(|symbol| {
                        insert(&mut sets[id.index() * words..][..words], symbol)
                    });
                    known.fill(u64::MAX);
                }
                Kind::Call(rule, _) => {
                    include(id.0, rule_first(*rule));
                    include(rule_first(*rule) + 1, follow(id));
                }
                Kind::Seq(items) => {
                    let leading = items
                        .iter()
                        .position(|&item| !nullable[item])
                        .map_or(items.len(), |at| at + 1);
                    items[..leading].iter().for_each(|&item| include(id.0, item.0));
                    items.last().into_iter().for_each(|&last| include(follow(last), follow(id)));
                    for pair in items.windows(2) {
                        next[pair[0]] = pair[1];
                        include(follow(pair[0]), pair[1].0);
                        if nullable[pair[1]] {
                            include(follow(pair[0]), follow(pair[1]));
                        }
                    }
                }
                kind => {
                    for child in kind.children() {
                        include(id.0, child.0);
                        include(follow(child), follow(id));
                        kind.item().into_iter().for_each(|item| include(follow(item), item.0));
                    }
                }
            }
        }
        for (members, _) in components(&graph) {
            let mut union = vec![0u64; words];
            for &source in
                members.iter().flat_map(|member| graph[*member as usize].iter().chain([member]))
            {
                union
                    .iter_mut()
                    .zip(&sets[source as usize * words..])
                    .for_each(|(word, other)| *word |= other);
            }
            members.iter().for_each(|&member| {
                sets[member as usize * words..][..words].copy_from_slice(&union)
            });
        }
        let (mut enter, mut follow) =
            (sets[..count * words].to_vec(), sets[count * words..][..count * words].to_vec());
        for (id, (enter, follow)) in
            enter.chunks_mut(words).zip(follow.chunks_mut(words)).enumerate()
        {
            insert(follow, END);
            enter
                .iter_mut()
                .zip(follow)
                .filter(|_| nullable[id])
                .for_each(|(word, other)| *word |= *other);
        }
        let counts =
            program.elements.iter().any(|element| matches!(element.kind, Kind::Counted { .. }));
        let context_free = !counts && program.alts.iter().all(|alt| alt.guards.is_empty());
        let reads_values =
            !context_free || program.elements.iter().any(|element| !element.steers.is_empty());
        Lookahead {
            words,
            symbols,
            first: sets[..count * words].to_vec(),
            enter,
            follow,
            known,
            next,
            swallows: swallowing(program),
            shows_inside: showing_inside(program),
            context_free,
            reads_values,
        }
    }

    pub fn shows_inside(&self, rule: RuleId) -> bool {
        self.shows_inside[rule]
    }

    #[inline]
    pub fn swallows(&self, id: ElemId) -> bool {
        self.swallows[id]
    }

    /// How many of the first of `bytes` are each the whole of an element that is one byte long.
    #[inline]
    pub fn run_of(&self, id: ElemId, bytes: &[u8]) -> u32 {
        bytes.iter().take_while(|&&byte| self.can_enter(id, byte as usize + 1)).count() as u32
    }

    /// How many there are, with the end of the input and a byte that starts no token.
    pub fn symbols(&self) -> usize {
        self.symbols
    }

    pub fn can_start(&self, id: ElemId, symbol: usize) -> bool {
        self.first[id.index() * self.words + symbol / 64] >> (symbol % 64) & 1 == 1
    }

    #[inline]
    pub fn can_enter(&self, id: ElemId, symbol: usize) -> bool {
        self.enter[id.index() * self.words + symbol / 64] >> (symbol % 64) & 1 == 1
    }

    #[inline]
    pub fn can_follow(&self, id: ElemId, symbol: usize) -> bool {
        self.follow[id.index() * self.words + symbol / 64] >> (symbol % 64) & 1 == 1
    }

    /// Whether some terminal can match this byte, in a grammar on bytes.
    #[inline]
    pub fn knows(&self, byte: u8) -> bool {
        let symbol = byte as usize + 1;
        self.known[symbol / 64] >> (symbol % 64) & 1 == 1
    }
}

fn insert(set: &mut [u64], symbol: usize) {
    set[symbol / 64] |= 1 << (symbol % 64);
}

fn symbols_of(program: &Program, id: TermId, first: &mut [u64], all: &mut [u64]) {
    let terminal = program.terminal(id);
    let add = |set: &mut [u64], bytes: &[u8]| {
        bytes.iter().for_each(|&byte| insert(set, byte as usize + 1))
    };
    if let Some(kind) = terminal.token {
        insert(first, kind as usize + 1);
    } else if let Some(bytes) = terminal.pattern.literal() {
        add(first, &bytes[..bytes.len().min(1)]);
        add(all, bytes);
    } else {
        let dfa = program.dfa(id);
        dfa.edges(dfa.start).for_each(|edge| add(first, edge.0));
        let mut seen = [false; 256];
        for (bytes, _) in (0..dfa.states() as u32).flat_map(|state| dfa.edges(state)) {
            if !std::mem::replace(&mut seen[bytes[0] as usize], true) {
                add(all, bytes);
            }
        }
    }
}

fn swallowing(program: &Program) -> Vec<bool> {
    let mut parents = vec![Vec::new(); program.elements.len() + program.rules.len()];
    let rule_vertex = |rule: RuleId| program.elements.len() as u32 + rule.0;
    let is_any_byte = |id: ElemId| {
        let pattern = program.sole_terminal(id).map(|terminal| &program.terminal(terminal).pattern);
        matches!(pattern, Some(Pattern::Class(class)) if class.single.len() == 256)
    };
    let mut sources = Vec::new();
    for (id, element) in ElemId::all().zip(&program.elements).filter(|_| program.lexer.is_none()) {
        let rule = program.alt(element.alt).rule;
        if !program.rule(rule).reachable || program.rule(rule).recursive {
            continue;
        }
        match element.kind {
            Kind::Terminal(terminal) if element.size.max == UNBOUNDED => {
                let dfa = program.dfa(terminal);
                sources.extend(
                    (0..dfa.states() as u32).any(|state| dfa.takes_anything(state)).then_some(id.0),
                );
            }
            Kind::Repeat { item, max: UNBOUNDED, .. } if is_any_byte(item) => sources.push(id.0),
            Kind::Call(callee, _) => parents[rule_vertex(callee) as usize].push(id.0),
            _ => {}
        }
        // What has a length of its own, or a stream that marks its end, stops by itself.
        let is_bounded = element.steer().is_some_and(|steer| steer.kind != SteerKind::Count);
        match program.elements.get(element.parent.index()).map(|parent| &parent.kind) {
            Some(Kind::Encoded(..)) => {}
            _ if is_bounded => {}
            Some(_) => parents[id].push(element.parent.0),
            None => parents[id].push(rule_vertex(rule)),
        }
    }
    reach(&parents, sources)
}

/// Elements that may match nothing. It may say so of some that cannot.
fn nullable(program: &Program) -> Vec<bool> {
    program.elements.iter().map(|element| element.size.min == 0).collect()
}

fn showing_inside(program: &Program) -> Vec<bool> {
    let alts = |rule: RuleId| program.rule(rule).alts.iter().map(|&alt| program.alt(alt));
    let rules = || (0..program.rules.len() as u32).map(RuleId);
    let is_seen_from_afar = |&rule: &RuleId| {
        program.rule(rule).collected || alts(rule).any(|alt| !alt.declares.is_empty())
    };
    let callers = reversed(&program.call_graph());
    let holds_such = reach(&callers, rules().filter(is_seen_from_afar));
    let shows = |rule| {
        holds_such[rule] || !program.rule(rule).exports.is_empty() || program.has_hoisted_names()
    };
    rules().map(shows).collect()
}
