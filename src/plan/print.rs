//! Expressions in the words of their spec.

use dashu_int::IBig;
use specgen_front::eval::Machine;
use specgen_front::ir::{
    Alt, Arith, EnvEntry, Expr, FIRST_PARAM, Op, Program, SELF_SLOT, Value, decimal,
};

/// So many attributes and functions are followed to the decimal that they compute.
const MOST_FOLLOWED: u32 = 3;

/// An expression much as a spec would write it, cut short if it is long.
pub fn print(machine: &Machine<'_>, alt: &Alt, expr: &Expr) -> String {
    const LONGEST: usize = 160;
    let text = Printer { machine, alt }.expr(expr, 0, false, 0);
    text.char_indices().nth(LONGEST).map_or(text.clone(), |(cut, _)| format!("{}...", &text[..cut]))
}

/// A number of units, each with so many places.
pub fn print_decimal(units: &IBig, places: u16) -> String {
    decimal::spellings(units, places).next().unwrap_or_default()
}

/// The decimal places of a number, as far as its readings show them. Lowering has made it a whole number of its last place.
pub fn places_of(program: &Program, alt: &Alt, expr: &Expr) -> u16 {
    places_within(program, alt, expr, MOST_FOLLOWED)
}

fn places_within(program: &Program, alt: &Alt, expr: &Expr, steps: u32) -> u16 {
    let of = |part: &Expr| places_within(program, alt, part, steps);
    let follow =
        |alt, part| steps.checked_sub(1).map_or(0, |n| places_within(program, alt, part, n));
    match (expr, expr.split()) {
        (&Expr::Let(index), _) => follow(alt, &alt.lets[usize::from(index)].expr),
        (_, Some((Op::Decimal(places), _))) => places,
        (_, Some((Op::Member(name), _))) if !program.int_attributes.contains(&name) => {
            let mut members = program.alts.iter().filter_map(|alt| Some((alt, alt.member(name)?)));
            members.next().map_or(0, |(alt, member)| follow(alt, member))
        }
        (_, Some((Op::Call(id), _))) => follow(alt, &program.functions[id as usize].body),
        (_, Some((Op::Arith(Arith::Mul), [a, b]))) => of(a).saturating_add(of(b)),
        (_, Some((Op::If | Op::Map, [_, a, b]))) => of(a).max(of(b)),
        (_, Some((Op::Arith(_) | Op::Min | Op::Max | Op::Sum | Op::List | Op::Index, parts))) => {
            parts.iter().map(of).max().unwrap_or(0)
        }
        _ => 0,
    }
}

/// Lowering has added it.
fn is_unwritten(op: Op) -> bool {
    matches!(op, Op::Each | Op::Content | Op::Items | Op::Excuse | Op::Cached)
}

/// How tightly an operator binds. None for one that brackets its operands itself.
fn precedence(op: Op) -> Option<u8> {
    Some(match op {
        Op::If | Op::Forall | Op::Exists => 0,
        Op::Implies => 1,
        Op::Or => 2,
        Op::And => 3,
        Op::Not => 4,
        Op::Compare(..) | Op::Equal | Op::In | Op::Is(_) => 5,

        Op::Concat | Op::Arith(Arith::Add | Arith::Sub) => 6,
        Op::Arith(Arith::Mul | Arith::Div | Arith::Mod) => 7,
        Op::Arith(_) => 8,
        Op::Index | Op::Slice | Op::Member(_) | Op::Field(_) | Op::Descendants(_) => 9,
        _ => return None,
    })
}

/// For the operand at an index. Operators on bits always get them, since few know their order.
fn needs_brackets(op: Op, index: usize, operand: &Expr) -> bool {
    let Some((inner, parts)) = operand.split() else { return false };
    match (precedence(op), precedence(inner)) {
        _ if is_unwritten(inner) => needs_brackets(op, index, &parts[0]),
        (Some(9), _) => index == 0,
        (Some(6 | 7), Some(8)) => true,
        (Some(2 | 3), _) if inner == op => false,
        (Some(outer @ (6 | 7)), Some(own)) if own == outer => index > 0,
        (Some(outer), Some(own)) => own <= outer,
        _ => false,
    }
}

struct Printer<'a> {
    machine: &'a Machine<'a>,
    alt: &'a Alt,
}

impl Printer<'_> {
    /// The places of each operand, where the whole has so many.
    fn operand_places(&self, op: Op, operands: &[Expr], places: u16) -> Vec<u16> {
        let program = self.machine.program;
        let own = |part: &Expr| places_of(program, self.alt, part);
        let most = || operands.iter().map(own).max().unwrap_or(0);
        match (op, operands) {
            (Op::Compare(_, place), _) => {
                vec![program.compared_places.get(place as usize).copied().unwrap_or_else(most); 2]
            }
            (Op::In | Op::Equal, _) => vec![most(); 2],
            (Op::Arith(Arith::Mul), [a @ Expr::Const(_), b]) if !matches!(b, Expr::Const(_)) => {
                vec![places.saturating_sub(own(b)).max(own(a)), own(b)]
            }
            (Op::Arith(Arith::Mul), [a, _]) => vec![own(a), places.saturating_sub(own(a))],
            (Op::If | Op::Map, _) => vec![0, places, places],
            (Op::Index, _) => vec![places, 0],
            (Op::Arith(_) | Op::Min | Op::Max | Op::Sum | Op::List, _) => {
                vec![places.max(most()); operands.len()]
            }
            _ => operands.iter().map(own).collect(),
        }
    }

    fn constant(&self, value: Value, places: u16) -> String {
        match (value, self.machine.heap.big(value)) {
            (_, Some(units)) if places > 0 => print_decimal(&units, places),
            (Value::List(list), _) if places > 0 => {
                let items = self.machine.heap.items(list).iter();
                format!(
                    "[{}]",
                    Vec::from_iter(items.map(|&item| self.constant(item, places))).join(", ")
                )
            }
            _ => self.machine.show(value),
        }
    }

    /// A number in it has so many decimal `places`.
    fn expr(&self, expr: &Expr, depth: u16, nested: bool, places: u16) -> String {
        let program = self.machine.program;
        let variable = |level: u16| {
            ["x", "y", "z"]
                .get(level as usize)
                .map_or(format!("x{level}"), |name| (*name).to_owned())
        };
        let (op, operands) = match expr {
            Expr::Const(value) => return self.constant(*value, places),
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
        let scales = self.operand_places(op, operands, places);
        if is_unwritten(op) {
            return self.expr(&operands[0], depth + u16::from(op.binds(0)), nested, scales[0]);
        }
        // A factor that only gives a number more places is not the author's.
        if let (Op::Arith(Arith::Mul), [number, Expr::Const(factor)]) = (op, &operands[..])
            && let Some(factor) = self.machine.heap.big(*factor)
            && let Some(more) = (1..=scales[1]).find(|&more| decimal::power(more) == factor)
            && (more == scales[1] || places_of(program, self.alt, number) == 0)
        {
            return self.expr(number, depth, nested, places - more);
        }
        let parts: Vec<String> = operands
            .iter()
            .enumerate()
            .map(|(i, inner)| {
                self.expr(
                    inner,
                    depth + u16::from(op.binds(i)),
                    needs_brackets(op, i, inner),
                    scales[i],
                )
            })
            .collect();
        let name = format!("{op:?}").split('(').next().unwrap_or_default().to_lowercase();
        let loose = match op {
            Op::Arith(Arith::Sub) if operands[0] == Expr::int(0) => {
                return format!("-{}", parts[1]);
            }
            Op::Concat => parts.join(" ++ "),
            Op::Arith(op) => parts.join(&format!(" {} ", op.symbol())),
            Op::Compare(op, _) => parts.join(&format!(" {} ", op.symbol())),
            Op::Equal => parts.join(" == "),
            Op::And | Op::Or | Op::Implies | Op::In => parts.join(&format!(" {name} ")),
            Op::Not if let Some((inner @ (Op::Equal | Op::In), sides)) = operands[0].split() => {
                let scales = self.operand_places(inner, sides, 0);
                let [a, b] = [0, 1].map(|at| {
                    self.expr(&sides[at], depth, needs_brackets(inner, at, &sides[at]), scales[at])
                });
                format!("{a} {} {b}", if inner == Op::In { "not in" } else { "!=" })
            }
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
            Op::Fold | Op::Scan => {
                let name = if op == Op::Fold { "fold" } else { "scan" };
                let (state, item) = (variable(depth), variable(depth + 1));
                return format!(
                    "{name}({state} = {}, {item} in {}: {})",
                    parts[1], parts[0], parts[2]
                );
            }
            Op::List => return format!("[{}]", parts.join(", ")),
            Op::Index => return format!("{}[{}]", parts[0], parts[1]),
            Op::Member(name) | Op::Field(name) => {
                return format!("{}.{}", parts[0], program.symbol(name));
            }
            Op::Descendants(rule) => return format!("{}..{}", parts[0], program.rule(rule).name),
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
            Op::Slice => return format!("{}[{}:{}]", parts[0], parts[1], parts[2]),
            Op::StartsWith => return format!("starts_with({})", parts.join(", ")),
            Op::EndsWith => return format!("ends_with({})", parts.join(", ")),
            Op::Matches(regex) => {
                return format!("matches({}, r\"{}\")", parts[0], program.terminal(regex).name);
            }
            Op::Make(variant) => {
                return format!(
                    "{}({})",
                    program.variants[variant as usize].name,
                    parts.join(", ")
                );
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
