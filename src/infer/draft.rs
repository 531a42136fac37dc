//! The text of the spec with statements added: to print, and to have conditions checked and lowered.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::error::{self, Error};
use crate::eval::{Frame, Machine};
use crate::ir::{AltId, ElemId, Expr, Limits, Op, Value};
use crate::score::Scorer;
use crate::spec::Spec;
use crate::syntax::{self, ast::Item};
use crate::tree::{Edge, NodeId};

pub struct Draft<'s> {
    pub base: &'s Spec,
    text: &'s str,
    /// The alternatives of the root file, which are those that can be added to.
    places: FxHashMap<AltId, Insertion>,
}

/// New statements take the place of `range`, which is the white space before the end of a `where`.
struct Insertion {
    range: Range<usize>,
    has_where: bool,
    indent: usize,
}

/// A spec in which conditions stand that change no verdict.
pub struct Probed {
    pub spec: Spec,
    /// By alternative: the position of each well-typed condition among those given, and its code.
    pub probes: Vec<Vec<(usize, Expr)>>,
}

/// Functions that mark a condition and the constants that are still to be found in it.
const MARKERS: &str = "
fn infer_probe(index: int, condition: bool) -> bool = condition;
fn infer_number(unused: int) -> int = 0;
fn infer_numbers(unused: int) -> [int] = [];
fn infer_texts(unused: int) -> [text] = [];
";
pub const HOLES: [(&str, &str); 3] =
    [("#numbers", "infer_numbers(0)"), ("#texts", "infer_texts(0)"), ("#", "infer_number(0)")];

impl<'s> Draft<'s> {
    pub fn new(base: &'s Spec) -> Draft<'s> {
        let (program, text) = (&base.program, &base.program.sources.get(0).text);
        let tokens = syntax::token::tokenize(0, text, &mut Vec::new());
        let rules = syntax::parse_file(0, text, &mut Vec::new())
            .into_iter()
            .filter_map(|item| if let Item::Rule(rule) = item { Some(rule) } else { None });
        let written: Vec<_> = rules
            .filter(|rule| !rule.token)
            .flat_map(|rule| rule.alts)
            .map(|alt| alt.branch.span)
            .collect();
        let place = |span: syntax::Span| {
            let line = &text[text[..span.start as usize].rfind('\n').map_or(0, |at| at + 1)..];
            let (indent, end) =
                (line.len() - line.trim_start_matches([' ', '\t']).len(), span.end as usize);
            let mut after = tokens[tokens.partition_point(|token| token.0 < end)..]
                .iter()
                .map(|token| (&text[token.0..token.2], token.0));
            let has_where = after.next().is_some_and(|token| token.0 == "where");
            let mut depth = 0;
            let close = after.take_while(|_| has_where).find(|token| {
                depth += i32::from(token.0 == "{") - i32::from(token.0 == "}");
                depth == 0
            });
            Insertion {
                range: close.map_or(end..end, |close| text[..close.1].trim_end().len()..close.1),
                has_where,
                indent,
            }
        };
        let own = program
            .reachable_alts()
            .filter(|(_, alt)| written.contains(&alt.span) && alt.rule != program.root);
        let mut places: FxHashMap<AltId, Insertion> =
            own.map(|(id, alt)| (id, place(alt.span))).collect();
        places.insert(
            program.root_alt(),
            Insertion { range: text.trim_end().len()..text.len(), has_where: true, indent: 0 },
        );
        Draft { base, text, places }
    }

    pub fn can_add_to(&self, alt: AltId) -> bool {
        self.places.contains_key(&alt)
    }

    /// The text with the statements, which may have several lines, and where each has gone.
    pub fn write(&self, statements: &[(AltId, String)]) -> (String, Vec<Range<usize>>) {
        let mut order: Vec<usize> = (0..statements.len()).collect();
        order.sort_by_key(|&index| self.places[&statements[index].0].range.start);
        let (mut out, mut ranges, mut done) = (String::new(), vec![0..0; statements.len()], 0);
        for group in order.chunk_by(|&a, &b| statements[a].0 == statements[b].0) {
            let alt = statements[group[0]].0;
            let (place, top) = (&self.places[&alt], alt == self.base.program.root_alt());
            out += &self.text[done..place.range.start];
            out += if place.has_where { "" } else { " where {" };
            let line = format!("\n{}", " ".repeat(if top { 0 } else { place.indent + 4 }));
            for &index in group {
                let start = out.len();
                out += if top { "\n" } else { "" };
                statements[index].1.lines().for_each(|text| out.extend([&line, text]));
                ranges[index] = start..out.len();
            }
            out.extend(["\n", &" ".repeat(place.indent), if place.has_where { "" } else { "}" }]);
            done = place.range.end;
        }
        (out + &self.text[done..], ranges)
    }

    /// Searches get `effort` percent of what the caller allows.
    pub fn compile(&self, statements: &[(AltId, String)], effort: u64) -> Result<Spec, Error> {
        self.base.edited(self.write(statements).0, self.limits(effort))
    }

    fn limits(&self, effort: u64) -> Limits {
        let mut limits = self.base.program.limits;
        limits.effort = limits.budget(effort);
        limits
    }

    /// The spec with `statements`, and with those of the conditions that are well typed.
    pub fn probe(
        &self,
        statements: &[(AltId, String)],
        conditions: &[(AltId, String)],
    ) -> Result<Probed, Error> {
        let marked = |(index, (alt, condition)): (usize, &(AltId, String))| {
            (*alt, format!("prefer infer_probe({index}, {condition});"))
        };
        let mut all: Vec<(AltId, String)> =
            statements.iter().cloned().chain(conditions.iter().enumerate().map(marked)).collect();
        let spec = loop {
            let (text, ranges) = self.write(&all);
            let error = match self.base.edited(text + MARKERS, self.limits(30)) {
                Ok(spec) => break spec,
                Err(error) => error,
            };
            let Error::Spec(mistakes) = &error else { return Err(error) };
            let mut wrong: Vec<usize> = error::mistakes(mistakes)
                .filter(|mistake| mistake.span.file == 0)
                .map(|mistake| mistake.span.start as usize)
                .collect();
            wrong.sort_unstable();
            let is_wrong = |range: &Range<usize>| {
                wrong
                    .get(wrong.partition_point(|&at| at < range.start))
                    .is_some_and(|at| range.contains(at))
            };
            let (before, mut verdicts) = (
                all.len(),
                ranges
                    .iter()
                    .enumerate()
                    .map(|(index, range)| index < statements.len() || !is_wrong(range)),
            );
            all.retain(|_| verdicts.next() == Some(true));
            if all.len() == before {
                return Err(error);
            }
        };
        let probe = |prefer: &Expr| match prefer.split()? {
            (Op::Call(id), [Expr::Const(Value::Int(index)), condition])
                if spec.program.functions[id as usize].name == "infer_probe" =>
            {
                Some((*index as usize, condition.clone()))
            }
            _ => None,
        };
        let probes = spec
            .program
            .alts
            .iter()
            .map(|alt| alt.prefers.iter().filter_map(probe).collect())
            .collect();
        Ok(Probed { spec, probes })
    }
}

/// The nodes of a valid input that have a frame, evaluated, with parents first. None for any other input.
pub fn nodes<'p>(scorer: &mut Scorer<'p>, input: &[u8]) -> Option<Vec<(NodeId, Frame<'p>)>> {
    let root = scorer.valid_root(input)?;
    let machine: &mut Machine<'p> = &mut scorer.machine;
    machine.evaluate(root);
    Some(
        machine
            .tree
            .preorder(Edge { element: ElemId::NONE, node: root })
            .filter_map(|edge| Some((edge.node, machine.frame_of(edge.node)?)))
            .collect(),
    )
}
