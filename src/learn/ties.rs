//! Weights that are absent, and weights that are one and the same.

use foldhash::HashMap;

use super::matrix::{BLOCK, Matrix};

/// A class for each weight and bias. Those of class zero are absent, and those of any other share their value.
#[derive(Clone)]
pub(super) struct Ties {
    /// Laid out as the numbers of the layer's matrix.
    classes: Vec<u32>,
    /// For each class; none if no two weights share one.
    sums: Vec<f32>,
}

impl Ties {
    /// `label` is given the unit and the source. Units that have the same shared weights share their bias too.
    pub fn new(size: usize, sources: usize, label: impl Fn(usize, usize) -> u64) -> Self {
        let stride = size.next_multiple_of(BLOCK);
        let (mut classes, mut numbers) = (vec![0; stride * (sources + 1)], HashMap::default());
        let (mut kernels, mut present) = (HashMap::default(), 0);
        for unit in 0..size {
            let mut kernel = Vec::new();
            for (source, label) in
                (0..sources).map(|source| (source, label(unit, source))).filter(|(_, label)| *label > 0)
            {
                let next = (numbers.len() + kernels.len()) as u32 + 1;
                classes[source * stride + unit] = *kernel.push_mut(*numbers.entry(label).or_insert(next));
            }
            present += kernel.len() + 1;
            kernel.sort_unstable();
            let next = (numbers.len() + kernels.len()) as u32 + 1;
            classes[sources * stride + unit] =
                *kernels.entry((kernel.is_empty().then_some(unit), kernel)).or_insert(next);
        }
        let count = numbers.len() + kernels.len();
        Self { classes, sums: if count < present { vec![0.0; count + 1] } else { Vec::new() } }
    }

    /// Gives each weight the sum of its class's gradients.
    #[inline(always)]
    pub fn join(&mut self, gradient: &mut Matrix) {
        let numbers = gradient.numbers_mut();
        if self.sums.is_empty() {
            return numbers
                .iter_mut()
                .zip(&self.classes)
                .for_each(|(number, class)| *number = if *class == 0 { 0.0 } else { *number });
        }
        self.sums.fill(0.0);
        for (number, class) in numbers.iter().zip(&self.classes).filter(|(_, class)| **class > 0) {
            self.sums[*class as usize] += number;
        }
        numbers
            .iter_mut()
            .zip(&self.classes)
            .for_each(|(number, class)| *number = self.sums[*class as usize]);
    }

    /// Gives each weight the value of the first of its class.
    pub fn impose(&self, weights: &mut Matrix) {
        let mut firsts: HashMap<u32, f32> = [(0, 0.0)].into_iter().collect();
        weights
            .numbers_mut()
            .iter_mut()
            .zip(&self.classes)
            .for_each(|(weight, class)| *weight = *firsts.entry(*class).or_insert(*weight));
    }

    pub fn count(&self) -> usize {
        self.classes.iter().filter(|class| **class > 0).count()
    }
}
