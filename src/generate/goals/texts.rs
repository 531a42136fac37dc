//! The edges of a test of a text: near misses of a pattern, of a set of words, or of a prefix or a suffix.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use specgen_compile::Sampler;

use super::edits::{any, near_misses};
use super::probe::Probe;
use super::{Lister, Outcome, Way};
use crate::generate::options::Side;
use crate::ir::{
    Alphabet, AltId, Dfa, Expr, Op, Pattern, Require, Scoped, Site, TermId, UNBOUNDED, Value,
};
use crate::plan::Lengths;
use crate::random::Random;

/// The tests in one `require` that get goals.
const MOST_TESTS: usize = 4;
/// So many texts of a language are tried. If half will do it is used as it is, and otherwise just those are.
const TRIED: usize = 16;
/// Then more are tried, for up to so many.
const LISTED: (usize, usize) = (64, 16);
/// The automaton of a language with more positions than this would take longer than its goal.
const MOST_POSITIONS: u64 = 400;

/// The texts that a goal can put in one place.
struct Room<'a> {
    /// The languages of the fields that the place may be.
    fields: Vec<&'a Dfa>,
    /// The characters of ASCII that those have.
    spare: Vec<u8>,
}

impl<'a> Lister<'a> {
    /// In violate mode, which has no `side`, a near miss must violate the constraint.
    pub(super) fn near_misses(&mut self, side: Option<Side>) {
        let program = self.program;
        for (id, alt) in program.reachable_alts() {
            if !program.is_generated(alt.body) || alt.is_always_wrong() {
                continue;
            }
            for require in &alt.requires {
                let opened = program.opened(alt, &require.expr);
                let is_wanted = |site: &&Site| match site.polarity {
                    _ if self.tested(&site.expr).is_none() => false,
                    Some(true) => side != Some(Side::Inside),
                    Some(false) => {
                        side.is_some_and(|side| side != Side::Outside)
                            && forbids(&opened.normal(), &site.expr)
                    }
                    None => false,
                };
                let sites = Site::all_in(&opened, true);
                for site in Vec::from_iter(sites.iter().filter(is_wanted).take(MOST_TESTS)) {
                    self.near_misses_at(id, require, site, side.is_some());
                }
            }
        }
    }

    /// The text that a condition tests against something constant.
    fn tested<'e>(&self, test: &'e Expr) -> Option<&'e Expr> {
        let is_text = |value: &Value| matches!(value, Value::Text(_));
        let text = match test.split()? {
            (Op::Matches(_), [text]) | (Op::Equal, [Expr::Const(Value::Text(_)), text]) => text,
            (
                Op::Equal | Op::StartsWith | Op::EndsWith | Op::Contains,
                [text, Expr::Const(Value::Text(_))],
            ) => text,
            (Op::In, [text, Expr::Const(Value::List(words))]) => {
                self.program.heap.items(*words).first().is_some_and(is_text).then_some(text)?
            }
            _ => return None,
        };
        Some(if let Some((Op::Lower | Op::Upper, [inner])) = text.split() { inner } else { text })
    }

    /// The texts that pass such a test.
    fn passing(&self, test: &Expr, spare: &[u8]) -> Option<Pattern> {
        let heap = &self.program.heap;
        let word = |value: &Value| match value {
            Value::Text(id) => Some(Pattern::Literal(heap.bytes(*id).to_vec())),
            _ => None,
        };
        let (op, operands) = test.split()?;
        let constant = operands.iter().find_map(|operand| match operand {
            Expr::Const(value) => Some(value),
            _ => None,
        });
        let rest = || Pattern::one_of(spare).repeated(0, UNBOUNDED);
        Some(match (op, constant) {
            (Op::Matches(regex), _) => self.program.terminal(regex).pattern.drawn(),
            (Op::In, Some(&Value::List(words))) => any(heap.items(words).iter().filter_map(word)),
            (Op::StartsWith, _) => Pattern::Seq(vec![word(constant?)?, rest()]),
            (Op::EndsWith, _) => Pattern::Seq(vec![rest(), word(constant?)?]),
            (Op::Contains, _) => Pattern::Seq(vec![rest(), word(constant?)?, rest()]),
            _ => word(constant?)?,
        })
    }

    fn room(&self, id: AltId, text: &Scoped) -> Option<Room<'a>> {
        let (plan, fields) = (self.plan, self.program.fields_of(id, &text.expr, &text.lists));
        let fields =
            Vec::from_iter(fields.into_iter().filter_map(|field| Some(plan.drawn(field)?.0)));
        let bytes = BTreeSet::from_iter(fields.iter().flat_map(|dfa| dfa.bytes()));
        let spare = Vec::from_iter(bytes.into_iter().filter(u8::is_ascii));
        (!spare.is_empty()).then_some(Room { fields, spare })
    }

    fn near_misses_at(
        &mut self,
        id: AltId,
        require: &Require,
        site: &Site,
        is_edge: bool,
    ) -> Option<()> {
        let text = self.tested(&site.expr)?;
        let node =
            if let Some((Op::Text | Op::Content, [node])) = text.split() { node } else { text };
        let node = Scoped { lists: site.lists(), expr: node.clone() };
        let room = self.room(id, &node)?;
        let (own, failing) = (require.constraint, site.expr.negated());
        let (verb, outcome) = match site.polarity {
            Some(false) => ("just inside", Outcome::Valid),
            _ if is_edge => ("just outside", Outcome::ValidOrViolates(own)),
            _ => ("violate", Outcome::Violates(own)),
        };
        let waived = (outcome != Outcome::Valid).then_some(own);
        let probe = self.probe(id, &node, &site.reach(failing.clone(), true), waived);
        let place = self.place_of(id, require);
        let test = match site.expr == require.expr {
            true => String::new(),
            false => format!(": {}", self.print(id, &site.reach(failing.clone(), false))),
        };
        let opened = self.program.opened(self.program.alt(id), &require.expr);
        let alphabet = Alphabet::of(&room.spare);
        for (how, texts) in near_misses(&self.passing(&site.expr, &room.spare)?, &room.spare) {
            let Some(regex) = self.usable(alphabet.narrowed(&texts).drawn(), &room, &probe) else {
                continue;
            };
            let is_near = Op::Matches(regex).of([text.clone()]);
            let near = site.reach(Op::And.of([failing.clone(), is_near.clone()]), true);
            // No other item of a list is to be far off, which would hide the one that is near.
            let is_in_list = waived.is_some() && !node.lists.is_empty();
            let others = is_in_list.then(|| {
                let lenient = Op::Or.of([site.expr.clone(), is_near]);
                opened
                    .replace(&mut |part, _| (*part == site.expr).then(|| lenient.clone()))
                    .normal()
            });
            let name =
                format!("{verb} {} {place} with {how}{test}", self.program.constraint_name(own));
            self.offer(
                name,
                Some(own),
                outcome,
                Way::when(id, Expr::all([near].into_iter().chain(others)), outcome),
            );
        }
        Some(())
    }

    /// A regex for all of `texts` or for some, most of whose strings the place can have. None if none are found.
    fn usable(&mut self, texts: Pattern, room: &Room<'_>, probe: &Probe) -> Option<TermId> {
        (texts.lengths().0 <= self.program.limits.size().min(1 << 20)).then_some(())?;
        let (program, is_small) = (self.program, texts.positions() <= MOST_POSITIONS);
        let mut fits = |text: &Vec<u8>| {
            let value = self.machine.heap.text(text);
            room.fields.iter().any(|dfa| dfa.accepts(text)) && self.allows(probe, value)
        };
        let (mut random, sampler) = (Random::new(0, &[]), Sampler::new(&texts));
        let mut draw = |spare: usize| {
            let mut text = Vec::new();
            sampler.write(&mut random, &mut text, spare as u32);
            text
        };
        let mut found = Vec::from_iter((0..TRIED).map(|_| draw(0)).filter(&mut fits));
        if is_small
            && 2 * found.len() >= TRIED
            && let Some(regex) = program.derived_terminal(texts.clone())
        {
            return Some(regex);
        }
        found.extend(
            (0..LISTED.0).map(|turn| draw(turn % 2 * turn)).filter(&mut fits).take(LISTED.1),
        );
        // A field with a shape of its own, or a second test, is not met by chance.
        let is_open = found.is_empty() && is_small;
        if let Some(wanted) = is_open.then(|| Dfa::if_modest(&texts)).flatten() {
            let shared = room
                .fields
                .iter()
                .filter_map(|field| probe.narrowed(program, &field.intersect(&wanted, true)?));
            found.extend(shared.flat_map(|dfa| strings_of(&dfa)).filter(fits).take(LISTED.1));
        }
        let words = IndexSet::<_>::from_iter(found).into_iter().map(Pattern::Literal);
        (words.len() > 0).then(|| program.derived_terminal(any(words)))?
    }
}

/// Whether a condition in normal form demands outright that `test` is false.
fn forbids(condition: &Expr, test: &Expr) -> bool {
    condition.operands_of(Op::And).into_iter().any(|part| match part.split() {
        Some((Op::Forall, [_, body])) => forbids(body, test),
        Some((Op::Not, [inner])) => inner == test,
        _ => false,
    })
}

/// Some strings of an automaton, of many lengths.
fn strings_of(dfa: &Dfa) -> Vec<Vec<u8>> {
    let (Some(lengths), mut random) = (Lengths::new(dfa), Random::new(0, &[])) else {
        return Vec::new();
    };
    let write = |near: usize| {
        let (length, mut text) = (lengths.set.nearest(&near.into())?.try_into().ok()?, Vec::new());
        lengths.write(dfa, dfa.start, length, &mut random, &mut text).then_some(text)
    };
    (0..LISTED.0).step_by(2).filter_map(write).collect()
}
