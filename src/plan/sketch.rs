//! Each element in the form that generating reads most: literals ready to copy, wrappers gone,
//! and the odds of each choice worked out for each size budget.

use super::{Appetite, Plan};
use crate::ir::{ElemId, Kind, Layout, Pattern, Program, RuleId, Size, TermId};

pub enum Sketch {
    Nothing,
    Byte(u8),
    Text(Box<[u8]>),
    /// A regex in a grammar on bytes, with its least length.
    Regex(Pattern, u64),
    Token(TermId),
    Layout(Layout),
    Seq(Sequence),
    Choice(Menu),
    /// One that has a choice, a `@size` or recursion. Any other is replaced by its body.
    Rule(RuleId),
    Repeat {
        item: Part,
        min: u64,
        max: u64,
    },
}

#[derive(Clone, Copy)]
pub struct Part {
    pub id: ElemId,
    pub size: Size,
    pub appetite: Appetite,
    pub repeats: bool,
    /// It is a fixed text or a layout hint, and nothing reads it or its position.
    pub literal: bool,
}

pub struct Sequence {
    pub parts: Box<[Part]>,
    /// The least that they need, and how many of them can grow.
    pub needed: u64,
    pub growing: u64,
    /// The only one that can vary in length.
    pub sole: Option<usize>,
}

/// Weighted options.
pub struct Menu {
    pub options: Box<[(u64, Part)]>,
    /// The smallest that has weight, which leads to no cycle.
    pub smallest: usize,
    /// From this budget on, every option fits.
    roomy: u64,
    /// For each budget up to `TABLED` and then for a roomy and a large one, of all options and then of those
    /// that can grow: the share of 2^32 that those up to each one have. Empty where none fits.
    tables: Box<[Box<[u32]>]>,
}

/// Below this many spare bytes, nothing is stretched to use them.
pub const SLACK: u64 = 8;
const TABLED: u64 = 24;
const LARGE: u64 = 1000;

/// Whether an option of this size suits a budget.
pub fn fits(size: Size, bytes: u64) -> bool {
    size.min < bytes || !size.branches && (size.max <= bytes + 2 * SLACK || size.min <= SLACK)
}

impl Part {
    pub fn new(plan: &Plan, id: ElemId) -> Part {
        let element = plan.program.element(id);
        let fixed = match element.kind {
            Kind::Terminal(terminal) => plan.program.terminal(terminal).pattern.literal().is_some(),
            ref kind => matches!(kind, Kind::Layout(_)),
        };
        let literal = fixed && element.label.is_none() && !element.observed && !plan.reads_offsets;
        Part {
            id,
            size: element.drawn,
            appetite: plan.appetite[id],
            repeats: element.kind.item().is_some(),
            literal,
        }
    }
}

impl Sequence {
    pub fn new(plan: &Plan, items: &[ElemId]) -> Sequence {
        let parts: Box<[Part]> = items.iter().map(|&id| Part::new(plan, id)).collect();
        let needed = parts.iter().fold(0u64, |sum, part| sum.saturating_add(part.size.min));
        let mut varying =
            (0..parts.len()).filter(|&index| parts[index].size.min != parts[index].size.max);
        let sole =
            varying.next().filter(|&first| parts[first].size.branches && varying.next().is_none());
        Sequence {
            needed,
            growing: parts.iter().filter(|part| part.size.branches).count() as u64,
            sole,
            parts,
        }
    }
}

impl Menu {
    pub fn new(options: Box<[(u64, Part)]>) -> Menu {
        let rank = |index: &usize| {
            (options[*index].0 == 0, options[*index].1.size.min, options[*index].1.size.height)
        };
        let smallest = (0..options.len()).min_by_key(rank).unwrap_or(0);
        let roomy =
            options.iter().map(|option| option.1.size.min.saturating_add(1)).max().unwrap_or(0);
        // A large budget is better spread over a structure than poured into one flat list.
        let appetite = |part: &Part| part.appetite.hinted || part.appetite.nests;
        let best = options.iter().any(|option| option.0 > 0 && appetite(&option.1));
        let table = |(bytes, growing): (u64, bool)| {
            let suits = |part: &Part| {
                fits(part.size, bytes)
                    && (!growing
                        || part.size.branches && (bytes < u64::MAX || appetite(part) == best))
            };
            let weights = options
                .iter()
                .map(|(weight, part)| if suits(part) { u128::from(*weight) } else { 0 });
            let (total, mut sum) = (weights.clone().sum::<u128>(), 0);
            let share = |weight| {
                sum += weight;
                u32::try_from((sum << 32) / total).unwrap_or(u32::MAX)
            };
            if total == 0 { Box::default() } else { weights.map(share).collect() }
        };
        let budgets = (0..roomy.min(TABLED))
            .chain([roomy, u64::MAX])
            .flat_map(|bytes| [(bytes, false), (bytes, true)]);
        Menu { tables: budgets.map(table).collect(), options, smallest, roomy }
    }

    /// The option that 32 random bits choose among those that fit, and with `growing` can grow.
    /// None where the tables do not tell.
    #[inline]
    pub fn choose(&self, bytes: u64, growing: bool, bits: u32) -> Option<usize> {
        let row = if bytes >= self.roomy {
            self.tables.len() / 2 - 1 - usize::from(bytes < LARGE)
        } else {
            Some(bytes as usize).filter(|_| bytes < TABLED)?
        };
        let (table, bits) = (&self.tables[2 * row + usize::from(growing)], bits.min(u32::MAX - 1));
        (!table.is_empty()).then(|| table.iter().filter(|&&share| share <= bits).count())
    }
}

impl Sketch {
    pub fn new(plan: &Plan, mut id: ElemId) -> Sketch {
        let program: &Program = &plan.program;
        loop {
            id = match &program.element(id).kind {
                &Kind::Repeat { item, min, max } => {
                    return Sketch::Repeat { item: Part::new(plan, item), min, max };
                }
                _ if program.lexer.is_none() && program.element(id).size.max == 0 => {
                    return Sketch::Nothing;
                }
                Kind::Terminal(terminal) => {
                    let pattern = &program.terminal(*terminal).pattern;
                    return match pattern.literal() {
                        _ if program.terminal(*terminal).token.is_some() => {
                            Sketch::Token(*terminal)
                        }
                        Some(&[byte]) => Sketch::Byte(byte),
                        Some(text) => Sketch::Text(text.into()),
                        None => Sketch::Regex(pattern.clone(), pattern.lengths().0),
                    };
                }
                Kind::Call(rule, _) => match &plan.choices(*rule).picks[..] {
                    [only]
                        if !program.rule(*rule).recursive
                            && program.rule(*rule).size_hint.is_none() =>
                    {
                        program.alt(only.alt).body
                    }
                    _ => return Sketch::Rule(*rule),
                },
                Kind::Group(inner) => *inner,
                Kind::Seq(items) if items.len() == 1 => items[0],
                Kind::Seq(items) => return Sketch::Seq(Sequence::new(plan, items)),
                Kind::Choice(branches) => return Sketch::Choice(Menu::of_branches(plan, branches)),
                Kind::Layout(hint) => return Sketch::Layout(*hint),
                Kind::Counted { .. } | Kind::Encoded(..) => unreachable!("these are never bare"),
            };
        }
    }
}

impl Menu {
    pub fn of_branches(plan: &Plan, branches: &[(u32, ElemId)]) -> Menu {
        let any_weight = branches.iter().any(|branch| branch.0 > 0);
        Menu::new(
            branches
                .iter()
                .map(|&(weight, id)| {
                    (u64::from(if any_weight { weight } else { 1 }) << 12, Part::new(plan, id))
                })
                .collect(),
        )
    }
}
