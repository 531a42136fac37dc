//! Checked expressions. Every implicit conversion is explicit, and bound variables are de Bruijn
//! indices, so an expression can be moved and compared without renaming.

use super::{Arith, Codec, Comparison, FIRST_PARAM, RuleId, Slot, Symbol, TermId, Value, deeper};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    Const(Value),
    /// `self`, a parameter, a label, or an environment.
    Slot(Slot),
    /// An attribute of this alternative.
    Let(u16),
    /// A bound variable; 0 is the innermost.
    Local(u16),
    /// A value that is given with each evaluation. Only plans have these.
    Hole(u8),
    Op(Op, Box<[Expr]>),
}

/// The place of a comparison that the spec's author did not write.
pub const NO_PLACE: u32 = u32::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Not,
    And,
    Or,
    Implies,
    If,
    /// `[list, body]`, binding the element.
    Forall,
    Exists,
    /// `[list, filter, body]`, binding the element.
    Map,
    /// `[list, first, step]`, binding the state. The step is an `Each`.
    Fold,
    /// The same, and gives the state after each item.
    Scan,
    /// `[body]`, binding the element of the `Fold` around it.
    Each,
    /// `[value, body]`, binding the value.
    Bind,
    Call(u32),
    Present,
    /// Turns an error into excused.
    Excuse,
    /// Its operand has no free variables, so one statement evaluates it once.
    Cached,
    /// `[list, key, probe]`: a sublist that keeps every element whose key may equal the probe.
    Matching,

    Arith(Arith),
    /// Of integers, with its place in the spec.
    Compare(Comparison, u32),
    /// Of anything else.
    Equal,
    /// Of two texts, or two lists: -1, 0 or 1.
    Order,

    Member(Symbol),
    Descendants(RuleId),
    /// The items of a repetition's node.
    Items,
    Offset,
    /// The text of a node, skipped text aside.
    Content,
    Text,
    Len,
    Bytes,
    Chars,
    /// `[text, base]`
    Int,
    Be,
    Le,
    /// `[number, base]`
    Digits,
    Contains,
    StartsWith,
    EndsWith,
    Matches(TermId),
    Lower,
    Upper,
    Split,
    /// A text as a number of units, each with so many places.
    Decimal(u16),
    /// Such a number as text.
    Point(u16),
    Transform(Transform),
    /// `[text, list of five parameters]`
    Crc,
    /// `[list of edges, start]`
    Reachable,
    Crc32,
    Adler32,
    Decode(Codec),

    List,
    Count,
    Sum,
    Min,
    Max,
    Distinct,
    Range,
    /// Of lists, or of texts.
    Concat,
    /// A list of lists as one list.
    Flatten,
    /// `[list, keys]`: the list in the order of its keys, which are numbers, texts or lists.
    Sorted,
    Reversed,
    /// `[list or namespace, index or key, value]`
    Put,
    /// `[texts, separator]`
    Join,
    /// In a list, a text or a namespace.
    Index,
    Slice,
    /// `[value, list or namespace]`
    In,

    Make(u32),
    Is(u32),
    Field(Symbol),

    /// An entry of an environment.
    Env(u16),
    LocalNames,
    /// Of a namespace or, in a plan, the positions in a list or a text.
    Keys,
    Values,
}

impl Op {
    /// Whether the operand at `index` sees one more bound variable.
    pub fn binds(self, index: usize) -> bool {
        match self {
            Op::Forall | Op::Exists | Op::Bind | Op::Matching => index == 1,
            Op::Map => index > 0,
            Op::Fold | Op::Scan => index == 2,
            Op::Each => true,
            _ => false,
        }
    }

    pub fn of<const N: usize>(self, operands: [Expr; N]) -> Expr {
        Expr::Op(self, operands.into())
    }
}

impl Expr {
    pub const TRUE: Expr = Expr::Const(Value::TRUE);
    pub const FALSE: Expr = Expr::Const(Value::FALSE);

    /// The hole for the item of a list, or for a text that is being tried.
    pub const ITEM: Expr = Expr::Hole(0);

    pub fn int(n: i64) -> Expr {
        Expr::Const(Value::Int(n))
    }

    pub fn arith(op: Arith, a: Expr, b: Expr) -> Expr {
        Op::Arith(op).of([a, b])
    }

    pub fn compare(op: Comparison, a: Expr, b: Expr) -> Expr {
        Op::Compare(op, NO_PLACE).of([a, b])
    }

    pub fn all(parts: impl IntoIterator<Item = Expr>) -> Expr {
        parts.into_iter().reduce(|a, b| Op::And.of([a, b])).unwrap_or(Expr::TRUE)
    }

    pub fn any(parts: impl IntoIterator<Item = Expr>) -> Expr {
        parts.into_iter().reduce(|a, b| Op::Or.of([a, b])).unwrap_or(Expr::FALSE)
    }

    /// The operator and its operands, for matching on both at once.
    pub fn split(&self) -> Option<(Op, &[Expr])> {
        if let Expr::Op(op, operands) = self { Some((*op, operands)) } else { None }
    }

    /// Calls `visitor` on this expression and everything in it, outermost first.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Expr)) {
        visitor(self);
        if let Expr::Op(_, operands) = self {
            operands.iter().for_each(|operand| operand.visit(visitor));
        }
    }

    pub fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self)
            || self
                .split()
                .is_some_and(|(_, operands)| operands.iter().any(|operand| operand.contains(test)))
    }

    pub fn size(&self) -> usize {
        1 + self.split().map_or(0, |(_, operands)| operands.iter().map(Expr::size).sum())
    }

    /// Copies the expression, with each outermost part replaced for which `change` has a
    /// replacement. `change` is also told how many binders stand above the part.
    pub fn replace(&self, change: &mut impl FnMut(&Expr, u16) -> Option<Expr>) -> Expr {
        self.replace_under(0, change)
    }

    fn replace_under(
        &self,
        depth: u16,
        change: &mut impl FnMut(&Expr, u16) -> Option<Expr>,
    ) -> Expr {
        change(self, depth).unwrap_or_else(|| match self {
            Expr::Op(op, operands) => deeper(|| {
                let operands = operands.iter().enumerate();
                Expr::Op(
                    *op,
                    operands
                        .map(|(i, e)| e.replace_under(depth + u16::from(op.binds(i)), change))
                        .collect(),
                )
            }),
            leaf => leaf.clone(),
        })
    }

    /// The same operator on changed operands.
    pub fn map_operands(&self, change: impl FnMut(&Expr) -> Expr) -> Expr {
        match self {
            Expr::Op(op, operands) => {
                deeper(|| Expr::Op(*op, operands.iter().map(change).collect()))
            }
            leaf => leaf.clone(),
        }
    }

    /// Whether it reads a variable bound outside it whose index passes `test`.
    pub fn reads_local(&self, test: &impl Fn(u16) -> bool) -> bool {
        fn search(expr: &Expr, depth: u16, test: &impl Fn(u16) -> bool) -> bool {
            match expr {
                Expr::Local(index) => *index >= depth && test(index - depth),
                Expr::Op(op, operands) => operands
                    .iter()
                    .enumerate()
                    .any(|(i, e)| search(e, depth + u16::from(op.binds(i)), test)),
                _ => false,
            }
        }
        search(self, 0, test)
    }

    pub fn is_closed(&self) -> bool {
        !self.reads_local(&|_| true)
    }

    /// The expression as it reads under `by` more binders.
    pub fn shifted(&self, by: u16) -> Expr {
        self.replace(&mut |part, depth| match *part {
            Expr::Local(index) if index >= depth => Some(Expr::Local(index + by)),
            _ => None,
        })
    }

    /// An expression of a rule's parameters as it reads at a call with these arguments.
    pub fn at_call(&self, args: &[Expr]) -> Expr {
        self.replace(&mut |part, depth| match part {
            Expr::Slot(slot) => {
                args.get(slot.checked_sub(FIRST_PARAM)? as usize).map(|arg| arg.shifted(depth))
            }
            _ => None,
        })
    }

    /// Removes the innermost binders, putting `values` for their variables, outermost first.
    pub fn instantiate(&self, values: &[Expr]) -> Expr {
        let count = values.len() as u16;
        self.replace(&mut |part, depth| match *part {
            Expr::Local(index) if index >= depth + count => Some(Expr::Local(index - count)),
            Expr::Local(index) if index >= depth => {
                Some(values[(count - 1 - (index - depth)) as usize].shifted(depth))
            }
            _ => None,
        })
    }

    /// Puts `value` for the innermost variable, under the same binder.
    pub fn with_variable(&self, value: &Expr) -> Expr {
        self.replace(&mut |part, depth| (*part == Expr::Local(depth)).then(|| value.shifted(depth)))
    }

    /// Puts `new`, which has no free variables, wherever `old` stands.
    pub fn substitute(&self, old: &Expr, new: &Expr) -> Expr {
        self.replace(&mut |part, _| (part == old).then(|| new.clone()))
    }

    pub fn has(&self, part: &Expr) -> bool {
        self.contains(&|inner| inner == part)
    }

    /// The operands of a tree of `op`s, from left to right.
    pub fn operands_of(&self, op: Op) -> Vec<&Expr> {
        match self {
            Expr::Op(found, operands) if *found == op => {
                operands.iter().flat_map(|e| e.operands_of(op)).collect()
            }
            _ => vec![self],
        }
    }
}

/// A function from bytes to bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Transform {
    Md5,
    Sha1,
    Sha256,
    Sha512,
    Hex,
    Unescape,
}
