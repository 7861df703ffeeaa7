//! Least squares within the unit cube, asking for many points at a time.
//!
//! A Latin hypercube finds places to start. From the best, Levenberg and Marquardt's steps
//!
//! ```text
//! (JᵀJ + λ diag(JᵀJ)) δ = -Jᵀ r
//! ```
//!
//! are tried for several λ at once, with the Jacobian J of the residuals r from central differences. A coordinate
//! that presses against a face of the cube is held there.
//!
//! Noise makes the residuals rough, so that the lowest cost would be the luckiest. There, J and r are those of the plane
//! through widely spaced points, each step is taken unseen, and the points close in as the runs grow longer.

use nalgebra::{DMatrix, DVector};
use rand::seq::SliceRandom;

use crate::error::Result;
use crate::random::Key;

pub(super) type Place = DVector<f64>;
/// None where the model fails, or does not give what is to be matched.
pub(super) type Residuals = Option<DVector<f64>>;
/// Is also given the length of the runs, as a share of the full one.
pub(super) type Evaluate<'a> = &'a dyn Fn(&[Place], f64) -> Result<Vec<Residuals>>;

const DAMPINGS: [f64; 4] = [1e-6, 1e-2, 0.3, 10.0];
const DIFFERENCE: f64 = 1e-3;
const STARTS: usize = 3;
const MOST_STEPS: usize = 60;
/// For a noisy model: the spacing of the points, and the length of their runs.
const ROUNDS: [(f64, f64); 5] = [(0.15, 0.125), (0.12, 0.125), (0.1, 0.25), (0.08, 0.5), (0.07, 1.0)];

/// The residuals near a place, as a plane.
#[derive(Clone)]
pub(super) struct Plane {
    pub place: Place,
    pub residuals: DVector<f64>,
    pub jacobian: DMatrix<f64>,
}

type Point = (Place, DVector<f64>);

impl Plane {
    /// To be taken from the place.
    fn step(&self, damping: f64) -> Option<Place> {
        let mut jacobian = self.jacobian.clone();
        for (axis, slope) in self.jacobian.tr_mul(&self.residuals).iter().enumerate() {
            if self.place[axis] == f64::from(*slope < 0.0) {
                jacobian.column_mut(axis).fill(0.0);
            }
        }
        let normal = jacobian.tr_mul(&jacobian);
        let diagonal = normal.diagonal().add_scalar(1e-6 * normal.diagonal().max() + f64::MIN_POSITIVE);
        Some(
            (normal + DMatrix::from_diagonal(&(diagonal * damping)))
                .cholesky()?
                .solve(&jacobian.tr_mul(&self.residuals)),
        )
    }

    fn after(&self, step: &Place, share: f64) -> Place {
        (&self.place - step * share).map(|at| at.clamp(0.0, 1.0))
    }
}

/// Those that have residuals, the best first.
fn ranked(evaluate: Evaluate, places: Vec<Place>, length: f64) -> Result<Vec<Point>> {
    let found = evaluate(&places, length)?.into_iter().zip(places);
    let mut found: Vec<Point> = found.filter_map(|(residuals, place)| Some((place, residuals?))).collect();
    found.sort_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()));
    Ok(found)
}

/// Through a place and its neighbours, unless the place has no residuals. Where a neighbour has none, the difference is
/// one-sided.
fn plane(evaluate: Evaluate, place: &Place, spacing: f64, length: f64) -> Result<Option<Plane>> {
    let aside = |axis: usize, sign: f64| {
        let mut aside = place.clone();
        aside[axis] = (aside[axis] + sign * spacing).clamp(0.0, 1.0);
        aside
    };
    let places: Vec<Place> = (0..place.len())
        .flat_map(|axis| [aside(axis, -1.0), aside(axis, 1.0)])
        .chain([place.clone()])
        .collect();
    let found = evaluate(&places, length)?;
    let Some(Some(own)) = found.last() else { return Ok(None) };
    let mut jacobian = DMatrix::zeros(own.len(), place.len());
    for axis in 0..place.len() {
        let end =
            |at: usize| found[at].as_ref().map_or((place[axis], own), |found| (places[at][axis], found));
        let (low, high) = (end(2 * axis), end(2 * axis + 1));
        if high.0 > low.0 {
            jacobian.set_column(axis, &((high.1 - low.1) / (high.0 - low.0)));
        }
    }
    let brought =
        found.iter().zip(&places).filter_map(|(found, at)| Some(found.as_ref()? - &jacobian * (at - place)));
    let residuals = if spacing > DIFFERENCE {
        brought.sum::<DVector<f64>>() / found.iter().flatten().count() as f64
    } else {
        own.clone()
    };
    Ok(Some(Plane { place: place.clone(), residuals, jacobian }))
}

/// Also says whether it came to rest.
fn descend(evaluate: Evaluate, mut place: Place) -> Result<Option<(Plane, bool)>> {
    for steps in 0.. {
        let Some(here) = plane(evaluate, &place, DIFFERENCE, 1.0)? else { break };
        let trials = DAMPINGS
            .into_iter()
            .filter_map(|damping| here.step(damping))
            .flat_map(|step| [1.0, 0.3].map(|share| here.after(&step, share)));
        let gains = |(next, residuals): &Point| {
            residuals.norm_squared() < (1.0 - 1e-6) * here.residuals.norm_squared()
                && (next - &place).amax() > 1e-8
        };
        match ranked(evaluate, trials.collect(), 1.0)?.into_iter().next().filter(gains) {
            Some(next) if steps < MOST_STEPS => place = next.0,
            next => return Ok(Some((here, next.is_none()))),
        }
    }
    Ok(None)
}

fn close_in(evaluate: Evaluate, mut place: Place) -> Result<Option<(Plane, bool)>> {
    /// The longest step, in spacings.
    const TRUST: f64 = 2.0;
    let mut last: Option<(Plane, bool)> = None;
    for (spacing, length) in ROUNDS {
        let Some(here) = plane(evaluate, &place, spacing, length)? else {
            last.iter().for_each(|(earlier, _)| place = (&place + &earlier.place) / 2.0);
            continue;
        };
        let steps: Vec<Place> = DAMPINGS.into_iter().filter_map(|damping| here.step(damping)).collect();
        let Some(step) = steps.iter().find(|step| step.amax() <= TRUST * spacing).or(steps.last()) else {
            break;
        };
        place = here.after(step, (TRUST * spacing / step.amax()).min(1.0));
        let is_near = steps.get(1).is_none_or(|step| step.amax() <= TRUST * spacing);
        last = Some((here, is_near));
    }
    Ok(last.map(|(last, is_near)| {
        let residuals = &last.residuals + &last.jacobian * (&place - &last.place);
        (Plane { place, residuals, ..last }, is_near)
    }))
}

/// About how many full runs a search takes.
pub(super) fn expected_runs(free: usize, is_noisy: bool) -> f64 {
    let (survey, plane) = ((1 + free) as f64, (1 + 2 * free) as f64);
    if is_noisy {
        survey + plane * ROUNDS.iter().map(|round| round.1).sum::<f64>()
    } else {
        32.0 * survey + (6 * STARTS) as f64 * (8.0 + plane)
    }
}

/// The best place and whether the descent to it came to rest, unless no place has residuals.
pub(super) fn minimise(
    evaluate: Evaluate,
    start: Place,
    is_noisy: bool,
    key: Key,
) -> Result<Option<(Plane, bool)>> {
    let (count, mut generator) =
        (if is_noisy { 8 } else { 32 } * (1 + start.len()) - 1, key.named("survey").generator());
    let mut places = vec![start; count + 1];
    for axis in 0..places[0].len() {
        let mut strata: Vec<usize> = (0..count).collect();
        strata.shuffle(&mut generator);
        places
            .iter_mut()
            .zip(strata)
            .for_each(|(place, stratum)| place[axis] = (stratum as f64 + 0.5) / count as f64);
    }
    let mut starts =
        ranked(evaluate, places, if is_noisy { ROUNDS[0].1 } else { 1.0 })?.into_iter().map(|start| start.0);
    if is_noisy {
        return starts.next().map_or(Ok(None), |start| close_in(evaluate, start));
    }
    let ends = starts.take(STARTS).map(|start| descend(evaluate, start)).collect::<Result<Vec<_>>>()?;
    Ok(ends
        .into_iter()
        .flatten()
        .min_by(|a, b| a.0.residuals.norm_squared().total_cmp(&b.0.residuals.norm_squared())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rosenbrock's valley on [-2, 2] by [-2, top], undefined on the far left.
    fn valley(top: f64) -> [f64; 2] {
        let point = |place: &Place| [4.0 * place[0] - 2.0, (top + 2.0) * place[1] - 2.0];
        let residuals =
            |[x, y]: [f64; 2]| (x > -0.5).then(|| DVector::from_vec(vec![10.0 * (y - x * x), 1.0 - x]));
        let evaluate = |places: &[Place], _| Ok(places.iter().map(point).map(residuals).collect());
        point(&minimise(&evaluate, DVector::repeat(2, 0.1), false, Key::new(1)).unwrap().unwrap().0.place)
    }

    #[test]
    fn finds_the_bottom_of_a_bent_valley_or_its_lowest_point_on_a_bound() {
        assert!(valley(2.0).iter().all(|at| (at - 1.0).abs() < 1e-5));
        let [x, y] = valley(0.25);
        assert!(y == 0.25 && (200.0 * x * (x * x - y) + x - 1.0).abs() < 1e-3, "{x} {y}");
    }
}
