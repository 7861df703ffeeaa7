//! Shape from shading, after Lehky and Sejnowski (1988). Lengths are in degrees, y points up and angles run anticlockwise.
//!
//! ```text
//! height      z = -s (k₁ u² + k₂ v²) / 2      u along the orientation θ, k₁ ≤ k₂, s = 1 if convex
//! intensity   I = (1 + n·l) / 2               n the unit normal, l the direction of the light
//! target      exp(-(log₂(k / peak) / width)²) exp(-((θ - column) / width)²), or 0 for the other sign
//! ```

use std::f64::consts::{PI, TAU};

use rand::RngExt;

use super::Examples;
use super::retina::Retina;
use crate::lanes::vectorized;
use crate::learn::matrix::Matrix;
use crate::model::netlist::Resolved;
use crate::random::Key;

pub const ORIENTATIONS: usize = 6;
/// The smaller curvature convex and concave, and then the larger.
pub const ROWS: usize = 4;
/// In 1/degree.
pub const CURVATURES: [f64; 2] = [2.0, 32.0];
const MIDDLE_PEAK: f64 = 8.0;

/// Angles are in radians.
#[derive(Clone, Copy)]
pub struct Surface {
    pub curvatures: [f64; 2],
    pub sign: f64,
    pub orientation: f64,
    pub centre: [f64; 2],
    pub slant: f64,
    pub tilt: f64,
}

#[derive(Clone)]
pub(crate) struct Shading {
    pub retina: Retina,
    /// How many curvatures are tuned to, an octave apart.
    pub peaks: usize,
    pub(super) sizes: [usize; 2],
    /// In octaves and in radians.
    widths: [f64; 2],
    /// How far from the middle a surface may be centred.
    pub offset: f64,
    slant: f64,
}

/// The least turn between two orientations.
pub fn turn(from: f64, to: f64) -> f64 {
    ((to - from + 0.5 * PI).rem_euclid(PI) - 0.5 * PI).abs()
}

/// The mean of evenly spaced orientations from zero on, each with a weight.
pub fn mean_orientation(weights: impl ExactSizeIterator<Item = f64>) -> f64 {
    let spacing = TAU / weights.len() as f64;
    let sum = |(sines, cosines), (number, weight): (usize, f64)| {
        let (sine, cosine) = libm::sincos(spacing * number as f64);
        (sines + weight * sine, cosines + weight * cosine)
    };
    let (sines, cosines) = weights.enumerate().fold((0.0, 0.0), sum);
    (0.5 * libm::atan2(sines, cosines)).rem_euclid(PI)
}

impl Surface {
    /// At points whose x and y are in multiples of `unit`.
    pub fn shade(&self, unit: f32, [across, up]: [&[f32]; 2], intensities: &mut [f32]) {
        let ((sine, cosine), (lean, height)) = (libm::sincos(self.orientation), libm::sincos(self.slant));
        let (sideways, along) = libm::sincos(self.tilt - self.orientation);
        let light = [lean * along, lean * sideways, height].map(|part| 0.5 * part as f32);
        // The two slopes are linear in x and y.
        let [first, second] = [(self.curvatures[0], [cosine, sine]), (self.curvatures[1], [-sine, cosine])]
            .map(|(curvature, [x, y])| {
                [x * f64::from(unit), y * f64::from(unit), -x * self.centre[0] - y * self.centre[1]]
                    .map(|part| (self.sign * curvature * part) as f32)
            });
        vectorized(
            #[inline(always)]
            || {
                for (intensity, (x, y)) in intensities.iter_mut().zip(across.iter().zip(up)) {
                    let (u, v) =
                        (first[0] * x + first[1] * y + first[2], second[0] * x + second[1] * y + second[2]);
                    *intensity =
                        0.5 + (u * light[0] + v * light[1] + light[2]) / (1.0 + u * u + v * v).sqrt();
                }
            },
        );
    }
}

impl Shading {
    pub(super) fn new(item: &Resolved) -> Self {
        let count = |field| item.number(field) as usize;
        Self {
            retina: Retina { scales: count("scales") },
            peaks: count("peaks"),
            sizes: ["images", "test_images"].map(count),
            widths: [item.number("curvature_width"), item.number("orientation_width_deg").to_radians()],
            offset: item.number("offset"),
            slant: item.number("slant_deg").to_radians(),
        }
    }

    /// Row by row, then peak by peak, then by orientation.
    pub fn outputs(&self) -> usize {
        ROWS * self.peaks * ORIENTATIONS
    }

    pub fn surface(&self, key: Key, number: usize) -> Surface {
        let mut generator = key.at(number as u64).generator();
        let [first, second, sign, orientation, distance, bearing, slant, tilt]: [f64; 8] =
            std::array::from_fn(|_| generator.random());
        let (y, x) = libm::sincos(TAU * bearing);
        Surface {
            curvatures: [first.min(second), first.max(second)]
                .map(|share| CURVATURES[0] + share * (CURVATURES[1] - CURVATURES[0])),
            sign: if sign < 0.5 { 1.0 } else { -1.0 },
            orientation: PI * orientation,
            centre: [x, y].map(|part| part * self.offset * distance.sqrt()),
            slant: self.slant * slant,
            tilt: PI * tilt,
        }
    }

    /// The response at each peak to a curvature.
    pub fn tuning(&self, curvature: f64) -> impl Iterator<Item = f64> + Clone {
        let (octaves, width) =
            (libm::log2(curvature / MIDDLE_PEAK) + 0.5 * (self.peaks - 1) as f64, self.widths[0]);
        (0..self.peaks).map(move |peak| libm::exp(-((octaves - peak as f64) / width).powi(2)))
    }

    pub fn aim(&self, surface: &Surface, targets: &mut [f32]) {
        let column = |column: usize| {
            libm::exp(
                -(turn(surface.orientation, PI * column as f64 / ORIENTATIONS as f64) / self.widths[1])
                    .powi(2),
            )
        };
        let columns: [f64; ORIENTATIONS] = std::array::from_fn(column);
        let rows = targets
            .chunks_exact_mut(self.peaks * ORIENTATIONS)
            .skip(usize::from(surface.sign < 0.0))
            .step_by(2);
        for (row, curvature) in rows.zip(surface.curvatures) {
            for (targets, height) in row.as_chunks_mut().0.iter_mut().zip(self.tuning(curvature)) {
                *targets = columns.map(|column| (height * column) as f32);
            }
        }
    }

    pub(super) fn examples(&self, key: Key, count: usize) -> Examples {
        let (inputs, _) = self
            .retina
            .see(count, &|image, unit, points, pixels| self.surface(key, image).shade(unit, points, pixels));
        let mut targets = Matrix::zeros(self.outputs(), count);
        (0..count).for_each(|image| self.aim(&self.surface(key, image), targets.column_mut(image)));
        Examples { inputs, targets }
    }
}
