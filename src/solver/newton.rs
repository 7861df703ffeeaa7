//! Newton's method on one implicit Euler step of length `1 / rate`, or on the state of rest if `rate` is zero:
//!
//! `rate (M (x - origin) + q(x) - stored) + f(x, t) + leash S (x - anchor) = 0`
//!
//! `S` holds the layout's strays. The leash keeps `x` near an anchor, which is what homotopies pull on.

use super::snapshot::{Equations, Snapshot};
use super::sparse::{Lu, Singular};
use super::system::{Layout, Limiting, Point, Role};
use super::{Cause, Failure};

/// An update this small, relative to the unknown or to its minor size, ends the iteration.
const TOLERANCE: f64 = 1e-6;
/// So does one this small that has stopped shrinking, if it is rounding error.
const ROUNDING_TOLERANCE: f64 = 1e-4;
/// How much more firmly a held unknown is tied to its value than to anything else.
const HOLD_STRENGTH: f64 = 1e10;

#[derive(Clone, Copy, Default)]
pub(crate) struct Problem<'a> {
    pub time: f64,
    pub rate: f64,
    /// This and `stored` are empty if `rate` is zero.
    pub origin: &'a [f64],
    pub stored: &'a [f64],
    /// Unknowns that are held at given values.
    pub holds: &'a [(u32, f64)],
    pub leash: f64,
    pub anchor: &'a [f64],
}

#[derive(Default)]
pub(crate) struct Newton {
    pub snapshot: Snapshot,
    pub lu: Lu<f64>,
    pub iterations: u64,
    matrix: Vec<f64>,
    rate: Vec<f64>,
    known: Vec<f64>,
    update: Vec<f64>,
    previous: Vec<f64>,
}

impl Newton {
    /// Evaluates the system exactly at `state`, into the snapshot.
    pub fn inspect(&mut self, equations: &mut dyn Equations, time: f64, state: &[f64]) -> &Snapshot {
        self.rate.clear();
        self.rate.resize(state.len(), 0.0);
        equations.linearize(Point { time, state, rate: &self.rate }, Limiting::Off, &mut self.snapshot);
        &self.snapshot
    }

    /// Improves `state` in at most `patience` iterations. `first` is the limiting of the first one.
    pub fn solve(
        &mut self,
        equations: &mut dyn Equations,
        problem: &Problem,
        state: &mut [f64],
        first: Limiting,
        patience: usize,
    ) -> Result<(), Failure> {
        for vector in [&mut self.rate, &mut self.update, &mut self.previous] {
            vector.clear();
            vector.resize(state.len(), 0.0);
        }
        let fail = |cause, slot| Failure { time: problem.time, cause, slot };
        let (mut worst, mut last_size, mut onward, mut has_bounced) = (0, f64::INFINITY, 0, false);
        for iteration in 0..patience {
            self.iterations += 1;
            self.assemble(equations, problem, state, if iteration == 0 { first } else { Limiting::On });
            let layout = equations.layout();
            let is_unknown = |slot: &usize| matches!(layout.roles[*slot], Role::Controlled(_) | Role::Free);
            if let Some(slot) =
                (0..state.len()).filter(is_unknown).find(|slot| !self.snapshot.flow[*slot].is_finite())
            {
                if iteration == 0 || iteration + 1 == patience {
                    return Err(fail(Cause::Undefined, slot));
                }
                for (value, update) in state.iter_mut().zip(&mut self.previous) {
                    *update *= 0.25;
                    *value += 3.0 * *update;
                }
                continue;
            }
            let factors = self
                .lu
                .factor(&layout.pattern, &self.matrix)
                .map_err(|Singular(slot)| fail(Cause::Singular, slot))?;
            self.known.clone_from(&self.snapshot.flow);
            factors.solve(&mut self.known, &mut self.update);
            let mut size = 0.0;
            for (slot, role) in layout.roles.iter().enumerate() {
                let Role::Controlled(minor) = role else { continue };
                let relative = self.update[slot].abs() / (state[slot].abs() + minor);
                if relative.is_nan() {
                    return Err(fail(Cause::Undefined, slot));
                }
                if relative > size {
                    (size, worst) = (relative, slot);
                }
            }
            let stalled = size > 0.5 * last_size;
            let is_small = size < ROUNDING_TOLERANCE && iteration > 0;
            // Damped steps can creep up on the solution of a straight stretch that ends before it gets there.
            let is_confirmed = !has_bounced || last_size < TOLERANCE;
            let converged = size < TOLERANCE && is_confirmed
                || is_small && (layout.is_linear || stalled && self.is_at_rounding(layout, state));
            // Saturating feedback makes undamped iterations bounce between the rails for ever. From the first bounce
            // on, each step is half the last, which is bisection, until two in a row have gone the same way.
            let bounced =
                (has_bounced || stalled && iteration > 3) && self.update[worst] * self.previous[worst] < 0.0;
            (has_bounced, onward) = (has_bounced || bounced, if bounced { 0 } else { onward + 1 });
            let reach = self.previous[worst].abs()
                * if onward < 2 { 0.5 } else { 1.0 + 0.25 * f64::from(onward - 2) };
            let damping = if has_bounced && size >= TOLERANCE && reach > 0.0 {
                (reach / self.update[worst].abs()).min(1.0)
            } else {
                1.0
            };
            for ((value, update), previous) in state.iter_mut().zip(&self.update).zip(&mut self.previous) {
                *previous = damping * update;
                *value -= *previous;
            }
            if converged && !self.snapshot.limited {
                return Ok(());
            }
            last_size = size;
        }
        Err(fail(Cause::NoConvergence, worst))
    }

    /// Whether the residual is no larger than rounding would make it. Just past a kink where the solution has
    /// ceased to exist, the updates are tiny too, but the residual is not.
    fn is_at_rounding(&self, layout: &Layout, state: &[f64]) -> bool {
        let sizes = |values: &[f64]| values.iter().map(|value| value.abs()).collect::<Vec<_>>();
        let mut terms = vec![0.0; state.len()];
        layout.pattern.multiply(&sizes(&self.matrix), &sizes(state), &mut terms);
        terms
            .iter()
            .zip(&self.snapshot.flow)
            .all(|(terms, flow)| *terms == 0.0 || flow.abs() <= 1e-11 * terms + 1e-15)
    }

    fn assemble(
        &mut self,
        equations: &mut dyn Equations,
        problem: &Problem,
        state: &[f64],
        limiting: Limiting,
    ) {
        for ((rate, value), origin) in self.rate.iter_mut().zip(state).zip(problem.origin) {
            *rate = problem.rate * (value - origin);
        }
        equations.linearize(
            Point { time: problem.time, state, rate: &self.rate },
            limiting,
            &mut self.snapshot,
        );
        self.snapshot.pencil(problem.rate, &mut self.matrix);
        let Snapshot { flow, charge, .. } = &mut self.snapshot;
        for ((flow, charge), stored) in flow.iter_mut().zip(charge).zip(problem.stored) {
            *flow += problem.rate * (*charge - stored);
        }
        let layout = equations.layout();
        for (place, weight) in layout.strays.iter().filter(|_| problem.leash > 0.0) {
            let column = place.column as usize;
            self.matrix[place.index as usize] += problem.leash * weight;
            flow[place.row as usize] += problem.leash * weight * (state[column] - problem.anchor[column]);
        }
        for &(slot, value) in problem.holds {
            if let Some(diagonal) = self.matrix.get_mut(layout.pattern.index(slot, slot) as usize) {
                let strength = HOLD_STRENGTH * (1.0 + diagonal.abs());
                *diagonal += strength;
                flow[slot as usize] += strength * (state[slot as usize] - value);
            }
        }
    }
}
