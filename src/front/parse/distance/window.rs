//! What can be told from the symbols around one place, whatever comes before them. It takes the
//! same time in an input of any size.

use std::cmp::Reverse;

use super::{Change, Item, Move, Network, Search};
use crate::ir::NONE;

/// The symbols that are looked at before the place and after it, and those before it that may be edited.
const BEHIND: usize = 24;
const AHEAD: usize = 16;
const EDITED: usize = 6;
const BUDGET: u64 = 2_000_000;

/// Its symbols count from 1, and its items may start before them.
struct Window<'a> {
    search: Search<'a>,
    /// The index in the input of its first symbol, and whether its last is the input's.
    first: usize,
    is_last: bool,
    /// The items before each symbol that has been passed, and after the last.
    sets: Vec<Vec<Item>>,
}

impl<'a> Window<'a> {
    fn new(network: &'a Network, root: u32, symbols: &[u32], at: usize) -> Window<'a> {
        let (first, end) = (at.saturating_sub(BEHIND), symbols.len().min(at + AHEAD));
        let own = [&[NONE], &symbols[first..end]].concat();
        let mut search = Search::new(network, root, own.into(), BUDGET);
        let sets = vec![Vec::new(), search.start_anywhere(1)];
        let mut window = Window { search, first, is_last: end == symbols.len(), sets };
        for place in 1..=at - first {
            let mut next = Vec::new();
            window.search.advance(place, &window.sets[place], false, false, 0, &mut next);
            window.sets.push(next);
        }
        window
    }

    /// How many symbols are left where reading on from a place fails. The end of the input counts as one.
    fn left_after(&mut self, start: usize) -> usize {
        let (mut items, end) = (self.sets[start].clone(), self.search.symbols.len());
        for place in start..end {
            let mut next = Vec::new();
            self.search.advance(place, &items, false, false, 0, &mut next);
            if next.is_empty() {
                return end - place + 1;
            }
            items = next;
        }
        usize::from(
            self.is_last
                && self.search.advance(end, &items, true, false, 0, &mut Vec::new()).is_none(),
        )
    }

    /// The classes of symbols that can stand at a place, one for each example.
    fn expected(&mut self, place: usize) -> Vec<(u32, u32)> {
        let (network, search) = (self.search.network, &mut self.search);
        search.symbols.to_mut().push(NONE);
        search.advance(place, &self.sets[place], false, false, 0, &mut Vec::new());
        search.symbols.to_mut().pop();
        let moves = search.seen.iter().flat_map(|seen| &network.states[seen.0 as usize].moves);
        let class = |own: &(Move, u32)| match own.0 {
            Move::Symbol(class) => Some((network.example(class), class)),
            _ => None,
        };
        let mut classes = Vec::from_iter(moves.filter_map(class));
        classes.sort_unstable();
        classes.dedup_by_key(|own| own.0);
        classes
    }
}

/// Whether the symbols before `at` may be part of a sentence, and cannot be together with that one.
pub fn is_misfit(network: &Network, root: u32, symbols: &[u32], at: usize) -> bool {
    let mut window = Window::new(network, root, symbols, at);
    let place = at - window.first + 1;
    let is_first = !window.sets[place].is_empty();
    is_first
        && window.left_after(place) == symbols.len().min(at + AHEAD) - at + 1
        && window.search.budget > 0
}

/// The single changes at `at` or just before it, from `least` on. Those that let most symbols pass come first.
pub fn changes_near(
    network: &Network,
    root: u32,
    symbols: &[u32],
    (least, at): (usize, usize),
) -> Vec<Change> {
    let (mut window, mut found) = (Window::new(network, root, symbols, at), Vec::new());
    let own = window.search.symbols.to_vec();
    // Reading from a place leaves what is known of those before it.
    for index in (least.max(at.saturating_sub(EDITED))..=at).rev() {
        let place = index - window.first + 1;
        let inserted = window.expected(place).into_iter().map(Some);
        let changes =
            inserted.flat_map(|class| [(false, class), (true, class)]).chain([(true, None)]);
        for (deletes, class) in changes.filter(|own| !own.0 || index < symbols.len()) {
            let removed = place..place + usize::from(deletes);
            window.search.symbols.to_mut().splice(removed, class.map(|class| class.0));
            let left = window.left_after(place);
            window.search.symbols.to_mut().clone_from(&own);
            let inserts = class.map(|class| class.1);
            let cost = u8::from(deletes) + u8::from(inserts.is_some()) * 2;
            found.push((
                (left, Reverse(index), cost),
                Change { at: index as u32, deletes, inserts },
            ));
        }
    }
    found.sort_by_key(|own| own.0);
    found.into_iter().map(|own| own.1).collect()
}
