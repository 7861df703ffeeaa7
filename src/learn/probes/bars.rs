//! Responses to light bars on a dark ground, beside those of a control whose receptive fields are shuffled.

use std::f64::consts::PI;

use rand::seq::SliceRandom;

use super::Findings;
use crate::lanes::vectorized;
use crate::learn::matrix::Matrix;
use crate::learn::network::Network;
use crate::learn::tasks::Shading;
use crate::learn::tasks::retina::{CELLS, FINENESS};
use crate::learn::tasks::shading::{ORIENTATIONS, mean_orientation, turn};
use crate::learn::training::Trainer;
use crate::measure::{Outcome, Tensor, average, greatest, median};
use crate::random::Key;

const ANGLES: usize = 12;
/// In degrees, as are the rest.
const OFFSETS: [f64; 5] = [-0.1, -0.05, 0.0, 0.05, 0.1];
const LENGTHS: [f64; 10] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.2, 1.6];
const WIDTHS: [f64; 6] = [0.025, 0.05, 0.1, 0.2, 0.3, 0.4];
const USUAL_WIDTH: f64 = 0.1;
const LONGEST: usize = LENGTHS.len() - 1;
/// At each angle and offset: every length at the usual width, and then every width at the greatest length.
const SHAPES: usize = LENGTHS.len() + WIDTHS.len();

fn draw(bar: usize, unit: f32, [across, up]: [&[f32]; 2], pixels: &mut [f32]) {
    let (angle, offset, shape) =
        (bar / SHAPES / OFFSETS.len(), OFFSETS[bar / SHAPES % OFFSETS.len()] as f32, bar % SHAPES);
    let width = shape.checked_sub(LENGTHS.len()).map_or(USUAL_WIDTH, |width| WIDTHS[width]);
    let [length, width] = [LENGTHS[shape.min(LONGEST)], width].map(|size| 0.5 * size as f32);
    let (sine, cosine) = libm::sincosf((PI * angle as f64 / ANGLES as f64) as f32);
    let sharpness = FINENESS as f32 / unit;
    vectorized(
        #[inline(always)]
        || {
            let covered = |room: f32| (room * sharpness + 0.5).clamp(0.0, 1.0);
            for (pixel, (x, y)) in pixels.iter_mut().zip(across.iter().zip(up)) {
                let (along, aside) = (unit * (x * cosine + y * sine), unit * (y * cosine - x * sine));
                *pixel = covered(width - (aside - offset).abs()) * covered(length - along.abs());
            }
        },
    );
}

/// One unit's responses. All but the first are to bars at its best orientation, and the last two at its best offset.
struct Tuning {
    orientation: [f64; ANGLES],
    position: [f64; OFFSETS.len()],
    width: [f64; WIDTHS.len()],
    length: [f64; LENGTHS.len()],
}

fn contrast(high: f64, low: f64) -> f64 {
    (high - low) / (high + low)
}

impl Tuning {
    fn new(responses: &Matrix, unit: usize) -> Self {
        let at = |place: usize, shape: usize| responses.at(unit, place * SHAPES + shape);
        let offsets =
            |angle: usize| std::array::from_fn(|offset| at(angle * OFFSETS.len() + offset, LONGEST));
        let orientation: [f64; ANGLES] = std::array::from_fn(|angle| average(offsets(angle).into_iter()));
        let every_bar = (0..ANGLES * OFFSETS.len())
            .flat_map(|place| (0..LENGTHS.len()).map(move |length| at(place, length)));
        let best = greatest(every_bar) / LENGTHS.len();
        Self {
            orientation,
            position: offsets(greatest(orientation.into_iter())),
            width: std::array::from_fn(|width| at(best, LENGTHS.len() + width)),
            length: std::array::from_fn(|length| at(best, length)),
        }
    }

    fn orientation_index(&self) -> f64 {
        let best = greatest(self.orientation.into_iter());
        contrast(self.orientation[best], self.orientation[(best + ANGLES / 2) % ANGLES])
    }

    fn position_modulation(&self) -> f64 {
        contrast(
            self.position.into_iter().fold(f64::MIN, f64::max),
            self.position.into_iter().fold(f64::MAX, f64::min),
        )
    }

    fn end_stopping(&self) -> f64 {
        1.0 - self.length[LONGEST] / self.length[greatest(self.length.into_iter())]
    }
}

/// Each unit's ON and OFF weights move together.
fn shuffled(network: &Network, key: Key) -> Network {
    let (mut control, mut generator, layer) = (network.clone(), key.generator(), &network.layers[0]);
    let mut order: Vec<usize> = (0..CELLS).collect();
    for unit in 0..layer.size() {
        order.shuffle(&mut generator);
        for source in 0..layer.sources() {
            let from = source / CELLS * CELLS + order[source % CELLS];
            control.layers[0].weights.column_mut(source)[unit] = layer.weights.column(from)[unit];
        }
    }
    control
}

fn with_curves(outcome: Outcome, layer: &str, tunings: &[Tuning]) -> Outcome {
    let angles: Vec<f64> = (0..ANGLES).map(|angle| 180.0 * angle as f64 / ANGLES as f64).collect();
    type Curve = fn(&Tuning) -> &[f64];
    let curves: [(&str, &[f64], Curve); 4] = [
        ("orientation", &angles, |tuning| &tuning.orientation),
        ("position", &OFFSETS, |tuning| &tuning.position),
        ("width", &WIDTHS, |tuning| &tuning.width),
        ("length", &LENGTHS, |tuning| &tuning.length),
    ];
    curves.into_iter().fold(outcome, |outcome, (name, places, curve)| {
        let tensor = Tensor::new(&format!("{layer}.{name}"), tunings.iter().flat_map(curve).copied());
        outcome.with_tensor(tensor.counting(&format!("{layer}.unit"), tunings.len()).over(
            name,
            "deg",
            places.iter().copied(),
        ))
    })
}

/// `kinds` are those of the last hidden layer's units.
pub(super) fn probe(
    Trainer { network, recipe, .. }: &Trainer,
    shading: &Shading,
    kinds: &[usize],
    found: &mut Findings,
) {
    let (bars, _) = shading.retina.see(ANGLES * OFFSETS.len() * SHAPES, &draw);
    for (name, network) in [("bars", network), ("shuffled", &shuffled(network, recipe.key.named("control")))]
    {
        let tunings = |layer: usize| {
            let responses = network.activity(layer, &bars);
            (0..responses.rows).map(|unit| Tuning::new(&responses, unit)).collect::<Vec<_>>()
        };
        let last = network.layers.len() - 1;
        let (outputs, hidden) = (tunings(last), last.checked_sub(1).map(tunings).unwrap_or_default());
        let is_aligned = |(unit, tuning): &(usize, &Tuning)| {
            let column = PI * (unit % ORIENTATIONS) as f64 / ORIENTATIONS as f64;
            turn(mean_orientation(tuning.orientation.into_iter()), column) <= 15_f64.to_radians()
        };
        let mut outcome = Outcome::new(name)
            .with_count("aligned", outputs.iter().enumerate().filter(is_aligned).count())
            .with_count("end_stopped", outputs.iter().filter(|tuning| tuning.end_stopping() > 0.5).count());
        type Index = fn(&Tuning) -> f64;
        let indices: [(&str, Index); 3] = [
            ("orientation_index", Tuning::orientation_index),
            ("position_modulation", Tuning::position_modulation),
            ("end_stopping", Tuning::end_stopping),
        ];
        for (name, index) in indices {
            let simple =
                hidden.iter().zip(kinds).filter(|(_, kind)| **kind == 1).map(|(tuning, _)| index(tuning));
            outcome = outcome.with_number(name, median(outputs.iter().map(index)), "").with_number(
                &format!("type1_{name}"),
                median(simple),
                "",
            );
        }
        found.measures.push(outcome);
        let curves = with_curves(Outcome::new(name), "output", &outputs);
        found.probes.push(if hidden.is_empty() { curves } else { with_curves(curves, "hidden", &hidden) });
    }
}
