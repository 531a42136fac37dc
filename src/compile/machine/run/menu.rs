//! The weights of a site's options, for a budget and a situation, in a form that is quick to draw from.

use std::num::NonZeroU32;
use std::ops::Index;

use rustc_hash::FxHashMap;
use specgen_plan::policy::STRETCHY;

use crate::machine::lessons::{Lessons, Situation};
use crate::machine::steps::{Choice, Code, Site, Step, Target};
use crate::machine::table::{Table, alias};
use crate::machine::value::mix;
use crate::policy::{DEAD, LEAF_WEIGHT, ROOMY_OPERAND};

/// What an option that does not suit the budget weighs, for when the others have failed.
pub const UNSUITED: f32 = 1e-4;

/// The menus that were used last, of those that depend on the outline of a call.
const RECENT: usize = 4096;
/// So many of a menu's options are drawn from within its own cache line.
const LIKELIEST: usize = 12;
const SHARES: f32 = u16::MAX as f32;

/// Each menu is made when it is first needed, as a function of the lessons.
pub struct Menus {
    all: Vec<Menu>,
    /// An alias table for each menu, of the chances that its likeliest options leave.
    columns: Vec<Column>,
    /// For each menu, and each option of its site: its weight once another has failed.
    weights: Vec<f32>,
    /// By place, which stands for a site and an occasion, and by the outline of a call too.
    usual: Vec<Option<MenuId>>,
    situated: FxHashMap<u64, MenuId>,
    /// For plain sites outside of typed languages: some of those again, each with whether it fills.
    pub tables: Vec<Option<(Table, bool)>>,
    recent: Box<[(u64, Option<MenuId>); RECENT]>,
}

/// A share of one option, and the option that has the rest.
#[derive(Clone, Copy, Default)]
struct Column(u32, u16, u16);

/// 1 more than its index.
#[derive(Clone, Copy)]
pub struct MenuId(NonZeroU32);

#[derive(Default)]
#[repr(align(64))]
pub struct Menu {
    /// Its likeliest options, and where the share of each ends.
    likeliest: [u16; LIKELIEST],
    ends: [u16; LIKELIEST],
    columns: u32,
    weights: u32,
    len: u16,
    /// The work that one success is expected to waste, rounded up.
    price: u16,
    /// Its options can use up a budget.
    pub fills: bool,
    /// All of its options have been pruned.
    pub is_empty: bool,
}

/// What a menu is for.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub bytes: u32,
    pub is_growing: bool,
    /// No name in scope will do.
    pub is_dry: bool,
    pub is_learning: bool,
    /// Barren options are left out.
    pub is_pruned: bool,
}

/// With its slot among the recent menus. An outline is odd, so a key is never that of an empty slot.
#[inline(always)]
fn situated_key(place: usize, outline: u64) -> (u64, usize) {
    let key = outline.wrapping_add(2 * place as u64);
    (key, (key >> 1) as usize % RECENT)
}

impl Index<MenuId> for Menus {
    type Output = Menu;

    #[inline(always)]
    fn index(&self, id: MenuId) -> &Menu {
        &self.all[id.0.get() as usize - 1]
    }
}

impl Menus {
    pub fn new(usual: usize) -> Menus {
        Menus {
            all: Vec::new(),
            columns: Vec::new(),
            weights: Vec::new(),
            usual: vec![None; usual],
            tables: Vec::new(),
            situated: FxHashMap::default(),
            recent: Box::new([Default::default(); RECENT]),
        }
    }

    pub fn places(&self) -> usize {
        self.usual.len()
    }

    /// The same chances as a menu's.
    pub fn table(&self, id: MenuId, site: &Site) -> Table {
        let (menu, mut chances, mut start) = (&self[id], vec![0.; site.options.len()], 0);
        for (option, end) in menu.likeliest.into_iter().zip(menu.ends) {
            chances[usize::from(option)] += f32::from(end - std::mem::replace(&mut start, end));
        }
        let unit = f32::from(u16::MAX - start) / f32::from(menu.len) / u32::MAX as f32;
        for &Column(share, own, other) in &self.columns[menu.columns as usize..][..menu.len.into()]
        {
            chances[usize::from(own)] += share as f32 * unit;
            chances[usize::from(other)] += !share as f32 * unit;
        }
        Table::new(&chances)
    }

    #[inline(always)]
    pub fn find(&self, place: usize, outline: u64) -> Option<MenuId> {
        if outline == 0 {
            return self.usual[place];
        }
        let (key, slot) = situated_key(place, outline);
        let (known, entry) = self.recent[slot];
        entry.filter(|_| known == key)
    }

    #[inline(always)]
    pub fn draw(&self, id: MenuId, random: u64) -> usize {
        let (menu, share) = (&self[id], (random >> 48) as u16);
        let passed = menu.ends.iter().map(|&end| u16::from(share >= end)).sum::<u16>();
        match menu.likeliest.get(usize::from(passed)) {
            Some(&option) => option.into(),
            None => self.draw_from_rest(menu, mix(0, random)),
        }
    }

    #[inline(never)]
    fn draw_from_rest(&self, menu: &Menu, random: u64) -> usize {
        let index = (((random >> 32) * u64::from(menu.len)) >> 32) as usize;
        let Column(share, own, other) = self.columns[menu.columns as usize + index];
        std::hint::select_unpredictable((random as u32) < share, own, other).into()
    }

    pub fn weights(&self, menu: MenuId, site: &Site) -> &[f32] {
        &self.weights[self[menu].weights as usize..][..site.options.len()]
    }

    pub fn is_cheap(&self, menu: MenuId, patience: u32) -> bool {
        u32::from(self[menu].price) <= patience
    }

    /// For a menu that `find` does not have. The outlines that the pilot has not met share theirs.
    #[inline(never)]
    pub fn get(
        &mut self,
        code: &Code,
        lessons: &Lessons,
        site: &Site,
        (place, outline): (usize, u64),
        occasion: Occasion,
    ) -> MenuId {
        let (key, slot) = situated_key(place, outline);
        let entry = match self.situated.get(&key) {
            Some(&entry) if outline != 0 => entry,
            _ if outline != 0 && lessons.knows(outline) => {
                let entry = self.add(code, lessons, site, outline, occasion);
                *self.situated.entry(key).or_insert(entry)
            }
            _ if let Some(entry) = self.usual[place] => entry,
            _ => {
                let entry = self.add(code, lessons, site, 0, occasion);
                *self.usual[place].insert(entry)
            }
        };
        if outline != 0 {
            self.recent[slot] = (key, Some(entry));
        }
        entry
    }

    #[cold]
    fn add(
        &mut self,
        code: &Code,
        lessons: &Lessons,
        site: &Site,
        outline: u64,
        occasion: Occasion,
    ) -> MenuId {
        let outlooks = Vec::from_iter(lessons.outlooks(
            Situation { site: site.id, outline },
            &site.options,
            occasion.is_learning || !site.is_operand,
        ));
        let node = |option: &Choice| {
            if let Target::Node(node) = option.target { Some(&code.nodes[node]) } else { None }
        };
        let is_possible = |option: &Choice| match &option.target {
            Target::Node(node) => !matches!(code.nodes[*node].body, Step::Never),
            Target::Branch(step) => !matches!(**step, Step::Never),
        };
        // What has never worked must not keep the others out by being the one that fits.
        let all = || site.options.iter().zip(&outlooks).filter(|own| is_possible(own.0));
        let has_hope = all().any(|own| !own.1.is_futile);
        let possible = || all().filter(|own| !(has_hope && own.1.is_futile)).map(|own| own.0);
        let fits = |option: &Choice| option.threshold <= occasion.bytes;
        let tests: [&dyn Fn(&Choice) -> bool; 2] =
            [&|option| option.size.branches, &|option| option.size.max >= STRETCHY];
        let is_growing = occasion.is_growing;
        let stretch = (0..2).find(|&test| {
            is_growing && possible().any(|option| fits(option) && tests[test](option))
        });
        let smallest =
            possible().map(|option| (option.size.min, option.height)).min().unwrap_or_default();
        let has_fitting = possible().any(fits);
        let (row, mut suited, mut waste, mut kept) =
            (self.weights.len() as u32, Vec::new(), 0., 0.);
        for (option, outlook) in site.options.iter().zip(&outlooks) {
            let is_name = site.is_operand && node(option).is_some_and(|node| node.is_name);
            let (suits, factor) = match site.is_operand {
                _ if !is_possible(option) => (false, 0.),
                _ if occasion.is_pruned && outlook.is_barren && !is_name => (false, 0.),
                true if occasion.is_dry && is_name => (false, 0.),
                true if !fits(option) || outlook.chance < DEAD && !is_name => (false, 0.),
                true if !option.size.branches && occasion.bytes >= ROOMY_OPERAND => {
                    (true, LEAF_WEIGHT)
                }
                true => (true, 1.),
                false if let Some(test) = stretch => (fits(option) && tests[test](option), 1.),
                false if has_fitting => (fits(option), 1.),
                // Nothing fits, so it is mostly the smallest, and else something that cannot grow.
                false if (option.size.min, option.height) == smallest => (true, 1.),
                false => (
                    !option.size.nests,
                    0.5 / (1. + option.size.min.abs_diff(smallest.0) as f32).powi(2),
                ),
            };
            let boost = if site.is_balanced { lessons.boost(option.element) } else { 1. };
            // A name is always worth a look: where none will do, that says much about the other options.
            let gain = if is_name { outlook.gain.max(1.) } else { outlook.gain };
            let weight = option.weight * gain * factor * boost;
            self.weights.push(if outlook.is_dropped {
                0.
            } else if suits {
                weight
            } else {
                weight * UNSUITED / (1. + option.size.min as f32)
            });
            suited.push(if suits { weight } else { 0. });
            (waste, kept) = (waste + weight * outlook.waste, kept + weight * outlook.chance);
        }
        let fills = site.is_operand
            || stretch == Some(0)
            || stretch.is_some() && possible().all(|option| !option.size.branches);
        if occasion.is_pruned && suited.iter().all(|&weight| weight == 0.) {
            suited = self.weights[row as usize..].to_vec();
        }
        let is_empty = occasion.is_pruned && suited.iter().all(|&weight| weight == 0.);
        let price = if kept > 0. { (waste / kept + 1.) as u16 } else { u16::MAX };
        self.all.push(Menu {
            weights: row,
            price,
            fills,
            is_empty,
            ..Menu::new(suited, &mut self.columns)
        });
        MenuId(NonZeroU32::MIN.saturating_add(self.all.len() as u32 - 1))
    }
}

impl Menu {
    /// One that draws by these weights, or else the first option.
    fn new(mut weights: Vec<f32>, columns: &mut Vec<Column>) -> Menu {
        let mut drawn: Vec<usize> = (0..weights.len()).filter(|&at| weights[at] > 0.).collect();
        drawn.extend(drawn.is_empty().then_some(0));
        drawn.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        let share = weights.iter().sum::<f32>() / SHARES;
        let (mut menu, mut end) = (Menu::default(), 0u16);
        for place in 0..LIKELIEST {
            if let Some(&at) = drawn.get(place) {
                // Each keeps a little, so that the rest is never empty.
                let shares = ((weights[at] / share) as u16).saturating_sub(1);
                weights[at] -= f32::from(shares) * share;
                (menu.likeliest[place], end) = (at as u16, end.saturating_add(shares));
            }
            menu.ends[place] = end;
        }
        let table = alias(&Vec::from_iter(drawn.iter().map(|&at| weights[at])));
        let column = |(&(share, other), &own): (&(u32, u32), &usize)| {
            Column(share, own as u16, drawn[other as usize] as u16)
        };
        (menu.columns, menu.len) = (columns.len() as u32, drawn.len() as u16);
        columns.extend(table.iter().zip(&drawn).map(column));
        menu
    }
}

#[cfg(test)]
mod tests {
    use specgen_front::random::Random;

    use super::*;

    #[test]
    fn each_option_is_drawn_by_its_weight() {
        let many: Vec<f32> = (0..300).map(|index| (index % 3) as f32).collect();
        for weights in [&[1., 1.][..], &[1000., 0., 1., 7.], &[0., 1e-6], &many] {
            let (mut menus, mut random) = (Menus::new(0), Random::default());
            menus.all.push(Menu::new(weights.to_vec(), &mut menus.columns));
            let mut counts = vec![0f32; weights.len()];
            for _ in 0..200_000 {
                counts[menus.draw(MenuId(NonZeroU32::MIN), random.next())] += 1.;
            }
            for (count, weight) in counts.iter().zip(weights) {
                let due = 200_000. * weight / weights.iter().sum::<f32>();
                assert!((count - due).abs() <= 5. * due.sqrt(), "{count} for {due}");
            }
        }
    }
}
