//! Learning after every presentation. With the gradient `g` and the rate `ε`:
//!
//! ```text
//! Δ ← α Δ + (1 - α) g        w ← κ w + ε Δ
//! ```
//!
//! These are equations 6 and 7 of Sejnowski and Lehky (1987) if `κ` is one, and plain backpropagation if `α` is zero.
//! An output that is within the margin of its target has no error. Sums keep one order at every SIMD width.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::matrix::{BLOCK, Block, Matrix};
use super::network::{Loss, Network};
use super::tasks::Examples;
use super::ties::Ties;
use crate::lanes::{Job, Lanes, dispatch_wide, kernel};

/// The coefficients of one presentation.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub rate: f32,
    pub smoothing: f32,
    /// `κ` of the weights and of the biases.
    pub kept: [f32; 2],
    pub margin: f32,
}

/// What is kept of a layer.
struct Memory {
    activity: Matrix,
    error: Matrix,
    smoothed: Matrix,
    /// With room for the gradient.
    ties: Option<(Ties, Matrix)>,
}

pub(super) struct Online {
    layers: Vec<Memory>,
    loss: Loss,
    /// One for each output, and zero for the padding.
    outputs: Matrix,
}

/// `values * factor + addends`
#[inline(always)]
fn scaled_sum<L: Lanes>(values: &Block, factor: f32, mut addends: Block) -> Block {
    for at in 0..BLOCK {
        addends.0[at] = if L::FUSED {
            values.0[at].mul_add(factor, addends.0[at])
        } else {
            values.0[at] * factor + addends.0[at]
        };
    }
    addends
}

#[inline(always)]
fn scaled(mut values: Block, factor: f32) -> Block {
    for at in 0..BLOCK {
        values.0[at] *= factor;
    }
    values
}

#[inline(always)]
fn total(Block(mut values): Block) -> f32 {
    for half in [16, 8, 4, 2, 1] {
        for at in 0..half {
            values[at] += values[half + at];
        }
    }
    values[0]
}

#[inline(always)]
fn forward<L: Lanes>(weights: &Matrix, below: &[f32], sums: &mut [Block]) {
    /// So many sums at once hide the wait for each.
    const CHAINS: usize = 4;
    let (depth, (groups, rest)) = (weights.depth(), below.as_chunks::<CHAINS>());
    for (block, sum) in sums.iter_mut().enumerate() {
        let mut chains = [Block::zeroed(); CHAINS];
        for (activities, columns) in groups.iter().zip(weights.blocks.chunks_exact(CHAINS * depth)) {
            // Written out, since a loop may be left rolled, which keeps the sums in memory.
            chains = [
                scaled_sum::<L>(&columns[block], activities[0], chains[0]),
                scaled_sum::<L>(&columns[depth + block], activities[1], chains[1]),
                scaled_sum::<L>(&columns[2 * depth + block], activities[2], chains[2]),
                scaled_sum::<L>(&columns[3 * depth + block], activities[3], chains[3]),
            ];
        }
        let mut all = weights.padded(below.len())[block];
        for (source, activity) in (CHAINS * groups.len()..).zip(rest) {
            all = scaled_sum::<L>(&weights.padded(source)[block], *activity, all);
        }
        for chain in &chains {
            all = scaled_sum::<L>(chain, 1.0, all);
        }
        *sum = all;
    }
}

#[inline(always)]
fn backward(weights: &Matrix, errors: &[Block], lower: &mut [f32]) {
    for (column, lower) in weights.blocks.chunks_exact(weights.depth()).zip(lower) {
        let mut products = Block::zeroed();
        for (weights, errors) in column.iter().zip(errors) {
            for at in 0..BLOCK {
                products.0[at] += weights.0[at] * errors.0[at];
            }
        }
        *lower = total(products);
    }
}

impl Step {
    /// The gradient is `direction` times `size`.
    #[inline(always)]
    fn descend<L: Lanes>(
        self,
        [weights, smoothed]: [&mut Block; 2],
        direction: &Block,
        size: f32,
        kept: f32,
    ) {
        *weights = if self.smoothing == 0.0 {
            scaled_sum::<L>(direction, self.rate * size, scaled(*weights, kept))
        } else {
            let change = scaled_sum::<L>(direction, size, scaled(*smoothed, self.smoothing));
            *smoothed = change;
            scaled_sum::<L>(&change, self.rate * (1.0 - self.smoothing), scaled(*weights, kept))
        };
    }

    #[inline(always)]
    fn update<L: Lanes>(
        self,
        weights: &mut Matrix,
        Memory { error, smoothed, ties, .. }: &mut Memory,
        below: &[f32],
    ) {
        let (depth, biases) = (weights.depth(), below.len() * weights.depth());
        if let Some((ties, gradient)) = ties {
            for (column, activity) in gradient.blocks.chunks_exact_mut(depth).zip(below.iter().chain(&[1.0]))
            {
                column
                    .iter_mut()
                    .zip(&error.blocks)
                    .for_each(|(block, error)| *block = scaled(*error, *activity));
            }
            ties.join(gradient);
            for (at, (weights, smoothed)) in weights.blocks.iter_mut().zip(&mut smoothed.blocks).enumerate() {
                self.descend::<L>(
                    [weights, smoothed],
                    &gradient.blocks[at],
                    1.0,
                    self.kept[usize::from(at >= biases)],
                );
            }
            return;
        }
        // Going along the rows of a few blocks keeps their errors in registers. With more, it would defeat the cache.
        if depth > 4 {
            let columns = weights.blocks.chunks_exact_mut(depth).zip(smoothed.blocks.chunks_exact_mut(depth));
            for (source, (weights, smoothed)) in columns.enumerate() {
                let (activity, kept) =
                    below.get(source).map_or((1.0, self.kept[1]), |activity| (*activity, self.kept[0]));
                for ((weights, smoothed), error) in weights.iter_mut().zip(smoothed).zip(&error.blocks) {
                    self.descend::<L>([weights, smoothed], error, activity, kept);
                }
            }
            return;
        }
        for (block, &error) in error.blocks.iter().enumerate() {
            let columns = weights.blocks.chunks_exact_mut(depth).zip(smoothed.blocks.chunks_exact_mut(depth));
            for ((weights, smoothed), activity) in columns.zip(below) {
                self.descend::<L>(
                    [&mut weights[block], &mut smoothed[block]],
                    &error,
                    *activity,
                    self.kept[0],
                );
            }
            self.descend::<L>(
                [&mut weights.blocks[biases + block], &mut smoothed.blocks[biases + block]],
                &error,
                1.0,
                self.kept[1],
            );
        }
    }
}

struct Lesson<'a> {
    online: &'a mut Online,
    network: &'a mut Network,
    examples: &'a Examples,
    steps: &'a [(usize, Step)],
}

impl Job for Lesson<'_> {
    type Output = f64;

    fn run<L: Lanes>(self) -> f64 {
        kernel!(L, {
            let mut squares = Block::zeroed();
            for &(example, step) in self.steps {
                let (inputs, targets) =
                    (self.examples.inputs.column(example), self.examples.targets.padded(example));
                self.online.present::<L>(self.network, inputs, targets, step, &mut squares);
            }
            // What only decays would become subnormal, and slow.
            for memory in &mut self.online.layers {
                memory
                    .smoothed
                    .numbers_mut()
                    .iter_mut()
                    .for_each(|change| *change = if change.abs() < 1e-25 { 0.0 } else { *change });
            }
            total(squares).into()
        })
    }
}

impl Online {
    pub fn new(network: &Network, ties: Vec<Option<Ties>>, loss: Loss) -> Self {
        let memory = |(layer, ties): (&super::Layer, Option<Ties>)| {
            let zeros = |columns| Matrix::zeros(layer.size(), columns);
            let ties = ties.map(|ties| (ties, zeros(layer.weights.columns)));
            Memory { activity: zeros(1), error: zeros(1), smoothed: zeros(layer.weights.columns), ties }
        };
        let outputs = Matrix::from_fn(network.output().size(), 1, |_, _| 1.0);
        Self { layers: network.layers.iter().zip(ties).map(memory).collect(), loss, outputs }
    }

    /// Presents these examples in turn, and returns the sum of their squared errors.
    pub fn teach(&mut self, network: &mut Network, examples: &Examples, steps: &[(usize, Step)]) -> f64 {
        dispatch_wide(Lesson { online: self, network, examples, steps })
    }

    #[inline(always)]
    fn present<L: Lanes>(
        &mut self,
        network: &mut Network,
        inputs: &[f32],
        targets: &[Block],
        step: Step,
        squares: &mut Block,
    ) {
        let mut below = inputs;
        for (layer, memory) in network.layers.iter().zip(&mut self.layers) {
            forward::<L>(&layer.weights, below, &mut memory.activity.blocks);
            layer.unit.respond::<L>(cast_slice_mut(&mut memory.activity.blocks));
            below = memory.activity.column(0);
        }
        let last = self.layers.len() - 1;
        let Memory { activity, error, .. } = &mut self.layers[last];
        for (block, errors) in error.blocks.iter_mut().enumerate() {
            let (targets, outputs, present) =
                (targets[block].0, activity.blocks[block].0, self.outputs.blocks[block].0);
            for at in 0..BLOCK {
                let miss = (targets[at] - outputs[at]) * present[at];
                squares.0[at] += miss * miss;
                errors.0[at] = if miss.abs() <= step.margin { 0.0 } else { miss };
            }
        }
        for (number, layer) in network.layers.iter_mut().enumerate().rev() {
            let (lower, own) = self.layers.split_at_mut(number);
            let own = &mut own[0];
            if number < last || self.loss == Loss::Squared {
                layer.unit.weigh(own.error.numbers_mut(), cast_slice(&own.activity.blocks));
            }
            if let Some(lower) = lower.last_mut() {
                backward(&layer.weights, &own.error.blocks, lower.error.column_mut(0));
            }
            step.update::<L>(
                &mut layer.weights,
                own,
                lower.last().map_or(inputs, |lower| lower.activity.column(0)),
            );
        }
    }
}

/// The weights after some steps on each instruction set that fuses multiplication and addition.
#[cfg(test)]
pub(super) fn on_every_type(
    network: &Network,
    examples: &Examples,
    steps: &[(usize, Step)],
) -> Vec<Vec<f32>> {
    #[derive(Clone)]
    struct Trial<'a>(Network, &'a Examples, &'a [(usize, Step)]);

    impl Job for Trial<'_> {
        type Output = Option<Vec<f32>>;

        fn run<L: Lanes>(mut self) -> Self::Output {
            (L::FUSED && L::WIDTH == crate::lanes::REGISTER).then(|| {
                let online = &mut Online::new(&self.0, vec![None; self.0.layers.len()], Loss::Squared);
                Lesson { online, network: &mut self.0, examples: self.1, steps: self.2 }.run::<L>();
                self.0.layers[0].weights.numbers().into()
            })
        }
    }
    crate::lanes::on_every_type(Trial(network.clone(), examples, steps))
        .into_iter()
        .filter_map(|(_, weights)| weights)
        .collect()
}
