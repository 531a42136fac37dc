//! Makes a node from a text that is chosen first: a number, a pick, or a string of a given length.

use dashu_int::IBig;

use super::build::{Builder, Stuck, Task};
use super::draw::sample;
use super::wants::{Allowed, Want};
use crate::eval::Findings;
use crate::ir::{Dfa, ElemId, EnvEntry, Kind, Op, Value};
use crate::parse::{Fragment, parse};
use crate::plan::{Lengths, Measure, recase};
use crate::smt::IntSet;
use crate::tree::{Edge, NodeId, NodeKind};

impl<'p> Builder<'p> {
    /// Whether the wants of an element are met by choosing its text, and not its structure.
    pub fn is_spelled(&self, id: ElemId, wants: &[Want]) -> bool {
        let element = self.program.element(id);
        let delegates = || {
            element.kind.rule().is_some_and(|rule| {
                !element.inert
                    && self.program.rule(rule).alts.iter().all(|&alt| {
                        self.program.body(alt).len() == 1
                            && self.program.is_single(self.program.body(alt)[0])
                    })
            })
        };
        let own = || wants.iter().filter(|want| want.path.is_empty());
        // Where items differ in width, a text neither follows from a count nor tells the nodes inside it.
        let is_uneven = element.kind.rule().is_none() && self.plan.item_width(id).is_none();
        if is_uneven
            && (!element.inert && element.kind.item().is_some()
                || own().any(|want| want.measure == Measure::Count))
        {
            return false;
        }
        own().any(|want| match (want.measure, &want.allowed) {
            (Measure::Count | Measure::Value, _) => false,
            (_, Allowed::Matches(_, false)) if self.program.language(id).is_none() => false,
            _ if matches!(element.kind, Kind::Counted { .. })
                && self.plan.item_width(id).is_none() =>
            {
                false
            }
            (Measure::Len, _) => {
                self.plan.item_width(id).is_none()
                    && element.inert
                    && self.is_one_piece(id)
                    && self.plan.lengths(id).is_some()
            }
            _ => {
                !delegates()
                    && (element.kind.rule().is_some() || self.program.language(id).is_some())
            }
        })
    }

    fn is_one_piece(&self, id: ElemId) -> bool {
        self.program.lexer.is_none() || self.program.sole_terminal(id).is_some()
    }

    /// One try. `Ok(None)` means that another try may do better.
    pub fn spell(
        &mut self,
        id: ElemId,
        task: Task,
        wants: &[Want],
        offset: u32,
        attempt: u32,
    ) -> Result<Option<NodeId>, Stuck> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        let found = self.choose_text(id, task, wants, (offset, attempt), &mut text);
        let mut on_text = wants
            .iter()
            .filter(|want| want.path.is_empty() && want.measure.is_content())
            .peekable();
        if on_text.peek().is_some() && on_text.all(|want| want.any_case) {
            self.choose_case(id, &mut text);
        }
        let node = found.map(|found| found.then(|| self.node_of(id, &text)).flatten());
        self.work += text.len() as u64 / 64;
        self.scratch = text;
        node
    }

    fn choose_text(
        &mut self,
        id: ElemId,
        task: Task,
        wants: &[Want],
        turn: (u32, u32),
        text: &mut Vec<u8>,
    ) -> Result<bool, Stuck> {
        let own = || wants.iter().filter(|want| want.path.is_empty());
        let set_of = |measure: Measure| {
            own()
                .filter(|want| want.measure == measure)
                .filter_map(|want| {
                    if let Allowed::Ints(set) = &want.allowed { Some(set.clone()) } else { None }
                })
                .reduce(|a, b| a.intersect(&b))
        };
        if let Some(want) = own()
            .filter(|want| matches!(want.allowed, Allowed::Texts(_) | Allowed::Noted(_)))
            .min_by_key(|want| want.any_case)
        {
            match self.candidate(&want.allowed, turn)? {
                Value::Text(found) => text.extend_from_slice(self.machine.heap.bytes(found)),
                number => {
                    return Ok(self
                        .machine
                        .heap
                        .big(number)
                        .is_some_and(|n| self.spell_number(id, want.measure, &n, None, text)));
                }
            }
            return Ok(true);
        }
        let lengths = set_of(Measure::Len).into_iter().chain(
            set_of(Measure::Count).zip(self.plan.item_width(id)).and_then(|(counts, width)| {
                Some(IntSet::one(counts.sample(&mut self.random)? * width))
            }),
        );
        let lengths = lengths.reduce(|a, b| a.intersect(&b));
        if lengths
            .as_ref()
            .and_then(IntSet::min)
            .is_some_and(|least| *least > self.program.limits.size().into())
        {
            return Err(Stuck);
        }
        if let Some(measure) = own()
            .map(|want| want.measure)
            .find(|&measure| measure.is_content() && measure != Measure::Text)
        {
            let (mut range, numbers) =
                (set_of(measure).ok_or(Stuck)?, self.plan.numbers(id, measure));
            // The element's own weights come first, where they stand a chance.
            let narrow =
                range.min().zip(range.max()).is_some_and(|(min, max)| max - min < IBig::from(64));
            if !narrow
                && lengths.is_none()
                && (0..2).any(|_| {
                    self.natural(id, text) && measure.read(text).is_some_and(|n| range.contains(&n))
                })
            {
                return Ok(true);
            }
            text.clear();
            if let Some(numbers) = numbers {
                let fitting = lengths.as_ref().filter(|lengths| {
                    lengths.max().is_some_and(|max| *max < numbers.by_length.len().into())
                });
                let of_lengths = fitting.map(|lengths| {
                    IntSet::union(
                        (0usize..)
                            .zip(&numbers.by_length)
                            .filter(|pair| lengths.contains(&pair.0.into()))
                            .map(|pair| pair.1.clone()),
                    )
                });
                range = range.intersect(of_lengths.as_ref().unwrap_or(&numbers.set));
            }
            let n = range.sample(&mut self.random).ok_or(Stuck)?;
            if self.spell_number(id, measure, &n, lengths.as_ref(), text) {
                return Ok(true);
            }
            // The grammar leaves gaps that the set does not show, so its own strings are tried.
            return Ok((0..8).any(|_| {
                self.natural(id, text) && measure.read(text).is_some_and(|n| range.contains(&n))
            }));
        }
        match own()
            .find(|want| matches!(want.allowed, Allowed::Matches(..) | Allowed::Affix(..)))
            .map(|want| &want.allowed)
        {
            Some(&Allowed::Affix(op, part)) => {
                let found = match (&lengths, self.plan.drawn(id)) {
                    (Some(lengths), Some((dfa, table))) => {
                        self.of_length(dfa, table, lengths, task, text)?
                    }
                    _ => self.natural(id, text),
                };
                let part = self.machine.bytes_of(part).ok_or(Stuck)?;
                let at = if op == Op::StartsWith {
                    0
                } else if op == Op::EndsWith {
                    text.len()
                } else {
                    self.random.index(text.len() + 1)
                };
                // Writing over some of the text keeps a fixed length.
                let replaced = if turn.1 % 2 == 1 || lengths.is_some() {
                    at.min(text.len().saturating_sub(part.len()))..(at + part.len()).min(text.len())
                } else {
                    at..at
                };
                text.splice(replaced, part.iter().copied());
                Ok(found)
            }
            Some(&Allowed::Matches(regex, wanted)) => {
                if lengths.is_none()
                    && (0..3).any(|_| {
                        self.natural(id, text) && self.program.dfa(regex).accepts(text) == wanted
                    })
                {
                    return Ok(true);
                }
                let Some(matching) = self
                    .plan
                    .matching(id, regex, wanted)
                    .filter(|matching| !matching.1.set.is_empty())
                else {
                    text.clear();
                    sample(&self.program.terminal(regex).pattern, &mut self.random, text, &mut 0);
                    return Ok(wanted);
                };
                self.of_length(
                    &matching.0,
                    &matching.1,
                    &lengths.unwrap_or_else(IntSet::all),
                    task,
                    text,
                )
            }
            _ => {
                let lengths = lengths.ok_or(Stuck)?;
                if !task.firm && self.natural(id, text) && lengths.contains(&text.len().into()) {
                    return Ok(true);
                }
                let (dfa, table) = self.plan.drawn(id).ok_or(Stuck)?;
                self.of_length(dfa, table, &lengths, task, text)
            }
        }
    }

    /// Varies the case of a text within what the element generates or, failing that, fits it to what it accepts.
    fn choose_case(&mut self, id: ElemId, text: &mut [u8]) {
        let percent = [0, 0, 50, 100][self.random.index(4)];
        if !self
            .plan
            .drawn(id)
            .is_some_and(|drawn| recase(drawn.0, text, || self.random.percent(percent)))
            && let Some(language) = self.program.language(id)
        {
            recase(language, text, || false);
        }
    }

    fn of_length(
        &mut self,
        dfa: &Dfa,
        table: &Lengths,
        wanted: &IntSet,
        task: Task,
        text: &mut Vec<u8>,
    ) -> Result<bool, Stuck> {
        let possible = wanted.intersect(&table.set);
        let length = if task.firm {
            possible.nearest(&task.bytes.into())
        } else {
            possible.preferring_up_to(task.bytes.clamp(16, 48)).sample(&mut self.random)
        };
        let length = length.and_then(|length| u64::try_from(length).ok()).ok_or(Stuck)?;
        text.clear();
        if self.has_room(length) {
            Ok(table.write(dfa, dfa.start, length, &mut self.random, text))
        } else {
            Err(Stuck)
        }
    }

    /// Any text of the element, constraints aside.
    pub fn natural(&mut self, id: ElemId, text: &mut Vec<u8>) -> bool {
        text.clear();
        self.plan
            .pattern(id)
            .map(|pattern| sample(pattern, &mut self.random, text, &mut 0))
            .is_some()
    }

    pub fn spell_number(
        &self,
        id: ElemId,
        measure: Measure,
        n: &IBig,
        lengths: Option<&IntSet>,
        text: &mut Vec<u8>,
    ) -> bool {
        let Some(dfa) = self.program.language(id) else {
            text.extend(n.to_string().bytes());
            return measure == Measure::Int(10);
        };
        let size = self.program.element(id).size;
        measure.spell(
            n,
            dfa,
            &lengths.cloned().unwrap_or_else(|| IntSet::counts(size.min, size.max)),
            text,
        )
    }

    /// The candidate for this turn: each in turn where they are few, and otherwise mostly recent ones.
    pub fn candidate(
        &mut self,
        allowed: &Allowed,
        (offset, attempt): (u32, u32),
    ) -> Result<Value, Stuck> {
        const FEW: usize = 24;
        let random = &mut self.random;
        let mut index = |count: usize| match count {
            ..=FEW if attempt as usize >= count => Err(Stuck),
            ..=FEW => Ok((offset as usize + attempt as usize) % count),
            _ if random.percent(60) => Ok((random.geometric(10) as usize).min(count - 1)),
            _ => Ok(random.index(count)),
        };
        let heap = &self.machine.heap;
        Ok(match *allowed {
            Allowed::Texts(Value::List(list)) => heap.items(list)[index(heap.items(list).len())?],
            Allowed::Texts(Value::Names(state, local)) => {
                let keys = || heap.bindings.declared(state, local);
                let few = if local || heap.bindings.history(state) < 40 {
                    keys().take(FEW + 1).count()
                } else {
                    FEW + 1
                };
                if local || few <= FEW {
                    return keys().nth(index(few)?).ok_or(Stuck);
                }
                let mut key = || {
                    heap.bindings.key_before(
                        state,
                        index(heap.bindings.history(state) as usize).ok()? as u32,
                    )
                };
                (0..4).find_map(|_| key()).unwrap_or(Value::Unknown)
            }
            Allowed::Texts(text) => index(1).map(|_| text)?,
            Allowed::Noted(watch) => {
                let noted = self.watching.noted(watch);
                noted[noted.len().saturating_sub(1) - index(noted.len())?].1
            }
            _ => return Err(Stuck),
        })
    }

    /// A leaf with the text of a name that is already declared: some conditions want one.
    pub fn recycle(&mut self, id: ElemId) -> Option<NodeId> {
        let env = self.top().open.env;
        let namespaces: Vec<usize> = (0..self.program.env.len())
            .filter(|&entry| matches!(self.program.env[entry], EnvEntry::Names { .. }))
            .collect();
        let names = self.machine.heap.items(env)[*self.random.pick(&namespaces)?];
        let offset = self.random.next() as u32;
        let Value::Text(text) = self.candidate(&Allowed::Texts(names), (offset, 0)).ok()? else {
            return None;
        };
        let text = self.machine.heap.bytes(text).to_vec();
        self.plan
            .drawn(id)
            .filter(|drawn| drawn.0.accepts(&text))
            .and_then(|_| self.node_of(id, &text))
    }

    /// The node of an element with this text, if the grammar and the constraints inside allow it.
    pub fn node_of(&mut self, id: ElemId, text: &[u8]) -> Option<NodeId> {
        let (element, start) = (self.program.element(id), self.checkpoint());
        let language = self.program.language(id).filter(|_| self.is_one_piece(id));
        if language.is_some_and(|dfa| !dfa.accepts(text)) {
            return None;
        }
        if let (Kind::Counted { item, count }, Some(width)) =
            (&element.kind, self.plan.item_width(id))
        {
            self.computed_count(*item, count)
                .ok()
                .filter(|count| count * width == text.len() as u64)?;
        }
        match (&element.kind, self.plan.item_width(id)) {
            (&(Kind::Repeat { item, .. } | Kind::Counted { item, .. }), Some(width))
                if !element.inert =>
            {
                let plain = self.program.element(item).inert && !element.itemised;
                self.machine.tree.bytes.extend_from_slice(if plain { text } else { &[] });
                for part in text.chunks(width as usize).filter(|_| !plain) {
                    let (element, node) = self
                        .program
                        .makers(item)
                        .into_iter()
                        .find_map(|maker| Some((maker, self.node_of(maker, part)?)))?;
                    self.edges.push(Edge { element, node });
                    let frame = self.top().open.frame;
                    self.machine.bind(frame, Edge { element, node });
                }
                return Some(self.node_since(
                    start,
                    NodeKind::Repeat { count: (text.len() as u64 / width) as u32 },
                ));
            }
            (kind, width) if element.inert && language.is_some() => {
                let made = match (kind.item(), width) {
                    (None, _) => NodeKind::Leaf,
                    (Some(_), Some(width)) => {
                        NodeKind::Repeat { count: (text.len() as u64 / width) as u32 }
                    }
                    (Some(item), None) => {
                        NodeKind::Repeat { count: self.items_in(kind, item, text)? }
                    }
                };
                self.write(id, text);
                return Some(self.node_since(start, made));
            }
            _ => {}
        }
        let node = self.graft(id, text);
        if node.is_none() {
            self.rewind(start);
        }
        node
    }

    /// A number of items of several widths that a repetition can split `text` into: the longest ones, or else the shortest.
    fn items_in(&mut self, repetition: &Kind, item: ElemId, text: &[u8]) -> Option<u32> {
        let (&Kind::Repeat { min, max, .. }, Some(dfa)) = (repetition, self.program.language(item))
        else {
            return None;
        };
        let padding = if dfa.is_final(dfa.start) { min } else { 0 };
        [true, false].into_iter().find_map(|longest| {
            let (mut stack, mut seen) = (vec![(0, 0)], vec![false; text.len() + 1]);
            while let Some((at, count)) = stack.pop() {
                if at == text.len() {
                    return Some(padding.max(count))
                        .filter(|count| (min..=max).contains(count))
                        .map(|count| count as u32);
                } else if std::mem::replace(&mut seen[at], true) {
                    continue;
                }
                let (first, mut state) = (stack.len(), dfa.start);
                let states = text[at..].iter().map(|&byte| {
                    state = dfa.step(state, byte);
                    state
                });
                let ends = (at + 1..)
                    .zip(states.take_while(|&state| state != Dfa::DEAD))
                    .filter(|end| dfa.is_final(end.1));
                stack.extend(
                    ends.take(if longest { usize::MAX } else { 16 }).map(|end| (end.0, count + 1)),
                );
                self.work += (stack.len() - first) as u64 / 64;
                if !longest {
                    stack[first..].reverse();
                }
            }
            None
        })
    }

    /// Writes `text`, and parses it as the element's rule.
    fn graft(&mut self, id: ElemId, text: &[u8]) -> Option<NodeId> {
        let Kind::Call(rule, args) = &self.program.element(id).kind else { return None };
        let (start, mut open) = (self.machine.tree.mark(), self.top().open);
        let (from, to) = if let Some(lexer) = &self.program.lexer {
            let mut tokens = Vec::new();
            lexer.split(text, 0, &mut tokens);
            tokens.iter().for_each(|token| {
                self.token(lexer, token.kind, &text[token.start as usize..token.end as usize])
            });
            (start.tokens, self.machine.tree.tokens.len() as u32)
        } else {
            self.machine.tree.bytes.extend_from_slice(text);
            (start.bytes, self.machine.tree.bytes.len() as u32)
        };
        let args: Vec<Value> = args.iter().map(|arg| self.machine.compute(&open, arg)).collect();
        let fragment = Fragment {
            rule: *rule,
            args: &args,
            env: open.env,
            from,
            to,
            detailed: false,
            valid_only: true,
            guessed_in: None,
        };
        self.work += 1 + text.len() as u64 / 8;
        self.provisional |= self.program.has_hoisted_names();
        let node = parse(
            &mut self.machine,
            self.lookahead.get_or_init(|| crate::parse::Lookahead::new(self.program)),
            &mut self.chart,
            fragment,
        )
        .ok()?
        .root?;
        let (mut findings, pending) = (Findings::default(), self.machine.pending_items());
        self.machine.walk_child(&mut open, Edge { element: id, node }, &mut findings);
        self.machine.drop_pending(pending);
        self.top().open.env = open.env;
        (findings.violations.is_empty() && findings.disliked.is_empty()).then_some(node)
    }
}
