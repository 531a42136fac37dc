//! Calls and choices: options are drawn until one is made, and the parent accepts it.

use specgen_front::ir::{NONE, deeper};

use super::menu::{MenuId, Occasion};
use super::node::Ask;
use super::{Fail, Made, NOTHING, Task};
use crate::machine::lessons::Situation;
use crate::machine::steps::{Choice, Node, Quick, Site, Target};
use crate::machine::table::Table;
use crate::machine::value::{Word, mix, seed, tag};
use crate::machine::{FIRST_ALT, Machine, Mark, Undo};
use crate::policy::{
    DEAR, FAVOURITES, FIELD_TRIES, FORCED, HIGH_STAKE, PATIENCE, SLACK, SMALL_NUMBER,
    TYPED_PATIENCE,
};

/// The options that are sure to fail, by their indices. Those past its width never count as such.
pub(super) type Struck = u128;

/// One call of a site.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub task: Task,
    /// The address of its arguments.
    pub args: usize,
    /// The outline of those and of what the parent asks, or 0 where that does not matter.
    outline: u64,
    pub mark: Mark,
    pub work: u32,
    pub patience: u16,
}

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
    #[inline(always)]
    pub(super) fn site(&mut self, site: &'e Site, task: Task) -> Made {
        match &site.quick {
            Some(quick)
                if task.bytes >= quick.least
                    && (!task.fill || task.bytes <= quick.most)
                    && self.search.is_usual =>
            {
                self.quick_site(site, quick, task)
            }
            _ if let Some(node) = site.direct
                && self.search.is_usual =>
            {
                self.direct_site(site, node as usize, task)
            }
            _ if site.is_plain && self.search.is_usual => self.plain_site(site, task),
            _ => self.asked_site(site, task, None),
        }
    }

    #[inline(never)]
    fn quick_site(&mut self, site: &'e Site, quick: &Quick, task: Task) -> Made {
        let random = (self.random_for(site) >> 33) as i32;
        let option = &site.options
            [quick.ends.iter().map(|&end| u32::from(random > end)).sum::<u32>() as usize];
        self.choose(option.element);
        let task = Task { bytes: task.bytes.saturating_sub(site.is_recursive.into()), fill: false };
        self.option(site, option, task)
    }

    #[inline(never)]
    fn direct_site(&mut self, site: &'e Site, node: usize, task: Task) -> Made {
        let bytes = task.bytes.saturating_sub(site.is_recursive.into());
        self.call(site, &self.code.nodes[node], 0, Task { bytes, ..task })
    }

    /// A site without arguments, whose node nothing judges.
    #[inline(never)]
    fn plain_site(&mut self, site: &'e Site, task: Task) -> Made {
        let (asked, mark, work) = (self.sized(site, task), self.mark(), self.search.work);
        let patience = self.search.patience;
        let first =
            match self.quick_option(site, asked).or_else(|| self.first_option(site, 0, asked)) {
                Some((index, task)) => match self.option(site, &site.options[index], task) {
                    Err(fail) => Some((index, fail)),
                    made => return made,
                },
                None => None,
            };
        let call = Call { task: asked, args: 0, outline: 0, mark, work, patience };
        self.search_site(site, call, None, first)
    }

    #[inline(always)]
    fn option(&mut self, site: &'e Site, option: &'e Choice, task: Task) -> Made {
        match &option.target {
            Target::Branch(step) => self.emit(step, task),
            Target::Node(node) => self.call(site, &self.code.nodes[*node], 0, task),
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
    pub(super) fn asked_site(&mut self, site: &'e Site, task: Task, ask: Option<&Ask<'e>>) -> Made {
        let args = self.arguments(site);
        let matters =
            site.is_operand || !self.search.is_usual || self.search.lessons.varies(site.id);
        let outline =
            if site.has_situations && matters { self.outline(site, args, ask) } else { 0 };
        let call = Call {
            task: self.sized(site, task),
            args,
            outline,
            mark: self.mark(),
            work: self.search.work,
            patience: self.search.patience,
        };
        if self.search.is_routed {
            return self.routed_site(site, call, ask);
        }
        let is_main = site.is_operand && task.fill && task.bytes >= self.search.bytes / 4;
        if is_main
            && self.search.is_usual
            && let Some(made) = self.main_operand(site, Call { task, ..call }, ask)
        {
            return Ok(made);
        }
        let first = self.search.is_usual.then(|| self.first_option(site, outline, call.task));
        let Some((index, task)) = first.flatten() else {
            return self.search_site(site, call, ask, None);
        };
        let made = self.judged_option(site, &site.options[index], args, task, ask);
        made.or_else(|fail| self.search_site(site, call, ask, Some((index, fail))))
    }

    /// The same as `first_option`, by a table that takes fewer steps to reach.
    #[inline(always)]
    fn quick_option(&mut self, site: &Site, task: Task) -> Option<(usize, Task)> {
        let is_growing = task.fill & (task.bytes >= SLACK);
        let place =
            site.first_table? as usize + 2 * site.fitting(task.bytes) + usize::from(is_growing);
        let random = self.random.next();
        let (table, fills) = match self.search.menus.tables.get(place) {
            Some(Some(known)) => known,
            _ => self.new_table(site, place, task),
        };
        let (index, task) = (table.draw(random), Task { fill: task.fill & fills, ..task });
        self.choose(site.options[index].element);
        Some((index, task))
    }

    #[cold]
    fn new_table(&mut self, site: &Site, place: usize, task: Task) -> &(Table, bool) {
        let menu = self.menu(site, 0, task, false);
        let table = self.search.menus.table(menu, site);
        self.search.menus.tables.resize(self.code.tables, None);
        let fills = self.search.menus[menu].fills;
        self.search.menus.tables[place].insert((table, fills))
    }

    /// An operand that is to be much of the input has all of its budget, and first tries not to be a leaf.
    #[cold]
    fn main_operand(&mut self, site: &'e Site, call: Call, ask: Option<&Ask<'e>>) -> Option<Word> {
        let task = Task { bytes: call.task.bytes.checked_sub(1)?, fill: true };
        let menu = Some(self.menu(site, call.outline, task, false))
            .filter(|&menu| !self.search.menus[menu].is_empty)?;
        (0..FIELD_TRIES / 2).find_map(|_| {
            let option = &site.options[self.search.menus.draw(menu, self.random.next())];
            (option.size.branches && self.search.work - call.work < PATIENCE + task.bytes)
                .then_some(())?;
            self.choose(option.element);
            let made = self.judged_option(site, option, call.args, task, ask);
            made.inspect_err(|_| self.rewind(call.mark)).ok()
        })
    }

    /// The option to try first, and its task. None if all have been pruned.
    #[inline(always)]
    fn first_option(&mut self, site: &Site, outline: u64, task: Task) -> Option<(usize, Task)> {
        if site.options.len() <= 1 {
            return Some((0, task));
        }
        let (menu, random) = (self.menu(site, outline, task, false), self.random_for(site));
        if self.search.menus[menu].is_empty {
            return None;
        }
        let index = self.search.menus.draw(menu, random);
        self.choose(site.options[index].element);
        Some((index, Task { fill: task.fill & self.search.menus[menu].fills, ..task }))
    }

    #[inline(always)]
    fn judged_option(
        &mut self,
        site: &'e Site,
        option: &'e Choice,
        args: usize,
        task: Task,
        ask: Option<&Ask<'e>>,
    ) -> Made {
        // An operand gets larger by operators, and not by a longer literal.
        let task = Task { fill: task.fill & (option.size.branches | !site.is_operand), ..task };
        let (made, is_fixed) = match &option.target {
            Target::Branch(step) => (self.emit(step, task)?, option.is_fixed),
            Target::Node(node) => {
                let node = &self.code.nodes[*node];
                if node.is_name
                    && site.is_operand
                    && ask.is_some()
                    && self.search.editor.is_strict()
                {
                    (self.search.offer, self.search.name_layout) =
                        (ask.cloned(), FIRST_ALT + node.alt.index());
                    let made = self.call(site, node, args, task);
                    self.search.offer = None;
                    return made;
                }
                (self.call(site, node, args, task)?, node.is_fixed)
            }
        };
        let Some(ask) = ask else { return Ok(made) };
        self.judge(ask, made).ok_or(if is_fixed { Fail::Never } else { Fail::Again })
    }

    #[inline(always)]
    pub(super) fn call(&mut self, site: &Site, node: &'e Node, args: usize, task: Task) -> Made {
        if !self.work() {
            return Err(Fail::Never);
        }
        let top = self.top;
        self.search.depth += 1;
        // Looking at the stack costs more than a small rule does.
        let made = match &node.frame {
            _ if self.search.depth.is_multiple_of(16) => {
                self.deep_node(node, [args, args + site.params as usize], task)
            }
            Some(frame) => self.framed_node(node, frame, [args, args + site.params as usize], task),
            None => self.emit(&node.body, task).map(|_| NOTHING),
        };
        self.search.depth -= 1;
        if site.frees {
            self.top = top;
        }
        made
    }

    #[inline(never)]
    fn deep_node(&mut self, node: &'e Node, args: [usize; 2], task: Task) -> Made {
        deeper(|| self.node(node, args, task))
    }

    #[inline(always)]
    fn menu(&mut self, site: &Site, outline: u64, task: Task, is_dry: bool) -> MenuId {
        let is_growing = task.fill && task.bytes >= SLACK && !site.is_operand;
        let is_pruned = site.is_prunable && self.search.prunes;
        let place = site.first_menu as usize
            + 4 * site.fitting(task.bytes)
            + usize::from(is_growing | is_dry)
            + 2 * usize::from(is_pruned);
        self.search.menus.find(place, outline).unwrap_or_else(|| {
            let occasion = Occasion {
                bytes: task.bytes,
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
    fn random_for(&mut self, site: &Site) -> u64 {
        let random = self.random.next();
        match self.search.swarm {
            Some(swarm) if ((random >> 8 & 0xffff) * 100) >> 16 < self.program.settings.swarm => {
                mix(swarm, u64::from(site.options[0].element) << 8 | (random % FAVOURITES))
            }
            _ => random,
        }
    }

    /// The outline of a value. It does not depend on where anything was interned.
    #[inline(always)]
    pub(super) fn shape(&self, word: Word) -> u64 {
        match word.tag() {
            tag::DATA | tag::BOOL => u64::from(word.0 as u32),
            tag::LIST | tag::SHORT | tag::TEXT if word != Word::EMPTY => self.shape_of_text(word),
            // A recursion is mostly asked for a small number, such as a width or a depth.
            tag::INT if !self.search.lessons.is_typed => {
                tag::INT | (word.number().clamp(-1, SMALL_NUMBER) as u64) << 8
            }
            tag::BIG => tag::INT,
            other => other,
        }
    }

    /// A constant of the spec is its own shape, and that of a list which starts with it.
    fn shape_of_text(&self, word: Word) -> u64 {
        let is_list = word.tag() == tag::LIST;
        let text = if is_list { self.heap.items[word.high()] } else { word };
        if text.is_text() && self.code.texts.contains(&text) {
            text.0
        } else {
            tag::SHORT | u64::from(is_list) << 8
        }
    }

    #[inline(always)]
    fn outline(&mut self, site: &Site, args: usize, ask: Option<&Ask<'e>>) -> u64 {
        let id = seed(site.id.into());
        let mut outline = self.slots[args..args + site.args.len()]
            .iter()
            .fold(id, |outline, &arg| mix(outline, self.shape(arg)));
        if let Some(ask) = ask.filter(|_| site.is_operand) {
            let mut demand = id + u64::from(self.search.is_daring);
            for given in &ask.child.checks.givens {
                let given = given.get(self);
                (demand, outline) = (mix(demand, given.0), mix(outline, self.shape(given)));
            }
            ask.demand.set(demand);
            ask.shape.set(outline);
        }
        mix(outline, 1) | 1
    }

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
            (call.task.bytes, call.outline) = (own.bytes, own.outline);
        }
        loop {
            let (index, fail) = match first.take() {
                Some(failed) => failed,
                None => {
                    let (mut task, mut index) = (call.task, 0);
                    let start = shortcut.filter(|_| tries > 0 || struck != 0).map(|(key, _)| {
                        let progress = Progress {
                            struck,
                            tries,
                            is_dry,
                            bytes: task.bytes,
                            outline: call.outline,
                        };
                        (key, (self.random.clone(), progress))
                    });
                    if !is_single {
                        let menu = self.menu(site, call.outline, task, is_dry);
                        if self.search.menus[menu].is_empty
                            || is_dry
                                && struck & (struck - 1) == 0
                                && !self.search.is_daring
                                && !self.search.menus.is_cheap(menu, patience)
                        {
                            return Err(Fail::Never);
                        }
                        index = self.draw(site, menu, struck, tries).ok_or(Fail::Never)?;
                        task.fill &= self.search.menus[menu].fills;
                        // What is forced past its budget needs room to vary, or each try is the same.
                        if self.is_wayward() || struck != 0 && site.counts_down {
                            task = self.wayward_task(&site.options[index], task);
                        }
                        self.choose(site.options[index].element);
                    }
                    self.search.patience = call.patience;
                    let option = &site.options[index];
                    let is_forced = struck != 0 && option.threshold > call.task.bytes;
                    let made = match is_forced && option.size.nests && !site.is_typed {
                        true => self.forced_option(site, index, Call { task, ..call }, ask),
                        false => self.noted_option(site, index, Call { task, ..call }, ask),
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
                    call.task.bytes -= call.task.bytes / 8;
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
        let made = self.judged_option(site, option, call.args, call.task, ask);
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
