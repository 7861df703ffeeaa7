//! Hexagonal arrays of ON and OFF cells with the receptive field `(1 - ρ²/σ²) exp(-ρ²/σ²)`, cut off beyond 3σ.
//!
//! The cells are σ apart and the image is sampled every σ/4, so one matrix serves every scale. Each field's positive
//! samples sum to 1, and its negative ones to -1. An array's responses are divided by the largest of them.

use std::sync::LazyLock;

use rayon::prelude::*;

use crate::learn::matrix::{BLOCK, Block, Matrix};

pub const CELLS: usize = 61;
/// The middle σ, in degrees.
pub const FIELD: f64 = 0.1;
/// Samples in a σ, and from the middle of the image to its edge.
pub const FINENESS: i32 = 4;
pub const REACH: i32 = 7 * FINENESS;

/// In σ, row by row from the top; y points up.
pub fn centres() -> impl Iterator<Item = [f64; 2]> {
    let row = |r: i32| {
        (-4..=4)
            .filter(move |q: &i32| (q + r).abs() <= 4)
            .map(move |q| [f64::from(q) + 0.5 * f64::from(r), f64::from(r) * 0.75_f64.sqrt()])
    };
    (-4..=4).rev().flat_map(row)
}

/// The samples that any cell sees.
struct Optics {
    /// Their x and their y, in σ.
    points: [Vec<f32>; 2],
    /// A column for each cell.
    fields: Matrix,
}

static OPTICS: LazyLock<Optics> = LazyLock::new(|| {
    let centres: Vec<_> = centres().collect();
    let square = |point: [f64; 2], centre: &[f64; 2]| {
        Some((point[0] - centre[0]).powi(2) + (point[1] - centre[1]).powi(2))
            .filter(|square| *square < 9.0 + 1e-9)
    };
    let grid = (-REACH..=REACH)
        .flat_map(|y| (-REACH..=REACH).map(move |x| [x, y].map(|at| f64::from(at) / f64::from(FINENESS))));
    let points: Vec<_> =
        grid.filter(|point| centres.iter().any(|centre| square(*point, centre).is_some())).collect();
    let mut fields = Matrix::zeros(points.len(), CELLS);
    for (cell, centre) in centres.iter().enumerate() {
        let sample = |point: &[f64; 2]| {
            square(*point, centre).map_or(0.0, |square| (1.0 - square) * libm::exp(-square))
        };
        let samples: Vec<f64> = points.iter().map(sample).collect();
        let [negative, positive] =
            [-1.0, 1.0].map(|sign| samples.iter().map(|sample| (sign * sample).max(0.0)).sum::<f64>());
        for (weight, sample) in fields.column_mut(cell).iter_mut().zip(samples) {
            *weight = (sample / if sample > 0.0 { positive } else { negative }) as f32;
        }
    }
    Optics { points: [0, 1].map(|axis| points.iter().map(|point| point[axis] as f32).collect()), fields }
});

/// Given the image's number and a scale's σ, fills in the intensity at some x and y, which are in σ.
pub type Scene<'a> = &'a (dyn Fn(usize, f32, [&[f32]; 2], &mut [f32]) + Sync);

/// Arrays an octave apart.
#[derive(Clone, Copy)]
pub struct Retina {
    pub scales: usize,
}

impl Retina {
    /// For each scale from the finest: its ON cells, and then its OFF cells.
    pub fn size(self) -> usize {
        2 * CELLS * self.scales
    }

    pub fn field(self, scale: usize) -> f64 {
        FIELD * libm::exp2(scale as f64 - 0.5 * (self.scales - 1) as f64)
    }

    /// A column for each of some images, before division by the largest.
    pub fn responses(
        field: f64,
        images: std::ops::Range<usize>,
        scene: Scene,
        pixels: &mut Matrix,
    ) -> Matrix {
        let Optics { points: [across, up], fields } = &*OPTICS;
        pixels.rows = fields.rows;
        pixels.resize(images.len());
        for (column, image) in images.clone().enumerate() {
            let pixels = pixels.column_mut(column);
            scene(image, field as f32, [across, up], pixels);
            // A blank image then gives exact zeros, and no rounding error to be magnified.
            let level = pixels[pixels.len() / 2];
            pixels.iter_mut().for_each(|pixel| *pixel -= level);
        }
        let mut responses = Matrix::zeros(CELLS, images.len());
        responses.multiply(fields.view(CELLS).transposed(), pixels.view(images.len()), 0.0);
        responses
    }

    /// The activity for each of so many images, with the largest response in each.
    pub fn see(self, count: usize, scene: Scene) -> (Matrix, Vec<f32>) {
        const TOGETHER: usize = 64;
        let (mut activity, mut contrasts) = (Matrix::zeros(self.size(), count), vec![0.0_f32; count]);
        let depth = activity.depth();
        let parts = activity.blocks.par_chunks_mut(TOGETHER * depth).zip(contrasts.par_chunks_mut(TOGETHER));
        parts.enumerate().for_each_init(Matrix::default, |pixels, (part, (blocks, contrasts))| {
            let images = part * TOGETHER..part * TOGETHER + contrasts.len();
            for scale in 0..self.scales {
                let responses = Self::responses(self.field(scale), images.clone(), scene, pixels);
                for (image, cells) in
                    bytemuck::cast_slice_mut::<Block, f32>(blocks).chunks_exact_mut(depth * BLOCK).enumerate()
                {
                    let largest = responses
                        .column(image)
                        .iter()
                        .fold(1e-12, |largest, response| response.abs().max(largest));
                    contrasts[image] = contrasts[image].max(largest);
                    for (cell, response) in (2 * CELLS * scale..).zip(responses.column(image)) {
                        [cells[cell], cells[CELLS + cell]] =
                            [response / largest, -response / largest].map(|part| part.max(0.0));
                    }
                }
            }
        });
        (activity, contrasts)
    }
}
