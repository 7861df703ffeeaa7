//! Steps of brightness in noise, in space or in time, after Yasui, Furukawa, Yamada and Saito.
//!
//! Between two samples there may be a step of either sign. The pattern's mean is replaced by a level uniform on
//! ±0.5, and every sample gets uniform noise of its own. In time, the first input is the present.

use rand::RngExt;

use super::Examples;
use crate::learn::matrix::Matrix;
use crate::model::netlist::Resolved;
use crate::model::schema::Kind;
use crate::random::Key;

#[derive(Clone, Copy, PartialEq)]
enum Teacher {
    /// Marks each sample that is brighter than a neighbour.
    BrightSide,
    /// Marks each sample that has a step to its left.
    FixedSide,
    /// Gives the sign of the step into the present.
    Latest,
}

#[derive(Clone)]
pub(crate) struct Edges {
    teacher: Teacher,
    size: usize,
    noise: f32,
    chance: f64,
    heights: [f32; 2],
}

impl Edges {
    pub(super) const SIZES: [usize; 2] = [5000, 5000];

    pub(super) fn new(item: &Resolved) -> Self {
        let (teacher, size) = match item.kind() {
            Kind::TemporalSteps => (Teacher::Latest, "memory"),
            _ if item.number("fixed_side") > 0.0 => (Teacher::FixedSide, "size"),
            _ => (Teacher::BrightSide, "size"),
        };
        Self {
            teacher,
            size: item.number(size) as usize,
            noise: item.number("noise") as f32,
            chance: item.number("chance"),
            heights: ["lowest", "highest"].map(|field| item.number(field) as f32),
        }
    }

    pub fn is_temporal(&self) -> bool {
        self.teacher == Teacher::Latest
    }

    pub(super) fn samples(&self) -> usize {
        if self.is_temporal() { 2 * self.size - 1 } else { self.size }
    }

    pub(super) fn outputs(&self) -> usize {
        if self.is_temporal() { 1 } else { self.size }
    }

    /// From a pattern without noise.
    pub fn aim(&self, pattern: &[f32], targets: &mut [f32]) {
        for (at, target) in targets.iter_mut().enumerate() {
            let [before, after] = [at.saturating_sub(1), (at + 1).min(pattern.len() - 1)]
                .map(|other| pattern[at] - pattern[other]);
            *target = match self.teacher {
                Teacher::BrightSide => 2.0 * f32::from(before > 0.0 || after > 0.0) - 1.0,
                Teacher::FixedSide => 2.0 * f32::from(before != 0.0) - 1.0,
                Teacher::Latest => f32::from(after > 0.0) - f32::from(after < 0.0),
            };
        }
    }

    pub(super) fn examples(&self, key: Key, count: usize) -> Examples {
        let (mut inputs, mut targets) =
            (Matrix::zeros(self.samples(), count), Matrix::zeros(self.outputs(), count));
        let mut generator = key.generator();
        for example in 0..count {
            let pattern = inputs.column_mut(example);
            for at in 1..pattern.len() {
                let (luck, draw) = (generator.random::<f64>(), 2.0 * generator.random::<f32>() - 1.0);
                let height =
                    (self.heights[0] + draw.abs() * (self.heights[1] - self.heights[0])).copysign(draw);
                pattern[at] = pattern[at - 1] + height * f32::from(luck < self.chance);
            }
            self.aim(pattern, targets.column_mut(example));
            let shift = generator.random::<f32>() - 0.5 - pattern.iter().sum::<f32>() / pattern.len() as f32;
            pattern
                .iter_mut()
                .for_each(|sample| *sample += shift + self.noise * (2.0 * generator.random::<f32>() - 1.0));
        }
        Examples { inputs, targets }
    }
}
