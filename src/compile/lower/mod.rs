//! From plans to steps. A rule is compiled once for each set of demands, of constant arguments, and of members that are read.

mod elements;
mod flatten;
mod invert;
mod node;
mod sequence;
mod sites;
mod solver;

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use specgen_front::eval::MAX_STEPS;
use specgen_front::ir::{
    AltId, ConstraintId, ElemId, EnvEntry, Expr, Op, Program, RuleId, TermId, deeper,
};
use specgen_plan::Facts;
use specgen_plan::alternative::constants::Arguments;
use specgen_plan::alternative::twin::Twin;
use specgen_plan::alternative::{Demand, Wanted};
use specgen_plan::normal::with_attributes;

use crate::machine::code::Linker;
use crate::machine::output::Output;
use crate::machine::sampler::Sampler;
use crate::machine::steps::domain::Language;
use crate::machine::steps::{Choice, Code, Node, Step};

/// Past so many nodes beyond the spec's own alternatives, no more demands or constants are handed down.
const MOST_SPECIALISED: usize = 4000;
/// A twin is compiled for so many variants of its alternative.
const MOST_TWINNED: usize = 24;

/// What one node is compiled for.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Variant {
    alt: AltId,
    arguments: Arguments,
    demands: Arc<[Demand]>,
    wanted: Wanted,
}

/// The node, the weight and the threshold of each option of a site.
type Calls = Vec<(usize, u32, u32)>;

pub struct Compiler<'a, 'p> {
    program: &'p Program,
    facts: &'a Facts<'p>,
    linker: Linker<'p>,
    most_specialised: usize,
    /// It only tells the lexemes of constant tokens.
    out: Output,
    variants: IndexSet<Variant, FxBuildHasher>,
    shared_options: FxHashMap<Calls, Arc<[Choice]>>,
    samplers: FxHashMap<TermId, Arc<Sampler>>,
    languages: FxHashMap<(Result<RuleId, ElemId>, bool), Arc<Language>>,
    numerals: IndexSet<(Result<RuleId, ElemId>, Expr), FxBuildHasher>,
    spelled: Vec<ElemId>,
    /// The languages of the fields that may be reused.
    pools: Vec<Arc<Language>>,
    sites: usize,
    menus: usize,
    tables: usize,
    /// Some demand reads more values than a call can pass.
    is_too_large: bool,
    has_twins: bool,
    account: Vec<Account>,
}

/// One way in which a constraint is met in an alternative.
pub type Account = (AltId, ConstraintId, &'static str);

/// None if the spec is beyond the compiler's limits. With the same alternatives `spared`, what is
/// no twin's has the same ids.
pub fn compile(
    program: &Program,
    (spared, twins): (&[AltId], &[Twin]),
    is_editable: bool,
) -> Option<(Code, Vec<Account>)> {
    let within = |most| deeper(|| compile_within(program, (spared, twins), is_editable, most));
    within(MOST_SPECIALISED).or_else(|| within(0))
}

fn compile_within(
    program: &Program,
    (spared, twins): (&[AltId], &[Twin]),
    is_editable: bool,
    most_specialised: usize,
) -> Option<(Code, Vec<Account>)> {
    let alternatives = Vec::from_iter(twins.iter().map(|twin| twin.alternative(program)));
    let facts = &Facts::new(program, spared);
    let mut compiler = Compiler {
        program,
        facts,
        linker: Linker::new(program),
        most_specialised,
        out: Output::new(program),
        variants: IndexSet::default(),
        shared_options: FxHashMap::default(),
        samplers: FxHashMap::default(),
        languages: FxHashMap::default(),
        numerals: IndexSet::default(),
        spelled: Vec::new(),
        pools: Vec::new(),
        sites: 0,
        menus: 0,
        tables: 0,
        is_too_large: false,
        has_twins: !twins.is_empty(),
        account: Vec::new(),
    };
    compiler.linker.is_editable = is_editable;
    let (arguments, demands) = Default::default();
    let root = Variant { alt: program.root_alt(), arguments, demands, wanted: Wanted::NOTHING };
    compiler.variants.insert(root);
    let (mut nodes, mut twinned) = (Vec::new(), FxHashMap::default());
    compiler.add_variants(&mut nodes)?;
    let mut variants = FxHashMap::<AltId, Vec<usize>>::default();
    nodes.iter().enumerate().for_each(|(id, node)| variants.entry(node.alt).or_default().push(id));
    for (index, twin) in twins.iter().zip(&alternatives).enumerate() {
        for &id in variants.get(&twin.0.alt).into_iter().flatten().take(MOST_TWINNED) {
            let mut node = compiler.node(compiler.variants[id].clone(), Some(twin));
            if let Step::Body(body) = &mut node.body {
                body.twin = Some(index as u32);
            }
            twinned.insert((index, id), node);
        }
    }
    compiler.add_variants(&mut nodes)?;
    // A stencil writes no tokens, has no favourites, and records nothing.
    if program.lexer.is_none() && program.settings.swarm == 0 && !is_editable {
        flatten::flatten(&mut nodes);
        twinned.values_mut().for_each(|twin| flatten::flatten_step(&mut twin.body, &nodes));
    }
    let code = Code {
        nodes,
        twins: twinned,
        spelled: compiler.spelled,
        sites: compiler.sites,
        menus: compiler.menus,
        tables: compiler.tables,
        numerals: compiler.numerals.len(),
        pools: compiler.pools.len(),
        ..Code::of_expressions(compiler.linker)
    };
    Some((code.compacted(), compiler.account))
}

impl Compiler<'_, '_> {
    fn may_specialise(&self) -> bool {
        self.most_specialised > 0
            && self.variants.len() < self.program.alts.len() + self.most_specialised
    }

    /// Compiles those that have been called for, and have no node yet.
    fn add_variants(&mut self, nodes: &mut Vec<Node>) -> Option<()> {
        while let Some(variant) = self.variants.get_index(nodes.len()).cloned() {
            nodes.push(self.node(variant, None));
            (nodes.len() <= self.program.alts.len() + 16 * MOST_SPECIALISED).then_some(())?;
        }
        (!self.is_too_large).then_some(())
    }
}

impl Code {
    /// A copy lies together in memory, where the original lies among all that compiling has freed.
    /// A large spec runs a tenth faster for that.
    fn compacted(self) -> Code {
        self.clone()
    }

    /// What the linker's expressions need, and no steps.
    pub fn of_expressions(mut linker: Linker<'_>) -> Code {
        linker.link();
        let Linker {
            program, mut constants, members, functions, reads_offsets, memo_entries, ..
        } = linker;
        Code {
            nodes: Vec::new(),
            twins: FxHashMap::default(),
            functions,
            members,
            texts: program.heap.texts().map(|text| constants.text(text)).collect(),
            constants_footprint: constants.footprint(),
            constants,
            spelled: Vec::new(),
            sites: 0,
            menus: 0,
            tables: 0,
            numerals: 0,
            pools: 0,
            memo_entries,
            most_steps: program.limits.budget(MAX_STEPS).min(i64::MAX as u64) as i64,
            collects: program.rules.iter().any(|rule| rule.collected),
            reads_positions: reads_offsets || program.alts.iter().any(|alt| alt.here.is_some()),
            is_unsure: hoists_in_a_circle(program),
        }
    }
}

/// Whether the declaration of a hoisted name depends on such a name. The reference evaluator then
/// goes over the input several times, and which answer it settles on cannot be told from one pass.
pub fn hoists_in_a_circle(program: &Program) -> bool {
    let is_whole = |part: &Expr| matches!(part, Expr::Op(Op::Env(entry), _) if program.env[usize::from(*entry)] == EnvEntry::Whole);
    program.alts.iter().any(|alt| {
        alt.declares.iter().any(|declare| {
            matches!(program.env[usize::from(declare.entry)], EnvEntry::Names { whole: Some(_) })
                && with_attributes(&declare.pairs, &|index| {
                    Some(&alt.lets[usize::from(index)].expr)
                })
                .contains(&is_whole)
        })
    })
}
