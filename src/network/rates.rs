//! Projections that add `Σ w r(t - delay)` over their sources to a parameter, anew at each step.

use std::ops::Range;

use super::cells::Cells;
use super::clock::Clock;
use super::machine::{Aligned, Frame, Kernels, PANEL, Slot};
use super::synapses::Tally;
use super::wiring::{DELAY, WEIGHT, Wiring};
use crate::error::Mistake;
use crate::model::network::{Connection, Projection};

/// The values of some neurons at the last few ticks.
pub(super) struct History {
    values: Vec<f64>,
    width: usize,
    depth: usize,
}

impl History {
    pub fn depth(longest_delay: usize) -> usize {
        (longest_delay + 1).next_power_of_two()
    }

    pub fn new(width: usize, longest_delay: usize) -> Self {
        let depth = Self::depth(longest_delay);
        Self { values: vec![0.0; width * depth], width, depth }
    }

    #[inline]
    fn start(&self, tick: u64) -> usize {
        (tick as usize & (self.depth - 1)) * self.width
    }

    #[inline]
    pub fn at(&self, tick: u64) -> &[f64] {
        &self.values[self.start(tick)..][..self.width]
    }

    #[inline]
    pub fn at_mut(&mut self, tick: u64) -> &mut [f64] {
        let start = self.start(tick);
        &mut self.values[start..][..self.width]
    }

    /// Before the start, everything was as it is at the start.
    pub fn extend_backwards(&mut self) {
        for tick in 1..self.depth {
            self.values.copy_within(..self.width, tick * self.width);
        }
    }
}

enum Matrix {
    /// Every source reaches every target with this weight.
    Even(f64),
    /// The same but for each target itself. The first target is this source, which may lie outside the sources.
    Others(f64, isize),
    /// Panels of targets.
    Dense(Aligned),
    Sparse {
        ends: Vec<u32>,
        sources: Vec<u32>,
        weights: Vec<f64>,
        delays: Vec<u16>,
    },
}

pub(super) struct Sums {
    matrix: Matrix,
    /// Counted as in the frame.
    targets: Range<usize>,
    sum: Slot,
    /// The delay of all the synapses in steps, or else the longest.
    pub lag: usize,
    kernels: Kernels,
}

/// The one weight of a projection that joins everything to everything, or to everything else.
fn even_weight(wiring: &Wiring) -> Option<f64> {
    let is_full = matches!(wiring.projection.connection, Connection::AllToAll);
    wiring.constants[WEIGHT].filter(|_| is_full && wiring.constants[DELAY].is_some())
}

fn is_dense(wiring: &Wiring) -> bool {
    let [sources, targets] = [&wiring.projection.from, &wiring.projection.to].map(|end| end.range.len());
    wiring.constants[DELAY].is_some()
        && targets >= PANEL / 2
        && wiring.expected_count() >= 0.25 * sources as f64 * targets as f64
}

/// How many weights are kept, and the bytes of each.
pub(super) fn storage(wiring: &Wiring) -> (f64, usize) {
    match () {
        () if even_weight(wiring).is_some() => (0.0, 0),
        () if is_dense(wiring) => {
            (wiring.projection.from.range.len() as f64 * wiring.projection.to.range.len() as f64, 8)
        }
        () => (wiring.expected_count(), 14),
    }
}

impl Sums {
    pub fn new(
        wiring: &mut Wiring,
        cells: &Cells,
        sum: Slot,
        clock: Clock,
        tally: &mut Tally,
    ) -> Result<Self, Mistake> {
        let (targets, width) =
            (cells.share_of(&wiring.projection.to.range), wiring.projection.from.range.len());
        let Projection { from, to, allows_self, .. } = wiring.projection;
        let skips_self = !allows_self && from.population == to.population;
        let mut matrix = match even_weight(wiring) {
            Some(weight) if skips_self => Matrix::Others(
                weight,
                (cells.neurons.start + targets.start) as isize - from.range.start as isize,
            ),
            Some(weight) => Matrix::Even(weight),
            None if is_dense(wiring) => {
                Matrix::Dense(Aligned::zeros(targets.len().next_multiple_of(PANEL) * width))
            }
            None => Matrix::Sparse {
                ends: Vec::new(),
                sources: Vec::new(),
                weights: Vec::new(),
                delays: Vec::new(),
            },
        };
        let mut lag = wiring.constants[DELAY].map_or(0, |delay| clock.nearest(delay).0 as usize);
        for (row, target) in targets.clone().map(|target| cells.neurons.start + target).enumerate() {
            if let Matrix::Even(_) | Matrix::Others(..) = matrix {
                tally.synapses += width as u64 - u64::from(skips_self && from.range.contains(&target));
                continue;
            }
            wiring.connect(target);
            wiring.weigh(target)?;
            tally.synapses += wiring.sources.len() as u64;
            let found = wiring
                .sources
                .iter()
                .enumerate()
                .map(|(synapse, source)| (*source as usize, wiring.value(WEIGHT, synapse)));
            match &mut matrix {
                Matrix::Dense(panels) => {
                    let panel = &mut panels[row / PANEL * PANEL * width + row % PANEL..];
                    found.for_each(|(source, weight)| panel[source * PANEL] = weight);
                }
                Matrix::Sparse { ends, sources, weights, delays } => {
                    sources.extend(&wiring.sources);
                    weights.extend(found.map(|(_, weight)| weight));
                    ends.push(sources.len() as u32);
                    for synapse in (0..wiring.sources.len()).filter(|_| wiring.constants[DELAY].is_none()) {
                        lag = lag.max(usize::from(*delays.push_mut(tally.delay(wiring, synapse, clock)?)));
                    }
                }
                Matrix::Even(_) | Matrix::Others(..) => {}
            }
        }
        Ok(Self { matrix, targets, sum, lag, kernels: Kernels::best() })
    }

    pub fn add(&self, history: &History, tick: u64, frame: &mut Frame) {
        let sums = &mut frame.column_mut(self.sum)[self.targets.clone()];
        let outputs = history.at(tick.wrapping_sub(self.lag as u64));
        match &self.matrix {
            Matrix::Even(weight) => {
                let total = weight * total(outputs);
                sums.iter_mut().for_each(|sum| *sum += total);
            }
            Matrix::Others(weight, first) => {
                let total = total(outputs);
                for (sum, own) in sums.iter_mut().zip(*first..) {
                    *sum += weight * (total - outputs.get(own as usize).unwrap_or(&0.0));
                }
            }
            Matrix::Dense(panels) => {
                let add = |(sums, panel): (&mut [f64], &[f64])| {
                    sums.iter_mut()
                        .zip((self.kernels.multiply)(panel, outputs))
                        .for_each(|(sum, product)| *sum += product);
                };
                let length = sums.len().next_multiple_of(PANEL) * outputs.len();
                let pairs = sums.chunks_mut(PANEL).zip(panels[..length].chunks(PANEL * outputs.len()));
                // Turning round at each step starts with the panels that are still in the cache.
                if tick.is_multiple_of(2) { pairs.for_each(add) } else { pairs.rev().for_each(add) }
            }
            Matrix::Sparse { ends, sources, weights, delays } => {
                let mut start = 0;
                for (sum, end) in sums.iter_mut().zip(ends) {
                    let row = std::mem::replace(&mut start, *end as usize)..*end as usize;
                    let synapses = sources[row.clone()].iter().zip(&weights[row.clone()]);
                    *sum += match delays.get(row) {
                        Some(delays) => synapses
                            .zip(delays)
                            .map(|((source, weight), delay)| {
                                weight * history.at(tick.wrapping_sub((*delay).into()))[*source as usize]
                            })
                            .sum::<f64>(),
                        None => synapses.map(|(source, weight)| weight * outputs[*source as usize]).sum(),
                    };
                }
            }
        }
    }
}

/// Several running sums, so that each addition need not wait for the last.
pub(super) fn total(values: &[f64]) -> f64 {
    let (lines, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for line in lines {
        sums.iter_mut().zip(line).for_each(|(sum, value)| *sum += value);
    }
    sums.iter().chain(rest).sum()
}
