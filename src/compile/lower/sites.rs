//! Calls and choices. What a demand reads of the caller's frame is passed as further arguments.

use std::sync::Arc;

use specgen_front::ir::{AltId, ElemId, Expr, Kind, Op, Value};
use specgen_plan::Query;
use specgen_plan::alternative::constants::{Arguments, constant_member, flag, with_arguments};
use specgen_plan::alternative::{Demand, ITEM, MOST_GIVENS, Wanted, copy_for, merged};
use specgen_plan::normal::folded;
use specgen_plan::policy::STRETCHY;

use super::Variant;
use super::elements::Use;
use super::node::Builder;
use super::sequence::Row;
use crate::machine::code::Statement;
use crate::machine::steps::{Choice, Quick, Site, Size, Step, Target};
use crate::policy::SLACK;

/// More tables than this would not stay in the cache.
const MOST_TABLES: usize = 2000;

/// The least budget that an option suits. What is small, and cannot grow, suits any.
fn threshold(size: Size) -> u32 {
    match size.min {
        _ if size.branches => size.min.saturating_add(1),
        ..=SLACK => 0,
        _ => size.min.saturating_add(1).min(size.max.saturating_sub(2 * SLACK)),
    }
}

impl Builder<'_, '_, '_> {
    pub fn choice(&mut self, id: ElemId, branches: &[(u32, ElemId)], usage: &Use) -> Step {
        let (plan, program) = (self.plan, self.compiler.program);
        let is_plain_call = |&(_, branch): &(u32, ElemId)| {
            matches!(&program.element(branch).kind, Kind::Call(rule, args) if args.is_empty() && program.rule(*rule).size_hint.is_none())
                && plan.facts.terminal(branch).is_none()
                && plan.pushed.get(&branch) == plan.pushed.get(&branches[0].1)
                && self.is_free(branch)
        };
        if usage.is_whole && !self.is_editable() && branches.iter().all(is_plain_call) {
            return self.call(branches, usage);
        }
        let (mut site, mut options) =
            (Site { is_sure: self.is_sure(id), ..Site::default() }, Vec::new());
        for &(weight, branch) in branches {
            let branch = self.reduced(branch);
            let mut step = if self.is_free(branch) && usage.slot.is_some() {
                let step = self.bare(branch, usage);
                self.piece(branch, step)
            } else {
                self.element(branch)
            };
            let guards = if usage.slot.is_none() { plan.guards(id, branch) } else { Vec::new() };
            if !guards.is_empty() {
                let tests = guards.into_iter().map(|test| Statement::Test(test, None));
                let mut row = Row::default();
                row.add_check(self.statements(&Vec::from_iter(tests)));
                row.add(step, (branch, self.size(branch)), false);
                (step, site.is_sure) = (row.finish(None), false);
            }
            options.push(self.option(Target::Branch(Box::new(step)), branch, weight as f32));
        }
        self.finish_site(site, options)
    }

    fn option(&self, target: Target, element: ElemId, weight: f32) -> Choice {
        let (size, height) =
            (self.size(element), self.compiler.program.element(element).drawn.height);
        let is_fixed = matches!(&target, Target::Branch(step) if step.is_constant());
        Choice {
            is_fixed,
            target,
            element: element.0,
            weight,
            size,
            height,
            threshold: threshold(size),
        }
    }

    /// One site for the alternatives of all these calls, which differ in nothing but their rules.
    pub fn call(&mut self, calls: &[(u32, ElemId)], usage: &Use) -> Step {
        let (plan, program, first) = (self.plan, self.compiler.program, calls[0].1);
        let Kind::Call(rule, args) = &program.element(first).kind else {
            unreachable!("it is a call")
        };
        let (rule, mut givens) = (program.rule(*rule), Vec::new());
        let demands = plan.pushed.get(&first).into_iter().flatten().chain(&usage.paying);
        let demands = if rule.recursive { merged(demands) } else { demands.cloned().collect() };
        let copy = copy_for(&demands).filter(|_| program.lexer.is_none());
        let demands: Arc<[Demand]> =
            demands.iter().chain(&copy).map(|demand| hoisted(demand, &mut givens)).collect();
        self.compiler.is_too_large |= givens.len() > MOST_GIVENS;
        let is_natural = |demand: &Demand| matches!(demand, Demand::Test(test) if plan.is_on_natural(test, &[first]));
        let (arguments, passed) = self.arguments(args);
        let mut site = Site {
            args: passed.iter().chain(&givens).map(|arg| self.operand(arg)).collect(),
            params: passed.len() as u32,
            hint: rule.size_hint.map(|hint| hint.min(1 << 28) as u32),
            is_sure: demands.is_empty() && calls.iter().all(|call| self.is_sure(call.1)),
            frees: usage.slot.is_none() && demands.is_empty() && !plan.facts.holds_collected(first),
            counts_down: rule.recursive && !rule.has_operands && demands.iter().any(is_natural),
            ..Site::default()
        };
        let mut options = Vec::new();
        for &(weight, call) in calls {
            let id = program.element(call).kind.rule().expect("it is a call");
            let (alts, wanted) = (plan.facts.options(id), self.wanted_of(call, usage));
            let total: f32 = alts.iter().map(|option| option.1).sum();
            site.is_recursive |= program.rule(id).recursive;
            for &(alt, share) in alts.iter() {
                let share = if calls.len() == 1 { share } else { weight as f32 * share / total };
                let arguments = &arguments[..program.rule(program.alt(alt).rule).params.len()];
                if self.is_ruled_out(alt, arguments, &demands) {
                    continue;
                }
                let body = program.alt(alt).body;
                let is_free = demands.is_empty() && !self.is_editable();
                let target = match is_free && plan.facts.is_small_and_bare(alt) {
                    true => Target::Branch(Box::new(self.bare(body, &Use::default()))),
                    false => Target::Node(self.variant(alt, arguments.into(), &demands, &wanted)),
                };
                options.push(self.option(target, body, share));
            }
        }
        let is_name = |option: &Choice| {
            let alt = program.alt(program.element(ElemId(option.element)).alt);
            alt.stages == 1 && program.looks_up(alt) && program.rule(alt.rule).params.is_empty()
        };
        site.is_operand = site.is_recursive
            && rule.has_operands
            && options.len() > 1
            && options.iter().any(is_name);
        if site.is_operand {
            for option in &mut options {
                // Thresholds are kept few, since each has a menu for every situation.
                let rounded =
                    (option.size.min - option.size.min / 4).clamp(4, 1 << 30).next_power_of_two();
                option.threshold = if option.size.branches { rounded } else { 0 };
            }
        }
        self.finish_site(site, options)
    }

    /// The constants that a call's rule is compiled for, and its other arguments, which the call excuses itself.
    fn arguments(&mut self, args: &[Expr]) -> (Vec<Option<Value>>, Vec<Expr>) {
        let (mut constants, mut passed) = (Vec::new(), Vec::new());
        for arg in args {
            let arg = self.plan.with_constants(unexcused(arg));
            let arg = folded(&mut self.compiler.linker.folder, &arg);
            let constant = flag(&arg)
                .filter(|_| constants.len() < u32::BITS as usize && self.compiler.may_specialise());
            constants.push(constant);
            passed.extend(constant.is_none().then_some(arg));
        }
        (constants, passed)
    }

    /// Whether the constant attributes of an alternative fail a demand, or its constant arguments a
    /// condition that no twin waives. It then needs no variant.
    fn is_ruled_out(&mut self, id: AltId, arguments: &[Option<Value>], demands: &[Demand]) -> bool {
        let alt = self.compiler.program.alt(id);
        let constant = |part: &Expr| {
            let (Op::Member(name), [ITEM]) = part.split()? else { return None };
            constant_member(alt, name).map(Expr::Const)
        };
        let demanded = demands.iter().filter_map(|demand| {
            let Demand::Test(test) = demand else { return None };
            Some(test.replace(&mut |part, _| constant(part))).filter(|test| !test.has(&ITEM))
        });
        let soft = alt.guards.iter().map(|guard| &guard.1).chain(&alt.prefers);
        let soft = soft.filter(|_| arguments.iter().any(Option::is_some));
        (demanded.chain(soft.map(|test| with_arguments(test, arguments))))
            .any(|test| folded(&mut self.compiler.linker.folder, &test) == Expr::FALSE)
    }

    fn variant(
        &mut self,
        id: AltId,
        arguments: Arguments,
        demands: &Arc<[Demand]>,
        wanted: &Wanted,
    ) -> usize {
        let (program, alt) = (self.compiler.program, self.compiler.program.alt(id));
        let rule = program.rule(alt.rule);
        let wanted = match wanted {
            _ if rule.collected || rule.has_operands && rule.recursive => Wanted::All,
            _ if !alt.framed || alt.members.iter().all(|member| !wanted.has(member.0)) => {
                Wanted::NOTHING
            }
            _ => wanted.clone(),
        };
        // An alternative with no such descendant meets a demand on them as it is.
        let applies = |demand: &&Demand| !matches!(demand, Demand::Each(rule, _) if !self.plan.facts.has_inside(alt, Query::Of(*rule)));
        let demands = if demands.iter().all(|demand| applies(&demand)) {
            demands.clone()
        } else {
            demands.iter().filter(applies).cloned().collect()
        };
        self.compiler.variants.insert_full(Variant { alt: id, arguments, demands, wanted }).0
    }

    fn finish_site(&mut self, mut site: Site, mut options: Vec<Choice>) -> Step {
        if options.is_empty() {
            return Step::Never;
        }
        if let ([Choice { target: Target::Branch(_), .. }], None) = (&options[..], site.hint)
            && !self.is_editable()
            && let Some(Choice { target: Target::Branch(step), .. }) = options.pop()
        {
            return *step;
        }
        // An option with a computed count only seems to be the smallest, and must not keep the others out.
        let smallest = options.iter().min_by_key(|option| option.size.min);
        if smallest.is_some_and(|own| self.plan.facts.has(ElemId(own.element), Query::Counted))
            && options.iter().all(|option| !option.size.nests)
        {
            options.iter_mut().for_each(|option| option.threshold = 0);
        }
        let call = |option: &Choice| match option.target {
            Target::Node(node) => Some((node, option.weight.to_bits(), option.threshold)),
            Target::Branch(_) => None,
        };
        site.options = match options.iter().map(call).collect() {
            Some(calls) => {
                self.compiler.shared_options.entry(calls).or_insert(options.into()).clone()
            }
            None => options.into(),
        };
        let compiler = &mut *self.compiler;
        compiler.is_too_large |= site.options.len() > u16::MAX.into();
        let owner = compiler.program.rule(self.plan.alt.rule);
        site.is_typed = owner.has_operands && owner.recursive;
        site.is_prunable = owner.has_operands;
        site.is_balanced = site.is_operand || !compiler.facts.is_typed && site.options.len() > 1;
        site.is_flat =
            site.options.len() > 1 && site.options.iter().all(|option| !option.size.nests);
        site.thresholds =
            site.options.iter().map(|option| option.threshold).filter(|&least| least > 0).collect();
        site.thresholds.extend(site.is_operand.then_some(crate::policy::ROOMY_OPERAND));
        site.thresholds.sort_unstable();
        site.thresholds.dedup();
        site.last_threshold = site.thresholds.last().copied().unwrap_or(0);
        let reached = |bytes| site.thresholds.partition_point(|&least| least <= bytes) as u8;
        site.fitting = (0..=site.last_threshold.min(u8::MAX.into())).map(reached).collect();
        site.is_plain = site.args.is_empty() && !site.is_operand;
        site.has_situations = !site.is_plain && site.options.len() > 1;
        site.quick = quick(&site);
        // Between its children there is no condition, so a second try would be no better than theirs.
        let is_loose = |option: &Choice, node: &usize| {
            let alt = compiler.program.alt(compiler.program.element(ElemId(option.element)).alt);
            alt.stages == 1
                || !self.plan.facts.has_conditions(alt)
                    && compiler.variants[*node].demands.is_empty()
        };
        site.direct = match &*site.options {
            [only @ Choice { target: Target::Node(node), .. }]
                if site.is_plain && site.hint.is_none() && is_loose(only, node) =>
            {
                Some(*node as u32)
            }
            _ => None,
        };
        (site.id, site.first_menu) = (compiler.sites as u32, compiler.menus as u32);
        compiler.sites += 1;
        let may_have_tables = compiler.program.settings.swarm == 0 && compiler.tables < MOST_TABLES;
        if site.is_plain && !site.is_prunable && may_have_tables && site.options.len() > 1 {
            site.first_table = Some(compiler.tables as u32);
            compiler.tables += 2 * (site.thresholds.len() + 1);
        }
        compiler.menus += 4 * (site.thresholds.len() + 1);
        Step::Site(Box::new(site))
    }
}

fn unexcused(arg: &Expr) -> &Expr {
    if let Expr::Op(Op::Excuse, inner) = arg { &inner[0] } else { arg }
}

fn quick(site: &Site) -> Option<Quick> {
    let is_possible = |option: &Choice| !matches!(&option.target, Target::Branch(step) if matches!(**step, Step::Never));
    let mut ends = [i32::MAX; 8];
    let is_simple = site.is_sure && site.hint.is_none() && site.args.is_empty() && !site.is_operand;
    if !is_simple
        || !(2..=ends.len() + 1).contains(&site.options.len())
        || !site.options.iter().all(is_possible)
    {
        return None;
    }
    let (total, mut sum) =
        (site.options.iter().map(|option| f64::from(option.weight)).sum::<f64>(), 0.);
    for (end, option) in ends.iter_mut().zip(&site.options[..site.options.len() - 1]) {
        sum += f64::from(option.weight);
        *end = (sum / total * f64::from(i32::MAX)) as i32;
    }
    let stretches =
        site.options.iter().any(|option| option.size.branches || option.size.max >= STRETCHY);
    let least =
        site.thresholds.last().map_or(0, |least| least.saturating_add(site.is_recursive.into()));
    Some(Quick { least, most: if stretches { SLACK - 1 } else { u32::MAX }, ends })
}

/// The demand with a hole for each largest part that does not read its node, which `givens` gets.
fn hoisted(demand: &Demand, givens: &mut Vec<Expr>) -> Demand {
    // Between one descendant and the next, a register changes.
    let is_deep = matches!(demand, Demand::Each(..));
    let stays = |part: &Expr| {
        *part == ITEM || is_deep && matches!(part, Expr::Op(Op::Items | Op::Count, _))
    };
    demand.map(&mut |expr| {
        expr.replace(&mut |part, _| {
            if matches!(part, Expr::Const(_)) || part.contains(&stays) || !part.is_closed() {
                return None;
            }
            let known = givens.iter().position(|given| given == part).unwrap_or_else(|| {
                givens.push(part.clone());
                givens.len() - 1
            });
            Some(Expr::Hole((known + 1).min(MOST_GIVENS) as u8))
        })
    })
}
