//! What a fixed pilot learns of a spec: how often each option is kept, and what it wastes. The lessons
//! are frozen before the first real input, so an input depends only on the seed and its index.

mod outlook;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use specgen_front::ir::Program;

use super::Undo;
use super::steps::{Choice, Code, Site};
use crate::policy::*;
use outlook::{Count, Outlook};

/// A site, and the outline of its arguments and its givens, or 0.
#[derive(Clone, Copy)]
pub struct Situation {
    pub site: u32,
    pub outline: u64,
}

#[derive(Clone, Default)]
pub struct Lessons {
    /// By element: how often the pilot has chosen and kept it.
    pub kept: Vec<u64>,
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
    /// By field: how often it was narrowed, how often a text was drawn as it comes, and how often that was wanted.
    naturals: Vec<[u32; 3]>,
    /// By element: a factor for an operand that has been seldom tried, and more seldom kept.
    boosts: FxHashMap<u32, f32>,
    /// By site of an operand: its options, and how many operands it has kept.
    operands: FxHashMap<u32, (Arc<[Choice]>, u32)>,
    pub is_typed: bool,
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

impl Record {
    pub fn mean_size(self) -> u64 {
        self.bytes / self.inputs.max(1)
    }
}

impl Lessons {
    /// Before anything is known.
    pub fn new(program: &Program, code: &Code, size: u32) -> Lessons {
        Lessons {
            sites: vec![Vec::new(); code.sites],
            variety: vec![(0, false); code.sites],
            promises: vec![[0; 2]; program.env.len()],
            naturals: vec![[0; 3]; code.spelled.len()],
            is_typed: program.rules.iter().any(|rule| rule.has_operands && rule.recursive),
            record: Record { size: size.into(), ..Record::default() },
            ..Lessons::default()
        }
    }

    pub fn note_input(&mut self, trail: &[Undo], (bytes, work): (usize, u32), is_made: bool) {
        let (record, work) = (&mut self.record, u64::from(work));
        record.attempts += 1;
        record.inputs += u64::from(is_made);
        record.bytes += bytes as u64;
        record.work += work;
        self.kept_work += work * u64::from(is_made);
        self.note_promises(trail, true);
        for undo in trail {
            if let Undo::Made(site, option, outline) = *undo {
                let own = self.outlines.get_mut(&outline);
                let levels = own.into_iter().chain([&mut self.sites[site as usize]]);
                levels.for_each(|counts| counts[usize::from(option)].lasted += 1.);
            }
        }
    }

    /// Whether hardly anything has been wasted, so that there is no more to learn.
    pub fn is_clean(&self) -> bool {
        let sum = |part: fn(&Count) -> f32| {
            self.sites.iter().flatten().map(|count| part(count) as u64).sum::<u64>()
        };
        self.record.distinct_inputs == self.record.attempts
            && sum(|count| count.wasted) as f32 * CLEAN <= sum(|count| count.tried) as f32
    }

    /// The same, for code that has further sites and fields.
    pub fn extended(&self, code: &Code) -> Lessons {
        let mut all = self.clone();
        all.sites.resize(all.sites.len().max(code.sites), Vec::new());
        all.variety.resize(all.sites.len(), (0, false));
        all.naturals.resize(all.naturals.len().max(code.spelled.len()), [0; 3]);
        all
    }

    /// Of one among so many options.
    pub fn note(
        &mut self,
        situation: Situation,
        (option, options): (usize, usize),
        made: Option<usize>,
        work: u32,
    ) {
        let (first, varies) = &mut self.variety[situation.site as usize];
        *first = if *first == 0 { situation.outline } else { *first };
        *varies |= *first != situation.outline;
        let own =
            (situation.outline != 0).then(|| self.outlines.entry(situation.outline).or_default());
        for counts in own.into_iter().chain([&mut self.sites[situation.site as usize]]) {
            counts.resize(options, Count::default());
            let count = &mut counts[option];
            count.tried += 1.;
            match made {
                Some(tokens) => {
                    (count.kept, count.made) = (count.kept + 1., count.made + tokens.max(1) as f32)
                }
                // A node that fails at once costs a fraction of one that is made.
                None => count.wasted += (work.min(WORST_FAILURE) as f32 - 0.7).max(0.3),
            }
        }
    }

    /// Whether it has seen enough of an outline to go by.
    pub fn knows(&self, outline: u64) -> bool {
        let tried = |counts: &Vec<Count>| counts.iter().map(|count| count.tried).sum::<f32>();
        self.outlines.get(&outline).is_some_and(|counts| tried(counts) >= EVIDENCE)
    }

    /// Whether a site has been in more than one situation.
    #[inline(always)]
    pub fn varies(&self, site: u32) -> bool {
        self.variety[site as usize].1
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

    pub fn note_made(&mut self, site: &Site) {
        self.operands.entry(site.id).or_insert_with(|| (site.options.clone(), 0)).1 += 1;
    }

    /// Those on a part of the trail.
    pub fn note_promises(&mut self, trail: &[Undo], are_kept: bool) {
        for undo in trail {
            if let Undo::Promised(whole, _) = *undo {
                self.promises[usize::from(whole)][usize::from(are_kept)] += 1;
            }
        }
    }

    /// An operand is hopeless if it has had far fewer successes than the others in its place would have.
    pub fn settle(&mut self) {
        let classes = |counts: &[u8; 256]| {
            Classes(std::array::from_fn(|word| {
                let own = counts[64 * word..][..64].iter().rev();
                own.fold(0, |bits, &count| bits << 1 | u64::from(count == UNSUITED_NAMES))
            }))
        };
        let all = self.refused.iter().map(|(&situation, counts)| (situation, classes(counts)));
        self.unsuited = all.filter(|own| own.1.0 != [0; 4]).collect();
        // By situation: the successes, each with the chance that its kind of operand has had.
        let mut chances = FxHashMap::<u64, u64>::default();
        for (key, (own, situation)) in &self.prospects {
            let sum = 256. * own.kept * own.kept / (own.tried + 1.);
            *chances.entry(*situation).or_default() += u64::from(key != situation) * sum as u64;
        }
        let is_hopeless = |(own, situation): &(Count, u64)| {
            let chance = chances[situation] as f32 / 256. / self.prospects[situation].0.kept;
            own.tried * chance >= EVIDENCE + 8. * own.kept
        };
        self.hopeless = self
            .prospects
            .iter()
            .filter(|prospect| is_hopeless(prospect.1))
            .map(|prospect| *prospect.0)
            .collect();
    }

    pub fn boost_scarce(&mut self, choices: &[[u64; 2]]) {
        let mut due = FxHashMap::<u32, f32>::default();
        for (options, kept) in self.operands.values() {
            let total: f32 = options.iter().map(|option| option.weight).sum();
            for option in &**options {
                *due.entry(option.element).or_default() +=
                    (*kept as f32 * option.weight / total).floor();
            }
        }
        for (element, due) in due {
            let [chosen, undone] = choices[element as usize].map(|count| count as f32);
            let (kept, inputs) = (chosen - undone, self.record.inputs as f32);
            let is_scarce =
                kept + 1. < (due / SCARCE).min(inputs * ENOUGH) && (self.is_typed || undone > kept);
            // What hardly ever works is not helped by more tries.
            if is_scarce && chosen * HOPELESS < kept + 0.5 {
                *self.boosts.entry(element).or_insert(1.) *= BOOST;
            }
        }
    }

    pub fn boost(&self, element: u32) -> f32 {
        self.boosts.get(&element).copied().unwrap_or(1.)
    }

    /// Early rounds knew less, so they count for less.
    pub fn fade(&mut self) {
        for count in self
            .prospects
            .values_mut()
            .map(|own| &mut own.0)
            .chain(self.outlines.values_mut().chain(&mut self.sites).flatten())
        {
            let is_futile = count.is_futile();
            [
                &mut count.tried,
                &mut count.kept,
                &mut count.lasted,
                &mut count.made,
                &mut count.wasted,
            ]
            .into_iter()
            .for_each(|part| *part *= FADE);
            // What is futile is then seldom tried, and must not be trusted again just for that.
            count.tried = count.tried.max(if is_futile { FUTILE_TRIES } else { 0. });
        }
    }

    /// `explores` keeps an option that has ever worked from being starved by early bad luck.
    pub fn outlooks(
        &self,
        situation: Situation,
        options: &[Choice],
        explores: bool,
    ) -> impl Iterator<Item = Outlook> {
        let levels = [
            &self.sites[situation.site as usize][..],
            self.outlines.get(&situation.outline).map_or(&[], Vec::as_slice),
        ];
        // What is in many of the inputs may be needed for them, whatever it costs.
        let common = self.record.inputs as f32 / 5. - 1.;
        let best_chance = levels.map(|counts| {
            let best = counts.iter().map(|count| count.lasted / (count.kept + EVIDENCE));
            best.fold(0., f32::max)
        });
        options.iter().enumerate().map(move |(option, choice)| {
            let levels = levels.map(|counts| counts.get(option).copied().unwrap_or_default());
            // What fails at once is not worth leaving out.
            let is_barren = |count: Count| {
                let allowed = BARREN * self.boost(choice.element) * (count.made + EVIDENCE);
                count.tried >= EVIDENCE
                    && count.wasted >= allowed.max(count.tried * 2.)
                    && count.kept < common
            };
            let is_doomed = |level: usize| {
                levels[level].kept * best_chance[level]
                    >= 2. * EVIDENCE + DOOMED * levels[level].lasted
            };
            let is_barren = is_barren(levels[1])
                || is_barren(levels[0]) && levels[1].kept == 0.
                || is_doomed(1)
                || is_doomed(0) && levels[1].lasted == 0.;
            Outlook { is_barren, ..Outlook::new(levels, explores, self.is_typed) }
        })
    }

    pub fn note_narrowing(&mut self, field: usize) {
        self.naturals[field][0] += 1;
    }

    #[inline(always)]
    pub fn needs_no_domain(&self, field: usize) -> bool {
        let [narrowed, _, wanted] = self.naturals[field];
        wanted >= 30 && narrowed - wanted <= wanted / 64
    }

    pub fn note_natural(&mut self, field: usize, is_wanted: bool) {
        let [_, drawn, wanted] = &mut self.naturals[field];
        (*drawn, *wanted) = (*drawn + 1, *wanted + u32::from(is_wanted));
    }

    /// Whether a field's text, drawn as it comes, is wanted often enough to be worth trying first.
    #[inline(always)]
    pub fn is_natural(&self, field: usize) -> bool {
        let [_, drawn, wanted] = self.naturals[field];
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

    /// Whether some operands, names or options may be left out.
    #[inline(always)]
    pub fn leaves_out(&self) -> bool {
        self.is_typed || self.hopeless.len() + self.unsuited.len() > 0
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

/// What the types of a parent said of the last name. If no, with the namespaces that they read.
#[derive(Clone, Copy)]
pub enum Verdict {
    NotAsked,
    Passed,
    Refused(u32),
}
