//! One smooth stretch of a wave. With `τ = t - start`, it is
//!
//! `level + slope τ + amplitude exp(-decay τ) sin(rate τ + phase + index sin(inner rate τ + inner phase)) + tail exp(-tail decay τ)`

use std::f64::consts::FRAC_PI_2;

use libm::{exp, sin, sincos};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Segment {
    start: f64,
    pub until: f64,
    level: f64,
    slope: f64,
    swing: Option<Swing>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Swing {
    pub amplitude: f64,
    pub decay: f64,
    pub rate: f64,
    pub phase: f64,
    pub index: f64,
    pub inner_rate: f64,
    pub inner_phase: f64,
    pub tail: f64,
    pub tail_decay: f64,
}

impl Segment {
    pub fn steady(level: f64, until: f64) -> Self {
        Self { level, until, ..Self::default() }
    }

    pub(super) fn line(from: (f64, f64), to: (f64, f64)) -> Self {
        Self {
            start: from.0,
            until: to.0,
            level: from.1,
            slope: (to.1 - from.1) / (to.0 - from.0),
            swing: None,
        }
    }

    pub(super) fn swinging(start: f64, until: f64, level: f64, swing: Swing) -> Self {
        Self { start, until, level, slope: 0.0, swing: Some(swing) }
    }

    pub(super) fn steady_level(&self) -> Option<f64> {
        (self.slope == 0.0 && self.swing.is_none()).then_some(self.level)
    }

    #[inline(always)]
    pub fn value(&self, time: f64) -> f64 {
        let line = self.level + self.slope * (time - self.start);
        match &self.swing {
            Some(swing) => line + swing.value(time - self.start),
            None => line,
        }
    }

    pub fn slope(&self, time: f64) -> f64 {
        self.slope + self.swing.map_or(0.0, |swing| swing.slope(time - self.start))
    }

    /// Whether `next` starts at `time` from another value than this ends on, beyond rounding.
    pub fn jumps_to(&self, next: &Self, time: f64) -> bool {
        let size = |segment: &Self| segment.level.abs() + segment.value(time).abs();
        (self.value(time) - next.value(time)).abs() > 1e-9 * (size(self) + size(next))
    }

    /// A quarter of the shortest cycle.
    pub fn longest_step(&self) -> f64 {
        FRAC_PI_2 / self.swing.map_or(0.0, |swing| swing.rate + (swing.index.abs() + 1.0) * swing.inner_rate)
    }
}

fn faded(size: f64, decay: f64, elapsed: f64) -> f64 {
    if decay == 0.0 { size } else { size * exp(-decay * elapsed) }
}

impl Swing {
    fn angle(&self, elapsed: f64) -> f64 {
        let wobble = if self.index == 0.0 {
            0.0
        } else {
            self.index * sin(self.inner_rate * elapsed + self.inner_phase)
        };
        self.rate * elapsed + self.phase + wobble
    }

    pub fn value(&self, elapsed: f64) -> f64 {
        faded(self.amplitude, self.decay, elapsed) * sin(self.angle(elapsed))
            + faded(self.tail, self.tail_decay, elapsed)
    }

    fn slope(&self, elapsed: f64) -> f64 {
        let (sine, cosine) = sincos(self.angle(elapsed));
        let turning = self.rate
            + self.index * self.inner_rate * libm::cos(self.inner_rate * elapsed + self.inner_phase);
        faded(self.amplitude, self.decay, elapsed) * (turning * cosine - self.decay * sine)
            - self.tail_decay * faded(self.tail, self.tail_decay, elapsed)
    }
}
