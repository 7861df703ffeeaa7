//! A cycle as a ring of intervals. For each, `u` holds the unknowns at its points and then the logarithm of its
//! duration; the parameter comes last.

use std::f64::consts::TAU;

use nalgebra::{Complex, DVector};

use super::scheme::{Points, STAGES};
use crate::bifurcation::trajectory::Step;
use crate::curve::Curve;

/// The error allowed between the points, as a share of each unknown's swing. That of the period is far smaller.
const TOLERANCE: f64 = 1e-4;
const FEWEST: usize = 16;
pub(super) const MOST: usize = 3000;
/// The most by which the lengths of intervals differ, as a share of the distance between them.
const GRADING: f64 = 0.8;

/// Growth by more e-foldings than this within an interval calls for Gauss's points.
const UNRESOLVED: f64 = 1.0;

/// Gives the rate of the fastest-growing mode at a state, or zero.
pub(super) type Growth<'a> = &'a mut dyn FnMut(&[f64]) -> f64;

#[derive(Clone, PartialEq)]
pub(super) struct Mesh {
    pub points: Vec<Points>,
    /// The number of unknowns.
    pub size: usize,
}

impl Mesh {
    /// `value` is given the interval, the fraction of it and the unknown.
    fn fill(
        &self,
        value: impl Fn(usize, f64, usize) -> f64,
        length: impl Fn(usize) -> f64,
        last: f64,
    ) -> DVector<f64> {
        let mut entries = Vec::with_capacity(self.points.len() * self.width() + 1);
        for (interval, points) in self.points.iter().enumerate() {
            for place in points.scheme().places {
                entries.extend((0..self.size).map(|unknown| value(interval, place, unknown)));
            }
            entries.push(length(interval));
        }
        entries.push(last);
        entries.into()
    }

    /// The circle `centre + Re(mode exp(iωt))`, and the direction in which it widens.
    pub fn circle(
        centre: &DVector<f64>,
        mode: &DVector<Complex<f64>>,
        period: f64,
        parameter: f64,
    ) -> (Self, [DVector<f64>; 2]) {
        let mesh = Self { points: vec![Points::Radau; FEWEST], size: centre.len() };
        let offset = |interval: usize, place: f64, unknown: usize| {
            let (sine, cosine) = libm::sincos(TAU * (interval as f64 + place) / FEWEST as f64);
            (mode[unknown] * Complex::new(cosine, sine)).re
        };
        let outward = mesh.fill(offset, |_| 0.0, 0.0);
        let at = mesh.fill(|_, _, unknown| centre[unknown], |_| (period / FEWEST as f64).ln(), parameter)
            + &outward;
        (mesh, [at, outward])
    }

    pub fn of_steps(steps: &[Step], slots: &[usize], parameter: f64) -> (Self, DVector<f64>) {
        let mesh = Self { points: vec![Points::Radau; steps.len()], size: slots.len() };
        let value = |step: usize, place, unknown: usize| steps[step].curves[slots[unknown]].at(place);
        let at = mesh.fill(value, |step| steps[step].duration.ln(), parameter);
        (mesh, at)
    }

    /// Twice round.
    pub fn doubled(&self, vectors: [&DVector<f64>; 2]) -> (Self, [DVector<f64>; 2]) {
        let double = |vector: &DVector<f64>| {
            [&vector.as_slice()[..vector.len() - 1], vector.as_slice()].concat().into()
        };
        (Self { points: self.points.repeat(2), size: self.size }, vectors.map(double))
    }

    pub fn intervals(&self) -> std::ops::Range<usize> {
        0..self.points.len()
    }

    /// Whether the cycle has a stretch from which its neighbours part faster than the mesh can follow.
    pub fn is_repelled(&self) -> bool {
        self.points.contains(&Points::Gauss)
    }

    /// The entries of one interval.
    pub fn width(&self) -> usize {
        STAGES * self.size + 1
    }

    pub fn stage<'a>(&self, at: &'a DVector<f64>, interval: usize, stage: usize) -> &'a [f64] {
        &at.as_slice()[interval * self.width() + stage * self.size..][..self.size]
    }

    fn logarithm(&self, at: &DVector<f64>, interval: usize) -> f64 {
        at[(interval + 1) * self.width() - 1]
    }

    pub fn duration(&self, at: &DVector<f64>, interval: usize) -> f64 {
        self.logarithm(at, interval).exp()
    }

    fn curve(&self, at: &DVector<f64>, interval: usize, unknown: usize) -> Curve {
        self.points[interval]
            .scheme()
            .curve(std::array::from_fn(|stage| self.stage(at, interval, stage)[unknown]))
    }

    /// When each interval starts, and when the last one ends.
    pub fn times(&self, at: &DVector<f64>) -> Vec<f64> {
        let mut times = vec![0.0];
        self.intervals().for_each(|interval| times.push(times[interval] + self.duration(at, interval)));
        times
    }

    /// The interval that holds a time, and the fraction of it.
    fn locate(times: &[f64], time: f64) -> (usize, f64) {
        let interval = times.partition_point(|start| *start <= time).clamp(1, times.len() - 1) - 1;
        (interval, (time - times[interval]) / (times[interval + 1] - times[interval]))
    }

    /// Of several quantities, given the value of each at each point in turn.
    pub fn extremes(&self, count: usize, value: impl Fn(usize, usize, usize) -> f64) -> Vec<[f64; 2]> {
        let of_quantity = |quantity| {
            self.intervals().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], interval| {
                let curve = self.points[interval]
                    .scheme()
                    .curve(std::array::from_fn(|stage| value(interval, stage, quantity)));
                let (least, greatest) = curve.bounds();
                let (least, greatest) =
                    if least < low || greatest > high { curve.extremes() } else { (low, high) };
                [low.min(least), high.max(greatest)]
            })
        };
        (0..count).map(of_quantity).collect()
    }

    pub fn own_extremes(&self, at: &DVector<f64>) -> Vec<[f64; 2]> {
        self.extremes(self.size, |interval, stage, unknown| self.stage(at, interval, stage)[unknown])
    }

    /// Whether the second half of the cycle repeats the first.
    pub fn is_doubled(&self, at: &DVector<f64>, swing: &DVector<f64>) -> bool {
        let times = self.times(at);
        let period = times[times.len() - 1];
        let repeats = |interval: &usize| {
            let (later, fraction) =
                Self::locate(&times, (0.5 * (times[*interval] + times[interval + 1] + period)) % period);
            (0..self.size).all(|unknown| {
                let values = [(*interval, 0.5), (later, fraction)]
                    .map(|(interval, fraction)| self.curve(at, interval, unknown).at(fraction));
                (values[0] - values[1]).abs() < 3e-3 * swing[unknown]
            })
        };
        // In a jump, the least error of timing is a large one of value.
        let time: f64 = self.intervals().filter(repeats).map(|interval| self.duration(at, interval)).sum();
        time > 0.95 * period
    }

    /// For each interval, as a multiple of the tolerance: by how much its cubics miss those of its neighbours.
    fn errors(&self, at: &DVector<f64>, swing: &DVector<f64>) -> Vec<f64> {
        /// Where the values' errors cancel, those of the slopes add up to about the reciprocal of this times one.
        const SLOPE_WEIGHT: f64 = 0.04;
        let mut errors = vec![0.0_f64; self.points.len()];
        for (one, next) in self.intervals().zip(self.intervals().cycle().skip(1)) {
            let [before, after] = [one, next].map(|interval| self.duration(at, interval));
            let miss = |unknown| {
                let [early, late] = [one, next].map(|interval| self.curve(at, interval, unknown));
                let kink = (early.derivative().last() / before - late.0[1] / after) * before.min(after);
                (early.last() - late.first()).abs().max(SLOPE_WEIGHT * kink.abs())
                    / (TOLERANCE * swing[unknown])
            };
            let error = (0..self.size).map(miss).fold(0.0, f64::max);
            // A much shorter interval is hardly to blame.
            for (interval, duration) in [(one, before), (next, after)] {
                errors[interval] = errors[interval].max(error * (duration / before.max(after)).powi(2));
            }
        }
        errors
    }

    /// How many e-foldings the fastest-growing mode makes in each interval, by its rates at the start and at the end.
    fn foldings(&self, at: &DVector<f64>, growth: Growth) -> Vec<[f64; 2]> {
        let rates: Vec<f64> =
            self.intervals().map(|interval| growth(self.stage(at, interval, STAGES - 1))).collect();
        let before = |interval: usize| rates[(interval + rates.len() - 1) % rates.len()];
        self.intervals()
            .map(|interval| {
                [before(interval), rates[interval]].map(|rate| rate * self.duration(at, interval))
            })
            .collect()
    }

    /// The times of a mesh that shares the error out evenly, unless this one is good enough.
    pub fn better_times(&self, at: &DVector<f64>, swing: &DVector<f64>, growth: Growth) -> Option<Vec<f64>> {
        let (times, mut errors, count) = (self.times(at), self.errors(at, swing), self.points.len());
        let mut is_suited = true;
        for ((error, points), [start, end]) in
            errors.iter_mut().zip(&self.points).zip(self.foldings(at, growth))
        {
            is_suited &= *points == Points::Gauss || start.max(end) < 3.0 * UNRESOLVED;
            // Where a slow stretch turns from attracting to repelling, the cycle is smooth but its neighbours are not.
            *error = error.max(((start - end).abs() / (2.0 + 0.4 * start.max(end))).powi(4));
        }
        let wanted = |interval: usize| {
            let parts = (2.0 * errors[interval]).powf(0.25).clamp(0.2, 4.0);
            (self.duration(at, interval) / parts).min(times[count] / FEWEST as f64)
        };
        let mut lengths: Vec<f64> = self.intervals().map(wanted).collect();
        let forwards = (0..2 * count).map(|step| [step % count, (step + 1) % count]);
        for [from, to] in forwards.clone().chain(forwards.rev().map(|[from, to]| [to, from])) {
            lengths[to] = lengths[to].min(
                lengths[from]
                    + GRADING
                        * 0.5
                        * (self.duration(at, from).min(lengths[from])
                            + self.duration(at, to).min(lengths[to])),
            );
        }
        let mut reached = vec![0.0];
        for interval in self.intervals() {
            reached.push(reached[interval] + (self.duration(at, interval) / lengths[interval]).min(8.0));
        }
        let needed = (reached[count].round() as usize).max(FEWEST);
        if is_suited && errors.iter().all(|error| *error < 4.0) && 10 * needed > 7 * count {
            return None;
        }
        let time = |node: usize| {
            let (interval, fraction) = Self::locate(&reached, reached[count] * node as f64 / needed as f64);
            times[interval] + fraction * self.duration(at, interval)
        };
        Some((0..=needed).map(time).collect())
    }

    /// The cycle and its tangent on the intervals between `new_times`.
    pub fn transfer(
        &self,
        [at, tangent]: [&DVector<f64>; 2],
        new_times: &[f64],
        growth: Growth,
    ) -> (Self, [DVector<f64>; 2]) {
        let (times, last) = (self.times(at), at.len() - 1);
        let duration = |interval: usize| new_times[interval + 1] - new_times[interval];
        let find = |interval: usize, place: f64| {
            Self::locate(&times, new_times[interval] + place * duration(interval))
        };
        let value = |vector, interval, place, unknown| {
            let (old, fraction) = find(interval, place);
            self.curve(vector, old, unknown).at(fraction)
        };
        let cycle = |mesh: &Self| {
            mesh.fill(
                |interval, place, unknown| value(at, interval, place, unknown),
                |interval| duration(interval).ln(),
                at[last],
            )
        };
        let plain = Self { points: vec![Points::Radau; new_times.len() - 1], size: self.size };
        let choose =
            |[start, end]: [f64; 2]| if start.max(end) > UNRESOLVED { Points::Gauss } else { Points::Radau };
        let mesh = Self {
            points: plain.foldings(&cycle(&plain), growth).into_iter().map(choose).collect(),
            size: self.size,
        };
        let vectors = [
            cycle(&mesh),
            mesh.fill(
                |interval, place, unknown| value(tangent, interval, place, unknown),
                |interval| self.logarithm(tangent, find(interval, 0.5).0),
                tangent[last],
            ),
        ];
        (mesh, vectors)
    }

    /// Weights under which a step's length is about the mean share by which the cycle changes.
    pub fn weights(&self, swing: &DVector<f64>) -> DVector<f64> {
        let count = self.points.len() as f64;
        let share = (count * (STAGES * self.size) as f64).sqrt().recip();
        self.fill(|_, _, unknown| share / swing[unknown], |_| 0.25 / count.sqrt(), 1.0)
    }
}
