//! How fast, how regularly and how much together a population fires.
//!
//! For N neurons, of which neuron i fires nᵢ times in a window of T seconds, and cᵢ(b) times in its bin b:
//!
//! ```text
//! mean = Σ nᵢ / (N T)        χ² = var(Σ cᵢ(b) / N) / (Σ var(cᵢ(b)) / N)
//! ```
//!
//! χ is Golomb's measure of synchrony. Its variances are over the whole bins, and need only the sums of the counts
//! and of their squares, so an empty bin costs nothing. What is undefined is NaN.

use std::ops::Range;

use super::average;
use super::durations::Sample;
use super::{Input, Meter, Outcome, Statistic, StatisticKind, Window};
use crate::curve::Piece;

const FEWEST_INTERVALS: f64 = 3.0;

/// A time just late enough to be past any edge that it misses only by rounding.
fn nudged(time: f64) -> f64 {
    time * (1.0 + 1e-13)
}

/// Sums over the bins of a count and of its square.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: f64,
    squares: f64,
    /// The last bin with a spike, and the count in it.
    bin: f64,
    in_bin: f64,
}

impl Tally {
    #[inline]
    fn add(&mut self, bin: f64, spikes: f64) {
        let before = if bin == self.bin { self.in_bin } else { 0.0 };
        (self.bin, self.in_bin) = (bin, before + spikes);
        self.count += spikes;
        self.squares += spikes * (before + self.in_bin);
    }

    /// Over so many bins, after which there may be part of one more.
    fn variance(&self, bins: f64) -> f64 {
        let beyond = if self.bin >= bins { self.in_bin } else { 0.0 };
        ((self.squares - beyond * beyond) / bins - ((self.count - beyond) / bins).powi(2)).max(0.0)
    }
}

/// One neuron's spikes.
#[derive(Clone, Copy, Default)]
struct Train {
    tally: Tally,
    first: f64,
    last: f64,
    interval_squares: f64,
}

impl Train {
    #[inline]
    fn add(&mut self, time: f64, bin: f64) {
        if self.tally.count == 0.0 {
            (self.first, self.last) = (time, time);
        }
        self.interval_squares += (time - self.last) * (time - self.last);
        self.last = time;
        self.tally.add(bin, 1.0);
    }

    fn cv(&self) -> Option<f64> {
        let intervals = self.tally.count - 1.0;
        let mean = (self.last - self.first) / intervals;
        let variance = (self.interval_squares - intervals * mean * mean) / (intervals - 1.0);
        (intervals >= FEWEST_INTERVALS && mean > 0.0).then(|| variance.max(0.0).sqrt() / mean)
    }
}

/// The spikes of some neurons of a population.
pub(crate) struct Firing {
    neurons: Range<u32>,
    window: Window,
    bin: f64,
    trains: Vec<Train>,
    together: Tally,
}

impl Firing {
    pub fn new(neurons: Range<u32>, window: Window, bin: f64) -> Self {
        let trains = vec![Train::default(); neurons.len()];
        Self { neurons, window, bin, trains, together: Tally::default() }
    }

    fn bin_of(&self, time: f64) -> f64 {
        ((nudged(time) - self.window.from.max(0.0)) / self.bin).floor()
    }

    /// Takes in all of the population's neurons that fire at `time`, in ascending order.
    pub fn observe(&mut self, time: f64, neurons: &[u32]) {
        if !(self.window.from..self.window.to).contains(&nudged(time)) {
            return;
        }
        let Range { start, end } = self.neurons;
        let neurons = &neurons[neurons.partition_point(|&neuron| neuron < start)..];
        let neurons = &neurons[..neurons.partition_point(|&neuron| neuron < end)];
        let bin = self.bin_of(time);
        for neuron in neurons {
            self.trains[(neuron - start) as usize].add(time, bin);
        }
        self.together.add(bin, neurons.len() as f64);
    }

    fn synchrony(&self, end: f64) -> f64 {
        let bins = self.bin_of(end);
        let apart = average(self.trains.iter().map(|train| train.tally.variance(bins)));
        if apart > 0.0 {
            (self.together.variance(bins) / apart).sqrt() / self.trains.len() as f64
        } else {
            f64::NAN
        }
    }

    /// Gives the findings, for a run that covered `record`.
    pub fn finish(self, name: &str, record: Range<f64>, notes: &mut Vec<String>) -> Outcome {
        let covered = self.window.report(record, name, notes);
        let counts = self.trains.iter().map(|train| train.tally.count);
        let duration = covered.map_or(f64::NAN, |covered| covered.swing());
        let rates = Sample::of(counts.clone().map(|count| count / duration));
        let silent = average(counts.map(|count| f64::from(count == 0.0)));
        Outcome::new(name)
            .with_number("mean", rates.mean, "Hz")
            .with_number("sd", rates.deviation, "Hz")
            .with_count("count", self.together.count as usize)
            .with_number("silent_fraction", covered.map_or(f64::NAN, |_| silent), "")
            .with_number("cv", average(self.trains.iter().filter_map(Train::cv)), "")
            .with_number("synchrony", covered.map_or(f64::NAN, |covered| self.synchrony(covered.high)), "")
    }
}

/// The counterpart of [`Firing`] for neurons without spikes. Its input is their mean absolute output.
pub(crate) struct MeanRate(Statistic);

impl MeanRate {
    pub fn new(input: Input, window: Window) -> Self {
        Self(Statistic::new(input, window, StatisticKind::Mean))
    }
}

impl Meter for MeanRate {
    fn observe(&mut self, piece: &Piece) {
        self.0.observe(piece);
    }

    fn finish(self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let mut outcome = Box::new(self.0).finish(name, axis_unit, notes);
        outcome.fields[0].0 = "mean".to_owned();
        outcome
    }
}
