//! Operating points, transients and stability of any [`System`]. Nothing here knows devices, files or terminals.

mod batch;
mod course;
mod fleet;
mod latches;
mod lookout;
mod newton;
mod pace;
mod resets;
mod rosenbrock;
mod settle;
mod snapshot;
mod sparse;
mod stability;
mod system;
mod tableau;
#[cfg(test)]
mod tests;
mod tipping;
mod transient;

use nalgebra::Complex;

pub(crate) use batch::simulate;
pub(crate) use course::{Start, Task};
pub(crate) use fleet::{Journey, journey};
pub(crate) use latches::Latches;
pub(crate) use newton::Newton;
pub(crate) use resets::Reset;
pub(crate) use snapshot::{Bench, Equations, Snapshot};
pub(crate) use sparse::{Lu, Pattern, Singular};
pub(crate) use stability::{Mode, Spectrum, eigenvalues, scatter};
pub(crate) use system::{
    Latch, Layout, Limiting, Linearization, Place, Point, Residual, Role, Stretch, System, Tap,
};
pub(crate) use transient::Observer;

/// Why a solution could not be found, when, and which slot of the state was most at fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Failure {
    pub time: f64,
    pub cause: Cause,
    pub slot: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    NoConvergence,
    /// The equations do not determine the slot.
    Singular,
    /// An equation's value is not finite.
    Undefined,
    BlowUp,
    /// Steps or jumps follow one another without time passing.
    Chatter,
    /// Events follow one another too closely to be told apart.
    Crowding,
    /// Each level of a latch calls for the other.
    Contradiction,
    /// A guard was tripped.
    OutOfRange,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Complete,
    /// By the observer.
    Stopped,
    /// The lane needs other pivots than its batch, and must be run again alone.
    Unsuited,
    Failed(Failure),
}

/// The work that a run took.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// Time steps that were accepted.
    pub steps: u64,
    /// Time steps that were tried and rejected.
    pub rejections: u64,
    /// Sudden changes that were crossed in an instant.
    pub jumps: u64,
    /// Iterations spent on operating points and jumps; time steps need none.
    pub newton_iterations: u64,
    /// Matrix factorisations for time steps.
    pub factorizations: u64,
}

impl std::ops::AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.rejections += other.rejections;
        self.jumps += other.jumps;
        self.newton_iterations += other.newton_iterations;
        self.factorizations += other.factorizations;
    }
}

/// Something about a run's course that its user should be told.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Finding {
    /// It was resting on an unstable equilibrium.
    Unstable { time: f64, rate: Complex<f64>, was_nudged: bool },
    /// There was no operating point to start from.
    NoRest,
}

#[derive(Debug)]
pub(crate) struct Report {
    pub ending: Ending,
    pub statistics: Statistics,
    pub findings: Vec<Finding>,
    /// At the end.
    pub state: Vec<f64>,
}
