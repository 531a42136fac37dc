//! What a fixed pilot learns of a spec: how often each option is kept, and what it wastes. The lessons
//! are frozen before the first real input, so an input depends only on the seed and its index.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use specgen_front::ir::{ElemId, Program};
use specgen_front::random::Random;

use crate::compile::Code;
use crate::machine::{Machine, Undo};
use crate::policy::*;
use crate::run::{Search, Verdict};

/// A site, and the outline of its arguments and its givens, or 0.
#[derive(Clone, Copy)]
pub struct Situation {
    pub site: usize,
    pub outline: u64,
}

#[derive(Clone, Default)]
pub struct Lessons {
    /// For each option: by site, and by outline.
    sites: Vec<Vec<Count>>,
    outlines: FxHashMap<u64, Vec<Count>>,
    /// By site: the first outline that it had, and whether it has had others.
    variety: Vec<(u64, bool)>,
    /// By the shapes of an operand and of its situation: whether the parent could be finished after
    /// it, and the key of the situation alone.
    prospects: FxHashMap<u64, (Count, u64)>,
    hopeless: FxHashSet<u64>,
    /// By the situation of an operand: how often each class of names was refused, or `u8::MAX` once
    /// one has passed, and the classes that are not worth showing to it.
    refused: FxHashMap<u64, [u8; 256]>,
    unsuited: FxHashMap<u64, Classes>,
    /// By the item of a list: how often a condition on the list turned false, and true again.
    recoveries: FxHashMap<u32, [u32; 2]>,
    /// By namespace: the names that were promised, and those that ended up in an input.
    promises: Vec<[u32; 2]>,
    /// By field: how often a text was drawn as it comes, and how often that was wanted.
    naturals: Vec<[u32; 2]>,
    /// By element: a factor for an operand that has been seldom tried, and more seldom kept.
    boosts: FxHashMap<u32, f32>,
    /// The work on the attempts that gave an input.
    kept_work: u64,
    pub record: Record,
}

/// A set of classes of names.
#[derive(Clone, Copy, Default)]
pub struct Classes([u64; 4]);

impl Classes {
    #[inline(always)]
    pub fn has(&self, class: u8) -> bool {
        self.0[usize::from(class / 64)] >> (class % 64) & 1 == 1
    }
}

/// How the pilot has done.
#[derive(Debug, Clone, Copy, Default)]
pub struct Record {
    /// The mean size that it aimed for.
    pub size: u64,
    pub attempts: u64,
    pub inputs: u64,
    pub distinct_inputs: u64,
    pub bytes: u64,
    pub work: u64,
}

/// `made` counts the tokens of what was kept, and `wasted` the work on what was not.
#[derive(Clone, Copy, Default)]
struct Count {
    tried: f32,
    kept: f32,
    made: f32,
    wasted: f32,
}

/// What is expected of one try at an option.
pub struct Outlook {
    pub chance: f32,
    pub waste: f32,
    /// The factor for its weight.
    pub gain: f32,
    /// It has been tried often, and never kept.
    pub is_futile: bool,
}

impl Lessons {
    /// Makes the same inputs whatever the seed and the size, in rounds that double.
    /// Also gives the options that it has often tried, and hardly ever kept.
    pub fn learn(
        program: &Program,
        code: &Code,
        size: u32,
        has_size: bool,
    ) -> (Lessons, Vec<ElemId>) {
        let first = Lessons {
            sites: vec![Vec::new(); code.sites],
            variety: vec![(0, false); code.sites],
            promises: vec![[0; 2]; program.env.len()],
            naturals: vec![[0; 2]; code.spelled.len()],
            record: Record { size: size.into(), ..Record::default() },
            ..Lessons::default()
        };
        let mut machine = Machine::new(
            program,
            code,
            Search::new(code, Arc::new(first.clone()), program.constraints.len()),
        );
        let (mut notes, mut work, mut seen) = (Box::new(first), 0, FxHashSet::default());
        let operations = program.expressions().map(|expr| expr.size() as u64).sum::<u64>();
        let most_work = PILOT_WORK + (PILOT_WORK_PER_OPERATION * operations).min(3 * PILOT_WORK);
        for index in 1..=PILOT_INPUTS {
            (machine.random, machine.search.notes) = (Random::new(0, &[index]), Some(notes));
            let is_made = machine.input(size, has_size, 0).is_some();
            notes = machine.search.notes.take().unwrap_or_default();
            notes.note_input(&machine, is_made);
            let is_new = is_made && seen.insert(FxBuildHasher.hash_one(&machine.out.bytes));
            notes.record.distinct_inputs += u64::from(is_new);
            work += u64::from(machine.search.work) + machine.out.bytes.len() as u64 / 16;
            let is_last = index == PILOT_INPUTS || work > most_work;
            if is_last || (index + 1).is_power_of_two() {
                notes.settle();
                notes.boost_scarce(&machine.choices);
                if is_last || index >= 15 && notes.is_clean() {
                    break;
                }
                machine.search.adopt(Arc::new(Lessons::clone(&notes)));
                notes.fade();
            }
        }
        let is_starved = |&[chosen, undone]: &[u64; 2]| {
            chosen as f32 >= FUTILE_TRIES && 50 * (chosen - undone) < chosen
        };
        let starved = machine.choices.iter().enumerate().filter(|own| is_starved(own.1));
        let choices = machine.choices.iter().map(|own| own[0]).sum::<u64>();
        let matters = STARVING * starved.clone().map(|own| own.1[0]).sum::<u64>() > choices;
        let starved = starved.filter(|_| matters);
        (*notes, starved.map(|own| ElemId(own.0 as u32)).collect())
    }

    fn note_input(&mut self, machine: &Machine<'_>, is_made: bool) {
        let (record, work) = (&mut self.record, u64::from(machine.search.work));
        record.attempts += 1;
        record.inputs += u64::from(is_made);
        record.bytes += machine.out.bytes.len() as u64;
        record.work += work;
        self.kept_work += work * u64::from(is_made);
        for undo in &machine.trail {
            if let Undo::Promised(whole, _) = undo {
                self.note_promise((*whole).into(), true);
            }
        }
    }

    fn is_clean(&self) -> bool {
        let sum = |part: fn(&Count) -> f32| {
            self.sites.iter().flatten().map(|count| part(count) as u64).sum::<u64>()
        };
        self.record.distinct_inputs == self.record.attempts
            && sum(|count| count.wasted) as f32 * CLEAN <= sum(|count| count.tried) as f32
    }

    /// Of one among so many options.
    pub fn note(
        &mut self,
        situation: Situation,
        (option, options): (usize, usize),
        made: Option<usize>,
        work: u32,
    ) {
        let (first, varies) = &mut self.variety[situation.site];
        *first = if *first == 0 { situation.outline } else { *first };
        *varies |= *first != situation.outline;
        let own =
            (situation.outline != 0).then(|| self.outlines.entry(situation.outline).or_default());
        for counts in own.into_iter().chain([&mut self.sites[situation.site]]) {
            counts.resize(options, Count::default());
            let count = &mut counts[option];
            count.tried += 1.;
            match made {
                Some(tokens) => {
                    (count.kept, count.made) = (count.kept + 1., count.made + tokens.max(1) as f32)
                }
                None => count.wasted += work.min(WORST_FAILURE) as f32,
            }
        }
    }

    /// Whether a site has been in more than one situation.
    #[inline(always)]
    pub fn varies(&self, site: usize) -> bool {
        self.variety[site].1
    }

    pub fn note_outlook(&mut self, [situation, operand]: [u64; 2], is_finished: bool) {
        for key in [situation, operand] {
            let (count, _) = self.prospects.entry(key).or_insert((Count::default(), situation));
            (count.tried, count.kept) =
                (count.tried + 1., count.kept + f32::from(u8::from(is_finished)));
        }
    }

    pub fn note_name(&mut self, situation: u64, class: u8, verdict: Verdict) {
        let count = &mut self.refused.entry(situation).or_insert([0; 256])[usize::from(class)];
        match verdict {
            Verdict::Passed => *count = u8::MAX,
            Verdict::Refused(_) => *count += u8::from(*count < UNSUITED_NAMES),
            Verdict::NotAsked => {}
        }
    }

    #[inline(always)]
    pub fn unsuited(&self, situation: u64) -> Option<Classes> {
        self.unsuited.get(&situation).copied()
    }

    pub fn note_promise(&mut self, whole: usize, is_kept: bool) {
        self.promises[whole][usize::from(is_kept)] += 1;
    }

    /// An operand is hopeless if it has had far fewer successes than the others in its place would have.
    fn settle(&mut self) {
        let classes = |counts: &[u8; 256]| {
            Classes(std::array::from_fn(|word| {
                let own = counts[64 * word..][..64].iter().rev();
                own.fold(0, |bits, &count| bits << 1 | u64::from(count == UNSUITED_NAMES))
            }))
        };
        let all = self.refused.iter().map(|(&situation, counts)| (situation, classes(counts)));
        self.unsuited = all.filter(|own| own.1.0 != [0; 4]).collect();
        let is_hopeless = |(own, situation): &(Count, u64)| {
            let all = self.prospects[situation].0;
            own.tried * all.kept / all.tried >= 3. + 8. * own.kept
        };
        self.hopeless = self
            .prospects
            .iter()
            .filter(|prospect| is_hopeless(prospect.1))
            .map(|prospect| *prospect.0)
            .collect();
    }

    fn boost_scarce(&mut self, choices: &[[u64; 2]]) {
        let inputs = self.record.inputs;
        for (element, &[chosen, undone]) in (0..).zip(choices) {
            if inputs >= SCARCE
                && (1..SCARCE_BOOST * inputs).contains(&chosen)
                && SCARCE * (chosen - undone) < inputs
            {
                *self.boosts.entry(element).or_insert(1.) *= SCARCE_BOOST as f32;
            }
        }
    }

    pub fn boost(&self, element: u32) -> f32 {
        self.boosts.get(&element).copied().unwrap_or(1.)
    }

    /// Early rounds knew less, so they count for less.
    fn fade(&mut self) {
        for count in self
            .prospects
            .values_mut()
            .map(|own| &mut own.0)
            .chain(self.outlines.values_mut().chain(&mut self.sites).flatten())
        {
            [&mut count.tried, &mut count.kept, &mut count.made, &mut count.wasted]
                .into_iter()
                .for_each(|part| *part *= FADE);
        }
    }

    /// `explores` keeps an option that has ever worked from being starved by early bad luck.
    pub fn outlooks(
        &self,
        situation: Situation,
        options: usize,
        explores: bool,
    ) -> impl Iterator<Item = Outlook> {
        let levels = [
            &self.sites[situation.site][..],
            self.outlines.get(&situation.outline).map_or(&[], Vec::as_slice),
        ];
        (0..options).map(move |option| {
            Outlook::new(
                levels.map(|counts| counts.get(option).copied().unwrap_or_default()),
                explores,
            )
        })
    }

    pub fn note_natural(&mut self, field: usize, is_wanted: bool) {
        let [drawn, wanted] = &mut self.naturals[field];
        (*drawn, *wanted) = (*drawn + 1, *wanted + u32::from(is_wanted));
    }

    /// Whether a field's text, drawn as it comes, is wanted often enough to be worth trying first.
    #[inline(always)]
    pub fn is_natural(&self, field: usize) -> bool {
        let [drawn, wanted] = self.naturals[field];
        drawn <= 4 + 3 * wanted
    }

    pub fn note_recovery(&mut self, item: u32, is_true_again: bool) {
        self.recoveries.entry(item).or_default()[usize::from(is_true_again)] += 1;
    }

    /// Whether the conditions on a list, once false, are mostly made true again by more items.
    pub fn recovers(&self, item: u32) -> bool {
        self.recoveries
            .get(&item)
            .is_some_and(|&[falls, recoveries]| recoveries >= 2 && 5 * recoveries >= falls)
    }

    /// The work that an input of this size has taken on average, once that is known.
    pub fn usual_work(&self, bytes: u64) -> Option<u64> {
        let Record { inputs, bytes: made, .. } = self.record;
        (inputs >= 3).then(|| (self.kept_work * bytes / made.max(1)).max(self.kept_work / inputs))
    }

    #[inline(always)]
    pub fn has_hopeless(&self) -> bool {
        self.hopeless.len() + self.unsuited.len() > 0
    }

    #[inline(always)]
    pub fn is_hopeless(&self, prospect: u64) -> bool {
        self.hopeless.contains(&prospect)
    }

    /// Whether names that are used before their declaration get declared often enough.
    pub fn keeps_promises(&self, whole: usize) -> bool {
        let [made, kept] = self.promises[whole];
        made <= 48 + 12 * kept
    }
}

impl Outlook {
    fn new(levels: [Count; 2], explores: bool) -> Outlook {
        // Each level is the prior of the next.
        let [mut chance, mut made, mut waste] = [1., 2., 0.];
        for count in levels {
            let seen = [(count.kept, chance), (count.made, made), (count.wasted, waste)];
            [chance, made, waste] =
                seen.map(|(seen, prior)| (seen + PRIOR * prior) / (count.tried + PRIOR));
        }
        // What is often refused gets more tries, so that it is kept as often as its weight says,
        // but only as many as it can pay for in tokens.
        let hope = chance.max(0.5 / (levels[0].tried + EXPLORATION));
        let floor = if explores { hope * EXPLORATION } else { 0. };
        let gain = (1. / chance).min(BOOST).min(floor.max(WASTE * made / waste)).max(1e-6);
        Outlook {
            chance,
            waste,
            gain,
            is_futile: levels[0].kept == 0. && levels[0].tried >= FUTILE_TRIES,
        }
    }
}
