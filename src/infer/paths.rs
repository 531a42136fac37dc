//! What the statements of an alternative could read. Some of it is ill typed, which compiling tells.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::term::{ITEM, Reads, Term, Terms, literal};
use crate::ir::{
    Alt, AltId, Dfa, ElemId, EnvEntry, FIRST_PARAM, Kind, Program, RuleId, Slot, reach, reversed,
};
use crate::syntax::ast::{Item, Type};

#[derive(Clone, Default)]
pub struct Path {
    pub alt: AltId,
    pub text: String,
    pub name: String,
    /// The list, if it is a path from each of its items.
    pub list: Option<String>,
    pub reads: Reads,
    pub optional: bool,
    pub form: Form,
    /// It is the result of a function.
    pub call: bool,
}

/// What the grammar says of a label's text.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    /// It has one length.
    pub fixed: bool,
    /// It can have a 7, but no 8.
    pub octal: bool,
}

const MOST_CALLS: usize = 150;

impl Path {
    pub fn expr(&self) -> String {
        self.list
            .as_ref()
            .map_or(self.text.clone(), |list| format!("[{} for {ITEM} in {list}]", self.text))
    }

    fn member(&self, (name, form): &(&str, Form)) -> Path {
        let own =
            if self.list.is_some() { (*name).to_owned() } else { format!("{}_{name}", self.name) };
        Path {
            text: format!("{}.{name}", self.text),
            name: own,
            optional: false,
            form: *form,
            ..self.clone()
        }
    }

    /// It and its members or, for a list, those of its items.
    fn with_members(self, members: &[(&str, Form)], is_list: bool) -> Vec<Path> {
        let item = Path {
            text: ITEM.to_owned(),
            list: Some(self.text.clone()),
            optional: false,
            form: Form::default(),
            ..self.clone()
        };
        let inner: Vec<Path> = members
            .iter()
            .map(|member| if is_list { &item } else { &self }.member(member))
            .collect();
        [self].into_iter().chain(is_list.then_some(item)).chain(inner).collect()
    }
}

fn form_of(program: &Program, elements: &[ElemId]) -> Form {
    let can_have = |id: ElemId, digit: u8| {
        let dfa = program.language(id).filter(|_| {
            !program.element(id).size.branches || program.element(id).kind.item().is_some()
        });
        dfa.is_some_and(|dfa| {
            (0..dfa.states() as u32).any(|state| dfa.step(state, digit) != Dfa::DEAD)
        })
    };
    let fixed =
        elements.iter().map(|&id| program.element(id).size).all(|size| size.min == size.max);
    Form { fixed, octal: elements.iter().all(|&id| can_have(id, b'7') && !can_have(id, b'8')) }
}

/// The labels of these rules, and every attribute, since a rule may pass those on.
fn members(program: &Program, rules: impl Iterator<Item = RuleId>) -> Vec<(&str, Form)> {
    let alts: Vec<AltId> = rules.flat_map(|rule| program.rule(rule).alts.iter().copied()).collect();
    let labels = alts
        .iter()
        .flat_map(|&alt| &program.alt(alt).labels)
        .map(|label| (program.symbol(label.name), form_of(program, &label.elements)));
    let lets = program
        .alts
        .iter()
        .flat_map(|alt| &alt.lets)
        .filter(|_| !alts.is_empty())
        .map(|attribute| (program.symbol(attribute.name), Form::default()));
    let mut found: Vec<(&str, Form)> = labels.chain(lets).collect();
    found.sort_unstable();
    found.dedup_by_key(|member| member.0);
    found
}

/// Labels, their members, attributes, parameters, descendants, and the attributes of ancestors.
pub fn direct(draft: &Draft<'_>) -> Vec<Path> {
    let (program, mut paths) = (&*draft.base.program, Vec::new());
    let (graph, callers) = (program.call_graph(), reversed(&program.call_graph()));
    // A rule in a repetition or a recursion has many nodes, and so does all under it.
    let repeated = program
        .elements
        .iter()
        .filter_map(|element| element.kind.item())
        .flat_map(|item| program.calls(item));
    let many = reach(
        &graph,
        repeated.chain(
            RuleId::all().zip(&program.rules).filter(|rule| rule.1.recursive).map(|rule| rule.0),
        ),
    );
    for (id, alt) in program.reachable_alts().filter(|(id, alt)| {
        draft.can_add_to(*id) && (alt.passes.is_none() || !alt.labels.is_empty())
    }) {
        let path = |text: &str, name: &str, reads| Path {
            alt: id,
            text: text.to_owned(),
            name: name.to_owned(),
            reads,
            ..Path::default()
        };
        let top = id == program.root_alt();
        for label in alt.labels.iter().filter(|_| !top) {
            let name = program.symbol(label.name);
            let items: Vec<ElemId> = label
                .elements
                .iter()
                .filter_map(|&id| program.element(id).kind.item())
                .flat_map(|item| program.makers(item))
                .collect();
            let rules = if items.is_empty() { &label.elements } else { &items }
                .iter()
                .filter_map(|&id| program.element(id).kind.rule());
            let own = Path {
                optional: label.optional && !label.list,
                form: form_of(program, &label.elements),
                ..path(name, name, Reads::Own)
            };
            paths.extend(
                own.with_members(&members(program, rules), label.list || !items.is_empty()),
            );
        }
        for attribute in &alt.lets {
            let is_param = |slot: &Slot| {
                (FIRST_PARAM..FIRST_PARAM + program.rule(alt.rule).params.len() as Slot)
                    .contains(slot)
            };
            let (name, given) = (
                program.symbol(attribute.name),
                alt.slots_read(&attribute.expr).iter().any(is_param),
            );
            paths.push(path(name, name, if given { Reads::Context } else { Reads::Own }));
        }
        paths.extend(
            program.rule(alt.rule).params.iter().map(|name| path(name, name, Reads::Context)),
        );
        let name = &program.rule(alt.rule).name;
        if !top
            && alt.labels.is_empty()
            && matches!(program.body(id), [only] if matches!(program.element(*only).kind, Kind::Terminal(_)))
        {
            continue;
        } else if !top
            && alt.labels.iter().any(|label| !label.list)
            && !program.rule(alt.rule).recursive
        {
            paths.push(Path {
                form: Form {
                    fixed: program.element(alt.body).size.min == program.element(alt.body).size.max,
                    octal: false,
                },
                ..path("self", name, Reads::Own)
            });
        }
        // At the top every rule, and elsewhere those that the alternative repeats without a label.
        let unlabelled =
            program.within(alt.body).into_iter().filter(|&id| program.element(id).label.is_none());
        let inner = unlabelled
            .filter_map(|id| program.element(id).kind.item())
            .flat_map(|item| program.within(item));
        let inner = inner
            .filter(|&id| program.element(id).label.is_none())
            .filter_map(|id| program.element(id).kind.rule());
        let below = reach(&graph, program.calls(alt.body));
        let collected: BTreeSet<RuleId> = if top {
            RuleId::all().zip(below).filter(|rule| rule.1).map(|rule| rule.0).collect()
        } else {
            inner.collect()
        };
        for rule in collected
            .into_iter()
            .filter(|&rule| !program.rule(rule).recursive && program.rule(rule).size.max > 1)
        {
            let (name, labelled) = (
                &program.rule(rule).name,
                program.rule(rule).alts.iter().any(|&alt| !program.alt(alt).labels.is_empty()),
            );
            // What a label names is reached through that, and the start rule is no descendant of itself.
            let bare = program.elements.iter().any(|element| {
                element.kind.rule() == Some(rule)
                    && element.label.is_none()
                    && element.alt != program.root_alt()
            });
            if labelled && many[rule] || !labelled && bare {
                let list = path(
                    &format!("{}..{name}", if top { "start" } else { "self" }),
                    name,
                    Reads::Own,
                );
                let members: Vec<_> =
                    members(program, [rule].into_iter()).into_iter().filter(|_| labelled).collect();
                paths.extend(
                    list.with_members(&members, true)
                        .into_iter()
                        .filter(|path| !labelled || path.text != ITEM),
                );
            }
        }
        let above = reach(&callers, callers[alt.rule].iter().copied());
        for rule in program
            .rules
            .iter()
            .zip(above)
            .filter(|pair| pair.1 && !pair.0.recursive)
            .map(|pair| pair.0)
        {
            let (alts, early) =
                (rule.alts.iter().map(|&alt| program.alt(alt)), |alt: &Alt, name| {
                    alt.lets.iter().any(|known| known.name == name && known.stage < alt.stages)
                });
            let lets = program
                .alt(rule.alts[0])
                .lets
                .iter()
                .filter(|attribute| alts.clone().all(|alt| early(alt, attribute.name)))
                .map(|attribute| program.symbol(attribute.name));
            paths.extend(lets.map(|name| {
                path(&format!("enclosing({}).{name}", rule.name), name, Reads::Context)
            }));
        }
    }
    paths
}

/// The fields of values that are always of one variant, and the items of lists at a number.
pub fn fields(program: &Program, terms: &Terms) -> Vec<Path> {
    let mut paths = Vec::new();
    for (&alt, terms) in terms {
        let of = |sort: &'static str| terms.iter().filter(move |term| term.sort == sort);
        let path =
            |text: String, name: String, reads| Path { alt, text, name, reads, ..Path::default() };
        for record in of("data").filter(|term| !term.varies) {
            let fields = record
                .values()
                .into_iter()
                .flat_map(|variant| &program.variants[variant as usize].fields)
                .map(|&field| program.symbol(field));
            paths.extend(fields.map(|field| {
                path(format!("{}.{field}", record.text), field.to_owned(), record.reads)
            }));
        }
        for (list, index) in
            of("numbers").flat_map(|list| of("value").map(move |index| (list, index)))
        {
            paths.push(path(
                format!("{}[{}]", list.text, index.text),
                format!("{}_item", list.name),
                Reads::of_all([list, index]),
            ));
        }
    }
    paths
}

/// The spec's functions of one or two parameters, on terms of the right sorts.
pub fn calls(program: &Program, terms: &Terms) -> Vec<Path> {
    let items = program.sources.all().flat_map(|source| {
        crate::syntax::parse_file(0, &source.text, &mut Vec::new())
            .into_iter()
            .map(move |item| (source, item))
    });
    let mut paths = Vec::new();
    for (source, item) in items {
        let Item::Function(function) = item else { continue };
        let sort = |ty: &Type| match ty {
            Type::Named(name) if name.text == "int" => "value",
            Type::Named(name) if name.text == "text" => "text",
            _ => "data",
        };
        // The standard library's arithmetic on any two numbers would only be noise.
        let is_noise = source.name.starts_with("stdlib/") && function.params.len() > 1;
        for (&alt, terms) in
            terms.iter().filter(|_| (1..=2).contains(&function.params.len()) && !is_noise)
        {
            let mut calls: Vec<Vec<&Term>> = vec![Vec::new()];
            for (_, ty) in &function.params {
                let fitting = || terms.iter().filter(|term| term.sort == sort(ty));
                let longer = |call: &Vec<&'_ Term>| {
                    fitting()
                        .filter(|term| call.iter().all(|other| other.text != term.text))
                        .collect::<Vec<_>>()
                };
                calls = calls
                    .iter()
                    .flat_map(|call| {
                        longer(call).into_iter().map(move |term| [&call[..], &[term]].concat())
                    })
                    .take(MOST_CALLS)
                    .collect();
            }
            paths.extend(calls.into_iter().map(|call| Path {
                alt,
                text: format!(
                    "{}({})",
                    function.name.text,
                    call.iter().map(|term| term.text.as_str()).collect::<Vec<_>>().join(", ")
                ),
                name: if let [only] = call[..] {
                    format!("{}_{}", only.name, function.name.text)
                } else {
                    function.name.text.clone()
                },
                reads: Reads::of_all(call),
                call: true,
                ..Path::default()
            }));
        }
    }
    paths
}

/// The terms that need no look at the samples: namespaces, ancestors, offsets, and runs of bytes.
pub fn context(program: &Program, id: AltId, known: &[Term]) -> Vec<Term> {
    let (alt, mut terms) = (program.alt(id), Vec::new());
    for (name, _) in program
        .namespaces
        .iter()
        .zip(&program.env)
        .filter(|entry| matches!(entry.1, EnvEntry::Names { .. }))
    {
        terms.extend(
            [name.clone(), format!("local({name})")]
                .map(|text| Term::new("names", text, name, Reads::Own)),
        );
    }
    let (graph, callers) = (program.call_graph(), reversed(&program.call_graph()));
    for (rule, _) in RuleId::all()
        .zip(reach(&callers, callers[alt.rule].iter().copied()))
        .filter(|pair| pair.1 && pair.0 != program.root)
    {
        let mut around = graph.clone();
        around[rule].clear();
        let name = &program.rule(rule).name;
        terms.extend(
            reach(&around, [program.root])[alt.rule]
                .then(|| Term::new("place", format!("inside({name})"), name, Reads::Context)),
        );
    }
    let named =
        |&id: &ElemId| match program.element(id).label.map(|label| &alt.labels[label as usize]) {
            Some(label) => (!label.list).then(|| (program.symbol(label.name).to_owned(), true)),
            None => program
                .terminal(program.sole_terminal(id)?)
                .pattern
                .literal()
                .map(|text| (literal(text), false)),
        };
    let parts: Vec<(String, bool)> = program.body(id).iter().filter_map(named).take(24).collect();
    let is_value = |name: &str| {
        known.iter().any(|term| term.sort == "value" && term.varies && term.name == name)
    };
    let has_values = known.iter().any(|term| term.sort == "value" && term.reads == Reads::Own);
    for (from, to) in
        (0..parts.len()).flat_map(|from| (from + 1..=parts.len()).map(move |to| (from, to)))
    {
        let run = &parts[from..to];
        // A checksum that stands within what it covers is left out of it.
        let gaps = (1..run.len().saturating_sub(1))
            .filter(|&gap| from == 0 && is_value(&run[gap].0))
            .map(Some);
        for gap in gaps.chain([None]).filter(|_| run.iter().any(|part| part.1) && has_values) {
            let texts: Vec<&str> = (0..)
                .zip(run)
                .filter(|part| Some(part.0) != gap)
                .map(|part| part.1.0.as_str())
                .collect();
            let near = parts[from.saturating_sub(if run.len() == 1 { from } else { 2 })..from]
                .iter()
                .chain(parts[to..].iter().take(if run.len() == 1 { 24 } else { 2 }));
            let partners = gap
                .map_or(near.map(|part| part.0.clone()).collect(), |gap| vec![run[gap].0.clone()]);
            terms.push(Term {
                partners: Some(partners),
                ..Term::new("span", texts.join(" ++ "), texts[0], Reads::Own)
            });
        }
        if let [(label, true)] = run {
            terms.extend(
                [("offset", format!("offset({label})")), ("bytes", label.clone())]
                    .map(|(sort, text)| Term::new(sort, text, label, Reads::Own)),
            );
        }
    }
    terms
}
