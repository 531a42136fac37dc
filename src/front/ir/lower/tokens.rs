//! Terminals, token rules, and the automata that recognise them.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::*;
use crate::syntax::ast::{Atom, Branch, Regex};

/// The most pieces that one token's definition may expand to, and how deep its rules and groups may nest.
const MAX_PIECES: u32 = 100_000;
const MAX_DEPTH: usize = 250;
/// The most memory for all patterns of a spec, by the estimates below. It is checked before they are made.
const MAX_PATTERN_BYTES: usize = 512 << 20;
const PIECE_BYTES: usize = 256;
const UNICODE_CLASS_BYTES: usize = 16 << 10;
/// Folding the case of a class beyond ASCII visits each of its characters, so this stands for time.
const CASELESS_CLASS_BYTES: usize = 512 << 10;
/// The most states in the automata of all regexes together.
const MAX_STATES: usize = 1_000_000;

/// How far the expansion of one token has come.
#[derive(Default)]
struct Expansion {
    open: Vec<RuleId>,
    depth: usize,
    pieces: u32,
}

/// Takes the place of a pattern whose mistake has been reported.
pub(super) fn stand_in() -> Pattern {
    Pattern::Literal(vec![0])
}

fn fingerprint(pattern: &Pattern, hasher: &mut FxHasher) {
    match pattern {
        Pattern::Literal(bytes) => bytes.hash(hasher),
        Pattern::Class(class) => (&class.single, &class.wide).hash(hasher),
        Pattern::Seq(items) => items.iter().for_each(|item| fingerprint(item, hasher)),
        Pattern::Choice(branches) => {
            branches.iter().for_each(|branch| fingerprint(&branch.1, hasher))
        }
        Pattern::Repeat { item, min, max } => {
            (min, max).hash(hasher);
            fingerprint(item, hasher);
        }
    }
}

impl<'a> Lowerer<'a> {
    /// Takes `bytes` from the memory for patterns, if there is that much.
    fn reserve(&mut self, bytes: usize, span: Span) -> Option<()> {
        self.pattern_bytes = self.pattern_bytes.saturating_add(bytes);
        if self.pattern_bytes > MAX_PATTERN_BYTES {
            self.give_up(
                span,
                format!(
                    "the regexes and tokens expand to more than the limit of {} MiB",
                    MAX_PATTERN_BYTES >> 20
                ),
            );
        }
        self.refusal.is_none().then_some(())
    }

    pub(super) fn regex(&mut self, regex: &Regex) -> Option<Pattern> {
        let text = &regex.pattern;
        let escapes = |letters: &[char]| {
            text.split('\\').skip(1).filter(|rest| rest.starts_with(letters)).count()
        };
        let unicode = escapes(&['w', 'W', 'd', 'D', 'p', 'P']);
        let folds = text
            .split("(?")
            .skip(1)
            .any(|rest| rest.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'i'));
        let wide = unicode > 0
            || escapes(&['S', 'u', 'U']) > 0
            || !text.is_ascii()
            || ["\\x{", "[^", "[:^"].iter().any(|mark| text.contains(mark));
        let caseless =
            if folds && wide { escapes(&['p', 'P']) + text.matches('[').count() } else { 0 };
        self.reserve(
            text.len() * PIECE_BYTES
                + unicode * UNICODE_CLASS_BYTES
                + caseless * CASELESS_CLASS_BYTES,
            regex.span,
        )?;
        self.report(Pattern::parse(regex))
    }

    pub(super) fn caseless(&mut self, text: &[u8], span: Span) -> Option<Pattern> {
        self.reserve(text.len() * PIECE_BYTES, span).map(|()| Pattern::caseless(text))
    }

    pub(super) fn terminal(&mut self, pattern: Pattern, span: Span) -> TermId {
        let fresh = TermId::new(self.program.terminals.len());
        let id = match pattern.literal() {
            Some(bytes) => *self.literals.entry(bytes.to_vec()).or_insert(fresh),
            None => {
                let mut hasher = FxHasher::default();
                fingerprint(&pattern, &mut hasher);
                let alike = self.patterns.entry(hasher.finish()).or_default();
                alike
                    .iter()
                    .copied()
                    .find(|&id| self.program.terminal(id).pattern == pattern)
                    .unwrap_or_else(|| {
                        alike.push(fresh);
                        fresh
                    })
            }
        };
        if id == fresh {
            let name = match pattern.literal() {
                Some(bytes) => format!(
                    "\"{}\"",
                    syntax::printable(bytes).replace('\n', "\\n").replace('\t', "\\t")
                ),
                None => self.program.sources.excerpt(span),
            };
            self.program.terminals.push(Terminal {
                name,
                pattern,
                token: None,
                dfa: OnceLock::new(),
            });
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
        let statements =
            if let [only] = &source.alts[..] { only.body.iter().collect() } else { Vec::new() };
        if source.alts.len() > 1 && source.alts.iter().any(|alt| !alt.body.is_empty()) {
            let help =
                "put the alternatives in a group, or the `where` in a rule that uses the token"
                    .to_owned();
            self.error_with(source.name.span, "a token with a `where` has one alternative", help);
        }
        let pattern = self.choice_pattern(
            source.alts.iter().map(|alt| &alt.branch),
            &mut Expansion { open: vec![id], ..Expansion::default() },
        );
        self.open_alt(id, source.name.span, None, statements);
        // The same text in another mode is another token.
        let is_apart = source.mode.as_ref().is_some_and(|mode| mode.text != "main");
        let shared = is_apart
            .then(|| (std::mem::take(&mut self.literals), std::mem::take(&mut self.patterns)));
        let element = self.terminal_element(pattern, source.name.span);
        if let Some(shared) = shared {
            (self.literals, self.patterns) = shared;
        }
        self.close_alt(vec![element]);
    }

    fn choice_pattern<'b>(
        &mut self,
        branches: impl Iterator<Item = &'b Branch>,
        expansion: &mut Expansion,
    ) -> Pattern {
        expansion.depth += 1;
        let mut branches: Vec<(u32, Pattern)> = branches
            .map(|branch| {
                self.reserve(PIECE_BYTES, branch.span);
                let mut items: Vec<Pattern> = branch
                    .elements
                    .iter()
                    .map(|element| self.element_pattern(element, expansion))
                    .collect();
                (
                    branch.weight.unwrap_or(1),
                    if items.len() == 1 { items.remove(0) } else { Pattern::Seq(items) },
                )
            })
            .collect();
        expansion.depth -= 1;
        if branches.len() == 1 { branches.remove(0).1 } else { Pattern::Choice(branches) }
    }

    fn element_pattern(&mut self, element: &ast::Element, expansion: &mut Expansion) -> Pattern {
        expansion.pieces += 1;
        if expansion.pieces > MAX_PIECES {
            self.give_up(
                element.span,
                format!("a token expands to more than the limit of {MAX_PIECES} pieces"),
            );
        } else if expansion.depth > MAX_DEPTH {
            self.give_up(
                element.span,
                format!("a token's rules and groups nest deeper than the limit of {MAX_DEPTH}"),
            );
        }
        let atom = self.atom_pattern(element, expansion).unwrap_or_else(stand_in);
        let Some(suffix) = &element.suffix else { return atom };
        let (min, max) = self.bounds(suffix, element.span);
        atom.repeated(min, max)
    }

    fn atom_pattern(
        &mut self,
        element: &ast::Element,
        expansion: &mut Expansion,
    ) -> Option<Pattern> {
        self.reserve(PIECE_BYTES, element.span)?;
        let why = match &element.atom {
            Atom::Literal(bytes) => {
                return self
                    .reserve(4 * bytes.len(), element.span)
                    .map(|()| Pattern::Literal(bytes.clone()));
            }
            Atom::Caseless(bytes) => return self.caseless(bytes, element.span),
            Atom::Regex(regex) => return self.regex(regex),
            Atom::Group(branches) => {
                return Some(deeper(|| self.choice_pattern(branches.iter(), expansion)));
            }
            Atom::Layout(_) | Atom::Encoded(..) | Atom::Bits(..) => "this is not".to_owned(),
            Atom::Rule(name, _) => {
                let id = self.find_rule(name)?;
                let rule = self.rule_sources[id];
                if expansion.open.contains(&id) {
                    format!("`{}` is recursive", name.text)
                } else if !rule.params.is_empty()
                    || rule.alts.iter().any(|alt| !alt.body.is_empty())
                {
                    format!("`{}` has parameters or a `where`", name.text)
                } else {
                    expansion.open.push(id);
                    let pattern = deeper(|| {
                        self.choice_pattern(rule.alts.iter().map(|alt| &alt.branch), expansion)
                    });
                    expansion.open.pop();
                    return Some(pattern);
                }
            }
        };
        self.error(element.span, format!("a token must be regular, but {why}"));
        None
    }

    /// Builds the lexer, and every automaton that could turn out too large.
    pub(super) fn build_automata(&mut self) {
        if self.tokenised {
            self.build_lexer();
        } else if let Some(name) = self.items().find_map(|item| match item {
            Item::Setting(name, _) if ["line_token", "brackets"].contains(&name.text.as_str()) => {
                Some(name)
            }
            _ => None,
        }) {
            self.error(
                name.span,
                "indentation needs tokens: add a `skip` for the spaces between them",
            );
        }
        let graph = self.program.call_graph();
        let reachable = reach(&graph, [self.program.root]);
        let mut idle = vec![None; self.program.terminals.len()];
        for element in &self.program.elements {
            if let Kind::Terminal(id) = element.kind {
                let unused = !reachable[self.program.alt(element.alt).rule];
                idle[id] = Some(idle[id].unwrap_or(true) && unused);
            }
        }
        let mut states = 0;
        for (id, _) in TermId::all().zip(idle).filter(|&(_, idle)| idle != Some(true)) {
            let (terminal, span) = (self.program.terminal(id), self.terminal_spans[id]);
            if terminal.token.is_some()
                || self.failed()
                || terminal.pattern.literal().is_some_and(|text| text.len() <= LONGEST_LITERAL)
            {
                continue;
            }
            // Finding one too large takes long, so only the first is reported.
            let Some(dfa) = Dfa::build([&terminal.pattern]) else {
                return self.too_large(span, "this regex needs");
            };
            states += dfa.states();
            drop(terminal.dfa.set(dfa));
            if states > MAX_STATES {
                return self.give_up(span, format!("the automata of the regexes have more than the limit of {MAX_STATES} states in all"));
            }
        }
    }

    fn too_large(&mut self, span: Span, subject: &str) {
        let message =
            format!("{subject} an automaton larger than the limit of {} MiB", Dfa::MAX_BYTES >> 20);
        self.error_with(
            span,
            message,
            "write large counts in the grammar, as in `r\"[a-z]\"{5000}`".to_owned(),
        );
    }

    fn build_lexer(&mut self) {
        let (mut kinds, modes) =
            (Vec::<(bool, Span, Lexed, Pattern, u8)>::new(), self.mode_names());
        let (mut moves, mut skip_actions) = (FxHashMap::default(), FxHashMap::default());
        for (id, rule) in RuleId::all().zip(self.rule_sources.clone()) {
            if rule.mode.is_some() || !rule.actions.is_empty() {
                let found =
                    (self.mode(rule.mode.as_ref(), &modes), self.actions(&rule.actions, &modes));
                moves.extend(self.terminal_of(id).map(|terminal| (terminal, found)));
            }
        }
        for item in self.items() {
            let (lexed, branches, mode) = match item {
                Item::Skip(mode, branches, actions) => {
                    skip_actions.insert(branches[0].span, self.actions(actions, &modes));
                    (Lexed::Skip, branches, self.mode(mode.as_ref(), &modes))
                }
                Item::Reject(branches) => (Lexed::Reject, branches, 0),
                _ => continue,
            };
            let pattern = self.choice_pattern(branches.iter(), &mut Expansion::default());
            kinds.push((true, branches[0].span, lexed, pattern, mode));
        }
        if self.failed() {
            return;
        }
        let skip_span = kinds.first().map(|kind| kind.1).unwrap_or_default();
        // A fragment of other tokens may have the same pattern, but gives a token no rank.
        let (program, mut ranks) = (&self.program, vec![None::<Span>; self.terminal_spans.len()]);
        let reachable = reach(&program.call_graph(), [program.root]);
        for element in
            program.elements.iter().filter(|element| reachable[program.alt(element.alt).rule])
        {
            if let Kind::Terminal(id) = element.kind {
                ranks[id] = ranks[id].into_iter().chain([element.span]).min();
            }
        }
        for id in self.token_terminals() {
            let pattern = self.program.terminal(id).pattern.clone();
            let caseless = matches!(&pattern, Pattern::Choice(branches) if branches[0].1.literal().is_some_and(|text| Pattern::caseless(text) == pattern));
            kinds.push((
                pattern.literal().is_none() && !caseless,
                ranks[id].unwrap_or(self.terminal_spans[id]),
                Lexed::Token(id),
                pattern,
                moves.get(&id).map_or(0, |moves| moves.0),
            ));
        }
        kinds.sort_by_key(|kind| (kind.0, kind.1));
        let (nothing, mut wins, mut automata) =
            (Pattern::Choice(Vec::new()), vec![false; kinds.len()], Vec::new());
        for mode in 0..modes.len() as u8 {
            let Some(dfa) = Dfa::build(
                kinds.iter().map(|kind| if kind.4 == mode { &kind.3 } else { &nothing }),
            ) else {
                return self.too_large(skip_span, "the tokens need");
            };
            let targets =
                (0..dfa.states() as u32).flat_map(|state| dfa.edges(state)).map(|edge| edge.1);
            targets
                .filter(|&target| dfa.is_final(target))
                .for_each(|target| wins[dfa.pattern(target) as usize] = true);
            automata.push(dfa);
        }
        for (kind, &(_, span, lexed, ..)) in (0..).zip(&kinds) {
            let Lexed::Token(id) = lexed else { continue };
            self.program.terminals[id].token = Some(kind);
            if !wins[kind as usize] {
                let help =
                    "of the longest matches a literal wins, and then the earliest definition"
                        .to_owned();
                self.problems.push(
                    Diagnostic::warning(
                        span,
                        "this token never matches: others win every text that it describes",
                    )
                    .with_help(help),
                );
            }
        }
        let lexed: Vec<Lexed> = kinds.iter().map(|kind| kind.2).collect();
        let mut lexers = automata.into_iter().map(|dfa| Lexer::new(dfa, lexed.clone()));
        let (main, lines) = (lexers.next(), self.lines());
        let of_kind = |kind: &(_, _, Lexed, _, u8)| match kind.2 {
            Lexed::Token(id) if let Some(found) = moves.get(&id) => found.clone(),
            _ => (kind.4, skip_actions.get(&kind.1).cloned().unwrap_or_default()),
        };
        let has_modes = !moves.is_empty() || modes.len() > 1;
        let moves = if has_modes { kinds.iter().map(of_kind).collect() } else { Vec::new() };
        self.program.lexer =
            main.map(|main| Lexer { other_modes: lexers.collect(), moves, lines, ..main });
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
            if let Item::Skip(_, branches, _) | Item::Reject(branches) = item {
                branches.iter().for_each(|branch| self.mentions(branch, &mut mentioned[skips]));
            }
        }
        let sources = || RuleId::all().zip(&self.rule_sources);
        let parts = reach(
            &mentioned,
            sources().filter(|(_, rule)| rule.token).map(|(id, _)| id).chain([RuleId::new(skips)]),
        );
        let own = sources()
            .filter(|(id, rule)| (rule.token || !parts[*id]) && !self.is_standard(rule.name.span));
        let used =
            reach(&self.program.call_graph(), own.map(|(id, _)| id).chain([self.program.root]));
        let elements =
            self.program.elements.iter().filter(|element| used[self.program.alt(element.alt).rule]);
        let mut found: Vec<TermId> = elements
            .filter_map(
                |element| if let Kind::Terminal(id) = element.kind { Some(id) } else { None },
            )
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    fn mentions(&self, branch: &Branch, found: &mut Vec<RuleId>) {
        for element in &branch.elements {
            match &element.atom {
                Atom::Rule(name, _) => {
                    found.extend(self.rules.get(&name.text, self.is_standard(name.span)))
                }
                Atom::Group(branches) => {
                    branches.iter().for_each(|branch| self.mentions(branch, found))
                }
                _ => {}
            }
        }
    }

    /// A terminal for `matches` and the like, which is never a token.
    pub(super) fn test_terminal(&mut self, pattern: Pattern, span: Span) -> TermId {
        let fresh = TermId::new(self.program.terminals.len());
        let mut hasher = FxHasher::default();
        fingerprint(&pattern, &mut hasher);
        let alike = self.test_terminals.entry(hasher.finish()).or_default();
        if let Some(&id) = alike.iter().find(|&&id| self.program.terminal(id).pattern == pattern) {
            return id;
        }
        alike.push(fresh);
        self.program.terminals.push(Terminal {
            name: self.program.sources.excerpt(span),
            pattern,
            token: None,
            dfa: OnceLock::new(),
        });
        self.terminal_spans.push(span);
        fresh
    }
}

/// A longer literal is cut into pieces, so that the automaton of each can always be built.
pub const LONGEST_LITERAL: usize = 8 << 10;
