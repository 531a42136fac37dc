//! Narrows what is wanted of a field by its domain, now that all before it is known.

use std::cmp::Ordering;

use smallvec::SmallVec;
use specgen_front::ir::{Arith, Comparison};
use specgen_plan::numbers::interval::floor_div;
use specgen_plan::{Interval, Set};

use crate::machine::Machine;
use crate::machine::code::Operand;
use crate::machine::sampler::Sampler;
use crate::machine::steps::domain::{Bound, Domain, Leaf, Link, Path, Pick, Relation};
use crate::machine::value::{Word, tag};

/// A `forall` narrows by so many of the last items of its list.
const LAST_ITEMS: usize = 256;
/// The periods of a remainder that are tried.
const PERIODS: u32 = 4;
/// How far past the greatest declared number one that is promised may be.
const FORWARD_REACH: u64 = 24;

#[derive(Clone)]
pub struct Want<'e> {
    pub number: Set,
    pub length: Set,
    /// Those have been narrowed.
    pub has_number: bool,
    pub has_length: bool,
    /// Its text is this value, or among these.
    pub pick: Option<(Word, &'e Pick)>,
    pub matching: Option<&'e Sampler>,
    pub related: Option<(Relation, Word)>,
    /// Its key is to be promised in this hoisted namespace.
    pub promise: Option<(usize, &'e Operand)>,
    takes_advice: bool,
    /// Some bound was undefined or too large, and so has been left out.
    pub is_loose: bool,
}

impl Want<'_> {
    #[inline(always)]
    pub fn new(leaf: Option<&Leaf>, takes_advice: bool) -> Self {
        let (least, most) = leaf.map_or((0, u64::MAX), |leaf| leaf.all.lengths);
        Want {
            number: leaf.map_or(Set::of(Interval::ALL), |leaf| leaf.numbers.clone()),
            length: Set::of(Interval { low: least.into(), high: most.into() }),
            has_number: false,
            has_length: false,
            pick: None,
            matching: None,
            related: None,
            promise: None,
            takes_advice,
            is_loose: false,
        }
    }
}

impl<'e> Machine<'e> {
    /// False if no value is left.
    pub(super) fn narrow(&mut self, domain: &'e Domain, want: &mut Want<'e>) -> bool {
        match domain {
            Domain::Any => true,
            Domain::Known(test) => !test.get(self).fails(),
            Domain::All(parts) => parts.iter().all(|part| match part {
                Domain::Compare(path, op, other) => self.compare(path, *op, other, want),
                _ => self.narrow(part, want),
            }),
            Domain::If(test, both) => match test.get(self) {
                Word::TRUE => self.narrow(&both[0], want),
                Word::FALSE => self.narrow(&both[1], want),
                _ => true,
            },
            Domain::Compare(path, op, other) => self.compare(path, *op, other, want),
            Domain::Pick(pick) => {
                let source = pick.source.get(self);
                let rank = |pick: &Pick| (pick.is_one, pick.unwraps.is_empty());
                let is_possible = pick.is_one || source != Word::EMPTY;
                if is_possible
                    && !source.is_undefined()
                    && want.pick.is_none_or(|known| rank(known.1) <= rank(pick))
                {
                    want.pick = Some((source, pick));
                }
                is_possible
            }
            Domain::Advice(inner) if let Domain::Pick(_) = **inner => {
                if want.takes_advice {
                    self.narrow(inner, want);
                }
                true
            }
            Domain::Matching(sampler) => {
                want.matching = Some(sampler);
                true
            }
            _ => self.narrow_by_parts(domain, want),
        }
    }

    /// Whether a domain plainly asks nothing of its field this time.
    #[inline]
    pub(super) fn asks_nothing(&mut self, domain: &Domain) -> bool {
        match domain {
            Domain::Advice(inner) if let Domain::Pick(pick) = &**inner => {
                !pick.is_one && pick.source.get(self) == Word::EMPTY
            }
            Domain::If(test, both) if let Domain::Any = both[0] => test.get(self) == Word::TRUE,
            _ => false,
        }
    }

    /// Narrows by a domain if that leaves a value, and otherwise not at all.
    fn try_narrow(&mut self, domain: &'e Domain, want: &mut Want<'e>) -> bool {
        // One bound that leaves no value changes no set, so those need no copy.
        if let Domain::Compare(path, op, other) = domain
            && *op != Comparison::Ne
        {
            let before = (want.has_number, want.has_length, want.is_loose);
            return self.compare(path, *op, other, want) || {
                (want.has_number, want.has_length, want.is_loose) = before;
                false
            };
        }
        let mut own = want.clone();
        self.narrow(domain, &mut own) && {
            *want = own;
            true
        }
    }

    #[inline(never)]
    fn narrow_by_parts(&mut self, domain: &'e Domain, want: &mut Want<'e>) -> bool {
        match domain {
            Domain::Advice(inner) => {
                // Where a size cannot suit the room, it is as small as it can be.
                if want.takes_advice
                    && !self.try_narrow(inner, want)
                    && let Domain::Compare(path, Comparison::Le, _) = &**inner
                {
                    let set = if path.is_length { &mut want.length } else { &mut want.number };
                    let least = set.nearest(0).unwrap_or(0);
                    set.keep(Interval::new(least, least + least.abs() / 4));
                    want.has_number |= !path.is_length;
                }
                true
            }
            Domain::Either(parts) => {
                self.scan(parts.len()).any(|index| self.try_narrow(&parts[index], want))
            }
            Domain::Union(parts) => {
                let mut all = Want { number: Set::empty(), length: Set::empty(), ..want.clone() };
                for part in parts {
                    let mut own = want.clone();
                    if self.narrow(part, &mut own) {
                        all.number.add(&own.number);
                        all.length.add(&own.length);
                        (all.has_number, all.has_length) =
                            (all.has_number | own.has_number, all.has_length | own.has_length);
                    }
                }
                *want = all;
                !want.number.is_empty()
            }
            Domain::Forall(list, slot, body) | Domain::Exists(list, slot, body) => {
                let list = list.get(self);
                if list.tag() != tag::LIST {
                    return true;
                }
                let bind =
                    |m: &mut Self, index: usize| m.set(*slot, m.heap.items[list.high() + index]);
                match domain {
                    Domain::Forall(..) => {
                        (list.low().saturating_sub(LAST_ITEMS)..list.low()).all(|index| {
                            bind(self, index);
                            self.narrow(body, want)
                        })
                    }
                    _ => self.scan(list.low()).any(|index| {
                        bind(self, index);
                        self.try_narrow(body, want)
                    }),
                }
            }
            Domain::Related(relation, other) => {
                let other = other.get(self);
                let other = Some(self.text(other)).filter(|other| other.is_text());
                want.related = match (want.related, *relation, other) {
                    // What lies between two texts starts as both of them do.
                    (Some((Relation::Order(first), known)), Relation::Order(op), Some(other))
                        if first.holds(Ordering::Less) != op.holds(Ordering::Less)
                            && let Some(start) = self.common_start(known, other) =>
                    {
                        Some((Relation::Prefix, start))
                    }
                    _ => other.map(|other| (*relation, other)).or(want.related),
                };
                true
            }
            Domain::Among(path, source, key) => self.among(path, source, key, want),
            _ => true,
        }
    }

    fn among(
        &mut self,
        path: &Path,
        source: &Operand,
        key: &'e Operand,
        want: &mut Want<'e>,
    ) -> bool {
        let source = source.get(self);
        if source.is_undefined() {
            return true;
        }
        let (source, count) = self.candidates(source);
        if let Some(whole) = self.forward_in(source, count) {
            let latest = (0..count)
                .rev()
                .take(4)
                .filter_map(|index| self.heap.wide(self.candidate(source, index)?.0));
            let number =
                latest.max().unwrap_or(0) + 1 + i128::from(self.random.below(FORWARD_REACH));
            if self.restrict(path, Interval::point(number), want, false) {
                want.promise = Some((whole, key));
                return true;
            }
        }
        self.scan(count).any(|index| {
            let number = self.candidate(source, index).and_then(|(key, ..)| self.heap.wide(key));
            number.is_some_and(|number| self.restrict(path, Interval::point(number), want, false))
        })
    }

    #[inline(always)]
    fn compare(&mut self, path: &Path, op: Comparison, other: &Bound, want: &mut Want<'e>) -> bool {
        let other = match other {
            Bound::Known(operand) => match operand.get(self) {
                small if small.tag() == tag::INT => {
                    Some(Interval { low: small.number().into(), high: small.number().into() })
                }
                word => {
                    want.is_loose = true;
                    self.heap.wide(word).map(Interval::point)
                }
            },
            _ => self.range(other),
        };
        let Some(other) = other else { return true };
        let Some(target) = other.compared(op) else {
            return other.as_point().is_none() || self.restrict(path, other, want, true);
        };
        self.restrict(path, target, want, false)
    }

    /// Keeps the values for which the top of a path is in `target` or, if `is_excluded`, is not.
    /// Where none would be left it keeps all, and gives false.
    #[inline(always)]
    fn restrict(
        &mut self,
        path: &Path,
        target: Interval,
        want: &mut Want<'e>,
        is_excluded: bool,
    ) -> bool {
        let (set, is_narrowed) = match path.is_length {
            true => (&mut want.length, &mut want.has_length),
            false => (&mut want.number, &mut want.has_number),
        };
        let own = if path.links.is_empty() {
            Some(target)
        } else {
            self.preimage(path, target, set, is_excluded)
        };
        let Some(own) = own else { return true };
        *is_narrowed = true;
        if is_excluded {
            set.remove(own);
            return !set.is_empty();
        }
        set.overlaps(own) && {
            set.keep(own);
            true
        }
    }

    /// None if it cannot be told. Through a remainder it is only a part, near a member of `set`.
    fn preimage(
        &mut self,
        path: &Path,
        target: Interval,
        set: &Set,
        is_exact: bool,
    ) -> Option<Interval> {
        self.charge(1);
        let mut own = target;
        for (index, (link, bound)) in path.links.iter().enumerate() {
            if *link == Link::Modulo {
                (!is_exact).then_some(())?;
                return self.periodic_preimage(&path.links[index..], path.is_length, own, set);
            }
            let operand = self.range(bound)?;
            let is_tight =
                operand.low == operand.high && (*link != Link::Xor || own.low == own.high);
            (!is_exact || is_tight).then_some(())?;
            own = backward(*link, own, operand)?;
            if own.low > own.high {
                break;
            }
        }
        Some(own)
    }

    /// The same for links of which the first is a remainder.
    fn periodic_preimage(
        &mut self,
        links: &[(Link, Bound)],
        is_length: bool,
        target: Interval,
        set: &Set,
    ) -> Option<Interval> {
        let mut steps = SmallVec::<[(Link, Interval); 6]>::new();
        for (link, bound) in links {
            steps.push((*link, self.range(bound)?));
        }
        let (Interval { low, high }, mut own) = (set.hull(), target);
        for turn in 0..PERIODS {
            let member = match is_length {
                true => low + i128::from(self.random.below(self.search.room as u64 / 4 + 8)),
                // The other digits are fields of their own, which have no reason to be small.
                false if set.is_interval() && high - low < 1 << 16 => {
                    low + i128::from(self.random.below((high - low) as u64 + 1))
                }
                false => set.draw(&mut self.random),
            };
            own = target;
            for (index, &(link, operand)) in steps.iter().enumerate() {
                own = if link == Link::Modulo {
                    let modulus = operand.as_point().filter(|&n| n > 0)?;
                    let mut inner = steps[index + 1..].iter().rev();
                    let value = inner.try_fold(member, |n, step| forward(step.0, n, step.1.low))?;
                    // The period around the member may start before the set does.
                    let later = i128::from(index == 0 && turn % 2 == 1);
                    let base = (floor_div(value, modulus) + later) * modulus;
                    Interval::new(base + own.low.max(0), base + own.high.min(modulus - 1))
                } else {
                    backward(link, own, operand)?
                };
                if own.low > own.high {
                    return Some(own);
                }
            }
            if set.overlaps(own) {
                break;
            }
        }
        Some(own)
    }

    /// None if it is undefined, or too large.
    #[inline(always)]
    fn range(&mut self, bound: &Bound) -> Option<Interval> {
        match bound {
            Bound::Known(operand) => {
                let word = operand.get(self);
                self.heap.wide(word).map(Interval::point)
            }
            Bound::Fixed(interval) => Some(*interval),
            Bound::Arith(op, both) => self.range_of_arith(*op, both),
            Bound::Extreme(is_max, both) => self.range_of_extreme(*is_max, both),
        }
    }

    fn range_of_extreme(&mut self, is_max: bool, [a, b]: &[Bound; 2]) -> Option<Interval> {
        let (a, b, extreme) =
            (self.range(a)?, self.range(b)?, if is_max { i128::max } else { i128::min });
        Some(Interval { low: extreme(a.low, b.low), high: extreme(a.high, b.high) })
    }

    fn range_of_arith(&mut self, op: Arith, [a, b]: &[Bound; 2]) -> Option<Interval> {
        let (a, b) = (self.range(a)?, self.range(b)?);
        Some(match op {
            Arith::Add => a.plus(b),
            Arith::Sub => a.plus(b.negated()),
            _ => a.times(b),
        })
    }
}

/// The numbers that a link can take into `result`.
#[inline(always)]
fn backward(link: Link, result: Interval, operand: Interval) -> Option<Interval> {
    let positive = || operand.as_point().filter(|&n| n > 0);
    Some(match link {
        Link::Plus => result.plus(operand.negated()),
        Link::Minus => result.plus(operand),
        Link::From => operand.plus(result.negated()),
        Link::Times if operand.high < 0 => result.negated().before_times(-operand.as_point()?),
        // By a factor that comes later, and is taken to be at least 1.
        Link::Times if (0..operand.high).contains(&operand.low) => {
            result.before_times(operand.low.max(1)).around(result.before_times(operand.high))
        }
        Link::Times => result.before_times(positive()?),
        Link::Over => result.before_over(positive()?),
        Link::Xor => result.before_xor(operand)?,
        Link::Modulo => return None,
    })
}

fn forward(link: Link, value: i128, operand: i128) -> Option<i128> {
    let result = match link {
        Link::Plus => value.checked_add(operand)?,
        Link::Minus => value.checked_sub(operand)?,
        Link::From => operand.checked_sub(value)?,
        Link::Times => value.checked_mul(operand)?,
        Link::Xor => value ^ operand,
        Link::Over | Link::Modulo if operand <= 0 => return None,
        Link::Over => floor_div(value, operand),
        Link::Modulo => value - floor_div(value, operand) * operand,
    };
    Interval::point(result).as_point()
}
