//! Cycles as a path.
//!
//! The jumps of a relaxation cycle may take a millionth of its period, and the least change of a parameter would
//! move one off the fine part of a fixed mesh. So the duration of every interval is an unknown. Newton's method
//! chooses each so that the interval's end moves as little as it can, which ties the mesh to the cycle's shape
//! and also fixes its phase.

use nalgebra::{ComplexField, DVector, RowDVector};

use super::interval::{Charges, Coupling, Interval, Response, Stage};
use super::mesh::{self, Mesh};
use super::ring::{self, Link};
use super::scheme::{Points, STAGES};
use crate::bifurcation::diagram::{Ending, Sample, Sort};
use crate::bifurcation::dynamics::Dynamics;
use crate::bifurcation::equilibria::unbounded;
use crate::bifurcation::follow::{self, Limits, Path, Station};
use crate::bifurcation::linear::Aim;
use crate::solver::Lu;

/// An interval that covers less than this share of the swing tends to keep its duration instead of its end.
const SHORT: f64 = 0.01;
/// A cycle this small, as a share of the unknowns' sizes, is all but a Hopf point.
pub(super) const NASCENT: f64 = 1e-3;

pub(super) struct Cycles {
    pub mesh: Mesh,
    /// Of each unknown, or more for those that hardly take part.
    pub swing: DVector<f64>,
    weights: DVector<f64>,
    coupling: Coupling,
    factors: Vec<Lu<f64>>,
    /// Those of the last `solve`.
    responses: Vec<Response>,
}

/// The greatest swing, as a share of its unknown's size.
fn amplitude(dynamics: &Dynamics, extremes: &[[f64; 2]]) -> f64 {
    let shares = extremes.iter().zip(&dynamics.scale).map(|([low, high], size)| (high - low) / size);
    shares.fold(0.0, f64::max)
}

impl Cycles {
    pub fn new(dynamics: &Dynamics, mesh: Mesh, at: &DVector<f64>) -> Self {
        let (coupling, nothing) = (Coupling::new(dynamics), DVector::zeros(0));
        let mut path = Self {
            mesh,
            swing: nothing.clone(),
            weights: nothing,
            coupling,
            factors: Vec::new(),
            responses: Vec::new(),
        };
        path.weigh(dynamics, &path.mesh.own_extremes(at));
        path
    }

    fn weigh(&mut self, dynamics: &Dynamics, extremes: &[[f64; 2]]) {
        let least = 0.01 * amplitude(dynamics, extremes).min(1.0);
        self.swing = DVector::from_fn(extremes.len(), |unknown, _| {
            extremes[unknown][1] - extremes[unknown][0] + least * dynamics.scale[unknown]
        });
        self.weights = self.mesh.weights(&self.swing);
    }

    /// Moves a station onto a better mesh, and returns whether there was one.
    pub fn remesh(&mut self, dynamics: &mut Dynamics, station: &mut Station) -> bool {
        let place = station.sample.place;
        let mut choose = |state: &[f64], duration: f64| {
            let modes = dynamics.evaluate(place, state).and_then(|local| dynamics.modes(&local));
            let grows =
                modes.is_some_and(|(modes, _)| modes.first().is_some_and(|rate| rate.re * duration > 1.0));
            if grows { Points::Gauss } else { Points::Radau }
        };
        let Some(times) =
            self.mesh.better_times(&station.at, &self.swing).filter(|times| times.len() <= mesh::MOST)
        else {
            return false;
        };
        let (mesh, [guess, direction]) =
            self.mesh.transfer([&station.at, &station.tangent], &times, &mut choose);
        let old = std::mem::replace(&mut self.mesh, mesh);
        self.weights = self.mesh.weights(&self.swing);
        let Some(moved) = follow::correct(self, dynamics, &guess, &direction) else {
            (self.weights, self.mesh) = (old.weights(&self.swing), old);
            return false;
        };
        *station = moved;
        true
    }

    /// The change of an interval's `ln h` for each of the other causes.
    fn stretching(&self, response: &Response) -> RowDVector<f64> {
        let (size, causes) = (self.mesh.size, response.inside.ncols() - 1);
        let end = response.inside.rows((STAGES - 1) * size, size);
        let pull = end.column(causes).zip_map(&self.swing, |motion, swing| motion / (swing * swing));
        pull.tr_mul(&end.columns_range(..causes)) / -(pull.dot(&end.column(causes)) + SHORT * SHORT)
    }
}

impl Path for Cycles {
    const LIMITS: Limits = Limits {
        longest_step: 0.15,
        shortest_step: 1e-5,
        stride: 0.025,
        tolerance: 1e-6,
        precision: 1e-8,
        most_steps: 1000,
    };

    fn sort(&self) -> Sort {
        Sort::Cycles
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
        let (mesh, last) = (&self.mesh, at.len() - 1);
        let place = dynamics.place(at[last]);
        let mut stages: Vec<Stage> = Vec::with_capacity(STAGES * mesh.points.len());
        for state in mesh
            .intervals()
            .flat_map(|interval| (0..STAGES).map(move |stage| mesh.stage(at, interval, stage)))
        {
            let local = dynamics.evaluate(place, state)?;
            let slope = dynamics.by_parameter(place, 0, state, &local)?;
            stages.push([local, slope]);
        }
        let charges = Charges::new(dynamics, &stages, &self.swing)?;
        self.factors.resize_with(mesh.points.len(), Lu::default);
        self.responses.clear();
        for (number, own) in stages.chunks_exact(STAGES).enumerate() {
            let before = &stages[(number * STAGES + stages.len() - 1) % stages.len()];
            let interval = Interval {
                scheme: mesh.points[number].scheme(),
                duration: mesh.duration(at, number),
                stages: own,
                before,
            };
            self.responses.push(interval.respond(
                &dynamics.entries,
                &self.coupling,
                &charges,
                &mut self.factors[number],
            )?);
        }
        let (causes, width) = (charges.count() + 2, mesh.width());
        let stretchings: Vec<_> = self.responses.iter().map(|response| self.stretching(response)).collect();
        let link = |((response, stretching), normal): ((&Response, &RowDVector<f64>), &[f64])| {
            let closing = nalgebra::DVectorView::from(&normal[..width - 1]).tr_mul(&response.inside);
            Link {
                onward: response.onward.columns_range(..causes) + response.onward.column(causes) * stretching,
                closing: closing.columns_range(..causes) + stretching * (closing[causes] + normal[width - 1]),
            }
        };
        let links: Vec<Link> = self
            .responses
            .iter()
            .zip(&stretchings)
            .zip(normal.as_slice().chunks_exact(width))
            .map(link)
            .collect();
        Some(ring::solve(&links, normal[last], aim)?.map(|solution| {
            let mut change = DVector::repeat(at.len(), solution[0][causes - 2]);
            for (number, causes) in solution.into_iter().enumerate() {
                let stretch = stretchings[number].tr_dot(&causes);
                change.rows_mut(number * width, width - 1).gemv(
                    1.0,
                    &self.responses[number].inside,
                    &causes.push(stretch),
                    0.0,
                );
                change[(number + 1) * width - 1] = stretch;
            }
            change
        }))
    }

    fn examine(&mut self, dynamics: &mut Dynamics, at: &DVector<f64>) -> Option<Sample> {
        let (mesh, place) = (&self.mesh, dynamics.place(at[at.len() - 1]));
        let points = mesh.intervals().flat_map(|interval| (0..STAGES).map(move |stage| (interval, stage)));
        let values: Vec<Vec<f64>> = points
            .map(|(interval, stage)| dynamics.signals(place, mesh.stage(at, interval, stage)))
            .collect::<Option<_>>()?;
        let spectrum = ring::multipliers(&self.responses)?;
        Some(Sample {
            place,
            signals: mesh.extremes(values[0].len(), |interval, stage, signal| {
                values[interval * STAGES + stage][signal]
            }),
            period: mesh.intervals().map(|interval| mesh.duration(at, interval)).sum(),
            unstable: spectrum.iter().filter(|multiplier| multiplier.modulus() > 1.0).count(),
            spectrum,
            extremes: mesh.own_extremes(at),
        })
    }

    fn adapt(&mut self, dynamics: &mut Dynamics, station: &mut Station) {
        self.weigh(dynamics, &station.sample.extremes);
        self.remesh(dynamics, station);
    }

    fn ending(&self, dynamics: &Dynamics, station: &Station, samples: &[Sample]) -> Option<Ending> {
        let [.., before, last] = samples else { return None };
        let [earlier, now] = [before, last].map(|sample| amplitude(dynamics, &sample.extremes));
        if now < NASCENT && now < earlier {
            return Some(Ending::Hopf);
        }
        // Towards a homoclinic orbit or a fold on the cycle, nothing changes but the period.
        let is_alike = |sample: &&Sample| {
            let ends = sample.extremes.iter().zip(&last.extremes).zip(&self.swing);
            (sample.place[0] - last.place[0]).abs() < 1e-4
                && ends
                    .into_iter()
                    .all(|((old, new), swing)| (0..2).all(|end| (old[end] - new[end]).abs() < 0.02 * swing))
        };
        if samples.iter().rev().take_while(is_alike).any(|sample| last.period > 2.0 * sample.period) {
            return Some(Ending::InfinitePeriod);
        }
        unbounded(dynamics, &station.sample)
    }
}
