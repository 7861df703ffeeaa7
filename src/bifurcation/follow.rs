//! Pseudo-arclength continuation of the solutions of `F(u) = 0`, where `u` ends with one or two parameters.
//!
//! A step of length `s` along the tangent `t` is corrected by Newton's method within the plane through it that
//! is normal to `t`. Lengths and angles are those of `u` times the path's weights.

use nalgebra::DVector;

use super::diagram::{Branch, Ending, Sample, Sort};
use super::dynamics::Dynamics;
use super::linear::Aim;

const MOST_ITERATIONS: usize = 8;
/// In radians: the turn of the tangent that a step aims at, and the most that it may make.
const USUAL_TURN: f64 = 0.15;
const SHARPEST_TURN: f64 = 0.45;

pub(super) struct Limits {
    pub longest_step: f64,
    pub shortest_step: f64,
    /// Bends within a shorter stretch than this may be those of a mesh.
    pub grain: f64,
    /// The most that a step moves a parameter.
    pub stride: f64,
    /// A Newton step this short ends the iteration.
    pub tolerance: f64,
    /// How closely a change is located, in the parameter.
    pub precision: f64,
    pub most_steps: usize,
}

pub(super) trait Path {
    const LIMITS: Limits;
    const PARAMETERS: usize = 1;

    fn sort(&self) -> Sort;
    fn weights(&self) -> &DVector<f64>;
    /// The Newton step and the tangent at `at`, with `normal` as the row that closes the system.
    fn solve(
        &mut self,
        dynamics: &mut Dynamics,
        at: &DVector<f64>,
        normal: &DVector<f64>,
        aim: Aim,
    ) -> Option<[DVector<f64>; 2]>;
    /// Follows a `solve` next to `at`.
    fn examine(&mut self, dynamics: &mut Dynamics, at: &DVector<f64>) -> Option<Sample>;
    /// Suits the weights, and any mesh, to a station.
    fn adapt(&mut self, dynamics: &mut Dynamics, station: &mut Station);
    /// Why the branch cannot go on from the last of its samples.
    fn ending(&mut self, dynamics: &Dynamics, station: &Station, samples: &[Sample]) -> Option<Ending>;

    fn length(&self, vector: &DVector<f64>) -> f64 {
        vector.component_mul(self.weights()).norm()
    }

    fn cosine(&self, one: &DVector<f64>, other: &DVector<f64>) -> f64 {
        let [one, other] = [one, other].map(|vector| vector.component_mul(self.weights()));
        one.dot(&other) / (one.norm() * other.norm())
    }

    fn normal(&self, direction: &DVector<f64>) -> DVector<f64> {
        direction.component_mul(self.weights()).component_mul(self.weights())
    }
}

/// A solution, and the way on from it.
#[derive(Clone)]
pub(super) struct Station {
    pub at: DVector<f64>,
    pub tangent: DVector<f64>,
    pub sample: Sample,
    iterations: usize,
}

impl Station {
    /// Of the last parameter.
    pub fn slope(&self) -> f64 {
        self.tangent[self.at.len() - 1]
    }
}

/// The direction in which only one entry changes.
pub(super) fn axis(length: usize, entry: usize) -> DVector<f64> {
    DVector::from_fn(length, |row, _| f64::from(row == entry))
}

/// A place within one step at which the parameter turns back, or the number of growing modes changes.
pub(super) struct Change<'a> {
    pub is_turn: bool,
    /// Those of the whole step.
    pub ends: [&'a Station; 2],
    /// As close to either side as could be found.
    pub sides: [Station; 2],
}

impl Change<'_> {
    pub fn step_turns(&self) -> bool {
        self.ends[0].slope() * self.ends[1].slope() < 0.0
    }

    /// Across the whole step.
    pub fn chord(&self) -> DVector<f64> {
        &self.ends[1].at - &self.ends[0].at
    }

    pub fn less_stable(&self) -> &Station {
        &self.sides[usize::from(self.sides[1].sample.unstable > self.sides[0].sample.unstable)]
    }
}

/// Is told of each change, and may end the branch there.
pub(super) type Watcher<'w, P> = &'w mut dyn FnMut(&mut P, &mut Dynamics, &Change) -> Option<Ending>;

/// The solution in the plane through `guess` that is normal to `direction`, with its tangent pointing that way.
pub(super) fn correct<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    guess: &DVector<f64>,
    direction: &DVector<f64>,
) -> Option<Station> {
    let (normal, mut at, mut last_size) = (path.normal(direction), guess.clone(), f64::INFINITY);
    for iterations in 1..=MOST_ITERATIONS {
        let [step, tangent] = path.solve(dynamics, &at, &normal, Aim::Root)?;
        let size = path.length(&step);
        if !(size < 2.0 && (iterations <= 2 || size < last_size)) {
            return None;
        }
        (at, last_size) = (at + step, size);
        if size < P::LIMITS.tolerance {
            let length = Some(path.length(&tangent)).filter(|length| length.is_normal())?;
            return Some(Station {
                sample: path.examine(dynamics, &at)?,
                at,
                tangent: tangent / length,
                iterations,
            });
        }
    }
    None
}

/// The direction of the other branch at a branch point of the one that runs along `tangent`.
pub(super) fn other_direction<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    at: &DVector<f64>,
    tangent: &DVector<f64>,
) -> Option<DVector<f64>> {
    let [direction, _] = path.solve(dynamics, at, &path.normal(tangent), Aim::Probe)?;
    Some(path.length(&direction)).filter(|length| length.is_normal()).map(|length| direction / length)
}

/// The first station of a branch that leaves a branch point.
pub(super) fn leave<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    at: &DVector<f64>,
    direction: &DVector<f64>,
) -> Option<Station> {
    [0.1, 0.02, 0.003].into_iter().find_map(|share| {
        let length = share * P::LIMITS.longest_step;
        let station = correct(path, dynamics, &(at + direction * length), direction)?;
        (path.length(&(&station.at - at)) < 30.0 * length).then_some(station)
    })
}

/// The branch through a station, with a copy of its path for each way.
pub(super) fn both_ways<P: Path>(
    [mut ahead, mut behind]: [P; 2],
    dynamics: &mut Dynamics,
    start: Station,
    watcher: Watcher<P>,
) -> Branch {
    let backwards = Station { tangent: -&start.tangent, ..start.clone() };
    let mut branch = onwards(&mut ahead, dynamics, start, None, watcher);
    if branch.endings[1] != Ending::Closed {
        let earlier = onwards(&mut behind, dynamics, backwards, None, watcher);
        branch.samples.splice(..0, earlier.samples.into_iter().skip(1).rev());
        branch.endings[0] = earlier.endings[1];
    }
    branch
}

/// The branch from a station on, which may come from a point of another.
pub(super) fn onwards<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    mut station: Station,
    origin: Option<(Sample, Ending)>,
    watcher: Watcher<P>,
) -> Branch {
    let (first, start) = origin.unzip();
    let mut samples: Vec<Sample> = first.into_iter().chain([station.sample.clone()]).collect();
    let (mut length, mut has_left) = (0.1 * P::LIMITS.longest_step, false);
    let mut go_on = || {
        for _ in 0..P::LIMITS.most_steps {
            path.adapt(dynamics, &mut station);
            station.tangent /= path.length(&station.tangent);
            let next = advance(path, dynamics, &station, &mut length)?;
            for change in changes(path, dynamics, [&station, &next]) {
                samples.push(change.sides[0].sample.clone());
                watcher(path, dynamics, &change).map_or(Ok(()), Err)?;
                samples.push(change.sides[1].sample.clone());
            }
            let arc = [station.sample.clone(), next.sample.clone()];
            if start.is_none() && has_left && samples[0].lies_on(&arc, &dynamics.scale, 1e-5) {
                samples.push(samples[0].clone());
                return Err(Ending::Closed);
            }
            has_left |= samples[0].distance(&next.sample, &dynamics.scale) > 1e-3;
            samples.push(next.sample.clone());
            station = next;
            path.ending(dynamics, &station, &samples).map_or(Ok(()), Err)?;
        }
        Ok(())
    };
    let ending = go_on().err().unwrap_or(Ending::TooLong);
    Branch { sort: path.sort(), samples, endings: [start.unwrap_or(Ending::Closed), ending] }
}

/// Takes one step, and suggests the length of the next.
fn advance<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    from: &Station,
    length: &mut f64,
) -> Result<Station, Ending> {
    /// A parameter this near an end of its range is there.
    const AT_EDGE: f64 = 1e-9;
    let (size, limits) = (from.at.len(), P::LIMITS);
    let parameters = size - P::PARAMETERS..size;
    let gap = |entry: usize| if from.tangent[entry] > 0.0 { 1.0 - from.at[entry] } else { from.at[entry] };
    if parameters.clone().any(|entry| gap(entry) < AT_EDGE && from.tangent[entry].abs() > AT_EDGE) {
        return Err(Ending::Edge);
    }
    let rooms = parameters.clone().map(|entry| (gap(entry).max(AT_EDGE) / from.tangent[entry].abs(), entry));
    let (room, nearest) = rooms.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a path has a parameter");
    *length = length
        .min(limits.longest_step)
        .min(limits.stride / from.tangent.rows_range(parameters.clone()).amax());
    dynamics.has_switched = false;
    while *length >= limits.shortest_step {
        if dynamics.family.is_interrupted() {
            return Err(Ending::Interrupted);
        }
        let (step, direction) = match room <= *length {
            true => (room, axis(size, nearest) * from.tangent[nearest]),
            false => (*length, from.tangent.clone()),
        };
        let guess = &from.at + &from.tangent * step;
        if let Some(next) = correct(path, dynamics, &guess, &direction) {
            let heed = (step / limits.grain).min(1.0);
            let turn = heed * path.cosine(&from.tangent, &next.tangent).min(1.0).acos();
            let reach = SHARPEST_TURN * limits.grain.clamp(step, 3.0 * step) + limits.tolerance;
            let is_near = path.length(&(&next.at - guess)) < reach;
            let is_inside =
                parameters.clone().all(|entry| (-AT_EDGE..1.0 + AT_EDGE).contains(&next.at[entry]));
            if turn < SHARPEST_TURN && is_near && is_inside {
                let most = [2.0, 1.3, 0.8][next.iterations.saturating_sub(3).div_ceil(2).min(2)];
                *length *= (USUAL_TURN / turn).clamp(0.5, most);
                return Ok(next);
            }
        }
        *length = 0.4 * step;
    }
    *length = 100.0 * limits.shortest_step;
    let ending = if dynamics.has_switched { Ending::Switch } else { Ending::Stalled };
    turn_corner(path, dynamics, from, *length).ok_or(ending)
}

/// Where the equations have a corner, so has the branch. Their slopes just past it say where it goes, up to sign.
fn turn_corner<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    from: &Station,
    length: f64,
) -> Option<Station> {
    const PARALLEL: f64 = 0.999;
    let beyond = &from.at + &from.tangent * (0.2 * length);
    let [_, direction] = path.solve(dynamics, &beyond, &path.normal(&from.tangent), Aim::Root)?;
    let signs: &[f64] = if path.cosine(&direction, &from.tangent) < PARALLEL { &[1.0, -1.0] } else { &[1.0] };
    signs.iter().find_map(|sign| {
        let direction = &direction * (sign / path.length(&direction));
        let next = correct(path, dynamics, &(&from.at + &direction * length), &direction)?;
        let is_near = path.length(&(&next.at - &from.at)) < 3.0 * length;
        (is_near && path.cosine(&next.tangent, &direction) > PARALLEL).then_some(next)
    })
}

/// Those within one step, in order.
fn changes<'a, P: Path>(path: &mut P, dynamics: &mut Dynamics, ends: [&'a Station; 2]) -> Vec<Change<'a>> {
    const MOST_IN_A_STEP: usize = 4;
    let mut found = Vec::new();
    if P::PARAMETERS > 1 {
        return found;
    }
    if ends[0].slope() * ends[1].slope() < 0.0 {
        let sides =
            bisect(path, dynamics, ends.map(Station::clone), |station| usize::from(station.slope() > 0.0));
        found.push(Change { is_turn: true, ends, sides });
    }
    let mut from = ends[0].clone();
    while from.sample.signature() != ends[1].sample.signature() && found.len() < MOST_IN_A_STEP {
        let sides = bisect(path, dynamics, [from, ends[1].clone()], |station| station.sample.signature());
        from = sides[1].clone();
        found.push(Change { is_turn: false, ends, sides });
    }
    let distance = |change: &Change| path.length(&(&change.sides[0].at - &ends[0].at));
    found.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    found
}

/// Narrows in on a place where `label` ceases to be what it is on the first side.
fn bisect<P: Path>(
    path: &mut P,
    dynamics: &mut Dynamics,
    mut sides: [Station; 2],
    label: impl Fn(&Station) -> usize,
) -> [Station; 2] {
    loop {
        let chord = &sides[1].at - &sides[0].at;
        if path.length(&chord) * sides[0].slope().abs().max(sides[1].slope().abs()) < P::LIMITS.precision {
            return sides;
        }
        // Close to a branch point Newton's method fails, or strays onto the other branch.
        let middle = [0.5, 0.3].into_iter().find_map(|share| {
            let guess = &sides[0].at + &chord * share;
            let middle = correct(path, dynamics, &guess, &chord)?;
            let is_near = path.length(&(&middle.at - guess)) < 0.25 * path.length(&chord);
            (is_near && path.cosine(&middle.tangent, &chord) > 0.8).then_some(middle)
        });
        let Some(middle) = middle else { return sides };
        let side = usize::from(label(&middle) != label(&sides[0]));
        sides[side] = middle;
    }
}
