//! Tips a state off a balance that is lost in no time at all.
//!
//! With ideal parts, a loop of gain above one may have nothing in it to delay it. Its unstable mode is then
//! infinitely fast and belongs to no eigenvalue, though any stray capacitance would reveal it. It shows in the
//! pivots of `G + C / instant + leash S`, some of which then differ in sign between a firm leash and none.

use super::latches::Latches;
use super::newton::{Newton, Problem};
use super::snapshot::Equations;
use super::sparse::Factors;
use super::system::{Limiting, Role};

/// Firmer than any conductance in a circuit, in siemens.
const FIRMEST: f64 = 1e4;
/// How many times the imbalance is at least doubled.
const DOUBLINGS: usize = 50;
const MOST_ROUNDS: usize = 20;

impl Newton {
    /// Returns whether the state was on such a balance, and has been carried to where it would fall.
    pub(super) fn tip(
        &mut self,
        equations: &mut dyn Equations,
        instant: f64,
        latches: &Latches,
        state: &mut [f64],
    ) -> bool {
        // Each round topples at least the strongest loop that is left.
        latches.with_free_corners(state, |state| {
            (0..MOST_ROUNDS).take_while(|_| self.tip_once(equations, instant, state)).count() > 0
        })
    }

    fn tip_once(&mut self, equations: &mut dyn Equations, instant: f64, state: &mut [f64]) -> bool {
        let Some(leash) = self.tipping_leash(equations, instant, state) else { return false };
        let (origin, stored) = (state.to_vec(), self.snapshot.charge.clone());
        let problem =
            Problem { rate: instant.recip(), origin: &origin, stored: &stored, ..Problem::default() };
        let mut anchor = origin.clone();
        for (slot, role) in equations.layout().roles.iter().enumerate() {
            if let Role::Controlled(minor) = role {
                anchor[slot] += 1e-6 * minor * super::stability::scatter(slot);
            }
        }
        for _ in 0..DOUBLINGS {
            if self
                .solve(equations, &Problem { leash, anchor: &anchor, ..problem }, state, Limiting::Off, 30)
                .is_err()
            {
                state.copy_from_slice(&anchor);
                break;
            }
            if anchor.iter().zip(&*state).all(|(before, after)| (after - before).abs() < 1e-12) {
                break;
            }
            anchor.copy_from_slice(state);
        }
        let is_solved = self.step_leash(equations, &problem, state, Limiting::Off).is_ok();
        let has_moved = |(slot, role): (usize, &Role)| matches!(role, Role::Controlled(minor) if (state[slot] - origin[slot]).abs() > *minor);
        let has_fallen = is_solved && equations.layout().roles.iter().enumerate().any(has_moved);
        if !has_fallen {
            state.copy_from_slice(&origin);
        }
        has_fallen
    }

    /// A leash only a little firmer than the one that the imbalance would overcome.
    fn tipping_leash(&mut self, equations: &mut dyn Equations, instant: f64, state: &[f64]) -> Option<f64> {
        let (mut unleashed, mut matrix) = (Vec::new(), Vec::new());
        self.inspect(equations, 0.0, state).pencil(instant.recip(), &mut unleashed);
        let layout = equations.layout();
        let mut factors = Factors::new(self.lu.plan(&layout.pattern, &unleashed).ok()?);
        let mut signs = |leash: f64| {
            matrix.clone_from(&unleashed);
            layout.strays.iter().for_each(|(place, weight)| matrix[place.index as usize] += leash * weight);
            factors.factor(&matrix);
            factors.pivots().iter().map(|pivot| *pivot < 0.0).collect::<Vec<_>>()
        };
        let firm = signs(FIRMEST);
        if signs(0.0) == firm {
            return None;
        }
        (0..100)
            .map(|halvings| FIRMEST * 0.5_f64.powi(halvings))
            .find(|leash| signs(*leash) != firm)
            .map(|slack| 2.5 * slack)
    }
}
