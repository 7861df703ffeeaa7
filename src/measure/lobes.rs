//! Zero crossings with a hysteresis that is not known until the end.
//!
//! A lobe is a stretch over which a signal keeps its sign. The signal switches at the start of the first
//! lobe of the other sign whose peak exceeds the margin. The margin may grow as the record goes on but never
//! shrinks, so a lobe that falls short of it once can be forgotten.

use super::durations::{Episode, Side};
use super::range::{PEAK_SLACK, Range};
use crate::curve::Curve;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lobe {
    pub start: f64,
    /// Left while the signal is positive.
    pub side: Side,
    /// The greatest magnitude.
    pub peak: f64,
}

const ZERO: Range = Range { low: 0.0, high: 0.0 };

pub(super) struct Lobes {
    closed: Vec<Lobe>,
    /// The start and the values of the lobe that is still open.
    start: f64,
    values: Range,
    last_value: f64,
}

impl Lobes {
    pub fn new() -> Self {
        Self { closed: Vec::new(), start: 0.0, values: ZERO, last_value: 0.0 }
    }

    #[inline(always)]
    pub fn add(&mut self, start: f64, end: f64, curve: &Curve, margin: f64) {
        let (low, high) = curve.bounds();
        if (self.last_value > 0.0 && low > 0.0) || (self.last_value < 0.0 && high < 0.0) {
            self.values.add_curve(curve, PEAK_SLACK * margin);
        } else {
            self.add_near_zero(start, end, curve, margin);
        }
        self.last_value = curve.last();
    }

    #[inline(never)]
    fn add_near_zero(&mut self, start: f64, end: f64, curve: &Curve, margin: f64) {
        // Zero has no sign: a rest there belongs to neither lobe, so both sides are timed alike.
        let first = curve.first();
        let continues = first != 0.0 && first.partial_cmp(&0.0) == self.last_value.partial_cmp(&0.0);
        for (count, (from, to)) in curve.stretches(0.0).enumerate() {
            if count > 0 || !continues {
                self.close(margin);
                self.start = start + from * (end - start);
            }
            self.values.add_curve(&curve.part(from, to), PEAK_SLACK * margin);
        }
    }

    fn close(&mut self, margin: f64) {
        let values = std::mem::replace(&mut self.values, ZERO);
        let side = if values.high > -values.low { Side::Left } else { Side::Right };
        let lobe = Lobe { start: self.start, side, peak: values.size() };
        let overshadowed = self.closed.last().is_some_and(|last| last.side == side && last.peak >= lobe.peak);
        if lobe.peak <= margin || overshadowed {
            return;
        }
        if self.closed.len() == self.closed.capacity() {
            self.closed.retain(|kept| kept.peak > margin);
            // Room for as many again, so that pruning takes constant time a lobe.
            self.closed.reserve(self.closed.len());
        }
        self.closed.push(lobe);
    }

    pub fn finish(&mut self, margin: f64) -> Turns {
        self.close(margin);
        self.closed.retain(|lobe| lobe.peak > margin);
        self.closed.dedup_by(|later, earlier| {
            let same = later.side == earlier.side;
            if same {
                earlier.peak = earlier.peak.max(later.peak);
            }
            same
        });
        Turns(std::mem::take(&mut self.closed))
    }
}

/// The sides' turns at leading, in order. The first and the last are cut off by the window.
#[derive(Default)]
pub(super) struct Turns(pub Vec<Lobe>);

impl Turns {
    /// The turns that begin with a switch.
    pub fn switches(&self) -> &[Lobe] {
        self.0.get(1..).unwrap_or_default()
    }

    /// The turns that both begin and end with a switch.
    pub fn episodes(&self) -> Vec<Episode> {
        let whole = |[turn, next]: &[Lobe; 2]| Episode {
            onset: turn.start,
            duration: next.start - turn.start,
            side: turn.side,
        };
        self.switches().array_windows().map(whole).collect()
    }

    /// The mean time between onsets of the left side, or of the right where only that has two.
    pub fn period(&self) -> f64 {
        let between = |side| {
            let mut onsets = self.switches().iter().filter(|turn| turn.side == side);
            let first = onsets.next()?;
            let (last, cycles) = onsets.zip(1u64..).last()?;
            Some((last.start - first.start) / cycles as f64)
        };
        between(Side::Left).or_else(|| between(Side::Right)).unwrap_or(f64::NAN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ripples_within_an_episode_take_no_memory() {
        let mut lobes = Lobes::new();
        for step in 0..10_000 {
            let value = [1.0, -0.01, 0.5, -0.02][step % 4];
            lobes.add(step as f64, (step + 1) as f64, &Curve::constant(value), 0.1);
        }
        assert_eq!(lobes.closed.len(), 1);
    }
}
