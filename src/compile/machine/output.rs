//! The input so far: its bytes, its tokens with their separators, and the content of its encodings.

use specgen_front::ir::{Dfa, Layout, Lexer, Modes, Program, Token};

use super::value::{Word, mix, tag};

/// Deeper blocks are not indented further, or output would grow with the square of their depth.
const MAX_INDENT: i16 = 16;

const PICKED: usize = 128;

#[derive(Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    /// So many of those count against no budget.
    pub uncounted: usize,
    /// Empty without a lexer.
    pub tokens: Vec<Token>,
    pub has_tokens: bool,
    pub pen: Pen,
    /// If spaces and line breaks are always skipped: by byte, whether they end before it.
    apart: Option<Box<[bool; 256]>>,
    /// By byte: whether a token that starts with it goes without a space on some side.
    starts_unspaced: Vec<bool>,
    /// The lexemes of the names that were last picked, by a hash of their words.
    pub picked: Vec<Option<(Word, Lexeme)>>,
    /// If the lexer has modes: those after each token.
    modes: Vec<Modes>,
    /// The bytes may not split into these tokens again.
    pub needs_lexing: bool,
    /// The contents of encoded elements, a byte apart, and where each starts.
    decoded: Vec<u8>,
    contents: Vec<usize>,
    /// Where each content starts that is still being written, at the end of the bytes.
    open_contents: Vec<usize>,
}

/// What decides the separator before the next token.
#[derive(Default, Clone, Copy)]
pub struct Pen {
    /// The lexer's state at the end of the last token.
    state: u32,
    indent: i16,
    gap: Option<Layout>,
    is_tight: bool,
    is_ended: bool,
}

/// What the lexer and the settings say of one token's text.
#[derive(Clone, Copy)]
pub struct Lexeme {
    kind: u32,
    state: u32,
    no_space_before: bool,
    no_space_after: bool,
    /// A space or a line break ends it, and it does not run on from one.
    is_ended: bool,
    is_apart: bool,
}

/// A constant text. A short one is copied as a whole block, which needs no call.
#[derive(Clone, Default)]
pub struct Literal {
    block: [u8; 16],
    pub bytes: Box<[u8]>,
}

impl Literal {
    pub fn new(bytes: &[u8]) -> Literal {
        let block = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
        Literal { block, bytes: bytes.into() }
    }

    /// For one that is often empty.
    #[inline(always)]
    pub fn write_any(&self, out: &mut Vec<u8>) {
        if !self.bytes.is_empty() {
            self.write(out)
        }
    }

    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        if self.bytes.len() <= self.block.len() {
            out.extend_from_slice(&self.block);
            out.truncate(out.len() - (self.block.len() - self.bytes.len()));
        } else {
            out.extend_from_slice(&self.bytes);
        }
    }
}

impl Output {
    pub fn new(program: &Program) -> Output {
        let is_plain =
            |own: &&Lexer| own.moves.is_empty() && own.skips_newline && own.separators[0] == b" ";
        let apart = program.lexer.as_ref().filter(is_plain).map(|lexer| {
            let is_apart = |byte| !lexer.runs_on(b" ", byte) && !lexer.runs_on(b"\n", byte);
            Box::new(std::array::from_fn(|byte| is_apart(byte as u8)))
        });
        let settings = &program.settings;
        let unspaced = || settings.no_space_before.iter().chain(&settings.no_space_after);
        Output {
            starts_unspaced: (0..=255)
                .map(|byte| unspaced().any(|token| token.first() == Some(&byte)))
                .collect(),
            has_tokens: program.lexer.is_some(),
            apart,
            picked: vec![None; PICKED],
            ..Output::default()
        }
    }

    /// None if the lexer takes the text for something else, such as a keyword.
    #[inline]
    pub fn lexeme(&self, program: &Program, kind: u32, text: &[u8]) -> Option<Lexeme> {
        let (dfa, first) = (&program.lexer.as_ref()?.of(kind).dfa, *text.first()?);
        let state = dfa.run(dfa.start, text);
        let may_be_unspaced = self.starts_unspaced[usize::from(first)];
        let is_among = |list: &[Vec<u8>]| may_be_unspaced && list.iter().any(|token| token == text);
        let ends = |byte| dfa.step(state, byte) == Dfa::DEAD;
        (dfa.pattern(state) == kind).then(|| Lexeme {
            is_ended: self.apart.is_some() && ends(b' ') && ends(b'\n'),
            is_apart: self.apart.as_ref().is_some_and(|apart| apart[usize::from(first)]),
            kind,
            state,
            no_space_before: is_among(&program.settings.no_space_before),
            no_space_after: is_among(&program.settings.no_space_after),
        })
    }

    /// The same for a text that is likely to come again.
    #[inline(always)]
    pub fn known_lexeme(
        &mut self,
        program: &Program,
        kind: u32,
        word: Word,
        text: &[u8],
    ) -> Option<Lexeme> {
        let place = mix(0, word.0) as usize % PICKED;
        if self.picked[place].is_none_or(|known| known.0 != word || known.1.kind != kind) {
            self.picked[place] = self.lexeme(program, kind, text).map(|lexeme| (word, lexeme));
        }
        Some(self.picked[place]?.1)
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.tokens.clear();
        self.decoded.clear();
        self.contents.clear();
        self.open_contents.clear();
        (self.pen, self.needs_lexing, self.uncounted) = (Pen::default(), false, 0);
    }

    /// The end, in the unit of spans.
    #[inline(always)]
    pub fn position(&self) -> usize {
        if self.has_tokens { self.tokens.len() } else { self.bytes.len() }
    }

    /// The bytes of a span, with the separators inside it.
    #[inline(always)]
    pub fn text(&self, span: Word) -> &[u8] {
        match (self.has_tokens, span.tag()) {
            (false, tag::SPAN) => &self.bytes[span.range()],
            (false, _) => &self.decoded[span.range()],
            (true, _) => match &self.tokens[span.range()] {
                [] => &[],
                all => &self.bytes[all[0].start as usize..all[all.len() - 1].end as usize],
            },
        }
    }

    /// Where the bytes between two positions are, if they are in the output.
    pub fn bytes_of(&self, span: std::ops::Range<usize>) -> Option<std::ops::Range<usize>> {
        if !self.has_tokens {
            return self.bytes.get(span.clone()).map(|_| span);
        }
        let tokens = self.tokens.get(span)?;
        Some(tokens.first()?.start as usize..tokens.last()?.end as usize)
    }

    /// What is skipped in front of the tokens between two positions.
    pub fn skipped_before(&self, span: std::ops::Range<usize>) -> &[u8] {
        let Some(first) = self.tokens.get(span.clone()).and_then(<[_]>::first) else { return &[] };
        let after = span.start.checked_sub(1).map_or(0, |last| self.tokens[last].end);
        &self.bytes[after as usize..first.start as usize]
    }

    /// Writes the bytes of a span again.
    #[inline(always)]
    pub fn repeat(&mut self, span: Word) {
        self.bytes.extend_from_within(span.range());
    }

    /// The text of a span as a word, if it is short and can be loaded at once.
    #[inline(always)]
    pub fn short(&self, span: Word) -> Option<Word> {
        let range = span.range();
        let is_plain = !self.has_tokens && span.tag() == tag::SPAN;
        (is_plain && (1..=Word::LONGEST_SHORT).contains(&range.len())).then_some(())?;
        Some(Word::short_from_end(*self.bytes[..range.end].last_chunk()?, range.len()))
    }

    /// The bytes of a span of tokens, without the separators.
    pub fn content(&self, span: Word) -> impl Iterator<Item = u8> {
        let bytes = |token: &Token| &self.bytes[token.start as usize..token.end as usize];
        self.tokens[span.range()].iter().flat_map(bytes).copied()
    }

    /// How far a span is from the start of the input, or of the content that it is in.
    pub fn offset(&self, span: Word) -> usize {
        let range = span.range();
        if self.has_tokens {
            let after = range.start.checked_sub(1).map_or(0, |last| self.tokens[last].end);
            return self.tokens[range].first().map_or(after, |first| first.start) as usize;
        }
        let starts = if span.tag() == tag::SPAN { &self.open_contents } else { &self.contents };
        let before = starts.partition_point(|&start| start <= range.start);
        range.start - starts[..before].last().unwrap_or(&0)
    }

    /// Starts the content of an encoded element, and gives its place among the bytes.
    pub fn begin_content(&mut self) -> usize {
        self.bytes.push(0);
        self.open_contents.push(self.bytes.len());
        self.bytes.len()
    }

    /// Takes that content out of the bytes. Gives it, and its place among what is decoded.
    pub fn end_content(&mut self) -> (&[u8], &mut Vec<u8>, usize) {
        let (start, place) = (self.open_contents.pop().unwrap_or(1), self.decoded.len());
        self.contents.push(place);
        self.decoded.extend_from_slice(&self.bytes[start..]);
        self.decoded.push(0);
        self.bytes.truncate(start - 1);
        (&self.decoded[place..self.decoded.len() - 1], &mut self.bytes, place)
    }

    pub fn decoded_len(&self) -> usize {
        self.decoded.len()
    }

    #[inline]
    pub fn layout(&mut self, hint: Layout) {
        match hint {
            Layout::Indent => self.pen.indent = self.pen.indent.wrapping_add(1),
            Layout::Dedent => self.pen.indent = self.pen.indent.wrapping_sub(1),
            _ if self.pen.gap == Some(Layout::Line) => {}
            _ => self.pen.gap = Some(hint),
        }
    }

    /// Writes a token after whatever keeps it from the one before. False if the lexer is in
    /// another mode than the token's.
    #[inline]
    pub fn token(&mut self, lexer: &Lexer, is_spaced: bool, lexeme: Lexeme, text: &[u8]) -> bool {
        if !lexer.moves.is_empty() && !self.pass_modes(lexer, lexeme.kind) {
            return false;
        } else if let Some(last) = self.tokens.last() {
            let is_spaced = self
                .pen
                .gap
                .map_or(is_spaced && !lexeme.no_space_before && !self.pen.is_tight, |gap| {
                    gap != Layout::Glue
                });
            let before = lexer.of(last.kind);
            if is_spaced && self.pen.is_ended && lexeme.is_apart {
                if self.pen.gap == Some(Layout::Line) {
                    self.new_line(true)
                } else {
                    self.bytes.push(b' ')
                }
            } else if is_spaced || before.dfa.step(self.pen.state, text[0]) != Dfa::DEAD {
                // Skipped text changes no mode, so it is of the mode of the token after it.
                self.separate(before, lexer.of(lexeme.kind), text);
            }
        }
        let start = self.bytes.len() as u32;
        if let [byte] = *text {
            self.bytes.push(byte)
        } else {
            self.bytes.extend_from_slice(text)
        }
        self.tokens.push(Token { kind: lexeme.kind, start, end: self.bytes.len() as u32 });
        self.pen = Pen {
            state: lexeme.state,
            gap: None,
            is_tight: lexeme.no_space_after,
            is_ended: lexeme.is_ended,
            ..self.pen
        };
        true
    }

    fn pass_modes(&mut self, lexer: &Lexer, kind: u32) -> bool {
        self.modes.truncate(self.tokens.len());
        let mut modes = self.modes.last().cloned().unwrap_or_default();
        let suits = lexer.moves[kind as usize].0 == modes.current;
        lexer.pass(kind, &mut modes);
        self.modes.push(modes);
        suits
    }

    fn new_line(&mut self, is_indented: bool) {
        self.bytes.push(b'\n');
        let width = 4 * self.pen.indent.clamp(0, MAX_INDENT) as usize * usize::from(is_indented);
        self.bytes.resize(self.bytes.len() + width, b' ');
    }

    #[inline(never)]
    fn separate(&mut self, before: &Lexer, after: &Lexer, text: &[u8]) {
        let Pen { state, gap, .. } = self.pen;
        let parts = |separator: &[u8]| {
            before.ends_before(state, separator.iter().chain(text))
                && !after.runs_on(separator, text[0])
        };
        if gap == Some(Layout::Line) && after.skips_newline && parts(b"\n") {
            self.new_line(after.separators[0] == b" " && !after.runs_on(b" ", text[0]));
        } else if let Some(separator) = after.separators.iter().find(|known| parts(known)) {
            separator.iter().for_each(|&byte| self.bytes.push(byte));
        } else {
            self.needs_lexing = true;
            self.bytes.extend(after.separators.first().into_iter().flatten());
        }
    }

    /// Ends the last line, and says whether the bytes split into the tokens that were meant.
    pub fn finish(&mut self, lexer: &Lexer) -> bool {
        if self.pen.gap == Some(Layout::Line) && (lexer.skips_newline || lexer.lines.is_some()) {
            self.needs_lexing |= lexer.dfa.step(self.pen.state, b'\n') != Dfa::DEAD;
            self.bytes.push(b'\n');
        }
        if !self.needs_lexing && !lexer.has_state() {
            return true;
        }
        let mut found = Vec::with_capacity(self.tokens.len());
        lexer.split(&self.bytes, 0, &mut found);
        found == self.tokens
    }
}
