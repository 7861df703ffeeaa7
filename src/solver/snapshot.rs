//! One lane of a system in plain numbers, for the rare and irregular work that is not done in lockstep.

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

pub(crate) trait Equations {
    fn layout(&self) -> &Layout;
    fn set_resting(&mut self, strength: Option<f64>);
    fn linearize(&mut self, point: Point<f64>, limiting: Limiting, snapshot: &mut Snapshot);
}

/// Owns a system, and lends out its lanes one at a time.
pub(crate) struct Bench<'a, L: Lanes> {
    pub system: &'a mut dyn System<L>,
    lane: usize,
    state: Vector<L>,
    rate: Vector<L>,
    linearization: Linearization<L>,
}

impl<'a, L: Lanes> Bench<'a, L> {
    pub fn new(system: &'a mut dyn System<L>) -> Self {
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

impl<L: Lanes> Equations for Bench<'_, L> {
    fn layout(&self) -> &Layout {
        self.system.layout()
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
