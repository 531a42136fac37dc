//! Writes terminals, with separators and layout between tokens, and whole subtrees that nothing inspects.

use super::budget::Task;
use super::context::{Context, Pen};
use super::draw::sample;
use crate::ir::{Dfa, ElemId, Layout, Lexer, TermId, Token, deeper};
use crate::plan::Sketch;

/// Deeper blocks are not indented further, or output would grow with the square of their depth.
const MAX_INDENT: u16 = 16;

impl Context<'_> {
    /// Writes an element that needs no nodes. Gives the count, if it is a repetition.
    #[inline(always)]
    pub fn plain(&mut self, id: ElemId, task: Task) -> u32 {
        match self.plan.sketch(id) {
            Sketch::Nothing => {}
            Sketch::Byte(byte) => self.machine.tree.bytes.push(*byte),
            Sketch::Text(text) => self.machine.tree.bytes.extend_from_slice(text),
            Sketch::Regex(pattern, least) => sample(
                pattern,
                &mut self.random,
                &mut self.machine.tree.bytes,
                &mut if task.fill { task.bytes.saturating_sub(*least) } else { 0 },
            ),
            sketch => {
                self.output.depth += 1;
                // Looking at the stack costs more than a small rule does.
                let count = match self.output.depth.is_multiple_of(16) {
                    true => deeper(|| self.compound(sketch, task)),
                    false => self.compound(sketch, task),
                };
                self.output.depth -= 1;
                return count;
            }
        }
        0
    }

    fn compound(&mut self, sketch: &Sketch, mut task: Task) -> u32 {
        match sketch {
            Sketch::Rule(rule) => {
                let (menu, mut task) = (&self.plan.choices(*rule).menu, self.sized(*rule, task));
                let index =
                    if menu.options.len() == 1 { 0 } else { self.choose_from(menu, &mut task) };
                let (body, before) = (menu.options[index].1, self.machine.tree.bytes.len());
                self.record.choose(body.id);
                self.plain(body.id, task);
                self.output.idle += usize::from(
                    self.machine.tree.bytes.len() == before && self.program.rule(*rule).recursive,
                );
            }
            Sketch::Seq(_) if self.machine.limit.is_some() => {}
            Sketch::Seq(sequence) => {
                let (mut shares, start) =
                    (self.shares(sequence, task), self.machine.tree.bytes.len());
                for (index, part) in sequence.parts.iter().enumerate() {
                    if part.literal {
                        shares.skip(part);
                        self.plain(part.id, Task::SMALLEST);
                    } else {
                        let task = self.share(&mut shares, index, part, task);
                        self.plain(part.id, task);
                    }
                }
                self.end_part(start);
            }
            Sketch::Choice(menu) => {
                let index = self.choose_from(menu, &mut task);
                self.record.choose(menu.options[index].1.id);
                self.plain(menu.options[index].1.id, task);
            }
            Sketch::Repeat { item, min, .. }
                if item.size.max == 0 && self.program.lexer.is_none() =>
            {
                return *min as u32;
            }
            Sketch::Repeat { item, min, max }
                if min == max
                    && let Sketch::Byte(byte) = self.plan.sketch(item.id)
                    && self.has_room(*min) =>
            {
                let bytes = &mut self.machine.tree.bytes;
                bytes.resize(bytes.len() + *min as usize, *byte);
                return *min as u32;
            }
            Sketch::Repeat { item, min, max } => {
                let mut items = self.items(*item, *min, *max, task, false);
                while let Some(task) = self.next_item(&mut items) {
                    self.plain(item.id, task);
                    items.count += 1;
                }
                return items.count as u32;
            }
            Sketch::Token(terminal) => self.terminal(*terminal, task),
            Sketch::Layout(hint) => self.layout(*hint),
            Sketch::Nothing | Sketch::Byte(_) | Sketch::Text(_) | Sketch::Regex(..) => {
                unreachable!("`plain` writes these")
            }
        }
        0
    }

    pub fn layout(&mut self, hint: Layout) {
        match hint {
            Layout::Indent => self.output.pen.indent = self.output.pen.indent.wrapping_add(1),
            Layout::Dedent => self.output.pen.indent = self.output.pen.indent.wrapping_sub(1),
            _ if self.output.pen.gap == Some(Layout::Line) => {}
            _ => self.output.pen.gap = Some(hint),
        }
    }

    /// Sets the indentation to that of the line which holds `position`.
    pub fn indent_as_at(&mut self, position: u32) {
        let before = &self.machine.tree.bytes[..position as usize];
        let line = &before[memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..];
        self.output.pen = Pen {
            indent: (line
                .iter()
                .take(4 * MAX_INDENT as usize)
                .take_while(|&&byte| byte == b' ')
                .count()
                / 4) as u16,
            gap: None,
        };
    }

    pub fn end_output(&mut self) {
        if let Some(lexer) = self.program.lexer.as_ref().filter(|lexer| {
            self.output.pen.gap == Some(Layout::Line)
                && (lexer.skips_newline || lexer.lines.is_some())
        }) {
            self.output.needs_parsing |= self.machine.tree.tokens.last().is_some_and(|last| {
                lexer.runs_on(self.machine.tree.slice(last.start, last.end), b'\n')
            });
            self.machine.tree.bytes.push(b'\n');
        }
    }

    fn terminal(&mut self, id: TermId, task: Task) {
        let terminal = self.program.terminal(id);
        let (Some(lexer), Some(kind)) = (&self.program.lexer, terminal.token) else { return };
        if let Some(literal) = terminal.pattern.literal() {
            return self.token(lexer, kind, literal);
        }
        let spare =
            if task.fill { task.bytes.saturating_sub(terminal.pattern.lengths().0) } else { 0 };
        // A keyword, say, is no identifier.
        let mut text = std::mem::take(&mut self.output.scratch);
        let own_kind = (0..50).any(|round| {
            text.clear();
            sample(
                &terminal.pattern,
                &mut self.random,
                &mut text,
                &mut if task.fill { spare } else { round / 8 },
            );
            let dfa = &lexer.of(kind).dfa;
            !text.is_empty() && dfa.pattern(dfa.run(dfa.start, &text)) == kind
        });
        self.output.needs_parsing |= !own_kind;
        self.token(lexer, kind, &text);
        self.output.scratch = text;
    }

    /// Draws any text of an element, constraints aside. False unless the element is regular.
    pub fn natural(&mut self, id: ElemId, text: &mut Vec<u8>) -> bool {
        text.clear();
        self.plan
            .pattern(id)
            .map(|pattern| sample(pattern, &mut self.random, text, &mut 0))
            .is_some()
    }

    /// Writes a text that is known to stand for `id`, an element that is at most one token.
    pub fn write(&mut self, id: ElemId, text: &[u8]) {
        match (
            &self.program.lexer,
            self.program
                .sole_terminal(id)
                .and_then(|terminal| self.program.terminal(terminal).token),
        ) {
            (Some(lexer), Some(kind)) => self.token(lexer, kind, text),
            _ => self.machine.tree.bytes.extend_from_slice(text),
        }
    }

    pub fn token(&mut self, lexer: &Lexer, kind: u32, text: &[u8]) {
        let (tree, settings, gap) =
            (&mut self.machine.tree, &self.program.settings, self.output.pen.gap.take());
        if let (Some(last), Some(&first)) = (tree.tokens.last(), text.first()) {
            let previous = tree.slice(last.start, last.end);
            let tight = |list: &[Vec<u8>], text: &[u8]| {
                text.len() < 4
                    && list.iter().any(|token| token.len() == text.len() && token.iter().eq(text))
            };
            let spaced = gap.map_or(
                settings.spaced
                    && !tight(&settings.no_space_before, text)
                    && !tight(&settings.no_space_after, previous),
                |gap| gap != Layout::Glue,
            );
            // Skipped text changes no mode, so it is of the mode of the token after it.
            let (before, lexer) = (lexer.of(last.kind), lexer.of(kind));
            let state = before.dfa.run(before.dfa.start, previous);
            let parts = |separator: &[u8]| {
                before.ends_before(state, separator.iter().chain(text))
                    && !lexer.runs_on(separator, first)
            };
            if gap == Some(Layout::Line) && lexer.skips_newline && parts(b"\n") {
                let indents = lexer.separators[0] == b" "
                    && !lexer.runs_on(b" ", first)
                    && self.output.pen.indent < u16::MAX / 2;
                tree.bytes.push(b'\n');
                tree.bytes.resize(
                    tree.bytes.len()
                        + if indents {
                            4 * usize::from(self.output.pen.indent.min(MAX_INDENT))
                        } else {
                            0
                        },
                    b' ',
                );
            } else if spaced || before.dfa.step(state, first) != Dfa::DEAD {
                let separator = lexer.separators.iter().find(|separator| parts(separator));
                self.output.needs_parsing |= separator.is_none();
                tree.bytes.extend(separator.or(lexer.separators.first()).into_iter().flatten());
            }
        }
        let start = tree.bytes.len() as u32;
        self.output.needs_parsing |= lexer.has_state();
        self.output.modes.truncate(tree.tokens.len());
        tree.bytes.extend_from_slice(text);
        tree.tokens.push(Token { kind, start, end: tree.bytes.len() as u32 });
    }

    /// Whether an element can have a token of the mode that the lexer is in by now.
    pub fn can_begin(&mut self, id: ElemId) -> bool {
        let (Some(first), Some(lexer)) = (&self.plan.first_modes, &self.program.lexer) else {
            return true;
        };
        let (tokens, known) = (&self.machine.tree.tokens, &mut self.output.modes);
        known.truncate(tokens.len());
        for token in &tokens[known.len()..] {
            let mut modes = known.last().cloned().unwrap_or_default();
            lexer.pass(token.kind, &mut modes);
            known.push(modes);
        }
        first.has(id, known.last().map_or(0, |modes| modes.current))
    }
}
