//! One lane of a system in plain numbers, for the rare and irregular work that is not done in lockstep.

use std::ops::{Add, Mul};

use super::system::{Layout, Limiting, Linearization, Point, System};
use crate::lanes::{Lanes, Vector};

/// A lane's equations at one point. The matrices lie on the system's pattern.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub flow: Vec<f64>,
    pub charge: Vec<f64>,
    pub conductance: Vec<f64>,
    /// `M + dq/dx`
    pub capacitance: Vec<f64>,
    pub limited: bool,
}

impl Snapshot {
    /// `matrix = G + rate C`
    pub fn pencil<T: Copy + Mul<f64, Output = T> + Add<f64, Output = T>>(
        &self,
        rate: T,
        matrix: &mut Vec<T>,
    ) {
        matrix.clear();
        matrix.extend(
            self.conductance
                .iter()
                .zip(&self.capacitance)
                .map(|(conductance, capacitance)| rate * *capacitance + *conductance),
        );
    }
}

/// One lane of a [`System`].
pub(crate) trait Equations {
    fn hold_inputs(&mut self, levels: &[(usize, f64)]);
    fn layout(&self) -> &Layout;
    /// `M`, on the pattern.
    fn mass(&self) -> Vec<f64>;
    fn set_resting(&mut self, strength: Option<f64>);
    fn linearize(&mut self, point: Point<f64>, limiting: Limiting, snapshot: &mut Snapshot);
}

/// Owns a system, and lends out its lanes one at a time.
pub(crate) struct Bench<L: Lanes> {
    pub system: Box<dyn System<L>>,
    lane: usize,
    state: Vector<L>,
    rate: Vector<L>,
    linearization: Linearization<L>,
}

impl<L: Lanes> Bench<L> {
    pub fn new(system: Box<dyn System<L>>) -> Self {
        let state = Vector::zeros(system.layout().roles.len());
        Self {
            lane: 0,
            rate: state.clone(),
            state,
            linearization: Linearization::new(system.layout()),
            system,
        }
    }

    pub fn lane(&mut self, lane: usize) -> &mut dyn Equations {
        self.lane = lane;
        self
    }
}

impl<L: Lanes> Equations for Bench<L> {
    fn layout(&self) -> &Layout {
        self.system.layout()
    }

    fn mass(&self) -> Vec<f64> {
        self.system.mass()[..self.layout().pattern.count()].iter().map(|mass| mass.lane(self.lane)).collect()
    }

    fn hold_inputs(&mut self, levels: &[(usize, f64)]) {
        self.system.hold_inputs(levels);
    }

    fn set_resting(&mut self, strength: Option<f64>) {
        self.system.set_resting(strength);
    }

    fn linearize(&mut self, point: Point<f64>, limiting: Limiting, snapshot: &mut Snapshot) {
        let (lane, found) = (self.lane, &mut self.linearization);
        self.state.set_lane(lane, point.state);
        self.rate.set_lane(lane, point.rate);
        self.system.linearize(
            Point { time: L::splat(point.time), state: &self.state, rate: &self.rate },
            limiting,
            found,
        );
        let (size, count) = (point.state.len(), self.system.layout().pattern.count());
        for (vector, values, length) in [
            (&found.residual.flow, &mut snapshot.flow, size),
            (&found.residual.charge, &mut snapshot.charge, size),
            (&found.conductance, &mut snapshot.conductance, count),
            (&found.capacitance, &mut snapshot.capacitance, count),
        ] {
            values.resize(length, 0.0);
            vector.read_lane(lane, values);
        }
        for (total, mass) in snapshot.capacitance.iter_mut().zip(self.system.mass().iter()) {
            *total += mass.lane(lane);
        }
        snapshot.limited = found.limited.lane(lane) > 0.0;
    }
}
