//! The terms that fill the holes of templates. Paths come from the spec's labels, attributes and
//! functions, and each gets its sorts from what it holds in the samples.

use std::collections::BTreeSet;

use super::Learner;
use super::paths::Path;
use super::survey::{Datum, LONGEST_TEXT};
use super::term::{ITEM, Term, Terms, literal};
use crate::error::Error;
use crate::eval::parse_int;
use crate::ir::{AltId, Program};

/// A term with at most this many values gives a case for each.
const MOST_CASES: usize = 6;

impl Learner<'_> {
    /// `derived` adds what is made of other terms: fields, calls, spans and names.
    pub(super) fn terms(&self, derived: bool) -> Result<Terms, Error> {
        let (program, mut terms) = (&*self.draft.base.program, Terms::new());
        let paths = super::paths::direct(&self.draft);
        self.add_terms(&paths, &mut terms)?;
        if derived {
            self.add_terms(&super::paths::fields(program, &terms), &mut terms)?;
            self.add_terms(&super::paths::calls(program, &terms), &mut terms)?;
            for (&alt, terms) in &mut terms {
                terms.extend(super::paths::context(program, alt, terms));
                finish(terms);
            }
        }
        Ok(terms)
    }

    fn add_terms(&self, paths: &[Path], terms: &mut Terms) -> Result<(), Error> {
        let exprs: Vec<(AltId, String)> =
            paths.iter().map(|path| (path.alt, path.expr())).collect();
        let (program, columns) = (&*self.draft.base.program, self.survey(&exprs)?);
        for (path, column) in paths.iter().zip(columns).filter(|pair| !pair.1.is_empty()) {
            let known = terms.entry(path.alt).or_default();
            let Some(list) = &path.list else {
                known.extend(sorted(program, path, &column));
                continue;
            };
            let items: Vec<Datum> = column
                .into_iter()
                .flat_map(|list| if let Datum::List(items, _) = list { items } else { Vec::new() })
                .collect();
            if let Some(list) =
                known.iter_mut().find(|term| term.sort == "items" && term.text == *list)
            {
                list.items.extend(
                    sorted(program, path, &items)
                        .into_iter()
                        .filter(|term| term.text.contains(ITEM) && term.varies),
                );
            }
        }
        Ok(())
    }
}

/// The terms that a path gives, by what it holds.
fn sorted(program: &Program, path: &Path, column: &[Datum]) -> Vec<Term> {
    let defined = column.iter().filter(|datum| **datum != Datum::Undefined);
    let (p, mut terms) = (&path.text, Vec::new());
    let mut add = |sort, text: String, suffix: &str, read: &dyn Fn(&Datum) -> Option<i64>| {
        let term = Term {
            column: column.iter().map(read).collect(),
            ..Term::new(sort, text, &format!("{}{suffix}", path.name), path.reads)
        };
        terms.push(Term { varies: term.values().len() > 1, ..term });
    };
    let count = |datum: &Datum| match datum {
        Datum::List(_, count) => Some(*count as i64),
        Datum::Text { count, .. } => count.map(i64::from),
        _ => None,
    };
    if path.optional {
        add("flag", format!("present({p})"), "_present", &|datum| {
            Some((*datum != Datum::Undefined).into())
        });
    }
    match defined
        .clone()
        .next()
        .filter(|_| path.optional || 3 * defined.clone().count() >= column.len())
    {
        None | Some(Datum::Undefined) => {}
        Some(Datum::Bool(_)) => add("flag", p.clone(), "", &|datum| {
            if let Datum::Bool(b) = datum { Some((*b).into()) } else { None }
        }),
        Some(Datum::Int(_)) => {
            add(if path.call { "computed" } else { "value" }, p.clone(), "", &|datum| {
                if let Datum::Int(n) = datum { Some(*n) } else { None }
            });
        }
        Some(_) if path.call => add("numbers", p.clone(), "", &count),
        Some(Datum::Data(_)) => {
            let variant = |datum: &Datum| {
                if let Datum::Data(variant) = datum { Some(i64::from(*variant)) } else { None }
            };
            add("data", p.clone(), "", &variant);
            for seen in column.iter().filter_map(variant).collect::<BTreeSet<_>>() {
                let name = &program.variants[seen as usize].name;
                add("flag", format!("({p} is {name})"), &format!("_is_{name}"), &|datum| {
                    variant(datum).map(|found| (found == seen).into())
                });
            }
        }
        Some(Datum::List(..)) => {
            let first = defined
                .filter_map(
                    |datum| if let Datum::List(items, _) = datum { items.first() } else { None },
                )
                .next();
            add("size", format!("count({p})"), "_count", &count);
            add(
                if matches!(first, Some(Datum::Text { .. })) { "items" } else { "numbers" },
                p.clone(),
                "",
                &count,
            );
        }
        Some(Datum::Text { count: repeated, .. }) => {
            let texts: Vec<(&[u8], usize)> = defined.filter_map(text_of).collect();
            let readings = readings(&texts, path.form.octal);
            for (form, read) in &readings {
                add("value", form.replace('_', p), "", &|datum| {
                    text_of(datum).and_then(|text| read(text.0))
                });
            }
            let unit_is_byte =
                column.iter().all(|datum| count(datum) == text_of(datum).map(|text| text.1 as i64));
            if repeated.is_some() {
                add("size", format!("count({p})"), "_count", &count);
                add("items", p.clone(), "", &count);
            }
            if readings.is_empty() && !unit_is_byte && !path.form.fixed {
                add("size", format!("len({p})"), "_length", &|datum| {
                    text_of(datum).map(|text| text.1 as i64)
                });
            }
            let is_short =
                texts.iter().filter(|text| text.1 <= LONGEST_TEXT).count() * 10 >= texts.len() * 9;
            if is_short && readings.is_empty() && p != "self" {
                add("text", p.clone(), "", &|datum| {
                    text_of(datum).map(|text| crate::score::hash(text) as i64)
                });
                let distinct: BTreeSet<&(&[u8], usize)> = texts.iter().collect();
                for &&(text, length) in distinct.iter().filter(|_| distinct.len() <= MOST_CASES) {
                    let case = |datum: &Datum| {
                        text_of(datum).map(|found| (found == (text, length)).into())
                    };
                    add(
                        "case",
                        format!("({p} == {})", literal(text)),
                        &format!("_{}", String::from_utf8_lossy(text)),
                        &case,
                    );
                }
            }
        }
    }
    terms
}

fn text_of(datum: &Datum) -> Option<(&[u8], usize)> {
    if let Datum::Text { start, length, .. } = datum { Some((start, *length)) } else { None }
}

type Reading = (&'static str, Box<dyn Fn(&[u8]) -> Option<i64>>);

/// The ways in which all of the texts are numbers, each with `_` for the text.
fn readings(texts: &[(&[u8], usize)], octal: bool) -> Vec<Reading> {
    let written = |base: u32| {
        Box::new(move |text: &[u8]| {
            parse_int(text, base).map(|n| i64::try_from(n).unwrap_or(i64::MAX))
        })
    };
    let is_in = |base: u32| {
        texts.iter().all(|text| text.1 <= LONGEST_TEXT && parse_int(text.0, base).is_some())
    };
    let bytes = || texts.iter().flat_map(|text| text.0);
    let digit = |n: i64, byte: &u8| n.saturating_mul(256).saturating_add((*byte).into());
    if octal && is_in(8) && texts.iter().any(|text| text.1 > 1) {
        vec![("int(_, 8)", written(8))]
    } else if is_in(10) {
        vec![("int(_)", written(10))]
    } else if is_in(16) && bytes().any(u8::is_ascii_digit) {
        vec![("int(_, 16)", written(16))]
    } else if texts.iter().all(|text| text.1 == texts[0].1 && (1..=8).contains(&text.1))
        && 3 * bytes().filter(|byte| !(b' '..=b'~').contains(byte)).count() > bytes().count()
    {
        let be: Reading = ("be(_)", Box::new(move |text| Some(text.iter().fold(0, digit))));
        let le: Reading = ("le(_)", Box::new(move |text| Some(text.iter().rev().fold(0, digit))));
        [be, le].into_iter().take(texts[0].1).collect()
    } else {
        Vec::new()
    }
}

/// Adds the cases that split the samples, each way once, and notes the values that are sizes.
fn finish(terms: &mut Vec<Term>) {
    let sizes: Vec<Vec<Option<i64>>> = terms
        .iter()
        .filter(|term| term.sort == "size" && term.varies)
        .map(|term| term.column.clone())
        .collect();
    let mut cases = Vec::new();
    for term in terms.iter_mut().filter(|term| term.varies) {
        let gaps = |size: &Vec<Option<i64>>| {
            size.iter()
                .zip(&term.column)
                .filter_map(|(a, b)| a.zip(*b))
                .map(|(a, b)| a.wrapping_sub(b))
                .collect::<BTreeSet<_>>()
        };
        term.is_size |= term.sort == "value" && sizes.iter().any(|size| gaps(size).len() == 1);
        let values = match (term.sort, term.values()) {
            ("value", values) if values.len() <= MOST_CASES => values,
            ("size", values) if values.contains(&0) => [0].into(),
            _ => BTreeSet::new(),
        };
        cases.extend(
            values.into_iter().map(|value| Term {
                column: term
                    .column
                    .iter()
                    .map(|found| found.map(|found| (found == value).into()))
                    .collect(),
                ..Term::new(
                    "case",
                    format!("({} == {value})", term.text),
                    &format!("{}_{value}", term.name),
                    term.reads,
                )
            }),
        );
        cases.extend(
            matches!(term.sort, "flag" | "case").then(|| Term { sort: "case", ..term.clone() }),
        );
    }
    // Of a number's two byte orders, the wrong one is the larger. Only a checksum could be either.
    let typical = |term: &Term| {
        term.column.iter().flatten().map(|&n| (n as f64).max(1.0).log2()).sum::<f64>()
            / term.column.len().max(1) as f64
    };
    let orders: Vec<(String, f64)> = terms
        .iter()
        .filter(|term| term.text.starts_with("be(") || term.text.starts_with("le("))
        .map(|term| (term.text[2..].to_owned(), typical(term)))
        .collect();
    let is_reversed = |term: &Term| {
        term.sort == "value"
            && orders.iter().any(|order| {
                Some(order.0.as_str()) == term.text.get(2..) && order.1 + 2.0 < typical(term)
            })
    };
    terms.retain(|term| term.sort != "case" && !is_reversed(term));
    cases.sort_by_key(|case| (case.reads, case.text.len()));
    let mut seen = BTreeSet::new();
    terms.extend(cases.into_iter().filter(|case| seen.insert(case.column.clone())).take(24));
}
