//! The motion of two unknowns at any values of both, with all others at rest.

use nalgebra::{Matrix2, Vector2};

use super::Member;
use crate::solver::{Latches, Newton};

pub(crate) struct Plane {
    member: Member,
    slots: [u32; 2],
    newton: Newton,
    state: Vec<f64>,
}

impl Plane {
    /// None unless the member's first two taps read two unknowns as they are.
    pub fn new(member: Member) -> Option<Self> {
        let [first, second] = member.taps.first_chunk()?.map(|tap| tap.is_plain().then_some(tap.plus));
        let slots = [first?, second?];
        Some(Self { slots, newton: Newton::default(), state: member.state.clone(), member })
    }

    /// Whether any other unknown stores anything, and so is taken at a rest that it need not be at.
    pub fn is_reduced(&mut self) -> bool {
        let snapshot = self.newton.inspect(&mut *self.member.equations, 0.0, &self.state);
        self.member.equations.layout().pattern.columns_in_use(&snapshot.capacitance) > 2
    }

    /// The rates of change of the two.
    pub fn velocity(&mut self, values: [f64; 2]) -> Option<[f64; 2]> {
        let Self { member: Member { equations, latches, state: first, .. }, slots, newton, state } = self;
        let (holds, latches) =
            ([0, 1].map(|side| (slots[side], values[side])), Latches::new(latches.clone()));
        let hold = |state: &mut [f64]| holds.iter().for_each(|(slot, value)| state[*slot as usize] = *value);
        hold(state);
        latches.follow(state);
        if newton.hold_rest(&mut **equations, &holds, &latches, state).is_err() {
            state.clone_from(first);
            return None;
        }
        hold(state);
        let snapshot = newton.inspect(&mut **equations, 0.0, state);
        let pattern = &equations.layout().pattern;
        let stored = |row: usize, column: usize| {
            snapshot
                .capacitance
                .get(pattern.index(slots[row], slots[column]) as usize)
                .copied()
                .unwrap_or(0.0)
        };
        let flow = Vector2::from(slots.map(|slot| -snapshot.flow[slot as usize]));
        Matrix2::from_fn(stored).lu().solve(&flow).map(Into::into)
    }
}
