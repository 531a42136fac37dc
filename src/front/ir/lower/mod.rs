//! From parsed files to a checked [`Program`]: resolves names, checks types, and reports every
//! mistake that it can find in one run.

mod attributes;
mod block;
mod builtin;
mod constants;
mod decimals;
mod expr;
mod extensions;
mod grammar;
mod lints;
mod matching;
mod modes;
mod settings;
mod tokens;
mod types;

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::load::{self, File};
use super::*;
use crate::syntax::ast::{self, Item, Name};
use crate::syntax::{self, Diagnostic, did_you_mean};
pub use builtin::built_in_functions;
use rustc_hash::FxHashSet;
use types::Type;

/// Each node with a scope copies the environment, whose indices are 16 bits wide.
const MAX_ENTRIES: usize = 1000;
/// Explaining a mistake can take a pass over the whole spec, and only the first few are shown.
const MAX_PROBLEMS: usize = 200;

/// A spec to compile, and what the caller changes about it.
#[derive(Default, Clone)]
pub struct Request {
    pub start: Option<String>,
    pub extra: Vec<String>,
    pub ignore: Vec<String>,
    pub host: Vec<(String, HostFunction)>,
    pub limits: Limits,
    pub alphabet: Option<Alphabet>,
}

pub enum Failure {
    /// Something is wrong that has no place in the spec.
    Call(String),
    Located(Sources, Vec<Diagnostic>),
}

/// The program and its warnings.
pub fn compile(origin: &Origin, request: &Request) -> Result<(Program, Vec<Diagnostic>), Failure> {
    let (mut sources, mut problems) = (Sources::default(), Vec::new());
    let mut files = load::load(origin, &mut sources, &mut problems).map_err(Failure::Call)?;
    for (number, text) in (1..).zip(&request.extra) {
        let id = sources.add(format!("extra_{number}"), text.clone());
        let items = syntax::parse_expr(id, text, &mut problems).map(|expr| {
            let name = Name { text: format!("extra_{number}"), span: expr.span };
            Item::Statement(ast::Statement::Require(ast::Require { name, expr, start: 0 }))
        });
        files.push(File { items: items.into_iter().collect(), standard: false, id });
    }
    if !problems.is_empty() {
        problems.extend(misspellings(&sources, request, &files));
        problems.sort_by_key(|problem| problem.span);
        return Err(Failure::Located(sources, problems));
    }
    let problems = extensions::apply(&mut files);
    if !problems.is_empty() {
        return Err(Failure::Located(sources, problems));
    }
    let mut lowerer = Lowerer::new(
        Program { sources, limits: request.limits, ..Program::default() },
        request,
        &files,
    );
    lowerer.run().map_err(Failure::Call)?;
    let Lowerer { program, problems, refusal, .. } = lowerer;
    let mut problems = refusal.map_or(problems, |refusal| vec![refusal]);
    problems.sort_by_key(|problem| (problem.warning, problem.span));
    problems.dedup();
    if problems.iter().any(|problem| !problem.warning) {
        Err(Failure::Located(program.sources, problems))
    } else {
        Ok((program, problems))
    }
}

/// Among what could be read of files with mistakes, the names that nothing defines. Any other
/// mistake may only follow from what is missing, and so may a name that a broken item seems to define.
fn misspellings(sources: &Sources, request: &Request, files: &[File]) -> Vec<Diagnostic> {
    let uses = files.iter().flat_map(|file| &file.items);
    let uses = uses.filter(|item| matches!(item, Item::UseFile(..) | Item::UseModule(..)));
    let written = sources.all().flat_map(|source| source.text.lines());
    let is_all_read = written.filter(|line| line.trim_start().starts_with("use ")).count()
        == uses.clone().count()
        && (uses.count() == 0 || files.len() > 1);
    let program =
        Program { sources: sources.clone(), limits: request.limits, ..Program::default() };
    let mut lowerer = Lowerer::new(program, request, files);
    let _ = lowerer.run();
    let defined: FxHashSet<&str> =
        sources.all().flat_map(|source| syntax::token::seemingly_defined(&source.text)).collect();
    lowerer.problems.retain(|problem| {
        let name = &sources.get(problem.span.file).text[problem.span.range()];
        is_all_read
            && problem.message.ends_with(&format!(" named `{name}`"))
            && !defined.contains(name)
    });
    lowerer.problems.dedup();
    lowerer.problems
}

struct Lowerer<'a> {
    program: Program,
    request: &'a Request,
    files: &'a [File],
    problems: Vec<Diagnostic>,
    /// The limit that stopped the work. What is found after that is no fault of the spec's.
    refusal: Option<Diagnostic>,
    rules: Table<RuleId>,
    functions: Table<u32>,
    types: Table<u32>,
    variants: Table<u32>,
    namespaces: Table<u16>,
    constants: Table<u32>,
    constant_values: Vec<constants::Constant<'a>>,
    symbols: FxHashMap<String, Symbol>,
    literals: FxHashMap<Vec<u8>, TermId>,
    /// The other terminals of the grammar, by a hash of their patterns.
    patterns: FxHashMap<u64, Vec<TermId>>,
    pattern_bytes: usize,
    test_terminals: FxHashMap<u64, Vec<TermId>>,
    constraint_ids: FxHashMap<&'a str, usize>,
    places: FxHashMap<Span, u32>,
    /// The input is split into tokens.
    tokenised: bool,
    rule_sources: Vec<&'a ast::Rule>,
    rule_params: Vec<Vec<Type>>,
    blocks: Vec<Block<'a>>,
    terminal_spans: Vec<Span>,
    signatures: Vec<(Vec<Type>, Type)>,
    type_names: Vec<&'a str>,
    /// For each variant: its type, and its fields' types.
    variant_types: Vec<(u32, Vec<Type>)>,
    namespace_types: FxHashMap<u16, Type>,
    member_types: FxHashMap<(RuleId, Symbol), Option<Type>>,
    ignored: Vec<&'a str>,
}

/// What is left to lower of an alternative once its grammar is in place.
#[derive(Default)]
struct Block<'a> {
    statements: Vec<&'a ast::Statement>,
    /// Arguments and computed counts, with their elements.
    computed: Vec<(ElemId, &'a [ast::Expr])>,
    lets: Vec<(&'a Name, Type)>,
}

/// One namespace of the spec. The user's definitions shadow the standard library's, except within
/// the standard library.
struct Table<T> {
    what: &'static str,
    layers: [FxHashMap<String, (T, Span)>; 2],
    helped: Cell<usize>,
}

impl<T: Copy> Table<T> {
    fn new(what: &'static str) -> Table<T> {
        Table { what, layers: Default::default(), helped: Cell::new(0) }
    }

    /// Help that takes a search, which only the first mistakes get.
    fn help(&self, search: impl FnOnce() -> Option<String>) -> Option<String> {
        (self.helped.replace(self.helped.get() + 1) < MAX_PROBLEMS).then(search)?
    }

    fn get(&self, name: &str, standard: bool) -> Option<T> {
        self.layers[usize::from(standard)..]
            .iter()
            .find_map(|layer| layer.get(name))
            .map(|entry| entry.0)
    }

    fn define(
        &mut self,
        name: &Name,
        standard: bool,
        value: T,
        sources: &Sources,
    ) -> Option<Diagnostic> {
        let (_, first) = *self.layers[usize::from(standard)]
            .entry(name.text.clone())
            .or_insert((value, name.span));
        (first != name.span).then(|| {
            Diagnostic::error(
                name.span,
                format!("the {} `{}` is defined twice", self.what, name.text),
            )
            .with_help(
                self.help(|| Some(format!("it is also defined at {}", sources.locate(first)))),
            )
        })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().flat_map(|layer| layer.keys()).map(String::as_str)
    }

    fn find(&self, name: &Name, standard: bool) -> Result<T, Diagnostic> {
        self.get(&name.text, standard).ok_or_else(|| {
            Diagnostic::error(name.span, format!("no {} named `{}`", self.what, name.text))
                .with_help(self.help(|| did_you_mean(&name.text, self.names())))
        })
    }
}

impl<'a> Lowerer<'a> {
    fn new(mut program: Program, request: &'a Request, files: &'a [File]) -> Self {
        program.variants.push(Variant { name: "pair".to_owned(), fields: Vec::new() });
        program.standard_files =
            files.iter().filter(|file| file.standard).map(|file| file.id).collect();
        Lowerer {
            program,
            request,
            files,
            problems: Vec::new(),
            rules: Table::new("rule"),
            functions: Table::new("function"),
            types: Table::new("type"),
            variants: Table::new("variant"),
            namespaces: Table::new("namespace"),
            constants: Table::new("constant"),
            constant_values: Vec::new(),
            symbols: FxHashMap::default(),
            literals: FxHashMap::default(),
            refusal: None,
            patterns: FxHashMap::default(),
            pattern_bytes: 0,
            test_terminals: FxHashMap::default(),
            constraint_ids: FxHashMap::default(),
            places: FxHashMap::default(),
            tokenised: false,
            rule_sources: Vec::new(),
            rule_params: Vec::new(),
            blocks: Vec::new(),
            terminal_spans: Vec::new(),
            signatures: Vec::new(),
            type_names: Vec::new(),
            variant_types: vec![(NONE, Vec::new())],
            namespace_types: FxHashMap::default(),
            member_types: FxHashMap::default(),
            ignored: Vec::new(),
        }
    }

    fn items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.files.iter().flat_map(|file| &file.items)
    }

    fn run(&mut self) -> Result<(), String> {
        self.define_names();
        self.define_signatures();
        self.lower_grammar()?;
        self.lower_settings();
        self.lower_constants();
        self.infer_attribute_types();
        self.lower_functions();
        AltId::below(self.program.alts.len()).for_each(|alt| self.lower_block(alt));
        self.lower_expected();
        if self.failed() {
            return Ok(());
        }
        if let Some(name) =
            self.request.ignore.iter().find(|name| !self.ignored.contains(&name.as_str()))
        {
            return Err(self.program.no_such_constraint(name));
        }
        let lets = self.blocks.iter().flat_map(|block| &block.lets);
        self.program.attribute_types =
            lets.map(|(name, ty)| (name.span, self.describe(ty))).collect();
        self.problems.extend(lints::late_declarations(&self.program));
        self.forward_attributes();
        self.publish_attributes();
        self.build_automata();
        if self.failed() {
            return Ok(());
        }
        if let Some(alphabet) = &self.request.alphabet {
            narrowing::narrow(&mut self.program, alphabet);
            self.program.alphabet = Some(alphabet.clone());
        }
        analysis::measure(&mut self.program);
        self.check_finite();
        if !self.failed() {
            analysis::observe(&mut self.program);
            steer::attach(&mut self.program);
        }
        Ok(())
    }

    fn define_names(&mut self) {
        let mut functions = 0;
        for item in self.items() {
            let problem = match item {
                // The root file's `start` takes the place of that of a spec which it uses.
                Item::Rule(rule)
                    if rule.name.text == "start"
                        && rule.name.span.file != 0
                        && self.rules.layers[0]
                            .get("start")
                            .is_some_and(|first| first.1.file == 0) =>
                {
                    None
                }
                Item::Rule(rule) => {
                    self.rule_sources.push(rule);
                    let params = rule.params.iter().map(|param| param.0.text.clone()).collect();
                    self.program.rules.push(Rule {
                        name: rule.name.text.clone(),
                        span: rule.name.span,
                        params,
                        ..Rule::default()
                    });
                    self.rules.define(
                        &rule.name,
                        self.is_standard(rule.name.span),
                        RuleId::new(self.rule_sources.len() - 1),
                        &self.program.sources,
                    )
                }
                Item::Function(function) => {
                    functions += 1;
                    self.functions.define(
                        &function.name,
                        self.is_standard(function.name.span),
                        functions - 1,
                        &self.program.sources,
                    )
                }
                Item::Constant(name, ty, value) => {
                    self.constant_values.push(constants::Constant::Written(
                        name,
                        ty.as_ref(),
                        value,
                    ));
                    let index = self.constant_values.len() as u32 - 1;
                    self.constants.define(
                        name,
                        self.is_standard(name.span),
                        index,
                        &self.program.sources,
                    )
                }
                Item::Type(name, _) => {
                    self.type_names.push(&name.text);
                    self.types.define(
                        name,
                        self.is_standard(name.span),
                        self.type_names.len() as u32 - 1,
                        &self.program.sources,
                    )
                }
                Item::Names(names) => {
                    let whole = names.hoisted.then_some(self.program.env.len() as u16 + 1);
                    let entry = self.add_entry(EnvEntry::Names { whole }, names.name.span);
                    if names.hoisted {
                        self.add_entry(EnvEntry::Whole, names.name.span);
                    }
                    self.program.namespaces.resize(self.program.env.len(), names.name.text.clone());
                    self.namespaces.define(
                        &names.name,
                        self.is_standard(names.name.span),
                        entry,
                        &self.program.sources,
                    )
                }
                _ => None,
            };
            self.problems.extend(problem);
        }
    }

    fn add_entry(&mut self, entry: EnvEntry, span: Span) -> u16 {
        if self.program.env.len() < MAX_ENTRIES {
            self.program.env.push(entry);
        } else {
            self.give_up(
                span,
                format!("the spec has more than the limit of {MAX_ENTRIES} namespaces and uses of `inside` and `enclosing`"),
            );
        }
        self.program.env.len() as u16 - 1
    }

    fn check_finite(&mut self) {
        let endless = |rule: &Rule| rule.size.min == UNBOUNDED;
        let graph = self.program.call_graph();
        // Only the innermost are to blame: the others are endless because they need one of those.
        for (members, _) in components(&graph) {
            let inside: rustc_hash::FxHashSet<RuleId> = members.iter().copied().collect();
            for &id in &members {
                let rule = self.program.rule(id);
                let excused = graph[id]
                    .iter()
                    .any(|other| !inside.contains(other) && endless(self.program.rule(*other)));
                if !endless(rule) && rule.drawn.min == UNBOUNDED && rule.recursive && rule.reachable
                {
                    let message = format!(
                        "the rule `{}` derives nothing finite, but by way of what has weight 0",
                        rule.name
                    );
                    self.problems.push(Diagnostic::error(rule.span, message));
                } else if endless(rule) && !excused {
                    let help = rule
                        .recursive
                        .then(|| "give it an alternative that does not lead back to it".to_owned());
                    self.problems.push(
                        Diagnostic::error(
                            rule.span,
                            format!("the rule `{}` derives nothing finite", rule.name),
                        )
                        .with_help(help),
                    );
                }
            }
        }
    }

    fn is_standard(&self, span: Span) -> bool {
        self.files.get(span.file as usize).is_some_and(|file| file.standard)
    }

    fn find_rule(&mut self, name: &Name) -> Option<RuleId> {
        let found = self.rules.find(name, self.is_standard(name.span));
        self.report(found)
    }

    fn symbol(&mut self, name: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(name) {
            return symbol;
        }
        self.program.symbols.push(name.to_owned());
        *self.symbols.entry(name.to_owned()).or_insert(Symbol::new(self.program.symbols.len() - 1))
    }

    fn report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.problems.push(Diagnostic::error(span, message));
    }

    fn error_with(
        &mut self,
        span: Span,
        message: impl Into<String>,
        help: impl Into<Option<String>>,
    ) {
        self.problems.push(Diagnostic::error(span, message).with_help(help));
    }

    fn give_up(&mut self, span: Span, message: String) {
        self.refusal.get_or_insert(Diagnostic::error(span, message));
    }

    fn failed(&self) -> bool {
        self.refusal.is_some() || self.problems.iter().any(|problem| !problem.warning)
    }
}

impl Program {
    /// The message for a constraint name that the spec does not have.
    pub fn no_such_constraint(&self, name: &str) -> String {
        let hint =
            did_you_mean(name, self.constraints.iter().map(|constraint| constraint.name.as_str()));
        format!(
            "the spec has no constraint named `{name}`; {}",
            hint.as_deref().unwrap_or("`specgen check --explain` lists them")
        )
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
