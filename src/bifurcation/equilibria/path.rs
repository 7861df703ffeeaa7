//! Equilibria as a path: `f(x, p) = 0`, with `u = (x, p)`.

use nalgebra::{DMatrix, DVector};

use crate::bifurcation::Place;
use crate::bifurcation::diagram::{Ending, Sample, Sort};
use crate::bifurcation::dynamics::Dynamics;
use crate::bifurcation::follow::{Limits, Path, Station};
use crate::bifurcation::linear::{self, Aim};

pub(in crate::bifurcation) const LIMITS: Limits = Limits {
    longest_step: 0.03,
    shortest_step: 1e-8,
    grain: 0.0,
    stride: 0.01,
    tolerance: 1e-9,
    precision: 1e-11,
    most_steps: 3000,
};

/// Weights for the unknowns at the head of `at`, and one for each entry after them.
pub(in crate::bifurcation) fn weights_at(dynamics: &Dynamics, at: &DVector<f64>) -> DVector<f64> {
    let share = (dynamics.size() as f64).sqrt().recip();
    DVector::from_fn(at.len(), |entry, _| {
        dynamics.scale.get(entry).map_or(1.0, |size| share / size.max(at[entry].abs()))
    })
}

pub(in crate::bifurcation) fn sample_at(
    dynamics: &mut Dynamics,
    place: Place,
    state: &[f64],
) -> Option<Sample> {
    let signals = dynamics.signals(place, state)?;
    let local = dynamics.evaluate(place, state)?;
    let (spectrum, unstable) = dynamics.modes(&local)?;
    let still = |values: &[f64]| values.iter().map(|value| [*value; 2]).collect();
    Some(Sample {
        place,
        signals: still(&signals),
        period: f64::NAN,
        spectrum,
        unstable,
        extremes: still(state),
    })
}

pub(in crate::bifurcation) fn unbounded(dynamics: &Dynamics, sample: &Sample) -> Option<Ending> {
    let mut sizes = sample.extremes.iter().zip(&dynamics.scale);
    sizes.any(|([low, high], size)| high.max(-low) > 1e4 * size).then_some(Ending::Unbounded)
}

#[derive(Clone)]
pub(super) struct Equilibria {
    weights: DVector<f64>,
}

impl Equilibria {
    pub fn near(dynamics: &Dynamics, at: &DVector<f64>) -> Self {
        Self { weights: weights_at(dynamics, at) }
    }
}

impl Path for Equilibria {
    const LIMITS: Limits = LIMITS;

    fn sort(&self) -> Sort {
        Sort::Equilibria
    }

    fn weights(&self) -> &DVector<f64> {
        &self.weights
    }

    fn solve(
        &mut self,
        dynamics: &mut Dynamics,
        at: &DVector<f64>,
        normal: &DVector<f64>,
        aim: Aim,
    ) -> Option<[DVector<f64>; 2]> {
        let size = dynamics.size();
        let (place, state) = (dynamics.place(at[size]), &at.as_slice()[..size]);
        let local = dynamics.evaluate(place, state)?;
        let mut matrix: DMatrix<f64> = dynamics.dense(&local.conductance).resize(size + 1, size + 1, 0.0);
        matrix
            .view_mut((0, size), (size, 1))
            .copy_from(&dynamics.by_parameter(place, 0, state, &local)?.flow);
        matrix.set_row(size, &normal.transpose());
        linear::step_and_tangent(matrix, &local.flow, &self.weights, aim)
    }

    fn examine(&mut self, dynamics: &mut Dynamics, at: &DVector<f64>) -> Option<Sample> {
        let size = dynamics.size();
        sample_at(dynamics, dynamics.place(at[size]), &at.as_slice()[..size])
    }

    fn adapt(&mut self, dynamics: &mut Dynamics, station: &mut Station) {
        *self = Self::near(dynamics, &station.at);
    }

    fn ending(&mut self, dynamics: &Dynamics, station: &Station, _: &[Sample]) -> Option<Ending> {
        let has_turned =
            station.at.iter().zip(&dynamics.turns).any(|(angle, turn)| angle.abs() > 0.501 * turn);
        unbounded(dynamics, &station.sample).or(has_turned.then_some(Ending::Turn))
    }
}
