//! Takes a valid input out of the grammar by one change.

use std::ops::Range;

use crate::generate::goals::{Mutation, strays};
use crate::ir::{ElemId, Program};
use crate::random::Random;
use crate::spec::Spec;

/// The most bytes of a terminal that is put in, where it can be so short.
const SHORT: u64 = 8;

fn gap(program: &Program) -> &[u8] {
    program.lexer.as_ref().and_then(|lexer| lexer.separators.first()).map_or(&[], Vec::as_slice)
}

/// Applies a mutation to the element at `span`. One of a count is made with its repetition.
pub fn defaced(
    spec: &Spec,
    mut bytes: Vec<u8>,
    mut span: Range<usize>,
    mutation: Mutation,
    random: &mut Random,
) -> Option<Vec<u8>> {
    let (program, mut text) = (&*spec.program, bytes.get(span.clone())?.to_vec());
    match mutation {
        Mutation::TooFew | Mutation::TooMany => {}
        Mutation::Drop => text.clear(),
        Mutation::Repeat => text = [&text[..], gap(program), &text].concat(),
        Mutation::Truncate => _ = text.pop(),
        Mutation::Swap => {
            let mut tokens = Vec::new();
            program.lexer.iter().for_each(|lexer| lexer.split(&bytes, 0, &mut tokens));
            let mut later = tokens.iter().map(|own| own.start as usize..own.end as usize);
            let next = later.find(|own| own.start >= span.end).unwrap_or(span.end..span.end + 1);
            span.end = next.end;
            text = [bytes.get(next)?, gap(program), &text, gap(program)].concat();
        }
        Mutation::Substitute => {
            let is_terminal = |&id: &ElemId| Mutation::InsertStray.suits(program, id);
            let terminals =
                Vec::from_iter(ElemId::below(program.elements.len()).filter(is_terminal));
            let (dfa, lengths) = spec.plan.drawn(*random.pick(&terminals)?)?;
            let length = lengths.set.preferring_up_to(SHORT).sample(random)?;
            text.clear();
            lengths.write(dfa, dfa.start, length.try_into().ok()?, random, &mut text);
        }
        Mutation::InsertStray | Mutation::SubstituteStray => {
            let mut strays = strays(program, spec.lookahead());
            program.alphabet.iter().for_each(|alphabet| alphabet.narrow_bytes(&mut strays));
            let visible = Vec::from_iter(strays.iter().copied().filter(u8::is_ascii_graphic));
            let from = if visible.is_empty() || random.percent(25) { &strays } else { &visible };
            let (stray, at) = (*random.pick(from)?, random.index(text.len()));
            let end = text.len().min(at + usize::from(mutation == Mutation::SubstituteStray));
            text.splice(at..end, [stray]);
        }
    }
    bytes.splice(span, text);
    Some(bytes)
}
