//! Terminals, token rules, and the automata that recognise them.

use super::*;
use crate::syntax::ast::{Atom, Branch, Suffix};

/// The most pieces that one token's definition may expand to.
const MAX_PIECES: u32 = 100_000;

impl<'a> Lowerer<'a> {
    pub(super) fn terminal(&mut self, pattern: Pattern, span: Span) -> TermId {
        let fresh = self.program.terminals.len() as TermId;
        let id = match pattern.literal() {
            Some(bytes) => *self.literals.entry(bytes.to_vec()).or_insert(fresh),
            None => self.program.terminals.iter().position(|known| known.pattern == pattern).map_or(fresh, |id| id as TermId),
        };
        if id == fresh {
            let name = match pattern.literal() {
                Some(bytes) => format!("\"{}\"", syntax::printable(bytes).replace('\n', "\\n").replace('\t', "\\t")),
                None => self.program.sources.excerpt(span),
            };
            self.program.terminals.push(Terminal { name, pattern, token: None, dfa: OnceLock::new() });
            self.terminal_spans.push(span);
        }
        id
    }

    /// No token is empty, so a terminal that can be stands for an optional token.
    pub(super) fn terminal_element(&mut self, pattern: Pattern, span: Span) -> ElemId {
        let (shortest, longest) = pattern.lengths();
        if self.tokenised && (shortest, longest) == (0, 0) {
            return self.push(Kind::Seq(Vec::new()), span);
        }
        let terminal = self.terminal(pattern, span);
        let id = self.push(Kind::Terminal(terminal), span);
        if self.tokenised && shortest == 0 { self.optional(id, span) } else { id }
    }

    pub(super) fn lower_token_rule(&mut self, id: RuleId, source: &'a ast::Rule) {
        let statements = if let [only] = &source.alts[..] { only.body.iter().collect() } else { Vec::new() };
        if source.alts.len() > 1 && source.alts.iter().any(|alt| !alt.body.is_empty()) {
            let help = "put the alternatives in a group, or the `where` in a rule that uses the token".to_owned();
            self.error_with(source.name.span, "a token with a `where` has one alternative", help);
        }
        let pattern = self.choice_pattern(source.alts.iter().map(|alt| &alt.branch), &mut vec![id], &mut 0);
        self.open_alt(id, source.name.span, None, statements);
        let element = self.terminal_element(pattern, source.name.span);
        self.close_alt(vec![element]);
    }

    fn choice_pattern<'b>(&mut self, branches: impl Iterator<Item = &'b Branch>, open: &mut Vec<RuleId>, pieces: &mut u32) -> Pattern {
        let mut branches: Vec<(u32, Pattern)> = branches
            .map(|branch| {
                let mut items: Vec<Pattern> = branch.elements.iter().map(|element| self.element_pattern(element, open, pieces)).collect();
                (branch.weight.unwrap_or(1), if items.len() == 1 { items.remove(0) } else { Pattern::Seq(items) })
            })
            .collect();
        if branches.len() == 1 { branches.remove(0).1 } else { Pattern::Choice(branches) }
    }

    fn element_pattern(&mut self, element: &ast::Element, open: &mut Vec<RuleId>, pieces: &mut u32) -> Pattern {
        *pieces += 1;
        let irregular = |why: &str| Err(Diagnostic::error(element.span, format!("a token must be regular, but {why}")));
        let atom = match &element.atom {
            _ if *pieces > MAX_PIECES => return Pattern::Literal(vec![0]),
            _ if *pieces == MAX_PIECES || open.len() > 50 => irregular("this one is too large to expand"),
            Atom::Literal(bytes) => Ok(Pattern::Literal(bytes.clone())),
            Atom::Caseless(bytes) => Ok(Pattern::caseless(bytes)),
            Atom::Regex(regex) => Pattern::parse(regex),
            Atom::Group(branches) => Ok(deeper(|| self.choice_pattern(branches.iter(), open, pieces))),
            Atom::Layout(_) | Atom::Encoded(..) => irregular("this is not"),
            Atom::Rule(name, _) => self.rules.find(name, self.is_standard(name.span)).and_then(|id| {
                let rule = self.rule_sources[id as usize];
                if open.contains(&id) {
                    return irregular(&format!("`{}` is recursive", name.text));
                } else if !rule.params.is_empty() || rule.alts.iter().any(|alt| !alt.body.is_empty()) {
                    return irregular(&format!("`{}` has parameters or a `where`", name.text));
                }
                open.push(id);
                let pattern = self.choice_pattern(rule.alts.iter().map(|alt| &alt.branch), open, pieces);
                open.pop();
                Ok(pattern)
            }),
        };
        let atom = self.report(atom).unwrap_or(Pattern::Literal(vec![0]));
        let (min, max) = match &element.suffix {
            None => return atom,
            Some(Suffix::Optional) => (0, 1),
            Some(Suffix::Star) => (0, UNBOUNDED),
            Some(Suffix::Plus) => (1, UNBOUNDED),
            Some(Suffix::Count(count)) => self.count(count).map_or((1, 1), |n| (n, n)),
            Some(Suffix::Range(min, max)) => {
                (self.count(min).unwrap_or(0), max.as_ref().and_then(|max| self.count(max)).unwrap_or(UNBOUNDED))
            }
        };
        if min > max {
            self.error(element.span, format!("this repetition's minimum, {min}, is above its maximum, {max}"));
        }
        atom.repeated(min, max.max(min))
    }

    /// Builds the lexer, and every automaton that could turn out too large.
    pub(super) fn build_automata(&mut self) {
        if self.tokenised {
            self.build_lexer();
        }
        let graph = self.program.call_graph();
        let reachable = reach(&graph, [self.program.root]);
        let mut idle = vec![None; self.program.terminals.len()];
        for element in &self.program.elements {
            if let Kind::Terminal(id) = element.kind {
                let unused = !reachable[self.program.alt(element.alt).rule as usize];
                idle[id as usize] = Some(idle[id as usize].unwrap_or(true) && unused);
            }
        }
        for (id, _) in (0..).zip(idle).filter(|&(_, idle)| idle != Some(true)) {
            let terminal = self.program.terminal(id);
            if terminal.token.is_none() && terminal.pattern.literal().is_none() {
                match Dfa::build([&terminal.pattern]) {
                    Some(dfa) => drop(terminal.dfa.set(dfa)),
                    None => self.too_large(self.terminal_spans[id as usize], "this regex needs"),
                }
            }
        }
    }

    fn too_large(&mut self, span: Span, subject: &str) {
        let message = format!("{subject} an automaton larger than the limit of {} MiB", Dfa::MAX_BYTES >> 20);
        self.error_with(span, message, "write large counts in the grammar, as in `r\"[a-z]\"{5000}`".to_owned());
    }

    fn build_lexer(&mut self) {
        let mut kinds: Vec<(bool, Span, Lexed, Pattern)> = Vec::new();
        for item in self.items() {
            let (lexed, branches) = match item {
                Item::Skip(branches) => (Lexed::Skip, branches),
                Item::Reject(branches) => (Lexed::Reject, branches),
                _ => continue,
            };
            let pattern = self.choice_pattern(branches.iter(), &mut Vec::new(), &mut 0);
            kinds.push((true, branches[0].span, lexed, pattern));
        }
        let skip_span = kinds[0].1;
        for id in self.token_terminals() {
            let pattern = self.program.terminal(id).pattern.clone();
            let caseless = matches!(&pattern, Pattern::Choice(branches) if branches[0].1.literal().is_some_and(|text| Pattern::caseless(text) == pattern));
            kinds.push((pattern.literal().is_none() && !caseless, self.terminal_spans[id as usize], Lexed::Token(id), pattern));
        }
        kinds.sort_by_key(|kind| (kind.0, kind.1));
        let Some(dfa) = Dfa::build(kinds.iter().map(|kind| &kind.3)) else { return self.too_large(skip_span, "the tokens need") };
        let mut wins = vec![false; kinds.len()];
        for (_, target) in (0..dfa.states() as u32).flat_map(|state| dfa.edges(state)).filter(|edge| dfa.is_final(edge.1)) {
            wins[dfa.pattern(target) as usize] = true;
        }
        for (kind, &(_, span, lexed, _)) in (0..).zip(&kinds) {
            let Lexed::Token(id) = lexed else { continue };
            self.program.terminals[id as usize].token = Some(kind);
            if !wins[kind as usize] {
                let help = "of the longest matches a literal wins, and then the earliest definition".to_owned();
                self.problems
                    .push(Diagnostic::warning(span, "this token never matches: others win every text that it describes").with_help(help));
            }
        }
        self.program.lexer = Some(Lexer::new(dfa, kinds.into_iter().map(|kind| kind.2).collect()));
    }

    /// The terminals of every rule but those that only serve as parts of tokens, and those of the
    /// standard library that nothing uses.
    fn token_terminals(&self) -> Vec<TermId> {
        let mut mentioned = vec![Vec::new(); self.program.rules.len() + 1];
        let skips = mentioned.len() - 1;
        for (id, rule) in self.rule_sources.iter().enumerate() {
            rule.alts.iter().for_each(|alt| self.mentions(&alt.branch, &mut mentioned[id]));
        }
        for item in self.items() {
            if let Item::Skip(branches) | Item::Reject(branches) = item {
                branches.iter().for_each(|branch| self.mentions(branch, &mut mentioned[skips]));
            }
        }
        let sources = || (0..).zip(&self.rule_sources);
        let parts = reach(&mentioned, sources().filter(|(_, rule)| rule.token).map(|(id, _)| id).chain([skips as u32]));
        let own = sources().filter(|(id, rule)| (rule.token || !parts[*id as usize]) && !self.is_standard(rule.name.span));
        let used = reach(&self.program.call_graph(), own.map(|(id, _)| id).chain([self.program.root]));
        let elements = self.program.elements.iter().filter(|element| used[self.program.alt(element.alt).rule as usize]);
        let mut found: Vec<TermId> =
            elements.filter_map(|element| if let Kind::Terminal(id) = element.kind { Some(id) } else { None }).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    fn mentions(&self, branch: &Branch, found: &mut Vec<RuleId>) {
        for element in &branch.elements {
            match &element.atom {
                Atom::Rule(name, _) => found.extend(self.rules.get(&name.text, self.is_standard(name.span))),
                Atom::Group(branches) => branches.iter().for_each(|branch| self.mentions(branch, found)),
                _ => {}
            }
        }
    }

    /// A terminal for `matches` and the like, which is never a token.
    pub(super) fn test_terminal(&mut self, pattern: Pattern, span: Span) -> TermId {
        if let Some(known) = self.terminal_spans.iter().position(|&known| known == span) {
            return known as TermId;
        }
        self.program.terminals.push(Terminal { name: self.program.sources.excerpt(span), pattern, token: None, dfa: OnceLock::new() });
        self.terminal_spans.push(span);
        self.program.terminals.len() as TermId - 1
    }
}
