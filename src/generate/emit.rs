//! Writes terminals, with separators and layout between tokens, and whole subtrees that nothing inspects.

use super::build::{Builder, Checkpoint, Task};
use crate::ir::{Class, Dfa, ElemId, Layout, Lexer, Limit, Pattern, TermId, Token, deeper};
use crate::plan::{Menu, Sketch};
use crate::random::Random;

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
        (tree.tokens.get(start.tree.tokens as usize).map_or(start.tree.bytes, |token| token.start), tree.bytes.len() as u32)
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
            sketch => return self.compound(sketch, task),
        }
        0
    }

    fn compound(&mut self, sketch: &Sketch, mut task: Task) -> u32 {
        match sketch {
            Sketch::Rule(rule) => {
                let (menu, mut task) = (&self.plan.choices(*rule).menu, self.sized(*rule, task));
                let index = if menu.options.len() == 1 { 0 } else { self.choose_from(menu, &mut task) };
                let (body, before) = (menu.options[index].1, self.machine.tree.bytes.len());
                self.depth += 1;
                // Looking at the stack costs more than a small rule does.
                if self.depth.is_multiple_of(8) {
                    deeper(|| self.plain(body.id, task))
                } else {
                    self.plain(body.id, task)
                };
                self.depth -= 1;
                self.idle += usize::from(self.machine.tree.bytes.len() == before && self.program.rule(*rule).recursive);
            }
            Sketch::Seq(_) if self.machine.limit.is_some() => {}
            Sketch::Seq(sequence) => {
                let (mut shares, start) = (self.shares(sequence, task), self.machine.tree.bytes.len());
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
            Sketch::Repeat { item, min, .. } if item.size.max == 0 && self.program.lexer.is_none() => return *min as u32,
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
            Sketch::Nothing | Sketch::Byte(_) | Sketch::Text(_) | Sketch::Regex(..) => unreachable!("`plain` writes these"),
        }
        0
    }

    #[inline]
    pub fn choose_branch(&mut self, menu: &Menu, task: &mut Task, tried: &[usize]) -> Option<usize> {
        let options =
            menu.options.iter().enumerate().map(|(index, (weight, part))| (if tried.contains(&index) { 0 } else { *weight }, part));
        if task.carry {
            return self.choose_route(options.map(|(weight, part)| (weight, part.id)).collect());
        } else if tried.is_empty() {
            return Some(self.choose_from(menu, task));
        }
        let options = options.map(|(weight, part)| (weight, part.size));
        let smallest = options.clone().enumerate().min_by_key(|(_, option)| (option.0 == 0, option.1.min, option.1.height))?.0;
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
        self.pen =
            Pen { indent: (line.iter().take(4 * MAX_INDENT as usize).take_while(|&&byte| byte == b' ').count() / 4) as u16, gap: None };
    }

    pub fn end_output(&mut self) {
        if let Some(lexer) = self.program.lexer.as_ref().filter(|lexer| self.pen.gap == Some(Layout::Line) && lexer.skips_newline) {
            self.doubtful |=
                self.machine.tree.tokens.last().is_some_and(|last| runs_on(lexer, self.machine.tree.slice(last.start, last.end), b'\n'));
            self.machine.tree.bytes.push(b'\n');
        }
    }

    fn terminal(&mut self, id: TermId, task: Task) {
        let terminal = self.program.terminal(id);
        let (Some(lexer), Some(kind)) = (&self.program.lexer, terminal.token) else { return };
        if let Some(literal) = terminal.pattern.literal() {
            return self.token(lexer, kind, literal);
        }
        let spare = if task.firm { task.bytes.saturating_sub(terminal.pattern.lengths().0) } else { 0 };
        // A keyword, say, is no identifier.
        let mut text = std::mem::take(&mut self.scratch);
        let own_kind = (0..50).any(|round| {
            text.clear();
            sample(&terminal.pattern, &mut self.random, &mut text, &mut if task.firm { spare } else { round / 8 });
            !text.is_empty() && lexer.dfa.pattern(lexer.dfa.run(lexer.dfa.start, &text)) == kind
        });
        self.doubtful |= !own_kind;
        self.token(lexer, kind, &text);
        self.scratch = text;
    }

    /// Writes a text that is known to stand for `id`, an element that is at most one token.
    pub fn write(&mut self, id: ElemId, text: &[u8]) {
        match (&self.program.lexer, self.program.sole_terminal(id).and_then(|terminal| self.program.terminal(terminal).token)) {
            (Some(lexer), Some(kind)) => self.token(lexer, kind, text),
            _ => self.machine.tree.bytes.extend_from_slice(text),
        }
    }

    pub fn token(&mut self, lexer: &Lexer, kind: u32, text: &[u8]) {
        let (tree, settings, gap) = (&mut self.machine.tree, &self.program.settings, self.pen.gap.take());
        if let (Some(last), Some(&first)) = (tree.tokens.last(), text.first()) {
            let previous = tree.slice(last.start, last.end);
            let tight = |list: &[Vec<u8>], text: &[u8]| text.len() < 4 && list.iter().any(|token| token == text);
            let spaced = gap
                .map_or(settings.spaced && !tight(&settings.no_space_before, text) && !tight(&settings.no_space_after, previous), |gap| {
                    gap != Layout::Glue
                });
            let state = lexer.dfa.run(lexer.dfa.start, previous);
            let parts = |separator: &[u8]| lexer.dfa.step(state, separator[0]) == Dfa::DEAD && !runs_on(lexer, separator, first);
            if gap == Some(Layout::Line) && lexer.skips_newline && parts(b"\n") {
                let indents = lexer.separators[0] == b" " && !runs_on(lexer, b" ", first) && self.pen.indent < u16::MAX / 2;
                tree.bytes.push(b'\n');
                tree.bytes.resize(tree.bytes.len() + if indents { 4 * usize::from(self.pen.indent.min(MAX_INDENT)) } else { 0 }, b' ');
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

/// Whether the lexer could take `next` as a part of what starts with `text`.
pub fn runs_on(lexer: &Lexer, text: &[u8], next: u8) -> bool {
    lexer.dfa.step(lexer.dfa.run(lexer.dfa.start, text), next) != Dfa::DEAD
}

/// Appends a string of `pattern`. The first repetition that can takes up the `spare` bytes.
#[inline(always)]
pub fn sample(pattern: &Pattern, random: &mut Random, out: &mut Vec<u8>, spare: &mut u64) {
    match pattern {
        Pattern::Literal(bytes) if bytes.len() == 1 => out.push(bytes[0]),
        _ => sample_compound(pattern, random, out, spare),
    }
}

fn sample_compound(pattern: &Pattern, random: &mut Random, out: &mut Vec<u8>, spare: &mut u64) {
    match pattern {
        Pattern::Literal(bytes) => out.extend_from_slice(bytes),
        Pattern::Class(class) => characters(class, 1, random, out),
        Pattern::Seq(items) => items.iter().for_each(|item| sample(item, random, out, spare)),
        Pattern::Choice(branches) => {
            let stretches = |branch: &&(u32, Pattern)| *spare < 8 || branch.1.lengths().1 >= *spare;
            let index = random.weighted(branches.iter().map(|branch| Some(branch).filter(stretches).map_or(0, |branch| branch.0.into())));
            let index = index
                .or_else(|| random.weighted(branches.iter().map(|branch| branch.0.into())))
                .unwrap_or_else(|| random.index(branches.len()));
            sample(&branches[index].1, random, out, spare);
        }
        Pattern::Repeat { item, min, max } => {
            let extra = match max - min {
                0 => 0,
                room if *spare > 4 && room > 4 => {
                    let width = item.lengths().0.max(1);
                    let extra = room.min(*spare / width);
                    *spare -= extra * width;
                    extra
                }
                narrow @ 1..=16 => random.below(narrow + 1),
                wide if random.below(64) == 0 => random.geometric(24).min(wide),
                wide => random.geometric(if matches!(**item, Pattern::Class(_)) { 5 } else { 3 }).min(wide),
            };
            match &**item {
                Pattern::Class(class) => characters(class, (min + extra) as usize, random, out),
                item => (0..min + extra).for_each(|_| sample(item, random, out, &mut 0)),
            }
        }
    }
}

#[inline]
fn characters(class: &Class, count: usize, random: &mut Random, out: &mut Vec<u8>) {
    let unusual = class.single.len() != class.common.len() || !class.wide.is_empty();
    let mut left = count;
    // One draw gives eight common characters, and says whether one is to be an unusual one.
    while left > 0 {
        let (mut bits, mut now) = (random.next(), left.min(8));
        left -= now;
        if class.common.is_empty() || unusual && bits & 0x7f < now as u64 {
            (0..if class.common.is_empty() { now } else { 1 }).for_each(|_| unusual_character(class, random, out));
            now = if class.common.is_empty() { 0 } else { now - 1 };
        }
        if now > 0 {
            // Writing all eight and taking some back is quicker than a loop whose length is random.
            out.extend_from_slice(&std::array::from_fn::<u8, 8, _>(|_| {
                let product = u128::from(bits) * class.common.len() as u128;
                bits = product as u64;
                class.common[(product >> 64) as usize]
            }));
            out.truncate(out.len() - (8 - now));
        }
    }
}

#[cold]
fn unusual_character(class: &Class, random: &mut Random, out: &mut Vec<u8>) {
    match random.pick(&class.wide).filter(|_| class.single.is_empty() || random.percent(70)) {
        Some(&(low, high)) => {
            // Every length of encoding turns up, and so do the ends of the range.
            let most = (high as u32 - low as u32).min([0x7f, 0x77f, 0xff7f, 0x10_ffff][random.index(4)]);
            let c = if random.percent(4) { Some(high) } else { char::from_u32(low as u32 + random.below(u64::from(most) + 1) as u32) };
            out.extend_from_slice(c.unwrap_or(low).encode_utf8(&mut [0; 4]).as_bytes());
        }
        None => out.extend(random.pick(&class.single)),
    }
}
