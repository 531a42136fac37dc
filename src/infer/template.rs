//! Templates, drawn from the grammar of assertions, and the candidates that filling their holes gives.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Candidate;
use super::draft::HOLES;
use super::term::{ITEM, Reads, Term};
use crate::error::Error;
use crate::generate::{Mode, Options};
use crate::ir::{AltId, Program};
use crate::random::Random;
use crate::spec::Spec;

pub struct Template {
    name: String,
    condition: String,
    /// Lists come before the holes for their items.
    holes: Vec<String>,
}

const SORTS: [&str; 14] = [
    "value", "bytes", "size", "text", "offset", "span", "computed", "numbers", "flag", "case",
    "place", "names", "data", "items",
];
/// Each takes the first of its names that the alternative does not use.
const VARIABLES: [(&str, [&str; 3]); 3] = [
    ("x", ["x", "item", "each_item"]),
    ("y", ["y", "other", "other_item"]),
    ("i", ["i", "index", "item_index"]),
];
const MOST_TEMPLATES: u64 = 5000;
/// The most candidates from one template, and from all, at one alternative.
const MOST_EACH: usize = 1500;
const MOST: usize = 9000;

/// Where each hole stands, with its `$`, and its name.
fn holes_in(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('$').map(|(at, _)| {
        let length = text[at + 1..]
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '.')
            .unwrap_or(text.len() - at - 1);
        let name = &text[at + 1..][..length];
        let name = if name.starts_with("items") {
            name
        } else {
            name.split('.').next().unwrap_or_default()
        };
        (at..at + 1 + name.len(), name)
    })
}

fn sort_of(hole: &str) -> &str {
    hole.rsplit('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit())
}

/// A span goes only with its partners, and a case not with the term that it is a case of.
fn suits(term: &Term, other: &Term) -> bool {
    let is_own_case = term.sort == "case"
        && term
            .text
            .strip_prefix('(')
            .is_some_and(|case| case.starts_with(&format!("{} == ", other.text)));
    !is_own_case
        && (other.sort != "value"
            || term.partners.as_ref().is_none_or(|names| names.contains(&other.name)))
}

pub fn draw(assertions: &Spec) -> Result<Vec<Template>, Error> {
    let mut options = Options::new(Mode::Valid).count(MOST_TEMPLATES);
    options.unique = true;
    let generator = assertions.generator(options)?;
    let lines = generator
        .samples()
        .map(|sample| Ok(String::from_utf8_lossy(&sample?.bytes).into_owned()))
        .collect::<Result<BTreeSet<_>, Error>>()?;
    lines
        .iter()
        .map(|line| {
            Template::parse(line)
                .map_err(|why| Error::Usage(format!("the assertion `{line}` {why}")))
        })
        .collect()
}

impl Template {
    fn parse(line: &str) -> Result<Template, String> {
        let (name, condition) = line
            .split_once(": ")
            .filter(|parts| !parts.0.contains(' '))
            .ok_or("does not start with a name and `: `")?;
        let all = holes_in(line)
            .map(|hole| hole.1)
            .filter(|hole| VARIABLES.iter().all(|variable| variable.0 != *hole));
        let holes: BTreeSet<&str> =
            all.flat_map(|hole| [hole, hole.split('.').next().unwrap_or_default()]).collect();
        if let Some(hole) = holes.iter().find(|hole| !SORTS.contains(&sort_of(hole))) {
            return Err(format!("has the hole `${hole}`; the sorts are {}", SORTS.join(", ")));
        } else if condition.matches('#').count() > 1 || line.contains('\n') {
            return Err("must be one line, with at most one `#`".to_owned());
        }
        let condition =
            HOLES.iter().fold(condition.to_owned(), |text, hole| text.replace(hole.0, hole.1));
        Ok(Template {
            name: name.to_owned(),
            condition,
            holes: holes.into_iter().map(String::from).collect(),
        })
    }

    /// Every way to give the holes different terms, or a random part of those ways.
    fn fillings<'t>(&self, terms: &'t [Term], random: &mut Random) -> Vec<Vec<&'t Term>> {
        // A relation of what never changes says no more than its parts do.
        let relates = self
            .holes
            .iter()
            .filter(|hole| !["names", "numbers", "items"].contains(&sort_of(hole)))
            .count()
            > 1;
        let mut fillings: Vec<Vec<&Term>> = vec![Vec::new()];
        for hole in &self.holes {
            let list = hole
                .split_once('.')
                .and_then(|(list, _)| self.holes.iter().position(|other| other == list));
            let longer = |filling: &Vec<&'t Term>| {
                let fits = |term: &&Term| {
                    term.sort == sort_of(hole)
                        && (term.varies || !relates || ["items", "numbers"].contains(&term.sort))
                };
                let fresh = |term: &&Term| {
                    filling.iter().all(|other| {
                        !std::ptr::eq(*other, *term) && suits(other, term) && suits(term, other)
                    })
                };
                list.map_or(terms, |list| &filling[list].items)
                    .iter()
                    .filter(fits)
                    .filter(fresh)
                    .map(|term| [&filling[..], &[term]].concat())
                    .collect::<Vec<_>>()
            };
            fillings = fillings.iter().flat_map(longer).collect();
            while fillings.len() > MOST_EACH {
                fillings.swap_remove(random.index(fillings.len()));
            }
        }
        fillings
    }

    /// `piece` gives the text for a term. One of an item is applied to what follows it in braces.
    fn fill(
        &self,
        text: &str,
        filling: &[&Term],
        variables: &[(&str, &str)],
        piece: fn(&Term) -> &str,
    ) -> String {
        let Some((range, hole)) = holes_in(text).next() else { return text.to_owned() };
        let (mut rest, term) = (
            &text[range.end..],
            self.holes.iter().position(|known| known == hole).map(|index| piece(filling[index])),
        );
        let mut filled = term
            .or(variables.iter().find(|variable| variable.0 == hole).map(|variable| variable.1))
            .unwrap_or_default()
            .to_owned();
        if let Some((item, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            (filled, rest) =
                (filled.replace(ITEM, &self.fill(item, filling, variables, piece)), after);
        }
        [&text[..range.start], &filled, &self.fill(rest, filling, variables, piece)].concat()
    }
}

pub fn instantiate(
    program: &Program,
    templates: &[Template],
    alt: AltId,
    terms: &[Term],
    random: &mut Random,
) -> Vec<Candidate> {
    let (own, params) = (program.alt(alt), &program.rule(program.alt(alt).rule).params);
    let is_free = |name: &&str| {
        own.members.iter().all(|member| program.symbol(member.0) != *name)
            && params.iter().all(|param| param != name)
    };
    let variables =
        VARIABLES.map(|(hole, names)| (hole, names.into_iter().find(is_free).unwrap_or(names[2])));
    let mut candidates = Vec::new();
    for template in templates {
        let fillings = template.fillings(terms, random);
        candidates.extend(fillings.iter().map(|filling| {
            let name = template
                .fill(&template.name, filling, &variables, |term| &term.name)
                .to_lowercase();
            let words: Vec<&str> = name
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty())
                .collect();
            Candidate {
                alt,
                name: words.join("_"),
                condition: template
                    .fill(&template.condition, filling, &variables, |term| &term.text),
                reads: Reads::of_all(filling.iter().copied()),
                of_size: filling.iter().any(|term| term.is_size && term.sort != "case"),
                rivals: fillings.len(),
                ..Candidate::default()
            }
        }));
    }
    // The small families are the likely ones.
    candidates.sort_by_key(|candidate| candidate.rivals);
    candidates.truncate(MOST);
    candidates
}

/// A condition without the brackets around those of its tests that `and`, `or`, `not` and `implies` do not need.
pub fn tidy(condition: &str) -> String {
    let (mut out, mut opened) = (String::new(), Vec::new());
    if condition.contains('"') {
        return condition.to_owned();
    }
    for (at, c) in condition.char_indices() {
        match (c, opened.last().copied()) {
            ('(', _) => opened.push(out.len()),
            (')', Some(open)) => {
                opened.pop();
                let logical =
                    |words: [&str; 4], test: &dyn Fn(&str) -> bool| words.into_iter().any(test);
                let starts = open == 0
                    || logical([" or ", " and ", " implies ", "not ("], &|word| {
                        out[..open].ends_with(word)
                    });
                let ends = at + 1 == condition.len()
                    || logical([" or ", " and ", " implies ", ")"], &|word| {
                        condition[at + 1..].starts_with(word)
                    });
                if starts
                    && ends
                    && !logical([" or ", " and ", " implies ", ": "], &|word| {
                        out[open..].contains(word)
                    })
                {
                    out.remove(open);
                    continue;
                }
            }
            _ => {}
        }
        out.push(c);
    }
    out
}
