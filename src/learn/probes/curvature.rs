//! From the outputs of the shading task back to a surface.

use crate::learn::matrix::Matrix;
use crate::learn::tasks::Shading;
use crate::learn::tasks::shading::{CURVATURES, ORIENTATIONS, mean_orientation, turn};
use crate::measure::{Outcome, average, greatest, median};
use crate::random::Key;

/// Curvatures are told apart to this many parts of an octave.
const STEPS_IN_AN_OCTAVE: f64 = 20.0;

#[derive(Clone, Copy)]
pub(in crate::learn) struct Estimate {
    pub sign: f64,
    pub orientation: f64,
    /// NaN if the tuning curves do not overlap.
    pub curvatures: [f64; 2],
}

/// Candidate curvatures, each with its tuning at a length of one.
pub(in crate::learn) struct Decoder(Vec<(f64, Vec<f64>)>);

impl Decoder {
    pub fn new(shading: &Shading) -> Self {
        let steps = (libm::log2(CURVATURES[1] / CURVATURES[0]) * STEPS_IN_AN_OCTAVE).round() as u32;
        let candidate = |step| {
            let curvature = CURVATURES[0] * libm::exp2(f64::from(step) / STEPS_IN_AN_OCTAVE);
            let length = shading.tuning(curvature).map(|height| height * height).sum::<f64>().sqrt();
            (
                if shading.peaks > 1 { curvature } else { f64::NAN },
                shading.tuning(curvature).map(|height| height / length).collect(),
            )
        };
        Self((0..=steps).map(candidate).collect())
    }

    pub fn read(&self, outputs: &[f32]) -> Estimate {
        let rows: Vec<&[f32]> = outputs.chunks_exact(self.0[0].1.len() * ORIENTATIONS).collect();
        let side = greatest((0..2).map(|side| rows[side].iter().chain(rows[2 + side]).sum::<f32>().into()));
        let own = [rows[side], rows[2 + side]];
        let column = |column| {
            own.iter().flat_map(|row| row.iter().skip(column).step_by(ORIENTATIONS)).sum::<f32>().into()
        };
        let curvature = |row: &[f32]| {
            let heights: Vec<f64> =
                row.chunks_exact(ORIENTATIONS).map(|peak| peak.iter().sum::<f32>().into()).collect();
            self.0[greatest(
                self.0
                    .iter()
                    .map(|(_, tuning)| tuning.iter().zip(&heights).map(|(one, other)| one * other).sum()),
            )]
            .0
        };
        Estimate {
            sign: [1.0, -1.0][side],
            orientation: mean_orientation((0..ORIENTATIONS).map(column)),
            curvatures: own.map(curvature),
        }
    }
}

/// `key` is that of the images.
pub(super) fn accuracy(shading: &Shading, key: Key, answers: &Matrix) -> Outcome {
    let decoder = Decoder::new(shading);
    let pairs: Vec<_> = (0..answers.columns)
        .map(|image| (shading.surface(key, image), decoder.read(answers.column(image))))
        .collect();
    // A round surface has no orientation.
    let oblong = pairs.iter().filter(|(surface, _)| surface.curvatures[1] >= 1.5 * surface.curvatures[0]);
    let octaves =
        |which: usize| {
            median(pairs.iter().map(|(surface, found)| {
                libm::log2(found.curvatures[which] / surface.curvatures[which]).abs()
            }))
        };
    Outcome::new("decoding")
        .with_number(
            "sign",
            average(pairs.iter().map(|(surface, found)| f64::from(surface.sign == found.sign))),
            "",
        )
        .with_number(
            "orientation_error",
            median(oblong.map(|(surface, found)| turn(surface.orientation, found.orientation).to_degrees())),
            "deg",
        )
        .with_number("smaller_error", octaves(0), "octave")
        .with_number("larger_error", octaves(1), "octave")
}
