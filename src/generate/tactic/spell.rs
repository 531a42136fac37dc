//! Makes the node of an element from a text that has been chosen for it.

use dashu_int::IBig;

use crate::eval::Findings;
use crate::generate::context::Context;
use crate::generate::run::Run;
use crate::ir::{Dfa, ElemId, Kind, Measure, Value};
use crate::parse::{Chart, Fragment, Lookahead, parse};
use crate::plan::Spelling;
use crate::smt::IntSet;
use crate::tree::{Edge, NodeId, NodeKind};

/// Whether the text of an element is written as it is, with no separators inside.
pub fn is_one_piece(cx: &Context<'_>, id: ElemId) -> bool {
    cx.program.lexer.is_none() || cx.program.sole_terminal(id).is_some()
}

/// Makes `text` a spelling of a text or a number that the element has, and says whether there is one.
pub fn spell_value(
    cx: &Context<'_>,
    id: ElemId,
    measure: Measure,
    value: Value,
    text: &mut Vec<u8>,
) -> bool {
    text.clear();
    match (cx.machine.bytes_of(value), cx.machine.heap.big(value)) {
        (Some(bytes), _) => {
            text.extend_from_slice(bytes);
            cx.program.language(id).is_some_and(|dfa| dfa.accepts(text))
        }
        (_, n) => n.is_some_and(|n| spell_number(cx, id, measure, &n, None, text)),
    }
}

/// Appends a spelling that the element generates or, failing that, one that it accepts.
pub fn spell_number(
    cx: &Context<'_>,
    id: ElemId,
    measure: Measure,
    n: &IBig,
    lengths: Option<&IntSet>,
    text: &mut Vec<u8>,
) -> bool {
    let (Some(dfa), element) = (cx.program.language(id), cx.program.element(id)) else {
        text.extend(n.to_string().bytes());
        return measure == Measure::Int(10);
    };
    let any = IntSet::counts(element.size.min, element.size.max);
    let drawn = (element.size != element.drawn || element.kind.rule().is_some())
        .then(|| cx.plan.drawn(id))
        .flatten();
    drawn
        .map(|drawn| drawn.0)
        .into_iter()
        .chain([dfa])
        .any(|dfa| measure.spell(n, dfa, lengths.unwrap_or(&any), text))
}

/// The node of an element with this text, if the grammar and the constraints inside allow it.
pub fn node_of(
    run: &mut Run<'_, '_>,
    chart: &mut Chart,
    id: ElemId,
    text: &[u8],
) -> Option<NodeId> {
    let (program, start) = (run.cx.program, run.cx.checkpoint());
    let (element, width) = (program.element(id), run.cx.plan.item_width(id));
    if !element.inert
        && element.kind.rule().is_some()
        && program.lexer.is_none()
        && run.cx.plan.bare_language(id).is_some_and(|dfa| dfa.accepts(text))
    {
        run.cx.record.tally.spelled[id] = true;
        run.cx.write(id, text);
        return Some(run.cx.node_since(start, NodeKind::Leaf));
    }
    let language = program.language(id).filter(|_| is_one_piece(run.cx, id));
    language.is_none_or(|dfa| dfa.accepts(text)).then_some(())?;
    if let (Kind::Counted { item, count }, Some(width)) = (&element.kind, width) {
        run.computed_count(*item, count).ok().filter(|count| count * width == text.len() as u64)?;
    }
    run.cx.record.tally.spelled[id] = true;
    let kind = match (element.kind.item(), width) {
        (Some(item), Some(width)) if !element.inert => {
            let is_plain = program.element(item).inert && !element.itemised;
            run.cx.machine.tree.bytes.extend_from_slice(if is_plain { text } else { &[] });
            for part in text.chunks(width as usize).filter(|_| !is_plain) {
                let mut makers = program.makers(item).into_iter();
                let edge = makers.find_map(|element| {
                    Some(Edge { element, node: node_of(run, chart, element, part)? })
                })?;
                let frame = run.cx.top().open.frame;
                run.cx.edges.push(edge);
                run.cx.machine.bind(frame, edge);
            }
            return Some(run.cx.node_since(
                start,
                NodeKind::Repeat { count: (text.len() as u64 / width) as u32 },
            ));
        }
        _ if !element.inert || language.is_none() => {
            let node = graft(run.cx, chart, id, text);
            if node.is_none() {
                run.rewind(start);
            }
            return node;
        }
        (None, _) => NodeKind::Leaf,
        (Some(_), Some(width)) => NodeKind::Repeat { count: (text.len() as u64 / width) as u32 },
        (Some(item), None) => {
            NodeKind::Repeat { count: items_in(run.cx, &element.kind, item, text)? }
        }
    };
    run.cx.write(id, text);
    Some(run.cx.node_since(start, kind))
}

/// A number of items of several widths that a repetition can split `text` into: the longest ones, or else the shortest.
fn items_in(cx: &mut Context<'_>, repetition: &Kind, item: ElemId, text: &[u8]) -> Option<u32> {
    let (&Kind::Repeat { min, max, .. }, Some(dfa)) = (repetition, cx.program.language(item))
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
            cx.effort.work += (stack.len() - first) as u64 / 64;
            if !longest {
                stack[first..].reverse();
            }
        }
        None
    })
}

/// Writes `text`, and parses it as the element's rule.
fn graft(cx: &mut Context<'_>, chart: &mut Chart, id: ElemId, text: &[u8]) -> Option<NodeId> {
    let program = cx.program;
    let Kind::Call(rule, args) = &program.element(id).kind else { return None };

    let (start, mut open) = (cx.machine.tree.mark(), cx.top().open);
    let (from, to) = if let Some(lexer) = &program.lexer {
        let mut tokens = Vec::new();
        match program
            .sole_terminal(id)
            .and_then(|id| program.terminal(id).token)
            .filter(|_| lexer.has_state())
        {
            Some(kind) => tokens.push(crate::ir::Token { kind, start: 0, end: text.len() as u32 }),
            None => lexer.split(text, 0, &mut tokens),
        }
        tokens.iter().for_each(|token| {
            cx.token(lexer, token.kind, &text[token.start as usize..token.end as usize])
        });
        (start.tokens, cx.machine.tree.tokens.len() as u32)
    } else {
        cx.machine.tree.bytes.extend_from_slice(text);
        (start.bytes, cx.machine.tree.bytes.len() as u32)
    };
    let args: Vec<Value> = args.iter().map(|arg| cx.machine.compute(&open, arg)).collect();
    let fragment = Fragment {
        rule: *rule,
        args: &args,
        env: open.env,
        from,
        to,
        detailed: false,
        valid_only: true,
        guessed_in: None,
        all_up_to: None,
    };
    cx.effort.work += 1 + text.len() as u64 / 8;
    cx.output.provisional |= program.has_hoisted_names();
    let node = parse(
        &mut cx.machine,
        cx.lookahead.get_or_init(|| Lookahead::new(program)),
        chart,
        fragment,
    )
    .ok()?
    .root?;
    let (mut findings, pending) = (Findings::default(), cx.machine.pending_items());
    cx.machine.walk_child(&mut open, Edge { element: id, node }, &mut findings);
    cx.machine.drop_pending(pending);
    cx.top().open.env = open.env;
    (findings.violations.is_empty() && findings.disliked.is_empty()).then_some(node)
}
