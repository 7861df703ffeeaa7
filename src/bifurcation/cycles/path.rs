//! Cycles as a path.
//!
//! The jumps of a relaxation cycle may take a millionth of its period, and the least change of a parameter would
//! move one off the fine part of a fixed mesh. So the duration of every interval is an unknown. That leaves
//! Newton's method free to slide the mesh along the cycle, and it takes the least step that there is: long intervals
//! stretch, so that the points in the jumps can stay where they are. This also fixes the phase.

use nalgebra::{ComplexField, DVector, DVectorView};

use super::interval::{Charges, Coupling, Interval, Response, Stage};
use super::mesh::{self, Mesh};
use super::ring::{self, Link};
use super::scheme::STAGES;
use crate::bifurcation::diagram::{Ending, Sample, Sort};
use crate::bifurcation::dynamics::Dynamics;
use crate::bifurcation::equilibria::unbounded;
use crate::bifurcation::follow::{self, Limits, Path, Station};
use crate::bifurcation::linear::Aim;
use crate::solver::Lu;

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
    /// How many steps in a row have changed next to nothing.
    idle_steps: usize,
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
            idle_steps: 0,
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
        let mut growth = |state: &[f64]| {
            let modes = dynamics.evaluate(place, state).and_then(|local| dynamics.modes(&local));
            modes.and_then(|(modes, _)| Some(modes.first()?.re.max(0.0))).unwrap_or(0.0)
        };
        let times = self.mesh.better_times(&station.at, &self.swing, &mut growth);
        let Some(times) = times.filter(|times| times.len() <= mesh::MOST) else { return false };
        let (mesh, [guess, direction]) =
            self.mesh.transfer([&station.at, &station.tangent], &times, &mut growth);
        let old = std::mem::replace(&mut self.mesh, mesh);
        self.weights = self.mesh.weights(&self.swing);
        let Some(moved) = follow::correct(self, dynamics, &guess, &direction) else {
            (self.weights, self.mesh) = (old.weights(&self.swing), old);
            return false;
        };
        *station = moved;
        true
    }

    /// A row that measures progress as `normal` does, but is blind to the sliding of the mesh: it keeps of each
    /// point's part what lies across the flow, and of the durations' parts their sum, the period.
    ///
    /// The charges count as coordinates too. Without them a slow variable may show only as a small difference of
    /// voltages, and the cycle would seem to run to and fro along a line.
    fn progress(
        &self,
        dynamics: &Dynamics,
        at: &DVector<f64>,
        stages: &[Stage],
        normal: &DVector<f64>,
    ) -> DVector<f64> {
        let (mesh, size, width) = (&self.mesh, self.mesh.size, self.mesh.width());
        let reach = |row: usize| {
            let charges = stages.iter().map(|[local, _]| local.charge[row]);
            let (low, high) =
                (charges.clone().fold(f64::INFINITY, f64::min), charges.fold(f64::NEG_INFINITY, f64::max));
            let parts = dynamics.stores.iter().filter(|entry| dynamics.entries[**entry].0 == row);
            let sizes: Vec<f64> = parts
                .map(|entry| stages[0][0].capacitance[*entry].abs() * self.swing[dynamics.entries[*entry].1])
                .collect();
            let reach = high - low + 1e-5 * sizes.iter().sum::<f64>();
            if sizes.len() > 1 && reach > 0.0 { reach.powi(-2) } else { 0.0 }
        };
        let charge_weights: Vec<f64> = (0..size).map(reach).collect();
        let (mut charges, mut row) = (vec![0.0; size], normal.clone());
        let mut lower = |vector: &mut [f64], capacitance: &[f64]| {
            let stores =
                || dynamics.stores.iter().map(|entry| (dynamics.entries[*entry], capacitance[*entry]));
            charges.fill(0.0);
            stores().for_each(|((row, column), slope)| {
                charges[row] += slope * vector[column] * charge_weights[row]
            });
            vector.iter_mut().zip(&self.swing).for_each(|(part, swing)| *part /= swing * swing);
            stores().for_each(|((row, column), slope)| vector[column] += slope * charges[row]);
        };
        let dot =
            |one: &[f64], other: &[f64]| one.iter().zip(other).map(|(one, other)| one * other).sum::<f64>();
        let mut lowered = vec![0.0; size];
        for (number, [local, _]) in stages.iter().enumerate() {
            let inside = &self.responses[number / STAGES].inside;
            let flow = &inside.as_slice()[inside.len() - (STAGES - number % STAGES) * size..][..size];
            let own = &mut row.as_mut_slice()[number / STAGES * width + number % STAGES * size..][..size];
            own.iter_mut().zip(&self.swing).for_each(|(part, swing)| *part *= swing * swing);
            lowered.copy_from_slice(flow);
            lower(own, &local.capacitance);
            lower(&mut lowered, &local.capacitance);
            let along = dot(own, flow) / (dot(&lowered, flow) + f64::MIN_POSITIVE);
            own.iter_mut().zip(&lowered).for_each(|(part, flow)| *part -= along * flow);
        }
        let period: f64 = mesh.intervals().map(|interval| mesh.duration(at, interval)).sum();
        let shares = || {
            mesh.intervals()
                .map(|interval| ((interval + 1) * width - 1, mesh.duration(at, interval) / period))
        };
        let growth =
            shares().map(|(entry, share)| share * normal[entry]).sum::<f64>() * mesh.points.len() as f64;
        shares().for_each(|(entry, share)| row[entry] = share * growth);
        row
    }
}

impl Path for Cycles {
    const LIMITS: Limits = Limits {
        longest_step: 0.15,
        shortest_step: 1e-7,
        grain: 3e-3,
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
        let (progress, width, stretch) =
            (self.progress(dynamics, at, &stages, normal), mesh.width(), charges.count() + 2);
        // Each interval's cost is brought to about one.
        let size = mesh.points.len() as f64;
        let weights = self.weights.rows(0, width) * size.sqrt();
        let link = |(Response { inside, onward }, progress): (&Response, &[f64])| {
            let mut weighted = inside.clone();
            weighted
                .column_iter_mut()
                .for_each(|mut column| column.component_mul_assign(&weights.rows(0, width - 1)));
            let (mut cost, mut closing) =
                (weighted.tr_mul(&weighted), DVectorView::from(&progress[..width - 1]).tr_mul(inside));
            cost[(stretch, stretch)] += weights[width - 1].powi(2);
            closing[stretch] += progress[width - 1];
            Link::new(onward, &cost, &(closing * size))
        };
        let links: Vec<Link> =
            self.responses.iter().zip(progress.as_slice().chunks_exact(width)).map(link).collect();
        Some(ring::solve(&links, [size, size * progress[last]], aim)?.map(|solution| {
            let mut change = DVector::repeat(at.len(), solution[0][stretch - 2]);
            for (number, causes) in solution.iter().enumerate() {
                change.rows_mut(number * width, width - 1).gemv(
                    1.0,
                    &self.responses[number].inside,
                    causes,
                    0.0,
                );
                change[(number + 1) * width - 1] = causes[stretch];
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
        let mut spectrum = ring::multipliers(&self.responses)?;
        if mesh.is_repelled() && spectrum.first().is_some_and(|largest| largest.modulus() > 1e6) {
            spectrum = vec![f64::INFINITY.into()];
        }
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

    fn ending(&mut self, dynamics: &Dynamics, station: &Station, samples: &[Sample]) -> Option<Ending> {
        let [.., before, last] = samples else { return None };
        let [earlier, now] = [before, last].map(|sample| amplitude(dynamics, &sample.extremes));
        if now < NASCENT && now < earlier {
            return Some(Ending::Hopf);
        }
        let swing = &self.swing;
        let alike = |range: f64| {
            samples.iter().rev().take_while(move |sample| {
                let mut ends = sample.extremes.iter().zip(&last.extremes).zip(swing);
                (sample.place[0] - last.place[0]).abs() < range
                    && ends.all(|((old, new), swing)| {
                        (0..2).all(|end| (old[end] - new[end]).abs() < 0.02 * swing)
                    })
            })
        };
        // Towards a homoclinic orbit or a fold on the cycle, nothing changes but the period.
        if alike(1e-4).any(|sample| last.period > 2.0 * sample.period) {
            return Some(Ending::InfinitePeriod);
        }
        // Where a cycle leaves a repelling stretch is decided by digits that no number has.
        let is_idle = alike(1e-6).nth(1).is_some() && (before.period / last.period - 1.0).abs() < 1e-4;
        self.idle_steps = if is_idle && last.unstable > 0 { self.idle_steps + 1 } else { 0 };
        if self.idle_steps > 4 && self.mesh.is_repelled() {
            return Some(Ending::Canard);
        }
        unbounded(dynamics, &station.sample)
    }
}
