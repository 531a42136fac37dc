//! Chooses among the candidates by the mutants that they reject.
//!
//! A round makes mutants and fresh inputs that satisfy all that is chosen so far. Suppose that a
//! candidate fails at a share `q` of their nodes, yet holds at `n` nodes of the samples. By chance
//! that happens with probability `(1 - q)^n`, which must be small beside the number of its rivals.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::draft::nodes;
use super::term::Reads;
use super::{Candidate, Learner};
use crate::error::Error;
use crate::generate::{Mode, Options};
use crate::ir::{AltId, Expr, Value};
use crate::parallel::in_parallel;
use crate::plan::{Claim, Proof, Waiver};
use crate::random::Random;
use crate::spec::Spec;

/// A node of a mutant, and the candidates that are false there.
struct Instance {
    mutant: usize,
    span: Range<u32>,
    failing: Vec<usize>,
}

/// An input, and the part of it that differs from the sample that it was made from.
type Mutant = (Vec<u8>, Range<u32>);

const ROUNDS: u64 = 12;
/// Each round makes about this many bytes of inputs, in this range of their number.
const ROUND_BYTES: usize = 500_000;
const ROUND_INPUTS: Range<usize> = 400..2400;
const BATCH: usize = 8;

impl Learner<'_> {
    pub(super) fn mean_size(&self) -> usize {
        self.valid.iter().map(Vec::len).sum::<usize>() / self.valid.len().max(1)
    }

    /// Inputs of `spec`. Half of them are made from samples, if `mutated`.
    pub(super) fn mutants(&self, spec: &Spec, round: u64, mutated: bool) -> Vec<Mutant> {
        let count =
            (ROUND_BYTES / (self.mean_size() + 1)).clamp(ROUND_INPUTS.start, ROUND_INPUTS.end);
        let Ok(generator) = spec.generator(Options::new(Mode::Valid).size(self.mean_size() as u64))
        else {
            return Vec::new();
        };
        let batches = in_parallel(
            0..count / BATCH,
            self.jobs,
            || generator.source(),
            |source, batch| {
                let mut random = Random::new(self.seed, &[round, batch as u64]);
                let [sample, other] = [(); 2].map(|()| &self.valid[random.index(self.valid.len())]);
                let inputs = (mutated && batch % 2 == 1).then_some((&sample[..], &other[..]));
                let made = (0..2 * BATCH)
                    .filter_map(|_| source.try_once(inputs, random.next()))
                    .take(BATCH)
                    .map(|bytes| {
                        let old = inputs.unwrap_or_default().0;
                        let head =
                            bytes.iter().zip(old).take_while(|pair| pair.0 == pair.1).count();
                        let tail = bytes[head..]
                            .iter()
                            .rev()
                            .zip(old.iter().rev())
                            .take_while(|pair| pair.0 == pair.1)
                            .count();
                        let changed = head as u32..(bytes.len() - tail) as u32;
                        (bytes, changed)
                    });
                made.collect::<Vec<_>>()
            },
        );
        batches.into_iter().flatten().collect()
    }

    /// By alternative: the changed nodes of those inputs that the spec so far accepts. With
    /// `strictly` a candidate that is an error fails too, as it would as a constraint.
    fn instances(
        &self,
        candidates: &[&Candidate],
        inputs: &[Mutant],
        strictly: bool,
    ) -> Result<BTreeMap<AltId, Vec<Instance>>, Error> {
        let conditions: Vec<_> = candidates
            .iter()
            .map(|candidate| (candidate.alt, candidate.condition.clone()))
            .collect();
        let probed = self.draft.probe(&self.statements(), &conditions)?;
        let probes: Vec<Vec<(usize, Expr)>> = probed
            .probes
            .iter()
            .map(|probes| probes.iter().map(|probe| (probe.0, probe.1.optimised())).collect())
            .collect();
        let found = in_parallel(
            inputs.iter().enumerate(),
            self.jobs,
            || probed.spec.general_scorer(),
            |scorer, (mutant, (input, changed))| {
                let (nodes, machine) =
                    (nodes(scorer, input).unwrap_or_default(), &mut scorer.machine);
                let mut places: Vec<_> = nodes
                    .into_iter()
                    .map(|(node, frame)| {
                        (frame, machine.tree.node(node).start..machine.tree.node(node).end)
                    })
                    .collect();
                places.retain(|(frame, span)| {
                    !probes[frame.id].is_empty()
                        && span.end >= changed.start
                        && (span.start <= changed.end || span.start as usize > input.len())
                });
                let judged = places.into_iter().map(|(frame, span)| {
                    let fails = |probe: &&(usize, Expr)| {
                        let value = machine.run(&probe.1, frame);
                        (machine.limit, machine.steps) = (None, 0);
                        value == Value::FALSE || strictly && value.fails()
                    };
                    (
                        frame.id,
                        Instance {
                            mutant,
                            span,
                            failing: probes[frame.id]
                                .iter()
                                .filter(fails)
                                .map(|probe| probe.0)
                                .collect(),
                        },
                    )
                });
                judged.collect::<Vec<_>>()
            },
        );
        let mut by_alt = BTreeMap::<AltId, Vec<Instance>>::new();
        found
            .into_iter()
            .flatten()
            .for_each(|(alt, instance)| by_alt.entry(alt).or_default().push(instance));
        Ok(by_alt)
    }

    pub(super) fn select(&mut self, survivors: &[Candidate]) -> Result<(), Error> {
        let mut open: Vec<&Candidate> =
            survivors.iter().filter(|candidate| !candidate.doubtful).collect();
        // What reads its context fails wherever that context is wrong, so it waits for the constraints on that.
        let mut tier = Reads::Own;
        for round in 1..=ROUNDS {
            let mutants = self.mutants(&self.draft.compile(&self.statements(), 30)?, round, true);
            let mut groups: Vec<(AltId, Vec<Instance>)> =
                self.instances(&open, &mutants, false)?.into_iter().collect();
            // From the leaves up: a fault that a child's constraint explains is no evidence for its parent.
            groups.sort_by_key(|(_, instances)| {
                instances.iter().map(|instance| instance.span.len()).sum::<usize>()
                    / instances.len()
            });
            let (mut explained, mut idle, before) = (
                vec![Vec::<Range<u32>>::new(); mutants.len()],
                vec![false; open.len()],
                self.chosen.len(),
            );
            for (alt, mut instances) in groups {
                instances.retain(|instance| {
                    !explained[instance.mutant].iter().any(|span| {
                        instance.span.start <= span.start && span.end <= instance.span.end
                    })
                });
                let counts = tally(&instances, open.len());
                (0..open.len()).filter(|&index| open[index].alt == alt).for_each(|index| {
                    idle[index] = round > 1 && counts[index] == 0 && instances.len() > 500
                });
                while let Some(best) = best(&open, &instances, tier) {
                    for instance in
                        instances.extract_if(.., |instance| instance.failing.contains(&best))
                    {
                        explained[instance.mutant].push(instance.span);
                    }
                    idle[best] = true;
                    self.chosen.push(open[best].clone());
                }
            }
            let mut idle = idle.into_iter();
            open.retain(|_| idle.next() == Some(false));
            let gained = self.chosen.len() - before;
            if gained == 0 && open.iter().all(|candidate| candidate.reads <= tier) {
                break;
            }
            if gained * 10 <= before || round % (ROUNDS / 3) == 0 {
                tier = if tier == Reads::Own { Reads::Both } else { Reads::Context };
            }
        }
        self.explain_invalid(survivors)
    }

    /// Invalid samples are evidence in themselves: whatever rejects those that are left is taken.
    fn explain_invalid(&mut self, survivors: &[Candidate]) -> Result<(), Error> {
        let all: Vec<&Candidate> = survivors.iter().collect();
        let inputs: Vec<Mutant> =
            self.invalid.iter().map(|input| (input.clone(), 0..input.len() as u32)).collect();
        let mut rejecting = vec![FxHashSet::default(); inputs.len()];
        for instance in
            if inputs.is_empty() { BTreeMap::new() } else { self.instances(&all, &inputs, true)? }
                .into_values()
                .flatten()
        {
            rejecting[instance.mutant].extend(instance.failing);
        }
        let mut left: Vec<Instance> = rejecting
            .into_iter()
            .map(|failing| Instance {
                mutant: 0,
                span: 0..0,
                failing: failing.into_iter().collect(),
            })
            .collect();
        loop {
            let counts = tally(&left, all.len());
            let Some(best) = simplest(&all, &counts, |index| {
                counts[index] > usize::from(all[index].rivals > 50)
            }) else {
                return Ok(());
            };
            left.retain(|instance| !instance.failing.contains(&best));
            self.chosen.push(all[best].clone());
        }
    }

    /// Drops what z3 shows the other constraints to imply, the most intricate first.
    pub(super) fn drop_implied(&mut self) -> Result<(), Error> {
        let mut order: Vec<Candidate> = self.chosen.clone();
        order.sort_by_key(|candidate| std::cmp::Reverse(candidate.intricacy()));
        let mut spec = self.draft.compile(&self.statements(), 20)?;
        for candidate in order {
            let Some(index) = self.chosen.iter().position(|chosen| chosen.is(&candidate)) else {
                continue;
            };
            let (program, name) = (&spec.program, &self.names()[index]);
            let Some(require) = program
                .alt(candidate.alt)
                .requires
                .iter()
                .find(|require| program.constraint_name(require.constraint) == name)
            else {
                continue;
            };
            let claim = Claim {
                alt: candidate.alt,
                condition: &require.expr.negated(),
                waiver: Waiver::One(require.constraint),
            };
            if matches!(spec.plan.refute(Some(claim), false), Proof::Impossible(_)) {
                self.chosen.remove(index);
                spec = self.draft.compile(&self.statements(), 20)?;
            }
        }
        Ok(())
    }
}

fn tally(instances: &[Instance], candidates: usize) -> Vec<usize> {
    let mut counts = vec![0; candidates];
    instances.iter().flat_map(|instance| &instance.failing).for_each(|&index| counts[index] += 1);
    counts
}

/// The simplest of the allowed candidates that reject the most, or nearly.
fn simplest(
    candidates: &[&Candidate],
    counts: &[usize],
    allowed: impl Fn(usize) -> bool,
) -> Option<usize> {
    let allowed: Vec<usize> =
        (0..candidates.len()).filter(|&index| counts[index] > 0 && allowed(index)).collect();
    let most = allowed.iter().map(|&index| counts[index]).max()?;
    let nearly = |&index: &usize| {
        counts[index] * 100 >= most * if candidates[index].is_simple() { 70 } else { 100 }
    };
    let simple_or_best = allowed.into_iter().filter(nearly);
    simple_or_best.min_by_key(|&index| {
        (
            !candidates[index].is_simple(),
            candidates[index].doubtful,
            most - counts[index],
            candidates[index].intricacy(),
        )
    })
}

fn best(candidates: &[&Candidate], instances: &[Instance], tier: Reads) -> Option<usize> {
    let counts = tally(instances, candidates.len());
    simplest(candidates, &counts, |index| {
        let (candidate, share) =
            (candidates[index], (counts[index] - 1) as f64 / instances.len() as f64);
        // The nodes of one sample share their context, so they are not so many independent trials.
        let trials = candidate
            .nodes
            .min(candidate.occurs * if candidate.reads == Reads::Context { 1 } else { 8 });
        let prior = if candidate.fitted && !candidate.is_simple() { 8.0 } else { 4.0 };
        candidate.reads <= tier
            && -(1.0 - share).ln() * trials as f64 >= prior + (candidate.rivals as f64).ln()
    })
}
