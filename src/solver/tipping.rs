//! Tips a state off a balance that is lost in no time at all.
//!
//! With ideal parts, a loop of gain above one may have nothing in it to delay it. Its unstable mode is then
//! infinitely fast and belongs to no eigenvalue, though any stray capacitance would reveal it. It shows in the
//! sign of `det(G + C / instant + leash S)`, which then differs between a firm leash and none.

use super::newton::{Newton, Problem};
use super::snapshot::Equations;
use super::sparse::Factors;
use super::system::{Limiting, Role};

/// Firmer than any conductance in a circuit, in siemens.
const FIRMEST: f64 = 1e4;
/// How many times the imbalance is at least doubled.
const DOUBLINGS: usize = 60;

impl Newton {
    /// Returns whether the state was on such a balance, and has been carried to where it would fall.
    pub(super) fn tip(&mut self, equations: &mut dyn Equations, instant: f64, state: &mut [f64]) -> bool {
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
            anchor.copy_from_slice(state);
        }
        let has_fallen = self.step_leash(equations, &problem, state, Limiting::Off).is_ok();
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
        let mut is_odd = |leash: f64| {
            matrix.clone_from(&unleashed);
            layout.strays.iter().for_each(|(place, weight)| matrix[place.index as usize] += leash * weight);
            factors.factor(&matrix);
            factors.pivots().iter().filter(|pivot| **pivot < 0.0).count() % 2 == 1
        };
        let firm = is_odd(FIRMEST);
        if is_odd(0.0) == firm {
            return None;
        }
        (0..100)
            .map(|halvings| FIRMEST * 0.5_f64.powi(halvings))
            .find(|leash| is_odd(*leash) != firm)
            .map(|slack| 2.5 * slack)
    }
}
