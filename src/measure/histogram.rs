//! The time that a signal spends at each value, on a grid that widens to hold whatever comes.
//!
//! A curve is followed by chords, and each chord spreads its time evenly over the values that it passes.
//! Bin widths are powers of two and edges are multiples of the width, so old bins nest in new ones.

use super::range::Range;
use crate::curve::Curve;

const BINS: usize = 256;

#[derive(Clone, Copy, Default)]
struct Bin {
    time: f64,
    /// Time owed to this bin and to each above it, so that a long chord costs no more than a short one.
    onward: f64,
}

#[derive(Default)]
pub(super) struct Histogram {
    bins: Vec<Bin>,
    /// The lower edge of the first bin.
    origin: f64,
    /// The upper edge of the last bin.
    top: f64,
    /// Bins per unit of the signal.
    scale: f64,
    seen: Range,
}

impl Histogram {
    /// Values closer together than `resolution` need not be told apart well.
    #[inline]
    pub fn add(&mut self, curve: &Curve, duration: f64, resolution: f64) {
        let [_, _, c2, c3, c4] = curve.0;
        // A chord strays from the curve by at most an eighth of the second derivative, whose Bézier
        // control points these are.
        let bend =
            (2.0 * c2).abs().max((2.0 * c2 + 3.0 * c3).abs()).max((2.0 * c2 + 6.0 * c3 + 12.0 * c4).abs());
        self.hold(curve.first(), curve.last(), resolution);
        if bend * self.scale <= 1.0 {
            self.spread(curve.first(), curve.last(), duration);
        } else {
            self.add_bent(curve, bend, duration, resolution);
        }
    }

    /// Uses as many chords as keep within an eighth of a bin.
    fn add_bent(&mut self, curve: &Curve, bend: f64, duration: f64, resolution: f64) {
        let chords = ((bend * self.scale).sqrt() as u32).min(63) + 1;
        let step = 1.0 / f64::from(chords);
        let mut from = curve.first();
        for chord in 1..=chords {
            let to = curve.at(f64::from(chord) * step);
            self.hold(from, to, resolution);
            self.spread(from, to, duration * step);
            from = to;
        }
    }

    fn place(&self, value: f64) -> f64 {
        (value - self.origin) * self.scale
    }

    #[inline(always)]
    fn hold(&mut self, from: f64, to: f64, resolution: f64) {
        self.seen.add(from);
        self.seen.add(to);
        if self.seen.low < self.origin || self.seen.high >= self.top {
            self.regrid(resolution);
        }
    }

    #[inline(always)]
    fn spread(&mut self, from: f64, to: f64, duration: f64) {
        let (low, high) = if from < to { (from, to) } else { (to, from) };
        let (low, high) = (self.place(low), self.place(high));
        let (first, last) = (bin(low), bin(high));
        if first == last {
            self.bins[first].time += duration;
            return;
        }
        let density = duration / (high - low);
        self.bins[first].time += density * ((first + 1) as f64 - low);
        self.bins[last].time += density * (high - last as f64);
        if last > first + 1 {
            self.bins[first + 1].onward += density;
            self.bins[last].onward -= density;
        }
    }

    /// The time in each bin.
    fn times(&self) -> impl Iterator<Item = f64> {
        self.bins.iter().scan(0.0, |owed, bin| {
            *owed += bin.onward;
            Some(bin.time + *owed)
        })
    }

    #[cold]
    fn regrid(&mut self, resolution: f64) {
        let span = (1.25 * self.seen.swing()).max(4.0 * resolution).max(1e-10 * self.seen.size()).max(1e-200);
        let scale = (BINS as f64 / span).log2().floor().exp2();
        let origin = ((self.seen.middle() * scale).round() - (BINS / 2) as f64) / scale;
        let top = origin + BINS as f64 / scale;
        let mut wider = Self { bins: vec![Bin::default(); BINS], origin, top, scale, seen: self.seen };
        let (offset, ratio) = (wider.place(self.origin), scale / self.scale);
        for (time, index) in self.times().zip(0..).filter(|&(time, _)| time > 0.0) {
            wider.bins[bin(offset + (f64::from(index) + 0.5) * ratio)].time += time;
        }
        *self = wider;
    }

    /// The share of the time spent between two values.
    pub fn share_between(&self, low: f64, high: f64) -> f64 {
        if low <= self.seen.low && self.seen.high <= high {
            return 1.0;
        }
        let (low, high) = (self.place(low), self.place(high));
        let share = |edge: f64| (high - edge).clamp(0.0, 1.0) - (low - edge).clamp(0.0, 1.0);
        let (within, total) = self.times().zip(0..).fold((0.0, 0.0), |(within, total), (time, index)| {
            (within + time * share(f64::from(index)), total + time)
        });
        within / total
    }
}

fn bin(place: f64) -> usize {
    (place as u32 as usize).min(BINS - 1)
}
