//! Histograms of dominance durations and of weights.
//!
//! The densities fitted to durations x of mean m, whose logarithms have mean μ, are
//!
//! ```text
//! gamma:       (k x / m)^k exp(-k x / m) / (x Γ(k))
//! log-normal:  exp(-(ln x - μ)² / 2σ²) / (x σ √(2π))
//! ```

use std::f64::consts::TAU;
use std::ops::Range;

use super::figure::{Axis, Colour, Extent, Line, Panel, Stack, Style};
use super::rivalry::Rivalry;
use super::scale::{round_step, rounded_out};
use crate::measure::{Durations, Outcome};

const FEWEST_EPISODES: usize = 20;
const CURVE_POINTS: u32 = 240;

type Bins = Vec<(Range<f64>, f64)>;

/// Equal bins over `extent`, in which each value adds `weight`.
fn count(values: &[f64], Extent { low, high }: Extent, bins: usize, weight: f64) -> Bins {
    let width = (high - low) / bins as f64;
    let edge = |bin: usize| low + bin as f64 * width;
    let mut counts: Bins = (0..bins).map(|bin| (edge(bin)..edge(bin + 1), 0.0)).collect();
    for value in values.iter().filter(|value| value.is_finite()) {
        counts[(((value - low) / width) as usize).min(bins - 1)].1 += weight;
    }
    counts
}

fn bins_for(values: &[f64]) -> usize {
    (2 * values.len()).isqrt().clamp(8, 60)
}

fn stack(heading: String, x: Axis, panel: Panel) -> Stack {
    Stack { heading: Some(heading), ..Stack::new(x, vec![panel]) }
}

pub(super) fn of_durations(rivalry: &Rivalry) -> Option<Stack> {
    let found @ Durations { mean, gamma_shape: shape, lognormal_sigma: sigma, .. } =
        Durations::of(&rivalry.episodes);
    if rivalry.episodes.len() < FEWEST_EPISODES || !found.are_irregular() {
        return None;
    }
    let durations: Vec<f64> = rivalry.episodes.iter().map(|episode| episode.duration).collect();
    let (total, Extent { low, high }) =
        (durations.len() as f64, Extent::EMPTY.with(durations.iter().copied()));
    let low = (low - 0.25 * (high - low)).max(0.0);
    let width = round_step((high - low) / bins_for(&durations) as f64);
    let [first, last] = [(low / width).floor(), (high / width).floor() + 1.0];
    let extent = Extent { low: first * width, high: last * width };
    let bins = count(&durations, extent, ((last - first) as usize).clamp(1, 100), 1.0 / (total * width));

    let mu = durations.iter().map(|duration| duration.ln()).sum::<f64>() / total;
    let gamma = |x: f64| (shape * (shape * x / mean).ln() - shape * x / mean - libm::lgamma(shape)).exp() / x;
    let lognormal = |x: f64| (-0.5 * ((x.ln() - mu) / sigma).powi(2)).exp() / (x * sigma * TAU.sqrt());
    // A density that soars near zero would flatten the bars.
    let ceiling = 1.5 * bins.iter().map(|(_, height)| *height).fold(0.0, f64::max);
    let curve = |density: &dyn Fn(f64) -> f64| {
        let place =
            |point| extent.low + (extent.high - extent.low) * f64::from(point) / f64::from(CURVE_POINTS);
        let point = |x: f64| [x, Some(density(x)).filter(|&height| height <= ceiling).unwrap_or(f64::NAN)];
        (0..=CURVE_POINTS).map(place).map(point).collect()
    };
    let lines = vec![
        Line::solid(format!("gamma, shape {shape:.1}"), Colour::distinct(6), curve(&gamma)),
        Line {
            style: Style::Dashed,
            ..Line::solid(format!("log-normal, σ {sigma:.2}"), Colour::distinct(1), curve(&lognormal))
        },
    ];
    let unit = if rivalry.unit.is_empty() { String::new() } else { format!("1/{}", rivalry.unit) };
    let panel = Panel::Histogram {
        y: Axis::from_zero("density", unit),
        label: format!("{total} episodes"),
        bins,
        lines,
    };
    Some(stack(format!("Durations: {}", rivalry.measure), Axis::linear("duration", rivalry.unit), panel))
}

pub(super) fn of_weights(outcome: &Outcome) -> Option<Stack> {
    let series = outcome.series.iter().find(|series| series.axis == "synapse")?;
    let (_, unit, weights) = series.columns.iter().find(|(name, ..)| name == "weight")?;
    let mut extent = rounded_out(Extent::EMPTY.with(weights.iter().copied()));
    let mut bins = bins_for(weights).min(40);
    if extent.low == extent.high {
        let room = if extent.low == 0.0 { 1.0 } else { 0.5 * extent.low.abs() };
        (extent, bins) = (Extent { low: extent.low - room, high: extent.high + room }, 21);
    }
    if !(extent.high - extent.low).is_finite() {
        return None;
    }
    let (label, bins) = (format!("{} synapses", weights.len()), count(weights, extent, bins, 1.0));
    let panel = Panel::Histogram { y: Axis::from_zero("synapses", ""), label, bins, lines: Vec::new() };
    Some(stack(format!("Weights: {}", outcome.name), Axis::linear("weight", unit), panel))
}
