//! Curves of fold and Hopf points in the plane of two parameters.
//!
//! To `f(x, p) = 0` is added `g = 0`, where `A = G + iωC`, with `ω = 0` for a fold, and
//!
//! ```text
//! | A   b | | v |   | 0 |
//! | c*  0 | | g | = | 1 |        dg = -w* dA v
//! ```
//!
//! `w` solves the adjoint system, and `b` and `c` are `w` and `v` of the last station. `u = (x, ln ω, p)`, without
//! `ln ω` for a fold.

use std::f64::consts::TAU;

use nalgebra::{Complex, DMatrix, DVector};

use super::Place;
use super::diagram::{Diagram, Ending, Sample, Sort};
use super::dynamics::{Dynamics, Local};
use super::equilibria::{self, Onset};
use super::follow::{self, Limits, Path, Station};
use super::linear::{self, Aim};

/// Besides the diagram's own value of the second parameter, curves are sought at these.
const CUTS: [f64; 5] = [0.002, 0.27, 0.51, 0.74, 0.998];
/// The weight of `ln ω`.
const FREQUENCY_WEIGHT: f64 = 0.1;

#[derive(Clone)]
struct Critical {
    is_hopf: bool,
    weights: DVector<f64>,
    /// What the rows of `A` are divided by.
    sizes: DVector<f64>,
    /// `b` and `c`.
    borders: [DVector<Complex<f64>>; 2],
}

impl Critical {
    fn split<'a>(&self, at: &'a DVector<f64>) -> (&'a [f64], Complex<f64>, Place) {
        let last = at.len() - 2;
        let size = last - usize::from(self.is_hopf);
        (
            &at.as_slice()[..size],
            Complex::new(0.0, if self.is_hopf { at[size].exp() } else { 0.0 }),
            [at[last], at[last + 1]],
        )
    }

    fn suit(&mut self, dynamics: &mut Dynamics, at: &DVector<f64>) -> Option<()> {
        let (state, rate, place) = self.split(at);
        self.weights = equilibria::weights_at(dynamics, at);
        if self.is_hopf {
            self.weights[state.len()] = FREQUENCY_WEIGHT;
        }
        let local = dynamics.evaluate(place, state)?;
        // With one unknown, a row of `A` vanishes altogether.
        let by_parameter = dynamics.by_parameter(place, 0, state, &local)?.flow;
        let mut pencil = dynamics.pencil(&local, rate);
        let sizes = linear::row_sizes(&pencil) + by_parameter.abs() * 1e-3;
        linear::divide_rows(&mut pencil, &sizes);
        self.borders = [linear::null_vector(pencil.adjoint())?, linear::null_vector(pencil)?];
        self.sizes = sizes;
        Some(())
    }

    fn scaled(&self, dynamics: &Dynamics, local: &Local, rate: Complex<f64>) -> DMatrix<Complex<f64>> {
        let mut pencil = dynamics.pencil(local, rate);
        linear::divide_rows(&mut pencil, &self.sizes);
        pencil
    }
}

impl Path for Critical {
    const LIMITS: Limits = Limits { tolerance: 1e-8, shortest_step: 1e-7, ..equilibria::LIMITS };
    const PARAMETERS: usize = 2;

    fn sort(&self) -> Sort {
        if self.is_hopf { Sort::Hopf } else { Sort::Fold }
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
        let ((state, rate, place), size, last) = (self.split(at), dynamics.size(), at.len() - 1);
        let local = dynamics.evaluate(place, state)?;
        let mut bordered = self.scaled(dynamics, &local, rate).resize(size + 1, size + 1, Complex::default());
        bordered.view_mut((0, size), (size, 1)).copy_from(&self.borders[0]);
        bordered.view_mut((size, 0), (1, size)).copy_from(&self.borders[1].adjoint());
        let push = follow::axis(size + 1, size).map(Complex::from);
        let (left, right) = (bordered.adjoint().lu().solve(&push)?, bordered.lu().solve(&push)?);
        let change = |dynamics: &Dynamics, slope: &Local| {
            -left.rows(0, size).dotc(&(self.scaled(dynamics, slope, rate) * right.rows(0, size)))
        };

        let mut matrix = dynamics.dense(&local.conductance).resize(last + 1, last + 1, 0.0);
        let mut slopes = Vec::new();
        for unknown in 0..size {
            let (mut moved, step) =
                (state.to_vec(), 1e-7 * dynamics.scale[unknown].max(state[unknown].abs()));
            moved[unknown] += step;
            let slope = dynamics.evaluate(place, &moved)?.slope_from(&local, step);
            slopes.push(change(dynamics, &slope));
        }
        if self.is_hopf {
            slopes.push(change(
                dynamics,
                &Local { conductance: vec![0.0; local.conductance.len()], ..local.clone() },
            ));
        }
        for which in 0..2 {
            let slope = dynamics.by_parameter(place, which, state, &local)?;
            matrix.view_mut((0, last - 1 + which), (size, 1)).copy_from(&slope.flow);
            slopes.push(change(dynamics, &slope));
        }
        let mut residual = local.flow.resize_vertically(last, 0.0);
        for row in size..last {
            let part = |value: &Complex<f64>| if row == size { value.re } else { value.im };
            residual[row] = part(&right[size]);
            matrix.row_mut(row).iter_mut().zip(&slopes).for_each(|(entry, slope)| *entry = part(slope));
        }
        matrix.set_row(last, &normal.transpose());
        linear::step_and_tangent(matrix, &residual, &self.weights, aim)
    }

    fn examine(&mut self, dynamics: &mut Dynamics, at: &DVector<f64>) -> Option<Sample> {
        let (state, rate, place) = self.split(at);
        let period = if self.is_hopf { TAU / rate.im } else { f64::NAN };
        Some(Sample { period, ..equilibria::sample_at(dynamics, place, state)? })
    }

    fn adapt(&mut self, dynamics: &mut Dynamics, station: &mut Station) {
        // The last borders serve if there are no better ones.
        self.suit(dynamics, &station.at);
    }

    fn ending(&mut self, dynamics: &Dynamics, station: &Station, _: &[Sample]) -> Option<Ending> {
        let only_slows = self.is_hopf && station.tangent[dynamics.size()] * FREQUENCY_WEIGHT < -0.999_999;
        only_slows
            .then_some(Ending::ZeroFrequency)
            .or_else(|| equilibria::unbounded(dynamics, &station.sample))
    }
}

pub(super) fn explore(
    dynamics: &mut Dynamics,
    starts: &[f64],
    mut onsets: Vec<Onset>,
    diagram: &mut Diagram,
) {
    for cut in CUTS {
        dynamics.second = cut;
        let mut seeds = equilibria::cold_seeds(dynamics, starts);
        seeds.extend(equilibria::warm_seeds(dynamics, starts, &[]));
        onsets.extend(equilibria::explore(dynamics, &seeds, &mut Diagram::default()));
    }
    for onset in &onsets {
        dynamics.levels.clone_from(&onset.levels);
        let tail = onset.frequency().map(f64::ln).into_iter().chain(onset.sample.place);
        let guess: DVector<f64> = onset.state().iter().copied().chain(tail).collect::<Vec<_>>().into();
        let (is_hopf, nothing) = (onset.frequency().is_some(), DVector::zeros(0));
        let mut path = Critical {
            is_hopf,
            weights: nothing.clone(),
            sizes: nothing,
            borders: [0, 0].map(DVector::zeros),
        };
        if diagram.holds(path.sort(), &onset.sample, &dynamics.scale, 1e-3) || !diagram.has_room() {
            continue;
        }
        let across = follow::axis(guess.len(), guess.len() - 1);
        let start =
            path.suit(dynamics, &guess).and_then(|()| follow::correct(&mut path, dynamics, &guess, &across));
        diagram.branches.push(match start {
            Some(start) => follow::both_ways([path.clone(), path], dynamics, start, &mut |_, _, _| None),
            None => super::Branch {
                sort: path.sort(),
                samples: vec![onset.sample.clone()],
                endings: [Ending::Parent, Ending::Stalled],
            },
        });
    }
}
