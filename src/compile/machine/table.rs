//! Drawing an index by weight, in constant time.

/// In place of an index: the draw goes on in the alias table.
const REST: u8 = u8::MAX;

/// Most draws take one look at a byte, so that the branch which follows is settled early.
#[derive(Clone)]
pub struct Table {
    /// Each index has as many places as its weight fills.
    places: [u8; 256],
    rest: Box<[(u32, u32)]>,
}

impl Table {
    pub fn new(weights: &[f32]) -> Table {
        let (scale, mut places, mut used) = (256. / weights.iter().sum::<f32>(), [REST; 256], 0);
        let mut left: Vec<f32> = weights.iter().map(|weight| weight * scale).collect();
        for (index, share) in (0..REST).zip(&mut left) {
            let whole = (*share as usize).min(places.len() - used);
            places[used..][..whole].fill(index);
            (*share, used) = (*share - whole as f32, used + whole);
        }
        let has_rest = left.iter().any(|&share| share > 0.);
        Table { places, rest: alias(if has_rest { &left } else { weights }) }
    }

    #[inline(always)]
    pub fn draw(&self, random: u64) -> usize {
        match self.places[usize::from(random as u8)] {
            REST => self.draw_from_rest(random),
            index => index.into(),
        }
    }

    #[cold]
    fn draw_from_rest(&self, random: u64) -> usize {
        let index = (((random >> 32) * self.rest.len() as u64) >> 32) as usize;
        let (share, other) = self.rest.get(index).copied().unwrap_or_default();
        if (random as u32) < share { index } else { other as usize }
    }
}

/// Walker's alias table: each column has a share of its own index, and one other.
pub fn alias(weights: &[f32]) -> Box<[(u32, u32)]> {
    let scale = weights.len() as f32 / weights.iter().sum::<f32>();
    let mut shares: Vec<f32> = weights.iter().map(|weight| weight * scale).collect();
    let heaviest =
        (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
    let own = |index: usize| (if weights[index] > 0. { u32::MAX } else { 0 }, heaviest as u32);
    let mut columns: Box<[(u32, u32)]> = (0..weights.len()).map(own).collect();
    let (mut small, mut large): (Vec<usize>, Vec<usize>) =
        (0..weights.len()).partition(|&index| shares[index] < 1.);
    while let (Some(less), Some(&more)) = (small.pop(), large.last()) {
        columns[less] = ((f64::from(shares[less]) * 4_294_967_296.) as u32, more as u32);
        shares[more] -= 1. - shares[less];
        if shares[more] < 1. {
            small.extend(large.pop());
        }
    }
    columns
}

#[cfg(test)]
mod tests {
    use specgen_front::random::Random;

    #[test]
    fn each_index_is_drawn_by_its_weight() {
        let many: Vec<f32> = (0..300).map(|index| (index % 3) as f32).collect();
        for weights in [&[1., 1.][..], &[1000., 0., 1., 7.], &[1., 2., 4.], &many] {
            let (table, mut random) = (super::Table::new(weights), Random::default());
            let mut counts = vec![0f32; weights.len()];
            (0..200_000).for_each(|_| counts[table.draw(random.next())] += 1.);
            for (count, weight) in counts.iter().zip(weights) {
                let due = 200_000. * weight / weights.iter().sum::<f32>();
                assert!((count - due).abs() <= 5. * due.sqrt(), "{count} for {due}");
            }
        }
    }
}
