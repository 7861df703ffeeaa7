//! The units of the last hidden layer: how they are active, and what their projective fields tell the outputs.

use super::Findings;
use crate::learn::tasks::Task;
use crate::learn::tasks::shading::{ORIENTATIONS, ROWS};
use crate::learn::training::Trainer;
use crate::measure::{Outcome, Series, Tensor, average, greatest};

const BINS: usize = 10;
/// The names of the kinds that are stored as 1, 2 and so on.
const KINDS: [&str; 5] = ["type1", "type2", "type3", "mixed", "dead"];
const MIXED: usize = 4;
const DEAD: usize = 5;
/// A unit is idle if it matters less than this share of the most important one: of bounded units, and of others,
/// among which a few can grow far beyond the rest.
const IDLE: [f64; 2] = [0.1, 0.005];

fn scatter(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let mean = average(values.clone());
    values.map(|value| (value - mean).powi(2)).sum()
}

/// By whichever explains half of a projective field: its columns, alternate rows or adjacent rows.
pub(in crate::learn) fn kind(field: &[f64]) -> usize {
    let rows: Vec<&[f64]> = field.chunks_exact(field.len() / ROWS).collect();
    let column = |row: &[f64], column| average(row.iter().copied().skip(column).step_by(ORIENTATIONS));
    let cells: Vec<[f64; ORIENTATIONS]> =
        rows.iter().map(|row| std::array::from_fn(|at| column(row, at))).collect();
    let means: Vec<f64> = cells.iter().map(|row| average(row.iter().copied())).collect();
    let contrast = |signs: [f64; ROWS]| {
        (ROWS * ORIENTATIONS) as f64
            * average(means.iter().zip(signs).map(|(mean, sign)| mean * sign)).powi(2)
    };
    let within = cells.iter().map(|row| scatter(row.iter().copied())).sum();
    let parts = [within, contrast([1.0, -1.0, 1.0, -1.0]), contrast([1.0, 1.0, -1.0, -1.0])];
    let best = greatest(parts.into_iter());
    if parts[best] >= 0.5 * scatter(cells.as_flattened().iter().copied()) { best + 1 } else { MIXED }
}

/// Returns the kind of each unit.
pub(super) fn probe(Trainer { network, training, recipe, .. }: &Trainer, found: &mut Findings) -> Vec<usize> {
    let [.., layer, output] = &network.layers[..] else { return Vec::new() };
    let (activity, units) = (network.activity(network.layers.len() - 2, &training.inputs), 0..layer.size());
    let has_types = matches!(recipe.task, Task::Shading(_));
    let importance = |unit: usize| {
        let field = output.weights.values(unit);
        let strength = if has_types { scatter(field) } else { field.map(|weight| weight * weight).sum() };
        (strength * scatter(activity.row(unit)) / activity.columns as f64).sqrt()
    };
    let importances: Vec<f64> = units.clone().map(importance).collect();
    let most = importances[greatest(importances.iter().copied())];
    let kind = |unit: usize| match importances[unit]
        <= IDLE[usize::from(layer.unit.range()[1].is_infinite())] * most
    {
        true => DEAD,
        false if has_types => kind(&output.weights.values(unit).collect::<Vec<_>>()),
        false => MIXED,
    };
    let kinds: Vec<usize> = units.clone().map(kind).collect();

    let size = units
        .clone()
        .flat_map(|unit| activity.row(unit))
        .fold(f64::MIN_POSITIVE, |size, value| value.abs().max(size));
    let [low, high] = layer.unit.range().map(|end| if end.is_finite() { end } else { size.copysign(end) });
    let mut shares = vec![[0.0; BINS]; layer.size()];
    for example in 0..activity.columns {
        for (shares, value) in shares.iter_mut().zip(activity.values(example)) {
            shares[(((value - low) / (high - low) * BINS as f64) as usize).min(BINS - 1)] +=
                (activity.columns as f64).recip();
        }
    }
    let end_mass = |unit: usize| shares[unit][0].min(shares[unit][BINS - 1]);
    let is_bimodal =
        |unit: usize| end_mass(unit) >= (2.0 * average(shares[unit][3..7].iter().copied())).max(0.1);
    let count = |wanted: &[usize], only_bimodal: bool| {
        units
            .clone()
            .filter(|unit| wanted.contains(&kinds[*unit]) && (!only_bimodal || is_bimodal(*unit)))
            .count()
    };
    let named = (1..).zip(KINDS).filter(|(kind, _)| has_types || *kind == DEAD);
    let mut outcome = named
        .fold(Outcome::new("units"), |outcome, (kind, name)| outcome.with_count(name, count(&[kind], false)));
    if has_types {
        outcome = outcome
            .with_count("bimodal_type2", count(&[2], true))
            .with_count("bimodal_others", count(&[1, 3], true));
    }
    let series = Series::new("unit")
        .with_column("kind", "", kinds.iter().map(|kind| *kind as f64))
        .with_column("importance", "", importances.iter().copied())
        .with_column("end_mass", "", units.clone().map(end_mass))
        .with_column("bimodal", "", units.clone().map(|unit| f64::from(is_bimodal(unit))));
    found.measures.push(outcome.with_series(series));
    let middles = (0..BINS).map(|bin| low + (high - low) * (bin as f64 + 0.5) / BINS as f64);
    let histograms = Tensor::new("share", shares.into_iter().flatten()).counting("unit", layer.size());
    found.probes.push(Outcome::new("activity").with_tensor(histograms.over("activity", "", middles)));
    kinds
}
