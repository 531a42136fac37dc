//! Going on with the other options of a site after one has failed, and what the pilot notes of each.

use specgen_front::ir::NONE;

use super::menu::MenuId;
use super::node::Ask;
use super::site::Call;
use super::{Fail, Made};
use crate::machine::lessons::Situation;
use crate::machine::steps::{Choice, Site, Target};
use crate::machine::value::{Word, mix, seed};
use crate::machine::{Machine, Undo};
use crate::policy::{DEAR, FORCED, HIGH_STAKE, PATIENCE, TYPED_PATIENCE};

/// The options that are sure to fail, by their indices. Those past its width never count as such.
pub(super) type Struck = u128;

/// How far the search of a site has come.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    struck: Struck,
    tries: u32,
    is_dry: bool,
    bytes: u32,
    outline: u64,
}

pub(super) fn bit(index: usize) -> Struck {
    1u128.checked_shl(index as u32).unwrap_or(0)
}

impl<'e> Machine<'e> {
    /// Where much would be lost by failing, the options that have been pruned get their turn too.
    #[inline(never)]
    pub(super) fn search_site(
        &mut self,
        site: &'e Site,
        call: Call,
        ask: Option<&Ask<'e>>,
        first: Option<(usize, Fail)>,
    ) -> Made {
        let made = self.search_options(site, call, ask, first);
        if made.is_ok() || !self.search.prunes || call.patience < HIGH_STAKE || self.is_spent() {
            return made;
        }
        self.search.prunes = false;
        let made = self.search_options(site, Call { work: self.search.work, ..call }, ask, None);
        self.search.prunes = true;
        made
    }

    /// Goes on after the `first` option has failed, if one has been tried.
    #[inline(never)]
    fn search_options(
        &mut self,
        site: &'e Site,
        mut call: Call,
        ask: Option<&Ask<'e>>,
        mut first: Option<(usize, Fail)>,
    ) -> Made {
        let (seeking, is_single) = (self.search.seeking, site.options.len() == 1);
        let (mut struck, mut tries, mut is_dry) = (0, 0, false);
        let patience = u32::from(call.patience)
            + if site.is_typed { TYPED_PATIENCE } else { PATIENCE }
            + self.stake();
        let shortcut = self.search.journey.twin.is_open().then(|| self.take_shortcut(site));
        if let Some((_, Some(own))) = shortcut {
            self.rewind(call.mark);
            self.seek(seeking);
            (first, struck, tries, is_dry) = (None, own.struck, own.tries, own.is_dry);
            (call.budget.bytes, call.outline) = (own.bytes, own.outline);
        }
        loop {
            let (index, fail) = match first.take() {
                Some(failed) => failed,
                None => {
                    let (mut budget, mut index) = (call.budget, 0);
                    let start = shortcut.filter(|_| tries > 0 || struck != 0).map(|(key, _)| {
                        let progress = Progress {
                            struck,
                            tries,
                            is_dry,
                            bytes: budget.bytes,
                            outline: call.outline,
                        };
                        (key, (self.random.clone(), progress))
                    });
                    if !is_single {
                        let menu = self.menu(site, call.outline, budget, is_dry);
                        if self.search.menus[menu].is_empty
                            || is_dry
                                && struck & (struck - 1) == 0
                                && !self.search.is_daring
                                && !self.search.menus.is_cheap(menu, patience)
                        {
                            return Err(Fail::Never);
                        }
                        index = self.draw(site, menu, struck, tries).ok_or(Fail::Never)?;
                        budget.fill &= self.search.menus[menu].fills;
                        // What is forced past its budget needs room to vary, or each try is the same.
                        if self.is_wayward() || struck != 0 && site.counts_down {
                            budget = self.wayward_budget(&site.options[index], budget);
                        }
                        self.choose(site.options[index].element);
                    }
                    self.search.patience = call.patience;
                    let option = &site.options[index];
                    let is_forced = struck != 0 && option.threshold > call.budget.bytes;
                    let made = match is_forced && option.size.nests && !site.is_typed {
                        true => self.forced_option(site, index, Call { budget, ..call }, ask),
                        false => self.noted_option(site, index, Call { budget, ..call }, ask),
                    };
                    match made {
                        Err(fail) => (index, fail),
                        made => {
                            start.into_iter().for_each(|(key, own)| self.leave_shortcut(key, own));
                            return made;
                        }
                    }
                }
            };
            self.rewind(call.mark);
            self.seek(seeking);
            let node = if let Target::Node(node) = site.options[index].target {
                Some(&self.code.nodes[node])
            } else {
                None
            };
            // An end that has missed the number gives way to going on.
            let is_missed = site.counts_down && !site.options[index].size.branches;
            let fail = if is_missed { Fail::Never } else { fail };
            if fail == Fail::Never {
                struck |= bit(index);
            }
            // To try every option at every level would take exponential time.
            let is_deep = site.is_recursive && !site.is_typed && site.options[index].size.nests;
            if self.is_spent() || fail == Fail::Never && is_single {
                return Err(Fail::Never);
            } else if fail == Fail::Never
                && site.is_operand
                && !is_dry
                && bit(index) != 0
                && node.is_some_and(|node| node.is_name)
            {
                // That no name will do says much about the other options.
                (call.outline, is_dry) = (mix(call.outline, 2) | 1, true);
            } else if fail == Fail::Again || site.is_operand || bit(index) == 0 || is_deep {
                tries += 1;
                self.search.work += u32::from(node.is_none());
                if self.search.work - call.work > patience * if tries > 1 { 1 } else { DEAR } {
                    return Err(Fail::Again);
                } else if !site.is_typed && tries > 1 {
                    // What is smaller is more easily right.
                    call.budget.bytes -= call.budget.bytes / 8;
                }
            }
        }
    }

    /// A recursion past its budget, as all else has failed. It ends where it is asked the same again.
    #[cold]
    fn forced_option(
        &mut self,
        site: &'e Site,
        index: usize,
        call: Call,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        let args = self.slots[call.args..][..site.args.len()].iter();
        let first = seed(site.options[index].element.into());
        let key = args.fold(first, |key, arg| mix(key, arg.0));
        let open = self.search.forced.iter().rev().take(FORCED);
        // Only a number that counts down can be asked for at more levels.
        let is_lost = !site.counts_down && open.len() == FORCED;
        (!is_lost && open.clone().all(|&own| own != key)).then_some(()).ok_or(Fail::Never)?;
        self.search.forced.push(key);
        let made = self.noted_option(site, index, call, ask);
        self.search.forced.pop();
        made.map_err(|_| Fail::Again)
    }

    /// An option on the way to what is sought, or in the pilot.
    #[inline(always)]
    fn noted_option(
        &mut self,
        site: &'e Site,
        index: usize,
        call: Call,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        let (option, before) = (&site.options[index], self.effort());
        let is_there = |distances: &[u32]| {
            distances[option.element as usize] == 0 && matches!(option.target, Target::Node(_))
        };
        if self.search.seeking.is_some_and(is_there) {
            self.seek(None);
        }
        let made = self.judged_option(site, option, call.args, call.budget, ask);
        if self.search.notes.is_some() {
            self.take_note(site, index, call, made.ok(), before, ask);
        }
        made
    }

    /// The work so far, with that of evaluating. Only the pilot may act on it.
    fn effort(&self) -> u32 {
        self.search.work.wrapping_add(self.memo.misses / 4)
    }

    #[inline(never)]
    fn take_note(
        &mut self,
        site: &Site,
        index: usize,
        call: Call,
        made: Option<Word>,
        before: u32,
        ask: Option<&Ask<'e>>,
    ) {
        let work = self.effort().wrapping_sub(before);
        // A leaf that is costly to evaluate is worth its cost.
        let worth = if site.options[index].size.nests { 0 } else { work as usize };
        let written =
            made.map(|_| worth.max(self.kept_since(call.mark.bytes, call.mark.tokens).into()));
        if let (Some(node), Some(ask)) =
            (made, ask.filter(|ask| !ask.child.checks.class.is_empty()))
        {
            for &column in &ask.child.checks.class {
                self.search.outlooks.push(self.prospect(ask, node, column));
            }
        }
        if let Some(notes) = &mut self.search.notes {
            let situation = Situation { site: site.id, outline: call.outline };
            notes.note(situation, (index, site.options.len()), written, work);
            let is_choice = site.is_prunable && site.options.len() > 1;
            if is_choice && made.is_some() {
                self.trail.push(Undo::Made(site.id, index as u16, call.outline));
            }
            if site.is_balanced && made.is_some() {
                notes.note_made(site);
            }
        }
    }

    #[inline(always)]
    fn draw(&mut self, site: &Site, menu: MenuId, struck: Struck, tries: u32) -> Option<usize> {
        if let Some(index) = self
            .search
            .seeking
            .filter(|_| tries < 2)
            .and_then(|distances| self.toward(site, distances, struck))
        {
            return Some(index);
        }
        if self.is_wayward()
            && let Some(index) = self.wayward_option(site, menu, tries)
            && struck & bit(index) == 0
        {
            return Some(index);
        }
        if site.options.len() == 2 && matches!(struck, 1 | 2) {
            let other = usize::from(struck == 1);
            return (self.search.menus.weights(menu, site)[other] > 0.).then_some(other);
        }
        let mut random =
            if struck == 0 && tries == 0 { self.random_for(site) } else { self.random.next() };
        // A few more draws cost less than adding up the weights that are left.
        for _ in 0..4 {
            let index = self.search.menus.draw(menu, random);
            let is_open = || site.is_operand || self.search.menus.weights(menu, site)[index] > 0.;
            if struck == 0 || struck & bit(index) == 0 && is_open() {
                return Some(index);
            }
            random = mix(0, random);
        }
        let weights = self.search.menus.weights(menu, site);
        let open = |index: usize| if struck & bit(index) == 0 { weights[index] } else { 0. };
        let share = (self.random.next() >> 40) as f32 / (1 << 24) as f32;
        let mut left = share * (0..weights.len()).map(open).sum::<f32>();
        let is_hit = |&index: &usize| {
            left -= open(index);
            left < 0.
        };
        (0..weights.len())
            .find(is_hit)
            .or_else(|| (0..weights.len()).find(|&index| open(index) > 0.))
    }

    /// One of the options that are nearest to what is sought.
    #[cold]
    pub(super) fn toward(
        &mut self,
        site: &Site,
        distances: &[u32],
        struck: Struck,
    ) -> Option<usize> {
        let distance = |(index, option): (usize, &Choice)| {
            if struck & bit(index) == 0 { distances[option.element as usize] } else { NONE }
        };
        let nearest = site
            .options
            .iter()
            .enumerate()
            .map(distance)
            .min()
            .filter(|&nearest| nearest != NONE)?;
        let weight = |option: (usize, &Choice)| {
            if distance(option) == nearest { (option.1.weight * 1024.) as u64 + 1 } else { 0 }
        };
        self.random.weighted(site.options.iter().enumerate().map(weight))
    }
}
