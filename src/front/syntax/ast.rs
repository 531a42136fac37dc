//! A spec as it was written.

use dashu_int::IBig;

use super::{Diagnostic, Span};

#[derive(Debug)]
pub enum Item {
    UseModule(Name, Name),
    UseFile(String, Span),
    Rule(Rule),
    /// In a mode of the lexer, or in the main one.
    Skip(Option<Name>, Vec<Branch>, Vec<Action>),
    Reject(Vec<Branch>),
    Setting(Name, Expr),
    Type(Name, Vec<Variant>),
    Names(Namespace),
    Function(Function),
    Constant(Name, Option<Type>, Expr),
    Statement(Statement),
}

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct Rule {
    pub name: Name,
    pub params: Vec<(Name, Type)>,
    pub alts: Vec<Alternative>,
    /// It is written with `|=`, and adds to a rule that is defined elsewhere.
    pub extends: bool,
    pub token: bool,
    /// For a token: the lexer's mode in which it is one, and what it does to the modes.
    pub mode: Option<Name>,
    pub actions: Vec<Action>,
    pub hint: Option<(Name, Expr)>,
}

#[derive(Debug)]
pub struct Alternative {
    pub branch: Branch,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Branch {
    pub weight: Option<u32>,
    pub elements: Vec<Element>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Element {
    pub label: Option<Name>,
    pub atom: Atom,
    pub suffix: Option<Suffix>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Atom {
    Literal(Vec<u8>),
    Caseless(Vec<u8>),
    Regex(Regex),
    Rule(Name, Vec<Expr>),
    /// `codec<rule[args]>`
    Encoded(Name, Name, Vec<Expr>),
    /// `bits<name:width, ...>`
    Bits(Name, Vec<(Name, IBig)>),
    Group(Vec<Branch>),
    Layout(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Regex {
    pub pattern: String,
    pub bytes: bool,
    /// Of the pattern, without its quotes.
    pub span: Span,
}

#[derive(Debug)]
pub enum Suffix {
    Optional,
    Star,
    Plus,
    Count(Expr),
    /// `{bytes: length}`
    Fill(Name, Expr),
    Range(Expr, Option<Expr>),
}

#[derive(Debug)]
pub enum Statement {
    Require(Require),
    Let(Name, Option<Type>, Expr),
    When(Expr),
    Prefer(Expr),
    Scope(Vec<Name>),
    Declare(Box<Declare>),
}

#[derive(Debug)]
pub struct Require {
    pub name: Name,
    pub expr: Expr,
    /// Where the keyword stands, to find the doc comment above it.
    pub start: usize,
}

#[derive(Debug)]
pub struct Declare {
    pub names: Name,
    pub key: Expr,
    pub value: Option<Expr>,
    pub forgets: bool,
    pub each: Option<(Name, Expr)>,
    pub filter: Option<Expr>,
    pub after: Option<Name>,
}

#[derive(Debug)]
pub struct Namespace {
    pub name: Name,
    pub ty: Type,
    pub hoisted: bool,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub params: Vec<(Name, Type)>,
    pub result: Type,
    /// None for a host function.
    pub body: Option<Expr>,
}

#[derive(Debug)]
pub struct Variant {
    pub name: Name,
    pub fields: Vec<(Name, Type)>,
}

#[derive(Debug)]
pub enum Type {
    Named(Name),
    List(Box<Type>),
    Names(Box<Type>),
    Unit,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    depth: usize,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    Regex(Regex),
    Unit,
    This,
    Name(Name),
    Call(Name, Vec<Expr>),
    Member(Box<Expr>, Name),
    Descendants(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    List(Vec<Expr>),
    Comprehension {
        body: Box<Expr>,
        var: Name,
        list: Box<Expr>,
        filter: Option<Box<Expr>>,
    },
    Quantifier {
        all: bool,
        var: Name,
        list: Box<Expr>,
        body: Box<Expr>,
    },
    /// `name(state = first, var in list: step)`, with the parts `[list, first, step]`.
    Fold {
        name: Name,
        state: Name,
        var: Name,
        parts: Box<[Expr; 3]>,
    },
    Binary(Binary, Box<Expr>, Box<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    Is(Box<Expr>, Name),
    Not(Box<Expr>),
    Minus(Box<Expr>),
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<Arm>),
    Block(Vec<(Name, Expr)>, Box<Expr>),
}

#[derive(Debug)]
pub enum Literal {
    Int(IBig),
    /// Its digits, and how many of them follow the point.
    Decimal(IBig, u16),
    Text(Vec<u8>),
    Bool(bool),
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<Pattern>,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub enum Pattern {
    /// `_`, a variant, or a new variable.
    Name(Name),
    Variant(Name, Vec<Pattern>),
    Literal(Literal, Span),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Implies,
    Or,
    And,
    In,
    NotIn,
    Concat,
    Arith(Arith),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arith {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Comparison {
    pub const ALL: [Comparison; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge];

    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
        }
    }

    pub fn negated(self) -> Comparison {
        [Self::Ne, Self::Eq, Self::Ge, Self::Gt, Self::Le, Self::Lt][self as usize]
    }

    /// The comparison that says the same of swapped operands.
    pub fn flipped(self) -> Comparison {
        [Self::Eq, Self::Ne, Self::Gt, Self::Ge, Self::Lt, Self::Le][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

impl Arith {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"][self as usize]
    }
}

const MAX_DEPTH: usize = 1000;

impl Expr {
    /// Refuses an expression so deep that walking or dropping it could exhaust the stack.
    pub fn new(kind: ExprKind, span: Span) -> Result<Expr, Diagnostic> {
        // Arms, links and bindings become nested expressions in the IR.
        let own = match &kind {
            ExprKind::Match(_, arms) => arms.iter().map(|arm| arm.patterns.len()).sum(),
            ExprKind::Compare(_, links) => links.len(),
            ExprKind::Block(lets, _) => lets.len(),
            _ => 0,
        };
        let mut depth = 0;
        kind.each_operand(|operand| depth = depth.max(operand.depth));
        depth += own + 1;
        if depth > MAX_DEPTH {
            return Err(Diagnostic::error(
                span,
                format!("this expression nests deeper than the limit of {MAX_DEPTH}"),
            ));
        }
        Ok(Expr { kind, span, depth })
    }
}

impl ExprKind {
    pub fn each_operand<'e>(&'e self, mut visit: impl FnMut(&'e Expr)) {
        match self {
            Self::Literal(_) | Self::Regex(_) | Self::Unit | Self::This | Self::Name(_) => {}
            Self::Call(_, items) | Self::List(items) => items.iter().for_each(visit),
            Self::Member(a, _)
            | Self::Descendants(a, _)
            | Self::Is(a, _)
            | Self::Not(a)
            | Self::Minus(a) => visit(a),
            Self::Index(a, b)
            | Self::Binary(_, a, b)
            | Self::Quantifier { list: a, body: b, .. } => {
                visit(a);
                visit(b);
            }
            Self::Slice(a, from, to) => {
                [a].into_iter().chain(from).chain(to).for_each(|operand| visit(operand))
            }
            Self::Comprehension { body, list, filter, .. } => {
                [body, list].into_iter().chain(filter).for_each(|operand| visit(operand));
            }
            Self::Compare(first, links) => {
                links.iter().map(|link| &link.1).chain([&**first]).for_each(visit)
            }
            Self::If(parts) | Self::Fold { parts, .. } => parts.iter().for_each(visit),
            Self::Match(value, arms) => {
                arms.iter()
                    .flat_map(|arm| arm.guard.iter().chain([&arm.body]))
                    .chain([&**value])
                    .for_each(visit);
            }
            Self::Block(lets, body) => {
                lets.iter().map(|binding| &binding.1).chain([&**body]).for_each(visit)
            }
        }
    }
}

/// What a token does to the lexer's mode: a verb, and perhaps a mode.
pub type Action = (Name, Option<Name>);
