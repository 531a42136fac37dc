//! Forms that stand for plainer ones: bit fields, `{bytes: n}`, and comprehensions with several `for`s.

use super::ast::*;
use super::{Diagnostic, Span};

const MAX_BITS: usize = 4096;

/// The alternative, with its top-level sugar written out. What is left in groups is refused later.
pub fn expand(mut branch: Branch, written: Vec<Statement>) -> Result<Alternative, Diagnostic> {
    let mut body = Vec::new();
    for (index, element) in branch.elements.iter_mut().enumerate() {
        let span = element.span;
        let mut label = |stem: &str| {
            let name = || Name { text: format!("{stem}#{}", index + 1), span };
            Expr::new(ExprKind::Name(element.label.get_or_insert_with(name).clone()), span)
        };
        if let Some(Suffix::Fill(unit, length)) =
            element.suffix.take_if(|suffix| matches!(suffix, Suffix::Fill(..)))
        {
            if unit.text != "bytes" {
                return Err(Diagnostic::error(
                    unit.span,
                    "a length is written `{bytes: n}`, and a count `{n}`",
                ));
            }
            let measured = call("len", label("part")?)?;
            body.push(Statement::When(Expr::new(
                ExprKind::Compare(Box::new(measured), vec![(Comparison::Eq, length)]),
                span,
            )?));
        } else if let (Atom::Bits(order, fields), None) = (&element.atom, &element.suffix) {
            let reader = match order.text.as_str() {
                "bits" => "be",
                "bits_le" => "le",
                _ => {
                    return Err(Diagnostic::error(
                        order.span,
                        "bit fields stand in `bits<...>`, or in `bits_le<...>` from the lowest bit up",
                    ));
                }
            };
            let widths: Vec<usize> = fields.iter().map(width).collect::<Result<_, _>>()?;
            let (total, mut before) = (widths.iter().sum::<usize>(), 0);
            if total % 8 != 0 || total > MAX_BITS {
                let help = format!(
                    "they must fill whole bytes, of at most {MAX_BITS} bits; name the padding too"
                );
                return Err(Diagnostic::error(span, format!("these fields have {total} bits"))
                    .with_help(help));
            }
            for ((name, _), width) in fields.iter().zip(widths) {
                let low = if reader == "le" { before } else { total - before - width };
                let mut value = call(reader, label("bits")?)?;
                for (op, bits, is_needed) in
                    [(Arith::Div, low, low > 0), (Arith::Mod, width, low + width < total)]
                {
                    if is_needed {
                        let power = Expr::new(
                            ExprKind::Literal(Literal::Int(dashu_int::IBig::ONE << bits)),
                            span,
                        )?;
                        value = Expr::new(
                            ExprKind::Binary(Binary::Arith(op), Box::new(value), Box::new(power)),
                            name.span,
                        )?;
                    }
                }
                body.push(Statement::Let(name.clone(), None, value));
                before += width;
            }
            element.atom = Atom::Regex(Regex {
                pattern: format!(r"[\x00-\xff]{{{}}}", total / 8),
                bytes: true,
                span,
            });
        }
    }
    body.extend(written);
    Ok(Alternative { branch, body })
}

fn width((name, width): &(Name, dashu_int::IBig)) -> Result<usize, Diagnostic> {
    let width = usize::try_from(width).ok().filter(|width| (1..=MAX_BITS).contains(width));
    width.ok_or_else(|| {
        Diagnostic::error(name.span, format!("a bit field is from 1 to {MAX_BITS} bits wide"))
    })
}

/// `[body for a in xs if p for b in ys]`, as one comprehension inside another, flattened.
pub fn comprehension(
    mut body: Expr,
    clauses: Vec<(Name, Expr, Option<Expr>)>,
) -> Result<ExprKind, Diagnostic> {
    for (depth, (var, list, filter)) in clauses.into_iter().rev().enumerate() {
        let span = body.span.to(filter.as_ref().unwrap_or(&list).span);
        let (list, filter) = (Box::new(list), filter.map(Box::new));
        body = Expr::new(ExprKind::Comprehension { body: body.into(), var, list, filter }, span)?;
        if depth > 0 {
            body = call("flatten", body)?;
        }
    }
    Ok(body.kind)
}

/// A call of a built-in function, whatever the spec defines.
fn call(function: &str, operand: Expr) -> Result<Expr, Diagnostic> {
    let span: Span = operand.span;
    Expr::new(ExprKind::Call(Name { text: format!("#{function}"), span }, vec![operand]), span)
}
