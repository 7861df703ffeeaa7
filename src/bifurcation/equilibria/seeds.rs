//! Equilibria to start from, found in several ways since no one way finds them all.

use nalgebra::DVector;
use rand::RngExt;

use crate::bifurcation::dynamics::Dynamics;
use crate::bifurcation::trajectory::Trajectory;
use crate::bifurcation::{Member, Place};
use crate::random::Key;
use crate::solver::{Latches, Newton};

/// How many arbitrary states are tried at each start.
const SHOTS: usize = 3;

pub(in crate::bifurcation) struct Seed {
    pub place: Place,
    /// Every slot.
    pub state: Vec<f64>,
}

/// As an operating point is found, unless there is a guess for the unknowns.
fn seek(dynamics: &mut Dynamics, start: f64, guess: Option<&DVector<f64>>) -> Option<Seed> {
    let (place, slots) = (dynamics.place(start), dynamics.slots.clone());
    let Member { equations, state, guesses, latches, .. } = dynamics.member(place)?;
    let (mut newton, latches, mut state) = (Newton::default(), Latches::new(latches.clone()), state.clone());
    match guess {
        None => newton.find_rest(&mut **equations, guesses, &[], &latches, &mut state),
        Some(guess) => {
            slots.iter().zip(guess).for_each(|(slot, value)| state[*slot] = *value);
            latches.follow(&mut state);
            newton.follow_rest(&mut **equations, &latches, &mut state)
        }
    }
    .ok()?;
    dynamics.unwind(&mut state);
    dynamics.levels.clone_from(&state);
    dynamics.is_root(place, &dynamics.unknowns_of(&state)).then_some(Seed { place, state })
}

pub(in crate::bifurcation) fn cold_seeds(dynamics: &mut Dynamics, starts: &[f64]) -> Vec<Seed> {
    starts.iter().filter_map(|start| seek(dynamics, *start, None)).collect()
}

/// From where simulations ended or circled, and from arbitrary states of the usual size.
pub(in crate::bifurcation) fn warm_seeds(
    dynamics: &mut Dynamics,
    starts: &[f64],
    trajectories: &[Trajectory],
) -> Vec<Seed> {
    let mut guesses: Vec<_> = trajectories.iter().map(|run| (run.place[0], run.centre())).collect();
    let mut generator = Key::new(0).named("equilibria").generator();
    for start in starts.iter().flat_map(|start| [*start; SHOTS]) {
        guesses.push((start, dynamics.scale.map(|size| size * generator.random_range(-1.2..1.2))));
    }
    let family = dynamics.family;
    let wanted = guesses.iter().take_while(|_| !family.is_interrupted());
    wanted.filter_map(|(start, guess)| seek(dynamics, *start, Some(guess))).collect()
}
