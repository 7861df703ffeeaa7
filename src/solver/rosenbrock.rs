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
use super::system::{Layout, Limiting, Linearization, Place, Point, Residual, Role, System, Tap};
use super::tableau::{CHECK, FIFTH_ORDER, FOURTH_ORDER, MOST_STAGES, Order, Tableau, Weights};
use crate::curve::Curve;
use crate::lanes::{Lanes, Mask, Trade, Vector, kernel, trade};

/// The part of an unknown's swing that is still remembered one step later.
const MEMORY: f64 = 0.997;
/// The dense output is checked at one point, where its error may not be the largest.
const CHECK_WEIGHT: f64 = 1.4;
/// No error is held below this fraction of an unknown's value, where rounding takes over.
const ROUNDING: f64 = 1e-9;
/// While no unknown has swung by this many times its minor size, minor sizes shrink in proportion...
const LIVELY: f64 = 100.0;
/// ...down to this fraction.
const QUIETEST: f64 = 0.01;

/// All that is kept of one pack of slots. Side by side, it is all reached from one pointer.
#[derive(Clone, Copy)]
struct Cell<P> {
    decrements: [P; MOST_STAGES],
    next: P,
    low: P,
    high: P,
    minor: P,
    error: P,
}

#[derive(Clone, Copy)]
struct ChargeCell<P> {
    decrements: [P; MOST_STAGES],
    /// `y` at the present stage.
    expected: P,
}

pub(super) struct Rosenbrock<L: Lanes> {
    order: Order,
    /// Where `dq/dx` has entries.
    charge_places: Vec<Place>,
    pub state: Vector<L>,
    pub charge: Vector<L>,
    pub factors: Factors<L>,
    pub matrix: Vector<L>,
    tolerance: L,
    liveliness: L,
    cells: Vec<Cell<L::Pack>>,
    charge_cells: Vec<ChargeCell<L::Pack>>,
    start: Linearization<L>,
    residual: Residual<L>,
    stage_state: Vector<L>,
    stage_rate: Vector<L>,
    /// Those of the latest stage, which the next one moves into the cells.
    decrement: Vector<L>,
    charge_decrement: Vector<L>,
    /// The coefficients of the dense output, lowest power first.
    powers: Vector<L>,
}

/// `Σ weights[j] values[j]` over the first `count` values. The newest comes last, so the rest need not wait for it.
#[inline(always)]
fn combine<P: Lanes>(weights: &Weights, values: &[P; MOST_STAGES], count: usize) -> P {
    let mut sum = values[0] * weights[0];
    for j in 1..count {
        sum = values[j].mul_add(P::splat(weights[j]), sum);
    }
    sum
}

const fn with_stages(count: usize) -> &'static Tableau {
    if count == FOURTH_ORDER.count { &FOURTH_ORDER } else { &FIFTH_ORDER }
}

#[inline(always)]
fn spread<L: Lanes>(value: L) -> L::Pack {
    L::pack(
        #[inline(always)]
        |_| value,
    )
}

/// Between attempts.
impl<L: Lanes> Trade for Rosenbrock<L> {
    fn trade(&mut self, other: &mut Self, lanes: [usize; 2]) {
        trade!(self, other, lanes: state, charge, tolerance, liveliness);
        for (ours, theirs) in self.cells.iter_mut().zip(&mut other.cells) {
            trade!(ours, theirs, lanes: low, high);
        }
    }
}

impl<L: Lanes> Rosenbrock<L> {
    pub fn new(layout: &Layout, order: Order, plan: Arc<Plan>, tolerance: L) -> Self {
        let (zeros, zero) = (Vector::<L>::zeros(layout.roles.len()), L::Pack::splat(0.0));
        let cell = |pack: usize| {
            let minor =
                L::Pack::from_fn(|lane| match layout.roles.get(pack * L::PER_PACK + lane / L::WIDTH) {
                    Some(Role::Controlled(minor)) => *minor,
                    _ => f64::INFINITY,
                });
            Cell { decrements: [zero; MOST_STAGES], next: zero, low: zero, high: zero, minor, error: zero }
        };
        let is_within = |place: &Place| {
            (place.row.max(place.column) as usize) < layout.roles.len()
                && (place.index as usize) < layout.pattern.count()
        };
        assert!(layout.charge_places.iter().all(is_within));
        let charged_packs = if layout.charge_places.is_empty() { 0 } else { zeros.packs.len() };
        Self {
            order,
            charge_places: layout.charge_places.clone(),
            factors: Factors::new(plan),
            matrix: Vector::zeros(layout.pattern.count() + 1),
            tolerance,
            liveliness: L::splat(QUIETEST),
            cells: (0..zeros.packs.len()).map(cell).collect(),
            charge_cells: vec![ChargeCell { decrements: [zero; MOST_STAGES], expected: zero }; charged_packs],
            start: Linearization::new(layout),
            residual: Residual::new(layout),
            powers: Vector::zeros(order.tableau().powers.len() * zeros.len()),
            charge: zeros.clone(),
            stage_state: zeros.clone(),
            stage_rate: zeros.clone(),
            decrement: zeros.clone(),
            charge_decrement: zeros.clone(),
            state: zeros,
        }
    }

    /// Makes the present state the only one that any lane has seen.
    pub fn forget_swings(&mut self) {
        for (cell, state) in self.cells.iter_mut().zip(&self.state.packs) {
            (cell.low, cell.high) = (*state, *state);
        }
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
            let rate = spread((step * self.order.tableau().gamma).recip());
            let jacobians = self.start.conductance.packs.iter().zip(&self.start.capacitance.packs);
            for ((entry, mass), (conductance, capacitance)) in
                self.matrix.packs.iter_mut().zip(&system.mass().packs).zip(jacobians)
            {
                *entry = (*mass + *capacitance).mul_add(rate, *conductance);
            }
        });
        self.factors.factor(&self.matrix);
    }

    /// Tries a step, and returns its error as a multiple of `allowance` times the tolerance; NaN if anything is not finite.
    /// The dense output is checked too in the lanes where `checks` is above zero.
    pub fn attempt(&mut self, system: &mut dyn System<L>, time: L, step: L, allowance: L, checks: L) -> L {
        let attempt = Attempt { system, time, step, inverse: step, allowance };
        match self.order {
            Order::Fourth => self.attempt_with::<{ FOURTH_ORDER.count }>(attempt, checks),
            Order::Fifth => self.attempt_with::<{ FIFTH_ORDER.count }>(attempt, checks),
        }
    }

    fn attempt_with<const COUNT: usize>(&mut self, mut attempt: Attempt<L>, checks: L) -> L {
        kernel!(L, {
            attempt.inverse = attempt.step.recip();
            self.stage::<COUNT, 0>(&mut attempt);
            self.stage::<COUNT, 1>(&mut attempt);
            self.stage::<COUNT, 2>(&mut attempt);
            self.stage::<COUNT, 3>(&mut attempt);
            self.stage::<COUNT, 4>(&mut attempt);
            self.stage::<COUNT, 5>(&mut attempt);
            if COUNT == FIFTH_ORDER.count {
                self.stage::<COUNT, 6>(&mut attempt);
                self.stage::<COUNT, 7>(&mut attempt);
            }
            let length = self.cells.len();
            let (states, decrements) = (&self.stage_state.packs[..length], &self.decrement.packs[..length]);
            for (at, cell) in self.cells.iter_mut().enumerate() {
                (cell.decrements[COUNT - 1], cell.next) = (decrements[at], states[at] - decrements[at]);
            }
            for (cell, decrement) in self.charge_cells.iter_mut().zip(&self.charge_decrement.packs) {
                cell.decrements[COUNT - 1] = *decrement;
            }
            let distrust = attempt.system.distrust(&self.decrement);
            let error = (self.error() / attempt.allowance).max(distrust);
            let is_checked = checks.is_positive() & error.less(L::splat(1.0));
            if !is_checked.any() {
                return error;
            }
            self.stage::<COUNT, CHECK>(&mut attempt);
            L::choose(is_checked, (self.error() * CHECK_WEIGHT / attempt.allowance).max(error), error)
        })
    }

    #[inline(always)]
    fn stage<const COUNT: usize, const INDEX: usize>(&mut self, attempt: &mut Attempt<L>) {
        let (stage, length, zero) =
            (&const { with_stages(COUNT).stages[INDEX] }, self.cells.len(), L::Pack::splat(0.0));
        let (inverse, drift) = (spread(attempt.inverse), spread(attempt.step * stage.drift));
        let flows = &mut self.residual.flow.packs[..length];
        let (states, drifts) = (&self.state.packs[..length], &self.start.drift.packs[..length]);
        let (stage_states, rates) =
            (&mut self.stage_state.packs[..length], &mut self.stage_rate.packs[..length]);
        let (decrements, first_flows) =
            (&self.decrement.packs[..length], &self.start.residual.flow.packs[..length]);
        for (at, cell) in self.cells.iter_mut().enumerate() {
            flows[at] = if stage.drift == 0.0 { zero } else { drifts[at] * drift };
            if INDEX == 0 {
                flows[at] += first_flows[at];
                continue;
            }
            if INDEX < CHECK {
                cell.decrements[INDEX - 1] = decrements[at];
            }
            stage_states[at] = states[at] - combine(&stage.state, &cell.decrements, INDEX.min(COUNT));
            rates[at] = combine(&stage.rate, &cell.decrements, INDEX.min(COUNT)) * inverse;
        }
        let length = self.charge_cells.len();
        let (charges, found) = (&self.charge.packs[..length], &mut self.residual.charge.packs[..length]);
        let (flows, decrements) = (&mut flows[..length], &self.charge_decrement.packs[..length]);
        for (at, cell) in self.charge_cells.iter_mut().enumerate() {
            if INDEX == 0 {
                (cell.expected, found[at]) = (charges[at], self.start.residual.charge.packs[at]);
                continue;
            }
            if INDEX < CHECK {
                cell.decrements[INDEX - 1] = decrements[at];
            }
            (cell.expected, found[at]) =
                (charges[at] - combine(&stage.state, &cell.decrements, INDEX.min(COUNT)), zero);
            flows[at] = combine(&stage.rate, &cell.decrements, INDEX.min(COUNT)).mul_add(inverse, flows[at]);
        }
        if INDEX > 0 {
            let time = attempt.step.mul_add(L::splat(stage.time), attempt.time);
            attempt.system.accumulate(
                Point { time, state: &self.stage_state, rate: &self.stage_rate },
                &mut self.residual,
            );
        }
        self.solve(attempt.inverse * (-1.0 / with_stages(COUNT).gamma));
    }

    /// Completes the right-hand side with the defect of the charges, and solves for the decrements.
    #[inline(always)]
    fn solve(&mut self, defect_weight: L) {
        let (length, rate) = (self.charge_cells.len(), spread(defect_weight));
        let (flows, found) = (&mut self.residual.flow.packs[..length], &self.residual.charge.packs[..length]);
        let defects = &mut self.charge_decrement.packs[..length];
        for (at, cell) in self.charge_cells.iter().enumerate() {
            defects[at] = cell.expected - found[at];
            flows[at] = defects[at].mul_add(rate, flows[at]);
        }
        let decrement = &mut self.decrement[..];
        self.factors.solve(&mut self.residual.flow, decrement);
        let (charges, capacitance) = (&mut self.charge_decrement[..], &self.start.capacitance[..]);
        for place in &self.charge_places {
            // SAFETY: `new` checked every place against these vectors, which never change their length.
            unsafe {
                let (slope, change) = (
                    capacitance.get_unchecked(place.index as usize),
                    decrement.get_unchecked(place.column as usize),
                );
                let charge = charges.get_unchecked_mut(place.row as usize);
                *charge = slope.mul_add(*change, *charge);
            }
        }
    }

    /// The size of the latest decrement, as a multiple of the tolerance.
    #[inline(always)]
    fn error(&mut self) -> L {
        let (mut worst, mut poison) = (L::Pack::splat(0.0), L::Pack::splat(0.0));
        for ((cell, state), decrement) in
            self.cells.iter_mut().zip(&self.state.packs).zip(&self.decrement.packs)
        {
            let swing = cell.high.max(cell.next) - cell.low.min(cell.next);
            let scale = cell.minor.mul_add(spread(self.liveliness), swing);
            cell.error = decrement.abs() / scale.mul_add(spread(self.tolerance), state.abs() * ROUNDING);
            worst = worst.max(cell.error);
            poison += cell.error * 0.0;
        }
        let mut error = L::greatest(worst);
        for part in 0..L::PER_PACK {
            error += L::unpack(&poison, part);
        }
        error
    }

    fn read(&self, lane: usize, slot: usize, field: fn(&Cell<L::Pack>) -> &L::Pack) -> f64 {
        L::unpack(field(&self.cells[slot / L::PER_PACK]), slot % L::PER_PACK).lane(lane)
    }

    /// The slot with the largest error in the last attempt.
    pub fn worst_slot(&self, lane: usize) -> usize {
        let error = |slot: &usize| self.read(lane, *slot, |cell| &cell.error).abs();
        (0..self.state.len()).rev().max_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0)
    }

    /// The size of error that is allowed in a tap.
    pub fn resolution(&self, lane: usize, tap: &Tap) -> f64 {
        let scale = |slot: usize| {
            let minor = self.read(lane, slot, |cell| &cell.minor);
            let swing = self.read(lane, slot, |cell| &cell.high) - self.read(lane, slot, |cell| &cell.low);
            if minor.is_finite() { swing + minor * self.liveliness.lane(lane) } else { 0.0 }
        };
        tap.gain.abs() * self.tolerance.lane(lane) * (scale(tap.plus as usize) + scale(tap.minus as usize))
    }

    /// Prepares [`curve`](Self::curve) for the last attempt, in these packs of slots.
    pub fn interpolate(&mut self, packs: &[usize]) {
        kernel!(L, {
            let (tableau, powers) = (self.order.tableau(), self.powers.packs.as_chunks_mut::<4>().0);
            for &pack in packs {
                for (power, weights) in powers[pack].iter_mut().zip(&tableau.powers) {
                    *power = -combine(weights, &self.cells[pack].decrements, MOST_STAGES);
                }
            }
        });
    }

    /// The course of one slot over the last attempt.
    #[inline(always)]
    fn slot_curve(&self, lane: usize, slot: usize) -> Curve {
        let powers =
            &self.powers[slot / L::PER_PACK * 4 * L::PER_PACK + slot % L::PER_PACK..][..=3 * L::PER_PACK];
        let power = |power: usize| powers[power * L::PER_PACK].lane(lane);
        Curve([self.state[slot].lane(lane), power(0), power(1), power(2), power(3)])
    }

    #[inline(always)]
    pub fn curve(&self, lane: usize, tap: &Tap) -> Curve {
        let curve = self.slot_curve(lane, tap.plus as usize);
        if tap.is_plain() {
            return curve;
        }
        Curve(
            curve
                .minus(&self.slot_curve(lane, tap.minus as usize))
                .0
                .map(|coefficient| coefficient * tap.gain),
        )
    }

    /// The whole state at a fraction of the last attempt.
    pub fn state_at(&self, lane: usize, fraction: f64, state: &mut [f64]) {
        state
            .iter_mut()
            .enumerate()
            .for_each(|(slot, value)| *value = self.slot_curve(lane, slot).at(fraction));
    }

    /// Moves the lanes in which `accepted` is above zero to the end of the last attempt.
    pub fn advance(&mut self, accepted: L) {
        kernel!(L, {
            let (moves, memory) = (spread(accepted).is_positive(), L::Pack::splat(MEMORY));
            let mut liveliest = L::Pack::splat(0.0);
            for (cell, state) in self.cells.iter_mut().zip(&mut self.state.packs) {
                let Cell { next, low, high, .. } = *cell;
                cell.low = L::Pack::choose(moves, (low - next).mul_add(memory, next).min(next), low);
                cell.high = L::Pack::choose(moves, (high - next).mul_add(memory, next).max(next), high);
                *state = L::Pack::choose(moves, next, *state);
                liveliest = liveliest.max((cell.high - cell.low) / cell.minor);
            }
            self.liveliness = self.liveliness.max(L::greatest(liveliest) * (1.0 / LIVELY)).min(L::splat(1.0));
            for (cell, charge) in self.charge_cells.iter().zip(&mut self.charge.packs) {
                *charge = L::Pack::choose(
                    moves,
                    *charge - combine(&self.order.tableau().solution, &cell.decrements, MOST_STAGES),
                    *charge,
                );
            }
        });
    }
}

/// What the stages of one attempt share.
struct Attempt<'a, L> {
    system: &'a mut dyn System<L>,
    time: L,
    step: L,
    inverse: L,
    allowance: L,
}
