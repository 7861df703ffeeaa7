//! The branches of cycles that Hopf points and simulations lead to, with the points at which they change.

mod interval;
mod mesh;
mod path;
mod ring;
mod scheme;

use nalgebra::{Complex, ComplexField, DVector};

use super::diagram::{Branch, Criticality, Diagram, Ending, Kind, Sample, Sort};
use super::dynamics::Dynamics;
use super::equilibria::Onset;
use super::follow::{self, Change, Station};
use super::linear;
use super::trajectory::Trajectory;
use mesh::Mesh;
use path::{Cycles, NASCENT};

/// How many branchings in a row are followed. A cascade of doublings has no end.
const DEEPEST: usize = 2;
/// A parameter that turns back by less than this share of its range may only be following the mesh's error.
const LEAST_RETREAT: f64 = 1e-5;
/// How far a simulated cycle may lie from its branch.
const SLACK: f64 = 5e-3;

/// A point at which another branch of cycles starts.
struct Fork {
    sample: Sample,
    levels: Vec<f64>,
    mesh: Mesh,
    /// The cycle, twice over for a doubling, and the way of its own branch.
    vectors: [DVector<f64>; 2],
    depth: usize,
    is_followed: bool,
}

struct Explorer<'d> {
    diagram: &'d mut Diagram,
    forks: Vec<Fork>,
    /// That of the branch under way.
    depth: usize,
}

pub(super) fn explore(
    dynamics: &mut Dynamics,
    onsets: &[Onset],
    trajectories: &[Trajectory],
    diagram: &mut Diagram,
) {
    let mut explorer = Explorer { diagram, forks: Vec::new(), depth: 0 };
    let hopfs: Vec<&Onset> = onsets.iter().filter(|onset| onset.frequency().is_some()).collect();
    let mut is_reached = vec![false; hopfs.len()];
    for (index, hopf) in hopfs.iter().enumerate() {
        let first = first_cycle(dynamics, hopf);
        explorer.diagram.points[hopf.point].criticality =
            first.as_ref().map(|(_, station)| match station.slope() {
                slope if slope.abs() < 1e-12 => Criticality::Degenerate,
                slope if (slope > 0.0) == hopf.grows_above => Criticality::Super,
                _ => Criticality::Sub,
            });
        if is_reached[index] || !explorer.diagram.has_room() {
            continue;
        }
        let mut branch = explorer.follow_from(dynamics, first, (hopf.sample.clone(), Ending::Hopf), 0);
        if let (Ending::Hopf, Some(last)) = (branch.endings[1], branch.samples.last()) {
            let distances = hopfs.iter().map(|hopf| hopf.sample.distance(last, &dynamics.scale)).enumerate();
            if let Some((nearest, ..0.02)) = distances.min_by(|a, b| a.1.total_cmp(&b.1)) {
                is_reached[nearest] = true;
                branch.samples.push(at_hopf(&hopfs[nearest].sample, last));
            }
        }
        explorer.add(dynamics, branch);
    }
    let unfollowed =
        trajectories.iter().filter(|trajectory| !explorer.follow_simulated(dynamics, trajectory));
    if unfollowed.count() > 0 {
        explorer.add_simulated(dynamics);
    }
}

/// A Hopf point as a cycle of no size, with the stability of its neighbour.
fn at_hopf(hopf: &Sample, neighbour: &Sample) -> Sample {
    Sample { spectrum: neighbour.spectrum.clone(), unstable: neighbour.unstable, ..hopf.clone() }
}

/// Next to a Hopf point a multiplier is too near one to tell its side, so the cycles there are as stable as the first
/// that is clear of it.
fn settle_stability(samples: &mut [Sample]) {
    let hopf = samples[0].place[0];
    let is_telling = |sample: &Sample| {
        sample.spectrum.iter().all(|multiplier| (multiplier.modulus_squared() - 1.0).abs() > 0.02)
    };
    let is_clear = |sample: &Sample| (sample.place[0] - hopf).abs() > LEAST_RETREAT || is_telling(sample);
    if let Some(clear) = samples.iter().skip(1).position(is_clear).map(|place| place + 1) {
        let unstable = samples[clear].unstable;
        samples[..clear].iter_mut().for_each(|sample| sample.unstable = unstable);
    }
}

/// A cycle so small that it is still nearly the circle of the critical mode.
fn first_cycle(dynamics: &mut Dynamics, hopf: &Onset) -> Option<(Cycles, Station)> {
    let (centre, place) = (hopf.state(), hopf.sample.place);
    dynamics.levels.clone_from(&hopf.levels);
    let local = dynamics.evaluate(place, centre.as_slice())?;
    let mode = linear::null_vector(dynamics.pencil(&local, Complex::new(0.0, hopf.frequency()?)))?;
    [1.0, 0.1, 0.01].into_iter().find_map(|share| {
        let radius = 0.5 * share * NASCENT / mode.camax();
        let mode = mode.zip_map(&dynamics.scale, |part, size| part * size * radius);
        let (mesh, [guess, outward]) = Mesh::circle(&centre, &mode, hopf.sample.period, place[0]);
        let mut path = Cycles::new(dynamics, mesh, &guess);
        let station = follow::correct(&mut path, dynamics, &guess, &outward)?;
        ((station.sample.period / hopf.sample.period - 1.0).abs() < 0.01).then_some((path, station))
    })
}

impl Explorer<'_> {
    fn follow_from(
        &mut self,
        dynamics: &mut Dynamics,
        first: Option<(Cycles, Station)>,
        (origin, start): (Sample, Ending),
        depth: usize,
    ) -> Branch {
        self.depth = depth;
        let Some((mut path, station)) = first else {
            let origin = Sample { spectrum: Vec::new(), ..origin };
            return Branch { sort: Sort::Cycles, samples: vec![origin], endings: [start, Ending::Stalled] };
        };
        let origin = Some((at_hopf(&origin, &station.sample), start));
        follow::onwards(&mut path, dynamics, station, origin, &mut |path, dynamics, change| {
            self.watch(path, dynamics, change)
        })
    }

    /// Adds a branch, and those that fork from it.
    fn add(&mut self, dynamics: &mut Dynamics, mut branch: Branch) {
        for ending in branch.endings {
            if ending == Ending::Hopf {
                settle_stability(&mut branch.samples);
            }
            branch.samples.reverse();
        }
        self.mark_turns(&branch);
        self.diagram.branches.push(branch);
        while let Some(fork) = self.forks.iter_mut().find(|fork| !fork.is_followed && fork.depth <= DEEPEST)
            && self.diagram.has_room()
        {
            fork.is_followed = true;
            dynamics.levels.clone_from(&fork.levels);
            let [at, along] = &fork.vectors;
            let mut path = Cycles::new(dynamics, fork.mesh.clone(), at);
            let across = follow::other_direction(&mut path, dynamics, at, along);
            let first = across.and_then(|across| follow::leave(&mut path, dynamics, at, &across));
            let (origin, depth) = ((fork.sample.clone(), Ending::Parent), fork.depth);
            let branch = self.follow_from(dynamics, first.map(|first| (path, first)), origin, depth);
            self.add(dynamics, branch);
        }
    }

    fn is_known(&self, dynamics: &Dynamics, sample: &Sample) -> bool {
        // A simulation that has not quite settled may seem to repeat only after two turns.
        [1.0, 0.5].into_iter().any(|share| {
            let sample = Sample { period: share * sample.period, ..sample.clone() };
            self.diagram.holds(Sort::Cycles, &sample, &dynamics.scale, SLACK)
        })
    }

    /// Returns false if the simulation has plainly found a cycle that collocation cannot.
    fn follow_simulated(&mut self, dynamics: &mut Dynamics, trajectory: &Trajectory) -> bool {
        let is_new = trajectory.sample(dynamics).is_some_and(|sample| !self.is_known(dynamics, &sample));
        let Some((steps, miss)) = trajectory.cycle.as_ref().filter(|_| is_new && self.diagram.has_room())
        else {
            return true;
        };
        dynamics.levels = steps[0].curves.iter().map(|curve| curve.first()).collect();
        let (mesh, guess) = Mesh::of_steps(steps, &dynamics.slots, trajectory.place[0]);
        let mut path = Cycles::new(dynamics, mesh, &guess);
        let fixed = follow::axis(guess.len(), guess.len() - 1);
        let found = (steps.len() <= mesh::MOST).then(|| follow::correct(&mut path, dynamics, &guess, &fixed));
        let Some(mut start) = found.flatten() else { return *miss > 1e-3 };
        for _ in 0..4 {
            path.remesh(dynamics, &mut start);
        }
        // Chaos passes close to unstable cycles, of which it has no end.
        if start.sample.unstable == 0 && !self.is_known(dynamics, &start.sample) {
            self.depth = 0;
            let paths = [Cycles::new(dynamics, path.mesh.clone(), &start.at), path];
            let branch = follow::both_ways(paths, dynamics, start, &mut |path, dynamics, change| {
                self.watch(path, dynamics, change)
            });
            self.add(dynamics, branch);
        }
        true
    }

    /// Cycles that jump or switch have no smooth equations to follow, but the stable ones can be simulated.
    fn add_simulated(&mut self, dynamics: &mut Dynamics) {
        const RUNS: u32 = 50;
        let simulate = |run| {
            let trajectory = Trajectory::run(dynamics, f64::from(run) / f64::from(RUNS))?;
            trajectory.sample(dynamics).filter(|sample| !self.is_known(dynamics, sample))
        };
        let found: Vec<Option<Sample>> = (0..=RUNS).map(simulate).collect();
        for samples in found.split(Option::is_none).filter(|samples| !samples.is_empty()) {
            let samples = samples.iter().flatten().cloned().collect();
            self.diagram.branches.push(Branch {
                sort: Sort::Cycles,
                samples,
                endings: [Ending::Simulated; 2],
            });
        }
    }

    fn watch(&mut self, path: &mut Cycles, dynamics: &mut Dynamics, change: &Change) -> Option<Ending> {
        let Station { at, sample, .. } = change.less_stable();
        if change.is_turn {
            let is_here = |fork: &&mut Fork| {
                (fork.sample.place[0] - sample.place[0]).abs() < LEAST_RETREAT
                    && fork.sample.distance(sample, &dynamics.scale) < SLACK
            };
            if let Some(fork) = self.forks.iter_mut().find(is_here) {
                fork.is_followed = true;
                return Some(Ending::Parent);
            }
            return path.mesh.is_doubled(at, &path.swing).then(|| {
                self.diagram
                    .mark(Kind::PeriodDoubling, Sample { period: 0.5 * sample.period, ..sample.clone() });
                Ending::Parent
            });
        }
        // Where the branch is all but upright, or a stage sits on a corner, a multiplier can leap across the circle.
        let calmer = change.sides.iter().map(|side| &side.sample).min_by_key(|side| side.unstable)?;
        calmer.spectrum.iter().find(|multiplier| (0.8..1.05).contains(&multiplier.modulus()))?;
        let critical =
            sample.spectrum[..sample.unstable].last().filter(|multiplier| multiplier.modulus() < 1.05)?;
        let is_upright = change.step_turns() || change.ends.iter().any(|end| end.slope().abs() < 1e-3);
        let (kind, period, (mesh, vectors)) = match critical.re {
            _ if critical.im.abs() > 1e-3 => {
                self.diagram.mark(Kind::Torus, sample.clone());
                return None;
            }
            ..0.0 => (Kind::PeriodDoubling, 2.0 * sample.period, path.mesh.doubled([at, &change.chord()])),
            _ if is_upright => return None,
            _ => (Kind::Branch, sample.period, (path.mesh.clone(), [at.clone(), change.chord()])),
        };
        self.diagram.mark(kind, sample.clone());
        let (sample, levels) = (Sample { period, ..sample.clone() }, dynamics.levels.clone());
        self.forks.push(Fork { sample, levels, mesh, vectors, depth: self.depth + 1, is_followed: false });
        None
    }

    /// Marks each extreme of the parameter from which the branch really retreats on both sides, or at which a stable
    /// cycle gives way to a canard that stands upright.
    fn mark_turns(&mut self, Branch { samples, endings, .. }: &Branch) {
        fn upright<'a>(side: &'a Sample, end: Option<&'a Sample>) -> Option<[&'a Sample; 2]> {
            let is_canard =
                |end: &&Sample| end.spectrum.first().is_some_and(|largest| largest.modulus() > 1e3);
            Some([side, end.filter(is_canard).filter(|_| side.unstable == 0)?])
        }
        // An uneven mesh spoils the symmetry of a fork, and bends the branch next to it.
        let is_at_parent = |here: &Sample| {
            let mut ends = endings.iter().zip([&samples[0], &samples[samples.len() - 1]]);
            ends.any(|(ending, end)| *ending == Ending::Parent && (end.place[0] - here.place[0]).abs() < 1e-3)
        };
        for (index, here) in samples.iter().enumerate() {
            for sign in [1.0, -1.0] {
                let retreat = |sample: &Sample| sign * (here.place[0] - sample.place[0]);
                let is_far = |sample: &Sample| retreat(sample) >= LEAST_RETREAT;
                let before =
                    samples[..index].iter().rev().find(|sample| retreat(sample) <= 0.0 || is_far(sample));
                let after =
                    samples[index + 1..].iter().find(|sample| retreat(sample) < 0.0 || is_far(sample));
                let sides = match (before, after) {
                    (Some(before), Some(after)) => Some([before, after]),
                    (Some(side), None) => upright(side, samples.last()),
                    (None, Some(side)) => upright(side, samples.first()),
                    (None, None) => None,
                };
                if let Some([before, after]) =
                    sides.filter(|_| before.iter().chain(&after).all(|side| is_far(side)))
                {
                    // At a fold a multiplier passes through one; at a symmetric cycle it only touches it.
                    let is_neutral =
                        here.spectrum.iter().any(|multiplier| (multiplier - 1.0).modulus() < 0.01);
                    if !is_neutral || before.has_odd_growth(1.0) != after.has_odd_growth(1.0) {
                        self.diagram.mark(Kind::CycleFold, here.clone());
                    } else if !is_at_parent(here) {
                        self.diagram.mark(Kind::Branch, here.clone());
                    }
                }
            }
        }
    }
}
