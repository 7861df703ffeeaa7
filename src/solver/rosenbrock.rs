//! One attempt at a step, in every lane at once and without a branch.
//!
//! The charges `y = q(x)` are unknowns beside `x`, which keeps the mass matrix constant and conserves charge.
//! With `G = df/dx`, `C = dq/dx` and the step `h`, stage `i` finds the decrements `u` of `x` and `w` of `y`:
//!
//! ```text
//! X = x - Σ a_ij u_j        D = y - Σ a_ij w_j - q(X)
//! (G + (M + C) / γh) u_i = f(X, t + c_i h) + h d_i df/dt + Σ c_ij (M u_j + w_j) / h - D / γh
//! w_i = C u_i + D
//! ```
//!
//! The error is measured against each unknown's recent swing rather than its value, so that a ripple on a
//! large bias is resolved, and a signal passing through zero costs nothing extra.

use std::sync::Arc;

use super::sparse::{Factors, Plan};
use super::system::{Layout, Limiting, Linearization, Point, Residual, Role, System, Tap};
use super::tableau::{GAMMA, POWERS, STAGES, TABLEAU};
use crate::curve::Curve;
use crate::lanes::{Lanes, Vector, kernel};

/// The part of an unknown's swing that is still remembered one step later.
pub(super) static mut TUNE: [f64; 12] = [0.99, 1.0, 0.8, 6.0, 1e-5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
pub(super) fn tune(k: usize) -> f64 {
    unsafe { TUNE[k] }
}
/// No error is held below this fraction of an unknown's value, where rounding takes over.
const ROUNDING: f64 = 1e-9;
/// While no unknown has swung by this many times its minor size, minor sizes shrink in proportion...
const LIVELY: f64 = 100.0;
/// ...down to this fraction.
const QUIETEST: f64 = 0.01;

pub(super) struct Rosenbrock<L: Lanes> {
    pub state: Vector<L>,
    pub charge: Vector<L>,
    pub factors: Factors<L>,
    pub matrix: Vector<L>,
    pub tolerance: L,
    low: Vector<L>,
    high: Vector<L>,
    minor: Vector<L>,
    liveliness: L,
    start: Linearization<L>,
    residual: Residual<L>,
    stage_state: Vector<L>,
    stage_rate: Vector<L>,
    decrements: [Vector<L>; STAGES + 1],
    charge_decrements: [Vector<L>; STAGES],
    next: Vector<L>,
    errors: Vector<L>,
    powers: [Vector<L>; 4],
}

/// `Σ weights[j] vectors[j]` over the first `count` vectors, at one pack.
#[inline(always)]
fn combine<P: Lanes>(weights: &[f64; STAGES], vectors: &[&[P]], count: usize, at: usize) -> P {
    let mut sum = vectors[0][at] * weights[0];
    for j in 1..count {
        sum = vectors[j][at].mul_add(P::splat(weights[j]), sum);
    }
    sum
}

/// The first `COUNT` vectors as slices whose length the compiler can see.
#[inline(always)]
fn slices<L: Lanes, const COUNT: usize>(vectors: &[Vector<L>], length: usize) -> [&[L::Pack]; COUNT] {
    let mut slices = [&[][..]; COUNT];
    for (slice, vector) in slices.iter_mut().zip(&vectors[..COUNT]) {
        *slice = &vector.packs[..length];
    }
    slices
}

#[inline(always)]
fn spread<L: Lanes>(value: L) -> L::Pack {
    L::pack(
        #[inline(always)]
        |_| value,
    )
}

/// The greatest part of a pack.
#[inline(always)]
fn greatest<L: Lanes>(pack: L::Pack) -> L {
    let mut greatest = L::unpack(&pack, 0);
    for part in 1..L::PER_PACK {
        greatest = greatest.max(L::unpack(&pack, part));
    }
    greatest
}

impl<L: Lanes> Rosenbrock<L> {
    pub fn new(layout: &Layout, plan: Arc<Plan>, tolerance: L) -> Self {
        let zeros = || Vector::zeros(layout.roles.len());
        let for_charges =
            || Vector::zeros(if layout.charge_places.is_empty() { 0 } else { layout.roles.len() });
        let mut minor = zeros();
        minor.fill(L::splat(f64::INFINITY));
        for (minor, role) in minor.iter_mut().zip(&layout.roles) {
            if let Role::Controlled(size) = role {
                *minor = L::splat(*size);
            }
        }
        Self {
            state: zeros(),
            charge: zeros(),
            factors: Factors::new(plan),
            matrix: Vector::zeros(layout.pattern.count() + 1),
            tolerance,
            low: zeros(),
            high: zeros(),
            minor,
            liveliness: L::splat(QUIETEST),
            start: Linearization::new(layout),
            residual: Residual::new(layout),
            stage_state: zeros(),
            stage_rate: zeros(),
            decrements: std::array::from_fn(|_| zeros()),
            charge_decrements: std::array::from_fn(|_| for_charges()),
            next: zeros(),
            errors: zeros(),
            powers: std::array::from_fn(|_| zeros()),
        }
    }

    /// Starts a lane with no history.
    pub fn begin(&mut self, lane: usize, state: &[f64]) {
        self.low.set_lane(lane, state);
        self.high.set_lane(lane, state);
    }

    /// Evaluates the system and its Jacobians at the present state.
    pub fn linearize(&mut self, system: &mut dyn System<L>, time: L) {
        self.stage_rate.clear();
        system.linearize(
            Point { time, state: &self.state, rate: &self.stage_rate },
            Limiting::Off,
            &mut self.start,
        );
    }

    pub fn factor(&mut self, system: &dyn System<L>, step: L) {
        kernel!(L, {
            let rate = spread((step * GAMMA).recip());
            let jacobians = self.start.conductance.packs.iter().zip(&self.start.capacitance.packs);
            for ((entry, mass), (conductance, capacitance)) in
                self.matrix.packs.iter_mut().zip(&system.mass().packs).zip(jacobians)
            {
                *entry = (*mass + *capacitance).mul_add(rate, *conductance);
            }
        });
        self.factors.factor(&self.matrix);
    }

    /// Tries a step, and returns its error as a multiple of the tolerance; NaN if anything is not finite.
    pub fn attempt(&mut self, system: &mut dyn System<L>, time: L, step: L) -> L {
        kernel!(L, {
            let inverse = step.recip();
            self.residual.flow.packs.copy_from_slice(&self.start.residual.flow.packs);
            self.finish_stage::<0>(system.layout(), step, inverse);
            self.stage::<1>(system, time, step, inverse);
            self.stage::<2>(system, time, step, inverse);
            self.stage::<3>(system, time, step, inverse);
            self.stage::<4>(system, time, step, inverse);
            self.stage::<5>(system, time, step, inverse);
            self.stage::<6>(system, time, step, inverse);
            self.stage::<7>(system, time, step, inverse);
            for ((next, state), last) in self
                .next
                .packs
                .iter_mut()
                .zip(&self.stage_state.packs)
                .zip(&self.decrements[STAGES - 1].packs)
            {
                *next = *state - *last;
            }
            self.stage::<STAGES>(system, time, step, inverse);
            self.error()
        })
    }

    #[inline(always)]
    fn stage<const INDEX: usize>(&mut self, system: &mut dyn System<L>, time: L, step: L, inverse: L) {
        let (stage, length) = (&const { TABLEAU[INDEX] }, self.state.packs.len());
        let earlier = slices::<L, INDEX>(&self.decrements, length);
        let (states, rates) = (&mut self.stage_state.packs[..length], &mut self.stage_rate.packs[..length]);
        for (at, state) in self.state.packs.iter().enumerate() {
            states[at] = *state - combine(&stage.state, &earlier, INDEX, at);
            rates[at] = combine(&stage.rate, &earlier, INDEX, at) * spread(inverse);
        }
        let point = Point {
            time: step.mul_add(L::splat(stage.time), time),
            state: &self.stage_state,
            rate: &self.stage_rate,
        };
        system.evaluate(point, &mut self.residual);
        self.finish_stage::<INDEX>(system.layout(), step, inverse);
    }

    /// Completes the right-hand side and solves for the decrements.
    #[inline(always)]
    fn finish_stage<const INDEX: usize>(&mut self, layout: &Layout, step: L, inverse: L) {
        let (stage, length) = (&const { TABLEAU[INDEX] }, self.state.packs.len());
        let flows = &mut self.residual.flow.packs[..length];
        if layout.is_driven && stage.drift != 0.0 {
            for (flow, drift) in flows.iter_mut().zip(&self.start.drift.packs) {
                *flow = drift.mul_add(spread(step * stage.drift), *flow);
            }
        }
        let has_charges = !layout.charge_places.is_empty();
        if has_charges {
            let (done, rest) = self.charge_decrements.split_at_mut(INDEX);
            let earlier = slices::<L, INDEX>(done, length);
            let found =
                &if INDEX == 0 { &self.start.residual.charge } else { &self.residual.charge }.packs[..length];
            for (at, charge) in self.charge.packs[..length].iter().enumerate() {
                let (mut defect, mut rate) = (*charge - found[at], L::Pack::splat(0.0));
                if INDEX > 0 {
                    defect -= combine(&stage.state, &earlier, INDEX, at);
                    rate = combine(&stage.rate, &earlier, INDEX, at);
                }
                flows[at] =
                    defect.mul_add(L::Pack::splat(-1.0 / GAMMA), rate).mul_add(spread(inverse), flows[at]);
                if INDEX < STAGES {
                    rest[0].packs[at] = defect;
                }
            }
        }
        let decrement = &mut self.decrements[INDEX][..];
        self.factors.solve(&mut self.residual.flow, decrement);
        if has_charges && INDEX < STAGES {
            let (charges, capacitance) =
                (&mut self.charge_decrements[INDEX][..], &self.start.capacitance[..]);
            for place in &layout.charge_places {
                let charge = &mut charges[place.row as usize];
                *charge =
                    capacitance[place.index as usize].mul_add(decrement[place.column as usize], *charge);
            }
        }
    }

    #[inline(always)]
    fn error(&mut self) -> L {
        let length = self.state.packs.len();
        let [estimate, check] = slices::<L, 2>(&self.decrements[STAGES - 1..], length);
        let (mut worst, mut poison) = (L::Pack::splat(0.0), L::Pack::splat(0.0));
        for at in 0..length {
            let next = self.next.packs[at];
            let swing = self.high.packs[at].max(next) - self.low.packs[at].min(next);
            let scale = self.minor.packs[at].mul_add(spread(self.liveliness), swing);
            let allowed = scale.mul_add(spread(self.tolerance), self.state.packs[at].abs() * ROUNDING);
            let error = (check[at].abs() * tune(1)).max(estimate[at].abs()) / allowed;
            self.errors.packs[at] = error;
            worst = worst.max(error);
            poison += error * 0.0;
        }
        let mut error = greatest::<L>(worst);
        for part in 0..L::PER_PACK {
            error += L::unpack(&poison, part);
        }
        error
    }

    /// The slot with the largest error in the last attempt.
    pub fn worst_slot(&self, lane: usize) -> usize {
        let error = |slot: &usize| self.errors[*slot].lane(lane).abs();
        (0..self.errors.len()).rev().max_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0)
    }

    /// The size of error that is allowed in a tap.
    pub fn resolution(&self, lane: usize, tap: &Tap) -> f64 {
        let scale = |slot: usize| {
            let minor = self.minor[slot].lane(lane);
            let swing = self.high[slot].lane(lane) - self.low[slot].lane(lane);
            if minor.is_finite() { swing + minor * self.liveliness.lane(lane) } else { 0.0 }
        };
        tap.gain.abs() * self.tolerance.lane(lane) * (scale(tap.plus as usize) + scale(tap.minus as usize))
    }

    /// Prepares [`curve`](Self::curve) for the last attempt.
    pub fn interpolate(&mut self) {
        kernel!(L, {
            let length = self.state.packs.len();
            let decrements = slices::<L, STAGES>(&self.decrements, length);
            for (weights, power) in POWERS.iter().zip(&mut self.powers) {
                for (at, coefficient) in power.packs[..length].iter_mut().enumerate() {
                    *coefficient = -combine(weights, &decrements, STAGES, at);
                }
            }
        });
    }

    /// The course of a tap over the last attempt.
    #[inline]
    pub fn curve(&self, lane: usize, tap: &Tap) -> Curve {
        let read = |vector: &Vector<L>| {
            (vector[tap.plus as usize].lane(lane) - vector[tap.minus as usize].lane(lane)) * tap.gain
        };
        let [first, second, third, fourth] = &self.powers;
        Curve([read(&self.state), read(first), read(second), read(third), read(fourth)])
    }

    /// The whole state at a fraction of the last attempt.
    pub fn state_at(&self, lane: usize, fraction: f64, state: &mut [f64]) {
        for (slot, value) in state.iter_mut().enumerate() {
            let change =
                self.powers.iter().rev().fold(0.0, |sum, power| (sum + power[slot].lane(lane)) * fraction);
            *value = self.state[slot].lane(lane) + change;
        }
    }

    /// Moves the lanes in which `accepted` is above zero to the end of the last attempt.
    pub fn advance(&mut self, accepted: L) {
        kernel!(L, {
            let (moves, length) = (spread(accepted).is_positive(), self.state.packs.len());
            let mut liveliest = L::Pack::splat(0.0);
            for at in 0..length {
                let (next, low, high) = (self.next.packs[at], self.low.packs[at], self.high.packs[at]);
                let memory = L::Pack::splat(tune(0));
                let (faded_low, faded_high) = (
                    (low - next).mul_add(memory, next).min(next),
                    (high - next).mul_add(memory, next).max(next),
                );
                self.low.packs[at] = L::Pack::choose(moves, faded_low, low);
                self.high.packs[at] = L::Pack::choose(moves, faded_high, high);
                self.state.packs[at] = L::Pack::choose(moves, next, self.state.packs[at]);
                liveliest = liveliest.max((self.high.packs[at] - self.low.packs[at]) / self.minor.packs[at]);
            }
            self.liveliness =
                self.liveliness.max(greatest::<L>(liveliest) * (1.0 / LIVELY)).min(L::splat(1.0));
            if !self.charge_decrements[0].is_empty() {
                let decrements = slices::<L, STAGES>(&self.charge_decrements, length);
                for (at, charge) in self.charge.packs[..length].iter_mut().enumerate() {
                    let decrement = combine(&TABLEAU[STAGES - 1].state, &decrements, STAGES - 1, at)
                        + decrements[STAGES - 1][at];
                    *charge = L::Pack::choose(moves, *charge - decrement, *charge);
                }
            }
        });
    }
}
