//! Keeps conditions on lists true item by item, as the plan's watches say.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::build::Builder;
use super::wants::{Allowed, Want};
use crate::ir::{ElemId, NONE, Value};
use crate::plan::{Applies, Duty, Watch};
use crate::smt::IntSet;
use crate::tree::NodeId;

/// The watches of the alternatives on the stack.
#[derive(Default)]
pub struct Watching<'p> {
    all: Vec<Watcher<'p>>,
    /// Those on descendants, which any depth must look at.
    wide: Vec<u32>,
}

struct Watcher<'p> {
    watch: &'p Watch,
    /// The level of its alternative on the stack.
    level: usize,
    /// The item that an `exists` asks for, and whether it has been brought forward to end the list.
    chosen: usize,
    hurried: bool,
    /// The items so far, with their keys.
    items: Vec<(NodeId, Value)>,
    keys: FxHashSet<Value>,
}

/// In deep recursion only this many watches are looked at. Repair covers for the others.
const NEAREST: usize = 16;

impl Watching<'_> {
    pub fn stop(&mut self, keep: usize) {
        if self.all.len() > keep {
            self.all.truncate(keep);
            self.wide.retain(|&index| (index as usize) < keep);
        }
    }

    pub fn noted(&self, watch: u32) -> &[(NodeId, Value)] {
        &self.all[watch as usize].items
    }

    /// The first of the nearest watches, and the wide ones before it.
    #[inline]
    fn relevant(wide: &[u32], all: usize) -> (usize, &[u32]) {
        let near = all.saturating_sub(NEAREST);
        (
            near,
            if near == 0 {
                &[]
            } else {
                &wide[..wide.partition_point(|&index| (index as usize) < near)]
            },
        )
    }

    #[inline]
    fn visit(&self, mut visitor: impl FnMut(u32, &Watcher<'_>)) {
        let (near, wide) = Self::relevant(&self.wide, self.all.len());
        wide.iter().for_each(|&index| visitor(index, &self.all[index as usize]));
        (near as u32..).zip(&self.all[near..]).for_each(|(index, watcher)| visitor(index, watcher));
    }

    /// Forgets the items whose nodes are gone.
    pub fn rewind(&mut self, nodes: u32) {
        let (near, wide) = Self::relevant(&self.wide, self.all.len());
        for index in wide.iter().map(|&index| index as usize).chain(near..self.all.len()) {
            let watcher = &mut self.all[index];
            while let Some((_, key)) = watcher.items.pop_if(|item| item.0 >= nodes) {
                watcher.keys.remove(&key);
            }
        }
    }
}

impl<'p> Builder<'p> {
    /// Starts the watches of the top alternative, and gives the number to keep when it ends.
    #[inline]
    pub fn start_watching(&mut self) -> usize {
        let (keep, level, plan) = (self.watching.all.len(), self.stack.len() - 1, self.top().plan);
        if plan.watches.is_empty() || !self.engines.construction {
            return keep;
        }
        let chosen = if plan.watches.iter().any(|watch| watch.applies != Applies::All) {
            self.random.geometric(2) as usize
        } else {
            0
        };
        for watch in &plan.watches {
            if watch.source.rule.is_some() && self.watching.wide.len() < NEAREST {
                self.watching.wide.push(self.watching.all.len() as u32);
            }
            self.watching.all.push(Watcher {
                watch,
                level,
                chosen,
                hurried: false,
                items: Vec::new(),
                keys: FxHashSet::default(),
            });
        }
        keep
    }

    /// The watches whose lists the node of this element will be an item of.
    #[inline]
    pub fn watches_on(&self, id: ElemId) -> SmallVec<[u32; 2]> {
        let (element, mut found) = (self.program.element(id), SmallVec::new());
        if self.watching.all.is_empty()
            || !element.observed
                && element.kind.rule().is_none_or(|rule| !self.program.rule(rule).collected)
        {
            return found;
        }
        self.watching.visit(|index, Watcher { watch: Watch { source, .. }, level, .. }| {
            let depth = self.stack.len() - 1 - level;
            let is_item = if source.rule.is_some() {
                source.rule == element.kind.rule()
            } else {
                depth == source.depth && source.elements.contains(&id)
            };
            let top = || {
                if depth == 0 { element } else { self.program.element(self.stack[*level].element) }
            };
            if is_item && source.stage.is_none_or(|stage| stage == top().stage) {
                found.push(index);
            }
        });
        found
    }

    /// At the end of a repetition: if the item that an `exists` asks for is still to come, makes it the next.
    pub fn chooses_next(&mut self, item: ElemId) -> bool {
        let (level, program) = (self.stack.len() - 1, self.program);
        let is_inside = |&id: &ElemId| {
            std::iter::successors(Some(id), |&id| {
                Some(program.element(id).parent).filter(|&id| id != NONE)
            })
            .any(|id| id == item)
        };
        let own = self.watching.all.iter_mut().rev().take_while(|watcher| watcher.level == level);
        let mut is_owed = false;
        for watcher in own.filter(|watcher| {
            watcher.watch.applies != Applies::All && watcher.items.len() <= watcher.chosen
        }) {
            if watcher.watch.source.depth == 0
                && watcher.watch.source.elements.iter().any(is_inside)
                && !watcher.hurried
            {
                (watcher.chosen, watcher.hurried) = (watcher.items.len(), true);
                is_owed |= watcher.watch.applies == Applies::Chosen;
            }
        }
        is_owed
    }

    /// The variables of a watch's expressions for the next item, if the watch applies to that one.
    fn variables(&self, index: u32, item: Value) -> Option<[Value; 4]> {
        let watcher = &self.watching.all[index as usize];
        let node = |item: Option<&(NodeId, Value)>| {
            item.map_or(Value::Unknown, |item| Value::Node(item.0))
        };
        let applies = watcher.watch.applies == Applies::All
            || (watcher.watch.applies == Applies::Chosen)
                == (watcher.items.len() == watcher.chosen);
        applies.then(|| {
            [
                node(watcher.items.first()),
                node(watcher.items.last()),
                Value::Int(watcher.items.len() as i64),
                item,
            ]
        })
    }

    pub fn watch_wants(&mut self, wants: &mut Vec<Want>) {
        for position in 0..self.top().watches.len() {
            let index = self.top().watches[position];
            let Watcher { watch, level, .. } = self.watching.all[index as usize];
            let Some(variables) = self.variables(index, Value::Unknown) else { continue };
            let frame = self.stack[level].open.frame;
            match &watch.duty {
                Duty::Each { bounds, .. }
                    if self.loose
                        && bounds.iter().all(|bound| bound.target.measure.is_content()) => {}
                Duty::Each { bounds, .. } if !bounds.is_empty() => {
                    self.machine.forget_attributes(frame);
                    for bound in bounds {
                        wants.extend(
                            self.allowed(&bound.domain, frame, &variables)
                                .map(|allowed| Want::on(&bound.target, allowed)),
                        );
                    }
                }
                Duty::Refer { target }
                    if !self.loose && self.watching.noted(index - 1).is_empty() =>
                {
                    wants.push(Want::on(target, Allowed::Ints(IntSet::empty())))
                }
                Duty::Refer { target } if !self.loose => {
                    wants.push(Want::on(target, Allowed::Noted(index - 1)))
                }
                _ => {}
            }
        }
    }

    pub fn watches_accept(&mut self, level: usize, item: Value) -> bool {
        (0..self.stack[level].watches.len()).all(|position| {
            let index = self.stack[level].watches[position];
            let Watcher { watch, level, .. } = self.watching.all[index as usize];
            let Some(variables) = self.variables(index, item) else { return true };
            match &watch.duty {
                Duty::Each { bounds, .. }
                    if self.loose
                        && !bounds.is_empty()
                        && bounds.iter().all(|bound| bound.target.measure.is_content()) =>
                {
                    true
                }
                Duty::Each { test, .. } => {
                    !self.machine.run_with(test, self.stack[level].open.frame, &variables).fails()
                }
                Duty::Note { distinct: true, .. } => self
                    .key(index, item)
                    .is_none_or(|key| !self.watching.all[index as usize].keys.contains(&key)),
                _ => true,
            }
        })
    }

    fn key(&mut self, index: u32, item: Value) -> Option<Value> {
        let Watcher { watch, level, .. } = self.watching.all[index as usize];
        let (Duty::Note { filter, key, .. }, frame) = (&watch.duty, self.stack[level].open.frame)
        else {
            return Some(Value::Unknown);
        };
        (self.machine.run_with(filter, frame, &[item]) == Value::TRUE)
            .then(|| self.machine.run_with(key, frame, &[item]))
            .filter(|key| key.is_defined())
    }

    pub fn watches_note(&mut self, node: NodeId) {
        for position in 0..self.top().watches.len() {
            let index = self.top().watches[position];
            let Some(key) = self.key(index, Value::Node(node)) else { continue };
            let watcher = &mut self.watching.all[index as usize];
            watcher.items.push((node, key));
            watcher.keys.extend(
                matches!(watcher.watch.duty, Duty::Note { distinct: true, .. }).then_some(key),
            );
        }
    }
}
