//! The weights of a projection at the end of a run.

use super::durations::Sample;
use super::{Outcome, Series};

/// The three lists hold a value for each synapse.
pub(crate) fn weights(
    name: &str,
    unit: &str,
    sources: Vec<f64>,
    targets: Vec<f64>,
    weights: Vec<f64>,
) -> Outcome {
    let sample = Sample::of(weights.iter().copied());
    let extreme = |pick: fn(f64, f64) -> f64| weights.iter().copied().reduce(pick).unwrap_or(f64::NAN);
    Outcome::new(name)
        .with_number("mean", sample.mean, unit)
        .with_number("sd", sample.deviation, unit)
        .with_number("min", extreme(f64::min), unit)
        .with_number("max", extreme(f64::max), unit)
        .with_count("count", weights.len())
        .with_series(
            Series::new("synapse")
                .with_column("source", "", sources.into_iter())
                .with_column("target", "", targets.into_iter())
                .with_column("weight", unit, weights.into_iter()),
        )
}
