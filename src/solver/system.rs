//! The form that every continuous model takes:
//!
//! `M dx/dt + d/dt q(x) + f(x, t) = 0`
//!
//! `M` is constant and may be singular. For a circuit a row is Kirchhoff's current law at a node, in amperes
//! leaving it, or the equation of a branch. The state also has slots that are not unknowns, for ground,
//! steady supplies and the levels of latches; their rows are never read.

use std::any::Any;
use std::rc::Rc;

use super::sparse::Pattern;
use crate::expr::Rule;
use crate::lanes::{Lanes, Vector};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Set by a source, and turned down with the sources.
    Supply,
    /// The level of a latch.
    Level,
    /// An unknown under error control. Swings below this size are resolved as if they had this size.
    Controlled(f64),
    /// An unknown that follows from the others and that nothing reads.
    Free,
}

/// A place in the pattern.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place {
    pub index: u32,
    pub row: u32,
    pub column: u32,
}

/// The structure of a system, which all its lanes share.
#[derive(Debug)]
pub(crate) struct Layout {
    pub roles: Vec<Role>,
    pub pattern: Pattern,
    /// Where `dq/dx` has entries.
    pub charge_places: Vec<Place>,
    /// Where a little inertia, of this relative size, would make the system's jumps continuous.
    pub strays: Vec<(Place, f64)>,
    /// Whether the Jacobians are constant.
    pub is_linear: bool,
    /// Whether some of its currents grow exponentially.
    pub has_junctions: bool,
    /// Whether it holds nonlinear expressions, which may turn as sharply as they like.
    pub has_corners: bool,
    /// Whether it may have lightly damped oscillations.
    pub can_ring: bool,
    /// Whether every equilibrium is known to be stable.
    pub is_passive: bool,
    /// Whether `f` depends on time.
    pub is_driven: bool,
}

/// `gain * (x[plus] - x[minus])`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tap {
    pub plus: u32,
    pub minus: u32,
    pub gain: f64,
}

impl Tap {
    /// Whether it reads one slot as it is. Slot zero is always zero.
    pub fn is_plain(&self) -> bool {
        self.minus == 0 && self.gain == 1.0
    }

    pub fn read<T: Copy + std::ops::Sub<Output = T> + std::ops::Mul<f64, Output = T>>(
        &self,
        state: &[T],
    ) -> T {
        (state[self.plus as usize] - state[self.minus as usize]) * self.gain
    }
}

/// Discrete state: a slot whose level changes when a watched signal leaves a range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Latch {
    pub watched: Tap,
    pub level: u32,
    pub rule: Rule,
}

/// How far junctions may move between Newton iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limiting {
    /// Evaluate at the given state.
    Off,
    /// Evaluate with every junction at the brink of conducting, whatever the state.
    Cold,
    /// Evaluate within reach of the last evaluation, and extrapolate to the given state.
    On,
}

/// A stretch of time over which the inputs are smooth.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub until: f64,
    /// Whether some input jumped at its start.
    pub jumped: bool,
    /// A longer step could miss a whole cycle of some input.
    pub longest_step: f64,
}

pub(crate) struct Residual<L: Lanes> {
    /// `f(x, t) + M rate`
    pub flow: Vector<L>,
    /// `q(x)`; left alone if the system has no charge places.
    pub charge: Vector<L>,
}

pub(crate) struct Linearization<L: Lanes> {
    pub residual: Residual<L>,
    /// `df/dt`; left alone unless the system is driven.
    pub drift: Vector<L>,
    /// `df/dx`
    pub conductance: Vector<L>,
    /// `dq/dx`; left alone if the system has no charge places.
    pub capacitance: Vector<L>,
    /// Above zero if limiting moved any junction.
    pub limited: L,
}

impl<L: Lanes> Residual<L> {
    pub fn new(layout: &Layout) -> Self {
        Self { flow: Vector::zeros(layout.roles.len()), charge: Vector::zeros(layout.roles.len()) }
    }
}

impl<L: Lanes> Linearization<L> {
    pub fn new(layout: &Layout) -> Self {
        let matrix = Vector::zeros(layout.pattern.count() + 1);
        Self {
            residual: Residual::new(layout),
            drift: Vector::zeros(layout.roles.len()),
            conductance: matrix.clone(),
            capacitance: matrix,
            limited: L::splat(0.0),
        }
    }
}

/// Where a system is evaluated: `rate` is what `M` multiplies.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a, L> {
    pub time: L,
    pub state: &'a [L],
    pub rate: &'a [L],
}

pub(crate) trait System<L: Lanes>: Any {
    fn layout(&self) -> &Rc<Layout>;
    /// `M`, on the pattern.
    fn mass(&self) -> &Vector<L>;
    /// Adds to the residual.
    fn accumulate(&mut self, point: Point<L>, residual: &mut Residual<L>);
    fn linearize(&mut self, point: Point<L>, limiting: Limiting, linearization: &mut Linearization<L>);
    /// Above one if a step cannot be trusted, although its `last` correction is small. That happens
    /// when a steep slope of the last linearization has flattened since, and so has shrunk the correction.
    fn distrust(&mut self, last: &[L]) -> L;
    /// Moves one lane's inputs on to the stretch that starts at or holds `time`. Before any time,
    /// at minus infinity, they have the values that the start is found with.
    fn enter(&mut self, lane: usize, time: f64) -> Stretch;
    /// Makes every input steady, at its listed level if it has one.
    fn hold_inputs(&mut self, levels: &[(usize, f64)]);
    /// `Some(strength)` poses the problem of rest, with all sources scaled; `None` restores the running system.
    fn set_resting(&mut self, strength: Option<f64>);
}
