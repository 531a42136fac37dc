//! The compiled steps in words, for `specgen check --explain`.

use std::fmt::Write;

use indexmap::IndexSet;
use specgen_front::ir::{AltId, ConstraintId, Program};

use crate::lower::Account;
use crate::machine::code::Routine;
use crate::machine::steps::domain::{Domain, Solver};
use crate::machine::steps::{Child, Code, Node, Step, Target};

/// Each constraint, or `only` one, with how it is met and the steps of its alternative.
pub fn explain(program: &Program, code: &Code, account: &[Account], only: Option<&str>) -> String {
    let mut text = String::new();
    for (id, alt) in program.reachable_alts() {
        let is_shown =
            |constraint| only.is_none_or(|only| only == program.constraint_name(constraint));
        let requires =
            Vec::from_iter(alt.requires.iter().filter(|require| is_shown(require.constraint)));
        let mut walk = Walk { program, code, steps: Vec::new(), tests: Vec::new() };
        let is_own = |node: &&Node| node.alt == id && !matches!(node.body, Step::Never);
        let nodes =
            Vec::from_iter(code.nodes.iter().filter(is_own).filter(|_| !requires.is_empty()));
        // Any variant may have a test that the others need not make. The steps shown are the first one's.
        for node in nodes.iter().rev() {
            walk.steps.clear();
            walk.step(&node.body, 0);
        }
        for require in &requires {
            let (name, place) =
                (program.constraint_name(require.constraint), program.sources.locate(require.span));
            let _ = writeln!(text, "{name}, in {} ({place})", program.rule(alt.rule).name);
            let mut ways = walk.ways(id, require.constraint, account);
            ways.extend(ways.is_empty().then_some(if !nodes.is_empty() {
                "it always holds"
            } else {
                "its alternative is never generated"
            }));
            text.extend(ways.iter().map(|way| format!("    {way}\n")));
        }
        if !walk.steps.is_empty() {
            let _ = writeln!(
                text,
                "steps of {} ({})",
                program.rule(alt.rule).name,
                program.sources.locate(alt.span)
            );
            text.extend(walk.steps.iter().map(|step| format!("    {step}\n")));
        }
    }
    text
}

struct Walk<'a> {
    program: &'a Program,
    code: &'a Code,
    steps: Vec<String>,
    /// The constraints that are evaluated, each with what is done before and after that.
    tests: Vec<(ConstraintId, &'static str)>,
}

impl Walk<'_> {
    fn ways(
        &self,
        alt: AltId,
        constraint: ConstraintId,
        account: &[Account],
    ) -> IndexSet<&'static str> {
        let moved =
            account.iter().filter(|own| (own.0, own.1) == (alt, constraint)).map(|own| own.2);
        moved.chain(self.tests.iter().filter(|own| own.0 == constraint).map(|own| own.1)).collect()
    }

    fn say(&mut self, depth: usize, words: impl AsRef<str>) {
        self.steps.push(format!("{}{}", "  ".repeat(depth), words.as_ref()));
    }

    fn write(&mut self, depth: usize, text: &[u8]) {
        const SHOWN: usize = 40;
        if !text.is_empty() {
            let more = if text.len() > SHOWN { "..." } else { "" };
            self.say(
                depth,
                format!("write \"{}\"{more}", text[..text.len().min(SHOWN)].escape_ascii()),
            );
        }
    }

    fn step(&mut self, step: &Step, depth: usize) {
        match step {
            Step::Text(text) => self.write(depth, &text.bytes),
            Step::Token(_, text) => self.write(depth, text),
            Step::Pattern(..) | Step::Word(..) => self.say(depth, "draw a text"),
            Step::Name(_) => self.say(depth, "pick a text"),
            Step::Layout(_) => {}
            Step::Stencil(both) => self.step(&both.1, depth),
            Step::Piece(piece) => self.step(&piece.step, depth),
            Step::Body(body) => self.step(&body.step, depth),
            Step::Reuse(reuse) => self.step(&reuse.step, depth),
            Step::Seq(seq) => {
                for (index, part) in seq.parts.iter().enumerate() {
                    self.write(depth, &part.before.bytes);
                    if seq.rehearsal.as_ref().is_some_and(|rehearsal| rehearsal.using == index) {
                        self.say(depth, "rehearse the later part that declares hoisted names");
                    }
                    self.step(&part.step, depth);
                }
                self.write(depth, &seq.tail.bytes);
            }
            Step::Site(site) => {
                let rule = |node: usize| {
                    &self.program.rule(self.program.alt(self.code.nodes[node].alt).rule).name
                };
                let called = site.options.iter().filter_map(|option| {
                    if let Target::Node(node) = option.target {
                        Some(rule(node).as_str())
                    } else {
                        None
                    }
                });
                let names = Vec::from_iter(IndexSet::<&str>::from_iter(called));
                let givens =
                    if site.args.len() > site.params as usize { ", with demands" } else { "" };
                match (site.options.len(), &names[..]) {
                    (1, [name]) => self.say(depth, format!("make {name}{givens}")),
                    (count, [name]) => {
                        self.say(depth, format!("make {name}, from {count} options{givens}"))
                    }
                    (count, _) => self.say(depth, format!("choose among {count} options{givens}")),
                }
                for option in &*site.options {
                    if let Target::Branch(step) = &option.target
                        && !site.is_sure
                    {
                        self.step(step, depth + 1);
                    }
                }
            }
            Step::Repeat(repeat) => {
                let ending = repeat.ending.as_deref();
                let ways = [
                    (repeat.count.is_some(), ", to a computed count"),
                    (
                        ending.is_some_and(|own| own.counts.is_some() || own.lengths.is_some()),
                        ", to a count or a length that is allowed",
                    ),
                    (
                        ending.is_some_and(|own| own.until.len() + own.pays.len() > 0),
                        ", until it owes nothing",
                    ),
                    (
                        ending.is_some_and(|own| !own.residual.is_empty()),
                        ", and search for an end at which its conditions hold",
                    ),
                ];
                self.say(
                    depth,
                    String::from_iter(
                        ["repeat"]
                            .into_iter()
                            .chain(ways.into_iter().filter(|way| way.0).map(|way| way.1)),
                    ),
                );
                self.step(&repeat.item, depth + 1);
            }
            Step::Encoded(_, content) => {
                self.say(depth, "encode");
                self.step(content, depth + 1);
            }
            Step::Child(child) => self.child(child, depth),
            Step::Owing(step, _) | Step::Tally(_, step) | Step::Apart(step, _) => {
                self.step(step, depth)
            }
            Step::Replay(replay) => {
                self.say(
                    depth,
                    "make twice, the second time with what the first shows of later parts",
                );
                self.step(&replay.body, depth + 1);
                self.actions(&replay.tests, depth, "constructed: in a second pass");
            }
            Step::Check(actions) => self.actions(
                actions,
                depth,
                "checked: where it fails, another alternative is taken",
            ),
            Step::Effects(effects) if effects.declares.is_empty() => {}
            Step::Effects(_) => self.say(depth, "declare"),
            Step::Hole(..) => self.say(depth, "leave a hole"),
            Step::Patch(_, step) => {
                self.say(depth, "patch a hole");
                self.step(step, depth + 1);
            }
            Step::Never => self.say(depth, "fail"),
        }
    }

    fn child(&mut self, child: &Child, depth: usize) {
        let way = child.solver.as_deref().and_then(way);
        match way {
            Some(words) => self.say(depth, words),
            None => self.step(&child.step, depth),
        }
        let is_steered = matches!(&child.step, Step::Repeat(repeat) if repeat.ending.as_ref().is_some_and(|own| own.residual.is_empty()));
        let how = match way {
            _ if way.is_some() || is_steered => {
                "constructed: the last child that it reads is made to fit"
            }
            _ => "left to search: the last child that it reads is made again until it holds",
        };
        for actions in [&child.checks.typed, &child.checks.rest, &child.checks.late] {
            self.actions(actions, depth, how);
        }
    }

    fn actions(&mut self, actions: &Routine, depth: usize, how: &'static str) {
        for constraint in actions.tested() {
            self.tests.push((constraint, how));
            self.say(depth, format!("test {}", self.program.constraint_name(constraint)));
        }
        self.steps.dedup();
    }
}

fn way(solver: &Solver) -> Option<&'static str> {
    let has = |test: fn(&Domain) -> bool| solver.domain.has(&test);
    Some(match solver.leaf.as_ref()?.reading {
        _ if has(|part| matches!(part, Domain::Pick(pick) if pick.is_one)) => "copy a text",
        _ if has(|part| matches!(part, Domain::Pick(_))) => "pick a text",
        Some(_) => "spell a number that is allowed",
        None => "draw a text of a length or a pattern that is allowed",
    })
}
