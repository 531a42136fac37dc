//! Splits input into tokens: the longest match wins, then a literal, then the earlier definition.

use rustc_hash::FxHashSet;

use super::{Dfa, NONE, TermId};

pub struct Lexer {
    /// Its patterns are the kinds.
    pub dfa: Dfa,
    pub kinds: Vec<Lexed>,
    /// Texts that are skipped, to put between tokens; the best first.
    pub separators: Vec<Vec<u8>>,
    pub skips_newline: bool,
    /// The lexers of the modes after this, the main one.
    pub other_modes: Vec<Lexer>,
    /// By kind, if there are modes: the one that it is a token in, and what it does to them.
    pub moves: Vec<(u8, Vec<Action>)>,
    pub lines: Option<Lines>,
}

#[derive(Clone, Copy)]
pub enum Action {
    Push(u8),
    Switch(u8),
    Pop,
}

/// The mode of a lexer, and those that it will go back to.
#[derive(Clone, Default)]
pub struct Modes {
    pub current: u8,
    outer: smallvec::SmallVec<[u8; 8]>,
}

/// The token that starts a line counts only between two others, and outside of brackets.
pub struct Lines {
    pub kind: u32,
    /// Kinds that open and close in turn.
    pub brackets: Vec<u32>,
}

impl Lines {
    fn keep_logical(&self, bytes: &[u8], tokens: &mut Vec<Token>, first: usize) {
        let (mut depth, mut pending) = (0usize, None);
        for mut token in tokens.split_off(first) {
            if token.kind == self.kind {
                pending = (depth == 0).then_some(token);
                continue;
            }
            match self.brackets.iter().position(|&kind| kind == token.kind) {
                Some(index) if index % 2 == 0 => depth += 1,
                Some(_) => depth = depth.saturating_sub(1),
                None => {}
            }
            if !tokens.is_empty() {
                tokens.extend(pending);
            } else if matches!(bytes[..token.start as usize].last(), Some(b' ' | b'\t')) {
                // The first line has nothing to be indented under.
                token.kind = NONE;
            }
            pending = None;
            tokens.push(token);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lexed {
    Token(TermId),
    Skip,
    Reject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token {
    /// `NONE` for a byte that starts no token.
    pub kind: u32,
    pub start: u32,
    pub end: u32,
}

impl Lexer {
    pub fn new(dfa: Dfa, kinds: Vec<Lexed>) -> Lexer {
        let mut lexer = Lexer {
            dfa,
            kinds,
            separators: Vec::new(),
            skips_newline: false,
            other_modes: Vec::new(),
            moves: Vec::new(),
            lines: None,
        };
        let mut candidates: Vec<Vec<u8>> = [" ", "\n", "\t", "\r\n"].map(Vec::from).into();
        candidates.extend(lexer.short_skips());
        for candidate in candidates {
            if lexer.skips(&candidate) && !lexer.separators.contains(&candidate) {
                lexer.separators.push(candidate);
            }
        }
        lexer.skips_newline = lexer.skips(b"\n");
        lexer
    }

    fn mode(&self, mode: u8) -> &Lexer {
        mode.checked_sub(1).map_or(self, |other| &self.other_modes[usize::from(other)])
    }

    /// The lexer of the mode in which `kind` is a token.
    #[inline]
    pub fn of(&self, kind: u32) -> &Lexer {
        self.moves.get(kind as usize).map_or(self, |moves| self.mode(moves.0))
    }

    /// Changes the modes as a token of `kind` does.
    #[inline]
    pub fn pass(&self, kind: u32, Modes { current, outer }: &mut Modes) {
        for &action in self.moves.get(kind as usize).map_or(&[][..], |moves| &moves.1) {
            match action {
                Action::Push(next) => outer.push(std::mem::replace(current, next)),
                Action::Switch(next) => *current = next,
                Action::Pop => *current = outer.pop().unwrap_or(0),
            }
        }
    }

    /// Whether what a text is split into depends on more than the text just before it.
    pub fn has_state(&self) -> bool {
        !self.moves.is_empty() || self.lines.is_some()
    }

    /// Appends the tokens of `bytes[from..]`.
    pub fn split(&self, bytes: &[u8], from: usize, tokens: &mut Vec<Token>) {
        // Scans that found nothing are remembered, or `/* /* /* ...` would take quadratic time.
        let mut hopeless = FxHashSet::default();
        let (mut at, first, mut modes) = (from, tokens.len(), Modes::default());
        while at < bytes.len() {
            let mode = modes.current;
            let (kind, end) = self.mode(mode).longest(bytes, at, (mode, &mut hopeless));
            self.pass(kind, &mut modes);
            match self.kinds.get(kind as usize) {
                Some(Lexed::Skip) => {}
                Some(Lexed::Token(_)) => {
                    tokens.push(Token { kind, start: at as u32, end: end as u32 })
                }
                _ => tokens.extend((at as u32..end as u32).map(|start| Token {
                    kind: NONE,
                    start,
                    end: start + 1,
                })),
            }
            at = end;
        }
        if let Some(lines) = self.lines.as_ref().filter(|_| bytes.len() > from) {
            lines.keep_logical(bytes, tokens, first);
        }
    }

    #[inline]
    fn longest(
        &self,
        bytes: &[u8],
        from: usize,
        (mode, hopeless): (u8, &mut FxHashSet<(usize, u32, u8)>),
    ) -> (u32, usize) {
        const STRIDE: usize = 32;
        let (mut state, mut best, mut at) = (self.dfa.start, (NONE, from + 1), from);
        let mut passed = Vec::new();
        while let Some(&byte) = bytes.get(at) {
            state = self.dfa.step(state, byte);
            at += 1;
            if state == Dfa::DEAD {
                break;
            } else if self.dfa.is_final(state) {
                best = (self.dfa.pattern(state), at);
            } else if at % STRIDE == 0 {
                if hopeless.contains(&(at, state, mode)) {
                    break;
                }
                passed.push((at, state, mode));
            }
        }
        if !passed.is_empty() {
            hopeless.extend(passed.into_iter().filter(|&(at, ..)| at > best.1));
        }
        best
    }

    /// Whether the lexer could take `next` as a part of what starts with `text`.
    #[inline]
    pub fn runs_on(&self, text: &[u8], next: u8) -> bool {
        !text.is_empty() && self.dfa.step(self.dfa.run(self.dfa.start, text), next) != Dfa::DEAD
    }

    /// Whether a token that has led to `state` stays as it is before `rest`, whatever follows that.
    #[inline]
    pub fn ends_before<'b>(&self, mut state: u32, rest: impl IntoIterator<Item = &'b u8>) -> bool {
        let is_settled = |&byte: &u8| {
            state = self.dfa.step(state, byte);
            state == Dfa::DEAD || self.dfa.is_final(state)
        };
        rest.into_iter().any(is_settled) && state == Dfa::DEAD
    }

    fn skips(&self, text: &[u8]) -> bool {
        let mut tokens = Vec::new();
        self.split(text, 0, &mut tokens);
        tokens.is_empty()
    }

    /// The shortest text of each of a few states that skip.
    fn short_skips(&self) -> Vec<Vec<u8>> {
        let mut seen = vec![false; self.dfa.states()];
        let mut queue = std::collections::VecDeque::from([(self.dfa.start, Vec::new())]);
        let mut found = Vec::new();
        while let Some((state, text)) = queue.pop_front().filter(|_| found.len() < 6) {
            for (bytes, target) in self.dfa.edges(state) {
                if !std::mem::replace(&mut seen[target as usize], true) && text.len() < 64 {
                    queue.push_back((target, [text.as_slice(), &bytes[..1]].concat()));
                }
            }
            if self.kinds.get(self.dfa.pattern(state) as usize) == Some(&Lexed::Skip)
                && !text.is_empty()
            {
                found.push(text);
            }
        }
        found
    }
}
