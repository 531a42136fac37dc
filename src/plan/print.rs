//! Expressions in the words of their spec.

use crate::eval::Machine;
use crate::ir::{Alt, EnvEntry, Expr, FIRST_PARAM, Op, SELF_SLOT};

/// An expression much as a spec would write it, cut short if it is long.
pub fn print(machine: &Machine<'_>, alt: &Alt, expr: &Expr) -> String {
    const LONGEST: usize = 160;
    let text = Printer { machine, alt }.expr(expr, 0, false);
    text.char_indices().nth(LONGEST).map_or(text.clone(), |(cut, _)| format!("{}...", &text[..cut]))
}

struct Printer<'a> {
    machine: &'a Machine<'a>,
    alt: &'a Alt,
}

impl Printer<'_> {
    fn expr(&self, expr: &Expr, depth: u16, nested: bool) -> String {
        let program = self.machine.program;
        let variable = |level: u16| {
            ["x", "y", "z"]
                .get(level as usize)
                .map_or(format!("x{level}"), |name| (*name).to_owned())
        };
        let (op, operands) = match expr {
            Expr::Const(value) => return self.machine.show(*value),
            Expr::Slot(SELF_SLOT) => return "self".to_owned(),
            Expr::Slot(slot) => {
                let param = slot
                    .checked_sub(FIRST_PARAM)
                    .and_then(|index| program.rule(self.alt.rule).params.get(index as usize));
                return self
                    .alt
                    .label_at(*slot)
                    .map_or(param.map_or("here()", String::as_str), |label| {
                        program.symbol(label.name)
                    })
                    .to_owned();
            }
            Expr::Let(index) => {
                return program.symbol(self.alt.lets[*index as usize].name).to_owned();
            }
            Expr::Local(index) => {
                return depth.checked_sub(index + 1).map_or("item".to_owned(), variable);
            }
            Expr::Hole(0) => return "item".to_owned(),
            Expr::Hole(_) => return "?".to_owned(),
            Expr::Op(op, operands) => (*op, operands),
        };
        let tight = |inner: &Expr| {
            inner.split().is_some_and(|split| {
                split.0 == op && matches!(op, Op::And | Op::Or)
                    || matches!(
                        (op, split.0),
                        (Op::Compare(..), Op::Arith(_)) | (Op::And | Op::Or, Op::Compare(..))
                    )
            })
        };
        let parts: Vec<String> = operands
            .iter()
            .enumerate()
            .map(|(i, inner)| self.expr(inner, depth + u16::from(op.binds(i)), !tight(inner)))
            .collect();
        let name = format!("{op:?}").split('(').next().unwrap_or_default().to_lowercase();
        let loose = match op {
            Op::Arith(op) => parts.join(&format!(" {} ", op.symbol())),
            Op::Compare(op, _) => parts.join(&format!(" {} ", op.symbol())),
            Op::Equal => parts.join(" == "),
            Op::And | Op::Or | Op::Implies | Op::In => parts.join(&format!(" {name} ")),
            Op::Not => format!("not {}", parts[0]),
            Op::If => format!("if {} then {} else {}", parts[0], parts[1], parts[2]),
            Op::Forall | Op::Exists => {
                format!("{name} {} in {}: {}", variable(depth), parts[0], parts[1])
            }
            Op::Is(variant) => {
                format!("{} is {}", parts[0], program.variants[variant as usize].name)
            }
            Op::Map => {
                let filter = if operands[1] == Expr::TRUE {
                    String::new()
                } else {
                    format!(" if {}", parts[1])
                };
                return format!("[{} for {} in {}{filter}]", parts[2], variable(depth), parts[0]);
            }
            Op::Fold => {
                let (state, item) = (variable(depth), variable(depth + 1));
                return format!(
                    "fold({state} = {}, {item} in {}: {})",
                    parts[1], parts[0], parts[2]
                );
            }
            Op::Each => return parts[0].clone(),
            Op::List => return format!("[{}]", parts.join(", ")),
            Op::Index => return format!("{}[{}]", parts[0], parts[1]),
            Op::Member(name) | Op::Field(name) => {
                return format!("{}.{}", parts[0], program.symbol(name));
            }
            Op::Descendants(rule) => return format!("{}..{}", parts[0], program.rule(rule).name),
            Op::Content | Op::Items | Op::Excuse | Op::Cached => return parts[0].clone(),
            Op::Env(entry) => {
                return match program.env[entry as usize] {
                    EnvEntry::Inside(rule, None) => format!("inside({})", program.rule(rule).name),
                    EnvEntry::Inside(rule, Some(stop)) => {
                        format!("inside({}, {})", program.rule(rule).name, program.rule(stop).name)
                    }
                    EnvEntry::Enclosing(rule, name) => {
                        format!("enclosing({}).{}", program.rule(rule).name, program.symbol(name))
                    }
                    _ => program.namespaces[entry as usize].clone(),
                };
            }
            Op::LocalNames => return format!("local({})", parts[0]),
            Op::Decimal(places) => {
                return format!("decimal({}) * 1{}", parts[0], "0".repeat(places.into()));
            }
            Op::Transform(function) => {
                return format!("{}({})", format!("{function:?}").to_lowercase(), parts[0]);
            }
            Op::Int if parts[1] == "10" => return format!("int({})", parts[0]),
            Op::Call(id) => {
                return format!("{}({})", program.functions[id as usize].name, parts.join(", "));
            }
            _ => return format!("{name}({})", parts.join(", ")),
        };
        if nested { format!("({loose})") } else { loose }
    }
}
