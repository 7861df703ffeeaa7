//! All the branches of equilibria that some seeds lead to, with their fold, branch and Hopf points.

mod path;
mod seeds;

use std::f64::consts::TAU;

use nalgebra::{Complex, ComplexField, DVector};

pub(super) use path::{LIMITS, sample_at, unbounded, weights_at};
pub(super) use seeds::{Seed, cold_seeds, warm_seeds};

use super::diagram::{Branch, Diagram, Ending, Kind, Sample, Sort};
use super::dynamics::Dynamics;
use super::follow::{self, Change, Path};
use path::Equilibria;

/// A fold or a Hopf point, from which something else can be followed.
pub(super) struct Onset {
    /// Its index among the diagram's points.
    pub point: usize,
    pub sample: Sample,
    pub levels: Vec<f64>,
    /// Whether more modes grow at higher values of the parameter than at lower ones.
    pub grows_above: bool,
}

impl Onset {
    pub fn state(&self) -> DVector<f64> {
        DVector::from_iterator(
            self.sample.extremes.len(),
            self.sample.extremes.iter().map(|[value, _]| *value),
        )
    }

    /// In radians a second; none for a fold.
    pub fn frequency(&self) -> Option<f64> {
        Some(TAU / self.sample.period).filter(|frequency| !frequency.is_nan())
    }
}

/// A branch point.
struct Fork {
    at: DVector<f64>,
    sample: Sample,
    levels: Vec<f64>,
    along: DVector<f64>,
    across: Option<DVector<f64>>,
    /// Whether the branch towards `across`, and that against it, has been followed.
    is_followed: [bool; 2],
}

struct Explorer<'d> {
    diagram: &'d mut Diagram,
    onsets: Vec<Onset>,
    forks: Vec<Fork>,
}

pub(super) fn explore(dynamics: &mut Dynamics, seeds: &[Seed], diagram: &mut Diagram) -> Vec<Onset> {
    let mut explorer = Explorer { diagram, onsets: Vec::new(), forks: Vec::new() };
    for seed in seeds {
        explorer.grow(dynamics, seed);
        while let Some(untried) = explorer.untried().filter(|_| explorer.diagram.has_room()) {
            explorer.switch(dynamics, untried);
        }
    }
    explorer.onsets
}

impl Explorer<'_> {
    fn grow(&mut self, dynamics: &mut Dynamics, seed: &Seed) {
        dynamics.levels.clone_from(&seed.state);
        let guess = dynamics.unknowns_of(&seed.state).push(seed.place[0]);
        let mut path = Equilibria::near(dynamics, &guess);
        let start = follow::correct(&mut path, dynamics, &guess, &follow::axis(guess.len(), dynamics.size()));
        let is_new = |sample| {
            unbounded(dynamics, sample).is_none()
                && !self.diagram.holds(Sort::Equilibria, sample, &dynamics.scale, 1e-4)
        };
        if start.as_ref().is_some_and(|start| is_new(&start.sample))
            && self.diagram.has_room()
            && let Some(start) = start
        {
            let branch =
                follow::both_ways([path.clone(), path], dynamics, start, &mut |path, dynamics, change| {
                    self.watch(path, dynamics, change)
                });
            self.diagram.branches.push(branch);
        }
    }

    fn untried(&self) -> Option<(usize, usize)> {
        let side = |fork: &Fork| fork.is_followed.iter().position(|is_followed| !is_followed);
        self.forks.iter().enumerate().find_map(|(index, fork)| Some((index, side(fork)?)))
    }

    fn switch(&mut self, dynamics: &mut Dynamics, (index, side): (usize, usize)) {
        let fork = &mut self.forks[index];
        fork.is_followed[side] = true;
        dynamics.levels.clone_from(&fork.levels);
        let (mut path, origin) = (Equilibria::near(dynamics, &fork.at), fork.sample.clone());
        let direction = fork.across.as_ref().map(|across| across * [1.0, -1.0][side]);
        let branch =
            match direction.and_then(|direction| follow::leave(&mut path, dynamics, &fork.at, &direction)) {
                Some(start) => follow::onwards(
                    &mut path,
                    dynamics,
                    start,
                    Some((origin, Ending::Parent)),
                    &mut |path, dynamics, change| self.watch(path, dynamics, change),
                ),
                None => Branch {
                    sort: Sort::Equilibria,
                    samples: vec![origin],
                    endings: [Ending::Parent, Ending::Stalled],
                },
            };
        self.diagram.branches.push(branch);
    }

    fn watch(&mut self, path: &mut Equilibria, dynamics: &mut Dynamics, change: &Change) -> Option<Ending> {
        let (kind, frequency) = classify(change)?;
        let sample = Sample { period: TAU / frequency, ..change.less_stable().sample.clone() };
        if kind == Kind::Branch && self.meet_fork(path, dynamics, change) {
            return Some(Ending::Parent);
        }
        let point = self.diagram.mark(kind, sample.clone());
        if let Kind::Hopf | Kind::Fold = kind {
            let [before, after] = change.sides.each_ref().map(|side| side.sample.unstable);
            let grows_above = (after > before) == (change.sides[0].slope() > 0.0);
            self.onsets.push(Onset { point, sample, levels: dynamics.levels.clone(), grows_above });
        }
        None
    }

    /// Returns whether the branch point was known.
    fn meet_fork(&mut self, path: &mut Equilibria, dynamics: &mut Dynamics, change: &Change) -> bool {
        let (here, along) = (&change.sides[0], change.chord());
        let is_here = |fork: &&mut Fork| {
            path.length(&(&fork.at - &here.at)) < 3e-3
                && (fork.sample.place[0] - here.sample.place[0]).abs() < 1e-5
        };
        if let Some(fork) = self.forks.iter_mut().find(is_here) {
            if let Some(across) =
                fork.across.as_ref().filter(|_| path.cosine(&along, &fork.along).abs() < 0.99)
            {
                fork.is_followed[usize::from(path.cosine(&along, across) > 0.0)] = true;
            }
            return true;
        }
        let across =
            change.sides.iter().find_map(|side| follow::other_direction(path, dynamics, &side.at, &along));
        let (at, sample, levels) = (here.at.clone(), here.sample.clone(), dynamics.levels.clone());
        self.forks.push(Fork { at, sample, levels, along, across, is_followed: [false; 2] });
        false
    }
}

/// With the frequency of a Hopf point in radians a second, or else NaN.
fn classify(change: &Change) -> Option<(Kind, f64)> {
    /// Locating a change brings its eigenvalue this many times nearer to zero or to infinity, at least.
    const GAIN: f64 = 100.0;
    let ends = change.ends.map(|end| &end.sample);
    if change.is_turn {
        let is_odd = ends[0].unstable.abs_diff(ends[1].unstable) % 2 == 1;
        return Some((if is_odd { Kind::Fold } else { Kind::Branch }, f64::NAN));
    }
    let sample = &change.less_stable().sample;
    let growing = &sample.spectrum[..sample.unstable];
    let least = |rates: &[Complex<f64>]| rates.iter().map(|rate| rate.re.abs()).fold(f64::INFINITY, f64::min);
    let greatest = |rates: &[Complex<f64>]| rates.iter().map(|rate| rate.modulus()).fold(0.0, f64::max);
    let slowest = growing.last()?;
    let kind = if ends.iter().any(|end| GAIN * greatest(&end.spectrum) < greatest(growing)) {
        Kind::Infinity
    } else if !ends.iter().any(|end| GAIN * slowest.re < least(&end.spectrum).max(slowest.im.abs() / GAIN)) {
        Kind::Corner
    } else if slowest.im.abs() > GAIN * slowest.re {
        return Some((Kind::Hopf, slowest.im.abs()));
    } else {
        Kind::Branch
    };
    // A turn has been told of by itself.
    (kind == Kind::Infinity || !change.step_turns()).then_some((kind, f64::NAN))
}
