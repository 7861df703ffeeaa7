//! Follows the equilibria and cycles of `d/dt Q(x) + f(x) = 0` through one or two parameters, and finds where
//! they change. `Q = M x + q(x)` may be singular. Nothing here knows models or files.

mod critical;
mod cycles;
mod diagram;
mod dynamics;
mod equilibria;
mod follow;
mod linear;
mod plane;
mod trajectory;

use std::ops::ControlFlow;

pub(crate) use diagram::{Branch, Criticality, Diagram, Ending, Kind, Sample, Sort, Special};
pub(crate) use plane::Plane;

use crate::curve::Piece;
use crate::solver::{Equations, Latch, Tap};
use dynamics::Dynamics;
use trajectory::Trajectory;

/// The two parameters, each from zero to one over its range.
pub(crate) type Place = [f64; 2];

/// No round value, at which a term might vanish.
pub(crate) const ORDINARY: Place = [0.381_966, 0.618_034];

/// The system at one place, with its inputs held steady.
pub(crate) struct Member {
    pub equations: Box<dyn Equations>,
    /// Supplies, and guesses for the rest.
    pub state: Vec<f64>,
    pub guesses: Vec<(u32, f64)>,
    pub latches: Vec<Latch>,
    /// The signals to report.
    pub taps: Vec<Tap>,
}

pub(crate) trait Family {
    /// None where the parameters have values that the model refuses.
    fn member(&self, place: Place) -> Option<Member>;
    /// Runs the model from its own start, and reports every slot. `duration` serves if it has none.
    /// Returns whether it ran without failing.
    fn simulate(
        &self,
        place: Place,
        duration: f64,
        observer: &mut dyn FnMut(&Piece) -> ControlFlow<()>,
    ) -> bool;
    fn is_interrupted(&self) -> bool;
}

/// The diagram along the first parameter through `home`, and the Hopf and fold curves if there is a second.
/// None if the family has no member to start from.
pub(crate) fn explore(family: &dyn Family, home: Place, has_second: bool) -> Option<Diagram> {
    /// At how many values of the first parameter solutions are sought. The ends themselves are often special.
    const STARTS: u32 = 9;
    let mut dynamics = Dynamics::new(family, home[1])?;
    dynamics.find_angles();
    let evenly = (0..STARTS).map(|start| 0.002 + 0.996 * f64::from(start) / f64::from(STARTS - 1));
    let starts: Vec<f64> = evenly.chain([home[0]]).collect();
    let mut seeds = equilibria::cold_seeds(&mut dynamics, &starts);
    dynamics.choose_duration(&seeds);
    let trajectories: Vec<Trajectory> =
        starts.iter().filter_map(|start| Trajectory::run(&mut dynamics, *start)).collect();
    dynamics.choose_scale(&seeds, &trajectories);
    seeds.extend(equilibria::warm_seeds(&mut dynamics, &starts, &trajectories));

    let mut diagram =
        Diagram { has_angles: dynamics.turns.iter().any(|turn| turn.is_finite()), ..Diagram::default() };
    let onsets = equilibria::explore(&mut dynamics, &seeds, &mut diagram);
    cycles::explore(&mut dynamics, &onsets, &trajectories, &mut diagram);
    if has_second {
        critical::explore(&mut dynamics, &starts, onsets, &mut diagram);
    }
    Some(diagram)
}
