//! Random numbers in bulk.

use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

use crate::model::network::Law;
use crate::random::{Key, poisson_quantile};

/// The unit interval is cut into two to this many cells, of which nearly all hold a single Poisson count.
const CELL_BITS: usize = 10;
const CELLS: usize = 1 << CELL_BITS;

/// The numbers of one law and one key.
#[derive(Clone, Debug)]
pub(super) struct Sampler {
    law: Law,
    key: Key,
    /// The count of each cell, or -1 for a cell that holds several.
    counts: Option<Arc<[f64; CELLS]>>,
}

impl Sampler {
    pub fn new(law: Law, key: Key) -> Self {
        let counts = if let Law::Poisson(mean) = law {
            let edges: Vec<f64> =
                (0..CELLS).map(|edge| poisson_quantile(mean, edge as f64 / CELLS as f64)).collect();
            let is_whole = |cell: usize| mean == 0.0 || edges.get(cell + 1) == Some(&edges[cell]);
            Some(Arc::new(std::array::from_fn(|cell| if is_whole(cell) { edges[cell] } else { -1.0 })))
        } else {
            None
        };
        Self { law, key, counts }
    }

    /// The start of the stream that `place`, such as a tick and a block, names.
    pub fn fill(&self, place: [u64; 2], values: &mut [f64]) {
        let mut generator = self.key.at(place[0]).at(place[1]).generator();
        match (self.law, self.counts.as_deref()) {
            (Law::Poisson(mean), Some(counts)) => {
                let mut fill = |values: &mut [f64]| {
                    let mut bits = generator.next_u64();
                    for value in values {
                        let cell = bits as usize % CELLS;
                        bits >>= CELL_BITS;
                        *value = counts[cell];
                        if counts[cell].is_sign_negative() {
                            *value = poisson_quantile(
                                mean,
                                (cell as f64 + generator.random::<f64>()) / CELLS as f64,
                            );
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
