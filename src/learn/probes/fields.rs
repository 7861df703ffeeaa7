//! The shapes of fields in one dimension: a centre with a surround in space, and a flash response in time.
//!
//! Each unit is judged by itself, since the mean of one-sided fields that face both ways looks like a true surround.

use super::Findings;
use crate::learn::matrix::Matrix;
use crate::learn::network::{Layer, Network};
use crate::learn::tasks::Edges;
use crate::measure::{Outcome, Series, average, greatest, median};

/// How far from the centre a surround is looked for.
const REACH: usize = 4;

/// A unit's weights around the largest, as shares of that, which makes OFF centres like ON centres.
pub(in crate::learn) struct Profile {
    weights: [f64; 2 * REACH + 1],
    /// Of all its weights.
    power: f64,
}

fn centre(field: &[f64]) -> usize {
    greatest(field.iter().map(|weight| weight.abs()))
}

/// The largest negative weight, and the mean distance of all such.
fn trough(by_distance: impl Iterator<Item = (usize, f64)> + Clone) -> [f64; 2] {
    let troughs = by_distance.map(|(distance, weight)| (distance as f64, (-weight).max(0.0)));
    let area: f64 = troughs.clone().map(|(_, depth)| depth).sum();
    [
        troughs.clone().map(|(_, depth)| depth).fold(0.0, f64::max),
        troughs.map(|(distance, depth)| distance * depth).sum::<f64>() / area,
    ]
}

impl Profile {
    /// None if the centre is too near an end to have a surround, or less than `faint`.
    pub fn new(field: &[f64], faint: f64) -> Option<Self> {
        let centre =
            Some(centre(field)).filter(|centre| (2..field.len().saturating_sub(2)).contains(centre))?;
        let peak = Some(field[centre]).filter(|peak| peak.abs() > faint)?;
        let weights = std::array::from_fn(|at| {
            (centre + at).checked_sub(REACH).and_then(|at| field.get(at)).map_or(0.0, |weight| weight / peak)
        });
        Some(Self { weights, power: field.iter().map(|weight| (weight / peak).powi(2)).sum() })
    }

    pub fn is_centre_surround(&self) -> bool {
        let near = &self.weights[1..2 * REACH];
        let [left, right] = [&near[..REACH - 1], &near[REACH..]].map(|side| -side.iter().sum::<f64>());
        left.min(right) >= (0.4 * left.max(right)).max(0.15)
            && near.iter().map(|weight| weight * weight).sum::<f64>() >= 0.85 * self.power
    }

    fn trough(&self, places: std::ops::Range<usize>) -> [f64; 2] {
        trough(places.map(|at| (at.abs_diff(REACH), self.weights[at])))
    }

    pub fn depth(&self) -> f64 {
        0.5 * (self.trough(0..REACH)[0] + self.trough(REACH..2 * REACH + 1)[0])
    }

    pub fn width(&self) -> f64 {
        self.trough(0..2 * REACH + 1)[1]
    }
}

fn profiles(layer: &Layer) -> Vec<Profile> {
    let fields: Vec<Vec<f64>> = (0..layer.size()).map(|unit| layer.field(unit).collect()).collect();
    let largest = fields.iter().flatten().fold(0.0, |largest, weight| weight.abs().max(largest));
    fields.iter().filter_map(|field| Profile::new(field, 0.1 * largest)).collect()
}

fn summary(name: &str, profiles: &[Profile]) -> Outcome {
    Outcome::new(name)
        .with_number(
            "centre_surround",
            average(profiles.iter().map(|profile| f64::from(profile.is_centre_surround()))),
            "",
        )
        .with_number("depth", median(profiles.iter().map(Profile::depth)), "")
        .with_number("width", median(profiles.iter().map(Profile::width)), "")
}

/// A field for each place, so that a sweep keeps it.
fn curve(name: &str, first: isize, values: impl Iterator<Item = f64>) -> Outcome {
    (first..).zip(values).fold(Outcome::new(name), |outcome, (place, value)| {
        outcome.with_number(&place.to_string(), value, "")
    })
}

pub(super) fn of_space(network: &Network, edges: &Edges, found: &mut Findings) {
    let first = profiles(&network.layers[0]);
    found.measures.push(summary("fields", &first));
    found
        .measures
        .extend((network.layers.len() > 1).then(|| summary("output_fields", &profiles(network.output()))));
    let mean = |at: usize| {
        average(
            first.iter().filter(|profile| profile.is_centre_surround()).map(|profile| profile.weights[at]),
        )
    };
    found.measures.push(curve("profile", -(REACH as isize), (0..=2 * REACH).map(mean)));
    found.probes.push(staircase(network, edges));
}

/// The activity at two steps of brightness. Each hidden unit stands at its centre, with OFF centres turned over.
fn staircase(network: &Network, edges: &Edges) -> Outcome {
    let (layer, size) = (&network.layers[0], network.layers[0].sources());
    let inputs = Matrix::from_fn(size, 1, |at, _| (3 * at / size) as f32 - 1.0);
    let (hidden, mut targets) = (network.activity(0, &inputs), Matrix::zeros(size, 1));
    edges.aim(inputs.column(0), targets.column_mut(0));
    let mut strongest = vec![(0.0, f64::NAN); size];
    for (unit, field) in (0..layer.size()).map(|unit| layer.field(unit).collect::<Vec<_>>()).enumerate() {
        let (place, peak) = (&mut strongest[centre(&field)], field[centre(&field)]);
        if peak.abs() > place.0 {
            *place = (peak.abs(), peak.signum() * hidden.at(unit, 0));
        }
    }
    let series = Series::new("position")
        .with_column("input", "", inputs.values(0))
        .with_column("hidden", "", strongest.iter().map(|(_, activity)| *activity))
        .with_column("output", "", network.answer(&inputs).values(0))
        .with_column("target", "", targets.values(0));
    Outcome::new("staircase").with_series(series)
}

pub(super) fn of_time(network: &Network, found: &mut Findings) {
    let (layer, relative) = (&network.layers[0], |response: Vec<f64>| {
        response.iter().map(|weight| weight / response[0]).collect::<Vec<_>>()
    });
    let flash = relative(layer.field(0).take(layer.sources().div_ceil(2)).collect());
    let through = |lag: usize| match &network.layers[1..] {
        [] => layer.weights.at(0, lag),
        [output] => {
            layer.weights.values(lag).zip(output.field(0)).map(|(first, second)| first * second).sum()
        }
        _ => f64::NAN,
    };
    for (name, response) in
        [("fields", &flash), ("output_fields", &relative((0..flash.len()).map(through).collect()))]
    {
        let [depth, width] =
            if response[0].is_nan() { [f64::NAN; 2] } else { trough(response.iter().copied().enumerate()) };
        let is_biphasic = centre(response) < 2 && response[1..].iter().sum::<f64>() <= -0.3;
        let outcome = Outcome::new(name).with_number("centre_surround", f64::from(is_biphasic), "");
        found.measures.push(outcome.with_number("depth", depth, "").with_number("width", width, ""));
    }
    found.measures.push(curve("flash", 0, flash.into_iter()));
}
