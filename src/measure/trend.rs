//! A coarse summary of how two signals and their difference move, in blocks of equal length.
//!
//! The length of the record is not known in advance, so neighbouring blocks merge whenever they run out.

use super::range::Range;
use crate::curve::Curve;

const BLOCKS: usize = 32;

/// Where in its stretch a sample is taken. A simple fraction could fall in step with a wave.
const SAMPLE_AT: f64 = 0.382;

/// One signal over a stretch of time.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    pub range: Range,
    /// The integrals of its powers, from the zeroth to the fourth.
    powers: [f64; 5],
}

impl Summary {
    fn add(&mut self, value: f64, weight: f64) {
        let (first, square) = (weight * value, value * value);
        let powers = [weight, first, weight * square, first * square, weight * square * square];
        self.join(&Self { range: Range { low: value, high: value }, powers });
    }

    fn join(&mut self, other: &Self) {
        self.range.join(other.range);
        self.powers = std::array::from_fn(|power| self.powers[power] + other.powers[power]);
    }

    pub fn mean(&self) -> f64 {
        self.powers[1] / self.powers[0]
    }

    pub fn variance(&self) -> f64 {
        (self.powers[2] / self.powers[0] - self.mean().powi(2)).max(0.0)
    }

    pub fn deviation(&self) -> f64 {
        self.variance().sqrt()
    }

    /// Kurtosis less squared skew: 1 for any two levels, 1.5 for a sine, 1.8 for a triangle and 3 for a normal distribution.
    fn shape(&self) -> f64 {
        let [_, mean, second, third, fourth] = self.powers.map(|power| power / self.powers[0]);
        let variance = self.variance();
        let central_third = third - 3.0 * mean * second + 2.0 * mean.powi(3);
        let central_fourth = fourth - 4.0 * mean * third + 6.0 * mean * mean * second - 3.0 * mean.powi(4);
        central_fourth / variance.powi(2) - central_third.powi(2) / variance.powi(3)
    }

    /// Whether the values crowd round one level with long tails, as noise does.
    pub fn is_bell_shaped(&self) -> bool {
        self.shape() > 2.2 && self.range.swing() > 4.0 * self.deviation()
    }

    /// Whether they are mostly either high or low.
    pub fn has_two_levels(&self) -> bool {
        self.shape() < 1.6
    }
}

/// Left, right, and left minus right.
pub(super) type Block = [Summary; 3];

fn joined(blocks: &[Block]) -> Block {
    let mut whole = Block::default();
    for block in blocks {
        whole.iter_mut().zip(block).for_each(|(sum, part)| sum.join(part));
    }
    whole
}

#[derive(Default)]
pub(super) struct Trend {
    blocks: Vec<Block>,
    start: f64,
    /// Blocks per unit of time: a power of two, so that blocks do not depend on the pieces.
    rate: f64,
    /// The length of the record, in blocks.
    length: f64,
}

impl Trend {
    /// Takes in curves that stand for the time `weight`.
    pub fn add(&mut self, start: f64, end: f64, weight: f64, left: &Curve, right: &Curve) {
        if self.blocks.is_empty() || (end - self.start) * self.rate > BLOCKS as f64 {
            self.make_room(start, end);
        }
        let from = (start - self.start) * self.rate;
        self.length = (end - self.start) * self.rate;
        let extent = self.length - from;
        let samples = (2.0 * extent) as u32 + 1;
        let step = 1.0 / f64::from(samples);
        for sample in 0..samples {
            let fraction = (f64::from(sample) + SAMPLE_AT) * step;
            let (left, right) = (left.at(fraction), right.at(fraction));
            let block = &mut self.blocks[((from + fraction * extent) as u32 as usize).min(BLOCKS - 1)];
            block[0].add(left, weight * step);
            block[1].add(right, weight * step);
            block[2].add(left - right, weight * step);
        }
    }

    #[cold]
    fn make_room(&mut self, start: f64, end: f64) {
        if self.blocks.is_empty() {
            self.start = start;
            self.blocks.resize(BLOCKS, Block::default());
        }
        let rate = (BLOCKS as f64 / (end - self.start)).log2().floor().exp2();
        let group = ((self.rate / rate) as usize).clamp(1, BLOCKS);
        for index in 0..BLOCKS {
            let merged = self.blocks.get(index * group..(index + 1) * group).unwrap_or_default();
            self.blocks[index] = joined(merged);
        }
        self.rate = rate;
    }

    /// The last `N` of about `parts` equal parts of the record, in order. `parts` is at most 16.
    pub fn last<const N: usize>(&self, parts: usize) -> [Block; N] {
        let used = (self.length.round() as usize).clamp(BLOCKS / 2, BLOCKS);
        let edge = |index: usize| if index == N { BLOCKS } else { used - (N - index) * (used / parts) };
        std::array::from_fn(|index| joined(&self.blocks[edge(index)..edge(index + 1)]))
    }
}
