//! The least and the greatest of the values seen so far.

use crate::curve::Curve;

/// The share of a signal's size below which a movement may be rounding or solver error.
pub(super) const RESOLUTION: f64 = 1e-3;

/// The share of a margin by which the peaks that set it, or are held against it, may be underrated.
pub(super) const PEAK_SLACK: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
}

impl Default for Range {
    fn default() -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Range {
    pub fn add(&mut self, value: f64) {
        self.join(Self { low: value, high: value });
    }

    pub fn join(&mut self, other: Self) {
        // `f64::min` would spend several instructions more on NaN.
        self.low = if other.low < self.low { other.low } else { self.low };
        self.high = if other.high > self.high { other.high } else { self.high };
    }

    /// Takes in a curve's extremes, but spares the search for any that overshoot by less than `slack`.
    #[inline(always)]
    pub fn add_curve(&mut self, curve: &Curve, slack: f64) {
        let (low, high) = curve.bounds();
        if low < self.low || high > self.high {
            self.add(curve.first());
            self.add(curve.last());
            if low < self.low - slack || high > self.high + slack {
                let (low, high) = curve.extremes();
                self.join(Self { low, high });
            }
        }
    }

    /// Zero while the range is empty.
    pub fn swing(&self) -> f64 {
        (self.high - self.low).max(0.0)
    }

    pub fn middle(&self) -> f64 {
        0.5 * (self.low + self.high)
    }

    /// The greatest magnitude; zero while the range is empty.
    pub fn size(&self) -> f64 {
        self.high.max(-self.low).max(0.0)
    }
}
