//! Writes terminals, with separators and layout between tokens, and whole subtrees that nothing inspects.

use super::build::{Builder, Checkpoint, Task};
use super::draw::sample;
use crate::ir::{Dfa, ElemId, Layout, Lexer, Limit, TermId, Token, deeper};
use crate::plan::{Menu, Sketch};

/// The layout that is due before the next token.
#[derive(Debug, Default, Clone, Copy)]
pub struct Pen {
    indent: u16,
    gap: Option<Layout>,
}

/// Deeper blocks are not indented further, or output would grow with the square of their depth.
const MAX_INDENT: u16 = 16;

impl Builder<'_> {
    /// The bytes written since `start`, without the separator before them.
    #[inline]
    pub fn span_since(&self, start: Checkpoint) -> (u32, u32) {
        let tree = &self.machine.tree;
        match self.program.lexer {
            Some(_) => tree.span_of_tokens(start.tree.tokens, tree.tokens.len() as u32),
            None => (start.tree.bytes, tree.bytes.len() as u32),
        }
    }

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
                &mut if task.firm { task.bytes.saturating_sub(*least) } else { 0 },
            ),
            sketch => {
                self.depth += 1;
                // Looking at the stack costs more than a small rule does.
                let count = match self.depth.is_multiple_of(16) {
                    true => deeper(|| self.compound(sketch, task)),
                    false => self.compound(sketch, task),
                };
                self.depth -= 1;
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
                self.plain(body.id, task);
                self.idle += usize::from(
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
                let mut run = self.run_of(*item, *min, *max, task, None);
                while let Some(task) = self.next_item(&mut run) {
                    self.plain(item.id, task);
                    run.count += 1;
                }
                return run.count as u32;
            }
            Sketch::Token(terminal) => self.terminal(*terminal, task),
            Sketch::Layout(hint) => self.layout(*hint),
            Sketch::Nothing | Sketch::Byte(_) | Sketch::Text(_) | Sketch::Regex(..) => {
                unreachable!("`plain` writes these")
            }
        }
        0
    }

    #[inline]
    pub fn choose_branch(
        &mut self,
        menu: &Menu,
        task: &mut Task,
        tried: &[usize],
    ) -> Option<usize> {
        let options = menu.options.iter().enumerate().map(|(index, (weight, part))| {
            (if tried.contains(&index) { 0 } else { *weight }, part)
        });
        if task.carry {
            return self.choose_route(options.map(|(weight, part)| (weight, part.id)).collect());
        } else if tried.is_empty() {
            return Some(self.choose_from(menu, task));
        }
        let options = options.map(|(weight, part)| (weight, part.size));
        let smallest = options
            .clone()
            .enumerate()
            .min_by_key(|(_, option)| (option.0 == 0, option.1.min, option.1.height))?
            .0;
        self.choose_sized(options, task, smallest)
    }

    pub fn layout(&mut self, hint: Layout) {
        match hint {
            Layout::Indent => self.pen.indent = self.pen.indent.wrapping_add(1),
            Layout::Dedent => self.pen.indent = self.pen.indent.wrapping_sub(1),
            _ if self.pen.gap == Some(Layout::Line) => {}
            _ => self.pen.gap = Some(hint),
        }
    }

    /// Sets the indentation to that of the line which holds `position`.
    pub fn indent_as_at(&mut self, position: u32) {
        let before = &self.machine.tree.bytes[..position as usize];
        let line = &before[memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..];
        self.pen = Pen {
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
        if let Some(lexer) = self
            .program
            .lexer
            .as_ref()
            .filter(|lexer| self.pen.gap == Some(Layout::Line) && lexer.skips_newline)
        {
            self.doubtful |= self.machine.tree.tokens.last().is_some_and(|last| {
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
            if task.firm { task.bytes.saturating_sub(terminal.pattern.lengths().0) } else { 0 };
        // A keyword, say, is no identifier.
        let mut text = std::mem::take(&mut self.scratch);
        let own_kind = (0..50).any(|round| {
            text.clear();
            sample(
                &terminal.pattern,
                &mut self.random,
                &mut text,
                &mut if task.firm { spare } else { round / 8 },
            );
            !text.is_empty() && lexer.dfa.pattern(lexer.dfa.run(lexer.dfa.start, &text)) == kind
        });
        self.doubtful |= !own_kind;
        self.token(lexer, kind, &text);
        self.scratch = text;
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
            (&mut self.machine.tree, &self.program.settings, self.pen.gap.take());
        if let (Some(last), Some(&first)) = (tree.tokens.last(), text.first()) {
            let previous = tree.slice(last.start, last.end);
            let tight = |list: &[Vec<u8>], text: &[u8]| {
                text.len() < 4 && list.iter().any(|token| token == text)
            };
            let spaced = gap.map_or(
                settings.spaced
                    && !tight(&settings.no_space_before, text)
                    && !tight(&settings.no_space_after, previous),
                |gap| gap != Layout::Glue,
            );
            let state = lexer.dfa.run(lexer.dfa.start, previous);
            let parts = |separator: &[u8]| {
                lexer.dfa.step(state, separator[0]) == Dfa::DEAD && !lexer.runs_on(separator, first)
            };
            if gap == Some(Layout::Line) && lexer.skips_newline && parts(b"\n") {
                let indents = lexer.separators[0] == b" "
                    && !lexer.runs_on(b" ", first)
                    && self.pen.indent < u16::MAX / 2;
                tree.bytes.push(b'\n');
                tree.bytes.resize(
                    tree.bytes.len()
                        + if indents {
                            4 * usize::from(self.pen.indent.min(MAX_INDENT))
                        } else {
                            0
                        },
                    b' ',
                );
            } else if spaced || lexer.dfa.step(state, first) != Dfa::DEAD {
                let separator = lexer.separators.iter().find(|separator| parts(separator));
                self.doubtful |= separator.is_none();
                tree.bytes.extend(separator.or(lexer.separators.first()).into_iter().flatten());
            }
        }
        let start = tree.bytes.len() as u32;
        tree.bytes.extend_from_slice(text);
        tree.tokens.push(Token { kind, start, end: tree.bytes.len() as u32 });
    }

    /// Notes a limit if the output has grown past it, or would with `more` bytes.
    #[inline]
    pub fn has_room(&mut self, more: u64) -> bool {
        if more.saturating_add(self.machine.tree.bytes.len() as u64) > self.program.limits.size() {
            self.machine.hit(Limit::Size);
        } else if self.machine.tree.footprint() > 2 * crate::eval::MAX_BYTES {
            self.machine.hit(Limit::Memory);
        }
        self.machine.limit.is_none()
    }
}
