//! Random numbers in bulk.

use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

use crate::model::network::Law;
use crate::random::{Key, poisson_distribution};

/// The unit interval is cut into two to this many cells, of which nearly all hold a single Poisson count.
const CELL_BITS: usize = 10;
const CELLS: usize = 1 << CELL_BITS;

/// The Poisson distribution of one mean.
#[derive(Debug)]
struct Counts {
    /// The count of each cell, or -1 for a cell that holds several.
    cells: [f64; CELLS],
    least: f64,
    /// The chance of each count from the least on, or of any lower one.
    cumulative: Vec<f64>,
}

impl Counts {
    fn new(mean: f64) -> Self {
        let (least, cumulative) = poisson_distribution(mean);
        let mut counts = Self { cells: [0.0; CELLS], least, cumulative: cumulative.collect() };
        counts.cells = std::array::from_fn(|cell| {
            let [first, last] = [cell, cell + 1].map(|edge| counts.quantile(edge as f64 / CELLS as f64));
            if first == last { first } else { -1.0 }
        });
        counts
    }

    fn quantile(&self, share: f64) -> f64 {
        self.least + self.cumulative.partition_point(|chance| *chance <= share) as f64
    }
}

/// The numbers of one law and one key.
#[derive(Clone, Debug)]
pub(super) struct Sampler {
    law: Law,
    key: Key,
    counts: Option<Arc<Counts>>,
}

impl Sampler {
    pub fn new(law: Law, key: Key) -> Self {
        let counts = if let Law::Poisson(mean) = law { Some(Arc::new(Counts::new(mean))) } else { None };
        Self { law, key, counts }
    }

    /// The start of the stream that `place`, such as a tick and a block, names.
    pub fn fill(&self, place: [u64; 2], values: &mut [f64]) {
        let mut generator = self.key.at(place[0]).at(place[1]).generator();
        match (self.law, self.counts.as_deref()) {
            (_, Some(counts)) => {
                let mut fill = |values: &mut [f64]| {
                    let mut bits = generator.next_u64();
                    for value in values {
                        let cell = bits as usize % CELLS;
                        bits >>= CELL_BITS;
                        *value = counts.cells[cell];
                        if value.is_sign_negative() {
                            *value =
                                counts.quantile((cell as f64 + generator.random::<f64>()) / CELLS as f64);
                        }
                    }
                };
                let (groups, rest) = values.as_chunks_mut::<{ 64 / CELL_BITS }>();
                groups.iter_mut().for_each(|group| fill(group));
                fill(rest);
            }
            (Law::Normal, _) => values.fill_with(|| generator.sample(StandardNormal)),
            (Law::Exponential, _) => values.fill_with(|| generator.sample(Exp1)),
            _ => values.fill_with(|| generator.random()),
        }
    }
}
