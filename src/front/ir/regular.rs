//! The automata of terminals, and of elements that happen to be regular.

use super::{Dfa, ElemId, Kind, Pattern, Program, RuleId, TermId, UNBOUNDED};

impl Program {
    /// The strings that can stand for a terminal. For a token, those that no other kind wins.
    pub fn dfa(&self, id: TermId) -> &Dfa {
        let terminal = self.terminal(id);
        terminal.dfa.get_or_init(|| match (&self.lexer, terminal.token) {
            (Some(lexer), Some(kind)) => lexer.of(kind).dfa.only(kind),
            _ => Dfa::build([&terminal.pattern])
                .expect("lowering has built every automaton that can be too large"),
        })
    }

    /// Exactly the strings that an element derives, constraints aside, if that is a small regular
    /// language. With tokens, the strings that it derives without any skipped text. If the element
    /// itself has a computed count, that may be any.
    pub fn language(&self, id: ElemId) -> Option<&Dfa> {
        let element = self.element(id);
        match self.sole_terminal(id) {
            Some(terminal) => Some(self.dfa(terminal)),
            None => element
                .language
                .get_or_init(|| Dfa::if_modest(&self.as_pattern(id)?).map(Box::new))
                .as_deref(),
        }
    }

    /// The terminal that `id` comes down to, if it has no other derivation.
    pub fn sole_terminal(&self, mut id: ElemId) -> Option<TermId> {
        loop {
            id = match &self.element(id).kind {
                Kind::Terminal(terminal) => return Some(*terminal),
                Kind::Group(item) => *item,
                Kind::Seq(items) if items.len() == 1 => items[0],
                Kind::Call(rule, _) => match self.rule(*rule).alts[..] {
                    [alt] if self.alt(alt).guards.is_empty() => self.alt(alt).body,
                    _ => return None,
                },
                _ => return None,
            };
        }
    }

    pub fn as_pattern(&self, id: ElemId) -> Option<Pattern> {
        self.pattern_among(id, &|_| true)
    }

    /// As `as_pattern`, without the alternatives and branches of weight 0.
    pub fn as_drawn_pattern(&self, id: ElemId) -> Option<Pattern> {
        self.pattern_among(id, &|id| self.is_drawn(id))
    }

    /// As `as_pattern`, with one count for a repetition.
    pub fn pattern_with(&self, id: ElemId, count: Option<(ElemId, u64)>) -> Option<Pattern> {
        Regular { count, ..Regular::new(self, &|_| true) }.element(id)
    }

    /// As `as_pattern`, with only the alternatives and branches that it `takes`.
    pub fn pattern_among(&self, id: ElemId, takes: &dyn Fn(ElemId) -> bool) -> Option<Pattern> {
        let mut regular = Regular::new(self, takes);
        match self.element(id).kind {
            Kind::Counted { item, .. } => Some(regular.element(item)?.repeated(0, UNBOUNDED)),
            _ => regular.element(id),
        }
    }
}

struct Regular<'p> {
    program: &'p Program,
    takes: &'p dyn Fn(ElemId) -> bool,
    open: Vec<RuleId>,
    room: u32,
    depth: u32,
    count: Option<(ElemId, u64)>,
}

impl<'p> Regular<'p> {
    fn new(program: &'p Program, takes: &'p dyn Fn(ElemId) -> bool) -> Regular<'p> {
        Regular { program, takes, open: Vec::new(), room: 20_000, depth: 0, count: None }
    }

    fn element(&mut self, id: ElemId) -> Option<Pattern> {
        self.room = self.room.checked_sub(1).filter(|_| self.depth < 250)?;
        self.depth += 1;
        let pattern = match &self.program.element(id).kind {
            Kind::Terminal(terminal) => self.program.terminal(*terminal).pattern.clone(),
            Kind::Call(rule, _) => self.rule(*rule)?,
            Kind::Seq(items) => self.sequence(items)?,
            Kind::Choice(branches) => {
                let mut patterns = Vec::new();
                for &(weight, id) in branches {
                    if (self.takes)(id) {
                        patterns.push((weight, self.element(id)?));
                    }
                }
                Pattern::Choice(patterns)
            }
            Kind::Group(item) => self.element(*item)?,
            Kind::Repeat { item, .. }
                if let Some((_, count)) = self.count.filter(|own| own.0 == id) =>
            {
                self.element(*item)?.repeated(count, count)
            }
            Kind::Repeat { item, min, max } => self.element(*item)?.repeated(*min, *max),
            Kind::Layout(_) => Pattern::Literal(Vec::new()),
            Kind::Counted { .. } | Kind::Encoded(..) => return None,
        };
        self.depth -= 1;
        Some(pattern)
    }

    fn sequence(&mut self, items: &[ElemId]) -> Option<Pattern> {
        let mut items: Vec<Pattern> =
            items.iter().map(|&id| self.element(id)).collect::<Option<_>>()?;
        if items.len() == 1 { items.pop() } else { Some(Pattern::Seq(items)) }
    }

    /// Recursion at either end of an alternative is repetition: `r = a r | r b | c` is `a* c b*`.
    fn rule(&mut self, rule: RuleId) -> Option<Pattern> {
        if self.open.contains(&rule) || self.open.len() > 40 {
            return None;
        }
        self.open.push(rule);
        let program = self.program;
        let recurs = |id: &ElemId| program.element(*id).kind.rule() == Some(rule);
        let optionally_recurs = |id: &ElemId| match &program.element(*id).kind {
            Kind::Choice(branches) => {
                matches!(branches[..], [(_, a), (_, b)] if recurs(&a) && matches!(&program.element(b).kind, Kind::Seq(items) if items.is_empty()))
            }
            _ => false,
        };
        let (mut before, mut middle, mut after) = (Vec::new(), Vec::new(), Vec::new());
        for &id in &program.rule(rule).alts {
            let weight = program.alt(id).weight.unwrap_or(1);
            match program.body(id) {
                _ if !(self.takes)(program.alt(id).body) => {}
                _ if !program.alt(id).guards.is_empty() => return None,
                [rest @ .., last] if recurs(last) => before.push((weight, self.sequence(rest)?)),
                [first, rest @ ..] if recurs(first) => after.push((weight, self.sequence(rest)?)),
                [rest @ .., last] if optionally_recurs(last) => {
                    before.push((weight, self.sequence(rest)?));
                    middle.push((weight, self.sequence(rest)?));
                }
                items => middle.push((weight, self.sequence(items)?)),
            }
        }
        self.open.pop();
        let star = |branches: Vec<_>| {
            (!branches.is_empty()).then(|| Pattern::Choice(branches).repeated(0, UNBOUNDED))
        };
        let middle = if middle.len() == 1 { middle.pop()?.1 } else { Pattern::Choice(middle) };
        let mut parts: Vec<Pattern> =
            star(before).into_iter().chain([middle]).chain(star(after)).collect();
        if parts.len() == 1 { parts.pop() } else { Some(Pattern::Seq(parts)) }
    }
}
