//! Calls and choices: options are drawn until one is made, and the parent accepts it.

use specgen_front::ir::deeper;

use super::menu::{MenuId, Occasion};
use super::node::Ask;
use super::{Fail, Made, NOTHING, SizeBudget};
use crate::machine::steps::{Choice, Node, Quick, Site, Target};
use crate::machine::table::Table;
use crate::machine::value::{Word, mix};
use crate::machine::{FIRST_ALT, Machine, Mark};
use crate::policy::{FAVOURITES, FIELD_TRIES, PATIENCE, SLACK};

/// One call of a site.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub budget: SizeBudget,
    /// The address of its arguments.
    pub args: usize,
    /// The outline of those and of what the parent asks, or 0 where that does not matter.
    pub outline: u64,
    pub mark: Mark,
    pub work: u32,
    pub patience: u16,
}

impl<'e> Machine<'e> {
    #[inline(always)]
    pub(super) fn site(&mut self, site: &'e Site, budget: SizeBudget) -> Made {
        match &site.quick {
            Some(quick)
                if budget.bytes >= quick.least
                    && (!budget.fill || budget.bytes <= quick.most)
                    && self.search.is_usual =>
            {
                self.quick_site(site, quick, budget)
            }
            _ if let Some(node) = site.direct
                && self.search.is_usual =>
            {
                self.direct_site(site, node as usize, budget)
            }
            _ if site.is_plain && self.search.is_usual => self.plain_site(site, budget),
            _ => self.asked_site(site, budget, None),
        }
    }

    #[inline(never)]
    fn quick_site(&mut self, site: &'e Site, quick: &Quick, budget: SizeBudget) -> Made {
        let random = (self.random_for(site) >> 33) as i32;
        let option = &site.options
            [quick.ends.iter().map(|&end| u32::from(random > end)).sum::<u32>() as usize];
        self.choose(option.element);
        let budget = SizeBudget {
            bytes: budget.bytes.saturating_sub(site.is_recursive.into()),
            fill: false,
        };
        self.option(site, option, budget)
    }

    #[inline(never)]
    fn direct_site(&mut self, site: &'e Site, node: usize, budget: SizeBudget) -> Made {
        let bytes = budget.bytes.saturating_sub(site.is_recursive.into());
        self.call(site, &self.code.nodes[node], 0, SizeBudget { bytes, ..budget })
    }

    /// A site without arguments, whose node nothing judges.
    #[inline(never)]
    fn plain_site(&mut self, site: &'e Site, budget: SizeBudget) -> Made {
        let (asked, mark, work) = (self.sized(site, budget), self.mark(), self.search.work);
        let patience = self.search.patience;
        let first =
            match self.quick_option(site, asked).or_else(|| self.first_option(site, 0, asked)) {
                Some((index, budget)) => match self.option(site, &site.options[index], budget) {
                    Err(fail) => Some((index, fail)),
                    made => return made,
                },
                None => None,
            };
        let call = Call { budget: asked, args: 0, outline: 0, mark, work, patience };
        self.search_site(site, call, None, first)
    }

    #[inline(always)]
    fn option(&mut self, site: &'e Site, option: &'e Choice, budget: SizeBudget) -> Made {
        match &option.target {
            Target::Branch(step) => self.emit(step, budget),
            Target::Node(node) => self.call(site, &self.code.nodes[*node], 0, budget),
        }
    }

    /// Evaluates those of a site, and gives their address.
    #[inline(always)]
    pub(super) fn arguments(&mut self, site: &'e Site) -> usize {
        let args = self.allocate(site.args.len());
        self.fuel = self.most_fuel;
        for (index, arg) in site.args.iter().enumerate() {
            let word = arg.get(self);
            self.slots[args + index] =
                if index < site.params as usize { self.frozen(word).excused() } else { word };
        }
        args
    }

    #[inline(never)]
    pub(super) fn asked_site(
        &mut self,
        site: &'e Site,
        budget: SizeBudget,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        let args = self.arguments(site);
        let matters =
            site.is_operand || !self.search.is_usual || self.search.lessons.varies(site.id);
        let outline =
            if site.has_situations && matters { self.outline(site, args, ask) } else { 0 };
        let call = Call {
            budget: self.sized(site, budget),
            args,
            outline,
            mark: self.mark(),
            work: self.search.work,
            patience: self.search.patience,
        };
        if self.search.is_routed {
            return self.routed_site(site, call, ask);
        }
        let is_main = site.is_operand && budget.fill && budget.bytes >= self.search.bytes / 4;
        if is_main
            && self.search.is_usual
            && let Some(made) = self.main_operand(site, Call { budget, ..call }, ask)
        {
            return Ok(made);
        }
        let first = self.search.is_usual.then(|| self.first_option(site, outline, call.budget));
        let Some((index, budget)) = first.flatten() else {
            return self.search_site(site, call, ask, None);
        };
        let made = self.judged_option(site, &site.options[index], args, budget, ask);
        made.or_else(|fail| self.search_site(site, call, ask, Some((index, fail))))
    }

    /// The same as `first_option`, by a table that takes fewer steps to reach.
    #[inline(always)]
    fn quick_option(&mut self, site: &Site, budget: SizeBudget) -> Option<(usize, SizeBudget)> {
        let is_growing = budget.fill & (budget.bytes >= SLACK);
        let place =
            site.first_table? as usize + 2 * site.fitting(budget.bytes) + usize::from(is_growing);
        let random = self.random.next();
        let (table, fills) = match self.search.menus.tables.get(place) {
            Some(Some(known)) => known,
            _ => self.new_table(site, place, budget),
        };
        let (index, budget) =
            (table.draw(random), SizeBudget { fill: budget.fill & fills, ..budget });
        self.choose(site.options[index].element);
        Some((index, budget))
    }

    #[cold]
    fn new_table(&mut self, site: &Site, place: usize, budget: SizeBudget) -> &(Table, bool) {
        let menu = self.menu(site, 0, budget, false);
        let table = self.search.menus.table(menu, site);
        self.search.menus.tables.resize(self.code.tables, None);
        let fills = self.search.menus[menu].fills;
        self.search.menus.tables[place].insert((table, fills))
    }

    /// An operand that is to be much of the input has all of its budget, and first tries not to be a leaf.
    #[cold]
    fn main_operand(&mut self, site: &'e Site, call: Call, ask: Option<&Ask<'e>>) -> Option<Word> {
        let budget = SizeBudget { bytes: call.budget.bytes.checked_sub(1)?, fill: true };
        let menu = Some(self.menu(site, call.outline, budget, false))
            .filter(|&menu| !self.search.menus[menu].is_empty)?;
        (0..FIELD_TRIES / 2).find_map(|_| {
            let option = &site.options[self.search.menus.draw(menu, self.random.next())];
            (option.size.branches && self.search.work - call.work < PATIENCE + budget.bytes)
                .then_some(())?;
            self.choose(option.element);
            let made = self.judged_option(site, option, call.args, budget, ask);
            made.inspect_err(|_| self.rewind(call.mark)).ok()
        })
    }

    /// The option to try first, and its budget. None if all have been pruned.
    #[inline(always)]
    fn first_option(
        &mut self,
        site: &Site,
        outline: u64,
        budget: SizeBudget,
    ) -> Option<(usize, SizeBudget)> {
        if site.options.len() <= 1 {
            return Some((0, budget));
        }
        let (menu, random) = (self.menu(site, outline, budget, false), self.random_for(site));
        if self.search.menus[menu].is_empty {
            return None;
        }
        let index = self.search.menus.draw(menu, random);
        self.choose(site.options[index].element);
        Some((index, SizeBudget { fill: budget.fill & self.search.menus[menu].fills, ..budget }))
    }

    #[inline(always)]
    pub(super) fn judged_option(
        &mut self,
        site: &'e Site,
        option: &'e Choice,
        args: usize,
        budget: SizeBudget,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        // An operand gets larger by operators, and not by a longer literal.
        let budget =
            SizeBudget { fill: budget.fill & (option.size.branches | !site.is_operand), ..budget };
        let (made, is_fixed) = match &option.target {
            Target::Branch(step) => (self.emit(step, budget)?, option.is_fixed),
            Target::Node(node) => {
                let node = &self.code.nodes[*node];
                if node.is_name
                    && site.is_operand
                    && ask.is_some()
                    && self.search.editor.is_strict()
                {
                    (self.search.offer, self.search.name_layout) =
                        (ask.cloned(), FIRST_ALT + node.alt.index());
                    let made = self.call(site, node, args, budget);
                    self.search.offer = None;
                    return made;
                }
                (self.call(site, node, args, budget)?, node.is_fixed)
            }
        };
        let Some(ask) = ask else { return Ok(made) };
        self.judge(ask, made).ok_or(if is_fixed { Fail::Never } else { Fail::Again })
    }

    #[inline(always)]
    pub(super) fn call(
        &mut self,
        site: &Site,
        node: &'e Node,
        args: usize,
        budget: SizeBudget,
    ) -> Made {
        if !self.work() {
            return Err(Fail::Never);
        }
        let top = self.top;
        self.search.depth += 1;
        // Looking at the stack costs more than a small rule does.
        let made = match &node.frame {
            _ if self.search.depth.is_multiple_of(16) => {
                self.deep_node(node, [args, args + site.params as usize], budget)
            }
            Some(frame) => {
                self.framed_node(node, frame, [args, args + site.params as usize], budget)
            }
            None => self.emit(&node.body, budget).map(|_| NOTHING),
        };
        self.search.depth -= 1;
        if site.frees {
            self.top = top;
        }
        made
    }

    #[inline(never)]
    fn deep_node(&mut self, node: &'e Node, args: [usize; 2], budget: SizeBudget) -> Made {
        deeper(|| self.node(node, args, budget))
    }

    #[inline(always)]
    pub(super) fn menu(
        &mut self,
        site: &Site,
        outline: u64,
        budget: SizeBudget,
        is_dry: bool,
    ) -> MenuId {
        let is_growing = budget.fill && budget.bytes >= SLACK && !site.is_operand;
        let is_pruned = site.is_prunable && self.search.prunes;
        let place = site.first_menu as usize
            + 4 * site.fitting(budget.bytes)
            + usize::from(is_growing | is_dry)
            + 2 * usize::from(is_pruned);
        self.search.menus.find(place, outline).unwrap_or_else(|| {
            let occasion = Occasion {
                bytes: budget.bytes,
                is_growing,
                is_dry,
                is_pruned,
                is_learning: self.search.notes.is_some(),
            };
            self.search.menus.get(self.code, &self.search.lessons, site, (place, outline), occasion)
        })
    }

    /// Favourites are drawn by weight, so over many inputs the weights hold.
    #[inline(always)]
    pub(super) fn random_for(&mut self, site: &Site) -> u64 {
        let random = self.random.next();
        match self.search.swarm {
            Some(swarm) if ((random >> 8 & 0xffff) * 100) >> 16 < self.program.settings.swarm => {
                mix(swarm, u64::from(site.options[0].element) << 8 | (random % FAVOURITES))
            }
            _ => random,
        }
    }
}
