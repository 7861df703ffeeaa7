//! Copies of one circuit that keep time with a clock, each in a lane.
//!
//! Each copy takes its own steps under error control. Its signals are read off the dense output at the ticks, and its
//! crossings located there. An input reaches the value that it is given for a step at that step's end, in a straight
//! line, so that the circuit sees no jump. Copies without inputs run ahead, and what they find waits for its tick.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use crate::circuit::Assembly;
use crate::curve::Piece;
use crate::measure::Window;
use crate::model::network::Detector;
use crate::network::Clock;
use crate::solver::{Failure, Journey, Statistics, Task};
use crate::wave::Feed;

/// How many steps copies without inputs run ahead, at most; and about how many samples may wait.
const LOOK_AHEAD: usize = 4096;
const WAITING_SAMPLES: usize = 1 << 22;

/// What is wanted of the taps: first those that are sampled, then one for each detector, then a voltage and a current for
/// each source.
#[derive(Clone, Default)]
pub(super) struct Wanted {
    pub sampled: usize,
    pub detectors: Vec<Detector>,
    /// The stretches of time over which the sources' energy is summed.
    pub windows: Vec<Window>,
}

#[derive(Clone, Default)]
struct Watch {
    is_armed: bool,
    ready: f64,
    spikes: VecDeque<f64>,
}

/// What one copy has found.
#[derive(Clone)]
struct Copy {
    /// Tick after tick.
    samples: VecDeque<f64>,
    next_tick: u64,
    watches: Vec<Watch>,
    energies: Vec<f64>,
}

impl Copy {
    fn new(taps: &[f64], wanted: &Wanted) -> Self {
        let (sampled, watched) = taps.split_at(wanted.sampled);
        let watch = |(detector, value): (&Detector, &f64)| Watch {
            is_armed: (*value > detector.level) != detector.is_rising,
            ..Watch::default()
        };
        Self {
            samples: sampled.iter().copied().collect(),
            next_tick: 1,
            watches: wanted.detectors.iter().zip(watched).map(watch).collect(),
            energies: vec![0.0; wanted.windows.len()],
        }
    }

    fn observe(&mut self, piece: &Piece, wanted: &Wanted, clock: Clock) {
        let (sampled, rest) = piece.curves.split_at(wanted.sampled);
        let (watched, sources) = rest.split_at(wanted.detectors.len());
        let share = |time: f64| ((time - piece.start) / (piece.end - piece.start)).clamp(0.0, 1.0);
        while !sampled.is_empty() && clock.time(self.next_tick) <= piece.end + 1e-6 * clock.step {
            let fraction = share(clock.time(self.next_tick));
            self.samples.extend(sampled.iter().map(|curve| curve.at(fraction)));
            self.next_tick += 1;
        }
        for ((curve, detector), watch) in watched.iter().zip(&wanted.detectors).zip(&mut self.watches) {
            let ((low, high), is_past) =
                (curve.bounds(), |value: f64| (value > detector.level) == detector.is_rising);
            if is_past(low) == is_past(high) && is_past(low) != watch.is_armed {
                continue;
            }
            for (from, to) in curve.stretches(detector.level) {
                let (is_past, time) = (is_past(curve.at(0.5 * (from + to))), piece.position(from));
                if is_past && watch.is_armed && time >= watch.ready {
                    watch.spikes.push_back(time);
                    watch.ready = time + detector.refractory;
                }
                watch.is_armed = !is_past;
            }
        }
        for (energy, window) in self.energies.iter_mut().zip(&wanted.windows) {
            let (from, to) = (share(window.from), share(window.to));
            for [voltage, current] in sources.as_chunks().0.iter().filter(|_| to > from) {
                *energy -= (to - from)
                    * (piece.end - piece.start)
                    * voltage.part(from, to).mean_product(&current.part(from, to));
            }
        }
    }
}

pub(super) struct Bank {
    wanted: Wanted,
    clock: Clock,
    journeys: Vec<Box<dyn Journey>>,
    copies: Vec<Copy>,
    /// Copy after copy.
    feeds: Vec<Feed>,
    /// The tick that the samples start at, and the one that every copy has reached.
    tick: u64,
    reached: u64,
}

impl Bank {
    pub fn new(wanted: Wanted, clock: Clock) -> Self {
        Self {
            wanted,
            clock,
            journeys: Vec::new(),
            copies: Vec::new(),
            feeds: Vec::new(),
            tick: 0,
            reached: 0,
        }
    }

    /// Starts more copies, each with its task and its inputs.
    pub fn add(&mut self, copies: Vec<(Assembly, Task, Vec<Feed>)>) {
        for alike in copies.chunk_by(|a, b| a.0.is_wired_like(&b.0)) {
            let (lanes, tasks): (Vec<&Assembly>, Vec<Task>) =
                alike.iter().map(|(assembly, task, _)| (assembly, task.clone())).unzip();
            let journey = Assembly::set_out(&lanes, self.copies.len(), tasks);
            self.copies.extend(journey.starts().iter().map(|taps| Copy::new(taps, &self.wanted)));
            self.journeys.push(journey);
        }
        self.feeds.extend(copies.into_iter().flat_map(|(_, _, feeds)| feeds));
    }

    /// One of the sampled taps of each copy, at the present tick.
    pub fn sense(&self, tap: usize) -> impl Iterator<Item = f64> {
        self.copies.iter().map(move |copy| copy.samples.get(tap).copied().unwrap_or(f64::NAN))
    }

    /// The first copy that has failed.
    pub fn failure(&self) -> Option<(usize, Failure)> {
        self.journeys.iter().find_map(|journey| journey.failure())
    }

    /// Goes on to the next tick. `input` is given the copy and the number of its input. Returns whether any work was done.
    pub fn step(&mut self, input: impl Fn(usize, usize) -> f64, is_interrupted: &dyn Fn() -> bool) -> bool {
        let Self { wanted, clock, copies, .. } = self;
        self.tick += 1;
        let is_behind = self.reached < self.tick;
        if is_behind {
            let (inputs, ahead) = (
                self.feeds.len() / copies.len(),
                (WAITING_SAMPLES / (1 + wanted.sampled * copies.len())).clamp(1, LOOK_AHEAD),
            );
            self.reached += if inputs == 0 { ahead as u64 } else { 1 };
            let horizon = clock.time(self.reached);
            self.feeds
                .iter()
                .enumerate()
                .for_each(|(at, feed)| feed.lead(horizon, input(at / inputs, at % inputs)));
            for journey in &mut self.journeys {
                journey.advance(horizon, &mut |copy, piece| {
                    copies[copy].observe(piece, wanted, *clock);
                    if is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
            }
        }
        copies
            .iter_mut()
            .filter(|_| wanted.sampled > 0)
            .for_each(|copy| drop(copy.samples.drain(..wanted.sampled.min(copy.samples.len()))));
        is_behind
    }

    /// Adds the copy and the time of each spike of one detector, up to the present tick.
    pub fn take_spikes(&mut self, detector: usize, spikes: &mut Vec<(u32, f64)>) {
        let now = self.clock.time(self.tick);
        for (number, copy) in (0..).zip(&mut self.copies) {
            while let Some(time) = copy.watches[detector].spikes.pop_front_if(|time| *time < now) {
                spikes.push((number, time));
            }
        }
    }

    /// What the sources of each copy have given within one of the windows.
    pub fn energies(&self, window: usize) -> impl Iterator<Item = f64> {
        self.copies.iter().map(move |copy| copy.energies[window])
    }

    pub fn add_work(&self, statistics: &mut Statistics) {
        self.journeys.iter().for_each(|journey| *statistics += journey.statistics());
    }
}
