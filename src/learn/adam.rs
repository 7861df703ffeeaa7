//! Adam (Kingma and Ba) on the mean gradient `g` of a batch, at its `n`th step:
//!
//! ```text
//! m ← 0.9 m + 0.1 g        v ← 0.999 v + 0.001 g²
//! w ← κ w + ε m / (1 - 0.9ⁿ) / (√(v / (1 - 0.999ⁿ)) + 1e-8)
//! ```
//!
//! `κ` is one for the biases.

use super::matrix::Matrix;
use super::network::{Gradients, Loss, Network};
use super::tasks::Examples;
use super::ties::Ties;
use crate::lanes::vectorized;

const MEMORIES: [f32; 2] = [0.9, 0.999];
const SOFTENING: f32 = 1e-8;

pub(super) struct Adam {
    moments: Vec<[Matrix; 2]>,
    ties: Vec<Option<Ties>>,
    loss: Loss,
    /// The powers of the memories.
    faded: [f64; 2],
    batch: [Matrix; 2],
    gradients: Gradients,
}

impl Adam {
    pub fn new(network: &Network, ties: Vec<Option<Ties>>, loss: Loss) -> Self {
        let moments = network
            .layers
            .iter()
            .map(|layer| [(); 2].map(|()| Matrix::zeros(layer.size(), layer.weights.columns)));
        Self {
            moments: moments.collect(),
            ties,
            loss,
            faded: [1.0; 2],
            batch: Default::default(),
            gradients: Gradients::default(),
        }
    }

    /// Takes one step on these examples, and returns the sum of their squared errors.
    pub fn teach(
        &mut self,
        network: &mut Network,
        examples: &Examples,
        batch: &[usize],
        rate: f64,
        kept: f32,
    ) -> f64 {
        for (own, all) in self.batch.iter_mut().zip([&examples.inputs, &examples.targets]) {
            own.gather(all, batch.iter().copied());
        }
        let squares = self.gradients.find(network, self.loss, self.batch.each_ref());
        self.faded = [0, 1].map(|moment| self.faded[moment] * f64::from(MEMORIES[moment]));
        let root = (1.0 - self.faded[1]).sqrt();
        let (stride, softening, share) = (
            (rate * root / (1.0 - self.faded[0])) as f32,
            SOFTENING * root as f32,
            (batch.len() as f32).recip(),
        );
        let states = self.moments.iter_mut().zip(&mut self.ties).zip(&mut self.gradients.of_layers);
        for (layer, (([means, powers], ties), gradient)) in network.layers.iter_mut().zip(states) {
            ties.iter_mut().for_each(|ties| ties.join(gradient));
            let biases = gradient.numbers().len() / gradient.columns * layer.sources();
            vectorized(
                #[inline(always)]
                || {
                    // A moment that only decays would become subnormal, and slow.
                    let flushed = |moment: f32| if moment.abs() < 1e-30 { 0.0 } else { moment };
                    let moments =
                        means.numbers_mut().iter_mut().zip(powers.numbers_mut()).zip(gradient.numbers());
                    for (at, (weight, ((mean, power), sum))) in
                        layer.weights.numbers_mut().iter_mut().zip(moments).enumerate()
                    {
                        let gradient = sum * share;
                        *mean = flushed(MEMORIES[0] * *mean + (1.0 - MEMORIES[0]) * gradient);
                        *power = flushed(MEMORIES[1] * *power + (1.0 - MEMORIES[1]) * gradient * gradient);
                        *weight = *weight * if at < biases { kept } else { 1.0 }
                            + stride * *mean / (power.sqrt() + softening);
                    }
                },
            );
        }
        squares
    }
}
