//! Finding a solution when Newton's method alone does not, and levels for the latches that agree with it.

use super::latches::Latches;
use super::newton::{Newton, Problem};
use super::snapshot::Equations;
use super::system::{Limiting, Role};
use super::{Cause, Failure};
use crate::expr::Rule;

const PATIENCE: usize = 60;
/// For each stage of a homotopy, which starts near its answer.
const STAGE_PATIENCE: usize = 15;
const MOST_STAGES: usize = 400;

impl Newton {
    /// The operating point, from a cold start.
    pub fn find_rest(
        &mut self,
        equations: &mut dyn Equations,
        guesses: &[(u32, f64)],
        holds: &[(u32, f64)],
        latches: &Latches,
        state: &mut [f64],
    ) -> Result<(), Failure> {
        let is_steered = !guesses.is_empty()
            && self.rest(equations, &[guesses, holds].concat(), latches, state, Limiting::Cold).is_ok();
        self.rest(equations, holds, latches, state, if is_steered { Limiting::Off } else { Limiting::Cold })
    }

    /// The operating point nearest to that of a slightly different system.
    pub fn follow_rest(
        &mut self,
        equations: &mut dyn Equations,
        latches: &Latches,
        state: &mut [f64],
    ) -> Result<(), Failure> {
        self.rest(equations, &[], latches, state, Limiting::Off)
    }

    /// The same with some unknowns held.
    pub fn hold_rest(
        &mut self,
        equations: &mut dyn Equations,
        holds: &[(u32, f64)],
        latches: &Latches,
        state: &mut [f64],
    ) -> Result<(), Failure> {
        self.rest(equations, holds, latches, state, Limiting::Off)
    }

    fn rest(
        &mut self,
        equations: &mut dyn Equations,
        holds: &[(u32, f64)],
        latches: &Latches,
        state: &mut [f64],
        first: Limiting,
    ) -> Result<(), Failure> {
        equations.set_resting(Some(1.0));
        let outcome = self.settle(equations, &Problem { holds, ..Problem::default() }, latches, state, first);
        equations.set_resting(None);
        outcome
    }

    /// Solves a problem, and again whenever the solution changes a latch.
    pub fn settle(
        &mut self,
        equations: &mut dyn Equations,
        problem: &Problem,
        latches: &Latches,
        state: &mut [f64],
        mut first: Limiting,
    ) -> Result<(), Failure> {
        const ROUNDS_ALL_AT_ONCE: usize = 8;
        let mut culprit = 0;
        for round in 0..ROUNDS_ALL_AT_ONCE + 20 + 2 * latches.list.len() {
            let first = std::mem::replace(&mut first, Limiting::Off);
            latches.with_free_corners(state, |state| self.persist(equations, problem, state, first))?;
            let is_guard =
                |(index, _): &(usize, f64)| matches!(latches.list[*index].rule, Rule::Guard { .. });
            let (guards, mut changes): (Vec<_>, Vec<_>) =
                latches.contradicted(state).into_iter().partition(is_guard);
            match (changes.first(), guards.first()) {
                (None, None) => return Ok(()),
                (None, Some((guard, _))) => {
                    let slot = latches.list[*guard].level as usize;
                    return Err(Failure { time: problem.time, cause: Cause::OutOfRange, slot });
                }
                (Some((index, _)), _) => culprit = latches.list[*index].level as usize,
            }
            // The two halves of a flip-flop chase each other for ever if both change at once.
            if round >= ROUNDS_ALL_AT_ONCE && round % 2 == 0 {
                changes.truncate(1);
            }
            for (index, level) in changes {
                state[latches.list[index].level as usize] = level;
            }
        }
        Err(Failure { time: problem.time, cause: Cause::Contradiction, slot: culprit })
    }

    /// Newton's method with limiting, then gmin stepping, then source stepping. The first failure is reported,
    /// since the later ones are of altered circuits.
    fn persist(
        &mut self,
        equations: &mut dyn Equations,
        problem: &Problem,
        state: &mut [f64],
        first: Limiting,
    ) -> Result<(), Failure> {
        let start = state.to_vec();

        let Err(failure) = self.solve(equations, problem, state, first, PATIENCE) else { return Ok(()) };
        state.copy_from_slice(&start);
        if self.step_leash(equations, problem, state, first).is_ok() {
            return Ok(());
        }
        state.copy_from_slice(&start);
        if problem.rate == 0.0 && self.step_sources(equations, problem, state).is_ok() {
            return Ok(());
        }
        state.copy_from_slice(&start);
        Err(failure)
    }

    /// Gmin stepping, with the conductances leading to the last solution instead of to ground. That is the
    /// circuit relaxing through stray capacitance, so it also carries a state across a jump.
    pub(super) fn step_leash(
        &mut self,
        equations: &mut dyn Equations,
        problem: &Problem,
        state: &mut [f64],
        mut first: Limiting,
    ) -> Result<(), Failure> {
        const LOOSEST: f64 = 1e-12;
        let (mut reached, mut anchor, mut leash) = (state.to_vec(), state.to_vec(), 1e-2);
        let mut was_blocked = false;
        for _ in 0..MOST_STAGES {
            let stage =
                Problem { leash: if leash < LOOSEST { 0.0 } else { leash }, anchor: &anchor, ..*problem };
            let before = self.iterations;
            let patience = if first == Limiting::Cold { PATIENCE } else { STAGE_PATIENCE };
            if let Err(failure) = self.solve(equations, &stage, state, first, patience) {
                if leash > 1e6 {
                    return Err(failure);
                }
                (leash, was_blocked) = (8.0 * leash.max(LOOSEST), true);
                state.copy_from_slice(&reached);
                anchor.copy_from_slice(&reached);
                continue;
            }
            if leash < LOOSEST {
                return Ok(());
            }
            // Just past a fold the state creeps. While it runs ahead of its anchor, the anchor is thrown further.
            let strays = equations.layout().strays.iter().map(|(place, _)| place.column as usize);
            let lead: f64 =
                strays.map(|slot| (state[slot] - anchor[slot]) * (state[slot] - reached[slot])).sum();
            was_blocked &= lead > 0.0 && first != Limiting::Cold;
            let throw = if was_blocked { 2.0 } else { 0.0 };
            for ((anchor, reached), state) in anchor.iter_mut().zip(&mut reached).zip(&*state) {
                (*anchor, *reached) = (state + throw * (state - *reached), *state);
            }
            if !was_blocked {
                leash *= if self.iterations - before <= 4 { 0.1 } else { 0.5 };
            }
            first = Limiting::Off;
        }
        self.solve(equations, problem, state, first, PATIENCE)
    }

    fn step_sources(
        &mut self,
        equations: &mut dyn Equations,
        problem: &Problem,
        state: &mut [f64],
    ) -> Result<(), Failure> {
        let (roles, full) = (equations.layout().roles.clone(), state.to_vec());
        let mut reached: Vec<f64> = roles
            .iter()
            .zip(&full)
            .map(|(role, value)| if *role == Role::Level { *value } else { 0.0 })
            .collect();
        let (mut strength, mut stride) = (0.0_f64, 0.01);
        let mut outcome = Ok(());
        for _ in 0..MOST_STAGES {
            let next = (strength + stride).min(1.0);
            for (slot, role) in roles.iter().enumerate() {
                state[slot] = if *role == Role::Supply { next * full[slot] } else { reached[slot] };
            }
            equations.set_resting(Some(next));
            outcome = self.solve(equations, problem, state, Limiting::Off, STAGE_PATIENCE);
            if outcome.is_ok() {
                (strength, stride) = (next, 2.0 * stride);
                reached.copy_from_slice(state);
            } else {
                stride *= 0.25;
            }
            if strength == 1.0 || stride < 1e-9 {
                break;
            }
        }
        equations.set_resting(Some(1.0));
        outcome.and_then(|()| self.solve(equations, problem, state, Limiting::Off, STAGE_PATIENCE))
    }
}
