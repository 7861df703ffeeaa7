//! One number from one signal over a window. Integrals and extremes are exact over the polynomials.

use super::window::{Cut, Cutter};
use super::{Input, Meter, Outcome, Window};
use crate::curve::Piece;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StatisticKind {
    Mean,
    Rms,
    Min,
    Max,
    PeakToPeak,
    Integral,
    /// Where the minimum is first reached.
    MinAt,
    /// Where the maximum is first reached.
    MaxAt,
}

#[derive(Clone, Copy)]
struct Extreme {
    value: f64,
    at: f64,
}

pub(crate) struct Statistic {
    signal: Input,
    cutter: Cutter,
    kind: StatisticKind,
    /// Of the signal, or of its square for the root mean square.
    integral: f64,
    least: Extreme,
    greatest: Extreme,
}

impl Statistic {
    pub fn new(signal: Input, window: Window, kind: StatisticKind) -> Self {
        let [least, greatest] =
            [f64::INFINITY, f64::NEG_INFINITY].map(|value| Extreme { value, at: f64::NAN });
        Self { signal, cutter: Cutter::new(window), kind, integral: 0.0, least, greatest }
    }

    fn seek_extremes(&mut self, Cut { start, end, curves: [curve] }: Cut<1>) {
        let (low, high) = curve.bounds();
        if low >= self.least.value && high <= self.greatest.value {
            return;
        }
        for fraction in [0.0].into_iter().chain(curve.turns()).chain([1.0]) {
            let here = Extreme { value: curve.at(fraction), at: start + fraction * (end - start) };
            if here.value < self.least.value {
                self.least = here;
            }
            if here.value > self.greatest.value {
                self.greatest = here;
            }
        }
    }
}

impl Meter for Statistic {
    fn observe(&mut self, piece: &Piece) {
        let Some(cut) = self.cutter.cut(piece, [&self.signal]) else { return };
        let duration = cut.end - cut.start;
        match self.kind {
            StatisticKind::Mean | StatisticKind::Integral => self.integral += duration * cut.curves[0].mean(),
            StatisticKind::Rms => self.integral += duration * cut.curves[0].mean_square(),
            _ => self.seek_extremes(cut),
        }
    }

    fn finish(self: Box<Self>, name: &str, axis_unit: &str, notes: &mut Vec<String>) -> Outcome {
        let value = self.cutter.report(name, axis_unit, notes).map_or(f64::NAN, |covered| match self.kind {
            StatisticKind::Mean => self.integral / covered.swing(),
            StatisticKind::Rms => (self.integral / covered.swing()).sqrt(),
            StatisticKind::Min => self.least.value,
            StatisticKind::Max => self.greatest.value,
            StatisticKind::PeakToPeak => self.greatest.value - self.least.value,
            StatisticKind::Integral => self.integral,
            StatisticKind::MinAt => self.least.at,
            StatisticKind::MaxAt => self.greatest.at,
        });
        let unit = match self.kind {
            StatisticKind::Integral => format!("{} {axis_unit}", self.signal.unit),
            StatisticKind::MinAt | StatisticKind::MaxAt => axis_unit.to_owned(),
            _ => self.signal.unit,
        };
        Outcome::single(name, Ok(value), unit.trim(), notes)
    }
}
