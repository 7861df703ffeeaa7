//! Curvature in a picture, patch by patch.
//!
//! The network has only ever seen the top of a bump or the bottom of a hollow, and answers anything else with the same
//! assurance. So each answer is tested: its surface, under the best light and at the best place, must explain the patch.

use std::f64::consts::FRAC_PI_2;

use nalgebra::{Matrix3, SVector, Vector3};
use rayon::prelude::*;

use super::curvature::{Decoder, Estimate};
use crate::learn::network::Network;
use crate::learn::tasks::Shading;
use crate::learn::tasks::retina::{FIELD, FINENESS};
use crate::learn::tasks::shading::Surface;
use crate::measure::{Outcome, Tensor};

/// An answer is tested on a square of so many samples, half a receptive field apart...
const SIDE: usize = 12;
type Samples = SVector<f32, { SIDE * SIDE }>;
/// ...and must explain this share of what a plain gradient does not.
const LEAST_FIT: f64 = 0.9;

fn centred(samples: Samples) -> Samples {
    samples.add_scalar(-samples.mean())
}

/// Shading is linear in the light, so the best one follows from the shadings under three.
fn fit(found: &Estimate, offset: f64, [across, up]: &[Samples; 2], seen: Samples) -> f64 {
    let (seen, Estimate { sign, orientation, curvatures }) = (centred(seen), *found);
    let bent = seen.norm_squared()
        - [across, up].iter().map(|axis| axis.dot(&seen).powi(2) / axis.norm_squared()).sum::<f32>();
    let explained = |centre: [f64; 2]| {
        let shadings = [(FRAC_PI_2, 0.0), (FRAC_PI_2, FRAC_PI_2), (0.0, 0.0)].map(|(slant, tilt)| {
            let (surface, mut samples) =
                (Surface { curvatures, sign, orientation, centre, slant, tilt }, Samples::zeros());
            surface.shade(1.0, [across.as_slice(), up.as_slice()], samples.as_mut_slice());
            centred(samples)
        });
        let overlaps = Vector3::from_fn(|light, _| shadings[light].dot(&seen));
        let light =
            Matrix3::from_fn(|one, other| shadings[one].dot(&shadings[other])).cholesky()?.solve(&overlaps);
        // A light from behind would turn the picture into its negative.
        (light.z > 0.0 && bent > 0.0)
            .then(|| f64::from(1.0 - (seen.norm_squared() - light.dot(&overlaps)) / bent))
    };
    let places = (-3..=3).flat_map(|x| (-3..=3).map(move |y| [x, y])).filter(|[x, y]| x * x + y * y <= 10);
    places.filter_map(|place| explained(place.map(|at| offset * f64::from(at) / 3.0))).fold(0.0, f64::max)
}

/// Intensities from zero to one, row by row from the top.
#[derive(Clone)]
pub(crate) struct Picture {
    pub width: usize,
    pub pixels: Vec<f32>,
}

impl Picture {
    fn height(&self) -> usize {
        self.pixels.len() / self.width
    }

    /// Averages along the rows over so many pixels to each side, and turns the rows into columns.
    fn smeared(&self, reach: usize) -> Self {
        let (width, height) = (self.width, self.height());
        let (mut pixels, mut sums) = (vec![0.0; self.pixels.len()], vec![0.0; width + 1]);
        for (y, row) in self.pixels.chunks_exact(width).enumerate() {
            (0..width).for_each(|x| sums[x + 1] = sums[x] + f64::from(row[x]));
            for x in 0..width {
                let (first, end) = (x.saturating_sub(reach), (x + reach + 1).min(width));
                pixels[x * height + y] = ((sums[end] - sums[first]) / (end - first) as f64) as f32;
            }
        }
        Self { width: height, pixels }
    }

    /// Fit for sampling at that spacing, in pixels.
    fn softened(&self, spacing: f64) -> Self {
        let reach = (0.5 * spacing - 0.25).min(self.pixels.len() as f64) as usize;
        if reach == 0 { self.clone() } else { self.smeared(reach).smeared(reach) }
    }

    /// Between pixels it is interpolated, and beyond the edges it goes on as they are.
    #[inline]
    fn at(&self, height: usize, x: f32, y: f32) -> f32 {
        let split = |at: f32, count: usize| {
            let at = at.clamp(0.0, (count - 1) as f32);
            ([at as usize, (at as usize + 1).min(count - 1)], at - (at as usize) as f32)
        };
        let ((columns, right), (rows, down)) = (split(x, self.width), split(y, height));
        let [upper, lower] = rows.map(|row| {
            let [first, second] = columns.map(|column| self.pixels[row * self.width + column]);
            first + right * (second - first)
        });
        upper + down * (lower - upper)
    }
}

/// `scale` is the picture's pixels in a degree.
pub(crate) fn curvature_map(network: &Network, shading: &Shading, picture: &Picture, scale: f64) -> Outcome {
    /// Along the longer side.
    const MOST_PATCHES: usize = 200;
    const MOST_SHOWN: usize = 400;
    /// With no larger response a patch is blank, but for the steps of an 8-bit picture.
    const BLANK: f32 = 0.004;
    let (sides, retina) = ([picture.height(), picture.width], shading.retina);
    let grid = |most: usize, least: usize| {
        let stride = sides[0].max(sides[1]).div_ceil(most).max(least);
        (stride, sides.map(|side| ((stride / 2).min(side / 2)..side).step_by(stride).collect::<Vec<_>>()))
    };
    let (_, [rows, columns]) = grid(MOST_PATCHES, ((FIELD * scale) as usize).max(1));
    let spacing = |field: f64| field * scale / f64::from(FINENESS);
    let versions: Vec<_> = (0..retina.scales)
        .map(|number| retina.field(number))
        .map(|field| (field as f32, picture.softened(spacing(field))))
        .collect();
    let (inputs, contrasts) =
        retina.see(rows.len() * columns.len(), &|patch, field, [across, up], pixels| {
            let version = &versions[versions.partition_point(|(finer, _)| *finer < field)].1;
            let (x, y, unit) = (
                columns[patch % columns.len()] as f32,
                rows[patch / columns.len()] as f32,
                field * scale as f32,
            );
            for (pixel, (right, up)) in pixels.iter_mut().zip(across.iter().zip(up)) {
                *pixel = version.at(sides[0], x + unit * right, y - unit * up);
            }
        });
    let (answers, decoder) = (network.answer(&inputs), Decoder::new(shading));
    let step = |at: usize| (0.5 * FIELD * (at as f64 - 0.5 * (SIDE - 1) as f64)) as f32;
    let (points, finest) = (
        [Samples::from_fn(|at, _| step(at % SIDE)), Samples::from_fn(|at, _| step(at / SIDE))],
        &versions[0].1,
    );
    let judge = |patch: usize| {
        let (found, x, y) = (
            decoder.read(answers.column(patch)),
            columns[patch % columns.len()] as f32,
            rows[patch / columns.len()] as f32,
        );
        let seen = points[0].zip_map(&points[1], |right, up| {
            finest.at(sides[0], x + scale as f32 * right, y - scale as f32 * up)
        });
        (if contrasts[patch] > BLANK { fit(&found, shading.offset, &points, seen) } else { 0.0 }, found)
    };
    let found: Vec<_> = (0..answers.columns).into_par_iter().map(judge).collect();
    let places = |places: &[usize]| places.iter().map(|place| *place as f64).collect::<Vec<_>>().into_iter();
    let tensor = |name: &str, values: &mut dyn Iterator<Item = f64>| {
        Tensor::new(name, values).over("row", "", places(&rows)).over("column", "", places(&columns))
    };
    let map = |name: &str, value: fn(&Estimate) -> f64| {
        tensor(
            name,
            &mut found.iter().map(|(fit, found)| if *fit >= LEAST_FIT { value(found) } else { f64::NAN }),
        )
    };
    let (stride, [shown_rows, shown_columns]) = grid(MOST_SHOWN, 1);
    let shown = &picture.softened(stride as f64);
    let pixels = shown_rows
        .iter()
        .flat_map(|row| shown_columns.iter().map(move |column| shown.pixels[row * sides[1] + column].into()));
    Outcome::new("map")
        .with_number("pixels_per_degree", scale, "")
        .with_tensor(map("sign", |found| found.sign))
        .with_tensor(map("smaller", |found| found.sign * found.curvatures[0]).measured_in("1/deg"))
        .with_tensor(map("larger", |found| found.sign * found.curvatures[1]).measured_in("1/deg"))
        .with_tensor(map("orientation", |found| found.orientation.to_degrees()).measured_in("deg"))
        .with_tensor(tensor("fit", &mut found.iter().map(|(fit, _)| *fit)))
        .with_tensor(Tensor::new("image", pixels).over("y", "", places(&shown_rows)).over(
            "x",
            "",
            places(&shown_columns),
        ))
}
